"""Keep the measurements that say most, where there are too many for a Gaussian process."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from jaxphase.geometry.distance import squared_distances
from jaxphase.mapping.diagram import Measured

MOST = 512


def informative_rows(measured: Measured) -> Int[Array, "kept"]:
    """At most `MOST` rows: every field, densely near its borders and sparsely inside."""
    position, field = measured.sites.position, measured.field
    if len(field) <= MOST:
        return jnp.arange(len(field))

    def distances(row: Array) -> Array:
        return jnp.sqrt(squared_distances(position[row][None], position)[0])

    def to_border(row: Array) -> Array:
        return jnp.where(measured.present & (field != field[row]), distances(row), 1).min()

    spacing = jax.lax.map(to_border, jnp.arange(len(field))) + 0.01

    def keep(gap: Array, _: None) -> tuple[Array, Array]:
        row = jnp.argmax(gap / spacing)
        return jnp.where(field == field[row], jnp.minimum(gap, distances(row)), gap).at[row].set(
            -jnp.inf
        ), row

    return jax.lax.scan(keep, jnp.where(measured.present, 1e3, -1).astype(position.dtype), length=MOST)[1]
