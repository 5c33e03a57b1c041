"""One latent function: a Gaussian process whose sign tells on which side of a boundary a point lies."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxphase.geometry.distance import squared_distances
from jaxphase.gp.kernels import correlation
from jaxphase.gp.propagation import SignPosterior, condition_on_signs
from jaxphase.mapping.diagram import Sites
from jaxphase.mapping.field_distances import FAR

OFFSET_VARIANCE = 0.25
ROUGH_LENGTH = 0.5
# Compounds and solvus lines run along the temperature axis, so fields change more slowly that way.
TEMPERATURE_SCALE = 0.6
# A predicted variance is a difference of numbers near 1 in single precision, and is good to about this.
ROUNDING = 2e-6
# Shapes less likely than this beforehand are tried only if the best so far fits badly.
FALLBACK = -1.5
CONTRADICTION = -1.5
BLUR = 1e-2


def single(tree: Any) -> Any:
    """The floating-point arrays of a pytree in single precision.

    Fitting follows its inputs' precision. Prediction, which is most of the arithmetic, needs only this.
    """
    return jax.tree.map(lambda a: a.astype(jnp.float32) if jnp.issubdtype(a.dtype, jnp.floating) else a, tree)


class Shape(eqx.Module):
    """A prior over boundaries: the variances of a sum of kernels, and the pull of a calculated diagram."""

    plane: Float[Array, ""]  # linear in everything but temperature
    level: Float[Array, ""]  # linear in temperature
    smooth: Float[Array, ""]  # Matérn 5/2, one axis long
    rough: Float[Array, ""]  # Matérn 3/2, half as long, with the simplex's edges stretched
    noise: Float[Array, ""]  # white: the square of the boundary's blur
    trust: Float[Array, ""]  # the mean's slope: about one over the calculated boundary's error


class Basis(eqx.Module):
    """What every latent function's covariance between two sets of sites is made from."""

    a: Float[Array, "n d"]
    b: Float[Array, "m d"]
    smooth: Float[Array, "n m"]
    rough: Float[Array, "n m"]
    temperature: Bool[Array, "d"]

    @staticmethod
    def between(a: Sites, b: Sites, temperature: Bool[Array, "d"]) -> "Basis":
        first, second = (jnp.where(temperature, TEMPERATURE_SCALE * s.position, s.position) for s in (a, b))
        squared = squared_distances(first, second)
        stretched = (squared + squared_distances(a.edge, b.edge)) / ROUGH_LENGTH**2
        smooth, rough = correlation(squared, "matern52"), correlation(stretched, "matern32")
        return Basis(first, second, smooth, rough, temperature)

    def covariance(self, shape: Shape, rows: Int[Array, "k"] | None = None) -> Float[Array, "k m"]:
        """Between the given rows of the first set (all by default), and the second set."""
        a, smooth, rough = (x if rows is None else x[rows] for x in (self.a, self.smooth, self.rough))
        a = a * jnp.where(self.temperature, shape.level, shape.plane)
        linear = sum(a[:, j, None] * self.b[None, :, j] for j in range(a.shape[1]))
        return OFFSET_VARIANCE + linear + shape.smooth * smooth + shape.rough * rough

    def variance(self, shape: Shape) -> Float[Array, "m"]:
        """At the second set, noise included."""
        slopes = jnp.where(self.temperature, shape.level, shape.plane)
        linear = sum(slopes[j] * self.b[:, j] ** 2 for j in range(len(slopes)))
        return OFFSET_VARIANCE + linear + shape.smooth + shape.rough + shape.noise


class Latent(eqx.Module):
    """A fitted latent function."""

    side: Float[Array, "fields"]  # +1 or -1 for the fields on each side, and 0 for those it says nothing of
    rows: Int[Array, "k"] | None  # the measurements that it rests on; None for all
    shape: Shape
    posterior: SignPosterior

    def score(self, basis: Basis, sites: Sites) -> Float[Array, "m"]:
        """Mean over standard deviation at `sites`; `basis` lies between the measurements and them."""
        cross = basis.covariance(self.shape, self.rows)
        mean = self.shape.trust * signed_distance(self.side, sites) + self.posterior.weights @ cross
        variance = basis.variance(self.shape) - ((self.posterior.whitener @ cross) ** 2).sum(0)
        return mean / jnp.sqrt(jnp.maximum(variance, self.shape.noise + ROUNDING))

    def covariance(self, basis: Basis, among: Basis) -> Float[Array, "m m"]:
        """The posterior covariance, without noise, of the sites that `among` pairs with themselves."""
        explained = self.posterior.whitener @ basis.covariance(self.shape, self.rows)
        return among.covariance(self.shape) - explained.T @ explained


def signed_distance(side: Float[Array, "fields"], sites: Sites) -> Float[Array, "m"]:
    """How far each site lies on the positive side of the calculated boundary; zero if there is none."""
    if sites.nearness is None:
        return jnp.zeros(len(sites.position), sites.position.dtype)
    plus, minus = (jnp.where(side == s, sites.nearness, -FAR).max(1) for s in (1, -1))
    return jnp.clip(plus - minus, -0.15, 0.15)


def fit_latent(
    basis: Basis,
    sites: Sites,
    field: Int[Array, "n"],
    side: Float[Array, "fields"],
    rows: Int[Array, "k"] | None,
    shapes: Shape,
    log_prior: Float[Array, "shapes"],
    flip: Float[Array, "n"],
) -> Latent:
    """Fit one latent function with whichever of `shapes` is likeliest given the measurements."""
    sign, distance = jnp.where(field >= 0, side[field], 0), signed_distance(side, sites)
    if rows is not None:
        sign, distance, flip = sign[rows], distance[rows], flip[rows]
        columns = (basis.a, basis.b[rows], basis.smooth[:, rows], basis.rough[:, rows])
        basis = Basis(*columns, basis.temperature)
    eye, zero = jnp.eye(len(sign), dtype=sign.dtype), jnp.zeros_like(sign)

    def attempt(best: tuple[Array, Shape, SignPosterior], shape: Shape, prior: Array) -> tuple:
        gram = basis.covariance(shape, rows) + shape.noise * eye
        posterior = condition_on_signs(gram, shape.trust * distance, sign, flip)
        new = (prior + posterior.evidence, shape, posterior)
        return jax.tree.map(lambda a, b: jnp.where(new[0] > best[0], a, b), new, best)

    def consider(best: tuple[Array, Shape, SignPosterior], option: tuple[Shape, Array]) -> tuple[tuple, None]:
        shape, prior = option
        count, contradictions = jnp.abs(sign).sum(), (sign * best[2].held_out < CONTRADICTION).sum()
        strained = (contradictions > 0) | (best[2].evidence < -10 - 0.4 * count)
        # A campaign's samples hug the boundary, which a blur explains as well as any curve. So a blur is
        # tried only where labels really are mixed.
        needed = jnp.where(shape.noise > BLUR, contradictions > 2 + 0.04 * count, strained)
        wanted = (prior > FALLBACK) | (jnp.isfinite(prior) & needed)
        return jax.lax.cond(wanted, attempt, lambda best, *_: best, best, shape, prior), None

    order = jnp.argsort(-log_prior)
    options = jax.tree.map(lambda a: a[order], (shapes, log_prior))
    nothing = SignPosterior(zero, 0 * eye, zero, zero, zero[0])
    start = (zero[0] - jnp.inf, jax.tree.map(lambda a: a[0], shapes), nothing)
    (_, shape, posterior), _ = jax.lax.scan(consider, start, options)
    return Latent(side, rows, shape, posterior)
