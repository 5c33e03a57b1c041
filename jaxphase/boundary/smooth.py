"""The smooth function of one region: a Matérn-5/2 process on a linear trend, with its scales learnt.

Inputs lie on the unit cube, and the response has zero mean and unit variance over the whole table.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Bool, Float

from jaxphase.boundary.response import NOISE_FLOOR, doubt, median
from jaxphase.boundary.tracing import fetch, namespace, repeat
lazy from jaxphase import gp

# Prior standard deviations of a region's level and of its slope along each column.
LEVEL, TREND = 1.5, 2.0
MOST_STEPS = 25


class Readings(NamedTuple):
    """A masked buffer of measurements. Unused slots must be finite."""

    x: Float[Array, "n d"]
    y: Float[Array, " n"]
    mask: Bool[Array, " n"]
    doubt: Float[Array, " n"]
    """Extra noise variance of stray readings."""


class SmoothFit(NamedTuple):
    """A region's scales, and how well they explain it."""

    scales: Float[Array, " d+2"]
    """Logarithms of the amplitude, the noise and each column's length scale."""
    log_evidence: Float[Array, ""]
    """The marginal likelihood, with the scales integrated out by Laplace's method."""
    residual: Float[Array, " n"]
    """Each reading less its prediction from all the others."""
    spread: Float[Array, " n"]
    """The standard deviation of that prediction, with the noise but without the reading's own doubt."""


def _dot(a: Array, b: Array) -> Array:
    return jnp.matmul(a, b, precision=jax.lax.Precision.HIGHEST)


def prior_scales(columns: int) -> Float[np.ndarray, "2 d+2"]:
    """Mean and standard deviation of the normal prior on the log scales."""
    centre = np.log([0.4, 0.08] + [0.4 * columns**0.5] * columns)
    return np.stack([centre, [1.3, 1.5] + [0.8] * columns])


def _covariance(scales: Array, a: Array, b: Array) -> Array:
    kernel = gp.Kernel(jnp.exp(scales[0]), jnp.exp(scales[2:]), family="matern52")
    return kernel(a, b) + LEVEL**2 + TREND**2 * _dot(a - 0.5, (b - 0.5).T)


@jax.jit
def noise_variance(scales: Float[Array, " d+2"]) -> Float[Array, ""]:
    """The variance of a reading about the function. Its floor keeps a constant region factorisable."""
    rounding = 100 * jnp.finfo(scales.dtype).eps * (jnp.exp(2 * scales[0]) + LEVEL**2 + TREND**2)
    return jnp.exp(2 * scales[1]) + NOISE_FLOOR**2 + rounding


def _gram(scales: Array, data: Readings) -> Array:
    return _covariance(scales, data.x, data.x) + jnp.diag(noise_variance(scales) + data.doubt)


def _invert(gram: Array, data: Readings) -> tuple[Array, Array]:
    factor, z, _ = gp.condition(gram, data.y, data.mask)
    inverse = solve_triangular(factor, jnp.diag(data.mask.astype(gram.dtype)), lower=True)
    return _dot(inverse.T, inverse), -jnp.sum(z**2) / 2 - jnp.log(jnp.diagonal(factor)).sum()


@jax.jit
def precision(scales: Float[Array, " d+2"], data: Readings) -> Float[Array, "n n"]:
    """K^-1, zero in masked rows and columns."""
    return _invert(_gram(scales, data), data)[0]


def _left_out(scales: Array, data: Readings, inverse: Array) -> tuple[Array, Array]:
    own = jnp.where(data.mask, jnp.diagonal(inverse), 1)
    return _dot(inverse, data.y) / own, jnp.sqrt(jnp.maximum(1 / own - data.doubt, noise_variance(scales)))


@jax.jit
def leave_one_out(
    scales: Float[Array, " d+2"], data: Readings
) -> tuple[Float[Array, " n"], Float[Array, " n"]]:
    """`SmoothFit`'s residual and spread at given scales: (K^-1 y)_i / K^-1_ii and K^-1_ii^-1/2."""
    return _left_out(scales, data, precision(scales, data))


class _Newton(NamedTuple):
    scales: Array
    objective: Array
    step: Array
    tries: Array
    log_evidence: Array
    residual: Array
    spread: Array


