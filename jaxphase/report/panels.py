"""Ternary, rectangular and sliced axes for a set of points, in the user's units."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.ticker import FixedLocator, MaxNLocator
from matplotlib.transforms import Transform
lazy from mpltern.ternary import TernaryAxes

from jaxphase.geometry.sections import Section, cut, nearest_section
from jaxphase.report.style import new_figure, plain
from jaxphase.samples.axes import Axes


@dataclass(frozen=True)
class Panel:
    """One section on its matplotlib axes. Draw `section.flat(points)` with `transform`."""

    ax: Any
    section: Section
    transform: Transform

    def inches(self, flat: np.ndarray) -> np.ndarray:
        return self.transform.transform(flat) / self.ax.figure.dpi

    @property
    def frame(self) -> np.ndarray:
        """The corners of the axes in inches, as a closed loop."""
        return self.ax.patch.get_verts() / self.ax.figure.dpi

    def holds(self, flat: np.ndarray) -> np.ndarray:
        """Which positions lie within the axes, edges included."""
        centre = (self.frame.min(0) + self.frame.max(0)) / 2
        return Path(centre + 1.01 * (self.frame - centre)).contains_points(self.inches(flat))


class Canvas:
    """A figure with one panel per section, and `side` inches free on the right for a key.

    The layout is worked out here, because matplotlib's own draws a figure twice.
    """

    def __init__(
        self,
        axes: Axes,
        points: np.ndarray,
        *,
        side: float,
        min_height: float = 0,
        title: str = "",
        zoom: float = 1,
        sections: list[Section] | None = None,
    ) -> None:
        self.axes = axes
        self.sections = sections or cut(axes.space, points)
        count, kind = len(self.sections), len(self.sections[0].free)
        across = count if count <= 3 else 2 if count == 4 else 3
        down = -(-count // across)
        width = zoom * (5.0 if count == 1 else 3.0)
        height = width * {3: 3**0.5 / 2, 2: 0.8, 1: 0.25}[kind]
        left, right, bottom, top = (0.45, 0.45, 0.7, 0.4) if kind == 3 else (0.8, 0.2, 0.6, 0.2)
        top += 0.25 * (count > 1)
        cell = left + width + right, bottom + height + top
        self.width = across * cell[0] + side
        self.height = max(down * cell[1] + 0.25 * bool(title), min_height)
        self.figure: Figure = new_figure(self.width, self.height, layout=None)
        self.side = 1 - side / self.width  # where the key starts, as a share of the width
        if title:
            self.figure.suptitle(title, x=self.side / 2, y=1 - 0.08 / self.height, fontsize=11)
        self.panels = []
        for i, section in enumerate(self.sections):
            x = i % across * cell[0] + left
            y = self.height - 0.25 * bool(title) - (i // across + 1) * cell[1] + bottom
            box = (x / self.width, y / self.height, width / self.width, height / self.height)
            panel = (_ternary if kind == 3 else _rectangle)(self.figure, box, axes, section)
            if section.fixed:
                above = (y + height + top - 0.25) / self.height
                self.figure.text(
                    box[0] + box[2] / 2, above, _level(axes, section), ha="center", weight="bold"
                )
            self.panels.append(panel)

    def place(self, points: np.ndarray) -> list[tuple[Panel, np.ndarray, np.ndarray, np.ndarray]]:
        """For each panel: the rows of `points` nearest to it, their flat positions, and which lie on it."""
        nearest, exact = nearest_section(self.sections, points)
        groups = [np.flatnonzero(nearest == i) for i in range(len(self.panels))]
        return [
            (panel, rows, panel.section.flat(points[rows]), exact[rows])
            for panel, rows in zip(self.panels, groups, strict=True)
            if len(rows)
        ]


def _level(axes: Axes, section: Section) -> str:
    values = axes.to_values(section.points).mean(0)
    sign = "=" if section.exact else "≈"
    names = [axes.title(i) if len(section.fixed) == 1 else axes.space.names[i] for i in section.fixed]
    parts = [f"{name[:24]} {sign} {values[i]:.4g}" for name, i in zip(names, section.fixed, strict=True)]
    return plain(", ".join(parts), 56)


def set_scale(axis: Axis, axes: Axes, index: int) -> None:
    """Give a plot's axis the scale of one column."""
    if (shift := axes.space.shift(index)) is None:
        return
    rescale = axis.axes.set_xscale if isinstance(axis, XAxis) else axis.axes.set_yscale
    if not shift and not axes.to_value(index, 0.0):
        rescale("log")
    else:
        rescale("function", functions=(partial(axes.warped, index), partial(axes.unwarped, index)))
        if shift and not axes.to_value(index, 0.0):
            first = np.ceil(np.log10(axes.to_value(index, 2.9 * shift)))
            axis.set_major_locator(FixedLocator([0, *10 ** (first + np.arange(30))]))
    axis.set_major_formatter("{x:g}")


def _rectangle(figure: Figure, box: tuple[float, float, float, float], axes: Axes, section: Section) -> Panel:
    ax = figure.add_axes(box)
    for axis, limits, index in zip((ax.xaxis, ax.yaxis), ("xlim", "ylim"), section.free, strict=False):
        values = axes.to_value(index, section.points[:, index])
        set_scale(axis, axes, index)
        ax.set(**{limits: (values.min(), values.max() + (not np.ptp(values)))})
        axis.set_label_text(plain(axes.title(index)))
    if len(section.free) == 1:
        ax.set_yticks([])
    return Panel(ax, section, ax.transAxes)


def _ternary(figure: Figure, box: tuple[float, float, float, float], axes: Axes, section: Section) -> Panel:
    amounts = axes.total * section.points[:, section.free]
    total = amounts.sum(1).mean()
    ax = TernaryAxes(figure, box, ternary_sum=total)
    figure.add_axes(ax)
    # Dilute alloys fill only a corner of the triangle.
    least = (amounts / np.maximum(amounts.sum(1, keepdims=True), 1e-12)).min(0) * total
    if least.sum() > 0.15 * total:
        ax.set_ternary_min(*least)
    for axis, column in zip((ax.taxis, ax.laxis, ax.raxis), section.free, strict=True):
        axis.set_label_text(plain(axes.title(column, coarsest=True), 40))
        axis.set_label_position("tick1")
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    ax.tick_params(labelrotation="horizontal", labelsize=8)
    # A title left to place itself, even an empty one, lays every tick out several times.
    ax.set_title("", y=1)
    ax.apply_aspect()
    return Panel(ax, section, ax.transData)
