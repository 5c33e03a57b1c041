"""The experiments that could be done next: listed by the user, or on a grid."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from jaxphase.samples import units
from jaxphase.samples.axes import BALANCE, Axes
from jaxphase.samples.formulas import elements_in
from jaxphase.samples.grid import MAX_CANDIDATES, build_grid, round_step
from jaxphase.samples.limits import Constraints, Limits
from jaxphase.samples.order import row_order
from jaxphase.samples.reading import IN_PHASE, PHASE_FRACTION
from jaxphase.samples.record import CANDIDATE, FAILED, MEASURED, PENDING, Samples
from jaxphase.samples.scales import with_scales

# Alloys are dilute where one component makes up this much of each; the second holds for under three.
DILUTE, VERY_DILUTE = 0.8, 0.95
# No proposal lies within these shares of the range of every component and every condition of a failed sample.
KEEP_AWAY = (0.03, 0.075)
MOST_UNASKED = 4000
ON_EDGE = 3

_PRIMES = np.array([2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59])


@dataclass(frozen=True, eq=False)
class Candidates:
    """The points that are modelled, on the axes of the samples. A table's measured rows may be among them."""

    points: np.ndarray
    allowed: np.ndarray  # those that may be proposed
    unmeasured: np.ndarray  # the points of pending and failed samples, which proposals keep away from
    rows: np.ndarray  # the positions of the candidates proper, in increasing order
    frame: pd.DataFrame  # those, in the user's own columns
    source: Samples | None = None  # the table that lists them
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, points: np.ndarray) -> Candidates:
        """Every one of `points`."""
        return cls(
            points, np.ones(len(points), bool), points[:0], np.arange(len(points)), pd.DataFrame(points)
        )


