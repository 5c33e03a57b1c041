"""Seams: steps of the grid across which the potentials are not one smooth function.

They reveal a field too thin to hold a point, between two fields with the same number of phases. Each step
gets a vote, from `SEAM` to `SMOOTH`, that falls by one each time its extrapolation misses twice as far.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxphase.labelling.rank import FLAT

EQUAL, TWO_SIDED, SMOOTH, ONE_SIDED, UNKNOWN, SEAM = 1.5, 1.25, 1.0, 0.6, 0.3, -3.0

# An extrapolation may miss by these shares of the step itself and of an ideal solution's step, or along T
# by a latent entropy of this share of R.
_STEP, _IDEAL, _ENTROPY = 0.025, 0.01, 0.006
# It may also miss by a share of the bend before it: more at the tip of a field, where bends grow fast.
_BEND, _HEAT_BEND, _TIP_BEND = 0.5, 0.15, 1.8
# The heat capacity of a metal, in units of R. The bend that it gives to G does not grow at a tip.
CAPACITY = 3.5
# d(mu) / d(RT ln x) of a solute is 1 by Henry's law, and 0 where another phase holds it.
_HENRY = 0.5


@jax.jit
def judge_steps(
    potentials: Float[Array, "points elements"],
    fractions: Float[Array, "points elements"],
    noise: Float[Array, "points"],
    temperature: Float[Array, "points"],
    counts: Int[Array, "points"],
    ahead: Int[Array, "steps points"],
    behind: Int[Array, "steps points"],
) -> Float[Array, "steps points"]:
    """The vote on the step from each point to the one `ahead`, or `EQUAL` if no potential changes.

    A step is smooth if the steps before it, or those after it, predict its change of `potentials` (mu / RT,
    known to within `noise`). Only points with equal `counts` predict. `ahead` and `behind` hold rows or -1.
    """
    present, known = fractions > 0, jnp.isfinite(potentials)
    logs = jnp.log(jnp.where(present, fractions, 1))
    energy = potentials * temperature[:, None]

    def judge(line: tuple[Array, Array]) -> Float[Array, "points"]:
        forward, back = line
        here = jnp.arange(len(forward), dtype=forward.dtype)
        shared, mean = known & known[forward], (fractions + fractions[forward]) / 2
        heating = abs(temperature[forward] - temperature)
        heated = heating > 0

        def forms(rows: Array) -> Float[Array, "2 points elements"]:
            """Along T, the Gibbs energy. Else mu and mu - RT ln x, of which one is smooth when x is small."""
            plain = jnp.where(shared, energy[rows], 0)
            excess = plain - jnp.where(shared, temperature[:, None] * logs[rows], 0)
            return jnp.where(
                heated[:, None], (plain * mean).sum(1, keepdims=True), jnp.stack([plain, excess])
            )

        def size(change: Array) -> Array:
            return jnp.sqrt((change**2 * mean).sum(1))

        def follow(rows: Array, towards: Array) -> Array:
            onward = jnp.where(rows >= 0, towards[rows], -1)
            return jnp.where((counts[onward] == counts) & (known[onward] | ~shared).all(1), onward, -1)

        step = size((forms(forward) - forms(here))[0])
        ideal = temperature * size(jnp.where(shared, logs[forward] - logs, 0))
        blur = temperature * jnp.maximum(noise, noise[forward])
        floor = jnp.where(heated, _ENTROPY * heating, _STEP * step + _IDEAL * ideal) + 3 * blur

        def side(far: Array, near: Array, towards: Array, away: Array) -> tuple[Array, Array, Array]:
            """The miss from one side, whether it has a bend to go by, and whether Henry's law fails."""
            first = follow(near, towards)
            second = follow(first, towards)
            last = forms(near) - forms(first)
            bend = jnp.where(second[:, None] >= 0, last - forms(first) + forms(second), 0)
            miss = forms(near) + last + bend - forms(far)
            # A transformation takes up heat, so it can only bend G downwards.
            miss = jnp.where((heated & (known == present).all(1))[:, None], miss, abs(miss))
            beyond = follow(far, away)
            tip = jnp.where(heated, follow(beyond, away), beyond) < 0
            share = jnp.where(heated, _HEAT_BEND, _BEND)[:, None]
            growing = jnp.minimum(abs(bend), abs(bend + (CAPACITY * heating**2 / temperature)[:, None]))
            allowed = share * abs(bend) + tip[:, None] * (_TIP_BEND - share) * growing
            miss = size(jnp.maximum(miss - allowed, 0).min(0)) / floor
            dilution = (potentials[first] - potentials[near]) / (logs[first] - logs[near])
            held = (present[near] & ~present[far] & (dilution < _HENRY)).any(1)
            return jnp.where(first >= 0, miss, jnp.inf), second >= 0, held & (first >= 0)

        sides = jnp.stack([forward, here]), jnp.stack([here, forward])
        misses, sure, held = jax.vmap(side)(*sides, jnp.stack([back, forward]), jnp.stack([forward, back]))
        vote = jnp.where(held.any(0), SEAM, _vote(misses, sure))
        level = ~heated & (present == present[forward]).all(1) & (step <= FLAT * ideal + blur)
        return jnp.where(shared.any(1), jnp.where(level, EQUAL, vote), 0)

    return jax.lax.map(judge, (ahead, behind))


@jax.jit
def judge_derivatives(
    derivatives: Float[Array, "points channels"],
    counts: Int[Array, "points"],
    ahead: Int[Array, "steps points"],
    behind: Int[Array, "steps points"],
) -> Float[Array, "steps points"]:
    """The same votes from ready derivatives, where a seam is a leap far beyond those beside it."""
    values = jnp.arcsinh(derivatives / (jnp.nanquantile(abs(derivatives), 0.75, axis=0) + 1e-300))

    def judge(forward: Array, back: Array) -> Array:
        leap = jnp.linalg.norm(values[forward] - values, axis=1)
        alike = (forward >= 0) & (counts[forward] == counts)
        beside = jnp.stack([back, forward])
        sure = (beside >= 0) & alike[beside]
        return _vote(jnp.where(sure, leap / (2 * leap[beside] + 0.02), jnp.inf), sure)

    return jax.vmap(judge)(ahead, behind)


def _vote(misses: Float[Array, "2 points"], sure: Array) -> Float[Array, "points"]:
    """The vote from each side's miss, in units of what is allowed. Only a `sure` side can object."""
    vote = jnp.clip(SMOOTH - jnp.log2(misses.min(0)), SEAM, SMOOTH)
    vote = jnp.where(sure.any(0), vote, jnp.maximum(vote, UNKNOWN))
    vote = jnp.where(sure.all(0), vote + (TWO_SIDED - SMOOTH) * (vote == SMOOTH), vote)
    # A boundary that runs through a point leaves both its steps smooth, but each from one side only.
    return jnp.where((sure & (misses > 1)).any(0), jnp.minimum(vote, ONE_SIDED), vote)
