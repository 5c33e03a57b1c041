"""Map a phase diagram from a lab's table, and propose the next experiments."""

import os
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.errors import InputError
from jaxphase.geometry.space import Space
from jaxphase.results.phase_map import PhaseMap, Pool
from jaxphase.tables import Axes, Source, read_table
from jaxphase.tables.campaign import Sheet, coincide, read_sheet
from jaxphase.tables.columns import Names
from jaxphase.tables.grid import MAX_CANDIDATES, Ranges, Steps, build_grid, read_ranges, read_steps, snap
from jaxphase.tables.headers import temperature_unit
from jaxphase.tables.labels import FAILED, PENDING
from jaxphase.workflows.belief import NameMap, consult
from jaxphase.workflows.survey import Survey, survey

MAX_MEASURED = 6_000
MAX_BATCH = 500


def map_phases(
    measured: Source | None,
    candidates: Source | None = None,
    *,
    batch: int = 5,
    model: str | None = None,
    strategy: str | None = None,
    components: Names = None,
    conditions: Names = None,
    phase: str | None = None,
    ignore: Names = None,
    step: Steps = None,
    range: Ranges = None,
    same: Names = None,
    database: str | os.PathLike | None = None,
    temperature: float | str | None = None,
    phase_map: NameMap = None,
    include: Names = None,
    exclude: Names = None,
    nimo: bool = False,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> PhaseMap:
    """The likeliest field at each candidate, how sure that is, and the `batch` to measure next.

    `measured` and `candidates` are DataFrames or paths. Without `candidates`, the rows of `measured` that
    have no label are the candidates, and without those, a grid. Keywords are the flags of `jaxphase map`:
    `step=0.5` or `{"T": 25}`, `range={"Au": (10, 60)}`, and `same="T"` for one temperature per batch.
    """
    check_count("batch", batch, 1, MAX_BATCH)
    check_count("seed", seed, 0, 2**31 - 1)
    if measured is None and candidates is None:
        raise InputError("There is nothing to map. Give a table of measurements, candidates or both.")
    sheet, listed = read_sheet(
        read_table(pd.DataFrame() if measured is None else measured, "the measured table"),
        pool=None if candidates is None else read_table(candidates, "the candidates"),
        phase=phase,
        components=components,
        conditions=conditions,
        ignore=ignore,
        last=nimo,
    )
    blank, pending, failed = (sheet.labels == status for status in ("", PENDING, FAILED))
    known = ~(blank | pending | failed)
    if known.sum() > MAX_MEASURED:
        raise sheet.table.error(f"{known.sum():,} results are over the limit of {MAX_MEASURED:,}. Use fewer.")

    axes = (listed or sheet).axes
    limits, steps = read_ranges(axes, range), read_steps(axes, step)
    if clash := {"probability", "uncertainty"} & set(axes.columns):
        raise sheet.table.error(f"the map needs the name {clash.pop()!r} for itself. Rename that column.")
    # A NIMO table lists every experiment that can be run, so a finished one gets no grid.
    is_complete = nimo or (sheet.label_column or "").lower().startswith("objective")
    source = listed or (sheet if blank.any() or is_complete else None)
    pool = _listed_pool(source, source is listed, steps) if source else _grid_pool(sheet, limits, steps)
    taken = [sheet.points[~blank]]
    running = sheet.points[pending]
    if listed:
        taken.append(listed.points[listed.labels != ""])
        running = np.vstack([running, listed.points[listed.labels == PENDING]])
    allowed = _allowed(axes, pool.points, np.vstack(taken), limits)

    belief = consult(
        database,
        axes,
        pool.points,
        sheet.points[known],
        sheet.labels[known],
        temperature=temperature,
        phase_map=phase_map,
        include=include,
        exclude=exclude,
        progress=progress,
    )
    labels = belief.labels if belief else sheet.labels[known]
    space, kept = varying_space(axes.space, sheet.points[known], pool.points)
    nothing = np.empty(0, int)
    found = Survey((), nothing, nothing, nothing, nothing, nothing, 0.0, False, np.zeros(known.sum()))
    if len(pool.points):
        found = survey(
            space,
            sheet.points[known][:, kept],
            labels.tolist(),
            pool.points[:, kept],
            allowed=allowed,
            pending=running[:, kept] if len(running) else None,
            groups=_groups(axes, pool.points, same),
            calculated=belief.candidates.tolist() if belief else None,
            batch=batch,
            model=model,
            strategy=strategy,
            seed=seed,
        )
    settings = {
        "table": sheet.table.path,
        "candidates": listed and listed.table.path,
        "batch": batch,
        "model": model or "default",
        "strategy": strategy or "default",
        "step": step,
        "range": range,
        "same": same,
        "database": database,
        "temperature": temperature,
        "phase_map": phase_map,
        "include": include,
        "exclude": exclude,
        "nimo": nimo,
    }
    notes = _notes(sheet, listed) + (belief.notes if belief else [])
    return PhaseMap(
        sheet, known, labels, pool, int(allowed.sum()), found, belief, tuple(notes), settings, seed
    )


def check_count(name: str, value: Any, least: int, most: int) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"--{name} {value} is out of range. Use a whole number from {least} to {most:,}.")


