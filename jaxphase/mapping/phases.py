"""The default model: one latent function per phase, refined by one per border between two fields."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jaxphase.geometry.distance import nearest
from jaxphase.gp.propagation import normal_cdf
from jaxphase.mapping import rules
from jaxphase.mapping.diagram import Belief, Diagram, Measured, Sites, by_blocks, map_where
from jaxphase.mapping.fields import Fields, choose_fields, log_odds
from jaxphase.mapping.latents import Basis, Latent, fit_latent, single
from jaxphase.mapping.thinning import informative_rows

PROBES = 384


class PhaseFit(eqx.Module):
    """The fitted latent functions, stacked, with masks for those in use."""

    sites: Sites
    phases: Latent
    phase_used: Bool[Array, "phases"]
    borders: Latent
    border_used: Bool[Array, "borders"]
    novelty: Float[Array, "m"]


class PhaseModel(eqx.Module):
    """Probit Gaussian processes under the rules of phase diagrams; docs/mapping-method.md has the account."""

    flip: float = 0.01  # the chance that a label is wrong about one phase; twice this for a border
    common: float = 8.0  # the samples of a field from which that chance applies in full
    border_say: float = 0.8  # the weights of the two opinions on a border's log odds
    phase_say: float = 0.3
    unknown: float = 0.5  # measurements' worth of belief that a new phase lies far from any sample

    def believe(self, key: PRNGKeyArray, diagram: Diagram, measured: Measured) -> Belief:
        """The map, given the measurements."""
        kept, no_doubt = informative_rows(measured), jnp.zeros(len(measured.field), jnp.float32)
        measured = measured.take(kept)
        slots = len(diagram.members)
        known = measured.shown(slots).any(1) | diagram.calculated
        basis = Basis.between(measured.sites, measured.sites, diagram.temperature)
        phase_used = (diagram.members & known[:, None]).any(0)
        phases = single(self._fit_phases(diagram, measured, basis, known, phase_used))
        sites, candidates = single((measured.sites, diagram.candidates))

        # A sample of the candidates shows which unseen fields and which borders are worth a place.
        probes = candidates.take(jax.random.randint(key, (PROBES,), 0, diagram.valid.sum(), jnp.int32))
        scores = _scores(phases, phase_used, Basis.between(sites, probes, diagram.temperature), probes)
        fields = choose_fields(diagram, measured, known, scores, probes)
        overlap = fields.probability(scores, probes)[:slots]
        borders, border_used = single(self._fit_borders(diagram, measured, basis, known, phases, overlap))

        def predict(block: Sites) -> Array:
            basis = Basis.between(sites, block, diagram.temperature)
            rough = fields.probability(_scores(phases, phase_used, basis, block), block)
            return self._refine(rough, borders.side, border_used, _scores(borders, border_used, basis, block))

        doubt = self._doubt(phases, borders, fields, measured)
        novelty = self._novelty(diagram, measured, known)
        probability = by_blocks(predict, candidates, diagram.valid) * (1 - novelty)
        fit = PhaseFit(sites, phases, phase_used, borders, border_used, novelty)
        return Belief(probability, fields.members, no_doubt.at[kept].set(doubt), fit)

    def _novelty(self, diagram: Diagram, measured: Measured, known: Array) -> Float[Array, "m"]:
        """The chance of a phase that nothing has shown yet, which grows away from the samples."""
        gap = nearest(diagram.candidates.position, measured.sites.position, measured.present)[0]
        # With one field so far, the latent functions see no boundary, and all the doubt must come from here.
        unknown = jnp.where(known.sum() > 1, self.unknown, 2)
        rate = unknown / (measured.present.sum() + jnp.where(diagram.calculated.any(), 50, 2))
        return single(rate * -jnp.expm1(-((gap / (0.15 * max(diagram.dimensions / 2, 1))) ** 2)))

    def _flips(self, measured: Measured) -> Float[Array, "n"]:
        """A field's first few samples are believed more: they would otherwise all pass for mistakes."""
        seen = (measured.field == measured.field[:, None]).sum(1).astype(measured.sites.position.dtype)
        flip = self.flip * jnp.minimum(seen / self.common, 1) ** 2
        # Doubled at a border, this makes a label with no confidence a coin's toss.
        return flip if measured.unsure is None else flip + (0.245 - flip) * measured.unsure.astype(flip.dtype)

    def _fit_phases(
        self, diagram: Diagram, measured: Measured, basis: Basis, known: Array, used: Array
    ) -> Latent:
        shapes, log_prior = rules.bank(rules.PRESENCE, measured)
        sides = jnp.where(known, jnp.where(diagram.members.T, 1, -1), 0).astype(basis.a.dtype)

        def fit(side: Array) -> Latent:
            return fit_latent(
                basis, measured.sites, measured.field, side, None, shapes, log_prior[0], self._flips(measured)
            )

        return map_where(fit, used, sides)

    def _fit_borders(
        self, diagram: Diagram, measured: Measured, basis: Basis, known: Array, phases: Latent, overlap: Array
    ) -> tuple[Latent, Array]:
        """One latent function for each pair of known fields that the phases' functions most confuse."""
        slots = len(known)
        kind, touch = rules.border_kinds(diagram)
        size, root = overlap.sum(1) + 1, jnp.sqrt(overlap)
        contest = root @ root.T / jnp.sqrt(jnp.minimum(size, size[:, None]))
        contest = jnp.where(touch, contest, 0.3 * contest)
        pairs = known & known[:, None] & jnp.tri(slots, k=-1, dtype=bool)
        best = jnp.argsort(-jnp.where(pairs, contest, -1).ravel())[: 2 * slots]
        used = pairs.ravel()[best] & (jnp.arange(len(best)) < 2 * known.sum() - 2)
        shapes, log_prior = rules.bank(rules.BORDERS, measured)
        room = min(len(measured.field), 48 if diagram.dimensions <= 2 else 128)

        def fit(pair: Array) -> Latent:
            i, j = jnp.divmod(pair, slots)
            side = jnp.zeros(slots, basis.a.dtype).at[i].set(1).at[j].set(-1)
            # Where there are more measurements than room, those that bear on the phases that differ are kept.
            differ = diagram.members[i] != diagram.members[j]
            bearing = jnp.where(differ[:, None], phases.posterior.leverage, 0).sum(0)
            rows = jnp.argsort(-jnp.where((measured.field == i) | (measured.field == j), bearing, -1))[:room]
            prior = log_prior[kind[i, j]]
            return fit_latent(
                basis, measured.sites, measured.field, side, rows, shapes, prior, 2 * self._flips(measured)
            )

        return map_where(fit, used, best), used

    def _refine(
        self,
        rough: Float[Array, "rows m"],
        sides: Float[Array, "borders fields"],
        used: Bool[Array, "borders"],
        scores: Float[Array, "borders m"],
    ) -> Float[Array, "rows m"]:
        """Couple pairwise odds: p_i = 1 / sum_j odds(j : i), with a border's own odds where it has them."""
        rows, i, j = len(rough), sides.argmax(1), sides.argmin(1)
        floor = jnp.maximum(rough, 1e-18)
        log, (own, other) = (
            jnp.log(floor),
            single((jnp.asarray(self.border_say), jnp.asarray(self.phase_say))),
        )
        odds = jnp.exp(own * log_odds(scores) + other * (log[i] - log[j]))
        first, second = (
            ((k[:, None] == jnp.arange(rows)) & used[:, None]).astype(rough.dtype) for k in (i, j)
        )
        free = 1 - first.T @ second - second.T @ first
        refined = rough / (free @ floor + floor * (first.T @ (1 / odds) + second.T @ odds))
        return jnp.where(rough > 0, refined / refined.sum(0), 0)

    def _doubt(
        self, phases: Latent, borders: Latent, fields: Fields, measured: Measured
    ) -> Float[Array, "n"]:
        """The chance that each label is wrong, from what the other measurements predict in its place."""
        count = len(measured.field)
        rough = fields.probability(_held_out(phases), measured.sites)
        own = rough[measured.field, jnp.arange(count)]
        # Each border that uses the measurement can also speak against it.
        sign = jax.vmap(lambda border: border.side[measured.field[border.rows]])(borders)
        support = jnp.where(sign != 0, normal_cdf(sign * _held_out(borders)), 1)
        own = own.at[borders.rows].min(support)
        unsure = 0 if measured.unsure is None else single(measured.unsure)
        wrong = (0.03 + unsure) * (1 - own)
        # A field seen once cannot be predicted from the other measurements, which is no evidence against it.
        repeated = (measured.field == measured.field[:, None]).sum(1) > 1
        return jnp.where(measured.present & repeated, wrong / (wrong + own), 0)


def _held_out(latents: Latent) -> Float[Array, "latents k"]:
    """Leave-one-out scores, weakened where they lean on a database: it is a poor witness against a lab."""
    score = latents.posterior.held_out
    return jnp.where(latents.shape.trust[:, None] > 0, 0.4 * score, score)


def _scores(latents: Latent, used: Array, basis: Basis, sites: Sites) -> Float[Array, "latents m"]:
    return map_where(lambda latent: latent.score(basis, sites), used, latents)
