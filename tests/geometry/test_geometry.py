from math import comb

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from jaxphase.geometry.coordinates import ZERO_REPLACEMENT, alr, equilateral, ilr
from jaxphase.geometry.distance import farthest_points, nearest
from jaxphase.geometry.lattice import simplex_lattice
from jaxphase.geometry.space import Space

FRACTIONS = np.random.default_rng(0).dirichlet([1, 1, 1], 20)


@pytest.mark.parametrize(("components", "divisions"), [(2, 7), (3, 10), (5, 4)])
def test_lattice_has_every_composition_once(components, divisions):
    points = simplex_lattice(components, divisions)
    assert len(np.unique(points, axis=0)) == len(points) == comb(divisions + components - 1, components - 1)
    np.testing.assert_allclose(points.sum(1), 1)


def test_equilateral_distances_are_the_papers():
    au, _, ge = FRACTIONS.T
    plane = np.column_stack([au + ge / 2, 3**0.5 / 2 * ge])
    np.testing.assert_allclose(pdist(equilateral(Space(("Au", "Ag", "Ge")), FRACTIONS)), pdist(plane))


def test_log_ratios():
    shifted = FRACTIONS + ZERO_REPLACEMENT
    np.testing.assert_allclose(np.exp(alr(FRACTIONS)), shifted[:, :2] / shifted[:, 2:])
    centred = np.log(shifted) - np.log(shifted).mean(1, keepdims=True)
    np.testing.assert_allclose(pdist(ilr(FRACTIONS)), pdist(centred))


def test_nearest_skips_absent_points():
    present = np.arange(8) % 2 == 1
    distance, index = nearest(FRACTIONS[8:], FRACTIONS[:8], present)
    expected = np.where(present, cdist(FRACTIONS[8:], FRACTIONS[:8]), np.inf)
    np.testing.assert_allclose(distance, expected.min(1), atol=1e-6)
    assert (index == expected.argmin(1)).all()


def test_farthest_points_run_out_without_repeats():
    points = np.array([[0.0], [0.1], [0.45], [1.0], [2.0]])
    picks = farthest_points(points, np.arange(5) < 4, np.full(5, np.inf), 6, first=0)
    assert picks.tolist() == [0, 3, 2, 1, -1, -1]