def varying_space(space: Space, *points: np.ndarray) -> tuple[Space, list[int]]:
    """The space without constant conditions and absent components, and the columns that remain."""
    columns = np.vstack(points).T.copy()
    count = len(space.components)
    parts = [i for i in range(count) if columns[i].any()]
    parts = parts if len(parts) > 1 else list(range(count))
    others = [i for i in range(count, len(columns)) if (columns[i] != columns[i, :1]).any()]
    if not parts + others:
        return space, list(range(len(columns)))
    conditions = tuple(space.names[i] for i in others)
    temperature = space.temperature if space.temperature in conditions else None
    return Space(tuple(space.names[i] for i in parts), conditions, temperature), parts + others


def _notes(sheet: Sheet, listed: Sheet | None) -> list[str]:
    """Readings of the tables that may not be what their owner meant."""
    notes = [*sheet.axes.notes, *(listed.axes.notes if listed else ())]
    if (
        (name := sheet.axes.space.temperature)
        and not temperature_unit(name, True)
        and sheet.axes.degrees == "K"
    ):
        hottest = sheet.points[:, sheet.axes.index(name)].max(initial=0)
        if 0 < hottest < 273:
            notes.append(
                f"{name!r} is read as a temperature, of at most {hottest:g} K. If it is in Celsius, head it "
                f"'T (°C)'; if it is no temperature, give --ignore {name}."
            )
    elif not sheet.axes.space.temperature:
        notes += [
            f"The column {column!r} is not an axis. If it should be, give --conditions '{column}'."
            for column in sheet.table.columns
            if temperature_unit(column) is None and temperature_unit(column, True) is not None
        ]
    if listed and (blank := sheet.labels == "").any():
        notes.append(f"{blank.sum()} rows without a label were left out, because candidates were given.")
    if {"probability", "uncertainty"} <= set(sheet.table.columns) and any(sheet.labels):
        notes.append(
            "The table holds rows from an earlier map: make sure that their phases are what you saw."
        )
    return notes


def _listed_pool(sheet: Sheet, separate: bool, steps: dict[int, float]) -> Pool:
    """Candidates from a table. Its measured rows are mapped too, but only blank ones are listed."""
    if len(sheet.points) > MAX_CANDIDATES:
        raise sheet.table.error(
            f"the candidates are over the limit of {MAX_CANDIDATES:,}. Use a coarser grid."
        )
    frame, points = sheet.table.typed(), sheet.points
    if steps and len(points):
        points = sheet.axes.to_points(snap(sheet.axes, sheet.axes.to_values(points), steps))
        frame = frame.assign(**{name: column.to_numpy() for name, column in sheet.axes.frame(points).items()})
    if sheet.label_column in frame.columns:
        frame = frame.drop(columns=sheet.label_column)
    rows = np.arange(len(points)) if separate else np.flatnonzero(sheet.labels == "")
    return Pool(
        sheet.axes,
        points,
        rows,
        frame if separate else frame.iloc[rows],
        sheet.positions,
        sheet.table.headers,
    )


def _grid_pool(sheet: Sheet, limits: dict[int, tuple[float, float]], steps: dict[int, float]) -> Pool:
    axes = sheet.axes
    points = axes.to_points(build_grid(axes, axes.to_values(sheet.points), limits, steps))
    frame = axes.frame(points)
    rows = np.arange(len(points))
    frame = frame[[column for column in sheet.table.columns if column in frame.columns]]
    return Pool(axes, points, rows, frame, rows, sheet.table.headers)


def _allowed(
    axes: Axes, points: np.ndarray, taken: np.ndarray, limits: dict[int, tuple[float, float]]
) -> np.ndarray:
    """Candidates within the limits that nobody has tried."""
    if not len(points):
        return np.zeros(0, bool)
    allowed = ~coincide(points, taken)
    values = axes.to_values(points) if limits else points
    for i, (low, high) in limits.items():
        allowed &= (values[:, i] >= low - 1e-9) & (values[:, i] <= high + 1e-9)
    return allowed


def _groups(axes: Axes, points: np.ndarray, same: Names) -> np.ndarray | None:
    if not same:
        return None
    columns = [axes.index(name.strip()) for name in (same.split(",") if isinstance(same, str) else same)]
    return np.unique(points[:, columns].round(9), axis=0, return_inverse=True)[1].ravel()
