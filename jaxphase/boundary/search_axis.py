"""Search one axis for any number of boundaries: add them greedily, then weigh each given the others."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import logsumexp
from jaxtyping import Array
from scipy.special import expit

from jaxphase.boundary.location import Guesses, Posterior, cell_edges, prior_mass, summarise
from jaxphase.boundary.posterior import STRAY_END, Evidence, evidence, log_odds, log_smooth
from jaxphase.boundary.ramps import ramp_evidence
from jaxphase.boundary.series import Series, prepare
from jaxphase.boundary.sides import Interface
from jaxphase.boundary.unit_cube import ScaledData
from jaxphase.runtime.padding import bucket, pad

MAX_BOUNDARIES = 7
# Prior odds of one more boundary, over the whole range.
FURTHER = 0.5
# Prior odds of a ramp; and the log odds of a jump beyond which none is looked for.
RAMP, DECISIVE = 0.08, 6.0


class _Weighed(NamedTuple):
    series: Series
    edges: Array
    evidence: Evidence
    doubt: Array


@jax.jit
def _weigh(x: Array, y: Array, mask: Array, guesses: Guesses, interfaces: Array) -> _Weighed:
    series = prepare(x, y, mask)
    edges = cell_edges(series.x, guesses)
    return _Weighed(
        series,
        edges,
        evidence(series, edges, interfaces),
        jnp.zeros_like(y).at[series.order].set(series.doubt),
    )


@jax.jit
def _between(weighed: _Weighed, guesses: Guesses, ends: Array) -> tuple[Posterior, Array]:
    """One segment's posterior; and its row at either end of the axis, if that is best taken as a stray."""
    series, edges, found, _ = weighed
    middle, last = (edges[:-1] + edges[1:]) / 2, series.mask.sum() - 1
    alone, inside = (ends[0] < 0) & (ends[1] > 1), (middle > ends[0]) & (middle <= ends[1])
    # Beside another boundary, one reading cannot be told from a stray.
    within = inside & (alone | (found.support > 1))
    prior = prior_mass(edges, guesses) * jnp.where(alone | (guesses.width > 0).any(), 1, FURTHER)
    posterior = summarise(edges, log_odds(found, edges, prior, within), found.kink, guesses)
    lone = (
        inside
        & (found.support == 1)
        & (jnp.diff(edges) > 0)
        & jnp.stack([middle < series.x[1], middle > series.x[last - 1]])
    )
    stray = jnp.max(jnp.where(lone, found.boundary, -jnp.inf), axis=1) + jnp.log(STRAY_END)
    rest = jnp.maximum(log_smooth(found, edges, within), 0) + jax.nn.softplus(posterior.log_odds)
    return posterior, jnp.where(~alone & (stray.max() > rest), series.order[stray.argmax() * last], -1)


@jax.jit
def _knees(weighed: _Weighed, guesses: Guesses) -> list[Posterior]:
    series, fine, found, _ = weighed
    edges = jnp.linspace(0, 1, 49, dtype=fine.dtype)
    smooth = found.whole[0] + log_smooth(found, fine, fine[1:] >= 0)
    odds = ramp_evidence(series, edges, guesses) + jnp.log(RAMP) - smooth
    return [summarise(edges, logsumexp(odds, axis), jnp.ones_like(edges[1:]), guesses) for axis in (1, 0)]


def _with_odds(known: Posterior, odds: Any) -> Posterior:
    return known._replace(log_odds=odds, probability=expit(odds))


