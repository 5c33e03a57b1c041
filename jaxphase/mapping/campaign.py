"""A campaign as `ask` and `tell`. On a known diagram they make `step`: one is a `scan`, many a `vmap`."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxphase.mapping.acquisition import margin
from jaxphase.mapping.diagram import Belief, Diagram, Measured
from jaxphase.mapping.learner import Learner, believe, propose, round_key
from jaxphase.mapping.stopping import expected_accuracy, settled
from jaxphase.mapping.strategies import space_filling
from jaxphase.metrics.classification import map_scores, reliability
from jaxphase.runtime.padding import bucket


class State(eqx.Module):
    """The candidates measured so far and the fields found, in order; -1 marks the room that is left."""

    order: Int[Array, "budget"]
    field: Int[Array, "budget"]

    @staticmethod
    def empty(budget: int) -> State:
        """A campaign with room for `budget` labels, and none yet."""
        return State(*jnp.full((2, budget), -1, jnp.int32))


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


def ask(
    key: PRNGKeyArray,
    state: State | Measured,
    learner: Learner,
    diagram: Diagram,
    allowed: Bool[Array, "m"] | None = None,
    *,
    pending: Float[Array, "m"] | None = None,
    groups: Int[Array, "m"] | None = None,
) -> tuple[Int[Array, "batch"], Belief]:
    """Map the diagram, and choose the next batch. Returns those candidates, best first, and the map.

    Give every round the same `key`. `state` may also be measurements that lie off the candidates. Only
    `allowed` candidates are chosen, and the batch ends in -1s if they run out. `pending` is each candidate's
    distance to the nearest running experiment. With `groups`, the whole batch comes from one group.
    """
    diagram = jax.tree.map(jnp.asarray, diagram)
    if isinstance(state, State):
        # In the candidates' order and in whole blocks, as a table's rows are, so that sums round alike.
        room = bucket(len(state.order), 32, steps=8, block=32) - len(state.order)
        order, field = (jnp.pad(a, (0, room), constant_values=-1) for a in (state.order, state.field))
        rows = jnp.argsort(jnp.where(order >= 0, order, len(diagram.valid)))
        measured = Measured(diagram.candidates.take(order[rows]), field[rows])
        picks, belief = ask(key, measured, learner, diagram, allowed, pending=pending, groups=groups)
        return picks, eqx.tree_at(
            lambda b: b.doubt, belief, belief.doubt[jnp.argsort(rows)[: len(state.order)]]
        )

    key = round_key(key, state)
    belief = believe(key, learner, diagram, state)
    allowed = diagram.valid if allowed is None else allowed
    if groups is not None:
        # The batch goes to the group of the single best experiment.
        leader = propose(
            key, Learner(learner.model, learner.strategy, 1), diagram, state, belief, allowed, pending
        )
        allowed &= groups == groups[leader[0]]
    return propose(key, learner, diagram, state, belief, allowed, pending), belief


def tell(state: State, picks: Int[Array, "batch"], fields: Int[Array, "batch"]) -> State:
    """Record the `fields` that were found at `picks`. A -1 in either is no result, and takes no room."""
    found = (jnp.asarray(picks) >= 0) & (jnp.asarray(fields) >= 0)
    rows = jnp.where(found, (state.field >= 0).sum() + jnp.cumsum(found) - 1, len(state.field))
    order, field = (
        old.at[rows].set(jnp.asarray(new, old.dtype), mode="drop")
        for old, new in ((state.order, picks), (state.field, fields))
    )
    return State(order, field)


def init(start: Int[Array, "initial"], truth: Int[Array, "m"], budget: int) -> State:
    """A campaign with room for `budget` labels, in which the candidates `start` are measured."""
    return tell(State.empty(budget), start, jnp.asarray(truth)[start])


def step(
    key: PRNGKeyArray, state: State, learner: Learner, diagram: Diagram, truth: Int[Array, "m"]
) -> tuple[State, Belief]:
    """`ask`, and `tell` what `truth` holds there. Returns the new state and the old one's map."""
    picks, belief = ask(key, state, learner, diagram)
    return tell(state, picks, jnp.asarray(truth)[picks]), belief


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
        **map_scores(probability, truth, fields),
        "spurious": (drawn & ~(truth == rows[:, None]).any(1)).sum(),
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
            "doubt": belief.doubt,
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
