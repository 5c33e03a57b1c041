"""From scans to peaks alone: one axis of ln q, no background, and unit length."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Bool, Float, Int

from jaxphase.diffraction.peaks import common_peaks
from jaxphase.runtime.padding import bucket, pad

# Every library has this many bins, so that one program serves them all. The margins give peaks room to shift.
BINS, MARGIN = 768, 48
FINEST = 0.001  # the least width of a bin, in ln q
MOST_SHIFT = 0.045  # of a lattice parameter, each way from the phase's mean
NEIGHBOURS = 6
# The background is a spline with knots about this far apart in ln q.
KNOT_SPACING, MOST_KNOTS = 0.12, 16
# The fit may correct this share of the first background's error. With all, a dip could pass for a peak.
REFIT = 0.9
# Levels of broadening, in widths of a typical peak. Small crystals widen all peaks alike in q, and so
# unequally in ln q: the axis is cut into overlapping zones, each with one width.
BROADENING = np.array([0, 0.45, 0.7, 0.95, 1.2, 1.5, 1.85, 2.3])
ZONE_CENTRES = np.linspace(0, BINS, 7)
ZONES = np.maximum(1 - np.abs(np.arange(BINS) - ZONE_CENTRES[:, None]) / ZONE_CENTRES[1], 0).astype(
    np.float32
)
FREQUENCY = (2 * np.pi * np.fft.rfftfreq(BINS)).astype(np.float32)


class Library(eqx.Module):
    """The patterns, padded with rows that are not `present`."""

    signal: Float[Array, "n bins"]
    seen: Float[Array, "n bins"]  # 1 where the scan covers the bin
    noise: Float[Array, "n"]  # the sum of squares that counting alone would leave
    present: Bool[Array, "n"]
    smooth: Float[Array, "knots bins"]  # orthonormal backgrounds
    whitener: Float[Array, "n knots knots"]  # makes them orthonormal over each scan's own bins
    neighbours: Int[Array, "n neighbours"]
    closeness: Float[Array, "n n"]  # about 1 for a neighbour, with a long tail, and 0 for the sample itself
    blur: Float[Array, "levels zones frequencies"]  # each level of broadening, in each zone of `ZONES`
    reach: Float[Array, ""]  # MOST_SHIFT, in bins


class Binned(eqx.Module):
    """A library, with what it takes to undo the scaling: intensity = background + scale * signal."""

    library: Library
    log_q: np.ndarray
    background: np.ndarray
    scale: np.ndarray
    substrate: np.ndarray  # the profile of the peaks that every pattern has, less those that are cut out
    common: np.ndarray  # the bins of all those peaks


def bin_scans(
    scans: list[tuple[np.ndarray, np.ndarray]], position: np.ndarray, substrate: bool = True
) -> Binned:
    """Each scan is (ln q, intensity). `position` places the samples, in axes about one unit long."""
    ends = np.array([own[[0, -1]] for own, _ in scans])
    # What one scan alone covers cannot be compared, and low angles would take most of a logarithmic axis.
    high = np.quantile(ends[:, 1], 0.8)
    low = max(np.quantile(ends[:, 0], 0.2), high - 2.3)
    width = max((high - low) / (BINS - 2 * MARGIN), FINEST)
    edges = low + width * (np.arange(BINS + 1) - MARGIN)
    inside = (edges[:-1] > low - width / 2) & (edges[1:] < high + width / 2)
    rows = [_rebin(*scan, edges, inside) for scan in scans]
    values, seen, scatter = map(np.array, zip(*rows, strict=True))
    top = np.maximum(np.abs(values).max(1), 1e-30)
    count, room = len(scans), bucket(len(scans), 32)
    splines = _splines(inside, high - low)
    values, seen, scatter = (
        pad(a.astype(np.float32), room) for a in (values / top[:, None], seen, scatter / top)
    )
    whitener = _whitener(splines, seen)
    signal, background, scale, noise = _without_background(values, seen, scatter, splines, whitener)
    rows_used = slice(count if substrate else 0)
    common, profile, drowned = common_peaks(*(np.asarray(a)[rows_used] for a in (signal, seen, noise)))
    if drowned.any():
        seen = seen * ~drowned
        whitener = _whitener(splines, seen)
        signal, background, scale, noise = _without_background(
            values * seen, seen, scatter, splines, whitener
        )

    squared = ((position[:, None] - position) ** 2).sum(2) + np.diag(np.full(count, np.inf))
    nearest = np.argsort(squared, 1, kind="stable")[:, np.arange(NEIGHBOURS) % max(count - 1, 1)]
    radius = np.clip(np.take_along_axis(squared, nearest, 1).mean(1, keepdims=True), 1e-9, 10)
    closeness = np.pad((1 + squared / (2 * radius)) ** -3.0, (0, room - count)).astype(np.float32)
    library = Library(
        signal,
        jnp.asarray(seen),
        noise,
        jnp.asarray(np.arange(room) < count),
        jnp.asarray(splines),
        jnp.asarray(whitener * np.float32(REFIT**0.5)),
        jnp.asarray(pad(nearest.astype(np.int32), room)),
        jnp.asarray(closeness),
        jnp.asarray(_blur(np.asarray(signal)[:count], np.asarray(noise)[:count], width)),
        jnp.asarray(np.float32(MOST_SHIFT / width)),
    )
    centres = edges[:-1] + width / 2
    return Binned(
        library,
        centres,
        np.asarray(background)[:count] * top[:, None],
        np.asarray(scale)[:count] * top,
        profile,
        common,
    )


def _rebin(
    log_q: np.ndarray, intensity: np.ndarray, edges: np.ndarray, inside: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The mean intensity about each bin, whether the scan covers it, and the noise of that mean."""
    steps = np.diff(log_q)
    area = np.r_[0, np.cumsum(steps * (intensity[1:] + intensity[:-1]) / 2)]
    means = np.diff(np.interp(edges, log_q, area)) / np.diff(edges)
    # A gap, such as a detector's or one that a user cut out, is not measured.
    beside = np.pad(steps, 1, "reflect")
    gaps = np.diff(np.interp(edges, log_q, np.r_[0, np.cumsum(steps > 4 * (beside[2:] + beside[:-2]))]))
    seen = inside & (edges[:-1] >= log_q[0]) & (edges[1:] <= log_q[-1]) & (gaps == 0)
    kernel = np.exp(-0.5 * np.arange(-4, 5) ** 2)
    means = np.convolve(means * seen, kernel, "same") / np.maximum(np.convolve(seen, kernel, "same"), 1e-9)
    # Fourth differences of white noise have a variance of 70, and those of a peak are small.
    point = 1.4826 * np.median(np.abs(np.diff(intensity, 4))) / 70**0.5
    averaged = max(3.5 * (edges[1] - edges[0]) / np.median(steps), 1)
    return means * seen, seen, point / averaged**0.5


