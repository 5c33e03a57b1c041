"""Kernel hyperparameters by maximum marginal likelihood, for x in [0, 1]^d and y of unit variance."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxphase.gp.factor import blank, cholesky, isolate
from jaxphase.gp.kernels import Family, Kernel
from jaxphase.gp.lbfgs import Minimum, minimize_bounded
from jaxphase.gp.regression import HALF_LOG_2PI

# The lower bound, the first start and the upper bound.
AMPLITUDE = (0.03, 1.0, 10.0)
LENGTH = (0.02, 0.3, 10.0)
NOISE = (0.003, 0.1, 1.5)

# In a larger buffer the restarts race on this many random rows, and the winner is then refined on all.
_RESTART_ROWS = 256


def _kernel(logs: Float[Array, "d+2"], count: Int[Array, ""], family: Family) -> Kernel:
    values = jnp.exp(logs)
    # The least noise that keeps a covariance of `count` rows positive definite in this precision.
    jitter = 2 * count.astype(logs.dtype) * jnp.finfo(logs.dtype).eps * values[0] ** 2
    return Kernel(values[0], values[1:-1], jnp.sqrt(values[-1] ** 2 + jitter), family)


def _loss(size: int, family: Family, logs: Array, x: Array, y: Array, count: Array) -> tuple[Array, Array]:
    """-log p(y) of the first `count` rows, and its gradient tr((K^-1 - a a^T) dK) / 2 with a = K^-1 y."""
    x, y, mask = x[:size], y[:size], jnp.arange(size) < count
    matrix, pull_back = jax.vjp(lambda logs: isolate(_kernel(logs, count, family).gram(x), mask), logs)
    factor = cholesky(matrix)
    root = solve_triangular(factor, jnp.eye(size, dtype=y.dtype), lower=True)
    inverse = jnp.matmul(root.T, root, precision="highest")
    alpha = (inverse * y).sum(1)
    value = (y * alpha).sum() / 2 + jnp.log(jnp.diagonal(factor)).sum() + count.astype(y.dtype) * HALF_LOG_2PI
    return value, pull_back((inverse - alpha[:, None] * alpha) / 2)[0]


def _descend(start: Array, x: Array, y: Array, count: Array, bounds: Array, family: Family) -> Minimum:
    """L-BFGS on the leading `count` rows, in the smallest of a few sizes of matrix that holds them."""
    sizes = [len(y)]
    while sizes[0] > 15:
        sizes.insert(0, (sizes[0] + 1) // 2)
    losses = [partial(_loss, size, family) for size in sizes]
    which = (count > np.array(sizes)).sum()
    # In nats. The likelihood of a large table is dear, and its last digits change no prediction.
    tolerance = 1e-4 if len(y) <= _RESTART_ROWS else 5e-6 * len(y)
    return minimize_bounded(
        lambda logs: jax.lax.switch(which, losses, logs, x, y, count), start, *bounds, tolerance=tolerance
    )


def fit_kernel(
    key: PRNGKeyArray,
    x: Float[Array, "n d"],
    y: Float[Array, "n"],
    mask: Bool[Array, "n"] | None = None,
    *,
    restarts: int = 5,
    family: Family = "rbf",
) -> tuple[Kernel, Float[Array, ""]]:
    """The ARD kernel of greatest marginal likelihood, and that log likelihood.

    Bounded L-BFGS runs on the logarithms, from one fixed start and from `restarts` log-uniform ones. The
    result is a constant to `grad`.
    """
    n, d = x.shape
    mask = jnp.ones(n, bool) if mask is None else mask
    start_key, order_key = jax.random.split(key)
    count = mask.sum()
    place = jax.random.uniform(order_key, (n,), jnp.float32) if n > _RESTART_ROWS else jnp.zeros(n)
    order = jnp.argsort(jnp.where(mask, place, 2))
    x, y = jax.lax.stop_gradient((blank(x, mask)[order], blank(y, mask)[order]))

    lower, first, upper = jnp.asarray(np.log([AMPLITUDE, *[LENGTH] * d, NOISE]).T, y.dtype)
    shares = jax.random.uniform(start_key, (restarts, d + 2), jnp.float32).astype(y.dtype)
    starts = jnp.concatenate([first[None], lower + shares * (upper - lower)])
    descend = partial(_descend, bounds=jnp.stack([lower, upper]), family=family)
    rows = _RESTART_ROWS
    # In turn, not under vmap: the slowest restart takes nearly twice the evaluations of the average one.
    found = jax.lax.map(lambda start: descend(start, x[:rows], y[:rows], jnp.minimum(count, rows)), starts)
    best = jax.tree.map(lambda leaf: leaf[found.value.argmin()], found)
    if n > rows:
        best = descend(best.point, x, y, count)
    return _kernel(best.point, count, family), -best.value
