"""Search one axis for any number of transitions: add them one by one, and weigh each again given the others.

Every turn is the same: bin the readings, lay out a grid, scan it. So the search is a small state machine on
fixed buffers, and for a table only the scan is compiled.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxphase.boundary.axis import belief, bins, shapes
from jaxphase.boundary.axis.belief import Belief, believe
from jaxphase.boundary.axis.evidence import Shape, scan
from jaxphase.boundary.axis.grid import ALL_WIDTHS, Range, View, lay_out
from jaxphase.boundary.axis.listing import Transitions, list_boundaries
from jaxphase.boundary.axis.series import Series, prepare
from jaxphase.boundary.location import MAX_BOUNDARIES, Guesses, Posterior, as_guesses, strongest_first
from jaxphase.boundary.response import Scale, on_own_scale
from jaxphase.boundary.tracing import cast, fetch, namespace, one_at_a_time, put, repeat, select

# Extra variances: above which a reading counts as stray, and of a reading that is set aside.
STRAY, SET_ASIDE = 0.25, 10.0
HOPEFUL = -2.5  # the log odds below which a further transition is not looked at more closely
LARGE, PATIENCE = 0.4, 5.0  # in standard deviations of the response, and in log odds
MOST_SCANS = 6  # in one visit
_SLOTS = np.arange(MAX_BOUNDARIES, dtype=np.int32)


class Found(NamedTuple):
    """All that a search of one axis finds."""

    transitions: Transitions
    doubt: Float[Any, " n"]
    """Each reading's extra noise variance, on `scale`."""
    scale: Scale


class _Setting(NamedTuple):
    series: Series  # with x from 0 to 1
    measured: Range
    guesses: Guesses
    density: Float[Any, " n"]
    level: Float[Any, ""]
    misfit: Float[Any, ""]


class _State(NamedTuple):
    beliefs: Belief  # one in each slot
    live: Bool[Any, " slots"]
    due: Bool[Any, " slots"]  # those that are yet to be weighed given the latest
    slot: Int[Any, ""]  # the one in view
    scans: Int[Any, ""]  # how many it has had in this visit
    joint: Float[Any, ""]  # the log odds of them all against none: two may be likely only together
    is_last: Bool[Any, ""]  # whether one has been dropped, which ends the adding
    done: Bool[Any, ""]


def _turn(setting: _Setting, state: _State) -> Belief:
    """Scan for the transition in view, given the other live ones."""
    xp, (series, measured, guesses, density, level, misfit) = namespace(setting, state), setting
    found, here = state.beliefs.shape, state.slot == _SLOTS
    given, visited = state.live & ~here, here & (state.live | (state.scans > 0))
    taken = given & state.beliefs.is_boundary
    guesses = guesses.without(xp.where(taken, measured.to_unit(found.centre), np.inf))

    guess = guesses.width.argmax()
    wide = View(0.5, 0.17, ALL_WIDTHS)
    foretold = View(
        measured.from_unit(guesses.centre[guess]), 2 * guesses.width[guess] / measured.span, ALL_WIDTHS
    )
    view = View._make(part[state.slot] for part in state.beliefs.view)
    view = select(visited.any(), view, select(guesses.width[guess] > 0, foretold, wide))
    reaches = found.width / 2 + xp.where(here, view.reach, 0)
    shares = bins.IN_VIEW * (visited + given / 6)
    means = bins.average(series, bins.viewed(series, density, found.centre, reaches, shares))

    grid = lay_out(means, view, measured, guesses, found, taken)
    tried = grid.centres, grid.widths, xp.log(grid.odds + 1e-30) - 1e4 * (grid.odds < 1e-20)
    result = fetch(scan(*cast((means, level, series.rounding, misfit, found, given, visited, *tried))))
    # Beyond the readings there is no evidence either way.
    result = result._replace(log_factor=xp.where(abs(grid.centres - 0.5) > 0.5, 0, result.log_factor))
    return believe(means, grid, view, result, Shape._make(part[state.slot] for part in found))


