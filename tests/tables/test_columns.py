import numpy as np
import pandas as pd
import pytest

from jaxphase import InputError
from jaxphase.tables import Columns, find_axes, read_campaign, read_table
from jaxphase.tables.headers import Kind, parse_header


def read_sheet(measured, pool=None, **options):
    return read_campaign(measured, pool, Columns(**options))


def table(**columns):
    return read_table(pd.DataFrame(columns))


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("AU", ("Au", "", Kind.ELEMENT)),
        ("x_au", ("Au", "at", Kind.ELEMENT)),
        ("X(AU)", ("Au", "at", Kind.ELEMENT)),
        ("W%(CU)", ("Cu", "wt%", Kind.ELEMENT)),
        ("x_PEO", ("PEO", "at", Kind.ELEMENT)),
        ("Au (at. %)", ("Au", "at%", Kind.ELEMENT)),
        ("Au wt%", ("Au", "wt%", Kind.ELEMENT)),
        ("wt% Au", ("Au", "wt%", Kind.ELEMENT)),
        ("Au (% w/w)", ("Au", "wt%", Kind.ELEMENT)),
        ("Au%", ("Au", "%", Kind.ELEMENT)),
        ("Au_mass_percent", ("Au", "wt%", Kind.ELEMENT)),
        ("Mole fraction of Au", ("Au", "at fraction", Kind.ELEMENT)),
        ("w_au", ("Au", "wt", Kind.ELEMENT)),
        ("W (at%)", ("W", "at%", Kind.ELEMENT)),
        ("B (wt ppm)", ("B", "wt ppm", Kind.ELEMENT)),
        ("Al_frac", ("Al", "fraction", Kind.ELEMENT)),
        ("Y₂O₃ / mol%", ("Y2O3", "at%", Kind.FORMULA)),
        ("Ca(OH)2", ("Ca(OH)2", "", Kind.FORMULA)),
        ("water (wt%)", ("water", "wt%", Kind.SUBSTANCE)),
        ("P", ("P", "", Kind.SYMBOL)),
        ("No", ("", "", Kind.SERIAL)),
        ("P (GPa)", ("", "GPa", Kind.PRESSURE)),
        ("P_kbar", ("", "kbar", Kind.PRESSURE)),
        ("NaCl (mM)", ("", "mM", Kind.OTHER)),
        ("C (µF)", ("", "µF", Kind.OTHER)),
        ("Au sd (at%)", ("", "at%", Kind.RESULT)),
        ("mu_au", ("", "", Kind.OTHER)),
    ],
)
def test_component_headers(header, expected):
    found = parse_header(header)
    assert (found.substance, found.unit, found.kind) == expected


def test_temperature_headers():
    degrees = {
        "T": "",
        "temperature": "",
        "T (°C)": "°C",
        "T_C": "°C",
        "Temp. [K]": "K",
        "T/degF": "°F",
        "T(C)": "°C",
    }
    degrees |= {
        "T_anneal": "",
        "Sintering temp (oC)": "°C",
        "Furnace (ºC)": "°C",
        "Temperature in K": "K",
        "T°C": "°C",
    }
    assert {name: (parse_header(name).kind, parse_header(name).unit) for name in degrees} == {
        name: (Kind.TEMPERATURE, unit) for name, unit in degrees.items()
    }
    others = [
        "Tc",
        "Ti",
        "time",
        "T (MPa)",
        "t (h)",
        "T_c (K)",
        "Tm (°C)",
        "Liquidus (°C)",
        "ΔT (K)",
        "Charge (C)",
        "Rate (K/s)",
    ]
    assert [name for name in others if parse_header(name).kind is Kind.TEMPERATURE] == []


