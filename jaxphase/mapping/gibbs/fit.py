"""One Levenberg-Marquardt step. Each alloy's unknowns are eliminated, so the cost is linear in the alloys."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_factor, cho_solve
from jaxtyping import Array, Float

from jaxphase.mapping.gibbs.evidence import Alloys
from jaxphase.mapping.gibbs.likelihood import (
    Misfit,
    Noise,
    Problem,
    Unknowns,
    misfit,
    phase_state,
    residuals,
    student,
)
from jaxphase.mapping.gibbs.sets import Sets
from jaxphase.mapping.gibbs.small import solve_small

# So many of the phases that an alloy lacks are kept from becoming stable in each step.
RIVALS = 2
# The lengths of step that are tried, and what the damping is multiplied by if each is best.
LENGTHS, DAMPINGS = (0.0, 1.0, 0.4, 0.1), (20.0, 0.3, 1.5, 4.0)


def direction(problem: Problem, at: Unknowns, now: Misfit, noise: Noise, damping: Array) -> Unknowns:
    """The damped Gauss-Newton step."""
    (p, k), (_, r, d), system = at.theta.shape, problem.alloys.composition.shape, problem.system
    # An alloy feels only these of its phases' and rivals' states. A last mole fraction follows from the rest.
    felt = np.ones((r + RIVALS, d + 1), bool)
    felt[:, d - 1] = felt[r:, :d] = False
    spread = np.eye(felt.size).reshape(*felt.shape, -1)[..., felt.ravel()]
    spread[:, d - 1] = -spread[:, : d - 1].sum(1)
    held = problem.precision + 0.1 * damping

    def reduce(hidden: Array, usual: Array, alloy: Alloys, shifts: Array, forces: Array, say: Array) -> tuple:
        def both(theta: Array, own: Sets, hidden: Array) -> tuple[Array, Array]:
            found = phase_state(theta, own, hidden, alloy, system)
            return jnp.delete(found, d - 1), found

        def rows(change: Array, hidden: Array) -> tuple[Array, Array]:
            found = residuals(
                states + spread @ change, hidden, alloy, shifts, strongest > -jnp.inf, system, noise
            )
            return (jnp.sqrt(say) * found,) * 2

        strongest, rivals = jax.lax.top_k(forces, RIVALS)
        slots = jnp.append(jnp.maximum(alloy.phase, 0), rivals)
        theta, own = jax.tree.map(lambda a: a[slots], (at.theta, problem.sets))
        slopes, states = jax.vmap(jax.jacrev(both, (0, 2), has_aux=True), (0, 0, None))(theta, own, hidden)
        by_theta, by_hidden = (a[np.delete(felt, d - 1, 1)] for a in slopes)
        (outer, direct), residual = jax.jacfwd(rows, (0, 1), has_aux=True)(jnp.zeros(felt.sum()), hidden)
        local, sides = direct + outer @ by_hidden, jnp.column_stack([outer, residual])
        pull = jnp.zeros((len(hidden), sides.shape[1])).at[:, -1].set(problem.precision * (hidden - usual))
        follow = solve_small(local.T @ local + jnp.diag(held), local.T @ sides + pull)
        # What is left once `hidden` has adapted, as a sum of squares so that rounding leaves it positive.
        left = jnp.vstack([sides - local @ follow, (pull - held[:, None] * follow) / jnp.sqrt(held)[:, None]])
        reduced = left[:, :-1].T @ left
        wide = (jax.nn.one_hot(slots[np.nonzero(felt)[0]], p)[..., None] * by_theta[:, None]).reshape(
            -1, p * k
        )
        return wide, reduced[:, :-1] @ wide, reduced[:, -1], follow

    wide, curved, slope, follow = jax.vmap(reduce)(
        at.hidden,
        problem.usual.hidden,
        problem.alloys,
        problem.shifts,
        now.forces,
        student(now.squares, problem)[1],
    )
    flat = wide.reshape(-1, p * k)
    factor = cho_factor(flat.T @ curved.reshape(flat.shape) + (1 + damping) * jnp.eye(p * k), lower=True)
    move = -cho_solve(factor, slope.ravel() @ flat + (at.theta - problem.usual.theta).ravel())
    return Unknowns(
        move.reshape(p, k), -jnp.einsum("nua,na->nu", follow[..., :-1], wide @ move) - follow[..., -1]
    )


def improve(
    problem: Problem, at: Unknowns, last: Misfit, noise: Noise, damping: Float[Array, ""]
) -> tuple[Unknowns, Misfit, Float[Array, ""]]:
    """The best of a few steps, its misfit, and the next damping. The `last` misfit weighs the alloys."""
    move = jax.tree.map(jnp.nan_to_num, direction(problem, at, last, noise, damping))

    def trial(length: Array) -> tuple[Array, tuple[Unknowns, Misfit]]:
        moved = jax.tree.map(lambda a, b: a + length * b, at, move)
        found, off = misfit(problem, moved, noise), jax.tree.map(jnp.subtract, moved, problem.usual)
        cost = student(found.squares, problem)[0].sum() + (off.theta**2).sum()
        return jnp.nan_to_num(cost + (problem.precision * off.hidden**2).sum(), nan=jnp.inf), (moved, found)

    costs, tried = jax.vmap(trial)(jnp.array(LENGTHS))
    best = costs.argmin()
    moved, found = jax.tree.map(lambda a: a[best], tried)
    return moved, found, jnp.clip(damping * jnp.array(DAMPINGS)[best], 0.01, 1e6)
