"""An order of rows and columns that follows their values, so that a table's own order changes nothing."""

from dataclasses import replace

import numpy as np

from jaxphase.geometry.space import Space


def row_order(points: np.ndarray, *ties: np.ndarray) -> np.ndarray:
    """Positions that sort the rows by their columns in turn, and then by `ties`."""
    return np.lexsort((*reversed(ties), *points.T[::-1]))


def standard_form(space: Space, *groups: np.ndarray) -> tuple[Space, list[np.ndarray]]:
    """A linear space and groups of points in it, the same for any units and order of the columns.

    Constant conditions and absent components are dropped, and the other conditions run from 0 to 1.
    """
    points = np.vstack(groups)
    if (free := space.free_columns(points)) is not None:
        space, points = space.take(free, simplex=False), points[:, free]
    columns, count = np.ascontiguousarray(space.warp(points).T), len(space.components)
    span = np.ptp(columns, axis=1)
    parts = [i for i in range(count) if columns[i].any()]
    parts = parts if len(parts) > 1 else list(range(count))
    others = [i for i in range(count, len(columns)) if span[i] > 1e-11 * np.abs(columns[i]).max()]
    for i in others:
        columns[i] = (columns[i] - columns[i].min()) / span[i]
    columns, ends = columns.round(9), np.cumsum([len(group) for group in groups])[:-1]

    def moments(i: int) -> tuple:
        """Sums of whole numbers, which no order of the rows can round differently."""
        whole = np.split((columns[i] * 1e6).round().astype(np.int64), ends)
        return [(part.sum(), (part**2).sum()) for part in whole], space.names[i]

    kept = sorted(parts, key=moments) + sorted(others, key=moments) or list(range(len(columns)))
    return replace(space.take(kept), log=()), np.split(columns[kept].T, ends)
