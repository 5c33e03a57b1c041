"""One round of a lab's campaign with tie-lines: the sample record in, a diagram and the next batch out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxphase.errors import InputError
from jaxphase.mapping.gibbs.acquisition import choose
from jaxphase.mapping.gibbs.belief import Belief, believe
from jaxphase.mapping.gibbs.encoding import MAX_COMPONENTS, Coordinates, canonical_order, encode
from jaxphase.mapping.gibbs.evidence import Alloys, Points
from jaxphase.mapping.gibbs.fitted import CHUNK, MAX_LEVELS, Fitted, in_chunks, solve
from jaxphase.mapping.gibbs.posterior import Posterior, infer, prepare
from jaxphase.mapping.rounds import FieldMap
from jaxphase.mapping.stopping import little_left
from jaxphase.runtime.padding import bucket, pad
from jaxphase.samples.candidates import Candidates
from jaxphase.samples.formulas import spelt_composition
from jaxphase.samples.labels import phases_of
from jaxphase.samples.order import row_order
from jaxphase.samples.record import PhaseEvidence, Samples

GIBBS = "gibbs"
MAX_ALLOYS = 768
# The next batch is chosen from so many of the candidates.
POOL = 2048
# How many times the noise of the lab's own alloys others have.
PUBLISHED, CALCULATED = 2.0, 5.0

# These do little arithmetic, so they are compiled for the least total time.
_lightly = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})
_prepare, _believe = _lightly(prepare), _lightly(believe)
_infer, _choose = jax.jit(infer), jax.jit(choose, static_argnames="batch")


@dataclass(frozen=True)
class EnergyMap(FieldMap):
    """A map that also gives each phase's amount and composition."""

    fitted: Fitted
    labels: np.ndarray  # of the measurements, with every solid named
    equilibria: PhaseEvidence  # at the candidates, by moles
    fraction_sd: np.ndarray
    composition_sd: np.ndarray


def suits(samples: Samples, model: str | None, strategy: str | None) -> bool:
    """Whether this model is asked for; or, if none is, whether the samples say more than their labels."""
    records, components = [samples, *samples.published], samples.axes.space.components
    is_possible = 2 <= len(components) <= MAX_COMPONENTS and strategy in (None, "lookahead")
    if model == GIBBS and not is_possible:
        raise InputError(f"--model {GIBBS} needs two to {MAX_COMPONENTS} components, and has one strategy.")
    if not (is_possible and any(own.measured.any() for own in records)) or model:
        return model == GIBBS and any(own.measured.any() for own in records)
    if any(
        own.phases and (np.isfinite(own.phases.composition).any() or 0 in own.phases.fraction)
        for own in records
    ):
        return True
    labels = set().union(*(own.labels[own.measured] for own in records))
    counts = np.array([len(phases_of(label)) for label in samples.labels[samples.measured]])
    if samples.phases and counts.max(initial=0) <= len(components):
        # Fractions count if a fair share of the mixtures have them, and all could be at equilibrium.
        weighed = np.unique(samples.phases.sample[samples.phases.fraction < 1])
        if len(weighed) >= max(np.count_nonzero(counts > 1) / 2, 3):
            return True
    spelt = [spelt_composition(name, components) for name in set().union(*map(phases_of, labels))]
    compounds = sum(bool(own and own.composition.max() < 1) for own in spelt)
    return compounds > 1 and all(own and own.exact for own in spelt) and any("+" in label for label in labels)


def padded(alloys: Alloys, room: int) -> Alloys:
    """With empty rows up to `room`."""
    rows = np.minimum(np.arange(room), len(alloys.phase) - 1)
    return alloys.take(rows)._replace(phase=pad(alloys.phase, room, -1))


