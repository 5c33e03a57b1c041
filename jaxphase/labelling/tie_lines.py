"""Following tie-lines and tie-triangles from one temperature to the next."""

import numpy as np
from scipy.spatial import KDTree

from jaxphase.labelling.graph import Links
from jaxphase.labelling.grid import Grid


def follow_plateaus(grid: Grid, plateau: np.ndarray, full: np.ndarray, heating: Links) -> Links:
    """Pair each plateau with the one that continues it at the next temperature, by one point of each.

    A plateau is a set of `full` points with the same potentials; `plateau` numbers them. `heating` links each
    point to the one above. There is no pair where two plateaus meet a third: an invariant reaction.
    """
    rows = np.flatnonzero(full)
    rows = rows[np.argsort(plateau[rows], kind="stable")]
    _, starts, sizes = np.unique(plateau[rows], return_index=True, return_counts=True)
    if len(starts) < 2:
        return heating[np.zeros(0, int)]
    middle, sites = rows[starts + sizes // 2], grid.sites[rows, :-1]
    sites = np.column_stack([sites, sites.sum(1)])
    level = grid.sites[middle, -1] * 1e6
    boxes = np.column_stack([np.minimum.reduceat(sites, starts), np.maximum.reduceat(sites, starts), level])
    tree, lift = KDTree(boxes), np.eye(boxes.shape[1])[-1] * 1e6
    (distance, above), (_, below) = tree.query(boxes + lift, p=1), tree.query(boxes - lift, p=1)
    paired = np.flatnonzero((below[above] == np.arange(len(boxes))) & (distance < 1e5))

    overlaps = heating[full[heating.a] & full[heating.b]]
    overlaps = Links(overlaps.a, overlaps.b, np.ones(len(overlaps.a))).between(plateau)
    height = np.zeros(plateau.max() + 1, int)
    height[plateau] = grid.sites[:, -1]
    # A thin field between two plateaus may drift by a point, or a row of points, without any reaction.
    extent = np.bincount(plateau) ** (1 - 1 / grid.dimension)
    overlaps = overlaps[overlaps.vote > 1.5 * np.minimum(extent[overlaps.a], extent[overlaps.b])]
    rising = height[overlaps.b] > height[overlaps.a]
    upwards, downwards = (np.bincount(overlaps.a[way], minlength=len(height)) for way in (rising, ~rising))
    a, b = middle[paired], middle[above[paired]]
    branches = (upwards[plateau[a]] > 1) | (downwards[plateau[b]] > 1)
    return Links(a, b, np.ones(len(a)))[~branches]
