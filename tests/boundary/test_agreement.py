"""The pure functions give what `find_boundary` gives."""

import jax
import numpy as np
import pytest

from jaxphase import find_boundary
from jaxphase.boundary import locate, predict_across

SIZE, ROWS = 32, 28
RANDOM = np.random.default_rng(0)
X = RANDOM.permutation(np.linspace(0, 1, ROWS)).astype("f")
NOISE = 0.02 * RANDOM.normal(size=ROWS)
STEP = (X > 0.5) + 0.3 * X
TWO_JUMPS = 2.0 * (X > 0.25) - (X > 0.7)
# The curve, the prior, the boundaries with the strongest first, and the places of the strays.
CASES = {
    "ramp": (np.clip((X - 0.35) / 0.2, 0, 1) + 3 * NOISE, None, [0.35, 0.55], []),
    "two jumps": (TWO_JUMPS, None, [0.25, 0.7], []),
    "the weaker foretold": (TWO_JUMPS, (0.7, 0.03), [0.7, 0.25], []),
    "stray end": (STEP + 3 * (X == 0), None, [0.5], [0]),
    "mistyped": (np.where(X[3] == X, 1e7, STEP), None, [0.5], [X[3]]),
}
MASK = np.arange(SIZE) < ROWS


locate_each = jax.jit(jax.vmap(locate, (None, 0, None, 0)))


def padded(values):
    return np.append(values, np.full(SIZE - ROWS, np.nan)).astype("f")


@pytest.fixture(scope="module")
def located():
    y = np.stack([padded(curve + NOISE) for curve, *_ in CASES.values()])
    prior = np.array([prior or (0, 0) for _, prior, *_ in CASES.values()], "f").T
    return jax.device_get(locate_each(padded(X), y, MASK, tuple(prior)))


@pytest.mark.parametrize("name", CASES)
def test_locate_and_predict_across_agree_with_find_boundary(located, name):
    curve, prior, places, strays = CASES[name]
    found, pure = find_boundary(X, curve + NOISE, (0, 1), prior), located.take(list(CASES).index(name))
    np.testing.assert_allclose([one.location for one in found.boundaries], places, atol=0.03)
    assert X[found.strays].tolist() == strays
    expected = [found.location, *found.interval, found.probability]
    np.testing.assert_allclose([pure.location, *pure.interval, pure.probability], expected, atol=1e-4)
    assert (pure.kink > 0.5, pure.prior_conflict) == (name == "ramp", found.prior_conflict)

    at = np.linspace(0, 1, 41, dtype="f")
    guess = tuple(np.float32(prior or (0, 0)))
    mean, variance = predict_across(padded(X), padded(curve + NOISE), MASK, pure, at, prior=guess)
    predicted = found.predict(at)
    np.testing.assert_allclose(mean, predicted["predicted"], atol=5e-3)
    np.testing.assert_allclose(np.sqrt(variance), predicted["sd"], atol=5e-3)


def test_predictions_average_over_the_location():
    x = padded(np.append(np.linspace(0, 0.4, ROWS // 2), np.linspace(0.6, 1, ROWS // 2)))
    y, at = (100 + 50 * (x > 0.5)).astype("f"), np.linspace(0, 1, 41, dtype="f")
    none = np.zeros((2, len(CASES)), "f")
    posterior = jax.device_get(locate_each(x, np.stack([y] * len(CASES)), MASK, tuple(none))).take(0)
    mean, variance = predict_across(x, y, MASK, posterior, at, prior=tuple(none[:, 0]))
    np.testing.assert_allclose(mean[10:31:10], [100, 125, 150], atol=1)
    np.testing.assert_allclose(np.sqrt(variance[10:31:10]), [0, 25, 0], atol=2)
