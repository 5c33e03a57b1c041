"""A campaign's state, read from the user's table: what is measured, running, failed and still open."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from jaxphase.tables import cells, headers
from jaxphase.tables.axes import Axes
from jaxphase.tables.columns import Names, choose_columns, read_axes
from jaxphase.tables.compositions import amounts
from jaxphase.tables.labels import SHARE, find_label_column, read_labels, read_statuses
from jaxphase.tables.table import Table

_PRIMES = np.array([2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59])


@dataclass(frozen=True)
class Sheet:
    """The rows of a table that hold a sample."""

    table: Table
    axes: Axes
    points: np.ndarray
    labels: np.ndarray  # canonical, or "", "pending" or "failed"
    label_column: str | None
    positions: np.ndarray  # among all the table's rows


def read_sheet(
    table: Table,
    *,
    phase: str | None = None,
    components: Names = None,
    conditions: Names = None,
    ignore: Names = None,
    pool: Table | None = None,
    last: bool = False,
) -> tuple[Sheet, Sheet | None]:
    """Read a table of measurements and, on the same axes, a `pool` of candidates.

    `last` takes the last column as the label where no header says which it is.
    """
    if pool is not None and not len(table):
        # Before the first measurement, only the candidates say what the axes are.
        their_label = _pool_label(pool, phase)
        theirs = choose_columns(pool, components, conditions, ignore, spare=their_label)
        candidates = _sheet(pool, *theirs, their_label, is_pool=True)
        return _empty(candidates, table), candidates

    label, features = find_label_column(table, phase, last)
    parts, others = choose_columns(table, components, conditions, ignore, features, spare=label)
    if pool is None:
        return _sheet(table, parts, others, label), None
    if not len(pool):
        sheet = _sheet(table, parts, others, label)
        return sheet, _empty(sheet, replace(pool, frame=sheet.table.frame.iloc[:0]))

    if not parts and not conditions:
        # A numeric column that the candidates lack is a reading, not an axis.
        others = [column for column in others if pool.find(column)] or others
    their_others = [pool.column(column) for column in others]
    their_parts = {name: pool.find(column or name) for name, column in parts.items()}
    if parts and not components:
        # The candidates may spell out the component that the table leaves as the balance.
        for column in pool.columns:
            name, _, is_component = headers.component_of(column)
            if is_component and name not in parts and table.find(column) is None:
                parts[name], their_parts[name] = None, column
    # At most one component, the same in both tables, may be the balance.
    absent = {name for own in (parts, their_parts) for name, column in own.items() if column is None}
    if len(absent) > 1 or (parts and not any(their_parts.values())):
        raise pool.error(
            f"this and {table.name} do not both have columns for {' and '.join(sorted(absent))}. "
            "Give them the same components."
        )
    if pool.find("T") and not table.find("T") and np.ptp(pool.numbers(pool.column("T"))) > 0:
        raise table.error("the candidates have a temperature, but this table has none. Add a T column.")

    candidates = _sheet(pool, their_parts, their_others, _pool_label(pool, label), is_pool=True)
    parts = {name: parts.get(name) for name in candidates.axes.space.components}
    sheet = _sheet(table, parts, others, label, like=candidates.axes)
    if sheet.axes.by_weight != candidates.axes.by_weight:
        raise pool.error(
            f"only one of this and {table.name} is in weight units. Use the same in both headers."
        )
    stated = {
        headers.temperature_unit(own.axes.space.temperature or "T", loose=True) for own in (sheet, candidates)
    }
    if sheet.axes.degrees != candidates.axes.degrees and "" in stated:
        raise pool.error(f"only one of this and {table.name} gives the unit of T. Write (K) or (°C) in both.")
    return sheet, candidates


def _empty(like: Sheet, table: Table) -> Sheet:
    return replace(
        like, table=table, points=like.points[:0], labels=like.labels[:0], positions=like.positions[:0]
    )


def _pool_label(pool: Table, label: str | None) -> str | None:
    return next(filter(None, map(pool.find, (label or "phases", "phases", "phase"))), None)


def _sheet(
    table: Table,
    parts: dict[str, str | None],
    conditions: list[str],
    label: str | None,
    *,
    is_pool: bool = False,
    like: Axes | None = None,
) -> Sheet:
    columns = [column for column in (*parts.values(), *conditions) if column]
    positions = np.arange(len(table))
    placed = ~np.isnan(amounts(table, columns)).all(0)
    # A DataFrame of candidates keeps every row, because the map has one for each.
    if not placed.all() and not (is_pool and table.path is None):
        table, positions = _drop_unplaced(table, placed, label)
    axes, points = read_axes(table, parts, conditions, like)
    labels = np.full(len(table), "", object)
    if label:
        labels = read_statuses(table, label) if is_pool else read_labels(table, label)
    return Sheet(table, axes, points, labels, label, positions)


def _drop_unplaced(table: Table, placed: np.ndarray, label: str | None) -> tuple[Table, np.ndarray]:
    """Drop rows with no coordinates. One that holds a phase with its share continues the row above."""
    if label:
        texts = table.frame[label].to_numpy(object, copy=True, na_value="")
        above = np.maximum.accumulate(np.where(placed, np.arange(len(table)), -1))
        for row in np.flatnonzero(~placed).tolist():
            text = cells.tidy(texts[row])
            if SHARE.search(text) and above[row] >= 0:
                texts[above[row]] = f"{texts[above[row]]}+{text}"
            elif text.casefold() not in cells.MISSING | cells.DASHES:
                raise table.error(f"{text[:40]!r} has no coordinates. Fill them in or delete the row.", row)
        table = replace(table, frame=table.frame.assign(**{label: texts}))
    return table.take(placed), np.flatnonzero(placed)


def coincide(candidates: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which candidates repeat one of `points`, to the digits that people type, or an earlier candidate.

    Rows are sorted along one oblique direction, so that each point is compared with a few candidates only.
    """
    columns = np.ascontiguousarray(candidates.T)
    span = np.ptp(columns, axis=1)
    tolerance = 6e-4 * span + 1e-9
    direction = np.where(span > 0, np.sqrt(_PRIMES[: len(span)]) / tolerance, 0)
    along = (columns * direction[:, None]).sum(0)
    order = np.argsort(along)
    along = along[order]
    repeated = np.zeros(len(candidates), bool)
    if (np.diff(along) == 0).any():
        repeated = pd.DataFrame(candidates).duplicated().to_numpy(copy=True)

    reach = direction @ tolerance
    start, stop = (np.searchsorted(along, points @ direction + offset) for offset in (-reach, reach + 1e-9))
    owner = np.repeat(np.arange(len(points)), stop - start)
    near = order[np.arange(len(owner)) - (np.cumsum(stop - start) - stop)[owner]]
    # Trace amounts are told apart by their ratio.
    allowed = np.minimum(tolerance, 0.02 * np.abs(points[owner]) + 1e-9)
    repeated[near[(np.abs(candidates[near] - points[owner]) <= allowed).all(1)]] = True
    return repeated
