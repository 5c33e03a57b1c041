"""One round of a mapping campaign on NumPy arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxphase import mapping
from jaxphase.geometry.distance import nearest
from jaxphase.geometry.space import Space
from jaxphase.runtime.padding import bucket, pad
from jaxphase.runtime.precision import float64


@dataclass(frozen=True)
class Survey:
    """The map over m candidates after n measurements."""

    fields: tuple[str, ...]  # empty when nothing is measured and there is no database
    inferred: np.ndarray  # (fields,) True where no measurement has shown the field
    field: np.ndarray  # (m,) index of the likeliest field, or -1 when there are no fields
    probability: np.ndarray  # (m,) of that field
    uncertainty: np.ndarray  # (m,) in [0, 1]
    next: np.ndarray  # (<= batch,) candidates to measure, best first
    expected_accuracy: float  # the share of the map that should be right
    settled: bool  # more experiments will add little
    doubt: np.ndarray  # (n,) chance that each measurement's label is wrong


def survey(
    space: Space,
    measured: np.ndarray,
    labels: Sequence[str],
    candidates: np.ndarray,
    *,
    allowed: np.ndarray | None = None,
    pending: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    calculated: Sequence[str] | None = None,
    batch: int = 5,
    model: str | None = None,
    strategy: str | None = None,
    seed: int = 0,
) -> Survey:
    """Fit the map and choose the next batch.

    `measured` (n, columns), `candidates` (m, columns) and `pending` (k, columns) are in the columns of
    `space`. `labels` are canonical (`jaxphase.samples.labels`). Only `allowed` (m,) candidates are proposed, and
    they keep away from `pending` ones. With integer `groups` (m,), the whole batch comes from one group.
    `calculated` holds a database's label for each candidate ("" where it has none), as the starting belief.
    """
    learner = mapping.Learner.named(model, strategy, batch)
    vocabulary = mapping.Vocabulary.of([*labels, *(() if calculated is None else calculated)])
    count, others = len(candidates), measured if pending is None else np.vstack([measured, pending])
    diagram, sites = mapping.encode(space, candidates, vocabulary, others=others, calculated=calculated)
    size, room = len(diagram.valid), bucket(len(measured), 64)
    buffer = mapping.Measured(
        jax.tree.map(lambda a: pad(a[: len(measured)], room), sites), pad(vocabulary.index(labels), room, -1)
    )
    permitted = pad(np.ones(count, bool) if allowed is None else allowed, size)
    with float64():
        away = np.full(size, np.inf)
        if running := len(others) - len(measured):
            places = pad(sites.position[len(measured) :], bucket(running))
            away = _nearest(diagram.candidates.position, places, np.arange(len(places)) < running)[0]
        group = None if groups is None else pad(groups, size)
        found = jax.device_get(_round(seed, learner, diagram, buffer, permitted, away, group))

    best, drawn = found["field"][:count], np.arange(len(vocabulary.fields))
    fields, field = list(vocabulary.fields), np.full(count, -1)
    if fields:
        drawn = np.union1d(drawn, best)
        fields += [vocabulary.name(found["members"][row]) for row in drawn[len(fields) :]]
        field = np.searchsorted(drawn, best)
    return Survey(
        fields=tuple(fields),
        inferred=~np.isin(drawn, buffer.field),
        field=field,
        probability=found["probability"][:count].astype(float),
        uncertainty=found["uncertainty"][:count].astype(float),
        next=found["next"][found["next"] >= 0],
        expected_accuracy=float(found["expected_accuracy"]),
        settled=bool(found["settled"]),
        doubt=found["doubt"][: len(measured)].astype(float),
    )


_nearest = jax.jit(nearest)


@jax.jit
def _round(
    seed: int,
    learner: mapping.Learner,
    diagram: mapping.Diagram,
    measured: mapping.Measured,
    allowed: Array,
    pending: Array,
    groups: Array | None,
) -> dict[str, Array]:
    key = mapping.round_key(jax.random.key(seed), measured)
    belief = mapping.believe(key, learner, diagram, measured)
    if groups is not None:
        # The batch goes to the group of the single best experiment.
        leader = mapping.Learner(learner.model, learner.strategy, 1)
        allowed &= (
            groups == groups[mapping.propose(key, leader, diagram, measured, belief, allowed, pending)[0]]
        )
    return {
        "field": belief.probability.argmax(0),
        "probability": jnp.clip(belief.probability.max(0), 0, 1),
        "uncertainty": jnp.clip(mapping.margin(belief.probability.T), 0, 1),
        "members": belief.members,
        "doubt": belief.doubt,
        "next": mapping.propose(key, learner, diagram, measured, belief, allowed, pending),
        "expected_accuracy": mapping.expected_accuracy(belief, diagram),
        "settled": mapping.settled(belief, diagram, measured.present.sum()),
    }
