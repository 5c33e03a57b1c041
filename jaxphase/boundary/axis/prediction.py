"""Predictions along one axis: a smooth function in each region, plus the shapes that have a clear width."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxphase.boundary.axis import shapes
from jaxphase.boundary.axis.evidence import Shape
from jaxphase.boundary.axis.listing import Transitions
from jaxphase.boundary.axis.search import STRAY, Found, search_axis
from jaxphase.boundary.buffers import Buffers
from jaxphase.boundary.location import MAX_BOUNDARIES, Posterior, as_guesses
from jaxphase.boundary.prediction import MOST_GROUPS, Averager, Mixture, predict_regions
from jaxphase.boundary.sides import Interface
from jaxphase.boundary.smooth import Readings
from jaxphase.boundary.tracing import namespace, put
from jaxphase.boundary.unit_cube import ScaledData

MOST_ROWS = 256  # beyond this, neighbouring readings are averaged


def _is_rounded(found: Shape) -> Bool[Any, " slots"]:
    """Which shapes the curve follows without a break, so that they part no regions."""
    is_resolved = (found.width > 3 * found.width_sd) & (found.width > 4 * found.centre_sd)
    has_corners = (found.kind == shapes.RAMP) | shapes.is_one_sided(found.kind)
    return (found.size != 0) & (is_resolved & ~has_corners | (found.kind == shapes.PEAK))


def _rounded(found: Transitions, at: Float[Any, " m"]) -> tuple[Float[Any, " m"], Float[Any, " m"]]:
    """The sum of the rounded shapes, and the variance that their centres and widths leave in it."""
    xp, mean, variance = namespace(found, at), 0 * at, 0 * at
    for slot, is_rounded in enumerate(_is_rounded(found.shapes)):
        if xp is np and not is_rounded:
            continue
        own = Shape._make(part[slot] for part in found.shapes)
        d = found.measured.from_unit(at) - own.centre + own.centre_sd * np.array([[0], [1], [0]])
        width = own.width + own.width_sd * np.array([[0], [0], [1]])
        main, second = shapes.any_parts(own.kind, d, 0 * d[0], width, own.skew)
        values = is_rounded * (own.size * main + own.second * second)
        mean, variance = mean + values[0], variance + ((values[1:] - values[0]) ** 2).sum(0)
    return mean, variance


def _parting(found: Transitions, column: int, count: int) -> list[Interface]:
    odds = found.posteriors.log_odds
    odds = namespace(odds).where(_is_rounded(found.shapes)[found.owner], -np.inf, odds)
    return [Interface(column, found.posteriors.with_odds(odds).take(slot)) for slot in range(count)]


@dataclass
class AxisPredictor:
    """The predictor of a table, whose `column` was searched."""

    scaled: ScaledData
    found: Found
    column: int
    seed: int

    def strays(self) -> np.ndarray:
        return self.found.doubt > STRAY

    @cached_property
    def _fitted(self) -> tuple[Averager, float]:
        """The model of what the rounded shapes leave, and the noise variance that averaging took out."""
        listed, doubt, x = self.found.transitions, self.found.doubt, self.scaled.x
        y, parting = (
            self.scaled.y - _rounded(listed, x[:, self.column])[0],
            _parting(listed, self.column, listed.size),
        )
        if len(y) <= MOST_ROWS:
            return Averager(Buffers(replace(self.scaled, y=y), self.seed), parting, doubt), 0.0
        kept = np.flatnonzero(~self.strays())
        x, y = x[kept], y[kept]
        rank = np.argsort(np.argsort(x[:, self.column], kind="stable"))
        # No group lies across a boundary.
        side = np.searchsorted([one.location for one in parting], x[:, self.column])
        _, group, count = np.unique(
            rank * (MOST_ROWS - MAX_BOUNDARIES) // len(y) + side, return_inverse=True, return_counts=True
        )
        *columns, means = (np.bincount(group, values) / count for values in (*x.T, y))
        thinned = replace(self.scaled, x=np.column_stack(columns), y=means)
        return Averager(Buffers(thinned, self.seed), parting, 0 * means), float(np.var(y - means[group]))

    def __call__(self, at: np.ndarray) -> Mixture:
        averager, noise = self._fitted
        rest, (mean, variance) = averager(at), _rounded(self.found.transitions, at[:, self.column])
        return Mixture(rest.weight, rest.mean + mean, rest.variance + variance, rest.noise + noise)


@jax.jit(static_argnames="draws")
def predict_across(
    x: Float[Array, " n"],
    y: Float[Array, " n"],
    mask: Bool[Array, " n"],
    posterior: Posterior,
    at: Float[Array, " m"],
    draws: int = MOST_GROUPS,
    *,
    prior: tuple[ArrayLike, ArrayLike] | None = None,
) -> tuple[Float[Array, " m"], Float[Array, " m"]]:
    """Mean and variance of the noise-free property at `at`, in the units of `y`, given `locate`'s posterior.

    The strays and any other boundaries come from the search under `prior`, in which `posterior` takes the
    place of the nearest. With the prior that `locate` had, this is `find_boundary`'s prediction. `draws`
    bounds the components of each region.
    """
    listed, doubt, scale = search_axis(x, y, mask, as_guesses(prior, x.dtype))
    distance = jnp.abs(listed.posteriors.location - posterior.location)
    nearest = jnp.where(jnp.arange(MAX_BOUNDARIES) < listed.size, distance, jnp.inf).argmin()
    listed = listed._replace(posteriors=put(listed.posteriors, nearest, posterior))
    x, at = jnp.where(mask, x, 0), at.astype(x.dtype)
    values = jnp.where(mask, scale(y) - _rounded(listed, x)[0], 0).astype(x.dtype)
    data = Readings(x[:, None], values, mask, doubt.astype(x.dtype))
    rest, shape = (
        predict_regions(_parting(listed, 0, MAX_BOUNDARIES), data, at[:, None], draws),
        _rounded(listed, at),
    )
    mean, variance = ((own + other).astype(x.dtype) for own, other in zip(rest, shape, strict=True))
    return scale.mean + scale.spread * mean, scale.spread**2 * variance
