"""One round of a lab's campaign: the sample record in, a map and the next batch out."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxphase.geometry.distance import nearest
from jaxphase.mapping.acquisition import margin
from jaxphase.mapping.campaign import ask
from jaxphase.mapping.diagram import Diagram, Measured
from jaxphase.mapping.encoding import Vocabulary, encode
from jaxphase.mapping.learner import Learner
from jaxphase.mapping.stopping import expected_accuracy, settled
from jaxphase.runtime.padding import bucket, pad
from jaxphase.runtime.precision import float64
from jaxphase.samples.candidates import Candidates
from jaxphase.samples.order import row_order, standard_form
from jaxphase.samples.record import Samples

MAX_MEASURED = 6_000


@dataclass(frozen=True)
class FieldMap:
    """The map over m points after n measurements."""

    fields: tuple[str, ...]  # empty when nothing is measured and there is no database
    inferred: np.ndarray  # (fields,) True where no measurement has shown the field
    field: np.ndarray  # (m,) index of the likeliest field, or -1 where no known one is possible
    probability: np.ndarray  # (m,) of that field
    uncertainty: np.ndarray  # (m,) in [0, 1]
    next: np.ndarray  # (<= batch,) candidates to measure, best first
    expected_accuracy: float  # the share of the map that should be right
    settled: bool  # more experiments will add little
    doubt: np.ndarray  # (n,) chance that each measurement's label is wrong
    notes: tuple[str, ...]
    _: KW_ONLY
    rival: np.ndarray | None = None  # (m,) label of the next likeliest field
    rival_probability: np.ndarray | None = None


def map_samples(
    samples: Samples,
    candidates: Candidates,
    learner: Learner,
    *,
    same: Sequence[int] = (),
    calculated: Sequence[str] | np.ndarray | None = None,
    seed: int = 0,
) -> FieldMap:
    """Fit the map and choose the next batch, whose members share their values of the axes `same`.

    `calculated` holds a database's label for each of the candidates' points, or "", as the model's prior.
    """
    records, count, own = (samples, *samples.published), len(candidates.points), int(samples.measured.sum())
    labels = np.concatenate([record.labels[record.measured] for record in records]).astype(str)
    places = np.vstack([record.points[record.measured] for record in records])
    if any(record.phases and 0 in record.phases.fraction for record in records):
        raise samples.error(
            "a model of labels cannot use samples on a border. "
            "Give two to six components, and leave out --model."
        )
    if len(labels) > MAX_MEASURED:
        raise samples.error(f"{len(labels):,} results are over the limit of {MAX_MEASURED:,}. Use fewer.")
    if not count:
        nothing = np.empty(0, int)
        return FieldMap((), nothing, nothing, nothing, nothing, nothing, 0.0, False, np.zeros(own), ())
    space, (points, measured, waiting) = standard_form(
        samples.axes.space, candidates.points, places, candidates.unmeasured
    )
    order, rows = row_order(points, ~candidates.allowed), row_order(measured, labels)
    prior = None if calculated is None else np.asarray(calculated)[order].tolist()
    vocabulary = Vocabulary.of([*labels.tolist(), *(prior or ())])
    others = np.vstack([measured[rows], waiting[row_order(waiting)]])
    diagram, sites = encode(
        space, points[order], vocabulary, others=others, calculated=prior, basis=samples.axes.basis
    )
    size, room = len(diagram.valid), bucket(len(rows), 64)
    buffer = Measured(
        jax.tree.map(lambda a: pad(a[: len(rows)], room), sites),
        pad(vocabulary.index(labels[rows]), room, -1),
        None if samples.confidence is None else pad(_unsure(samples, len(rows))[rows], room),
    )
    groups = None
    if same:
        groups = pad(
            np.unique(candidates.points[order][:, same].round(9), axis=0, return_inverse=True)[1], size
        )
    with float64():
        away = np.full(size, np.inf)
        if len(waiting):
            places = pad(sites.position[len(rows) :], bucket(len(waiting)))
            away = _nearest(diagram.candidates.position, places, np.arange(len(places)) < len(waiting))[0]
        allowed = pad(candidates.allowed[order], size)
        found = jax.device_get(_round(seed, learner, diagram, buffer, allowed, away, groups))

    back = np.argsort(order)
    best, drawn = found["field"][back], np.arange(len(vocabulary.fields))
    fields, field = list(vocabulary.fields), np.full(count, -1)
    if fields:
        drawn = np.union1d(drawn, best)
        fields += [vocabulary.name(found["members"][row]) for row in drawn[len(fields) :]]
        field = np.where(found["probability"][back] > 0, np.searchsorted(drawn, best), -1)
    rivals, second = np.unique(found["rival"][back], return_inverse=True)
    named = [
        fields[k] if k < len(vocabulary.fields) else vocabulary.name(found["members"][k]) for k in rivals
    ]
    return FieldMap(
        fields=tuple(fields),
        inferred=~np.isin(drawn, buffer.field),
        field=field,
        probability=found["probability"][back].astype(float),
        uncertainty=found["uncertainty"][back].astype(float),
        next=order[found["next"][found["next"] >= 0]],
        expected_accuracy=float(found["expected_accuracy"]),
        settled=bool(found["settled"]),
        doubt=found["doubt"][np.argsort(rows)][:own].astype(float),
        notes=("The map uses which phases each sample has, and not their amounts or compositions.",)
        * bool(samples.phases),
        rival=np.array(named, object)[second],
        rival_probability=found["rival_probability"][back].astype(float),
    )


def _unsure(samples: Samples, count: int) -> np.ndarray:
    """For `count` measurements, of which the published ones come last, and are sure."""
    return pad(1 - np.asarray(samples.confidence, float)[samples.measured], count)


_nearest = jax.jit(nearest)


@jax.jit
def _round(
    seed: int,
    learner: Learner,
    diagram: Diagram,
    measured: Measured,
    allowed: Array,
    pending: Array,
    groups: Array | None,
) -> dict[str, Array]:
    picks, belief = ask(
        jax.random.key(seed), measured, learner, diagram, allowed, pending=pending, groups=groups
    )
    best = belief.probability.argmax(0)
    others = jnp.where(jnp.arange(len(belief.probability))[:, None] == best, 0, belief.probability)
    return {
        "field": best,
        "rival": others.argmax(0),
        "rival_probability": jnp.clip(others.max(0), 0, 1),
        "probability": jnp.clip(belief.probability.max(0), 0, 1),
        "uncertainty": jnp.clip(margin(belief.probability.T), 0, 1),
        "members": belief.members,
        "doubt": belief.doubt,
        "next": picks,
        "expected_accuracy": expected_accuracy(belief, diagram),
        "settled": settled(belief, diagram, measured.present.sum()),
    }
