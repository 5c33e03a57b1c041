"""The paper's uncertainty scores and batch selection. Probabilities have the fields on their last axis."""

import jax
import jax.numpy as jnp
from jax.scipy.special import entr
from jaxtyping import Array, Bool, Float, Int

from jaxphase.geometry.distance import farthest_points


def least_confidence(probability: Float[Array, "*m fields"]) -> Float[Array, "*m"]:
    """1 - max_y P(y | x)."""
    return 1 - probability.max(-1)


def margin(probability: Float[Array, "*m fields"]) -> Float[Array, "*m"]:
    """1 - (P(y1 | x) - P(y2 | x)), for the two likeliest fields."""
    rival = jnp.arange(probability.shape[-1]) != probability.argmax(-1)[..., None]
    return 1 - (probability.max(-1) - jnp.where(rival, probability, 0).max(-1))


def entropy(probability: Float[Array, "*m fields"]) -> Float[Array, "*m"]:
    """-sum_y P(y | x) log P(y | x), in nats."""
    return entr(probability).sum(-1)


SCORES = {"least-confidence": least_confidence, "margin": margin, "entropy": entropy}


def diverse_batch(
    score: Float[Array, "m"],
    points: Float[Array, "m d"],
    allowed: Bool[Array, "m"],
    gap: Float[Array, "m"],
    batch: int = 5,
) -> Int[Array, "batch"]:
    """From the 5 x `batch` highest scores: the highest, then each the farthest from all that are taken.

    `gap` is each point's distance to the nearest measurement. The result ends in -1s if points run out.
    """
    top = jax.lax.top_k(jnp.where(allowed, score, -jnp.inf), min(5 * batch, len(score)))[1]
    picks = farthest_points(points[top], allowed[top], gap[top], batch, first=0)
    return jnp.where(picks >= 0, top[picks], -1)
