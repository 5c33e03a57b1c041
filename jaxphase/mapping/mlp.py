"""The paper's multi-layer perceptron."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
lazy import optax

from jaxphase.mapping.diagram import Belief, Diagram, Measured, by_blocks


class MLP(eqx.Module):
    """Two tanh layers and a softmax over the fields seen, trained afresh by L-BFGS in single precision.

    The loss is the mean cross-entropy plus alpha |W|^2 / 2n, as in scikit-learn.
    """

    width: int = eqx.field(default=64, static=True)
    steps: int = eqx.field(default=200, static=True)
    alpha: float = 1e-3

    def fit(
        self, key: PRNGKeyArray, x: Float[Array, "n k"], field: Int[Array, "n"], fields: int
    ) -> eqx.nn.MLP:
        """Train on the rows where `field` is not -1."""

        target = (field[:, None] == jnp.arange(fields)).astype(jnp.float32)
        seen, count = target.any(0), jnp.maximum(target.sum(), 1)
        network = eqx.nn.MLP(x.shape[1], fields, self.width, 2, jnp.tanh, key=key, dtype=jnp.float32)
        # A zero last layer makes training independent of the order and number of unused outputs.
        network = eqx.tree_at(
            lambda n: n.layers[-1], network, replace_fn=lambda last: jax.tree.map(jnp.zeros_like, last)
        )
        weights, structure = eqx.partition(network, eqx.is_array)
        start, unflatten = ravel_pytree(weights)

        def loss(flat: Array) -> Array:
            network = eqx.combine(unflatten(flat), structure)
            fit = -(target * jax.nn.log_softmax(_logits(network, x, seen))).sum()
            return (fit + self.alpha / 2 * sum((layer.weight**2).sum() for layer in network.layers)) / count

        solver = optax.scale_by_lbfgs(memory_size=4)

        def descend(state: tuple, _: None) -> tuple[tuple, None]:
            flat, value, gradient, memory = state
            direction, memory = solver.update(gradient, memory, flat)
            # The line search ignores curvature, so the direction can point uphill; then it is reversed.
            slope = direction @ gradient
            direction = jnp.sign(slope) * direction

            def shorter(trial: tuple) -> tuple:
                return trial[0] / 3, *jax.value_and_grad(loss)(flat - trial[0] / 3 * direction)

            def too_long(trial: tuple) -> Array:
                return ~(trial[1] <= value - 1e-4 * trial[0] * jnp.abs(slope)) & (trial[0] > 1e-4)

            length, new, slope_there = jax.lax.while_loop(
                too_long, shorter, (jnp.float32(3), jnp.inf * value, gradient)
            )
            moved = (flat - length * direction, new, slope_there)
            return (*jax.tree.map(lambda a, b: jnp.where(new <= value, a, b), moved, state[:3]), memory), None

        state = (start, *jax.value_and_grad(loss)(start), solver.init(start))
        return eqx.combine(unflatten(jax.lax.scan(descend, state, length=self.steps)[0][0]), structure)

    def believe(self, key: PRNGKeyArray, diagram: Diagram, measured: Measured) -> Belief:
        """The map, given the measurements."""
        fields = len(diagram.members)
        network = self.fit(key, measured.sites.inputs, measured.field, fields)
        seen = measured.shown(fields).any(1)
        probability = by_blocks(
            lambda block: jax.nn.softmax(_logits(network, block.inputs, seen)).T,
            diagram.candidates,
            diagram.valid,
        )
        return Belief(probability, diagram.members, jnp.zeros(len(measured.field), jnp.float32))


def _logits(
    network: eqx.nn.MLP, x: Float[Array, "n k"], seen: Bool[Array, "fields"]
) -> Float[Array, "n fields"]:
    # With the points along the last axis, the gradient's matrix products run faster on a CPU.
    return jnp.where(seen, jax.vmap(network, 1, 1)(x.T.astype(jnp.float32)).T, -1e4)
