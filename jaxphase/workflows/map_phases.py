"""Map a phase diagram from a lab's table, and propose the next experiments."""

import os
from collections.abc import Sequence
from typing import Any

from jaxphase.calphad.comparison import compare, with_published
from jaxphase.calphad.predictions import Query
from jaxphase.diffraction.analysis import analyse
from jaxphase.mapping import Learner
from jaxphase.mapping.gibbs.rounds import GIBBS, map_energies, suits
from jaxphase.mapping.rounds import FieldMap, map_samples
from jaxphase.results.espei import espei_files
from jaxphase.results.pattern_map import PatternMap, analysis_of
from jaxphase.results.phase_map import PhaseMap
from jaxphase.samples.candidates import Campaign
from jaxphase.samples.limits import Constraints
from jaxphase.samples.options import (
    MAX_BATCH,
    Names,
    Progress,
    Settings,
    check_count,
    check_seed,
    split_names,
)
from jaxphase.tables import Columns, Source
from jaxphase.tables.patterns import read_library
from jaxphase.tables.published import on_axes, read_known
from jaxphase.workflows.guard import guarded


@guarded
def map_phases(
    measured: Source | None,
    candidates: Source | None = None,
    *,
    batch: int = 5,
    known: Source | Sequence[Source] | None = None,
    patterns: Source | None = None,
    regions: bool | None = None,
    substrate: bool = True,
    resume: PatternMap | None = None,
    model: str | None = None,
    strategy: str | None = None,
    components: Names = None,
    conditions: Names = None,
    phase: str | None = None,
    ignore: Names = None,
    step: Settings = None,
    range: Settings = None,
    log: Names = None,
    linear: Names = None,
    same: Names = None,
    database: str | os.PathLike | None = None,
    temperature: float | str | None = None,
    phase_map: Settings = None,
    include: Names = None,
    exclude: Names = None,
    restore: Names = None,
    nimo: bool = False,
    espei: bool = False,
    seed: int = 0,
    progress: Progress = None,
) -> PhaseMap | PatternMap:
    """The likeliest field at each candidate, how sure that is, and the `batch` to measure next.

    `measured` and `candidates` are DataFrames or paths. Without `candidates`, the rows of `measured` that
    have no label are the candidates, and without those, a grid. Keywords are the flags of `jaxphase map`:
    `step=0.5` or `{"T": 25}`, `range={"Au": (10, 60)}`, and `same="T"` for one temperature per batch.
    """
    check_count("batch", batch, 1, MAX_BATCH)
    check_seed(seed)
    learner = Learner.named(None if model == GIBBS else model, strategy, int(batch))
    constraints = Constraints(range, step, log, linear)
    query = Query(database, temperature, include, exclude, restore, progress)
    earlier = analysis_of(resume)

    columns, theirs = Columns(components, conditions, phase, ignore, nimo), read_known(known)
    samples, listed = read_library(measured, candidates, columns, theirs, patterns)
    phased = samples.patterns and analyse(
        samples, listed, int(batch), regions=regions, substrate=substrate, resume=earlier, seed=int(seed)
    )
    samples = phased.samples if phased else samples
    published = [on_axes(own, samples.axes, samples.points, temperature) for own in theirs]
    samples = with_published(samples, published, phase_map)
    campaign = Campaign.of(samples, listed, constraints)
    # A NIMO table lists every experiment that can be run, so a finished one gets no grid.
    closed = nimo or any(column.lower().startswith("objective") for column in samples.reading.having("label"))
    choices = campaign.candidates(batch, closed=closed)
    shared = [samples.axes.index(name) for name in split_names(same)]
    samples, comparison = compare(query, campaign.samples, choices.points, phase_map)
    files = espei_files(samples, temperature, comparison.names if comparison else {}) if espei else {}
    found: FieldMap
    # Only the model of labels weighs each by its confidence.
    if suits(samples, model or ("phases" if phased else None), strategy) and len(choices.points):
        prior = comparison.equilibria(query, samples, choices.points) if comparison else None
        found = map_energies(samples, choices, int(batch), same=shared, calculated=prior, seed=int(seed))
    else:
        labels = comparison.candidates if comparison else None
        found = map_samples(samples, choices, learner, same=shared, calculated=labels, seed=int(seed))

    settings: dict[str, Any]
    settings = {"table": samples.path, "candidates": None if listed is None else listed.path, "batch": batch}
    settings |= {
        "model": model or "default",
        "strategy": strategy or "default",
        **vars(constraints),
        "same": same,
    }
    settings |= query.settings | {"phase_map": phase_map, "nimo": nimo, "espei": espei}
    settings["known"] = [own.path for own in theirs]
    if samples.patterns:
        settings |= {"patterns": samples.patterns.path, "regions": regions, "substrate": substrate}
    result = PhaseMap(samples, listed, choices, found, comparison, settings, seed, files)
    return PatternMap(result, phased) if phased else result
