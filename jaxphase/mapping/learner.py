"""One round: a model turns measurements into a map, and a strategy turns the map into the next batch."""

from typing import Protocol

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxphase.errors import InputError
from jaxphase.geometry.distance import farthest_points, nearest
from jaxphase.mapping.acquisition import SCORES, diverse_batch
from jaxphase.mapping.diagram import Belief, Diagram, Measured
from jaxphase.mapping.gpc import GPC
from jaxphase.mapping.lookahead import lookahead_batch
from jaxphase.mapping.mlp import MLP
from jaxphase.mapping.phases import PhaseModel

MODELS = {"phases": PhaseModel, "mlp": MLP, "gpc": GPC}
STRATEGIES = ("lookahead", *SCORES, "random")
# Two points closer than this, in axis lengths, are the same experiment.
SAME_PLACE = 1e-6


class Model(Protocol):
    def believe(self, key: PRNGKeyArray, diagram: Diagram, measured: Measured) -> Belief: ...


class Learner(eqx.Module):
    """A model, a strategy (an index into `STRATEGIES`, so that a sweep can vary it), and a batch size."""

    model: Model
    strategy: Int[Array, ""] | int
    batch: int = eqx.field(default=5, static=True)

    @staticmethod
    def named(model: str | None = None, strategy: str | None = None, batch: int = 5) -> "Learner":
        """By the names of the command line. The paper's models default to its margin sampling."""
        model = model or "phases"
        if model not in MODELS:
            raise InputError(f"unknown model {model!r}; use {', '.join(MODELS)}, or leave it out")
        strategies = STRATEGIES if model == "phases" else STRATEGIES[1:]
        strategy = strategy or ("lookahead" if model == "phases" else "margin")
        if strategy not in strategies:
            raise InputError(f"model {model} has no strategy {strategy!r}; use {', '.join(strategies)}")
        return Learner(MODELS[model](), STRATEGIES.index(strategy), batch)


def start_size(diagram: Diagram) -> int:
    """How many space-filling measurements come before the model chooses any; few with a database."""
    return 2 * diagram.dimensions + 4 if diagram.candidates.nearness is None else 3


def space_filling(
    key: PRNGKeyArray, diagram: Diagram, allowed: Array, gap: Array, count: int
) -> Int[Array, "count"]:
    """Farthest-point sampling, from a random candidate if nothing is taken yet (`gap` is infinite)."""
    first = jnp.where(jnp.isinf(gap[0]), _lots(key, allowed).argmax(), -1)
    return farthest_points(diagram.candidates.position, allowed, gap, count, first)


def _lots(key: PRNGKeyArray, allowed: Bool[Array, "m"]) -> Float[Array, "m"]:
    return jnp.where(allowed, jax.random.uniform(key, allowed.shape, jnp.float32), -1)


def round_key(key: PRNGKeyArray, measured: Measured) -> PRNGKeyArray:
    """From the seed and the number of measurements alone, so that a table is a campaign's whole state."""
    count = measured.present.sum().astype(jnp.uint32)
    return jnp.where(count > 0, jax.random.fold_in(key, count), key)


@jax.default_matmul_precision("highest")
def propose(
    key: PRNGKeyArray,
    learner: Learner,
    diagram: Diagram,
    measured: Measured,
    belief: Belief,
    allowed: Bool[Array, "m"],
    pending: Float[Array, "m"] | None = None,
) -> Int[Array, "batch"]:
    """The candidates to measure next, best first, ending in -1s if the `allowed` ones run out.

    `pending` is each candidate's distance to the nearest running experiment.
    """
    position, batch = diagram.candidates.position, learner.batch
    gap = nearest(position, measured.sites.position, measured.present)[0]
    pending = jnp.full_like(gap, jnp.inf) if pending is None else pending
    gap = jnp.minimum(gap, pending)
    allowed = allowed & diagram.valid & (gap > SAME_PLACE)
    discount = -jnp.expm1(-((pending / 0.07) ** 2)).astype(jnp.float32)

    def explore() -> Array:
        return space_filling(key, diagram, allowed, gap, batch)

    def lookahead() -> Array:
        if belief.fit is None:
            return explore()
        return lookahead_batch(key, diagram, belief, allowed, discount, batch)

    def uncertain() -> Array:
        score = jax.lax.switch(learner.strategy - 1, list(SCORES.values()), belief.probability.T)
        return diverse_batch(score * discount, position, allowed, gap, batch)

    def random() -> Array:
        lot, rows = jax.lax.top_k(_lots(key, allowed), batch)
        return jnp.where(lot >= 0, rows, -1)

    fields = (measured.shown(len(diagram.members)).any(1) | diagram.calculated).sum()
    early = (measured.present.sum() < start_size(diagram)) | (fields < 2)
    branch = jnp.where(
        learner.strategy == STRATEGIES.index("random"), 3, jnp.where(learner.strategy == 0, 1, 2)
    )
    return jax.lax.switch(jnp.where(early, 0, branch), [explore, lookahead, uncertain, random])


@jax.default_matmul_precision("highest")
def believe(key: PRNGKeyArray, learner: Learner, diagram: Diagram, measured: Measured) -> Belief:
    """The model's map, in which a measured candidate shows its measured label, by majority if repeated."""
    belief = learner.model.believe(key, diagram, measured)
    position, present = measured.sites.position, measured.present
    first = nearest(position, position, present)[1]
    votes = jnp.zeros((len(belief.probability), len(first)), belief.probability.dtype)
    votes = votes.at[measured.field, first].add(jnp.where(present, 1 - belief.doubt / 2, 0))
    gap, row = nearest(diagram.candidates.position, position, present)
    # The model's own opinion keeps the weight of the doubt, but never enough to overturn a measurement.
    say = jnp.minimum(belief.doubt, 0.45)[row]
    observed = (1 - say) * (votes / jnp.maximum(votes.sum(0), 1e-9))[:, row] + say * belief.probability
    return eqx.tree_at(
        lambda b: b.probability, belief, jnp.where(gap <= SAME_PLACE, observed, belief.probability)
    )
