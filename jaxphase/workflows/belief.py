"""A database's diagram as the starting belief of a map."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jaxphase.errors import InputError
from jaxphase.tables import Axes

NameMap = Mapping[str, str] | Sequence[str] | str | None


@dataclass(frozen=True)
class Belief:
    """The database's labels, and the user's, in one vocabulary. "" is where the database has no answer."""

    database: str
    candidates: np.ndarray
    measured: np.ndarray  # what the database expects at each measurement
    labels: np.ndarray  # what was seen there
    names: dict[str, list[str]]
    unmatched: list[str]
    notes: list[str]

    @property
    def differs(self) -> np.ndarray:
        """Positions of the measurements that disagree with the database."""
        return np.flatnonzero((self.measured != self.labels) & (self.measured != ""))


def consult(
    database: str | os.PathLike | None,
    axes: Axes,
    candidates: np.ndarray,
    measured: np.ndarray,
    labels: np.ndarray,
    *,
    temperature: float | str | None,
    phase_map: NameMap,
    include: str | Sequence[str] | None,
    exclude: str | Sequence[str] | None,
    progress: Callable[[int, int], None] | None,
) -> Belief | None:
    """The belief at `candidates` and `measured` points, or None without a database."""
    if database is None:
        if phase_map or include or exclude:
            raise InputError("--phase-map, --include and --exclude need a database. Give --database too.")
        if temperature is not None and axes.space.temperature:
            raise InputError(
                "--temperature is for a table with no T column. To keep experiments at one temperature, "
                "use --same T, or --range T=VALUE."
            )
        return None
    from jaxphase.workflows.calculated import calculate_labels
    from jaxphase.workflows.phase_names import match_phases

    points = np.vstack([candidates, measured])
    calculated = calculate_labels(
        database, axes, points, temperature=temperature, include=include, exclude=exclude, progress=progress
    )
    matched = match_phases(calculated, labels.tolist(), phase_map)
    expected, at_measured = np.split(matched.calculated, [len(candidates)])
    return Belief(
        Path(database).name,
        expected,
        at_measured,
        matched.measured,
        matched.names,
        matched.unmatched,
        matched.notes,
    )
