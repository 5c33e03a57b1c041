import numpy as np
from scipy import stats

from jaxphase.boundary.batches import expected_improvement, improving_batch, locating_batch

POINTS = np.linspace(0, 1, 101, dtype="f")[:, None]


def test_expected_improvement_matches_quadrature():
    expected = stats.norm(0.3, 0.5).expect(lambda f: f - 0.6, lb=0.6)
    found = expected_improvement(np.array([0.3, 0.9, 0.1], "f"), np.array([0.25, 0, 0], "f"), 0.6)
    np.testing.assert_allclose(found, [expected, 0.3, 0], atol=1e-6)


def test_a_locating_batch_is_the_median_and_then_the_quartiles():
    side = (POINTS[:, 0] > np.linspace(0.3025, 0.6975, 80)[:, None])[None].astype(int)
    chosen = locating_batch(side, np.ones(1), np.zeros((1, 80), int), POINTS, np.full(101, 0.01), 3)
    assert chosen[0] == 50 and sorted(chosen[1:]) == [40, 60]


def test_an_improving_batch_spreads_and_skips_what_is_ruled_out():
    score = np.exp(-(((POINTS[:, 0] - 0.5) / 0.2) ** 2))
    chosen = np.asarray(improving_batch(score, POINTS, np.where(np.arange(101) == 50, 0, np.inf), 0.05, 4))
    assert chosen[0] in (49, 51) and 50 not in chosen and np.diff(np.sort(chosen)).min() > 4
