"""Batches of experiments that locate a boundary, or that push the property up."""

import jax
import jax.numpy as jnp
from jax.scipy.special import entr
from jax.scipy.stats import norm
from jaxtyping import Array, Float, Int

# What a gap as wide as the whole range is worth, in nats, beside a certain boundary and with none in sight.
EXPLORATION = (0.1, 3.0)


@jax.jit
def expected_improvement(
    mean: Float[Array, "*shape"], variance: Float[Array, "*shape"], best: Float[Array, ""] | float
) -> Float[Array, "*shape"]:
    """E max(f - best, 0) for f ~ N(mean, variance). Negate `mean` and `best` to minimise."""
    spread = jnp.sqrt(jnp.maximum(variance, jnp.finfo(mean.dtype).tiny))
    z = (mean - best) / spread
    return jnp.maximum((mean - best) * norm.cdf(z) + spread * norm.pdf(z), 0)


def _distance(points: Array, index: Array) -> Array:
    return jnp.sqrt(jnp.sum((points - points[index]) ** 2, axis=1))


@jax.jit(static_argnames="size")
def locating_batch(
    side: Int[Array, "boundaries draws m"],
    exists: Float[Array, " boundaries"],
    outcome: Int[Array, "boundaries draws"],
    points: Float[Array, "m d"],
    spacing: Float[Array, " m"],
    size: int,
) -> Int[Array, " size"]:
    """Greedily choose the candidates whose sides, taken together, say most about the boundaries.

    `side` is 1 where a candidate lies above a boundary in a posterior draw. Draws with the same `outcome`
    are not told apart by experiments under way; pass zeros if there are none. A candidate's
    score is the entropy of its side given the sides of those before it, so along one axis the batch is the
    posterior's median, then its quartiles, and so on. `spacing` is the distance to the nearest experiment;
    where it is zero, a candidate is chosen only if no other is left.
    """
    above = (side == 1).astype(points.dtype)
    # Once a batch has told all draws apart, the rest of it spreads out along the boundaries.
    unsure = exists @ (entr(above.mean(1)) + entr(1 - above.mean(1)))
    worth = EXPLORATION[0] + EXPLORATION[1] * (1 - exists.max()) + unsure

    def choose(state: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Array]:
        outcome, spacing = state
        alike = (outcome[:, :, None] == outcome[:, None, :]).astype(points.dtype)
        share = alike @ above / alike.sum(-1, keepdims=True)
        gain = exists @ (entr(share) + entr(1 - share)).mean(1)
        index = jnp.argmax(jnp.where(spacing > 0, gain + worth * spacing, -1))
        seen = side[:, :, index]
        outcome = jnp.argmax((alike > 0) & (seen[:, :, None] == seen[:, None, :]), axis=-1).astype(
            outcome.dtype
        )
        return (outcome, jnp.minimum(spacing, _distance(points, index))), index

    return jax.lax.scan(choose, (outcome, spacing), length=size)[1]


@jax.jit(static_argnames="size")
def improving_batch(
    score: Float[Array, " m"],
    points: Float[Array, "m d"],
    apart: Float[Array, " m"],
    radius: Float[Array, ""] | float,
    size: int,
) -> Int[Array, " size"]:
    """Greedily choose high scores, each damping those within about `radius` of it (local penalisation).

    `apart` is the distance to the nearest running experiment: infinite if none; zero rules a candidate out.
    """
    # The floor leaves the damping to spread the batch where nothing is expected to improve.
    score = score + 1e-9 * score.max() + jnp.finfo(score.dtype).tiny ** 0.5

    def choose(apart: Array, _: None) -> tuple[Array, Array]:
        index = jnp.argmax(jnp.where(apart > 0, -score * jnp.expm1(-((apart / radius) ** 2) / 2), -1))
        return jnp.minimum(apart, _distance(points, index)), index

    return jax.lax.scan(choose, apart, length=size)[1]
