import json
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from jaxphase import equilibrium
from jaxphase.cli import app
from jaxphase.data import example

pytest.importorskip("pycalphad")


@pytest.fixture
def run(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "db.tdb").write_bytes((shared / "databases/au-ni.tdb").read_bytes())
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_a_database_gives_a_grid_and_the_grid_its_regions(run, tmp_path):
    assert run("equilibrium db.tdb --components Au,Ni --temperature 700:1100:25 --out eq").exit_code == 0
    grid, reference = pd.read_csv("eq/grid.csv"), pd.read_csv(example("au-ni.csv"))
    assert grid.columns.tolist() == reference.columns.tolist()
    pd.testing.assert_frame_equal(grid.iloc[:, :3], reference.iloc[:, :3], check_dtype=False)
    assert json.loads((tmp_path / "eq/summary.json").read_text())["unresolved"] == 0

    assert "2 regions" in run("label eq/grid.csv --out la").output
    regions = pd.read_csv("la/regions.csv")
    pd.testing.assert_frame_equal(regions[grid.columns], grid)
    assert (regions["phase_count"] == grid["phases"].str.count("FCC")).mean() > 0.995
    assert run("label eq/grid.csv --method sobel --out so").exit_code == 0
    drawn = {path.stem for path in (tmp_path / "so").glob("*.png")}
    assert drawn == {"regions", "union", "channel-1", "channel-2"}


def test_a_section_with_a_fixed_element_and_celsius(shared):
    grid = equilibrium(
        shared / "databases/ag-au-ge.tdb", "Au,Ag", "500:600C:100", fixed="Ge=10%", step=0.3
    ).grid
    assert grid.columns[:5].tolist() == ["x_au", "x_ag", "x_ge", "T", "phases"]
    assert set(grid["x_ge"]) == {0.1}
    assert grid["T"].tolist() == [773.15] * 4 + [873.15] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--components Au,Fe --temperature 800", "no element Fe"),
        ("--components Au,Ni --temperature 9000", "outside the range"),
        ("--components Au,Ni --temperature 100", "outside the range"),
        ("--components Au,Ni --temperature hot", "not a temperature"),
        ("--components Au,Ni --temperature 900:800:10", "not a range"),
        ("--components Au --temperature 800", "at least two"),
        ("--components Au,Ni --temperature 800 --fixed Cu=2", "not a mole fraction"),
        ("--components Au,Ni --temperature 700:1100:0.1 --step 0.0001", "over the limit"),
    ],
)
def test_bad_input(run, tmp_path, options, message):
    result = run(f"equilibrium db.tdb {options} --out eq")
    assert result.exit_code == 2
    assert message in result.output
    assert not (tmp_path / "eq").exists()


def test_without_pycalphad_the_remedy_is_given(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pycalphad", None)
    (tmp_path / "new.tdb").write_text("ELEMENT AU FCC_A1 0 0 0 !")
    assert "jaxphase[calphad]" in run("equilibrium new.tdb --components Au,Ni --temperature 800").output
