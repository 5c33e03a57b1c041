"""The number of phases, from the rank of d(mu)/dx.

Potentials stay constant along a tie-line, so each phase after the first takes one from the rank.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

FLAT = 1e-3
"""A change of potential below this share of an ideal solution's is no change."""

# A finite step along a curved set of tie-lines leaves a small eigenvalue, of either sign, in place of zero.
_SMALL = 0.02


@jax.jit
def count_phases(
    potentials: Float[Array, "points elements"],
    fractions: Float[Array, "points elements"],
    noise: Float[Array, "points"],
    cells: Int[Array, "cells dimension points"],
) -> Int[Array, "points"]:
    """1 + the largest rank deficiency of d(mu)/dx over the cells at each point, or 0 where it cannot be told.

    `potentials` are mu / RT to within `noise`, NaN where unknown or absent; absent `fractions` are 0.
    `cells` holds the other corners of each cell, or -1. On a face of the simplex, only that face counts.
    Eigenvalues are relative to the Hessian of an ideal solution, diag(1 / x).
    """
    known, present = jnp.isfinite(potentials), fractions > 0
    values, logs = jnp.where(known, potentials, 0), jnp.log(jnp.where(present, fractions, 1))
    dimension = cells.shape[1]
    # A section of a larger system has fewer directions than the potentials have freedom.
    span = jnp.minimum(present.sum(1) - 1, dimension)

    def rank(corners: Int[Array, "dimension points"]) -> Int[Array, "points"]:
        usable = (corners >= 0) & ((known[corners] == known) & (present[corners] == present)).all(-1)
        mean = (fractions + (fractions[corners] * usable[..., None]).sum(0)) / (1 + usable.sum(0))[:, None]
        weight = jnp.sqrt(mean) * known * usable[..., None]
        real, ideal = (values[corners] - values) * weight, (logs[corners] - logs) * weight
        flat = ((real**2).sum(-1) <= FLAT**2 * (ideal**2).sum(-1) + noise**2).all(0)
        found = jnp.where(flat, 0, _rank(_solve(ideal, real, usable), _solve(ideal, ideal, usable)))
        return jnp.where(usable.sum(0) == span, jnp.minimum(found, span), dimension + 1)

    least = jax.lax.map(rank, cells).min(0)
    count = jnp.where(least < dimension, present.sum(1) - least, 1)
    return jnp.where((least > dimension) | ~known.any(1), 0, count)


@jax.jit
def count_from_derivatives(
    derivatives: Float[Array, "points elements dimension"],
    fractions: Float[Array, "points components"],
) -> Int[Array, "points"]:
    """The same count from ready da_i/dx_j, or 0 on the faces of the simplex.

    Each activity has a scale of its own, set by its reference state, so only its gradient's direction counts.
    """
    size = jnp.linalg.norm(derivatives, axis=-1)
    varies = size > 1e-5 * jnp.nanquantile(size, 0.95, axis=0)
    directions = jnp.where(varies[..., None], derivatives / size[..., None], 0)
    rank = (jnp.linalg.svd(directions, compute_uv=False) > _SMALL).sum(-1)
    count = jnp.where(rank < derivatives.shape[-1], fractions.shape[1] - rank, 1)
    return jnp.where((fractions > 0).all(1) & jnp.isfinite(size).all(1), count, 0)


def _solve(
    ideal: Float[Array, "dimension points elements"],
    changes: Float[Array, "dimension points elements"],
    usable: Bool[Array, "dimension points"],
) -> Float[Array, "dimension points elements"]:
    """`changes` along the combinations of steps that make `ideal` orthonormal (Gram-Schmidt)."""
    bases: list[Array] = []
    images: list[Array] = []
    for base, image, use in zip(ideal, changes, usable, strict=True):
        for earlier, its_image in zip(bases, images, strict=True):
            overlap = (base * earlier).sum(-1, keepdims=True)
            base, image = base - overlap * earlier, image - overlap * its_image
        length = jnp.linalg.norm(base, axis=-1, keepdims=True)
        scale = jnp.where(use[:, None] & (length > 0), 1 / length, 0)
        bases.append(base * scale)
        images.append(image * scale)
    return jnp.stack(images)


def _rank(
    real: Float[Array, "dimension points elements"], ideal: Float[Array, "dimension points elements"]
) -> Int[Array, "points"]:
    """The number of clearly positive eigenvalues, and at least one.

    Successive coefficients of the characteristic polynomial have about the ratio of the next eigenvalue.
    """
    matrix = (real[:, None] * ideal[None]).sum(-1)
    identity = jnp.eye(len(matrix), dtype=matrix.dtype)[..., None]
    power, coefficient = matrix, jnp.trace(matrix)
    rank, alive = jnp.ones(matrix.shape[-1], int), jnp.ones(matrix.shape[-1], bool)
    for order in range(2, len(matrix) + 1):
        power = (matrix[:, :, None] * (coefficient * identity - power)[None]).sum(1)
        following = jnp.trace(power) / order
        alive &= following > _SMALL * coefficient
        rank, coefficient = rank + alive, following
    return rank
