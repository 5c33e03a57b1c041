"""Average a series into a few bins, which are fine where the curve changes fast or a transition is sought.

Everything after this costs the same for any number of readings, and is compiled for two sizes only.
"""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from jaxphase.boundary.axis.noise import noise_level, pseudo_residuals, running_mean
from jaxphase.boundary.axis.series import Series
from jaxphase.boundary.response import median
from jaxphase.boundary.tracing import namespace, totals

FEW, MOST = 32, 64
# The shares of the bins that go to sudden changes, and to the transition in view; the rest are spread evenly.
SUDDEN, IN_VIEW = 0.3, 0.3
UNSEEN = 0.02  # the least noise of a bin, over what a parabola leaves of the curve


class Bins(NamedTuple):
    """Means of neighbouring sites, in order, with unused slots last."""

    x: Float[Any, " m"]
    blur: Float[Any, " m"]
    """The standard deviation of x within the bin."""
    y: Float[Any, " m"]
    count: Float[Any, " m"]
    """Of sites; zero in an unused slot."""
    noise: Float[Any, "shapes m"]
    """The variance of `y` under each shape of noise, over that of one site."""


def average(series: Series, density: Float[Any, " n"]) -> Bins:
    """Bins that each hold an equal share of `density`, or else one site."""
    xp, size = namespace(series, density), FEW if len(series.x) <= FEW else MOST
    share = size * density / density.sum()
    for _ in range(4):
        share = share * size / xp.minimum(share, 1).sum()
    share = xp.where(series.mask.sum() <= size, series.mask, xp.minimum(share, 1))
    number = (xp.cumsum(share) - share / 2).astype(int).clip(0, size - 1)
    # No slot is left empty between two others.
    number = xp.cumsum((xp.diff(number, prepend=number[:1]) > 0) & series.mask)
    weight = series.weight
    sums = totals(number, xp.stack([series.mask, weight, weight * series.x, weight * series.y]), size)
    count, total = sums[0], xp.maximum(sums[1], 1e-12)
    x = xp.where(count > 0, sums[2] / total, series.x[-1])
    spread = totals(number, weight * xp.concatenate([(series.x - x[number])[None] ** 2, series.noise]), size)
    noise = xp.where(count > 0, spread[1:] / total / total, 1)
    return Bins(x, xp.sqrt(spread[0] / total), sums[3] / total, count, noise)


def _normalised(density: Any, mask: Bool[Any, " n"]) -> Any:
    return density * mask / ((density * mask).sum() + 1e-20)


def _lengths(series: Series) -> Any:
    """The length of axis that each site stands for."""
    xp = namespace(series)
    return xp.diff(series.x, prepend=series.x[:1]) + xp.diff(series.x, append=series.x[-1:])


def even_density(series: Series) -> Float[Any, " n"]:
    """Half by the number of sites, and half by length."""
    return (_normalised(1.0, series.mask) + _normalised(_lengths(series), series.mask)) / 2


def usual_density(series: Series) -> Float[Any, " n"]:
    """Even, with more wherever the curve stands out from its surroundings at any scale finer than a bin."""
    xp, slot, sudden = namespace(series), np.arange(len(series.x)), 0 * series.y
    half, fine, few = 2, series.y, np.s_[:: 1 + len(series.x) // 2000]
    while half * MOST < 4 * len(series.x):
        coarse = running_mean(series.y, series.weight, half)
        inner = (slot >= half) & (slot < series.mask.sum() - half)
        detail = abs(fine - coarse) * xp.sqrt(series.weight / series.noise[2])
        limit = 8 * xp.maximum(median(detail[few], inner[few]), 1e-4 + xp.sqrt(series.rounding) / 2)
        sudden = sudden + (inner & (detail > limit)) / half
        half, fine = 4 * half, coarse
    # A stretch that stands out gets a few bins for each scale, as long as there are enough.
    return (1 - SUDDEN) * even_density(series) + sudden / xp.maximum(sudden.sum() / SUDDEN, MOST)


def viewed(series: Series, density: Any, centres: Any, reaches: Any, shares: Any) -> Float[Any, " n"]:
    """`density`, with `shares` of it added within about `reaches` of `centres`."""
    xp = namespace(series, centres)
    reaches = xp.maximum(reaches, 2 / series.mask.sum())[:, None]
    near = series.mask / (1 + ((series.x - centres[:, None]) / reaches) ** 2) ** 2
    return density + (shares / (near.sum(1) + 1e-20)) @ near


def noise_scales(series: Series) -> tuple[Float[Any, ""], Float[Any, ""]]:
    """A site's rough noise as whole bins show it, and the variance below which no bin is trusted.

    Correlated noise is larger by this measure than between neighbours. The least variance keeps more data
    from hurting: no shape is exact, and with it the search does not chase what an analyst would not see.
    """
    xp, bins = namespace(series), average(series, 1.0 * series.mask)
    used, size = bins.count > 0, series.mask.sum() / (bins.count > 0).sum()
    # A cubic follows a smooth curve more closely than a chord, but a jump spoils more of them.
    chord, cubic = (noise_level(pseudo_residuals(bins.x, bins.y, used, k) * size**0.5) for k in (1, 2))
    level = xp.where(used.sum() > 7, xp.minimum(chord, 1.3 * cubic), chord)
    trend = used[:, None] * (2 * bins.x[:, None] - 1) ** np.arange(3)
    left = used * bins.y - trend @ xp.linalg.lstsq(trend, used * bins.y)[0]
    return level, UNSEEN**2 * (left**2).sum() / MOST
