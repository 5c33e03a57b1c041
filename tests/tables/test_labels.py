import numpy as np
import pandas as pd
import pytest

from jaxphase import InputError
from jaxphase.samples.labels import join_phases, phases_of
from jaxphase.tables import Columns, read_campaign


def read(source, **options):
    return read_campaign(source, None, Columns(**options))[0]


def labels(typed):
    samples = read(
        pd.DataFrame({"Cu (at%)": np.linspace(1, 99, len(typed)), "phase": pd.Series(typed, dtype=object)})
    )
    return np.where(np.isin(samples.status, ["pending", "failed"]), samples.status, samples.labels).tolist()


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
        (["γ", "Γ", "δ", "Δ", "α", "alpha", "α"], ["γ", "Γ", "δ", "Δ", "α", "α", "α"]),
        (
            ["Co", "CO", "SiO2", "SIO2", "SiO2", "T", "t", "L", "l", "L"],
            ["Co", "CO", *["SiO2"] * 3, "T", "t", *"LLL"],
        ),
        (
            ["Na", "Nd", "n.d.", "N/A", "not yet measured", "TBD", "running"],
            ["Na", "Nd", "", "", "", "", "pending"],
        ),
        (["UO2+x", "U4O9+UO2+x", "La2NiO4+δ + NiO"], ["UO2+x", "U4O9 + UO2+x", "La2NiO4+δ + NiO"]),
        (["TiO2+δ", "δ", "Cu6Sn5+δ"], ["TiO2 + δ", "δ", "Cu6Sn5+δ"]),
        (
            ["Fe3+", "Fe2+ + Fe3O4", "Fe³⁺(aq)", "FCC+", "Mg2Si+(Al)"],
            ["Fe3+", "Fe2+ + Fe3O4", "Fe3+(aq)", "FCC", "(Al)+Mg2Si"],
        ),
        (
            [
                "FCC+σ",
                "FCC + traces of σ",
                "FCC (major), σ (minor)",
                "FCC with some σ",
                "FCC (+ σ)",
                "FCC + σ?",
            ],
            ["FCC+σ"] * 6,
        ),
        (
            [
                "FCC+σ",
                "FCC/σ",
                "FCC σ",
                "FCC | σ",
                "FCC\nσ",
                "FCC - σ",
                "95 wt% FCC; 5 wt% σ",
                "FCC 99.5% + σ <1%",
            ],
            ["FCC+σ"] * 8,
        ),
        (
            ["(Al)", "Al ss", "(Al)ss", "Al (solid solution)", "(Al) only", "(Al) 100% + Si 0%", "(Al)"],
            ["(Al)"] * 7,
        ),
        (
            ["γ/γ'", "O/W", "W/O", "I4/mmm", "C2/c", "Ice Ih", "primary α + α"],
            ["γ+γ'", "O/W", "W/O", "I4/mmm", "C2/c", "Ice Ih", "α"],
        ),
    ],
)
def test_one_spelling_for_each_field(typed, expected):
    assert labels(typed) == expected
    assert labels(typed[::-1]) == expected[::-1]
    assert all(join_phases(phases_of(label)) == label for label in expected)


@pytest.mark.parametrize(
    "typed",
    [
        np.linspace(0.1, 0.9, 30),
        [f"p{i}" for i in range(300)],
        [-1, -1, -1, 0, 1],
        ["a", "#VALUE!"],
        ["a", "a+#NAME?"],
        ["a", "#BEZUG!"],
        ["a", "Err:502"],
        ["Na", "NA"],
        ["L", "L ->"],
    ],
)
def test_what_cannot_be_fields_is_refused(typed):
    with pytest.raises(InputError):
        labels(typed)


def test_aiphad_and_nimo_tables():
    nimo = read(pd.DataFrame({"Cu": [1, 2, 3], "time": [5, 9, 7], "result": [0, None, 1]}))
    assert (nimo.reading.having("label"), nimo.axes.space.conditions) == (["result"], ("time",))
    aiphad = read(pd.DataFrame({"objective": ["a", None], "x": [1, 2], "y": [5, 9]}))
    assert aiphad.axes.space.conditions == ("x", "y")


def test_a_phase_with_its_share_continues_the_row_above(tmp_path):
    (tmp_path / "oxides.csv").write_text("La,Ce,phase\n50,50,Fm-3m(95%)\n,,P321 (5%)\n0,100,Fm-3m(100%)\n")
    sheet = read(tmp_path / "oxides.csv")
    assert sheet.labels.tolist() == ["Fm-3m+P321", "Fm-3m"]
    assert (sheet.phases.sample.tolist(), sheet.phases.fraction.tolist()) == ([0, 0, 1], [0.95, 0.05, 1])


def test_rows_of_one_sample_are_gathered_with_what_they_say_of_its_phases(tmp_path):
    (tmp_path / "lab.csv").write_text(
        "sample,Al (at%),Mg (at%),Zn (at%),phase,fraction,phase_Al,phase_Mg,phase_Zn\n"
        "A1,60,20,20,FCC,0.45,96.0,2.6,1.4\nA1,60,20,20,TAU,0.55,30.5,34.2,35.3\n"
        "couple-7,,,,FCC,,93.1,1.5,5.4\ncouple-7,,,,MgZn2,,8.0,33.3,58.7\nA3,10,80,10,HCP + Liquid,,,,\n"
        "A4,50,0,50,FCC,0.5,80,0,20\n,,,,FCC,0.5,20,0,80\n"
    )
    samples = read(tmp_path / "lab.csv")
    assert samples.labels.tolist() == ["FCC+TAU", "FCC+MgZn2", "HCP+Liquid", "FCC+FCC"]
    assert samples.phases.sample.tolist() == [0, 0, 1, 1, 3, 3]
    np.testing.assert_allclose(samples.phases.composition[1], [0.305, 0.342, 0.353])
    assert not samples.reading.left_out


def test_phases_side_by_side_are_one_label():
    table = pd.DataFrame(
        {"Cu": [0.1, 0.2, 0.3], "Phase 1": ["FCC", "FCC", None], "Phase 2": ["-", "θ", None]}
    )
    assert read(table).labels.tolist() == ["FCC", "FCC+θ", ""]


def test_real_tables(shared):
    def lab(name, **options):
        return read(shared / "measured/lab-tables" / name, **options)

    oxides = lab("chemical_composition_table.csv", phase="crystal structure")
    assert oxides.points.shape == (106, 5)
    np.testing.assert_allclose(oxides.points[5], [0.49, 0.51, 0, 0, 0])
    assert oxides.labels[7] == "Fm-3m+P321"
    assert set(lab("GFA_FeTiNb.csv", phase="is_glass").labels) == {"0", "0.5"}
    assert lab("lys100_asp250_starting_experiments.csv").points.shape == (47, 3)
    polymers = lab("raw_PISA_Armes_master.csv", phase="Morphology", conditions="Core DP,Concentration")
    assert (len(polymers.points), np.count_nonzero(polymers.labels == "S+W")) == (633, 54)
    with pytest.raises(InputError, match="jaxphase boundary"):
        lab("solder.csv")
