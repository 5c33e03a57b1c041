"""A table that knows where its cells came from, so that errors can point at them."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxphase.errors import InputError
from jaxphase.samples import units
from jaxphase.samples.reading import listing
from jaxphase.tables import cells
from jaxphase.tables.headers import Header, Kind, is_unit, key, parse_header


class Numbers(NamedTuple):
    """A column's cells in one `unit`, with NaN where a cell is blank, a dash, or says `bal.`."""

    values: np.ndarray
    unit: str
    dashes: np.ndarray | bool = False
    rest: np.ndarray | bool = False


@dataclass(frozen=True, eq=False)
class Table:
    """Cells under tidy, unique headers. A file's cells are text; a DataFrame's are as they came."""

    frame: pd.DataFrame
    name: str
    positions: np.ndarray  # each row's zero-based place among the table's rows
    path: Path | None = None
    lines: np.ndarray | None = None  # each row's number in its file
    decimal: str | None = "."  # None where the file does not show its decimal mark
    grouped: bool = False  # whether a dot may mark thousands, as beside semicolons
    hides_percent: bool = False  # whether a cell that shows 12% may arrive as 0.12
    given: dict[str, Any] = field(
        default_factory=dict
    )  # a DataFrame's own headers, where tidying changed them
    left_out: tuple[tuple[Any, str], ...] = ()  # rows by name, each with the reason
    _numbers: dict[str, Numbers] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def headers(self) -> dict[str, Header]:
        return {column: parse_header(column) for column in self.frame.columns.tolist()}

    @property
    def columns(self) -> list[str]:
        return list(self.headers)

    @property
    def row_names(self) -> np.ndarray:
        """Each row's number in its file, or its index in its DataFrame."""
        return self.frame.index.to_numpy() if self.lines is None else self.lines

    def take(self, kept: np.ndarray, reason: str = "") -> Table:
        """The rows under a mask. With a `reason`, the others are recorded as left out."""
        if kept.all():
            return self
        gone = tuple((row, reason) for row in self.row_names[~kept].tolist()) if reason else ()
        return replace(
            self,
            frame=self.frame.iloc[kept],
            positions=self.positions[kept],
            lines=None if self.lines is None else self.lines[kept],
            left_out=self.left_out + gone,
        )

    def rewritten(self, rows: np.ndarray, frame: pd.DataFrame) -> Table:
        """New cells, whose every row comes from the one of this table at its position in `rows`."""
        lines = None if self.lines is None else self.lines[rows]
        if lines is not None:
            frame = frame.astype(object).map(lambda cell: "" if pd.isna(cell) else self._as_typed(cell))
        frame = frame.set_axis(self.frame.index[rows])
        return replace(self, frame=frame, positions=self.positions[rows], lines=lines)

    def _as_typed(self, cell: Any) -> str:
        return f"{cell:.10f}".replace(".", self.decimal or ".") if isinstance(cell, float) else str(cell)

    def error(self, message: str, row: int | None = None, column: str | None = None) -> InputError:
        """An error that names this table and, if given, the row at a position and the column."""
        place = [self.name]
        if row is not None:
            place.append(f"row {self.row_names[row]}")
        if column is not None:
            place.append(f"column {column!r}")
        return InputError(f"{', '.join(place)}: {message}")

    def listing(self) -> str:
        return listing(self.columns, 40)

    def find(self, name: str) -> str | None:
        """The column that a user means by `name`, in any case and with or without its unit."""
        wanted = parse_header(cells.tidy(name, fold=False))
        for fits in (
            lambda own: own.text == wanted.text,
            lambda own: own.name == wanted.text,
            lambda own: key(own.text) == key(wanted.text),
            lambda own: key(own.name) == key(wanted.name),
            lambda own: (
                wanted.substance
                and (key(own.substance), own.variant) == (key(wanted.substance), wanted.variant)
            ),
            lambda own: key(wanted.substance or wanted.name) in map(key, own.aliases),
        ):
            found = [column for column, header in self.headers.items() if fits(header)]
            if len(found) > 1:
                raise self.error(f"{name!r} could be {' or '.join(map(repr, found))}. Give its full header.")
            if found:
                return self.single(found[0])
        return None

    def single(self, column: str) -> str:
        """`column`, unless another has the same header."""
        if f"{column}.1" in self.headers:
            raise self.error(f"two columns are headed {column!r}, and they differ. Rename or delete one.")
        return column

    def column(self, name: str) -> str:
        """As `find`, but a missing column is an error."""
        found = self.find(name)
        if found is None:
            raise self.error(f"there is no column {name!r}. Use one of: {self.listing()}.")
        return found

    def texts(self, column: str) -> tuple[np.ndarray, list[str]]:
        """The column's distinct cells as text, and which of them each row holds."""
        given = self.frame[column].to_numpy(object)
        try:
            codes, distinct = pd.factorize(given, use_na_sentinel=False)
        except TypeError:
            joined = [
                "+".join(map(str, c)) if isinstance(c, list | set | np.ndarray) else str(c) for c in given
            ]
            codes, distinct = pd.factorize(np.array(joined, object))
        return codes, [
            "+".join(map(str, c)) if isinstance(c, tuple | frozenset) else "" if pd.isna(c) else str(c)
            for c in distinct
        ]

    def read(self, column: str) -> Numbers:
        """The column's numbers, in the unit of its header, or else the commonest one in its cells."""
        if column not in self._numbers:
            found = self._read(column)
            if (huge := np.abs(found.values) > 1e100).any():
                message = "the number is infinite or too large. Correct it or delete the row."
                raise self.error(message, int(huge.argmax()), column)
            self._numbers[column] = found
        return self._numbers[column]

    def numbers(self, column: str, *, blank: bool = False, dash: float = np.nan) -> np.ndarray:
        """A column as floats. A dash reads as `dash`. Empty cells are NaN if `blank`, and else an error."""
        found = self.read(column)
        values = np.where(found.dashes, dash, found.values)
        if not blank and np.isnan(values).any():
            row = int(np.isnan(values).argmax())
            raise self.error("the cell has no number. Fill it in or delete the row.", row, column)
        return values

    def _sample(self, column: str) -> list[str]:
        """Some of the column's filled cells, from all over it."""
        spread = self.frame[column].iloc[:: 1 + len(self) // 200].dropna()
        return [cell for cell in map(str, spread) if not (cells.is_blank(cell) or cell in cells.DASHES)]

    def is_numeric(self, column: str) -> bool:
        """Whether most filled cells of the column are numbers."""
        series = self.frame[column]
        if series.dtype.kind in "fiu" or not len(self):
            return bool(series.notna().any()) or not len(self)
        filled = self._sample(column)
        return 2 * sum(not cells.is_word(cell) for cell in filled) > len(filled)

    def is_readable(self, column: str) -> bool:
        """Whether the column has numbers, and nothing that is wrong among them."""
        try:
            return self.is_numeric(column) and self.read(column) is not None
        except InputError:
            return False

    def varies(self, column: str) -> bool:
        series = self.frame[column]
        if series.dtype.kind in "fiu":
            return bool(series.min() < series.max()) if series.notna().any() else False
        return len(set(self._sample(column))) > 1

    def typed(self) -> pd.DataFrame:
        """The table to carry into an output: a file's columns of plain numbers become numbers."""
        if self.lines is None:
            return self.frame
        columns: dict[str, Any] = {}
        for name in self.columns:
            columns[name] = text = self.frame[name].to_numpy()
            if name in self._numbers and self.headers[name].unit == self._numbers[name].unit:
                numbers = self._numbers[name].values
                if not np.isnan(numbers).any():
                    columns[name] = (
                        numbers.astype(int)
                        if all(map(str.isdecimal, text)) and numbers.max(initial=0) < 1e15
                        else numbers
                    )
                    continue
            plain = (
                [re.sub(r"\.(?=\d{3}\b)", "", c).replace(",", ".") for c in text]
                if self.decimal == ","
                else text
            )
            with suppress(ValueError):
                numbers = pd.to_numeric(plain)
                # Sample codes such as 007 and 1.10 keep their zeros.
                is_code = numbers.dtype.kind == "i" and any(cell[0] == "0" and cell[1:] for cell in text)
                if not (is_code or (self.headers[name].kind is Kind.SERIAL and numbers.dtype.kind == "f")):
                    columns[name] = numbers
        return pd.DataFrame(columns, index=self.frame.index)

    def as_given(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame` under a DataFrame's own headers."""
        return frame.rename(columns=self.given) if self.given else frame

    def _read(self, column: str) -> Numbers:
        series, stated = self.frame[column], self.headers[column].unit
        if series.dtype.kind in "fiub":
            return Numbers(series.to_numpy(float, na_value=np.nan), stated)
        if self.decimal == "." and not self.grouped and self.lines is not None:
            with suppress(ValueError):
                return Numbers(series.to_numpy(object).astype(float), stated)

        codes, texts = self.texts(column)
        texts = list(map(cells.tidy, texts))
        decimal = cells.decimal_mark(texts) or (self.decimal if self.lines is not None else None)
        if self.grouped and decimal == "." and not cells.decimal_mark(texts):
            # Beside 850 and 950, a 1.200 is not settled by what other columns show.
            decimal = None if any(t.isdecimal() and len(t) > 2 for t in texts) else decimal

        def refuse(code: int, fault: object) -> InputError:
            return self.error(f"{texts[code][:40]!r} {fault}.", int((codes == code).argmax()), column)

        values, typed = np.full(len(texts), np.nan), np.full(len(texts), "", object)
        for code, text in enumerate(texts):
            if not (cells.is_blank(text) or text.casefold() in cells.DASHES | cells.REST):
                try:
                    values[code], unit = cells.parse_number(text, decimal)
                except ValueError as fault:
                    raise refuse(code, fault) from None
                typed[code] = units.respell(unit)
        counts = Counter(filter(None, typed[codes])) if typed.any() else Counter()
        unit = _column_unit(stated, counts)
        bare = np.flatnonzero((typed == "") & (np.abs(values) > 0))
        for own in counts:
            first = int((typed == own).argmax())
            if (
                counts[own] == 1 < len(self)
                and own != stated
                and not (is_unit(own) or (stated and units.is_known(own)))
            ):
                raise refuse(first, cells.NO_NUMBER)
            try:
                converted = units.convert(values[typed == own], own, unit)
            except ValueError as fault:
                raise refuse(first, f"is in another unit than its column: {fault}") from None
            values[typed == own] = converted if own == unit else units.significant(converted, 13)
        if (
            counts
            and len(bare)
            and not _is_stated(stated)
            and (len(counts) > 1 or ("%" in unit and values[bare].max() <= 1))
        ):
            raise refuse(
                bare[0], f"has no unit, beside cells in {' and '.join(counts)}. Put the unit in the header"
            )
        dashes, rest = (
            np.array([t.casefold() in kind for t in texts], bool) for kind in (cells.DASHES, cells.REST)
        )
        return Numbers(values[codes], unit, dashes[codes], rest[codes])


def _is_stated(unit: str) -> bool:
    return bool(found.share if (found := units.amount(unit)) else unit)


def _column_unit(stated: str, typed: Counter[str]) -> str:
    """The header's unit. Cells supply it where the header has none, or only a remark in brackets."""
    if not typed or stated in typed:
        return stated
    commonest = min(typed, key=lambda unit: (-typed[unit], unit))
    if (own := units.amount(stated)) and (other := units.amount(commonest)):
        return str(units.Amount(own.basis or other.basis, own.share or other.share))
    return stated if stated and units.is_known(stated) else commonest
