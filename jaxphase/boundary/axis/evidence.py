"""The evidence that the property jumps or kinks in each cell of one axis.

Filters run from both ends give the evidence of each side of every gap, and each side's value and slope at any
point in it. Four ways of joining the sides follow from their mismatch: a jump, a step that keeps the slope, a
kink, and a smooth bend. A bend is no boundary: it lets a smooth curve change its roughness or its noise.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.nn import logsumexp
from jaxtyping import Array, Float

from jaxphase.boundary.axis.filtering import CURVES, State, extrapolate, noise_bank, prefix_states
from jaxphase.boundary.axis.series import Series
from jaxphase.boundary.location import PRIOR_ODDS, STRAY_END

# Prior shares of the kinds of boundary, and of bends among smooth curves.
JUMP, STEP, KINK = 0.3, 0.4, 0.3
BEND = 0.2
STRAIGHT = 0.8  # the chance that each side of a kink is nearly straight
# The size of a jump is normal about plus or minus this, in standard deviations of the response.
JUMP_SIZE, JUMP_SPREAD = 3.0, 1.7
OWN_NOISE = 0.05  # the chance that the two sides differ in noise


class Evidence(NamedTuple):
    """Log Bayes factors of each cell against one smooth curve through the cell's segment."""

    boundary: Float[Array, " cells"]
    bend: Float[Array, " cells"]
    kink: Float[Array, " cells"]
    """Not a logarithm: the share of `boundary` that kinks make up."""
    support: Array
    """The number of the segment's readings on the cell's emptier side."""
    whole: Float[Array, " cells"]
    """The log marginal likelihood of that one smooth curve."""


def _normal(gap: Array, variance: Array) -> Array:
    return jnp.exp(-(gap**2) / (2 * variance)) * jax.lax.rsqrt(2 * jnp.pi * variance)


def _jump_density(gap: Array, variance: Array) -> Array:
    variance = variance + JUMP_SPREAD**2
    return (
        _normal(jnp.abs(gap) - JUMP_SIZE, variance)
        * (1 + jnp.exp(-2 * jnp.abs(gap) * JUMP_SIZE / variance))
        / 2
    )


def _over_noise(s: State, weight: Array, share: Array) -> State:
    """Merge the Gaussians of the last axis by their moments. `share` takes the log likelihood's place."""

    def average(values: Array) -> Array:
        return jnp.sum(weight * values, axis=-1)

    f, v, b = average(s.f), average(s.v), average(s.b)
    df, dv, db = s.f - f[..., None], s.v - v[..., None], s.b - b[..., None]
    spread = (s.ff + df * df, s.fv + df * dv, s.fb + df * db, s.vv + dv * dv, s.vb + dv * db, s.bb + db * db)
    return State._make([f, v, b, *map(average, spread), share])


def _joins(
    left: State, right: State, width: Array, slope: Array, beside_kink: Array
) -> Float[Array, "3 cells"]:
    """Prior density of the sides' mismatch under (jump or step, kink, bend), averaged over pairs of curves.

    The states are (curve, cell), with each curve's weight in place of the log likelihood. `right` was
    filtered backwards, so its slope has the opposite sign. `beside_kink` reweights the curves for kinks.
    """

    def add(total: list[Array], curve: tuple[State, Array, Array]) -> tuple[list[Array], None]:
        one, own_slope, own_weight = curve
        gap, turn = one.f - right.f, one.v + right.v
        # Across a cell the gap changes by turn * width, which matters for a sharp kink.
        ff = jnp.maximum(one.ff + right.ff, 1e-9) + (turn * width) ** 2 / 12
        fv, vv = one.fv - right.fv, jnp.maximum(one.vv + right.vv, 1e-7)
        same_slope = jnp.exp(-(turn**2) / (2 * vv)) * jnp.sqrt((own_slope**2 + slope**2) / vv)
        level_gap, level_ff = gap - fv / vv * turn, jnp.maximum(ff - fv**2 / vv, 1e-3 * ff)
        jump = JUMP * _jump_density(gap, ff) + STEP * same_slope * _jump_density(level_gap, level_ff)
        joins = (
            jump,
            KINK * own_weight * beside_kink * _normal(gap, ff),
            same_slope * _normal(level_gap, level_ff),
        )
        return [old + one.log_likelihood * new for old, new in zip(total, joins, strict=True)], None

    # A loop, because XLA does not vectorise this arithmetic once it is fused into a sum over both curves.
    total, _ = jax.lax.scan(add, [jnp.zeros_like(right.f)] * 3, (left, slope, beside_kink))
    return jnp.sum(jnp.stack(total) * right.log_likelihood, axis=1) + 1e-30


