"""Gaussian-process classification by expectation propagation, with a chance of wrong labels."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Float

from jaxphase.gp.factor import isolate


class SignPosterior(eqx.Module):
    """At a point with covariances k to the data, the mean moves by k . weights and the variance falls by
    |whitener k|^2."""

    weights: Float[Array, "n"]
    whitener: Float[Array, "n n"]
    held_out: Float[Array, "n"]  # mean over standard deviation at each point, given the other points
    leverage: Float[Array, "n"]  # the share of that variance which the point's own sign removes
    evidence: Float[Array, ""]  # log marginal likelihood


def normal_cdf(z: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Phi(z), accurate in the lower tail."""
    return 0.5 * jax.lax.erfc(-z * 0.5**0.5)


def condition_on_signs(
    gram: Float[Array, "n n"],
    mean: Float[Array, "n"],
    sign: Float[Array, "n"],
    flip: float | Float[Array, "n"] = 1e-3,
    sweeps: int = 10,
) -> SignPosterior:
    """Condition f ~ N(mean, gram) on sign(f) = `sign`, each wrong with chance `flip`; 0 is an empty row.

    Noise of variance s^2 on the diagonal of `gram` makes this a probit likelihood Phi(f / s). All sites are
    updated together, with damping.
    """
    present = sign != 0
    eye = jnp.eye(len(sign), dtype=gram.dtype)
    gram = isolate(gram, present)

    def agreement(z: Array) -> Array:
        return flip + (1 - 2 * flip) * normal_cdf(z)

    def sweep(state: tuple, _: None) -> tuple[tuple, None]:
        precision, shift, centre, variance = state[:4]
        z = sign * (centre + mean) / jnp.sqrt(variance)
        pull = (1 - 2 * flip) * jnp.exp(-z * z / 2) / ((2 * jnp.pi) ** 0.5 * agreement(z))
        # A contradicted label would ask for negative precision; it is given almost none.
        shrink = jnp.clip(pull * (pull + z), 1e-4, 0.95)
        target = shrink / (1 - shrink) / variance
        precision += 0.7 * (target - precision)
        shift += 0.7 * (target * centre + sign * pull / jnp.sqrt(variance) / (1 - shrink) - shift)
        factor = jax.lax.linalg.cholesky(gram + eye / precision, symmetrize_input=False)
        whitener = solve_triangular(factor, eye, lower=True)
        weights = (whitener * (whitener * (shift / precision)).sum(1, keepdims=True)).sum(0)
        inverse = (whitener**2).sum(0)
        variance = jnp.maximum(1 / inverse - 1 / precision, 4 * jnp.finfo(gram.dtype).eps * jnp.diag(gram))
        return (
            precision,
            shift,
            shift / precision - weights / inverse,
            variance,
            weights,
            inverse,
            whitener,
        ), None

    zero = jnp.zeros_like(mean)
    state, _ = jax.lax.scan(sweep, (zero, zero, zero, jnp.diag(gram), zero, zero, eye), length=sweeps)
    precision, shift, centre, variance, weights, inverse, whitener = state
    held_out = (centre + mean) / jnp.sqrt(variance)
    left_out = jnp.log(agreement(sign * held_out))
    terms = (weights**2 / inverse - jnp.log(inverse) - weights * shift / precision) / 2
    evidence = (left_out + terms + jnp.log(jnp.diag(whitener))).sum(where=present)
    return SignPosterior(
        weights=jnp.where(present, weights, 0),
        whitener=jnp.where(present, whitener, 0),
        held_out=held_out,
        leverage=jnp.where(present, 1 - inverse / precision, 0),
        # Sites that have not settled can claim any evidence. Predicting each sign from all the others is
        # easier than predicting them in turn, so that score bounds it.
        evidence=jnp.minimum(evidence, left_out.sum(where=present)),
    )
