"""The area of each field from labelled points alone: smooth borders that meet in sharp corners."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import shapely

from jaxphase.geometry.sections import Section, crossings
from jaxphase.geometry.smoothing import along, corner, projected, smooth

# Overlays snap to this, in flat units, so that lines that nearly coincide do.
PRECISION = 1e-6
# To make it straight or level, as the phase rule asks, a border is moved at most this share of the diagram.
MOVED = 0.035


class Areas(NamedTuple):
    fields: dict[int, Any]  # a polygon for each label, in flat coordinates
    levels: list[np.ndarray]  # the two ends of each invariant line of a binary


@dataclass(eq=False)
class _Border:
    sides: tuple[int, int]
    line: np.ndarray
    ends: list[Hashable]  # the junction at each end, or None at the edge of the map
    step: np.ndarray  # of the grid there, across and up
    held: int | None = None  # the coordinate that is constant along it


def polygons(geometry: Any) -> np.ndarray:
    """The parts that have an area."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return parts[shapely.area(parts) > 0]


def domain(section: Section) -> Any:
    """What the points cover: the whole frame, if they stop only a step short of it."""
    flat, frame = section.mesh[1], shapely.Polygon(section.outline)
    hull = shapely.convex_hull(shapely.linestrings(flat[[0, *range(len(flat))]]))
    return frame if hull.buffer(3 * (hull.area / len(flat)) ** 0.5).covers(frame) else hull


