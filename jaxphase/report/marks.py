"""How each kind of point, line and field looks, in the figures and on the page."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely

from jaxphase.geometry.sections import nearest_section
from jaxphase.report.frames import Frame
from jaxphase.report.scene import Diagram, Group
from jaxphase.report.style import BLUE, FILLS, INK, PALE, RED
from jaxphase.samples.labels import phases_of

_HATCHES = ("", "////", "....", "\\\\\\\\", "xxx", "|||", "---", "+++")
_GREYS = ("#D9D9D9", "#B8B8B8", "#EFEFEF")


class Marker(NamedTuple):
    glyph: str  # in the page's key
    shape: str  # as matplotlib calls it
    symbol: str  # and plotly
    size: float  # across, in points
    face: str = "white"
    edge: str = INK


# Shape alone tells them apart, for print and for any colour vision.
MARKERS = {
    "1 phase": Marker("○", "o", "circle", 4.2),
    "2 phases": Marker("■", "s", "square", 3.7, INK, "white"),
    "3 phases": Marker("△", "^", "triangle-up", 5),
    "4 or more phases": Marker("◆", "D", "diamond", 3.6, INK, "white"),
    "on a border": Marker("+", "+", "cross-thin", 4.5, INK),
    "measured": Marker("○", "o", "circle", 4.2),
    "tie-line": Marker("•–•", "o", "circle", 2.4, RED, RED),
    "published 0": Marker("▽", "v", "triangle-down", 3.8, "none", BLUE),
    "published 1": Marker("×", "x", "x-thin", 3.4, BLUE, BLUE),
    "published 2": Marker("◊", "d", "diamond-tall", 3.8, "none", BLUE),
    "published 3": Marker("◁", "<", "triangle-left", 3.8, "none", BLUE),
    "published 4": Marker("▷", ">", "triangle-right", 3.8, "none", BLUE),
    "pending": Marker("⬡", "h", "hexagon", 6),
    "failed": Marker("✖", "X", "x", 6),
    "worth repeating": Marker("◇", "D", "diamond", 8, "none"),
    "differs from database": Marker("⬠", "p", "pentagon", 10, "none"),
    "next": Marker("●", "o", "circle", 10, INK, "white"),
}
SOURCES = sum(kind.startswith("published") for kind in MARKERS)


class Placed(NamedTuple):
    """The part of a group that one panel shows, in flat coordinates."""

    group: Group
    rows: np.ndarray
    flat: np.ndarray
    is_on: np.ndarray  # False for a point that lies off the slice
    lines: list[np.ndarray]
    size: float  # of its marks, in points


def by_phase_count(
    points: np.ndarray, labels: np.ndarray, has_phases: bool, ids: np.ndarray | None = None
) -> list[Group]:
    """Measured samples, grouped by how many phases each has; or as one group, if labels are classes."""
    kinds = np.array([list(MARKERS)[min(len(phases_of(label)), 4) - 1] for label in labels], object)
    kinds = kinds if has_phases else np.full(len(labels), "measured")
    return [
        Group(kind, kind, points[own], labels=labels[own], ids=None if ids is None else ids[own])
        for kind in MARKERS
        if (own := kinds == kind).any()
    ]


def marker(kind: str, is_black: bool = False) -> Marker:
    own = MARKERS[kind]
    face, edge = (INK if is_black and colour in (RED, BLUE) else colour for colour in (own.face, own.edge))
    return own._replace(face=face, edge=edge)


def fill(diagram: Diagram, name: str, is_black: bool = False) -> tuple[str, str]:
    """A field's colour and hatching. As in handbooks, only a single phase is shaded."""
    if (count := diagram.count(name)) != 1:
        return (PALE if count > 2 and not is_black else "white"), ""
    k, colours = diagram.shade(name), _GREYS if is_black else FILLS
    if diagram.has_phases:
        return colours[0 if is_black else k % len(colours)], ""
    return colours[k % len(colours)], _HATCHES[k // len(colours) % len(_HATCHES)]


def faces(diagram: Diagram, placed: Placed, is_black: bool = False) -> list[str] | str:
    """A sample of one phase, or of a class, has the colour of what was seen."""
    group = placed.group
    if group.labels is None or is_black or group.kind not in ("1 phase", "measured"):
        return marker(group.kind, is_black).face
    return [fill(diagram, group.labels[row])[0] for row in placed.rows]


def discs(frame: Frame, groups: list[Placed]) -> list[Any]:
    """The room that marks take, in inches. No name may hide a proposal, so its disc counts many times."""
    found = []
    for own in groups:
        centres = shapely.points(frame.inches(own.flat[:1500]))
        found += list(shapely.buffer(centres, own.size / 144, quad_segs=1)) * (6 if own.size > 6 else 1)
    return found


def place(diagram: Diagram, frames: list[Frame]) -> Iterator[list[Placed]]:
    """For each frame, the points that are nearest to its section, and the lines that lie on it."""
    among = diagram.sections if len(frames) == 1 else [frame.section for frame in frames]
    crowd = sum(len(group.points) for group in diagram.groups) / len(among)
    for frame in frames:
        section, placed = frame.section, []
        for group in diagram.groups:
            nearest, exact = nearest_section(among, group.points)
            flat = section.flat(group.points)
            rows = np.flatnonzero((nearest == among.index(section)) & frame.holds(flat))
            lines = []
            if group.lines:
                vertices, starts = np.vstack(group.lines), np.cumsum([0, *map(len, group.lines[:-1])])
                home, is_exact = nearest_section(among, vertices)
                on = np.logical_and.reduceat(is_exact & (home == among.index(section)), starts)
                pieces = np.split(section.flat(vertices), starts[1:])
                lines = [piece for piece, is_on in zip(pieces, on, strict=True) if is_on]
            size = MARKERS[group.kind].size * min(frame.size / 8.5, 1)
            size *= 1 if size > 5 else np.clip((60 * frame.width / max(crowd, 1)) ** 0.4, 0.4, 1)
            if len(rows) or lines:
                placed.append(Placed(group, rows, flat[rows], exact[rows], lines, size))
        yield placed
