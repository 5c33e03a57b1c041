"""Cut a map of any dimension into flat sections, and trace the field boundaries on each."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.tri import Triangulation

from jaxphase.geometry.space import Space

# In a figure, and on the page's slider, whose slices include those.
MAX_SECTIONS, MOST_SLICES = 6, 11
MAX_REFINED = 12_000
# An equilateral triangle of height 1: top, left, right.
CORNERS = np.array([[0.0, 1.0], [-(3**-0.5), 0.0], [3**-0.5, 0.0]])


def shares(flat: np.ndarray) -> np.ndarray:
    """(rows, 3) fractions of the three corners at flat positions."""
    return np.column_stack([flat, np.ones(len(flat))]) @ np.linalg.inv(np.column_stack([CORNERS, np.ones(3)]))


def triangle(least: np.ndarray) -> np.ndarray:
    """The flat corners of the part of the triangle in which each fraction is at least so much."""
    return (least + (1 - least.sum()) * np.eye(3)) @ CORNERS


@dataclass(frozen=True, eq=False)
class Section:
    """The points on one plane. Three `free` columns make a ternary, two a rectangle and one a strip."""

    space: Space
    rows: np.ndarray  # positions among all points
    points: np.ndarray
    free: tuple[int, ...]
    fixed: tuple[int, ...]  # the columns that differ between sections
    exact: bool  # False where scattered points were gathered from a slab

    @cached_property
    def level(self) -> np.ndarray:
        """The places of the `fixed` columns on their scales."""
        return self.space.warp(self.points)[:, self.fixed].mean(0)

    @cached_property
    def _extent(self) -> np.ndarray:
        warped = self.space.warp(self.points)[:, self.free]
        extent = np.stack([warped.min(0), warped.max(0)])
        for (low, high), column, own in zip(extent.T.copy(), self.free, extent.T, strict=True):
            # A grid that stops a step short of a pure component is drawn up to it.
            if column < len(self.space.components) and self.space.shift(column) is None:
                near = 0.026 * (high - low)
                own[:] = 0 if low < near else low, 1 if 1 - high < near else high
            own[1] += own[1] == own[0]
        return extent

    @cached_property
    def outline(self) -> np.ndarray:
        """The flat corners of the frame: top, left and right of a triangle, or those of the unit square."""
        if len(self.free) < 3:
            return np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
        # Dilute alloys fill only a corner of the triangle.
        least = shares(self.flat(self.points)).min(0)
        return triangle(least if 0.15 < least.sum() < 1 - 1e-9 else np.zeros(3))

    @cached_property
    def _plane(self) -> np.ndarray:
        some = self.points[:: 1 + len(self.points) // 2000]
        flat, warped = self.flat(some), self.space.warp(some)
        slopes = np.linalg.lstsq(flat - flat.mean(0), warped - warped.mean(0), rcond=1e-9)[0]
        return np.vstack([slopes, warped.mean(0) - flat.mean(0) @ slopes])

    def at(self, flat: np.ndarray, clip: bool = True) -> np.ndarray:
        """The points at flat positions: the inverse of `flat`. With `clip`, fractions stay in 0 to 1."""
        warped, parts = flat @ self._plane[:2] + self._plane[2], len(self.space.components)
        if len(self.free) == 3:
            warped[:, self.free] = shares(flat) * self.points[:, self.free].sum(1).mean()
        else:
            low, high = self._extent
            warped[:, self.free] = low + flat[:, : len(self.free)] * (high - low)
        points = self.space.unwarp(warped)
        if (kept := self.space.free_columns(self.points)) is not None:
            (main,) = set(range(parts)) - set(kept)
            points[:, main] += 1 - points[:, :parts].sum(1)
        if clip:
            points[:, :parts] = points[:, :parts].round(12).clip(0, 1)
        return points

    def flat(self, points: np.ndarray) -> np.ndarray:
        """(rows, 2) positions on the plane: in the triangle `CORNERS`, or in the unit square."""
        free = self.space.warp(points)[:, self.free]
        if len(self.free) == 3:
            return free / np.maximum(free.sum(1, keepdims=True), 1e-12) @ CORNERS
        own = self._extent
        scaled = (free - own.min(0)) / np.ptp(own, axis=0)
        return scaled if len(self.free) == 2 else np.column_stack([scaled, np.full(len(free), 0.5)])

    @cached_property
    def mesh(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each node's row in `points` and flat position, and the triangles (none if there is no area)."""
        flat = self.flat(self.points)
        nodes = np.unique((flat @ [1, 1j]).round(9), return_index=True)[1]
        flat = flat[nodes]
        if len(self.free) == 1:
            nodes, flat = np.tile(nodes, 2), np.vstack([flat - [0, 0.5], flat + [0, 0.5]])
        if len(nodes) < 3 or np.linalg.matrix_rank(flat - flat[0], tol=1e-7) < 2:
            return nodes, flat, np.empty((0, 3), int)
        # A slight shear splits every square of a regular grid the same way, which is also much faster.
        triangles = Triangulation(flat[:, 0] + 1e-3 * flat[:, 1], flat[:, 1]).triangles
        sides = flat[triangles[:, 1:]] - flat[triangles[:, :1]]
        return nodes, flat, triangles[np.abs(np.linalg.det(sides)) > 1e-12]

    def depth(self, uncertainty: np.ndarray | None) -> np.ndarray:
        """How deep each node lies in its field: half the log odds over the runner-up, from 1 - margin."""
        nodes = self.rows[self.mesh[0]]
        return (
            np.ones(len(nodes))
            if uncertainty is None
            else np.arctanh(np.clip(1 - uncertainty[nodes], 0.01, 0.999))
        )


