"""What the model is given, as arrays of a fixed size."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float


class Points(NamedTuple):
    """Overall mole fractions, and conditions that are scaled to about -1 to 1: a temperature as -1/T."""

    composition: Float[Array, "m d"]
    conditions: Float[Array, "m c"]

    def take(self, rows: Any) -> Points:
        return Points(self.composition[rows], self.conditions[rows])

    @property
    def position(self) -> Float[Array, "m d+c"]:
        """With each axis about one unit long."""
        return jnp.hstack([self.composition / 2**0.5, self.conditions / 2])


class Alloys(NamedTuple):
    """n alloys of d components, each with room for r phases. NaN is what was not measured.

    A phase with a fraction of exactly 0 is just appearing: its alloy lies on a border.
    """

    overall: Float[Array, "n d"]
    conditions: Float[Array, "n c"]
    phase: Array  # (n, r) which of the system's names each phase has, or -1
    composition: Float[Array, "n r d"]
    fraction: Float[Array, "n r"]
    looseness: Float[Array, "n"]  # multiplies the noise: 1 for the lab's own alloys

    @property
    def present(self) -> Bool[Array, "n"]:
        return (self.phase >= 0).any(-1)

    def take(self, rows: Any) -> Alloys:
        return jax.tree.map(lambda a: a[rows], self)


class Prior(NamedTuple):
    """What is expected of any system. Energies are in RT, and `energies` has the equations."""

    attraction: float = 1.0  # the hull is about this many times as deep as an ideal solution's
    dilution: float = 0.01  # and its slope levels off below this mole fraction
    slope: float = 2.0  # sd of a phase's tangent plane about the hull's: its slope,
    level: float = 0.45  # and its height
    potentials: float = 5.0  # sd of an alloy's potentials about the hull's
    shares: float = 0.6  # sd of a sublattice's log share
    # The arcsinh of a sublattice's aversion to strangers, in a liquid, a solution, any phase, and a compound.
    aversion: tuple[float, ...] = (0.6, 0.8, 2.1, 3.2)
    aversion_sd: tuple[float, ...] = (0.6, 0.8, 0.55)  # shared by the phase, by a pair of components, and not
    softness: tuple[float, ...] = (0.15, 0.0, 0.1, 0.0)  # its log, by the same kinds
    softness_sd: tuple[float, ...] = (0.4, 0.45)  # shared by the phase, and not
    tolerance: float = 0.6  # of a driving force, per unit of noise on mole fractions
    margin: float = 2.5  # tolerances by which an absent phase should be unstable
    noise: float = 0.004  # the least on a mole fraction, with the model's own misfit
    drift: tuple[float, ...] = (
        0.25,
        0.15,
        0.02,
    )  # sd per unit of a condition: of the slope, the height, its bend
    steps: tuple[int, ...] = (64, 10)  # of the likeliest fit, and of each draw
    tails: float = 6.0  # Student's degrees of freedom, for an alloy that gives nothing but a label


class System(eqx.Module):
    """What is known before any alloy is made: what each of q names of phases implies, and the axes."""

    formula: Float[Array, "q d"]  # the composition that a name spells, or NaN
    liquid: Bool[Array, "q"]
    solution: Bool[Array, "q"]  # named as a liquid, an element or a simple lattice
    weight: Float[Array, "d"]  # of a mole of each component, on the basis of the measured fractions
    reach: Float[Array, "c"]  # how much a unit of each condition matters: 1 is a tenth of the temperature
    heating: Float[Array, "c"]  # 1 for the temperature, and 0 for any other condition
    jitter: Float[Array, "c"]  # the error of each condition
    capacity: int = eqx.field(static=True)  # room for so many composition sets
    prior: Prior = Prior()
