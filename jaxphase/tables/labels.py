"""The labels of a table: each row's status and phases, with one spelling for each phase."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from jaxphase.errors import InputError
from jaxphase.samples.formulas import elements
from jaxphase.samples.labels import join_phases
from jaxphase.samples.record import CANDIDATE, FAILED, MEASURED, PENDING
from jaxphase.tables import cells
from jaxphase.tables.phase_names import Mention, identity, split_label
from jaxphase.tables.table import Table

MAX_FIELDS = 128

_STATUS = re.compile(
    r"[(\[]?(?:(?P<pending>pending|running|in progress|ongoing|queued|waiting|in furnace)|failed)"
    r"(?![\w+]| \+).*",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]\d+)?")
_ARROW = re.compile(r"\s*(?:<?-+>|<?=>|→|↔|⇌|⟶)\s*")
_UNREAD = {
    re.compile(r"\sor\s", re.IGNORECASE): "could be either field. Write one, or leave the cell empty",
    re.compile(f"^{_ARROW.pattern}|{_ARROW.pattern}($|.*{_ARROW.pattern})"): (
        "is not one border. Write the fields on its two sides, as in Liquid -> Liquid + FCC"
    ),
}


class Labels(NamedTuple):
    """The distinct cells of a label column, and which of them each row holds."""

    codes: np.ndarray
    status: list[str]
    phases: list[list[Mention]]
    merged: tuple[tuple[str, tuple[str, ...]], ...] = ()
    notes: tuple[str, ...] = ()


def status_of(text: str) -> str | None:
    """PENDING or FAILED, if a cell says so."""
    match = _STATUS.fullmatch(text.strip())
    return match and (PENDING if match["pending"] else FAILED)


def read_statuses(table: Table, column: str) -> np.ndarray:
    """PENDING, FAILED or CANDIDATE for each row. Whatever else the column holds is not looked at."""
    if table.frame[column].dtype.kind in "fiub":
        return np.full(len(table), CANDIDATE, object)
    codes, texts = table.texts(column)
    return np.array([status_of(text) or CANDIDATE for text in texts], object)[codes]


def read_labels(table: Table, columns: list[str]) -> Labels:
    """The phases in one column, or in several side by side. Each is spelt as it is most often."""
    codes, typed = table.texts(columns[0])
    for column in columns[1:]:
        more, others = table.texts(column)
        pairs, codes = np.unique(np.column_stack([codes, more]), axis=0, return_inverse=True)
        typed = [" + ".join(t for t in (typed[a], others[b]) if not _is_blank(t, True)) for a, b in pairs]
    if len(typed) > 200 * MAX_FIELDS:
        raise _too_many(table, columns[0])

    def refuse(code: int, fault: str) -> InputError:
        return table.error(
            f"{cells.tidy(typed[code])[:40]!r} {fault}.", int((codes == code).argmax()), columns[0]
        )

    texts = list(map(cells.tidy, typed))
    signs = {"+": "plus", "-": "minus"} if "+" in texts else {}
    status = [
        status_of(text) or (CANDIDATE if _is_blank(text) and text not in signs else MEASURED)
        for text in texts
    ]
    for code, text in enumerate(texts):
        if cells.SPREADSHEET_ERROR.search(text) and re.search(r"(^|\W)(#|Err:)", text):
            raise refuse(code, "is a spreadsheet's error, not a phase. Mend the cell")
        for pattern, fault in _UNREAD.items():
            if status[code] == MEASURED and pattern.search(text):
                raise refuse(code, fault)

    def split(known: set[str]) -> list[list[Mention]]:
        return [
            _mentions(signs.get(text, own), table.decimal, known) if state == MEASURED else []
            for text, own, state in zip(texts, typed, status, strict=True)
        ]

    found = split({identity(mention.name) for own in split(set()) for mention in own})
    votes: Counter[str] = Counter()
    for mentions, count in zip(found, np.bincount(codes, minlength=len(texts)).tolist(), strict=True):
        for mention in mentions:
            votes[mention.name] += count
    for code, text in enumerate(texts):
        if status[code] == CANDIDATE and text.capitalize() in votes.keys() & elements().keys():
            raise refuse(
                code,
                f"could be {text.capitalize()} or 'not measured'. "
                f"Write {text.capitalize()}, or leave it empty",
            )
    ranked = sorted(votes, key=lambda name: (votes[name], -len(name), name.isupper(), name))
    spelling = {identity(name): name for name in ranked}
    found = [[mention._replace(name=spelling[identity(mention.name)]) for mention in own] for own in found]
    status = [
        CANDIDATE if state == MEASURED and not own else state
        for state, own in zip(status, found, strict=True)
    ]
    labels = [join_phases(mention.name for mention in own) for own in found]
    _check_fields(table, columns[0], labels, codes)

    merged = defaultdict(list)
    for text, label, state in zip(texts, labels, status, strict=True):
        if (
            text
            and sorted(re.split(r" ?\+ ?", text)) != sorted(re.split(r" ?\+ ?", label))
            and text != state
            and not _ARROW.search(text)
            and not _NUMBER.fullmatch(text)
        ):
            merged[label or {CANDIDATE: "not measured"}.get(state, state)].append(text)
    by_case = defaultdict(list)
    for name in sorted(spelling.values()):
        by_case[name.lower()].append(name)
    notes = [
        f"{' and '.join(own)} are taken as different phases." for own in by_case.values() if len(own) > 1
    ]
    return Labels(
        codes,
        status,
        found,
        tuple((label, tuple(sorted(set(own)))) for label, own in sorted(merged.items())),
        tuple(notes),
    )


def _is_blank(text: str, beside: bool = False) -> bool:
    """`Na` and `Nd` are elements, and `none` is its own class unless it stands `beside` another phase."""
    text = cells.tidy(text)
    return (
        (cells.is_blank(text) or text in cells.DASHES)
        and text not in elements()
        and (beside or text.lower() != "none")
    )


def _mentions(text: str, decimal: str | None, known: set[str]) -> list[Mention]:
    number = cells.tidy(text if decimal == "." else text.replace(",", "."))
    if _NUMBER.fullmatch(number) and abs(float(number)) < 1e100:
        return [Mention(np.format_float_positional(float(number) + 0.0, precision=12, trim="-"))]
    if len(sides := _ARROW.split(text)) != 2:
        return split_label(text, known)
    # On a border, what only one side has is there in no amount: what forms, or else what has just gone.
    before, after = (split_label(side, known) for side in sides)
    counts = [Counter(identity(mention.name) for mention in side) for side in (before, after)]
    bulk = 0 if counts[0] <= counts[1] else 1
    spelt = {identity(mention.name): mention.name for mention in before + after}
    appearing = counts[1 - bulk] - counts[bulk]
    return [Mention(spelt[own]) for own in counts[bulk].elements()] + [
        Mention(spelt[own], 0.0) for own in appearing.elements()
    ]


def _check_fields(table: Table, column: str, labels: list[str], codes: np.ndarray) -> None:
    fields = set(labels) - {""}
    if len(fields) > MAX_FIELDS or sum(bool(re.fullmatch(r"-?\d+\.\d+", field)) for field in fields) > 12:
        raise _too_many(table, column)
    if {"-1", "0"} <= fields and 2 * np.count_nonzero(np.array(labels, object)[codes] == "-1") > len(table):
        raise table.error(
            "most labels are -1. If that means 'not measured', leave them blank. If not, rename it.",
            column=column,
        )


def _too_many(table: Table, column: str) -> InputError:
    return table.error(
        f"these look like readings or notes, not up to {MAX_FIELDS} fields. Name the column of labels with "
        "--phase. For a measured property, use `jaxphase boundary`.",
        column=column,
    )
