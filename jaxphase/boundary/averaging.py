"""Predictions along one axis, averaged over where the boundary is and whether it exists."""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxphase.boundary.location import Posterior, quantiles
from jaxphase.boundary.series import moments, prepare
from jaxphase.boundary.surface import Readings, fit_surface, predict_surface


@partial(jax.jit, static_argnames="draws")
def predict_across(
    x: Float[Array, " n"],
    y: Float[Array, " n"],
    mask: Bool[Array, " n"],
    posterior: Posterior,
    at: Float[Array, " m"],
    draws: int = 8,
) -> tuple[Float[Array, " m"], Float[Array, " m"]]:
    """Mean and variance of the noise-free property at `at`, in the units of `y`, given `locate`'s posterior.

    They are the moments of a mixture: one smooth curve, and two at each of `draws` quantiles of the location.
    """
    series = prepare(x, y, mask)
    data = Readings(series.x[:, None], series.y, series.mask, series.doubt)
    cuts = quantiles(posterior.edges, posterior.mass, (jnp.arange(draws, dtype=x.dtype) + 0.5) / draws)
    left = series.x <= posterior.location
    scales = jax.lax.map(
        lambda side: fit_surface(data._replace(mask=data.mask & side)).scales,
        jnp.stack([left | True, left, ~left]),
    )

    def part(region: tuple[Array, Array, Array]) -> Array:
        own, low, high = region
        inside = data.mask & (series.x > low) & (series.x <= high)
        mean, variance = predict_surface(own, data._replace(mask=inside), at[:, None])
        return jnp.where((at > low) & (at <= high), jnp.stack([mean, variance + mean**2]), 0)

    far = jnp.full(draws + 1, jnp.inf, x.dtype)
    regions = (
        scales[jnp.array([0] + [1] * draws + [2] * draws)],
        jnp.append(-far, cuts),
        jnp.concatenate([far[:1], cuts, far[1:]]),
    )
    parts = jax.lax.map(part, regions)
    first, second = (1 - posterior.probability) * parts[0] + posterior.probability * parts[1:].sum(0) / draws
    centre, spread = moments(y, mask)
    return centre + spread * first, spread**2 * jnp.maximum(second - first**2, 0)
