"""Mass balance for maps from labels: no point gets phases that cannot add up to it."""

from collections.abc import Sequence

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxphase.geometry.simplices import simplex_distance
from jaxphase.mapping.diagram import Belief, Diagram, Formulas, Measured
from jaxphase.samples.formulas import molar_mass, spelt_composition

# Compounds add up to an alloy that lies this close to their tie-simplex, in edges of the diagram.
SLACK = 0.03


def read_formulas(
    phases: Sequence[str], components: tuple[str, ...], basis: str, room: int
) -> Formulas | None:
    """What the names of the `phases` spell, on the `basis` of the diagram; or None if none does."""
    composition, exact = np.zeros((room, len(components))), np.zeros(room, bool)
    for i, name in enumerate(phases if len(components) > 1 else ()):
        if spelt := spelt_composition(name, components):
            masses = [(basis == "wt" and molar_mass(own)) or 1 for own in components]
            composition[i] = spelt.composition * masses / (spelt.composition @ masses)
            # An element's name stands for its solid solution.
            exact[i] = spelt.exact and spelt.composition.max() < 1 and basis != "vol"
    return Formulas(composition, exact) if composition.any() else None  # type: ignore[arg-type]


def _add_up(
    formulas: Formulas, members: Bool[Array, "rows phases"], points: Float[Array, "m d"]
) -> Bool[Array, "rows m"]:
    """Where each field's phases could make the alloy. That is anywhere, unless they are all compounds."""
    first = jnp.argsort(~members, axis=1)[:, : points.shape[1]]
    apart = simplex_distance(formulas.composition[first], jnp.take_along_axis(members, first, 1), points)
    return (members & ~formulas.exact).any(1)[:, None] | (apart < SLACK)


def balanced(belief: Belief, diagram: Diagram, measured: Measured) -> Belief:
    """Without the fields whose phases lack a component or cannot add up. Measurements overrule a name."""
    formulas, points, seen = diagram.formulas, diagram.candidates.composition, measured.sites.composition
    if formulas is None or points is None or seen is None:
        return belief
    shown = diagram.members[measured.field] & measured.present[:, None]
    needs = (formulas.composition > 0) & ~(shown[..., None] & (seen[:, None] <= 0)).any(0)
    strays = shown & ~_add_up(formulas, diagram.members, seen)[measured.field, jnp.arange(len(seen)), None]
    formulas = Formulas(formulas.composition, formulas.exact & ~strays.any(0))
    lacks = ((belief.members[..., None] & needs).any(1)[:, None] & (points <= 0)).any(2)
    kept = belief.probability * (~lacks & _add_up(formulas, belief.members, points))
    # Some of what is ruled out goes to the fields that are left, and the rest to one not yet seen.
    kept *= jnp.sqrt(belief.probability.sum(0) / jnp.maximum(kept.sum(0), 1e-30))
    return eqx.tree_at(lambda own: own.probability, belief, kept)
