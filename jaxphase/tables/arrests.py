"""Columns of liquidus, solidus and solvus temperatures, recast as rows that each lie on a border."""

import re

import numpy as np
import pandas as pd

from jaxphase.samples import units
from jaxphase.samples.labels import LIQUID, UNNAMED, are_phase_sets
from jaxphase.tables.headers import AMOUNTS, Kind
from jaxphase.tables.phase_names import split_label
from jaxphase.tables.table import Table

_ARREST = re.compile(
    r"(?i)(?:t[ _]?)?(liquidus|solidus|solvus)(?:[ _](?:t|temp\.?|temperature))?(?:[ _][KCF])?"
)


def _border(kind: str, solids: list[str], liquid: str) -> str:
    """What happens on cooling, or at a solidus on heating."""
    if kind == "liquidus":
        return f"{liquid} -> {liquid} + {solids[0] if len(solids) == 1 else UNNAMED[0]}"
    if kind == "solidus":
        return "{0} -> {0} + {1}".format(" + ".join(solids or UNNAMED[:1]), liquid)
    first, second = solids if len(solids) == 2 else UNNAMED
    return f"{first} -> {first} + {second}"


def with_arrests(table: Table, label: str | None, taken: list[str]) -> tuple[Table, tuple[str, ...]]:
    """The table with a row for each such temperature, and notes. Options name the `label` and the `taken`."""
    free = {column: own for column, own in table.headers.items() if column not in taken}
    arrests = {
        c: m[1].lower()
        for c, own in free.items()
        if (m := _ARREST.fullmatch(own.name)) and table.is_numeric(c)
    }
    if not arrests or not len(table):
        return table, ()
    label = label or next((column for column, own in free.items() if own.kind is Kind.LABEL), None)
    heat = next(
        (c for c, own in table.headers.items() if own.kind is Kind.TEMPERATURE and c not in arrests), None
    )
    codes, texts = table.texts(label) if label else (np.zeros(len(table), int), [""])
    names = [[m.name for m in split_label(re.sub("-+>|→", "+", text))] for text in texts]
    is_primary = bool(label and re.match("(?i)primary", label))
    if any(names) and not heat and not is_primary:
        # Labels at no stated temperature make a map of their own, unless they can only be a binary's solids.
        is_binary = sum(own.kind in AMOUNTS for own in free.values()) <= 2
        if not is_binary or (
            re.search(r"(?i)glass|amorph|crystal|^\d+$", " ".join(texts)) and not are_phase_sets(texts)
        ):
            return table, (
                f"To use {next(iter(arrests))!r}, give the labels a column T, or head them 'primary phase'.",
            )

    stated = {column: table.read(column).unit for column in [*filter(None, [heat]), *arrests]}
    stated = {c: own or next((f"°{s}" for s in "CF" if c.endswith(f"_{s}")), "") for c, own in stated.items()}
    unit = next(filter(None, stated.values()), "K") if not heat else stated[heat] or "K"

    def degrees(column: str) -> np.ndarray:
        try:
            return units.convert(table.numbers(column, blank=True), stated[column] or unit, unit)
        except ValueError as fault:
            raise table.error(f"{fault}.", column=column) from None

    liquid = next((name for own in names for name in own if LIQUID.fullmatch(name)), "Liquid")
    solids = [[name for name in own if not LIQUID.fullmatch(name)] for own in names]
    placed = [c for c, own in table.headers.items() if own.kind in (*AMOUNTS, Kind.PRESSURE) or c in taken]
    base = table.frame.drop(columns=[*arrests, *filter(None, [heat])]).reset_index(drop=True)
    label, new = label or "phase", heat if heat and table.headers[heat].unit == unit else f"T ({unit})"
    own = degrees(heat) if heat else np.full(len(table), np.nan)
    parts = [base.assign(**{new: own})[~np.isnan(own)]]
    for column, kind in arrests.items():
        values = degrees(column)
        # Phases that were seen at another temperature are not those of the border.
        borders = np.where(
            np.isnan(own) | is_primary,
            np.array([_border(kind, s, liquid) for s in solids], object)[codes],
            _border(kind, [], liquid),
        )
        parts.append(
            base[[c for c in placed if c in base]].assign(**{new: values, label: borders})[~np.isnan(values)]
        )
    frame = pd.concat(parts).sort_index(kind="stable")
    rows = frame.index.to_numpy()
    kept = np.isin(np.arange(len(table)), rows)
    table = table.take(kept, "having no temperature").rewritten((np.cumsum(kept) - 1)[rows], frame)
    return table, (f"Each value of {' and '.join(arrests)} is read as a sample on that border.",)
