"""Whole campaigns with tie-lines against a known diagram, from the sample record."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from jaxphase.errors import InputError
from jaxphase.geometry.distance import farthest_points
from jaxphase.mapping.gibbs.campaign import Lab, observe, run
from jaxphase.mapping.gibbs.encoding import Coordinates, Encoded, canonical_order, encode
from jaxphase.mapping.gibbs.evidence import Alloys, Points, System
from jaxphase.mapping.gibbs.rounds import CALCULATED, MAX_ALLOYS
from jaxphase.mapping.rehearsal import Plan, Rehearsal, scored
from jaxphase.runtime.padding import bucket
from jaxphase.samples.options import Progress
from jaxphase.samples.record import Samples
from jaxphase.sweep import grid, sweep


@dataclass(frozen=True)
class Trial:
    """One campaign, as a function for `jaxphase.sweep.sweep`."""

    plan: Plan
    batch: int
    fields: int

    def __call__(
        self,
        key: PRNGKeyArray,
        cell: dict[str, Array],
        system: System,
        truth: Alloys,
        lab: Lab,
        known: Alloys | None,
    ) -> dict[str, Array]:
        noise, first, key = jax.random.split(key, 3)
        allowed, position = truth.overall.max(1) < 1, Points(truth.overall, truth.conditions).position
        start = farthest_points(
            position,
            allowed,
            jnp.full(len(allowed), jnp.inf),
            min(self.plan.initial or self.batch, self.plan.budget),
            (jax.random.uniform(first, allowed.shape) * allowed).argmax(),
        )
        reported = observe(noise, truth, lab)
        order, record = run(
            key, start, self.plan.budget, self.batch, system, truth, reported, allowed, self.fields, known
        )
        return record | {"order": order}


def sweep_energies(
    known: Samples,
    plan: Plan,
    batch: int,
    lab: Lab,
    *,
    calculated: Samples | None = None,
    seeds: Sequence[int] = (0,),
    progress: Progress = None,
) -> tuple[Encoded, dict[str, np.ndarray]]:
    """The `known` samples as arrays, and what `run` records of each campaign, in their order."""
    if plan.start != "uniform" or plan.budget > MAX_ALLOYS:
        raise InputError(
            f"A campaign with tie-lines has --start uniform, and a --budget of at most {MAX_ALLOYS}."
        )
    if known.unplaced is not None and known.unplaced.any():
        raise known.error(
            "a simulation needs each sample's overall composition.", int(known.unplaced.argmax())
        )
    records = [(known, 1.0), *([(calculated, CALCULATED)] if calculated else [])]
    encoded = encode(Coordinates.over(known.axes, known.points), records)
    truth, prior = encoded.alloys.take(slice(len(known))), encoded.alloys.take(slice(len(known), None))
    order = canonical_order(truth)
    shared = encoded.system, truth.take(order), lab, prior if calculated else None
    with jax.enable_x64(False):
        trial = Trial(plan, batch, bucket(len(set(known.labels)), 64, steps=1))
        found = dict(sweep(trial, grid(seed=seeds), *shared, width=1, progress=progress))
    found |= {name: found[name][:, :, np.argsort(order)] for name in ("phases", "uncertainty")}
    return encoded, found | {"order": order[found["order"]]}


def as_rehearsal(
    known: Samples, encoded: Encoded, found: dict[str, np.ndarray], seeds: Sequence[int]
) -> Rehearsal:
    """From what `sweep_energies` gives."""
    maps = np.array([[encoded.labels(phases) for phases in rounds] for rounds in found["phases"]])
    return scored(known, found, maps, seeds)
