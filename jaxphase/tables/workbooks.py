"""The cells of a workbook, as they are shown: with their percent signs, merged cells and errors."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any
lazy from xml.etree import ElementTree

lazy import openpyxl
lazy import python_calamine

from jaxphase.errors import InputError
from jaxphase.tables import cells

MAX_UNPACKED = 400_000_000
type Span = tuple[tuple[int, int], tuple[int, int]]  # the first and the last (row, column) of merged cells
_ODF = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"


def read_sheet(
    content: bytes, suffix: str, wanted: str | None, name: str, most_cells: int
) -> list[list[str]]:
    """The rows of the named sheet, or of the only one that holds a table."""
    try:
        file = io.BytesIO(content)
        parts = zipfile.ZipFile(file).infolist() if zipfile.is_zipfile(file) else []
        if sum(part.file_size for part in parts) > MAX_UNPACKED:
            raise InputError(
                f"{name}: unpacked, it is over the limit of {MAX_UNPACKED // 10**6} MB. Save it as CSV."
            )
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        title = _choose(book, wanted, name)
        sheet = book.get_sheet_by_name(title, load_merged_cells=suffix in (".xlsx", ".xlsm", ".xls"))
        if (sheet.total_height + 1) * (sheet.total_width + 1) > most_cells:
            raise InputError(
                f"{name}: the sheet is over the limit of {most_cells:,} cells. Use a smaller one."
            )
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True) if sheet.height else []
        percent, merged = (
            _open_document(content, title, len(rows)) if suffix == ".ods" else ([], sheet.merged_cell_ranges)
        )
        if suffix in (".xlsx", ".xlsm"):
            percent = list(_percent_cells(content, title, len(rows)))
    except (python_calamine.CalamineError, zipfile.BadZipFile, KeyError, SyntaxError) as fault:
        raise InputError(
            f"{name}: the workbook cannot be read ({fault}). Save it again as .xlsx or CSV."
        ) from None
    for row, column in percent:
        if column < len(rows[row]) and type(rows[row][column]) in (int, float):
            rows[row][column] = f"{100 * rows[row][column]:.14g}%"  # type: ignore[operator]
    # A cell merged down a column holds for each of its rows.
    for (top, column), (bottom, _) in merged or ():
        for below in rows[top + 1 : bottom + 1]:
            below[column : column + 1] = rows[top][column : column + 1]  # type: ignore[assignment]
    return [list(map(_text, row)) for row in rows]


def _text(cell: object) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(getattr(cell, "value", cell))


def _choose(book: Any, wanted: str | None, name: str) -> str:
    titles = [title for title in book.sheet_names if wanted is None or title.casefold() == wanted.casefold()]
    if not titles:
        raise InputError(f"{name}: there is no such sheet. Use one of: {', '.join(book.sheet_names)}.")
    if len(titles) == 1:
        return titles[0]
    heads = {
        title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(nrows=200) for title in titles
    }
    tables = [
        title
        for title, rows in heads.items()
        if sum(len(row) - row.count("") > 1 and any(cells.is_number(_text(c)) for c in row) for row in rows)
        > 1
    ]
    if len(tables) > 1:
        raise InputError(
            f"{name}: the sheets {', '.join(tables)} all hold tables. Choose one, as in '{name}:{tables[0]}'."
        )
    return (tables or [title for title in titles if heads[title]] or titles)[0]


def _percent_cells(content: bytes, title: str, height: int) -> Iterator[tuple[int, int]]:
    """The cells that Excel shows as a hundred times their value. The slower reader runs only for them."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    styles = b"".join(archive.read(part) for part in archive.namelist() if part.endswith("styles.xml"))
    if not re.search(rb'numFmtId="(9|10)"|formatCode="[^"]*%', styles):
        return
    with warnings.catch_warnings(action="ignore"):
        sheet = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)[title]
        sheet.reset_dimensions()
        for row in sheet.iter_rows(max_row=height):
            # A percent sign in quotes, or after a backslash, is only decoration.
            yield from (
                (cell.row - 1, cell.column - 1)
                for cell in row
                if cell.value is not None and "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format)
            )


def _open_document(content: bytes, title: str, height: int) -> tuple[list[tuple[int, int]], list[Span]]:
    """The percent cells and the merged cells of an OpenDocument sheet."""
    table, office = _ODF % "table", _ODF % "office"
    text = zipfile.ZipFile(io.BytesIO(content)).read("content.xml")
    percent: list[tuple[int, int]] = []
    merged: list[Span] = []
    if not re.search(rb'"percentage"|rows-spanned', text):
        return percent, merged
    sheets = (s for s in ElementTree.fromstring(text).iter(f"{table}table") if s.get(f"{table}name") == title)
    top = 0
    for row in next(sheets).iter(f"{table}table-row"):
        left, down = 0, int(row.get(f"{table}number-rows-repeated", 1))
        for cell in row:
            across = int(cell.get(f"{table}number-columns-repeated", 1))
            if cell.get(f"{office}value-type") == "percentage":
                percent += [
                    (r, c) for r in range(top, min(top + down, height)) for c in range(left, left + across)
                ]
            if (span := int(cell.get(f"{table}number-rows-spanned", 1))) > 1:
                merged.append(((top, left), (top + span - 1, left)))
            left += across
        top += down
    return percent, merged
