"""The composition sets: one for each phase seen, two across a miscibility gap, and the unseen corners."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxphase.mapping.gibbs.evidence import Alloys, System

LIQUID, SOLUTION, ANY, COMPOUND = range(4)
# A phase that is measured this far from its formula is no stoichiometric compound.
OFF_FORMULA = 0.04
# The worth of a composition that is only that of the phase's alloy, and of one that is only a formula.
_VAGUE, _SPELT = 1e-4, 0.1


class Sets(NamedTuple):
    """p sets. Past the system's q names, q + i is an unseen phase at the corner of component i."""

    name: Int[Array, "p"]  # -1 for room that is left
    kind: Int[Array, "p"]
    centre: Float[Array, "p d"]  # about where it was seen
    conditions: Float[Array, "p c"]  # and under which conditions
    terminal: Bool[Array, "p d"]  # for each component, the set that was seen richest in it
    located: Bool[Array, "p"]  # a measurement or a formula gives the centre


def guessed_compositions(alloys: Alloys, system: System) -> tuple[Float[Array, "n r d"], Float[Array, "n r"]]:
    """A first idea of each phase's composition, and its worth from 0 to 1."""
    there, formula = alloys.phase >= 0, system.formula[alloys.phase]
    bulk = there & (alloys.fraction != 0)
    alone = bulk & (bulk.sum(1, keepdims=True) == 1)
    overall = jnp.broadcast_to(alloys.overall[:, None], formula.shape)
    near = jnp.where(jnp.isnan(overall), jnp.nanmean(alloys.composition, 1, keepdims=True), overall)
    guess, worth = jnp.nan_to_num(near, nan=1 / formula.shape[-1]), jnp.full(there.shape, _VAGUE)
    for source, usable, value in (
        (formula, True, _SPELT),
        (overall, alone, 1),
        (alloys.composition, True, 1),
    ):
        usable &= ~jnp.isnan(source).any(-1)
        guess, worth = jnp.where(usable[..., None], source, guess), jnp.where(usable, value, worth)
    return jnp.clip(guess, 0, 1), worth * there


def _across_gaps(phase: Int[Array, "n r"], guess: Float[Array, "n r d"], names: int) -> Bool[Array, "n r"]:
    """A name that any alloy has twice is cut in two across the widest such pair. These lie past the cut."""
    slots, d = jnp.arange(phase.shape[1]), guess.shape[-1]
    twins = (phase[:, :, None] == phase[:, None]) & (slots[:, None] != slots)
    pair = twins[..., None] & (phase[:, :, None, None] == jnp.arange(names))
    span = guess[:, :, None] - guess[:, None]
    widest = jnp.where(pair, 1 + (span**2).sum(-1)[..., None], 0).reshape(-1, names).argmax(0)
    middle = (guess[:, :, None] + guess[:, None]).reshape(-1, d)[widest] / 2
    along = ((guess - middle[phase]) * span.reshape(-1, d)[widest][phase]).sum(-1) + 1e-6 * slots
    far = jnp.where(twins.any(2), (twins & (along[:, :, None] > along[:, None])).any(2), along > 0)
    return far & pair.any((0, 1, 2))[phase]


def _by_lever_rule(
    alloys: Alloys, inside: Bool[Array, "n r p"], centre: Array, located: Array
) -> Float[Array, "p d"]:
    """Move the centres that are not `located` until they about add up to their alloys."""
    there, made = inside.any(2), ~jnp.isnan(alloys.overall[:, :1])
    amount = jnp.nan_to_num(alloys.fraction, nan=1 / jnp.maximum(there.sum(1, keepdims=True), 1))
    shares = made * (inside * amount[..., None]).sum(1)
    shares /= jnp.maximum(shares.sum(1, keepdims=True), 1e-9)
    free, left = shares * ~located, jnp.nan_to_num(alloys.overall) - shares @ centre
    moved = jnp.maximum(
        centre + jnp.linalg.solve(free.T @ free + 0.1 * jnp.eye(len(centre)), free.T @ left), 1e-9
    )
    return moved / moved.sum(1, keepdims=True)


def find_sets(alloys: Alloys, system: System) -> tuple[Sets, Int[Array, "n r"]]:
    """The sets, in order of appearance, and the set of each phase of each alloy."""
    (names, d), phase = system.formula.shape, alloys.phase
    guess, worth = guessed_compositions(alloys, system)
    key = jnp.where(phase >= 0, phase + (names + d) * _across_gaps(phase, guess, names), -1)
    strays = (jnp.abs(guess - system.formula[phase]) > OFF_FORMULA).any(-1)
    wanders = ((phase[..., None] == jnp.arange(names)) & strays[..., None]).any((0, 1))
    compound = ~(jnp.isnan(system.formula).any(1) | wanders | system.solution)
    kind = jnp.select([system.liquid, system.solution, compound], [LIQUID, SOLUTION, COMPOUND], ANY)

    # A corner that no phase of unknown extent comes near holds a phase that is still to be seen.
    near = jnp.where(compound[phase], 0.9, 0.5)[..., None]
    claimed = ((phase >= 0)[..., None] & (guess > near)).any((0, 1))
    keys = jnp.concatenate([key.ravel(), jnp.where(claimed, -1, names + jnp.arange(d))])
    holds = keys[:, None] == jnp.arange(2 * (names + d) + system.capacity)
    chosen = jnp.argsort(jnp.where(holds.any(0), holds.argmax(0), len(keys)))[: system.capacity]
    name = jnp.where(holds.any(0)[chosen], chosen % (names + d), -1)

    inside, unseen = key[..., None] == chosen, name >= names
    share = inside * (worth / alloys.looseness[:, None])[..., None]
    share /= jnp.maximum(share.sum((0, 1)), 1e-30)
    centre = jnp.einsum("nrp,nrd->pd", share, guess) + (jnp.arange(d) == (name - names)[:, None]) + 1e-9
    kind, is_known = jnp.where(unseen, COMPOUND, kind[name]), inside & (worth > _VAGUE)[..., None]
    located = unseen | is_known.any((0, 1))
    centre = _by_lever_rule(alloys, inside, centre / centre.sum(1, keepdims=True), located)
    richest = jnp.maximum(jnp.where(is_known[..., None], guess[:, :, None], 0).max((0, 1)), centre)
    # A solid solution is likelier than a compound to reach a corner.
    claim = (
        jnp.where(unseen[:, None], centre, richest + 0.2 * (kind <= SOLUTION)[:, None])
        - 2 * (name < 0)[:, None]
    )
    sets = Sets(
        name=name,
        kind=kind,
        terminal=jnp.arange(len(name))[:, None] == claim.argmax(0),
        centre=centre,
        conditions=jnp.einsum("nrp,nc->pc", share, alloys.conditions),
        located=located,
    )
    return sets, jnp.where(inside.any(-1), inside.argmax(-1), -1)
