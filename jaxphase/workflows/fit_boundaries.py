"""The boundaries of a property in a table of one or several input columns."""

import os
from collections.abc import Sequence
from functools import partial

from jaxphase.boundary.from_samples import Curve, Inputs, Method, model_property, read_priors, split_curves
from jaxphase.boundary.paper.priors import PAPER_METHODS
from jaxphase.boundary.proposals import check_goal
from jaxphase.calphad.crossings import database_priors
from jaxphase.calphad.predictions import Query
from jaxphase.errors import InputError
from jaxphase.results.boundary_fit import BoundaryFit
from jaxphase.samples.candidates import Campaign
from jaxphase.samples.limits import Constraints
from jaxphase.samples.options import MAX_BATCH, Names, Settings, check_count, split_names
from jaxphase.tables import Source, read_curve, read_table
from jaxphase.tables.groups import read_groups
from jaxphase.tables.reader import read_section
from jaxphase.tables.roles import named_columns
from jaxphase.workflows.curves import fit_curves
from jaxphase.workflows.guard import guarded


@guarded
def fit_boundaries(
    table: Source,
    x: str | Sequence[str],
    y: str,
    *,
    by: Names = None,
    fields: Names = None,
    prior: Settings = None,
    database: str | os.PathLike | Sequence[str | os.PathLike] | None = None,
    temperature: float | str | None = None,
    components: Names = None,
    fixed: Settings = None,
    include: Names = None,
    exclude: Names = None,
    restore: Names = None,
    method: str | None = None,
    goal: str = "boundary",
    batch: int = 5,
    range: Settings = None,
    step: Settings = None,
    log: Names = None,
    linear: Names = None,
    min_leaf: int = 5,
    depth: int = 3,
    seed: int = 0,
) -> BoundaryFit:
    """Find where the column `y` jumps or kinks over the columns `x` of a file or DataFrame.

    A row whose `y` is blank is a candidate; `pending` and `failed` rows are never proposed. `prior` maps a
    column to (centre, standard deviation). `by` names the columns that tell one curve from another, and
    `fields` the fields between their transitions. The other keywords are the flags of `jaxphase boundary`.
    """
    check_count("batch", batch, 0, MAX_BATCH)
    check_goal(goal)
    constraints, search = Constraints(range, step, log, linear), Method(method, min_leaf, depth, seed)

    sheet = read_table(table)
    columns = named_columns(sheet, x)
    keys, names = named_columns(sheet, by), split_names(fields)
    _check_groups(keys, names, [*columns, sheet.column(str(y))], method)
    batch = 0 if keys else batch
    campaign = Campaign.of(read_curve(sheet, columns, y), None, constraints)
    samples, notes = campaign.samples, list(campaign.samples.reading.notes)
    inputs = Inputs(samples.axes, tuple(columns))
    bounds, priors = inputs.values(campaign.extent), read_priors(inputs, prior)
    if database:
        if keys:
            raise InputError("--database gives priors along one section. Leave out --by, or the database.")
        if len(columns) > 1:
            raise InputError("--database gives priors along one section. Name a single column with --x.")
        paths = database if isinstance(database, list | tuple) else [database]
        queries = [Query(path, temperature, include, exclude, restore) for path in paths]
        section, along = read_section(sheet, columns[0], components, fixed, list(samples.properties))
        guesses = database_priors(queries, section, columns[0], along, (bounds[0, 0], bounds[1, 0]))
        priors.setdefault(0, []).extend((guess.centre, guess.width) for guess in guesses)
        notes += [f"Prior from the database: {guess}." for guess in guesses] or [
            "The database puts no phase boundary on this section, so it gives no prior."
        ]
    elif temperature is not None or components or fixed or include or exclude or restore:
        raise InputError(
            "--temperature, --components, --fixed, --include, --exclude and --restore need --database."
        )

    settings = {"goal": goal, "batch": batch, "prior": {columns[j]: own for j, own in priors.items()}}
    given = {
        "table": sheet.path,
        "by": keys or None,
        "fields": names or None,
        "database": database,
        "temperature": temperature,
        "fixed": fixed,
        **vars(constraints),
    }
    settings |= {name: value for name, value in given.items() if value is not None}
    return fit_curves(
        split_curves(samples, inputs, search, [Curve(*group) for group in read_groups(samples, keys)]),
        partial(model_property, samples, inputs, bounds, priors, search, "--range"),
        keys,
        names,
        samples=samples,
        _list_candidates=partial(campaign.candidates, batch, section=True, seed=seed),
        settings=settings,
        seed=seed,
        notes=tuple(notes),
    )


def _check_groups(keys: list[str], names: list[str], used: list[str], method: str | None) -> None:
    if names and not keys:
        raise InputError("--fields names the fields of borders.csv, which needs --by.")
    if len(names) == 1 or any("->" in name for name in names):
        raise InputError(
            "--fields takes two names or more, in order of rising x, as in FCC,FCC+Liquid,Liquid."
        )
    if both := [key for key in keys if key in used]:
        raise InputError(f"{both[0]!r} is in --by, and in --x or --y too. Give it one role.")
    if "phase" in keys:
        raise InputError("borders.csv has its own column 'phase'. Rename the one in --by.")
    if keys and (len(used) > 2 or method in PAPER_METHODS):
        raise InputError("--by takes curves along one column. Name a single --x, and leave out --method.")
