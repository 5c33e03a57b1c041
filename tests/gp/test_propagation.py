import jax
import numpy as np
import pytest
from scipy.stats import multivariate_normal

from jaxphase.gp.propagation import condition_on_signs


@pytest.fixture(autouse=True)
def double():
    with jax.enable_x64(True):
        yield


condition = jax.jit(condition_on_signs)


def problem(seed):
    rng = np.random.default_rng(seed)
    x = rng.random(5)
    gram = np.exp(-((x[:, None] - x) ** 2) / 0.18) + 0.05 * np.eye(5)
    return gram, 0.3 * rng.normal(size=5), np.sign(x - 0.5)


@pytest.mark.parametrize("seed", range(3))
def test_evidence_and_mean_match_the_truncated_normal(seed):
    gram, mean, sign = problem(seed)
    found = condition(gram, mean, sign, flip=1e-12)
    orthant = multivariate_normal(-sign * mean, gram * np.outer(sign, sign)).cdf(np.zeros(5))
    assert found.evidence == pytest.approx(np.log(orthant), abs=0.06)
    draws = np.random.default_rng(0).multivariate_normal(mean, gram, 400_000)
    kept = draws[(np.sign(draws) == sign).all(1)]
    np.testing.assert_allclose(mean + gram @ found.weights, kept.mean(0), atol=0.04)
    variance = np.diag(gram) - ((found.whitener @ gram) ** 2).sum(0)
    # The approximation understates the variance of a skewed marginal.
    np.testing.assert_allclose(variance, kept.var(0), rtol=0.2)


def test_empty_rows_change_nothing():
    gram, mean, sign = problem(0)
    whole = condition(gram[:3, :3], mean[:3], sign[:3])
    padded = condition(gram, mean, np.where(np.arange(5) < 3, sign, 0))
    np.testing.assert_allclose(padded.weights, np.append(whole.weights, [0, 0]), atol=1e-10)
    assert padded.evidence == pytest.approx(whole.evidence)
