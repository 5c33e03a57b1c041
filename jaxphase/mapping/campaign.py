"""A campaign against a known diagram, as `init` and `step`: one is a `scan`, and many are a `vmap`."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray

from jaxphase.mapping.acquisition import margin
from jaxphase.mapping.diagram import Belief, Diagram, Measured
from jaxphase.mapping.learner import Learner, believe, propose, round_key, space_filling
from jaxphase.mapping.stopping import expected_accuracy, settled
from jaxphase.metrics.classification import brier_score, calibration_error, classification_scores, reliability


class State(eqx.Module):
    """The candidates measured so far and the fields found, in order; -1 marks the room that is left."""

    order: Int[Array, "budget"]
    field: Int[Array, "budget"]


def uniform_start(key: PRNGKeyArray, diagram: Diagram, count: int) -> Int[Array, "count"]:
    """Candidates spread evenly over the diagram."""
    gap = jnp.full_like(jnp.asarray(diagram.candidates.position)[:, 0], jnp.inf)
    return space_filling(key, diagram, diagram.valid, gap, count)


def stratified_start(
    key: PRNGKeyArray, diagram: Diagram, truth: Int[Array, "m"], count: int
) -> Int[Array, "count"]:
    """Random candidates, one from each field and the rest in proportion to the fields' sizes.

    It reads the truth, as the paper's study does, so it is no start for a real campaign.
    """
    truth, valid = jnp.asarray(truth), jnp.asarray(diagram.valid)
    shuffled = jax.random.permutation(key, len(truth))
    member = (truth[shuffled] == jnp.arange(len(diagram.members))[:, None]) & valid[shuffled]
    turn = jnp.where(member, (member.cumsum(1) - 1) / member.sum(1, keepdims=True), jnp.inf).min(0)
    return shuffled[jnp.argsort(turn)[:count]].astype(jnp.int32)


def init(start: Int[Array, "initial"], truth: Int[Array, "m"], budget: int) -> State:
    """A campaign with room for `budget` labels, in which the candidates `start` are measured."""
    order = jnp.full(budget, -1, jnp.int32).at[: len(start)].set(start)
    return State(order, jnp.where(order >= 0, jnp.asarray(truth)[order], -1))


def step(
    key: PRNGKeyArray, state: State, learner: Learner, diagram: Diagram, truth: Int[Array, "m"]
) -> tuple[State, Belief]:
    """Map the diagram from `state`, and measure one more batch. Returns the new state and that map.

    `truth` is read only at the chosen candidates. Give every step the same `key` to repeat what
    `jaxphase.map_phases` does with `seed`, where `key = jax.random.key(seed)`.
    """
    diagram = jax.tree.map(jnp.asarray, diagram)
    # A multiple of 32 rows, as in a table's buffer, keeps sums in the same order, and so the choices.
    order, field = (jnp.pad(a, (0, -len(a) % 32), constant_values=-1) for a in (state.order, state.field))
    measured = Measured(diagram.candidates.take(order), field)
    key = round_key(key, measured)
    belief = believe(key, learner, diagram, measured)
    picks = propose(key, learner, diagram, measured, belief, diagram.valid)
    rows = measured.present.sum() + jnp.arange(learner.batch)
    order = state.order.at[rows].set(picks, mode="drop")
    field = state.field.at[rows].set(jnp.where(picks >= 0, jnp.asarray(truth)[picks], -1), mode="drop")
    return State(order, field), belief


def judge(belief: Belief, diagram: Diagram, truth: Int[Array, "m"]) -> dict[str, Array]:
    """A map's scores against the truth. An inferred field counts as the true field with the same phases,
    and `spurious` counts the fields drawn that do not exist."""
    fields, rows = len(diagram.members), jnp.arange(len(belief.members))
    same = (belief.members[:, None] == diagram.members).all(2) & belief.members.any(1)[:, None]
    column = jnp.where(same.any(1), same.argmax(1), rows)
    probability = jnp.zeros_like(belief.probability).at[column].add(belief.probability).T
    truth = jnp.where(diagram.valid, truth, -1)
    drawn = ((probability.argmax(1) == rows[:, None]) & diagram.valid).any(1)
    return {
        **classification_scores(probability.argmax(1), truth, fields),
        "spurious": (drawn & ~(truth == rows[:, None]).any(1)).sum(),
        "brier": brier_score(probability, truth),
        "ece": calibration_error(probability, truth),
        "reliability": reliability(probability, truth),
    }


def run(
    key: PRNGKeyArray,
    start: Int[Array, "initial"],
    budget: int,
    learner: Learner,
    diagram: Diagram,
    truth: Int[Array, "m"],
    *,
    reported: Int[Array, "m"] | None = None,
    maps: bool = False,
    probabilities: bool = False,
) -> tuple[State, dict[str, Array]]:
    """A whole campaign. Returns its last state and, for each round, the number of `labels` and the scores.

    Experiments give `reported`, if that differs from `truth`. With `maps`, each round also has every
    candidate's `field` (a row of that round's `members`) and `uncertainty`.
    With `probabilities`, it has the whole belief.
    """
    reported = jnp.asarray(truth if reported is None else reported)

    def one_round(state: State, _: None) -> tuple[State, dict[str, Array]]:
        after, belief = step(key, state, learner, diagram, reported)
        labels = (state.field >= 0).sum()
        record = judge(belief, diagram, truth) | {
            "labels": labels,
            "expected_accuracy": expected_accuracy(belief, diagram),
            "settled": settled(belief, diagram, labels),
            "doubt": belief.doubt[:budget],
        }
        if maps:
            record["field"] = belief.probability.argmax(0).astype(jnp.int16)
            record["uncertainty"] = margin(belief.probability.T).astype(jnp.float16)
            record["members"] = belief.members
        if probabilities:
            record["probability"] = belief.probability.astype(jnp.float16)
        return after, record

    rounds = 1 - (len(start) - budget) // learner.batch
    return jax.lax.scan(one_round, init(start, reported, budget), length=rounds)
