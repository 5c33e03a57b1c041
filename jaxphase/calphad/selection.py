"""Choosing the part of a database that describes one alloy system."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import numpy as np
lazy from pycalphad.core.utils import filter_phases, unpack_species

from jaxphase.calphad.database import Database
from jaxphase.calphad.validity import described_range
from jaxphase.errors import InputError


@dataclass(frozen=True)
class System:
    """Elements and phases of a database. `left_out` gives the reason for each phase dropped by default."""

    database: Database
    elements: tuple[str, ...]
    phases: tuple[str, ...]
    left_out: dict[str, str] = field(compare=False)

    def phases_of(self, elements: Sequence[str]) -> list[str]:
        """The phases that can form from some of the elements. An ordered phase stands in for its parent."""
        parsed = self.database.parsed
        species = unpack_species(parsed, with_vacancies(self.database, elements))
        hints = {p: parsed.phases[p].model_hints for p in self.phases if _can_form(parsed, species, p)}
        parents = {own["disordered_phase"] for p, own in hints.items() if own.get("ordered_phase") == p}
        return [phase for phase in hints if phase not in parents]

    def temperature_range(self) -> tuple[float, float]:
        """The temperatures, in K, at which the phases describe every element."""
        low, high = described_range(self.database.part(self.elements), self.elements, self.phases)
        return max(low, self.database.coldest), high

    def check_temperatures(self, temperatures: np.ndarray) -> None:
        low, high = self.temperature_range()
        # Databases start at 298.15 K, and people write room temperature as 298 K or 20 °C.
        outside = temperatures[~((temperatures >= max(low - 5.01, 1.0)) & (temperatures <= high))]
        if outside.size:
            raise InputError(
                f"{outside[0]:g} K is outside the range of {self.database.name} for "
                f"{'-'.join(map(str.capitalize, self.elements))}, {low:g} to {high:g} K. "
                "Give a temperature in that range, in kelvin."
            )


def select_system(
    database: Database,
    elements: Sequence[str],
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    restore: Sequence[str] = (),
) -> System:
    """The phases that compete in an alloy of `elements`.

    With `include`, exactly those. Otherwise all that can form, less those that the database rejects or calls
    metastable, and less compounds of other systems. In both cases `restore` is added and `exclude` removed.
    """
    elements = tuple(element.upper() for element in elements)
    for element in elements:
        if element not in database.elements:
            raise InputError(
                f"The database {database.name} has no element {element.capitalize()}. "
                f"It has {', '.join(map(str.capitalize, database.elements))}."
            )
    parsed = database.parsed
    species = unpack_species(parsed, with_vacancies(database, elements))
    possible = [name for name in sorted(parsed.phases) if _can_form(parsed, species, name)]
    included, excluded, restored = (_known(database, names) for names in (include, exclude, restore))
    if impossible := sorted((included | restored) - set(possible)):
        raise InputError(
            f"{impossible[0]} cannot form from {', '.join(map(str.capitalize, elements))} in "
            f"{database.name}. Choose from {', '.join(possible)}."
        )
    left_out = {} if included else _unwanted(database, sorted(set(possible) - restored), species)
    phases = sorted(((included or set(possible)) | restored) - excluded - set(left_out))
    # An ordered phase is modelled together with its parent, so it cannot stay when the parent goes.
    phases = [p for p in phases if parsed.phases[p].model_hints.get("disordered_phase") not in excluded]
    # A copy of a parent would tie with it, and the two names would alternate from point to point.
    ordered = [p for p in phases if parsed.phases[p].model_hints.get("ordered_phase") == p]
    copies = {parent_name(parsed, p) for p in ordered}
    phases = [p for p in phases if p not in copies or "ordered_phase" in parsed.phases[p].model_hints]
    held = {e for p in phases for site in parsed.phases[p].constituents for s in site for e in s.constituents}
    if lacking := [element for element in elements if element not in held]:
        raise InputError(
            f"No chosen phase of {database.name} holds {lacking[0].capitalize()}. "
            f"Add an element, or choose among the phases that can form: {', '.join(possible) or 'none'}."
        )
    return System(database, elements, tuple(phases), left_out)


def parent_name(parsed: Any, phase: str) -> str:
    """The name of an ordered phase without its order, or of its parent.

    SGTE files describe that twice: as the parent `A1_FCC`, and under the usual name `FCC_A1`.
    """
    parent = parsed.phases[phase].model_hints["disordered_phase"]
    usual = "_".join(parent.split("_")[::-1])
    return usual if usual in parsed.phases and re.fullmatch(r"A\d+_\w+", parent) else parent


def with_vacancies(database: Database, elements: Sequence[str]) -> list[str]:
    """`elements`, and vacancies if the database has them. A ChemSage file has them only as species."""
    return [*elements, *({"VA"} & {e for species in database.parsed.species for e in species.constituents})]


def _can_form(parsed: Any, species: set[Any], name: str) -> bool:
    hints = parsed.phases[name].model_hints
    ordered = hints.get("ordered_phase", name)
    # The parent of a phase that never disorders is only a term of that phase's energy.
    if ordered != name and parsed.phases[ordered].model_hints.get("never_disorder"):
        return False
    try:
        return bool(filter_phases(parsed, species, [name]))
    # The phase can form, but pycalphad cannot model it. That is reported if it is chosen.
    except ValueError:
        return True


def _known(database: Database, names: Sequence[str]) -> set[str]:
    for name in names:
        if name.upper() not in database.parsed.phases:
            near = get_close_matches(name.upper(), database.parsed.phases, 5, 0.4)
            raise InputError(
                f"The database {database.name} has no phase {name!r}. "
                f"Choose from names such as {', '.join(near or sorted(database.parsed.phases)[:8])}."
            )
    return {name.upper() for name in names}


def _unwanted(database: Database, possible: list[str], species: set[Any]) -> dict[str, str]:
    parsed = database.parsed
    assessed: dict[str, set[str]] = {name: set() for name in possible}
    for parameter in parsed.search(
        lambda p: p["parameter_type"] in ("G", "L") and p["phase_name"] in assessed
    ):
        constituents = {s for site in parameter["constituent_array"] for s in site if s.name != "*"}
        if constituents <= species:
            assessed[parameter["phase_name"]] |= {e for s in constituents for e in s.constituents} - {"VA"}
    reasons = {}
    for name in possible:
        phase = parsed.phases[name]
        filled = sum(not any(s.name == "VA" for s in site) for site in phase.constituents)
        is_reference = any(parsed.refstates[element]["phase"] == name for element in assessed[name])
        has_own_model = phase.model_hints.keys() & {"ordered_phase", "mqmqa"}
        if name in database.unwanted:
            reasons[name] = database.unwanted[name]
        elif "AMORPH" in name:
            reasons[name] = "metastable"
        elif len(assessed[name]) < min(max(filled, 1), 2) and not (is_reference or has_own_model):
            reasons[name] = "a phase of another system"
    return reasons
