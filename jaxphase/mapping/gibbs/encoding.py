"""From the sample record to the model's arrays, and back. This part runs on NumPy, before any `jit`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jaxphase.mapping.gibbs.evidence import Alloys, Points, System
from jaxphase.mapping.gibbs.unnamed import name_solids, terminal_name
from jaxphase.samples.axes import Axes
from jaxphase.samples.formulas import molar_mass, molar_volume, spelt_composition
from jaxphase.samples.labels import LIQUID, join_phases
from jaxphase.samples.record import Phase, Samples

MAX_COMPONENTS = 6
CAPACITIES = (8, 12, 18, 24, 32)
# The error of a temperature in K, and of any other condition as a share of its range.
KELVIN_NOISE, OTHER_NOISE = 3.0, 0.005
_LATTICE = re.compile(r"(?i)\(?(fcc|bcc|hcp)([ _-]?a[123])?\)?|\([a-zα-ω -]+\)")


@dataclass(frozen=True)
class Coordinates:
    """Mole fractions of the components that occur, by name; and the conditions that vary, scaled."""

    axes: Axes
    parts: list[int]
    varying: list[int]
    ends: np.ndarray  # (2, varying) of each condition on its own scale

    @classmethod
    def over(cls, axes: Axes, points: np.ndarray) -> Coordinates:
        by_name = sorted(range(len(axes.columns)), key=axes.space.names.__getitem__)
        parts = [i for i in by_name if i < axes.parts and points[:, i].any()]
        varying = [i for i in by_name if i >= axes.parts and np.ptp(points[:, i]) > 1e-9 * abs(points[0, i])]
        scaled = cls(axes, parts, varying, np.empty(0))._straightened(points)
        return cls(axes, parts, varying, np.stack([scaled.min(0), scaled.max(0)]))

    @property
    def components(self) -> tuple[str, ...]:
        return tuple(self.axes.space.names[i] for i in self.parts)

    @property
    def heating(self) -> np.ndarray:
        return np.array([self.axes.space.names[i] == self.axes.space.temperature for i in self.varying], bool)

    def _straightened(self, points: np.ndarray) -> np.ndarray:
        inverse = -1 / np.maximum(points[:, self.varying], 1)
        return np.where(self.heating, inverse, self.axes.space.warp(points)[:, self.varying])

    def kelvin(self, conditions: np.ndarray) -> np.ndarray:
        """The temperature of scaled conditions, or NaN where it does not vary."""
        straight = self.ends.mean(0) + conditions * np.ptp(self.ends, axis=0) / 2
        return -1 / straight[..., self.heating][..., 0] if self.heating.any() else conditions.sum(-1) * np.nan

    def _rebased(self, fractions: np.ndarray, power: int) -> np.ndarray:
        """By moles from by weight, or back. Unknown masses do no harm: the lever rule holds anyway."""
        masses = [molar_mass(name) for name in self.components]
        if self.axes.basis != "wt" or None in masses:
            return fractions
        amounts = fractions * np.array(masses, float) ** power
        return amounts / np.maximum(amounts.sum(-1, keepdims=True), 1e-30)

    def molar(self, fractions: np.ndarray) -> np.ndarray:
        return self._rebased(fractions[..., self.parts], -1).round(7)

    def as_given(self, molar: np.ndarray) -> np.ndarray:
        """The inverse of `molar`."""
        fractions = np.zeros((*molar.shape[:-1], self.axes.parts))
        fractions[..., self.parts] = self._rebased(molar.astype(float), 1)
        return fractions

    def points(self, points: np.ndarray) -> Points:
        conditions = (self._straightened(points) - self.ends.mean(0)) / np.ptp(self.ends, axis=0) * 2
        return Points(self.molar(points).astype(np.float32), conditions.round(6).astype(np.float32))  # type: ignore[arg-type]


class Encoded(NamedTuple):
    """The measured samples of several records, in the records' order."""

    alloys: Alloys
    system: System
    names: tuple[str, ...]  # the system's, with blanks for padding, and then the unseen corners'

    def label(self, names: Sequence[int] | np.ndarray) -> str:
        return join_phases(self.names[i] for i in names if i >= 0)

    def labels(self, names: np.ndarray) -> np.ndarray:
        """The label of each row of names."""
        distinct, index = np.unique(names, axis=0, return_inverse=True)
        return np.array([self.label(row) for row in distinct], object)[index.ravel()]


