"""The paper's scores, batches, classifiers and stopping rule."""

import jax
import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF
from sklearn.neural_network import MLPClassifier

from jaxphase import InputError, mapping
from jaxphase.geometry.space import Space

POINTS = np.random.default_rng(0).random((400, 2))
FIELD = (POINTS[:, 0] > 0.4).astype(int) + (np.hypot(*POINTS.T) > 0.95)


def three_fields():
    diagram, _ = mapping.encode(Space((), ("u", "v")), POINTS, mapping.Vocabulary.of("abc"))
    rows = np.arange(64)
    return diagram, mapping.Measured(diagram.candidates.take(rows), np.where(rows < 50, FIELD[:64], -1))


def test_uncertainty_scores():
    p = np.random.default_rng(0).dirichlet(np.ones(4), 30)
    ordered = np.sort(p)
    np.testing.assert_allclose(mapping.least_confidence(p), 1 - ordered[:, -1], atol=1e-6)
    np.testing.assert_allclose(mapping.margin(p), 1 - (ordered[:, -1] - ordered[:, -2]), atol=1e-6)
    np.testing.assert_allclose(mapping.entropy(p), entropy(p, axis=1), atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_batch_is_max_min_among_the_top_25(seed):
    score = np.random.default_rng(seed).random(400)
    gaps = np.linalg.norm(POINTS[:, None] - POINTS, axis=2)
    top = 10 + np.argsort(-score[10:])[:25]
    taken = [*range(10), top[0]]
    for _ in range(4):
        taken.append(top[gaps[top][:, taken].min(1).argmax()])
    assert (
        mapping.diverse_batch(score, POINTS, np.arange(400) >= 10, gaps[:, :10].min(1)).tolist() == taken[10:]
    )


def test_gpc_matches_scikit_learn():
    diagram, measured = three_fields()
    x = diagram.candidates.inputs[:400]
    with jax.enable_x64(True):
        found = jax.jit(mapping.GPC(lengths=(1.0,)).believe)(jax.random.key(0), diagram, measured)
    expected = (
        GaussianProcessClassifier(100 * RBF(1.0), optimizer=None).fit(x[:50], FIELD[:50]).predict_proba(x)
    )
    np.testing.assert_allclose(found.probability[:3, :400].T, expected, atol=2e-3)


def test_gpc_gives_one_map_wherever_the_measurements_lie_in_a_long_buffer():
    diagram, measured = three_fields()
    believe, key = jax.jit(mapping.GPC().believe), jax.random.key(0)
    with jax.enable_x64(True):
        expected = believe(key, diagram, measured).probability
        # The 50 measurements end just before, and just after, each third of the 300 rows.
        for end in (100, 101, 200, 201, 300):
            rows = np.roll(np.minimum(np.arange(300), 63), end - 50)
            np.testing.assert_allclose(
                believe(key, diagram, measured.take(rows)).probability, expected, atol=1e-4
            )


@pytest.mark.filterwarnings("ignore:lbfgs")
def test_mlp_agrees_with_scikit_learn():
    diagram, measured = three_fields()
    x = diagram.candidates.inputs[:400]
    found = jax.jit(mapping.MLP().believe)(jax.random.key(0), diagram, measured).probability[:, :400]
    peer = MLPClassifier((64, 64), "tanh", solver="lbfgs", alpha=1e-3, max_iter=300, random_state=0)
    assert (found.argmax(0) == peer.fit(x[:50], FIELD[:50]).predict(x)).mean() > 0.96
    assert (found.argmax(0)[:50] == FIELD[:50]).all()
    assert found[3:].max() == 0


def test_paper_stops_after_five_calm_rounds_past_the_target():
    curve = np.array([0.9] * 7 + [0.96, 0.9605, 0.97] + [0.9701] * 6)
    assert mapping.paper_stop(curve, 0.95) == 14
    assert mapping.paper_stop(curve, 0.98) == -1


def test_stratified_start_is_proportional():
    diagram, _ = three_fields()
    start = np.asarray(mapping.stratified_start(jax.random.key(1), diagram, np.pad(FIELD, (0, 624)), 40))
    assert len(set(start)) == 40
    np.testing.assert_allclose(np.bincount(FIELD[start]), np.bincount(FIELD) / 10, atol=1.5)


@pytest.mark.parametrize(("model", "strategy"), [("svm", None), ("mlp", "lookahead"), (None, "best")])
def test_unknown_names_list_the_choices(model, strategy):
    with pytest.raises(InputError, match="use "):
        mapping.Learner.named(model, strategy)
