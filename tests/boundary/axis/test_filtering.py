import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import multivariate_normal

from jaxphase.boundary.axis.filtering import prefix_states


def dense_log_likelihood(x, y, slope, rate, noise):
    """Differences from the first reading, under the twice-integrated Matérn-3/2 covariance of the slope."""

    def integral(t):
        u = rate * np.abs(t)
        return slope**2 * (2 * u + (3 + u) * np.exp(-u)) / rate**2

    covariance = -integral(x[:, None] - x) + noise**2 * np.eye(len(x))
    differences = np.eye(len(x))[1:] - np.eye(len(x))[0]
    return multivariate_normal(cov=differences @ covariance @ differences.T).logpdf(differences @ y)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 2e-3), (np.float32, 5e-3)])
def test_every_prefix_matches_the_dense_gaussian_process(dtype, tolerance):
    random = np.random.default_rng(0)
    x = np.sort(random.uniform(size=24))
    x[5] = x[4]
    y = np.sin(5 * x) + 0.05 * random.normal(size=24)
    slopes, rates = np.array([1.5, 3.0, 15.0]), np.array([0.6, 6.0, 30.0])
    columns = np.diff(x, prepend=0), y, np.full(24, 0.05**2)
    with jax.enable_x64(True):
        step, value, noise = (jnp.asarray(column[:, None], dtype) for column in columns)
        restart = np.isin(np.arange(24), (0, 15))[:, None]
        states = jax.jit(prefix_states)(
            step, value, noise, restart, slopes.astype(dtype), rates.astype(dtype)
        )
    assert states.f.dtype == dtype
    for start, stop in [(0, 2), (0, 7), (0, 15), (15, 24)]:
        expected = [
            dense_log_likelihood(x[start:stop], y[start:stop], *curve, 0.05)
            for curve in zip(slopes, rates, strict=True)
        ]
        np.testing.assert_allclose(np.asarray(states.log_likelihood)[stop - 1], expected, atol=tolerance)
