"""Open a CSV file, a workbook or a DataFrame as a `Table`."""

import csv
import gzip
import io
import os
import re
import zlib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from jaxphase.errors import InputError
from jaxphase.tables import cells
from jaxphase.tables.layout import Row, split_header
from jaxphase.tables.table import Table

Source: TypeAlias = pd.DataFrame | Table | str | os.PathLike

MAX_BYTES = 200_000_000
MAX_ROWS = 1_100_000
MAX_COLUMNS = 1_000
_WORKBOOK = re.compile(r"(?P<file>.*\.(?:xlsx|xlsm|xlsb|xls|ods))(?::(?P<sheet>.+))?", re.IGNORECASE)


def read_table(source: Source, name: str = "the table") -> Table:
    """Read a path or wrap a DataFrame, which errors call `name`. `book.xlsx:Sheet` picks a sheet."""
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        names = _unique([cells.tidy(column, fold=False) for column in source.columns])
        changed = {new: old for new, old in zip(names, source.columns, strict=True) if new != old}
        return Table(source.set_axis(names, axis=1) if changed else source, name, headers=changed)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{name} is a {type(source).__name__}. Give a DataFrame or the path of a file.")

    name = os.fspath(source)
    workbook = _WORKBOOK.fullmatch(name)
    path = Path(workbook["file"] if workbook else name)
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as fault:
        raise InputError(f"{name}: {getattr(fault, 'strerror', None) or fault}. Check the path.") from None
    if len(content) > MAX_BYTES:
        raise InputError(
            f"{name}: the file is over the limit of {MAX_BYTES // 10**6} MB. Use a coarser grid."
        )
    rows, decimal = (_sheet(content, workbook["sheet"], name), ".") if workbook else _text(content, name)
    if not rows:
        raise InputError(f"{name}: the file is empty. It needs a header, such as Au,Ag,Ge,phases.")

    names, body = split_header(rows, name)
    width = len(names)
    grid = np.array([row[:width] + [""] * (width - len(row)) for _, row in body], object).reshape(-1, width)
    used = [i for i in range(width) if names[i] or grid[:, i].any()]
    frame = pd.DataFrame(
        grid[:, used], columns=_unique([names[i] or f"column {i + 1}" for i in used]), dtype=object
    )
    decimal = cells.decimal_mark(grid[:: 1 + grid.size // 3000].ravel()) or decimal
    return Table(frame, name, path, np.array([line for line, _ in body], int), decimal)


def _unique(names: list[str]) -> list[str]:
    """Repeats get `.1`, `.2`, as pandas gives them."""
    return [f"{name}.{n}" if (n := names[:i].count(name)) else name for i, name in enumerate(names)]


def _rows(records: Iterable[list[str]], name: str) -> list[Row]:
    rows = []
    for line, record in enumerate(islice(records, MAX_ROWS + 1), 1):
        if line > MAX_ROWS or any(record[MAX_COLUMNS:]):
            raise InputError(
                f"{name}, row {line}: the table is over the limit of {MAX_ROWS:,} rows and "
                f"{MAX_COLUMNS:,} columns. Use a smaller one."
            )
        # A leading apostrophe is how spreadsheets, and our own files, mark text.
        row = [cell.strip().removeprefix("'") for cell in record[:MAX_COLUMNS]]
        if "".join(row).strip("-–—"):
            rows.append((line, row))
    return rows


def _text(content: bytes, name: str) -> tuple[list[Row], str | None]:
    """The rows of a delimited file, and the decimal mark that its separator implies."""
    import charset_normalizer

    decoded = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"], threshold=1.0
    ).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{name}: this is not a text table. Save it as CSV (UTF-8) or as .xlsx.")
    text = str(decoded)
    sample = "\n".join(line[:2000] for line in text[:100_000].splitlines()[:40])
    delimiter = ","
    # Importing the detector takes longer than reading a lab's table, so ask it only where there is a choice.
    if ";" in sample or "\t" in sample.strip():
        import clevercsv

        dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t"])
        delimiter = dialect.delimiter if dialect and dialect.delimiter else ","
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = _rows(reader, name)
    except csv.Error as fault:
        raise InputError(f"{name}, row {reader.line_num}: {fault}. Look for an unclosed quote.") from None
    if '"' in text:
        for line, row in rows:
            if any(
                cell.partition("\n")[2].count(delimiter) >= max(len(row) - 1, 1)
                for cell in row
                if "\n" in cell
            ):
                raise InputError(
                    f"{name}, row {line}: a quote is not closed, and hides the rows below. Close it."
                )
    return rows, None if delimiter == ";" else "."


def _sheet(content: bytes, wanted: str | None, name: str) -> list[Row]:
    """The rows of the named sheet, or of the only one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    def text(cell: object) -> str:
        return f"{cell:.15g}" if isinstance(cell, float) else str(cell)

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        titles = [
            title for title in book.sheet_names if wanted is None or title.casefold() == wanted.casefold()
        ]
        if not titles:
            raise InputError(f"{name}: there is no such sheet. Use one of: {', '.join(book.sheet_names)}.")
        sheets = {}
        for title in titles:
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
            if sheet.height and (rows := _rows((list(map(text, row)) for row in sheet.iter_rows()), name)):
                sheets[title] = rows
    except CalamineError as fault:
        raise InputError(
            f"{name}: the workbook cannot be read ({fault}). Save it again as .xlsx or CSV."
        ) from None
    tables = [
        title
        for title, rows in sheets.items()
        if sum(len(row) - row.count("") > 1 and any(map(cells.is_number, row)) for _, row in rows[:50]) > 1
    ]
    if len(tables) > 1:
        raise InputError(
            f"{name}: the sheets {', '.join(tables)} all hold tables. Choose one, as in '{name}:{tables[0]}'."
        )
    return sheets[tables[0]] if tables else next(iter(sheets.values()), [])
