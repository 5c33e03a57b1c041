"""Maps from tie-lines, formulas and borders, through the functions that users call."""

import json

import numpy as np
import pandas as pd
import pytest

from jaxphase import InputError, equilibrium, map_phases, simulate
from jaxphase.data import example
from jaxphase.geometry.lattice import simplex_lattice
from jaxphase.tables import Columns, read_campaign
from studies.oxides import COLUMNS, oxide_section

ELEMENTS = ["Al", "Mg", "Zn"]
AMOUNTS, OWN = [f"{e} (at%)" for e in ELEMENTS], [f"phase_{e}" for e in ELEMENTS]


@pytest.fixture(scope="module")
def truth():
    rows = pd.read_csv(example("al-mg-zn-700K-equilibria.csv"))
    grid = 100 * rows.groupby("sample")[["x_al", "x_mg", "x_zn"]].first().set_axis(AMOUNTS, axis=1)
    return grid, rows.groupby("sample")["phase"].agg(lambda own: "+".join(sorted(own))), rows


@pytest.fixture(scope="module")
def lab():
    return pd.read_csv(example("simulated-tie-lines.csv"))


@pytest.fixture(scope="module")
def section(lab, truth):
    return map_phases(lab, truth[0], espei=True, temperature=700)


def test_thirty_alloys_give_the_section_and_know_how_well(section, truth):
    right = (section.map["phases"] == truth[1]).mean()
    assert right > 0.92 and section.expected_accuracy == pytest.approx(right, abs=0.05)
    assert not len(section.repeat) and (section.next[AMOUNTS] < 100).all(axis=None)


def test_equilibria_add_up_and_match_the_map(section, truth):
    rows = section.equilibria
    held = rows[OWN].mul(rows["fraction"], axis=0).groupby(rows["sample"]).sum()
    np.testing.assert_allclose(held, truth[0], atol=0.3)
    assert (
        rows.groupby("sample")["phase"].agg(lambda own: "+".join(sorted(own))).equals(section.map["phases"])
    )
    assert not rows["phase_Mg"][rows["Mg (at%)"] == 0].any()
    assert (rows[[f"{name}_sd" for name in OWN]] >= 0).all(axis=None)


def test_triangles_and_limits_are_near_the_true_ones(section, truth):
    field, rows = "FCC_A1+LAVES_C14+LIQUID", truth[2]
    true = 100 * rows[rows["sample"] == truth[1].index[truth[1] == field][0]].filter(like="phase_x")
    found = section.invariants[section.invariants["phases"] == field]
    np.testing.assert_allclose(found[OWN], true, atol=1)
    assert (found["phase_Zn_high"] - found["phase_Zn_low"]).between(0.05, 3).all()
    limit = section.phases.set_index(["phase", "component"]).loc["FCC_A1", "Zn"]
    assert limit["max"] == pytest.approx(100 * rows["phase_x_zn"][rows["phase"] == "FCC_A1"].max(), abs=1.5)


def test_what_is_saved_reads_back(section, lab, tmp_path):
    names = {path.relative_to(tmp_path).as_posix() for path in section.save(tmp_path)}
    assert {"equilibria.csv", "phases.csv", "invariants.csv", "espei/AL-MG-ZN-ZPF.json"} <= names
    again = read_campaign(tmp_path / "equilibria.csv", None, Columns())[0]
    assert list(again.labels) == list(section.map["phases"])
    exported = read_campaign(tmp_path / "espei/AL-MG-ZN-ZPF.json", None, Columns())[0]
    np.testing.assert_allclose(exported.phases.composition, section.samples.phases.composition, atol=1e-6)
    assert json.loads((tmp_path / "espei/AL-MG-ZN-ZPF.json").read_text())["conditions"]["T"] == [700] * 30


def test_order_and_units_change_nothing(section, lab, truth):
    other = lab.sample(frac=1, random_state=0)[lab.columns[::-1]]
    other[AMOUNTS + OWN] /= 100
    other = other.rename(columns=lambda name: name.replace("(at%)", "(mole fraction)"))
    assert list(map_phases(other, truth[0]).next.index) == list(section.next.index)


def test_an_alloy_that_breaks_the_lever_rule_is_listed_and_bends_nothing(section, lab, truth):
    wrong = lab[lab["sample"] == "A06"].assign(sample="B1")
    wrong[AMOUNTS] = [70.0, 25.0, 5.0]
    found = map_phases(pd.concat([lab, wrong], ignore_index=True), truth[0])
    assert found.repeat["row"].tolist() == [len(lab)]
    assert (found.map["phases"] == truth[1]).mean() > (section.map["phases"] == truth[1]).mean() - 0.015


