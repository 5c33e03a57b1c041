import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq

from jaxphase.calphad import UNRESOLVED, cores, equilibrate, points, read_database, select_system
from jaxphase.calphad.solver import Isotherm
from jaxphase.errors import InputError

pytest.importorskip("pycalphad")

HEAD = """
ELEMENT VA VACUUM 0 0 0 !
ELEMENT AL FCC_A1 27 0 0 !
ELEMENT NI FCC_A1 58.7 0 0 !
TYPE_DEF % SEQ * !
PHASE FCC_A1 % 2 1 1 !
CONST FCC_A1 : AL NI : VA : !
PARAMETER G(FCC_A1,AL:VA;0) 298.15 0; 3000 N !
PARAMETER G(FCC_A1,NI:VA;0) 298.15 0; 3000 N !
"""
GAP = HEAD + "PARAMETER L(FCC_A1,AL,NI:VA;0) 298.15 20000; 3000 N !\n"
ORDERED = (
    HEAD
    + """
TYPE_DEF D GES A_P_D FCC_L10 DIS_PART FCC_A1 !
PHASE FCC_L10 %D 3 .5 .5 1 !
CONST FCC_L10 : AL NI : AL NI : VA : !
PARAMETER G(FCC_L10,AL:NI:VA;0) 298.15 -4000; 3000 N !
PARAMETER G(FCC_L10,NI:AL:VA;0) 298.15 -4000; 3000 N !
"""
)
COMPOUNDS = (
    HEAD
    + """
PHASE ALNI % 2 1 1 !
CONST ALNI : AL : NI : !
PARAMETER G(ALNI,AL:NI;0) 298.15 -30000; 3000 N !
PHASE GP % 2 3 1 > Metastable zones. >> 4 !
CONST GP : AL : NI : !
PARAMETER G(GP,AL:NI;0) 298.15 -90000; 3000 N !
PHASE GHOST % 2 1 3 !
CONST GHOST : AL : NI : !
PHASE OLD % 1 1 !
CONST OLD : AL : !
PARAMETER G(OLD,AL;0) 298.15 -500; 3000 N !
DEFAULT_COMMAND REJECT_PHASE OLD !
"""
)


@pytest.fixture
def system(tmp_path):
    def make(text, **options):
        (tmp_path / "toy.tdb").write_text(text)
        return select_system(read_database(tmp_path / "toy.tdb"), ["Ni", "Al"], **options)

    return make


def binary(*x):
    return np.column_stack([x, 1 - np.array(x)])


def test_a_regular_solution_has_its_closed_form_gap_and_potentials(system):
    rt = 8.3145 * 900
    edge = brentq(lambda x: rt * np.log(x / (1 - x)) + 20000 * (1 - 2 * x), 1e-6, 0.4)
    found = equilibrate(system(GAP), binary(0, edge - 1e-4, edge + 1e-4, 0.5), 900)
    assert found.labels.tolist() == ["FCC_A1", "FCC_A1", "FCC_A1+FCC_A1", "FCC_A1+FCC_A1"]
    x = edge - 1e-4
    expected = [rt * np.log(x) + 20000 * (1 - x) ** 2, rt * np.log(1 - x) + 20000 * x**2]
    np.testing.assert_allclose(found.potentials[1], expected, atol=0.01)
    np.testing.assert_array_equal(found.potentials[0], [np.nan, 0])


def test_an_ordered_phase_is_named_apart_from_its_parent(system):
    # Order is stable about the middle, where the two sublattices can differ most.
    found = equilibrate(system(ORDERED), binary(0, 0.1, 0.4, 0.5, 0.9), 400)
    assert found.labels.tolist() == ["FCC_A1", "FCC_A1", "FCC_L10", "FCC_L10", "FCC_A1"]


def test_default_phases_and_the_options_that_change_them(system):
    default = system(COMPOUNDS)
    assert default.phases == ("ALNI", "FCC_A1")
    assert default.left_out == {
        "GHOST": "a phase of another system",
        "GP": "metastable",
        "OLD": "rejected by the database",
    }
    assert equilibrate(default, binary(0.25, 0.5), 600).labels.tolist() == ["ALNI+FCC_A1", "ALNI"]
    assert equilibrate(system(COMPOUNDS, restore=["gp"]), binary(0.25), 600).labels.tolist() == ["GP"]
    assert system(COMPOUNDS, exclude=["alni"]).phases == ("FCC_A1",)
    assert system(COMPOUNDS, include=["GP", "FCC_A1"]).phases == ("FCC_A1", "GP")
    with pytest.raises(InputError, match="no phase 'FCC'.*FCC_A1"):
        system(COMPOUNDS, exclude=["FCC"])


