"""Fill the sample record from a table whose columns have their roles."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.errors import InputError
from jaxphase.geometry.space import Space
from jaxphase.samples import units
from jaxphase.samples.axes import BALANCE, Axes
from jaxphase.samples.formulas import elements
from jaxphase.samples.options import Names, Settings, assignments, split_names
from jaxphase.samples.reading import IN_PHASE, NOT_MODELLED, NOT_USED, PHASE_FRACTION, ColumnUse, Reading
from jaxphase.samples.record import CANDIDATE, MEASURED, Samples
from jaxphase.tables import cells
from jaxphase.tables.arrests import with_arrests
from jaxphase.tables.compositions import Amounts
from jaxphase.tables.files import Source, read_table
from jaxphase.tables.headers import AMOUNTS, Kind
from jaxphase.tables.labels import read_labels, read_statuses
from jaxphase.tables.phase_columns import recast
from jaxphase.tables.roles import Columns, Roles, candidate_roles, curve_roles, map_roles, named_columns
from jaxphase.tables.rows import gather, in_axes, placed_rows
from jaxphase.tables.table import Table


def find_axes(
    table: Source, components: Names = None, conditions: Names = None, ignore: Names = None
) -> tuple[Axes, np.ndarray]:
    """The table's axes, and its rows as points (fractions with the balance, then conditions; T in K).

    `components` replaces the detected ones, and one of its names may lack a column: the balance. `conditions`
    adds to the detected temperature and pressure. Columns in `ignore` are never axes.
    """
    table = read_table(table)
    samples = unlabelled(
        table, map_roles(table, Columns(components, conditions, None, ignore), labelled=False)
    )
    return samples.axes, samples.points


def unlabelled(table: Table, roles: Roles, beside: Amounts | None = None) -> Samples:
    """Every row as a candidate, unless its label says that it is pending or has failed."""
    status = read_statuses(table, roles.labels[0]) if roles.labels else np.full(len(table), CANDIDATE, object)
    return _record(table, roles, beside, status, np.full(len(table), "", object))


def alloy_roles(table: Table, options: Columns) -> tuple[Table, Roles]:
    """A table of alloys with one row for each phase and border, and the roles of its columns."""
    label = table.column(str(options.phase)) if options.phase else None
    taken = named_columns(table, options.ignore) + named_columns(table, options.conditions)
    table, notes = with_arrests(table, label, taken)
    recast_table, more, stand_in = recast(table, label, taken)
    if label not in recast_table.headers:
        options = replace(options, phase=None)
    roles = map_roles(recast_table, options)
    return recast_table, replace(roles, notes=(*roles.notes, *notes, *more), stand_in=stand_in)


def read_alloys(table: Table, options: Columns) -> Samples:
    return read_samples(*alloy_roles(table, options))


def read_samples(table: Table, roles: Roles, beside: Amounts | None = None) -> Samples:
    """The alloys of a table, with their labels and what is known of their phases."""
    labels = read_labels(table, roles.labels)
    heads, status, names, phases, unplaced = gather(table, roles, labels)
    # Stand-ins say what the units are only where they are filled in, which a sample's first row may not be.
    weighed = table.take(placed_rows(table, roles)) if roles.stand_in else heads.take(~unplaced)
    samples = _record(
        heads, roles, beside, status, names, weighed=weighed, unplaced=unplaced if unplaced.any() else None
    )
    if phases is not None:
        phases = in_axes(table, roles, samples.axes, phases)
        samples = replace(samples, phases=phases)
    if unplaced.any() and phases is not None:
        middle = (
            pd.DataFrame(phases.composition).groupby(phases.sample).mean().reindex(np.flatnonzero(unplaced))
        )
        shares = middle.fillna(1 / samples.axes.parts).to_numpy()
        samples.points[unplaced, : samples.axes.parts] = (shares / shares.sum(1, keepdims=True)).round(12)
    notes = [*samples.reading.notes, *labels.notes]
    if {"probability", "uncertainty"} <= set(table.columns) and any(names):
        notes.append(
            "The table holds rows from an earlier map: make sure that their phases are what you saw."
        )
    return replace(samples, reading=replace(samples.reading, merged=labels.merged, notes=tuple(notes)))


def read_campaign(
    measured: Source | None, candidates: Source | None, options: Columns, known: Sequence[Samples] = ()
) -> tuple[Samples, Samples | None]:
    """A table of alloys and, with the same axes in its own units, a list of candidates.

    With neither, the axes are those of the widest of the `known` tables.
    """
    if measured is None and candidates is None and not known:
        raise InputError("There is nothing to map. Give a table of measurements, candidates or both.")
    table = read_table(pd.DataFrame() if measured is None else measured, "the measured table")
    if candidates is None and known and not table.columns:
        return _emptied(max(known, key=lambda own: len(own.axes.columns)), table), None
    if candidates is None:
        return read_alloys(table, options), None
    pool = read_table(candidates, "the candidates")
    if not len(table):
        # Before the first measurement, only the candidates say what the axes are.
        phase = options.phase and pool.find(options.phase)
        listed = _listed(pool, map_roles(pool, replace(options, phase=phase), labelled=False), None)
        return _emptied(listed, table), listed
    table, roles = alloy_roles(table, options)
    if not len(pool):
        samples = read_samples(table, roles)
        return samples, _emptied(samples, replace(pool, frame=table.frame.iloc[:0]))

    theirs, roles = candidate_roles(pool, table, roles, options)
    ours, others = (
        Amounts(*own) if roles.parts else None for own in ((table, roles.amounts), (pool, theirs.amounts))
    )
    has_balance = None in (*roles.parts.values(), *theirs.parts.values())
    if ours and others and not has_balance and not (ours.closes() and others.closes()):
        roles, theirs = (replace(own, parts=own.parts | {BALANCE: None}) for own in (roles, theirs))
    samples, listed = read_samples(table, roles, others), _listed(pool, theirs, ours)
    if samples.axes.parts != listed.axes.parts:
        raise pool.error(
            f"this has amounts of {', '.join(theirs.amounts)}, but {table.name} of "
            f"{', '.join(roles.amounts)}, which leave another balance. Give them the same components."
        )
    _check_units(samples.axes, listed.axes, table, pool)
    return samples, replace(listed, axes=replace(listed.axes, space=samples.axes.space))


def read_diagram(source: Source, options: Columns, regions: bool = True) -> Samples:
    """The labelled rows of a known diagram. With `regions`, a column `region` comes before the phases."""
    table = read_table(source, "the grid")
    label = options.phase or (table.find("region") if regions else None)
    table, roles = alloy_roles(table, replace(options, phase=label))
    labels = read_labels(table, roles.labels)
    known = np.array([bool(own) and own[0].name.lower() != "unresolved" for own in labels.phases], bool)[
        labels.codes
    ]
    if flags := table.find("unresolved"):
        known &= ~table.frame[flags].astype(str).str.lower().isin(["true", "1", "1.0", "yes"]).to_numpy()
    return read_samples(table.take(known, "unlabelled or unresolved"), roles)


def read_section(
    table: Table, column: str, components: Names, fixed: Settings, ignore: Names
) -> tuple[Samples, np.ndarray]:
    """A table's whole compositions, with the `fixed` elements that have no column; and `column`'s values."""
    amounts = {name.capitalize(): amount for name, amount in assignments(fixed, "--fixed")}
    if clash := next(filter(table.find, amounts), None):
        raise table.error(f"{clash} has a column already. Leave it out of --fixed.")
    typed = {
        name: amount.replace(".", table.decimal or ".") + "0" * cells.is_either(amount)
        for name, amount in amounts.items()
    }
    table = replace(table, frame=table.frame.assign(**typed))
    named = split_names(components)
    named += [name for name in amounts if named and name not in map(str.capitalize, named)]
    samples = unlabelled(table, map_roles(table, Columns(named, ignore=ignore), labelled=False))
    if column in samples.axes.columns:
        index = samples.axes.columns.index(column)
        return samples, samples.axes.to_value(index, samples.points[:, index])
    return samples, table.numbers(column)


def read_curve(table: Table, x: list[str], y: str) -> Samples:
    """The readings of the property `y` over the columns `x`. Compositions stay as they were typed."""
    roles = curve_roles(table, x, y)
    (response,) = roles.properties
    status, values = read_statuses(table, response), np.full(len(table), np.nan)
    readings = table.take(status == CANDIDATE)
    values[status == CANDIDATE] = readings.numbers(response, blank=True)
    status[~np.isnan(values)] = MEASURED
    if np.isnan(values).all():
        raise table.error("there is no measured value. Fill in at least four.", column=response)
    kept = placed_rows(table, roles) | (status == MEASURED)
    table = table.take(kept, "having no coordinates")
    labels = np.full(len(table), "", object)
    samples = _record(table, roles, None, status[kept], labels, properties={response: values[kept]})
    uses = [
        use._replace(unit=readings.read(response).unit) if use.column == response else use
        for use in samples.reading.columns
    ]
    return replace(samples, reading=replace(samples.reading, columns=tuple(uses)))


def read_values(source: Source, axes: Axes, columns: tuple[str, ...]) -> tuple[np.ndarray, pd.Index]:
    """Another table's values of some columns of `axes`, in the units of `axes`; and its index."""
    table, found = read_table(source), []
    for wanted in columns:
        column, unit = table.column(wanted), axes.units[axes.columns.index(wanted)]
        try:
            found.append(
                units.convert(
                    table.numbers(column, dash=0.0), (unit and table.read(column).unit) or unit, unit
                )
            )
        except InputError:
            raise
        except ValueError as fault:
            raise table.error(f"{fault}.", column=column) from None
    return np.column_stack(found), table.frame.index


