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
# For the likeliest fit and for a draw: how many times the noise they start from. Starting
# with more noise keeps a fit clear of poor optima.
START = (15.0, 8.0)
MOST_NOISE = 0.03


class Posterior(NamedTuple):
    theta: Float[Array, "1+draws p k"]  # the likeliest first
    sets: Sets
    system: System
    noise: Float[Array, ""]  # of a measured mole fraction, with the model's own misfit
    doubt: Float[Array, "n"]  # the chance that each alloy is not at equilibrium, or is misread


class Shifts(NamedTuple):
    """Of the prior's centre and of the data, for each fit. The first fit has none."""

    theta: Float[Array, "1+draws p k"]
    data: Float[Array, "1+draws n measured"]


def prepare(key: PRNGKeyArray, alloys: Alloys, system: System) -> tuple[Problem, Shifts]:
    """What `infer` needs."""
    problem = Problem.of(alloys, system)

    def draws(key: PRNGKeyArray, like: Array) -> Array:
        """Row by row, so that room left over changes nothing. They come in opposite pairs."""
        keys = jax.vmap(jax.random.fold_in, (None, 0))(key, jnp.arange(len(like)))
        half = jax.vmap(
            lambda own: jax.random.normal(own, (DRAWS // 2, like.shape[1]), jnp.float32), out_axes=1
        )(keys)
        return jnp.concatenate([jnp.zeros_like(like)[None], half, -half])

    return problem, Shifts(
        *map(draws, jax.random.split(key), (problem.usual.theta, problem.shifts), strict=True)
    )


def _estimated_noise(problem: Problem, found: Misfit, noise: Array) -> Array:
    """From the median alloy, so that a few wrong ones do not count. The energies absorb a part."""
    count = freedom(problem.alloys)[1]
    usual = 0.6 * jnp.maximum(count - 2 / 3, 0.4)
    telling = problem.alloys.present & (count > 0)
    ratio = jnp.nanmedian(jnp.where(telling & (telling.sum() > 3), found.scatter / usual, jnp.nan))
    return jnp.clip(noise * jnp.sqrt(jnp.nan_to_num(ratio)), problem.system.prior.noise, MOST_NOISE)


@jax.default_matmul_precision("highest")
def infer(problem: Problem, shifts: Shifts) -> Posterior:
    """Fit the energies. One loop serves the likeliest fit and the draws, which start from it."""
    system, least = problem.system, problem.system.prior.noise

    def member(first: tuple[Unknowns, Misfit, Array], given: tuple[Array, Shifts]) -> tuple[tuple, Array]:
        is_draw, shift = given
        own = problem._replace(usual=problem.usual._replace(theta=shift.theta), shifts=shift.data)
        steps, start = jnp.array(system.prior.steps)[is_draw * 1], jnp.array(START)[is_draw * 1]

        def step(count: Array, carry: tuple) -> tuple:
            at, found, noise, damping = carry
            slack = start ** jnp.maximum(1 - 1.5 * count / steps, 0)
            used = Noise(jnp.maximum(noise, slack * least), slack * least * system.prior.tolerance)
            at, found, damping = improve(own, at, found, used, damping)
            # The noise is judged only once the fit has been pressed as hard as it can be.
            noise = jnp.where(is_draw | (count < 0.75 * steps), noise, _estimated_noise(own, found, noise))
            return at, found, noise, damping

        last = jax.lax.fori_loop(0, steps, step, (*first, jnp.where(is_draw, 1.0, 10.0)))
        return jax.tree.map(lambda a, b: jnp.where(is_draw, a, b), first, last[:3]), last[0].theta

    nothing = jnp.zeros(len(problem.lacks))
    start = (
        problem.usual,
        Misfit(nothing, nothing, nothing, jnp.where(problem.lacks, 0, -jnp.inf) + nothing[0]),
    )
    are_draws = jnp.arange(len(shifts.theta)) > 0
    (_, found, noise), theta = jax.lax.scan(member, (*start, nothing[0] + least), (are_draws, shifts))
    # Well past any chi-square that chance gives, since the model itself misses a little.
    excess = jnp.log((found.breach + 1e-9) / (20 + 4 * freedom(problem.alloys)[0]))
    doubt = jax.nn.sigmoid(3 * excess) * problem.alloys.present
    return Posterior(theta, problem.sets, system, noise, doubt[len(system.weight) :])
