"""The batch that should fix the most.

Take each draw as the truth. It says where the map is wrong, and which tie-line or triangle an alloy would
reveal. A wrong point gains as far as that comes nearer to it than what has been measured, so one alloy in an
unknown triangle is worth the whole triangle, and a second is worth nothing.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxphase.mapping.gibbs.belief import Belief, distances
from jaxphase.mapping.gibbs.evidence import Points
from jaxphase.mapping.strategies import lots

# So many candidates are weighed, against the errors at so many points.
CHOICES, TARGETS = 896, 512
# How far a measurement speaks for its own field, in edges of the diagram, and how much less for another.
REACH, ACROSS = 0.035, 0.5
# A phase that nothing points to may lie this far from every measurement, and counts as so much of an error.
HIDDEN_REACH, HIDDEN_WEIGHT = 0.1, 0.5


def _some(key: PRNGKeyArray, among: Bool[Array, "m"], count: int) -> tuple[Array, Array]:
    """A random few, and which of them are real."""
    lot, rows = jax.lax.top_k(lots(key, among), min(count, len(among)))
    return rows, lot >= 0


@jax.default_matmul_precision("highest")
def choose(
    key: PRNGKeyArray,
    belief: Belief,
    points: Points,
    valid: Bool[Array, "m"],
    worth: Float[Array, "m"],
    batch: int,
) -> Int[Array, "batch"]:
    """Points to measure, best first, ending in -1s if they run out. One whose `worth` is 0 is not allowed."""
    choices, open_ = _some(jax.random.fold_in(key, 0), worth > 0, max(CHOICES, batch))
    targets, real = _some(jax.random.fold_in(key, 1), valid, TARGETS)
    hidden = -HIDDEN_WEIGHT * jnp.expm1(-((belief.gap[targets] / HIDDEN_REACH) ** 2))

    def in_draw(draw: Array) -> tuple[Array, Array, Array]:
        field, found = belief.field[draw], jax.tree.map(lambda a: a[draw, choices], belief.equilibria)
        apart = distances(found.composition, found.set >= 0, points.conditions[choices], points.take(targets))
        reveals = jnp.exp(-apart / REACH) * jnp.where(field[choices, None] == field[targets], 1, ACROSS)
        covered = jnp.maximum(jnp.exp(-belief.kin[draw] / REACH), ACROSS * jnp.exp(-belief.gap / REACH))[
            targets
        ]
        # Small fields count for more than their area.
        size = ((field[targets, None] == field[targets]) & real).sum(1) / real.sum()
        error = ((field != belief.field[0])[targets] + hidden) * real / jnp.sqrt(size + 0.005)
        return reveals, covered, error / (1.1 - covered)

    reveals, covered, error = jax.lax.map(in_draw, jnp.arange(len(belief.field)))

    def pick(carry: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Array]:
        covered, open_ = carry
        gain = (jnp.maximum(reveals - covered[:, None], 0) * error[:, None]).sum((0, 2))
        best = jnp.where(open_, gain * worth[choices], -1).argmax()
        after = jnp.maximum(covered, reveals[:, best]), open_.at[best].set(False)
        return after, jnp.where(open_[best], choices[best], -1)

    return jax.lax.scan(pick, (covered, open_), length=batch)[1]
