"""The heavy-tailed prior on a boundary's location, and summaries of a posterior held on cells."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import logsumexp
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxphase.boundary.tracing import namespace

LEVEL = 0.9
FLAT_SHARE = 0.06
# (share, centre and scale in stated widths). Databases often err by three or four widths.
GUESS_ERRORS = ((0.56, 0.0, 1.1), (0.22, -3.7, 1.2), (0.22, 3.7, 1.2))
CONFLICT_WIDTHS = 3.0
MAX_BOUNDARIES = 7
# The prior odds of a boundary, and their factor for each further one over the whole range.
PRIOR_ODDS, FURTHER = 0.6, 0.5
STRAY_END = 0.03  # the chance that a lone reading at the end of a run is stray
_NEAR_CERTAIN = 4.595  # the log odds of 99%


class Guesses(NamedTuple):
    """Expected boundaries on the unit interval. An entry whose width is not positive is absent."""

    centre: Float[Array, " guesses"]
    width: Float[Array, " guesses"]

    def _widths_from(self, location: Any) -> Any:
        xp, present = namespace(self), self.width > 0
        return xp.where(present, abs(self.centre - location) / xp.where(present, self.width, 1), xp.inf)

    def foretell(self, location: Any) -> Any:
        """Whether a boundary at `location` agrees with any guess."""
        return self._widths_from(location).min() <= CONFLICT_WIDTHS

    def without(self, locations: Float[Any, " found"]) -> "Guesses":
        """The guesses that are left when each boundary has used up the one that best foretold it."""
        xp, apart = namespace(self, locations), self._widths_from(locations[:, None])
        used = (np.arange(len(self.width)) == apart.argmin(1)[:, None]) & (apart <= CONFLICT_WIDTHS)
        return self._replace(width=xp.where(used.any(0), 0, self.width))


def as_guesses(prior: tuple[ArrayLike, ArrayLike] | None, dtype: jnp.dtype) -> Guesses:
    """`None`, a `(centre, width)` pair or a pair of arrays, as `Guesses`."""
    centre, width = (0.5, 0.0) if prior is None else prior
    return Guesses(jnp.atleast_1d(jnp.asarray(centre, dtype)), jnp.atleast_1d(jnp.asarray(width, dtype)))


def _guess_cdf(z: Any) -> Any:
    """Of the error of a guess, in widths: a mixture of logistic laws, which cost less than normal ones."""
    return 0.5 + sum(share / 2 * namespace(z).tanh((z - at) / scale) for share, at, scale in GUESS_ERRORS)


def _error_density(z: Any, errors: tuple[tuple[float, float, float], ...]) -> Any:
    xp = namespace(z)
    return sum(share / (2 * scale) * (1 - xp.tanh((z - at) / scale) ** 2) for share, at, scale in errors)


def guess_density(at: Float[Any, " m"], centre: Any, width: Any) -> Float[Any, " m"]:
    """The density about one guess."""
    return _error_density((at - centre) / width, GUESS_ERRORS) / width


def at_its_word(at: Float[Any, "*shape"], guesses: Guesses) -> Float[Any, "*shape"]:
    """The prior's density if each guess is as good as it says, over the density that allows for worse."""
    present = guesses.width > 0
    width = namespace(at, guesses).where(present, guesses.width, 1)
    z = (at[..., None] - guesses.centre) / width
    stated, allowed = (
        FLAT_SHARE + (present * _error_density(z, errors) / width).sum(-1)
        for errors in (((1.0, 0.0, 1.1),), GUESS_ERRORS)
    )
    return stated / allowed


def prior_below(at: Float[Any, "*shape"], guesses: Guesses) -> Float[Any, "*shape"]:
    """The prior probability that a boundary lies below `at`, up to a constant.

    The broad part is 0.9 Beta(3, 3) + 0.1 uniform, since a range is chosen to bracket its boundary. With
    guesses it keeps 6% of the mass, so that data can overrule them. The rest follows `guess_density`, and
    what lies outside the unit interval is lost.
    """
    xp, present, at = namespace(at, guesses), guesses.width > 0, at.clip(0, 1)
    broad = 0.1 * at + 0.9 * at**3 * (10 + at * (6 * at - 15))
    near = _guess_cdf((at[..., None] - guesses.centre) / xp.where(present, guesses.width, 1))
    near = (near * present).sum(-1) / xp.maximum(present.sum(), 1).astype(at.dtype)
    return xp.where(present.any(), FLAT_SHARE * broad + (1 - FLAT_SHARE) * near, broad)


