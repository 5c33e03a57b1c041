"""Fill a `Sheet`: from labels, from equilibria on a grid, or by asking a model wherever its fields change."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import contourpy
import numpy as np
import pandas as pd
import shapely

from jaxphase.geometry.areas import domain, find_areas
from jaxphase.geometry.isotherms import closed, follow, reactions
from jaxphase.geometry.lattice import simplex_lattice
from jaxphase.geometry.sections import Section, refine
from jaxphase.geometry.ties import Simplex, tie_areas
from jaxphase.report.scene import Diagram, Reaction, Readout, Sheet
from jaxphase.samples.axes import Axes
from jaxphase.samples.labels import join_phases, phases_of
from jaxphase.samples.record import PhaseEvidence

# The map is unsure where its chance of being right, averaged over this share of the diagram, is below that.
REACH, UNSURE = 0.02, 0.7
_RASTER = 120
# Rounds of asking for the equilibrium wherever a ternary's fields are only guessed.
PROBINGS = 3

type Solver = Callable[[np.ndarray], tuple[np.ndarray, PhaseEvidence]]


def _present(section: Section) -> int:
    return int((section.points[:, : len(section.space.components)].max(0) > 0).sum())


def is_binary(section: Section) -> bool:
    """Whether it shows a condition, such as the temperature, against the whole of two components."""
    parts, free = len(section.space.components), section.free
    return section.exact and len(free) == 2 and free[0] < parts <= free[1] and _present(section) == 2


def holds_ties(section: Section) -> bool:
    """Whether tie-lines lie in the plane of the section."""
    is_ternary = section.exact and len(section.free) == 3 == _present(section)
    is_linear = all(section.space.shift(i) is None for i in section.free)
    return (is_ternary or is_binary(section)) and is_linear and len(section.mesh[2]) > 0


def reaction(axes: Axes, section: Section, ends: np.ndarray, sign: str = "") -> Reaction:
    """The invariant line between two flat places, named by its level."""
    column = section.free[1]
    level, low, high = axes.to_value(column, section.at(np.array([ends[0], [0, 0], [0, 1]]))[:, column])
    decimals = max(0, 1 - int(np.floor(np.log10(high - low))))
    return Reaction(ends, f"{sign}{level:.{decimals}f} {axes.units[column]}".strip())


def from_labels(
    axes: Axes,
    section: Section,
    field: np.ndarray,
    names: Sequence[str],
    counts: Sequence[int] = (),
    uncertainty: np.ndarray | None = None,
) -> Sheet:
    """`field` indexes `names` and their `counts` of phases at all points, not only the section's."""
    found = find_areas(
        section, field, uncertainty, np.array(counts) if counts and holds_ties(section) else None
    )
    return Sheet(
        section,
        {names[k]: area for k, area in found.fields.items()},
        reactions=[reaction(axes, section, ends, "≈ ") for ends in found.levels if np.ptp(ends[:, 0]) > 0.05],
    )


def label_diagram(
    axes: Axes,
    sections: list[Section],
    readout: Readout,
    uncertainty: np.ndarray | None = None,
    inferred: frozenset[str] = frozenset(),
) -> Diagram:
    """The diagram of labelled points, with a band if the `readout` gives their chances."""
    counts = [len(phases_of(name)) for name in readout.names]

    def build(section: Section) -> Sheet:
        sheet = from_labels(axes, section, readout.field, readout.names, counts, uncertainty)
        if readout.chance is not None and len(readout.names):
            sheet = replace(sheet, band=unsure(section, readout.chance[section.rows]))
        return replace(sheet, inferred=inferred)

    return Diagram(axes, sections, build, readout)


def simplices(section: Section, points: np.ndarray, phases: PhaseEvidence) -> list[Simplex]:
    """Of those `points` that have phases."""
    places = points[phases.sample]
    places[:, : phases.composition.shape[1]] = phases.composition
    flat, names = section.flat(places), phases.phase.tolist()
    cuts = np.flatnonzero(np.diff(phases.sample, prepend=-1, append=-1)).tolist()
    return [Simplex(tuple(names[a:b]), flat[a:b]) for a, b in zip(cuts, cuts[1:], strict=False)]


