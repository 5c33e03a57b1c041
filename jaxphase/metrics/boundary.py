"""Errors of an estimated property boundary, in the coordinates of the unit cube."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float


def hausdorff(a: Float[Array, "n d"], b: Float[Array, "m d"]) -> Float[Array, ""]:
    """The farthest that a point of either set lies from the other set. For two thresholds it is |a - b|."""
    squared = ((a[:, None] - b) ** 2).sum(-1)
    return jnp.sqrt(jnp.maximum(squared.min(0).max(), squared.min(1).max()))


def line_points(line: Float[Array, "2"], count: int = 101) -> Float[Array, "count 2"]:
    """Points of x2 = slope * x1 + intercept over 0 <= x1 <= 1. Outside the square, its edge stands in."""
    across = jnp.linspace(0, 1, count, dtype=line.dtype)
    return jnp.column_stack([across, jnp.clip(line[0] * across + line[1], 0, 1)])


class RegionScores(NamedTuple):
    """How an estimated region overlaps the true one. The two fractions are of the whole domain."""

    false_positive: Float[Array, "..."]
    false_negative: Float[Array, "..."]
    iou: Float[Array, "..."]
    f1: Float[Array, "..."]


def _from_areas(both: Array, false_positive: Array, false_negative: Array) -> RegionScores:
    union = both + false_positive + false_negative
    # Two empty regions agree.
    iou = jnp.where(union > 0, both / jnp.where(union > 0, union, 1), 1)
    return RegionScores(false_positive, false_negative, iou, 2 * iou / (1 + iou))


def threshold_scores(estimate: ArrayLike, truth: ArrayLike) -> RegionScores:
    """For the region [0, c]: the fractions are max(estimate - truth, 0) and max(truth - estimate, 0)."""
    shift = jnp.subtract(estimate, truth)
    return _from_areas(jnp.minimum(estimate, truth), jnp.maximum(shift, 0), jnp.maximum(-shift, 0))


def region_scores(estimate: Bool[Array, "points"], truth: Bool[Array, "points"]) -> RegionScores:
    """For regions given by membership on an even grid."""
    return _from_areas((estimate & truth).mean(), (estimate & ~truth).mean(), (~estimate & truth).mean())
