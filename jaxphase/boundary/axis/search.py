"""Search one axis for any number of boundaries: add them greedily, then weigh each given the others.

Every stage needs the same evidence, for other readings or other given boundaries. So the search is a state
machine on fixed buffers: each turn calls `_weigh`, which is compiled once, and the stage's rule decides what
the next turn weighs. The ramp's kernel is apart, so that a table with a clear jump never compiles it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jax.nn import logsumexp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxphase.boundary.axis.evidence import evidence, log_odds, log_smooth
from jaxphase.boundary.axis.ramps import ramp_knees
from jaxphase.boundary.axis.series import Series, prepare
from jaxphase.boundary.location import (
    FURTHER,
    MAX_BOUNDARIES,
    STRAY_END,
    Guesses,
    Posterior,
    as_guesses,
    cell_edges,
    prior_mass,
    strongest_first,
    summarise,
)
from jaxphase.boundary.response import Scale, on_own_scale
from jaxphase.boundary.tracing import branch, fetch, namespace, placeholder, repeat, select

DECISIVE = 6.0  # the log odds of a jump beyond which no ramp is looked for
# Extra variances: above which a reading counts as stray, and of an end reading that is set aside.
STRAY, SET_ASIDE = 0.25, 10.0
_BEGIN, _ADD, _SETTLE, _END = range(4)
# Room for every boundary, the best single one, and this turn's.
_SLOTS = MAX_BOUNDARIES + 2


class Found(NamedTuple):
    """All that a search of one axis finds."""

    boundaries: Posterior
    """Stacked in order of location. The slots after the first `size` have a probability of zero."""
    size: Int[Array, ""]
    doubt: Float[Any, " n"]
    """Each reading's extra noise variance, on `scale`."""
    scale: Scale


class _Weighed(NamedTuple):
    best: Posterior  # one more boundary, beside those given
    stray_end: Int[Array, ""]  # a row at either end that is best taken as a stray, or -1
    series: Series
    smooth: Float[Array, ""]  # the log evidence of no boundary, if none was given


class _State(NamedTuple):
    """Each turn's result goes into a free slot, and the rules only say which slots count."""

    stage: Int[Array, ""] | int
    kept: Bool[Array, " n"]  # the readings that are not set aside
    on_trial: Bool[Array, " n"]  # an end reading that this turn does without
    alone: Bool[Array, " slots"]  # the best single boundary of the kept readings
    live: Bool[Array, " slots"]  # the boundaries so far
    visits: Int[Array, " slots"]  # how often each is still to be weighed given the others
    joint: Float[Array, ""]  # the log odds of them all against none: two knees may be likely only together
    dropped: Bool[Array, ""] | bool  # whether one has been lost since the last was added


class _Turn(NamedTuple):
    weighed: _Weighed
    slot: Bool[Array, " slots"]  # where it is kept
    visited: Bool[Array, " slots"]  # the boundary that was weighed again, if any
    can_spare: Bool[Array, ""]  # whether one more end reading may be set aside


class _Machine(NamedTuple):
    state: _State
    bank: Float[Array, "slots size"]  # a flattened `_Weighed` in each slot, since each array costs a kernel

    @property
    def done(self) -> Array:
        return jnp.equal(self.state.stage, _END)


