"""What neighbouring readings say of the noise before any curve is fitted: its size, shape and digits."""

from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from jaxphase.boundary.response import median
from jaxphase.boundary.tracing import namespace

LEAST_LEVEL = 3e-4  # in standard deviations of the response
# Noise may grow in proportion to the distance from a zero that lies this many ranges beyond either extreme.
ZEROS = np.array([0.01, 0.05, 0.25], np.float32)
# The prior weights of even noise, proportional noise, and noise that varies in any slow way.
SHAPE_PRIOR = np.array([0.8, 0.15, 0.05], np.float32)
LEAST_DIGITS = 5  # a response with fewer different values is not taken to be rounded


def pseudo_residuals(x: Any, y: Any, mask: Any, reach: int = 1) -> Float[Any, " n"]:
    """Each reading's distance from the polynomial through `reach` neighbours on each side (Gasser's method).

    It is scaled to the noise of one reading, and is -1 where there are too few neighbours.
    """
    xp, slot = namespace(x, y), np.arange(len(x))
    shifts = [shift for shift in range(-reach, reach + 1) if shift]
    # Repeats of one x are set a hair apart.
    apart = [xp.roll(x, -shift) - x + 1e-7 * shift for shift in shifts]
    residual, norm = y, 1.0
    for i, shift in enumerate(shifts):
        share = 1.0
        for other in apart[:i] + apart[i + 1 :]:
            share = share * other / xp.where(other == apart[i], 1, other - apart[i])
        residual, norm = residual - share * xp.roll(y, -shift), norm + share**2
    return xp.where((slot >= reach) & (slot < mask.sum() - reach), abs(residual) / xp.sqrt(norm), -1)


def noise_level(sizes: Float[Any, " n"]) -> Float[Any, ""]:
    """A median passes over jumps and strays. Exact zeros, as on a constant side, say nothing of the rest."""
    xp, inner, used = namespace(sizes), (sizes >= 0).sum(), sizes > 1e-5
    # Where most readings lie exactly on a line, the few that do not are jumps or strays, not noise.
    noisy = used.sum() > xp.minimum(4 + inner // 8, inner // 2)
    return xp.where(noisy, median(sizes, used) / 0.6745, 0).clip(LEAST_LEVEL, 1)


def running_mean(values: Any, weights: Any, half: Any) -> Any:
    """The weighted mean of the entries within `half` slots of each."""
    xp, slot = namespace(values, weights, half), np.arange(len(values))
    sums = xp.cumsum(xp.stack([values * weights, weights]), axis=1)
    before = xp.where(slot > half, sums[:, xp.maximum(slot - half - 1, 0)], 0)
    total, count = sums[:, xp.minimum(slot + half, len(values) - 1)] - before
    return total / xp.maximum(count, 1e-9)


def local_level(sizes: Float[Any, " n"], level: Any) -> Float[Any, " n"]:
    """The noise near each reading, from a running geometric mean, which a stray hardly moves."""
    xp, inner = namespace(sizes), sizes >= 0
    logs = xp.log(sizes.clip(0) / level + 0.1)
    return 1.35 * level * xp.exp(running_mean(logs, inner, xp.maximum(inner.sum() // 24, 6)))


def noise_shapes(y: Any, mask: Bool[Any, " n"], sizes: Any, level: Any) -> Float[Any, "3 n"]:
    """The variances of `SHAPE_PRIOR`'s three kinds of noise, over the square of `level`."""
    xp, inner = namespace(y, sizes), sizes >= 0
    middle = running_mean(y, mask, 1 + mask.sum() // 100)
    low, high = middle.min(where=mask, initial=np.inf), middle.max(where=mask, initial=-np.inf)
    height = ((middle - low) / (high - low + 1e-9)).clip(0, 1)
    logs = xp.log(xp.stack([height, 1 - height])[:, None] + ZEROS[:, None].astype(y.dtype)).reshape(
        -1, len(y)
    )
    logs -= (logs * inner).sum(1, keepdims=True) / xp.maximum(inner.sum(), 1)
    # Each is judged by the spread that it leaves in the logarithms of the residuals.
    left = xp.log(sizes.clip(0) / level + 0.03) - logs
    best = logs[(left**2 * inner).sum(1).argmin()]
    return xp.stack([xp.ones_like(y), xp.exp(2 * best), (local_level(sizes, level) / level) ** 2])


def rounding(y: Float[Any, " n"], mask: Bool[Any, " n"]) -> Float[Any, ""]:
    """The variance of a staircase that too few digits make of a smooth curve, or zero if they make none."""
    xp, inner = namespace(y, mask), np.arange(1, len(y)) < mask.sum()
    top = y.max(where=mask, initial=-np.inf)
    steps = xp.diff(xp.sort(xp.where(mask, y, top)))
    quantum = xp.where(steps > 1e-6, steps, 10).min()
    # A few exact plateaus are not rounding, which leaves many levels.
    is_rounded = xp.sum(steps > 1e-6) >= LEAST_DIGITS - 1
    tied = xp.sum(inner & (xp.diff(y) == 0)) / xp.maximum(inner.sum(), 1)
    return xp.where(is_rounded, (quantum * tied) ** 2 / 6, 0)
