"""Decide each column's meaning, once. A guess is safe, or it becomes a question."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from jaxphase.samples import units
from jaxphase.samples.axes import MAX_COMPONENTS
from jaxphase.samples.options import Names, split_names
from jaxphase.tables.components import detect_components, named_components, substance
from jaxphase.tables.compositions import Amounts
from jaxphase.tables.headers import AMOUNTS, Kind, key, looks_like_temperature
from jaxphase.tables.phase_columns import holds_numbers, sample_column
from jaxphase.tables.table import Table

MAX_AXES = 16
_LABEL_HEADERS = ("label", "labels", "objective", "objectives")
_NEVER_AXES = (Kind.SERIAL, Kind.LABEL, Kind.IN_PHASE, Kind.RESULT)


@dataclass(frozen=True)
class Columns:
    """The options that say which column is what."""

    components: Names = None
    conditions: Names = None
    phase: str | None = None
    ignore: Names = None
    nimo: bool = False  # every other column is an axis, and the last is the label if no header says which


@dataclass(frozen=True)
class Roles:
    """The columns that are used, by their meaning."""

    parts: dict[str, str | None]  # each component's column, or None for the balance
    conditions: list[str]
    temperature: str | None = None
    pressure: str | None = None
    labels: list[str] = field(default_factory=list)
    properties: list[str] = field(default_factory=list)
    sample: str | None = None  # the rows that share its value belong together
    fraction: str | None = None
    in_phase: dict[str, str] = field(default_factory=dict)  # by component
    other_parts: list[str] = field(default_factory=list)  # components that are no axes
    notes: tuple[str, ...] = ()
    stand_in: bool = False  # the amounts are only copies of the phases' own

    @property
    def amounts(self) -> list[str]:
        return [column for column in self.parts.values() if column]


def named_columns(table: Table, names: Names) -> list[str]:
    found = [names] if isinstance(names, str) and names in table.headers else split_names(names)
    return list(dict.fromkeys(map(table.column, found)))


def map_roles(table: Table, options: Columns, labelled: bool = True) -> Roles:
    """The roles in a table of alloys. Unless it must be `labelled`, a label is only one that says so."""
    labels, features = _label_columns(table, options, labelled)
    named = named_columns(table, options.conditions)
    taken = {*labels, *named, *named_columns(table, options.ignore)}
    free = [column for column in table.columns if column not in taken]
    if names := split_names(options.components):
        parts, notes = named_components(table, names)
    else:
        seen = " ".join(text for column in labels for text in table.texts(column)[1][:1000])
        parts, notes = detect_components(table, free, seen)
    if both := {*labels, *named} & set(parts.values()) or set(labels) & set(named):
        raise table.error("it cannot have two roles. Name it in one option only.", column=both.pop())
    free = [column for column in free if column not in parts.values()]
    in_phase = {
        table.headers[c].substance: c
        for c in free
        if table.headers[c].kind is Kind.IN_PHASE and holds_numbers(table, c)
    }
    in_phase |= {name: c for name in parts for c in free if table.headers[c].name == f"phase_{name}"}
    is_per_phase = bool(in_phase)

    temperature = _state_column(table, Kind.TEMPERATURE, named, free)
    pressure = _state_column(table, Kind.PRESSURE, named, free)
    conditions = [*named, *filter(None, (temperature, pressure))]
    if (
        len(parts) == 1
        and pressure
        and len(table)
        and Amounts(table, [*filter(None, parts.values())]).is_pure()
    ):
        parts = {}
    elif (features or not (parts or named)) and not is_per_phase:
        skipped = (Kind.SERIAL,) if features else _NEVER_AXES
        plain = [c for c in free if table.headers[c].kind not in skipped and table.is_numeric(c)]
        conditions += plain if len(plain) <= MAX_AXES else []
    if not parts and (not conditions or (is_per_phase and not named)):
        raise table.error(
            "no column holds the alloys' overall composition, headed by an element, a formula or x_NAME. "
            "Name the axes with --components (parts of a whole) or --conditions (other numbers), "
            f"from: {table.listing()}."
        )
    conditions = [table.single(column) for column in table.columns if column in conditions]
    _check_size(table, len(parts), len(conditions))

    def first(kind: Kind) -> str | None:
        return next((c for c in free if table.headers[c].kind is kind and c not in conditions), None)

    sample = sample_column(table, free, is_per_phase)
    return Roles(
        parts,
        conditions,
        temperature,
        pressure,
        labels,
        [],
        sample,
        first(Kind.FRACTION),
        in_phase,
        notes=notes,
    )


def curve_roles(table: Table, inputs: list[str], y: str) -> Roles:
    """The roles where the `inputs` and the property `y` are named."""
    response = table.column(str(y))
    if not 0 < len(inputs) <= MAX_COMPONENTS:
        raise table.error(f"name from 1 to {MAX_COMPONENTS} input columns with --x, not {len(inputs)}.")
    if response in inputs:
        raise table.error(f"{response!r} is both an input and the property. Take it out of --x.")
    for column in inputs:
        table.read(column)
    # The table's other components say what `bal.` is, and complete a proposal.
    variants = {
        (table.headers[c].variant, table.headers[c].unit[:2])
        for c in inputs
        if table.headers[c].kind in AMOUNTS
    }
    held = {table.headers[column].substance for column in inputs}
    beside = [
        column
        for column, own in table.headers.items()
        if column not in (*inputs, response) and own.kind in AMOUNTS and own.substance not in held
        and (own.variant, own.unit[:2]) in variants and table.is_readable(column)
    ]  # fmt: skip
    whole = _components_of(table, inputs + beside)
    if not (whole and Amounts(table, whole).closes()):
        whole = _components_of(table, inputs)
    parts: dict[str, str | None] = {substance(table, column): column for column in inputs if column in whole}
    conditions = [column for column in inputs if column not in whole]
    hot = [
        c
        for c in conditions
        if _kind(table, c) is Kind.TEMPERATURE
        and (table.read(c).unit or np.nanmin(table.read(c).values, initial=0) >= 0)
    ]
    others = [column for column in whole if column not in inputs] if parts else []
    return Roles(parts, conditions, hot[0] if hot else None, properties=[response], other_parts=others)


def _components_of(table: Table, columns: list[str]) -> list[str]:
    if len({substance(table, column) for column in columns}) < len(columns):
        return []
    found = [column for column in detect_components(table, columns, ask=False).parts.values() if column]
    return found if found and (Amounts(table, found).fit() or Amounts(table, found).closes()) else []


def candidate_roles(pool: Table, table: Table, roles: Roles, options: Columns) -> tuple[Roles, Roles]:
    """The roles in a list of candidates, and those of the `table` beside it, with the same axes."""
    conditions = roles.conditions
    if not roles.parts and not options.conditions:
        # A numeric column that the candidates lack is a reading, not an axis.
        conditions = [column for column in conditions if _same(pool, table, column)] or conditions
    theirs = {column: _same(pool, table, column) or pool.column(column) for column in conditions}
    parts = dict(roles.parts)
    their_parts = {
        name: _same(pool, table, column) if column else pool.find(name) for name, column in parts.items()
    }
    if parts and not options.components:
        # The candidates may spell out the component that the table leaves as the balance.
        spare = [c for c, own in pool.headers.items() if own.kind in AMOUNTS and c not in theirs.values()]
        for name, column in detect_components(pool, spare, ask=False).parts.items():
            if name not in parts and table.find(name) is None:
                parts[name], their_parts[name] = None, column
    # At most one component, the same in both tables, may be the balance.
    absent = {name for own in (parts, their_parts) for name, column in own.items() if column is None}
    if len(absent) > 1 or (parts and not any(their_parts.values())):
        raise pool.error(
            f"this and {table.name} do not both have columns for {' and '.join(sorted(absent))}. "
            "Give them the same components."
        )
    ignored = split_names(options.ignore)
    hot = [
        c
        for c in pool.columns
        if _kind(pool, c) is Kind.TEMPERATURE and pool.varies(c) and c not in map(pool.find, ignored)
    ]
    if hot and not roles.temperature:
        raise table.error("the candidates have a temperature, but this table has none. Add a T column.")
    names = [*roles.labels, "phases", "phase"]
    labels = [column for column in map(pool.find, names) if column and column not in theirs.values()][:1]
    own = Roles(
        their_parts,
        list(theirs.values()),
        theirs.get(roles.temperature or ""),
        theirs.get(roles.pressure or ""),
        labels,
    )
    return own, replace(roles, parts=parts, conditions=conditions)


def _same(pool: Table, table: Table, column: str) -> str | None:
    """The candidates' column for one of the table's."""
    header = table.headers[column]
    return next(filter(None, map(pool.find, (column, *header.aliases[2:]))), None)


def _kind(table: Table, column: str) -> Kind:
    """The header's kind, or what the unit typed in the cells makes of it."""
    header = table.headers[column]
    if (
        header.kind in (Kind.OTHER, Kind.SYMBOL)
        and not header.unit
        and table.frame[column].dtype.kind == "O"
        and table.is_readable(column)
    ):
        unit = table.read(column).unit
        if unit in units.DEGREES:
            return Kind.TEMPERATURE
        if units.is_pressure(unit) and header.name in ("P", "p"):
            return Kind.PRESSURE
    return header.kind


