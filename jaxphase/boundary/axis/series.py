"""Readings along one axis, sorted and made free of units, with their noise scale and stray readings."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxphase.boundary.response import NOISE_FLOOR, doubt, moments

USUAL_SLOPE = 3.0  # in standard deviations of the response, over the unit interval


class Series(NamedTuple):
    """Readings sorted by `x`, with unused slots last and at x = 1."""

    x: Float[Array, " n"]
    y: Float[Array, " n"]
    """Zero mean and unit variance."""
    mask: Bool[Array, " n"]
    doubt: Float[Array, " n"]
    """Noise variance added to a reading that looks stray; zero for the others."""
    noise: Float[Array, ""]
    """A rough noise level, on which the bank of noise levels is centred."""
    order: Array
    """The row that each slot came from."""


def _middle(a: Array, b: Array, c: Array) -> Array:
    return jnp.clip(a, jnp.minimum(b, c), jnp.maximum(b, c))


def _noise_level(x: Array, y: Array, inner: Array) -> Array:
    """From each reading's distance to the chord of its neighbours (Gasser's pseudo-residuals).

    A quantile passes over jumps and strays. Exact zeros, as on a constant side, say nothing of the rest.
    """
    before, after = x - jnp.roll(x, 1), jnp.roll(x, -1) - x
    share = (before + 1e-9) / (before + after + 2e-9)
    chord = (1 - share) * jnp.roll(y, 1) + share * jnp.roll(y, -1)
    size = jnp.abs(y - chord) / jnp.sqrt(1 + share**2 + (1 - share) ** 2)
    used = inner & (size > 1e-5)
    ranked = jnp.sort(jnp.where(used, size, jnp.inf))
    median = jnp.where(used.any(), ranked[jnp.maximum(used.sum() - 1, 0) // 2], 0)
    # Where most readings lie exactly on a line, the few that do not are jumps or strays, not noise.
    noisy = used.sum() > jnp.minimum(4 + inner.sum() // 8, inner.sum() // 2)
    return jnp.clip(jnp.where(noisy, median / 0.6745, 0), NOISE_FLOOR, 0.8)


def _stray_doubt(x: Array, y: Array, depth: Array, noise: Array) -> Array:
    """Compare with a running median of five, which keeps steps and ramps and drops one or two strays."""
    far_left, left, right, far_right = (jnp.roll(y, shift) for shift in (2, 1, -1, -2))
    low = jnp.maximum(jnp.minimum(far_left, left), jnp.minimum(right, far_right))
    high = jnp.minimum(jnp.maximum(far_left, left), jnp.maximum(right, far_right))
    median = jnp.where(depth > 1, _middle(y, low, high), _middle(y, left, right))
    residual = jnp.abs(y - median)
    # The top of a sawtooth is far from the median, but lies where one side was heading.
    for near, far, way in ((left, far_left, 1), (right, far_right, -1)):
        reach = jnp.abs(x - jnp.roll(x, way))
        heading = near + (near - far) * jnp.minimum(reach / (jnp.roll(reach, way) + 1e-9), 2)
        residual = jnp.where(depth > 1, jnp.minimum(residual, jnp.abs(y - heading)), residual)
    step = jnp.where(
        depth > 1, jnp.minimum(jnp.abs(left - far_left), jnp.abs(far_right - right)), jnp.abs(right - left)
    )
    # Two neighbours that agree may be a narrow phase, the more so the further apart the readings are.
    paired = jnp.minimum(jnp.abs(y - left), jnp.abs(y - right)) < residual / 4
    drift = jnp.where(paired, 4, 1) * USUAL_SLOPE * (jnp.roll(x, -1) - jnp.roll(x, 1)) / 2
    return jnp.where(depth > 0, doubt(residual, jnp.sqrt(noise**2 + (step / 2) ** 2 + drift**2)), 0)


def prepare(x: Float[Array, " n"], y: Float[Array, " n"], mask: Bool[Array, " n"]) -> Series:
    """Sort and standardise readings with `x` on [0, 1]. Masked slots may hold anything."""
    mean, spread = moments(y, mask)
    y = jnp.where(mask, (y - mean) / spread, 0)
    # Repeats of one x are shuffled by their value. Sorted they would look like a trend; as given, row order
    # would matter.
    order = jnp.lexsort((jnp.sin(97 * y), jnp.where(mask, x, jnp.inf)))
    x, y, mask = jnp.where(mask, x, 1)[order], y[order], mask[order]
    slot = jnp.arange(x.size)
    depth = jnp.minimum(slot, mask.sum() - 1 - slot)
    noise = _noise_level(x, y, depth > 0)
    return Series(x, y, mask, _stray_doubt(x, y, depth, noise), noise, order)
