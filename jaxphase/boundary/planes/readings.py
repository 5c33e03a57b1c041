"""Put a table's readings in the form in which their noise is nearest to even and independent."""

from dataclasses import replace

import numpy as np

from jaxphase.boundary.axis.noise import rounding
from jaxphase.boundary.buffers import Buffers
from jaxphase.boundary.smooth import fit_smooth
from jaxphase.boundary.unit_cube import LEAST_ROWS_ACROSS, ScaledData

LOG_PRIOR = -3.0  # the log odds that a response of one sign is smoother in logarithms


def independent(scaled: ScaledData, seed: int) -> ScaledData:
    """One median for each point, since readings of one specimen share its error.

    Readings with few digits are dithered, or their staircase would be taken for boundaries.
    """
    blur = np.sqrt(rounding(np.sort(scaled.y), np.ones(len(scaled.y), bool)))
    blur *= len(np.unique(scaled.y)) < len(scaled.y)
    scaled = replace(scaled, y=scaled.y + blur * np.random.default_rng(seed).normal(size=len(scaled.y)))
    points, group, count = np.unique(scaled.x, axis=0, return_inverse=True, return_counts=True)
    if not LEAST_ROWS_ACROSS <= len(points) < len(scaled.y):
        return scaled
    ranked, start = scaled.y[np.lexsort((scaled.y, group))], np.cumsum(count) - count
    return replace(scaled, x=points, y=(ranked[start + (count - 1) // 2] + ranked[start + count // 2]) / 2)


def in_logarithms(scaled: ScaledData, seed: int) -> ScaledData | None:
    """The table with the logarithm of its response, if a smooth surface explains that clearly better.

    So it is with rates and with noise in proportion to the value. Call it within `float64()`.
    """
    sizes = np.sign(scaled.mean) * (scaled.mean + scaled.spread * scaled.y)
    if not 0 < 2 * sizes.min() < sizes.max():
        return None
    logs = np.log(sizes)
    logged = replace(scaled, y=(logs - logs.mean()) / logs.std())
    rows = Buffers(scaled, seed).sample(np.arange(len(logs)))
    plain, warped = (fit_smooth(Buffers(own, seed).readings(rows)).log_evidence for own in (scaled, logged))
    stretch = np.sum(np.log(scaled.spread / logs.std()) - logs[rows])
    return logged if warped + stretch + LOG_PRIOR > plain else None
