"""Search several columns: grow a tree of planes, each fitted in turn with the surface that it parts."""

from dataclasses import dataclass, replace

import jax
import numpy as np
from scipy.special import logsumexp, softmax

from jaxphase.boundary.directions import Frame, Planes, PlaneSearch
from jaxphase.boundary.location import Guesses, summarise
from jaxphase.boundary.planes import HINGE, JUMP, TILT
from jaxphase.boundary.posterior import PRIOR_ODDS, STRAY_END
from jaxphase.boundary.region_fits import Surfaces, stray_doubts
from jaxphase.boundary.search_axis import FURTHER, MAX_BOUNDARIES
from jaxphase.boundary.sides import ABOVE, BELOW, DRAWS, LEVELS, Interface
from jaxphase.boundary.surface import precision

LEAST_TO_SPLIT = 12


@dataclass(frozen=True)
class _Best:
    """The likeliest cell of the likeliest family: one column's planes, or the sloped ones."""

    normal: np.ndarray
    offset: float
    is_sloped: bool
    is_kink: bool
    log_factor: float

    @classmethod
    def of(cls, planes: Planes, square: int) -> "_Best":
        rows = logsumexp(planes.log_odds, axis=1)
        is_sloped = len(rows) > square and logsumexp(rows[square:]) > rows[:square].max()
        row = square + rows[square:].argmax() if is_sloped else rows[:square].argmax()
        mass = np.cumsum(softmax(planes.log_odds[row]))
        cell = np.searchsorted(mass, 0.5)
        offset = planes.edges[row, cell : cell + 2].mean()
        return cls(
            planes.normals[row], offset, is_sloped, planes.kink[row, cell] > 0.5, planes.log_factor[row, cell]
        )

    def above(self, x: np.ndarray) -> np.ndarray:
        return x @ self.normal > self.offset

    def regressors(self, x: np.ndarray, span: float) -> tuple[np.ndarray, np.ndarray]:
        """The jump's size and tilt along the plane; and the same beyond the plane, with the hinge last."""
        height = x @ self.normal - self.offset
        along = x - x.mean(0)
        along -= np.outer(along @ self.normal, self.normal)
        jump = np.column_stack([np.full(len(x), JUMP), TILT * along]) * (not self.is_kink)
        hinge = (HINGE if self.is_kink else TILT) * height / span
        return jump, np.column_stack([jump, hinge]) * (height > 0)[:, None]


@dataclass(frozen=True)
class _Attempt:
    """A region's surface on the rows `used`, and the planes that led to it."""

    used: np.ndarray
    scales: np.ndarray
    doubts: np.ndarray
    profile: np.ndarray  # the jump's relative size near each row
    planes: Planes | None = None
    best: _Best | None = None
    log_evidence: float = -np.inf


def _improve(surfaces: Surfaces, search: PlaneSearch, last: _Attempt) -> _Attempt:
    """Scan for planes under one attempt's surface, and fit the surface again with the best of them in it."""
    used = last.used
    x, y = surfaces.scaled.x[used], surfaces.scaled.y[used]
    hints = [np.linalg.lstsq(x - x.mean(0), y, rcond=1e-3)[0], *([last.best.normal] if last.best else [])]
    data = surfaces.readings(used, last.doubts)
    planes = search.run(precision(last.scales, data)[0], data, last.profile, np.array(hints))
    if not np.isfinite(planes.log_odds).any():
        return last
    best = _Best.of(planes, len(search.frame.varying))
    jump, basis = best.regressors(x, np.ptp(search.frame.points @ best.normal))
    fit, doubts = surfaces.robust_fit(used, last.doubts, last.scales, basis)
    size = jump @ (basis[:, :-1].T @ (fit.residual / (fit.spread**2 + doubts)))
    profile = size / np.sqrt(np.mean(size**2)) if size.any() else np.ones(len(used))
    # The fit weighs the best plane; the scan adds how much of the prior does about as well.
    evidence = float(fit.log_evidence + logsumexp(planes.log_odds) - best.log_factor)
    return _Attempt(used, np.asarray(fit.scales), doubts, profile, planes, best, evidence)


def _examine(surfaces: Surfaces, search: PlaneSearch, rows: np.ndarray) -> tuple[Planes, _Best] | None:
    """One region's posterior over planes, as odds against a smooth surface. None if no plane can part it."""
    x, used = surfaces.scaled.x, surfaces.sample(rows)
    smooth, ones = surfaces.fit(used, np.zeros(len(used))), np.ones(len(used))
    # The smooth fit may have bent round a jump already, so a stiff surface gives a second start.
    starts = [
        _Attempt(used, np.asarray(smooth.scales), stray_doubts(smooth.residual, 1.5 * smooth.spread), ones),
        _Attempt(used, np.log([0.3, 0.25] + [1.0] * x.shape[1]), 0 * ones, ones),
    ]
    found = max(
        (_improve(surfaces, search, start) for start in starts),
        key=lambda tried: tried.log_evidence + np.log(STRAY_END) * np.sum(tried.doubts > 0.1),
    )
    for _ in range(3):
        if found.best is None or (found.log_evidence < smooth.log_evidence - 4 and not found.doubts.any()):
            break
        before, found = found.best.above(x[used]), _improve(surfaces, search, found)
        changed = np.sum(before != (found.best and found.best.above(x[used])))
        if min(changed, len(used) - changed) <= len(used) // 100:
            break
    # Each model is judged at its own best scales, with the same readings in doubt.
    rival = surfaces.fit(used, found.doubts, np.asarray(smooth.scales)) if found.doubts.any() else smooth
    odds = found.log_evidence - float(rival.log_evidence)
    if found.best and len(used) < len(rows) and odds > 0:
        nearest, half = (
            rows[np.argsort(np.abs(x[rows] @ found.best.normal - found.best.offset))],
            len(used) // 2,
        )
        used = np.sort(np.append(nearest[:half], surfaces.sample(nearest[half:], half)))
        found = replace(found, used=used, doubts=0 * ones, profile=ones)
        found = _improve(surfaces, search, _improve(surfaces, search, found))
    if found.planes is None or found.best is None:
        return None
    return found.planes._replace(
        log_odds=found.planes.log_odds - logsumexp(found.planes.log_odds) + odds
    ), found.best