def map_energies(
    samples: Samples,
    candidates: Candidates,
    batch: int,
    *,
    same: Sequence[int] = (),
    calculated: Samples | None = None,
    seed: int = 0,
) -> EnergyMap:
    """Fit the energies and choose the next batch, whose members share their values of the axes `same`.

    `calculated` holds a database's equilibria at some points, as the prior.
    """
    count = int(samples.measured.sum())
    records = [(samples, 1.0), *((own, PUBLISHED if count else 1.0) for own in samples.published)]
    records += [(calculated, CALCULATED)] if calculated else []
    everywhere = np.vstack([candidates.points, *(own.points[own.measured] for own, _ in records)])
    coordinates = Coordinates.over(samples.axes, everywhere)
    encoded = encode(coordinates, records)
    rows, notes = canonical_order(encoded.alloys), []
    if len(rows) > MAX_ALLOYS:
        notes.append(f"The map is fitted to an even choice of {MAX_ALLOYS} of the {len(rows):,} samples.")
        own = min(count, MAX_ALLOYS if count == len(rows) else 2 * MAX_ALLOYS // 3)
        groups = (rows[:count], own), (rows[count:], min(MAX_ALLOYS - own, len(rows) - count))
        rows = np.concatenate(
            [group[np.linspace(0, len(group) - 1, size).astype(int)] for group, size in groups]
        )

    points = coordinates.points(candidates.points)
    order = row_order(np.hstack(points), ~candidates.allowed)
    points, back = points.take(order), np.argsort(order)
    with jax.enable_x64(False):
        key, alloys = jax.random.key(seed), padded(encoded.alloys.take(rows), bucket(len(rows), 48, steps=1))
        posterior = jax.device_get(_infer(*_prepare(key, alloys, encoded.system)))
        belief = _mapped(posterior, alloys, points)
        worth = candidates.allowed[order] * _discount(points, coordinates.points(candidates.unmeasured))
        picks = _next(key, belief, points, worth, batch)
        if same and len(picks):
            # The batch goes to the group of the single best experiment.
            shared = candidates.points[order][:, same].round(9)
            picks = _next(key, belief, points, worth * (shared == shared[picks[0]]).all(1), batch)
        is_settled = bool(little_left(1 - belief.probability.mean(), np.array(count)))
    belief = jax.tree.map(lambda a: a.take(back, int(a.ndim > 1)), belief)

    fitted = Fitted(coordinates, encoded, posterior, everywhere, _levels(samples))
    seen = encoded.labels(np.asarray(encoded.alloys.phase))
    doubt = np.zeros(len(seen))
    doubt[rows] = posterior.doubt[: len(rows)]
    field, fields = pd.factorize(
        np.append(seen[:count], encoded.labels(fitted.names(belief.equilibria.set[0]))), sort=True
    )
    return EnergyMap(
        tuple(fields),
        _inferred(fields, seen[: len(seen) - len(calculated or ())]),
        field[count:],
        belief.probability.astype(float),
        belief.uncertainty.astype(float),
        order[picks],
        float(belief.probability.mean()),
        is_settled and count >= 5 * (len(coordinates.parts) + len(coordinates.varying)),
        doubt[:count],
        tuple(notes),
        fitted,
        seen[:count],
        *fitted.listed(belief.equilibria),
        rival=encoded.labels(fitted.names(_rival_sets(belief))),
        rival_probability=np.maximum(belief.uncertainty + belief.probability - 1, 0).astype(float),
    )


def _rival_sets(belief: Belief) -> np.ndarray:
    """At each point, the phases of the field that most draws give in place of the map's."""
    field = np.asarray(belief.field)
    votes = np.array([(field[1:] == own).sum(0) * (own != field[0]) for own in field])
    return np.asarray(belief.equilibria.set)[votes.argmax(0), np.arange(field.shape[1])]


def _mapped(posterior: Posterior, alloys: Alloys, points: Points) -> Any:
    """`believe`, on NumPy."""
    found, given = solve(posterior, points), jax.device_put((posterior, alloys))

    def some(rows: np.ndarray) -> Belief:
        return _believe(*given, points.take(rows), jax.tree.map(lambda a: a[:, rows], found))

    return in_chunks(some, len(points.composition), CHUNK, 1)


def _inferred(fields: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Which fields are none of those `seen`, nor a side or a corner of one."""
    shown = [Counter(phases_of(label)) for label in set(seen)]
    return np.array([not any(Counter(phases_of(field)) <= own for own in shown) for field in fields], bool)


def _discount(points: Points, waiting: Points) -> np.ndarray:
    """Of each point's worth: small beside a running or failed experiment, and 1 far from any."""
    discount = np.ones(len(points.composition), np.float32)
    for place in np.asarray(waiting.position):
        discount *= 1e-3 - 0.999 * np.expm1(-((np.asarray(points.position) - place) ** 2).sum(1) / 0.07**2)
    return np.maximum(discount, 1e-20)


def _next(key: jax.Array, belief: Belief, points: Points, worth: np.ndarray, batch: int) -> np.ndarray:
    """`choose`, on a pool of one size: as many allowed points as others, if there are."""
    shuffled = np.random.default_rng(np.asarray(jax.random.key_data(key))).permutation(len(worth))
    allowed = shuffled[worth[shuffled] > 0][: POOL // 2]
    pool = np.concatenate([shuffled[: POOL // 2], allowed])
    valid, pool = np.arange(POOL) < len(pool) - len(allowed), pad(pool, POOL)
    worth = worth[pool] * ~valid * (np.arange(POOL) < valid.sum() + len(allowed))
    belief = jax.tree.map(lambda a: a.take(pool, int(a.ndim > 1)), belief)
    picks = np.asarray(_choose(key, belief, points.take(pool), valid, worth, batch=batch))
    return pool[picks[picks >= 0]]


def _levels(samples: Samples) -> np.ndarray:
    """The conditions at which most was measured."""
    measured = np.vstack([own.points[own.measured] for own in (samples, *samples.published)])
    levels, counts = np.unique(measured[:, samples.axes.parts :], axis=0, return_counts=True)
    return levels[np.sort(np.argsort(-counts, kind="stable")[:MAX_LEVELS])]
