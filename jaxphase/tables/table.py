"""A table that knows where its cells came from, so that errors can point at them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxphase.errors import InputError
from jaxphase.tables import cells, headers


def split_names(names: str | Sequence[str] | None) -> list[str]:
    """`"a, b"` or `["a", "b"]` as a list."""
    parts = names.split(",") if isinstance(names, str) else list(names or ())
    return [cells.tidy(part) for part in parts if cells.tidy(part)]


class _Parsed(NamedTuple):
    values: np.ndarray
    unit: str = ""
    dashes: np.ndarray | bool = False
    rest: np.ndarray | bool = False


@dataclass(frozen=True)
class Table:
    """Cells under tidy, unique headers. A file's cells are text; a DataFrame's are as they came."""

    frame: pd.DataFrame
    name: str
    path: Path | None = None
    lines: np.ndarray | None = None  # each row's number in its file
    decimal: str | None = "."  # None where the file does not show its decimal mark
    headers: dict[str, Any] = field(default_factory=dict)  # a DataFrame's own, where tidying changed them
    _parsed: dict[str, _Parsed] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> list[str]:
        return self.frame.columns.tolist()

    def take(self, rows: np.ndarray) -> "Table":
        """The rows at these positions, or under this mask."""
        if rows.dtype == bool and rows.all():
            return self
        return replace(
            self, frame=self.frame.iloc[rows], lines=None if self.lines is None else self.lines[rows]
        )

    def row_name(self, position: int) -> Any:
        """The row's number in its file, or its index in its DataFrame."""
        return self.frame.index[position] if self.lines is None else int(self.lines[position])

    def error(self, message: str, row: int | None = None, column: str | None = None) -> InputError:
        """An error that names this table and, if given, the row at a position and the column."""
        place = [self.name]
        if row is not None:
            place.append(f"row {self.row_name(row)}")
        if column is not None:
            place.append(f"column {column!r}")
        return InputError(f"{', '.join(place)}: {message}")

    def listing(self) -> str:
        names = self.columns
        return ", ".join(name[:40] for name in names[:40]) + (", ..." if len(names) > 40 else "")

    def find(self, name: str) -> str | None:
        """The column that a user means by `name`, in any case and with or without its unit."""
        name = cells.tidy(name, fold=False)
        columns = self.columns
        for reading in (
            str,
            headers.key,
            lambda text: headers.key(headers.component_of(text)[0]),
            lambda text: headers.key(headers.without_unit(text)),
            lambda text: text if headers.temperature_unit(text) is None else "T",
        ):
            wanted = reading(name)
            found = [column for column in columns if reading(column) == wanted]
            if found and f"{found[0]}.1" in columns:
                raise self.error(f"two columns are headed {found[0]!r}. Rename or delete one.")
            if len(found) > 1:
                raise self.error(f"{name!r} could be {' or '.join(map(repr, found))}. Give its full header.")
            if found:
                return found[0]
        return None

    def column(self, name: str) -> str:
        """As `find`, but a missing column is an error."""
        found = self.find(name)
        if found is None:
            raise self.error(f"there is no column {name!r}. Use one of: {self.listing()}.")
        return found

    def numbers(self, column: str, *, blank: bool = False, dash: float = np.nan) -> np.ndarray:
        """A column as floats. A dash reads as `dash`. Empty cells are NaN if `blank`, and else an error."""
        parsed = self._parse(column)
        values = np.where(parsed.dashes, dash, parsed.values)
        if not blank and np.isnan(values).any():
            row = int(np.isnan(values).argmax())
            raise self.error("the cell has no number. Fill it in or delete the row.", row, column)
        return values

    def unit(self, column: str) -> str:
        """The unit typed in the column's cells, as in `800 K`, or ""."""
        return self._parse(column).unit

    def says_rest(self, column: str) -> np.ndarray:
        """Which cells say `bal.` or `rest`. `numbers` takes them for empty."""
        return np.zeros(len(self), bool) | self._parse(column).rest

    def is_numeric(self, column: str) -> bool:
        """Whether most filled cells of the column, in a sample, are numbers."""
        series = self.frame[column]
        if series.dtype.kind in "fiu":
            return bool(series.notna().any()) or not len(self)
        sample = [str(cell) for cell in series.iloc[:200].dropna()]
        filled = [cell for cell in sample if cell.casefold() not in cells.MISSING | cells.DASHES]
        return 2 * sum(map(cells.is_number, filled)) > len(filled) or not len(self)

    def is_plain(self, column: str) -> bool:
        """Whether every cell of the column is a number."""
        try:
            self.numbers(column, dash=0.0)
        except InputError:
            return False
        return True

    def typed(self) -> pd.DataFrame:
        """The table to carry into an output: a file's columns of plain numbers become numbers."""
        if self.lines is None:
            return self.frame
        columns: dict[str, Any] = {}
        for name in self.columns:
            text = self.frame[name].to_numpy()
            plain = text
            if self.decimal == ",":
                plain = [re.sub(r"\.(?=\d{3}\b)", "", cell).replace(",", ".") for cell in text]
            try:
                columns[name] = pd.to_numeric(plain)
            except ValueError:
                columns[name] = text
            else:
                # Sample codes such as 007 keep their zeros.
                if columns[name].dtype.kind == "i" and any(cell[0] == "0" and cell[1:] for cell in text):
                    columns[name] = text
        return pd.DataFrame(columns, index=self.frame.index)

    def _parse(self, column: str) -> _Parsed:
        if column not in self._parsed:
            parsed = self._read(column)
            if (huge := np.abs(parsed.values) > 1e100).any():
                message = "the number is infinite or too large. Correct it or delete the row."
                raise self.error(message, int(huge.argmax()), column)
            self._parsed[column] = parsed
        return self._parsed[column]

    def _read(self, column: str) -> _Parsed:
        series = self.frame[column]
        if series.dtype.kind in "fiub":
            return _Parsed(series.to_numpy(float, na_value=np.nan))
        if self.decimal == ".":
            with suppress(ValueError, TypeError):
                return _Parsed(series.to_numpy(object).astype(float))
        codes, texts = pd.factorize(series.to_numpy(object), use_na_sentinel=False)
        texts = [cells.tidy(text) for text in texts]
        decimal = self.decimal if self.lines is not None else cells.decimal_mark(texts)
        values = np.full(len(texts), np.nan)
        unit = ""
        for code, text in enumerate(texts):
            if text.casefold() in cells.MISSING | cells.DASHES | cells.REST:
                continue
            try:
                values[code], typed = cells.parse_number(text, decimal)
                if typed and headers.key(typed) != headers.key(unit or typed):
                    raise ValueError(f"is not in {unit}, like the cells above. Use one unit in a column")
                if typed and not headers.is_unit(typed) and sum(t.endswith(typed) for t in texts) < 2:
                    raise ValueError("is not a number. Correct it or delete the row")
            except ValueError as fault:
                raise self.error(f"{text[:40]!r} {fault}.", int((codes == code).argmax()), column) from None
            unit = unit or typed
        dashes, rest = (
            np.array([t.casefold() in kind for t in texts], bool) for kind in (cells.DASHES, cells.REST)
        )
        return _Parsed(values[codes], unit, dashes[codes], rest[codes])
