"""Open a text file, a workbook or a DataFrame as a `Table`."""

import csv
import gzip
import io
import os
import re
import zlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
lazy import charset_normalizer
lazy import clevercsv

from jaxphase.errors import InputError
from jaxphase.samples.units import DEGREE_SIGN
from jaxphase.tables import cells
from jaxphase.tables.espei import espei_frame
from jaxphase.tables.headers import Kind, parse_header
from jaxphase.tables.layout import DATA_FOLLOWS, PREAMBLE, Row, split_header
from jaxphase.tables.summaries import summary_rows
from jaxphase.tables.table import Table
from jaxphase.tables.workbooks import read_sheet

type Source = pd.DataFrame | Table | str | os.PathLike

MAX_BYTES = 200_000_000
MAX_ROWS = 1_100_000
MAX_COLUMNS = 1_000
MAX_CELLS = 12_000_000

_WORKBOOK = re.compile(r"(?P<file>.*\.(?:xlsx|xlsm|xlsb|xls|ods))(?::(?P<sheet>.+))?", re.IGNORECASE)
_DELIMITERS = (",", ";", "\t", "|")


def read_table(source: Source, name: str = "the table") -> Table:
    """Read a path or wrap a DataFrame, which errors call `name`. `book.xlsx:Sheet` picks a sheet."""
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        table = _wrap(source, name)
    elif isinstance(source, str | os.PathLike):
        table = _open(os.fsdecode(source))
    else:
        raise InputError(f"{name} is a {type(source).__name__}. Give a DataFrame or the path of a file.")
    # Instruments repeat a column, such as the temperature beside each signal.
    frame, twins = table.frame, {c: c.rpartition(".")[0] for c in table.columns if re.search(r"\.\d+$", c)}
    if same := [twin for twin, first in twins.items() if first in frame and frame[twin].equals(frame[first])]:
        table = replace(table, frame=frame.drop(columns=same))
    return table.take(~summary_rows(table), "a summary of other rows")


def _wrap(frame: pd.DataFrame, name: str) -> Table:
    if frame.shape[1] > MAX_COLUMNS or len(frame) > MAX_ROWS:
        raise _too_large(name)
    given = frame.columns.tolist()
    flat = [
        " ".join(str(p) for p in c if not str(p).startswith("Unnamed")) if isinstance(c, tuple) else c
        for c in given
    ]
    names = _unique([cells.tidy(column, fold=False) for column in flat])
    changed = {new: old for new, old in zip(names, given, strict=True) if new != old}
    return Table(
        frame.set_axis(names, axis=1) if changed else frame, name, np.arange(len(frame)), given=changed
    )


