import jax
import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from jaxphase.boundary import Prior, find_leaves, fit_tree, predict_tree

RNG = np.random.default_rng(0)
X, AT = RNG.random((60, 2)), RNG.random((40, 2))
ALL = np.ones(60, bool)


def steps(x):
    return 300 + 100 * (x[:, 0] > 0.4) + 40 * ((x[:, 0] > 0.4) & (x[:, 1] > 0.6)) + 3 * x[:, 1]


Y = steps(X) + 0.3 * RNG.normal(size=60)


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64(True):
        yield


def grow(y=Y, mask=ALL, centre=(0.5, 0.5), width=(np.inf, np.inf), x=X):
    prior = Prior(np.array(centre, float), np.array(width, float))
    return jax.tree.map(np.asarray, fit_tree(jax.random.key(0), x, y, mask, prior))


def test_the_tree_finds_nested_boundaries_within_its_limits():
    tree = grow()
    assert (tree.column[0], tree.column[2]) == (0, 1)
    right = X[:, 0] > 0.4
    np.testing.assert_array_equal(X[:, 0] > tree.threshold[0], right)
    np.testing.assert_array_equal(X[right, 1] > tree.threshold[2], X[right, 1] > 0.6)
    assert np.unique(tree.leaf, return_counts=True)[1].min() >= 5
    assert not tree.is_split[7:].any() and not tree.is_split[tree.leaf].any()
    np.testing.assert_array_equal(jax.jit(find_leaves)(tree, X), tree.leaf)


def test_predictions_are_each_leafs_own_gaussian_process():
    tree = grow()
    mean, variance = map(np.asarray, predict_tree(tree, AT, noisy=True))
    leaves = np.asarray(jax.jit(find_leaves)(tree, AT))
    for node in np.unique(leaves):
        own = jax.tree.map(lambda part, node=node: part[node], tree.regions.kernel)
        kernel = ConstantKernel(own.amplitude**2) * RBF(own.length) + WhiteKernel(own.noise**2)
        peer = GaussianProcessRegressor(kernel, alpha=0, optimizer=None, normalize_y=True)
        peer_mean, peer_sd = peer.fit(X[tree.leaf == node], Y[tree.leaf == node]).predict(
            AT[leaves == node], True
        )
        np.testing.assert_allclose(mean[leaves == node], peer_mean, rtol=1e-8)
        np.testing.assert_allclose(variance[leaves == node], peer_sd**2, rtol=1e-5)


def test_masked_rows_and_units_change_nothing():
    mask = np.arange(60) % 4 > 0
    tree = grow(mask=mask)
    other = grow(np.where(mask, Y * 1e-6 - 1, np.nan), mask, x=np.where(mask[:, None], X, np.inf))
    np.testing.assert_array_equal(tree.leaf, other.leaf)
    assert (tree.leaf[~mask] == -1).all()


def test_a_prior_of_zero_width_splits_at_its_centre_even_with_an_empty_side():
    tree = grow(centre=(0.5, 0.0), width=(np.inf, 0))
    assert (tree.is_split.sum(), tree.column[0], tree.threshold[0]) == (1, 1, 0)
    mean, variance = predict_tree(tree, np.zeros_like(AT), noisy=True)
    np.testing.assert_allclose(mean, Y.mean())
    assert (np.asarray(variance) > 100).all()


@pytest.mark.parametrize("rows", [1, 9, 60])
def test_a_constant_response_and_few_rows_give_finite_predictions(rows):
    tree = grow(np.full(60, 7.0), np.arange(60) < rows)
    assert tree.is_split[0] == (rows >= 10)
    mean, variance = predict_tree(tree, AT, noisy=True)
    np.testing.assert_allclose(mean, 7)
    assert np.isfinite(variance).all()


def test_a_fit_and_its_prediction_trace_under_vmap_and_grad():
    def total(y):
        return predict_tree(fit_tree(jax.random.key(0), X[:12], y, method="mle"), AT)[0].sum()

    assert jax.eval_shape(jax.vmap(jax.grad(total)), Y[:36].reshape(3, 12)).shape == (3, 12)
