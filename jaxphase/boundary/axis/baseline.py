"""The smooth baseline and the noise: a bank of covariances that are all diagonal in one basis.

The basis is Chebyshev's polynomials, turning into cosines at high order, made orthonormal on the bins by a
QR factorisation. A smooth curve's coefficients fall quickly in it, so a prior on curves is a list of
variances. One factorisation then serves the whole bank, and single precision is enough at any noise level.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Bool, Float

from jaxphase.boundary.axis.bins import Bins

# The coefficient of order k > 1 has the sd `size` exp(-((k - 1) / `order`)^`power`), in a response of sd 1.
# (the sd of the linear term, size, order, power, prior weight alone, prior weight beside a transition)
CURVES = np.array(
    [
        (0.05, 0.0, 1.0, 1.0, 0.24, 0.52),  # flat
        (1.5, 0.0, 1.0, 1.0, 0.13, 0.25),  # straight
        (1.5, 0.3, 0.5, 1.0, 0.05, 0.07),  # slightly bowed
        (1.5, 5.0, 0.6, 1.0, 0.14, 0.02),  # a parabola
        (1.5, 1.5, 1.3, 1.0, 0.12, 0.012),  # an exponential
        (1.2, 0.7, 2.8, 1.0, 0.04, 0.006),
        (0.4, 0.3, 3.0, 2.0, 0.02, 0.07),  # wandering about one level
        (0.4, 0.2, 6.0, 2.0, 0.01, 0.09),
        (1.0, 0.9, 3.5, 2.0, 0.12, 0.007),  # waves
        (0.7, 0.7, 6.0, 2.0, 0.09, 0.012),
        (0.5, 0.5, 10.0, 2.0, 0.04, 0.003),
        (0.5, 0.0, 1.0, 1.0, 0.005, 0.004),
    ]
)
# Over the rough noise level: (the sd of white noise, those of noise that fades over each of `FADES`, weight)
NOISES = np.array(
    [
        (1.0, 0.0, 0.0, 0.64),
        (0.2, 0.0, 0.0, 0.20),
        (0.4, 1.5, 0.0, 0.10),
        (0.4, 0.0, 2.5, 0.06),
    ]
)
BURIED = 0.2  # how much less likely a smooth trend is where the noise is as large as the response's spread
FADES = (1.5, 6.0)  # in mean spacings of the bins
# The last baseline is a random walk. It stands in for transitions that are not yet found.
WALK = 1.2
FREEDOM = 3.0  # of the inverse-gamma prior on a factor that all variances share
USUAL_NOISE, NOISE_SPREAD = 0.06, 1.3  # the log-normal prior on the noise, over the response's spread
LARGEST_PULL = 200.0  # of one nuisance column, in noise levels; it keeps the Cholesky factor accurate


class Bank(NamedTuple):
    """For one shape of noise. Variances are over the square of the rough noise level."""

    transform: Float[Array, "m m"]
    """From values in the bins to coefficients."""
    precision: Float[Array, "models m"]
    """Of each coefficient. It is zero for those that known shapes take up, and for padding."""
    log_weight: Float[Array, " models"]
    """The prior weight over the root of the covariance's determinant."""
    dither: Float[Array, ""]
    """What the rounding of the readings adds to any sum of squares."""
    freedom: Float[Array, ""]


def without_transition(level: Float[Array, ""], is_alone: Bool[Array, ""]) -> Float[Array, " models"]:
    """What turns the bank's log weights into those of a curve with no further transition.

    Beside a transition the baseline is usually plain. With none, it must account for the whole curve.
    """
    ratio = (CURVES[:, -2:-1] / CURVES[:, -1:]).astype(np.float32)
    is_buried = (np.arange(len(CURVES)) > 0)[:, None] & (np.arange(len(NOISES)) == 0)
    alone = ratio / (1 + is_buried * (1 / BURIED - 1) * level**4)
    # What the trends lose, the flat baseline gains.
    alone = alone.at[0].add(CURVES[:, -1].astype(np.float32) @ (ratio - alone) / float(CURVES[0, -1]))
    return jnp.log(jnp.where(is_alone, alone, 1 + ratio / 2)).ravel()


