"""Read amounts as compositions: fractions or percent, complete or with a balance."""

from typing import NamedTuple

import numpy as np

from jaxphase.tables import headers
from jaxphase.tables.table import Table

# Measured compositions miss their total by a few percent.
TOLERANCE = 0.035


class Compositions(NamedTuple):
    fractions: np.ndarray  # (rows, columns), and then the balance if there is one
    total: float
    by_weight: bool
    notes: tuple[str, ...]


def amounts(table: Table, columns: list[str]) -> np.ndarray:
    """(columns, rows) amounts, with dashes as zero and empty cells as NaN."""
    return np.stack([table.numbers(column, blank=True, dash=0.0) for column in columns])


def closing_total(sums: np.ndarray) -> float | None:
    """1 or 100, if at least half of the rows sum to it."""
    for total in (1.0, 100.0):
        if np.count_nonzero(np.abs(sums - total) <= TOLERANCE * total) >= max(len(sums) / 2, 1):
            return total
    return None


def read_compositions(
    table: Table, columns: list[str], balance: bool | None = None, usual: float | None = None
) -> Compositions:
    """Check and normalise the composition in each row.

    `balance` says whether a component is left out; None lets the sums decide. `usual` is the total in a
    companion table, for rows that could be either fractions or percent.
    """
    values = amounts(table, columns)
    if (values < 0).any():
        column, row = np.argwhere(values < 0)[0]
        raise table.error(f"{values[column, row]:g} is negative. Amounts start at 0.", row, columns[column])
    units = {headers.component_of(c)[1] or headers.amount_unit(table.unit(c)) for c in columns}
    bases = {unit[:2] for unit in units}
    if {"at", "wt"} <= bases:
        raise table.error(
            f"{', '.join(columns)} mix atomic and weight units. Use one, or pick with --components."
        )
    percent = any("%" in unit for unit in units)

    if (rest := np.array([table.says_rest(column) for column in columns])).any():
        # Alloys written with `bal.` are in percent by custom.
        whole = 1 if not percent and all(column.lower().startswith("x_") for column in columns) else 100
        values = np.where(rest & (rest.sum(0) == 1), np.maximum(whole - np.nansum(values, 0), 0), values)
    blank = np.isnan(values)
    values[blank] = 0
    sums = values.sum(0)
    closed = closing_total(sums) if len(columns) > 1 else None
    if balance is None:
        balance = len(columns) == 1 or (closed is None and len(table) > 0)
    total = (None if balance else closed) or (100.0 if percent else _open_total(values, sums, usual))

    excess = sums / total - 1
    short = excess < -TOLERANCE
    if blank.any() and (unknown := blank & short).any():
        column, row = np.argwhere(unknown)[0]
        raise table.error(
            "the cell has no number. Fill it in, with 0 if there is none.", row, columns[column]
        )
    wrong = (excess > TOLERANCE) | (short & (not balance))
    if wrong.any():
        row = int(wrong.argmax())
        remedy = "Correct the row"
        if short[row]:
            remedy += f", or if a component has no column, name it too: --components {','.join(columns)},X"
        elif total == 1:
            remedy += ", or if these are percent, write (at%) or (wt%) in their headers"
        else:
            remedy += ", or name the composition columns with --components"
        limit = f"more than {total:g}" if balance else f"not {total:g}"
        raise table.error(f"{' + '.join(columns)} is {sums[row]:g}, {limit}. {remedy}.", row)

    notes = []
    if balance:
        values = np.vstack([values, np.maximum(total - sums, 0)])
    elif len(table) and np.abs(excess).max() > 0.005:
        span = " to ".join(dict.fromkeys(f"{value:.4g}" for value in (sums.min(), sums.max())))
        notes.append(f"Compositions in {table.name} sum to {span} and were scaled to {total:g}.")
    # Rounding makes a table in percent give the very same points as one in fractions.
    return Compositions((values / values.sum(0)).round(12).T, total, "wt" in bases, tuple(notes))


def _open_total(values: np.ndarray, sums: np.ndarray, usual: float | None) -> float:
    """Fractions or percent, where neither the header nor a complete sum says."""
    if not values.any():
        return usual or 1.0
    if values.max() <= 1:
        return usual if usual and len(sums) < 3 else 1.0
    # A few large values among fractions are slips of the finger, not percent.
    return 1.0 if usual != 100 and np.mean(sums[sums > 0] <= 1 + TOLERANCE) > 0.6 else 100.0
