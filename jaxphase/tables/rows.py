"""Which rows make one sample, where a table gives each phase a row of its own."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxphase.samples import units
from jaxphase.samples.axes import Axes
from jaxphase.samples.labels import join_phases
from jaxphase.samples.record import CANDIDATE, MEASURED, Phase, PhaseEvidence
from jaxphase.tables.compositions import Amounts
from jaxphase.tables.labels import Labels
from jaxphase.tables.roles import Roles
from jaxphase.tables.table import Table

# Analyses of one phase in one sample that differ by less are repeats; by more, a miscibility gap.
REPEAT = 0.03
# A phase's analysis may miss its total by this share, and a typed fraction of 0 is this much.
SHORTFALL, TRACE = 0.08, 0.002


class Gathered(NamedTuple):
    """The first row of each sample, and what its rows say together."""

    table: Table
    status: np.ndarray
    labels: np.ndarray
    phases: PhaseEvidence | None  # with the columns of `Roles.in_phase`, until `in_axes`
    unplaced: np.ndarray


def placed_rows(table: Table, roles: Roles) -> np.ndarray:
    """Which rows have any coordinate: any amount, where phases have rows of their own."""
    columns = roles.amounts + ([] if roles.in_phase and roles.amounts else roles.conditions)
    dash = np.nan if roles.in_phase else 0.0
    return np.any(
        [~np.isnan(table.numbers(c, blank=True, dash=dash)) | table.read(c).rest for c in columns], axis=0
    )


def gather(table: Table, roles: Roles, labels: Labels) -> Gathered:
    placed = placed_rows(table, roles) & (not roles.stand_in)
    counts = np.array([len(own) for own in labels.phases], int)[labels.codes]
    status = np.array(labels.status, object)[labels.codes]
    names = np.array([join_phases(m.name for m in own) for own in labels.phases], object)[labels.codes]
    shared = np.array([any(m.share is not None for m in own) for own in labels.phases], bool)[labels.codes]
    fractions, amounts = _per_phase(table, roles)
    analysed = ~np.isnan(amounts).all(1)
    if (unclear := analysed & (counts != 1)).any():
        message = "a phase's composition needs the name of one phase. Give each phase a row of its own."
        raise table.error(message, int(unclear.argmax()), roles.labels[0])
    fractions[counts != 1] = np.nan
    detailed = analysed | ~np.isnan(fractions)
    first = _first_rows(table, roles, placed, counts, shared | detailed | (~placed & bool(roles.in_phase)))

    is_first, found = first == np.arange(len(table)), placed.copy()
    found[first[analysed]] = True
    if (lost := is_first & ~found & (status != CANDIDATE)).any():
        row = int(lost.argmax())
        raise table.error(
            f"{(names[row] or status[row])[:40]!r} has no coordinates. Fill them in or delete the row.", row
        )
    kept = is_first & found
    told: dict[int, list[Phase]] = {}
    for row in np.flatnonzero(np.isin(first, first[~is_first | shared | detailed]) & kept[first]):
        own = [
            Phase(m.name, fractions[row] if m.share is None else m.share, amounts[row])
            for m in labels.phases[labels.codes[row]]
        ]
        told[first[row]] = _with(told.get(first[row], []), own)
    for head, phases in told.items():
        names[head], status[head] = join_phases(phase.name for phase in phases), MEASURED

    place = np.cumsum(kept) - 1
    entries = [(place[head], *phase) for head, phases in told.items() for phase in phases]
    evidence = None
    if entries and (shared | detailed).any():
        sample, phase, fraction, composition = map(np.array, zip(*entries, strict=True))
        evidence = PhaseEvidence(sample, phase.astype(object), fraction, composition, _basis(table, roles))
    left_out = table.left_out + tuple(
        (row, "having no coordinates") for row in table.row_names[~found[first]].tolist()
    )
    table = table if kept.all() else replace(table.take(kept), left_out=left_out)
    return Gathered(table, status[kept], names[kept], evidence, ~placed[kept])


def _with(phases: list[Phase], more: list[Phase]) -> list[Phase]:
    """A sample's phases, and those of one more row. A phase that is analysed again gets the mean."""
    if len(more) == 1:
        for i, old in enumerate(phases):
            if (
                old.name == more[0].name
                and not (np.abs(old.composition - more[0].composition) > REPEAT).any()
            ):
                mean = pd.DataFrame([[p.fraction, *p.composition] for p in (old, more[0])]).mean().to_numpy()
                return [*phases[:i], Phase(old.name, mean[0], mean[1:]), *phases[i + 1 :]]
    return phases + more


def _basis(table: Table, roles: Roles) -> str:
    """Of the fractions: by moles, unless their header or the labels say otherwise."""
    if roles.fraction and table.is_readable(roles.fraction):
        stated = units.amount(table.read(roles.fraction).unit)
        return (
            "vol" if "area" in roles.fraction.lower() else stated.basis if stated and stated.basis else "at"
        )
    typed = re.search(r"(?i)(wt|mass|vol)\.? ?-?%|% ?(wt|vol)", " ".join(table.texts(roles.labels[0])[1]))
    return "at" if not typed else "vol" if "vol" in typed[0].lower() else "wt"


