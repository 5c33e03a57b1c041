"""The result of `map_phases` with diffraction patterns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from jaxphase.diffraction.analysis import Analysis
from jaxphase.errors import InputError
from jaxphase.results.base import Drawing, Result, count
from jaxphase.results.phase_map import PhaseMap
from jaxphase.samples.patterns import Patterns, sample_name
from jaxphase.samples.reading import listing
lazy from jaxphase.report import diffraction as draw
lazy from jaxphase.report.look import Look
lazy from jaxphase.report.page import Listing
lazy from jaxphase.report.scene import Diagram
lazy from jaxphase.report.style import styled


def _fixed(figure: Callable[..., Figure], *data: Any) -> Drawing:
    """A drawing that has one size and style."""

    def drawing(look: Look) -> Figure:
        if look.ax is not None:
            raise InputError("This figure cannot be drawn into an ax. Leave ax out.")
        return figure(*data)

    return drawing


@dataclass(frozen=True, repr=False, eq=False)
class PatternMap(Result):
    """The phases in a library of patterns. It has every attribute of the `PhaseMap` that they lead to."""

    title = PhaseMap.title

    mapped: PhaseMap
    analysis: Analysis

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "mapped":
            raise AttributeError(name)
        return getattr(self.mapped, name)

    @property
    def _patterns(self) -> Patterns:
        assert self.analysis.samples.patterns is not None
        return self.analysis.samples.patterns

    @property
    def _names(self) -> np.ndarray:
        return self._patterns.names[self.analysis.rows]

    @cached_property
    def _given(self) -> pd.DataFrame:
        """Each sample's name and coordinates, as in the user's table."""
        record = self.analysis.samples
        assert record.origin is not None
        frame, wanted = record.origin.typed(), {*record.reading.having("sample"), *record.axes.columns}
        return record.origin.as_given(frame[[column for column in frame if column in wanted]])

    def _with(self, frame: pd.DataFrame, fractions: np.ndarray) -> pd.DataFrame:
        """With a column for each phase. A component that has a phase's name makes way."""
        names = self.analysis.names
        frame = frame.rename(columns={name: f"{name} (overall)" for name in names})
        return frame.assign(**dict(zip(names, fractions.T.astype(float), strict=True)))

    @cached_property
    def samples(self) -> pd.DataFrame:
        """Each measured sample: `phases`, `probability`, `misfit`, and each phase's share of intensity."""
        found, record = self.analysis, self.analysis.samples
        values = np.full((len(record), 1 + len(found.names)), np.nan)
        values[found.rows] = np.column_stack([found.misfit, found.fractions])
        chance = 1.0 if record.confidence is None else record.confidence
        frame = self._given.assign(phases=record.labels, probability=chance, misfit=values[:, 0])
        return self._with(frame, values[:, 1:]).iloc[record.measured]

    @cached_property
    def mole_fractions(self) -> pd.DataFrame:
        """Each phase's amount by the lever rule, on the table's basis. Regions have no rows."""
        frame, moles = self._given.iloc[self.analysis.rows], self.analysis.mole_fractions
        return frame.iloc[:0] if moles is None else self._with(frame, moles)

    def _some(self, positions: np.ndarray) -> pd.DataFrame:
        rows = np.cumsum(self.analysis.samples.measured)[self.analysis.rows[positions]] - 1
        return self.samples.iloc[rows, : self._given.shape[1] + 3]

    @property
    def identify(self) -> pd.DataFrame:
        """The samples whose identification by a person would help most, best first."""
        return self._some(self.analysis.identify)

    @property
    def unexplained(self) -> pd.DataFrame:
        """The samples whose patterns the phases do not explain, worst first."""
        return self._some(self.analysis.unexplained)

    @property
    def faults(self) -> pd.DataFrame:
        """The patterns that could not be used, and why."""
        return pd.DataFrame(self._patterns.faults.items(), columns=["sample", "fault"])

    def _over_angles(self, names: Any, values: np.ndarray) -> pd.DataFrame:
        frame = pd.DataFrame(values.T.astype(float), columns=list(names))
        frame.insert(0, self._patterns.axis, self.analysis.position, allow_duplicates=True)
        return frame

    @property
    def phase_patterns(self) -> pd.DataFrame:
        """Each phase's pattern, in the layout of `--patterns`, with a highest peak of 1."""
        return self._over_angles(self.analysis.names, self.analysis.profiles)

    @property
    def fits(self) -> pd.DataFrame:
        """Each sample's fitted pattern, with its background, in the layout and units of `--patterns`."""
        return self._over_angles(self._names, self.analysis.fitted)

    def plot_fit(self, sample: Any) -> Figure:
        """One sample's pattern and its fit."""
        if not len(rows := np.flatnonzero(self._names == sample_name(str(sample)))):
            raise InputError(f"{sample!r} has no pattern. Use one of: {listing(self._names.tolist(), 8)}.")
        with styled():
            return draw.fit_figure(self._curves, rows[0])

    @cached_property
    def _curves(self) -> draw.Fits:
        found = self.analysis
        labels = found.samples.labels[found.rows]
        return draw.Fits(
            self._patterns.axis,
            found.position,
            self._names,
            labels,
            found.measured,
            found.fitted,
            found.misfit,
        )

    def lines(self) -> list[str]:
        found, lines = self.analysis, []
        if len(found.rows):
            kind = count(len(found.names), "region" if found.regions else "phase")
            lines.append(f"{count(len(found.rows), 'pattern')} in {kind}: {listing(list(found.names), 24)}.")
        if found.regions:
            lines.append("A region is a group of like patterns, and may hold several phases.")
        if len(found.unexplained):
            lines.append(f"The fit does not explain {listing(self._names[found.unexplained].tolist(), 10)}.")
        if len(found.identify):
            lines.append(
                f"It would help most to identify {listing(self._names[found.identify].tolist(), 15)}."
            )
        return [*lines, *found.notes, *self.mapped.lines()]

    def summary(self) -> dict[str, Any]:
        found = self.analysis
        return self.mapped.summary() | {
            "patterns": {
                "used": len(found.rows),
                "regions" if found.regions else "phases": found.names,
                "identify": self._names[found.identify].tolist(),
                "unexplained": self._names[found.unexplained].tolist(),
                "faults": dict(self._patterns.faults),
                "notes": found.notes,
            }
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"samples": self.samples, "identify": self.identify, "unexplained": self.unexplained}
        if self.analysis.mole_fractions is not None:
            tables["mole_fractions"] = self.mole_fractions
        decimals = dict.fromkeys(["probability", "misfit", *self.analysis.names], 4)
        tables = {stem: table.round(decimals) for stem, table in tables.items()}
        if len(self.analysis.rows):
            fits = self.fits
            places = 5 - np.log10(fits.abs().max().to_numpy() + 1e-30).astype(int)
            tables |= {
                "phase_patterns": self.phase_patterns.round(5),
                "fits": (fits * 10.0**places).round() / 10.0**places,
            }
        return self.mapped.tables() | tables

    def shown(self) -> dict[str, pd.DataFrame]:
        (first, chosen), *others = self.mapped.shown().items()
        decimals = {"probability": 2, "misfit": 2}
        return {
            first: chosen,
            "Identify next": self.identify.round(decimals),
            "Patterns that the fit does not explain": self.unexplained.round(decimals),
            "Patterns left out": self.faults,
            **dict(others),
        }

    def figures(self) -> dict[str, Drawing]:
        found, axes = self.analysis, self.mapped.samples.axes
        if not found.names:
            return self.mapped.figures()
        points = found.samples.points[found.rows]
        return self.mapped.figures() | {
            "phase_patterns": _fixed(
                draw.profiles_figure, self._patterns.axis, found.position, found.names, found.profiles
            ),
            "fractions": _fixed(
                draw.fractions_figure, axes, points, found.names, found.fractions, found.regions
            ),
            "fits": _fixed(draw.fits_figure, self._curves),
        }

    def diagram(self) -> Diagram | None:
        return self.mapped.diagram()

    def listings(self) -> dict[str, Listing]:
        return self.mapped.listings()

    def files(self) -> dict[str, bytes]:
        return self.mapped.files()


def analysis_of(resume: PatternMap | None) -> Analysis | None:
    """What an earlier result found in its patterns."""
    if resume is not None and not isinstance(resume, PatternMap):
        raise InputError("resume must be an earlier result of map_phases with patterns.")
    return resume.analysis if resume else None
