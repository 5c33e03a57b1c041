"""The local theory of a MAP threshold, where the MLE is Gaussian about the truth with sd `sigma_data`."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike


def prior_weight(sigma_data: ArrayLike, width: ArrayLike) -> Array:
    """w = sigma_data^2 / (width^2 + sigma_data^2), so that MAP = (1 - w) MLE + w centre."""
    return jnp.square(sigma_data) / (jnp.square(width) + jnp.square(sigma_data))


def map_mse(sigma_data: ArrayLike, width: ArrayLike, bias: ArrayLike) -> Array:
    """(1 - w)^2 sigma_data^2 + w^2 bias^2, for a prior whose centre is `bias` from the truth."""
    weight = prior_weight(sigma_data, width)
    return ((1 - weight) * sigma_data) ** 2 + (weight * bias) ** 2


def largest_helpful_bias(sigma_data: ArrayLike, width: ArrayLike) -> Array:
    """sigma_data sqrt((2 - w) / w) = sqrt(sigma_data^2 + 2 width^2): the bias at which MAP ties with MLE."""
    return jnp.sqrt(jnp.square(sigma_data) + 2 * jnp.square(width))