@jax.jit
def _newton(data: Readings, start: Float[Array, " d+2"], basis: Float[Array, "n d+2"]) -> SmoothFit:
    centre, width = jnp.asarray(prior_scales(data.x.shape[1]), data.x.dtype)
    extra = _dot(basis, basis.T)

    def attempt(best: _Newton) -> _Newton:
        scales = best.scales + best.step
        gram, along = jax.linearize(lambda scales: _gram(scales, data), scales)
        slopes = jax.vmap(along)(jnp.eye(scales.size, dtype=scales.dtype))
        inverse, log_likelihood = _invert(gram + extra, data)
        alpha = _dot(inverse, data.y)
        moved = _dot(slopes, alpha)
        trace = _dot(slopes.reshape(scales.size, -1), inverse.ravel())
        gradient = (_dot(moved, alpha) - trace) / 2 - (scales - centre) / width**2
        information = _dot(moved, _dot(inverse, moved.T)) / 2 + jnp.diag(width**-2)
        values, vectors = jnp.linalg.eigh(information)
        objective = log_likelihood - jnp.sum(((scales - centre) / width) ** 2) / 2
        step = _dot(vectors, _dot(gradient, vectors) / values)
        residual, spread = _left_out(scales, data, inverse)
        tried = _Newton(
            scales=scales,
            objective=objective,
            step=step / jnp.maximum(1, jnp.abs(step).max() / 1.5),
            tries=best.tries + 1,
            log_evidence=objective - jnp.log(values).sum() / 2 - jnp.log(width).sum(),
            residual=residual,
            spread=spread,
        )
        retreat = best._replace(step=best.step / 3, tries=best.tries + 1)
        return jax.tree.map(lambda new, old: jnp.where(objective > best.objective, new, old), tried, retreat)

    def unfinished(best: _Newton) -> Array:
        return (best.tries == 0) | (best.tries < MOST_STEPS) & (jnp.abs(best.step).max() > 0.12)

    worst, blanks = jnp.array(-jnp.inf, centre.dtype), jnp.ones_like(data.y)
    first = _Newton(start, worst, 0 * centre, jnp.array(0), worst, blanks, blanks)
    found = jax.lax.while_loop(unfinished, attempt, first)
    return SmoothFit(found.scales, found.log_evidence, found.residual, found.spread)


def fit_smooth(data: Readings, start: Any = None, basis: Any = None) -> SmoothFit:
    """The most probable scales, by Newton steps on the average information, K_i a . K^-1 K_j a / 2.

    That takes about eight factorisations, where a quasi-Newton search with restarts takes hundreds.
    `basis`, (n, d + 2), adds regressors whose coefficients have standard normal priors.
    """
    # Defaults are filled in out here, so that one program serves every call.
    (size, columns), dtype = data.x.shape, data.x.dtype
    start = prior_scales(columns)[0].astype(dtype) if start is None else start
    return fetch(_newton(data, start, np.zeros((size, columns + 2), dtype) if basis is None else basis))


def stray_doubts(residual: Any, spread: Any, mask: Any) -> Any:
    """Extra variance from leave-one-out residuals. Strays inflate the noise, so the median rescales it."""
    usual = (median(abs(residual / spread), mask) / 0.6745).clip(0.5, 1)
    return mask * doubt(residual, 1.1 * namespace(residual).where(mask.sum() > 15, usual, 1) * spread)


class _Refit(NamedTuple):
    fit: SmoothFit
    used: Any  # the doubts of that fit
    implied: Any  # and those that follow from it
    number: Any
    done: Any


def fit_robustly(data: Readings, start: Any = None, basis: Any = None) -> tuple[SmoothFit, Any]:
    """Fit, doubt the readings that all the others fail to predict, and fit again until none is new."""

    def refit(last: _Refit) -> _Refit:
        fit = fit_smooth(data._replace(doubt=last.implied), last.fit.scales, basis)
        doubts, limit = stray_doubts(fit.residual, fit.spread, data.mask), 4 * fit.spread**2
        same = ((last.implied > limit) == (doubts > limit)).all()
        return _Refit(fit, last.implied, doubts, last.number + 1, same | (last.number == 2))

    unfitted = SmoothFit(start, data.y[0], data.y, data.y)
    return repeat(refit, _Refit(unfitted, data.doubt, data.doubt, 0, False))[:2]


@jax.jit
def predict_smooth(
    scales: Float[Array, " d+2"], data: Readings, at: Float[Array, "m d"]
) -> tuple[Float[Array, " m"], Float[Array, " m"]]:
    """Mean and variance of the noise-free function at `at`."""
    prior = jnp.exp(2 * scales[0]) + LEVEL**2 + TREND**2 * jnp.sum((at - 0.5) ** 2, axis=1)
    return gp.condition(_gram(scales, data), data.y, data.mask).predict(
        _covariance(scales, data.x, at), prior
    )
