"""The likeliest energies, and draws around them: each a fit to shifted data from a shifted prior."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxphase.mapping.gibbs.evidence import Alloys, System
from jaxphase.mapping.gibbs.fit import improve
from jaxphase.mapping.gibbs.likelihood import Misfit, Noise, Problem, Unknowns, freedom
from jaxphase.mapping.gibbs.sets import Sets

DRAWS = 12
# For the likeliest fit and for a draw: the steps, and how many times the noise they start from. Starting
# with more noise keeps a fit clear of poor optima.
STEPS, START = (48, 12), (15.0, 8.0)
MOST_NOISE = 0.03


class Posterior(NamedTuple):
    theta: Float[Array, "1+draws p k"]  # the likeliest first
    sets: Sets
    system: System
    noise: Float[Array, ""]  # of a measured mole fraction, with the model's own misfit
    doubt: Float[Array, "n"]  # the chance that each alloy is not at equilibrium, or is misread


def _shifted(key: PRNGKeyArray, problem: Problem, size: Array) -> Problem:
    def draws(stream: int, like: Array) -> Array:
        """Row by row, so that room left over changes nothing."""
        keys = jax.vmap(jax.random.fold_in, (None, 0))(jax.random.fold_in(key, stream), jnp.arange(len(like)))
        return size * jax.vmap(lambda own: jax.random.normal(own, like.shape[1:], jnp.float32))(keys)

    usual = problem.usual._replace(theta=draws(0, problem.usual.theta).astype(problem.usual.theta.dtype))
    return problem._replace(usual=usual, shifts=draws(1, problem.shifts).astype(problem.shifts.dtype))


def _estimated_noise(problem: Problem, found: Misfit, noise: Array) -> Array:
    """From the median alloy, so that a few wrong ones do not count. The energies absorb about half."""
    count = freedom(problem.alloys)[1]
    ratio = jnp.where(
        problem.alloys.present & (count > 0), found.scatter / jnp.maximum(count - 2 / 3, 0.4), jnp.nan
    )
    return jnp.clip(
        noise * jnp.sqrt(jnp.nan_to_num(jnp.nanmedian(ratio)) / 0.6), problem.system.prior.noise, MOST_NOISE
    )


@jax.default_matmul_precision("highest")
def infer(key: PRNGKeyArray, alloys: Alloys, system: System, draws: int = DRAWS) -> Posterior:
    """Fit the energies to the `alloys`."""
    problem, least = Problem.of(alloys, system), system.prior.noise

    def member(first: tuple[Unknowns, Array], index: Array) -> tuple[tuple[Unknowns, Array], tuple]:
        is_draw = index > 0
        own = _shifted(jax.random.fold_in(key, index), problem, is_draw * 1.0)
        steps, start = jnp.array(STEPS)[is_draw * 1], jnp.array(START)[is_draw * 1]

        def step(count: Array, carry: tuple) -> tuple:
            at, noise, damping, _ = carry
            slack = start ** jnp.maximum(1 - 1.5 * count / steps, 0)
            used = Noise(jnp.maximum(noise, slack * least), slack * least * system.prior.tolerance)
            at, found, damping = improve(own, at, used, damping)
            # The noise is judged only once the fit has been pressed as hard as it can be.
            noise = jnp.where(is_draw | (count < 0.75 * steps), noise, _estimated_noise(own, found, noise))
            return at, noise, damping, found.breach

        carry = (*first, jnp.where(is_draw, 1.0, 10.0), jnp.zeros(len(problem.lacks)))
        at, noise, _, squares = jax.lax.fori_loop(0, steps, step, carry)
        return jax.tree.map(lambda a, b: jnp.where(is_draw, a, b), first, (at, noise)), (at.theta, squares)

    start = problem.usual, jnp.zeros(()) + least
    (_, noise), (theta, squares) = jax.lax.scan(member, start, jnp.arange(1 + draws))
    # Well past any chi-square that chance gives, since the model itself misses a little.
    excess = jnp.log((squares[0, -len(alloys.phase) :] + 1e-9) / (20 + 4 * freedom(alloys)[0]))
    return Posterior(theta, problem.sets, system, noise, jax.nn.sigmoid(3 * excess) * alloys.present)
