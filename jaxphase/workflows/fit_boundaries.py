"""The boundaries of a property in a table of one or several input columns."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.boundary.proposals import check_goal
from jaxphase.boundary.search import search
from jaxphase.boundary.unit_cube import MAX_COLUMNS, to_unit_cube
from jaxphase.errors import InputError
from jaxphase.results.boundary_fit import BoundaryFit
from jaxphase.tables import Source, Table, read_table
from jaxphase.tables.grid import Ranges, Steps
from jaxphase.tables.labels import FAILED, PENDING, read_statuses
from jaxphase.tables.table import split_names
from jaxphase.workflows.pool import Design, Pool, complete

Priors = Mapping[str, Any] | Sequence[str] | str | None
Databases = str | os.PathLike | Sequence[str | os.PathLike] | None


def fit_boundaries(
    table: Source,
    x: str | Sequence[str],
    y: str,
    *,
    prior: Priors = None,
    database: Databases = None,
    temperature: float | str | None = None,
    components: str | Sequence[str] | None = None,
    fixed: str | Sequence[str] | Mapping[str, float] | None = None,
    include: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    method: str | None = None,
    goal: str = "boundary",
    batch: int = 5,
    range: Ranges = None,
    step: Steps = None,
    min_leaf: int = 5,
    depth: int = 3,
    seed: int = 0,
) -> BoundaryFit:
    """Find where the column `y` jumps or kinks over the columns `x` of a file or DataFrame.

    A row whose `y` is blank is a candidate; `pending` and `failed` rows are never proposed. `prior` maps a
    column to (centre, standard deviation). The other keywords are the flags of `jaxphase boundary`.
    """
    check_goal(goal, batch)
    sheet = read_table(table)
    response = sheet.column(y)
    names = [x] if isinstance(x, str) and x in sheet.columns else split_names(x)
    columns = tuple(dict.fromkeys(map(sheet.column, names)))
    if not 0 < len(columns) <= MAX_COLUMNS:
        raise sheet.error(f"name from 1 to {MAX_COLUMNS} input columns with --x, not {len(columns)}.")
    if response in columns:
        raise sheet.error(f"{response!r} is both an input and the property. Take it out of --x.")
    sheet, values, readings, status = _read_rows(sheet, columns, response)
    measured = ~np.isnan(readings)
    if not measured.any():
        raise sheet.error("there is no measured value. Fill in at least four.", column=response)
    design = Design.of(columns, values, range, step)
    bounds = design.bounds(values)

    priors, notes = _read_priors(sheet, columns, prior), []
    if database:
        if len(columns) > 1:
            raise InputError("--database gives priors along one section. Name a single column with --x.")
        from jaxphase.workflows.database_priors import database_priors

        calculated = database_priors(
            database, sheet, columns[0], bounds=(bounds[0, 0], bounds[1, 0]), temperature=temperature,
            components=components, fixed=fixed, ignore=[response], include=include, exclude=exclude,
        )  # fmt: skip
        priors.setdefault(0, []).extend((guess.centre, guess.width) for guess in calculated)
        notes = [f"Prior from the database: {guess}." for guess in calculated]
        notes = notes or ["The database puts no phase boundary on this section, so it gives no prior."]
    elif temperature is not None or components or fixed or include or exclude:
        raise InputError("--temperature, --components, --fixed, --include and --exclude need --database.")

    try:
        scaled = to_unit_cube(
            values[measured], readings[measured], columns, response, bounds, priors, "--range"
        )
        model = search(scaled, method, min_leaf, depth, seed)
    except InputError as fault:
        raise InputError(f"{sheet.name}: {fault}") from None
    settings = {"goal": goal, "batch": batch, "prior": {columns[j]: own for j, own in priors.items()}}
    given = {"database": database, "temperature": temperature, "fixed": fixed, "range": range, "step": step}
    settings |= {name: value for name, value in given.items() if value is not None}
    pool = partial(_pool, sheet, design, values, ~measured & (status == ""), status, response, seed)
    rows = (sheet.frame.index.to_numpy() if sheet.lines is None else sheet.lines)[measured]
    return BoundaryFit(model, values[measured], readings[measured], settings, seed, pool, rows, tuple(notes))


def _read_rows(
    sheet: Table, columns: tuple[str, ...], response: str
) -> tuple[Table, np.ndarray, np.ndarray, np.ndarray]:
    """The rows that hold a sample, with their inputs, their readings (NaN if none) and their status."""
    status = read_statuses(sheet, response)
    readings = np.full(len(sheet), np.nan)
    readings[status == ""] = sheet.take(status == "").numbers(response, blank=True)
    placed = ~np.isnan([sheet.numbers(column, blank=True, dash=0.0) for column in columns]).all(0)
    kept = placed | ~np.isnan(readings)
    sheet = sheet.take(kept)
    return sheet, np.column_stack([sheet.numbers(c, dash=0.0) for c in columns]), readings[kept], status[kept]


def _read_priors(
    sheet: Table, columns: tuple[str, ...], prior: Priors
) -> dict[int, list[tuple[float, float]]]:
    if isinstance(prior, Mapping):
        settings = list(prior.items())
    else:
        texts = [prior] if isinstance(prior, str) else prior or ()
        if not all(isinstance(text, str) for text in texts):
            raise InputError(f"prior={prior} names no column. Give {{{columns[0]!r}: (centre, width)}}.")
        settings = [(name, value.split(",")) for name, _, value in (text.rpartition("=") for text in texts)]
    priors: dict[int, list[tuple[float, float]]] = {}
    for name, value in settings:
        column = columns[0] if not name and len(columns) == 1 else sheet.find(name)
        if column is None or column not in columns:
            raise InputError(
                f"--prior is for {name!r}, which is not an input. Use one of: {', '.join(columns)}."
            )
        try:
            pairs = [(float(centre), float(width)) for centre, width in np.atleast_2d(value)]
        except TypeError, ValueError:
            raise InputError(f"--prior for {column} is not two numbers. Write {column}=CENTRE,SD.") from None
        priors.setdefault(columns.index(column), []).extend(pairs)
    return priors


def _pool(
    sheet: Table,
    design: Design,
    values: np.ndarray,
    blank: np.ndarray,
    status: np.ndarray,
    response: str,
    seed: int,
) -> Pool:
    running, failed = values[status == PENDING], values[status == FAILED]
    if blank.any():
        listed, allowed = design.listed(values[blank])
        rows = (
            sheet.typed()
            .iloc[blank]
            .drop(columns=response)
            .assign(**dict(zip(design.columns, listed.T, strict=True)))
        )
        return Pool(rows, listed, allowed, running, failed)
    grid = design.grid(values, seed)
    rows = complete(pd.DataFrame(grid, columns=list(design.columns)), sheet, values, response)
    return Pool(rows, grid, np.ones(len(grid), bool), running, failed)
