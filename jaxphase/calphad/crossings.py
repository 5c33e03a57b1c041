"""Priors on a property boundary, from the phase boundaries that databases put on the measured section."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from jaxphase.calphad.predictions import Query, predict_labels
from jaxphase.errors import InputError
from jaxphase.samples.labels import phases_of
from jaxphase.samples.record import Samples

# Shares of the section's length. Two assessments of one solvus typically differ by about the first.
LONE_WIDTH = 0.05
LEAST_WIDTH = 0.01
_SCAN, _SPLIT, _REFINEMENTS = 120, 8, 3


@dataclass(frozen=True)
class Crossing:
    """Where a section passes from the field `below` into the field `above`."""

    location: float
    below: str
    above: str


@dataclass(frozen=True)
class DatabasePrior:
    """A centre and standard deviation in the units of `column`, and the crossing in each database."""

    column: str
    centre: float
    width: float
    crossings: dict[str, Crossing]

    def __str__(self) -> str:
        sources = "; ".join(
            f"{name}: {c.below} to {c.above} at {c.location:.4g}" for name, c in self.crossings.items()
        )
        return f"{self.column} = {self.centre:.4g} ± {self.width:.2g} ({sources})"


def database_priors(
    queries: Sequence[Query],
    section: Samples,
    column: str,
    along: np.ndarray,
    bounds: tuple[float, float] | None = None,
) -> list[DatabasePrior]:
    """One prior for each phase boundary along `column`, in order; none if the section stays in one field.

    The section is the straight line through the samples' compositions and temperatures against the values
    `along` of that column.
    """
    axes, points = section.axes, section.points
    low, high = bounds or (along.min(), along.max())
    if not np.ptp(along):
        raise section.error("every row has the same value, so there is no section. Add rows.", column=column)
    slope, intercept = np.polyfit(along, points, 1)
    if abs(slope).max() * (high - low) < 1e-9:
        raise InputError(
            f"Neither composition nor temperature changes with {column!r}, so a database has nothing to say "
            "about it. Leave out --database, or name the elements with --components."
        )
    count = len(axes.space.components)

    found = {}
    for number, query in enumerate(queries, 1):

        def labels(at: np.ndarray, query: Query = query) -> np.ndarray:
            line = np.maximum(intercept + at[:, None] * slope, 0)
            line[:, :count] /= line[:, :count].sum(1, keepdims=True)
            return predict_labels(query, axes, line).labels

        name = query.path.name
        found[f"{name} ({number})" if name in found else name] = find_crossings(labels, low, high)
    return combine(column, found, high - low)


def find_crossings(labels: Callable[[np.ndarray], np.ndarray], low: float, high: float) -> list[Crossing]:
    """The changes of `labels` between `low` and `high`, to about 2e-5 of the range.

    A field of no width, such as a line compound or an end of the section, is no crossing of its own.
    """
    at = np.linspace(low, high, _SCAN + 1)
    fields = labels(at)
    for refinement in range(_REFINEMENTS + 1):
        order = np.argsort(at)
        at, fields = at[order][fields[order] != ""], fields[order][fields[order] != ""]
        changes = np.flatnonzero(fields[1:] != fields[:-1])
        if refinement < _REFINEMENTS and len(changes):
            inner = np.linspace(at[changes], at[changes + 1], _SPLIT + 1)[1:-1].ravel()
            at, fields = np.append(at, inner), np.append(fields, labels(inner))
    crossings: list[Crossing] = []
    thin = 1e-3 * (high - low)
    for i in changes:
        location = float(at[i] + at[i + 1]) / 2
        if crossings and location - crossings[-1].location < thin:
            crossings[-1] = replace(crossings[-1], above=fields[i + 1])
        elif low + thin < location < high - thin:
            crossings.append(Crossing(location, fields[i], fields[i + 1]))
    return crossings


def combine(column: str, found: dict[str, list[Crossing]], length: float) -> list[DatabasePrior]:
    """Pair the databases' crossings. A pair's width is the standard deviation of its locations.

    Databases name phases differently, so crossings pair by nearness and by their numbers of phases.
    """

    def distance(a: Crossing, b: Crossing) -> float:
        sizes = [[len(phases_of(side)) for side in (c.below, c.above)] for c in (a, b)]
        return abs(a.location - b.location) / length + 0.25 * (sizes[0] != sizes[1])

    groups: list[dict[str, Crossing]] = []
    for name, crossings in found.items():
        costs = np.array([[distance(next(iter(g.values())), c) for c in crossings] for g in groups])
        costs = costs.reshape(len(groups), len(crossings))
        partner = {c: g for g, c in zip(*linear_sum_assignment(costs), strict=True) if costs[g, c] < 0.5}
        for index, crossing in enumerate(crossings):
            if index in partner:
                groups[partner[index]][name] = crossing
            else:
                groups.append({name: crossing})
    priors = []
    for group in groups:
        locations = [crossing.location for crossing in group.values()]
        # A boundary that another database denies is the least certain of all.
        lone = LONE_WIDTH * length * (1 if len(found) == 1 else 2)
        width = max(float(np.std(locations, ddof=1)), LEAST_WIDTH * length) if len(group) > 1 else lone
        priors.append(DatabasePrior(column, float(np.mean(locations)), float(width), group))
    return sorted(priors, key=lambda prior: prior.centre)
