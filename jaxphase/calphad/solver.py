"""The stable state at one temperature, point by point, on pycalphad's local minimiser.

A state is accepted only if no sampled state of any phase lies below its tangent plane.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from pycalphad import variables
lazy from pycalphad.core.composition_set import CompositionSet
lazy from pycalphad.core.solver import Solver

from jaxphase.calphad.descent import descend
from jaxphase.calphad.surface import PRESSURE, Surface
from jaxphase.calphad.trials import Trials

TOLERANCE = 0.05
"""J/mol that a state may lie below an accepted tangent plane."""

# Sampling misses a phase's best constitution, so phases this close (J/mol) are relaxed with the rest.
_NEARLY_STABLE = 600.0
# On a line compound the potentials are undefined, and the minimiser needs a target just beside it.
_NUDGE = 2e-8
_TRACE = 1e-6
# J/mol that a corner of a refined hull may still gain.
_SETTLED = 5e-4


@dataclass(frozen=True)
class State:
    """Coexisting phases: names, site fractions, amounts, compositions (phases, elements) and potentials.

    `bounded` is false on the edge of what the phases can reach, where potentials have no finite limit.
    """

    phases: tuple[str, ...]
    sites: tuple[np.ndarray, ...]
    amounts: np.ndarray
    composition: np.ndarray
    potentials: np.ndarray
    bounded: bool = True

    def at(self, target: np.ndarray) -> State | None:
        """The same state at `target` by the lever rule, if it fills a tie-simplex that holds the target."""
        if (
            not self.bounded
            or len(self.phases) != len(target)
            or abs(np.linalg.det(self.composition)) < 1e-12
        ):
            return None
        amounts = np.linalg.solve(self.composition.T, target)
        if amounts.min() < 0:
            return None
        return State(self.phases, self.sites, amounts, self.composition, self.potentials)

    def present(self, name: Callable[[str, np.ndarray], str]) -> list[tuple[str, float, np.ndarray]]:
        """Each phase's name, amount and composition. Two models of one phase, in one state, count once."""
        found: list[tuple[str, float, np.ndarray]] = []
        for index in np.flatnonzero(self.amounts > _TRACE):
            own, composition = name(self.phases[index], self.sites[index]), self.composition[index]
            for row, (other, amount, x) in enumerate(found):
                if own == other and abs(composition - x).max() < 1e-4:
                    found[row] = own, amount + self.amounts[index], x
                    break
            else:
                found.append((own, self.amounts[index], composition))
        return sorted(found, key=lambda phase: (phase[0].casefold(), *phase[2]))


