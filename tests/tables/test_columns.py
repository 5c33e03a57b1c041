import numpy as np
import pandas as pd
import pytest

from jaxphase import InputError
from jaxphase.tables import find_axes, headers, read_table
from jaxphase.tables.campaign import coincide, read_sheet


def table(**columns):
    return read_table(pd.DataFrame(columns))


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("AU", ("Au", "", True)),
        ("x_au", ("Au", "", True)),
        ("X(AU)", ("Au", "", True)),
        ("x_PEO", ("PEO", "", True)),
        ("Au (at. %)", ("Au", "at%", True)),
        ("Au wt%", ("Au", "wt%", True)),
        ("wt% Au", ("Au", "wt%", True)),
        ("Au_mass_percent", ("Au", "wt%", True)),
        ("w_au", ("Au", "wt", True)),
        ("W (at%)", ("W", "at%", True)),
        ("Al_frac", ("Al", "fraction", True)),
        ("No", ("No", "", False)),
        ("P (GPa)", ("P (GPa)", "", False)),
        ("mu_au", ("mu_au", "", False)),
    ],
)
def test_component_headers(header, expected):
    assert headers.component_of(header) == expected


def test_temperature_headers():
    names = [
        "T",
        "temperature",
        "T (°C)",
        "T_C",
        "Temp. [K]",
        "T/degF",
        "Tc",
        "Ti",
        "time",
        "T (MPa)",
        "t (h)",
    ]
    assert [headers.temperature_unit(name) for name in names] == ["", "", "C", "C", "K", "F"] + [None] * 5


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
    axes, points = find_axes(table(Sn=[95.5, 94.5], Bi=[3, 4], T=[64.6, 70.3]), ignore="T")
    np.testing.assert_allclose(points.sum(1), 1)
    assert "98.5" in axes.notes[0]
    assert axes.space.temperature is None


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


def test_coincide_agrees_with_comparing_every_pair():
    random = np.random.default_rng(0)
    candidates = random.integers(1, 13, (400, 3)) / [12, 12, 0.01]
    typed = candidates[:30].round(4)
    same = (np.abs(candidates[:, None] - candidates) < 1e-9).all(-1)
    expected = same[:, :30].any(1) | np.tril(same, -1).any(1)
    np.testing.assert_array_equal(coincide(candidates, typed), expected)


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
