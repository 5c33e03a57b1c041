"""From the phases' latent functions to the chance of each field, whether seen or only implied."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxphase.gp.propagation import normal_cdf
from jaxphase.mapping import rules
from jaxphase.mapping.diagram import Diagram, Measured, Sites

# The prior weight of an unseen field that adjoins one known field, and of one that adjoins several.
INFERRED, BRIDGING = 0.1, 0.3
# With this weight, a field is drawn where the two that it must separate are about equally likely.
BETWEEN = 4.0


def log_odds(z: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """log(Phi(z) / Phi(-z)), within about 20 of zero."""
    tail = normal_cdf(-jnp.abs(z)) + 1e-9
    return jnp.sign(z) * jnp.log((1 - tail) / tail)


class Fields(eqx.Module):
    """The fields that the map may show."""

    members: Bool[Array, "rows phases"]
    log_weight: Float[Array, "rows"]  # -inf for those that it may not
    fewest_components: Int[Array, "rows"]
    # For an unseen field, the known fields one phase away; and which known fields are tie-simplices.
    neighbours: Float[Array, "rows fields"]
    full: Bool[Array, "fields"]

    def probability(self, scores: Float[Array, "phases m"], sites: Sites) -> Float[Array, "rows m"]:
        """The product over phases of the chance of each being present or absent, within the phase rule."""
        forbidden = self.fewest_components[:, None] > sites.max_phases
        log = self.members.astype(scores.dtype) @ log_odds(scores) + self.log_weight[:, None]
        log = jnp.where(forbidden, log - 12, log)
        weight = jnp.exp(jnp.maximum(log - log.max(0), -40))
        weight = jnp.where(jnp.isfinite(self.log_weight)[:, None], weight, 0)
        chance = weight / jnp.maximum(weight.sum(0), 1)

        def pairs(neighbours: Array) -> Array:
            known = chance[: len(self.full)]
            return ((neighbours @ known) ** 2 - neighbours @ known**2) / 2

        # Two neighbours of a field differ by two phases and cannot touch, unless both are tie-simplices.
        # So where both are likely, the field must lie between them.
        between = pairs(self.neighbours) - pairs(self.neighbours * self.full)
        chance += jnp.where(forbidden, 0, BETWEEN * jnp.maximum(between, 0))
        return chance / jnp.maximum(chance.sum(0), 1)


def choose_fields(diagram: Diagram, measured: Measured, known: Array, scores: Array, probes: Sites) -> Fields:
    """The known fields, and as many again of the likeliest that the rules imply."""
    sets, new = rules.implied_fields(diagram, known)
    members = jnp.concatenate([diagram.members, sets])
    fewest = jnp.concatenate([rules.fewest_components(diagram, measured), sets.sum(1)])
    slots, full = len(known), diagram.members.sum(1) == diagram.components
    neighbours = ((members[:, None] != diagram.members).sum(2) == 1) & known
    neighbours = (neighbours & jnp.pad(new, (slots, 0))[:, None]).astype(scores.dtype)
    # Between tie-simplices there may be only a line compound, too thin to sample, so they give no support.
    support = jnp.where((neighbours * ~full).sum(1) > 1, BRIDGING, INFERRED)[slots:]
    weight = jnp.concatenate([known, jnp.where(new, support, 0)])
    every = Fields(members, jnp.log(weight).astype(scores.dtype), fewest, neighbours, full)
    mass = jnp.where(new, every.probability(scores, probes)[slots:].sum(1), -1)
    rows = jnp.concatenate([jnp.arange(slots), slots + jnp.argsort(-mass)[:slots]])
    kept = jnp.arange(2 * slots) < slots + known.sum()
    log_weight = jnp.where(kept, every.log_weight[rows], -jnp.inf)
    return Fields(members[rows], log_weight, fewest[rows], neighbours[rows] * kept[:, None], full)