def prior_mass(edges: Float[Any, " cells+1"], guesses: Guesses) -> Float[Any, " cells"]:
    """Prior probability of each cell of the unit interval, given that the boundary lies in it."""
    mass = namespace(edges, guesses).diff(prior_below(edges, guesses)).clip(0)
    return mass / mass.sum()


def cell_edges(x: Float[Array, " n"], guesses: Guesses, cells: int = 64) -> Float[Array, " edges"]:
    """Sorted edges on [0, 1]: an even grid, every `x`, and a finer grid about each guess."""
    spread = jnp.sinh(jnp.linspace(-2.5, 2.5, 16, dtype=x.dtype))
    near = guesses.centre[:, None] + guesses.width[:, None] * spread
    even = jnp.linspace(0, 1, cells + 1, dtype=x.dtype)
    return jnp.sort(jnp.clip(jnp.concatenate([even, x, near.ravel()]), 0, 1))


def cumulative(edges: Float[Array, " cells+1"], mass: Float[Array, " cells"], at: Array) -> Array:
    """The probability that the location lies below `at`, with each cell's mass spread evenly over it."""
    width = jnp.maximum(jnp.diff(edges), jnp.finfo(edges.dtype).tiny)
    return jnp.sum(mass * jnp.clip((at[..., None] - edges[:-1]) / width, 0, 1), axis=-1)


def quantiles(edges: Float[Array, " cells+1"], mass: Float[Array, " cells"], levels: Array) -> Array:
    """The inverse of `cumulative`. Evenly spaced levels give stratified draws of the location."""
    before = jnp.cumsum(mass) - mass
    filled = jnp.clip((levels[..., None] - before) / jnp.maximum(mass, jnp.finfo(mass.dtype).tiny), 0, 1)
    return edges[0] + jnp.sum(jnp.diff(edges) * filled, axis=-1)


class Posterior(NamedTuple):
    """Belief about one boundary. All but `log_odds` and `probability` suppose that it exists."""

    location: Float[Array, ""]
    """The median. Along one axis it takes each guess at its word, while the interval allows for worse."""
    interval: Float[Array, "2"]
    """The central 90% interval."""
    probability: Float[Array, ""]
    """The chance that there is a boundary and not a smooth curve."""
    log_odds: Float[Array, ""]
    prior_conflict: Bool[Array, ""]
    """Whether the boundary is more likely than not over three widths from every guess."""
    kink: Float[Array, ""]
    """The chance that the property is continuous there, and only its slope changes."""
    edges: Float[Array, " cells+1"]
    mass: Float[Array, " cells"]

    def with_odds(self, log_odds: Any) -> "Posterior":
        xp = namespace(log_odds)
        return self._replace(log_odds=log_odds, probability=xp.exp(-xp.logaddexp(0, -log_odds)))

    def take(self, index: Any) -> "Posterior":
        """One or some of a stack of posteriors."""
        return Posterior(*(part[index] for part in self))


def strongest_first(log_odds: Any, foretold: Any) -> Any:
    """The order of boundaries by their odds. Among near certainties, one that a guess foretold leads."""
    xp = namespace(log_odds)
    return xp.lexsort((-log_odds, ~foretold, -xp.minimum(log_odds, _NEAR_CERTAIN)))


@jax.jit
def summarise(
    edges: Float[Array, " cells+1"],
    log_odds: Float[Array, " cells"],
    kink: Float[Array, " cells"],
    guesses: Guesses,
) -> Posterior:
    """Reduce each cell's log posterior odds against a smooth curve, and its chance of a kink."""
    total = logsumexp(log_odds)
    mass = jnp.exp(log_odds - jnp.where(jnp.isfinite(total), total, 0))
    mass = mass / jnp.maximum(mass.sum(), 0.5)
    low, median, high = quantiles(edges, mass, jnp.array([1 - LEVEL, 1, 1 + LEVEL], edges.dtype) / 2)
    reach = CONFLICT_WIDTHS * guesses.width
    agreement = cumulative(edges, mass, guesses.centre + reach) - cumulative(
        edges, mass, guesses.centre - reach
    )
    return Posterior(
        location=median,
        interval=jnp.stack([low, high]),
        probability=1 / (1 + jnp.exp(-total)),
        log_odds=total,
        prior_conflict=jnp.any(guesses.width > 0) & (agreement.sum() < 0.5),
        kink=jnp.sum(mass * kink),
        edges=edges,
        mass=mass,
    )
