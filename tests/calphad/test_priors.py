import numpy as np
import pandas as pd
import pytest

from jaxphase import InputError, fit_boundaries
from jaxphase.calphad import crossings, predictions
from jaxphase.calphad.crossings import Crossing, combine, find_crossings
from jaxphase.calphad.phase_matching import match_phases
from jaxphase.calphad.predictions import Prediction, Query, predict_labels
from jaxphase.data import example
from jaxphase.tables import find_axes, read_table
from jaxphase.tables.reader import read_section

pytest.importorskip("pycalphad")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXPHASE_CACHE", str(tmp_path / "cache"))


def table(**columns):
    return read_table(pd.DataFrame(columns))


def calculate_labels(path, axes, points, **options):
    return predict_labels(Query(path, **options), axes, points)


def database_priors(paths, rows, column, temperature, components, fixed, ignore=None):
    queries = [Query(path, temperature) for path in (paths if isinstance(paths, list) else [paths])]
    section, along = read_section(rows, rows.column(column), components, fixed, ignore)
    return crossings.database_priors(queries, section, column, along)


def test_weight_percent_and_celsius_are_converted_and_remembered(shared, monkeypatch):
    # The Ag-Cu eutectic is at 28 wt% (40 at%) Cu and 780 °C.
    axes, points = find_axes(table(**{"Cu (wt%)": [28, 28, 40, 2], "T (°C)": [795, 770, 795, 770]}))
    expected = ["LIQUID", "FCC_A1+FCC_A1", "FCC_A1+LIQUID", "FCC_A1"]
    assert calculate_labels((shared / "databases/ag-cu.tdb"), axes, points).labels.tolist() == expected
    monkeypatch.setattr(predictions, "read_database", None)
    assert (
        calculate_labels((shared / "databases/ag-cu.tdb"), axes, points[::-1]).labels.tolist()
        == expected[::-1]
    )


def test_an_edited_database_is_not_served_from_the_cache(shared, tmp_path):
    axes, points = find_axes(table(x_cu=[0.4], T=[1100]))
    (path := tmp_path / "db.tdb").write_text(text := (shared / "databases/ag-cu.tdb").read_text())
    assert calculate_labels(path, axes, points).labels[0] == "LIQUID"
    path.write_text(text + "\nDEFAULT_COMMAND REJECT_PHASE LIQUID !\n")
    assert "LIQUID" not in calculate_labels(path, axes, points).labels[0]


def test_what_a_database_cannot_know_is_asked_for(shared):
    axes, points = find_axes(table(x_au=[0.4]))
    with pytest.raises(InputError, match="--temperature"):
        calculate_labels((shared / "databases/ag-au-ge.tdb"), axes, points)
    with pytest.raises(InputError, match="--components Au,Ag"):
        calculate_labels((shared / "databases/ag-au-ge.tdb"), axes, points, temperature=800)


def test_two_databases_set_the_width(shared):
    section = table(**{"Ge (at%)": [0.5, 6, 20], "hv": [1, 2, 3]})
    options = {"temperature": 800, "components": "Ge,Ag", "fixed": "Au=10", "ignore": "hv"}
    paths = [(shared / "databases/ag-au-ge.tdb"), (shared / "databases/ag-au-ge-chevalier.tdb")]
    (one,), (other,) = (database_priors(path, section, "Ge", **options) for path in paths)
    (both,) = database_priors(paths, section, "Ge", **options)
    row = pd.read_csv(example("ag-au-ge-800K.csv")).query("x_au == 0.1 and phases == 'FCC_A1'")
    assert 0 < one.centre - 100 * row["x_ge"].max() < 1
    assert both.centre == pytest.approx((one.centre + other.centre) / 2)
    assert both.width == pytest.approx(max(abs(one.centre - other.centre) / 2**0.5, 0.195))


def test_crossings_skip_fields_of_no_width_and_pair_up():
    def labels(x):
        return np.select([x == 0, x < 0.5, x == 0.5, x < 0.8123], ["A", "A+C", "C", "C+B"], "B").astype(
            object
        )

    found = find_crossings(labels, 0, 1)
    assert [(c.below, c.above) for c in found] == [("A+C", "C+B"), ("C+B", "B")]
    np.testing.assert_allclose([c.location for c in found], [0.5, 0.8123], atol=2e-5)
    lone, pair = combine("x", {"a": found, "b": [Crossing(0.6123, "Q+R", "R")]}, 1.0)
    assert (lone.width, pair.centre, pair.width) == pytest.approx((0.1, 0.7123, 0.2 / 2**0.5), abs=1e-4)


def test_phase_names():
    theirs = ["FCC_A1+LIQUID", "FCC_L12", "DIAMOND_A4+THETA_AL2CU", "CUMG2", "HCP_A3+HCP_ZN", "SIGMA", ""]
    database = Prediction("db.tdb", np.array(theirs, object), {"Ge": "DIAMOND_A4"})
    ours = ["fcc+L", "L1₂", "(Ge)+θ", "Mg2Cu", "hcp", "odd", "mine"]
    matched = match_phases(database, ours, "mine=sigma")
    assert matched.calculated.tolist() == [*ours[:4], "HCP_A3+HCP_ZN", "mine", ""]
    assert matched.unmatched == ["hcp", "odd"]
    assert "HCP_A3 or HCP_ZN" in matched.notes[0]
    with pytest.raises(InputError, match="no one phase 'BCC'"):
        match_phases(database, ours, {"odd": "BCC"})


def test_two_names_for_one_phase_become_a_miscibility_gap():
    database = Prediction("db.tdb", np.array(["FCC_A1+FCC_A1"], object), {"Ag": "FCC_A1", "Cu": "FCC_A1"})
    matched = match_phases(database, ["(Ag)+(Cu)"])
    assert matched.measured.tolist() == matched.calculated.tolist() == ["FCC_A1+FCC_A1"]


def test_a_solvus_from_a_large_database(shared):
    (prior,) = database_priors(
        shared / "wild" / "mc_al_v2.032.pycalphad.tdb",
        table(**{"Mg (at%)": [0.1, 1.0]}),
        "Mg",
        temperature=773,
        components="Al,Mg",
        fixed={"Si": 0.6},
    )
    assert prior.centre == pytest.approx(0.606, abs=0.002)


def test_restore_reaches_the_database(shared, tmp_path):
    axes, points = find_axes(table(x_cu=[0.4], T=[1100]))
    text = (shared / "databases/ag-cu.tdb").read_text() + "\nDEFAULT_COMMAND REJECT_PHASE LIQUID !\n"
    (path := tmp_path / "db.tdb").write_text(text)
    assert calculate_labels(path, axes, points, restore="LIQUID").labels[0] == "LIQUID"
    rows = pd.DataFrame({"x_cu": [0.4] * 6, "T": np.linspace(1000, 1100, 6), "HV": [5, 5, 5, 1, 1, 1]})
    fit = fit_boundaries(rows, "T", "HV", database=path, restore="LIQUID")
    assert fit.settings["prior"]["T"][0][0] == pytest.approx(1054, abs=3)
