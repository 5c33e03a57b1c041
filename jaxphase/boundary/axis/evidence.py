"""The evidence for one more transition, of every shape and width, in each cell of one axis.

A shape is a linear term of rank one or two on the baseline, so its Bayes factor follows from five inner
products. In the bank's basis those are matrix products, for all shapes and all baselines at once.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import logsumexp
from jaxtyping import Array, Bool, Float, Int

from jaxphase.boundary.axis import shapes
from jaxphase.boundary.axis.baseline import FREEDOM, Bank, bank, without_transition
from jaxphase.boundary.axis.bins import Bins
from jaxphase.boundary.axis.noise import SHAPE_PRIOR
from jaxphase.boundary.axis.shapes import KINDS, PEAK, ROW_KIND, ROW_SKEW, SCALE, STEP, TABLE

SKEW = 0.25  # the prior standard deviation of a step's or a peak's skew
DEPARTURE = 0.03  # and that of each of its other departures from its shape, over its height
# Bins are trusted no better than this share of what the known shapes and a polynomial of this degree leave.
# So the plainest transition is taken first, and whole, and not just its steepest flank.
GLANCE, TREND = 0.25, 7
SMALL = 0.12  # the share of a size's prior that is normal; the rest is weighted by the size's square
# No shape is trusted to remove more than all but this share of a sum of squares, which also hides rounding.
MISFIT = 2e-5


class Shape(NamedTuple):
    """The likeliest form of one transition, or of a stack of them."""

    kind: Int[Any, ""]
    centre: Float[Any, ""]
    width: Float[Any, ""]
    skew: Float[Any, ""]
    size: Float[Any, ""]
    second: Float[Any, ""]
    """The size of the second part; zero if it is likelier absent."""
    centre_sd: Float[Any, ""]
    width_sd: Float[Any, ""]


class Scan(NamedTuple):
    log_factor: Float[Any, "rows cells"]
    """The log Bayes factor against no further transition."""
    best: Shape
    """Its standard deviations are left at zero."""
    skew_sd: Float[Any, ""]
    caution: Float[Any, ""]
    """How many times the best shape's sum of squares is raised by the allowance for misfit."""


class _Fits(NamedTuple):
    log_evidence: Array
    size: Array
    second: Array


def _weigh(own: Bank, y: Array, main: Array, second: Array, kind: Any, level: Array) -> _Fits:
    """Each shape under each model, (models, shapes). `y`, `main` and `second` are coefficients."""
    precision, pulled = own.precision, own.precision * y
    total = (pulled @ y)[:, None]
    loose, looser = ((level / jnp.asarray(prior)[kind]) ** 2 for prior in (TABLE.size, TABLE.second))
    chance = jnp.asarray(TABLE.has_second)[kind]
    a, cross, b = precision @ main**2 + loose, precision @ (main * second), precision @ second**2
    along = pulled @ main
    size = along / a
    b, left = jnp.maximum(b - cross**2 / a, MISFIT * b) + looser, pulled @ second - cross * size
    floor = FREEDOM + own.dither + MISFIT * total
    one = jnp.maximum(total - size * along, 0)
    one, two = one + floor, jnp.maximum(one - left**2 / b, 0) + floor
    large = SMALL + (1 - SMALL) * loose * (size**2 * own.freedom / one + 1 / a)
    without, both = (
        (1 - chance) * jnp.exp(own.freedom / 2 * jnp.log(two / one)),
        chance * jnp.sqrt(looser / b),
    )
    # A peak whose baseline shifts by more than half its height would be a step.
    both = jnp.where((kind == PEAK) & (2 * jnp.abs(left) > b * jnp.abs(size)), 0, both)
    share = jnp.log(large * jnp.sqrt(loose / a) * (without + both) + 1e-37)
    second = jnp.where(both > without, left / b, 0)
    evidence = own.log_weight[:, None] + share - own.freedom / 2 * jnp.log(two)
    return _Fits(evidence, level * (size - cross / a * second), level * second)


