import jax
import numpy as np
import pytest
from scipy import ndimage

from jaxphase.labelling import boundary_sets, composite, sobel_gradient, sobel_regions
from jaxphase.labelling.sobel import PERCENTILES, choose_percentile, differentiate

CHANNELS = np.random.default_rng(0).normal(size=(3, 30, 40))


def test_gradient_and_percentiles_match_scipy_and_numpy():
    expected = np.array([np.hypot(*(ndimage.sobel(z, a, mode="nearest") for a in (0, 1))) for z in CHANNELS])
    inside = np.tri(30, 40, dtype=bool)
    with jax.enable_x64(True):
        np.testing.assert_allclose(sobel_gradient(CHANNELS), expected, rtol=1e-12)
        sets = np.asarray(boundary_sets(expected, inside, np.array([90.0])))[0]
    for found, gradient in zip(sets, expected, strict=True):
        np.testing.assert_array_equal(found, inside & (gradient >= np.percentile(gradient[inside], 90)))


def test_differences_and_composite():
    np.testing.assert_allclose(differentiate(np.array([0, 1, 4, 9, np.nan]))[:4], [1, 2, 4, 5])
    scaled = np.array([[[0.0, 5, 10]], [[3, 1, 1]]])
    np.testing.assert_allclose(composite(scaled, np.array([0.5, 0.5])), [[0.5, 0.25, 0.5]])


def test_the_union_finds_what_no_channel_shows_alone():
    rows, columns = np.indices((30, 40))
    channels, inside = np.stack([rows >= 12, columns >= 25]).astype(float), np.ones((30, 40), bool)
    assert len(np.unique(sobel_regions(channels[:1], inside).region)) == 2
    pairs = np.unique(
        [sobel_regions(channels, inside).region.ravel(), (channels[0] + 2 * channels[1]).ravel()], axis=1
    )
    assert pairs.shape[1] == len(set(pairs[0])) == 4


def test_the_percentile_is_stable_clean_and_near_90():
    assert (PERCENTILES[0], PERCENTILES[-1], len(PERCENTILES)) == (80, 98, 73)
    regions = np.select([PERCENTILES < 82, PERCENTILES < 87], [7, 6], 1)
    assert PERCENTILES[choose_percentile(PERCENTILES, regions, np.zeros(73))] == 86.75
    assert PERCENTILES[choose_percentile(PERCENTILES, regions, (PERCENTILES > 85).astype(int))] == 85


def test_the_sobel_gradient_is_differentiable_on_flat_ground():
    image = np.zeros((1, 5, 5), np.float32)
    image[0, 0, 0] = 1
    slope = jax.grad(lambda z: sobel_gradient(z).sum())(image)
    # The magnitude is homogeneous of degree one in the image.
    assert (slope * image).sum() == pytest.approx(sobel_gradient(image).sum())
