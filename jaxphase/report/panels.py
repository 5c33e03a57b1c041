"""Draw one panel on matplotlib axes: its frame, its fields, its marks and its names."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes as Plot
from matplotlib.axis import Axis, XAxis
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.ticker import AutoMinorLocator, FixedLocator

from jaxphase.geometry.areas import polygons
from jaxphase.report.frames import Frame, Label, axis_title
from jaxphase.report.marks import Placed, faces, fill, marker
from jaxphase.report.scene import Diagram, Sheet, lines_of
from jaxphase.report.style import BAND, GREY, INK, plain
from jaxphase.samples.axes import Axes

BORDER: dict[str, Any] = {"color": INK, "linewidth": 0.8}
UNSURE: dict[str, Any] = {"color": INK, "linewidth": 0.7, "linestyle": (0, (4, 2.5))}
TIE: dict[str, Any] = {"color": GREY, "linewidth": 0.3}


def band_look(is_black: bool) -> dict[str, Any]:
    if is_black:
        return {"facecolor": "none", "hatch": "....", "hatchcolor": "#999999", "linewidth": 0}
    return {"facecolor": to_rgba(BAND, 0.16), "linewidth": 0}


def line_look(kind: str, is_black: bool) -> dict[str, Any]:
    """Of measured tie-lines."""
    dashes = (0, (1, 1.5)) if kind.startswith("published") else "-"
    return {"color": marker(kind, is_black).edge, "linewidth": 0.55, "linestyle": dashes}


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


@dataclass(frozen=True, eq=False)
class Panel:
    ax: Plot
    frame: Frame
    is_black: bool

    def set_up(self, room: np.ndarray) -> None:
        """Draw the frame. A triangle and its `room` for scales, in inches, fill hidden axes."""
        ax, frame = self.ax, self.frame
        if not frame.is_ternary:
            self._rectangle()
            return
        limits = frame.flat(np.array([[-room[0], -room[2]], [frame.width + room[1], frame.height + room[3]]]))
        ax.set(xlim=limits[:, 0], ylim=limits[:, 1], aspect="equal")
        ax.set_axis_off()
        ax.add_artist(Polygon(frame.corners, fill=False, edgecolor=INK, linewidth=0.9, zorder=2.6))
        labels, strokes = frame.scales
        self.lines([frame.flat(own) for own in strokes], clip=False, color=INK, linewidth=0.6)
        self.write(labels)

    def _rectangle(self) -> None:
        ax, frame = self.ax, self.frame
        axes, free, limits = frame.axes, frame.section.free, frame.data(frame.corners[[0, 2]])
        for axis, index in zip((ax.xaxis, ax.yaxis), free, strict=False):
            set_scale(axis, axes, index)
            axis.set_label_text(plain(axis_title(axes, index)), size=frame.size)
            if axes.space.shift(index) is None and not frame.section.fixed:
                axis.set_minor_locator(AutoMinorLocator(2))
        ax.set(xlim=limits[:, 0], ylim=limits[:, 1])
        ax.tick_params(which="both", labelsize=frame.size - 0.5)
        if len(free) == 1:
            ax.set_yticks([])
        if frame.second_basis and free[0] < axes.parts:
            title, ticks = frame.second_scale(frame.corners[3], frame.corners[2], free[0])
            places = frame.corners[3] + np.outer(
                [own for own, _ in ticks], frame.corners[2] - frame.corners[3]
            )
            top = ax.secondary_xaxis("top")
            top.set_xticks(frame.data(places)[:, 0], [text for _, text in ticks], size=frame.size - 0.5)
            top.set_xticks([], minor=True)
            top.set_xlabel(plain(title), size=frame.size)

    @cached_property
    def clip(self) -> dict[str, Any]:
        """Keywords that keep an artist within the frame."""
        if not self.frame.is_ternary:
            return {}
        return {"clip_path": Polygon(self.frame.corners, transform=self.ax.transData)}

    def lines(self, lines: Any, clip: bool = True, **look: Any) -> None:
        if len(lines):
            vertices = np.split(
                self.frame.data(np.vstack(lines)), np.cumsum([len(own) for own in lines])[:-1]
            )
            drawn = LineCollection(vertices, **({"zorder": 2} | look), **self.clip if clip else {})
            self.ax.add_collection(drawn, autolim=False)

    def area(self, geometry: Any, **look: Any) -> None:
        rings = shapely.get_rings(shapely.orient_polygons(polygons(geometry)))
        paths = [Path(self.frame.data(shapely.get_coordinates(ring)), closed=True) for ring in rings]
        if paths:
            self.ax.add_artist(PathPatch(Path.make_compound_path(*paths), **look, **self.clip))

    def dots(self, flat: np.ndarray, **look: Any) -> None:
        self.ax.scatter(*self.frame.data(flat).T, clip_on=False, **({"zorder": 3} | look))  # type: ignore[arg-type]

    def fields(self, diagram: Diagram, sheet: Sheet) -> None:
        for name, area in sheet.shaded.items():
            colour, hatch = fill(diagram, name, self.is_black)
            if colour != "white":
                self.area(
                    area, facecolor=colour, hatch=hatch, hatchcolor="#00000055", linewidth=0, zorder=0.5
                )
        self.area(sheet.band, **band_look(self.is_black), zorder=0.8)
        self.lines(sheet.ties[:: 1 if self.frame.width > 4 else 2], **TIE, zorder=1.5)
        for ends, _, spread in sheet.reactions:
            if spread:
                self.area(
                    shapely.box(ends[0, 0], spread[0], ends[1, 0], spread[1]), **band_look(self.is_black)
                )
        self.lines(sheet.borders[0], **BORDER, capstyle="round", joinstyle="round")
        self.lines(sheet.borders[1], **UNSURE)
        for own in sheet.compounds.values():
            if own.length:
                self.lines(lines_of(own), color=INK, linewidth=1.5, zorder=2.7)
            else:
                spots = shapely.get_coordinates(own)
                self.dots(spots[self.frame.holds(spots)], s=16, color=INK, linewidths=0, zorder=2.7)

    def marks(self, diagram: Diagram, groups: list[Placed]) -> None:
        """Points are faint where they lie off their slice."""
        for placed in groups:
            kind, own = placed.group.kind, marker(placed.group.kind, self.is_black)
            if placed.lines:
                self.lines(placed.lines, **line_look(kind, self.is_black), zorder=2.5)
            if not len(placed.rows):
                continue
            look: dict[str, Any] = {"marker": own.shape, "s": placed.size**2, "linewidths": 0.55}
            look |= {
                "facecolors": faces(diagram, placed, self.is_black),
                "zorder": 5 if kind == "next" else 3,
            }
            look |= {} if own.shape in "+x" else {"edgecolors": own.edge}
            if placed.size < 5 and own.face != "none" and not placed.is_on.all():
                look["alpha"] = np.where(placed.is_on, 1, 0.35)
            self.dots(placed.flat, **look)
            for row, (x, y) in zip(
                placed.rows[: 99 * (kind == "next")], self.frame.data(placed.flat), strict=False
            ):
                text = {"size": 0.62 * placed.size, "color": "white", "weight": "bold", "zorder": 6}
                self.ax.text(x, y, str(row + 1), ha="center", va="center_baseline", **text)  # type: ignore[arg-type]

    def write(self, labels: list[Label]) -> None:
        frame = self.frame
        leaders = [frame.flat(label.leader) for label in labels if label.leader is not None]
        self.lines(leaders, clip=False, color=INK, linewidth=0.4, zorder=3.5)
        backing = {"boxstyle": "square,pad=0.06", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
        for label in labels:
            self.ax.text(  # type: ignore[call-arg]
                *frame.data(frame.flat(label.place[None]))[0],
                label.text.replace("$", r"\$"),
                size=label.size,
                rotation=label.angle,
                weight="bold" if label.is_bold else "normal",
                color=INK,
                ha="center",
                va="center",
                bbox=backing if label.is_backed else None,
                zorder=4,
            )