def test_a_known_edge_is_used_but_never_proposed_and_own_samples_overrule_it(lab, truth):
    rows = truth[2][truth[2]["x_zn"] == 0].drop(columns=["x_zn", "phase_x_zn"])
    edge = rows[rows["sample"].isin(rows["sample"].unique()[::4])].replace({"phase": {"LIQUID": "L"}})
    mistaken = lab[lab["sample"] == "A06"].replace({"phase": {"TAU": "PHI"}})
    found = map_phases(lab, truth[0], known=[edge, mistaken], batch=5)
    on_edge = truth[0]["Zn (at%)"] == 0
    assert (found.map["phases"] == truth[1])[on_edge].mean() > 0.88
    assert not found.candidates.allowed[on_edge].any()
    assert not any("PHI" in field for field in found.fields) and "overrule 1" in repr(found)


def test_twelve_labels_of_formulas_give_an_oxide_section():
    section = oxide_section(0)
    found = map_phases(example("simulated-oxides.csv"), section[COLUMNS])
    assert (found.map["phases"] == section["phases"]).mean() > 0.9
    inner = section[section["phases"] == "Y2BaCuO5+Y2Cu2O5+YBa2Cu3O7"].iloc[:1]
    assert map_phases(inner, section[COLUMNS]).map.set_index(COLUMNS)["phases"][0, 100, 0] == "Y2O3"


def test_labels_alone_keep_a_compound_off_an_edge_that_lacks_its_element():
    alloys = [
        (90, 5, 5, "FCC+MgZn2"),
        (50, 5, 45, "FCC+MgZn2"),
        (10, 3, 87, "MgZn2+Liquid"),
        (99, 0, 1, "FCC"),
    ]
    grid = pd.DataFrame(100 * simplex_lattice(3, 10), columns=AMOUNTS)
    found = map_phases(pd.DataFrame(alloys, columns=[*AMOUNTS, "phases"]), grid)
    has_compound = found.map["phases"].str.contains("MgZn2")
    assert has_compound.any() and not has_compound[grid["Mg (at%)"] == 0].any()
    assert found.equilibria.empty and "invariants" not in found.tables()


def test_thermal_analysis_gives_the_eutectic():
    found = map_phases(example("simulated-thermal-analysis.csv")).invariants
    (liquid,) = found[found["phase"] == "Liquid"].to_dict("records")
    # pbsn.tdb has it at 181.4 °C and 73.8 at% Sn. The alloys are 5 at% apart.
    assert (liquid["reaction"], liquid["phases"]) == ("eutectic", "(Pb)+(Sn)+Liquid")
    assert liquid["T (°C)"] == pytest.approx(181.4, abs=3) and liquid["phase_Sn"] == pytest.approx(
        73.8, abs=2
    )


def test_a_database_fills_in_what_few_alloys_leave_open(lab, truth):
    pytest.importorskip("pycalphad")
    few, grid = lab[lab["sample"].isin(["A06", "A07"])].replace({"phase": {"FCC_A1": "fcc"}}), truth[0][::9]
    found = map_phases(few, grid, database=example("COST507.tdb"), temperature=700)
    assert (found.map["phases"].str.replace("fcc", "FCC_A1") == truth[1][::9]).mean() > 0.8


def test_equilibrium_gives_the_phases_by_the_lever_rule():
    pytest.importorskip("pycalphad")
    rows = equilibrium(example("pbsn.tdb"), "Pb,Sn", 400, step=0.1, workers=1).equilibria
    held = (rows["fraction"] * rows["phase_x_sn"]).groupby(rows["sample"]).sum()
    np.testing.assert_allclose(held, np.linspace(0, 1, 11), atol=1e-5)


def test_a_simulation_measures_tie_lines_where_the_grid_has_them(truth):
    found = simulate(truth[2][truth[2]["sample"] % 3 == 0], budget=15, animation=False)
    assert found.curve["labels"].tolist() == [5, 10, 15] and found.curve["accuracy"].iloc[-1] > 0.7
    assert len(set(found.rehearsal.order[0])) == 15


def test_options_that_cannot_apply_are_refused(lab):
    with pytest.raises(InputError, match="--temperature"):
        map_phases(lab, espei=True)
    with pytest.raises(InputError, match="on a border"):
        map_phases(example("simulated-thermal-analysis.csv"), model="phases")