def cut(space: Space, points: np.ndarray, most: int = MAX_SECTIONS) -> list[Section]:
    """One section if the points lie on a plane, and else a few well-spread ones: `most` along one axis."""
    warped, kept = space.warp(points), space.free_columns(points)
    free, fixed = (
        _choose_plane(space, warped)
        if kept is None
        else _choose_plane(space.take(kept, False), warped[:, kept])
    )
    if kept is not None:
        free, fixed = (tuple(kept[i] for i in own) for own in (free, fixed))
    if not fixed:
        return [Section(space, np.arange(len(points)), points, free, (), True)]
    scaled = (warped[:, fixed] - warped[:, fixed].min(0)) / np.ptp(warped[:, fixed], axis=0)
    keys, group, sizes = np.unique(scaled.round(6), axis=0, return_inverse=True, return_counts=True)
    exact = sizes.max() >= 10
    if not exact:
        bins = 4 if len(fixed) == 1 else 2
        slabs = np.minimum(np.floor(scaled * bins), bins - 1)
        keys, group, sizes = np.unique(slabs, axis=0, return_inverse=True, return_counts=True)
    full = np.flatnonzero(sizes >= 0.1 * sizes.max())
    if len(fixed) == 1:
        chosen = list(full[np.linspace(0, len(full) - 1, most).round().astype(int)])
    else:
        chosen = [sizes.argmax()]
        for _ in range(MAX_SECTIONS - 1):
            distance = np.linalg.norm(keys[full, None] - keys[chosen], axis=-1).min(1)
            chosen.append(full[(distance * np.sqrt(sizes[full])).argmax()])
    members = [np.flatnonzero(group.ravel() == index) for index in np.unique(chosen)]
    return [Section(space, rows, points[rows], free, fixed, exact) for rows in members]


def refine(
    section: Section, label: Callable[[np.ndarray], np.ndarray], finest: float
) -> tuple[Section, np.ndarray]:
    """The section with more points wherever neighbours differ in their `label`, and every point's label.

    It stops when such neighbours are within `finest` of each other, as a share of the diagram.
    """
    own = label(section.points)
    while len(section.points) < MAX_REFINED:
        nodes, flat, triangles = section.mesh
        edges = np.sort(triangles[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2))
        codes = pd.factorize(own)[0][nodes]
        edges = np.unique(edges[codes[edges[:, 0]] != codes[edges[:, 1]]], axis=0)
        step = np.abs(flat[edges[:, 0]] - flat[edges[:, 1]])[:, : len(section.free)]
        if not len(edges := edges[np.linalg.norm(step, axis=1) > finest * np.ptp(section.outline[:, 1])]):
            break
        middles = section.space.unwarp(section.space.warp(section.points[nodes[edges]]).mean(1))
        section = replace(section, points=np.vstack([section.points, middles]))
        own = np.append(own, label(middles))
    return replace(section, rows=np.arange(len(own))), own


