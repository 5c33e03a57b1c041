"""Amounts as compositions: in which unit, and complete or with a balance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jaxphase.samples import units
from jaxphase.tables.table import Table

# Measured compositions miss their total by a few percent.
TOLERANCE = 0.035


def closing_total(sums: np.ndarray, tolerance: float = TOLERANCE) -> float | None:
    """1 or 100, if at least half of the rows sum to it."""
    for total in (1.0, 100.0):
        if np.count_nonzero(np.abs(sums - total) <= tolerance * total) >= max(len(sums) / 2, 1):
            return total
    return None


@dataclass(frozen=True)
class Amounts:
    """Columns that may be the parts of one whole."""

    table: Table
    columns: list[str]

    @cached_property
    def stated(self) -> list[units.Amount]:
        """Each column's unit, as far as its header or its cells state it."""
        found = []
        for column in self.columns:
            unit = self.table.read(column).unit
            if unit and not units.amount(unit):
                remedy = "Give its amounts in at%, wt%, ppm or as fractions, or name it in --conditions"
                raise self.table.error(f"{unit} is no unit of a share of a whole. {remedy}.", column=column)
            found.append(units.amount(unit) or units.Amount("", ""))
        return found

    @cached_property
    def _shares(self) -> set[str]:
        return {own.share for own in self.stated}

    def in_total(self, total: float) -> np.ndarray:
        """(columns, rows) amounts where a whole is `total`, as it is in the columns that state no unit.

        A dash is zero, `bal.` is what the others leave, and an empty cell is NaN.
        """
        factors = [total / units.WHOLES[share] if share else 1 for share in self.shares(total)]
        values = np.stack(
            [
                self.table.numbers(c, blank=True, dash=0.0) * f
                for c, f in zip(self.columns, factors, strict=True)
            ]
        )
        if self._rest.any():
            values = np.where(
                self._rest & (self._rest.sum(0) == 1), np.maximum(total - np.nansum(values, 0), 0), values
            )
        return values

    def shares(self, total: float) -> list[str]:
        """Each column's share. A heading `fraction` gives way to numbers that sum to 100."""
        usual = "%" if total == 100 else "fraction"
        return [
            usual if not own.share or self._shares <= {"", "fraction"} else own.share for own in self.stated
        ]

    @cached_property
    def _rest(self) -> np.ndarray:
        return np.array([np.zeros(len(self.table), bool) | self.table.read(c).rest for c in self.columns])

    def _sums(self, total: float) -> np.ndarray:
        values = self.in_total(total)
        return np.nansum(values, 0)[~np.isnan(values).all(0)]

    def closes(self, tolerance: float = TOLERANCE) -> bool:
        """Whether most rows make a whole."""
        if len(self.columns) < 2 or len({own.basis for own in self.stated} - {""}) > 1:
            return False
        total = self.total or 1.0
        return self._shares == {"ratio"} or closing_total(self._sums(total), tolerance) == total

    def is_pure(self) -> bool:
        """Whether every row is one component alone."""
        return len(self.columns) == 1 and bool((self._sums(self.total or 1.0) == (self.total or 1.0)).all())

    def is_steadily_short(self, total: float) -> bool:
        """Whether every row misses the whole by the same amount."""
        sums = self._sums(total)
        return len(sums) > 0 and np.ptp(sums) < 1e-6 * total and sums[0] < (1 - 1e-6) * total

    def fit(self) -> bool:
        """Whether the numbers could be parts of a whole at all."""
        total = self.total or 1.0
        return (
            not (self.in_total(total) < 0).any() and not (self._sums(total) > (1 + TOLERANCE) * total).any()
        )

    @cached_property
    def total(self) -> float | None:
        """1 or 100; or None where no unit is stated and the numbers could be fractions or dilute percent."""
        if self._shares & {"%", "ratio"}:
            return 100.0 if "%" in self._shares else 1.0
        if self._rest.any():
            # Alloys written with `bal.` are in percent by custom.
            return (
                1.0
                if all(own.share == "fraction" or own == ("at", "") for own in self.stated)
                and np.nanmax(self.in_total(1.0)) <= 1
                else 100.0
            )
        for total in (1.0, 100.0) if len(self.columns) > 1 else ():
            if closing_total(self._sums(total)) == total:
                return total
        if self._shares - {"", "fraction"} and "" not in self._shares:
            return 1.0 if "fraction" in self._shares else 100.0
        values, sums = self.in_total(1.0), self._sums(1.0)
        if not (values > 1).any():
            return 1.0 if "fraction" in self._shares or all(own.basis for own in self.stated) else None
        # A few large values among fractions are slips of the finger, not percent.
        small = sums[sums > 0] <= 1 + TOLERANCE
        return 1.0 if small.sum() > 0.6 * len(small) else 100.0

    def total_beside(self, other: Amounts | None) -> float:
        """`total`, which a companion table with the same components settles by the size of its amounts."""
        if self.total or other is None or not other.total:
            return self.total or 1.0
        ours = self.in_total(1.0)
        largest = np.nanmax(ours, initial=0)
        theirs = np.nanmax(other.in_total(other.total), axis=1, initial=0) * 100 / other.total
        theirs = np.sort(theirs)[: len(self.columns)].max()
        if not (largest and theirs):
            return other.total
        # In percent, the other table's amounts are about as large as these, or about a hundred times so.
        if 12 < theirs / largest < 25:
            raise self.table.error(
                f"{' and '.join(self.columns)} could be fractions, or percent as in {other.table.name}. "
                "Write the unit in the header, as in "
                f"'{self.columns[0]} (at%)' or '{self.columns[0]} (fraction)'."
            )
        return 100.0 if theirs / largest <= 12 else 1.0

    def units(self, total: float) -> list[str]:
        bases = {own.basis for own in self.stated} - {""}
        if len(bases) > 1:
            raise self.table.error(
                f"{', '.join(self.columns)} mix atomic, weight or volume units. "
                "Use one, or pick with --components."
            )
        return [str(units.Amount(max(bases, default=""), share)) for share in self.shares(total)]

    def fractions(self, total: float, balance: bool, scaled: bool = True) -> tuple[np.ndarray, list[str]]:
        """Each row's checked composition, with the `balance` last if there is one, and notes on it."""
        table, columns, values = self.table, self.columns, self.in_total(total)
        if (values < 0).any():
            column, row = np.argwhere(values < 0)[0]
            typed = table.numbers(columns[column], blank=True)[row]
            raise table.error(f"{typed:g} is negative. Amounts start at 0.", row, columns[column])
        blank, values = np.isnan(values), np.nan_to_num(values)
        sums, named = values.sum(0), " + ".join(columns)
        if self._shares == {"ratio"} and not balance and sums.all():
            return (values / sums).round(12).T, [f"{named} are ratios, and were scaled to sum to 1."]
        excess = sums / total - 1
        short = excess < -TOLERANCE
        if (unknown := blank & short).any():
            column, row = np.argwhere(unknown)[0]
            raise table.error(
                "the cell has no number. Fill it in, with 0 if there is none.", row, columns[column]
            )
        if (wrong := (excess > TOLERANCE) | (short & (not balance))).any():
            row = int(wrong.argmax())
            remedy = "or name the composition columns with --components"
            if short[row]:
                remedy = f"or if a component has no column, name it too: --components {','.join(columns)},X"
            elif total == 1:
                remedy = (
                    "or if these are percent or ratios, write (at%), (wt%) or (molar ratio) in their headers"
                )
            limit = f"more than {total:g}" if balance else f"not {total:g}"
            raise table.error(f"{named} is {sums[row]:g}, {limit}. Correct the row, {remedy}.", row)
        if table.hides_percent and "%" in self._shares and 0 < values.max(initial=0) <= 1:
            raise table.error(
                f"{named} could be under 1%, or in Excel's percent format, which this kind of file does not "
                "show. Save it as .xlsx."
            )
        notes = self._notes(values, total, balance, scaled)
        if balance:
            values = np.vstack([values, np.maximum(total - sums, 0)])
        # Rounding makes a table in percent give the very same points as one in fractions.
        return (values / (values.sum(0) if scaled else total)).round(12).T, notes

    def _notes(self, values: np.ndarray, total: float, balance: bool, scaled: bool) -> list[str]:
        sums, named = values.sum(0), " + ".join(self.columns)
        if not (len(sums) and scaled):
            return []
        if not balance:
            span = " to ".join(dict.fromkeys(f"{value:.4g}" for value in (sums.min(), sums.max())))
            off = np.abs(sums / total - 1).max() > 0.005
            return [f"Compositions in {self.table.name} sum to {span} and were scaled to {total:g}."] * bool(
                off
            )
        if len(self.columns) < 2:
            return []
        note = f"{named} is less than {total:g}: the rest is one more component."
        if self._shares == {""} and total == 100 and sums.max() < 50:
            note += (
                f" If these are ratios, head them like '{self.columns[0]} (molar ratio)' to have them scaled."
            )
        elif total == 100 and closing_total(sums, 0.002) == 1:
            note += " If these are fractions, take the percent sign out of the headers."
        return [note]
