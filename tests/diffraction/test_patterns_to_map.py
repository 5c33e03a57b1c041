"""From patterns to phases, on the shipped library. Its one size shares the compiled programs."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.stats import multivariate_normal, norm
from sklearn.metrics import adjusted_rand_score, silhouette_samples

from jaxphase import InputError, map_phases
from jaxphase.data import example
from jaxphase.diffraction import fields
from jaxphase.diffraction.analysis import analyse
from jaxphase.diffraction.lever import strengths
from jaxphase.diffraction.naming import match_names
from jaxphase.diffraction.regions import groupings
from jaxphase.geometry.space import Space
from jaxphase.mapping import Learner
from jaxphase.mapping.rounds import map_samples
from jaxphase.samples.candidates import Candidates
from jaxphase.samples.record import Samples
from jaxphase.tables import Columns
from jaxphase.tables.patterns import read_library

TABLE, PATTERNS, ANSWER = (
    pd.read_csv(example(f"simulated-{name}.csv")) for name in ("spread", "patterns", "spread-answer")
)


def found_in(table=TABLE, patterns=PATTERNS, **options):
    return analyse(read_library(table, None, Columns(), (), patterns)[0], **options)


def misplaced(fractions):
    shared = np.minimum(ANSWER.iloc[:, 2:].to_numpy()[:, :, None], fractions[:, None]).mean(0)
    return 1 - shared[linear_sum_assignment(-shared)].sum()


@pytest.fixture(scope="module")
def found():
    return found_in(batch=10)


def test_phases_and_fractions_are_found_without_labels(found):
    assert abs(len(found.names) - (ANSWER.shape[1] - 2)) <= 1 and not found.regions
    assert adjusted_rand_score(ANSWER.phases, found.samples.labels) > 0.75
    assert misplaced(found.mole_fractions) < 0.12 and misplaced(found.fractions) < 0.12
    np.testing.assert_allclose(found.fractions.sum(1), 1, atol=1e-5)
    assert (found.fractions > 0).sum(1).max() == 3
    raw = np.interp(found.position, PATTERNS.two_theta, PATTERNS.s040)
    assert np.nanmean(np.abs(found.fitted[39] - raw)) < 0.12 * raw.mean()


def test_identifications_name_every_sample(found):
    asked = TABLE.index.isin(found.identify)
    named = found_in(TABLE.assign(phases=ANSWER.phases.where(asked)), resume=found)
    assert (named.samples.labels == ANSWER.phases)[asked].all()
    assert (named.samples.labels == ANSWER.phases).mean() > 0.75
    assert not asked[named.identify].any()


def test_the_lever_rule_gives_each_phase_its_strength():
    rng = np.random.default_rng(0)
    moles, corners = rng.dirichlet([0.5] * 3, 96), np.array([[0.9, 0.1, 0], [0, 1, 0], [0.2, 0.2, 0.6]])
    amount = np.pad(moles * [1, 3, 0.5], [(0, 0), (1, 20)])
    ours = strengths(*(a.astype(np.float32) for a in (amount, 0 * amount, moles @ corners)))[1:4]
    np.testing.assert_allclose(ours / ours[0], [1, 3, 0.5], rtol=0.1)


def test_order_changes_nothing(found):
    ours, turned = (
        found_in(resume=found),
        found_in(TABLE[::-1], PATTERNS.iloc[:, [0, *range(91, 0, -1)]], resume=found),
    )
    np.testing.assert_array_equal(turned.fractions[::-1], ours.fractions)


def test_ranges_exposures_a_substrate_and_a_stranger(found):
    angle, patterns = PATTERNS.two_theta, PATTERNS.astype(float)
    patterns["s030"] += patterns.s030.max() * np.exp(-(((angle - 57.3) / 0.3) ** 2))
    patterns.iloc[:, 1:] += np.outer(
        np.exp(-(((angle - 69) / 0.15) ** 2)), 1000 * PATTERNS.iloc[:, 1:].median()
    )
    patterns.iloc[:, 1::3] *= 50
    patterns.iloc[1::2, 2::5] = patterns.iloc[-100:, 3::9] = np.nan
    hard = found_in(patterns=patterns)
    assert adjusted_rand_score(ANSWER.phases, hard.samples.labels) > 0.65
    assert hard.unexplained[0] == 29 and hard.samples.confidence[29] <= 0.5
    assert "two_theta = 6" in hard.notes[-1]


def test_a_campaign_on_short_scans(tmp_path):
    """Three regions along one axis, each with one peak; a third of the samples are measured."""
    x, angle = np.linspace(0, 1, 60), np.linspace(38, 47, 300)
    region = np.digitize(x, [0.3, 0.7])
    peaks = 20 + 300 * np.exp(-(((angle[:, None] - np.array([40, 42.5, 45])[region]) / 0.3) ** 2))
    table = pd.DataFrame({"sample": np.arange(60), "Fe": x, "Ni": 1 - x}, index=np.arange(60) + 100)
    patterns = pd.DataFrame(np.random.default_rng(0).poisson(peaks), pd.Index(angle, name="two_theta"))
    result = map_phases(table.assign(phases=["ferrite", *[""] * 59]), patterns=patterns.iloc[:, ::3], batch=2)
    assert result.samples.index.tolist() == table.index[::3].tolist()
    assert adjusted_rand_score(region[::3], result.samples.phases) == 1
    assert set(result.samples.phases[region[::3] == 0]) == {"ferrite"}
    assert set(result.samples.phases[result.identify.index]) == {"R1", "R2"}
    assert (np.abs(result.next.Fe.to_numpy()[:, None] - [0.3, 0.7]).min(1) < 0.06).all()
    result.save(tmp_path)
    assert pd.read_csv(tmp_path / "fits.csv").columns[:3].tolist() == ["two_theta", "0", "3"]
    assert len(result.plot_fit(3).axes[0].lines) == 3
    with pytest.raises(InputError, match="has no pattern"):
        result.plot_fit(4)


def test_fe_ga_pd_has_five_regions(shared):
    folder = shared / "xrd" / "fe-ga-pd"
    regions = found_in(folder / "samples.csv", folder / "patterns.csv.gz", regions=True)
    assert adjusted_rand_score(pd.read_csv(folder / "answer.csv").phases, regions.samples.labels) > 0.9


def test_silhouettes_match_scikit_learn():
    points = np.random.default_rng(0).normal(size=(32, 4)).astype(np.float32) / 4
    distances, ours = groupings(jax.random.key(0), points @ points.T, np.ones(32, np.float32))
    for k in (0, 3):
        np.testing.assert_allclose(ours[k], silhouette_samples(points, distances[k].argmin(1)), atol=2e-3)


def test_evidence_matches_a_gaussian_marginal():
    rng = np.random.default_rng(1)
    basis = rng.normal(size=(40, 6)) * 10
    y = basis @ [0.6, 0.3, 0.02, 0, 0, 0] + rng.normal(size=40)
    arrays = (jnp.asarray(a[None], jnp.float32) for a in (basis.T @ basis, basis.T @ y, np.ones(6)))
    ours = np.asarray(fields.weigh_sets(*arrays)[0][0])
    for row in (2, 6, 14):
        has = fields.SUBSETS[row]
        prior = np.diag(np.where(has, fields.PRESENT, fields.ABSENT) ** 2)
        posterior = np.linalg.inv(np.linalg.inv(prior) + basis.T @ basis)
        z = (posterior @ basis.T @ y - fields.LEAST) / np.sqrt(np.diag(posterior))
        marginal = (
            multivariate_normal(cov=basis @ prior @ basis.T + np.eye(40)).logpdf(y) - norm.logpdf(y).sum()
        )
        assert ours[row] == pytest.approx(marginal + np.log(2 * norm.cdf(z[has])).sum(), abs=0.02)


def test_names_that_could_be_swapped_are_reported():
    presence, listed = np.array([[1.0, 1, 0], [1, 1, 1]]), np.array([[0, 1, 1], [1, 1, 1]], bool)
    bears, ties = match_names(presence, listed, np.zeros((3, 3)))
    assert bears[2].tolist() == [True, False, False] and ties == [(0, 1)]


def test_an_unsure_label_sways_the_map_less():
    def points(x):
        return np.column_stack([x, 1 - x])

    x = np.array([0, 0.1, 0.2, 0.5, 0.8, 0.9, 1])
    samples, chances = Samples.of(Space(("Fe", "Ni"), ()), points(x), list("aaaabbb")), []
    for confidence in (1, 0.1):
        own = replace(samples, confidence=np.where(x == 0.5, confidence, 1))
        mapped = map_samples(own, Candidates.of(points(np.linspace(0, 1, 60))), Learner.named(batch=2))
        chances.append(np.where(mapped.field == 0, mapped.probability, 1 - mapped.probability)[32])
    assert chances[0] > chances[1] + 0.1
