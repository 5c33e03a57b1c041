import warnings

import numpy as np
import pytest

from jaxphase.calphad import UNRESOLVED, read_database, select_system
from jaxphase.calphad.descent import descend
from jaxphase.calphad.surface import Surface

pycalphad = pytest.importorskip("pycalphad")


def test_a_narrow_charged_phase_is_found(shared, solve):
    found = solve(shared / "wild" / "OU.TDB", "U,O", 2000, [0.7])
    assert found.labels.tolist() == ["C1_MO2+U3O8_S4"]
    without = solve(shared / "wild" / "OU.TDB", "U,O", 2000, [0.7], exclude=["C1_MO2"])
    assert (without.potentials - found.potentials) @ [0.3, 0.7] == pytest.approx(13, abs=1)


def test_a_gap_with_both_sides_near_one_element_is_found(shared, solve):
    phases = ["HCP_A3", "BCC_A2", "FCC_A1", "LIQUID"]
    path = shared / "wild" / "COST507.tdb"
    found = solve(path, "Al,Cu,Zn", 700, [[1 / 4, 2 / 3]], include=phases)
    assert _greatest_force(path, "Al,Cu,Zn", phases, 700, found.potentials) < 0.05


@pytest.mark.parametrize(
    ("name", "elements", "temperature"),
    [("Al-Fe_sundman2009", "Al,Fe", 500), ("AuCu-98Sun-LB", "Au,Cu", 350), ("TiO-17Yan", "O,Ti", 1000)],
)
def test_no_state_in_a_dense_sampling_lies_lower(installed, solve, name, elements, temperature):
    path = installed / f"{name}.tdb"
    found = solve(path, elements, temperature, np.linspace(0.35, 0.95, 31))
    phases = select_system(read_database(path), elements.split(",")).phases
    assert _greatest_force(path, elements, phases, temperature, found.potentials) < 0.05


def _greatest_force(path, elements, phases, temperature, potentials):
    components = [*elements.upper().split(","), "VA"]
    parsed = read_database(path).parsed
    with warnings.catch_warnings(action="ignore"):
        dense = pycalphad.calculate(parsed, components, list(phases), T=temperature, P=101325, pdens=3000)
    return np.nanmax(potentials @ dense.X.values[0, 0, 0].T - dense.GM.values.ravel())


def test_descent_leaves_a_disordered_saddle(installed):
    surface = Surface(select_system(read_database(installed / "alfe.tdb"), ["Al", "Fe"]), ("AL", "FE"))
    start = np.array([[0.4, 0.6, 0.4, 0.6, 1]])
    step = np.array([[1e-4, -1e-4, 1e-4, -1e-4, 0]])
    low, own, high = surface.values("B2_BCC", np.vstack([start - step, start, start + step]), 800)[1]
    plane = own + (high - low) / 2e-4 * np.array([0.6, -0.4])
    sites, forces = descend(surface, "B2_BCC", 800, start, plane)
    assert abs(sites[0, 0] - sites[0, 2]) > 0.5
    assert forces[0] > 500


def test_a_database_of_oxides_answers_only_on_them(installed, solve):
    found = solve(installed / "al2o3_nd2o3_zro2.tdb", "Nd,O", 2000, np.linspace(0, 1, 6))
    assert found.labels.tolist() == [UNRESOLVED] * 3 + ["ND2O3_A"] + [UNRESOLVED] * 2
    assert found.recomputed == 0
    assert np.isnan(found.potentials).all()
