"""Measured and proposed points on a diagram."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes as Plot
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.lines import Line2D

from jaxphase.geometry.sections import nearest_section
from jaxphase.report.panels import Canvas, Panel
from jaxphase.report.style import BLUE, FILLS, GREY, INK, RED

_MARKERS: dict[str, dict[str, Any]] = {
    "measured": {"marker": "o", "s": 16, "facecolors": "white"},
    "published": {"marker": "v", "s": 12, "facecolors": "none", "edgecolors": BLUE},
    "pending": {"marker": "s", "s": 26, "facecolors": "white"},
    "failed": {"marker": "X", "s": 34, "facecolors": "white"},
    "worth repeating": {"marker": "D", "s": 70, "facecolors": "none"},
    "differs from database": {"marker": "^", "s": 80, "facecolors": "none"},
    "next": {"marker": "o", "s": 110, "facecolors": INK, "edgecolors": "white"},
}
_LINES: dict[str, dict[str, Any]] = {
    "tie-line": {"color": GREY, "linewidth": 0.3, "zorder": 1.5},
    "invariant": {"color": INK, "linewidth": 0.9, "zorder": 2},
    "published tie-line": {"color": BLUE, "linewidth": 0.5, "zorder": 2.4},
    "measured tie-line": {"color": RED, "linewidth": 0.6, "zorder": 2.5},
}


@dataclass(frozen=True)
class Marks:
    """Points to mark, by kind: `measured`, `pending`, `failed`, `worth repeating`, `next` (numbered)."""

    points: dict[str, np.ndarray] = field(default_factory=dict)
    fields: np.ndarray | None = None  # colours the measured points
    lines: dict[str, list[np.ndarray]] = field(default_factory=dict)  # by kind, each as its vertices


def dots(panel: Panel, flat: np.ndarray, **look: Any) -> PathCollection:
    look = {"edgecolors": INK, "linewidths": 0.6, "zorder": 3, **look}
    return Plot.scatter(panel.ax, flat[:, 0], flat[:, 1], transform=panel.transform, clip_on=False, **look)


def _draw_lines(canvas: Canvas, kind: str, lines: list[np.ndarray]) -> Line2D:
    """Those that lie on a slice. The ends of a measured one are marked."""
    look, is_measured = _LINES[kind], kind not in ("tie-line", "invariant")
    nearest, exact = nearest_section(canvas.sections, np.vstack(lines))
    starts = np.cumsum([0, *map(len, lines[:-1])])
    for i, panel in enumerate(canvas.panels):
        on = np.logical_and.reduceat(exact & (nearest == i), starts)
        if flat := [panel.section.flat(line) for line, is_on in zip(lines, on, strict=True) if is_on]:
            panel.ax.add_collection(LineCollection(flat, transform=panel.transform, **look), autolim=False)
            ends = np.vstack(flat)
            if is_measured and (visible := panel.holds(ends)).any():
                dots(panel, ends[visible], s=5, facecolors=look["color"], linewidths=0)
    return Line2D([], [], marker="o" * is_measured, ms=2.2, label=f" {kind}", **look)


def draw_marks(canvas: Canvas, marks: Marks) -> list[Line2D]:
    """Draw the marks, faint where they lie off their slice, and return their entries for the key."""
    handles = [_draw_lines(canvas, kind, lines) for kind, lines in marks.lines.items() if lines]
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
                dots(panel, flat[visible], **look)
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
                mec=INK if kind == "next" else look.get("edgecolors", INK),
                mew=0.6,
                label=f" {kind}",
            )
        )
    return handles
