"""What every phase diagram obeys: which fields can exist, which can touch, and how their borders run."""

from math import log

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxphase.mapping.diagram import Diagram, Measured
from jaxphase.mapping.latents import Shape

NEVER = -np.inf

# The shapes that a border can take, with their log prior for each kind of border.
# fmt: off
BORDERS = np.array([
    # plane level smooth rough noise   tie-line invariant other
    [1,     1,    0,     1e-4, 1e-6,   0,       NEVER,    NEVER],  # flat
    [1e-4,  1,    0,     0,    1e-6,   NEVER,   0,        NEVER],  # at one temperature
    [1,     1e-3, 3e-3,  0,    1e-6,   NEVER,   -0.5,     NEVER],  # at one composition: a line compound
    [1,     1,    1,     3e-3, 1e-6,   -3,      -2,       0],      # curved
    [1,     1,    0,     1,    1e-6,   -3,      -3,       -2],     # bent, or in several pieces
    [1,     1,    0,     1,    2e-2,   -6,      -6,       -5],     # blurred
])
# The same for the edge of a phase's presence, which has corners.
PRESENCE = np.array([
    [1,     1,    0,     1,    1e-6,   0],
    [1,     1,    0,     1,    2e-2,   -4],
])
# fmt: on

# With a calculated diagram, each shape is also tried around it, with its boundaries off by about 1 / trust.
TRUST = (0, 35, 120)


def distrust(measured: Measured, nearness: Float[Array, "n fields"]) -> Float[Array, ""]:
    """The log odds that the calculated diagram is no guide, from how many measurements lie far outside the
    field that it gives them: 5% for a fair database, and half for a useless one."""
    own = jnp.take_along_axis(nearness, measured.field[:, None], axis=1)[:, 0]
    ratios = jnp.where(own - nearness.max(1) < -0.06, log(0.5 / 0.05), log(0.5 / 0.95))
    return jnp.clip(ratios.sum(where=measured.present) - 4, -4, 3).astype(nearness.dtype)


def bank(table: np.ndarray, measured: Measured) -> tuple[Shape, Float[Array, "kinds shapes"]]:
    """A table of shapes as arrays, with their log priors."""
    dtype, nearness = measured.sites.position.dtype, measured.sites.nearness
    levels = TRUST[:1] if nearness is None else TRUST
    rows, trust = np.tile(table, (len(levels), 1)), np.repeat(levels, len(table))
    # The noise also covers the grid's steps in a calculated diagram, and rounding in single precision.
    noise = np.maximum(rows[:, 4] + (3e-4 * trust) ** 2, 200 * jnp.finfo(dtype).eps)
    shapes = Shape(*(jnp.asarray(column, dtype) for column in (*rows[:, :4].T, noise, trust)))
    log_prior = jnp.asarray(rows[:, 5:].T, dtype)
    if nearness is None:
        return shapes, log_prior
    odds = distrust(measured, nearness)
    return shapes, log_prior + jnp.minimum(jnp.where(trust == 0, odds, -odds), 0)


def differences(members: Bool[Array, "fields phases"]) -> Bool[Array, "fields fields phases"]:
    """The phases that one of two fields has and the other lacks."""
    return members[:, None] != members[None]


def border_kinds(diagram: Diagram) -> tuple[Int[Array, "fields fields"], Bool[Array, "fields fields"]]:
    """The kind of border between each two fields (a column of `BORDERS`), and whether they may touch.

    Neighbours differ by one phase. A field with as many phases as components is a tie-simplex, with flat
    sides in an isothermal section. Two such fields also meet by exchanging one phase, at an invariant
    temperature or along a line compound.
    """
    apart = differences(diagram.members).sum(2)
    full = diagram.members.sum(1) == diagram.components
    exchange = full & full[:, None] & (apart == 2)
    tie_line = (full | full[:, None]) & (diagram.conditions == 0)
    kind = jnp.where(tie_line, 0, jnp.where(exchange & diagram.temperature.any(), 1, 2))
    return kind, (apart == 1) | exchange


def implied_fields(
    diagram: Diagram, known: Bool[Array, "fields"]
) -> tuple[Bool[Array, "fields*phases phases"], Bool[Array, "fields*phases"]]:
    """Every set of phases one step from a known field, and whether it is new, possible and no repeat."""
    members, (fields, phases) = diagram.members, diagram.members.shape
    differ = differences(members)
    apart = differ.sum(2)

    def through(distance: int, among: Array) -> Array:
        return (differ & ((apart == distance) & among)[..., None]).sum(1)

    sets = members[:, None] ^ jnp.eye(phases, dtype=bool)
    size = sets.sum(2)
    possible = (
        (size > 0)
        & (size <= diagram.candidates.max_phases.max())
        & (sets <= sets[..., diagram.parent]).all(2)
    )
    new = (through(1, known) == 0) & (through(2, known & jnp.tri(fields, k=-1, dtype=bool)) == 0)
    combines = (diagram.combines & known).sum()
    are_sets = (known & (members.sum(1) > 1)).any() | (combines == known.sum())
    usable = are_sets & known[:, None] & (members & known[:, None]).any(0)
    return sets.reshape(-1, phases), (possible & new & usable).ravel()


def fewest_components(diagram: Diagram, measured: Measured) -> Int[Array, "fields"]:
    """The components that each field needs: one per phase, unless a sample has shown it with fewer."""
    size = diagram.members.sum(1)
    shown = jnp.where(measured.shown(len(size)), measured.sites.max_phases, size[:, None])
    return jax.lax.min(size, shown.min(1).astype(size.dtype))