def evidence(series: Series, edges: Float[Array, " cells+1"], given: Float[Array, " given"]) -> Evidence:
    """Weigh a further boundary in each cell, beside those at `given` (any above 1 are ignored).

    `edges` must include every x of the series.
    """
    x, size, dtype = series.x, series.x.size, series.x.dtype
    slope, rate, curve_prior = jnp.asarray(CURVES.T, dtype)[..., None]
    noise, noise_prior = noise_bank(series.noise)
    segment = jnp.where(series.mask, jnp.sum(x[:, None] > given, axis=1), -1)

    def both_ways(values: Array) -> Array:
        return jnp.stack([values, values[::-1]], axis=1)[..., None, None]

    # Axes: reading, direction, curve, noise level.
    states = prefix_states(
        step=jnp.abs(jnp.diff(both_ways(x), axis=0, prepend=0)),
        y=both_ways(series.y),
        noise=noise**2 + both_ways(series.doubt),
        restart=jnp.diff(both_ways(segment), axis=0, prepend=-2) != 0,
        slope=slope,
        rate=rate,
    )
    top = states.log_likelihood.max(axis=(2, 3), keepdims=True)
    weight = jnp.exp(states.log_likelihood - top) * curve_prior * noise_prior + 1e-30
    by_noise = weight.sum(2)
    whole = top[:, 0, 0, 0] + jnp.log(by_noise[:, 0].sum(-1))

    # Forward slot i and backward slot size - 2 - i face each other across one gap.
    facing = jnp.roll(by_noise[::-1, ::-1], -1, axis=0)
    shared = (1 - OWN_NOISE) * facing / noise_prior + OWN_NOISE * facing.sum(-1, keepdims=True)
    weight = weight * shared[:, :, None] + 1e-30
    by_curve = weight.sum(-1)
    apart = top[:-1, 0, 0, 0] + top[-2::-1, 1, 0, 0] + jnp.log(by_curve[:-1, 0].sum(-1))
    merged = _over_noise(states, weight / by_curve[..., None], by_curve / by_curve.sum(-1, keepdims=True))

    middle = (edges[:-1] + edges[1:]) / 2
    below = jnp.searchsorted(
        jnp.where(series.mask, x, 2), middle, method="compare_all" if size < 256 else "scan"
    )
    gap = jnp.clip(below - 1, 0, size - 2)
    # Both sides at once, as (side, curve, cell), which halves the kernels to compile.
    nearest = jnp.stack(merged)[:, jnp.stack([gap, size - 2 - gap]), jnp.arange(2)[:, None]].mT
    steps = jnp.abs(middle - x[jnp.stack([gap, gap + 1])])[:, None]
    left, right = map(State._make, zip(*extrapolate(State(*nearest), steps, slope, rate), strict=True))
    straight = jnp.sum(jnp.where(rate < 1, curve_prior, 0))
    beside_kink = jnp.where(rate < 1, STRAIGHT / straight, (1 - STRAIGHT) / (1 - straight))
    jump, kink, bend = _joins(left, right, jnp.diff(edges), slope, beside_kink)

    own = jnp.sum(middle[:, None] > given, axis=1)
    runs = jnp.arange(given.size + 1)
    stops = jnp.cumsum(jnp.sum(segment[:, None] == runs, axis=0))
    start, stop = jnp.concatenate([jnp.zeros(1, stops.dtype), stops])[own], stops[own]
    support = jnp.minimum(below - start, stop - below)
    whole = whole[jnp.maximum(stop - 1, 0)]
    split = apart[gap] - whole
    return Evidence(
        boundary=jnp.where(support > 0, split + jnp.log(jump + kink), 0),
        bend=jnp.where(support > 0, split + jnp.log(bend), 0),
        kink=jnp.where(support > 0, kink / (jump + kink), KINK),
        support=support,
        whole=whole,
    )


def log_smooth(found: Evidence, edges: Array, within: Array) -> Float[Array, ""]:
    """The log Bayes factor of no boundary in one segment: a plain curve, a bent one, or a stray end."""
    width = jnp.where(within, jnp.diff(edges), 0)
    lone = jnp.where(found.support == 1, width, 0)
    factors = jnp.stack([jnp.zeros_like(width), found.bend, found.boundary])
    shares = [(1 - BEND, width), (BEND, width), (2 * STRAY_END, lone)]
    return logsumexp(factors, b=jnp.stack([share * cells / (cells.sum() + 1e-9) for share, cells in shares]))


def log_odds(found: Evidence, prior: Float[Array, " cells"], smooth: Array) -> Float[Array, "... cells"]:
    """Posterior odds of a boundary in each cell, against none in a segment whose `log_smooth` is `smooth`."""
    return jnp.log(PRIOR_ODDS * prior) + found.boundary - smooth
