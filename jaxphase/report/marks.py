"""Measured and proposed points on a diagram."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes as Plot
from matplotlib.collections import PathCollection
from matplotlib.lines import Line2D

from jaxphase.report.panels import Canvas, Panel
from jaxphase.report.style import FILLS, INK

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


def dots(panel: Panel, flat: np.ndarray, **look: Any) -> PathCollection:
    look = {"edgecolors": INK, "linewidths": 0.6, "zorder": 3, **look}
    return Plot.scatter(panel.ax, flat[:, 0], flat[:, 1], transform=panel.transform, clip_on=False, **look)


def draw_marks(canvas: Canvas, marks: Marks) -> list[Line2D]:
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
                mec=INK,
                mew=0.6,
                label=f" {kind}",
            )
        )
    return handles
