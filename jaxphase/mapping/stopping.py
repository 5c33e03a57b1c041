"""When to stop: the paper's rule, which needs the truth, and one that a lab can use."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxphase.mapping.diagram import Belief, Diagram


def paper_stop(macro_f1: Float[Array, "rounds"], target: float, patience: int = 5) -> Int[Array, ""]:
    """The first round at which macro-F1, having reached `target`, has gained at most 0.001 in each of
    `patience` rounds running; -1 if there is none."""
    rounds = jnp.arange(len(macro_f1))
    reached = jnp.cumsum(macro_f1 >= target) > 0
    calm = jnp.concatenate([jnp.zeros(1, bool), reached[:-1] & (jnp.diff(macro_f1) <= 0.001)])
    window = (rounds <= rounds[:, None]) & (rounds > rounds[:, None] - patience)
    done = (window & calm).sum(1) == patience
    return jnp.where(done.any(), done.argmax(), -1)


def expected_accuracy(belief: Belief, diagram: Diagram) -> Float[Array, ""]:
    """The share of the map that should be right: the mean probability of the likeliest field."""
    return belief.probability.max(0).mean(where=diagram.valid)


def little_left(error: Float[Array, ""], experiments: Int[Array, ""]) -> Bool[Array, ""]:
    """Whether ten more experiments should remove less than 0.5% from this share that is wrong.

    Late in a campaign the error falls about as 1 / experiments^2, so ten more remove 20 / experiments of it.
    """
    return error * 20 < 0.005 * experiments.astype(error.dtype)


def settled(belief: Belief, diagram: Diagram, labels: Int[Array, ""]) -> Bool[Array, ""]:
    """Whether ten more experiments should put right little of the map, and of its average field."""
    probability = jnp.where(diagram.valid, belief.probability, 0)
    drawn = (probability.argmax(0) == jnp.arange(len(probability))[:, None]) & diagram.valid
    size = drawn.sum(1).astype(probability.dtype)
    f1 = 2 * jnp.where(drawn, probability, 0).sum(1) / jnp.maximum(size + probability.sum(1), 1)
    error = 1 - jnp.minimum(f1.mean(where=size > 0), expected_accuracy(belief, diagram))
    return little_left(error, labels) & (labels >= 15 * diagram.dimensions)
