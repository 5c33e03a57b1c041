"""The one record of what was measured. Every reader fills it, and every method takes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from jaxphase.errors import InputError
from jaxphase.geometry.space import Space
from jaxphase.samples.axes import Axes
from jaxphase.samples.reading import Reading

MEASURED, CANDIDATE, PENDING, FAILED = "measured", "candidate", "pending", "failed"


class Origin(Protocol):
    """The table that the samples came from, with one row for each."""

    @property
    def path(self) -> Path | None: ...
    @property
    def row_names(self) -> np.ndarray: ...
    @property
    def positions(self) -> np.ndarray: ...
    def typed(self) -> pd.DataFrame: ...
    def as_given(self, frame: pd.DataFrame) -> pd.DataFrame: ...
    def error(self, message: str, row: int | None = None, column: str | None = None) -> InputError: ...


class PhaseEvidence(NamedTuple):
    """One entry for each phase of a sample that says more than its name. NaN is what was not measured."""

    sample: np.ndarray  # (entries,) positions in the record
    phase: np.ndarray  # (entries,) canonical names
    fraction: np.ndarray  # (entries,) of the sample, from 0 to 1, on the basis that the table gives
    composition: np.ndarray  # (entries, components) fractions


class Potentials(NamedTuple):
    """(samples, components) values that are NaN where blank, absent or not given."""

    values: np.ndarray  # chemical potentials in J/mol if `in_joules`, and else ln a
    in_joules: bool
    rounding: np.ndarray  # the worth of each value's last digit
    derivatives: dict[tuple[int, int], np.ndarray]  # da_i/dx_j, by position among the components


@dataclass(frozen=True, eq=False)
class Samples:
    """One entry for each experiment, done or not: where it lies, and each kind of evidence that it gave."""

    axes: Axes
    points: np.ndarray
    status: np.ndarray  # MEASURED, CANDIDATE, PENDING or FAILED
    labels: np.ndarray  # the canonical field, or "" where none was seen
    properties: Mapping[str, np.ndarray] = field(default_factory=dict)  # by header; NaN where not measured
    phases: PhaseEvidence | None = None
    potentials: Potentials | None = None
    # The amounts of components that are no axes, by header, and what a whole comes to in their unit.
    other_parts: tuple[pd.DataFrame, float] | None = None
    origin: Origin | None = None
    reading: Reading = Reading()

    @classmethod
    def of(
        cls, space: Space, points: np.ndarray, labels: Sequence[str] | None = None, **evidence: Any
    ) -> Samples:
        """Samples from arrays. Those with an empty label, or a property that is NaN, are candidates."""
        names = np.full(len(points), "", object) if labels is None else np.array(labels, object)
        done = names != ""
        for values in evidence.get("properties", {}).values():
            done |= ~np.isnan(values)
        return cls(Axes.of(space), points, np.where(done, MEASURED, CANDIDATE), names, **evidence)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def measured(self) -> np.ndarray:
        return self.status == MEASURED

    def at(self, *statuses: str) -> np.ndarray:
        """The points of the samples with any of these statuses."""
        return self.points[np.isin(self.status, statuses)]

    @property
    def row_names(self) -> np.ndarray:
        """Each sample's row number in its file, its index in its DataFrame, or its position."""
        return np.arange(len(self)) if self.origin is None else self.origin.row_names

    @property
    def path(self) -> Path | None:
        return None if self.origin is None else self.origin.path

    def error(self, message: str, row: int | None = None, column: str | None = None) -> InputError:
        """An error that names the table and, if given, the row of the sample at a position, and a column."""
        return InputError(message) if self.origin is None else self.origin.error(message, row, column)