def _as_interface(planes: Planes, best: _Best, frame: Frame, guesses: list[Guesses]) -> Interface:
    """Draw planes, and summarise where they cross the line along the best plane's own column."""
    column = int(frame.column(best.normal) if best.is_sloped else np.abs(best.normal).argmax())
    move, pivot = frame.moves[column], frame.points.mean(0)
    normal = best.normal * np.sign(best.normal @ move)
    height = frame.points @ best.normal - best.offset
    if not 0 < pivot[column] - height.mean() / (best.normal @ move) < 1:
        pivot = frame.points[np.argsort(np.abs(height))[: max(len(height) // 10, 3)]].mean(0)

    total = logsumexp(planes.log_odds)
    mass = np.exp(planes.log_odds - total)
    row, cell = np.unravel_index(np.searchsorted(np.cumsum(mass), LEVELS).clip(max=mass.size - 1), mass.shape)
    within = np.random.default_rng(0).uniform(size=DRAWS)
    offsets = planes.edges[row, cell] + within * np.diff(planes.edges)[row, cell]
    drawn = np.column_stack([planes.normals[row], offsets])
    drawn *= np.where(planes.normals[row] @ normal < 0, -1, 1)[:, None]

    rate = planes.normals @ move
    crossing = np.abs(rate) > 0.3 * abs(normal @ move)
    with np.errstate(all="ignore"):
        places = pivot[column] + (planes.edges - (planes.normals @ pivot)[:, None]) / rate[:, None]
    likely = places[row, cell + (within > 0.5)][crossing[row]]
    ends = np.quantile(likely, [0.02, 0.98]) + np.array([-0.01, 0.01]) if len(likely) else (0, 1)
    edges = np.sort(np.append(np.linspace(0, 1, 129), np.linspace(ends[0], ends[1], 192).clip(0, 1)))
    pooled = np.zeros(len(edges) - 1)
    for i in np.flatnonzero(crossing & (mass.sum(1) > 1e-6)):
        way = slice(None, None, 1 if rate[i] > 0 else -1)
        pooled += np.diff(np.interp(edges, places[i, way], np.pad(np.cumsum(mass[i, way]), (1, 0))))
    pooled = np.maximum(pooled, 1e-300)
    kink = np.full(len(pooled), np.sum(mass * planes.kink))
    posterior = jax.device_get(summarise(edges, total + np.log(pooled / pooled.sum()), kink, guesses[column]))
    if not best.is_sloped:
        return Interface(column, posterior, planes=drawn)
    alike = drawn[:, :-1] @ normal > 0.7
    normal = drawn[alike, :-1].mean(0) if alike.any() else normal
    return Interface(column, posterior, normal, pivot + (posterior.location - pivot[column]) * move, drawn)


def search_across(surfaces: Surfaces) -> list[Interface]:
    """The boundaries of a table of several columns, parents first. Call it within `float64()`."""
    scaled, random = surfaces.scaled, np.random.default_rng(surfaces.seed)
    interfaces: list[Interface] = []
    waiting: list[tuple[np.ndarray, tuple[int, int] | None]] = [(np.arange(len(scaled.y)), None)]
    while waiting and len(interfaces) < MAX_BOUNDARIES:
        rows, parent = waiting.pop(0)
        lineage, link = [], parent
        while link:
            lineage.append(interfaces[link[0]])
            link = lineage[-1].parent
        guesses = [
            scaled.guesses(j, [interface.location for interface in lineage if interface.column == j])
            for j in range(scaled.x.shape[1])
        ]
        frame = Frame.of(scaled.x[rows])
        if not len(frame.varying):
            continue
        least = 4 if parent else min(max(len(rows) // 8, 1), 3)
        if (found := _examine(surfaces, PlaneSearch(frame, guesses, least, random), rows)) is None:
            continue
        planes, best = found
        # The prior odds of a further boundary fall with the region's share of the table.
        shift = np.log(PRIOR_ODDS * (FURTHER * len(rows) / len(scaled.y) if parent else 1))
        interface = replace(
            _as_interface(planes._replace(log_odds=planes.log_odds + shift), best, frame, guesses),
            parent=parent,
        )
        if interface.probability > 0.5 or not parent:
            interfaces.append(interface)
        if interface.probability > 0.5:
            above = interface.above(scaled.x[rows])
            for side, part in ((BELOW, rows[~above]), (ABOVE, rows[above])):
                if len(part) >= LEAST_TO_SPLIT:
                    waiting.append((part, (len(interfaces) - 1, side)))
    return interfaces
