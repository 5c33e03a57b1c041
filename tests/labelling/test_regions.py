import jax
import numpy as np
import pytest

from jaxphase.geometry.lattice import simplex_lattice
from jaxphase.labelling import Grid, regions_from_potentials
from jaxphase.labelling.graph import Links, agglomerate


def saturated(x, limit):
    """An ideal liquid that precipitates each pure element beyond its `limit`: ln a, and which solids form."""
    solid = np.zeros(x.shape, bool)
    for _ in range(x.shape[1]):
        rest = np.maximum((x * ~solid).sum(1, keepdims=True), 1e-300)
        liquid = np.where(solid, limit, x * (1 - (limit * solid).sum(1, keepdims=True)) / rest)
        solid |= liquid > limit
    return np.log(np.where(x > 0, liquid, np.nan)), solid


@pytest.mark.parametrize("x64", [True, False])
def test_four_components_follow_the_phase_rule(x64):
    x = simplex_lattice(4, 30)
    x = x[(x > 0).all(1)]
    potentials, solid = saturated(x, np.array([0.283, 0.247, 0.217, 1.0]))
    grid = Grid(np.rint(x[:, :3] * 30).astype(int), thermal=False)
    with jax.enable_x64(x64):
        found = regions_from_potentials(grid, potentials, x, np.ones(len(x)))
    assert np.mean(found.counts == 1 + solid.sum(1)) > 0.95
    field = solid @ [1, 2, 4, 8]
    commonest = {region: np.bincount(field[found.region == region]).argmax() for region in set(found.region)}
    assert set(commonest.values()) == set(range(8))
    assert len(commonest) <= 10
    assert np.mean([commonest[region] for region in found.region] == field) > 0.95


def test_one_point_cannot_bridge_two_regions():
    region = np.array([0, 0, 0, 1, 2, 2, 2])
    links = Links(np.array([2, 3, 2]), np.array([3, 4, 4]), np.array([1.0, 0.9, -3.0]))
    merged = agglomerate(region, links)
    assert merged[3] == merged[0] != merged[4]
