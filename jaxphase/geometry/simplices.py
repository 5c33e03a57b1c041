"""Distances to points, lines, triangles and their like, of compositions."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float


def simplex_distance(
    corners: Float[Array, "n r d"], used: Bool[Array, "n r"], points: Float[Array, "m d"]
) -> Float[Array, "n m"]:
    """About how far each point is from each simplex, where the whole diagram's edge is 1; exactly 0 inside.

    The point is projected onto the simplex's span, and its negative barycentric coordinates are dropped.
    """
    (_, r, d), corners = corners.shape, jnp.where(used[..., None], corners, 0)
    gram = corners @ corners.mT + (used[:, :, None] & used[:, None])
    solver = jnp.linalg.solve(
        gram + jnp.eye(r) * jnp.where(used, 1e-5, 1)[:, None], corners + used[..., None]
    )
    # Written out, so that no (n, m, r) array is formed.
    shares = [
        jnp.maximum(sum(solver[:, k, i, None] * points[:, i] for i in range(d)), 0) + 1e-9 * used[:, k, None]
        for k in range(r)
    ]
    total = jnp.maximum(sum(shares), 1e-9)
    nearest = [sum(shares[k] * corners[:, k, i, None] for k in range(r)) / total for i in range(d)]
    squared = sum((nearest[i] - points[:, i]) ** 2 for i in range(d))
    return jnp.where(used.any(1)[:, None], jnp.sqrt(squared / 2), jnp.inf)
