"""The map that the draws add up to, and how sure it is."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, UInt32

from jaxphase.geometry.distance import squared_distances
from jaxphase.geometry.simplices import simplex_distance
from jaxphase.mapping.gibbs.evidence import Alloys, Points
from jaxphase.mapping.gibbs.posterior import Posterior
from jaxphase.mapping.gibbs.sets import guessed_compositions
from jaxphase.mapping.gibbs.tangent import Equilibria

# The log odds that the map is right at a point: a constant, and the weights of `features`. They are a
# logistic regression on campaigns over the development sections of `studies.tie_lines`.
CALIBRATION = (-1.94, 1.11, -0.25, -0.22, -0.66)


class Belief(NamedTuple):
    """At m points. The first of the diagrams is the map."""

    equilibria: Equilibria
    field: UInt32[Array, "s m"]
    gap: Float[Array, "m"]  # to the nearest measured tie-simplex
    kin: Float[Array, "s m"]  # to the nearest one of that diagram's field at the point
    probability: Float[Array, "m"]  # that the map is right
    uncertainty: Float[Array, "m"]


def field_code(names: Int[Array, "... r"]) -> UInt32[Array, "..."]:
    """One number for each combination of names, in any order: a sum of hashes. -1 is no name."""
    mixed = (names + 1).astype(jnp.uint32) * jnp.uint32(0x9E3779B1)
    mixed = (mixed ^ (mixed >> 15)) * jnp.uint32(0x85EBCA77)
    return (mixed ^ (mixed >> 13)).sum(-1, dtype=jnp.uint32)


def names_of(posterior: Posterior, sets: Array) -> Array:
    return jnp.where(sets >= 0, posterior.sets.name[sets], -1)


def distances(
    corners: Array, used: Array, conditions: Float[Array, "n c"], points: Points
) -> Float[Array, "n m"]:
    """From tie-simplices under some conditions to points."""
    across = simplex_distance(corners, used, points.composition)
    return jnp.sqrt(across**2 + squared_distances(conditions, points.conditions) / 4)


def novelty(alloys: Alloys) -> Float[Array, ""]:
    """Good and Turing's chance that the next alloy shows a new field: the share of those seen just once."""
    code = field_code(alloys.phase)
    once = ((code[:, None] == code) & alloys.present).sum(1) == 1
    return ((once & alloys.present).sum() + 1) / (alloys.present.sum() + 2)


@jax.default_matmul_precision("highest")
def believe(posterior: Posterior, alloys: Alloys, points: Points, found: Equilibria) -> Belief:
    """The map at the `points`. The draws know only the phases seen, so the distance from data counts too."""
    names = names_of(posterior, found.set)
    field = field_code(names)
    corners, worth = guessed_compositions(alloys, posterior.system)
    # Where its phases' compositions are not known, an alloy speaks only for its own place.
    is_known = ((worth > 0.01) | (alloys.phase < 0)).all(1) | jnp.isnan(alloys.overall[:, 0])
    corners = jnp.where(is_known[:, None, None], corners, alloys.overall[:, None])
    apart = distances(corners, alloys.phase >= 0, alloys.conditions, points)
    apart = jnp.minimum(apart + 0.02 * (alloys.looseness[:, None] - 1), 2)
    kin = jax.lax.map(lambda own: jnp.where(field_code(alloys.phase)[:, None] == own, apart, 2).min(0), field)

    votes = (field[:, None] == field[1:]).mean(1)
    rival = jnp.where(field == field[0], 0, votes).max(0)
    rough = CALIBRATION[0] + jnp.array(CALIBRATION[1:]) @ features(
        votes[0], apart.min(0), kin[0], novelty(alloys)
    )
    probability = jax.nn.sigmoid(rough) * jnp.where(
        (names[0] >= len(posterior.system.formula)).any(1), 0.5, 1
    )
    uncertainty = jnp.clip(1 - probability + jnp.minimum(rival, 1 - probability), 0, 1)
    return Belief(found, field, apart.min(0), kin, probability, uncertainty)


def features(agreement: Array, gap: Array, kin: Array, novel: Array) -> Float[Array, "4 m"]:
    """What the log odds that the map is right are linear in."""
    odds = jnp.log((agreement + 0.04) / (1.04 - agreement))
    return jnp.stack([odds, jnp.log(gap + 0.005), jnp.log(kin + 0.005), jnp.full_like(gap, jnp.log(novel))])
