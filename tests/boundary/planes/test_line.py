import jax
import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from jaxphase import fit_boundaries
from jaxphase.boundary import draw_slice, line_posterior

SIZE, RUNS = 32, 12
TRUTH, WIDTHS = np.array([0.42, 0.3]), np.array([0.05, 0.025])


@pytest.fixture(scope="module")
def slices():
    keys = jax.random.split(jax.random.key(0), RUNS)
    return jax.device_get(jax.jit(jax.vmap(lambda key: draw_slice(key, SIZE)))(keys))


def lines(x, y, count, centre, width):
    """Under vmap, with NaN in the masked slots."""
    mask = np.arange(SIZE) < count
    x, y = np.where(mask[:, None], x, np.nan).astype(float), np.where(mask, y, np.nan).astype(float)
    prior = np.broadcast_to(centre, (RUNS, 2)).astype(float), np.array(width, float)
    with jax.enable_x64(True):
        return jax.device_get(jax.vmap(line_posterior, (0, 0, None, (0, None)))(x, y, mask, prior))


def test_it_is_the_search_of_fit_boundaries(slices):
    # The random directions that are tried follow the order of the rows, and a table's are sorted.
    at = np.arange(RUNS)[:, None], np.where(np.arange(SIZE) < 28, slices.x[..., 0], np.inf).argsort(1)
    slices = slices._replace(x=slices.x[at], y=slices.y[at])
    found = lines(slices.x, slices.y, 28, 0, (0, 0))
    for i in range(RUNS):
        table = pd.DataFrame(slices.x[i, :28].astype(float), columns=["a", "b"])
        fit = fit_boundaries(
            table.assign(y=slices.y[i, :28].astype(float)), "a,b", "y", range=["a=0:1", "b=0:1"]
        )
        root = fit.model.partition.interfaces[0]
        assert logit(min(found.probability[i], 1 - 1e-9)) == pytest.approx(
            logit(min(root.probability, 1 - 1e-9)), abs=1e-3
        )
        if root.planes[:, 1].all():
            assert found.slope[i] == pytest.approx(
                np.median(-root.planes[:, 0] / root.planes[:, 1]), abs=1e-4
            )
            assert found.intercept[i] == pytest.approx(
                np.median(root.planes[:, 2] / root.planes[:, 1]), abs=1e-4
            )


def test_each_guess_narrows_its_own_interval(slices):
    def spans(width):
        found = lines(slices.x, slices.y, 14, TRUTH, width)
        return found, np.median(np.diff([found.slope_interval, found.intercept_interval]), axis=(1, 2))

    (_, neither), (_, slope), (_, intercept) = spans((0, 0)), spans((0.01, 0)), spans((0, 0.01))
    assert slope[0] < 0.11 and neither[0] / 3 > 0.1 and intercept[1] < neither[1] / 2
    both, _ = spans(WIDTHS)
    assert (
        np.median(np.abs(both.slope - TRUTH[0])) < 0.02
        and np.median(np.abs(both.intercept - TRUTH[1])) < 0.02
    )


@pytest.mark.parametrize(("slope", "intercept"), [(0.42, 0.3), (-2.5, 1.7)])
def test_a_clear_line_overrules_a_wrong_prior(slices, slope, intercept):
    x1, x2 = np.moveaxis(slices.x, -1, 0)
    y = 0.3 * x1 + (x2 > slope * x1 + intercept) + 0.03 * np.random.default_rng(1).normal(size=x1.shape)
    found = lines(slices.x, y, SIZE, (-0.5, 0.8), (0.05, 0.03))
    assert np.median(found.slope) == pytest.approx(slope, rel=0.25) and found.probability.min() > 0.99
    assert np.median(found.intercept) == pytest.approx(intercept, rel=0.2)
