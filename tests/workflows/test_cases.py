"""Tables that are easy to misread, each with its right result."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jaxphase import InputError, find_boundary, fit_boundaries, label_regions, map_phases
from jaxphase.samples.candidates import Campaign
from jaxphase.samples.labels import phases_of
from jaxphase.samples.limits import Constraints
from jaxphase.samples.order import row_order, standard_form
from jaxphase.tables import Columns, read_campaign

CASES = Path(__file__).parents[1] / "cases" / "tables"


def read(name, **options):
    samples, listed = read_campaign(CASES / name, None, Columns(**options))
    campaign = Campaign.of(samples, listed, Constraints())
    return campaign.samples, campaign.candidates(5)


def model_input(name, **options):
    """All that the model is given. Tables that agree in this get the same map and proposals."""
    samples, candidates = read(name, **options)
    space, (points, measured) = standard_form(
        samples.axes.space, candidates.points, samples.points[samples.measured]
    )
    labels = samples.labels[samples.measured].astype(str)
    order, rows = row_order(points), row_order(measured, labels)
    kinds = len(space.components), [name == space.temperature for name in space.conditions]
    return (
        kinds,
        points[order].tolist(),
        candidates.allowed[order].tolist(),
        measured[rows].tolist(),
        labels[rows].tolist(),
    )


@pytest.mark.parametrize(
    ("name", "clean"),
    [
        *(
            (f"{name}.csv", f"{name}-clean.csv")
            for name in (
                "gpa-cells",
                "trace",
                "shares",
                "not-measured",
                "dash-first-row",
                "oxygen-y",
                "chain-length-n",
            )
        ),
        ("celsius-cells.csv", "fe-ni-kelvin-clean.csv"),
        ("t-anneal.csv", "fe-ni-kelvin-clean.csv"),
        ("column-order.csv", "au-ag-ge-clean.csv"),
    ],
)
def test_a_table_reads_as_its_clean_twin(name, clean):
    assert model_input(name) == model_input(clean)


@pytest.mark.parametrize(
    "name",
    [
        "percent-format.xlsx",
        "merged-labels.xlsx",
        *(f"{own}.csv" for own in ("ss", "and", "slash", "mean-sd", "ring-above", "mac-roman", "gbk")),
    ],
)
def test_fe_ni_however_it_is_typed(name):
    found, clean = map_phases(CASES / name), map_phases(CASES / "fe-ni-clean.csv")
    pd.testing.assert_frame_equal(found.map, clean.map)
    pd.testing.assert_frame_equal(found.next, clean.next)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("thousands-dot.csv", "row 4.*1200 or 1.200"),
        ("ref-error.csv", "row 7.*#REF!"),
        ("comma-in-label.csv", "row 6.*5 under 4"),
        ("pressure-p.csv", "phosphorus.*--conditions P"),
        ("nominal-and-eds.csv", "--components 'Au nominal.*--components 'Au EDS"),
    ],
)
def test_questions(name, message):
    with pytest.raises(InputError, match=message):
        map_phases(CASES / name)


def test_the_option_that_a_question_names_settles_it():
    samples, _ = read("nominal-and-eds.csv", components="Au EDS (at%),Ag EDS (at%),Ge EDS (at%)")
    assert samples.axes.space.components == ("Au", "Ag", "Ge") and samples.points[0, 0] == pytest.approx(
        0.902
    )
    assert read("pressure-p.csv", components="P,X")[0].axes.space.components == ("P", "X")


def test_a_pressure_temperature_map_has_no_two_phase_field():
    result = map_phases(CASES / "pressure-p.csv", conditions="P")
    assert set(result.map.phases) == set(result.labels) and not any("+" in name for name in result.fields)


@pytest.mark.parametrize(
    ("name", "measured", "fields"),
    [
        ("gamma.csv", 13, {"α", "α+Γ", "Γ", "γ"}),
        ("sodium.csv", 10, {"Na", "Na+Na2K", "Liquid+Na", "Liquid"}),
        ("trace.csv", 10, {"(Al)", "(Al)+Mg2Si"}),
        ("shares.csv", 10, {"(Al)", "(Al)+τ", "τ"}),
        ("not-measured.csv", 14, {"BCC", "BCC+FCC", "FCC"}),
    ],
)
def test_fields(name, measured, fields):
    samples, _ = read(name)
    assert (samples.measured.sum(), set(samples.labels) - {""}) == (measured, fields)


def test_a_plus_in_a_formula_stays_in_it():
    result = map_phases(CASES / "plus-in-formula.csv", step=["2", "T=20"])
    assert {phase for field in result.fields for phase in phases_of(field)} == {
        "Li1+xTi2-xO4",
        "Li2TiO3",
        "TiO2",
    }


def test_dilute_candidates_are_in_the_tables_percent():
    found, clean = (
        map_phases(CASES / "dilute.csv", CASES / f"dilute-candidates{own}.csv") for own in ("", "-clean")
    )
    assert (found.map.phases == "HCP").sum() == 13
    assert found.next.index.equals(clean.next.index) and found.map.phases.equals(clean.map.phases)


def test_amounts_in_percent_that_sum_to_one_have_a_balance():
    np.testing.assert_allclose(read("wt-sum-one.csv")[0].points[:, 2], 0.99)
    assert model_input("wt-sum-one.csv") == model_input("wt-sum-one.csv", components="Al,Mg,Si")


@pytest.mark.parametrize(("name", "options"), [("nimo-phase.csv", {}), ("nimo.csv", {"phase": "objective"})])
def test_nimo_takes_every_column(name, options):
    assert read(name, nimo=True, **options)[0].axes.columns == ("Zn", None, "time", "pH")
    assert model_input(name, nimo=True, **options) == model_input("nimo.csv", nimo=True)


def test_oxides_are_parts_of_a_whole():
    np.testing.assert_allclose(read("oxides-time.csv")[1].frame.sum(axis=1), 100)
    assert read("oxides-time.csv")[0].reading.having("not modelled") == ["time (h)"]
    assert read("two-mol-percent.csv")[1].frame.sum(axis=1).max() == pytest.approx(100)


def test_ratios():
    assert "molar ratio" in read("ratios.csv")[0].reading.notes[0]
    np.testing.assert_allclose(read("ratios-stated.csv")[0].points[0], [1 / 6, 1 / 3, 1 / 2])


def test_axes_that_span_decades():
    result = map_phases(CASES / "decades.csv")
    for column in ("surfactant (mM)", "salt (mM)"):
        assert np.histogram(np.log10(result.map[column].unique()), np.arange(-2, 3))[0].min() >= 5
    assert result.next["surfactant (mM)"].between(0.02, 1).all() and result.repeat.empty
    axes = result.plot().axes[0]
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert result.boundaries["surfactant (mM)"].between(0.01, 1).all()


def test_a_property_over_decades():
    dose = np.geomspace(1e-3, 100, 26)
    table = pd.DataFrame({"dose (mM)": dose, "signal": 0.1 * np.log10(dose) + (dose > 0.02)})
    found = fit_boundaries(table, "dose", "signal", prior="dose=30 µM,10")
    assert 0.0158 < found.interval[0] < found.interval[1] < 0.0252 and not found.prior_conflict
    assert 0.0158 < found.next["dose (mM)"].iloc[0] < 0.0252 and found.plot().axes[0].get_xscale() == "log"
    assert found.predict(pd.DataFrame({"dose (M)": [1e-3]}))["predicted"].item() == pytest.approx(1, abs=0.02)
    assert find_boundary(dose, table.signal).location == pytest.approx(found.location, rel=0.1)
    assert (
        fit_boundaries(table, "dose", "signal", linear="dose").summary()["reading"]["columns"][0]["scale"]
        == "linear"
    )


def test_dilute_alloys_get_dilute_proposals():
    result = map_phases(CASES / "trace-clean.csv")
    assert 1.6 < result.map["Mg (wt%)"].max() <= 3 and "Mg (wt%) 0 to 2" in repr(result)


def test_proposals_keep_away_from_failed_samples():
    table = pd.read_csv(CASES / "failed.csv")
    failed, chosen = (
        rows.iloc[:, :2].to_numpy(float) for rows in (table[table.phases == "failed"], map_phases(table).next)
    )
    assert not (np.abs(chosen[:, None] - failed) <= [2, 20]).all(2).any()
    curve = pd.read_csv(CASES / "balance-clean.csv").astype({"HV": object})
    curve.loc[len(curve)] = [77, 23, "failed"]
    assert (fit_boundaries(curve, "Zn", "HV").next["Zn (at%)"] - 23).abs().min() > 1


@pytest.mark.parametrize(
    ("name", "clean", "x", "y", "options", "location"),
    [
        ("instrument.dat", "instrument-clean.csv", "Temperature", "Moment", {}, 122),
        ("same-header.csv", "instrument-clean.csv", "Temperature", "Moment", {}, 122),
        ("balance.csv", "balance-clean.csv", "Al,Zn", "HV", {}, 77.3),
        ("balance.csv", "balance-clean.csv", "Al", "HV", {}, 77.3),
        ("step-percent.csv", "step-percent.csv", "x_zn", "HV", {"step": "1%"}, 0.227),
    ],
)
def test_curves(name, clean, x, y, options, location):
    found = fit_boundaries(CASES / name, x, y, **options)
    assert found.boundaries[0].kind == "jump" and found.location == pytest.approx(location, rel=0.01)
    pd.testing.assert_frame_equal(
        found.next, fit_boundaries(CASES / clean, x, y, step=0.01 if options else None).next
    )
    assert not options or found.next["x_zn"].iloc[0] == 0.23


@pytest.mark.parametrize(
    ("name", "clean"),
    [
        ("export-pandat.txt", "export-pandat-clean.csv"),
        ("export-pycalphad.csv", "export-clean.csv"),
        ("export-thermo-calc.csv", "export-thermo-calc-clean.csv"),
        ("export-spaces.txt", "export-clean.csv"),
    ],
)
def test_exports(name, clean):
    found = label_regions(CASES / name).regions["region"]
    assert (len(found), found.nunique()) == (357, 6) and found.equals(
        label_regions(CASES / clean).regions["region"]
    )


def test_exports_of_factsage_and_of_pycalphads_own_table():
    clean, activities = (
        pd.read_csv(CASES / "export-clean.csv"),
        pd.read_csv(CASES / "export-pandat-clean.csv"),
    )
    factsage = activities.set_axis(["T(C)", "X(Cu)", "a-Ag_fcc(s)", "a-Cu_fcc(s)"], axis=1)
    factsage = factsage.assign(
        **{"T(C)": activities["T"] - 273.15, "P(atm)": 1, "a-Cu(liq)": activities.a_cu / 2}
    )
    assert label_regions(factsage).regions["region"].equals(label_regions(activities).regions["region"])
    stacked = clean.set_axis(["X_CU", "T", "AG", "CU"], axis=1).melt(
        ["T", "X_CU"], var_name="component", value_name="MU"
    )
    found = label_regions(stacked.assign(N=1.0, P=101325.0)).regions["region"]
    assert found.tolist() == 2 * label_regions(clean).regions["region"].tolist()
