"""Try a campaign on a diagram that is already known, to see how many experiments it needs."""

import os
from dataclasses import replace
from numbers import Real

import numpy as np

from jaxphase.calphad.comparison import compare
from jaxphase.calphad.predictions import Query
from jaxphase.errors import InputError
from jaxphase.mapping import Learner
from jaxphase.mapping.gibbs.campaign import Lab
from jaxphase.mapping.gibbs.rehearsal import as_rehearsal, sweep_energies
from jaxphase.mapping.gibbs.rounds import GIBBS, suits
from jaxphase.mapping.rehearsal import Plan, rehearse
from jaxphase.results.base import count
from jaxphase.results.simulation import Simulation
from jaxphase.samples.grid import MAX_CANDIDATES
from jaxphase.samples.options import MAX_BATCH, Names, Progress, Settings, check_count
from jaxphase.samples.scales import with_scales
from jaxphase.tables import Columns, Source
from jaxphase.tables.reader import read_diagram
from jaxphase.workflows.guard import guarded

MAX_REPEATS = 100


@guarded
def simulate(
    grid: Source,
    *,
    budget: int,
    initial: int | None = None,
    start: str = "uniform",
    batch: int = 5,
    model: str | None = None,
    strategy: str | None = None,
    repeats: int = 1,
    noise: float = 0.3,
    components: Names = None,
    conditions: Names = None,
    phase: str | None = None,
    ignore: Names = None,
    log: Names = None,
    linear: Names = None,
    database: str | os.PathLike | None = None,
    temperature: float | str | None = None,
    phase_map: Settings = None,
    include: Names = None,
    exclude: Names = None,
    restore: Names = None,
    animation: bool = True,
    seed: int = 0,
    progress: Progress = None,
) -> Simulation:
    """Run `repeats` campaigns of `budget` labels each, where measuring is looking a label up in `grid`.

    The keywords are the flags of `jaxphase simulate`. The budget counts the `initial` labels. Where
    `grid` gives the phases' compositions, a campaign measures them too, with `noise` in at%.
    """
    check_count("batch", batch, 1, MAX_BATCH)
    check_count("repeats", repeats, 1, MAX_REPEATS)
    check_count("seed", seed, 0, 2**31 - 1 - MAX_REPEATS)
    if not (isinstance(noise, Real) and 0 <= noise <= 5):
        raise InputError(f"--noise {noise} is out of range. Give it in at%, from 0 to 5.")
    plan, learner = (
        Plan(budget, initial, start),
        Learner.named(None if model == GIBBS else model, strategy, int(batch)),
    )
    query = Query(database, temperature, include, exclude, restore, progress)

    known = read_diagram(grid, Columns(components, conditions, phase, ignore), regions=database is None)
    if not budget <= len(known) <= MAX_CANDIDATES:
        raise known.error(
            f"{count(len(known), 'row')} have a label. A simulation needs at least --budget ({budget}) and "
            f"at most {MAX_CANDIDATES:,}."
        )
    known = replace(known, axes=with_scales(known.axes, known.points, log, linear))
    known, comparison = compare(query, known, known.points[:0], phase_map)
    seeds = range(seed, seed + repeats)
    if suits(known, model, strategy):
        unseen = known.take(np.zeros(len(known), bool))
        prior = comparison and replace(comparison, candidates=comparison.measured).equilibria(
            query, unseen, known.points
        )
        encoded, record = sweep_energies(
            known, plan, int(batch), Lab(noise / 100), calculated=prior, seeds=seeds, progress=progress
        )
        found = as_rehearsal(known, encoded, record, seeds)
    else:
        labels = comparison and comparison.measured
        found = rehearse(known, plan, learner, calculated=labels, seeds=seeds, progress=progress)

    settings = {"grid": known.path, "phase": known.reading.having("label")[0], **vars(plan), "batch": batch}
    settings |= {
        "initial": int(found.curve["labels"].min()),
        "model": model or "default",
        "strategy": strategy or "default",
    }
    settings |= {
        "repeats": repeats,
        "noise": noise,
        "log": log,
        "linear": linear,
        **query.settings,
        "phase_map": phase_map,
        "animation": animation,
    }
    notes = (*known.reading.notes, *(comparison.notes if comparison else ()))
    return Simulation(known, found, notes, settings, seed)
