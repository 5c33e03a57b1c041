"""The known phase diagrams that the mapping studies run on."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from jaxphase import mapping
from jaxphase.data import examples
from jaxphase.samples.axes import Axes
from jaxphase.tables import find_axes, read_table

FIVE = ("ag-au-ge-800K", "al-sn-zn-600K", "ag-cu", "pb-sn", "cu-mg")
FURTHER = ("al-zn", "al-cu", "ni-cr-al-1273K", "al-cu-mg-800K")
# No setting of the default model was chosen by looking at these.
ASIDE = ("al-mg", "mg-zn", "al-mg-si-850K", "al-mg-zn-700K")
SOLIDS = ("ag-au-ge-3d", "al-si-sn-zn-600K")
# The paper's starting labels, last labels and macro-F1 target. Au-Ni stands on the grid of its Pd-Pt.
PAPER = {"ag-au-ge-800K": (66, 396, 0.95), "pd-pt": (50, 200, 0.98), "au-ni": (50, 200, 0.98)}


@dataclass(frozen=True)
class System:
    name: str
    axes: Axes
    points: np.ndarray
    labels: tuple[str, ...]

    def encode(
        self, coordinates: str = "fractions", calculated: tuple[str, ...] | None = None
    ) -> tuple[mapping.Diagram, np.ndarray]:
        """The diagram, and the true field of each of its candidates."""
        vocabulary = mapping.Vocabulary.of(self.labels + (calculated or ()))
        diagram, _ = mapping.encode(
            self.axes.space, self.points, vocabulary, calculated=calculated, coordinates=coordinates
        )
        padding = ("",) * (len(diagram.valid) - len(self.labels))
        return diagram, vocabulary.index(self.labels + padding)


def path_of(name: str) -> Path:
    return examples().get(f"{name}.csv") or Path(__file__).parent / "grids" / f"{name}.csv.gz"


@cache
def load(name: str) -> System:
    table = read_table(path_of(name))
    axes, points = find_axes(table, None, None, ["phases"])
    return System(name, axes, points, tuple(table.typed()["phases"]))


def neighbouring_fields(diagram: mapping.Diagram, truth: np.ndarray) -> np.ndarray:
    """For each candidate, the nearest field other than its own."""
    position, neighbour = np.asarray(diagram.candidates.position), truth.copy()
    for field in np.unique(truth[truth >= 0]):
        others = np.flatnonzero((truth >= 0) & (truth != field))
        neighbour[truth == field] = truth[others[KDTree(position[others]).query(position[truth == field])[1]]]
    return neighbour
