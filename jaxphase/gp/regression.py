"""Marginal likelihoods and predictions of a zero-mean Gaussian process, on masked buffers."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxphase.gp.factor import blank, cholesky, isolate
from jaxphase.gp.kernels import Kernel

HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)


def _bordered(kernel: Kernel, x: Array, y: Array, mask: Array | None) -> Float[Array, "n+2 n+2"]:
    """K with y as a first and a last row, whose huge diagonal entries leave the factor of K as it is.

    The factor's last row is then z = L^-1 y, with no triangular solve, and likewise for the reversed matrix.
    """
    place = jnp.arange(len(y) + 2)
    edge = (place == 0) | (place == len(y) + 1)
    border = jnp.pad(blank(y, mask), 1)
    gram = kernel.gram(jnp.pad(blank(x, mask), ((1, 1), (0, 0))))
    gram = isolate(gram, None if mask is None else jnp.pad(mask, 1))
    matrix = jnp.where(edge, border[:, None], jnp.where(edge[:, None], border, gram))
    return jnp.where(edge & (place == place[:, None]), float(jnp.finfo(y.dtype).max) ** 0.75, matrix)


def _densities(bordered: Float[Array, "n+2 n+2"]) -> Float[Array, "n"]:
    factor = cholesky(bordered)
    return -0.5 * factor[-1, 1:-1] ** 2 - jnp.log(jnp.diagonal(factor)[1:-1]) - HALF_LOG_2PI


def sequential_log_densities(
    kernel: Kernel, x: Float[Array, "n d"], y: Float[Array, "n"], mask: Bool[Array, "n"] | None = None
) -> Float[Array, "n"]:
    """log p(y_i | y_0..y_i-1) = -z_i^2 / 2 - log L_ii - log(2 pi) / 2 with z = L^-1 y; zero where masked."""
    return blank(_densities(_bordered(kernel, x, y, mask)), mask)


def log_marginal_likelihood(
    kernel: Kernel, x: Float[Array, "n d"], y: Float[Array, "n"], mask: Bool[Array, "n"] | None = None
) -> Float[Array, ""]:
    """log p(y) = -y^T K^-1 y / 2 - log|K| / 2 - n log(2 pi) / 2, over the rows in `mask`."""
    return sequential_log_densities(kernel, x, y, mask).sum()


def prefix_log_likelihoods(
    kernel: Kernel, x: Float[Array, "n d"], y: Float[Array, "n"], mask: Bool[Array, "n"] | None = None
) -> Float[Array, "n+1"]:
    """Entry k is the log marginal likelihood of the first k rows; all come from one factorisation.

    The leading block of a Cholesky factor is the factor of the leading block.
    """
    return jnp.cumulative_sum(sequential_log_densities(kernel, x, y, mask), include_initial=True)


def split_log_likelihoods(
    kernel: Kernel, x: Float[Array, "n d"], y: Float[Array, "n"], mask: Bool[Array, "n"] | None = None
) -> Float[Array, "n+1"]:
    """Entry k is log p(the first k rows) + log p(the others); all come from two factorisations.

    The prefixes of one are all the left sides, and those of the reversed matrix are all the right sides.
    """
    matrix = _bordered(kernel, x, y, mask)
    forward = blank(_densities(matrix), mask)
    # Reversing a flat array is much faster than reversing two axes.
    backward = blank(_densities(matrix.ravel()[::-1].reshape(matrix.shape))[::-1], mask)[::-1]
    left, right = jnp.cumulative_sum(jnp.stack([forward, backward]), axis=1, include_initial=True)
    return left + right[::-1]


class Conditioned(NamedTuple):
    """A process given its readings: the factor L of their covariance K, and z = L^-1 y."""

    factor: Float[Array, "n n"]
    z: Float[Array, "n"]
    mask: Bool[Array, "n"] | None

    def predict(
        self, cross: Float[Array, "n *m"], prior: Float[ArrayLike, "*#m"]
    ) -> tuple[Float[Array, "*m"], Float[Array, "*m"]]:
        """Mean k^T K^-1 y and variance `prior` - k^T K^-1 k, for covariances k = `cross` with the data."""
        solved = solve_triangular(self.factor, blank(cross, self.mask), lower=True)
        return jnp.matmul(self.z, solved, precision="highest"), jnp.maximum(prior - (solved**2).sum(0), 0)


def condition(
    gram: Float[Array, "n n"], y: Float[Array, "n"], mask: Bool[Array, "n"] | None = None
) -> Conditioned:
    """Condition on the rows in `mask` of readings `y`, whose covariance with their noise is `gram`."""
    factor = cholesky(gram, mask)
    return Conditioned(factor, solve_triangular(factor, blank(y, mask), lower=True), mask)


def predict(
    kernel: Kernel,
    x: Float[Array, "n d"],
    y: Float[Array, "n"],
    at: Float[Array, "m d"],
    mask: Bool[Array, "n"] | None = None,
) -> tuple[Float[Array, "m"], Float[Array, "m"]]:
    """Mean k^T K^-1 y and variance amplitude^2 - k^T K^-1 k of the noise-free function at `at`."""
    x = blank(x, mask)
    return condition(kernel.gram(x), y, mask).predict(kernel(x, at), kernel.amplitude**2)
