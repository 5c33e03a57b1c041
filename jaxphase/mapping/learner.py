"""One round: a model turns measurements into a map, and a strategy turns the map into the next batch."""

from typing import Protocol

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxphase.errors import InputError
from jaxphase.geometry.distance import nearest
from jaxphase.mapping.balance import balanced
from jaxphase.mapping.diagram import Belief, Diagram, Measured
from jaxphase.mapping.gpc import GPC
from jaxphase.mapping.mlp import MLP
from jaxphase.mapping.phases import PhaseModel
from jaxphase.mapping.strategies import STRATEGIES, Choice, Strategy, space_filling

MODELS = {"phases": PhaseModel, "mlp": MLP, "gpc": GPC}
# Two points closer than this, in axis lengths, are the same experiment.
SAME_PLACE = 1e-6


class Model(Protocol):
    def believe(self, key: PRNGKeyArray, diagram: Diagram, measured: Measured) -> Belief: ...


class Learner(eqx.Module):
    """A model, a strategy and a batch size."""

    model: Model
    strategy: Strategy
    batch: int = eqx.field(default=5, static=True)

    @staticmethod
    def named(model: str | None = None, strategy: str | None = None, batch: int = 5) -> Learner:
        """By the names of the command line. The paper's models default to its margin sampling."""
        model = model or "phases"
        if model not in list(MODELS):
            raise InputError(f"unknown model {model!r}; use {', '.join(MODELS)}, gibbs, or leave it out")
        names = strategies_of(MODELS[model]())
        strategy = strategy or ("lookahead" if model == "phases" else "margin")
        if strategy not in names:
            raise InputError(f"model {model} has no strategy {strategy!r}; use {', '.join(names)}")
        return Learner(MODELS[model](), STRATEGIES[strategy], batch)


def strategies_of(model: Model) -> list[str]:
    """The names of the strategies that can use this model's belief."""
    return [name for name in STRATEGIES if name != "lookahead" or isinstance(model, PhaseModel)]


def start_size(diagram: Diagram) -> int:
    """How many space-filling measurements come before the model chooses any; few with a database."""
    return 2 * diagram.dimensions + 4 if diagram.candidates.nearness is None else 3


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

    `pending` is each candidate's distance to the nearest running or failed experiment.
    """
    gap = nearest(diagram.candidates.position, measured.sites.position, measured.present)[0]
    pending = jnp.full_like(gap, jnp.inf) if pending is None else pending
    gap = jnp.minimum(gap, pending)
    allowed = allowed & diagram.valid & (gap > SAME_PLACE)
    discount = -jnp.expm1(-((pending / 0.07) ** 2)).astype(jnp.float32)

    fields = (measured.shown(len(diagram.members)).any(1) | diagram.calculated).sum()
    return jax.lax.cond(
        (measured.present.sum() < start_size(diagram)) | (fields < 2),
        lambda: space_filling(key, diagram, allowed, gap, learner.batch),
        lambda: learner.strategy.choose(key, Choice(diagram, belief, allowed, gap, discount, learner.batch)),
    )


@jax.default_matmul_precision("highest")
def believe(key: PRNGKeyArray, learner: Learner, diagram: Diagram, measured: Measured) -> Belief:
    """The model's map, in which a measured candidate shows its measured label, by majority if repeated."""
    belief = learner.model.believe(key, diagram, measured)
    if isinstance(learner.model, PhaseModel):
        belief = balanced(belief, diagram, measured)
    position, present = measured.sites.position, measured.present
    first = nearest(position, position, present)[1]
    votes = jnp.zeros((len(belief.probability), len(first)), belief.probability.dtype)
    votes = votes.at[measured.field, first].add(jnp.where(present, 1 - belief.doubt / 2, 0))
    gap, row = nearest(diagram.candidates.position, position, present)
    # The model's own opinion keeps the weight of the doubt, but never enough to overturn a measurement.
    say = belief.doubt
    if measured.unsure is not None:
        say = jnp.maximum(say, measured.unsure.astype(say.dtype))
    say = jnp.minimum(say, 0.45)[row]
    observed = (1 - say) * (votes / jnp.maximum(votes.sum(0), 1e-9))[:, row] + say * belief.probability
    return eqx.tree_at(
        lambda b: b.probability, belief, jnp.where(gap <= SAME_PLACE, observed, belief.probability)
    )