def _listed(pool: Table, roles: Roles, beside: Amounts | None) -> Samples:
    # A DataFrame of candidates keeps every row, because the map has one for each.
    return unlabelled(
        pool if pool.path is None else pool.take(placed_rows(pool, roles), "having no coordinates"),
        roles,
        beside,
    )


def _emptied(like: Samples, table: Table) -> Samples:
    return Samples(
        like.axes,
        like.points[:0],
        like.status[:0],
        like.labels[:0],
        origin=replace(table, positions=table.positions[:0]),
    )


def _check_units(ours: Axes, theirs: Axes, table: Table, pool: Table) -> None:
    """A unit that only one table states is the other's too, unless the other has a custom of its own."""
    if {ours.basis, theirs.basis} in ({"", "wt"}, {"", "vol"}):
        raise pool.error(f"only one of this and {table.name} is by weight or volume. State the unit in both.")
    for own, other in zip(ours.space.conditions, theirs.space.conditions, strict=True):
        stated = pool.read(other).unit, table.read(own).unit
        if own == ours.space.temperature and "" in stated and set(stated) - {"", "K"}:
            raise pool.error(
                f"only one of this and {table.name} gives the unit of T. Write (K) or (°C) in both."
            )
        try:
            units.convert(1.0, stated[0] or stated[1], stated[1] or stated[0])
        except ValueError as fault:
            raise pool.error(f"{fault}, the unit in {table.name}.", column=other) from None


