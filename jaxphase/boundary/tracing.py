"""Control flow that runs at once on NumPy arrays, and is traced on JAX's.

Logic written with these serves both a table and a pure function. For a table only the kernels that it calls
are compiled, and every search and region of one size shares them.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
lazy from scipy import special


def namespace(*values: Any) -> Any:
    """`jax.numpy` if any array among `values` is JAX's, and otherwise `numpy`."""
    return jnp if any(map(_is_jax, map(type, jax.tree.leaves(values)))) else np


@cache
def _is_jax(kind: type) -> bool:
    return issubclass(kind, jax.Array | jax.core.Tracer)


def fetch[T](result: T) -> T:
    """A kernel's result as NumPy arrays, unless it is being traced."""
    return jax.tree.map(lambda part: part if isinstance(part, jax.core.Tracer) else np.asarray(part), result)


def logsumexp(values: Any, axis: int | None = None) -> Any:
    return (special if namespace(values) is np else jax.nn).logsumexp(values, axis=axis)


def select[T](condition: Any, chosen: T, otherwise: T) -> T:
    """One of two pytrees."""
    if namespace(condition) is np:
        return chosen if condition else otherwise
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), chosen, otherwise)


def branch[T](condition: Any, chosen: Callable[[], T], otherwise: Callable[[], T]) -> T:
    """The result of one of two functions. The other does not run."""
    if namespace(condition) is np:
        return chosen() if condition else otherwise()
    return jax.lax.cond(condition, chosen, otherwise)


def put[T](buffers: T, index: Any, values: T) -> T:
    """A pytree of `buffers` with `values` at `index`. NumPy buffers are changed in place."""
    if namespace(buffers) is jnp:
        return jax.tree.map(
            lambda buffer, value: buffer.at[index].set(jnp.asarray(value, buffer.dtype)), buffers, values
        )
    jax.tree.map(lambda buffer, value: buffer.__setitem__(index, value), buffers, values)
    return buffers


def repeat[T](step: Callable[[T], T], state: T) -> T:
    """Apply `step` until the state's field `done` is true."""
    if namespace(state) is jnp:
        return jax.lax.while_loop(lambda now: jnp.logical_not(now.done), step, state)  # type: ignore[attr-defined]
    while not state.done:  # type: ignore[attr-defined]
        state = step(state)
    return state


def one_at_a_time[T](function: Callable[..., T]) -> Callable[..., T]:
    """On a CPU, `vmap` runs `function` in a loop. A batch would leave the cache, and wait for its slowest."""

    @wraps(function)
    def call(*arguments: Any) -> T:
        if namespace(arguments) is np or jax.default_backend() != "cpu":
            return function(*arguments)
        return jax.custom_batching.sequential_vmap(function)(*arguments)

    return call


def placeholder(function: Callable[..., Any], *arguments: Any) -> Any:
    """What a loop carries until it first calls `function`: zeros of the result's shape, or None in NumPy."""
    if namespace(arguments) is np:
        return None
    return jax.tree.map(jnp.zeros_like, jax.eval_shape(function, *arguments))


def totals(group: Any, values: Any, size: int) -> Any:
    """The sums of each row of `values` over each of `size` groups, whose numbers do not fall."""
    if namespace(group, values) is np:
        return np.stack([np.bincount(group, row, size) for row in values])
    return jax.ops.segment_sum(values.T, group, size, indices_are_sorted=True).T


def cast[T](values: T, wanted: bool = True) -> T:
    """A pytree in 32 bits, so that one program serves every caller and a loop's state keeps its types."""
    if not wanted:
        return values
    xp, types = namespace(values), {"f": np.float32, "i": np.int32, "b": bool}
    return jax.tree.map(lambda leaf: xp.asarray(leaf, types[xp.asarray(leaf).dtype.kind]), values)
