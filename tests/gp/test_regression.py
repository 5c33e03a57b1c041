import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

from jaxphase import gp

LENGTH = np.array([0.3, 0.7])
SHAPES = {
    "rbf": RBF(LENGTH),
    "matern12": Matern(LENGTH, nu=0.5),
    "matern32": Matern(LENGTH, nu=1.5),
    "matern52": Matern(LENGTH, nu=2.5),
}
RNG = np.random.default_rng(0)
X, Y, AT = RNG.random((20, 2)), RNG.normal(size=20), RNG.random((7, 2))
MASK = RNG.random(20) < 0.7


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64(True):
        yield


def reference(family, x, y):
    kernel = ConstantKernel(1.3**2) * SHAPES[family] + WhiteKernel(0.1**2)
    return GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(x, y)


@pytest.mark.parametrize("family", SHAPES)
def test_masked_likelihood_gradient_and_prediction_match_scikit_learn(family):
    x, y = np.where(MASK[:, None], X, np.nan), np.where(MASK, Y, np.nan)

    @jax.jit
    def ours(kernel):
        likelihood = jax.value_and_grad(gp.log_marginal_likelihood)(kernel, x, y, MASK)
        return likelihood, gp.predict(kernel, x, y, AT, MASK)

    (value, slope), (mean, variance) = ours(gp.Kernel(1.3, LENGTH, 0.1, family))
    peer = reference(family, X[MASK], Y[MASK])
    expected, by_log = peer.log_marginal_likelihood(peer.kernel_.theta, eval_gradient=True)
    assert value == pytest.approx(expected, abs=1e-8)
    ours_by_log = np.hstack([slope.amplitude * 1.3 / 2, slope.length * LENGTH, slope.noise * 0.1 / 2])
    np.testing.assert_allclose(ours_by_log, by_log, atol=1e-7)
    peer_mean, peer_sd = peer.predict(AT, return_std=True)
    np.testing.assert_allclose(mean, peer_mean, atol=1e-8)
    np.testing.assert_allclose(variance + 0.1**2, peer_sd**2, atol=1e-8)


def test_every_prefix_matches_its_own_fit():
    ours = jax.jit(gp.prefix_log_likelihoods)(gp.Kernel(1.3, LENGTH, 0.1), X, Y)
    expected = [reference("rbf", X[:k], Y[:k]).log_marginal_likelihood_value_ for k in range(1, 21)]
    np.testing.assert_allclose(ours, [0, *expected], atol=1e-8, rtol=0)


def test_float32_inputs_stay_float32():
    x, y = jnp.asarray(X, jnp.float32), jnp.asarray(Y, jnp.float32)
    assert jax.eval_shape(gp.log_marginal_likelihood, gp.Kernel(1.0, 0.3, 0.1), x, y).dtype == jnp.float32
