"""The link between a user's columns and units and the coordinates that the methods work in."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.errors import InputError
from jaxphase.geometry.space import Space
from jaxphase.samples import units
from jaxphase.samples.formulas import elements, molar_mass
from jaxphase.samples.options import kelvin

BALANCE = "balance"
MAX_COMPONENTS = 10


@dataclass(frozen=True)
class Axes:
    """How the columns of `space` appear in a user's table.

    *Points* are (rows, columns) arrays in the order of `space.names`: fractions that sum to one, then
    conditions, with the temperature in K. *Values* are the same in the user's units.
    """

    space: Space
    columns: tuple[str | None, ...]  # the user's header for each of `space.names`; None for the balance
    units: tuple[str, ...]  # of each column, or "" for a plain number
    aliases: tuple[tuple[str, ...], ...] = ()  # what else an option may call each column

    @classmethod
    def of(cls, space: Space) -> Axes:
        """Axes for points that came from no table."""
        own = ["K" * (name == space.temperature) for name in space.conditions]
        return cls(space, space.names, ("fraction",) * len(space.components) + tuple(own))

    @property
    def parts(self) -> int:
        """The number of components."""
        return len(self.space.components)

    @cached_property
    def _amounts(self) -> list[units.Amount]:
        return [units.amount(unit) or units.Amount("", "fraction") for unit in self.units[: self.parts]]

    @property
    def basis(self) -> str:
        """`at`, `wt` or `vol`; "" where the table does not say, which is taken as `at`."""
        return max((own.basis for own in self._amounts), default="")

    @property
    def total(self) -> float:
        """What a composition sums to, in the coarsest unit of its columns."""
        return min((units.WHOLES[own.share] for own in self._amounts), default=1.0)

    def point_unit(self, index: int) -> str:
        """The unit of a column of points."""
        if index < self.parts:
            return str(units.Amount(self.basis, "fraction"))
        return "K" if self.space.names[index] == self.space.temperature else self.units[index]

    def to_point(self, index: int, value: Any, unit: str = "", *, difference: bool = False) -> Any:
        """Values of one column, in `unit` or else its own, as points. Raises ValueError for a wrong unit."""
        own = self.units[index]
        if index < self.parts and (typed := units.amount(unit)) and typed.basis == "wt" != self.basis:
            raise ValueError(f"{unit} cannot be converted to {own}")
        return units.convert(value, unit or own, self.point_unit(index), difference=difference)

    def to_value(self, index: int, point: Any) -> Any:
        """Points of one column in the user's unit."""
        value = units.convert(point, self.point_unit(index), self.units[index])
        return value if value is point and index >= self.parts else np.round(value, 10) + 0.0

    def warped(self, index: int, value: Any) -> Any:
        """Values of one column on its own scale: as they are, or as logarithms."""
        shift = self.space.shift(index)
        return value if shift is None else np.log10(np.maximum(self.to_point(index, value) + shift, 1e-300))

    def unwarped(self, index: int, place: Any) -> Any:
        """The inverse of `warped`."""
        shift = self.space.shift(index)
        return (
            place
            if shift is None
            else units.convert(10.0**place - shift, self.point_unit(index), self.units[index])
        )

    def to_points(self, values: np.ndarray) -> np.ndarray:
        return np.column_stack([self.to_point(i, column) for i, column in enumerate(values.T)])

    def to_values(self, points: np.ndarray) -> np.ndarray:
        return np.column_stack([self.to_value(i, column) for i, column in enumerate(points.T)])

    def frame(self, points: np.ndarray) -> pd.DataFrame:
        """Points under the user's headers, in the user's units."""
        return pd.DataFrame({c: self.to_value(i, points[:, i]) for i, c in enumerate(self.columns) if c})

    def unit_name(self, index: int, coarsest: bool = False) -> str:
        """A column's unit as people say it. With `coarsest`, a component has that of `total`."""
        if index >= self.parts:
            return self.units[index]
        basis, share = (
            min(self._amounts, key=lambda own: units.WHOLES[own.share]) if coarsest else self._amounts[index]
        )
        if share in ("fraction", "ratio"):
            return {"at": "mole ", "wt": "mass ", "vol": "volume ", "": ""}[basis] + share
        is_molar = basis == "at" and self.space.components[index] not in elements()
        return str(units.Amount("mol" if is_molar else basis, share))

    def title(self, index: int, coarsest: bool = False) -> str:
        """A column's name and unit, for an axis of a figure."""
        name, unit = self.space.names[index], self.unit_name(index, coarsest)
        if index < self.parts:
            shown = "at%" if unit == "%" and name in elements() else unit.replace("ratio", "fraction")
            return f"{name} ({shown})"
        return name if not unit or name.endswith((")", "]", unit[-1])) else f"{name} ({unit})"

    def index(self, name: str) -> int:
        """The position of the axis that a user calls `name`: exactly, or else in any case and spacing."""
        aliases = self.aliases or ((),) * len(self.columns)
        spellings = [
            {*own, n, c or n} for own, n, c in zip(aliases, self.space.names, self.columns, strict=True)
        ]
        for fold in (str, lambda text: text.replace("_", "").replace(" ", "").casefold()):
            found = [i for i, own in enumerate(spellings) if fold(name) in map(fold, own)]
            if len(found) == 1:
                return found[0]
        raise InputError(f"{name!r} is not an axis of the map. Use one of: {', '.join(self.space.names)}.")

    def with_balance(self, name: str) -> Axes:
        """The same axes, with the component that has no column called `name`."""
        components = tuple(name if own == BALANCE else own for own in self.space.components)
        return replace(self, space=replace(self.space, components=components))

    def rebased(self, points: np.ndarray, basis: str) -> np.ndarray:
        """Points by moles (`at`) or by weight (`wt`): x_i = (w_i / M_i) / sum_j (w_j / M_j)."""
        if (self.basis or "at") == (basis or "at"):
            return points
        if "vol" in (self.basis, basis):
            raise InputError("Amounts by volume cannot be converted without densities. Give at% or wt%.")
        masses = [molar_mass(name) or molar_mass(name.capitalize()) for name in self.space.components]
        if None in masses:
            raise InputError(
                f"Weight percent cannot be converted, because {self.space.components[masses.index(None)]!r} "
                "is not an element or a formula. Name every component, the balance too, with --components."
            )
        amounts = points[:, : self.parts] * np.array(masses, float) ** (1 if basis == "wt" else -1)
        return np.hstack([(amounts / amounts.sum(1, keepdims=True)).round(12), points[:, self.parts :]])

    def molar(self, points: np.ndarray) -> np.ndarray:
        """Points with mole fractions, as a database needs them."""
        return self.rebased(points, "at")

    def translated(self, points: np.ndarray, other: Axes) -> np.ndarray:
        """These axes' points as those of `other`, which has the same columns in its own units."""
        points = self.rebased(points, other.basis).copy()
        for i in range(self.parts, len(self.columns)):
            if self.point_unit(i) and other.point_unit(i):
                points[:, i] = units.convert(points[:, i], self.point_unit(i), other.point_unit(i))
        return points

    def kelvin(self, points: np.ndarray, temperature: Any, asker: str) -> np.ndarray:
        """Each point's temperature, from its column or else from the option. `asker` is what needs it."""
        if self.space.temperature is None:
            if temperature is None:
                raise InputError(
                    f"{asker} needs a temperature. Give --temperature, in kelvin, or a column T."
                )
            return np.full(len(points), kelvin(temperature))
        column = points[:, self.space.names.index(self.space.temperature)]
        if temperature is not None and not np.allclose(column, kelvin(temperature), atol=0.5, rtol=0):
            raise InputError(
                f"--temperature {temperature} differs from the column {self.space.temperature!r}. "
                "Leave it out."
            )
        return column
