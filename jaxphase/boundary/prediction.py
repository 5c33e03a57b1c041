"""Predictions averaged over posterior draws of the boundaries, with a surface of its own in each region."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from jaxphase.boundary.region_fits import Surfaces, stray_doubts
from jaxphase.boundary.sides import DRAWS, Interface, regions
from jaxphase.boundary.surface import leave_one_out, noise_variance
from jaxphase.runtime.precision import float64

# A larger region is predicted from a sample of this many rows, which bounds time and memory.
MOST_IN_REGION = 2048


class Mixture(NamedTuple):
    """Gaussian components of the standardised property, each (components, points)."""

    weight: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    noise: np.ndarray

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        mean = np.sum(self.weight * self.mean, axis=0)
        return mean, np.sum(self.weight * (self.variance + (self.mean - mean) ** 2), axis=0)

    def quantile(self, level: float) -> np.ndarray:
        """By bisection. Beside an uncertain jump the mixture has two modes, so moments give a poor band."""
        mean, variance = self.moments()
        part, point = np.nonzero(self.weight)
        weight, centre, spread = (
            self.weight[part, point],
            self.mean[part, point],
            self.variance[part, point] ** 0.5,
        )
        guess, step = mean, 2.5 * np.sqrt(variance)
        for _ in range(16):
            below = np.bincount(point, weight * ndtr((guess[point] - centre) / (spread + 1e-12)), len(mean))
            guess, step = guess + np.where(below < level, step, -step), step / 2
        return guess


@dataclass
class Averager:
    """`doubts` holds each reading's extra noise variance; with None, the regions find their own strays."""

    surfaces: Surfaces
    interfaces: list[Interface]
    doubts: np.ndarray | None
    _fits: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._measured = regions(self.interfaces, self.surfaces.scaled.x, drawn=True)

    def _thinned(self, rows: np.ndarray) -> np.ndarray:
        return self.surfaces.sample(rows, MOST_IN_REGION)

    def _fit(self, code: int) -> tuple[np.ndarray, np.ndarray]:
        """A region's scales, and doubts for all rows, from the rows that most of its draws hold."""
        if code not in self._fits:
            surfaces, member = self.surfaces, self._measured == code
            rows = np.flatnonzero(2 * member.sum(0) >= max(member.any(1).sum(), 1))
            rows = self._thinned(rows)
            used = surfaces.sample(rows)
            if self.doubts is not None:
                doubts, scales = self.doubts, np.asarray(surfaces.fit(used, self.doubts[used]).scales)
            else:
                doubts = np.zeros(member.shape[1])
                fit, doubts[used] = surfaces.robust_fit(used, doubts[used])
                scales = np.asarray(fit.scales)
                if len(used) < len(rows):
                    left_out = np.array(leave_one_out(scales, surfaces.readings(rows, doubts[rows])))
                    doubts[rows] = stray_doubts(*left_out[:, : len(rows)])
            self._fits[code] = scales, doubts
        return self._fits[code]

    def strays(self) -> np.ndarray:
        """Which readings count for little, because their neighbours contradict them."""
        if self.doubts is not None:
            return self.doubts > 0.25
        found = np.zeros(self._measured.shape[1], bool)
        with float64():
            for code in np.unique(regions(self.interfaces, self.surfaces.scaled.x, drawn=False)):
                scales, doubts = self._fit(int(code))
                found |= doubts > 16 * float(noise_variance(scales))
        return found

    def __call__(self, at: np.ndarray) -> Mixture:
        asked, parts = regions(self.interfaces, at, drawn=True), []
        with float64():
            for code in np.flatnonzero(np.bincount(asked.ravel())):
                scales, doubts = self._fit(int(code))
                member, wanted = self._measured == code, asked == code
                for draws in self._groups(member, wanted):
                    rows = self._thinned(np.flatnonzero(2 * member[draws].sum(0) > len(draws)))
                    part = np.zeros((4, len(at)))
                    part[0], part[3] = wanted[draws].sum(0) / DRAWS, noise_variance(scales)
                    data = self.surfaces.readings(rows, doubts[rows])
                    part[1:3, part[0] > 0] = self.surfaces.predict(scales, data, at[part[0] > 0])
                    parts.append(part)
        return Mixture(*np.stack(parts, axis=1))

    def _groups(self, member: np.ndarray, wanted: np.ndarray) -> list[np.ndarray]:
        """Draws that give a region much the same readings share one surface. In a large region all do."""
        counts = member.sum(1)
        most = 8 if counts.max() <= 32 else 2 if counts.max() <= 128 else 1
        levels = (
            np.quantile(counts[counts > 0], np.arange(most) / most, method="lower") if counts.any() else []
        )
        group = np.searchsorted(levels, counts, side="right")
        groups = [np.flatnonzero(group == number) for number in np.unique(group)]
        return [draws for draws in groups if wanted[draws].any()]
