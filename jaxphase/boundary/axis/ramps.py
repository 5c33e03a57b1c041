"""Two plateaus joined by a straight ramp, as the lever rule gives across a two-phase field.

With few readings neither knee of a ramp is convincing alone, so the pair is weighed as one hypothesis. The
curve is linear in its two levels and two plateau slopes, so running sums give its evidence in closed form.
"""

import jax
import jax.numpy as jnp
from jax.nn import logsumexp
from jax.scipy.stats import norm
from jaxtyping import Array, Float

from jaxphase.boundary.axis.filtering import noise_bank
from jaxphase.boundary.axis.series import Series
from jaxphase.boundary.location import Guesses, Posterior, as_guesses, prior_mass, summarise

RAMP = 0.08  # the prior odds of a ramp
KNEE_CELLS = 48
# In standard deviations of the response, with x on [0, 1].
PLATEAU_SLOPES = (0.15, 1.0)
EXTRA_SCATTER = (0.0, 0.08, 0.25)  # on the ramp, where phase fractions vary from sample to sample
RISE, RISE_SPREAD = 2.3, 0.7
# The log-normal prior on the ramp's width.
WIDTH, WIDTH_SPREAD = 0.25, 0.6


def ramp_evidence(
    series: Series, edges: Float[Array, " cells+1"], guesses: Guesses
) -> Float[Array, "cells cells"]:
    """log p(y, the ramp starts in cell i and ends in cell j), on the scale of `Evidence.whole`.

    Each of the three parts needs two readings, and a guess may be of either knee.
    """
    x, y, dtype = series.x, series.y, series.x.dtype
    knots = (edges[:-1] + edges[1:]) / 2
    start, width = knots[:, None], jnp.maximum(knots - knots[:, None], 1e-3)
    noise, noise_prior = noise_bank(series.noise)
    # Sums of squares lose what lies below this floor.
    noise = noise**2 + 2500 * jnp.finfo(dtype).eps

    def sums(variance: Array) -> Float[Array, "7 cells+1"]:
        """Weighted moments of the readings below each knot, and last of all readings."""
        w = 1 / (variance + series.doubt)
        terms = [
            w,
            w * x,
            w * x * x,
            w * y,
            w * x * y,
            jnp.log(w / (2 * jnp.pi)) - w * y * y,
            jnp.ones_like(w),
        ]
        below = series.mask[:, None] & (x[:, None] <= jnp.append(knots, 2))
        return jnp.matmul(jnp.stack(terms), below.astype(dtype), precision="highest")

    def about(moments: Array, origin: Array) -> tuple[Array, ...]:
        w, wx, wxx, wy, wxy, rest, count = moments
        return w, wx - origin * w, wxx - origin * (2 * wx - origin * w), wy, wxy - origin * wy, rest, count

    def plateau(moments: Array, slope: Array) -> tuple[Array, ...]:
        """The likelihood of the level at each knot, with the slope integrated out."""
        w, wx, wxx, wy, wxy, rest, count = about(moments, knots)
        stiffness = jnp.maximum(wxx, 0) + slope**-2
        constant = jnp.where(count > 1, rest + wxy**2 / stiffness - jnp.log(stiffness * slope**2), -jnp.inf)
        return w - wx**2 / stiffness, wy - wx * wxy / stiffness, constant

    def under(choice: tuple[Array, Array, Array]) -> Array:
        variance, slope, scatter = choice
        outer, inner = sums(variance), sums(variance + scatter**2)[:, :-1]
        aa, a, left = (part[:, None] for part in plateau(outer[:, :-1], slope))
        bb, b, right = plateau(outer[:, -1:] - outer[:, :-1], slope)
        w, wx, wxx, wy, wxy, rest, count = about(inner[:, None] - inner[:, :, None], start)
        u, uu, uy = wx / width, wxx / width**2, wxy / width
        aa, ab, bb, a, b = aa + w - 2 * u + uu, u - uu, bb + uu, a + wy - uy, b + uy
        determinant = jnp.maximum(aa * bb - ab**2, 1e-9)
        low, high = (bb * a - ab * b) / determinant, (aa * b - ab * a) / determinant
        fit = (left + right + rest + a * low + b * high - jnp.log(determinant)) / 2 + jnp.log(jnp.pi)
        return jnp.where(count > 1, fit + norm.logpdf(jnp.abs(high - low), RISE, RISE_SPREAD), -jnp.inf)

    bank = jnp.meshgrid(
        noise, jnp.array(PLATEAU_SLOPES, dtype), jnp.array(EXTRA_SCATTER, dtype), indexing="ij"
    )
    fits = jax.lax.map(under, tuple(part.ravel() for part in bank)).reshape(len(noise), -1, *width.shape)
    fit = logsumexp(fits, axis=(0, 1), b=noise_prior[:, None, None, None] / fits.shape[1])
    knee, broad = prior_mass(edges, guesses), prior_mass(edges, as_guesses(None, dtype))
    pair = jnp.log((knee[:, None] * broad + broad[:, None] * knee) / width)
    pair += norm.logpdf(jnp.log(width / WIDTH), 0, WIDTH_SPREAD)
    return fit + pair - logsumexp(pair)


@jax.jit(static_argnames="cells")
def ramp_knees(series: Series, guesses: Guesses, smooth: Float[Array, ""], cells: int) -> Posterior:
    """The two knees, stacked and padded to `cells`, against a smooth curve whose log evidence is `smooth`."""
    edges = jnp.linspace(0, 1, KNEE_CELLS + 1, dtype=series.x.dtype)
    odds = ramp_evidence(series, edges, guesses) + jnp.log(RAMP) - smooth
    either = logsumexp(jnp.stack([odds, odds.T]), axis=2)
    knees = jax.vmap(lambda own: summarise(edges, own, jnp.ones_like(own), guesses))(either)
    # A guess may be of either knee.
    return knees._replace(prior_conflict=knees.prior_conflict & knees.prior_conflict[::-1]).padded(
        cells - KNEE_CELLS
    )
