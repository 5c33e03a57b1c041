"""Boundaries as edges in the derivatives of the activities: the published Sobel method."""

from itertools import groupby
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float
from scipy import ndimage

PERCENTILES = np.arange(80, 98.1, 0.25)
PREFERRED = 90.0
FRAGMENT = 0.002
"""A connected piece with less than this share of the points is a fragment, not a region."""


class Edges(NamedTuple):
    """Each channel's gradient and boundary set, and the regions that their union leaves (-1 outside)."""

    gradients: np.ndarray
    boundaries: np.ndarray
    region: np.ndarray
    percentile: float


@jax.jit
def sobel_gradient(channels: Float[Array, "channels rows columns"]) -> Float[Array, "channels rows columns"]:
    """G = sqrt(Su^2 + Sv^2) of each channel, with the 3 x 3 Sobel kernels and the border repeated."""

    def magnitude(image: Float[Array, "rows columns"]) -> Float[Array, "rows columns"]:
        # XLA fuses this gather into the stencil, where an edge pad would copy the image several times.
        rows, columns = (jnp.arange(-1, size + 1).clip(0, size - 1) for size in image.shape)
        z = image[rows][:, columns]
        falling, rising = z[2:, 2:] - z[:-2, :-2], z[2:, :-2] - z[:-2, 2:]
        down = falling + rising + 2 * (z[2:, 1:-1] - z[:-2, 1:-1])
        across = falling - rising + 2 * (z[1:-1, 2:] - z[1:-1, :-2])
        # The inner choice keeps the derivative finite where the image is flat.
        squared = down**2 + across**2
        return jnp.where(squared == 0, 0, jnp.sqrt(jnp.where(squared == 0, 1, squared)))

    return jax.vmap(magnitude)(channels)


@jax.jit
def differentiate(image: Float[Array, "*batch n"]) -> Float[Array, "*batch n"]:
    """The change per step along the last axis: central, or one-sided beside a NaN or an end."""
    steps = jnp.diff(image, prepend=jnp.nan, append=jnp.nan)
    return jnp.nanmean(jnp.stack([steps[..., :-1], steps[..., 1:]]), 0)


@jax.jit
def composite(
    channels: Float[Array, "channels rows columns"], weights: Float[Array, "channels"]
) -> Float[Array, "rows columns"]:
    """z = sum_k w_k z_k, with each channel first scaled to [0, 1]."""
    low, high = channels.min((1, 2), keepdims=True), channels.max((1, 2), keepdims=True)
    return (weights[:, None, None] * (channels - low) / jnp.where(high > low, high - low, 1)).sum(0)


@jax.jit
def boundary_sets(
    gradients: Float[Array, "channels rows columns"], inside: Bool[Array, "rows columns"], percentiles: Array
) -> Bool[Array, "percentiles channels rows columns"]:
    """B_k = {x : G_k(x) >= P(G_k)} at each percentile of the points `inside`, flat ones apart."""
    levels = jnp.nanpercentile(jnp.where(inside, gradients, jnp.nan), percentiles, axis=(1, 2))
    return (gradients >= levels[..., None, None]) & (gradients > 0) & inside


def fill(image: np.ndarray) -> np.ndarray:
    """Each NaN replaced by the nearest number, so that the outline of the grid makes no edge."""
    return image[
        tuple(ndimage.distance_transform_edt(np.isnan(image), return_distances=False, return_indices=True))
    ]


def sobel_regions(channels: np.ndarray, inside: np.ndarray, percentile: float | None = None) -> Edges:
    """Regions from derivative `channels` (channels, rows, columns), which must be filled outside `inside`.

    Without a `percentile`, it is chosen from 80 to 98 by `choose_percentile`.
    """
    gradients = sobel_gradient(channels)
    percentiles = PERCENTILES if percentile is None else np.array([percentile], float)
    sets = np.asarray(boundary_sets(gradients, inside, percentiles))
    counts = [_pieces(inside & ~boundaries.any(0), inside.sum())[1:] for boundaries in sets]
    best = choose_percentile(percentiles, *np.array(counts).T)
    cores, regions, _ = _pieces(inside & ~sets[best].any(0), inside.sum())
    region = fill(np.where(cores > 0, cores, np.nan)).astype(int) if regions else np.zeros(inside.shape, int)
    return Edges(np.asarray(gradients), sets[best], np.where(inside, region, -1), float(percentiles[best]))


def choose_percentile(percentiles: np.ndarray, regions: np.ndarray, fragments: np.ndarray) -> int:
    """The index, in the longest run with one number of regions, that has fewest fragments and is nearest 90.

    A run with a single region is stable only because every boundary has a gap, so it comes last.
    """

    def preference(index: int) -> tuple[float, float]:
        return fragments[index], abs(percentiles[index] - PREFERRED)

    runs = [list(run) for _, run in groupby(range(len(percentiles)), regions.__getitem__)]
    stable = min(runs, key=lambda run: (regions[run[0]] < 2, -len(run), min(map(preference, run))))
    return min(stable, key=preference)


def _pieces(free: np.ndarray, points: int) -> tuple[np.ndarray, int, int]:
    """The connected pieces of `free` without the fragments, their number, and the number of fragments."""
    pieces, total = ndimage.label(free)
    large = np.bincount(pieces.ravel()) >= FRAGMENT * points
    regions = int(large[1:].sum())
    return pieces * large[pieces], regions, total - regions
