"""Decide which columns are the parts of a whole, from their headers, units and values together."""

import re
from collections import defaultdict
from typing import NamedTuple

from jaxphase.samples import units
from jaxphase.samples.axes import MAX_COMPONENTS
from jaxphase.samples.formulas import elements, elements_in
from jaxphase.tables.compositions import TOLERANCE, Amounts
from jaxphase.tables.headers import AMOUNTS, Kind
from jaxphase.tables.table import Table

# What a bare symbol stands for at least as often as for its element.
_QUANTITIES = {
    "P": "a pressure",
    "H": "a magnetic field",
    "B": "a magnetic field",
    "V": "a volume or a voltage",
    "N": "a count",
    "I": "a current",
    "U": "a voltage or an energy",
    "F": "a force",
    "Tc": "a temperature",
    "Tm": "a temperature",
    "Ra": "a roughness",
}
_EXACT = 0.002


class Components(NamedTuple):
    """The column of each component, with None for a balance that has a name; and notes on the choice."""

    parts: dict[str, str | None]
    notes: tuple[str, ...] = ()


def substance(table: Table, column: str) -> str:
    return table.headers[column].substance or table.headers[column].name


def named_components(table: Table, names: list[str]) -> Components:
    """The columns that `--components` names. One name may have none: it is the balance."""
    columns = [table.find(name) for name in names]
    missing = [name for name, column in zip(names, columns, strict=True) if column is None]
    if len(missing) > 1 or len(missing) == len(names):
        table.column(missing[0])
    parts = {
        substance(table, column)
        if column
        else name.capitalize()
        if name.capitalize() in elements()
        else name: column
        for name, column in zip(names, columns, strict=True)
    }
    if len(parts) < len(names):
        raise table.error(f"--components {','.join(names)} names a component twice. Name each once.")
    # Beside an element's column that is not named, an unknown name is more likely a slip than a balance.
    unnamed = any(own.kind is Kind.ELEMENT and column not in columns for column, own in table.headers.items())
    if missing and unnamed and not (missing[0].capitalize() in elements() or elements_in(missing[0])):
        table.column(missing[0])
    return Components(parts)


def detect_components(table: Table, free: list[str], labels: str = "", ask: bool = True) -> Components:
    """The components among the `free` columns. `labels` holds the phases' names, whose formulas are evidence.

    Without `ask`, a column that may or may not be a component is none, and no question.
    """
    kinds = {column: table.headers[column].kind for column in free}
    amounts = _one_set(
        table, [table.single(c) for c in free if kinds[c] in AMOUNTS and _holds_amounts(table, c)]
    )
    sure = [column for column in amounts if kinds[column] is Kind.ELEMENT]
    maybe = [column for column in amounts if column not in sure and table.is_readable(column)]
    others = [c for c in free if kinds[c] is Kind.OTHER and _holds_amounts(table, c) and table.is_readable(c)]
    notes: list[str] = []
    found = _closing_set(table, sure, maybe, others) if len(table) and len(amounts) < 40 else None
    if found is None:
        symbols = [column for column in maybe if kinds[column] is Kind.SYMBOL]
        found = sure + _compounds(table, sure, [column for column in maybe if column not in symbols])
        plain = [column for column in others if table.varies(column)]
        found += _symbols(table, found, symbols, plain, labels, notes if ask else None)
    return Components({substance(table, column): column for column in free if column in found}, tuple(notes))


def _holds_amounts(table: Table, column: str) -> bool:
    """Cells such as `5 mM` or `2 GPa` overrule a header."""
    unit = table.read(column).unit if table.is_readable(column) else ""
    return not unit or units.amount(unit) is not None


