"""The frame of one panel: the part of a section that it shows, its size, and a triangle's scales."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import shapely
from matplotlib.ticker import MaxNLocator

from jaxphase.errors import InputError
from jaxphase.geometry.sections import CORNERS, Section, shares, triangle
from jaxphase.report.typeset import extent, phase_name, printable
from jaxphase.samples.axes import Axes
from jaxphase.samples.formulas import elements
from jaxphase.samples.limits import Limits
from jaxphase.samples.options import Settings

# The share of a component from which its corner is shown.
CORNER = 0.7
HEIGHTS = {3: 3**0.5 / 2, 2: 0.72, 1: 0.22}  # by the number of free columns, for a width of 1

type Ranges = dict[int, tuple[float, float]]


class Label(NamedTuple):
    """Text, centred on a place in inches."""

    text: str
    place: np.ndarray
    size: float
    angle: float = 0
    is_bold: bool = False
    leader: np.ndarray | None = None  # its two ends, the field's last
    is_backed: bool = False  # it hides the lines under it

    @property
    def box(self) -> Any:
        width, height = extent(self.text, self.size * (1.15 if self.is_bold else 1))
        return boxes(self.place[None], width, height, self.angle)[0]


def boxes(places: np.ndarray, width: float, height: float, angle: float = 0) -> np.ndarray:
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [width / 2, height / 2]
    return shapely.polygons(places[:, None] + corners @ [[cos, sin], [-sin, cos]])


def read_zoom(axes: Axes, zoom: Settings) -> Ranges:
    """From `COL=LOW:HIGH`, as `--range` takes it, or from a component's name alone for its corner."""
    given = [zoom] if isinstance(zoom, str | Mapping) else list(zoom or ())  # type: ignore[arg-type]
    ranges: Ranges = {}
    for own in given:
        if isinstance(own, str) and "=" not in own and (index := axes.index(own)) < axes.parts:
            ranges[index] = (CORNER, 1.0)
            continue
        try:
            ranges |= Limits.read(axes, own).ranges
        except InputError as fault:
            raise InputError(str(fault).replace("--range", "--zoom")) from None
    return ranges


def window(section: Section, ranges: Ranges) -> np.ndarray:
    """The flat corners of the least frame that holds the part of a section within the `ranges`."""
    outline = section.outline
    part, values = shapely.Polygon(outline), section.space.warp(section.at(outline))
    for i, limits in ranges.items():
        if i in section.fixed:
            continue
        ends = section.space.warp(np.outer(limits, np.ones(values.shape[1])))[:, i]
        *slope, offset = np.linalg.lstsq(np.column_stack([outline, np.ones(len(outline))]), values[:, i])[0]
        if np.ptp(values[:, i]) > 1e-12:
            way = np.array(slope) / (np.hypot(*slope) ** 2)
            aside = 9 * way[::-1] * [1, -1] / np.hypot(*way)
            a, b = (way * (end - offset) for end in ends.clip(values[:, i].min(), values[:, i].max()))
            part = part.intersection(
                shapely.MultiPoint([a - aside, a + aside, b - aside, b + aside]).convex_hull
            )
    if part.area < 1e-9:
        raise InputError("--zoom leaves nothing of the diagram. Give a range within it, as in Al=80:100.")
    if len(outline) == 3:
        return triangle(shares(shapely.get_coordinates(part)).min(0).round(9))
    left, bottom, right, top = np.round(part.bounds, 9)
    return np.array([[left, bottom], [right, bottom], [right, top], [left, top]])


def column_name(axes: Axes, index: int) -> str:
    name = axes.space.names[index]
    return phase_name(name) if index < axes.parts else name


def unit_after(axes: Axes, index: int) -> str:
    """A column's unit as it follows a number: nothing for a fraction, or if the name already has it."""
    unit = axes.title(index).removeprefix(axes.space.names[index]).strip()[1:-1]
    return "" if unit.endswith("fraction") else unit


def axis_title(axes: Axes, index: int, coarsest: bool = False) -> str:
    title = axes.title(index, coarsest)
    return printable(title.replace(axes.space.names[index], column_name(axes, index), 1), 60)


def level_title(axes: Axes, section: Section) -> str:
    """What sets a slice apart, such as `T = 800 K`."""
    values = axes.to_values(section.points).mean(0)
    sign = "=" if section.exact else "≈"
    parts = [
        f"{column_name(axes, i)[:24]} {sign} {values[i]:.4g} {unit_after(axes, i)}".strip()
        for i in section.fixed
    ]
    return printable(", ".join(parts), 56)


def _ticks(values: np.ndarray, most: int) -> list[tuple[float, str]]:
    """Round numbers among evenly spaced, increasing `values`, each with its share of the way along them."""
    slack = 1e-6 * np.ptp(values)
    ticks = np.asarray(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(values[0], values[-1]))
    return [
        (float(np.interp(tick, values, np.linspace(0, 1, len(values)))), f"{tick.round(10) + 0:g}")
        for tick in ticks[(ticks >= values[0] - slack) & (ticks <= values[-1] + slack)]
    ]


