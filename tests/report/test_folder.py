import errno
import json
import signal
from pathlib import Path

import pandas as pd
import pytest

from jaxphase import InputError
from jaxphase.report.files import csv_bytes, write_files
from jaxphase.report.folder import write_run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_formulas_stay_text_and_numbers_stay_numbers():
    table = pd.DataFrame({"=a": ["=1+1", "@x", "-2+cmd", "-1.5", "ok"], "n": [-1, 2, 3, 4, 5]})
    assert csv_bytes(table).decode().split() == ["'=a,n", "'=1+1,-1", "'@x,2", "'-2+cmd,3", "-1.5,4", "ok,5"]


def test_an_input_is_never_replaced_even_through_a_link(tmp_path):
    (tmp_path / "next.csv").write_text("mine")
    (tmp_path / "link.csv").symlink_to(tmp_path / "next.csv")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="is an input"):
        write_files(tmp_path, {"map.csv": b"1", "next.csv": b"2"}, [None, str(tmp_path / "link.csv")])
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_leaves_earlier_results_whole(tmp_path, monkeypatch, fault, raised):
    write_files(tmp_path, {"a": b"old", "b": b"old"})
    write = Path.write_bytes

    def failing(path, content):
        write(path, content[:1])
        if path.name.startswith(".b"):
            raise fault

    monkeypatch.setattr(Path, "write_bytes", failing)
    with pytest.raises(raised):
        write_files(tmp_path, {"a": b"new", "b": b"new"})
    assert contents(tmp_path) == {"a": b"old", "b": b"old"}


def test_ctrl_c_waits_until_every_file_is_in_place(tmp_path, monkeypatch):
    replace = Path.replace

    def interrupted(path, target):
        signal.raise_signal(signal.SIGINT)
        replace(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    # A test run in the background starts with Ctrl-C ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            write_files(tmp_path, {"a": b"new", "b": b"new"})
    finally:
        signal.signal(signal.SIGINT, previous)
    assert contents(tmp_path) == {"a": b"new", "b": b"new"}


def test_a_result_that_is_open_in_excel_gives_one_message_and_changes_nothing(tmp_path, monkeypatch):
    write_files(tmp_path, {"a": b"old", "next.csv": b"old", "stale": b"old"})
    before, replace = contents(tmp_path), Path.replace

    def as_on_windows(path, target):
        if target.name == "next.csv":
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(path, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(InputError, match="next.csv.*open in another program"):
        write_files(tmp_path, {"a": b"new", "fresh": b"new", "stale": None, "next.csv": b"new"})
    assert contents(tmp_path) == before


def test_results_get_the_access_rights_of_any_new_file_and_a_killed_runs_drafts_go(tmp_path):
    (tmp_path / ".map.csv.jaxphase-draft").write_text("half")
    (tmp_path / "mine").write_text("")
    write_files(tmp_path, {"a": b"new"})
    assert set(contents(tmp_path)) == {"a", "mine"}
    assert (tmp_path / "a").stat().st_mode == (tmp_path / "mine").stat().st_mode


def test_stale_results_go_but_edits_and_other_commands_results_stay(tmp_path):
    write_run(tmp_path, "grid", {"grid.csv": b"dear"}, {})
    write_run(
        tmp_path, "map", {"map.csv": b"1", "next.csv": b"1", "proposals.csv": b"1", "database.svg": b"1"}, {}
    )
    for name in ("map.csv", "database.svg"):
        (tmp_path / name).write_text(f"my {name}")
    write_run(tmp_path, "map", {"map.csv": b"2", "next.csv": b"2"}, {})
    found = contents(tmp_path)
    assert set(json.loads(found.pop("summary.json"))["files"]) == {"grid.csv", "map.csv", "next.csv"}
    kept = {name.partition("-edited-")[0]: found.pop(name) for name in list(found) if "-edited-" in name}
    assert kept == {"map": b"my map.csv", "database": b"my database.svg"}
    assert found == {"grid.csv": b"dear", "map.csv": b"2", "next.csv": b"2"}


def test_files_that_were_never_ours_are_kept_and_so_are_two_edits_in_one_second(tmp_path):
    (tmp_path / "summary.json").write_text('["mine"]')
    for edit in ("first", "second"):
        (tmp_path / "next.csv").write_text(edit)
        write_run(tmp_path, "map", {"next.csv": b"ours"}, {})
    assert sorted(path.read_text() for path in tmp_path.glob("*-edited-*")) == ['["mine"]', "first", "second"]