@dataclass(frozen=True, eq=False)
class Campaign:
    """The samples, on their final axes, with the user's list of candidates, if any, and the limits."""

    samples: Samples
    listed: Samples | None
    limits: Limits

    @classmethod
    def of(cls, samples: Samples, listed: Samples | None, constraints: Constraints) -> Campaign:
        limits = Limits.read(samples.axes, constraints.range, constraints.step)
        points = samples.points
        if listed is not None:
            points = np.vstack([points, listed.axes.translated(listed.points, samples.axes)])
        axes = with_scales(samples.axes, points, constraints.log, constraints.linear, limits.ranges)
        return cls(replace(samples, axes=axes), listed, limits)

    @property
    def extent(self) -> np.ndarray:
        """The least box that holds the samples and the ranges: its low corner and its high one."""
        low, high = self.samples.points.min(0), self.samples.points.max(0)
        for i, ends in self.limits.ranges.items():
            low[i], high[i] = min(low[i], ends[0]), max(high[i], ends[1])
        return np.stack([low, high])

    def candidates(
        self, batch: int, *, closed: bool = False, section: bool = False, seed: int = 0
    ) -> Candidates:
        """The listed ones; or else the table's blank rows; or else, unless the table is `closed`, a grid.

        A grid covers the whole simplex. Along a `section`, it keeps to the measured range, and is finer.
        """
        samples, axes = self.samples, self.samples.axes
        groups = {status: samples.at(status) for status in (MEASURED, PENDING, FAILED)}
        if self.listed is not None:
            found = self._from_table(self.listed, np.arange(len(self.listed)))
            for status in (PENDING, FAILED):
                groups[status] = np.vstack(
                    [groups[status], self.listed.axes.translated(self.listed.at(status), axes)]
                )
        elif closed or (samples.status == CANDIDATE).any():
            found = self._from_table(samples, np.flatnonzero(samples.status == CANDIDATE))
        else:
            found = self._along_section(seed) if section else self._over_simplex()
        if not len(found.points):
            return found
        warped, taken = axes.space.warp(found.points), axes.space.warp(np.vstack(list(groups.values())))
        is_row = np.isin(np.arange(len(warped)), found.rows)
        allowed = is_row & self.limits.hold(found.points) & ~coincide(warped, taken)
        if not section and (new := allowed & ~_already_known(samples, found.points)).any():
            allowed = new
        clear = allowed & ~_near(axes, warped, axes.space.warp(groups[FAILED]))
        unmeasured = np.vstack([groups[PENDING], groups[FAILED]])
        return replace(found, allowed=clear if clear.sum() >= batch else allowed, unmeasured=unmeasured)

    def _from_table(self, source: Samples, rows: np.ndarray) -> Candidates:
        if len(source) > MAX_CANDIDATES:
            raise source.error(
                f"the candidates are over the limit of {MAX_CANDIDATES:,}. Use a coarser grid."
            )
        axes = self.samples.axes
        points = source.axes.translated(source.points, axes)
        frame = source.axes.frame(source.points) if source.origin is None else source.origin.typed()
        # A cell such as `bal.` or `1.2 GPa` is written as the number that it was read as.
        rewritten = [
            c for c in source.axes.columns if c and (self.limits.steps or frame[c].dtype.kind not in "fiu")
        ]
        if self.limits.steps and len(points):
            points = self.limits.snap(axes, points)
        if rewritten:
            numbers = source.axes.frame(axes.translated(points, source.axes))
            frame = frame.assign(**{column: numbers[column].to_numpy() for column in rewritten})
        frame = frame.drop(columns=source.reading.having("label", "property", IN_PHASE, PHASE_FRACTION)).iloc[
            rows
        ]
        return Candidates(points, np.zeros(len(points), bool), points[:0], rows, frame, source)

    def _grid(self, points: np.ndarray, frame: pd.DataFrame, notes: tuple[str, ...] = ()) -> Candidates:
        order = [use.column for use in self.samples.reading.columns if use.column in frame] or list(frame)
        return replace(Candidates.of(points), frame=frame[order], notes=notes)

    def _over_simplex(self) -> Candidates:
        axes, seen = self.samples.axes, self.samples.points
        every = np.vstack([seen, *(own.points for own in self.samples.published)])
        records = self.samples, *self.samples.published
        if axes.space.temperature and any(own.phases and 0 in own.phases.fraction for own in records):
            # A eutectic lies below the lowest liquidus that was measured, and a melting point above the rest.
            heat = axes.space.names.index(axes.space.temperature)
            ends = np.tile(every[0], (2, 1))
            ends[:, heat] = every[:, heat].min(), every[:, heat].max()
            ends[:, heat] = np.maximum(
                ends[:, heat] + np.array([-1, 1]) * (0.05 * np.ptp(ends[:, heat])).round(-1), 1
            )
            every = np.vstack([every, ends])
        ranges = _dilute_ranges(axes, seen if len(seen) else every, self.limits)
        notes = ()
        if ranges:
            spans = ", ".join(
                f"{axes.title(i)} 0 to {axes.to_value(i, high):g}" for i, (_, high) in ranges.items()
            )
            notes = (  # type: ignore[assignment]
                f"The alloys are dilute, so the candidates stay near them: {spans}. --range widens that.",
            )
        points = build_grid(axes, every, replace(self.limits, ranges=ranges | self.limits.ranges))
        return self._grid(points, axes.frame(points), notes)

    def _along_section(self, seed: int) -> Candidates:
        axes, seen, given = self.samples.axes, self.samples.points, self.limits.ranges
        ranges = {i: (column.min(), column.max()) for i, column in enumerate(seen.T[: axes.parts])}
        free = sorted(ranges.keys() - given.keys(), key=lambda i: (ranges[i][1], axes.space.names[i]))
        # Moving one component past its measured range needs another to give way.
        if free and (given.keys() & ranges.keys() or np.ptp(seen[:, : axes.parts].sum(1)) > 1e-6):
            ranges[free[-1]] = (0, 1)
        points = build_grid(axes, seen, replace(self.limits, ranges=ranges | given), fine=True)
        if not self.limits.steps and len(points) > MOST_UNASKED:
            order = row_order(points[:, np.argsort(axes.space.names)])
            points = points[np.sort(np.random.default_rng(seed).choice(order, MOST_UNASKED, replace=False))]
        return self._grid(points, _completed(self.samples, points))


