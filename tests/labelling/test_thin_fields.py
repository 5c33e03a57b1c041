import numpy as np
import pandas as pd
import pytest

from jaxphase import equilibrium, label_regions
from jaxphase.geometry.lattice import simplex_lattice
from jaxphase.labelling import Grid, regions_from_potentials
from jaxphase.labelling.states import spans


def main_fields(region, field):
    """The commonest field in each point's region."""
    return pd.crosstab(np.asarray(region), np.asarray(field)).idxmax(axis=1)[np.asarray(region)].to_numpy()


@pytest.fixture(scope="module")
def al_mg_si(shared):
    pytest.importorskip("pycalphad")
    return equilibrium(shared / "wild" / "AlMgSi.tdb", "Al,Mg,Si", 840, step=0.02, workers=1).grid


def test_al_mg_si_keeps_the_fields_beside_its_thin_triangles_apart(al_mg_si):
    phases = al_mg_si["phases"]
    found = label_regions(al_mg_si.drop(columns="phases"), temperature=840).regions
    assert np.mean(main_fields(found["region"], phases) == phases) > 0.99
    assert np.mean(found["phase_count"] == phases.str.count(r"\+") + 1) > 0.99
    solid, liquid, both = (
        set(found["region"][phases == f"{name}+SI_DIAMOND_A4"])
        for name in ("FCC_A1", "LIQUID", "FCC_A1+LIQUID")
    )
    assert not (solid & liquid or solid & both or liquid & both)
    # Six of the twelve fields are in two pieces.
    assert found["region"].nunique() <= 17


def test_an_export_with_rounded_potentials(al_mg_si):
    found = label_regions(al_mg_si.drop(columns="phases").round(2), temperature=840).regions
    assert np.mean(main_fields(found["region"], al_mg_si["phases"]) == al_mg_si["phases"]) > 0.98
    assert found["region"].nunique() <= 18


@pytest.mark.parametrize("jump", [0.0, 0.002, 0.03])
def test_a_triangle_of_any_width_parts_two_fields(jump):
    """Pure C coexists with one of two solutions of A and B, whose gap is `jump` wide, or with just one."""
    x = simplex_lattice(3, 40)
    x = x[(x > 0).all(1)]
    share, low = x[:, 0] / x[:, :2].sum(1), 0.4137
    field = np.digitize(share, [low, low + jump]) * (jump > 0)
    logs = np.log([share, 1 - share]).T
    # The second solution is half as stiff as the first, and shares its tangent across the gap.
    tangent = np.log([low, 1 - low])
    second = tangent + (logs - np.log([low + jump, 1 - low - jump])) / 2
    potentials = np.choose(field[:, None], [logs, tangent, second])
    grid = Grid(np.rint(x[:, :2] * 40).astype(int), thermal=False)
    found = regions_from_potentials(grid, np.column_stack([potentials, 0 * share]), x, np.ones(len(x)))
    right = main_fields(found.region, field) == field
    assert right[field != 1].all()
    assert len(set(found.region)) == {0.0: 1, 0.002: 2, 0.03: 3}[jump]


def test_line_compounds_and_a_reaction_with_little_latent_heat():
    """Line compounds on grid points, of which the one at 0.5 transforms at 712 K and takes up 0.06 R."""
    sites = np.array([(i, j) for i in range(21) for j in range(21)])
    x, kelvin = sites[:, 0] / 20, 600 + 10.0 * sites[:, 1]
    nodes = np.array([0, 0.5, 0.75, 1])
    energy = np.array([0 * x, -900 - 0.06 * np.maximum(kelvin - 712, 0), -700 + 0 * x, 0 * x])
    energy -= 3 * kelvin * np.log(kelvin)
    left, each = np.minimum(nodes.searchsorted(x, "right") - 1, 2), np.arange(len(x))
    slope = (energy[left + 1, each] - energy[left, each]) / np.diff(nodes)[left]
    first = energy[left, each] - slope * nodes[left]
    fractions = np.column_stack([1 - x, x])
    potentials = np.where(fractions > 0, np.column_stack([first, first + slope]) / kelvin[:, None], np.nan)
    found = regions_from_potentials(Grid(sites, thermal=True), potentials, fractions, kelvin)
    compound = np.isin(x, nodes)
    field = 4 * left + 2 * compound + ((kelvin > 712) & (x > 0) & (x < 0.75)) + 20 * (x == 1)
    np.testing.assert_array_equal(found.counts, 2 - compound)
    np.testing.assert_array_equal(main_fields(found.region, field), field)
    assert len(set(found.region)) == len(set(field)) == 10


def test_the_span_of_a_state():
    sites = np.array([[0, 0], [2, 1], [4, 2], [5, 5], [5, 6], [7, 5], [9, 9]])
    state = np.array([0, 0, 0, 3, 3, 3, 6])
    assert spans(Grid(sites, thermal=False), state).tolist() == [1, 1, 1, 2, 2, 2, 0]
