"""Marginal likelihood of every prefix of a series, for a bank of smooth curves, in linear time.

A curve has any level, and its slope is a Matérn-3/2 process of standard deviation `s` and rate `lam`. That
Gaussian process is Markov in (value, slope, curvature), so a Kalman filter does the work of a Cholesky
factor, and also tells where each side is heading, which is what locates a kink.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

# (s, lam, prior weight), for x on [0, 1] and a response of unit variance. The method's priors were
# set by the log score on a broad simulated family of jumps, kinks and smooth curves, and rounded.
CURVES = np.array(
    [
        (0.1, 0.9, 0.13),  # flat
        (1.5, 0.6, 0.16),  # gentle and nearly straight
        (10.0, 0.03, 0.08),  # straight
        (30.0, 0.3, 0.06),  # a steep ramp, or a parabola
        (1.9, 20.0, 0.27),  # wandering about one level
        (3.0, 6.0, 0.07),
        (3.3, 28.0, 0.14),
        (7.0, 12.0, 0.06),
        (15.0, 30.0, 0.03),  # several oscillations
    ]
)
# Multiples of a series' rough noise level; and the noise's log-normal prior, over the response's spread.
NOISES = np.array([0.04, 0.17, 0.4, 0.68, 1.0, 1.45, 2.4, 6.0])
USUAL_NOISE, NOISE_SPREAD = 0.08, 1.0


def noise_bank(rough: Float[Array, ""]) -> tuple[Float[Array, " levels"], Float[Array, " levels"]]:
    """Noise levels, closest together about `rough`, and their prior weights."""
    levels = rough * jnp.asarray(NOISES, rough.dtype)
    density = jnp.exp(-((jnp.log(levels / USUAL_NOISE) / NOISE_SPREAD) ** 2) / 2) + 0.02
    weight = density * jnp.asarray(np.gradient(np.log(NOISES)), rough.dtype)
    return levels, weight / weight.sum()


class State(NamedTuple):
    """Mean and covariance of (value f, slope v, curvature over rate b), and the log likelihood so far."""

    f: Array
    v: Array
    b: Array
    ff: Array
    fv: Array
    fb: Array
    vv: Array
    vb: Array
    bb: Array
    log_likelihood: Array


def _transition(step: Array, slope: Array, rate: Array) -> tuple[Array, ...]:
    """Entries of the transition matrix and of the process noise over a distance `step`."""
    u = rate * step
    e = jnp.exp(-u)
    # The closed forms cancel at short steps, where their series take over.
    short = u < 0.2
    rise = jnp.where(short, u**2 * (1 / 2 - u * (1 / 3 - u * (1 / 8 - u / 30))), 1 - e * (1 + u))
    drift = jnp.where(short, u * (1 - u**2 * (1 / 6 - u * (1 / 12 - u / 40))), 2 - e * (2 + u))
    vv = jnp.where(
        short, u**3 * (4 / 3 - u * (2 - u * (8 / 5 - u * 8 / 9))), 1 - e**2 * (1 + 2 * u * (1 + u))
    )
    ff = jnp.where(
        short,
        u**5 * (1 / 5 - u * (2 / 9 - u * (17 / 126 - u * 7 / 120))),
        4 * u - 8 * drift + 5 - e**2 * (5 + 6 * u + 2 * u**2),
    )
    moves = (drift / rate, rise / rate, e * (1 + u), e * u, e * (1 - u))
    noise = (
        ff / rate**2,
        2 * rise**2 / rate,
        (4 * rise * e * u - vv) / rate,
        vv,
        2 * (e * u) ** 2,
        vv + 4 * u * e**2,
    )
    return *moves, *(slope**2 * entry for entry in noise)


def _advance(s: State, transition: tuple[Array, ...]) -> State:
    """A s and A P A' + Q, for A = [[1, p, q], [0, g, h], [0, -h, k]]."""
    p, q, g, h, k, ff, fv, fb, vv, vb, bb = transition
    with_f = s.ff + p * s.fv + q * s.fb
    with_v = s.fv + p * s.vv + q * s.vb
    with_b = s.fb + p * s.vb + q * s.bb
    vv_, vb_ = g * s.vv + h * s.vb, g * s.vb + h * s.bb
    return State(
        f=s.f + p * s.v + q * s.b,
        v=g * s.v + h * s.b,
        b=k * s.b - h * s.v,
        ff=with_f + p * with_v + q * with_b + ff,
        fv=g * with_v + h * with_b + fv,
        fb=k * with_b - h * with_v + fb,
        vv=g * vv_ + h * vb_ + vv,
        vb=k * vb_ - h * vv_ + vb,
        bb=h * h * s.vv - 2 * h * k * s.vb + k * k * s.bb + bb,
        log_likelihood=s.log_likelihood,
    )


def _observe(s: State, y: Array, noise: Array) -> State:
    total = jnp.maximum(s.ff, 0) + noise
    gain, kept = (y - s.f) / total, noise / total
    return State(
        f=s.f + s.ff * gain,
        v=s.v + s.fv * gain,
        b=s.b + s.fb * gain,
        ff=s.ff * kept,
        fv=s.fv * kept,
        fb=s.fb * kept,
        vv=s.vv - s.fv * s.fv / total,
        vb=s.vb - s.fv * s.fb / total,
        bb=s.bb - s.fb * s.fb / total,
        log_likelihood=s.log_likelihood - (jnp.log(2 * jnp.pi * total) + gain * (y - s.f)) / 2,
    )


def extrapolate(state: State, step: Array, slope: Array, rate: Array) -> State:
    """The state a distance `step` further on."""
    return _advance(state, _transition(step, slope, rate))


def prefix_states(
    step: Float[Array, "n *batch"],
    y: Float[Array, "n *batch"],
    noise: Float[Array, "n *batch"],
    restart: Bool[Array, "n *batch"],
    slope: Array,
    rate: Array,
) -> State:
    """The state after each reading, given those since the last `restart`. All arguments broadcast.

    `step` is the distance from the previous reading and `noise` a variance. The level has a flat prior, so a
    run's first reading adds nothing to the log likelihood.
    """
    zero = jnp.zeros(jnp.broadcast_shapes(step.shape[1:], noise.shape[1:], slope.shape), y.dtype)

    def update(state: Array, row: tuple) -> tuple[Array, Array]:
        transition, value, variance, first = row
        seen = _observe(_advance(State(*state), transition), value, variance)
        fresh = State(value, zero, zero, variance, zero, zero, slope**2, zero, slope**2, zero)
        state = jnp.stack([jnp.where(first, new, old) for new, old in zip(fresh, seen, strict=True)])
        return state, state

    start = jnp.stack([zero] * len(State._fields))
    _, states = jax.lax.scan(update, start, (_transition(step, slope, rate), y, noise, restart))
    return State(*jnp.moveaxis(states, 1, 0))
