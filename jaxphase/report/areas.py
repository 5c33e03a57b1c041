"""Fill, outline and name the fields on one panel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes as Plot
from matplotlib.collections import LineCollection
from matplotlib.tri import Triangulation

from jaxphase.geometry.sections import trace
from jaxphase.report.marks import dots
from jaxphase.report.panels import Panel
from jaxphase.report.style import FILLS, INK
from jaxphase.samples.labels import phases_of

_HATCHES = ("", "///", "...", "\\\\\\", "xx", "||", "--", "++")


def outline(panel: Panel, index: np.ndarray, uncertainty: np.ndarray | None) -> np.ndarray:
    """Draw the boundaries between fields, and return their vertices."""
    lines = [panel.section.flat(vertices) for _, _, vertices in trace(panel.section, index, uncertainty)]
    if len(panel.section.free) == 1:
        lines = [np.linspace([line[0, 0], 0], [line[0, 0], 1], 21) for line in lines]
    collection = LineCollection(lines, colors=INK, linewidths=0.7, transform=panel.transform, zorder=2)
    panel.ax.add_collection(collection, autolim=False)
    return np.vstack([np.empty((0, 2)), *lines])


def field_look(k: int) -> dict[str, Any]:
    """Past the last colour, hatching tells fields apart."""
    return {
        "facecolor": FILLS[k % len(FILLS)],
        "hatch": _HATCHES[k // len(FILLS) % len(_HATCHES)],
        "edgecolor": "#00000055",
    }


def phase_looks(names: Sequence[str]) -> list[dict[str, Any]]:
    """As handbooks draw: a single-phase field has its own colour, two phases are white, and more are pale."""
    counts = np.array([len(phases_of(name)) for name in names])
    return [
        field_look(k) if count == 1 else field_look(0) | {"facecolor": "white" if count == 2 else "#F1EFE8"}
        for k, count in zip(np.cumsum(counts == 1) - 1, counts, strict=True)
    ]


def fill(
    panel: Panel, index: np.ndarray, uncertainty: np.ndarray | None, looks: Sequence[dict[str, Any]]
) -> None:
    """Colour each field up to the lines that `outline` draws."""
    nodes, flat, triangles = panel.section.mesh
    label, depth = index[panel.section.rows][nodes], panel.section.depth(uncertainty)
    if not len(triangles):
        colours = [looks[k]["facecolor"] if k >= 0 else "white" for k in label]
        dots(panel, flat, marker="s", s=90, facecolors=colours, zorder=1)
        return
    # Where three fields meet, a node at the triangle's centre lies on the edge of each, so no gap is left.
    a, b, c = label[triangles].T
    meeting = (a != b) & (b != c) & (a != c)
    junctions = triangles[meeting]
    centres = len(flat) + np.arange(len(junctions))
    fans = [np.column_stack([junctions[:, i], junctions[:, (i + 1) % 3], centres]) for i in range(3)]
    flat = np.vstack([flat, flat[junctions].mean(1)])
    mesh = Triangulation(flat[:, 0], flat[:, 1], np.vstack([triangles[~meeting], *fans]))
    for k in np.unique(label[label >= 0]):
        inside = np.append(np.where(label == k, depth, -depth), (label[junctions] == k).any(1) - 1.0)
        look = looks[k]
        area = Plot.tricontourf(
            panel.ax,
            mesh,
            inside,
            [-1e-4, 10],
            colors=[look["facecolor"]],
            hatches=[look["hatch"]],
            transform=panel.transform,
        )
        area.set(edgecolor=look["edgecolor"], linewidth=0)


def name_in_place(
    panel: Panel, inside: np.ndarray, edges: np.ndarray, occupied: np.ndarray | None, name: str, letter: str
) -> bool:
    """Write a field's name where it has most room. Returns False if only its letter fits."""
    spots = panel.section.flat(panel.section.points[inside])
    if len(panel.section.free) == 1:
        spots[:, 1] = 0.78
    spots = panel.inches(spots[:: 1 + len(spots) // 300])
    usual = 6.5 if panel.section.fixed else 8
    border = np.linspace(panel.frame[:-1], panel.frame[1:], 40).reshape(-1, 2)
    walls = np.vstack([panel.inches(edges[:: 1 + len(edges) // 1500]), border])

    def room(obstacles: np.ndarray, text: str, size: float) -> np.ndarray:
        """The distance from each spot to the nearest obstacle, in half-sizes of the text's box."""
        rows = text.split("\n")
        half = np.array([0.31 * max(map(len, rows)), 0.62 * len(rows)]) * size / 72 + 0.01
        across, up = (np.abs(spots[:, None, i] - obstacles[:, i]) / half[i] for i in range(2))
        return np.maximum(across, up).min(1)

    stacked = "\n+".join(phases_of(name))
    for text, size in dict.fromkeys([(name, usual), (stacked, usual), (stacked, 6.5), (letter, usual)]):
        clear = room(walls, text, size)
        if clear.max() >= 1:
            break
    score = clear
    if occupied is not None:
        score = np.minimum(room(panel.inches(occupied), text, size), 1.3) + 0.02 * np.minimum(clear, 10)
        score = np.where(clear >= min(clear.max(), 1), score, -1)
    x, y = spots[score.argmax()]
    figure = panel.ax.figure
    backing = {"boxstyle": "round,pad=0.12", "facecolor": "white", "alpha": 0.7, "linewidth": 0}
    Plot.text(
        panel.ax,
        x,
        y,
        text,
        transform=figure.dpi_scale_trans,
        ha="center",
        va="center",
        size=size,
        bbox=backing,
        zorder=4,
    )
    return text != letter or letter == name
