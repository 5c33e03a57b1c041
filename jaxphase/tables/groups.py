"""The groups of measured rows that share the values of some columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.samples.record import Samples
from jaxphase.tables.table import Table

MAX_GROUPS = 1000


def _values(table: Table, column: str) -> np.ndarray:
    if table.is_numeric(column):
        return table.numbers(column, dash=0.0)
    codes, texts = table.texts(column)
    names = np.array([text.strip() for text in texts], object)[codes]
    if (names == "").any():
        raise table.error(
            "the cell is blank. Say which curve the row is on.", int((names == "").argmax()), column
        )
    return names


def read_groups(samples: Samples, columns: Sequence[str]) -> list[tuple[np.ndarray, dict[str, Any], str]]:
    """Each group's positions in the record, its values and its name. Only numbers are sorted."""
    if not columns or not isinstance(samples.origin, Table):
        return []
    table, rows = samples.origin.take(samples.measured), np.flatnonzero(samples.measured)
    keys = pd.DataFrame({column: _values(table, column) for column in columns})
    groups = keys.groupby(list(columns), sort=all(kind.kind == "f" for kind in keys.dtypes))
    if groups.ngroups > MAX_GROUPS:
        raise table.error(
            f"--by makes {groups.ngroups:,} curves, over the limit of {MAX_GROUPS:,}. Split the table."
        )
    found = []
    for values, own in groups:
        key = dict(zip(columns, values, strict=True))
        name = ", ".join(f"{c} = {v if isinstance(v, str) else format(v, 'g')}" for c, v in key.items())
        found.append((rows[own.index], key, name))
    return found