def _state_column(table: Table, kind: Kind, named: list[str], free: list[str]) -> str | None:
    """The column of the temperature or the pressure, which is an axis without being asked for."""
    for column in named:
        header = table.headers[column]
        if _kind(table, column) is kind or (header.name in ("P", "p") and kind is Kind.PRESSURE):
            return column
    found = [
        c
        for c in free
        if _kind(table, c) is kind and (table.is_numeric(c) or key(table.headers[c].name) == "t")
    ]
    if kind is Kind.PRESSURE:
        found = [c for c in free if c in found or (c in ("P", "p") and table.is_numeric(c))]
        found = [column for column in found if table.varies(column) or not len(table)]
    elif not found:
        for column in filter(table.varies, free):
            if looks_like_temperature(header := table.headers[column]) and not units.is_known(header.unit):
                raise table.error(
                    f"the unit {header.unit!r} is unknown. Use K, °C or °F, or give --ignore.", column=column
                )
    for narrower in (
        lambda column: table.headers[column].name != "t",
        lambda column: (
            key(table.headers[column].name) in ("t", "temp", "temp.", "temperature", "p", "pressure")
        ),
        table.varies,
    ):
        found = list(filter(narrower, found)) or found
    if len(found) > 1 and not _agree(table, found):
        raise table.error(f"{' and '.join(found)} are both {kind.name.lower()}s. Pick one with --conditions.")
    return min(found, default=None)


