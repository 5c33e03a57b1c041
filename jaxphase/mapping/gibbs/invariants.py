"""Where the phase rule leaves no freedom: triangles under fixed conditions, and reactions in a binary."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxphase.mapping.gibbs.energies import energy, state
from jaxphase.mapping.gibbs.posterior import Posterior
from jaxphase.mapping.gibbs.small import solve_small

ITERATIONS = 24
TOLERANCE = 1e-3  # of a driving force, in RT


class Meeting(NamedTuple):
    """k sets that have no driving force at once."""

    sets: Int[Array, "m k"]
    composition: Float[Array, "m k d"]
    conditions: Float[Array, "m c"]
    found: Bool[Array, "m"]
    stable: Bool[Array, "m"]  # no other set has a positive force there


@partial(jax.jit, static_argnames="reaction")
@jax.default_matmul_precision("highest")
def meet(
    posterior: Posterior,
    theta: Float[Array, "p k"],
    sets: Int[Array, "m k"],
    mu: Float[Array, "m d"],
    conditions: Float[Array, "m c"],
    reaction: bool,
) -> Meeting:
    """By Newton's method from each start. Where `sets` is -1, it takes those that are most nearly stable.

    In a `reaction` the temperature is free too, and one more phase takes part.
    """
    d, system = mu.shape[1], posterior.system

    def one(sets: Array, mu: Array, start: Array) -> Meeting:
        def conditions(u: Array) -> Array:
            return start + system.heating * u[d] / jnp.maximum(system.reach, 1) if reaction else start

        def states(u: Array) -> tuple[Array, Array]:
            own = jax.vmap(energy, (0, 0, None, None))(theta, posterior.sets, conditions(u), system)
            force, composition, _ = jax.vmap(state, (0, None))(own, u[:d])
            return jnp.where(posterior.sets.name >= 0, force, -1e3), composition

        def step(_: int, u: Array) -> Array:
            slope, force = jax.jacfwd(lambda u: (states(u)[0][sets],) * 2, has_aux=True)(u)
            move = -solve_small(slope.T @ slope + 1e-6 * jnp.eye(len(u)), slope.T @ force)
            return u + move / jnp.maximum(jnp.abs(move).max(), 1)

        u = jnp.append(mu, jnp.zeros(int(reaction)))
        sets = jnp.where(sets >= 0, sets, jnp.sort(jax.lax.top_k(states(u)[0], len(sets))[1]))
        u = jax.lax.fori_loop(0, ITERATIONS, step, u)
        force, composition = states(u)
        found = jnp.abs(force[sets]).max() < TOLERANCE
        return Meeting(sets, composition[sets], conditions(u), found, force.max() < 2 * TOLERANCE)

    return jax.vmap(one)(sets, mu, conditions)
