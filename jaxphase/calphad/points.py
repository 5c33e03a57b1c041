"""Equilibrium at many points: split into isotherms, solve, cross-check, recompute."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from jaxphase.calphad.cores import share
from jaxphase.calphad.selection import System
from jaxphase.calphad.solver import TOLERANCE, Isotherm, State
from jaxphase.calphad.surface import Samples, Surface
from jaxphase.samples.labels import join_phases

UNRESOLVED = "unresolved"

_CHUNK = 250
_DENSITY = 200
_RETRY_DENSITIES = (200, 1000)
_WITNESSES = 3000


@dataclass(frozen=True)
class Equilibria:
    """A label for each point, and potentials (points, elements) in J/mol.

    A potential is NaN where its element is absent or the point is `unresolved`. `recomputed` counts the
    points whose first solution failed or was metastable.
    """

    labels: np.ndarray
    potentials: np.ndarray
    recomputed: int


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
    done = recomputed = 0
    for index, solved in share(_solve, system, tasks, workers):
        key, chunk = chunks[index]
        waiting[key].update(zip(chunk, solved, strict=True))
        if len(waiting[key]) == len(rows := isotherms[key]):
            surface, columns, found = _surface(system, key[0]), present[rows[0]], waiting.pop(key)
            states = [found[row] for row in rows]
            recomputed += repair(surface, key[1], fractions[rows][:, columns], states)
            for row, state in zip(rows, states, strict=True):
                if state is not None:
                    labels[row] = join_phases([surface.name(*phase) for phase in state.present()])
                    potentials[row, columns] = state.potentials
        done += len(chunk)
        if progress:
            progress(done, len(fractions))
    return Equilibria(labels, potentials[:, np.argsort(order)], recomputed)


def repair(surface: Surface, temperature: float, targets: np.ndarray, states: list[State | None]) -> int:
    """Recompute, in place, failed states and those whose tangent plane lies above another point's phases.

    Any that stay so become None. Returns how many were recomputed.
    """
    redone: set[int] = set()
    for density in (*_RETRY_DENSITIES, None):
        groups = _witnesses(states)
        wrong = _wrong(states, surface.evaluate(groups, temperature)) if groups else list(range(len(states)))
        if not wrong:
            break
        redone.update(wrong)
        if density is not None:
            samples = surface.evaluate(surface.constitutions(density, groups), temperature)
            isotherm = Isotherm(surface, temperature, samples)
        for row in wrong:
            states[row] = None if density is None else isotherm.retry(targets[row])
    return len(redone)


def _witnesses(states: list[State | None]) -> list[tuple[str, np.ndarray]]:
    """The distinct constitutions that each phase takes among `states`, thinned evenly if there are many."""
    seen = defaultdict(list)
    for state in filter(None, states):
        for phase, sites in zip(state.phases, state.sites, strict=True):
            seen[phase].append(sites)
    distinct = {phase: np.unique(sites, axis=0) for phase, sites in seen.items()}
    return [(phase, sites[:: 1 + len(sites) // _WITNESSES]) for phase, sites in distinct.items()]


def _wrong(states: list[State | None], witnesses: Samples) -> list[int]:
    return [
        row
        for row, state in enumerate(states)
        if state is None or witnesses.driving_forces(state.potentials).max() > TOLERANCE
    ]


@lru_cache(maxsize=64)
def _surface(system: System, elements: tuple[str, ...]) -> Surface:
    return Surface(system, elements)


@lru_cache(maxsize=1)
def _isotherm(system: System, elements: tuple[str, ...], temperature: float) -> Isotherm:
    surface = _surface(system, elements)
    return Isotherm(surface, temperature, surface.evaluate(surface.constitutions(_DENSITY), temperature))


def _solve(system: System, task: tuple[tuple[str, ...], float, np.ndarray]) -> list[State | None]:
    elements, temperature, targets = task
    return _isotherm(system, elements, temperature).solve_all(targets)