class _Search:
    """Single precision is enough for the filters, and faster."""

    def __init__(self, scaled: ScaledData, column: int) -> None:
        self.scaled, self.column = scaled, column
        size = bucket(len(scaled.y), 32, steps=1)
        self.x, self.y = (pad(part.astype(np.float32), size) for part in (scaled.x[:, column], scaled.y))
        self.mask = np.arange(size) < len(scaled.y)

    def further(self, given: list[Posterior], only: int | None = None) -> Posterior:
        """The likeliest further boundary in the segments that the sorted `given` leave, or in `only` one."""
        interfaces = [float(known.location) for known in given]
        guesses = Guesses(*np.array(self.scaled.guesses(self.column, interfaces), np.float32))
        buffer = pad(np.array(interfaces, np.float32), MAX_BOUNDARIES, 2)
        weighed = _weigh(self.x, self.y, self.mask, guesses, buffer)
        self.doubt = weighed.doubt
        if not given:
            self.whole = weighed, guesses
        ends = np.array([-1, *interfaces, 2], np.float32)
        wanted = range(len(interfaces) + 1) if only is None else [only]
        answers = [_between(weighed, guesses, ends[i : i + 2]) for i in wanted]
        self.stray_end = max(int(row) for _, row in answers)
        return Posterior._make(map(np.asarray, max((p for p, _ in answers), key=lambda p: float(p.log_odds))))

    def settle(self, found: list[Posterior]) -> list[Posterior]:
        """Weigh each boundary given the others, weakest first, and drop any that they make unlikely."""
        for _ in range(2):
            for old in sorted(found, key=lambda known: known.log_odds):
                place = next(i for i, known in enumerate(found) if known is old)
                others = found[:place] + found[place + 1 :]
                new = self.further(others, place)
                found = others if others and not new.log_odds > 0 else [*others[:place], new, *others[place:]]
        return found if len(found) > 1 else [self.further([])]

    def run(self) -> list[Posterior]:
        found = self._without_stray_end()
        # The odds of all the boundaries against none. A ramp's two knees may be likely only together.
        joint = float(found[0].log_odds)
        for _ in range(MAX_BOUNDARIES - 1):
            best = self.further(found)
            if self.stray_end >= 0 and joint > 0 and self._can_spare():
                self.mask = self.mask & (np.arange(len(self.mask)) != self.stray_end)
                return self.run()
            if not best.log_odds + min(joint, 0) > 0:
                break
            count, joint = len(found), joint + float(best.log_odds)
            found = self.settle(sorted([*found, best], key=lambda known: known.location))
            if len(found) <= count:
                break
        found = [_with_odds(known, min(float(known.log_odds), joint)) for known in found]
        unsure = min(known.log_odds for known in found) < DECISIVE
        if len(found) <= 2 and (unsure or (len(found) == 1 and found[0].kink > 0.5)):
            return self._or_ramp(found, found[0].log_odds if len(found) == 1 else joint)
        return found

    def _or_ramp(self, found: list[Posterior], joint: float | Array) -> list[Posterior]:
        """A ramp's two knees, if they are clearly likelier than what was found."""
        knees = jax.tree.map(np.asarray, _knees(*self.whole))
        either = np.logaddexp(joint, knees[0].log_odds)
        if knees[0].log_odds > max(joint + 2, 0):
            conflict = knees[0].prior_conflict & knees[1].prior_conflict
            return [_with_odds(knee, either)._replace(prior_conflict=conflict) for knee in knees]
        return [_with_odds(found[0], either)] if len(found) == 1 else found

    def _can_spare(self) -> bool:
        """Whether one more end reading may be set aside."""
        return self.mask.sum() > max(6, len(self.scaled.y) - 3)

    def _without_stray_end(self) -> list[Posterior]:
        """The best single boundary. If it cuts off one end reading, that may be better taken as a stray."""
        found = self.further([])
        for side in (self.x <= found.location, self.x > found.location):
            if (side & self.mask).sum() == 1 and self._can_spare():
                kept, self.mask = self.mask, self.mask & ~side
                if self.further([]).log_odds > found.log_odds:
                    return self._without_stray_end()
                self.mask = kept
                return [self.further([])]
        return [found]


def search_along(scaled: ScaledData, column: int = 0) -> tuple[list[Interface], np.ndarray]:
    """The boundaries along one column, and the extra noise variance of each reading."""
    search = _Search(scaled, column)
    interfaces = [Interface(column, known) for known in search.run()]
    return interfaces, np.where(search.mask, search.doubt, 10.0)[: len(scaled.y)]
