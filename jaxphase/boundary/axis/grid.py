"""The centres and widths that one scan tries, their priors, and which of them are boundaries.

A transition is a boundary when it is narrow, and has a baseline on each side. The others are bends of the
baseline, or stray readings. They are fitted all the same, so that nothing narrow has to stand in for them.
"""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from jaxphase.boundary.axis import shapes
from jaxphase.boundary.axis.bins import Bins
from jaxphase.boundary.axis.evidence import Shape
from jaxphase.boundary.axis.shapes import ROW_KIND, ROW_PLACE, TABLE, WIDTHS, Kind
from jaxphase.boundary.location import FURTHER, STRAY_END, Guesses, prior_below
from jaxphase.boundary.tracing import namespace

CLOSE = 30  # the edges of cells that are placed about the transition in view
STEEP_END = 0.1  # the prior odds that the baseline steepens into one end, as a root or a saturation does
BEND = 0.15  # the prior odds of a wide step or kink, over what its width alone would give it
CORNER = 0.02  # no kink is sought this near another boundary, whose shape it would only touch up
SPIKE = 2.0  # a peak whose base spans fewer gaps between sites than this is a stray
ALL_WIDTHS = np.log(np.stack([TABLE.least, TABLE.most], axis=1))
_ROWS: Any = Kind._make(column[ROW_KIND, None] for column in TABLE)
_KIND = ROW_KIND[:, None]
_IS_JUMP = (_KIND == shapes.STEP) & (ROW_PLACE[:, None] < 0)


class View(NamedTuple):
    """Where a scan looks most closely."""

    centre: Float[Any, ""]
    reach: Float[Any, ""]
    widths: Float[Any, "kinds 2"]
    """For each kind of shape, a range of log widths."""


class Range(NamedTuple):
    """The measured part of the unit interval. The search's own coordinate runs from 0 to 1 across it."""

    low: Float[Any, ""]
    span: Float[Any, ""]

    def to_unit(self, x: Any) -> Any:
        return self.low + self.span * x

    def from_unit(self, unit: Any) -> Any:
        return (unit - self.low) / self.span


class Grid(NamedTuple):
    lower: Float[Any, " cells"]
    upper: Float[Any, " cells"]
    widths: Float[Any, " rows"]
    ratio: Float[Any, " rows"]
    """The logarithm of the ratio between neighbouring widths."""
    boundary: Float[Any, "rows cells"]
    """The prior odds of each shape as a boundary; and below, as a bend and as a stray."""
    bend: Float[Any, "rows cells"]
    stray: Float[Any, "rows cells"]

    @property
    def centres(self) -> Float[Any, " cells"]:
        return (self.lower + self.upper) / 2

    @property
    def odds(self) -> Float[Any, "rows cells"]:
        return self.boundary + self.bend + self.stray


def _cells(bins: Bins, view: View, measured: Range) -> tuple[Any, Any]:
    """Cells between the bins, finer in the view. The first and last are the two ends of the readings."""
    xp, slot, used = namespace(bins, view), np.arange(len(bins.x)), bins.count > 0
    ends = measured.from_unit(np.array([0.0, 1.0]))
    spare = (slot - used.sum() + 0.5) / xp.maximum((~used).sum(), 1)
    close = view.centre + view.reach * np.sinh(np.linspace(-2.5, 2.5, CLOSE - 1)) / 2
    edges = xp.sort(xp.concatenate([ends, xp.where(used, bins.x, spare), close]).clip(*ends))
    return tuple(xp.concatenate([np.zeros(1), part, np.ones(1)]) for part in (edges[:-1], edges[1:]))


def _widths(view: View) -> tuple[Any, Any, Any]:
    """Each row's width, the log ratio of widths that it stands for, and its prior weight."""
    xp, (low, high) = namespace(view), view.widths[ROW_KIND].T
    ratio = (high - low) / WIDTHS[ROW_KIND]
    logs, is_sharp = low + ratio * (ROW_PLACE + 0.5), ROW_PLACE < 0
    least, most = ALL_WIDTHS[ROW_KIND].T
    # The prior is even in the log width, and fades below the first scan's range.
    share = (1 - _ROWS.sharp[:, 0]) * ratio / (most - least) * xp.exp(xp.minimum(logs - least, 0) / 2)
    # A wide step is more often a two-phase field, with a start and a finish.
    share = share * xp.where(
        ROW_KIND == shapes.STEP, 0.15 + 0.85 / (1 + xp.exp(6 * (logs - np.log(0.12)))), 1
    )
    weight = _ROWS.weight[:, 0] * xp.where(is_sharp, _ROWS.sharp[:, 0], share)
    return xp.where(is_sharp, 0, xp.exp(logs)), ratio, weight


def _below(bins: Bins, at: Any) -> Any:
    """The number of sites below `at`."""
    xp = namespace(bins, at)
    return xp.append(0, xp.cumsum(bins.count))[xp.searchsorted(bins.x, at)]


