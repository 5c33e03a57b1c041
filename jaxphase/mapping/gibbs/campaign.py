"""A campaign as `ask` and `tell`. Against a known diagram one is a `scan`, and many a `vmap`."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxphase.mapping.gibbs.acquisition import choose
from jaxphase.mapping.gibbs.belief import Belief, believe, field_code, names_of
from jaxphase.mapping.gibbs.evidence import Alloys, Points, System
from jaxphase.mapping.gibbs.posterior import Posterior, infer, prepare
from jaxphase.mapping.gibbs.tangent import equilibrate
from jaxphase.mapping.stopping import little_left
from jaxphase.metrics.classification import map_scores


class Lab(NamedTuple):
    """How a simulated lab errs."""

    composition: float = 0.003  # sd of a mole fraction
    fraction: float = 0.03
    unsettled: float = 0.0  # the share of alloys whose phases got only part of the way from the alloy


def ask(
    key: PRNGKeyArray, alloys: Alloys, system: System, points: Points, allowed: Bool[Array, "m"], batch: int
) -> tuple[Int[Array, "batch"], Posterior, Belief]:
    """Fit the `alloys`, map the `points`, and choose a batch of the `allowed` ones. Keep the same `key`."""
    key = jax.random.fold_in(key, alloys.present.sum())
    posterior = infer(*prepare(key, alloys, system))
    belief = believe(posterior, alloys, points, equilibrate(posterior, points))
    return choose(key, belief, points, jnp.ones_like(allowed), allowed * 1.0, batch), posterior, belief


def tell(alloys: Alloys, found: Alloys) -> Alloys:
    """Put the alloys that were `found` in the first free rows."""
    rows = jnp.where(found.present, alloys.present.sum() + jnp.cumsum(found.present) - 1, len(alloys.phase))
    return jax.tree.map(lambda old, new: old.at[rows].set(new, mode="drop"), alloys, found)


def observe(key: PRNGKeyArray, truth: Alloys, lab: Lab) -> Alloys:
    """What a lab would report of each of the true alloys."""
    keys = jax.random.split(key, 4)
    unsettled = jax.random.uniform(keys[0], (len(truth.phase), 1, 1)) < lab.unsettled
    short = unsettled * jax.random.uniform(keys[1], (*truth.phase.shape, 1), minval=0.2, maxval=0.6)
    composition = truth.composition + short * (truth.overall[:, None] - truth.composition)
    composition = jnp.maximum(
        composition + lab.composition * jax.random.normal(keys[2], composition.shape), 0
    )
    fraction = jnp.clip(
        truth.fraction + lab.fraction * jax.random.normal(keys[3], truth.fraction.shape), 0.005
    )
    return truth._replace(
        composition=composition / composition.sum(2, keepdims=True),
        fraction=fraction / jnp.nansum(fraction, 1, keepdims=True),
    )


def run(
    key: PRNGKeyArray,
    start: Int[Array, "initial"],
    budget: int,
    batch: int,
    system: System,
    truth: Alloys,
    reported: Alloys,
    allowed: Bool[Array, "m"],
    fields: int,
    known: Alloys | None = None,
) -> tuple[Int[Array, "budget"], dict[str, Array]]:
    """A whole campaign, in which the `allowed` alloys of the `truth` give up what is `reported` when chosen.

    Returns the alloys in the order measured and, for each round, the scores over at most so many true
    `fields`, the map's `phases` and `uncertainty`, and the fitted `noise`, `theta` and `sets`.
    """
    points, count = Points(truth.overall, truth.conditions), len(allowed)
    codes, answer = jnp.unique(field_code(truth.phase), size=fields, return_inverse=True)

    def measured(rows: Array) -> Alloys:
        found = reported.take(rows)
        return found._replace(phase=jnp.where(rows[:, None] >= 0, found.phase, -1))

    def one_round(carry: tuple[Alloys, Array], _: None) -> tuple[tuple[Alloys, Array], dict[str, Array]]:
        alloys, order = carry
        made = (order >= 0).sum()
        untried = allowed.at[jnp.where(order >= 0, order, count)].set(False, mode="drop")
        picks, posterior, belief = ask(key, alloys, system, points, untried, batch)
        record = map_scores(_probabilities(belief, codes), answer, fields) | {
            "labels": made,
            "expected_accuracy": belief.probability.mean(),
            "settled": little_left(1 - belief.probability.mean(), made),
            "phases": names_of(posterior, belief.equilibria.set[0]).astype(jnp.int8),
            "uncertainty": belief.uncertainty.astype(jnp.float16),
            "noise": posterior.noise,
            "theta": posterior.theta,
            "sets": posterior.sets._asdict(),
        }
        order = order.at[made + jnp.arange(batch)].set(picks, mode="drop")
        return (tell(alloys, measured(picks)), order), record  # type: ignore[return-value]

    order = jnp.full(budget, -1, jnp.int32).at[: len(start)].set(start)
    alloys = measured(order)
    if known is not None:
        alloys = jax.tree.map(lambda a, b: jnp.concatenate([a, b]), known, alloys)
    (_, order), record = jax.lax.scan(one_round, (alloys, order), length=1 - (len(start) - budget) // batch)
    return order, record


def _probabilities(belief: Belief, codes: Array) -> Float[Array, "m fields+1"]:
    """The chance of each true field, and last of any other. The map's own field stays the likeliest."""
    same = belief.field[..., None] == codes
    drawn = jax.nn.one_hot(jnp.where(same.any(2), same.argmax(2), len(codes)), len(codes) + 1)
    others = drawn[1:].mean(0) * (1 - drawn[0])
    chance = belief.probability[:, None]
    others *= (1 - chance) / jnp.maximum(others.sum(1, keepdims=True), 1 - chance + 1e-9)
    return drawn[0] * chance + jnp.minimum(others, 0.99 * chance)