def _advance(setting: _Setting, state: _State) -> _State:
    xp, new = namespace(setting, state), _turn(setting, state)
    here, odds, scans = state.slot == _SLOTS, new.log_exists, state.scans + 1
    is_new, is_alone = ~state.live[state.slot], ~(state.live & ~here).any()
    state = state._replace(beliefs=put(state.beliefs, state.slot, new), scans=scans)
    is_rough = (~new.is_settled | is_new & (scans == 1)) & (scans < MOST_SCANS)
    # Several large steps pass for a wavy baseline until the last is found, so a large one gets more time.
    is_large = is_new & (abs(new.shape.size) > LARGE) & shapes.has_height(new.shape.kind) & new.is_boundary
    is_large = is_large & (new.shape.width > 0) & ((state.beliefs.log_exists > 0) | ~state.live).all()
    stays = is_rough & (odds > HOPEFUL - PATIENCE * is_large)

    needed = xp.where(is_new, -1 - xp.minimum(state.joint, 0) - PATIENCE * is_large, 0)
    holds = is_alone | (odds > needed)
    live = xp.where(here, holds, state.live)
    # A newcomer changes what the others must explain, and so does the loss of one.
    due = xp.where(is_new == holds, live, state.due) & ~here
    joint = xp.where(is_alone, odds, state.joint + xp.where(is_new & holds, odds, 0))
    is_last = state.is_last | ~holds | live.all()
    weakest = xp.where(due, state.beliefs.log_exists, np.inf).argmin()
    slot = xp.where(due.any(), weakest, live.argmin())
    onward = _State(state.beliefs, live, due, slot, 0 * scans, joint, is_last, is_last & ~due.any())
    return cast(select(stays, state, onward), xp is jnp)


def _search(x: Any, y: Any, mask: Any, guesses: Guesses) -> tuple[Transitions, Any]:
    xp, (series, doubt) = namespace(x, y, mask, guesses), prepare(x, y, mask)
    measured = Range(series.x[0], xp.maximum(series.x[-1] - series.x[0], 1e-9))
    series = series._replace(x=measured.from_unit(series.x))
    setting = _Setting(series, measured, guesses, bins.usual_density(series), *bins.noise_scales(series))

    def blank(*shape: int, dtype: Any = float) -> Any:
        return xp.zeros((MAX_BOUNDARIES, *shape), dtype)

    kinds, none, zero = len(shapes.KINDS), blank(dtype=bool), xp.zeros((), int)
    shape = Shape(blank(dtype=int), *(blank() for _ in Shape._fields[1:]))
    view = View(blank(), blank(), blank(kinds, 2))
    beliefs = Belief(
        shape, view, blank(dtype=bool), blank(3), blank(dtype=bool), blank(kinds), blank(3, belief.DRAWS)
    )
    start = _State(beliefs, none, none, zero, zero, 0.0 * zero, none[0], none[0])
    state = repeat(partial(_advance, setting), cast(start, xp is jnp))

    # A lone end reading or a spike that only a shape of its own explains is a stray.
    found, is_stray = state.beliefs.shape, state.live & (state.beliefs.log_odds.argmax(1) == 2)
    is_stray = is_stray & (state.beliefs.log_odds[:, 2] > 0)
    places = xp.where(found.kind == shapes.PEAK, found.centre, found.centre.round())
    distance = xp.where(mask, abs(measured.from_unit(x) - places[:, None]), np.inf)
    is_aside = (is_stray[:, None] & (distance == distance.min(1, keepdims=True))).any(0)
    listed = list_boundaries(state.beliefs, state.live, state.joint, measured, guesses)
    return listed, xp.where(is_aside, SET_ASIDE, doubt)


@one_at_a_time
def search_axis(x: Float[Any, " n"], y: Float[Any, " n"], mask: Bool[Any, " n"], guesses: Guesses) -> Found:
    """Every boundary of `y`, in any units, along `x` on [0, 1]. Masked slots may hold anything.

    It is pure, scans in single precision, and gives NumPy arrays for NumPy arrays.
    """
    xp = namespace(x, y, mask, guesses)
    y = xp.where(mask, y, 0).astype(xp.result_type(x, y))
    (transitions, doubt), scale = on_own_scale(
        lambda scale: _search(x, xp.where(mask, scale(y), 0).astype(x.dtype), mask, guesses),
        lambda outcome: outcome[1] > STRAY,
        y,
        mask,
    )
    return Found(transitions, doubt, scale)


@jax.jit
def locate(
    x: Float[Array, " n"],
    y: Float[Array, " n"],
    mask: Bool[Array, " n"] | None = None,
    prior: tuple[ArrayLike, ArrayLike] | None = None,
) -> Posterior:
    """The strongest boundary of `find_boundary`, for `x` on [0, 1] in any order and `y` in any units.

    p(c | y) is proportional to p(c) p(y | boundary at c), averaged over shapes, baselines and noise.
    `prior` is (centre, width) in the units of `x`; a width of zero means no prior, so it can be mapped over.
    """
    guesses = as_guesses(prior, x.dtype)
    mask = jnp.ones(x.shape, bool) if mask is None else mask
    found = search_axis(x, y, mask, guesses).transitions.posteriors
    best = found.take(strongest_first(found.log_odds, jax.vmap(guesses.foretell)(found.location))[0])
    return jax.tree.map(lambda part: part if part.dtype == bool else part.astype(x.dtype), best)
