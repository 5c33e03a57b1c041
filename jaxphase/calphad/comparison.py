"""A database's diagram beside the samples, in one vocabulary: the prior of a map."""

from dataclasses import dataclass, replace

import numpy as np

from jaxphase.calphad.phase_matching import match_phases
from jaxphase.calphad.predictions import Query, predict_labels
from jaxphase.errors import InputError
from jaxphase.samples.options import Settings
from jaxphase.samples.record import Samples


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


def compare(
    query: Query, samples: Samples, candidates: np.ndarray, phase_map: Settings
) -> tuple[Samples, Comparison | None]:
    """The samples with their phases named as on the map, and the database's labels, if there is one."""
    if query.database is None:
        if phase_map or any(query.phases.values()):
            raise InputError(
                "--phase-map, --include, --exclude and --restore need a database. Give --database too."
            )
        if query.temperature is not None and samples.axes.space.temperature:
            raise InputError(
                "--temperature is for a table with no T column. To keep experiments at one temperature, "
                "use --same T, or --range T=VALUE."
            )
        return samples, None
    done, labels = samples.measured, samples.labels.copy()
    predicted = predict_labels(query, samples.axes, np.vstack([candidates, samples.points[done]]))
    matched = match_phases(predicted, labels[done].tolist(), phase_map)
    labels[done] = matched.measured
    expected, at_measured = np.split(matched.calculated, [len(candidates)])
    differs = np.flatnonzero((at_measured != matched.measured) & (at_measured != ""))
    found = Comparison(
        predicted.database, expected, at_measured, differs, matched.names, matched.unmatched, matched.notes
    )
    return replace(samples, labels=labels), found
