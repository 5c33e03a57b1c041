import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from studies import all as every_study
from studies.common import main

ROOT = Path(__file__).parents[2]


def start(module, out, *options):
    command = [sys.executable, "-m", f"studies.{module}", "--out", out, "--quick", *options]
    settings = {**os.environ, "JAX_NUM_CPU_DEVICES": "1", "JAX_PLATFORMS": "cpu"}
    return subprocess.Popen(command, cwd=ROOT, env=settings)


@pytest.mark.slow
def test_two_processes_write_the_rows_of_the_command_for_all(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        cluster = ["--coordinator", f"127.0.0.1:{free.getsockname()[1]}", "--processes", "2"]
    processes = [
        start("all", tmp_path / "one", "--seeds", "2", "--only", "learning_curves"),
        *(
            start("learning_curves", tmp_path / "two", "--seeds", "2", *cluster, "--rank", rank)
            for rank in "01"
        ),
    ]
    try:
        assert [process.wait(400) for process in processes] == [0, 0, 0]
    finally:
        for process in processes:
            process.kill()
    rows = (tmp_path / "two/runs.csv").read_text()
    assert rows == (tmp_path / "one/learning_curves/runs.csv").read_text() and ",svc,22," in rows
    assert not (tmp_path / "two/.chunks").exists()


def test_the_command_for_all_goes_on_after_a_failure_and_names_it(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr("subprocess.call", lambda command: calls.append(command) or len(calls) == 1)
    with pytest.raises(SystemExit, match="failed: cold_start$"):
        every_study.main(["--out", str(tmp_path), "--quick", "--float32", "--rank", "0"])
    assert len(calls) == len(every_study.STUDIES)
    assert calls[1][:5] == [sys.executable, "-m", "studies.convergence", "--out", tmp_path / "convergence"]
    assert calls[1][5:] == ["--quick", "--float32", "--rank=0"]


def test_a_folder_that_cannot_be_written_is_refused_before_the_work(tmp_path, capsys):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match="2"):
        main(lambda _: pytest.fail("the study ran"), None, argv=["--out", str(tmp_path / "file")])
    assert "cannot be written" in capsys.readouterr().err
