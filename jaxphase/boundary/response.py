"""The response's scale, and the stray readings that must not set it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from jaxtyping import Array, Bool, Float

from jaxphase.boundary.tracing import branch, namespace, placeholder, repeat, select

NOISE_FLOOR = 4e-3  # the least noise believed, in standard deviations of the response
MOST_RESCALINGS = 3


def moments(y: Float[Array, " n"], mask: Bool[Array, " n"]) -> tuple[Float[Array, ""], Float[Array, ""]]:
    """Mean and standard deviation of the unmasked readings. A constant response gets a tiny positive one."""
    xp = namespace(y, mask)
    count = xp.maximum(mask.sum(), 1).astype(y.dtype)
    mean = xp.where(mask, y, 0).sum() / count
    spread = xp.sqrt(xp.where(mask, (y - mean) ** 2, 0).sum() / count)
    return mean, xp.maximum(spread, 8 * xp.finfo(y.dtype).eps * xp.abs(mean) + 1e-30)


def median(values: Any, mask: Any) -> Any:
    xp, count = namespace(values, mask), mask.sum()
    ranked = xp.sort(xp.where(mask, values, xp.inf))
    return (ranked[(count - 1) // 2] + ranked[count // 2]) / 2


def doubt(residual: Any, scale: Any) -> Any:
    """Extra variance for a residual: none below 3 `scale`, rising to its square at 5."""
    return residual**2 * ((abs(residual) / scale - 3) / 2).clip(0, 1) ** 2


class Scale(NamedTuple):
    """Called on a response y, it gives (clip(y, low, high) - mean) / spread."""

    mean: Any
    spread: Any
    low: Any
    high: Any

    def __call__(self, y: Any) -> Any:
        return (y.clip(self.low, self.high) - self.mean) / self.spread


class _Round(NamedTuple):
    result: Any
    scale: Scale
    number: Any
    done: Any


def on_own_scale[T](
    search: Callable[[Scale], T], strays: Callable[[T], Any], y: Any, mask: Any
) -> tuple[T, Scale]:
    """Search on the scale of `y`, and again on that of the other readings while strays have set it.

    One mistyped reading can dwarf the rest, and every prior is relative to the response's spread.
    """
    xp = namespace(y, mask)

    def attempt(last: _Round) -> _Round:
        scale, result = last.scale, search(last.scale)
        clipped = y.clip(scale.low, scale.high)

        def narrow() -> tuple[Scale, Any]:
            trusted = mask & ~strays(result)
            mean, spread = clipped.mean(where=trusted), clipped.std(where=trusted)
            low = xp.maximum(clipped.min(where=trusted, initial=xp.inf) - 3 * spread, scale.low)
            high = xp.minimum(clipped.max(where=trusted, initial=-xp.inf) + 3 * spread, scale.high)
            is_finer = (spread > 1e-12 * scale.spread) & (spread < 0.6 * scale.spread)
            return select(is_finer, Scale(mean, spread, low, high), scale), ~is_finer

        is_dwarfed = abs(clipped - median(clipped, mask)).mean(where=mask) <= 0.65 * clipped.std(where=mask)
        onward, done = branch(is_dwarfed & (last.number < MOST_RESCALINGS), narrow, lambda: (scale, True))
        return _Round(result, onward, last.number + 1, done)

    first = Scale(*moments(y, mask), *xp.array([-xp.inf, xp.inf], y.dtype))
    return repeat(attempt, _Round(placeholder(search, first), first, 0, False))[:2]
