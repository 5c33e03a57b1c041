"""Equilibrium at many points: split into isotherms, solve, cross-check, recompute."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from jaxphase.calphad.cores import share
from jaxphase.calphad.selection import System
from jaxphase.calphad.solver import TOLERANCE, Isotherm, State
from jaxphase.calphad.stability import find_lower
from jaxphase.calphad.superstructures import Superstructures
from jaxphase.calphad.surface import Surface
from jaxphase.calphad.trials import Group, Trials, gather
from jaxphase.samples.labels import join_phases
from jaxphase.samples.record import PhaseEvidence

UNRESOLVED = "unresolved"

_CHUNK = 250
_ATTEMPTS = 5
_WITNESSES = 1000


@dataclass(frozen=True)
class Equilibria:
    """A label for each point, its `phases` by moles, and potentials (points, elements) in J/mol.

    A potential is NaN where its element is absent, the point is `unresolved`, or the point lies on the edge
    of what the phases can reach. `recomputed` counts the points that first failed or were metastable.
    """

    labels: np.ndarray
    potentials: np.ndarray
    recomputed: int
    phases: PhaseEvidence


def equilibrate(
    system: System,
    fractions: np.ndarray,
    temperatures: np.ndarray | float,
    *,
    progress: Callable[[int, int], None] | None = None,
    workers: int | None = None,
) -> Equilibria:
    """The stable phases at mole `fractions` (points, system.elements) and `temperatures` (K), at 1 atm.

    `progress(done, total)` follows the work, which uses `workers` processes (default: one per core).
    """
    temperatures = np.broadcast_to(np.asarray(temperatures, float), len(fractions))
    system.check_temperatures(temperatures)
    order = np.argsort(system.elements)
    names, fractions = np.array(system.elements)[order], np.asarray(fractions, float)[:, order]
    present = fractions > 1e-9
    fractions = fractions * present / (fractions * present).sum(1, keepdims=True)

    isotherms = defaultdict(list)
    for row in np.lexsort(fractions.T[::-1]):
        isotherms[tuple(names[present[row]].tolist()), float(temperatures[row])].append(row)
    chunks = [
        (key, rows[start : start + _CHUNK])
        for key, rows in sorted(isotherms.items(), key=lambda item: -len(item[0][0]))
        for start in range(0, len(rows), _CHUNK)
    ]
    tasks = [(*key, fractions[rows][:, present[rows[0]]]) for key, rows in chunks]

    labels = np.full(len(fractions), UNRESOLVED, object)
    potentials = np.full(fractions.shape, np.nan)
    waiting: dict[tuple[tuple[str, ...], float], dict[int, State | None]] = defaultdict(dict)
    superstructures = Superstructures(system, partial(_surface, system))
    done = recomputed = 0
    parts: list[list[tuple[str, float, np.ndarray]]] = [[] for _ in fractions]
    for index, solved in share(_solve, system, tasks, workers):
        key, chunk = chunks[index]
        waiting[key].update(zip(chunk, solved, strict=True))
        if len(waiting[key]) == len(rows := isotherms[key]):
            surface, columns, found = _surface(system, key[0]), present[rows[0]], waiting.pop(key)
            states = [found[row] for row in rows]
            samples = _isotherm(system, *key).samples
            recomputed += repair(surface, key[1], samples, fractions[rows][:, columns], states)
            name = partial(superstructures.name, surface)
            for row, state in zip(rows, states, strict=True):
                if state is not None:
                    parts[row] = state.present(name)
                    labels[row] = join_phases(own for own, _, _ in parts[row])
                    potentials[row, columns] = state.potentials if state.bounded else np.nan
        done += len(chunk)
        if progress:
            progress(done, len(fractions))
    owner = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    entries, back = [entry for part in parts for entry in part], np.argsort(order)
    compositions = np.zeros((len(owner), len(names)))
    compositions[present[owner]] = np.concatenate([[], *(x for _, _, x in entries)])
    phases = PhaseEvidence(
        owner,
        np.array([own for own, _, _ in entries], object),
        np.array([amount for _, amount, _ in entries], float),
        compositions[:, back],
    )
    return Equilibria(labels, potentials[:, back], recomputed, phases)


def repair(
    surface: Surface, temperature: float, samples: Trials, targets: np.ndarray, states: list[State | None]
) -> int:
    """Recompute, in place, failed states and those with a state of any phase below their tangent plane.

    Any that stay so become None. Returns how many were recomputed.
    """
    isotherm = Isotherm(surface, temperature, samples)
    rows = [row for row, state in enumerate(states) if state is not None or isotherm.reaches(targets[row])]
    fresh, redone, known = rows, set[int](), list[Group]()
    for attempt in range(_ATTEMPTS + 1):
        planes = [state.potentials for row in fresh if (state := states[row])]
        seen = _witnesses(states)
        known += find_lower(surface, temperature, samples, seen, np.array(planes))
        rivals = surface.evaluate(gather(gather(seen, _WITNESSES) + known), temperature)
        fresh = [row for row in rows if _is_wrong(states[row], rivals)]
        if not fresh:
            break
        redone.update(fresh)
        isotherm = Isotherm(surface, temperature, samples + rivals)
        for row in fresh:
            gives_up = attempt == _ATTEMPTS
            states[row] = None if gives_up else isotherm.retry(targets[row], trust_minimiser=attempt == 0)
    return len(redone)


def _witnesses(states: list[State | None]) -> list[Group]:
    """The constitutions that the phases take among `states`."""
    found = filter(None, states)
    return gather([(p, y[None]) for state in found for p, y in zip(state.phases, state.sites, strict=True)])


def _is_wrong(state: State | None, rivals: Trials) -> bool:
    return state is None or rivals.driving_forces(state.potentials).max(initial=0) > TOLERANCE


@lru_cache(maxsize=64)
def _surface(system: System, elements: tuple[str, ...]) -> Surface:
    return Surface(system, elements)


@lru_cache(maxsize=1)
def _isotherm(system: System, elements: tuple[str, ...], temperature: float) -> Isotherm:
    surface = _surface(system, elements)
    return Isotherm(surface, temperature, surface.evaluate(surface.constitutions, temperature))


def _solve(system: System, task: tuple[tuple[str, ...], float, np.ndarray]) -> list[State | None]:
    elements, temperature, targets = task
    return _isotherm(system, elements, temperature).solve_all(targets)
