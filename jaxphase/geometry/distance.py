"""Distances between sets of points, and space-filling selection."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int


def squared_distances(a: Float[Array, "n d"], b: Float[Array, "m d"]) -> Float[Array, "n m"]:
    """|a_i - b_j|^2, column by column so that no (n, m, d) array is formed."""
    start = jnp.zeros((len(a), len(b)), a.dtype)
    return sum(((a[:, j, None] - b[None, :, j]) ** 2 for j in range(a.shape[1])), start=start)


def nearest(
    points: Float[Array, "m d"], others: Float[Array, "n d"], present: Bool[Array, "n"]
) -> tuple[Float[Array, "m"], Int[Array, "m"]]:
    """Each point's distance to the closest `present` one of `others` (inf if none), and that one's index."""

    points = jnp.asarray(points)

    def closer(
        best: tuple[Array, Array], other: tuple[Array, Array, Array]
    ) -> tuple[tuple[Array, Array], None]:
        position, there, index = other
        squared = jnp.where(there, squared_distances(position[None], points)[0], jnp.inf)
        return (jnp.minimum(squared, best[0]), jnp.where(squared < best[0], index, best[1])), None

    start = jnp.full(len(points), jnp.inf, points.dtype), jnp.zeros(len(points), jnp.int32)
    (squared, index), _ = jax.lax.scan(
        closer, start, (others, present, jnp.arange(len(others), dtype=jnp.int32))
    )
    return jnp.sqrt(squared), index


def farthest_points(
    points: Float[Array, "m d"],
    allowed: Bool[Array, "m"],
    gap: Float[Array, "m"],
    count: int,
    first: Int[Array, ""] | int = -1,
) -> Int[Array, "count"]:
    """Greedy max-min selection: each point is the farthest from those taken before it.

    `gap` is each point's distance to what is already taken, and `first`, unless -1, is the first choice.
    The result ends in -1s if the `allowed` points run out.
    """

    points = jnp.asarray(points)

    def take(gap: Array, fixed: Array) -> tuple[Array, Array]:
        # Distances that differ only by rounding are ties, which go to the first point on any device.
        pick = jnp.where(fixed >= 0, fixed, jnp.argmax(gap >= gap.max() * (1 - 1e-5))).astype(jnp.int32)
        distance = jnp.sqrt(squared_distances(points[pick][None], points)[0])
        return jnp.minimum(gap, distance).at[pick].set(-1), jnp.where(gap[pick] >= 0, pick, -1)

    fixed = jnp.where(jnp.arange(count) == 0, first, -1)
    return jax.lax.scan(take, jnp.where(allowed, gap, -1), fixed)[1]
