"""Readings along one axis as a series: sorted, with repeats merged, strays discounted and the noise sized up.

It takes time linear in the readings, apart from sorting them, and runs on NumPy's arrays or JAX's.
"""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from jaxphase.boundary.axis.noise import local_level, noise_level, noise_shapes, pseudo_residuals, rounding
from jaxphase.boundary.response import NOISE_FLOOR, doubt
from jaxphase.boundary.tracing import namespace, put, totals

USUAL_SLOPE = 3.0  # in standard deviations of the response, over the unit interval
FEW_READINGS = 3.0  # n readings are trusted to (this / n)^3 of the response's spread
SHARED = 0.7  # the share of a reading's noise variance that its repeats are taken to have in common


class Series(NamedTuple):
    """One *site* for each different x, in order. Unused slots are last, and lie at the last site."""

    x: Float[Any, " n"]
    y: Float[Any, " n"]
    mask: Bool[Any, " n"]
    weight: Float[Any, " n"]
    """One for a single reading; more for repeats, and less for a stray."""
    noise: Float[Any, "shapes n"]
    """Rival shapes of the noise's variance along the series, each about one."""
    rounding: Float[Any, ""]
    """The variance that the readings' last digit leaves, however many are averaged."""


def _middle(a: Any, b: Any, c: Any) -> Any:
    xp = namespace(a)
    return xp.clip(a, xp.minimum(b, c), xp.maximum(b, c))


def _stray_doubt(x: Any, y: Any, depth: Any, noise: Any) -> Any:
    """Compare with a running median of five, which keeps steps and ramps and drops one or two strays."""
    xp = namespace(x, y)
    far_left, left, right, far_right = (xp.roll(y, shift) for shift in (2, 1, -1, -2))
    low = xp.maximum(xp.minimum(far_left, left), xp.minimum(right, far_right))
    high = xp.minimum(xp.maximum(far_left, left), xp.maximum(right, far_right))
    median = xp.where(depth > 1, _middle(y, low, high), _middle(y, left, right))
    residual = abs(y - median)
    # The top of a sawtooth is far from the median, but lies where one side was heading.
    for near, far, way in ((left, far_left, 1), (right, far_right, -1)):
        reach = abs(x - xp.roll(x, way))
        heading = near + (near - far) * xp.minimum(reach / (xp.roll(reach, way) + 1e-9), 2)
        residual = xp.where(depth > 1, xp.minimum(residual, abs(y - heading)), residual)
    step = xp.where(depth > 1, xp.minimum(abs(left - far_left), abs(far_right - right)), abs(right - left))
    # Two neighbours that agree may be a narrow phase, the more so the further apart the readings are.
    paired = xp.minimum(abs(y - left), abs(y - right)) < residual / 4
    drift = (1 + 3 * paired) * USUAL_SLOPE * (xp.roll(x, -1) - xp.roll(x, 1)) / 2
    # The top of a peak has a shoulder on each side.
    way = xp.sign(y - median)
    on_peak = (depth > 1) & (xp.minimum(way * (left - far_left), way * (right - far_right)) > 4 * noise)
    scale = xp.sqrt(noise**2 + (step / 2) ** 2 + drift**2)
    doubts = xp.where((depth > 0) & ~on_peak, doubt(residual, scale), 0)
    # Such a pair is stray together or not at all.
    partner = xp.where(abs(y - left) < abs(y - right), xp.roll(residual, 1), xp.roll(residual, -1))
    return xp.where(paired & (partner < residual / 4), 0, doubts)


def prepare(x: Float[Any, " n"], y: Float[Any, " n"], mask: Bool[Any, " n"]) -> tuple[Series, Any]:
    """The series of standardised readings `y`, and the extra noise variance of each that looks stray."""
    xp, slot = namespace(x, y, mask), np.arange(len(x))
    # Repeats of one x are shuffled by their value. Sorted they would look like a trend; as given, row order
    # would matter.
    order = xp.lexsort((xp.sin(97 * y), xp.where(mask, x, xp.inf)))
    x, y, mask = xp.where(mask, x, x.max(where=mask, initial=0))[order], y[order], mask[order]
    digit = rounding(y, mask)
    sizes = pseudo_residuals(x, y, mask)
    level = noise_level(sizes)
    noise = xp.sqrt(xp.maximum(level, local_level(sizes, level)) ** 2 + digit + NOISE_FLOOR**2)
    doubts = _stray_doubt(x, y, xp.minimum(slot, mask.sum() - 1 - slot), noise)

    trust = mask * noise**2 / (noise**2 + doubts)
    site = xp.cumsum(xp.diff(x, prepend=x[:1]) > 0)
    count, total, place, number = totals(site, xp.stack([trust, trust * y, mask * x, mask]), len(x))
    used, count = number > 0, xp.maximum(count, 1e-12)
    x, y = xp.where(used, place / xp.maximum(number, 1), x[-1]), total / count
    weight = xp.where(count > 1, 1 / (SHARED + (1 - SHARED) / count), count)
    sizes = pseudo_residuals(x, y, used)
    level = noise_level(sizes)
    # A few readings may agree exactly by chance, or on a constant side, and are not taken at their word.
    digit = digit + (FEW_READINGS / used.sum()) ** 6
    series = Series(x, y, used, weight * used, noise_shapes(y, used, sizes, level), digit)
    return series, put(xp.zeros_like(doubts), order, doubts)
