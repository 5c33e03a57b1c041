import errno
import signal
from pathlib import Path

import pandas as pd
import pytest

from jaxphase import InputError
from jaxphase.report.folder import csv_bytes, write_files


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
        if path.name == "b":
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
