"""The one record of what was measured. Every reader fills it, and every method takes it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from jaxphase.errors import InputError
from jaxphase.geometry.space import Space
from jaxphase.samples.axes import Axes
from jaxphase.samples.labels import join_phases, phases_of
from jaxphase.samples.patterns import Patterns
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
    """One entry for each phase of a sample that says more than its name. NaN is what was not measured.

    A fraction of exactly 0 is a phase that is just appearing: its sample lies on a border.
    """

    sample: np.ndarray  # (entries,) positions in the record
    phase: np.ndarray  # (entries,) canonical names
    fraction: np.ndarray  # (entries,) of the sample, from 0 to 1
    composition: np.ndarray  # (entries, components) fractions, on the basis of the axes
    basis: str = "at"  # of the fraction: `at`, `wt` or `vol`

    def of(self, kept: np.ndarray) -> PhaseEvidence:
        """The entries of the samples under a mask, at their new positions."""
        own, place = kept[self.sample], np.cumsum(kept) - 1
        return PhaseEvidence(
            place[self.sample[own]], self.phase[own], self.fraction[own], self.composition[own], self.basis
        )


class Phase(NamedTuple):
    """One phase of one sample, with NaN for what was not measured."""

    name: str
    fraction: float
    composition: np.ndarray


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
    # Where there is no overall composition, as in a diffusion couple, the point lies amid the phases'.
    unplaced: np.ndarray | None = None
    published: tuple[Samples, ...] = ()  # other people's samples, on the same axes
    potentials: Potentials | None = None
    # The amounts of components that are no axes, by header, and what a whole comes to in their unit.
    other_parts: tuple[pd.DataFrame, float] | None = None
    patterns: Patterns | None = None
    confidence: np.ndarray | None = None  # the chance that each label is right, where they were inferred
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

    def phases_in_each(self) -> list[list[Phase]]:
        """Every phase of each sample, with whatever is known of it."""
        blank = np.full(self.axes.parts, np.nan)
        found: list[list[Phase]] = [[] for _ in self.labels]
        if self.phases is not None:
            for sample, *own in zip(*self.phases[:4], strict=True):
                found[sample].append(Phase(*own))
        for own, label in zip(found, self.labels, strict=True):
            bare = Counter(phases_of(label) if label else ()) - Counter(phase.name for phase in own)
            own += [Phase(name, np.nan, blank) for name in bare.elements()]
        return found

    def take(self, kept: np.ndarray) -> Samples:
        """The phase evidence of the samples under a mask, apart from their table."""
        return Samples(
            self.axes,
            self.points[kept],
            self.status[kept],
            self.labels[kept],
            phases=self.phases and self.phases.of(kept),
            unplaced=None if self.unplaced is None else self.unplaced[kept],
            confidence=None if self.confidence is None else self.confidence[kept],
            reading=self.reading,
        )

    def renamed(self, names: Mapping[str, str]) -> Samples:
        """With some phases called otherwise."""
        new = {own: join_phases(names.get(p, p) for p in phases_of(own)) for own in set(self.labels)}
        phases = self.phases and self.phases._replace(
            phase=np.array([names.get(p, p) for p in self.phases.phase], object)
        )
        return replace(self, labels=np.array([new[own] for own in self.labels], object), phases=phases)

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
