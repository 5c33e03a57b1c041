import numpy as np
import pytest

from jaxphase.calphad.ordering import Ordering

BCC = """
ELEMENT VA VACUUM 0 0 0 !
ELEMENT AL BCC_A2 27 0 0 !
ELEMENT LI BCC_A2 7 0 0 !
PHASE BCC_A2 % 2 1 3 !
CONST BCC_A2 : AL LI : VA : !
PARAMETER G(BCC_A2,AL:VA;0) 298.15 0; 3000 N !
PARAMETER G(BCC_A2,LI:VA;0) 298.15 0; 3000 N !
PARAMETER L(BCC_A2,AL,LI:VA;0) 298.15 -40000; 3000 N !
TYPE_DEF D GES A_P_D BCC_4SL DIS_PART BCC_A2 !
PHASE BCC_4SL:B %D 5 .25 .25 .25 .25 3 !
CONST BCC_4SL : AL LI : AL LI : AL LI : AL LI : VA : !
PARAMETER G(BCC_4SL,AL:AL:AL:LI:VA;0) 298.15 -7000; 3000 N !
PARAMETER G(BCC_4SL,AL:LI:LI:LI:VA;0) 298.15 -7000; 3000 N !
PARAMETER G(BCC_4SL,AL:AL:LI:LI:VA;0) 298.15 -8000; 3000 N !
PARAMETER G(BCC_4SL,AL:LI:AL:LI:VA;0) 298.15 -10000; 3000 N !
"""


@pytest.mark.parametrize(
    ("name", "elements", "temperature", "expected"),
    [
        (
            "AuCu-98Sun-LB",
            "Au,Cu",
            400,
            {0.05: "FCC_A1", 0.27: "FCC_L12_AU3CU", 0.5: "FCC_L10", 0.6: "FCC_L10+FCC_L12", 0.75: "FCC_L12"},
        ),
        ("alnipt", "Ni,Pt", 600, {0.25: "FCC_L12", 0.5: "FCC_L10", 0.73: "FCC_L12_PT3NI"}),
        ("Al-Fe_sundman2009", "Fe,Al", 600, {0.05: "BCC_A2", 0.25: "BCC_D03", 0.45: "BCC_B2"}),
        ("alni_dupin_2001", "Ni,Al", 1000, {0.05: "FCC_A1", 0.25: "FCC_L12", 0.5: "BCC_B2"}),
        ("alnifcc4sl", "Ni,Al", 1000, {0: "FCC_A1", 0.25: "FCC_L12"}),
        ("MnTi-23Wal-3g", "Mn,Ti", 1000, {0: "CUB_A13"}),
    ],
)
def test_each_ordering_has_its_own_name(installed, solve, name, elements, temperature, expected):
    found = solve(installed / f"{name}.tdb", elements, temperature, list(expected))
    assert found.labels.tolist() == list(expected.values())


def test_a_name_does_not_depend_on_the_order_of_the_elements(installed, solve):
    assert solve(installed / "AuCu-98Sun-LB.tdb", "Cu,Au", 400, [0.73]).labels.tolist() == ["FCC_L12_AU3CU"]


@pytest.mark.parametrize(
    ("lattice", "fractions", "symbol", "kind"),
    [
        ("BCC", (0.9, 0.9, 0.1, 0.1), "B2", None),
        ("BCC", (0.9, 0.1, 0.1, 0.9), "B32", None),
        ("BCC", (0.9, 0.9, 0.8, 0.1), "D03", (0, 1)),
        ("BCC", (0.9, 0.1, 0.1, 0.1), "D03", (1, 0)),
        ("BCC", (0.9, 0.1, 0.7, 0.3), "F43M", None),
        ("FCC", (0.9, 0.1, 0.9, 0.1), "L10", None),
        ("FCC", (0.1, 0.9, 0.1, 0.1), "L12", (1, 0)),
        ("FCC", (0.9, 0.9, 0.5, 0.1), "L1P", (0, 1)),
        ("HCP", (0.9, 0.9, 0.9, 0.1), "D019", (0, 1)),
    ],
)
def test_superstructures_of_four_sublattices(lattice, fractions, symbol, kind):
    sites = np.ravel([(y, 1 - y) for y in fractions])
    structure = Ordering((0.25,) * 4, ("A", "B"), lattice, ((0, 1, 2, 3),)).structure(sites)
    assert (structure.symbol, structure.kind) == (symbol, kind)


def test_every_bcc_superstructure_in_one_model(tmp_path, solve):
    (path := tmp_path / "bcc.tdb").write_text(BCC)
    found = solve(path, "Al,Li", 300, [0.04, 0.24, 0.36, 0.5, 0.76])
    assert found.labels.tolist() == ["BCC_A2", "BCC_D03", "BCC_F43M", "BCC_B32", "BCC_D03_LI3AL"]