@dataclass(frozen=True, eq=False)
class Frame:
    """Places in inches are measured from the lower left of the box around the frame."""

    axes: Axes
    section: Section
    corners: np.ndarray  # flat
    width: float  # in inches, as is
    height: float
    size: float  # of lettering, in points
    second_basis: str = ""

    @property
    def is_ternary(self) -> bool:
        return len(self.corners) == 3

    @cached_property
    def scale(self) -> np.ndarray:
        return np.array([self.width, self.height]) / np.ptp(self.corners, axis=0)

    def inches(self, flat: np.ndarray) -> np.ndarray:
        return (flat - self.corners.min(0)) * self.scale

    def flat(self, inches: np.ndarray) -> np.ndarray:
        return inches / self.scale + self.corners.min(0)

    def data(self, flat: np.ndarray) -> np.ndarray:
        """Where to plot flat places: as they are in a triangle, and else in the user's units."""
        if self.is_ternary:
            return flat
        points, data = self.section.at(flat, clip=False), flat.astype(float)
        for k, column in enumerate(self.section.free):
            data[:, k] = self.axes.to_value(column, points[:, column])
        return data

    @cached_property
    def shape(self) -> Any:
        return shapely.Polygon(self.corners)

    def holds(self, flat: np.ndarray) -> np.ndarray:
        """Which flat places lie within the frame, or on it."""
        return shapely.contains_xy(self.shape.buffer(0.004 * np.ptp(self.corners[:, 1])), flat)

    def second_scale(
        self, start: np.ndarray, stop: np.ndarray, index: int
    ) -> tuple[str, list[tuple[float, str]]]:
        """The title and the ticks, on the other basis, of a component along an edge between flat places."""
        points = self.section.at(np.linspace(start, stop, 200))
        values = 100 * self.axes.rebased(points, self.second_basis)[:, index]
        name = self.axes.space.names[index]
        unit = "wt%" if self.second_basis == "wt" else "at%" if name in elements() else "mol%"
        ticks, apart = _ticks(values, 10 if self.width > 4 else 5), 2.4 * self.size / 72 / self.width
        kept = ticks[:1]
        for tick in ticks[1:]:
            kept += [tick] * bool(tick[0] - kept[-1][0] > apart)
        return f"{phase_name(name)} ({unit})", kept

    @cached_property
    def scales(self) -> tuple[list[Label], list[np.ndarray]]:
        """A triangle's lettering and tick marks, in inches. Each scale rises anticlockwise to its corner."""
        if not self.is_ternary:
            return [], []
        labels, strokes, em = [], [], self.size / 72
        corners, values = self.inches(self.corners), self.axes.total * self.section.at(self.corners)
        for k, column in enumerate(self.section.free):
            start, stop, opposite = corners[k - 1], corners[k], corners[k - 2]
            # A tick carries on the line along which the component is constant.
            way, out = ((own - opposite) / np.hypot(*(own - opposite)) for own in (start, (start + stop) / 2))
            ends = values[[k - 1, k], column]
            rows = [(axis_title(self.axes, column, True), _ticks(ends, 10 if self.width > 4 else 5), way)]
            if self.second_basis:
                rows.append((*self.second_scale(self.corners[k - 1], self.corners[k], column), out))
            away = 0.0
            for title, ticks, direction in rows:
                strokes += [np.array([start, stop]) + away * out] * bool(away)
                clear = 0.0
                for share, text in ticks:
                    foot = start + share * (stop - start) + away * out
                    strokes.append(np.array([foot, foot + 0.45 * em * direction]))
                    half = np.array(extent(text, self.size - 0.5)) / 2
                    reach = 0.6 * em + min(half / np.maximum(np.abs(direction), 1e-9))
                    labels.append(Label(text, foot + reach * direction, self.size - 0.5))
                    if 0.1 < share < 0.9:
                        clear = max(clear, reach * direction @ out + half @ np.abs(out))
                place = (start + stop) / 2 + (away + clear + 0.9 * em) * out
                labels.append(Label(title, place, self.size, (-60, 60, 0)[k]))
                away += clear + 2 * em
            if np.allclose(self.corners[k], CORNERS[k]):
                name = printable(phase_name(self.axes.space.names[column]), 12)
                inward = max(0.6 * extent(name, self.size + 1)[0] / em - 2.5, -0.6)
                shift = ([0, 2.1], [inward, -2.5], [-inward, -2.5])[k]
                labels.append(Label(name, stop + em * np.array(shift), self.size + 1, is_bold=True))
        return labels, strokes


def margins(section: Section, size: float, has_second: bool) -> np.ndarray:
    """The room around a frame for its scales, in inches: left, right, below and above."""
    if len(section.free) == 3:
        return size / 72 * np.array([5.6, 5.6, 8, 4.4] if has_second else [3.4, 3.8, 4, 3.2])
    return size / 72 * np.array([6 if len(section.free) == 2 else 1.8, 1.8, 4, 4 if has_second else 1])
