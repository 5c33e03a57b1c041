from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from jax.errors import JaxRuntimeError

from jaxphase import InputError, map_phases, simulate
from jaxphase.geometry.lattice import simplex_lattice
from jaxphase.geometry.space import Space
from jaxphase.mapping import Learner
from jaxphase.mapping.rounds import map_samples
from jaxphase.samples.candidates import Candidates
from jaxphase.samples.record import Samples

COLUMNS = ["Au", "Ag", "Ge"]
GRID = pd.DataFrame((100 * simplex_lattice(3, 20)).round(), columns=COLUMNS).sample(frac=1, random_state=0)
GRID.index = [f"s{i}" for i in GRID.index]
TRUTH = GRID.assign(phases=np.select([GRID.Ge < 20, GRID.Ge < 60], ["FCC", "FCC+Liquid"], "Liquid"))
MEASURED = TRUTH[:14]


def test_the_result_is_the_methods_map_on_the_users_rows():
    result = map_phases(MEASURED, GRID.assign(cost=1))
    points = GRID.to_numpy() / 100
    samples = Samples.of(Space(tuple(COLUMNS)), points[:14], list(MEASURED.phases))
    alloys = replace(Candidates.of(points), allowed=points.max(1) < 1)
    direct = map_samples(samples, alloys, Learner.named())
    assert list(result.map) == [*COLUMNS, "cost", "phases", "probability", "uncertainty"]
    assert result.map.index.equals(GRID.index)
    assert result.map.phases.tolist() == [direct.fields[k] for k in direct.field]
    pd.testing.assert_frame_equal(result.next, result.map.iloc[direct.next])
    assert (result.map.phases == TRUTH.phases).mean() > 0.75


def test_labels_among_the_candidates_are_not_seen():
    pd.testing.assert_frame_equal(map_phases(MEASURED, TRUTH).map, map_phases(MEASURED, GRID).map)


def test_blank_rows_are_the_candidates_and_nimo_gets_their_positions():
    table = TRUTH.rename(columns={"phases": "objective"})
    table.iloc[14:, -1] = None
    result = map_phases(table, nimo=True)
    assert result.map.index.equals(GRID.index[14:])
    assert result.next.index.equals(map_phases(MEASURED, GRID).next.index)
    assert list(result.proposals) == ["actions", *COLUMNS]
    assert table.index[result.proposals.actions].equals(result.next.index)


@pytest.mark.parametrize("status", ["pending", "Failed"])
def test_pending_and_failed_rows_are_no_fields_and_are_not_proposed(status):
    first = map_phases(MEASURED, GRID).next[COLUMNS]
    result = map_phases(pd.concat([MEASURED, first.assign(phases=status)]), GRID)
    assert len(result.next) == 5
    assert not set(result.next.index) & set(first.index)
    assert status.lower() not in result.fields


@pytest.mark.parametrize("rows", [0, 1, 2])
def test_few_measurements(rows):
    result = map_phases(TRUTH[:rows], GRID)
    assert result.next.index.nunique() == 5
    assert result.map.notna().all(axis=None)
    assert not result.settled


@pytest.mark.parametrize("candidates", [GRID[:14], GRID[:0]])
def test_nothing_left_is_a_plain_answer(candidates, tmp_path):
    result = map_phases(MEASURED, candidates)
    assert (len(result.map), len(result.next)) == (len(candidates), 0)
    assert "nothing left to measure" in repr(result)
    result.save(tmp_path)
    assert (tmp_path / "next.csv").read_text() == "Au,Ag,Ge,phases,probability,uncertainty\n"


def test_proposals_keep_to_limits_and_steps():
    thirds = pd.DataFrame(100 * simplex_lattice(3, 21), columns=COLUMNS)
    for candidates in (None, thirds):
        chosen = map_phases(MEASURED, candidates, range={"ge": (10, 40)}, step=4).next[COLUMNS]
        assert len(chosen) == 5
        assert chosen.Ge.between(10, 40).all()
        assert (chosen % 4 == 0).all(axis=None)
        assert (chosen.sum(axis=1) == 100).all()


