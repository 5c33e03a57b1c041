"""The label column: which one it is, and one spelling for each field."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from jaxphase.samples.labels import join_phases
from jaxphase.tables import cells, headers
from jaxphase.tables.table import Table

PENDING, FAILED = "pending", "failed"
MAX_FIELDS = 128

_BLANK = (cells.MISSING - {"none"}) | cells.DASHES | {"tbd"}
_STATUS = re.compile(rf"({PENDING}|{FAILED})(?![\w+]| \+).*", re.IGNORECASE)
# Commas part phases too, except within brackets, as in (Fe,Ni)3Al.
_SEPARATOR = re.compile(r"[+,;&](?![^()\[\]]*[)\]])")
SHARE = re.compile(r"\(\s*[\d.,]+\s*%\s*\)")
_DECORATION = re.compile(rf"{SHARE.pattern}|(?<=\w)\s*#\s*\d+\s*$")
_LABEL_HEADERS = ("label", "labels", "objective", "objectives")


def find_label_column(table: Table, name: str | None = None, last: bool = False) -> tuple[str, bool]:
    """The label column, and whether the table is in AIPHAD's and NIMO's form: all else is a feature.

    That form is recognised by its last column, or taken for granted with `last`.
    """
    if name:
        return table.column(name), False
    if found := [column for column in map(table.find, ("phases", "phase")) if column]:
        if len(found) > 1:
            raise table.error(
                f"{found[0]!r} and {found[1]!r} could both be the label. Pick one, as in --phase {found[1]}."
            )
        return found[0], False
    columns = table.columns
    column = next((c for c in columns if headers.key(c) in _LABEL_HEADERS), columns[-1] if columns else "")
    others = [other for other in columns if other != column]
    if others and all(map(table.is_numeric, others)) and not re.match("note|comment|remark", column.lower()):
        is_axis = headers.temperature_unit(column) is not None or headers.component_of(column)[2]
        is_axis = (is_axis and column != "y") or headers.is_serial(column)
        text = table.frame[column].astype(object).fillna("").astype(str)
        repeats = not table.is_numeric(column) and text.nunique() <= len(text) / 2
        if last or headers.key(column) in _LABEL_HEADERS or (not is_axis and (repeats or (text == "").any())):
            return column, True
    raise table.error(
        "there is no 'phase' or 'phases' column. Add one, or name the column of labels with --phase, from: "
        f"{table.listing()}. For a measured property, use `jaxphase boundary`."
    )


def read_labels(table: Table, column: str) -> np.ndarray:
    """Each row's canonical label, `PENDING`, `FAILED`, or "" for a candidate.

    Names that differ only in case, spaces or underscores are one phase, spelt as it is most often.
    """
    typed = [
        "+".join(map(str, cell)) if isinstance(cell, list | tuple | set) else cell
        for cell in table.frame[column].tolist()
    ]
    codes, raw = pd.factorize(np.array(typed, object))
    if len(raw) > 20 * MAX_FIELDS:
        raise _too_many(table, column)
    texts = [cells.tidy(text) for text in raw]
    signs = {"+": "plus", "-": "minus"} if "+" in texts else {}
    names = [_phases(signs.get(text, text), table.decimal) for text in texts]
    counts = np.bincount(codes[codes >= 0], minlength=len(raw))
    votes: Counter[str] = Counter()
    for phases, count in zip(names, counts, strict=True):
        for phase in phases:
            votes[phase] += count
    spelling = {
        _identity(phase): phase for phase in sorted(votes, key=lambda p: (votes[p], -len(p), p.isupper(), p))
    }
    labels = [join_phases([spelling[_identity(phase)] for phase in phases]) for phases in names]

    fields = set(labels) - {"", PENDING, FAILED}
    if len(fields) > MAX_FIELDS or sum(bool(re.fullmatch(r"-?\d+\.\d+", field)) for field in fields) > 12:
        raise _too_many(table, column)
    if {"-1", "0"} <= fields and 2 * counts[labels.index("-1")] > len(table):
        raise table.error(
            "most labels are -1. If that means 'not measured', leave them blank. If not, rename it.",
            column=column,
        )
    return np.array([*labels, ""], object)[codes]


def read_statuses(table: Table, column: str) -> np.ndarray:
    """`PENDING`, `FAILED` or "" for each row. Labels among candidates are not looked at."""
    codes, raw = pd.factorize(table.frame[column].to_numpy(object))
    found = [_STATUS.fullmatch(str(text).strip()) for text in raw]
    return np.array([*(status[1].lower() if status else "" for status in found), ""], object)[codes]


def _too_many(table: Table, column: str) -> Exception:
    return table.error(
        f"these look like readings or notes, not up to {MAX_FIELDS} fields. Name the column of labels with "
        "--phase. For a measured property, use `jaxphase boundary`.",
        column=column,
    )


def _identity(phase: str) -> str:
    return headers.key(phase).replace("′", "'").replace("’", "'").removesuffix(".")


def _phases(text: str, decimal: str | None) -> list[str]:
    if text.casefold() in _BLANK:
        return []
    if status := _STATUS.fullmatch(text):
        return [status[1].lower()]
    number = text if decimal == "." else text.replace(",", ".")
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]\d+)?", number):
        return [np.format_float_positional(float(number) + 0.0, precision=12, trim="-")]
    parts = [_DECORATION.sub("", part).strip() for part in _SEPARATOR.split(text[:500])]
    # A plus within brackets would split the label again later.
    return [part.replace("+", "⁺") for part in parts if part]