def _columns(bins: Bins, found: Shape) -> tuple[Array, Array, Array]:
    """Of each shape: its two parts; its skew; and all its nuisance columns, each with a standard prior."""
    kind, centre, width, skew, size, _, centre_sd, width_sd = (part[:, None, None] for part in found)
    # The shape itself, and then with its skew, its centre and its width moved each way.
    moves = np.kron(np.eye(4, 3, -1), [[1], [-1]])[1:].T[..., None].astype(np.float32)
    main, second = shapes.any_parts(
        kind,
        bins.x - centre - moves[1] * centre_sd,
        bins.blur,
        jnp.maximum(width + moves[2] * width_sd, width / 2),
        skew + moves[0] * 0.1,
    )
    changes = size * (main[:, 1::2] - main[:, 2::2])
    scale = jnp.asarray(SCALE)[kind] * width
    height = size * jnp.where(kind == shapes.KINK, 2 * scale, 1)
    others = (
        DEPARTURE * height * shapes.departures((bins.x - centre)[:, 0] / (scale[:, 0] + 1e-9)).swapaxes(0, 1)
    )
    skewing = changes[:, :1] / 0.2
    nuisance = jnp.concatenate([changes[:, 1:], SKEW * skewing, others], axis=1)
    return jnp.stack([main[:, 0], second[:, 0]], axis=1), skewing[:, 0], nuisance


def _unexplained(bins: Bins, y: Array) -> Array:
    """The mean square of what a polynomial leaves of `y`."""
    weight = jnp.sqrt(bins.count / bins.count.sum())
    trend = jnp.cos(
        np.arange(TREND + 1, dtype=np.float32) * jnp.arccos((2 * bins.x[:, None] - 1).clip(-1, 1))
    )
    return jnp.linalg.qr(weight[:, None] * jnp.column_stack([trend, y]), mode="r")[-1, -1] ** 2