def _agree(table: Table, columns: list[str]) -> bool:
    """Whether the columns give one quantity in different units."""
    first, *others = (table.read(column) for column in columns)
    try:
        converted = [units.convert(own.values, own.unit, first.unit) for own in others]
    except ValueError:
        return False
    return all(
        np.allclose(own, first.values, rtol=2e-3, atol=0.6 * (first.unit in units.DEGREES), equal_nan=True)
        for own in converted
    )


def _check_size(table: Table, parts: int, conditions: int) -> None:
    if parts > MAX_COMPONENTS or parts + conditions > MAX_AXES:
        raise table.error(
            f"{parts} components and {conditions} conditions are over the limit of "
            f"{MAX_COMPONENTS} components and {MAX_AXES} axes in all. Choose fewer with --components."
        )


def _label_columns(table: Table, options: Columns, labelled: bool) -> tuple[list[str], bool]:
    """The label's columns, and whether the table is in AIPHAD's and NIMO's form: all else is a feature."""
    if options.phase:
        column = table.column(str(options.phase))
        return [column], options.nimo or key(column).startswith("objective")
    found = [table.single(column) for column, own in table.headers.items() if own.kind is Kind.LABEL]
    whole = [column for column in found if re.fullmatch(r"phases?(\(s\))?", key(table.headers[column].name))]
    if any(own.kind is Kind.IN_PHASE for own in table.headers.values()):
        # Beside the phase of each row, another column may sum up its sample's.
        found = whole = [column for column in whole if key(column) == "phase"][-1:] or found[-1:]
    if len(whole) > 1:
        raise table.error(
            f"{whole[0]!r} and {whole[1]!r} could both be the label. Pick one, as in --phase {whole[1]}."
        )
    if found or not labelled:
        # `phase` and `second phase` go together, but `phases` already lists them all.
        return (
            whole
            if whole and key(whole[0]) != "phase"
            else [c for c in found if c in whole or not table.is_numeric(c)] or found
        ), options.nimo
    columns = table.columns
    column = next((c for c in columns if key(c) in _LABEL_HEADERS), columns[-1] if columns else "")
    others = [other for other in columns if other != column]
    if others and all(map(table.is_numeric, others)) and not re.match("note|comment|remark", column.lower()):
        is_axis = table.headers[column].kind in (*AMOUNTS, Kind.TEMPERATURE, Kind.SERIAL) and column != "y"
        texts = table.texts(column)[1]
        repeats = not table.is_numeric(column) and len(texts) <= len(table) / 2
        if options.nimo or key(column) in _LABEL_HEADERS or (not is_axis and (repeats or "" in texts)):
            return [column], True
    raise table.error(
        "there is no 'phase' or 'phases' column. Add one, or name the column of labels with --phase, from: "
        f"{table.listing()}. For a measured property, use `jaxphase boundary`."
    )
