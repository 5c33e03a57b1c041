"""Which rows make one sample, where a table gives each phase a row of its own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from jaxphase.samples import units
from jaxphase.samples.labels import join_phases
from jaxphase.samples.record import CANDIDATE, MEASURED, PhaseEvidence
from jaxphase.tables.compositions import Amounts
from jaxphase.tables.labels import Labels
from jaxphase.tables.roles import Roles
from jaxphase.tables.table import Table


def placed_rows(table: Table, roles: Roles) -> np.ndarray:
    """Which rows have any coordinate: any amount, where phases have rows of their own."""
    columns = roles.amounts + ([] if roles.in_phase and roles.amounts else roles.conditions)
    return np.any(
        [~np.isnan(table.numbers(c, blank=True, dash=0.0)) | table.read(c).rest for c in columns], axis=0
    )


def gather(
    table: Table, roles: Roles, labels: Labels
) -> tuple[Table, np.ndarray, np.ndarray, PhaseEvidence | None]:
    """The first row of each sample, with the sample's status and label, and what is known of its phases."""
    placed, counts = (
        placed_rows(table, roles),
        np.array([len(own) for own in labels.phases], int)[labels.codes],
    )
    status = np.array(labels.status, object)[labels.codes]
    names = np.array([join_phases(mention.name for mention in own) for own in labels.phases], object)[
        labels.codes
    ]
    shared = np.array([any(m.share is not None for m in own) for own in labels.phases], bool)[labels.codes]
    fractions, amounts = _per_phase(table, roles)
    detailed = (counts == 1) & (~np.isnan(fractions) | ~np.isnan(amounts).all(1))
    first = _first_rows(table, roles, placed, counts, shared | detailed)

    is_first = first == np.arange(len(table))
    if (lost := is_first & ~placed & ~detailed & (status != CANDIDATE)).any():
        row = int(lost.argmax())
        raise table.error(
            f"{(names[row] or status[row])[:40]!r} has no coordinates. Fill them in or delete the row.", row
        )
    for head in np.unique(first[~is_first]):
        rows = np.flatnonzero(first == head)
        mentions = [
            (m.name, amounts[row].tobytes()) for row in rows for m in labels.phases[labels.codes[row]]
        ]
        # A phase that is listed twice is a miscibility gap only if its compositions differ.
        names[head], status[head] = join_phases(name for name, _ in dict.fromkeys(mentions)), MEASURED

    kept = is_first & placed
    place = np.cumsum(kept) - 1
    entries = [
        (place[first[row]], m.name, fractions[row] if m.share is None else m.share, amounts[row])
        for row in np.flatnonzero((shared | detailed) & kept[first])
        for m in labels.phases[labels.codes[row]]
    ]
    evidence = PhaseEvidence(*map(np.array, zip(*entries, strict=True))) if entries else None
    gone = ~placed[first]
    reasons = np.where(
        status[gone] == CANDIDATE, "having no coordinates", "a tie-line with no overall composition"
    )
    left_out = table.left_out + tuple(zip(table.row_names[gone].tolist(), reasons.tolist(), strict=True))
    table = replace(table.take(kept), left_out=left_out) if not kept.all() else table
    return table, status[kept], names[kept], evidence


def _per_phase(table: Table, roles: Roles) -> tuple[np.ndarray, np.ndarray]:
    """Each row's phase fraction, and its phase's amounts of each component, as fractions or NaN."""
    fractions, amounts = (
        np.full(len(table), np.nan),
        np.full((len(table), len(roles.parts) if roles.in_phase else 0), np.nan),
    )
    if roles.fraction and table.is_readable(roles.fraction):
        fractions = table.numbers(roles.fraction, blank=True)
        fractions = fractions / (
            100 if "%" in table.read(roles.fraction).unit or (fractions > 1).any() else 1
        )
    for i, name in enumerate(roles.parts):
        if column := roles.in_phase.get(name):
            stated = units.amount(table.read(column).unit)
            whole = (
                units.WHOLES[stated.share]
                if stated and stated.share
                else Amounts(table, roles.amounts).total or 1
            )
            amounts[:, i] = table.numbers(column, blank=True, dash=0.0) / whole
    return fractions, amounts


def _first_rows(
    table: Table, roles: Roles, placed: np.ndarray, counts: np.ndarray, partial: np.ndarray
) -> np.ndarray:
    """For each row, the first row of its sample. `partial` rows give a share or a composition of a phase."""
    first = np.arange(len(table))
    if not (partial.any() or roles.sample):
        return first
    coordinates = np.column_stack(
        [table.numbers(c, blank=True, dash=0.0) for c in roles.amounts + roles.conditions]
    )
    codes, texts = table.texts(roles.sample) if roles.sample else (0 * first, [""])
    named = np.array([bool(text.strip()) for text in texts], bool)[codes]
    if not partial.any() and not pd.Series(codes[named]).duplicated().any():
        return first
    latest: dict[int, int] = {}
    for row in range(len(table)):
        head = latest.get(codes[row]) if named[row] else first[row - 1] if row and partial[row] else None
        if head is not None and counts[row] and counts[head]:
            given = ~np.isnan(coordinates[row])
            is_same = (coordinates[row] == coordinates[head])[given].all()
            # Rows that repeat a place are phases of one sample, unless they are whole labels:
            # then it was measured again.
            is_phase = counts[row] == counts[head] == 1 and (named[row] or partial[head])
            if is_same and (is_phase or not placed[row]):
                first[row] = head
        if named[row]:
            latest[codes[row]] = first[row]
    return first
