import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from jaxphase.cli import app
from jaxphase.data import example


def run(*arguments):
    return CliRunner().invoke(app, ["boundary", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize("columns", ["Pd", "Pd,Ga"])
def test_outputs(tmp_path, columns):
    result = run(
        example("simulated-magnetisation.csv"),
        "--x",
        columns,
        "--y",
        "mag",
        "--prior",
        "Pd=0.38,0.01",
        "--out",
        tmp_path,
    )
    assert result.exit_code == 0 and "disagree with the prior" in result.output
    assert {path.name for path in tmp_path.iterdir()} == {
        "fit.csv",
        "next.csv",
        "boundary.png",
        "summary.json",
        "report.html",
    }
    found = json.loads((tmp_path / "summary.json").read_text())["boundaries"][0]
    assert (
        found["column"] == "Pd"
        and 0.245 < found["interval"][0] < found["location"] < found["interval"][1] < 0.275
    )
    assert found["probability"] > 0.99 and found["prior_conflict"] is True
    assert len(pd.read_csv(tmp_path / "next.csv")) == 5


def test_a_word_in_the_property_names_its_row(tmp_path):
    (tmp_path / "lab.csv").write_text("Zn,HV\n1,100\n2,101\n3,soft\n4,150\n5,151\n")
    result = run(tmp_path / "lab.csv", "--x", "Zn", "--y", "HV", "--out", tmp_path / "out")
    assert result.exit_code == 2 and "row 4, column 'HV'" in result.output and not (tmp_path / "out").exists()


def test_a_database_gives_the_prior(shared, tmp_path):
    pytest.importorskip("pycalphad")
    (tmp_path / "lab.csv").write_text("Cu (at%),HV\n1,50\n3,61\n5,69\n13,94\n16,95\n20,94\n")
    database = "--database", shared / "databases/ag-cu.tdb", "--temperature", 1000, "--components", "Ag,Cu"
    assert run(tmp_path / "lab.csv", "--x", "Cu", "--y", "HV", *database, "--out", tmp_path).exit_code == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    [[centre, _]] = summary["settings"]["prior"]["Cu (at%)"]
    assert 9 < centre < 12 and abs(summary["boundaries"][0]["location"] - centre) < 1