def test_one_furnace_temperature_in_the_users_units():
    table = pd.DataFrame({"Sn wt%": [5, 50, 95, 50], "T (°C)": [100, 300, 100, 100], "phase": [1, 2, 3, 4]})
    chosen = map_phases(table, same="T", step=["5", "T=20"]).next
    assert list(chosen)[:2] == ["Sn wt%", "T (°C)"]
    assert len(chosen) == 5
    (temperature,) = set(chosen["T (°C)"])
    assert temperature in range(100, 301, 20)


def test_a_wrong_label_is_listed_by_its_row():
    table = pd.concat([MEASURED[:11], *[MEASURED[:1]] * 3, MEASURED[:1].assign(phases="FCC+Liquid")])
    table.index = range(len(table))
    table.loc[14, "phases"] = next(label for label in MEASURED.phases if label != table.phases[0])
    assert map_phases(table, GRID).repeat["row"].tolist()[:1] == [14]


def test_users_text_stays_text(tmp_path):
    hostile = {"FCC": "=cmd()", "FCC+Liquid": "<script>x</script>", "Liquid": "$\\frac$"}
    result = map_phases(MEASURED.replace(hostile), GRID.assign(**{"@note": "<b>"}))
    result.save(tmp_path)
    for html in ((tmp_path / "report.html").read_text(encoding="utf-8"), result._repr_html_()):
        assert "<script>" not in html
        assert "data:image/png" in html
    assert "&lt;script&gt;" in (tmp_path / "report.html").read_text(encoding="utf-8")
    saved = pd.read_csv(tmp_path / "map.csv")
    assert "'@note" in saved
    assert "'=cmd()" in set(saved.phases)


def test_a_database_is_matched_and_its_disagreements_are_listed(shared):
    pytest.importorskip("pycalphad")
    table = pd.DataFrame(
        [[90, 10, 0, "fcc"], [75, 0, 25, "L"], [10, 80, 10, "L"], [0, 0, 100, "mystery"]],
        columns=[*COLUMNS, "phase"],
    )
    result = map_phases(table, GRID, database=shared / "databases/ag-au-ge.tdb", temperature=800)
    assert result.disagreements["row"].tolist() == [2, 3]
    assert result.disagreements["database"].tolist() == ["DIAMOND_A4+fcc", "DIAMOND_A4"]
    assert result.summary()["database"]["unmatched"] == ["mystery"]
    assert {"fcc+L", "DIAMOND_A4+L"} <= set(result.map.database)


@pytest.mark.parametrize(
    "options", [{"batch": 0}, {"batch": 2.5}, {"model": "svm"}, {"same": "T"}, {"phase_map": "a=b"}]
)
def test_bad_options(options):
    with pytest.raises(InputError):
        map_phases(MEASURED, GRID, **options)


def test_simulate_takes_regions_and_leaves_out_unresolved_rows(tmp_path):
    grid = TRUTH.assign(
        region=TRUTH.phases.factorize()[0], phases="unused", unresolved=np.arange(len(GRID)) < 3
    )
    result = simulate(grid, budget=16, initial=11)
    assert (len(result.samples), set(result.samples.labels)) == (len(GRID) - 3, {"0", "1", "2"})
    assert result.curve["labels"].tolist() == [11, 16]
    assert result.curve["accuracy"].iloc[-1] > 0.7
    assert {"curve.csv", "curve.png", "campaign.gif"} <= {path.name for path in result.save(tmp_path)}
    with pytest.raises(InputError, match="--budget"):
        simulate(grid, budget=500)


@pytest.mark.parametrize("option", ["model", "strategy", "phase", "phase_map", "database"])
@pytest.mark.parametrize("value", [np.array([1, 2]), pd.Index(["a", "b"]), "a\0b"])
def test_an_option_of_the_wrong_kind_is_an_input_error(option, value):
    with pytest.raises(InputError):
        map_phases(MEASURED, GRID, **{option: value})


@pytest.mark.parametrize("fault", [MemoryError(), JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")])
def test_running_out_of_memory_is_an_input_error(fault, monkeypatch):
    monkeypatch.setattr("jaxphase.mapping.rounds._round", Mock(side_effect=fault))
    with pytest.raises(InputError, match="not enough memory"):
        map_phases(MEASURED, GRID)