@jax.jit
def _weigh(x: Array, y: Array, mask: Array, guesses: Guesses, given: Array, near: Array) -> _Weighed:
    """The likeliest boundary beside those at `given`; if `near` is finite, in its segment."""
    guesses, _ = jax.lax.scan(lambda left, place: (left.without(place), None), guesses, jnp.sort(given))
    series = prepare(x, y, mask)
    edges = cell_edges(series.x, guesses)
    found = evidence(series, edges, given)
    middle, last, alone = (edges[:-1] + edges[1:]) / 2, mask.sum() - 1, jnp.isinf(given).all()
    inside = jnp.sum(middle[:, None] > given, axis=1) == jnp.arange(MAX_BOUNDARIES)[:, None]
    # Beside another boundary, one reading cannot be told from a stray.
    within = inside & (alone | (found.support > 1))
    prior = prior_mass(edges, guesses) * jnp.where(alone | (guesses.width > 0).any(), 1, FURTHER)
    smooth = jax.vmap(partial(log_smooth, found, edges))(within)
    odds = jnp.where(within, log_odds(found, prior, smooth[:, None]), -jnp.inf)
    totals = logsumexp(odds, axis=1)
    best = odds[jnp.where(jnp.isfinite(near), jnp.sum(near > given), totals.argmax())]

    ends = jnp.stack([middle < series.x[1], middle > series.x[last - 1]])
    lone = inside[:, None] & ends & (found.support == 1) & (jnp.diff(edges) > 0)
    stray = jnp.max(jnp.where(lone, found.boundary, -jnp.inf), axis=2) + jnp.log(STRAY_END)
    is_stray = stray.max(1) > jnp.maximum(smooth, 0) + jax.nn.softplus(totals)
    stray_end = jnp.where(is_stray, series.order[stray.argmax(1) * last], -1).max()
    return _Weighed(
        summarise(edges, best, found.kink, guesses), stray_end, series, found.whole[0] + smooth[0]
    )


def _begin(x: Array, state: _State, turn: _Turn) -> _State:
    """Take the best single boundary. If it cuts off one end reading, try whether it is likelier without."""
    best, kept = turn.weighed.best, state.kept & ~state.on_trial
    left, right = kept & (x <= best.location), kept & (x > best.location)
    lone = jnp.where(left.sum() == 1, left, right & (right.sum() == 1)) & turn.can_spare
    stage = jnp.where(lone.any(), _BEGIN, _ADD)
    taken = _State(stage, kept, lone, turn.slot, turn.slot, state.visits, best.log_odds, state.dropped)
    refused = state._replace(stage=_ADD, on_trial=jnp.zeros_like(lone))
    return select(~state.on_trial.any() | (best.log_odds > state.joint), taken, refused)


def _add(state: _State, turn: _Turn) -> _State:
    """Add a boundary if it is likelier than not, or begin again without a stray end."""
    odds, stray_end, live = turn.weighed.best.log_odds, turn.weighed.stray_end, state.live | turn.slot
    added = state._replace(stage=_SETTLE, live=live, visits=jnp.where(live, 2, 0), joint=state.joint + odds)
    onward = select(odds + jnp.minimum(state.joint, 0) > 0, added, state._replace(stage=_END))
    kept = state.kept & (jnp.arange(state.kept.size) != stray_end)
    again = state._replace(stage=_BEGIN, kept=kept, live=state.alone)
    return select((stray_end >= 0) & (state.joint > 0) & turn.can_spare, again, onward)


def _settle(state: _State, turn: _Turn) -> _State:
    """Move the visited boundary, or drop it if the others make it unlikely. A drop ends the adding."""
    holds = turn.weighed.best.log_odds > 0
    live, dropped = state.live & ~turn.visited | turn.slot & holds, state.dropped | ~holds
    visits = jnp.where(live, jnp.where(turn.slot, state.visits.max() - 1, state.visits), 0)
    onward = jnp.where(dropped | (live.sum() == MAX_BOUNDARIES), _END, _ADD)
    stage = jnp.where(visits.any() & (live.sum() > 1), _SETTLE, onward)
    live = jnp.where(live.sum() > 1, live, state.alone)
    return state._replace(stage=stage, live=live, visits=visits, dropped=dropped)


def _advance(
    x: Array, y: Array, mask: Array, guesses: Guesses, unpack: Callable, machine: _Machine
) -> _Machine:
    (state, bank), slots = machine, jnp.arange(_SLOTS)
    found, readings = jax.vmap(unpack)(bank).best, state.kept & ~state.on_trial
    # Boundaries are visited in rounds, weakest first.
    weakest = jnp.where(state.visits == state.visits.max(), found.log_odds, jnp.inf).argmin()
    visited, free = (slots == weakest) & (state.visits > 0), (state.live | state.alone).argmin()
    given = jnp.where(state.live & ~visited & (state.stage != _BEGIN), found.location, jnp.inf)
    weighed = _weigh(x, y, readings, guesses, given, jnp.where(visited, found.location, jnp.inf).min())
    turn = _Turn(weighed, slots == free, visited, readings.sum() > jnp.maximum(6, mask.sum() - 3))
    state = jax.lax.switch(state.stage, [partial(_begin, x), _add, _settle], state, turn)
    return _Machine(state, bank.at[free].set(ravel_pytree(weighed)[0]))


