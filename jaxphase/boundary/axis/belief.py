"""What one scan says of a transition: how likely it is, where it lies, and where to look more closely."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from jaxphase.boundary.axis import shapes
from jaxphase.boundary.axis.bins import Bins
from jaxphase.boundary.axis.evidence import Scan, Shape
from jaxphase.boundary.axis.grid import ALL_WIDTHS, Grid, View
from jaxphase.boundary.axis.shapes import KINDS, ROW_KIND, ROW_PLACE, WIDTHS
from jaxphase.boundary.tracing import namespace

DRAWS = 256
_LEVELS = ((np.arange(DRAWS) + 0.5) / DRAWS).astype(np.float32)
# Evenly spread numbers on (0, 1), two for each draw.
_SPREAD = ((np.arange(1, DRAWS + 1) * np.array([[0.7548776662], [0.5698402910]])) % 1).astype(np.float32)
_OF_KIND = np.arange(len(KINDS))[:, None] == ROW_KIND
RAMP_WIDTH = np.pi / 2  # of the ramp whose slope has the spread of a logistic step of width one
MOST_CAUTION = 9.0  # beyond this the grid would not resolve the posterior
LOPSIDED = 0.1  # how far the centres of two shapes that fit alike differ, over the half width and the skew
TANGENT = 0.03  # how far two analysts' onsets differ, over the width


class Belief(NamedTuple):
    shape: Shape
    view: View
    """For the next scan of this transition."""
    is_settled: Bool[Any, ""]
    """Whether the grid was fine enough."""
    log_odds: Float[Any, " 3"]
    """Against nothing there: of a boundary, a bend and a stray."""
    is_pair: Bool[Any, ""]
    kinds: Float[Any, " kinds"]
    """The chance of each kind of shape. This and the draws suppose that it is a boundary."""
    draws: Float[Any, "3 draws"]
    """Of the centre, the onset and the end."""

    @property
    def log_exists(self) -> Any:
        xp = namespace(self.log_odds)
        return xp.logaddexp(self.log_odds[..., 0], xp.logaddexp(self.log_odds[..., 1], self.log_odds[..., 2]))

    @property
    def is_boundary(self) -> Any:
        return self.log_odds.argmax(-1) == 0


def _draw(grid: Grid, mass: Float[Any, "rows cells"]) -> tuple[Any, Any, Any]:
    """Stratified draws of the row, the centre and the width."""
    xp, by_cell = namespace(mass), mass.sum(0)
    ends = xp.cumsum(by_cell)
    level = _LEVELS * ends[-1]
    cell = xp.searchsorted(ends, level).clip(0, len(ends) - 1)
    within = ((ends[cell] - level) / (by_cell[cell] + 1e-30)).clip(0, 1)
    row = (xp.cumsum(mass[:, cell], axis=0) < _SPREAD[0] * by_cell[cell]).sum(0).clip(0, len(mass) - 1)
    centre = grid.upper[cell] - within * (grid.upper - grid.lower)[cell]
    return row, centre, grid.widths[row] * xp.exp(grid.ratio[row] * (_SPREAD[1] - 0.5))


def _closer_widths(grid: Grid, view: View, log_rows: Any) -> Any:
    """For each kind, the range of its likely widths. It grows past an end that is among the likeliest."""
    xp, own = namespace(log_rows), _OF_KIND & (ROW_PLACE >= 0)
    logs = xp.where(own, log_rows, -np.inf)
    logs = logs - logs.max(1, keepdims=True)
    first, last = xp.where(logs > -6, ROW_PLACE, 99).min(1), xp.where(logs > -6, ROW_PLACE, -1).max(1)
    at_low, at_high = (
        ((logs > -1.5) & end).any(1) for end in (ROW_PLACE == 0, WIDTHS[ROW_KIND] - 1 == ROW_PLACE)
    )
    low, high = view.widths.T
    ratio = (high - low) / WIDTHS
    high = xp.minimum(low + ratio * (last + 1.3 + 2.5 * at_high), ALL_WIDTHS[:, 1])
    low = xp.maximum(low + ratio * (first - 0.3 - 2.5 * at_low), ALL_WIDTHS[:, 0] - 4)
    return xp.stack([low, high], axis=1)


def believe(bins: Bins, grid: Grid, view: View, scan: Scan, last: Shape) -> Belief:
    """`last` is the shape that the scan started from."""
    xp = namespace(grid, scan)
    is_tried = grid.odds > 1e-20
    factor = xp.where(is_tried, scan.log_factor, -1e4)
    weights = xp.stack([grid.boundary, grid.bend, grid.stray])
    tops = xp.where(weights > 1e-20, factor, -1e4).max(axis=(1, 2), keepdims=True)
    masses = weights * xp.exp(xp.minimum(factor - tops, 0))
    log_odds = xp.log(masses.sum(axis=(1, 2)) + 1e-30) + tops.ravel()
    mass = (masses * xp.exp(tops - tops.max())).sum(0)
    mass = mass / (mass.sum() + 1e-30)

    row, centre, width = _draw(grid, mass)
    low, middle, high = centre[np.array([DRAWS // 20, DRAWS // 2, -1 - DRAWS // 20])]
    is_best = xp.asarray(ROW_KIND)[row] == scan.best.kind
    centre_sd, width_sd = (
        xp.sqrt((is_best * (drawn - best) ** 2).sum() / xp.maximum(is_best.sum(), 1))
        for drawn, best in ((centre, scan.best.centre), (width, scan.best.width))
    )
    row_tops = factor.max(1)
    log_rows = row_tops + xp.log((grid.odds * xp.exp(factor - row_tops[:, None])).sum(1) + 1e-30)
    closer = View(middle, (high - low) / 2 + 1e-7, _closer_widths(grid, view, log_rows))
    rows = mass.sum(1) * (ROW_PLACE >= 0) * (grid.ratio > 0.02)
    is_settled = (
        (mass.sum(0)[1:-1].max() < 0.3) & (rows.max() < 0.55) & (abs(scan.best.skew - last.skew) < 0.08)
    )
    # The bins about a sharp step must hold one site each.
    blur = xp.where(
        abs(xp.searchsorted(bins.x, middle) - 0.5 - np.arange(len(bins.x))) < 2, bins.blur, 0
    ).max()
    is_settled = is_settled & (
        (scan.best.kind != shapes.STEP) | (blur <= scan.best.width / 4 + (high - low) / 8)
    )

    # With hardly a reading on it, a wide step cannot be told from a ramp, and is reported as one.
    is_sparse = (
        (ROW_KIND == shapes.STEP) & (grid.widths > shapes.LEAST_PAIR) & (grid.widths * bins.count.sum() < 3)
    )
    paired = (shapes.is_pair(ROW_KIND, grid.widths) | is_sparse)[:, None]
    is_pair = (masses[0] * paired).sum() > masses[0].sum() / 2
    own = masses[0] * (paired == is_pair)
    # The allowance for misfit decides what is there. The place is as sure as the fit that is left is good.
    own = own * xp.exp(
        (scan.caution.clip(1, MOST_CAUTION) - 1)
        * (factor - xp.where(own > 1e-20, factor, -1e4).max()).clip(-80, 0)
    )
    row, centre, width = _draw(grid, own)
    kind = xp.asarray(ROW_KIND)[row]
    # A peak's skew moves both its feet. A step's leaves the tangent at its half height where it was.
    jitter = 12**0.5 * (_SPREAD[::-1, ::-1] - 0.5)
    lean = (kind == shapes.PEAK) * 0.7 * (scan.best.skew + (scan.skew_sd + 0.04) * jitter[0]) + (
        kind != shapes.RAMP
    ) * 2 * TANGENT * jitter[1]
    width = width * ~shapes.is_one_sided(kind) * xp.where(is_sparse[row], RAMP_WIDTH, 1)
    draws = centre + width / 2 * xp.stack([LOPSIDED * scan.best.skew * jitter[1], lean - 1, lean + 1])
    kinds = _OF_KIND @ own.sum(1) / (own.sum() + 1e-30)
    shape = scan.best._replace(centre_sd=centre_sd, width_sd=width_sd)
    return Belief(shape, closer, is_settled, log_odds, is_pair, kinds, draws)