def _record(
    table: Table,
    roles: Roles,
    beside: Amounts | None,
    status: np.ndarray,
    labels: np.ndarray,
    weighed: Table | None = None,
    **evidence: Any,
) -> Samples:
    """`weighed` has the rows whose amounts are read, if not all: the other samples are `unplaced`."""
    parts, notes = dict(roles.parts), list(roles.notes)
    columns: list[np.ndarray] = []
    own_units: list[str] = []
    if parts:
        amounts = Amounts(table if weighed is None else weighed, roles.amounts + roles.other_parts)
        total, is_curve = amounts.total_beside(beside), bool(roles.properties)
        balance = (
            None in parts.values()
            or len(amounts.columns) == 1
            or (len(amounts.table) > 0 and not amounts.closes())
        )
        # A curve keeps a steady shortfall, as of a fixed addition, and is not scaled.
        balance = balance or (is_curve and amounts.is_steadily_short(total))
        fractions, said = amounts.fractions(total, balance, scaled=not is_curve)
        notes += (
            said
            if None not in parts.values() or BALANCE in parts
            else [n for n in said if "one more" not in n]
        )
        read = dict(zip(amounts.columns, zip(fractions.T, amounts.units(total), strict=False), strict=True))
        if roles.other_parts:
            others = {column: total * read[column][0] for column in roles.other_parts}
            evidence["other_parts"] = (
                pd.DataFrame(others),
                total * (1 - np.median(fractions[:, -1]) if balance else 1),
            )
        if (balance or roles.other_parts) and None not in parts.values():
            parts[_balance_name(table, list(parts))] = None
        rest = np.maximum(1 - sum(read[column][0] for column in roles.amounts), 0).round(12)
        usual = min((unit for _, unit in read.values()), key=units.whole)
        for column in parts.values():
            values, unit = read[column] if column else (rest, usual)
            if (unplaced := evidence.get("unplaced")) is not None:
                values, given = np.full(len(table), np.nan), values
                values[~unplaced] = given[: np.count_nonzero(~unplaced)]
            columns.append(values)
            own_units.append(unit)
    for column in roles.conditions:
        values, unit = _condition(table, column, column == roles.temperature, notes)
        columns.append(values)
        own_units.append(unit)

    headers = (*parts.values(), *roles.conditions)
    space = Space(tuple(parts), tuple(roles.conditions), roles.temperature, roles.pressure)
    aliases = tuple(table.headers[column].aliases if column else () for column in headers)
    axes = Axes(space, headers, tuple(own_units), aliases)
    reading = Reading(
        table.path.name if table.path else table.name,
        _uses(table, roles, axes),
        tuple(table.left_out),
        (),
        tuple(notes),
    )
    return Samples(axes, np.column_stack(columns), status, labels, origin=table, reading=reading, **evidence)


