"""A name for each ordering of a phase, so that different fields have different labels."""

from collections.abc import Callable
from functools import cache

import numpy as np

from jaxphase.calphad.ordering import Ordering
from jaxphase.calphad.selection import System, parent_name
from jaxphase.calphad.surface import Surface

_DISORDERED = {"FCC": "A1", "BCC": "A2", "HCP": "A3"}
# Parts of a phase's name that describe its order or its model.
_ORDER_WORDS = {"4SL", "ORD", "ORDERED", "L12", "L10", "B2", "D03", "B32", "L21", "D019", "B19"}
_ROOM_TEMPERATURE = 298.15


class Superstructures:
    """Names states of a system's phases. A name depends on the state alone, never on other points."""

    def __init__(self, system: System, surface_of: Callable[[tuple[str, ...]], Surface]) -> None:
        self._system, self._parsed, self._surface_of = system, system.database.parsed, surface_of
        self._is_usual = cache(self._is_more_stable)

    def name(self, surface: Surface, phase: str, sites: np.ndarray) -> str:
        """The phase's own name, its parent's if it has lost its order, or that of its superstructure."""
        ordering = surface.ordering(phase)
        hints = self._parsed.phases[phase].model_hints
        if hints.get("disordered_phase") == phase:
            return parent_name(self._parsed, phase)
        if not ordering.count:
            return phase
        if (structure := ordering.structure(sites)) is None:
            if hints.get("ordered_phase") == phase:
                return parent_name(self._parsed, phase)
            return self._with_symbol(phase, ordering.lattice, _DISORDERED[ordering.lattice])
        name = self._with_symbol(phase, ordering.lattice, structure.symbol) if structure.symbol else phase
        if structure.kind is None:
            return name
        major, minor = (ordering.species[column].name for column in structure.kind)
        if self._is_usual(phase, major, minor):
            return name
        ratio = sum(ordering.ratios) / min(ordering.ratios) - 1
        return f"{name}_{major}{ratio:.3g}{minor}"

    def _with_symbol(self, phase: str, lattice: str, symbol: str) -> str:
        if symbol in (words := phase.split("_")):
            return phase
        name = f"{_stem(words) or lattice}_{symbol}"
        rivals = [other for other in self._system.phases if other != phase]
        is_taken = name in rivals or any(
            "4SL" in other and _stem(other.split("_")) == _stem(words) for other in rivals
        )
        return f"{phase}_{symbol}" if is_taken else name

    def _is_more_stable(self, phase: str, major: str, minor: str) -> bool:
        """Whether perfect A3B lies lower than AB3, against the other phases of A-B at room temperature."""
        if not {major, minor} <= {*self._system.elements}:
            return major in self._system.elements
        surface = self._surface_of(tuple(sorted((major, minor))))
        if phase not in surface.spaces or not (ordering := surface.ordering(phase)).count:
            return major < minor
        columns = [[species.name for species in ordering.species].index(name) for name in (major, minor)]
        heights = (
            _height(surface, phase, ordering, *columns),
            _height(surface, phase, ordering, *columns[::-1]),
        )
        return heights[0] < heights[1] if abs(heights[0] - heights[1]) > 1e-3 else major < minor


def _stem(words: list[str]) -> str:
    return "_".join(word for word in words if word not in _ORDER_WORDS)


def _height(surface: Surface, phase: str, ordering: Ordering, major: int, minor: int) -> float:
    """How far an ordered end member lies above the hull of all states that this phase does not order."""
    groups = [(p, ordering.disordered(sites) if p == phase else sites) for p, sites in surface.constitutions]
    member = ordering.end_member(surface.spaces[phase][0], major, minor)
    composition, energy = surface.values(phase, member[None], _ROOM_TEMPERATURE)
    plane = surface.evaluate(groups, _ROOM_TEMPERATURE).lowest_mixture(composition[0])[2]
    return float(energy[0] - composition[0] @ plane)
