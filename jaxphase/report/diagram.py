"""Draw fields, or any value, over binary, ternary, sliced or plain axes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import Any

import numpy as np
from matplotlib.axes import Axes as Plot
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.tri import Triangulation

from jaxphase.report.panels import Canvas, Panel
from jaxphase.report.style import FILLS, INK, plain, styled
from jaxphase.tables import Axes
from jaxphase.workflows.sections import Section, trace

_HATCHES = ("", "///", "...", "\\\\\\", "xx", "||", "--", "++")
_KEY_ROWS = 32
_MARKERS: dict[str, dict[str, Any]] = {
    "measured": {"marker": "o", "s": 16, "facecolors": "white"},
    "pending": {"marker": "s", "s": 26, "facecolors": "white"},
    "failed": {"marker": "X", "s": 34, "facecolors": "white"},
    "worth repeating": {"marker": "D", "s": 70, "facecolors": "none"},
    "differs from database": {"marker": "^", "s": 80, "facecolors": "none"},
    "next": {"marker": "o", "s": 110, "facecolors": INK, "edgecolors": "white"},
}


@dataclass(frozen=True)
class Marks:
    """Points to mark, by kind: `measured`, `pending`, `failed`, `worth repeating`, `next` (numbered)."""

    points: dict[str, np.ndarray] = field(default_factory=dict)
    fields: np.ndarray | None = None  # colours the measured points


@styled()
def draw_fields(
    axes: Axes,
    points: np.ndarray,
    index: np.ndarray,
    names: Sequence[str],
    *,
    marks: Marks | None = None,
    inferred: Sequence[bool] | np.ndarray | None = None,
    title: str = "",
    sections: list[Section] | None = None,
) -> Figure:
    """Fields filled, outlined and named in place, or lettered where a name does not fit.

    `index` gives each point's position in `names`, or -1 to leave it white. Pass `sections`, from `cut`, to
    share one triangulation among figures.
    """
    marks = marks or Marks()
    shown = [
        k
        for k in np.unique(np.append(index, [] if marks.fields is None else marks.fields)).astype(int)
        if k >= 0
    ]
    guessed = np.zeros(len(names), bool) if inferred is None else inferred
    letters = {k: _letter(i) for i, k in enumerate(shown)}
    key = {k: plain(names[k], 44) + " (inferred)" * bool(guessed[k]) for k in shown}
    entries = len(shown) + len(marks.points)
    columns = 1 + (entries - 1) // _KEY_ROWS if entries else 1
    side = columns * (0.85 + 0.08 * max(map(len, [*key.values(), *marks.points, ""])))
    height = 0.5 + 0.19 * -(-entries // columns)
    canvas = Canvas(axes, points, side=side, min_height=height, title=title, sections=sections)
    occupied = {
        id(panel): flat for panel, _, flat, _ in canvas.place(np.vstack([points[:0], *marks.points.values()]))
    }
    lettered = set()
    for panel in canvas.panels:
        own = index[panel.section.rows]
        _fill(panel, own)
        edges = outline(panel, own)
        for k in np.unique(own[own >= 0]):
            text = plain(names[k], 44) + "?" * bool(guessed[k])
            if not _name(panel, own == k, edges, occupied.get(id(panel)), text, letters[k]):
                lettered.add(k)
    handles: list[Any] = [
        Patch(**_look(k), linewidth=0.5, label=" " + (f"{letters[k]}: " if k in lettered else "") + key[k])
        for k in shown
    ]
    handles += _mark(canvas, marks)
    if handles:
        anchor = (canvas.side, 1 - 0.2 / canvas.height)
        canvas.figure.legend(
            handles=handles,
            loc="upper left",
            bbox_to_anchor=anchor,
            ncols=columns,
            fontsize=8,
            borderaxespad=0,
            handletextpad=0.3,
        )
    return canvas.figure


@styled()
def draw_values(
    axes: Axes,
    points: np.ndarray,
    values: np.ndarray,
    label: str,
    *,
    limits: tuple[float, float] | None = None,
    index: np.ndarray | None = None,
    marks: Marks | None = None,
    colours: str = "Oranges",
    title: str = "",
    sections: list[Section] | None = None,
) -> Figure:
    """A value at each point as colour (NaN stays white), under the outlines of the fields in `index`."""
    canvas = Canvas(axes, points, side=1.5, title=title, sections=sections)
    known = values[np.isfinite(values)]
    low, high = limits or ((known.min(), known.max()) if len(known) else (0, 1))
    scale = ScalarMappable(Normalize(low, high if high > low else low + 1), colours)
    levels = np.linspace(scale.norm.vmin or 0, scale.norm.vmax or 0, 21)
    for panel in canvas.panels:
        nodes, flat, triangles = panel.section.mesh
        own = np.clip(values[panel.section.rows][nodes], levels[0] + 1e-6 * np.ptp(levels), levels[-1])
        triangles = triangles[np.isfinite(own)[triangles].all(1)]
        if len(triangles):
            mesh = Triangulation(flat[:, 0], flat[:, 1], triangles)
            Plot.tricontourf(
                panel.ax, mesh, np.nan_to_num(own), levels, cmap=colours, transform=panel.transform
            )
        else:
            _dots(panel, flat, marker="s", s=90, facecolors=scale.to_rgba(own), zorder=1)
        if index is not None:
            outline(panel, index[panel.section.rows])
    height = min(2.4, canvas.height / 2)
    box = (
        canvas.side + 0.1 / canvas.width,
        1 - (height + 0.3) / canvas.height,
        0.16 / canvas.width,
        height / canvas.height,
    )
    canvas.figure.colorbar(scale, cax=canvas.figure.add_axes(box), label=plain(label))
    if handles := _mark(canvas, Marks(marks.points) if marks else Marks()):
        anchor = (canvas.side, box[1] - 0.15 / canvas.height)
        canvas.figure.legend(
            handles=handles,
            loc="upper left",
            bbox_to_anchor=anchor,
            fontsize=8,
            borderaxespad=0,
            handletextpad=0.1,
        )
    return canvas.figure


def outline(panel: Panel, index: np.ndarray) -> np.ndarray:
    """Draw the boundaries between fields, and return their vertices."""
    lines = [panel.section.flat(vertices) for _, _, vertices in trace(panel.section, index)]
    if len(panel.section.free) == 1:
        lines = [np.array([[line[0, 0], 0], [line[0, 0], 0.5], [line[0, 0], 1]]) for line in lines]
    collection = LineCollection(lines, colors=INK, linewidths=0.7, transform=panel.transform, zorder=2)
    panel.ax.add_collection(collection, autolim=False)
    return np.vstack([np.empty((0, 2)), *lines])


def _letter(number: int) -> str:
    return (_letter(number // 26 - 1) if number >= 26 else "") + ascii_lowercase[number % 26]


def _look(k: int) -> dict[str, Any]:
    """Past the last colour, hatching tells fields apart."""
    return {
        "facecolor": FILLS[k % len(FILLS)],
        "hatch": _HATCHES[k // len(FILLS) % len(_HATCHES)],
        "edgecolor": "#00000055",
    }


def _fill(panel: Panel, index: np.ndarray) -> None:
    nodes, flat, triangles = panel.section.mesh
    label = index[nodes]
    if not len(triangles):
        colours = [_look(k)["facecolor"] if k >= 0 else "white" for k in label]
        _dots(panel, flat, marker="s", s=90, facecolors=colours, zorder=1)
        return
    # Where three fields meet, a node at the triangle's centre belongs by half to each, so no gap is left.
    a, b, c = label[triangles].T
    meeting = (a != b) & (b != c) & (a != c)
    junctions = triangles[meeting]
    centres = len(flat) + np.arange(len(junctions))
    fans = [np.column_stack([junctions[:, i], junctions[:, (i + 1) % 3], centres]) for i in range(3)]
    flat = np.vstack([flat, flat[junctions].mean(1)])
    mesh = Triangulation(flat[:, 0], flat[:, 1], np.vstack([triangles[~meeting], *fans]))
    for k in np.unique(label[label >= 0]):
        inside = np.append(label == k, 0.5 * (label[junctions] == k).any(1))
        look = _look(k)
        area = Plot.tricontourf(
            panel.ax,
            mesh,
            inside,
            [0.499, 2],
            colors=[look["facecolor"]],
            hatches=[look["hatch"]],
            transform=panel.transform,
        )
        area.set(edgecolor=look["edgecolor"], linewidth=0)


def _name(
    panel: Panel, inside: np.ndarray, edges: np.ndarray, occupied: np.ndarray | None, name: str, letter: str
) -> bool:
    """Write a field's name where it has most room. Returns False if only its letter fits."""
    spots = panel.section.flat(panel.section.points[inside])
    spots = panel.inches(spots[:: 1 + len(spots) // 300])
    size = 8 if panel.section.fixed == () else 6.5
    border = np.linspace(panel.frame[:-1], panel.frame[1:], 40).reshape(-1, 2)
    walls = np.vstack([panel.inches(edges[:: 1 + len(edges) // 1500]), border])

    def room(obstacles: np.ndarray, text: str) -> np.ndarray:
        """The distance from each spot to the nearest obstacle, in half-sizes of the text's box."""
        rows = text.split("\n")
        half = np.array([0.33 * max(map(len, rows)), 0.62 * len(rows)]) * size / 72 + 0.03
        across, up = (np.abs(spots[:, None, i] - obstacles[:, i]) / half[i] for i in range(2))
        return np.maximum(across, up).min(1)

    for text in dict.fromkeys([name, name.replace("+", "\n+"), letter]):
        clear = room(walls, text)
        if clear.max() >= 1:
            break
    score = clear
    if occupied is not None:
        score = np.minimum(room(panel.inches(occupied), text), 1.3) + 0.02 * np.minimum(clear, 10)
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


def _dots(panel: Panel, flat: np.ndarray, **look: Any) -> PathCollection:
    look = {"edgecolors": INK, "linewidths": 0.6, "zorder": 3, **look}
    return Plot.scatter(panel.ax, flat[:, 0], flat[:, 1], transform=panel.transform, clip_on=False, **look)


def _mark(canvas: Canvas, marks: Marks) -> list[Line2D]:
    """Draw the marks, faint where they lie off their slice, and return their entries for the key."""
    handles = []
    for kind, points in marks.points.items():
        if not len(points):
            continue
        for panel, rows, flat, exact in canvas.place(points):
            look = {**_MARKERS[kind], "zorder": 5 if kind == "next" else 3}
            if kind == "measured":
                look["s"] *= min(1, (300 / len(points)) ** 0.5)
                look["alpha"] = np.where(exact, 1, 0.35)
                if marks.fields is not None:
                    look["facecolors"] = np.array(FILLS)[marks.fields[rows] % len(FILLS)]
            visible = panel.holds(flat)
            look = {
                name: value[visible] if isinstance(value, np.ndarray) else value
                for name, value in look.items()
            }
            if visible.any():
                _dots(panel, flat[visible], **look)
            if kind == "next":
                for row, (x, y) in zip(rows[:99], flat, strict=False):
                    Plot.text(
                        panel.ax,
                        x,
                        y,
                        str(row + 1),
                        transform=panel.transform,
                        ha="center",
                        va="center_baseline",
                        size=6.5,
                        color="white",
                        weight="bold",
                        zorder=6,
                    )
        look = _MARKERS[kind]
        handles.append(
            Line2D(
                [],
                [],
                ls="",
                marker=look["marker"],
                ms=min(look["s"] ** 0.5, 8),
                mfc=look["facecolors"],
                mec=INK,
                mew=0.6,
                label=f" {kind}",
            )
        )
    return handles
