"""How far the energies are from explaining each alloy.

Each alloy has hidden chemical potentials. There its own phases have no driving force, have the compositions
that were measured, and add up to the alloy; and no other phase has a positive force.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxphase.mapping.gibbs.energies import ABSENT, energy, parameter_count, state, typical_potentials
from jaxphase.mapping.gibbs.evidence import Alloys, System
from jaxphase.mapping.gibbs.sets import ANY, LIQUID, Sets, find_sets, guessed_compositions

FRACTION_NOISE = 0.04
# The least of a phase that can be seen.
TRACE = 0.005


class Unknowns(NamedTuple):
    theta: Float[Array, "p k"]
    hidden: Float[Array, "n u"]  # each alloy's potentials, its phases' amounts, and its conditions' errors


class Noise(NamedTuple):
    composition: Float[Array, ""]  # sd of a mole fraction
    force: Float[Array, ""]  # in RT


def _strangers(sets: Sets, owner: Int[Array, "d"], conditions: int) -> Bool[Array, "d p"]:
    """The sets that a pure component is not. It may melt, or change its lattice with the conditions."""
    are_solid = (sets.kind != LIQUID) & (sets.kind[owner, None] != LIQUID)
    return (sets.kind >= ANY) | (sets.name == sets.name[owner, None]) | (are_solid & (not conditions))


class Problem(NamedTuple):
    """The evidence, with sets in place of names. A posterior draw is the fit to a randomly shifted copy."""

    alloys: Alloys
    lacks: Bool[Array, "n p"]  # the sets that must be unstable in each
    shifts: Float[Array, "n measured"]  # of each measured number, in standard deviations
    sets: Sets
    system: System
    usual: Unknowns  # the prior's centre

    @staticmethod
    @jax.default_matmul_precision("highest")
    def of(alloys: Alloys, system: System) -> Problem:
        """The first d alloys are added: each pure component, which is no compound or intermediate phase."""
        alloys, system = jax.tree.map(jnp.asarray, (alloys, system))
        (_, r, d), c = alloys.composition.shape, alloys.conditions.shape[1]
        sets, index = find_sets(alloys, system)
        blank = jnp.full((d, r, d), jnp.nan)
        owner = jnp.full((d, r), -1).at[:, 0].set(sets.terminal.argmax(0))
        pure = Alloys(
            jnp.eye(d),
            jnp.zeros((d, c)),
            sets.name[owner[:, :1]] * (owner >= 0) - (owner < 0),
            blank,
            blank[..., 0],
            jnp.ones(d),
        )
        alloys, index = jax.tree.map(lambda *a: jnp.concatenate(a), (pure, owner), (alloys, index))
        is_rival = jnp.ones((len(index), system.capacity), bool).at[:d].set(_strangers(sets, owner[:, 0], c))
        lacks = (
            (sets.name >= 0)
            & alloys.present[:, None]
            & (index[..., None] != jnp.arange(system.capacity)).all(1)
        )

        guess, worth = guessed_compositions(alloys, system)
        even = (index >= 0) / jnp.maximum((index >= 0).sum(1, keepdims=True), 1)
        guess = jnp.where((worth > 0.01)[..., None], guess, sets.centre[index])
        mu = typical_potentials((even[..., None] * guess).sum(1), system.prior)
        theta = jnp.zeros((system.capacity, parameter_count(d, c)))
        usual = Unknowns(theta, jnp.hstack([mu, even, jnp.zeros((len(index), c))]))
        shifts = jnp.zeros((len(index), r * d + d + r))
        return Problem(alloys._replace(phase=index), lacks & is_rival, shifts, sets, system, usual)

    @property
    def precision(self) -> Float[Array, "u"]:
        """The prior's, of each hidden number."""
        is_potential = jnp.arange(self.usual.hidden.shape[1]) < self.alloys.overall.shape[1]
        return jnp.where(is_potential, self.system.prior.potentials**-2, 1.0)


class Misfit(NamedTuple):
    squares: Float[Array, "n"]  # each alloy's chi-square
    scatter: Float[Array, "n"]  # the part of it that is due to compositions
    breach: Float[Array, "n"]  # the chi-square, if a phase that it lacks need only be just unstable
    forces: Float[Array, "n p"]  # of the phases that it lacks