@pytest.mark.parametrize(
    ("columns", "components", "conditions"),
    [
        ({"C": [0.2, 1.5], "T": [900, 1000]}, ("C", "balance"), ("T",)),
        (
            {"Cr": [18, 25], "Ni": [8, 20], "N": [0.1, 0.3], "V": [1, 0]},
            ("Cr", "Ni", "N", "V", "balance"),
            (),
        ),
        ({"P": [200, 900], "T": [300, 400]}, (), ("P", "T")),
        ({"P": ["1 GPa", "500 MPa"], "Ni": [5, 9]}, ("Ni", "balance"), ("P",)),
        ({"Ni (at%)": [5, 9], "Pressure (GPa)": [1, 2]}, ("Ni", "balance"), ("Pressure (GPa)",)),
        ({"Fe": [100, 100], "T": [300, 900], "P (GPa)": [1, 2]}, (), ("T", "P (GPa)")),
        ({"NaCl": [20, 60, 50], "KCl": [80, 40, 50], "time": [1, 2, 3]}, ("NaCl", "KCl"), ()),
        ({"NaCl": [20, 600], "T": [300, 320]}, (), ("NaCl", "T")),
        ({"water (wt%)": [20, 60], "oil (wt%)": [50, 10]}, ("water", "oil", "balance"), ()),
        (
            {"Mg (wt%)": [1, 2], "Si (wt%)": [1, 3], "Mg2Si (wt%)": [1, 2], "Ferrite (vol%)": [4, 9]},
            ("Mg", "Si", "balance"),
            (),
        ),
        ({"Al (wt%)": [90, 80], "SiC (wt%)": [10, 20]}, ("Al", "SiC"), ()),
        ({"Ni": [5, 9], "T (K)": [773.15, 873.15], "T (°C)": [500, 600]}, ("Ni", "balance"), ("T (K)",)),
        ({"Ni": [5, 9], "T": [700, 800], "t": [1, 2], "Tm (K)": [1700, 1800]}, ("Ni", "balance"), ("T",)),
        ({"salt": [5, 9], "pH": [7, 8], "hardness": [1, 2]}, (), ("salt", "pH")),
    ],
)
def test_header_unit_and_values_decide_together(columns, components, conditions):
    space = find_axes(table(**columns))[0].space
    assert (space.components, space.conditions) == (components, conditions)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"H": [0.5, 7], "T": [2, 40]}, "hydrogen or a magnetic field.*--conditions H"),
        ({"Ni (at%)": [5, 9], "P": [1, 20]}, "phosphorus or a pressure"),
        ({"Ni": [5, 9], "Ni (ICP)": [5.1, 8.8]}, "more than once.*--components"),
        ({"Ni": [5, 9], "T_anneal": [700, 800], "T_age": [400, 450]}, "both temperatures.*--conditions"),
        ({"Ni (at%)": ["5", "9 wt%"]}, "row 1.*cannot be converted"),
        ({"Ni": ["0.12", "30%"]}, "row 0.*has no unit"),
    ],
)
def test_a_guess_that_is_not_safe_is_a_question(columns, message):
    with pytest.raises(InputError, match=message):
        find_axes(table(**columns))


def test_the_phases_names_show_that_a_symbol_is_an_element():
    samples, _ = read_sheet(table(P=[5, 19], T=[900, 1100], phases=["FCC+Ni3P", "L"]))
    assert samples.axes.space.components == ("P", "balance")


def test_each_column_keeps_its_own_unit():
    axes, points = find_axes(
        table(**{"Cr (wt%)": [12, "500 ppm"], "B (ppm)": [20, 100], "time (h)": ["30 min", 2]}),
        conditions="time",
    )
    np.testing.assert_allclose(points, [[0.12, 2e-5, 0.87998, 0.5], [5e-4, 1e-4, 0.9994, 2]])
    assert axes.frame(points).to_numpy().tolist() == [[12, 20, 0.5], [0.05, 100, 2]]


def test_candidates_are_converted_to_the_tables_units():
    measured = table(
        **{"Pb (at%)": [50.0], "Sn (at%)": [50.0], "P (MPa)": [1.0], "T (K)": [400], "phase": ["a"]}
    )
    pool = table(**{"Sn (wt%)": [61.9], "Pb (wt%)": [38.1], "T (°F)": [361.4], "P (GPa)": [0.5]})
    samples, listed = read_sheet(measured, pool, conditions="P")
    np.testing.assert_allclose(
        listed.axes.translated(listed.points, samples.axes), [[0.261, 0.739, 500, 456.15]], atol=1e-3
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"), [([0.5, 4], [0.1, 0.9], 0.009), ([20, 80], [0.1, 0.9], 0.9)]
)
def test_candidates_with_no_unit_take_the_one_that_puts_them_among_the_samples(ours, theirs, expected):
    _, listed = read_sheet(table(Zn=ours, phase=["a", "b"]), table(Zn=theirs))
    assert listed.points[1, 0] == pytest.approx(expected)


def test_a_component_left_out_is_the_balance():
    axes, points = find_axes(table(Au=[10, 20, 50], Ag=[5, 80, 0]))
    assert (axes.space.components, axes.total) == (("Au", "Ag", "balance"), 100)
    np.testing.assert_allclose(points[:, 2], [0.85, 0, 0.5])
    axes, points = find_axes(table(x_cu=[0.25], mu_ag=[-1.0], mu_cu=[-2.0]))
    assert axes.space.components == ("Cu", "Ag")
    axes, points = find_axes(table(Au=[100, 0], Ag=[0, 100]), components="Ge,Au,Ag")
    np.testing.assert_allclose(points, [[0, 1, 0], [0, 0, 1]])


