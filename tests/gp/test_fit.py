import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import minimize, rosen, rosen_der
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from jaxphase.gp import fit, fit_kernel, log_marginal_likelihood, minimize_bounded


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64(True):
        yield


def test_bounded_lbfgs_agrees_with_scipy_and_steps_back_from_nan():
    def valley(p):
        value = (100 * (p[1:] - p[:-1] ** 2) ** 2 + (1 - p[:-1]) ** 2).sum()
        return jnp.where(p[0] > 1.2, jnp.nan, value)

    @jax.jit
    def solve(start, upper):
        return minimize_bounded(jax.value_and_grad(valley), start, jnp.full(3, -2.0), upper, tolerance=1e-10)

    for upper in (np.array([2.0, 2, 2]), np.array([2, 0.5, 2])):
        found = solve(np.array([0.1, 0.4, -1]), upper)
        peer = minimize(rosen, [0.1, 0.4, -1], jac=rosen_der, bounds=[(-2, top) for top in upper], tol=1e-14)
        assert found.converged
        np.testing.assert_allclose(found.point, peer.x, atol=1e-3)
    assert not solve(np.array([1.5, 0, 0]), upper).converged


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_fit_reaches_scikit_learns_optimum_at_any_number_of_rows(monkeypatch):
    # So that the largest case takes the path of large tables.
    monkeypatch.setattr(fit, "_RESTART_ROWS", 15)
    rng = np.random.default_rng(1)
    x = rng.random((30, 2))
    y = np.sin(5 * x[:, 0]) + 0.5 * x[:, 1] + 0.1 * rng.normal(size=30)
    shape = ConstantKernel(1, np.square(fit.AMPLITUDE[::2])) * RBF([0.3, 0.3], fit.LENGTH[::2])
    shape += WhiteKernel(0.01, np.square(fit.NOISE[::2]))
    ours = jax.jit(lambda *data: fit_kernel(jax.random.key(0), *data))
    for count in (12, 30):
        mask = rng.permutation(30) < count
        kernel, value = ours(x, np.where(mask, y, np.nan), mask)
        peer = GaussianProcessRegressor(shape, alpha=0, n_restarts_optimizer=5, random_state=0)
        peer.fit(x[mask], y[mask])
        assert value == pytest.approx(peer.log_marginal_likelihood_value_, abs=0.01)
        assert value == pytest.approx(float(jax.jit(log_marginal_likelihood)(kernel, x, y, mask)), abs=1e-8)