def from_ties(
    axes: Axes,
    section: Section,
    known: list[Simplex],
    solve: Solver,
    seen: Sequence[str],
    met: list[Simplex] | None = None,
) -> Sheet:
    """From the equilibria `known` on the section. A field that is among those `seen` is always named.

    It asks `solve` for more where those leave gaps. That finds a binary's reactions, unless they are given
    as `met`.
    """

    def more(flat: np.ndarray) -> list[Simplex]:
        return simplices(section, points := section.at(flat), solve(points)[1])

    lines, level = [], is_binary(section)
    if level:
        known = follow(known, more)
        met = reactions(known) if met is None else met
        lines, known = [reaction(axes, section, own.corners[[0, -1]]) for own in met], closed(known, met)
    region = domain(section)
    found, asked = tie_areas(known, region, level), set[tuple[float, ...]]()
    for _ in range(0 if level else PROBINGS):
        if not (gaps := sorted(set(map(tuple, found.gaps.round(5).tolist())) - asked)):
            break
        asked.update(gaps)
        known = known + more(np.array(gaps))
        found = tie_areas(known, region, level)
    fields = {join_phases(phases): area for phases, area in found.fields.items()}
    compounds = {name: own.intersection(region.buffer(1e-4)) for name, own in found.compounds.items()}
    # The field between two compounds is just a line. One that nothing has shown needs more width to be named.
    slivers = [
        name
        for name, area in fields.items()
        if area.buffer(-(0.001 if name in seen else 0.004) * region.area**0.5).is_empty
    ]
    return Sheet(
        section,
        fields,
        {name: own for name, own in compounds.items() if not own.is_empty},
        found.ties,
        lines,
        slivers=frozenset(slivers),
    )


def from_model(
    axes: Axes,
    section: Section,
    solve: Solver,
    seen: Sequence[str],
    finest: float,
    met: list[Simplex] | None = None,
) -> Sheet:
    """From a model that gives the equilibrium anywhere, whatever the step of the section's own points."""
    if not holds_ties(section):
        fine, labels = refine(section, lambda points: solve(points)[0], finest)
        field, names = pd.factorize(labels)
        return replace(from_labels(axes, fine, field, list(names)), section=section)
    lattice = np.mgrid[0:1:32j, 0:1:48j].reshape(2, -1).T
    points = section.at(lattice if is_binary(section) else simplex_lattice(3, 43) @ section.outline)
    return from_ties(axes, section, simplices(section, points, solve(points)[1]), solve, seen, met)


def unsure(section: Section, chance: np.ndarray) -> Any:
    """Where the map is unsure, from the `chance` that it is right at each of the section's points."""
    low, high = section.outline.min(0), section.outline.max(0)
    flat = (section.flat(section.points) - low) / (high - low)
    grid, weights = np.linspace(-0.02, 1.02, _RASTER), []
    for places in flat.T:
        # A coarse grid is averaged over its own step.
        levels = len(np.unique(places.round(4)))
        reach = max(REACH, 0.6 / min(levels, len(flat) ** (1 / min(len(section.free), 2))))
        weights.append(np.exp(-0.5 * ((grid[:, None] - grid) / reach) ** 2))
    edges = np.append(grid, 2 * grid[-1] - grid[-2]) - (grid[1] - grid[0]) / 2
    right, total = (
        weights[0] @ np.histogram2d(*flat.T, [edges, edges], weights=own)[0] @ weights[1]
        for own in (chance, None)
    )
    x, y = (low + grid[:, None] * (high - low)).T
    mean = (right + 1e-9) / (total + 1e-9)
    vertices, starts = contourpy.contour_generator(x, y, mean.T, fill_type="OuterOffset").filled(-1, UNSURE)  # type: ignore[misc]
    rings = [np.split(own, cuts[1:-1]) for own, cuts in zip(vertices, starts, strict=True)]  # type: ignore[index]
    areas = [shapely.Polygon(own[0], own[1:]).buffer(0) for own in rings]
    return shapely.union_all([own for own in areas if own.area > 4e-4 * (high - low).prod()]).intersection(
        domain(section)
    )
