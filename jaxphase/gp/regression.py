"""Marginal likelihoods and predictions of a zero-mean Gaussian process, on masked buffers."""

import math

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Bool, Float

from jaxphase.gp.factor import blank, cholesky, isolate
from jaxphase.gp.kernels import Kernel

HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)


def sequential_log_densities(
    kernel: Kernel, x: Float[Array, "n d"], y: Float[Array, "n"], mask: Bool[Array, "n"] | None = None
) -> Float[Array, "n"]:
    """log p(y_i | y_0..y_i-1) = -z_i^2 / 2 - log L_ii - log(2 pi) / 2 with z = L^-1 y; zero where masked."""
    n = len(y)
    # Bordering K with y makes z the last row of the factor, which spares a triangular solve.
    last = jnp.arange(n + 1) == n
    border = jnp.pad(blank(y, mask), (0, 1), constant_values=jnp.finfo(y.dtype).max ** 0.9)
    gram = kernel.gram(jnp.pad(blank(x, mask), ((0, 1), (0, 0))))
    gram = isolate(gram, None if mask is None else jnp.pad(mask, (0, 1)))
    factor = cholesky(jnp.where(last, border[:, None], jnp.where(last[:, None], border, gram)))
    return blank(-0.5 * factor[n, :n] ** 2 - jnp.log(jnp.diagonal(factor)[:n]) - HALF_LOG_2PI, mask)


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


def predict(
    kernel: Kernel,
    x: Float[Array, "n d"],
    y: Float[Array, "n"],
    at: Float[Array, "m d"],
    mask: Bool[Array, "n"] | None = None,
) -> tuple[Float[Array, "m"], Float[Array, "m"]]:
    """Mean k^T K^-1 y and variance amplitude^2 - k^T K^-1 k of the noise-free function at `at`."""
    x = blank(x, mask)
    columns = blank(jnp.column_stack([y, kernel(x, at)]), mask)
    solved = solve_triangular(cholesky(kernel.gram(x), mask), columns, lower=True)
    z, cross = solved[:, 0], solved[:, 1:]
    mean = jnp.matmul(z, cross, precision=jax.lax.Precision.HIGHEST)
    return mean, jnp.maximum(kernel.amplitude**2 - (cross**2).sum(0), 0)
