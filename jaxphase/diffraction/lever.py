"""How strongly each phase scatters, from the lever rule: a sample's phases must add up to its composition."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

SPREAD = 0.7  # of the logarithm of a phase's strength, beforehand
TOLERANCE = 0.02  # of the balance, in fractions of a component


@jax.jit
@jax.default_matmul_precision("highest")
def strengths(
    amount: Float[Array, "n rows"], shift: Float[Array, "n rows"], composition: Float[Array, "n components"]
) -> Float[Array, "rows"]:
    """The amount of each phase's profile that a whole sample of it would give, up to one factor.

    Each phase has a composition that is linear in its `shift` (Vegard's law). Rows of zeros are left out.
    """
    weight = amount**4
    start = (weight.T @ composition + 1e-9) / (weight.sum(0)[:, None] + 1e-8)
    mixed = (amount > 0).sum(1) > 1

    def loss(values: tuple[Array, Array, Array]) -> Array:
        log_strength, logits, slope = values
        fraction = amount * jnp.exp(-log_strength)
        fraction /= fraction.sum(1, keepdims=True) + 1e-9
        miss = fraction @ jax.nn.softmax(logits) + (fraction * shift) @ slope - composition
        cost = jnp.log1p((miss**2).sum(1) / TOLERANCE**2) * jnp.where(mixed, 1, 0.3) * amount.any(1)
        return 0.5 * cost.sum() + (log_strength**2).sum() / (2 * SPREAD**2) + (slope**2).sum()

    optimiser = optax.adam(optax.cosine_decay_schedule(0.08, 400), b2=0.95)

    def step(_: int, carry: tuple) -> tuple:
        updates, state = optimiser.update(jax.grad(loss)(carry[0]), carry[1])
        return optax.apply_updates(carry[0], updates), state

    values = (jnp.zeros_like(amount[0]), jnp.log(start + 0.01), jnp.zeros_like(start))
    return jnp.exp(jax.lax.fori_loop(0, 400, step, (values, optimiser.init(values)))[0][0])
