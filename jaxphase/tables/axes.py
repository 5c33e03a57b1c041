"""The link between a user's columns and units and the coordinates that the core works in."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from jaxphase.errors import InputError
from jaxphase.geometry.space import Space
from jaxphase.tables import headers

# kelvin = scale * reading + offset
_KELVIN = {"K": (1.0, 0.0), "C": (1.0, 273.15), "F": (5 / 9, 273.15 - 32 * 5 / 9)}
BALANCE = "balance"


@dataclass(frozen=True)
class Axes:
    """How the columns of `space` appear in a user's table.

    *Points* are (rows, columns) arrays in the order of `space.names`: fractions that sum to one, then
    conditions, with the temperature in K. *Values* are the same in the user's units.
    """

    space: Space
    columns: tuple[str | None, ...]  # the user's header for each of `space.names`; None for the balance
    total: float = 1.0  # what a composition sums to: 1 or 100
    by_weight: bool = False
    degrees: str = "K"
    notes: tuple[str, ...] = ()  # readings of the table that its owner should know of

    @classmethod
    def of(cls, space: Space) -> "Axes":
        """Axes for points that came from no table."""
        return cls(space, space.names)

    def _scales(self) -> tuple[np.ndarray, np.ndarray]:
        pairs = [(1 / self.total, 0.0)] * len(self.space.components)
        pairs += [
            _KELVIN[self.degrees if c == self.space.temperature else "K"] for c in self.space.conditions
        ]
        scale, offset = np.array(pairs).T
        return scale, offset

    def to_points(self, values: np.ndarray) -> np.ndarray:
        scale, offset = self._scales()
        return values * scale + offset

    def to_values(self, points: np.ndarray) -> np.ndarray:
        scale, offset = self._scales()
        values = (points - offset) / scale
        return np.where((scale != 1) | (offset != 0), values.round(10), values)

    def frame(self, points: np.ndarray) -> pd.DataFrame:
        """Points under the user's headers, in the user's units."""
        values = self.to_values(points)
        return pd.DataFrame({column: values[:, i] for i, column in enumerate(self.columns) if column})

    def title(self, index: int) -> str:
        """A column's name and unit, for an axis of a figure."""
        name = self.space.names[index]
        if index < len(self.space.components):
            basis = ("wt%" if self.by_weight else "at%") if name in headers.atomic_masses() else "%"
            fraction = "mass fraction" if self.by_weight else "fraction"
            return f"{name} ({basis if self.total == 100 else fraction})"
        if name == self.space.temperature and not headers.temperature_unit(name, loose=True):
            return f"{name} ({'K' if self.degrees == 'K' else '°' + self.degrees})"
        return name

    def index(self, name: str) -> int:
        """The position of the axis that a user calls `name`."""
        for i, (own, column) in enumerate(zip(self.space.names, self.columns, strict=True)):
            spellings = {own, column or own, headers.without_unit(own)}
            if {headers.key(name), headers.key(headers.component_of(name)[0])} & set(
                map(headers.key, spellings)
            ):
                return i
        if self.space.temperature and headers.temperature_unit(name) == "":
            return self.space.names.index(self.space.temperature)
        raise InputError(f"{name!r} is not an axis of the map. Use one of: {', '.join(self.space.names)}.")

    def with_balance(self, name: str) -> "Axes":
        """The same axes, with the component that has no column called `name`."""
        components = tuple(name if own == BALANCE else own for own in self.space.components)
        return replace(self, space=replace(self.space, components=components))

    def molar(self, points: np.ndarray) -> np.ndarray:
        """Points with mole fractions, as a database needs them."""
        if not self.by_weight:
            return points
        count = len(self.space.components)
        return np.hstack([mole_fractions(points[:, :count], self.space.components), points[:, count:]])


def mole_fractions(mass_fractions: np.ndarray, components: tuple[str, ...]) -> np.ndarray:
    """x_i = (w_i / M_i) / sum_j (w_j / M_j) along the last axis."""
    masses = headers.atomic_masses()
    for name in components:
        if name.capitalize() not in masses:
            raise InputError(
                f"Weight percent cannot be converted, because {name!r} is not an element. "
                "Name every element, the balance too, with --components."
            )
    moles = mass_fractions / np.array([masses[name.capitalize()] for name in components])
    return moles / moles.sum(-1, keepdims=True)
