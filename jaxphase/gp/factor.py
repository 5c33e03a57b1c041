"""Cholesky factors of covariances whose masked rows count for nothing."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float


def isolate(covariance: Float[Array, "n n"], mask: Bool[Array, "n"] | None) -> Float[Array, "n n"]:
    """`covariance` with the identity's entries in every masked row and column."""
    if mask is None:
        return covariance
    return jnp.where(mask[:, None] & mask, covariance, jnp.eye(len(mask), dtype=covariance.dtype))


def blank(values: Float[Array, "n *rest"], mask: Bool[Array, "n"] | None) -> Float[Array, "n *rest"]:
    """`values` with zeros in every masked row, so that padding may hold anything, even NaN."""
    if mask is None:
        return values
    return jnp.where(mask.reshape(-1, *[1] * (values.ndim - 1)), values, 0)


def cholesky(covariance: Float[Array, "n n"], mask: Bool[Array, "n"] | None = None) -> Float[Array, "n n"]:
    """The lower factor L of K = L L^T over the rows in `mask`; the identity elsewhere."""
    # The transpose of a symmetric matrix is already in LAPACK's column-major layout.
    return jnp.linalg.cholesky(isolate(covariance, mask).T, symmetrize_input=False)