def _whitener(splines: np.ndarray, seen: np.ndarray) -> np.ndarray:
    which, masks = pd.factorize(np.array([own.tobytes() for own in seen], object))
    masks = np.array([np.frombuffer(own, seen.dtype) for own in masks])
    gram = (splines * masks[:, None]) @ splines.T + 1e-4 * np.eye(MOST_KNOTS)
    return np.linalg.inv(np.linalg.cholesky(gram)).astype(np.float32)[which]


def _blur(signal: np.ndarray, noise: np.ndarray, width: float) -> np.ndarray:
    """Gaussian filters for `BROADENING`. The cleaner half of the patterns shows the typical peak."""
    peaks = np.maximum(signal[noise <= np.median(noise)], 0) ** 2
    slopes = np.diff(peaks, axis=1) ** 2
    sigma = np.median(np.sqrt((peaks**2).sum(1) / (slopes.sum(1) + 1e-20)))
    centre = (slopes @ np.arange(BINS - 1)).sum() / (slopes.sum() + 1e-20)
    sigmas = BROADENING[:, None] * sigma * np.exp(width * (centre - ZONE_CENTRES))
    return np.exp(-0.5 * (sigmas[..., None] * FREQUENCY) ** 2).astype(np.float32)


def _splines(inside: np.ndarray, span: float) -> np.ndarray:
    """Orthonormal smooth curves over the bins `inside`, then rows of zeros."""
    knots = int(np.clip(round(span / KNOT_SPACING) + 1, 3, MOST_KNOTS))
    x = np.linspace(0, knots - 3 + 1e-9, inside.sum()) if knots > 3 else np.linspace(0, 0.5, inside.sum())
    t = np.abs(x[:, None] - np.arange(-1, knots - 1))
    basis = np.zeros((MOST_KNOTS, BINS), np.float32)
    basis[:knots, inside] = np.linalg.qr(np.maximum(2 - t, 0) ** 3 - 4 * np.maximum(1 - t, 0) ** 3)[0].T
    return basis


def smooth_part(values: Float[Array, "n bins"], splines: Array, whitener: Array) -> Float[Array, "n bins"]:
    """The background that fits best, by least squares. The values are zero where nothing was seen."""
    whitened = (whitener * (values @ splines.T)[:, None]).sum(2)
    return (whitener * whitened[..., None]).sum(1) @ splines


@jax.jit
@jax.default_matmul_precision("highest")
def _without_background(
    values: Float[Array, "n bins"], seen: Array, scatter: Float[Array, "n"], splines: Array, whitener: Array
) -> tuple[Array, Array, Array, Array]:
    """Clip each pattern to a little above its smooth part, until the smooth part runs under the peaks."""

    def clip(_: int, background: Array) -> Array:
        below = jnp.minimum(values - background, 0) * seen
        dips = jnp.sqrt((below**2).sum(1) / jnp.maximum((below < 0).sum(1), 1))
        kept = jnp.minimum(values, background + 1.2 * jnp.maximum(scatter, dips)[:, None])
        return smooth_part(kept * seen, splines, whitener)

    background = jax.lax.fori_loop(0, 60, clip, smooth_part(values, splines, whitener))
    signal = (values - background) * seen
    scale = jnp.maximum(jnp.linalg.norm(signal, axis=1), 1e-12)
    return signal / scale[:, None], background, scale, seen.sum(1) * (scatter / scale) ** 2
