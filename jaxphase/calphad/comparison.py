"""A database's diagram beside the samples, in one vocabulary: the prior of a map."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from jaxphase.calphad.phase_matching import match_phases
from jaxphase.calphad.predictions import Prediction, Query, predict_labels, predict_samples
from jaxphase.errors import InputError
from jaxphase.geometry.coordinates import equilateral
from jaxphase.samples.labels import phases_of
from jaxphase.samples.options import Settings, assignments
from jaxphase.samples.order import row_order
from jaxphase.samples.overruling import standing
from jaxphase.samples.reading import listing
from jaxphase.samples.record import Samples

# About so many of its equilibria stand for a database, in a map from Gibbs energies.
PRIOR_POINTS = 40


@dataclass(frozen=True)
class Comparison:
    """The database's labels, with "" where it has no answer."""

    database: str
    candidates: np.ndarray
    measured: np.ndarray  # what it expects at each measurement
    differs: np.ndarray  # the positions among the measurements of those that disagree
    names: dict[str, list[str]]
    unmatched: list[str]
    notes: list[str]
    to_ours: dict[str, str]

    def equilibria(self, query: Query, samples: Samples, candidates: np.ndarray) -> Samples:
        """The database's tie-lines at a few candidates of each field, wherever no sample contradicts them."""
        places = equilateral(samples.axes.space, candidates)
        order = row_order(places[:, np.argsort(samples.axes.space.names)])
        groups = pd.Series(order).groupby(self.candidates[order])
        scale, chosen = PRIOR_POINTS / np.sqrt(groups.size()).sum(), []
        for rows in (group.to_numpy() for label, group in groups if label):
            # The middle of the field, and then each point farthest from those before it.
            gap = 10 - np.linalg.norm(places[rows] - places[rows].mean(0), axis=1)
            for _ in range(min(int(np.ceil(scale * len(rows) ** 0.5)), len(rows))):
                chosen.append(rows[gap.round(9).argmax()])
                gap = np.minimum(gap, np.linalg.norm(places[rows] - places[chosen[-1]], axis=1))
        found = predict_samples(query, samples.axes, candidates[chosen]).renamed(self.to_ours)
        return found.take(standing(found, samples))


def compare(
    query: Query, samples: Samples, candidates: np.ndarray, phase_map: Settings
) -> tuple[Samples, Comparison | None]:
    """The samples with their phases named as on the map, and the database's labels, if there is one."""
    if query.database is None:
        if (phase_map and not samples.published) or any(query.phases.values()):
            raise InputError(
                "--phase-map, --include, --exclude and --restore need a database. Give --database too."
            )
        if query.temperature is not None and samples.axes.space.temperature:
            raise InputError(
                "--temperature is for a table with no T column. To keep experiments at one temperature, "
                "use --same T, or --range T=VALUE."
            )
        return samples, None
    done = samples.measured
    published = [label for own in samples.published for label in own.labels]
    predicted = predict_labels(query, samples.axes, np.vstack([candidates, samples.points[done]]))
    matched = match_phases(predicted, [*samples.labels[done], *published], phase_map)
    renamed = tuple(own.renamed(matched.to_theirs) for own in samples.published)
    samples = replace(samples.renamed(matched.to_theirs), published=renamed)
    expected, at_measured = np.split(matched.calculated, [len(candidates)])
    differs = np.flatnonzero((at_measured != samples.labels[done]) & (at_measured != ""))
    found = Comparison(
        predicted.database,
        expected,
        at_measured,
        differs,
        matched.names,
        matched.unmatched,
        matched.notes,
        matched.to_ours,
    )
    return samples, found


def with_published(samples: Samples, published: Sequence[Samples], phase_map: Settings) -> Samples:
    """The samples with other people's beside them, in one vocabulary, less those that they overrule."""
    kept: list[Samples] = []
    for own in published:
        ours = [label for record in (samples, *kept) for label in record.labels]
        listed = {name.casefold() for label in own.labels for name in phases_of(label)}
        pairs = [f"{a}={b}" for a, b in assignments(phase_map, "--phase-map") if b.casefold() in listed]
        names = match_phases(Prediction(own.reading.table, own.labels, {}), ours, pairs).to_ours
        own = own.renamed(names)
        stands, notes = standing(own, samples), list(own.reading.notes)
        if changed := [f"{theirs} as {name}" for theirs, name in names.items() if theirs != name]:
            notes.append(f"Phases of {own.reading.table} read: {listing(changed)}.")
        if not stands.all():
            notes.append(
                f"Your samples overrule {np.count_nonzero(~stands)} of those in {own.reading.table}."
            )
        kept.append(replace(own.take(stands), reading=replace(own.reading, notes=tuple(notes))))
    return replace(samples, published=tuple(kept))