def _open(name: str) -> Table:
    workbook = _WORKBOOK.fullmatch(name)
    path = Path(workbook["file"] if workbook else name)
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, ValueError, zlib.error) as fault:
        raise InputError(f"{name}: {getattr(fault, 'strerror', None) or fault}. Check the path.") from None
    if len(content) > MAX_BYTES:
        raise InputError(
            f"{name}: the file is over the limit of {MAX_BYTES // 10**6} MB. Use a coarser grid."
        )
    suffix = path.suffix.lower()
    if suffix == ".json":
        frame = espei_frame(content, name)
        return Table(frame, name, np.arange(len(frame)), path)
    if workbook:
        rows, delimiter = _rows(read_sheet(content, suffix, workbook["sheet"], name, MAX_CELLS), name), ""
    else:
        rows, delimiter = _text(content, name)
    del content
    if not rows:
        raise InputError(f"{name}: the file is empty. It needs a header, such as Au,Ag,Ge,phases.")

    names, body, left_out = split_header(rows, name, delimiter)
    names = [re.sub(rf"(?<=[(\[/ ])(?:{DEGREE_SIGN})(?=[CF][)\]]?$)", "°", own) for own in names]
    grid = np.full((len(body), len(names)), "", object)
    for own, (_, row) in zip(grid, body, strict=True):
        own[: len(row)] = row[: len(own)]
    used = [i for i, own in enumerate(names) if own or grid[:, i].any()]
    columns = _unique([names[i] or f"column {i + 1}" for i in used])
    frame = pd.DataFrame(grid[:, used], columns=columns, dtype=object, copy=False)
    # Sample codes such as 1.1, and dates, say nothing of the decimal mark.
    telling = [
        i
        for i in used
        if parse_header(names[i]).kind not in (Kind.SERIAL, Kind.LABEL)
        and not re.search("(?i)date|note|version", names[i])
    ]
    decimal = cells.decimal_mark(grid[:: 1 + grid.size // 3000, telling].ravel()) or (
        None if delimiter == ";" else "."
    )
    lines = np.array([line for line, _ in body], int)
    grouped, hides = delimiter in (";", "\t") and len(body) < 10_000, suffix in (".xls", ".xlsb")
    return Table(
        frame, name, np.arange(len(frame)), path, lines, decimal, grouped, hides, left_out=tuple(left_out)
    )


def _unique(names: list[str]) -> list[str]:
    """Repeats get `.1`, `.2`, as pandas gives them."""
    found: dict[str, None] = {}
    for name in names:
        found[
            next(own for n in range(len(names) + 1) if (own := f"{name}.{n}" if n else name) not in found)
        ] = None
    return list(found)


def _too_large(name: str) -> InputError:
    return InputError(
        f"{name}: the table is over the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or "
        f"{MAX_CELLS:,} cells. Use a smaller one."
    )


def _rows(records: Iterable[list[str]], name: str) -> list[Row]:
    rows = []
    for line, record in enumerate(records, 1):
        if line > MAX_ROWS or any(record[MAX_COLUMNS:]):
            raise _too_large(name)
        # A leading apostrophe is how spreadsheets, and our own files, mark text.
        row = [cell.strip().removeprefix("'") for cell in record[:MAX_COLUMNS]]
        if "".join(row).strip("-–—=:"):
            rows.append((line, row))
    return rows


def _text(content: bytes, name: str) -> tuple[list[Row], str]:
    """The rows of a delimited file, and its delimiter."""
    decoded = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"], threshold=1.0
    ).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(f"{name}: this is not a text table. Save it as CSV (UTF-8) or as .xlsx.")
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS:
        raise _too_large(name)
    lines = (
        io.StringIO(text, newline=None).readlines()
        if len(text) < 1e6
        else text.replace("\r\n", "\n").replace("\r", "\n").splitlines(True)
    )
    delimiter = _delimiter(lines)
    if delimiter == " ":
        return _rows(_spaced(lines, name), name), delimiter
    if text.count(delimiter) + len(lines) > MAX_CELLS:
        raise _too_large(name)
    quoted = '"' in text
    del text, decoded
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = _rows(reader, name)
    except csv.Error as fault:
        raise InputError(f"{name}, row {reader.line_num}: {fault}. Look for an unclosed quote.") from None
    for line, row in rows if quoted else ():
        if any(c.partition("\n")[2].count(delimiter) >= max(len(row) - 1, 1) for c in row if "\n" in c):
            raise InputError(
                f"{name}, row {line}: a quote is not closed, and hides the rows below. Close it."
            )
    return rows, delimiter


def _delimiter(lines: list[str]) -> str:
    """From the end of the file, since an instrument's preamble has delimiters of its own."""
    start = next(
        (
            i + 1
            for i, line in enumerate(lines[: min(PREAMBLE, len(lines) - 2)])
            if DATA_FOLLOWS.fullmatch(line[:99])
        ),
        0,
    )
    filled = [
        line[:2000].rstrip("\n")
        for line in lines[max(start, len(lines) - 400) :]
        if line.strip() and line[:2] != "# "
    ]
    sample = filled[-max(min(40, len(filled) // 2), 6) :]
    present = [
        mark for mark in _DELIMITERS if 2 * sum(mark in line.strip(" ") for line in sample) >= len(sample) > 0
    ]
    spaced = sum(sum(map(cells.is_number, line.split())) > 1 for line in sample)
    if (
        present in ([], [","])
        and 2 * spaced > len(sample)
        and not any(", " in line or " ," in line for line in sample[-3:] if present)
    ):
        return " "
    # Importing the detector takes longer than reading a lab's table, so ask it only where there is a choice.
    if len(present) < 2:
        return (present or [mark for mark in _DELIMITERS if any(mark in line for line in sample)] or [","])[0]
    dialect = clevercsv.Detector().detect(
        "\n".join(filled[-40:] if len(filled) < 80 else sample), delimiters=present
    )
    return dialect.delimiter if dialect and dialect.delimiter else present[-1]


def _spaced(lines: list[str], name: str) -> Iterable[list[str]]:
    """Cells set apart by spaces. A unit in brackets, and phases joined by a plus, stay in one cell."""
    count = 0
    for line in lines:
        row = re.split(r"(?<![\s+])\s+(?![\s(\[]|\+\s)", line.strip())
        if (count := count + len(row)) > MAX_CELLS:
            raise _too_large(name)
        wide = re.split(r"\s{2,}", line.strip())
        yield wide if len(wide) > 1 and not any(map(cells.is_number, row)) else row
