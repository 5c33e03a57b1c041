"""From the search's beliefs to a list of boundaries on the unit interval."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxphase.boundary.axis.belief import DRAWS, Belief
from jaxphase.boundary.axis.evidence import Shape
from jaxphase.boundary.axis.grid import Range
from jaxphase.boundary.location import CONFLICT_WIDTHS, LEVEL, MAX_BOUNDARIES, Guesses, Posterior, at_its_word
from jaxphase.boundary.tracing import namespace

NAMES = ("jump", "kink", "peak", "dip")
# The name that each kind of shape goes by: (names, kinds), without the dips.
_NAMED = np.array([0, 1, 2, 0, 0, 1, 1]) == np.arange(3)[:, None]
CERTAIN = 9.0  # in log odds
_LEVELS = (np.array([1, 1 - LEVEL, 1 + LEVEL]) / 2).astype(np.float32)


class Transitions(NamedTuple):
    """Stacked in order of location. The slots after the first `size` have a probability of zero."""

    posteriors: Posterior
    size: Int[Any, ""]
    name: Int[Any, " slots"]
    """A position in `NAMES`."""
    ends: Float[Any, "slots 2 3"]
    """The onset and the end: each one's median and its 90% interval."""
    shapes: Shape
    """What was fitted, bends included, in the coordinate of `measured`. A slot that is unused has no size."""
    owner: Int[Any, " slots"]
    """The shape that each boundary belongs to."""
    measured: Range


def _quantiles(ranked: Any) -> Any:
    place = _LEVELS * DRAWS - 0.5
    below = place.astype(int)
    return ranked[..., below] + (place - below) * (ranked[..., below + 1] - ranked[..., below])


def _median(ranked: Any, weights: Any) -> Any:
    """Each row's weighted median, between two draws."""
    xp = namespace(ranked, weights)
    middles = xp.cumsum(weights, axis=1) - weights / 2
    passed = ((weights.sum(1, keepdims=True) / 2 - middles[:, :-1]) / xp.diff(middles, axis=1)).clip(0, 1)
    return ranked[:, 0] + (passed * xp.diff(ranked, axis=1)).sum(1)


def list_boundaries(
    beliefs: Belief, live: Bool[Any, " slots"], joint: Any, measured: Range, guesses: Guesses
) -> Transitions:
    """The likeliest boundary, and every other that is likelier than not. A pair gives two kinks."""
    xp, (boundary, bend, stray) = namespace(beliefs, live), beliefs.log_odds.T
    # None of them is surer than they all are together.
    nothing = xp.maximum(beliefs.log_exists - joint, 0)
    odds = xp.where(live, boundary - xp.logaddexp(nothing, xp.logaddexp(bend, stray)), -np.inf)
    # Beyond doubt, the odds only rank boundaries, and so are taken against nothing there.
    odds = xp.where(odds > CERTAIN, boundary, odds)
    is_listed = (odds > 0) | (np.arange(MAX_BOUNDARIES) == odds.argmax())

    # Each slot makes two entries, of which only a pair fills the second.
    draws = xp.sort(measured.to_unit(beliefs.draws).clip(0, 1), axis=-1)
    first = xp.where(beliefs.is_pair[:, None, None], draws[:, 1:2], draws)
    draws = xp.concatenate([first, xp.broadcast_to(draws[:, 2:], draws.shape)])
    is_listed = xp.concatenate([is_listed, is_listed & beliefs.is_pair & (odds > 0)])
    entry = xp.argsort(xp.where(is_listed, draws[:, 0, DRAWS // 2], np.inf))[:MAX_BOUNDARIES]
    owner, draws, is_listed = entry % MAX_BOUNDARIES, draws[entry], is_listed[entry]

    chances = xp.where(beliefs.is_pair[:, None], np.eye(3)[1], beliefs.kinds @ _NAMED.T)[owner]
    name = chances.argmax(1)
    name = name + ((name == 2) & (beliefs.shape.size[owner] < 0))
    centres, summary = draws[:, 0], _quantiles(draws)
    near = (abs(centres[..., None] - guesses.centre) <= CONFLICT_WIDTHS * guesses.width).mean(1) >= 0.5
    # A guess may be of any part of a wide transition. Once each has its boundary, no other conflicts.
    within = (summary[:, 1:2, 0] <= guesses.centre) & (guesses.centre <= summary[:, 2:, 0])
    meets = (near | within) & (guesses.width > 0) & is_listed[:, None]
    is_unmet = ((guesses.width > 0) & ~meets.any(0)).any()
    conflict = is_unmet & ~((owner[:, None] == owner) & meets.any(1)).any(1)
    between = (centres[:, 1:-1:2] + centres[:, 2::2]) / 2
    edges = xp.concatenate(
        [0 * centres[:, :1], centres[:, :1], between, centres[:, -1:], 1 + 0 * centres[:, :1]], axis=1
    )
    location = _median(centres, at_its_word(centres, guesses)).clip(*summary[:, 0, 1:].T)
    ends = summary[:, 1:] + (location - summary[:, 0, 0])[:, None, None] * np.array([1, 0, 0])
    posteriors = Posterior(
        location=location,
        interval=summary[:, 0, 1:],
        probability=odds,
        log_odds=odds,
        prior_conflict=conflict,
        kink=chances[:, 1],
        edges=edges,
        mass=xp.tile(np.pad(np.full(DRAWS // 2, 2 / DRAWS), 1), (MAX_BOUNDARIES, 1)),
    ).with_odds(xp.where(is_listed, odds[owner], -np.inf))
    is_fitted = live & (beliefs.log_exists > 0) & (beliefs.log_odds.argmax(1) < 2)
    fitted = beliefs.shape._replace(
        size=beliefs.shape.size * is_fitted, second=beliefs.shape.second * is_fitted
    )
    return Transitions(posteriors, is_listed.sum(), name, ends, fitted, owner, measured)