def _per_phase(table: Table, roles: Roles) -> tuple[np.ndarray, np.ndarray]:
    """Each row's phase fraction, and its phase's amount in each of the columns, as fractions or NaN."""
    fractions, columns = np.full(len(table), np.nan), list(roles.in_phase.values())
    if roles.fraction and (columns or table.is_readable(roles.fraction)):
        fractions = table.numbers(roles.fraction, blank=True)
        fractions = fractions / (
            100 if "%" in table.read(roles.fraction).unit or (fractions > 1).any() else 1
        )
        if columns and (wrong := (fractions < 0) | (fractions > 1 + SHORTFALL)).any():
            raise table.error(
                "this is no share of a sample. Correct it.", int(wrong.argmax()), roles.fraction
            )
        fractions = np.where(fractions == 0, TRACE, fractions)
    if not columns:
        return fractions, np.empty((len(table), 0))
    own = Amounts(table, columns)
    total = own.total or (not roles.stand_in and Amounts(table, roles.amounts).total) or 1.0
    amounts = own.in_total(total).T / total
    amounts[np.all([np.isnan(table.read(column).values) for column in columns], axis=0)] = np.nan
    sums, is_whole = (
        np.nansum(amounts, 1),
        len(columns) >= len(roles.parts) > 1 and (own.closes() or not roles.stand_in),
    )
    short = is_whole & ~np.isnan(amounts).any(1) & (sums < 1 - SHORTFALL)
    if (wrong := short | (sums > 1 + SHORTFALL) | (amounts < -0.02).any(1)).any():
        row = int(wrong.argmax())
        raise table.error(
            f"{' + '.join(columns)} is {total * sums[row]:g}, which is no composition. Correct the row.", row
        )
    return fractions, np.maximum(amounts, 0)


def in_axes(table: Table, roles: Roles, axes: Axes, phases: PhaseEvidence) -> PhaseEvidence:
    """The phases with a column for each component, on the basis of the `axes`. A lone blank is the rest."""
    components = axes.space.components
    composition = np.full((len(phases.sample), len(components)), np.nan)
    for values, (name, column) in zip(phases.composition.T, roles.in_phase.items(), strict=True):
        if name not in components:
            raise table.error(
                f"{name} is none of the components, {', '.join(components)}. "
                "Name it in --components, or give --ignore.",
                column=column,
            )
        composition[:, components.index(name)] = values
    blank = np.isnan(composition)
    rest = np.maximum(1 - np.nansum(composition, 1, keepdims=True), 0)
    composition = np.where(
        blank & (blank.sum(1, keepdims=True) == 1) & (len(components) > 1), rest, composition
    )
    whole = ~np.isnan(composition).any(1)
    composition[whole] = (composition[whole] / composition[whole].sum(1, keepdims=True)).round(12)
    basis = (
        max(own.basis for own in Amounts(table, list(roles.in_phase.values())).stated)
        if roles.in_phase
        else ""
    )
    if basis and basis != (axes.basis or basis):
        composition = replace(axes, units=(f"{basis}%",) * len(axes.units)).rebased(composition, axes.basis)
    elif basis in ("wt", "vol") and not axes.basis:
        raise table.error(
            f"the phases are in {basis}%, and the alloys have no unit. Write it in their headers too."
        )
    return phases._replace(composition=composition)


def _first_rows(
    table: Table, roles: Roles, placed: np.ndarray, counts: np.ndarray, partial: np.ndarray
) -> np.ndarray:
    """For each row, the first row of its sample. `partial` rows give a share or a composition of a phase."""
    first = np.arange(len(table))
    if not (partial.any() or roles.sample):
        return first
    if roles.stand_in and not roles.sample:
        raise table.error(
            "nothing says which phases belong together. Add a column 'sample' that numbers them."
        )
    coordinates = np.full((len(table), len(roles.amounts + roles.conditions)), np.nan)
    for i, column in enumerate(roles.amounts + roles.conditions):
        is_amount = i < len(roles.amounts)
        values = table.numbers(column, blank=True, dash=0.0 if is_amount else np.nan)
        coordinates[:, i] = np.where(placed | (not is_amount), values, np.nan)
    codes, texts = table.texts(roles.sample) if roles.sample else (0 * first, [""])
    named = np.array([bool(text.strip()) for text in texts], bool)[codes]
    if not partial.any() and not pd.Series(codes[named]).duplicated().any():
        return first
    heads: dict[int, list[int]] = {}
    for row in range(len(table)):
        for head in (
            heads.get(codes[row], [])[:-9:-1] if named[row] else first[row - 1 : row] if partial[row] else ()
        ):
            given = ~np.isnan(coordinates[row])
            is_same = (coordinates[row] == coordinates[head])[given].all()
            # Rows that repeat a place are phases of one sample, unless they are whole labels:
            # then it was measured again.
            is_phase = counts[row] == counts[head] == 1 and (named[row] or partial[head])
            if counts[row] and counts[head] and is_same and (is_phase or not placed[row]):
                first[row] = head
                break
        if named[row] and first[row] == row:
            heads.setdefault(codes[row], []).append(row)
    return first
