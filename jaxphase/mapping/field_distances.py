"""A calculated diagram as distances to its fields, which become the latent functions' prior means."""

import numpy as np
lazy from scipy.spatial import KDTree
lazy from scipy.spatial.distance import cdist

# Farther than any two points of a diagram.
FAR = 2.0
_LENGTH = 0.5
_MOST_POINTS = 400


def nearness(position: np.ndarray, field: np.ndarray, slots: int) -> np.ndarray:
    """Minus the distance from each position to each field, (positions, slots).

    `field` labels the first positions, with -1 for none. A grid turns each boundary into a staircase, so near
    a boundary the distances are moved towards a smooth fit, but never so far that a label changes.
    """

    def kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.exp(-cdist(a, b, "sqeuclidean") / (2 * _LENGTH**2)) + a @ b.T

    labelled = position[: len(field)]
    grid = np.unique(labelled, axis=0)
    step = min(np.median(KDTree(grid).query(grid, k=2)[0][:, 1]), 0.05)
    near = np.full((len(position), slots), -FAR)
    for index in np.unique(field[field >= 0]):
        # A boundary lies about half a step beyond a field's last point.
        near[:, index] = -np.maximum(KDTree(labelled[field == index]).query(position)[0] - step / 2, 0)

    rows = np.arange(len(position))
    own, rival = np.argsort(-near, axis=1)[:, :2].T
    depth, side = near[rows, own] - near[rows, rival], np.sign(own - rival)
    border = np.minimum(own, rival) * slots + np.maximum(own, rival)
    for index in np.unique(border[depth < step]):
        close = np.flatnonzero((border == index) & (depth < 8 * step))
        band = close[depth[close] < 3 * step]
        band = np.random.default_rng(0).permutation(band)[:_MOST_POINTS]
        gram = kernel(position[band], position[band]) + (step / 2) ** 2 * np.eye(len(band))
        fitted = kernel(position[close], position[band]) @ np.linalg.solve(gram, (side * depth)[band])
        smooth = np.clip(side[close] * fitted, depth[close] - 0.6 * step, depth[close] + 0.6 * step)
        near[close, rival[close]] = near[close, own[close]] - np.maximum(smooth, 0.05 * step)
    return near
