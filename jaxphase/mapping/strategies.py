"""Strategies: each turns a map into the next batch."""

from collections.abc import Callable
from typing import Protocol

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxphase.geometry.distance import farthest_points
from jaxphase.mapping.acquisition import SCORES, diverse_batch
from jaxphase.mapping.diagram import Belief, Diagram
from jaxphase.mapping.lookahead import lookahead_batch


class Choice(eqx.Module):
    """What a strategy chooses from."""

    diagram: Diagram
    belief: Belief
    allowed: Bool[Array, "m"]
    gap: Float[Array, "m"]  # to the nearest measured or running experiment
    discount: Float[Array, "m"]  # of a candidate's worth: 0 beside a running experiment, and 1 far from any
    batch: int = eqx.field(static=True)


class Strategy(Protocol):
    def choose(self, key: PRNGKeyArray, choice: Choice) -> Int[Array, "batch"]:
        """Candidates, best first, ending in -1s if the allowed ones run out."""
        ...


class Lookahead(eqx.Module):
    """The default: measure where the answer should remove the most error. It needs a `PhaseModel`."""

    def choose(self, key: PRNGKeyArray, choice: Choice) -> Int[Array, "batch"]:
        return lookahead_batch(
            key, choice.diagram, choice.belief, choice.allowed, choice.discount, choice.batch
        )


class Uncertainty(eqx.Module):
    """The paper's: a spread-out batch from the candidates with the highest `score`."""

    score: Callable[[Array], Array] = eqx.field(static=True)

    def choose(self, key: PRNGKeyArray, choice: Choice) -> Int[Array, "batch"]:
        score = self.score(choice.belief.probability.T) * choice.discount
        return diverse_batch(
            score, choice.diagram.candidates.position, choice.allowed, choice.gap, choice.batch
        )


class Random(eqx.Module):
    def choose(self, key: PRNGKeyArray, choice: Choice) -> Int[Array, "batch"]:
        lot, rows = jax.lax.top_k(lots(key, choice.allowed), choice.batch)
        return jnp.where(lot >= 0, rows, -1)


class OneOf(eqx.Module):
    """The strategy at a traced position among `options`, so that one compiled sweep can vary it."""

    options: tuple[Strategy, ...]
    position: Int[Array, ""]

    def choose(self, key: PRNGKeyArray, choice: Choice) -> Int[Array, "batch"]:
        branches = [lambda own=own: own.choose(key, choice) for own in self.options]
        return jax.lax.switch(self.position, branches)


STRATEGIES: dict[str, Strategy] = {
    "lookahead": Lookahead(),
    **{name: Uncertainty(score) for name, score in SCORES.items()},
    "random": Random(),
}


def space_filling(
    key: PRNGKeyArray, diagram: Diagram, allowed: Array, gap: Array, count: int
) -> Int[Array, "count"]:
    """Farthest-point sampling, from a random candidate if nothing is taken yet (`gap` is infinite)."""
    first = jnp.where(jnp.isinf(gap[0]), lots(key, allowed).argmax(), -1)
    return farthest_points(diagram.candidates.position, allowed, gap, count, first)


def lots(key: PRNGKeyArray, allowed: Bool[Array, "m"]) -> Float[Array, "m"]:
    """A random number from 0 to 1 for each allowed candidate, and -1 for the others."""
    return jnp.where(allowed, jax.random.uniform(key, allowed.shape, jnp.float32), -1)
