"""Predictions averaged over posterior draws of the boundaries, with a smooth function in each region.

`Averager` gathers each region's rows from a table, and `predict_regions` masks them in one traced buffer. The
regions, their components and their fits are the same.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float
from scipy.special import ndtr

from jaxphase.boundary.buffers import Buffers
from jaxphase.boundary.sides import DRAWS, Interface, regions
from jaxphase.boundary.smooth import (
    Readings,
    fit_robustly,
    fit_smooth,
    leave_one_out,
    noise_variance,
    predict_smooth,
    stray_doubts,
)
from jaxphase.boundary.tracing import namespace
from jaxphase.runtime.padding import pad
from jaxphase.runtime.precision import float64

# A larger region is predicted from a sample of this many rows, which bounds time and memory.
MOST_IN_REGION = 2048
MOST_GROUPS = 8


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


def _usual_rows(member: Bool[Any, "draws n"]) -> Bool[Any, " n"]:
    """The rows that a region holds in most of the draws that give it any. Its scales are learnt from them."""
    return 2 * member.sum(0) >= member.any(1).sum().clip(1)


def _groups(member: Bool[Any, "draws n"], most: int = MOST_GROUPS) -> Bool[Any, "most+1 draws"]:
    """Draws that give a region much the same readings share one component. In a large region all do."""
    xp, counts, place = namespace(member), member.sum(1), np.arange(most)
    used = xp.where(counts.max() <= 32, most, xp.where(counts.max() <= 128, min(most, 2), 1))
    empty = xp.sum(counts == 0)
    levels = xp.sort(counts)[(empty + place * (DRAWS - empty - 1) // used).clip(0, DRAWS - 1)]
    return xp.sum((counts[:, None] >= levels) & (place < used), axis=1) == np.arange(most + 1)[:, None]


def _component(group: Any, member: Any, wanted: Any) -> tuple[Bool[Any, " n"], Float[Any, " m"]]:
    """The rows that a group of draws is conditioned on, and its weight at each point."""
    return 2 * (group[:, None] & member).sum(0) > group.sum(), (group[:, None] & wanted).sum(0) / DRAWS


@dataclass
class Averager:
    """`doubts` holds each reading's extra noise variance; with None, the regions find their own strays."""

    buffers: Buffers
    interfaces: list[Interface]
    doubts: np.ndarray | None
    _fits: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._measured = regions(self.interfaces, self.buffers.scaled.x, drawn=True)

    def _fit(self, code: int) -> tuple[Any, np.ndarray]:
        """A region's scales, and doubts for all rows."""
        buffers = self.buffers
        rows = buffers.sample(np.flatnonzero(_usual_rows(self._measured == code)), MOST_IN_REGION)
        used = buffers.sample(rows)
        if self.doubts is not None:
            return fit_smooth(buffers.readings(used, self.doubts)).scales, self.doubts
        doubts, (fit, own) = np.zeros(len(buffers.scaled.y)), fit_robustly(buffers.readings(used))
        doubts[used] = own[: len(used)]
        if len(used) < len(rows):
            data = buffers.readings(rows, doubts)
            residual, spread = np.array(leave_one_out(fit.scales, data))
            doubts[rows] = stray_doubts(residual, spread, data.mask)[: len(rows)]
        return fit.scales, doubts

    def _fitted(self, code: int) -> tuple[np.ndarray, np.ndarray]:
        if code not in self._fits:
            self._fits[code] = self._fit(code)
        return self._fits[code]

    def strays(self) -> np.ndarray:
        """Which readings count for little, because their neighbours contradict them."""
        with float64():
            codes = np.unique(regions(self.interfaces, self.buffers.scaled.x, drawn=False)).tolist()
            fits = map(self._fitted, codes)
            return np.any([doubts > 16 * float(noise_variance(scales)) for scales, doubts in fits], axis=0)

    def __call__(self, at: np.ndarray) -> Mixture:
        asked, parts = regions(self.interfaces, at, drawn=True), []
        with float64():
            for code in np.flatnonzero(np.bincount(asked.ravel())).tolist():
                scales, doubts = self._fitted(code)
                member, wanted = self._measured == code, asked == code
                for group in filter(np.any, _groups(member)):
                    rows, weight = _component(group, member, wanted)
                    if weight.any():
                        data = self.buffers.readings(
                            self.buffers.sample(np.flatnonzero(rows), MOST_IN_REGION), doubts
                        )
                        part = np.zeros((4, len(at)))
                        part[0], part[3] = weight, noise_variance(scales)
                        part[1:3, weight > 0] = _in_chunks(scales, data, at[weight > 0])
                        parts.append(part)
        return Mixture(*np.stack(parts, axis=1))


def _in_chunks(scales: np.ndarray, data: Readings, at: np.ndarray) -> np.ndarray:
    """`predict_smooth` in chunks of one of two sizes: (2, points)."""
    size = 512 if len(at) <= 1536 and len(data.y) <= 512 else 2048
    chunks = [at[start : start + size] for start in range(0, len(at), size)]
    return np.hstack([np.array(predict_smooth(scales, data, pad(c, size)))[:, : len(c)] for c in chunks])


def predict_regions(
    interfaces: list[Interface], data: Readings, at: Float[Array, "m d"], draws: int
) -> tuple[Float[Array, " m"], Float[Array, " m"]]:
    """The mean and variance of `Averager`'s mixture, traced. `draws` bounds each region's components."""
    mask, dtype = data.mask, data.x.dtype
    measured, asked = jnp.split(
        regions(interfaces, jnp.vstack([data.x, at]), drawn=True), [len(mask)], axis=1
    )

    def add_region(state: tuple[Array, Array]) -> tuple[Array, Array]:
        left, total = state
        code = asked.ravel()[left.argmax()]
        member, wanted = mask & (measured == code), asked == code
        scales = fit_smooth(data._replace(mask=_usual_rows(member))).scales

        def part(group: Array) -> Array:
            rows, weight = _component(group, member, wanted)
            mean, variance = predict_smooth(scales, data._replace(mask=rows), at)
            return weight.astype(dtype) * jnp.stack([mean, variance + mean**2])

        return left & ~wanted, total + jax.lax.map(part, _groups(member, draws)).sum(0)

    start = jnp.ones(asked.shape, bool), jnp.zeros((2, len(at)), dtype)
    first, second = jax.lax.while_loop(lambda state: state[0].any(), add_region, start)[1]
    return first, (second - first**2).clip(0)
