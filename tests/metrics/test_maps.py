import numpy as np
import pytest
from sklearn import metrics

from jaxphase.geometry.coordinates import equilateral
from jaxphase.geometry.lattice import simplex_lattice
from jaxphase.geometry.space import Space
from jaxphase.metrics.classification import brier_score, calibration_error, classification_scores
from jaxphase.metrics.diagram import Mesh


@pytest.mark.parametrize("seed", range(3))
def test_scores_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth, probability = rng.integers(-1, 4, 200), rng.dirichlet(np.ones(5), 200)
    predicted, real = probability.argmax(1), truth >= 0
    found = classification_scores(predicted, truth, 6)
    expected = metrics.precision_recall_fscore_support(
        truth[real], predicted[real], labels=range(4), average="macro"
    )
    np.testing.assert_allclose(
        [found[k] for k in ("precision", "recall", "macro_f1")], expected[:3], rtol=1e-5
    )
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(truth[real], predicted[real]))
    brier = metrics.brier_score_loss(truth[real], probability[real], labels=range(5))
    assert brier_score(probability, truth) == pytest.approx(brier, rel=1e-5)


def test_calibration_error_by_hand():
    probability = np.array([[0.95, 0.05]] * 2 + [[0.35, 0.65]] * 2)
    assert calibration_error(probability, np.array([0, 0, 1, 0])) == pytest.approx((0.05 + 0.15) / 2)


def test_a_shifted_boundary_and_junction():
    points = simplex_lattice(3, 60)
    mesh = Mesh(equilateral(Space(("a", "b", "c")), points))
    assert mesh.scores(points.argmax(1), points.argmax(1)) == {
        "boundary_displacement": 0,
        "junction_error": 0,
    }
    # A line of constant fraction that moves by 0.05 moves by 0.05 of the triangle's height.
    shifted = mesh.scores(points[:, 0] > 0.31, points[:, 0] > 0.36)
    assert shifted["boundary_displacement"] == pytest.approx(0.05 * 3**0.5 / 2, rel=0.03)
    offset = np.array([0.001, 0, -0.001])
    moved = mesh.scores((points - offset).argmax(1), (points - offset - [0.1, -0.1, 0]).argmax(1))
    assert moved["junction_error"] == pytest.approx(0.1, rel=0.05)