def find_areas(
    section: Section,
    field: np.ndarray,
    uncertainty: np.ndarray | None = None,
    counts: np.ndarray | None = None,
) -> Areas:
    """`field` and `uncertainty` cover all points, not only the section's. Labels below 0 get no area.

    Give each label's number of phases in `counts` if tie-lines lie in the section. A three-phase field then
    has straight sides, and in a binary two two-phase fields meet at a level line or an upright compound.
    """
    nodes, flat, triangles = section.mesh
    label, depth = field[section.rows][nodes], section.depth(uncertainty)
    if len(section.free) == 1:
        x, label, depth = (own[: len(nodes) // 2] for own in (flat[:, 0], label, depth))
        cuts = np.concatenate([[0], x[:-1] + np.diff(x) * depth[:-1] / (depth[:-1] + depth[1:]), [1]])
        return Areas(_merged(shapely.box(cuts[:-1], 0, cuts[1:], 1), label), [])
    if not len(triangles):
        return Areas(_merged(shapely.box(*(flat - 0.02).T, *(flat + 0.02).T), label), [])
    region, slack = domain(section), 0.5 if uncertainty is None else 0.3
    paths = crossings(triangles, label)
    # Tidying can open a gap between fields that are hardly a grid step wide. It is then done with more care.
    for care in range(3):
        borders, centres = _borders(flat, paths, depth, slack)
        if counts is not None and care < 2:
            (_straighten if len(section.free) == 3 else _hold)(borders, counts)
        borders = _collapse(borders, centres, counts) if care == 0 else borders
        borders = _join(borders, centres, care < 2)
        faces, found, is_sound = _faces(region, borders, flat, label)
        if is_sound:
            break
    levels = shapely.line_merge(shapely.MultiLineString([own.line for own in borders if own.held == 1]))
    ends = [shapely.get_coordinates(own)[[0, -1]] for own in shapely.get_parts(levels)]
    return Areas(_restored(_merged(faces, found), region, flat, label), ends)


def _restored(fields: dict[int, Any], region: Any, flat: np.ndarray, label: np.ndarray) -> dict[int, Any]:
    """With a patch for each point that smoothing has left far from its field: one too small to trace."""
    step = (region.area / len(flat)) ** 0.5
    for k in np.unique(label[label >= 0]).tolist():
        own = fields.get(k, shapely.Polygon())
        points = flat[label == k]
        points = shapely.points(points[~shapely.intersects_xy(own, points)])
        if len(lost := points[~shapely.dwithin(own, points, max(2 * step, 1.2 * MOVED))]):
            patch = shapely.union_all(shapely.buffer(lost, 0.45 * step, quad_segs=4)).intersection(region)
            fields = {other: area.difference(patch) for other, area in fields.items()} | {k: own.union(patch)}
    return {k: own for k, own in fields.items() if own.area}


def _faces(
    region: Any, borders: list[_Border], flat: np.ndarray, label: np.ndarray
) -> tuple[np.ndarray, np.ndarray, bool]:
    """The pieces into which the borders cut the region, each one's label, and whether no field leaked."""
    lines = shapely.union_all(
        [region.exterior, *map(shapely.LineString, map(_overshot, borders))], grid_size=PRECISION
    )
    faces = polygons(shapely.polygonize([lines]))
    faces = faces[shapely.contains(region, shapely.point_on_surface(faces))]
    shapely.prepare(faces)
    found, strays = [], [flat[:0]]
    for face in faces:
        rows = np.flatnonzero(shapely.intersects_xy(face, *flat.T))
        if not len(rows):
            rows = np.square(flat - face.point_on_surface().coords[0]).sum(1).argmin(keepdims=True)
        found.append(np.bincount(label[rows] + 1).argmax() - 1)
        strays.append(flat[rows[label[rows] != found[-1]]])
    farthest = shapely.distance(lines, shapely.points(np.vstack(strays))).max(initial=0)
    return faces, np.array(found), farthest < max([MOVED, *(2 * own.step.max() for own in borders)])


def _merged(faces: np.ndarray, label: np.ndarray) -> dict[int, Any]:
    return {int(k): shapely.union_all(faces[label == k]) for k in np.unique(label[label >= 0])}


def _borders(
    flat: np.ndarray, paths: list[tuple[int, int, list[tuple[int, ...]]]], depth: np.ndarray, slack: float
) -> tuple[list[_Border], dict[Hashable, np.ndarray]]:
    """Each border on its own, short of its junctions; and roughly where those are."""
    borders: list[_Border] = []
    centres: dict[Hashable, np.ndarray] = {}
    for low, high, path in paths:
        ends: list[Hashable] = [end if len(end) == 3 else None for end in (path[0], path[-1])]
        centres |= {end: flat[list(end)].mean(0) for end in (path[0], path[-1]) if len(end) == 3}
        i, j = np.array([edge for edge in path if len(edge) == 2]).T
        edges = flat[j] - flat[i]
        places = flat[i] + edges * (depth[i] / (depth[i] + depth[j]))[:, None]
        closed = path[0] == path[-1] and ends[0] is None
        step = np.maximum(np.quantile(np.abs(edges), 0.7, axis=0), 0.3 * np.median(np.hypot(*edges.T)))
        legs = [(slice(None), [(), ()] if closed else ends)]
        if not closed and (at := corner(places, slack * edges)):
            centres[key := len(borders)] = places[at]
            legs = [(slice(at - 1), [ends[0], key]), (slice(at + 2, None), [key, ends[1]])]
        borders += [
            _Border((low, high), smooth(places[own], slack * edges[own], closed), joints, step)  # type: ignore[arg-type]
            for own, joints in legs
        ]
    return borders, centres


def _straighten(borders: list[_Border], counts: np.ndarray) -> None:
    for own in borders:
        if min(own.sides) >= 0 and counts[list(own.sides)].max() == 3 and len(own.line) > 2:
            fitted = projected(own.line)
            if np.linalg.norm(fitted - own.line, axis=1).max() < MOVED and () not in own.ends:
                own.line = fitted[[0, -1]]


def _hold(borders: list[_Border], counts: np.ndarray) -> None:
    for own in borders:
        if min(own.sides) >= 0 and (counts[list(own.sides)] == 2).all():
            extent = np.ptp(own.line, axis=0)
            held = int((extent / own.step).argmin())
            if extent[held] <= max(2 * own.step[held], MOVED) and extent[1 - held] > own.step[1 - held]:
                own.held, middle = held, np.median(own.line[:, held])
                own.line = own.line[[0, -1]]
                own.line[:, held] = middle


def _collapse(
    borders: list[_Border], centres: dict[Hashable, np.ndarray], counts: np.ndarray | None
) -> list[_Border]:
    """Where four fields meet, a grid shows two junctions and a stub, as in the notch of a eutectic."""
    on_level = {end for own in borders if own.held == 1 for end in own.ends}
    kept = []
    for own in borders:
        a, b = own.ends
        if a not in centres or b not in centres or a == b:
            kept.append(own)
            continue
        extent = np.ptp(own.line, axis=0) / own.step
        is_notch = (
            counts is not None
            and own.held is None
            and {a, b} <= on_level
            and extent[1] < 1
            and np.ptp(own.line[:, 0]) < 0.1
        )
        if not is_notch and (extent.max() > 1.1 or np.hypot(*(centres[a] - centres[b]) / own.step) > 2.5):
            kept.append(own)
            continue
        centres[a] = (centres[a] + centres.pop(b)) / 2
        for other in borders:
            other.ends = [a if end == b else end for end in other.ends]
    return kept


def _heading(line: np.ndarray, end: int) -> np.ndarray:
    """The unit vector that points out of the line's first (0) or last (-1) vertex."""
    away = line[end] - line[min(1, len(line) - 1) if end == 0 else -min(2, len(line))]
    return away / max(np.hypot(*away), 1e-12)


def _join(borders: list[_Border], centres: dict[Hashable, np.ndarray], is_free: bool) -> list[_Border]:
    """Bring the borders to each junction. If it `is_free`, it first moves to where they would meet."""
    meeting = defaultdict(list)
    for own in borders:
        for end, key in zip((0, -1), own.ends, strict=True):
            if key in centres:
                meeting[key].append((own, end))
    # The pieces of one invariant line share their level.
    for members in [*meeting.values()] * 3:
        level = [own for own, _ in members if own.held == 1]
        for own in level[1:]:
            own.line[:, 1] = level[0].line[0, 1]
    for key, members in meeting.items():
        matrix, pull = 0.03 * np.eye(2), np.zeros(2)
        for own, end in members:
            if (heading := _heading(own.line, end)).any():
                weight = min(along(own.line / own.step)[-1] / 6, 1 if len(own.line) > 2 else 20) * (
                    1 if own.held is None else 1e4
                )
                across = weight * (np.eye(2) - np.outer(heading, heading))
                matrix, pull = matrix + across, pull + across @ (own.line[end] - centres[key])
        reach = np.maximum(2.5 * np.max([own.step for own, _ in members], axis=0), MOVED) * is_free
        centres[key] = centres[key] + np.linalg.solve(matrix, pull).clip(-reach, reach)
    for own in borders:
        start, stop = (centres.get(key) for key in own.ends)
        own.line = _ending(_ending(own.line, start, own.step)[::-1], stop, own.step)[::-1]
    return [own for own in borders if len(own.line) > 1]


def _ending(line: np.ndarray, start: np.ndarray | None, step: np.ndarray) -> np.ndarray:
    """The line from `start` on. A straight one stays straight, and a curve is bent gently."""
    if start is None:
        return line
    if len(line) <= 2:
        return np.vstack([start, line[-1]])
    heading, distance = _heading(line, 0), along(line)
    ahead = (start - line[0]) @ heading
    line = line[(distance > -ahead) | (distance == distance[-1])] if ahead < 0 else line
    aside = start - line[0] - (start - line[0]) @ heading * heading
    distance = along(line)
    fading = np.clip(1 - distance / min(8 * step.max(), distance[-1] + 1e-12), 0, 1) ** 2
    fading[-1] = 0
    return np.vstack([start, line + fading[:, None] * aside])


def _overshot(border: _Border) -> np.ndarray:
    """Carried on past the edge of the map, so that it surely cuts it."""
    line, (start, stop) = border.line, (key is None for key in border.ends)
    before, after = (line[end] + 5 * border.step.max() * _heading(line, end) for end in (0, -1))
    return np.vstack([*[before] * start, line, *[after] * stop])