def nearest_section(sections: list[Section], points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index of the section nearest to each point, and whether the point lies on it."""
    levels = np.array([section.level for section in sections])
    span = np.maximum(np.ptp(levels, axis=0), 1e-9)
    distance = np.linalg.norm(
        (sections[0].space.warp(points)[:, None, sections[0].fixed] - levels) / span, axis=-1
    )
    return distance.argmin(1), (distance.min(1) < 0.02) | (not sections[0].exact)


def _choose_plane(space: Space, points: np.ndarray) -> tuple[tuple[int, ...], tuple[int, ...]]:
    count = len(space.components)
    sample = points[:: 1 + len(points) // 20_000]
    spans = np.ptp(points, axis=0)
    parts = [i for i in range(count) if spans[i] > max(0.01 * spans[:count].max(), 1e-9)]
    conditions = [i for i in range(count, points.shape[1]) if spans[i] > 0]
    # The temperature goes upright; otherwise the axes with the most levels are the ones to draw.
    conditions.sort(
        key=lambda i: (space.names[i] != space.temperature or not parts, -len(np.unique(sample[:, i])))
    )
    independent: list[int] = []
    for i in parts:
        block = sample[:, [*independent, i]] / spans[[*independent, i]]
        if (
            np.linalg.svd(block - block.mean(0), compute_uv=False)[-1] > 0.01 * len(sample) ** 0.5
            or not independent
        ):
            independent.append(i)
    if len(parts) >= 3 and len(independent) >= len(parts) - 1:
        return tuple(parts[:3]), tuple(parts[3:] + conditions)
    order = independent + conditions or [0]
    free = sorted(order[:2], key=lambda i: space.names[i] == space.temperature)
    return tuple(free), tuple(order[2:])


def trace(
    section: Section, field: np.ndarray, uncertainty: np.ndarray | None = None
) -> list[tuple[int, int, np.ndarray]]:
    """Each boundary as the two fields that it parts and its vertices, in the columns of the points.

    `field` and `uncertainty` cover all points, not only the section's. A boundary passes between neighbours
    that differ, nearer to the less certain, and through the centre of a triangle whose corners all differ.
    """
    nodes, _, triangles = section.mesh
    label, depth, places = (
        field[section.rows][nodes],
        section.depth(uncertainty),
        section.space.warp(section.points[nodes]),
    )

    def place(vertex: tuple[int, ...]) -> np.ndarray:
        if len(vertex) == 3:
            return places[list(vertex)].mean(0)
        i, j = vertex
        return places[i] + (places[j] - places[i]) * depth[i] / (depth[i] + depth[j])

    return [
        (low, high, section.space.unwarp(np.array([place(vertex) for vertex in path])))
        for low, high, path in crossings(triangles, label)
    ]


def crossings(triangles: np.ndarray, label: np.ndarray) -> list[tuple[int, int, list[tuple[int, ...]]]]:
    """Each boundary's two labels, and the edges that it crosses. At a junction it ends in a triangle."""
    corners = label[triangles]
    links: dict[tuple[int, int], dict[Any, list]] = defaultdict(lambda: defaultdict(list))
    for a, b, c in np.sort(triangles[(corners != corners[:, :1]).any(1)]).tolist():
        crossed = [(i, j) for i, j in ((a, b), (a, c), (b, c)) if label[i] != label[j]]
        for edge, end in [crossed] if len(crossed) == 2 else [(edge, (a, b, c)) for edge in crossed]:
            low, high = sorted(label[list(edge)].tolist())
            links[low, high][edge].append(end)
            links[low, high][end].append(edge)

    lines = []
    for (low, high), neighbours in sorted(links.items()):
        # Open lines start at an end; what remains are loops.
        for start in sorted(neighbours, key=lambda vertex: len(neighbours[vertex])):
            path = [start]
            while neighbours[path[-1]]:
                path.append(neighbours[path[-1]].pop())
                neighbours[path[-1]].remove(path[-2])
            if len(path) > 1:
                lines.append((low, high, path))
    return lines
