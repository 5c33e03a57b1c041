"""The fields of a section that holds its tie-lines, built from those: exact at any grid step.

Neighbouring tie-lines enclose a two-phase field, and triangles are given. What is left is cut into triangles
between the ends of tie-lines, and each of those holds the phases of its corners.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import shapely
lazy from scipy.interpolate import PchipInterpolator

from jaxphase.geometry.areas import PRECISION, polygons
from jaxphase.geometry.smoothing import along, resample

# As shares of the diagram: tie-lines this close are one, and a phase this thin is a line or a point.
SAME, THIN = 0.002, 0.004
# Tie-lines are drawn this far apart, and a guessed area this small is not worth checking.
SPACING, GAP = 0.03, 2e-5

type Phases = tuple[str, ...]


class Simplex(NamedTuple):
    """The phases at one point, and the (phases, 2) flat place of each."""

    phases: Phases
    corners: np.ndarray


class TieAreas(NamedTuple):
    fields: dict[Phases, Any]
    compounds: dict[str, Any]  # a line or a point for each phase too thin to shade
    ties: list[np.ndarray]  # some of the tie-lines, evenly apart
    gaps: np.ndarray  # (n, 2) places at which one more equilibrium would settle a guess


def tie_areas(simplices: list[Simplex], region: Any, level: bool) -> TieAreas:
    """The fields within `region`. In a `level` diagram, a binary, three phases are an invariant line."""
    size = region.bounds[3] - region.bounds[1]
    groups = _grouped(simplices, level)
    pieces: dict[Phases, list[Any]] = defaultdict(list)
    sides: dict[Phases, list[np.ndarray]] = defaultdict(list)
    guards = [np.empty((0, 2))]  # just inside each side of a triangle, where its two-phase field must end
    for names in [names for names in groups if len(names) == 3]:
        groups[names] = _distinct(groups[names], 0.02 * size)
        for corners in groups[names]:
            if not level:
                pieces[names].append(shapely.Polygon(corners))
                guards += [(0.5 - s + (3 * s - 0.5) * np.eye(3)) @ corners for s in (0.05, 0.003)]
            for i, j in ((0, 1), (0, 2), (1, 2)):
                sides[names[i], names[j]].append(corners[[i, j]])
    for names, own in sides.items():  # type: ignore[assignment]
        groups[names] = np.concatenate([own, groups.get(names, np.empty((0, 2, 2)))])
    owners = np.repeat(np.arange(len(groups)), [len(own) for own in groups.values()])
    middles = shapely.points(np.vstack([own.mean(1) for own in groups.values()]))
    is_single = np.array([len(names) == 1 for names in groups])[owners]
    # Single-phase points lie right up to a curved border, and the tie-lines of a reaction on one another.
    singles, margin = (shapely.STRtree(middles[is_single]), -3 * SAME * size), -SAME / 2 if level else 1e-5

    fence = shapely.points(np.vstack(guards))

    rims: dict[str, list[np.ndarray]] = defaultdict(list)
    ties: list[np.ndarray] = []
    gaps: list[np.ndarray] = []
    for k, (names, own) in enumerate(groups.items()):  # type: ignore[assignment]
        if len(names) != 2:
            continue
        others = shapely.STRtree([*middles[~is_single & (owners != k)], *fence])
        for chain in _chains(_distinct(own, SAME * size), [singles, (others, margin)], size):
            far = np.linalg.norm(np.diff(chain, axis=0), axis=2).max(1, initial=0) > 2 * SPACING * size
            gaps += list((chain[:-1] + chain[1:])[far].mean(1) / 2)
            chain = _finer(chain, size)
            strip = shapely.make_valid(shapely.Polygon([*chain[:, 0], *chain[::-1, 1], chain[0, 0]]))
            pieces[tuple(sorted(names))] += list(polygons(strip))
            for name, rim in zip(names, chain.swapaxes(0, 1), strict=True):
                rims[name].append(rim)
            distance = np.append(0, np.linalg.norm(np.diff(chain, axis=0), axis=2).max(1).cumsum())
            spots = np.linspace(0, distance[-1], round(distance[-1] / (SPACING * size)) + 1)[1:-1]
            ties += list(resample(chain.reshape(-1, 4), distance, spots).reshape(-1, 2, 2)) * (not level)

    anchors = [(name, rim) for name, own in rims.items() for rim in own]
    anchors += [(names[0], own[:, 0]) for names, own in groups.items() if len(names) == 1]
    taken = shapely.union_all([piece for own in pieces.values() for piece in own], grid_size=PRECISION)
    rest = shapely.difference(region.segmentize(0.01 * size) if level else region, taken, grid_size=PRECISION)
    guessed, unsettled = _left_over(rest, anchors, groups, level)
    gaps += list(
        shapely.get_coordinates(shapely.centroid(unsettled[shapely.area(unsettled) > GAP * size**2]))
    )
    for names, piece in guessed:  # type: ignore[assignment]
        pieces[names].append(piece)
    fields = {
        names: shapely.MultiPolygon(
            list(polygons(shapely.union_all(own, grid_size=PRECISION).intersection(region)))
        )
        for names, own in pieces.items()
    }
    compounds = {}
    for name, own in rims.items():
        lines = shapely.MultiLineString([rim[[0, *range(len(rim))]] for rim in own])
        area = fields.get((name,), shapely.Polygon())
        if area.buffer(-THIN * size / 2).is_empty:
            spots = _distinct(np.vstack(own)[:, None], 2 * THIN * size)[:, 0]
            are_points = all(np.ptp(rim, axis=0).max() < 2 * THIN * size for rim in own)
            if are_points and len(spots) > 1 and np.ptp(spots, axis=0).max() < SPACING * size:
                compounds[name] = shapely.LineString(spots)
            else:
                compounds[name] = shapely.MultiPoint(spots) if are_points else lines
    return TieAreas(
        {names: own for names, own in fields.items() if own.area}, compounds, ties, np.reshape(gaps, (-1, 2))
    )


def _grouped(simplices: list[Simplex], level: bool) -> dict[Phases, np.ndarray]:
    """The corners, by their phases: from left to right in a binary, and else by name."""
    groups = defaultdict(list)
    for phases, corners in simplices:
        order = sorted(range(len(phases)), key=lambda i: corners[i, 0] if level else phases[i])
        groups[tuple(phases[i] for i in order)].append(corners[order])
    found = {names: np.array(own) for names, own in groups.items() if len(names) <= 3}
    for names, own in found.items():
        # The two sides of a miscibility gap have one name, so they are told apart by their direction.
        for i in [i for i in range(len(names) - 1) if names[i] == names[i + 1] and not level]:
            across = own[:, i + 1] - own[:, i]
            way = np.linalg.eigh(across.T @ across)[1][:, 1]
            flipped = across @ way * np.sign(way @ [1, 0.37]) < 0
            own[flipped, i : i + 2] = own[flipped, i : i + 2][:, ::-1]
    return found


def _distinct(corners: np.ndarray, within: float) -> np.ndarray:
    """The first of each cluster."""
    kept, left = [], np.arange(len(corners))
    while len(left):
        kept.append(left[0])
        left = left[np.abs(corners[left] - corners[left[0]]).max((1, 2)) > within]
    return corners[kept]


def _chains(ties: np.ndarray, foreign: list[tuple[Any, float]], size: float) -> list[np.ndarray]:
    """One field's (n, 2, 2) tie-lines in order.

    A chain breaks at a `foreign` point, of a tree whose points count up to a margin around the field.
    """
    rows = ties.reshape(-1, 4)
    apart = np.linalg.norm(rows[:, None] - rows, axis=2)
    order = [0]
    apart[:, 0] = np.inf
    for _ in range(len(rows) - 1):
        end, nearest = divmod(int(apart[[order[0], order[-1]]].argmin()), len(rows))
        order.insert(len(order) * end, nearest)
        apart[:, nearest] = np.inf
    gaps = np.linalg.norm(np.diff(rows[order], axis=0), axis=1)
    # Around a compound in a liquid, the field is a ring.
    if len(order) > 8 and np.linalg.norm(rows[order[0]] - rows[order[-1]]) < min(gaps.max(), gaps.sum() / 6):
        order.append(order[0])
    ties = ties[order]
    between = shapely.convex_hull(shapely.linestrings(np.hstack([ties[:-1], ties[1:]])))
    across = ties[:, 1] - ties[:, 0]
    is_broken = (across[:-1] * across[1:]).sum(1) < 0
    for tree, margin in foreign:
        is_broken[tree.query(shapely.buffer(between, margin, quad_segs=1), "contains")[0]] = True
    return np.split(ties, np.flatnonzero(is_broken) + 1)


def _finer(chain: np.ndarray, size: float) -> np.ndarray:
    """With more tie-lines between, so that its borders are smooth. The first is given twice."""
    rows = chain.reshape(-1, 4)
    if len(rows) > 2 and np.diff(distance := along(rows)).max() > 0.015 * size:
        rows = PchipInterpolator(distance, rows)(
            np.union1d(distance, np.arange(0, distance[-1], 0.01 * size))
        )
    return rows.reshape(-1, 2, 2)[[0, *range(len(rows))]]


def _left_over(
    rest: Any, anchors: list[tuple[str, np.ndarray]], groups: dict[Phases, np.ndarray], level: bool
) -> tuple[list[tuple[Phases, Any]], np.ndarray]:
    """Single-phase fields and any that no point fell in; and the triangles that lie between phases."""
    names = np.repeat([name for name, _ in anchors], [len(own) for _, own in anchors])
    tree = shapely.STRtree(shapely.points(np.vstack([own for _, own in anchors])))
    triangles = polygons(shapely.constrained_delaunay_triangles(polygons(rest)))
    corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3]
    found = names[tree.nearest(shapely.points(corners.reshape(-1, 2)))].reshape(-1, 3)
    kinds = defaultdict(list)
    bases = np.linalg.norm(corners[:, [1, 2, 0]] - corners[:, [2, 0, 1]], axis=2)
    around = names[tree.nearest(shapely.points(corners.mean(1)))].tolist()
    for own, triangle, lengths, home in zip(found.tolist(), triangles, bases, around, strict=True):
        # A needle that starts in the gap between two phases, as at a congruent point, is no field.
        is_needle = own.count(own[lengths.argmin()]) == 2 and lengths.min() < 0.2 * lengths.max()
        phases = tuple(sorted(set(own)))
        kinds[(home,) if len(phases) > 1 and (level or is_needle) else phases].append(triangle)
    alone = {phases: own[:, 0] for phases, own in groups.items() if len(phases) == 1}
    pieces = []
    for phases, own in kinds.items():
        for piece in polygons(shapely.union_all(own)):
            # Single-phase points within it show an ordering transition, or a field thinner than the grid.
            core = piece.buffer(-THIN / 2) if len(phases) > 1 else shapely.Polygon()
            if core.area and any(shapely.contains_xy(core, points).any() for points in alone.values()):
                pieces += _shared_out(piece, alone)  # type: ignore[arg-type]
            else:
                pieces.append((phases, piece))
    return pieces, triangles[(found != found[:, :1]).any(1)]


def _shared_out(piece: Any, alone: dict[Phases, np.ndarray]) -> list[tuple[Phases, Any]]:
    """Each part of a polygon goes to the phase of the nearest single-phase point."""
    points, first = np.unique(np.vstack(list(alone.values())).round(6), axis=0, return_index=True)
    owners = np.repeat(np.arange(len(alone)), [len(own) for own in alone.values()])[first]
    cells = shapely.voronoi_polygons(shapely.multipoints(points), extend_to=piece, ordered=True)
    cells = shapely.make_valid(shapely.get_parts(cells))
    near = shapely.intersects(cells, piece)
    return [
        (phases, part)
        for k, phases in enumerate(alone)
        for part in polygons(shapely.union_all(cells[near & (owners == k)]).intersection(piece))
    ]
