"""The default method across several columns: the evidence for a jump or a kink at any plane.

Beyond the plane n . x = c, a smooth surface gains a step and a hinge (n . x - c). With K^-1 of the smooth
surface in hand, that is an update of rank two, and running sums give it for every c at once: O(n^2) for each
direction and no further factorisation.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.nn import logsumexp, softmax
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxphase.boundary.location import Guesses, as_guesses, cell_edges, prior_mass, quantiles
from jaxphase.boundary.series import moments
from jaxphase.boundary.surface import Readings, precision

# Prior standard deviations of a jump, and of the change of slope at a jump and at a kink.
JUMP, TILT, HINGE = 2.0, 2.0, 5.0
KINK = 0.3


class PlaneEvidence(NamedTuple):
    """For each offset along one direction."""

    log_factor: Float[Array, " offsets"]
    """The log Bayes factor against the smooth surface."""
    kink: Float[Array, " offsets"]
    """The share of it that a kink makes up."""
    support: Float[Array, " offsets"]
    """The number of readings on the emptier side."""


def plane_evidence(
    inverse: Float[Array, "n n"],
    data: Readings,
    height: Float[Array, " n"],
    offsets: Float[Array, " offsets"],
    profile: Float[Array, " n"],
) -> PlaneEvidence:
    """Weigh a boundary at each of `offsets`, where `height` is n . x and `inverse` comes from `precision`.

    `profile` is the relative size of the jump near each reading: ones, if it is the same all along the plane.
    """
    with jax.default_matmul_precision("highest"):
        basis = jnp.stack([profile, height, jnp.ones_like(height)], axis=1)
        # Half of each tied pair, the diagonal among them, is counted from either end.
        reach = (inverse * (jnp.sign(height - height[:, None]) + 1) / 2) @ basis
        outer = basis[:, :, None] * reach[:, None, :]
        terms = [(outer + outer.mT).reshape(-1, 9), basis * (inverse @ data.y)[:, None], data.mask[:, None]]
        sums = (height > offsets[:, None]).astype(height.dtype) @ jnp.concatenate(
            terms, axis=1, dtype=height.dtype
        )
    ss, st, s1, _, tt, t1, _, _, ones, ys, yt, y1, beyond = sums.T
    sh, yh = st - offsets * s1, yt - offsets * y1
    hh = jnp.maximum(tt - 2 * offsets * t1 + offsets**2 * ones, 0)

    def gain(projection: Array, norm: Array, scale: float) -> Array:
        return (projection**2 / (norm + scale**-2) - jnp.log1p(norm * scale**2)) / 2

    share = sh / (ss + JUMP**-2)
    jump = gain(ys, ss, JUMP) + gain(yh - share * ys, jnp.maximum(hh - share * sh, 0), TILT)
    kink = gain(yh, hh, HINGE) + jnp.log(KINK)
    both = jnp.logaddexp(jump + jnp.log(1 - KINK), kink)
    return PlaneEvidence(
        both, jnp.exp(kink - both), jnp.minimum(beyond, data.mask.sum(dtype=ss.dtype) - beyond)
    )


class PlaneScan(NamedTuple):
    """Cells along each direction, whose heights run from 0 to 1 over the region."""

    edges: Float[Array, "directions cells+1"]
    log_prior: Float[Array, "directions cells"]
    evidence: PlaneEvidence


@jax.jit
def scan_planes(
    inverse: Float[Array, "n n"],
    data: Readings,
    heights: Float[Array, "directions n"],
    guesses: Guesses,
    profile: Float[Array, " n"],
) -> PlaneScan:
    """`plane_evidence` and the prior on cells between readings, with one row of `guesses` a direction."""

    def along(direction: tuple[Array, Guesses]) -> PlaneScan:
        height, own = direction
        edges = cell_edges(height, own)
        found = plane_evidence(inverse, data, height, (edges[:-1] + edges[1:]) / 2, profile)
        return PlaneScan(edges, jnp.log(prior_mass(edges, own)), found)

    return jax.lax.map(along, (heights, guesses))


class Line(NamedTuple):
    """Posterior medians and 90% intervals of the boundary x2 = slope * x1 + intercept."""

    slope: Float[Array, ""]
    intercept: Float[Array, ""]
    slope_interval: Float[Array, "2"]
    intercept_interval: Float[Array, "2"]
    probability: Float[Array, ""]


@jax.jit
def line_posterior(
    x: Float[Array, "n 2"],
    y: Float[Array, " n"],
    mask: Bool[Array, " n"] | None = None,
    prior: tuple[ArrayLike, ArrayLike] | None = None,
) -> Line:
    """A sloped boundary on the unit square, averaged over a bank of smooth surfaces.

    `prior` is ((slope, intercept), (their widths)), heavy-tailed in each; a width of zero means no prior.
    Slopes run from -2 to 2 and intercepts from -1.5 to 2.5.
    """
    mask = jnp.ones(y.shape, bool) if mask is None else mask
    mean, spread = moments(y, mask)
    y = jnp.where(mask, (y - mean) / spread, 0)
    data = Readings(jnp.where(mask[:, None], x, 0), y, mask, jnp.zeros_like(y))
    centres, widths = (jnp.broadcast_to(part, 2) for part in as_guesses(prior, x.dtype))

    def axis(index: int, low: float, cells: int) -> tuple[Array, Array, Array]:
        guess = as_guesses(((centres[index] - low) / 4, widths[index] / 4), x.dtype)
        edges = cell_edges(jnp.zeros(0, x.dtype), guess, cells)
        return low + 4 * edges, low + 2 * (edges[:-1] + edges[1:]), jnp.log(prior_mass(edges, guess))

    slope_edges, slopes, slope_prior = axis(0, -2.0, 80)
    intercept_edges, intercepts, intercept_prior = axis(1, -1.5, 240)

    def under(scales: Array) -> tuple[Array, Array]:
        inverse, smooth = precision(scales, data)
        found = jax.vmap(plane_evidence, (None, None, 0, None, None))(
            inverse, data, data.x[:, 1] - slopes[:, None] * data.x[:, 0], intercepts, jnp.ones_like(y)
        )
        return smooth, smooth + found.log_factor

    bank = [
        (a, s, length, length)
        for a, length in ((0.15, 0.5), (0.6, 0.3), (1.0, 0.7))
        for s in (0.04, 0.15, 0.45)
    ]
    smooth, split = jax.lax.map(under, jnp.log(jnp.array(bank, x.dtype)))
    log_mass = logsumexp(split, axis=0) + slope_prior[:, None] + intercept_prior
    mass, levels = softmax(log_mass, axis=(0, 1)), jnp.array([0.5, 0.05, 0.95], x.dtype)
    slope = quantiles(slope_edges, mass.sum(1), levels)
    intercept = quantiles(intercept_edges, mass.sum(0), levels)
    return Line(
        slope[0],
        intercept[0],
        slope[1:],
        intercept[1:],
        jax.nn.sigmoid(logsumexp(log_mass) - logsumexp(smooth)),
    )
