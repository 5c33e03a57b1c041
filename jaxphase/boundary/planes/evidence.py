"""The evidence for a jump or a kink at any plane.

Beyond the plane n . x = c, a smooth function gains a step and a hinge (n . x - c). With K^-1 of the smooth
function in hand, that is an update of rank two, and running sums give it for every c at once: O(n^2) for each
direction and no further factorisation.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxphase.boundary.location import Guesses, cell_edges, prior_mass
from jaxphase.boundary.smooth import Readings

# Prior standard deviations of a jump, and of the change of slope at a jump and at a kink.
JUMP, TILT, HINGE = 2.0, 2.0, 5.0
KINK = 0.3


class PlaneEvidence(NamedTuple):
    """For each offset along one direction."""

    log_factor: Float[Array, " offsets"]
    """The log Bayes factor against the smooth function."""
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