@jax.jit
@jax.default_matmul_precision("highest")
def scan(
    bins: Bins,
    level: Float[Array, ""],
    rounding: Float[Array, ""],
    misfit: Float[Array, ""],
    found: Shape,
    given: Bool[Array, " slots"],
    visited: Bool[Array, " slots"],
    centres: Float[Array, " cells"],
    widths: Float[Array, " rows"],
    log_prior: Float[Array, "rows cells"],
) -> Scan:
    """Weigh a transition beside the shapes of `found` that are `given`, on x from 0 to 1.

    A `visited` shape is an earlier estimate of this transition. It chooses the noise's shape, and its skew
    and departures are integrated out, to first order. `misfit` is the least variance of a bin. `log_prior`
    serves only to choose the best shape.
    """
    parts, skewing, nuisance = _columns(bins, found)
    sizes = jnp.stack([found.size, found.second], axis=1) * (given | visited)[:, None]
    noise = level**2 * (bins.count > 0).sum() / bins.count.sum()
    misfit += GLANCE**2 * (_unexplained(bins, bins.y - jnp.tensordot(sizes, parts, 2)) - noise).clip(0)
    noises = bins.noise * jnp.minimum(level**2 / (rounding + misfit), 1)
    level = jnp.maximum(level, jnp.sqrt(rounding + misfit))
    # A given jump may lie anywhere in a bin, or on either side of the readings next to it.
    reach = found.centre_sd[:, None] + bins.blur + 1e-7
    near = jnp.exp(-(((bins.x - found.centre[:, None]) / reach) ** 2) / 2)
    unsure = (
        given * (found.kind == STEP) * (found.width < 4 * reach[:, 0]) * (found.size / 3) ** 2
    ) @ near**2
    applies = given[:, None] | visited[:, None] & (np.arange(nuisance.shape[1]) > 1)
    nuisance = jnp.where(applies[..., None], nuisance, 0).reshape(-1, len(bins.x))
    is_known = given[:, None] & jnp.stack([given, found.second != 0], axis=1)
    # The skew's prior is about zero, and not about its last estimate.
    y = (bins.y + (found.skew * visited) @ skewing) / level
    pick = visited.astype(y.dtype)
    last, last_kind, skew = jnp.tensordot(pick, parts, 1), found.kind[visited.argmax()], pick @ found.skew

    def under(noise: Array) -> tuple[Bank, Array, Array]:
        own = bank(
            bins,
            noise,
            level,
            rounding + misfit,
            parts.reshape(-1, len(y)),
            is_known.ravel(),
            nuisance,
            unsure,
        )
        z, (main, second) = own.transform @ y, (last @ own.transform.T)[..., None]
        none = logsumexp(
            own.log_weight
            + without_transition(level, ~given.any())
            - own.freedom / 2 * jnp.log(FREEDOM + own.dither + own.precision @ z**2)
        )
        return own, none, logsumexp(_weigh(own, z, main, second, last_kind, level).log_evidence)

    banks, none, again = jax.vmap(under)(noises)
    none, again = (part + np.log(SHAPE_PRIOR).astype(np.float32) for part in (none, again))
    chosen = jnp.where((given | visited).any(), again.argmax(), 0)
    own: Bank = jax.tree.map(lambda part: part[chosen], banks)

    d, blur = bins.x[:, None, None] - centres, bins.blur[:, None, None]
    skews = jnp.where(last_kind == ROW_KIND, skew, 0) + ROW_SKEW * jnp.where(last_kind == PEAK, 0.3, 1)
    each = [
        shapes.parts(kind, d, blur, widths[kind == ROW_KIND, None], skews[kind == ROW_KIND, None])
        for kind in range(len(KINDS))
    ]
    main, second = (
        own.transform @ jnp.concatenate(part, axis=1).reshape(len(y), -1) for part in zip(*each, strict=True)
    )
    weigh = partial(_weigh, own, own.transform @ y, level=level)
    evidence = logsumexp(weigh(main, second, ROW_KIND.repeat(len(centres))).log_evidence, axis=0)
    # The other shapes of noise are taken to add as much here as they do for the earlier estimate.
    others = logsumexp(again) - again[chosen] + jnp.log(jnp.asarray(SHAPE_PRIOR, y.dtype))[chosen]
    factor = (evidence + others - logsumexp(none)).reshape(log_prior.shape)

    mass = jnp.exp(factor + log_prior - (factor + log_prior).max())
    kind = (mass.sum(1) @ np.eye(len(KINDS), dtype=np.float32)[ROW_KIND]).argmax()
    index = jnp.where((kind == ROW_KIND)[:, None], mass, -1).argmax()
    fits = weigh(main[:, index, None], second[:, index, None], kind)
    model = fits.log_evidence.argmax()
    size, extra = fits.size[model, 0], fits.second[model, 0]
    left = own.transform @ y - (size * main[:, index] + extra * second[:, index]) / level
    lean = own.transform @ (pick @ skewing) / level
    is_skewed = (kind == last_kind) & ((kind == STEP) | (kind == PEAK))
    row, cell = jnp.divmod(index, len(centres))
    tried = skews[row] - skew * (kind == last_kind)
    skew = (tried + is_skewed * SKEW**2 * (own.precision[model] * lean) @ left).clip(-0.7, 0.7)
    skew_sd = SKEW * jnp.sqrt((1 - SKEW**2 * own.precision[model] @ lean**2).clip(0))
    squares = FREEDOM + own.dither + own.precision[model] @ left**2
    caution = squares / (squares - own.dither * misfit / (rounding + misfit))
    return Scan(
        factor,
        Shape(kind, centres[cell], widths[row], skew, size, extra, 0 * size, 0 * size),
        skew_sd,
        caution,
    )
