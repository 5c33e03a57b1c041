"""The plane search on the unit square, as a pure function that gives a slope and an intercept."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxphase.boundary.location import LEVEL, PRIOR_ODDS, Guesses, as_guesses
from jaxphase.boundary.planes.directions import Frame, PlaneSearch, as_line
from jaxphase.boundary.planes.region import examine, least_on_a_side
from jaxphase.boundary.response import moments
from jaxphase.boundary.smooth import Readings
from jaxphase.gp import blank


class Line(NamedTuple):
    """Posterior medians and 90% intervals of the boundary x2 = slope * x1 + intercept."""

    slope: Float[Array, ""]
    intercept: Float[Array, ""]
    slope_interval: Float[Array, "2"]
    intercept_interval: Float[Array, "2"]
    probability: Float[Array, ""]


@jax.jit
@jax.default_matmul_precision("highest")
def line_posterior(
    x: Float[Array, "n 2"],
    y: Float[Array, " n"],
    mask: Bool[Array, " n"] | None = None,
    prior: tuple[ArrayLike, ArrayLike] | None = None,
) -> Line:
    """The first boundary that `fit_boundaries` finds on the unit square, given that it is not vertical.

    Unlike a table's, the response is never put in logarithms, and replicates are not pooled.
    `prior` is ((slope, intercept), (their widths)), heavy-tailed in each; a width of zero means no prior.
    """
    mask = jnp.ones(y.shape, bool) if mask is None else mask
    mean, spread = moments(y, mask)
    points, values = blank(x, mask).astype(float), blank((y - mean) / spread, mask).astype(float)
    centre, width = (jnp.broadcast_to(part, 2) for part in as_guesses(prior, points.dtype))
    _, _, basis = jnp.linalg.svd(
        blank(points - points.mean(0, where=mask[:, None]), mask), full_matrices=False
    )
    # The intercept is a guess at x2, along the line through the origin.
    frame = Frame(np.zeros(2), basis, np.eye(2), np.arange(2))
    guesses, slope = Guesses(centre[:, None], width.at[0].set(0)[:, None]), Guesses(centre[0], width[0])
    search = PlaneSearch(frame, guesses, least_on_a_side(mask.sum()), np.random.default_rng(0), slope)
    found, odds = examine(search, Readings(points, values, mask, jnp.zeros(len(y))))
    planes = jax.tree.map(lambda part: part[1:], found.planes)
    levels = jnp.array([1, 1 - LEVEL, 1 + LEVEL]) / 2
    slopes, intercepts = (jnp.quantile(part, levels).astype(x.dtype) for part in as_line(*planes.draw()))
    probability = jax.nn.sigmoid(odds + np.log(PRIOR_ODDS)).astype(x.dtype)
    return Line(slopes[0], intercepts[0], slopes[1:], intercepts[1:], probability)
