"""One diffractometer's file: a maker's format through fairmat-readers-xrd, or columns of text."""

import io
import re
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
lazy import fairmat_readers_xrd

from jaxphase.errors import InputError
from jaxphase.samples.patterns import TWO_THETA, Q
from jaxphase.tables.files import MAX_BYTES

MAKERS = (".xrdml", ".rasx", ".brml", ".raw")
ENDINGS = (*MAKERS, ".xy", ".xye", ".chi", ".dat", ".txt", ".csv", ".tsv")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_READING = re.compile(rf"\s*({_NUMBER})[\s,;]+({_NUMBER}|(?i:nan))(?:[\s,;].*)?")


class Unreadable(Exception):
    """What is wrong with one file, to follow its name."""


def axis_of(header: str) -> str | None:
    """The axis that a column's header names."""
    text = header.strip("#'\" ").lower()
    if re.match(r"(two|2)[\s_*-]?(theta|th(?![a-z])|θ)|tth|angle", text):
        return TWO_THETA
    return Q if re.match(r"q(?![a-z0-9])", text) else None


def decoded(content: bytes) -> str:
    return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")


def read_scan(path: Path) -> tuple[str | None, np.ndarray, np.ndarray]:
    """The axis, if the file names it; the positions; and the intensities."""
    try:
        if not 0 < (size := path.stat().st_size) <= MAX_BYTES:
            raise Unreadable("is too large" if size else "is empty")
        return _from_maker(path) if path.suffix.lower() in MAKERS else _from_text(path.read_bytes())
    except OSError as fault:
        raise Unreadable(f"cannot be read ({fault.strerror or fault})") from None


def _from_maker(path: Path) -> tuple[str, np.ndarray, np.ndarray]:
    if find_spec("fairmat_readers_xrd") is None:
        raise InputError(f"{path.name} needs a reader. Install it with: pip install 'jaxphase[xrd]'")
    with tempfile.TemporaryDirectory() as folder:
        # The reader knows lower-case endings only.
        copy = shutil.copyfile(path, Path(folder, "scan" + path.suffix.lower()))
        try:
            found = fairmat_readers_xrd.read_file(str(copy))
            angle, counts = (
                np.squeeze(getattr(found[key], "magnitude", found[key])) for key in ("2Theta", "intensity")
            )
            angle, counts = angle.astype(float), counts.astype(float)
        except Exception:  # each format's parser has errors of its own
            raise Unreadable("is damaged, or of a version that cannot be read") from None
    if counts.ndim != 1 or angle.shape != counts.shape:
        raise Unreadable("is not a single scan over 2θ")
    return TWO_THETA, angle, counts


def _from_text(content: bytes) -> tuple[str | None, np.ndarray, np.ndarray]:
    """The first two columns of numbers, under any header."""
    text = decoded(content)
    if re.search(r"(?m)^\s*\d+,\d+[;\t ]+-?\d", text):
        text = text.replace(",", ".")
    lines = [line.rstrip() for line in io.StringIO(text, newline=None)]
    matches = [_READING.fullmatch(line) for line in lines]
    rows = [i for i, match in enumerate(matches) if match]
    if not rows:
        raise Unreadable("has no two columns of numbers")
    # A header may have lines of numbers too: the readings are the longest run.
    filled = np.cumsum([bool(line) and not line.lstrip().startswith("#") for line in lines])[rows]
    runs = np.split(np.array(rows), np.flatnonzero(np.diff(filled) > 1) + 1)
    run = max(runs, key=len)
    if len(rows) - len(run) > 10:
        first = next(own for own in runs if len(own) > 10 or own is run)
        raise Unreadable(f"has its numbers broken off after line {first[-1] + 1}")
    values = np.array([match.groups() for i in run if (match := matches[i])], float)
    axis = next(filter(None, map(axis_of, reversed(lines[max(run[0] - 3, 0) : run[0]]))), None)
    return axis, values[:, 0], values[:, 1]
