"""The page's map: a plotly figure for each slice, and what to tell of each point under the pointer."""

import html
from typing import Any

import numpy as np
import pandas as pd
import shapely

from jaxphase.geometry.areas import polygons
from jaxphase.geometry.sections import Section, nearest_section, triangle
from jaxphase.report.frames import (
    HEIGHTS,
    Frame,
    Label,
    axis_title,
    column_name,
    level_title,
    margins,
    unit_after,
)
from jaxphase.report.marks import Placed, discs, faces, fill, marker, place
from jaxphase.report.names import Lettering, key_lines, name_fields
from jaxphase.report.scene import Diagram, Sheet, lines_of
from jaxphase.report.style import BAND, GREY, INK
from jaxphase.report.typeset import field_name
from jaxphase.samples.units import significant

# Names are placed for a frame of so many inches, and the page scales them: for a desk, and for a phone.
WIDE, NARROW, SIZE = 6.5, 3.0, 8
# Over all slices, so that the page stays under 10 MB.
MOST_POINTS = 60_000
_PIXELS = 2.0  # to a point, for marks
_BAND = f"{BAND}29"


def _layer(kind: str) -> str:
    return "Published" if kind.startswith("published") else "Proposals" if kind == "next" else "Measurements"


class _Slice:
    """One section in the plot's coordinates: the flat ones of a triangle, or values on their own scales."""

    def __init__(self, diagram: Diagram, frame: Frame) -> None:
        self.diagram, self.frame, self.section = diagram, frame, frame.section
        self.origin, self.span = np.zeros(2), np.ones(2)
        if not frame.is_ternary:
            ends = frame.data(np.array([[0.0, 0], [1, 1]]))
            for k, column in enumerate(self.section.free):
                low, high = frame.axes.warped(column, ends[:, k])
                self.origin[k], self.span[k] = low, high - low

    def at(self, flat: np.ndarray) -> np.ndarray:
        return significant(self.origin + self.span * flat.round(5), 8)

    def lines(
        self, lines: Any, layer: str, colour: str, width: float, dash: str = "solid", **more: Any
    ) -> dict:
        """One trace, with a gap after each line."""
        rows = [row for line in lines for row in (*self.at(line).tolist(), (None, None))]
        x, y = zip(*rows, strict=True) if rows else ((), ())
        line = {"color": colour, "width": width, "dash": dash, "simplify": False}
        return {"x": x, "y": y, "mode": "lines", "line": line, "meta": layer, "hoverinfo": "skip"} | more

    def area(self, polygon: Any, layer: str, colour: str, **more: Any) -> dict:
        """Holes are joined to the outline by cuts that have no width."""
        outer, *holes = map(shapely.get_coordinates, shapely.get_rings(shapely.orient_polygons(polygon)))
        path = np.vstack([outer, *(np.vstack([hole, outer[0]]) for hole in holes)])
        return self.lines([path], layer, colour, 0, fill="toself", fillcolor=colour, **more)

    def fields(self, sheet: Sheet) -> list[dict]:
        traces = []
        for name, area in sheet.shaded.items():
            colour, hatch = fill(self.diagram, name)
            pattern = (
                {"fillpattern": {"shape": hatch[:1], "bgcolor": colour, "fgcolor": GREY}} if hatch else {}
            )
            traces += [
                self.area(own, "Shading", colour, **pattern) for own in polygons(area) if colour != "white"
            ]
        traces += [self.area(own, "Unsure area", _BAND) for own in polygons(sheet.band)]
        compounds = list(sheet.compounds.values())
        spots = shapely.get_coordinates([own for own in compounds if not own.length])
        return traces + [
            self.lines(sheet.ties, "Tie-lines", GREY, 0.6),
            self.lines(sheet.borders[0], "", INK, 1.4),
            self.lines(sheet.borders[1], "", INK, 1.3, "7px,5px"),
            self.lines([line for own in compounds for line in lines_of(own)], "", INK, 2.8),
            self.lines(
                [spots] * bool(len(spots)), "", INK, 0, mode="markers", marker={"color": INK, "size": 8}
            ),
        ]

    def marks(self, placed: Placed) -> list[dict]:
        kind, ids = placed.group.kind, placed.group.ids
        own, (x, y) = marker(kind), self.at(placed.flat).T.tolist()
        look = {
            "symbol": own.symbol,
            "size": _PIXELS * placed.size,
            "color": "rgba(0,0,0,0)" if own.face == "none" else faces(self.diagram, placed),
            "line": {"color": own.edge, "width": 1},
            "opacity": 1
            if placed.is_on.all() or kind == "next"
            else np.where(placed.is_on, 1, 0.35).tolist(),
        }
        dots = {"x": x, "y": y, "mode": "markers", "marker": look, "meta": _layer(kind), "hoverinfo": "skip"}
        if ids is not None:
            dots |= {"customdata": ids[placed.rows].tolist()}
        if kind == "next":
            dots |= {"mode": "markers+text", "text": (placed.rows + 1).tolist()}
            dots |= {"textfont": {"color": "white", "size": 11, "weight": "bold"}}
        dash = "dot" if kind.startswith("published") else "solid"
        return [self.lines(placed.lines, _layer(kind), own.edge, 1, dash), dots | {"cliponaxis": False}]

    def grid(self) -> list[dict]:
        """A triangle's frame; and its grid, by which to read a zoomed part."""
        frame = self.frame
        if not frame.is_ternary:
            return []
        cuts = [triangle(level * np.eye(3)[k]) for k in range(3) for level in np.arange(1, 10) / 10]
        sides = [np.delete(own, i // 9, 0) for i, own in enumerate(cuts)]
        grid = lines_of(shapely.MultiLineString(sides).intersection(frame.shape))
        edges = [frame.corners[[0, 1, 2, 0]], *map(frame.flat, frame.scales[1])]
        return [self.lines(grid, "Grid", "rgba(0,0,0,0.15)", 0.6), self.lines(edges, "", INK, 1.4)]

    def lettering(self, width: float, sheet: Sheet, groups: list[Placed]) -> dict:
        """The names for a frame of this width, with the limits of a plot that has room for them."""
        kind, key = len(self.section.free), dict[str, str]()
        frame = Frame(self.frame.axes, self.section, self.frame.corners, width, width * HEIGHTS[kind], SIZE)
        room = margins(self.section, SIZE, False) * frame.is_ternary
        names = name_fields(Lettering(frame, room, discs(frame, groups)), self.diagram, sheet, key)
        box = np.array([[-room[0], -room[2]], [frame.width + room[1], frame.height + room[3]]])
        return {
            "scales": [self.annotation(frame, own) for own in frame.scales[0]],
            "names": [self.annotation(frame, own) for own in names],
            "key": key_lines(self.diagram, key, sheet.inferred),
            "ranges": self.at(frame.flat(box)).T.tolist(),
            "inches": np.ptp(box, axis=0).tolist(),
        }

    def annotation(self, frame: Frame, label: Label) -> dict:
        """plotly reads tags in text, so a user's are escaped."""
        ((x, y),) = self.at(frame.flat(label.place[None])).tolist()
        text = html.escape(label.text, quote=False).replace("\n", "<br>")
        font = {"size": label.size, "weight": "bold" if label.is_bold else "normal"}
        note = {"text": text, "font": font, "textangle": -label.angle, "borderpad": 0, "borderwidth": 0}
        note |= {"bgcolor": "rgba(255,255,255,0.8)"} if label.is_backed else {}
        if label.leader is None:
            return note | {"x": x, "y": y, "showarrow": False, "xanchor": "center", "yanchor": "middle"}
        tip = self.at(frame.flat(label.leader))[1].tolist()
        arrow = {"axref": "x", "ayref": "y", "arrowhead": 0, "arrowwidth": 0.8, "arrowcolor": INK}
        return note | arrow | {"x": tip[0], "y": tip[1], "ax": x, "ay": y}

    def layout(self) -> dict:
        if self.frame.is_ternary:
            hidden = {"visible": False}
            return {
                "xaxis": hidden,
                "yaxis": hidden | {"scaleanchor": "x"},
                "margin": dict.fromkeys("lrtb", 0),
            }
        axes, layout = self.frame.axes, dict[str, Any](yaxis={"visible": False})
        for k, (name, column) in enumerate(zip(("xaxis", "yaxis"), self.section.free, strict=False)):
            title = {"text": html.escape(axis_title(axes, column), quote=False), "standoff": 6}
            layout[name] = {"title": title, "ticks": "outside", "showline": True, "mirror": True}
            layout[name] |= {"showgrid": False, "zeroline": False, "linecolor": INK}
            if axes.space.shift(column) is not None:
                low, high = axes.unwarped(column, self.origin[k] + np.array([0, self.span[k]]))
                ticks = np.outer(10.0 ** np.arange(-15, 16), [1] if self.span[k] > 2.5 else [1, 2, 5]).ravel()
                ticks = ticks[
                    (ticks >= max(low, high / 10 ** self.span[k]) * 0.999) & (ticks <= high * 1.001)
                ]
                layout[name] |= {"tickvals": axes.warped(column, ticks).tolist()}
                layout[name] |= {"ticktext": [f"{own:g}" for own in ticks]}
        return layout | {"margin": {"l": 58, "r": 14, "t": 28, "b": 48}}

    def points(self, rows: np.ndarray, names: pd.Index) -> dict:
        """Column by column. The phases of point i are entries `first[i]` up to `first[i + 1]`."""
        axes, readout = self.diagram.axes, self.diagram.readout
        points = readout.points[rows]

        def places(points: np.ndarray) -> dict:
            x, y = (self.section.flat(points) * 1e4).round().astype(int).T.tolist()
            return {"x": x, "y": y, "values": significant(axes.to_values(points).round(12), 4).T.tolist()}

        def percent(share: np.ndarray) -> list[int]:
            return np.nan_to_num(100 * share).round().astype(int).tolist()

        found = places(points) | {"field": readout.field[rows].tolist()}
        if readout.chance is not None:
            found["chance"] = percent(readout.chance[rows])
        if readout.rival is not None and readout.rival_chance is not None:
            found["rival"] = names.get_indexer(readout.rival[rows]).tolist()
            found["rivalChance"] = percent(readout.rival_chance[rows])
        if readout.phases is not None:
            phases = readout.phases.of(np.isin(np.arange(len(readout.points)), rows))
            ends = points[phases.sample]
            ends[:, : axes.parts] = phases.composition.round(4)
            found["phases"] = places(ends) | {
                "first": np.searchsorted(phases.sample, np.arange(len(rows) + 1)).tolist(),
                "name": names.get_indexer(phases.phase).tolist(),
                "fraction": percent(phases.fraction),
            }
        return found


def _holds_ties(section: Section) -> bool:
    """Whether a point's phases can be drawn on the section."""
    parts = len(section.space.components)
    return int((section.points[:, :parts].max(0) > 0).sum()) <= (3 if len(section.free) == 3 else 2)


def explore(diagram: Diagram) -> dict[str, Any]:
    """Everything that page.js needs, ready for JSON."""
    axes, readout, sections = diagram.axes, diagram.readout, diagram.sections
    others = [own for own in (readout.rival, readout.phases and readout.phases.phase) if own is not None]
    names = pd.Index(list(dict.fromkeys([*readout.names, *(n for own in others for n in pd.unique(own))])))
    height = WIDE * HEIGHTS[len(sections[0].free)]
    frames = [Frame(axes, section, section.outline, WIDE, height, SIZE) for section in sections]
    nearest, exact = nearest_section(sections, readout.points)
    lots = np.random.default_rng(0).random(len(exact)) * exact.sum()
    slices = []
    for i, (frame, groups) in enumerate(zip(frames, place(diagram, frames), strict=True)):
        own, sheet = _Slice(diagram, frame), diagram.sheet(frame.section)
        traces = own.fields(sheet) + own.grid() + [trace for placed in groups for trace in own.marks(placed)]
        slices.append(
            {
                "title": level_title(axes, frame.section) if frame.section.fixed else "",
                "traces": [trace for trace in traces if len(trace["x"])],
                "layout": own.layout(),
                "letterings": [own.lettering(width, sheet, groups) for width in (NARROW, WIDE)],
                "origin": own.origin.tolist(),
                "span": own.span.tolist(),
                "holdsTies": _holds_ties(frame.section),
                "points": own.points(np.flatnonzero(exact & (nearest == i) & (lots < MOST_POINTS)), names),
            }
        )
    used = {trace["meta"] for own in slices for trace in own["traces"]} | {"Names"}
    layers = (
        "Shading",
        "Tie-lines",
        "Unsure area",
        "Names",
        "Measurements",
        "Published",
        "Proposals",
        "Grid",
    )
    return {
        "slices": slices,
        "layers": [layer for layer in layers if layer in used],
        "key": [(marker(own.kind).glyph, own.title) for own in diagram.groups],
        "names": [field_name(name, axes.space.components) for name in names],
        "columns": [(column_name(axes, i), unit_after(axes, i)) for i in range(len(axes.columns))],
        "parts": axes.parts,
    }
