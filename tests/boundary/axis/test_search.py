from functools import partial

import jax
import numpy as np
import pytest

from jaxphase.boundary import draw_curve, locate

SIZE, WIDTH = 20, 0.025


@pytest.fixture(scope="module")
def curves():
    return jax.device_get(
        jax.jit(jax.vmap(partial(draw_curve, size=SIZE)))(jax.random.split(jax.random.key(0), 100))
    )


def locate_all(x, y, count, centre, width):
    """In float32 and under vmap, with NaN in the masked slots."""
    mask = np.arange(SIZE) < count
    x, y = np.where(mask, x, np.nan).astype("f"), np.where(mask, y, np.nan).astype("f")
    prior = np.asarray(centre, "f"), np.float32(width)
    return jax.device_get(jax.vmap(locate, (0, 0, None, (0, None)))(x, y, mask, prior))


@pytest.mark.parametrize(
    ("count", "bias", "width", "error", "holds", "conflicts"),
    [
        (10, None, WIDTH, 0.023, 0.8, (0, 0.15)),
        (10, 3.5, WIDTH, 0.07, 0.8, (0, 1)),
        (10, 0, 0, 0.068, 0.8, (0, 0)),
        (20, 11, WIDTH, 0.07, 0.72, (0.75, 1)),
    ],
)
def test_accuracy_and_coverage(curves, count, bias, width, error, holds, conflicts):
    shift = curves.prior_error if bias is None else bias * np.sign(curves.prior_error)
    found = locate_all(curves.x, curves.y, count, curves.boundary + WIDTH * shift, width)
    low, high = found.interval.T
    assert np.abs(found.location - curves.boundary).mean() < error
    assert holds <= np.mean((low <= curves.boundary) & (curves.boundary <= high)) <= 0.975
    assert conflicts[0] <= found.prior_conflict.mean() <= conflicts[1]


def test_smooth_curves_raise_few_alarms(curves):
    random = np.random.default_rng(0)
    y = np.sin(random.uniform(2, 12, (100, 1)) * curves.x + random.uniform(0, 6, (100, 1)))
    found = locate_all(curves.x, y + 0.05 * random.normal(size=y.shape), 20, curves.boundary, 0)
    assert np.mean(found.probability > 0.9) <= 0.02


def test_kinks_are_placed_more_finely_than_the_gaps(curves):
    noise = 0.01 * np.random.default_rng(0).normal(size=curves.x.shape)
    found = locate_all(
        curves.x, 2 * np.minimum(curves.x, curves.boundary[:, None]) + noise, 20, curves.boundary, 0
    )
    assert np.abs(found.location - curves.boundary).mean() < 0.01
    assert np.median(found.kink) > 0.8


def test_units_and_direction_do_not_matter(curves):
    plain = locate_all(curves.x, curves.y, 20, curves.boundary, 0)
    turned = locate_all(1 - curves.x, 300 - 1e3 * curves.y, 20, curves.boundary, 0)
    # The two ends of a ramp are equally strong, and either may lead.
    assert np.quantile(np.abs(plain.location - (1 - turned.location)), 0.85) < 3e-3
