"""Equilibrium as the common tangent: the highest plane that no phase lies under, at an overall composition.

That is a convex problem in the potentials, with the phases' amounts as its multipliers. A primal-dual
interior-point method solves it for a block of points at once, with the points along the last axis.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxphase.mapping.gibbs.energies import ABSENT, Energy, energy, state, typical_potentials
from jaxphase.mapping.gibbs.evidence import Points
from jaxphase.mapping.gibbs.posterior import Posterior
from jaxphase.mapping.gibbs.small import solve_small

BLOCK = 256
ITERATIONS = 40
# Bounds the stiffness of each step, which single precision needs.
PROXIMAL = 1e-3
# Less of a phase than this is none; and two sets of one phase that are closer than that are one.
LEAST, SAME = 1e-3, 0.03


class Equilibria(NamedTuple):
    """The phases at m points in each of s diagrams, in the order of their sets, with room for d."""

    set: Int[Array, "s m d"]  # -1 for room that is left
    amount: Float[Array, "s m d"]  # by moles
    composition: Float[Array, "s m d d"]
    potentials: Float[Array, "s m d"]


def energies_at(posterior: Posterior, theta: Float[Array, "p k"], conditions: Float[Array, "m c"]) -> Energy:
    """Every set's energy, with a last axis of m, or of 1 if there are no conditions."""

    def under(conditions: Array) -> Energy:
        return jax.vmap(energy, (0, 0, None, None))(theta, posterior.sets, conditions, posterior.system)

    return jax.vmap(under, out_axes=-1)(conditions if conditions.shape[1] else conditions[:1])


def _tangent(
    own: Energy, on: Bool[Array, "p 1"], points: Float[Array, "d b"], mu: Float[Array, "d b"]
) -> tuple:
    """Each set's amount and composition, and the potentials, starting from `mu`."""
    has, eye = points > 0, jnp.eye(len(points), dtype=points.dtype)[..., None]

    def states(mu: Array) -> tuple[Array, Array, Array]:
        """Each set's force, its composition, and that's slope. Room that is left costs nothing."""

        def one(i: Array, found: tuple) -> tuple:
            phase = jax.tree.map(lambda a: a[i], own)
            force, composition, sites = state(phase, jnp.where(has, mu, ABSENT))
            slope = sum(
                (phase.share * phase.softness)[:, None, None] * sites[:, None] * (eye - sites[:, :, None])
            )
            return tuple(a.at[i].set(b) for a, b in zip(found, (force, composition, slope), strict=True))

        empty = (jnp.zeros((len(on), *(len(mu),) * rank, mu.shape[1]), mu.dtype) for rank in range(3))
        return jax.lax.fori_loop(0, on.sum(), one, tuple(empty))

    def step(carry: tuple) -> tuple:
        mu, amount, slack, _, _, count = carry
        force, composition, slope = states(mu)
        off = jnp.abs(points - sum(amount[:, None] * composition)).max(0)
        unsettled = (on * jnp.maximum(jnp.abs(force + slack), 100 * jnp.minimum(amount, slack))).max(0)
        is_open = (off > LEAST / 2) | (unsettled > 0.02) | ((on * force).max(0) > 1e-4)
        force, give = jnp.where(on, force, -slack), on / (slack + PROXIMAL * amount)
        matrix = sum(
            amount[:, None, None]
            * (slope + give[:, None, None] * composition[:, None] * composition[:, :, None])
        )
        target = jnp.maximum(0.1 * (on * amount * slack).sum(0) / on.sum(), 1e-8)
        grow = (target + amount * force) * give
        right = points - sum((amount + grow)[:, None] * composition)
        move = solve_small(matrix + eye * jnp.where(has, (1e-3 + off) * points, 1), right)
        rise = sum((composition * move).swapaxes(0, 1))
        grow += amount * give * rise
        loosen = PROXIMAL * grow - force - slack - rise
        # Amounts and slacks stay positive, and a compound's flat force must not send the potentials far.
        reach = 1 / jnp.maximum(
            jnp.maximum((on * -loosen / slack).max(0) / 0.98, jnp.abs(move).max(0) / 2), 1
        )
        share = 1 / jnp.maximum((on * -grow / amount).max(0) / 0.98, 1)
        # A point that has settled stays, so that its neighbours in the block change nothing.
        reach, share = reach * is_open, share * is_open
        slack = jnp.where(on, slack + reach * loosen, 1)
        return mu + reach * move, amount + share * grow, slack, composition, is_open.any(), count + 1

    force, composition, _ = states(mu)
    force = jnp.where(on, force, -jnp.inf)
    mu, slack = mu - force.max(0) - 0.3, jnp.where(on, force.max(0) + 0.3 - force, 1)
    start = mu, 1 / slack / (on / slack).sum(0), slack, composition, True, 0
    mu, amount, slack, composition, *_ = jax.lax.while_loop(
        lambda own: own[4] & (own[5] < ITERATIONS), step, start
    )
    amount *= on
    stable = ((amount > slack) & (amount > LEAST)) | (amount == amount.max(0))
    return (amount * stable).T, composition.transpose(2, 0, 1), jnp.where(has, mu, ABSENT).T


def _listed(names: Int[Array, "p"], amount: Float[Array, "p"], composition: Float[Array, "p d"]) -> tuple:
    """The sets that are present at one point."""
    d = composition.shape[1]
    amount, sets = jax.lax.top_k(amount, d)
    composition = composition[sets]
    close = (names[sets][:, None] == names[sets]) & (
        jnp.abs(composition[:, None] - composition).max(2) < SAME
    )
    merged = jnp.arange(d)[:, None] == close.argmax(1)
    amount, held = merged @ amount, merged @ (amount[:, None] * composition)
    order = jnp.argsort(jnp.where(amount > 0, sets, len(names)))
    composition = held / jnp.maximum(amount, 1e-30)[:, None]
    return jnp.where(amount > 0, sets, -1)[order], (amount / amount.sum())[order], composition[order]


@jax.default_matmul_precision("highest")
def equilibrate(posterior: Posterior, points: Points) -> Equilibria:
    """The equilibrium at each of the `points`, in each of the posterior's diagrams."""
    count, names = len(points.composition), posterior.sets.name
    rows = jnp.minimum(jnp.arange(-(-count // BLOCK) * BLOCK), count - 1).reshape(-1, BLOCK)

    def block(theta: Array, points: Points) -> Equilibria:
        x = points.composition.T
        own = energies_at(posterior, theta, points.conditions)
        amount, composition, mu = _tangent(
            own, names[:, None] >= 0, x, typical_potentials(x, posterior.system.prior)
        )
        return Equilibria(*jax.vmap(_listed, (None, 0, 0))(names, amount, composition), mu)  # type: ignore[call-arg]

    blocks = jax.tree.map(jnp.asarray, points).take(rows)
    found = jax.lax.map(lambda theta: jax.lax.map(lambda own: block(theta, own), blocks), posterior.theta)
    return jax.tree.map(lambda a: a.reshape(len(a), -1, *a.shape[3:])[:, :count], found)
