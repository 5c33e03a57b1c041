import jax
import numpy as np
import pytest
from scipy.spatial.distance import directed_hausdorff
from sklearn.metrics import f1_score, jaccard_score

from jaxphase.metrics.boundary import hausdorff, line_points, region_scores, threshold_scores


def test_hausdorff_matches_scipy():
    a, b = np.split(np.random.default_rng(0).random((30, 2)), [12])
    expected = max(directed_hausdorff(a, b)[0], directed_hausdorff(b, a)[0])
    assert jax.jit(hausdorff)(a, b) == pytest.approx(expected, rel=1e-5)


def test_level_lines_lie_their_offset_apart():
    apart = jax.jit(lambda a, b: hausdorff(line_points(a), line_points(b)))
    assert apart(np.array([0, 0.3]), np.array([0, 0.45])) == pytest.approx(0.15, rel=1e-5)


@pytest.mark.parametrize("estimate", [0.25, 0.4, 0.7])
def test_thresholds_score_as_their_regions_do(estimate):
    x = (np.arange(1000) + 0.5) / 1000
    found, truth = x < estimate, x < 0.4
    fractions = [max(estimate - 0.4, 0), max(0.4 - estimate, 0)]
    expected = [*fractions, jaccard_score(truth, found), f1_score(truth, found)]
    np.testing.assert_allclose(jax.jit(threshold_scores)(estimate, 0.4), expected, atol=1e-6)
    np.testing.assert_allclose(jax.jit(region_scores)(found, truth), expected, atol=1e-6)
