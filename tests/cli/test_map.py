import html
import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from jaxphase.cli import app

TABLE = "Au,Ag,Ge,phases\n90,5,5,FCC\n5,90,5,fcc\n10,10,80,Diamond+FCC\n70,5,25,Liquid\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_help_imports_nothing_heavy():
    code = "import sys, jaxphase.cli as cli; cli.app(['map', '--help'], standalone_mode=False); "
    code += "print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "typer" in loaded
    assert not {"jax", "numpy", "pandas", "matplotlib"} & set(loaded)


def test_map_is_repeatable_and_a_failed_run_changes_nothing(run, tmp_path):
    (tmp_path / "lab.csv").write_text(TABLE)
    assert run("map lab.csv --step 5 --out o --format svg --format pdf").exit_code == 0
    first = contents(tmp_path / "o")
    assert {"map.csv", "next.csv", "map.png", "map.svg", "map.pdf", "boundaries.csv", "report.html"} <= set(
        first
    )
    assert json.loads(first["summary.json"])["measured"] == 4
    assert len(pd.read_csv("o/map.csv")) == 231
    assert run("map lab.csv --step 5 --out o").exit_code == 0
    assert contents(tmp_path / "o") == first

    (tmp_path / "lab.csv").write_text(TABLE.replace("70", "seventy"))
    failed = run("map lab.csv --out o")
    assert failed.exit_code == 2
    assert failed.stderr.startswith("Error: lab.csv, row 5, column 'Au': 'seventy' is not a number.")
    assert contents(tmp_path / "o") == first


def test_an_input_called_next_csv_is_kept(run, tmp_path):
    (tmp_path / "next.csv").write_text(TABLE)
    assert run("map next.csv --step 5 --out .").exit_code == 2
    assert contents(tmp_path) == {"next.csv": TABLE.encode()}


def test_demo(run, tmp_path):
    assert run("demo").exit_code == 0
    summary = json.loads((tmp_path / "jaxphase-demo/summary.json").read_text())
    assert sum(not field["inferred"] for field in summary["map"]["fields"]) == 6
    assert 0.245 < summary["boundary"]["boundaries"][0]["location"] < 0.275
    assert {"map.png", "boundary.png"} <= set(contents(tmp_path / "jaxphase-demo"))


def test_example_unpacks_and_keeps_an_edited_copy(run, tmp_path):
    assert run("example pd-pt.csv").exit_code == 0
    assert list(pd.read_csv("pd-pt.csv"))[:3] == ["x_pt", "T", "phases"]
    (tmp_path / "pd-pt.csv").write_text("mine")
    assert run("example pd-pt.csv").exit_code == 2
    assert (tmp_path / "pd-pt.csv").read_text() == "mine"


def test_results_typed_into_next_csv_survive_the_next_run_whatever_the_dates(run, tmp_path):
    (tmp_path / "lab.csv").write_text(TABLE)
    run("map lab.csv --step 5 --out o")
    (tmp_path / "o/next.csv").write_text("typed in a day later")
    os.utime(tmp_path / "o/next.csv", (0, 0))
    assert "is kept as" in run("map lab.csv --step 5 --out o").output
    assert [path.read_text() for path in tmp_path.glob("o/next-edited-*")] == ["typed in a day later"]


def test_the_reading_is_shown_by_the_command_the_report_and_the_summary(run, tmp_path):
    rows = [f"{line},{100 + n}" for n, line in enumerate(TABLE.splitlines()[1:])]
    (tmp_path / "lab.csv").write_text("\n".join(["Au,Ag,Ge (at%),phases,HV", *rows, "Mean,26,27,,101"]))
    output = run("map lab.csv --step 5 --out o").output
    for text in (output, html.unescape((tmp_path / "o/report.html").read_text(encoding="utf-8"))):
        assert "Ge (at%) = component, at%, linear" in text
        assert (
            "not modelled: HV" in text and "a summary of other rows: row 6" in text and "'fcc' as FCC" in text
        )
    reading = json.loads((tmp_path / "o/summary.json").read_text())["reading"]
    assert reading["columns"][2] == {
        "column": "Ge (at%)",
        "role": "component",
        "unit": "at%",
        "scale": "linear",
    }
    assert (reading["not_modelled"], reading["merged_labels"]) == (["HV"], {"FCC": ["fcc"]})
    assert reading["rows_left_out"] == [{"row": 6, "reason": "a summary of other rows"}]


@pytest.mark.parametrize(
    ("name", "source"),
    [("ag-cu.tdb", "Hallstedt"), ("fegapd.csv", "Kusne"), ("hardness_AlxCoCrFeNi.csv", "Borg")],
)
def test_an_example_that_is_not_ours_gives_its_published_source(run, name, source):
    refused = run(f"example {name}")
    assert refused.exit_code == 2 and source in refused.output
