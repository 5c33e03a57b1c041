"""One region's posterior over planes: scan for them, and fit the smooth function that they part, in turn."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from jaxphase.boundary.location import STRAY_END
from jaxphase.boundary.planes.directions import Planes, PlaneSearch
from jaxphase.boundary.planes.evidence import HINGE, JUMP, TILT
from jaxphase.boundary.smooth import Readings, fit_robustly, fit_smooth, precision, stray_doubts
from jaxphase.boundary.tracing import branch, logsumexp, namespace, placeholder, repeat, select

_MOST_TURNS = 5
BEND, BEND_RATES = 0.02, (-5.0, 5.0)  # the prior odds of each smooth rise, and its rate


class Best(NamedTuple):
    """The median cell of the best direction in the best family: one column's planes, or the sloped ones."""

    normal: Any
    offset: Any
    is_sloped: Any
    is_kink: Any
    log_factor: Any

    @classmethod
    def of(cls, planes: Planes, square: int) -> "Best":
        xp, mass = namespace(planes), planes.mass()
        rows = mass.sum(1)
        is_sloped = rows[square:].sum() > rows[:square].max()
        row = xp.where((np.arange(len(rows)) >= square) == is_sloped, rows, -1).argmax()
        cell = xp.sum(xp.cumsum(mass[row]) < rows[row] / 2)
        offset = (planes.edges[row, cell] + planes.edges[row, cell + 1]) / 2
        return cls(
            planes.normals[row], offset, is_sloped, planes.kink[row, cell] > 0.5, planes.log_factor[row, cell]
        )

    def height(self, x: Any) -> Any:
        return x @ self.normal - self.offset

    def regressors(self, data: Readings) -> tuple[Any, Any]:
        """The jump's size and tilt along the plane; and the same beyond the plane, with the hinge last."""
        xp, height, mask = namespace(data), self.height(data.x), data.mask
        span = height.max(where=mask, initial=-np.inf) - height.min(where=mask, initial=np.inf) + 1e-12
        along = data.x - data.x.mean(0, where=mask[:, None])
        along -= xp.outer(along @ self.normal, self.normal)
        jump = xp.column_stack([xp.full(len(mask), JUMP), TILT * along]) * (mask & ~self.is_kink)[:, None]
        hinge = xp.where(self.is_kink, HINGE, TILT) * height / span
        return jump, xp.column_stack([jump, hinge]) * (mask & (height > 0))[:, None]

    def bends(self, data: Readings, rate: float) -> Any:
        """Smooth rivals of the regressors: a rise that grows by e^`rate` across the plane, and its tilts."""
        xp, height, mask = namespace(data), np.sign(rate) * self.height(data.x), data.mask
        top, bottom = height.max(where=mask, initial=-np.inf), height.min(where=mask, initial=np.inf)
        rise = mask * xp.exp(abs(rate) * xp.minimum(height - top, 0) / (top - bottom + 1e-12))
        tilts = rise[:, None] * (data.x - data.x.mean(0, where=mask[:, None]))
        return HINGE * xp.column_stack([rise, rise**2, tilts])


class Start(NamedTuple):
    """What a scan takes from the fit before it."""

    scales: Any
    doubts: Any
    profile: Any  # the jump's relative size near each reading
    hint: Any  # a normal


class Attempt(NamedTuple):
    """One scan, and the fit with its best plane. The log evidence is -inf if no plane can part the region."""

    planes: Planes
    best: Best
    log_evidence: Any
    next: Start


def least_on_a_side(rows: Any) -> Any:
    """The readings that a table's first plane must leave on each side."""
    return namespace(rows).clip(rows // 8, 1, 3)


def improve(search: PlaneSearch, data: Readings, start: Start) -> Attempt:
    """Scan for planes under one smooth function, and fit the function again with the best of them in it."""
    xp, data = namespace(data), data._replace(doubt=start.doubts)
    planes = search.run(precision(start.scales, data), data, start.profile, start.hint)
    best = Best.of(planes, len(search.frame.varying))
    jump, basis = best.regressors(data)
    fit, doubts = fit_robustly(data, start.scales, basis)
    size = jump @ (basis[:, :-1].T @ (fit.residual / (fit.spread**2 + doubts)))
    profile = xp.where(size.any(), size / xp.sqrt((size**2).mean(where=data.mask) + 1e-30), data.mask)
    # The fit weighs the best plane; the scan adds how much of the prior does about as well.
    evidence = fit.log_evidence + logsumexp(planes.log_odds) - best.log_factor
    return Attempt(planes, best, evidence, Start(fit.scales, doubts, profile, best.normal))


class _Turn(NamedTuple):
    start: Start
    found: Attempt
    score: Any
    above: Any
    number: Any
    done: Any


def examine(search: PlaneSearch, data: Readings) -> tuple[Attempt, Any]:
    """The last attempt, and the log Bayes factor of any plane against a smooth function."""
    xp, smooth, rows = namespace(data), fit_smooth(data), data.mask.sum()
    ones, columns = data.mask.astype(float), data.x.shape[1]
    first = Start(
        smooth.scales, stray_doubts(smooth.residual, 1.5 * smooth.spread, data.mask), ones, xp.zeros(columns)
    )
    # The smooth fit may have bent round a jump already, so a stiff function gives a second start.
    stiff = first._replace(scales=np.log([0.3, 0.25] + [1.0] * columns), doubts=0 * ones)

    def turn(last: _Turn) -> _Turn:
        """Try both starts, and then improve on the better until its plane parts the same readings."""
        tried, number = improve(search, data, last.start), last.number + 1
        score = tried.log_evidence + np.log(STRAY_END) * xp.sum(tried.next.doubts > 0.1)
        found = select(
            (number == 1) | (score > xp.where(number == 2, last.score, -xp.inf)), tried, last.found
        )
        above = data.mask & (found.best.height(data.x) > 0)
        changed = xp.sum(above != last.above)
        settled = (number > 2) & (xp.minimum(changed, rows - changed) <= rows // 100)
        hopeless = (found.log_evidence < smooth.log_evidence - 4) & ~found.next.doubts.any()
        done = (number > 1) & (settled | hopeless | (number == _MOST_TURNS))
        return _Turn(select(number == 1, stiff, found.next), found, score, above, number, done)

    blank = placeholder(partial(improve, search), data, first)
    found = repeat(turn, _Turn(first, blank, ones[0], data.mask, 0, False)).found
    # Each model is judged at its own best scales, with the same readings in doubt.
    doubts = found.next.doubts
    rival = branch(
        doubts.any(), lambda: fit_smooth(data._replace(doubt=doubts), smooth.scales), lambda: smooth
    )

    # A surface that steepens towards one side is smooth too, though no stationary process fits it well.
    def or_bent() -> Any:
        doubted = data._replace(doubt=doubts)
        fits = [fit_smooth(doubted, found.next.scales, found.best.bends(data, rate)) for rate in BEND_RATES]
        return logsumexp(xp.stack([rival.log_evidence, *(fit.log_evidence + np.log(BEND) for fit in fits)]))

    is_likely = found.log_evidence > rival.log_evidence - 1
    return found, found.log_evidence - branch(is_likely, or_bent, lambda: rival.log_evidence)
