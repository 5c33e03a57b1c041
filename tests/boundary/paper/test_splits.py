import jax
import numpy as np
import pytest
from scipy.stats import multivariate_normal

from jaxphase import InputError, boundary
from jaxphase.boundary import Prior
from jaxphase.gp import Kernel

LENGTH = np.array([0.3, 0.5])
KERNEL = Kernel(0.8, LENGTH, 0.1)
GRID = np.linspace(0, 1, 100)
RNG = np.random.default_rng(0)
# Rounding repeats some values of each column.
X = RNG.random((24, 2)).round(1)
Y = 2.0 * (X[:, 1] > 0.45) + 0.1 * RNG.normal(size=24)
MASK = np.arange(24) % 6 != 2
candidate_splits, choose_split = jax.jit(boundary.candidate_splits), jax.jit(boundary.choose_split)


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64(True):
        yield


def plain_score(left):
    total = 0.0
    for side in (left & MASK, ~left & MASK):
        if side.sum() < 5:
            return -np.inf
        x = X[side] / LENGTH
        covariance = 0.64 * np.exp(-0.5 * ((x[:, None] - x) ** 2).sum(-1)) + 0.01 * np.eye(len(x))
        total += multivariate_normal(cov=covariance).logpdf(Y[side])
    return total


@pytest.fixture(scope="module")
def plain():
    return np.array([[plain_score(column <= c) for c in GRID] for column in X.T])


def test_fast_scores_match_a_plain_loop(plain):
    scores = jax.jit(boundary.split_scores)(KERNEL, np.where(MASK[:, None], X, np.nan), Y, MASK)
    np.testing.assert_allclose(scores, plain, atol=1e-8, rtol=0)


def test_scores_have_the_gradient_of_finite_differences():
    best = jax.jit(
        jax.value_and_grad(lambda a: boundary.split_scores(Kernel(a, LENGTH, 0.1), X, Y, MASK).max())
    )
    assert best(0.8)[1] == pytest.approx(float(best(0.8 + 1e-6)[0] - best(0.8 - 1e-6)[0]) / 2e-6, rel=1e-5)


@pytest.mark.parametrize(
    ("method", "width"),
    [("mle", np.inf), ("map_fixed", 0.01), ("map_adaptive", 0.01 * (1 + 20 / 100) ** 0.5)],
)
def test_each_method_maximises_the_papers_objective(plain, method, width):
    centre = np.array([0.3, 0.6])
    prior = boundary.method_prior(method, Prior(centre, np.full(2, 0.01)))
    split = choose_split(candidate_splits(KERNEL, X, Y, MASK), prior)
    objective = plain - 0.5 * ((GRID - centre[:, None]) / width) ** 2
    column, place = np.unravel_index(objective.argmax(), objective.shape)
    assert (split.column, split.threshold) == (column, pytest.approx(GRID[place]))


def test_a_gap_between_grid_points_is_still_split():
    x = np.zeros((24, 2))
    x[:10, 0] = [0.1, 0.2, 0.3, 0.4, 0.501, 0.503, 0.6, 0.7, 0.8, 0.9]
    none = Prior(np.zeros(2), np.full(2, np.inf))
    assert choose_split(candidate_splits(KERNEL, x, Y, np.arange(24) < 10), none).threshold == pytest.approx(
        0.502
    )
    assert choose_split(candidate_splits(KERNEL, x, Y, np.arange(24) < 9), none).score == -np.inf


def test_sloped_scores_match_a_plain_loop_and_the_prior_pulls():
    slopes, intercepts = np.array([-0.53, 0.0, 0.47]), np.array([0.255, 0.455, 0.755])
    lines = jax.jit(boundary.line_scores)(KERNEL, X, Y, MASK, 5, slopes, intercepts)
    expected = [[plain_score(X[:, 1] <= a * X[:, 0] + b) for b in intercepts] for a in slopes]
    np.testing.assert_allclose(lines.scores, expected, atol=1e-8, rtol=0)
    choose = jax.jit(boundary.choose_line)
    for width, line in [(np.inf, [0, 0.455]), (1e-3, [0.47, 0.255]), (0.0, [0.45, 0.25])]:
        np.testing.assert_allclose(choose(lines, Prior(np.array([0.45, 0.25]), width)), line)


def test_widths_and_scaling():
    assert boundary.adaptive_width(0.05, 100) == pytest.approx(0.05 * 2**0.5)
    np.testing.assert_allclose(boundary.scale_prior(Prior(1.35, 0.05), 0.1, 2.6), [0.5, 0.02, 100])
    with pytest.raises(InputError, match="needs a prior"):
        boundary.method_prior("prior", None)
    with pytest.raises(InputError, match="unknown"):
        boundary.method_prior("map", None)


def test_the_local_theory_matches_a_gaussian_simulation():
    mle = np.random.default_rng(0).normal(0, 0.04, 400_000)
    estimate = (mle / 0.04**2 + 0.03 / 0.025**2) / (0.04**-2 + 0.025**-2)
    assert boundary.map_mse(0.04, 0.025, 0.03) == pytest.approx((estimate**2).mean(), rel=0.01)
    assert boundary.map_mse(0.04, 0.025, boundary.largest_helpful_bias(0.04, 0.025)) == pytest.approx(0.04**2)
