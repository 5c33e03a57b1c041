"""The score of every threshold, from two factorisations, and the MAP choice among them."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxphase.boundary.paper.priors import Prior, adaptive_width, map_penalty
from jaxphase.gp import Kernel, split_log_likelihoods

GRID_POINTS = 100
MIN_LEAF = 5


def threshold_grid(dtype: jnp.dtype, points: int = GRID_POINTS) -> Float[Array, "points"]:
    """The candidate thresholds: evenly spaced on [0, 1]."""
    return jnp.linspace(0, 1, points, dtype=dtype)


def scores_along(
    kernel: Kernel,
    x: Float[Array, "n d"],
    y: Float[Array, "n"],
    mask: Bool[Array, "n"],
    position: Float[Array, "n"],
    thresholds: Float[Array, "g"],
    min_leaf: ArrayLike = MIN_LEAF,
) -> Float[Array, "g"]:
    """log p(y | position <= c) + log p(y | position > c) at each threshold c; -inf if a side is too small."""
    position = jnp.where(mask, position, jnp.inf)
    order = jnp.argsort(position)
    totals = split_log_likelihoods(kernel, *(jnp.asarray(rows)[order] for rows in (x, y, mask)))
    below = (position <= thresholds[:, None]).sum(1)
    return jnp.where(jnp.minimum(below, mask.sum() - below) >= min_leaf, totals[below], -jnp.inf)


def split_scores(
    kernel: Kernel,
    x: Float[Array, "n d"],
    y: Float[Array, "n"],
    mask: Bool[Array, "n"] | None = None,
    min_leaf: ArrayLike = MIN_LEAF,
    thresholds: Float[Array, "#d g"] | None = None,
) -> Float[Array, "d g"]:
    """`scores_along` every column of x in [0, 1]^d; by default on the 100-point grid."""
    mask = jnp.ones(y.shape, bool) if mask is None else mask
    thresholds = threshold_grid(x.dtype) if thresholds is None else thresholds
    thresholds = jnp.broadcast_to(thresholds, (x.shape[1], thresholds.shape[-1]))
    # One column at a time bounds the memory of a large table.
    along = partial(scores_along, kernel, x, y, mask, min_leaf=min_leaf)
    return jax.lax.map(lambda column: along(*column), (x.T, thresholds))


class Candidates(NamedTuple):
    """A node's thresholds in each column, with their scores and the node's number of rows."""

    thresholds: Float[Array, "d g"]
    scores: Float[Array, "d g"]
    rows: Int[Array, ""]


def candidate_splits(
    kernel: Kernel,
    x: Float[Array, "n d"],
    y: Float[Array, "n"],
    mask: Bool[Array, "n"],
    min_leaf: ArrayLike = MIN_LEAF,
) -> Candidates:
    """The grid's scores, and last each column's median, which counts only if no grid point is admissible.

    Ten rows with leaves of five allow one gap, and about one time in twenty no grid point falls in it.
    """
    rows = mask.sum()
    ranked = jnp.sort(jnp.where(mask[:, None], x, jnp.inf), axis=0)
    median = jnp.minimum((ranked[rows // 2 - 1] + ranked[rows // 2]) / 2, 1)
    grid = jnp.broadcast_to(threshold_grid(x.dtype), (x.shape[1], GRID_POINTS))
    thresholds = jnp.column_stack([grid, median])
    scores = split_scores(kernel, x, y, mask, min_leaf, thresholds)
    spare = jnp.where(jnp.isfinite(scores[:, :-1]).any(), -jnp.inf, scores[:, -1])
    return Candidates(thresholds, scores.at[:, -1].set(spare), rows)


class Split(NamedTuple):
    """Rows with x[column] <= threshold go left. `score` has no penalty; -inf means no split."""

    column: Int[Array, ""]
    threshold: Float[Array, ""]
    score: Float[Array, ""]


def choose_split(candidates: Candidates, prior: Prior) -> Split:
    """The argmax of score - ((c - centre) / sigma(N))^2 / 2. Among equals, the lowest threshold wins."""
    thresholds, scores, rows = candidates
    width = adaptive_width(prior.width, rows.astype(scores.dtype), prior.n_cross)
    objective = scores + map_penalty(thresholds.T, prior.centre, width).T
    column, place = jnp.unravel_index(
        jnp.where(jnp.isnan(objective), -jnp.inf, objective).argmax(), scores.shape
    )
    return Split(column, thresholds[column, place], scores[column, place])
