import numpy as np
import pandas as pd
import pytest

from jaxphase import InputError
from jaxphase.tables import read_table
from jaxphase.tables.campaign import read_sheet
from jaxphase.tables.labels import find_label_column, read_labels


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (["FCC+Liquid", "liquid + fcc", "Liquid, FCC "], ["FCC+Liquid"] * 3),
        (["FCC#1+FCC#2", "fcc + FCC", "FCC#2"], ["FCC+FCC", "FCC+FCC", "FCC"]),
        ([1, 1.0, "1.000", " 0.50", np.nan], ["1", "1", "1", "0.5", ""]),
        (
            ["Pending", "FAILED (crucible cracked)", "", None, "n/a", "-"],
            ["pending", "failed", "", "", "", ""],
        ),
        (["(Fe,Ni)3Al+B2", "P63/m", "none", "fail"], ["(Fe,Ni)3Al+B2", "P63/m", "none", "fail"]),
        (["Fm-3m (95.1%), P321(4,9%)", "γ+γ′", "γ' + γ", "γ'"], ["Fm-3m+P321", "γ+γ'", "γ+γ'", "γ'"]),
        (["+", "-"], ["plus", "minus"]),
    ],
)
def test_one_spelling_for_each_field(typed, expected):
    table = read_table(pd.DataFrame({"phase": pd.Series(typed, dtype=object)}))
    assert read_labels(table, "phase").tolist() == expected


@pytest.mark.parametrize(
    "typed", [np.linspace(0.1, 0.9, 30), [f"p{i}" for i in range(300)], [-1, -1, -1, 0, 1]]
)
def test_what_cannot_be_fields_is_refused(typed):
    with pytest.raises(InputError):
        read_labels(read_table(pd.DataFrame({"phase": typed})), "phase")


def test_aiphad_and_nimo_tables():
    nimo = read_table(pd.DataFrame({"Cu": [1, 2, 3], "time": [5, 9, 7], "result": [0, None, 1]}))
    assert find_label_column(nimo) == ("result", True)
    assert read_sheet(nimo)[0].axes.space.conditions == ("time",)
    aiphad = read_table(pd.DataFrame({"objective": ["a", None], "x": [1, 2], "y": [5, 9]}))
    assert read_sheet(aiphad)[0].axes.space.conditions == ("x", "y")


def test_a_phase_with_its_share_continues_the_row_above(tmp_path):
    (tmp_path / "oxides.csv").write_text("La,Ce,phase\n50,50,Fm-3m(95%)\n,,P321 (5%)\n0,100,Fm-3m(100%)\n")
    sheet, _ = read_sheet(read_table(tmp_path / "oxides.csv"))
    assert sheet.labels.tolist() == ["Fm-3m+P321", "Fm-3m"]


def test_real_tables(shared):
    def read(name, **options):
        return read_sheet(read_table(shared / "measured/lab-tables" / name), **options)[0]

    oxides = read("chemical_composition_table.csv", phase="crystal structure")
    assert oxides.points.shape == (106, 5)
    np.testing.assert_allclose(oxides.points[5], [0.49, 0.51, 0, 0, 0])
    assert oxides.labels[7] == "Fm-3m+P321"
    assert set(read("GFA_FeTiNb.csv", phase="is_glass").labels) == {"0", "0.5"}
    assert read("lys100_asp250_starting_experiments.csv").points.shape == (47, 3)
    polymers = read("raw_PISA_Armes_master.csv", phase="Morphology", conditions="Core DP,Concentration")
    assert (len(polymers.points), np.count_nonzero(polymers.labels == "S+W")) == (633, 54)
    with pytest.raises(InputError, match="jaxphase boundary"):
        read("solder.csv")
