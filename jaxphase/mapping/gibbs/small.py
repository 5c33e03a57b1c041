"""Linear systems of a few unknowns, written out so that a batch of them compiles to one loop."""

import jax.numpy as jnp
from jaxtyping import Array, Float


def solve_small(matrix: Float[Array, "d d ..."], right: Float[Array, "d ..."]) -> Float[Array, "d ..."]:
    """Gauss-Jordan elimination, for a positive definite `matrix`. Any batch axes come last."""
    rows, sides = list(matrix), list(right)
    for i in range(len(rows)):
        pivot = jnp.maximum(rows[i][i], 1e-30)
        rows[i], sides[i] = rows[i] / pivot, sides[i] / pivot
        for j in set(range(len(rows))) - {i}:
            rows[j], sides[j] = rows[j] - rows[j][i] * rows[i], sides[j] - rows[j][i] * sides[i]
    return jnp.stack(sides)
