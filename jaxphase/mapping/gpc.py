"""The paper's Gaussian-process classifier: one against the rest, logistic, by Laplace's approximation."""

from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_solve, solve_triangular
from jaxtyping import Array, Float, PRNGKeyArray

from jaxphase.gp.factor import cholesky
from jaxphase.gp.kernels import Kernel
from jaxphase.gp.propagation import normal_cdf
from jaxphase.mapping.diagram import Belief, Diagram, Measured, Sites, by_blocks, map_where
from jaxphase.mapping.thinning import informative_rows


def laplace(
    gram: Float[Array, "n n"], sign: Float[Array, "n"], steps: int = 10
) -> tuple[Array, Array, Array, Array]:
    """Newton's method for the mode (Rasmussen and Williams, algorithm 3.1); `sign` is 0 in empty rows.

    Returns the log evidence, the weights, sqrt(W), and the Cholesky factor of I + sqrt(W) K sqrt(W).
    """
    present, eye = jnp.abs(sign), jnp.eye(len(sign), dtype=gram.dtype)

    def newton(state: tuple, _: None) -> tuple[tuple, None]:
        latent = gram @ state[0]
        chance = jax.nn.sigmoid(latent)
        root = present * jnp.sqrt(chance * (1 - chance))
        factor = cholesky(eye + root[:, None] * gram * root)
        b = root**2 * latent + present * ((sign + 1) / 2 - chance)
        return (b - root * cho_solve((factor, True), root * (gram @ b)), root, factor), None

    (weights, root, factor), _ = jax.lax.scan(newton, (0 * sign, 0 * sign, eye), length=steps)
    latent = gram @ weights
    evidence = (
        present @ jax.nn.log_sigmoid(sign * latent) - weights @ latent / 2 - jnp.log(jnp.diag(factor)).sum()
    )
    return evidence, weights, root, factor


def _mean_sigmoid(mean: Array, variance: Array) -> Array:
    """E[sigmoid(f)] for a normal f, from the logistic distribution written as a mixture of three normals."""
    weights = np.array([0.252201578098282, 0.585225059235736, 0.162573362665982])
    scales = np.array([0.907930837449693, 0.577787276140136, 0.364037729479770])
    terms = (
        float(w) * normal_cdf(mean / jnp.sqrt(variance + float(s) ** -2))
        for w, s in zip(weights, scales, strict=True)
    )
    return sum(terms, start=jnp.zeros_like(mean))


class GPC(eqx.Module):
    """An RBF kernel on standardised inputs; each field takes the length scale with the best evidence."""

    amplitude: float = 10.0
    lengths: tuple[float, ...] = eqx.field(default=(0.6, 1.5), static=True)

    def believe(self, key: PRNGKeyArray, diagram: Diagram, measured: Measured) -> Belief:
        """The map, given the measurements. `key` is not used."""
        kept = measured.take(informative_rows(measured))
        rows = len(kept.field)
        # A long campaign fills its buffer slowly, so each round works on the thirds that are in use.
        sizes = [rows * part // 3 for part in (1, 2, 3)] if rows > 256 else [rows]
        filled = jnp.where(kept.present, jnp.arange(rows) + 1, 0).max()
        probability = jax.lax.switch(
            (filled > jnp.array(sizes)).sum(),
            [partial(self._probability, diagram, kept.take(slice(size))) for size in sizes],
        )
        return Belief(probability, diagram.members, jnp.zeros(len(measured.field), jnp.float32))

    def _probability(self, diagram: Diagram, measured: Measured) -> Float[Array, "fields m"]:
        x, shown = measured.sites.inputs, measured.shown(len(diagram.members))
        seen, lengths = shown.any(1), jnp.asarray(self.lengths, x.dtype)

        def fit(sign: Array) -> tuple[Array, Array, Array]:
            fits = jax.lax.map(lambda length: laplace(Kernel(self.amplitude, length)(x, x), sign), lengths)
            best = fits[0].argmax()
            _, weights, root, factor = (part[best] for part in fits)
            whitener = solve_triangular(factor, jnp.diag(root), lower=True)
            # The variance is the dearest part, and single precision is ample for it.
            return lengths[best], weights, whitener.astype(jnp.float32)

        fits = map_where(fit, seen, jnp.where(measured.present, jnp.where(shown, 1, -1), 0).astype(x.dtype))

        def predict(block: Sites) -> Array:
            def one(fit: tuple[Array, Array, Array]) -> Array:
                length, weights, whitener = fit
                cross = Kernel(self.amplitude, length)(x, block.inputs)
                variance = self.amplitude**2 - ((whitener @ cross.astype(jnp.float32)) ** 2).sum(0)
                return _mean_sigmoid(weights @ cross, jnp.maximum(variance, 0))

            chance = map_where(one, seen, fits)
            return (chance / jnp.maximum(chance.sum(0), 1e-30)).astype(jnp.float32)

        return by_blocks(predict, diagram.candidates, diagram.valid)
