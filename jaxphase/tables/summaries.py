"""Rows that are a total, a mean or a deviation of the others."""

import re

import numpy as np
import pandas as pd

from jaxphase.tables import cells
from jaxphase.tables.headers import Kind
from jaxphase.tables.table import Table

_AFTER = r"\.?( values?| of .*| ?\(.*\)| ?± ?sd)?:?"
_SURE = re.compile(
    r"((grand |sub)?totals?|sum(me)?|mean|average|avg|median|mittelwert|std(\.? ?dev)?|stdev"
    rf"|standard (deviation|error)){_AFTER}",
    re.IGNORECASE,
)
# These may also be a sample's or a person's name.
_MAYBE = re.compile(
    rf"(s\.?[de]|sem|rsd|cv|σ|var(iance)?|min(imum)?|max(imum)?|range|count|n|[257][05]%){_AFTER}",
    re.IGNORECASE,
)
_LAST_ROWS, _MOST_SEARCHED = 12, 50_000


def summary_rows(table: Table) -> np.ndarray:
    """A mask of them. The first column may name them anywhere; any other column, or an index, at the end."""
    found, frame = np.zeros(len(table), bool), table.frame
    for place, (column, series) in enumerate(frame.items()):
        if series.dtype.kind == "O":
            names_rows = place == 0 and table.headers[str(column)].kind is not Kind.LABEL
            found |= _marked(series, frame, names_rows)
    if frame.index.dtype.kind == "O":
        found |= _marked(frame.index.to_series(name=None), frame, True)
    return found


def _marked(series: pd.Series, frame: pd.DataFrame, names_rows: bool) -> np.ndarray:
    found = np.zeros(len(series), bool)
    start = 0 if names_rows and len(series) < _MOST_SEARCHED else max(len(series) - _LAST_ROWS, 0)
    words = [cell.strip() if isinstance(cell, str) else "" for cell in series.iloc[start:].tolist()]
    sure, maybe = (np.array([bool(kind.fullmatch(word)) for word in words], bool) for kind in (_SURE, _MAYBE))
    for low, high in np.flatnonzero(np.diff(sure | maybe, prepend=False, append=False)).reshape(-1, 2):
        rows = slice(start + low, start + high)
        # At the end, a word that no row above has is no class or name; nor is a row a sample
        # with no other text.
        is_last = (
            high == len(words)
            and start + low > 0
            and not series.iloc[: rows.start].isin(words[low:high]).any()
        )
        is_bare = not any(
            cells.is_word(str(cell))
            for cell in frame.iloc[rows].drop(columns=series.name, errors="ignore").to_numpy(object).flat
        )
        found[rows] = sum([sure[low:high].any(), names_rows, is_last, is_bare]) > 2
    return found
