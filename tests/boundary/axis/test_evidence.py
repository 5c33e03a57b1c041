"""The scan's algebra, against dense Gaussian algebra in double precision."""

import jax
import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import invgamma, multivariate_normal

from jaxphase.boundary.axis import baseline, evidence, shapes
from jaxphase.boundary.axis.bins import Bins

ROWS, SIZE, LEVEL = 20, 32, np.float32(0.05)
RANDOM = np.random.default_rng(0)
X = np.sort(np.append(RANDOM.uniform(size=ROWS - 2), [0, 1]))
Y = 0.8 * (X > 0.4) + 0.5 * X + LEVEL * RANDOM.normal(size=ROWS)


def padded(values, fill=0):
    return np.pad(values, (0, SIZE - ROWS), constant_values=fill).astype("f")


def dense_evidence(covariance, y):
    """With a flat prior on the level, and an inverse-gamma factor on the covariance, by quadrature."""
    contrasts = np.linalg.qr(np.ones((ROWS, 1)), mode="complete")[0][:, 1:].T
    own = contrasts @ covariance @ contrasts.T
    prior = invgamma(baseline.FREEDOM / 2, scale=baseline.FREEDOM / 2)

    def density(log):
        return (
            multivariate_normal(cov=np.exp(log) * own).pdf(contrasts @ y)
            * prior.pdf(np.exp(log))
            * np.exp(log)
        )

    return quad(density, -5, 9, epsabs=0, epsrel=1e-4)[0]


def test_a_step_on_a_straight_baseline_matches_dense_algebra(monkeypatch):
    monkeypatch.setattr(evidence, "SMALL", 1.0)
    bins = Bins(padded(X, 1), padded(0 * X), padded(Y), padded(1 + 0 * X), np.ones((3, SIZE), "f"))
    none, zero = np.zeros((2, SIZE), "f"), np.float32(0)
    main, second = (X > 0.4) - 0.5, abs(X - 0.4) / 2

    @jax.jit
    def log_factor():
        own = baseline.bank(bins, bins.noise[0], LEVEL, zero, none, none[:, 0] > 0, none, none[0])
        y, *parts = (own.transform @ padded(part) for part in (Y / LEVEL, main, second))
        found = evidence._weigh(own, y, *(part[:, None] for part in parts), shapes.STEP, LEVEL)
        smooth = own.log_weight - own.freedom / 2 * jax.numpy.log(baseline.FREEDOM + own.precision @ y**2)
        return found.log_evidence[:, 0] - smooth

    straight, step = len(baseline.NOISES), shapes.KINDS[shapes.STEP]
    line = np.outer(2 * X - 1, 2 * X - 1) * baseline.CURVES[1, 0] ** 2 + LEVEL**2 * np.eye(ROWS)
    one = line + step.size**2 * np.outer(main, main)
    two = one + step.second**2 * np.outer(second, second)
    both = (1 - step.has_second) * dense_evidence(one, Y) + step.has_second * dense_evidence(two, Y)
    assert log_factor()[straight] == pytest.approx(np.log(both / dense_evidence(line, Y)), abs=0.05)


@pytest.mark.parametrize("kind", range(len(shapes.KINDS)))
def test_a_blurred_shape_is_its_mean_over_the_bin(kind):
    d, within = np.linspace(-0.3, 0.3, 61), np.linspace(-0.01, 0.01, 201)[:, None]
    exact = shapes.parts(kind, d + within, 0 * d, np.array(0.15), 0.0)[0].mean(0)
    blurred = shapes.parts(kind, d, within.std() + 0 * d, np.array(0.15), 0.0)[0]
    np.testing.assert_allclose(blurred, exact, atol=0.01)