def phase_state(theta: Array, own: Sets, hidden: Array, alloy: Alloys, system: System) -> Float[Array, "d+1"]:
    """One set's composition and force in one alloy."""
    r, d = alloy.composition.shape
    # Without conditions all alloys share one energy, which is then worked out once.
    conditions = alloy.conditions + system.jitter * hidden[d + r :] if len(system.reach) else system.reach
    mu = jnp.where(alloy.overall == 0, ABSENT, hidden[:d])
    force, composition, _ = state(energy(theta, own, conditions, system), mu)
    return jnp.append(composition, force)


def residuals(
    states: Float[Array, "r+v d+1"],
    hidden: Array,
    alloy: Alloys,
    shifts: Array,
    others: Bool[Array, "v"],
    system: System,
    noises: Noise,
) -> Array:
    """One alloy's misfits in standard deviations. `states` has its own phases, and then the `others`."""
    r, d = alloy.composition.shape
    there, noise = alloy.phase >= 0, noises.composition * alloy.looseness
    bulk = there & (alloy.fraction != 0)
    composition, force = states[:r, :d], states[:, d] / (noises.force * alloy.looseness)
    amount = hidden[d : d + r] * bulk
    weighed = amount * (composition @ system.weight) / (jnp.nan_to_num(alloy.overall, nan=1) @ system.weight)
    found = jnp.concatenate([composition.ravel(), amount @ composition, weighed])
    measured = jnp.concatenate([alloy.composition.ravel(), alloy.overall, alloy.fraction])
    usable = jnp.concatenate([there.repeat(d), jnp.full(d, there.any()), bulk & ~jnp.isnan(alloy.overall[0])])
    spread = jnp.concatenate([jnp.full(r * d + d, noise), jnp.full(r, jnp.hypot(FRACTION_NOISE, 4 * noise))])
    return jnp.concatenate(
        [
            jnp.where(usable & ~jnp.isnan(measured), (found - jnp.nan_to_num(measured)) / spread + shifts, 0),
            force[:r] * there,
            jnp.minimum(amount - TRACE, 0) / (2 * noise) * bulk,
            system.prior.margin * jax.nn.softplus(force[r:] / system.prior.margin + 1) * others,
        ]
    )


def misfit(problem: Problem, unknowns: Unknowns, noise: Noise) -> Misfit:
    sets, system, theta = problem.sets, problem.system, unknowns.theta

    def one(hidden: Array, alloy: Alloys, shifts: Array, others: Array) -> Misfit:
        states = jax.vmap(phase_state, (0, 0, None, None, None))(theta, sets, hidden, alloy, system)
        rows = residuals(
            jnp.vstack([states[alloy.phase], states]), hidden, alloy, shifts, others, system, noise
        )
        scatter = rows[: alloy.composition.size + len(alloy.overall)]
        forces = jnp.where(others, states[:, -1], -jnp.inf)
        own = jnp.append(rows[: -len(theta)], jnp.maximum(forces, 0) / (noise.force * alloy.looseness))
        return Misfit(rows @ rows, scatter @ scatter, own @ own, forces)

    return jax.vmap(one)(unknowns.hidden, problem.alloys, problem.shifts, problem.lacks)


def freedom(alloys: Alloys) -> tuple[Float[Array, "n"], Float[Array, "n"]]:
    """How many more numbers each alloy gives than it has unknowns: in all, and without its fractions."""
    there, d = alloys.phase >= 0, alloys.overall.shape[1]
    analysed = (jnp.minimum((~jnp.isnan(alloys.composition)).sum(2), d - 1) * there).sum(1)
    made, count = ~jnp.isnan(alloys.overall[:, 0]), there.sum(1)
    bare = analysed + jnp.where(made, (there & (alloys.fraction == 0)).sum(1), count - d)
    return jnp.maximum(bare + made * (there & (alloys.fraction > 0)).sum(1), 0), jnp.maximum(bare, 0)


def student(squares: Float[Array, "n"], problem: Problem) -> tuple[Float[Array, "n"], Float[Array, "n"]]:
    """Twice each alloy's negative log likelihood, and its weight: a misfit alloy loses its say as a whole."""
    count = freedom(problem.alloys)[0]
    scale = problem.system.prior.tails + 2 * count
    return (scale + count) * jnp.log1p(squares / scale), (scale + count) / (scale + squares)
