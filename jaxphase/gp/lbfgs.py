"""L-BFGS within box bounds, as one loop that spends exactly one evaluation a turn.

With no inner line-search loop, runs under `vmap` never wait for each other's backtracking.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

_HISTORY = 6
_LONGEST_STEP = 2.0
_ARMIJO = 1e-4

Objective = Callable[[Float[Array, "p"]], tuple[Float[Array, ""], Float[Array, "p"]]]


class Minimum(NamedTuple):
    """The best point found. `converged` is false if the evaluations ran out or none was finite."""

    point: Float[Array, "p"]
    value: Float[Array, ""]
    evaluations: Int[Array, ""]
    converged: Bool[Array, ""]


class _State(NamedTuple):
    best: Minimum
    gradient: Float[Array, "p"]
    direction: Float[Array, "p"]
    pairs: Float[Array, "history 2 p"]  # changes of point and of gradient, newest first


def _direction(gradient: Array, pairs: Array, free: Array) -> Array:
    """The two-loop recursion, over the variables that no bound holds."""
    steps, changes = jnp.where(free, pairs[:, 0], 0), jnp.where(free, pairs[:, 1], 0)
    curvature, squared = (steps * changes).sum(1), (changes**2).sum(1)
    usable = curvature > 1e-10 * squared
    rho = jnp.where(usable, 1 / curvature, 0)

    def back(q: Array, pair: tuple[Array, ...]) -> tuple[Array, Array]:
        step, change, weight = pair
        alpha = weight * (step * q).sum()
        return q - alpha * change, alpha

    def forth(r: Array, pair: tuple[Array, ...]) -> tuple[Array, None]:
        step, change, weight, alpha = pair
        return r + (alpha - weight * (change * r).sum()) * step, None

    q, alphas = jax.lax.scan(back, jnp.where(free, gradient, 0), (steps, changes, rho))
    # With no curvature to go by, take a step of unit length.
    scale = jnp.where(usable[0], curvature[0] / squared[0], jax.lax.rsqrt((q**2).sum() + 1e-30))
    direction = -jax.lax.scan(forth, scale * q, (steps, changes, rho, alphas), reverse=True)[0]
    return direction * jnp.minimum(1, _LONGEST_STEP / jnp.abs(direction).max())


def minimize_bounded(
    objective: Objective,
    start: Float[Array, "p"],
    lower: Float[Array, "p"],
    upper: Float[Array, "p"],
    *,
    tolerance: float = 1e-4,
    most_evaluations: int = 200,
) -> Minimum:
    """Minimise `objective(point) -> (value, gradient)` over lower <= point <= upper.

    The variables should be of order one. It stops when the projected gradient is below 100 `tolerance`, or
    when the last step gained and the next promises less than `tolerance`. A point where the objective is
    not finite is refused.
    """

    def turn(state: _State) -> _State:
        best, gradient, direction, pairs = state
        trial = jnp.clip(best.point + direction, lower, upper)
        value, trial_gradient = objective(trial)
        step = trial - best.point
        promised = jnp.minimum((gradient * step).sum(), 0)
        finite = jnp.isfinite(value + trial_gradient.sum())
        accept = finite & (value <= best.value + _ARMIJO * promised)

        point = jnp.where(accept, trial, best.point)
        pair = jnp.stack([step, trial_gradient - gradient])
        pairs = jnp.where(accept, jnp.concatenate([pair[None], pairs[:-1]]), pairs)
        gradient = jnp.where(accept, trial_gradient, gradient)
        free = jnp.where(gradient > 0, point > lower, point < upper)
        # After a refusal, go to the minimum of the parabola through both values.
        shorter = jnp.where(finite, -promised / (2 * (value - best.value - promised)), 0.25)
        direction = jnp.where(
            accept, _direction(gradient, pairs, free), jnp.clip(shorter, 0.1, 0.5) * direction
        )

        flat = jnp.abs(jnp.where(free, gradient, 0)).max() < 100 * tolerance
        gained = jnp.where(accept, best.value - value, 0)
        converged = flat | (jnp.maximum(gained, -(gradient * direction).sum()) < tolerance)
        best = Minimum(point, jnp.where(accept, value, best.value), best.evaluations + 1, converged)
        return _State(best, gradient, direction, pairs)

    start = jnp.clip(start, lower, upper)
    unseen = Minimum(start, jnp.asarray(jnp.inf, start.dtype), jnp.int32(0), jnp.asarray(False))
    best = jax.lax.while_loop(
        lambda state: ~state.best.converged & (state.best.evaluations < most_evaluations),
        turn,
        _State(
            unseen,
            jnp.zeros_like(start),
            jnp.zeros_like(start),
            jnp.zeros((_HISTORY, 2, len(start)), start.dtype),
        ),
    ).best
    return best._replace(converged=best.converged & jnp.isfinite(best.value))
