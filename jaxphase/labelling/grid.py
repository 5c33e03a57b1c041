"""A regular grid, given as a list of points in any order and with any outline."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np


@dataclass(frozen=True)
class Grid:
    """Distinct integer `sites` (points, axes): the independent compositions, then T if `thermal`.

    Compiled code sees `room` points, if that is more, so that grids of about one size share a program.
    """

    sites: np.ndarray
    thermal: bool
    room: int = 0

    @property
    def dimension(self) -> int:
        """How many compositions vary independently."""
        return self.sites.shape[1] - self.thermal

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(int(size) for size in self.sites.max(0) + 1)

    @property
    def mask(self) -> np.ndarray:
        """An array of `shape` that is True at the sites."""
        inside = np.zeros(self.shape, bool)
        inside[tuple(self.sites.T)] = True
        return inside

    def padded(self, values: np.ndarray, fill: float, axis: int = 0) -> np.ndarray:
        """`values` with its axis of points extended to `room`."""
        widths = [(0, 0)] * values.ndim
        widths[axis] = (0, max(self.room - len(self.sites), 0))
        return np.pad(values, widths, constant_values=fill)

    def steps(self) -> np.ndarray:
        """The shortest steps, one of each opposite pair: every exchange of two components, then T."""
        unit = np.eye(self.sites.shape[1], dtype=int)
        exchanges = [a - b for a, b in combinations(unit[: self.dimension], 2)]
        return np.array([*unit[: self.dimension], *exchanges, *unit[self.dimension :]])

    def neighbours(self, steps: np.ndarray) -> np.ndarray:
        """(steps, points) rows of the site one step away, or -1 where there is none."""
        strides = np.cumprod([1, *(size + 2 for size in self.shape[:-1])])
        keys = self.sites @ strides
        order = np.argsort(keys)
        ordered, found = keys[order], np.empty((len(steps), len(keys)), np.int32)
        for row, shift in zip(found, steps @ strides, strict=True):
            position = np.minimum(ordered.searchsorted(ordered + shift), len(keys) - 1)
            row[order] = np.where(ordered[position] == ordered + shift, order[position], -1)
        return found

    def cells(self) -> np.ndarray:
        """(cells, dimension, points) the other corners of each smallest isothermal simplex at a point."""
        corners = np.eye(self.dimension + 1, self.sites.shape[1], dtype=int)
        corners[-1] = 0
        upright = [np.delete(corners, i, 0) - corners[i] for i in range(len(corners))]
        steps = np.array(upright + [-cell for cell in upright if self.dimension > 1])
        return self.neighbours(steps.reshape(-1, steps.shape[-1])).reshape(*steps.shape[:2], -1)
