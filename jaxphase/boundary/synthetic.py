"""Synthetic properties: an independent Gaussian process on each side of a boundary, in [0, 1]^d.

Random numbers are drawn in float32 and widened, so a key gives the same curve in either precision.
"""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

# A Fourier series with Gaussian weights has the RBF covariance, to 1e-8 for lengths from 0.11 to 0.33,
# and unlike a Cholesky draw it can be read at any point later, as a closed loop needs.
_PERIOD = 3.0
_FREQUENCIES = 28


def _normal(key: PRNGKeyArray, shape: tuple[int, ...] = ()) -> Float[Array, "..."]:
    return jax.random.normal(key, shape, jnp.float32).astype(float)


def _uniform(key: PRNGKeyArray, shape: tuple[int, ...] = ()) -> Float[Array, "..."]:
    return jax.random.uniform(key, shape, jnp.float32).astype(float)


def _basis(x: Float[Array, "n"], length: float) -> Float[Array, "n waves"]:
    step = 2 * jnp.pi / _PERIOD
    omega = step * (jnp.arange(_FREQUENCIES) + 0.5)
    weight = jnp.sqrt(2 * step * length / (2 * jnp.pi) ** 0.5 * jnp.exp(-0.5 * (omega * length) ** 2))
    angle = x[:, None] * omega
    return jnp.concatenate([weight * jnp.cos(angle), weight * jnp.sin(angle)], axis=1)


class Surface(eqx.Module):
    """Two smooth functions on [0, 1]^d: means 0 and 0.6, lengths 0.3 and 0.15, amplitude 0.2, noise 0.02."""

    weights: Float[Array, "2 *waves"]
    means: tuple[float, float] = eqx.field(default=(0.0, 0.6), static=True)
    lengths: tuple[float, float] = eqx.field(default=(0.3, 0.15), static=True)
    amplitude: float = eqx.field(default=0.2, static=True)
    noise: float = eqx.field(default=0.02, static=True)

    def __call__(self, x: Float[Array, "n d"], above: Bool[Array, "n"]) -> Float[Array, "n"]:
        """The noise-free property: the second function where `above`, the first elsewhere."""
        sides = []
        for weights, mean, length in zip(self.weights, self.means, self.lengths, strict=True):
            value = jnp.tensordot(_basis(x[:, 0], length), weights, 1, precision="highest")
            for column in x.T[1:]:
                value = jnp.einsum("nw,nw...->n...", _basis(column, length), value, precision="highest")
            sides.append(mean + self.amplitude * value)
        return jnp.where(above, sides[1], sides[0])

    def errors(self, key: PRNGKeyArray, size: int) -> Float[Array, "size"]:
        """Measurement errors for `size` readings."""
        return self.noise * _normal(key, (size,))


def draw_surface(key: PRNGKeyArray, dimensions: int = 1) -> Surface:
    """A random Surface in one, two or three dimensions."""
    return Surface(_normal(key, (2, *[2 * _FREQUENCIES] * dimensions)))


class Curve(NamedTuple):
    """Measurements along one axis, with the truth behind them."""

    x: Float[Array, "n"]
    y: Float[Array, "n"]
    boundary: Float[Array, ""]
    prior_error: Float[Array, ""]
    """Standard normal: the simulated CALPHAD estimate is boundary + sigma0 * prior_error."""
    surface: Surface

    def truth(self, x: Float[Array, "m"]) -> Float[Array, "m"]:
        """The noise-free property at `x`."""
        return self.surface(x[:, None], x > self.boundary)


def draw_curve(key: PRNGKeyArray, size: int, boundary: Float[Array, ""] | float | None = None) -> Curve:
    """`size` noisy readings at uniform random x, across a boundary drawn from U(0.3, 0.7) unless given.

    The readings are unsorted, so the first N of them are a sample of size N. A boundary above 1 gives a
    smooth curve.
    """
    keys = jax.random.split(key, 5)
    place = 0.3 + 0.4 * _uniform(keys[0]) if boundary is None else jnp.asarray(boundary, float)
    surface = draw_surface(keys[1])
    x = _uniform(keys[2], (size,))
    y = surface(x[:, None], x > place) + surface.errors(keys[3], size)
    return Curve(x, y, place, _normal(keys[4]), surface)


class Slice(NamedTuple):
    """Measurements in the unit square, across the line x2 = slope * x1 + intercept."""

    x: Float[Array, "n 2"]
    y: Float[Array, "n"]
    line: Float[Array, "2"]
    prior_error: Float[Array, "2"]
    """Standard normal errors for the slope and the intercept."""


def draw_slice(key: PRNGKeyArray, size: int, line: tuple[float, float] = (0.42, 0.30)) -> Slice:
    """`size` noisy readings at uniform random points, across the line (slope, intercept)."""
    keys = jax.random.split(key, 4)
    surface = draw_surface(keys[0], 2)
    x = _uniform(keys[1], (size, 2))
    y = surface(x, x[:, 1] > line[0] * x[:, 0] + line[1]) + surface.errors(keys[2], size)
    return Slice(x, y, jnp.asarray(line), _normal(keys[3], (2,)))
