"""Decide which columns are components and which are conditions."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxphase.geometry.space import Space
from jaxphase.tables import headers
from jaxphase.tables.axes import BALANCE, Axes
from jaxphase.tables.compositions import amounts, closing_total, read_compositions
from jaxphase.tables.table import Table, split_names

MAX_COMPONENTS = 10
MAX_AXES = 16

Names = str | Sequence[str] | None


def find_axes(
    table: Table, components: Names = None, conditions: Names = None, ignore: Names = None
) -> tuple[Axes, np.ndarray]:
    """The table's axes, and its rows as points (fractions with the balance, then conditions; T in K).

    `components` replaces the detected ones, and one of its names may lack a column: the balance. `conditions`
    adds to the detected temperature. Columns in `ignore` are never axes.
    """
    return read_axes(table, *choose_columns(table, components, conditions, ignore))


def choose_columns(
    table: Table,
    components: Names = None,
    conditions: Names = None,
    ignore: Names = None,
    features: bool = False,
    spare: str | None = None,
) -> tuple[dict[str, str | None], list[str]]:
    """The column of each component (None for a named balance), and the condition columns.

    With `features`, every numeric column is an axis, as in AIPHAD's and NIMO's tables. `spare` never is.
    """
    named = [table.column(name) for name in _names(table, conditions)]
    taken = {spare, *named, *(table.column(name) for name in _names(table, ignore))}
    free = [column for column in table.columns if column not in taken]
    if components:
        parts = _named_components(table, _names(table, components))
    else:
        parts = {headers.component_of(column)[0]: column for column in _detect_components(table, free, named)}
    free = [column for column in free if column not in parts.values()]

    temperatures = [column for column in free if headers.temperature_unit(column) is not None]
    if any(headers.temperature_unit(column) is not None for column in named):
        temperatures = []
    if len(temperatures) > 1:
        raise table.error(f"{' and '.join(temperatures)} are both temperatures. Pick one with --conditions.")
    if features or not (parts or named):
        others = [column for column in free if not headers.is_serial(column) and table.is_numeric(column)]
        if len(others) <= MAX_AXES:
            temperatures = others
        elif not parts:
            temperatures = []
    if not (parts or named or temperatures):
        raise table.error(
            "no column is headed by an element or x_NAME. Name the axes with --components (parts of a whole) "
            f"or --conditions (other numbers), from: {table.listing()}."
        )
    return parts, list(dict.fromkeys([*named, *map(table.column, temperatures)]))


def read_axes(
    table: Table, parts: dict[str, str | None], conditions: list[str], like: Axes | None = None
) -> tuple[Axes, np.ndarray]:
    """Read chosen columns. `like` holds the axes of a companion table, which settle what is unclear."""
    if len(parts) > MAX_COMPONENTS or len(parts) + len(conditions) > MAX_AXES:
        raise table.error(
            f"{len(parts)} components and {len(conditions)} conditions are over the limit of "
            f"{MAX_COMPONENTS} components and {MAX_AXES} axes in all. Choose fewer with --components."
        )
    found = (
        c for loose in (False, True) for c in conditions if headers.temperature_unit(c, loose) is not None
    )
    temperature = next(found, None)
    degrees = "K"
    if temperature:
        degrees = (
            headers.temperature_unit(temperature, True) or headers.degree_unit(table.unit(temperature)) or "K"
        )
    axes = Axes(Space((), tuple(conditions), temperature), tuple(conditions), degrees=degrees)
    points = np.empty((len(table), 0))
    if conditions:
        points = axes.to_points(np.column_stack([table.numbers(column) for column in conditions]))
    if temperature and (frozen := points[:, conditions.index(temperature)] < 0).any():
        remedy = "Correct it, or if the column is in Celsius, head it 'T (°C)'"
        raise table.error(f"this is below absolute zero. {remedy}.", int(frozen.argmax()), temperature)
    if not parts:
        return axes, points

    columns = [column for column in parts.values() if column]
    balance = True if None in parts.values() else False if like else None
    read = read_compositions(table, columns, balance, like.total if like else None)
    fractions, notes = read.fractions, read.notes
    if balance:
        fractions = np.insert(fractions[:, :-1], list(parts.values()).index(None), fractions[:, -1], axis=1)
    elif fractions.shape[1] > len(columns):
        parts = {**parts, _balance_name(table, list(parts)): None}
        if len(columns) > 1:
            notes += (f"{' + '.join(columns)} is less than {read.total:g}: the rest is one more component.",)
    space = replace(axes.space, components=tuple(parts))
    axes = Axes(space, (*parts.values(), *conditions), read.total, read.by_weight, degrees, notes)
    return axes, np.hstack([fractions, points])


def _names(table: Table, names: Names) -> list[str]:
    return [names] if isinstance(names, str) and names in table.columns else split_names(names)


def _named_components(table: Table, names: list[str]) -> dict[str, str | None]:
    columns = [table.find(name) for name in names]
    missing = [name for name, column in zip(names, columns, strict=True) if column is None]
    if len(missing) > 1 or len(missing) == len(names):
        table.column(missing[0])
    parts = {
        headers.component_of(column or name)[0]: column for name, column in zip(names, columns, strict=True)
    }
    if len(parts) < len(names):
        raise table.error(f"--components {','.join(names)} names a component twice. Name each once.")
    # Beside an element's column that is not named, an unknown name is more likely a slip than a balance.
    unnamed = any(headers.component_of(column)[2] and column not in columns for column in table.columns)
    if missing and unnamed and missing[0].capitalize() not in headers.atomic_masses():
        table.column(missing[0])
    return parts


def _detect_components(table: Table, free: list[str], named: list[str]) -> list[str]:
    found = [column for column in free if headers.component_of(column)[2]]
    if [column.lower() for column in found] == ["y"] and "x" in map(str.lower, free + named):
        found = []
    names = [headers.component_of(column)[0] for column in found]
    if len(set(names)) < len(names):
        # The same alloys in two units: keep the atomic ones.
        found = [column for column in found if not headers.component_of(column)[1].startswith("wt")]
        if sorted(headers.component_of(column)[0] for column in found) != sorted(set(names)):
            twice = next(name for name in names if names.count(name) > 1)
            raise table.error(f"more than one column holds {twice}. Pick the columns with --components.")
    found = [table.column(column) for column in found]

    def closes(columns: list[str]) -> bool:
        if len(columns) < 2:
            return False
        values = amounts(table, columns)
        return closing_total(np.nansum(values, 0)[~np.isnan(values).all(0)]) is not None

    if not len(table) or len(found) > MAX_AXES or closes(found):
        return found
    # The sums may show that `P` is a pressure, or that `A` belongs with `B` and `C`.
    for column in found:
        rest = [other for other in found if other != column]
        if _ALSO_QUANTITY.fullmatch(column) and closes(rest):
            return rest
    others = [
        column
        for column in free
        if column not in found
        and headers.temperature_unit(column) is None
        and not headers.is_serial(column)
        and table.is_plain(column)
    ]
    for extra in [others, *([column] for column in others if found)] if len(table) > 2 else []:
        columns = [column for column in free if column in found + extra]
        if 1 < len(columns) <= MAX_COMPONENTS:
            sums = np.nansum(amounts(table, columns), 0)
            if any(np.allclose(sums, total, rtol=0.002) for total in (1, 100)):
                return columns
    return found


# Symbols that also stand for pressure, volume, a count, a Curie point and so on.
_ALSO_QUANTITY = re.compile("[a-z]|t[cmb]|r[aeh]|hf|[sp]r", re.IGNORECASE)


def _balance_name(table: Table, known: list[str]) -> str:
    """The element that has a chemical potential or an activity but no amount, if there is one."""
    named = {
        column.rpartition("_")[2].capitalize()
        for column in table.columns
        if column.lower().startswith(("mu_", "a_"))
    }
    rest = (named & headers.atomic_masses().keys()) - set(known)
    return rest.pop() if len(rest) == 1 else BALANCE
