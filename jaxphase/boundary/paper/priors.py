"""The paper's Gaussian prior on a threshold: its scaling, its width schedule and its penalty."""

from typing import Literal, NamedTuple, get_args

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from jaxphase.errors import InputError

Method = Literal["mle", "prior", "map_fixed", "map_adaptive"]
PAPER_METHODS: tuple[Method, ...] = get_args(Method)
N_CROSS = 100.0


class Prior(NamedTuple):
    """Where the boundary is expected along each column, in the coordinates of the unit cube.

    An infinite width says nothing about its column, and a width of zero fixes the threshold at the centre.
    An infinite `n_cross` keeps the width fixed. Every method is thus a Prior, and methods can be mapped over.
    """

    centre: ArrayLike
    width: ArrayLike
    n_cross: ArrayLike = N_CROSS


def normalise(x: ArrayLike, low: ArrayLike, high: ArrayLike) -> Array:
    """(x - low) / (high - low): a physical coordinate, such as mol%, on the unit interval."""
    return jnp.subtract(x, low) / jnp.subtract(high, low)


def scale_prior(prior: Prior, low: ArrayLike, high: ArrayLike) -> Prior:
    """A prior in physical units, moved to the unit interval. Its width is divided by high - low."""
    width = jnp.divide(prior.width, jnp.subtract(high, low))
    return Prior(normalise(prior.centre, low, high), width, prior.n_cross)


def adaptive_width(sigma0: ArrayLike, count: ArrayLike, n_cross: ArrayLike = N_CROSS) -> Array:
    """sigma(N) = sigma0 sqrt(1 + N / N_cross), for a node that holds N = `count` measurements."""
    return jnp.sqrt(1 + jnp.divide(count, n_cross)) * sigma0


def map_penalty(threshold: ArrayLike, centre: ArrayLike, width: ArrayLike) -> Array:
    """-((threshold - centre) / width)^2 / 2: the log prior that is added to a split's score."""
    return -0.5 * (jnp.subtract(threshold, centre) / width) ** 2


def method_prior(method: Method, prior: Prior | None) -> Prior:
    """The Prior under which the MAP rule is the named method."""
    if method not in PAPER_METHODS:
        raise InputError(f"The method {method!r} is unknown. Use {', '.join(PAPER_METHODS)}.")
    if prior is None:
        if method == "prior":
            raise InputError("The method 'prior' needs a prior: give its centre and width.")
        return Prior(0.5, jnp.inf)
    if method == "mle":
        return prior._replace(width=jnp.full_like(prior.width, jnp.inf))
    if method == "prior":
        return prior._replace(width=jnp.where(jnp.isinf(prior.width), prior.width, 0))
    return prior._replace(n_cross=jnp.inf) if method == "map_fixed" else prior
