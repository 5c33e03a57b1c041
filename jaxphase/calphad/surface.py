"""The Gibbs energy of every phase, sampled over its constitution."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
lazy from pycalphad import Model, calculate, variables
lazy from pycalphad.codegen.phase_record_factory import PhaseRecordFactory

from jaxphase.calphad.ordering import Ordering, find_ordering
from jaxphase.calphad.selection import System, with_vacancies
from jaxphase.calphad.trials import Group, Trials
from jaxphase.errors import InputError

PRESSURE = 101325.0

# States per degree of freedom. With charges, pycalphad draws the square of the number.
_DENSITY, _CHARGED_DENSITY = 200, 40
# With one degree of freedom, this many states miss the least energy by under 0.05 J/mol up to 3000 K.
_ALONG_LINE = 800
# The energy per atom of a lattice that empties falls without limit, which is no state of the crystal.
_MOST_VACANT = 0.75


class Surface:
    """The compiled models of a system's phases, for those of its elements that are present."""

    def __init__(self, system: System, elements: tuple[str, ...]) -> None:
        self.elements = elements
        self._database, self._parsed = system.database.name, system.database.part(elements)
        self._components = with_vacancies(system.database, elements)
        self.phases = system.phases_of(elements)
        self._models: dict[str, Any] = {}
        for phase in self.phases:
            with self._blaming(phase):
                self._models[phase] = Model(self._parsed, self._components, phase)
        state = [variables.N, variables.P, variables.T]
        self.records = PhaseRecordFactory(self._parsed, self._components, state, self._models)
        self._vacancies = {phase: _vacancies(model) for phase, model in self._models.items()}
        self._orderings: dict[str, Ordering] = {}

    @cached_property
    def constitutions(self) -> list[Group]:
        """Trials of every phase."""
        groups = []
        for phase, sites in self._sampled.items():
            groups.append((phase, sites))
            # Random constitutions are almost never disordered, so that state needs samples of its own.
            if (ordering := self.ordering(phase)).count:
                groups.append((phase, np.unique(ordering.disordered(sites), axis=0)))
        return groups

    @cached_property
    def spaces(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Each phase's central constitution, and rows that every change of constitution is normal to."""
        return {phase: (sites.mean(0), _axes(sites)[1]) for phase, sites in self._sampled.items()}

    def freedom(self, phase: str) -> int:
        """How many of the phase's site fractions can vary on their own."""
        centre, constraints = self.spaces[phase]
        return len(centre) - len(constraints)

    def values(self, phase: str, sites: np.ndarray, temperature: float) -> tuple[np.ndarray, np.ndarray]:
        """Compositions and energies of a phase's constitutions. The energy is NaN where there is none."""
        record = self.records[phase]
        dof = np.empty((len(sites), 3 + sites.shape[1]))
        dof[:, :3], dof[:, 3:] = (1.0, PRESSURE, temperature), sites
        out = np.zeros((len(self.elements) + 1, len(dof)))
        record.obj_2d(out[-1], dof)
        for index in range(len(self.elements)):
            record.mass_obj_2d(out[index], dof, index)
        invalid = ~np.isfinite(out).all(0)
        if vacancies := self._vacancies[phase]:
            invalid |= sites[:, vacancies].min(1) > _MOST_VACANT
        out[:, invalid] = np.nan
        return out[:-1].T, out[-1]

    def evaluate(self, groups: list[Group], temperature: float) -> Trials:
        """Compositions and energies of (phase, site fractions) groups."""
        kept, compositions, energies = [], [np.empty((len(self.elements), 0))], [np.empty(0)]
        for phase, sites in groups:
            composition, energy = self.values(phase, sites, temperature)
            if (valid := np.isfinite(energy)).any():
                kept.append((phase, sites[valid]))
                compositions.append(composition[valid].T)
                energies.append(energy[valid])
        starts = np.cumsum([len(energy) for energy in energies])[:-1]
        return Trials(kept, starts, np.hstack(compositions).T, np.concatenate(energies))

    def ordering(self, phase: str) -> Ordering:
        if phase not in self._orderings:
            self._orderings[phase] = find_ordering(
                self._parsed, self._models[phase], lambda sites: self.values(phase, sites, 1000.0)[1]
            )
        return self._orderings[phase]

    def basins(self, phase: str, sites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A number for each constitution's nearest end member, up to symmetry, and its least share of it."""
        sublattice = np.array([y.sublattice_index for y in self._models[phase].site_fractions])
        parts = [sites[:, sublattice == index] for index in np.unique(sublattice)]
        main = np.column_stack([part.argmax(1) for part in parts])
        weights = (main.max() + 1.0) ** np.arange(main.shape[1])
        orders = [[*order, *range(len(order), len(weights))] for order in self.ordering(phase).symmetries]
        numbers = np.unique((main @ weights[orders].T).min(1), return_inverse=True)[1]
        return numbers, np.min([part.max(1) for part in parts], axis=0)

    def breadth(self, phase: str) -> int:
        """How many species the phase's first sublattice takes in the whole database."""
        return len(self._parsed.phases[phase].constituents[0])

    @cached_property
    def _sampled(self) -> dict[str, np.ndarray]:
        sampled = {}
        for phase, model in self._models.items():
            is_charged = len(model.get_internal_constraints()) > len(model.constituents)
            with self._blaming(phase):
                sites = calculate(
                    self._parsed, self._components, phase, T=1000.0, P=PRESSURE, N=1, to_xarray=False,
                    pdens=_CHARGED_DENSITY if is_charged else _DENSITY,
                    model=self._models, phase_records=self.records,
                ).Y.reshape(-1, len(model.site_fractions))  # fmt: skip
            if len(sites := np.unique(sites[np.isfinite(sites).all(1)], axis=0)):
                sampled[phase] = _along_line(sites)
        return sampled

    @contextmanager
    def _blaming(self, phase: str) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        # A model that does not fit together raises whatever it first trips on.
        except Exception as error:
            cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
            raise InputError(
                f"pycalphad cannot model {phase} of {self._database} for "
                f"{'-'.join(map(str.capitalize, self.elements))}: {cause}. "
                "Leave that phase out with --exclude."
            ) from error


def _vacancies(model: Any) -> list[int]:
    """The columns of vacancies, if every sublattice has one."""
    columns = [i for i, y in enumerate(model.site_fractions) if y.species.number_of_atoms == 0]
    return columns if len(columns) == len(model.constituents) else []


def _axes(sites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unit directions in which `sites` vary, and those in which they do not."""
    offsets = sites - sites.mean(0)
    variances, directions = np.linalg.eigh(offsets.T @ offsets / len(sites))
    return directions.T[variances > 1e-12], directions.T[variances <= 1e-12]


def _along_line(sites: np.ndarray) -> np.ndarray:
    """`sites`, or if they lie on a line, states along it that crowd to its ends as the curvature does."""
    if len(directions := _axes(sites)[0]) != 1:
        return sites
    position = sites @ directions[0]
    share = np.sin(np.linspace(0, np.pi / 2, _ALONG_LINE))[:, None] ** 2
    return (1 - share) * sites[position.argmin()] + share * sites[position.argmax()]