def encode(coordinates: Coordinates, records: Sequence[tuple[Samples, float]]) -> Encoded:
    """Each record comes with the looseness of its samples."""
    taken = [samples.take(samples.measured) for samples, _ in records]
    places = coordinates.points(np.vstack([own.points for own in taken]))
    own_basis = next((own.phases.basis for own in taken if own.phases), "at")

    def converted(phase: Phase, own: Samples) -> Phase:
        is_usable = phase.fraction == 0 or (own.phases and own.phases.basis == own_basis)
        return Phase(
            phase.name, phase.fraction if is_usable else np.nan, coordinates.molar(phase.composition)
        )

    listed = [[converted(p, own) for p in phases] for own in taken for phases in own.phases_in_each()]
    kelvin = coordinates.kelvin(np.asarray(places.conditions))
    listed = name_solids(listed, np.asarray(places.composition), kelvin, coordinates.components)
    copies: Counter[str] = Counter()
    for phases in listed:
        copies |= Counter(phase.name for phase in phases)
    names, d = sorted(copies), len(coordinates.parts)
    richest = np.fmax.reduce([np.zeros(d), *(phase.composition for phases in listed for phase in phases)])
    needed = max(sum(min(count, 2) for count in copies.values()) + np.count_nonzero(richest < 0.9), 2 * d)
    capacity = next((room for room in CAPACITIES if room >= needed), None)
    if capacity is None:
        raise records[0][0].error(
            f"{len(names)} phases are over the limit of {CAPACITIES[-1] - d} for a map from Gibbs energies. "
            "Give --model phases, or map a part of the diagram."
        )

    room = max(d + bool(coordinates.varying), *map(len, listed))
    phase = np.full((len(listed), room), -1, np.int32)
    composition, fraction = (
        np.full((*phase.shape, d), np.nan, np.float32),
        np.full(phase.shape, np.nan, np.float32),
    )
    for row, phases in enumerate(listed):
        for slot, own in enumerate(sorted(phases, key=lambda p: (p.name, *np.nan_to_num(p.composition)))):
            phase[row, slot], composition[row, slot] = names.index(own.name), own.composition
            fraction[row, slot] = round(own.fraction, 7)
    unplaced = np.concatenate(
        [np.zeros(len(own), bool) if own.unplaced is None else own.unplaced for own in taken]
    )
    looseness = np.repeat([loose for _, loose in records], list(map(len, taken))).astype(np.float32)
    overall = np.where(unplaced[:, None], np.float32(np.nan), places.composition)
    alloys = Alloys(overall, places.conditions, phase, composition, fraction, looseness)  # type: ignore[arg-type]
    names += [""] * (capacity - len(names))
    corners = map(terminal_name, coordinates.components)
    return Encoded(alloys, _system(coordinates, names, own_basis), (*names, *corners))


def _system(coordinates: Coordinates, names: list[str], basis: str) -> System:
    components, heating = coordinates.components, coordinates.heating
    formula = np.full((len(names), len(components)), np.nan)
    for row, name in enumerate(names):
        if (spelt := spelt_composition(name, components)) and spelt.exact:
            formula[row] = spelt.composition
    is_element = formula[:, [terminal_name(own) != own for own in components]].max(1, initial=0) == 1
    size = {"wt": molar_mass, "vol": molar_volume}.get(basis)
    weight = [size(name) if size else None for name in components]
    half, middle = np.ptp(coordinates.ends, axis=0) / 2, np.where(heating, coordinates.ends.mean(0), 1)
    arrays = {
        "formula": formula,
        "weight": np.ones(len(components)) if None in weight else np.array(weight),
        "reach": np.where(heating, 10 * half / np.abs(middle), 2.0),
        "heating": heating,
        "jitter": np.where(heating, KELVIN_NOISE * middle**2 / half, 2 * OTHER_NOISE),
    }
    return System(
        liquid=np.array([bool(LIQUID.fullmatch(name)) for name in names]),  # type: ignore[arg-type]
        solution=is_element | [bool(_LATTICE.fullmatch(name)) for name in names],
        capacity=len(names),
        **{name: np.asarray(values, np.float32) for name, values in arrays.items()},  # type: ignore[arg-type]
    )


def canonical_order(alloys: Alloys) -> np.ndarray:
    """An order of the alloys that follows their values, with the lab's own first."""
    columns = np.hstack(
        [np.nan_to_num(np.reshape(a, (len(a), -1)), nan=-1) for a in (alloys.looseness, *alloys)]
    )
    return np.lexsort(columns.T[::-1])
