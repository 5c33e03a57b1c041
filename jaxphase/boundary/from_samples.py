"""From the sample record to the search, and from its boundaries back to the user's units."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from jaxphase.boundary.location import CONFLICT_WIDTHS
from jaxphase.boundary.paper.priors import PAPER_METHODS
from jaxphase.boundary.proposals import propose
from jaxphase.boundary.runs import find_runs
from jaxphase.boundary.search import Partition, search
from jaxphase.boundary.sides import Interface
from jaxphase.boundary.unit_cube import to_unit_cube
from jaxphase.errors import InputError
from jaxphase.samples import units
from jaxphase.samples.axes import Axes
from jaxphase.samples.candidates import Candidates
from jaxphase.samples.options import check_count, check_seed, quantities, settings
from jaxphase.samples.order import row_order
from jaxphase.samples.record import Samples

type Priors = Mapping[int, Sequence[tuple[float, float]]]  # by input: centres and widths in the user's units


@dataclass(frozen=True)
class Method:
    """The default search, or by `name` one of the paper's, with its tree."""

    name: str | None = None
    min_leaf: int = 5
    depth: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        check_count("min-leaf", self.min_leaf, 1, 10_000)
        check_count("depth", self.depth, 1, 100)
        check_seed(self.seed)


@dataclass(frozen=True)
class Boundary:
    """One boundary, in the units of `column`."""

    column: str
    location: float
    interval: tuple[float, float]
    """It holds the boundary nine times in ten, if there is one."""
    probability: float
    """The chance that it exists."""
    prior_conflict: bool
    """Whether it is probably more than three widths from the prior's centre."""
    kind: str
    """`jump`; `kink`, where only the slope changes; `peak`; or `dip`."""
    slopes: dict[str, float] = field(default_factory=dict)
    """For a sloped boundary: how far it moves along `column` for a unit rise of each other column."""
    at: dict[str, float] = field(default_factory=dict)
    """For a sloped boundary: the other columns' values at which `location` holds."""
    where: tuple[str, ...] = ()
    """The side of earlier boundaries in which this one was found, as in `Pd > 0.26`."""
    _: KW_ONLY
    onset: float
    """Where the tangent on its lower side leaves the baseline. With no width it is the `location`."""
    onset_interval: tuple[float, float]
    end: float
    """The same on its upper side."""
    end_interval: tuple[float, float]
    curve: str = ""
    """In a table of several curves, the one that it lies on."""

    @property
    def has_width(self) -> bool:
        """Whether the readings set its onset apart from its end."""
        return self.onset_interval[1] < self.end_interval[0]


@dataclass(frozen=True)
class Curve:
    """The measured rows that are searched together, and the values that tell them from the others."""

    rows: np.ndarray  # positions in the record
    key: dict[str, Any]
    name: str = ""


@dataclass(frozen=True)
class Inputs:
    """The axes of a property's model. The search works in *coordinates*: values, or their logarithms."""

    axes: Axes
    columns: tuple[str, ...]

    @cached_property
    def indices(self) -> list[int]:
        return [self.axes.columns.index(column) for column in self.columns]

    def values(self, points: np.ndarray) -> np.ndarray:
        return np.column_stack([self.axes.to_value(i, points[:, i]) for i in self.indices])

    def coordinates(self, values: np.ndarray) -> np.ndarray:
        return np.column_stack([self.axes.warped(i, values[:, j]) for j, i in enumerate(self.indices)])

    def value(self, j: int, coordinate: Any) -> Any:
        """Coordinates of input `j` in the user's unit."""
        return self.axes.unwarped(self.indices[j], coordinate)

    def stretch(self, j: int, coordinate: float) -> float:
        """d value / d coordinate."""
        if self.axes.space.shift(self.indices[j]) is None:
            return 1.0
        return float(np.diff(self.value(j, coordinate + np.array([-1e-4, 1e-4])))[0] / 2e-4)


@dataclass(frozen=True)
class PropertyModel:
    """A property's boundaries and the surfaces between them. The `partition` has the rows in `order`."""

    inputs: Inputs
    partition: Partition
    order: np.ndarray
    curve: Curve

    def to_unit(self, values: np.ndarray) -> np.ndarray:
        return self.partition.scaled.to_unit(self.inputs.coordinates(values))

    def to_value(self, j: int, unit: Any) -> Any:
        """Places on the unit interval of input `j`, in the user's unit."""
        return self.inputs.value(j, self.partition.scaled.to_user(unit, j))

    def strays(self) -> np.ndarray:
        return self.partition.predictor.strays()[np.argsort(self.order)]

    def unreached(self) -> list[tuple[str, float, float, float]]:
        """The column and centre of each prior that lies past the readings and is unmet, and their range."""
        scaled, found = self.partition.scaled, []
        for column, centre, width in scaled.priors:
            j = int(column)
            ends = scaled.x[:, j].min(), scaled.x[:, j].max()
            is_met = any(
                one.column == j
                and one.probability > 0.5
                and abs(one.location - centre) <= CONFLICT_WIDTHS * width
                for one in self.partition.interfaces
            )
            if not (ends[0] <= centre <= ends[1] or is_met):
                guess, low, high = self.to_value(j, np.array([centre, *ends])).tolist()
                found.append((self.inputs.columns[j], guess, low, high))
        return found

    def state(self, interface: Interface) -> Boundary:
        """One of the partition's boundaries, as a user reads it."""
        names, j, posterior = self.inputs.columns, interface.column, interface.posterior
        slopes, at = {}, {}
        if interface.pivot is not None:
            pivot = self.partition.scaled.to_user(interface.pivot)
            for k, slope in self.partition.slopes(interface).items():
                slopes[names[k]] = slope * self.inputs.stretch(j, pivot[j]) / self.inputs.stretch(k, pivot[k])
                at[names[k]] = float(self.inputs.value(k, pivot[k]))
        where: tuple[str, ...] = ()
        if interface.parent:
            parent = self.state(self.partition.interfaces[interface.parent[0]])
            edge = "its sloped boundary near " * bool(parent.slopes) + f"{parent.location:.4g}"
            where = (*parent.where, f"{parent.column} {'<>'[interface.parent[1]]} {edge}")
        centre = np.array([interface.location, *posterior.interval], float)
        ends = [centre, centre] if interface.ends is None else interface.ends
        middle, onset, end = self.to_value(j, np.array([centre, *ends])).tolist()
        return Boundary(
            column=names[j],
            location=middle[0],
            interval=(middle[1], middle[2]),
            probability=interface.probability,
            prior_conflict=bool(posterior.prior_conflict),
            kind=interface.name or ("kink" if posterior.kink > 0.5 else "jump"),
            slopes=slopes,
            at=at,
            where=where,
            onset=onset[0],
            onset_interval=(onset[1], onset[2]),
            end=end[0],
            end_interval=(end[1], end[2]),
            curve=self.curve.name,
        )

    def choose(self, candidates: Candidates, goal: str, batch: int) -> np.ndarray:
        """Positions among the candidates' points, best first."""
        free = np.flatnonzero(candidates.allowed)
        places, waiting = (
            self.inputs.coordinates(self.inputs.values(p))
            for p in (candidates.points[free], candidates.unmeasured)
        )
        order = row_order(places)
        return free[order[propose(self.partition, places[order], waiting, goal, batch)]]


