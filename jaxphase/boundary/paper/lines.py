"""The paper's sloped boundary in the unit square: x2 = slope * x1 + intercept, by the same MAP rule."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxphase.boundary.paper.priors import Prior, adaptive_width, map_penalty
from jaxphase.boundary.paper.splits import MIN_LEAF, scores_along, threshold_grid
from jaxphase.gp import Kernel


class Lines(NamedTuple):
    """A grid of lines with their scores, and the number of rows behind them."""

    slopes: Float[Array, "s"]
    intercepts: Float[Array, "g"]
    scores: Float[Array, "s g"]
    rows: Array


def line_scores(
    kernel: Kernel,
    x: Float[Array, "n 2"],
    y: Float[Array, "n"],
    mask: Bool[Array, "n"] | None = None,
    min_leaf: ArrayLike = MIN_LEAF,
    slopes: Float[Array, "s"] | None = None,
    intercepts: Float[Array, "g"] | None = None,
) -> Lines:
    """log p(y below the line) + log p(y above it), from two factorisations for each slope.

    By default there are 41 slopes from -1 to 1 and 100 intercepts from 0 to 1.
    """
    rows = jnp.ones(y.shape, bool) if mask is None else mask
    slopes = jnp.linspace(-1, 1, 41, dtype=x.dtype) if slopes is None else slopes
    offsets = threshold_grid(x.dtype) if intercepts is None else intercepts
    scores = jax.lax.map(
        lambda slope: scores_along(kernel, x, y, rows, x[:, 1] - slope * x[:, 0], offsets, min_leaf), slopes
    )
    return Lines(slopes, offsets, scores, rows.sum())


def choose_line(lines: Lines, prior: Prior) -> Float[Array, "2"]:
    """The MAP (slope, intercept), under independent Gaussian priors on the two.

    The prior's centre and width are (the slope's, the intercept's). A width of zero returns the centre.
    """
    dtype = lines.scores.dtype
    centre, sigma0 = (jnp.broadcast_to(jnp.asarray(part, dtype), (2,)) for part in prior[:2])
    width = adaptive_width(jnp.maximum(sigma0, 1e-6), lines.rows.astype(dtype), prior.n_cross)
    objective = (
        lines.scores
        + map_penalty(lines.slopes, centre[0], width[0])[:, None]
        + map_penalty(lines.intercepts, centre[1], width[1])
    )
    # Lines that part the rows alike differ by rounding alone, which must not decide: the first one wins.
    best = objective >= objective.max() - jnp.finfo(dtype).eps ** 0.4
    slope, intercept = jnp.unravel_index(best.argmax(), objective.shape)
    return jnp.where(sigma0 == 0, centre, jnp.stack([lines.slopes[slope], lines.intercepts[intercept]]))
