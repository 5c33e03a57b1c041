"""The axes of a phase diagram."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Space:
    """Names the columns of a coordinate array: all components, then the conditions.

    Components are fractions that sum to one, with the balance included. Conditions are plain numbers;
    `temperature` names the one that is a temperature, in K, and `pressure` the pressure. A space
    without components has no simplex. Each `(name, shift)` in `log` is an axis along which distance is
    measured in log10(value + shift); the shift gives zero a place.
    """

    components: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    temperature: str | None = None
    pressure: str | None = None
    log: tuple[tuple[str, float], ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return self.components + self.conditions

    def shift(self, index: int) -> float | None:
        """The shift of a logarithmic axis, or None for a linear one."""
        return dict(self.log).get(self.names[index])

    def warp(self, points: np.ndarray) -> np.ndarray:
        """Points with each logarithmic column replaced by its logarithm."""
        warped = np.array(points, float)
        for name, shift in self.log:
            column = warped[..., self.names.index(name)]
            column[...] = np.log10(np.maximum(column + shift, 1e-300))
        return warped

    def unwarp(self, warped: np.ndarray) -> np.ndarray:
        """The inverse of `warp`."""
        points = np.array(warped, float)
        for name, shift in self.log:
            column = points[..., self.names.index(name)]
            column[...] = np.maximum(10**column - shift, 0)
        return points

    def take(self, columns: Sequence[int], simplex: bool = True) -> Space:
        """The space of some columns, components first. Without `simplex`, those become conditions too."""
        names = tuple(self.names[i] for i in columns)
        count = sum(i < len(self.components) for i in columns) * simplex
        return Space(
            names[:count],
            names[count:],
            self.temperature if self.temperature in names else None,
            self.pressure if self.pressure in names else None,
            tuple(axis for axis in self.log if axis[0] in names),
        )

    def free_columns(self, points: np.ndarray) -> list[int] | None:
        """Where a logarithmic component bends the simplex: all columns but the main one, which they fix."""
        count = len(self.components)
        if all(self.shift(i) is None for i in range(count)):
            return None
        main = max(range(count), key=lambda i: (self.shift(i) is None, points[:, i].sum()))
        return [i for i in range(len(self.names)) if i != main]