def read_priors(inputs: Inputs, given: Any) -> dict[int, list[tuple[float, float]]]:
    """`COLUMN=CENTRE,SD` settings, or a mapping from a column to one such pair or several."""
    if isinstance(given, list | tuple) and not all(isinstance(text, str) for text in given):
        raise InputError(f"prior={given} names no column. Give {{{inputs.columns[0]!r}: (centre, width)}}.")
    priors: dict[int, list[tuple[float, float]]] = {}
    for name, value in settings(given):
        try:
            index = inputs.axes.index(name) if name or len(inputs.columns) > 1 else inputs.indices[0]
            j = inputs.indices.index(index)
        except ValueError:
            raise InputError(
                f"--prior is for {name!r}, which is not an input. Use one of: {', '.join(inputs.columns)}."
            ) from None
        column, unit = inputs.columns[j], inputs.axes.units[index]
        try:
            for pair in np.atleast_2d(
                np.array(value.split(",") if isinstance(value, str) else value, object)
            ):
                (centre, own), (width, other) = quantities(pair)
                guess = (
                    units.convert(centre, own or unit, unit),
                    units.convert(width, other or unit, unit, difference=True),
                )
                priors.setdefault(j, []).append(guess)
        except ValueError:
            raise InputError(
                f"--prior for {column} is not two numbers in its unit. Write {column}=CENTRE,SD."
            ) from None
    return priors


def split_curves(
    samples: Samples, inputs: Inputs, method: Method, groups: Sequence[Curve] = ()
) -> list[Curve]:
    """The `groups`, or else all the measured rows, with the runs of a sweep that goes both ways set apart."""
    groups = groups or [Curve(np.flatnonzero(samples.measured), {})]
    if len(inputs.columns) > 1 or method.name in PAPER_METHODS:
        return list(groups)
    space, x = inputs.axes.space, inputs.coordinates(inputs.values(samples.points))[:, 0]
    is_heated = space.names[inputs.indices[0]] == space.temperature
    words, curves = ("cooling", "heating") if is_heated else ("falling", "rising"), []
    every = [find_runs(x[group.rows]) for group in groups]
    if not any(every):
        return list(groups)
    column = "run (found)" if {"run"} & {*groups[0].key, *inputs.columns} else "run"
    for group, runs in zip(groups, every, strict=True):
        ways = [rises for _, rises in runs]
        for index, (rows, rises) in enumerate(runs):
            run = words[rises] + f" {ways[: index + 1].count(rises)}" * (ways.count(rises) > 1)
            name = f"{group.name}, {run}" if group.name else run
            curves.append(Curve(group.rows[rows], group.key | {column: run}, name))
        if not runs:
            curves.append(Curve(group.rows, group.key | {column: ""}, group.name))
    return curves


def model_property(
    samples: Samples,
    inputs: Inputs,
    bounds: np.ndarray,
    priors: Priors,
    method: Method,
    widen: str,
    curve: Curve,
) -> PropertyModel:
    """Search one curve of the record's one property for boundaries within `bounds`, (2, inputs) values.

    `widen` names the option that extends them, for messages.
    """
    ((response, readings),) = samples.properties.items()
    done, ends = curve.rows, inputs.coordinates(bounds)
    x, y = inputs.coordinates(inputs.values(samples.points[done])).clip(*ends), readings[done]
    order, names, guesses = row_order(x, y), list(inputs.columns), dict(priors)
    for j, i in enumerate(inputs.indices):
        if inputs.axes.space.shift(i) is not None:
            names[j] = f"log10 of {names[j]}"
            centres = [float(inputs.axes.warped(i, np.array(centre))) for centre, _ in priors.get(j, ())]
            guesses[j] = [
                (c, width / (inputs.stretch(j, c) or 1))
                for c, (_, width) in zip(centres, priors.get(j, ()), strict=True)
            ]
    try:
        scaled = to_unit_cube(x[order], y[order], names, response, ends, guesses, widen)
        return PropertyModel(
            inputs, search(scaled, method.name, method.min_leaf, method.depth, method.seed), order, curve
        )
    except InputError as fault:
        raise samples.error(str(fault)) from None
