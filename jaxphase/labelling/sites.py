"""Find the regular grid that the samples lie on."""

import numpy as np

from jaxphase.samples.record import Samples

MAX_DIMENSION = 4
# Programs write 1e-6 or 0.001 for the 0 that they cannot compute.
_SLACK = 0.15


def find_sites(samples: Samples) -> tuple[list[int], np.ndarray]:
    """The independent columns of the points (compositions, then T if it varies), and each row's site."""
    axes, points, count = samples.axes, samples.points, samples.axes.parts
    sample = points[:: 1 + len(points) // 5000]
    spans = np.ptp(points, axis=0)
    varying = [i for i in range(count) if spans[i] > 1e-7]
    # A balance takes many more values than the axes where their steps differ.
    levels = {i: len(np.unique(points[:, i].round(5))) for i in varying}
    varying.sort(key=lambda i: (axes.columns[i] is None, levels[i] > 1.5 * np.median(list(levels.values()))))
    free: list[int] = []
    for i in varying:
        block = (sample - sample.mean(0))[:, [*free, i]] / spans[[*free, i]]
        if np.linalg.matrix_rank(block, tol=1e-3 * len(sample) ** 0.5) > len(free):
            free.append(i)
    if not 1 <= len(free) <= MAX_DIMENSION:
        raise samples.error(
            f"{len(free)} compositions vary independently. Labelling needs from 1 to {MAX_DIMENSION}."
        )
    free = sorted(free) + [i for i in range(count, points.shape[1]) if spans[i] > 1e-7]
    sites = np.column_stack([_levels(samples, i) for i in free])
    if np.prod(sites.max(0) + 1.0) > 4 * np.prod(np.arange(1, len(free) + 1)) * len(sites):
        raise samples.error("the rows leave most of their grid empty. Export a full, regular grid.")
    return free, sites


def _levels(samples: Samples, axis: int) -> np.ndarray:
    values = samples.axes.to_value(axis, samples.points[:, axis])
    span = np.ptp(values)
    levels, rows = np.unique(values, return_counts=True)
    gaps, weights = np.diff(levels), np.minimum(rows[1:], rows[:-1])
    # Rounding splits a level into several that are very close.
    wide = gaps > min(0.2 * np.quantile(gaps, 0.99), 4e-4 * span)
    typical = np.median(np.repeat(gaps[wide], weights[wide]))
    usual = gaps[abs(gaps - typical) < 0.25 * typical]
    position = (values - np.sort(values)[len(values) // 2]) / (usual.mean() if len(usual) else typical)
    sites = np.rint(position)
    slope, offset = np.polyfit(sites, position, 1) if np.ptp(sites) else (1, 0)
    off = abs(position - offset - slope * sites)
    if off.max() > _SLACK or len(np.unique(sites)) < 0.9 * (np.ptp(sites) + 1):
        row = int(off.argmax()) if off.max() > _SLACK else None
        raise samples.error(
            f"the grid is irregular: the values are not evenly spaced (most are {typical:.3g} apart). "
            "Export a grid with one step along each axis.",
            row,
            samples.axes.columns[axis],
        )
    return (sites - sites.min()).astype(int)
