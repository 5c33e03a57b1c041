"""Stationary kernels with one length scale per input column."""

from typing import Literal

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

Family = Literal["rbf", "matern12", "matern32", "matern52"]


def correlation(squared: Float[Array, "*shape"], family: Family = "rbf") -> Float[Array, "*shape"]:
    """The correlation at a squared distance r^2, in length scales: exp(-r^2 / 2), or a Matérn form."""
    if family == "rbf":
        return jnp.exp(-0.5 * squared)
    # The floor keeps the square root's gradient finite where two points coincide.
    r = jnp.sqrt(jnp.maximum(squared, jnp.finfo(squared.dtype).tiny))
    if family == "matern12":
        return jnp.exp(-r)
    if family == "matern32":
        return (1 + 3**0.5 * r) * jnp.exp(-(3**0.5) * r)
    if family == "matern52":
        return (1 + 5**0.5 * r + 5 / 3 * squared) * jnp.exp(-(5**0.5) * r)
    raise ValueError(f"unknown kernel family {family!r}; use rbf, matern12, matern32 or matern52")


class Kernel(eqx.Module):
    """k(x, x') = amplitude^2 correlation(sum_j (x_j - x'_j)^2 / length_j^2), plus white noise.

    `amplitude` and `noise` are standard deviations in the units of y. `length` is in the units of x: one
    number, or one per column. A bank of kernels is a Kernel with a leading axis, for `vmap`.
    """

    amplitude: Float[Array, ""] | float
    length: Float[Array, "#d"] | float
    noise: Float[Array, ""] | float = 0.0
    family: Family = eqx.field(default="rbf", static=True)

    def __call__(self, a: Float[Array, "n d"], b: Float[Array, "m d"]) -> Float[Array, "n m"]:
        """The covariance of the noise-free function between two sets of points."""
        inverse = jnp.broadcast_to(1 / jnp.asarray(self.length, a.dtype), a.shape[1:])
        # Column by column, so that no (n, m, d) array is formed and the last axis stays long.
        squared = sum(
            (((a[:, j, None] - b[None, :, j]) * inverse[j]) ** 2 for j in range(a.shape[1])),
            start=jnp.zeros((), a.dtype),
        )
        return self.amplitude**2 * correlation(squared, self.family)

    def gram(self, x: Float[Array, "n d"]) -> Float[Array, "n n"]:
        """The covariance of noisy measurements at `x`."""
        return self(x, x) + self.noise**2 * jnp.eye(len(x), dtype=x.dtype)