def _basis(bins: Bins) -> Float[Array, "m m"]:
    """Each function's mean over each bin, by Gauss's rule of two points. `bins.x` runs from 0 to 1."""
    order = np.arange(len(bins.x), dtype=np.float32)
    # Kosloff and Tal-Ezer's map.
    stretch = np.pi / 2 * (1e-3 + 0.95 * order**2 / (order**2 + 14**2))
    t = (2 * jnp.stack([bins.x - bins.blur, bins.x + bins.blur]) - 1)[..., None]
    return jnp.cos(order * jnp.arccos((jnp.sin(stretch * t) / np.sin(stretch)).clip(-1, 1))).mean(0)


def _spectra(size: int) -> Float[np.ndarray, "curves size"]:
    slope, amplitude, order, power = CURVES.T[:4, :, None]
    spectra = amplitude * np.exp(-((np.arange(-1, size - 1).clip(0) / order) ** power))
    spectra[:, :1], spectra[:, 1:2] = 0, slope
    return (np.where(spectra > 1e-8, spectra, 0) ** 2).astype(np.float32)


def bank(
    bins: Bins,
    noise: Float[Array, " m"],
    level: Float[Array, ""],
    rounding: Float[Array, ""],
    known: Float[Array, "known m"],
    is_known: Bool[Array, " known"],
    nuisance: Float[Array, "nuisance m"],
    unsure: Float[Array, " m"],
) -> Bank:
    """The bank for bins whose noise has about the variance `noise` `level`^2 + `rounding` + `unsure`.

    The baseline's level and the `known` columns may have any coefficients, and the `nuisance` columns
    standard normal ones.
    """
    size, used, slot = len(bins.x), bins.count > 0, jnp.arange(len(bins.x))
    variance = jnp.where(used, noise + (rounding + unsure) / level**2, 1)
    scale = used / jnp.sqrt(variance)
    pulls = nuisance * scale / level
    pulls /= jnp.maximum(jnp.linalg.norm(pulls, axis=1, keepdims=True) / LARGEST_PULL, 1)
    factor = jnp.linalg.cholesky(jnp.eye(size) + pulls.T @ pulls)
    whiten = solve_triangular(factor, jnp.diag(scale), lower=True)

    # The known columns come first, and then the basis.
    taken = is_known.sum()
    source = jnp.where(
        slot < taken, (jnp.cumsum(is_known) <= slot[:, None]).sum(1), len(known) + slot - taken
    )
    q, r = jnp.linalg.qr(whiten @ jnp.concatenate([known, _basis(bins).T])[source].T)
    transform = q.T @ whiten
    smooth = jnp.pad(_spectra(size), ((0, 0), (len(known), 0)))[:, source] @ (r**2).T / level**2

    spread = transform * jnp.sqrt(noise * bins.count * used.sum() / bins.count.sum())
    apart = jnp.abs(bins.x[:, None] - bins.x) * used.sum()
    walk = -jnp.sum(transform @ apart * transform, axis=1) / used.sum() / 2
    smooth = smooth.at[-1].add((WALK / level) ** 2 * walk.clip(0))
    fading = jnp.stack([jnp.sum(spread @ jnp.exp(-apart / fade) * spread, axis=1) for fade in FADES])
    white, *_, weight = NOISES.T.astype(np.float32)
    # Only the noise itself is scaled by `white`, and not what was added to it.
    own = transform**2 @ noise
    rough = (1 - own).clip(0) + white[:, None] ** 2 * own + NOISES[:, 1:3].astype(np.float32) ** 2 @ fading
    free = (slot > taken) & used
    total = jnp.where(free, smooth[:, None] + rough, 1).reshape(-1, size)

    weight *= (
        jnp.exp(
            -((jnp.log(level * np.maximum(white, NOISES[:, 1:3].any(1)) / USUAL_NOISE) / NOISE_SPREAD) ** 2)
            / 2
        )
        + 0.02
    )
    prior = jnp.log(CURVES[:, -1:].astype(np.float32) * weight / weight.sum()).ravel()
    volume = jnp.log(variance).sum() / 2 + jnp.log(jnp.diagonal(factor)).sum()
    volume += jnp.where(slot <= taken, jnp.log(jnp.abs(jnp.diagonal(r)) + 1e-6), 0).sum()
    dither = jnp.sum(used * rounding / level**2 / variance)
    return Bank(
        transform, free / total, prior - volume - jnp.log(total).sum(1) / 2, dither, free.sum() + FREEDOM
    )
