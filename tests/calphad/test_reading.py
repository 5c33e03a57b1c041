import re

import numpy as np
import pytest

from jaxphase.calphad import UNRESOLVED, read_database, select_system
from jaxphase.errors import InputError

pytest.importorskip("pycalphad")

# Each oddity is one that MatCalc's open databases are known for.
MATCALC = """$ Möller \u2013 25 °C
A database for tests
ELEMENT VA VACUUM 0 0 0 !
ELEMENT C GRAPHITE 12 0 0 !
ELEMENT AL BCC_A2 2.7+01 0 0 !
ELEMENT NI\u00a0BCC_A2 58.7 0 0 !
REFERENCE_ELEMENT NI !
ATTACH_CONTRIBUTION BCC_B2 BCC_A2 ORDER_DISORDER !
ADD_COMPOSITION_SET BCC_A2 :AL:VA: !
CREATE_NEW_PHASE BCC_A2 :AL:VA: AL_RICH !
PARAMETER HMVA(BCC_A2,*;0) 273.00 +64200; 6000.00  N
REF:pov10 !
FUNCTION GBOND 273.00 -8000; 6000.00.00  N
REF:test koze10 !
PHASE BCC_A2 % 2 1 3 > The matrix.
Phase boundaries are approximate!
Use with care.
>> 6 !
CONST BCC_A2 : AL,NI% : C,VA : > >> 1 !
PARAMETER G(BCC_A2,AL:VA;0) 273.00 0; 6000.00  N
PARAMETER G(BCC_A2,NI:VA;0) 273.00 -100; 6000.00  N ; 6000.00  N
REF:Möller,11 !
PARAMETER G(BCC_A2,AL:C;0) 273.00 90000; 6000.00  N
REF:0
PARAMETER G(BCC_A2,NI:C;0) 273.00 90000; 6000.00  N !
PHASE BCC_B2 % 3 .5 .5 3 > Ordered. >> 5 !
CONST BCC_B2 : AL NI : AL NI : VA : !
PARAMETER G(BCC_B2;AL:NI:VA;0) 273.00 GBOND#; 6000.00  N !
PARAM G(BCC_B2,NI:AL:VA;0) 273.00 GBOND#; 6000.00  N !
PARAMETER SE(BCC_B2) 273.00 +0.1; 6000.00  N
REF:0 !
A00201-0    unary    A. Author, On the bcc phase (B2); see it!
                     Phase diagrams of Al-Ni, Vol. 15, 1991.
"""


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_matcalc_syntax_keeps_every_energy(tmp_path, solve, encoding):
    (path := tmp_path / "mc.tdb").write_bytes(MATCALC.replace("\n", "\r\n").encode(encoding))
    assert len(read_database(path).parsed.search(lambda _: True)) == 6
    found = solve(path, "Al,Ni", 300, [0.01, 0.5, 1])
    assert found.labels.tolist() == ["BCC_A2", "BCC_B2", "BCC_A2"]
    # Full order gains half of the bond energy over the random mixture.
    assert found.potentials[1].mean() == pytest.approx(-4050, abs=5)
    assert found.potentials[2, 1] == pytest.approx(-100)


def test_an_ordered_phase_dissolves_what_its_parent_does(tmp_path, solve):
    (path := tmp_path / "mc.tdb").write_text(MATCALC, "cp1252")
    assert solve(path, "Al,Ni,C", 300, [[0.49, 0.01]]).labels.tolist() == ["BCC_B2"]


def test_mc_al_with_its_own_commands(shared, tmp_path, solve):
    edited = (shared / "wild" / "mc_al_v2.032.pycalphad.tdb").read_text("utf-8")
    text = re.sub(r"(?m)^TYPE_DEFINITION \^.*|^LIST_OF_REFERENCES|^!\Z", "", edited)
    text = re.sub(r"(?m)^\$(REFERENCE_ELEMENT|ATTACH_CONTRIBUTION|ADD_COMPOSITION_SET)", r"\1", text)
    text = re.sub(r"(?m)^\$(PARAMETER (?:HMVA|SE)\(.*\n)\$", r"\1", text)
    (path := tmp_path / "mc_al.tdb").write_text(text, "cp1252", errors="replace")
    assert read_database(path).parsed.phases["GP_MAT"].model_hints["disordered_phase"] == "FCC_A1"
    assert solve(path, "Al,Mg", 600, [0.25]).labels.tolist() == ["BETA_AL3MG2+FCC_A1"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (MATCALC, "", "defines no phases"),
        (MATCALC, "x,y\n1,2\n", "line 1 is not valid"),
        ("PARAM G(BCC_B2,NI", "PARMETER G(BCC_B2,NI", "line 29 is not valid"),
        ("PARAMETER SE(BCC_B2)", "PARMETER G(BCC_B2,NI:NI:VA;0)", "line 30 is not valid"),
        ("G(BCC_A2,NI:C", "GG(BCC_A2,NI:C", "line 25 is not valid"),
        ("ADD_COMPOSITION_SET", "ADD_CONSTITUENT", "line 9 is not valid"),
        ("ORDER_DISORDER", "SOMETHING_NEW", "line 8 is not valid"),
        ("-8000", "\u20138000", "expression .*8000"),
        ("AL,NI%", "AL,XX", "names 'XX'"),
        ("CONST BCC_B2 : AL NI : AL NI : VA : !", "", "BCC_B2 .* 3 sublattices"),
    ],
    ids=range(10),
)
def test_what_could_change_an_energy_is_refused(tmp_path, old, new, message):
    (path := tmp_path / "bad.tdb").write_text(MATCALC.replace(old, new), "cp1252")
    with pytest.raises(InputError, match=message):
        read_database(path)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_database(tmp_path / "none.tdb")


@pytest.mark.parametrize(
    ("name", "elements", "temperature", "rest", "label"),
    [
        ("Kaye_Pd-Ru-Tc-Mo", "Mo,Ru", 2000, 0.3, "BCCN+RU3MO5_SOLID(S)"),
        ("2026-Dixon-Na-K-Cl-I", "Na,K,Cl", 600, (0.25, 0.5), "FM3M+FM3M"),
        ("2026-Dixon-Na-K-Cl-I", "Na,K,Cl", 1000, (0.25, 0.5), "MSCL"),
        ("Ocadiz-Flores", "Li,F", 1000, 0.75, "F2(G)+LIF_S1(S)"),
        ("Viitala", "Zn,Cl", 800, 0.5, "LIQUIDSOLN+ZN_SOLID(S)"),
        ("Shishin_Fe-Sb-O-S_slag", "Fe,O", 1800, 0.5, "SLAG-LIQ"),
        ("Shishin_Fe-Sb-O-S_slag", "Fe,O", 1800, 0.2, UNRESOLVED),
    ],
)
def test_chemsage_files(installed, solve, name, elements, temperature, rest, label):
    assert solve(installed / f"{name}.dat", elements, temperature, [rest]).labels.tolist() == [label]


def test_chemsage_phases_that_would_mislead_are_left_out(installed):
    system = select_system(read_database(installed / "Viitala.dat"), ["Zn", "Cl"])
    assert system.left_out == {
        "CUCL": "a phase whose charges pycalphad cannot read",
        "ZNCL2(S)": "a placeholder",
    }
    with pytest.raises(InputError, match="298.15 to"):
        system.check_temperatures(np.array([100.0]))


def test_a_chemsage_file_that_is_cut_short(installed, tmp_path):
    (path := tmp_path / "short.txt").write_text((installed / "Viitala.dat").read_text()[:2000])
    with pytest.raises(InputError, match="ChemSage file short.txt: it ends early"):
        read_database(path)