def _places(edges: Any, width: Any, guesses: Guesses) -> tuple[Any, Any]:
    """The prior on a centre, and on that of a pair, of whose ends a guess may be either.

    All lengths are on the unit interval.
    """
    xp, rows = namespace(edges, width, guesses), np.flatnonzero(np.isin(ROW_KIND, shapes.PAIRS))
    knees = edges + width[rows] * np.array([-0.5, 0.5])[:, None, None]
    single, paired = xp.diff(prior_below(edges, guesses)), xp.diff(prior_below(knees, guesses)).mean(0)
    each = paired[(np.arange(len(ROW_KIND)) - rows[0]).clip(0, len(rows) - 1)]
    return xp.pad(single.clip(0), 1), xp.pad(each.clip(0), ((0, 0), (1, 1)))


def _narrowness(centre: Any, width: Any, is_pair: Any, outside: Any) -> Float[Any, "rows cells"]:
    """The chance that a shape is a boundary and not a bend, with `outside` sites on its emptier side."""
    xp = namespace(centre, width)
    room, flat = xp.minimum(centre, 1 - centre), xp.where(_KIND == shapes.START, centre, 1 - centre)
    # A shape needs a baseline beyond its ends, and a kink a longer one, to show two slopes.
    margin = 2 * (room / (width + 1e-9) - xp.where(_KIND == shapes.KINK, 0.8, 0.4))
    narrow = xp.where(is_pair, 1, margin.clip(0, 1)) / (1 + (width / _ROWS.narrow) ** 12)
    narrow = xp.where(shapes.is_one_sided(_KIND), (width == 0) | (outside > 2) & (flat > 0.06), narrow)
    return xp.where(room < 0, 1, narrow)


def _is_free(bins: Bins, centre: Any, found: Shape, taken: Any) -> Bool[Any, "rows cells"]:
    """No boundary is centred within another, and two sites lie between any two."""
    xp, taken = namespace(bins, centre), taken[:, None]
    reach = found.width / 2 * ~shapes.is_one_sided(found.kind)
    reach = xp.maximum(reach, CORNER * ~shapes.has_height(found.kind))[:, None]
    apart = abs(centre - (found.centre + found.skew * found.width / 2)[:, None])
    is_within = (apart < reach) | (abs(_below(bins, centre) - _below(bins, found.centre)[:, None]) < 2)
    is_beside = (taken & (apart < reach + CORNER)).any(0) & ~shapes.has_height(_KIND)
    return ~((taken & is_within).any(0) | is_beside)


def lay_out(
    bins: Bins, view: View, measured: Range, guesses: Guesses, found: Shape, taken: Bool[Any, " slots"]
) -> Grid:
    """The grid of a scan beside the shapes of `found`, of which those that are `taken` are boundaries."""
    xp = namespace(bins, view, guesses)
    (lower, upper), (widths, ratio, weight) = _cells(bins, view, measured), _widths(view)
    centre, width, sites = (lower + upper) / 2, widths[:, None], bins.count.sum()
    even, is_pair = (upper - lower) * measured.span, shapes.is_pair(_KIND, width)
    half = xp.where(shapes.is_one_sided(_KIND), 0, width / 2)
    start, at, stop = (_below(bins, place) for place in (centre - half, centre, centre + half))
    outside = xp.minimum(start, sites - stop)
    # Each of a pair's three parts needs two sites.
    is_seen = ~is_pair | (outside > 1) & (stop - start > 1)
    odds = weight[:, None] * _is_free(bins, centre, found, taken) * is_seen
    narrow = _narrowness(centre, width, is_pair, outside)

    counted = xp.cumsum(bins.count) - bins.count / 2
    spanned = xp.interp(centre + half, bins.x, counted) - xp.interp(centre - half, bins.x, counted)
    is_spike = (_KIND == shapes.PEAK) & (spanned < SPIKE)
    is_lone = xp.minimum(at, sites - at) == 1
    side = xp.where(at == 1, (even * (at == 1)).sum(), (even * is_lone * (at > 1)).sum())
    stray = odds * even * is_spike * (stop > start) + STRAY_END * _IS_JUMP * is_lone * even / (side + 1e-9)

    single, paired = _places(
        measured.to_unit(xp.append(lower[1:-1], upper[-2])), measured.span * width, guesses
    )
    further = xp.where(taken.any() & ~(guesses.width > 0).any(), FURTHER, 1)
    # Beside another boundary, one reading at an end cannot be told from a stray.
    is_doubtful = is_spike | is_lone & taken.any() & (_KIND != shapes.PEAK)
    boundary = odds * further * xp.where(is_pair, paired, single) * narrow * ~is_doubtful

    cell = np.arange(len(centre))
    is_end = (_KIND == shapes.START) & (cell == 0) | (_KIND == shapes.FINISH) & (cell == cell[-1])
    steep = STEEP_END * is_end * ratio[:, None] / 3 * (width * sites).clip(0, 1) ** 2
    bend = xp.where(_KIND == shapes.PEAK, 1, BEND) * odds * even * (1 - narrow) * ~is_spike + steep
    return Grid(lower, upper, widths, ratio, boundary, bend, stray)