class Isotherm:
    """Finds stable states of one surface at one temperature."""

    def __init__(self, surface: Surface, temperature: float, samples: Trials) -> None:
        self._surface, self._temperature, self.samples = surface, temperature, samples
        self._state = np.array([1.0, PRESSURE, temperature])
        self._fixed = dict(zip((variables.N, variables.P, variables.T), self._state, strict=True))
        self._fractions = [variables.X(element) for element in surface.elements]
        self._solver = Solver(max_iterations=300)
        self._ends = np.append(samples.starts[1:], len(samples.energy))

    def solve_all(self, targets: np.ndarray) -> list[State | None]:
        """A state for each row of `targets`, or None where none was found. Neighbours should be adjacent."""
        if targets.shape[1] == 1:
            return [self.solve(targets[0])] * len(targets)
        states: list[State | None] = []
        simplices: list[State] = []
        last = None
        for target in map(_nudged, targets):
            state = next(filter(None, (known.at(target) for known in simplices[::-1][:6])), None)
            if state is None:
                if last is not None and last.bounded:
                    sets = list(map(self._set, last.phases, last.sites, last.amounts, strict=True))
                    state = self._relax(sets, last.potentials, target)
                state = state or self.solve(target)
                if state is not None and len(state.phases) == len(target):
                    simplices.append(state)
            states.append(last := state)
        return states

    def solve(self, target: np.ndarray) -> State | None:
        """The stable state, starting from the convex hull of the samples."""
        if not self.samples.groups:
            return None
        if len(target) == 1:
            return self._pure()
        rows, amounts, plane = self.samples.lowest_mixture(target)
        if rows.min() < 0:
            return self._from_hull(target)
        for near in (_NEARLY_STABLE, 0.0):
            sets = [self._sampled(r, max(n, 1e-6)) for r, n in zip(rows, amounts, strict=True)]
            if state := self._relax(sets, plane, target, near):
                return state
        return None

    def reaches(self, target: np.ndarray) -> bool:
        """Whether any mixture of the phases has this composition."""
        if not self.samples.groups:
            return False
        rows, amounts, _ = self.samples.lowest_mixture(target)
        return amounts[rows < 0].sum() < _TRACE

    def retry(self, target: np.ndarray, *, trust_minimiser: bool) -> State | None:
        """The stable state from scratch, by the slower way if the minimiser fails or is not trusted."""
        target = _nudged(target)
        state = self.solve(target) if trust_minimiser or len(target) == 1 else None
        return state or self._from_hull(target)

    def _from_hull(self, target: np.ndarray) -> State | None:
        """The stable state by refining the hull: relax its corners against its plane until none gains.

        Unlike the minimiser, this only ever lowers the energy, and needs no unique potentials.
        """
        samples, surface = self.samples, self._surface
        for _ in range(100):
            rows, amounts, plane = samples.lowest_mixture(target)
            if amounts[rows < 0].sum() > _TRACE:
                return None
            corners = defaultdict(list)
            for phase, sites in map(samples.state, rows[rows >= 0]):
                corners[phase].append(sites)
            groups = [
                (phase, descend(surface, phase, self._temperature, np.array(sites), plane)[0])
                for phase, sites in corners.items()
            ]
            relaxed = surface.evaluate(groups, self._temperature)
            if relaxed.driving_forces(plane).max(initial=0) < _SETTLED:
                state = self._merge(samples, rows, amounts, plane)
                if not state.bounded:
                    return state
                # The hull gives the energy precisely, but the potentials only to a few J/mol.
                sets = list(
                    map(self._set, state.phases, state.sites, np.maximum(state.amounts, 1e-9), strict=True)
                )
                polished = self._relax(sets, plane, target, 0.0)
                return polished if polished and (polished.potentials - plane) @ target < _SETTLED else state
            samples += relaxed
        return None

    def _merge(self, samples: Trials, rows: np.ndarray, amounts: np.ndarray, plane: np.ndarray) -> State:
        """A state from corners of the hull. Corners of one phase are one, unless a hump lies between them."""
        phases: list[str] = []
        sites: list[np.ndarray] = []
        moles: list[np.ndarray] = []
        for index in np.argsort(-amounts):
            if rows[index] < 0 or amounts[index] <= 0:
                continue
            phase, own = samples.state(rows[index])
            held = amounts[index] * samples.composition[rows[index]]
            for other in (i for i, name in enumerate(phases) if name == phase):
                between = (self._surface.ordering(phase).variants(own) + sites[other]) / 2
                composition, energy = self._surface.values(phase, between, self._temperature)
                if (composition @ plane - energy > -10 * _SETTLED).any():
                    moles[other] = moles[other] + held
                    break
            else:
                phases.append(phase)
                sites.append(own)
                moles.append(held)
        totals = np.sum(moles, axis=1)
        return State(tuple(phases), tuple(sites), totals, moles / totals[:, None], plane, rows.min() >= 0)

    def _relax(
        self, sets: list[Any], plane: np.ndarray, target: np.ndarray, near: float = _NEARLY_STABLE
    ) -> State | None:
        balance = int(target.argmax())
        conditions = self._fixed | {x: target[i] for i, x in enumerate(self._fractions) if i != balance}
        rivals = self._rivals(self.samples.driving_forces(plane), sets, near)
        tried: set[int] = set()
        for _ in range(6):
            tried |= set(rivals)
            sets += [self._sampled(row, 0.0) for row in rivals.values()]
            try:
                result = self._solver.solve(sets, conditions)
            # The minimiser signals a singular or empty system with whatever its linear algebra raises.
            except ValueError, IndexError, ZeroDivisionError:
                return None
            if not (result.converged and np.isfinite(result.chemical_potentials).all()):
                return None
            forces = self.samples.driving_forces(result.chemical_potentials)
            rivals = {g: row for g, row in self._rivals(forces, sets, near).items() if g not in tried}
            if forces[best := int(forces.argmax())] > TOLERANCE / 10:
                rivals = {g: row for g, row in rivals.items() if row != best}
                sets.append(self._sampled(best, 1e-6))
            elif not rivals:
                return self._accept(sets, result.chemical_potentials, target)
        return None

    def _rivals(self, forces: np.ndarray, sets: list[Any], near: float) -> dict[int, int]:
        """The best row of each group of samples whose phase is absent but nearly stable."""
        samples = self.samples
        present = {s.phase_record.phase_name for s in sets}
        return {
            int(group): int(
                samples.starts[group] + forces[samples.starts[group] : self._ends[group]].argmax()
            )
            for group in np.flatnonzero(np.maximum.reduceat(forces, samples.starts) > -near)
            if samples.groups[group][0] not in present
        }

    def _accept(self, sets: list[Any], potentials: np.ndarray, target: np.ndarray) -> State | None:
        amounts, composition = np.array([s.NP for s in sets]), np.array([s.X for s in sets])
        off_plane = composition @ potentials - [s.energy for s in sets]
        if abs(amounts @ composition - target).max() > 1e-5 or abs(off_plane).max() > TOLERANCE:
            return None
        phases = tuple(s.phase_record.phase_name for s in sets)
        return State(phases, tuple(np.array(s.dof[3:]) for s in sets), amounts, composition, potentials)

    def _pure(self) -> State:
        """The lowest state of a pure element. Of phases that tie, the one that dissolves most is meant."""
        samples = self.samples
        tied = np.flatnonzero(samples.energy < samples.energy.min() + 1e-3)
        phase, sites = max(
            map(samples.state, tied.tolist()), key=lambda state: self._surface.breadth(state[0])
        )
        return State((phase,), (sites,), np.ones(1), np.eye(1), samples.energy.min(keepdims=True))

    def _sampled(self, row: int, amount: float) -> Any:
        return self._set(*self.samples.state(row), amount)

    def _set(self, phase: str, sites: np.ndarray, amount: float) -> Any:
        composition_set = CompositionSet(self._surface.records[phase])
        composition_set.update(np.ascontiguousarray(sites), amount, self._state)
        return composition_set


def _nudged(target: np.ndarray) -> np.ndarray:
    moved = target * (1 + _NUDGE * np.sqrt(np.arange(len(target))))
    return moved / moved.sum()
