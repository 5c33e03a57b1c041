"""The default strategy: measure where the answer should remove the most error from the whole map."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxphase.geometry.distance import squared_distances
from jaxphase.mapping.diagram import Belief, Diagram, map_where
from jaxphase.mapping.latents import ROUNDING, Basis, Latent, single

SHORTLIST = 192
# Errors count in inverse proportion to their field's size, as in macro-F1, down to this share of the map.
SMALLEST_FIELD = 0.002
# What finding a new field is worth, in those units.
DISCOVERY = 0.4
# Two experiments of one batch that are closer than this mostly repeat each other.
TWIN = 0.04


def expected_errors(belief: Belief, valid: Bool[Array, "m"]) -> Float[Array, "rows m"]:
    """Each candidate's chance of each field but its likeliest, weighted by both fields' rarity."""
    probability = jnp.where(valid, belief.probability, 0)
    weight = 1 / (probability.sum(1) + SMALLEST_FIELD * valid.sum().astype(probability.dtype))
    best = probability.argmax(0)
    rival = jnp.arange(len(weight))[:, None] != best
    return jnp.where(rival, probability * (weight[:, None] + weight[best]), 0)


def _shortlist(key: PRNGKeyArray, weight: Float[Array, "m"], size: int) -> tuple[Array, Array]:
    """Priority sampling: `size` indices drawn by weight, and how many candidates each one stands for."""
    priority = weight / (1 - jax.random.uniform(key, weight.shape, jnp.float32))
    rows = jax.lax.top_k(priority, size)[1]
    return rows, jnp.maximum(1, priority[rows[-1]] / jnp.maximum(weight[rows], 1e-30))


def lookahead_batch(
    key: PRNGKeyArray,
    diagram: Diagram,
    belief: Belief,
    allowed: Bool[Array, "m"],
    discount: Float[Array, "m"],
    batch: int,
) -> Int[Array, "batch"]:
    """Greedily choose the candidates that most reduce the map's expected error, for a `PhaseModel`'s belief.

    A latent function's share of the error at t falls with its standard deviation there. A label at c removes
    a share r(c) rho(c, t)^2 of the variance, with rho the posterior correlation and r at most 2 / pi,
    so the gain is r(c) sum_t error(t) rho(c, t)^2. Each choice then shrinks the covariances, which spreads
    the batch. `discount` scales each candidate's worth.
    """
    fit, errors = belief.fit, expected_errors(belief, diagram.valid)
    weight = jnp.where(allowed, discount * (errors.sum(0) + 0.01 * DISCOVERY * fit.novelty) + 1e-20, 0)
    rows, stands_for = _shortlist(key, weight, min(max(SHORTLIST, 2 * batch), len(weight)))
    sites, probability = single(diagram.candidates.take(rows)), belief.probability[:, rows]
    errors = errors[:, rows] * stands_for * jnp.where(allowed[rows], discount[rows], 0)
    basis, among = (Basis.between(a, sites, diagram.temperature) for a in (fit.sites, sites))

    def stakes(latents: Latent, used: Array, side: Array, count: int) -> tuple[Array, ...]:
        """For the latent functions with most at stake: error, informativeness, noise and covariance."""
        plus, minus = (((side == s) & used[:, None]).astype(errors.dtype) for s in (1, -1))
        best = probability.argmax(0)
        error = plus[:, best] * (minus @ errors) + minus[:, best] * (plus @ errors)
        top = jnp.argsort(-error.sum(1))[: max(count, min(batch, 12))]
        yes, no = plus[top] @ probability, minus[top] @ probability
        share = 2 / jnp.pi * (4 * yes * no / (yes + no + 1e-9) ** 2) ** 0.75 * (yes + no)
        chosen = jax.tree.map(lambda a: a[top], latents)
        covariance = map_where(lambda latent: latent.covariance(basis, among), used[top], chosen)
        return error[top], share, jnp.where(used[top], chosen.shape.noise + ROUNDING, 1)[:, None], covariance

    border_sides = jnp.pad(fit.borders.side, ((0, 0), (0, len(probability) - fit.borders.side.shape[1])))
    groups = (
        stakes(fit.phases, fit.phase_used, jnp.where(belief.members.T, 1, -1), 6),
        stakes(fit.borders, fit.border_used, border_sides, 8),
    )
    error, share, noise, covariance = (jnp.concatenate(parts) for parts in zip(*groups, strict=True))
    variance = jnp.maximum(jnp.diagonal(covariance, axis1=1, axis2=2), 0) + noise
    apart = squared_distances(sites.position, sites.position)

    def choose(state: tuple, _: None) -> tuple[tuple, Array]:
        error, variance, covariance, novelty, fresh, free = state
        gain = (share / variance * (covariance**2 * (error / variance)[:, None]).sum(2)).sum(0)
        pick = jnp.argmax(jnp.where(free, fresh * gain / 2 + DISCOVERY * novelty, -1))
        told = covariance[:, pick] * jnp.sqrt(share[:, pick] / variance[:, pick])[:, None]
        left = jnp.maximum(variance - told**2, noise)
        return (
            error * jnp.sqrt(left / variance),
            left,
            covariance - told[:, :, None] * told[:, None],
            novelty * -jnp.expm1(-apart[pick] / 0.3**2),
            fresh * -jnp.expm1(-apart[pick] / TWIN**2),
            free.at[pick].set(False),
        ), jnp.where(free[pick], rows[pick], -1)

    start = (
        error,
        variance,
        covariance,
        (discount * fit.novelty)[rows],
        jnp.ones_like(stands_for),
        allowed[rows],
    )
    return jax.lax.scan(choose, start, length=batch)[1]