def test_metastable_states_are_recomputed_and_hopeless_ones_marked(system, monkeypatch):
    gap, targets = system(GAP), binary(0.2, 0.5)
    surface = points.Surface(gap, ("AL", "NI"))
    blind = Isotherm(surface, 900, surface.evaluate([("FCC_A1", np.array([[0.2, 0.8, 1.0]]))], 900))
    trapped = blind._relax([blind._sampled(0, 1.0)], np.zeros(2), targets[0])
    states = [trapped, points._solve(gap, (("AL", "NI"), 900.0, targets[1:]))[0]]
    assert len(trapped.phases) == 1
    assert points.repair(surface, 900, surface.evaluate(surface.constitutions, 900), targets, states) == 1
    assert len(states[0].phases) == 2

    monkeypatch.setattr(Isotherm, "_relax", lambda *arguments: None)
    found = equilibrate(gap, binary(0.01, 0.5), 900)
    assert found.labels.tolist() == ["FCC_A1", "FCC_A1+FCC_A1"]
    assert found.potentials[0, 1] == pytest.approx(8.3145 * 900 * np.log(0.99) + 2, abs=0.5)

    monkeypatch.setattr(Isotherm, "_from_hull", lambda *arguments: None)
    assert equilibrate(gap, targets, 900).labels.tolist() == [UNRESOLVED] * 2


@pytest.mark.parametrize(("name", "database"), [("ag-au-ge-800K", "ag-au-ge"), ("cu-mg", "cu-mg")])
def test_reference_grids_are_reproduced(shared, name, database):
    grid = pd.read_csv(shared / "grids" / f"{name}.csv").query(
        "T == 900" if name == "cu-mg" else "index % 13 == 0"
    )
    elements = [column[3:] for column in grid if column.startswith("mu_")]
    fractions = grid.filter(like="x_").to_numpy() if len(elements) == 3 else binary(*(1 - grid["x_mg"]))
    chosen = select_system(read_database(shared / "databases" / f"{database}.tdb"), elements)
    found = equilibrate(chosen, fractions, grid.get("T", 800))
    assert found.labels.tolist() == grid["phases"].tolist()
    present = fractions > 1e-9
    np.testing.assert_allclose(
        found.potentials[present], grid.filter(like="mu_").to_numpy()[present], atol=0.1
    )


def test_other_processes_give_the_same_answer(monkeypatch):
    monkeypatch.setattr(cores, "_WORTH_SECONDS", 0.0)
    tasks = list(range(2000))
    shared = {}
    for index, result in cores.share(pow, 2, tasks, workers=2):
        shared[index] = result
        # Hold this process back until a helper has delivered from the far end.
        if 1999 not in shared:
            cores.time.sleep(0.01)
    assert shared == {index: 2**index for index in tasks}
    assert list(shared) != tasks


def test_compositions_that_no_chosen_phase_reaches_are_unresolved(system):
    found = equilibrate(system(COMPOUNDS, include=["ALNI", "GP"]), binary(0, 0.4, 0.9), 600)
    assert found.labels.tolist() == [UNRESOLVED, "ALNI+GP", UNRESOLVED]


def test_a_copy_of_the_disordered_parent_is_not_a_second_phase(system):
    copy = HEAD[HEAD.index("PHASE FCC_A1") :]
    twice = system(ORDERED.replace("FCC_A1", "A1_FCC") + copy)
    assert set(equilibrate(twice, binary(*np.linspace(0, 1, 11)), 2000).labels) == {"FCC_A1"}


def test_a_parent_competes_where_its_ordered_phase_cannot_form(system):
    text = ORDERED.replace(": AL NI : AL NI :", ": AL : AL :").split("PARAMETER G(FCC_L10")[0]
    text += "PHASE HOT % 1 1 !\nCONST HOT : AL NI : !\n"
    text += "".join(f"PARAMETER G(HOT,{element};0) 298.15 900; 3000 N !\n" for element in ("AL", "NI"))
    assert equilibrate(system(text), binary(0, 0.5, 1), 600).labels.tolist() == ["FCC_A1"] * 3


def test_only_functions_in_use_limit_the_temperature(system):
    text = HEAD + "FUNCTION GHSERAL 298.15 0; 1000 N !\nFUNCTION GOLD 298.15 GHSERAL#; 6000 N !\n"
    text += "PHASE OLD % 1 1 !\nCONST OLD : AL : !\nPARAMETER G(OLD,AL;0) 298.15 GOLD#; 3000 N !\n"
    assert system(text, include=["FCC_A1"]).temperature_range() == (298.15, 3000)
    with pytest.raises(InputError, match="1500 K is outside.*298.15 to 1000 K"):
        equilibrate(system(text, restore=["OLD"]), binary(0.5), 1500)
