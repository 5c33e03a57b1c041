"""Each phase's Gibbs energy, held as its Legendre transform: the driving force at chemical potentials mu.

A phase is a mixture of sublattices l, with shares a_l, preferences w_li for each component i, and a softness
n_l that is 1 in an ideal solution. In RT,

    force(mu) = sum_l a_l / n_l  log sum_i w_li exp(n_l (mu_i - m_i)),    composition = d force / d mu.

The force is convex whatever the parameters, so every draw gives a valid diagram, and a solute vanishes with
its activity. Like preferences make a solution. Strong ones make a compound, or a line compound.
"""

from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxphase.mapping.gibbs.evidence import Prior, System
from jaxphase.mapping.gibbs.sets import COMPOUND, LIQUID, Sets

# Sublattices for each component.
TWINS = 2
# The potential of a component that is absent.
ABSENT = -1e3


class Energy(NamedTuple):
    """One phase under given conditions. Further axes, which count points, may follow."""

    share: Float[Array, "l ..."]
    preference: Float[Array, "l d ..."]  # log w
    plane: Float[Array, "d ..."]  # m: potentials at which the force is zero
    softness: Float[Array, "l ..."]


def _sizes(d: int, c: int) -> list[int]:
    return [TWINS * d * (d - 1), TWINS * d, d, TWINS * d, c * d, c, c, c]


def parameter_count(d: int, c: int) -> int:
    return sum(_sizes(d, c))


def typical_potentials(composition: Array, prior: Prior) -> Array:
    """What is expected at a composition before any evidence."""
    return prior.attraction * jnp.log(composition + prior.dilution)


def _aversions(z: Array, own: Sets, prior: Prior) -> Float[Array, "l d"]:
    """Each sublattice's aversion to each component but its own, from standard normal `z`."""
    d = len(own.centre)
    lattice, guest = np.nonzero(np.tile(~np.eye(d, dtype=bool), (TWINS, 1)))
    pair = np.minimum(lattice % d, guest) * d + np.maximum(lattice % d, guest)
    # The covariance is a sum of three projections, so its root is too.
    whole, paired = np.full((len(pair),) * 2, 1 / len(pair)), (pair[:, None] == pair) / (2 * TWINS)
    variances = jnp.cumsum(jnp.array(prior.aversion_sd)[::-1] ** 2 * np.array([1, 2 * TWINS, len(pair)]))
    spread = jnp.sqrt(variances) @ (np.stack([np.eye(len(pair)) - paired, paired - whole, whole]) @ z)
    # Twins start apart, or the fit could never part them.
    usual = jnp.array(prior.aversion)[own.kind] + np.linspace(-0.25, 0.25, TWINS)[lattice // d]
    aversion = jnp.sinh(jnp.clip(usual + jnp.where(own.kind == COMPOUND, 0.6, 1) * spread, -4, 4.3))
    return (aversion @ np.eye(TWINS * d * d)[lattice * d + guest]).reshape(-1, d)


def energy(theta: Float[Array, "k"], own: Sets, conditions: Float[Array, "c"], system: System) -> Energy:
    """The energy of the one set `own`. Before any evidence, `theta` is standard normal."""
    d, c, prior = len(own.centre), len(conditions), system.prior
    order, share, plane, soft, slope, bend, loosen, soften = jnp.split(theta, np.cumsum(_sizes(d, c))[:-1])
    away = (conditions - own.conditions) * system.reach
    vague, free = jnp.where(own.located, 1.0, 2.0), jnp.where(own.kind == COMPOUND, 0.2, 1.0)
    centre = own.centre + jnp.where(own.located, 1e-3, 0.02)
    centre /= centre.sum()

    def tilted(z: Array, slope: float | Array, level: float) -> Array:
        """A random plane whose height at the centre is independent of its slope."""
        return slope * (z - centre @ z) + level * d**0.5 * z.mean()

    # Heat weakens preferences as 1/T, and favours a liquid by its entropy of fusion, about 1.3 R.
    aversion = _aversions(order, own, prior) * jnp.exp((0.07 * loosen - 0.07 * system.heating) @ away)
    plane = typical_potentials(centre, prior) + tilted(plane, prior.slope * vague, prior.level)
    plane += away @ jax.vmap(lambda z: tilted(z, *prior.drift[:2]))(slope.reshape(c, d))
    plane += prior.drift[2] * bend @ away**2 - 0.13 * (own.kind == LIQUID) * system.heating @ away
    soft = prior.softness_sd[0] * len(soft) ** 0.5 * soft.mean() + prior.softness_sd[1] * (soft - soft.mean())
    return Energy(
        jax.nn.softmax(jnp.tile(jnp.log(centre), TWINS) + prior.shares * vague * free * share),
        jax.nn.log_softmax(jnp.log(centre) - aversion),
        plane,
        jnp.exp(jnp.array(prior.softness)[own.kind] + free * soft + 0.05 * soften @ away),
    )


def state(
    own: Energy, mu: Float[Array, "d ..."]
) -> tuple[Array, Float[Array, "d ..."], Float[Array, "l d ..."]]:
    """One phase's driving force, its composition, and that of each sublattice."""
    logits = own.preference + own.softness[:, None] * (mu - own.plane)
    top = jax.lax.stop_gradient(reduce(jnp.maximum, logits.swapaxes(0, 1)))
    weights = jnp.exp(logits - top[:, None])
    # Sums that are written out join the loops around them, where `.sum` would be a loop of its own.
    total = sum(weights.swapaxes(0, 1))
    sites = weights / total[:, None]  # type: ignore[index]
    return sum(own.share * (top + jnp.log(total)) / own.softness), sum(own.share[:, None] * sites), sites  # type: ignore[return-value]