def _one_set(table: Table, columns: list[str]) -> list[str]:
    """Of alloys that are given twice, the atomic amounts; nominal against measured ones is a question."""
    by_substance = defaultdict(list)
    for column in columns:
        by_substance[table.headers[column].substance].append(column)
    for name, twins in by_substance.items():
        if len(twins) > 1:
            twins[:] = [c for c in twins if table.headers[c].kind is not Kind.SYMBOL] or twins
        if len({table.headers[column].variant for column in twins}) > 1:
            sets = defaultdict(list)
            for column in columns:
                sets[table.headers[column].variant].append(column)
            choices = " or ".join(f"--components '{','.join(own)}'" for own in sets.values())
            raise table.error(
                f"the compositions are given more than once. Choose one set of columns: {choices}."
            )
        if len(twins) > 1:
            twins[:] = [
                column for column in twins if not table.headers[column].unit.startswith(("wt", "vol"))
            ]
        if len(twins) != 1:
            raise table.error(f"more than one column holds {name}. Pick the columns with --components.")
    return [column for column in columns if column in by_substance[table.headers[column].substance]]


def _closing_set(table: Table, sure: list[str], maybe: list[str], others: list[str]) -> list[str] | None:
    """The columns that sum to a whole. That shows that `P` is a pressure, or that `A` belongs with `B`."""
    every = sure + maybe
    fewer = [[other for other in every if other != column] for column in maybe]
    # With few rows, or a loose sum, an unmarked column could make up the whole by chance.
    more = (
        [every + others, sure + others, *([*every, column] for column in others if every)]
        if len(table) > 2
        else []
    )
    if len(others) > 2 and len(table) > 2 and not sure:
        more += [[other for other in maybe + others if other != column] for column in maybe + others]
    tries = [(own, tolerance) for tolerance in (_EXACT, TOLERANCE) for own in (every, *fewer, sure)]
    for columns, tolerance in tries + [(own, _EXACT) for own in more if len(own) <= MAX_COMPONENTS]:
        if Amounts(table, columns).closes(tolerance):
            return columns
    return None


def _compounds(table: Table, sure: list[str], columns: list[str]) -> list[str]:
    """Which formulas and named substances are components, where the sums do not tell."""
    present = {substance(table, column) for column in sure}
    bases = {own.basis for own in Amounts(table, sure).stated} if sure else set()
    found = []
    for column in columns:
        header, basis = table.headers[column], Amounts(table, [column]).stated[0].basis
        # Beside its own elements, or in another unit than theirs, a compound is a phase that was measured.
        is_phase = sure and (present >= set(elements_in(header.substance)) or basis not in bases)
        if basis and not is_phase:
            found.append(column)
    if not sure and len(found) == 1 and table.headers[found[0]].kind is Kind.SUBSTANCE:
        return []  # one additive in a medium is a plain axis
    return found


def _symbols(
    table: Table, found: list[str], symbols: list[str], plain: list[str], labels: str, notes: list[str] | None
) -> list[str]:
    """Which bare symbols are elements, where the sums do not tell."""
    bare = [column for column in found if not table.read(column).unit]
    lower_case = any(column.islower() for column in bare)
    possible = [
        c
        for c in symbols
        if (lower_case or not c.islower()) and c != "RH" and Amounts(table, [*found, c]).fit()
    ]
    chosen = []
    for column in possible:
        element = table.headers[column].substance
        is_seen = any(
            element in elements_in(name) and re.search(r"[a-z\d]", name)
            for name in re.findall(r"\w+", labels)
        )
        if element not in _QUANTITIES or is_seen:
            # Among plain numbers that nothing explains, it is one more of them.
            is_element = bool(found) or is_seen or len(possible) > 1 or not plain
        elif bare or (not found and any(table.headers[c].substance not in _QUANTITIES for c in possible)):
            is_element = True
        elif notes is None or (not found and plain) or (len(table) > 1 and not table.varies(column)):
            is_element = False
        else:
            names = ",".join([*(substance(table, c) for c in found), column, "X"])
            raise table.error(
                f"this could be {elements()[element]} or {_QUANTITIES[element]}. "
                f"For {elements()[element]}, head it '{column} (at%)' or '{column} (wt%)', or give "
                f"--components {names}. For {_QUANTITIES[element]}, give --conditions {column}.",
                column=column,
            )
        if is_element:
            chosen.append(column)
            if (
                notes is not None
                and not is_seen
                and (element in _QUANTITIES or not found)
                and len(possible) < 2
            ):
                notes.append(
                    f"{column!r} is read as {elements()[element]}. If it is not, give --conditions {column}."
                )
    return chosen if not chosen or Amounts(table, found + chosen).fit() or found else []