def _condition(table: Table, column: str, is_temperature: bool, notes: list[str]) -> tuple[np.ndarray, str]:
    header, unit = table.headers[column], table.read(column).unit
    if not is_temperature:
        # A dash is none of a substance. Of anything else, it could be any value.
        is_substance = (
            header.kind in AMOUNTS
            or header.name.capitalize() in elements()
            or units.amount(unit)
            or unit.endswith(("M", "/L", "/l", "/mL", "/ml"))
        )
        return table.numbers(column, dash=0.0 if is_substance else np.nan), unit
    if unit and unit not in units.DEGREES and not (unit.endswith("K") and units.is_known(unit)):
        raise table.error(
            f"{unit} is no unit of temperature. Use K, °C or °F, or give --ignore.", column=column
        )
    kelvin = units.convert(table.numbers(column), unit or "K", "K")
    if (kelvin < 0).any():
        remedy = "Correct it, or if the column is in Celsius, head it 'T (°C)'"
        raise table.error(f"this is below absolute zero. {remedy}.", int((kelvin < 0).argmax()), column)
    if not unit and 0 < kelvin.max(initial=0) < 273:
        notes.append(
            f"{column!r} is read as a temperature, of at most {kelvin.max():g} K. If it is in Celsius, "
            f"head it 'T (°C)'; if it is no temperature, give --ignore {column}."
        )
    return kelvin if unit in ("", "K") else units.significant(kelvin, 12), unit or "K"


def _uses(table: Table, roles: Roles, axes: Axes) -> tuple[ColumnUse, ...]:
    names = {  # type: ignore[misc]
        **dict.fromkeys(roles.other_parts, "other component"),
        **dict.fromkeys(roles.amounts, "component"),
        **dict.fromkeys(roles.conditions, "condition"),
        **{roles.temperature: "temperature", roles.pressure: "pressure"},
        **dict.fromkeys(roles.labels, "label"),
        **dict.fromkeys(roles.in_phase.values(), IN_PHASE),
        **dict.fromkeys([roles.fraction] * bool(roles.in_phase), PHASE_FRACTION),
        **dict.fromkeys([roles.sample] * bool(roles.in_phase), "sample"),
        **dict.fromkeys(roles.properties, "property"),
    }
    own_units = {column: axes.unit_name(i) for i, column in enumerate(axes.columns)}

    def unused(column: str) -> str:
        is_named = table.headers[column].kind is not Kind.SERIAL
        return NOT_MODELLED if is_named and table.is_numeric(column) and table.varies(column) else NOT_USED

    return tuple(ColumnUse(c, names.get(c) or unused(c), own_units.get(c, "")) for c in table.columns)


def _balance_name(table: Table, known: list[str]) -> str:
    """The element that has a chemical potential or an activity but no amount, if there is one."""
    named = {c.rpartition("_")[2].capitalize() for c in table.columns if c.lower().startswith(("mu_", "a_"))}
    rest = (named & elements().keys()) - set(known)
    return rest.pop() if len(rest) == 1 else BALANCE
