"""How far a map's boundaries and junctions lie from the true ones. These run on NumPy."""

from itertools import combinations

import numpy as np
from scipy.spatial import Delaunay, KDTree


def mean_displacement(a: np.ndarray, b: np.ndarray) -> float:
    """The average symmetric nearest-neighbour distance of two point sets.

    It is 0 if both are empty, and 1, the length of an axis, if only one is.
    """
    if not len(a) or not len(b):
        return float(len(a) != len(b))
    return float(KDTree(b).query(a)[0].mean() + KDTree(a).query(b)[0].mean()) / 2


class Mesh:
    """The triangles (segments, tetrahedra) between neighbouring `equilateral` positions."""

    def __init__(self, position: np.ndarray) -> None:
        centred = position - position.mean(0)
        _, spread, axes = np.linalg.svd(centred, full_matrices=False)
        self.position = centred @ axes[spread > 1e-9 * spread[0]].T
        if self.position.shape[1] < 2:
            order = np.argsort(self.position.sum(1))
            self.cells = np.column_stack([order[:-1], order[1:]])
        else:
            cells = Delaunay(self.position).simplices
            sides = self.position[cells[:, 1:]] - self.position[cells[:, :1]]
            volume = np.abs(np.linalg.det(sides))
            # Rounding leaves flat cells along straight edges, and they join points that are far apart.
            self.cells = cells[volume > 1e-6 * volume.mean()]
        ends = np.sort(self.cells, axis=1)[:, list(combinations(range(self.cells.shape[1]), 2))]
        self.edges = np.unique(ends.reshape(-1, 2), axis=0)

    def boundary(self, field: np.ndarray) -> np.ndarray:
        """The midpoints of the edges whose ends lie in different fields."""
        return self.position[self.edges[field[self.edges[:, 0]] != field[self.edges[:, 1]]]].mean(1)

    def junctions(self, field: np.ndarray) -> np.ndarray:
        """The centres of the cells that touch three or more fields."""
        changes = (np.diff(np.sort(field[self.cells], axis=1), axis=1) != 0).sum(1)
        return self.position[self.cells[changes >= 2]].mean(1)

    def scores(self, predicted: np.ndarray, truth: np.ndarray) -> dict[str, float]:
        """The mean boundary displacement and the triple-junction error."""
        return {
            "boundary_displacement": mean_displacement(self.boundary(predicted), self.boundary(truth)),
            "junction_error": mean_displacement(self.junctions(predicted), self.junctions(truth)),
        }