def _already_known(samples: Samples, points: np.ndarray) -> np.ndarray:
    """Which points are pure substances, or lie on an edge or a face that published samples cover."""
    axes = samples.axes
    present = points[:, : axes.parts] > 0
    counts = np.array([len(set(elements_in(name))) for name in axes.space.components], int)
    is_substance = (counts > 0) | (np.array(axes.space.components) == BALANCE) & counts.any()
    known = present[:, is_substance].any(1) & (present.sum(1) == 1)
    if axes.parts > 2 and (counts > 1).all() and not (samples.measured.any() or samples.published):
        # Among oxides or salts, the first samples say most from inside, where each shows a whole triangle.
        known |= points[:, : axes.parts].min(1) < 0.36 / axes.parts
    for own in samples.published:
        faces, counts = np.unique(own.points[:, : axes.parts] > 0, axis=0, return_counts=True)
        # A table of that edge alone, or a fair number of samples on it.
        for face in [*faces[counts >= ON_EDGE], faces.any(0)]:
            known |= ~present[:, ~face].any(1) & (not face.all())
    return known


def _dilute_ranges(axes: Axes, seen: np.ndarray, limits: Limits) -> dict[int, tuple[float, float]]:
    """Ranges a little past the richest sample for each solute, if all the alloys are dilute."""
    amounts = seen[:, : axes.parts]
    if not amounts.size:
        return {}
    main = int(amounts.min(0).argmax())
    least = DILUTE if len(np.unique(amounts, axis=0)) > 2 else VERY_DILUTE
    richest = np.delete(amounts, main, 1).max(initial=0)
    if amounts[:, main].min() < least - 1e-9 or not richest or main in limits.ranges:
        return {}
    ranges = {}
    for i in sorted(set(range(axes.parts)) - {main} - limits.ranges.keys()):
        high = 1.25 * (amounts[:, i].max() or richest)
        step = limits.steps.get(i) or round_step(high / 10)
        ranges[i] = (0.0, min(float(units.significant(np.ceil(high / step - 1e-9) * step, 12)), 1.0))
    return ranges


def _completed(samples: Samples, points: np.ndarray) -> pd.DataFrame:
    """Grid points with the table's other components, along the section that the samples lie on."""
    axes, frame = samples.axes, samples.axes.frame(points)
    if samples.other_parts is None or None not in axes.columns:
        return frame
    (others, total), centre = samples.other_parts, samples.points.mean(0)
    slopes = np.linalg.lstsq(samples.points - centre, others - others.mean(), rcond=1e-9)[0]
    shares = np.maximum(others.mean().to_numpy() + (points - centre) @ slopes, 1e-12)
    left = np.maximum(total - axes.total * (1 - points[:, axes.columns.index(None)]), 0)
    filled = (shares * (left / shares.sum(1))[:, None]).round(4 if total < 2 else 2)
    filled[np.arange(len(filled)), filled.argmax(1)] += left - filled.sum(1)
    return frame.assign(**dict(zip(others, filled.round(10).T, strict=True)))


def _near(axes: Axes, points: np.ndarray, failed: np.ndarray) -> np.ndarray:
    reach = np.ptp(points, axis=0) * np.where(np.arange(points.shape[1]) < axes.parts, *KEEP_AWAY) + 1e-12
    near = np.zeros(len(points), bool)
    for point in np.unique(failed, axis=0):
        near |= (np.abs(points - point) <= reach).all(1)
    return near


def coincide(candidates: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which candidates repeat one of `points`, to the digits that people type, or an earlier candidate.

    Rows are sorted along one oblique direction, so that each point is compared with a few candidates only.
    """
    columns = np.ascontiguousarray(candidates.T)
    span = np.ptp(columns, axis=1)
    tolerance = 6e-4 * span + 1e-9
    direction = np.where(span > 0, np.sqrt(_PRIMES[: len(span)]) / tolerance, 0)
    along = (columns * direction[:, None]).sum(0)
    order = np.argsort(along)
    along = along[order]
    repeated = np.zeros(len(candidates), bool)
    if (np.diff(along) == 0).any():
        repeated = pd.DataFrame(candidates).duplicated().to_numpy(copy=True)

    reach = direction @ tolerance
    start, stop = (np.searchsorted(along, points @ direction + offset) for offset in (-reach, reach + 1e-9))
    owner = np.repeat(np.arange(len(points)), stop - start)
    near = order[np.arange(len(owner)) - (np.cumsum(stop - start) - stop)[owner]]
    # Trace amounts are told apart by their ratio.
    allowed = np.minimum(tolerance, 0.02 * np.abs(points[owner]) + 1e-9)
    repeated[near[(np.abs(candidates[near] - points[owner]) <= allowed).all(1)]] = True
    return repeated