class _Outcome(NamedTuple):
    found: Posterior  # in order of location
    size: Int[Array, ""]
    joint: Float[Array, ""]
    doubt: Float[Array, " n"]
    series: Series
    smooth: Float[Array, ""]


@jax.jit
def _run(x: Array, y: Array, mask: Array, guesses: Guesses) -> _Outcome:
    zeros = jnp.zeros(_SLOTS, x.dtype)
    row, unpack = ravel_pytree(placeholder(_weigh, x, y, mask, guesses, zeros, zeros[0]))
    start = _State(_BEGIN, mask, mask & False, zeros > 0, zeros > 0, zeros.astype(int), zeros[0], False)
    advance = partial(_advance, x, y, mask, guesses, unpack)
    state, bank = repeat(advance, _Machine(start, jnp.zeros((_SLOTS, row.size), row.dtype)))
    found, (*_, series, smooth) = jax.vmap(unpack)(bank).best, unpack(bank[state.alone.argmax()])
    order = jnp.argsort(jnp.where(state.live, found.location, jnp.inf))[:MAX_BOUNDARIES]
    doubt = jnp.where(state.kept, jnp.zeros_like(y).at[series.order].set(series.doubt), SET_ASIDE)
    return _Outcome(found.take(order), state.live.sum(), state.joint, doubt, series, smooth)


def search_axis(x: Float[Any, " n"], y: Float[Any, " n"], mask: Bool[Any, " n"], guesses: Guesses) -> Found:
    """Every boundary of `y`, in any units, along `x` on [0, 1]. Masked slots may hold anything.

    It is pure, computes in the precision of `x`, and gives NumPy arrays for NumPy arrays.
    """
    xp, slots = namespace(x, y, mask, guesses), np.arange(MAX_BOUNDARIES)
    y = xp.where(mask, y, 0).astype(xp.result_type(x, y))
    (found, size, joint, doubt, series, smooth), scale = on_own_scale(
        lambda scale: fetch(_run(x, scale(y).astype(x.dtype), mask, guesses)),
        lambda outcome: outcome.doubt > STRAY,
        y,
        mask,
    )
    found = found.with_odds(xp.where(slots < size, xp.minimum(found.log_odds, joint), -xp.inf))

    def or_ramp() -> tuple[Posterior, Any]:
        """A ramp's two knees, if they are clearly likelier than what was found."""
        knees = fetch(ramp_knees(series, guesses, smooth, found.mass.shape[1])).take(slots.clip(max=1))
        rival = xp.where(size == 1, found.log_odds[0], joint)
        is_ramp = knees.log_odds[0] > xp.maximum(rival + 2, 0)
        chosen, number = select(is_ramp, (knees, 2), (found, size))
        shared = (is_ramp | (size == 1)) & (slots < number)
        return chosen.with_odds(
            xp.where(shared, xp.logaddexp(rival, knees.log_odds[0]), found.log_odds)
        ), number

    unsure = xp.any((slots < size) & (found.log_odds < DECISIVE)) | (size == 1) & (found.kink[0] > 0.5)
    return Found(*branch((size <= 2) & unsure, or_ramp, lambda: (found, size)), doubt, scale)


@jax.jit
def locate(
    x: Float[Array, " n"],
    y: Float[Array, " n"],
    mask: Bool[Array, " n"] | None = None,
    prior: tuple[ArrayLike, ArrayLike] | None = None,
) -> Posterior:
    """The strongest boundary of `find_boundary`, for `x` on [0, 1] in any order and `y` in any units.

    p(c | y) is proportional to p(c) p(y | boundary at c), averaged over each side's roughness and noise.
    `prior` is (centre, width) in the units of `x`; a width of zero means no prior, so it can be mapped over.
    """
    guesses = as_guesses(prior, x.dtype)
    found = search_axis(x, y, jnp.ones(x.shape, bool) if mask is None else mask, guesses).boundaries
    return found.take(strongest_first(found.log_odds, jax.vmap(guesses.foretell)(found.location))[0])