def test_sums_decide_which_columns_belong():
    amounts = {"A": [0.2, 0.5, 0.1], "B": [0.3, 0.1, 0.1], "C": [0.5, 0.4, 0.8]}
    assert find_axes(table(**amounts))[0].space.components == ("A", "B", "C")
    assert find_axes(table(Au=[0.2, 0.5], Ag=[0.8, 0.5], P=[3, 5]))[0].space.components == ("Au", "Ag")
    assert find_axes(table(x=[1, 2], y=[3, 5]))[0].space.conditions == ("x", "y")


def test_sums_near_the_total_are_scaled_and_said_so():
    samples, _ = read_sheet(table(Sn=[95.5, 94.5], Bi=[3, 4], T=[64.6, 70.3], phase=["a", "b"]), ignore="T")
    np.testing.assert_allclose(samples.points.sum(1), 1)
    assert "98.5" in samples.reading.notes[0]
    assert samples.axes.space.temperature is None


@pytest.mark.parametrize(
    "columns",
    [
        {"x_cu": [0.1, 0.5, 1.3, 0.7]},
        {"Au": [0.6, 0.7], "Ag": [0.5, 0.6], "Ge": [0.4, 0.3]},
        {"Au": [60, 70], "Ag": [50, 60]},
        {"Au": [10, 0.2], "Ag": [10, 0.1], "Ge": [80, 0.7]},
        {"Au wt%": [60, 70], "Ag at%": [40, 30]},
        {f"x_p{i}": [1 / 11] for i in range(11)},
    ],
)
def test_impossible_compositions_are_refused(columns):
    with pytest.raises(InputError):
        find_axes(table(**columns))


def test_weight_percent_converts_to_mole_fractions():
    axes, points = find_axes(table(**{"Sn wt%": [61.9], "T (°C)": [183]}), components="Pb,Sn")
    # The Pb-Sn eutectic.
    np.testing.assert_allclose(axes.molar(points), [[0.261, 0.739, 456.15]], atol=1e-3)
    assert axes.frame(points).iloc[0].to_dict() == {"Sn wt%": 61.9, "T (°C)": 183}


def test_candidates_may_differ_in_case_order_unit_and_balance():
    measured = table(**{"ag (at%)": [20.0], "AU (at%)": [70.0], "phase": ["a"]})
    sheet, pool = read_sheet(measured, pool=table(x_au=[0.7, 0.1], x_ag=[0.2, 0.1], x_ge=[0.1, 0.8]))
    assert sheet.axes.space == pool.axes.space
    np.testing.assert_allclose(sheet.points[0], pool.points[0])


@pytest.mark.parametrize(
    "candidates",
    [{"Cu": [0.5]}, {"Cu": [0.5], "T": [700]}, {"Cu wt%": [50], "T (°C)": [700]}, {"T (°C)": [700]}],
)
def test_candidates_on_other_axes_are_refused(candidates):
    with pytest.raises(InputError):
        read_sheet(table(**{"Cu": [0.2], "T (°C)": [700], "phase": ["a"]}), pool=table(**candidates))


def test_a_misspelt_or_foreign_component_is_no_balance():
    measured = table(Au=[10], Ag=[10], Ge=[80], phase=["a"])
    with pytest.raises(InputError, match="no column 'Gx'"):
        read_sheet(measured, components="Au,Ag,Gx")
    with pytest.raises(InputError, match="Cu and Ge"):
        read_sheet(measured, pool=table(Au=[10], Ag=[10], Cu=[80]))


def test_a_named_condition_can_be_the_temperature():
    name = "Annealing temperature (°C)"
    axes, points = find_axes(table(Cu=[0.5], **{name: [500]}), conditions="annealing temperature")
    assert (axes.space.temperature, points[0, -1]) == (name, 773.15)


def test_plain_axes_with_notes_and_a_row_of_any_units(tmp_path):
    (tmp_path / "lab.csv").write_text(
        "run,salt,time,phase,notes,spare\n-,mM,min,-,,\n1,5,60,a,ok,\n2,9,30,b,,\n"
    )
    sheet, _ = read_sheet(read_table(tmp_path / "lab.csv"))
    assert sheet.axes.space.conditions == ("salt (mM)", "time (min)")
    assert sheet.points.tolist() == [[5, 60], [9, 30]]


def test_candidates_that_lack_a_solute_are_refused():
    measured = table(Mg=[1, 8, 15], Zn=[2, 6, 12], phase=["a", "a", "b"])
    with pytest.raises(InputError, match="same components"):
        read_sheet(measured, pool=table(Zn=[3, 9]))


def test_a_header_with_a_sample_column_and_no_rows(tmp_path):
    (tmp_path / "lab.csv").write_text("sample,Si (wt%),phases\n")
    sheet, _ = read_sheet(tmp_path / "lab.csv")
    assert sheet.points.shape == (0, 2)
