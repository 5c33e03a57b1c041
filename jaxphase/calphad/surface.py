"""The Gibbs energy of every phase, sampled over its constitution."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxphase.calphad.selection import System, parent_name, with_vacancies
from jaxphase.errors import InputError

PRESSURE = 101325.0

Group = tuple[str, np.ndarray]
"""A phase and some of its constitutions, as (states, site fractions)."""


@dataclass(frozen=True)
class Samples:
    """States of phases at one temperature, group after group; `starts` holds each group's first row.

    Compositions are mole fractions in alphabetical order, energies J per mole of atoms.
    """

    groups: list[Group]
    starts: np.ndarray
    composition: np.ndarray
    energy: np.ndarray

    def state(self, row: int) -> tuple[str, np.ndarray]:
        """A row's phase and site fractions."""
        group = self.starts.searchsorted(row, "right") - 1
        phase, sites = self.groups[group]
        return phase, sites[row - self.starts[group]]

    def driving_forces(self, potentials: np.ndarray) -> np.ndarray:
        """How far each state lies below the tangent plane: mu . x - G, in J/mol."""
        return self.composition @ potentials - self.energy

    def lowest_mixture(self, target: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows, amounts and plane of the mixture with least energy at `target`, by the simplex method.

        The search starts from made-up pure elements of huge energy, which are row -1 if any is left.
        """
        n = len(target)
        rows, corners, energy = np.full(n, -1), np.eye(n), np.full(n, self.energy.max() + 1e6)
        for _ in range(60 * n):
            inverse = np.linalg.inv(corners)
            plane, amounts = inverse @ energy, target @ inverse
            forces = self.driving_forces(plane)
            best = int(forces.argmax())
            if forces[best] < 1e-4:
                break
            shares = self.composition[best] @ inverse
            leaving = np.where(shares > 1e-10, amounts / np.maximum(shares, 1e-10), np.inf).argmin()
            rows[leaving], corners[leaving], energy[leaving] = best, self.composition[best], self.energy[best]
        return rows, amounts, plane


class Surface:
    """The compiled models of a system's phases, for those of its elements that are present."""

    def __init__(self, system: System, elements: tuple[str, ...]) -> None:
        from pycalphad import variables
        from pycalphad.codegen.phase_record_factory import PhaseRecordFactory
        from pycalphad.core.utils import filter_phases, instantiate_models, unpack_species

        self.elements = elements
        self._parsed = system.database.parsed
        self._components = with_vacancies(system.database, elements)
        try:
            species = unpack_species(self._parsed, self._components)
            self.phases: list[str] = filter_phases(self._parsed, species, system.phases)
            with warnings.catch_warnings(action="ignore"):
                self._models = instantiate_models(self._parsed, self._components, self.phases)
        except (ValueError, NotImplementedError) as error:
            raise InputError(
                f"pycalphad cannot model a phase of {system.database.name}: {str(error)[:200]}. "
                "Leave that phase out with --exclude."
            ) from error
        state = [variables.N, variables.P, variables.T]
        self.records = PhaseRecordFactory(self._parsed, self._components, state, self._models)
        self._constitutions: dict[int, list[Group]] = {}

    def constitutions(self, density: int, extra: Sequence[Group] = ()) -> list[Group]:
        """Every phase at about `density` states per degree of freedom, then the `extra` states."""
        if density not in self._constitutions:
            self._constitutions[density] = self._constitute(density)
        return [*self._constitutions[density], *extra]

    def evaluate(self, groups: list[Group], temperature: float) -> Samples:
        """Compositions and energies of (phase, site fractions) groups."""
        kept, values = [], []
        for phase, fractions in groups:
            record = self.records[phase]
            dof = np.column_stack([np.tile([1.0, PRESSURE, temperature], (len(fractions), 1)), fractions])
            out = np.zeros((len(self.elements) + 1, len(dof)))
            record.obj_2d(out[-1], dof)
            for index in range(len(self.elements)):
                record.mass_obj_2d(out[index], dof, index)
            if (valid := np.isfinite(out).all(0)).any():
                kept.append((phase, fractions[valid]))
                values.append(out[:, valid])
        table = np.concatenate([np.empty((len(self.elements) + 1, 0)), *values], axis=1)
        starts = np.cumsum([0, *(len(sites) for _, sites in kept[:-1])])
        return Samples(kept, starts, table[:-1].T, table[-1])

    def name(self, phase: str, sites: np.ndarray) -> str:
        """The phase's name, or its parent's where an ordered phase has lost its order."""
        if (mixed := self._disordered(phase, sites[None])) is not None and abs(mixed - sites).max() < 5e-3:
            return parent_name(self._parsed, phase)
        return phase

    def breadth(self, phase: str) -> int:
        """How many species the phase's first sublattice takes in the whole database."""
        return len(self._parsed.phases[phase].constituents[0])

    def _constitute(self, density: int) -> list[Group]:
        from pycalphad import calculate

        groups = []
        for phase in self.phases:
            model: Any = self._models[phase]
            with warnings.catch_warnings(action="ignore"):
                sampled = calculate(
                    self._parsed, self._components, phase, T=1000.0, P=PRESSURE, N=1, pdens=density,
                    model=self._models, phase_records=self.records, to_xarray=False,
                )  # fmt: skip
            sites = np.unique(sampled.Y.reshape(-1, len(model.site_fractions)), axis=0)
            groups.append((phase, sites))
            # Random constitutions are almost never disordered, so the parent needs states of its own.
            if (mixed := self._disordered(phase, sites)) is not None:
                groups.append((phase, np.unique(mixed, axis=0)))
        return groups

    def _disordered(self, phase: str, sites: np.ndarray) -> np.ndarray | None:
        """`sites` with the ordering sublattices averaged, or None if the phase has no disordered parent."""
        hints = self._parsed.phases[phase].model_hints
        if hints.get("ordered_phase") != phase:
            return None
        model = self._models[phase]
        ordering = (
            len(model.constituents) - len(self._parsed.phases[hints["disordered_phase"]].sublattices) + 1
        )
        if any(set(site) != set(model.constituents[0]) for site in model.constituents[:ordering]):
            return None
        width = ordering * len(model.constituents[0])
        ratios = np.array(model.site_ratios[:ordering], float)
        mean = ratios @ sites[:, :width].reshape(len(sites), ordering, -1) / ratios.sum()
        return np.column_stack([np.tile(mean, ordering), sites[:, width:]])
