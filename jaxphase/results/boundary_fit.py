"""What `find_boundary` and `fit_boundaries` return."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.boundary.from_samples import Boundary, PropertyModel
from jaxphase.errors import InputError
from jaxphase.results.base import Drawing, Result, reading_tables
from jaxphase.results.predictions import predict
from jaxphase.samples.candidates import Candidates
from jaxphase.samples.reading import listing
from jaxphase.samples.record import Samples
from jaxphase.tables import Source
from jaxphase.tables.reader import read_values
lazy from jaxphase.report.boundary import draw_boundaries
lazy from jaxphase.results.boundary_views import plan, profile

FOUND = 0.9  # a boundary that is less likely is only possible


@dataclass(frozen=True, repr=False, eq=False)
class BoundaryFit(Result):
    """The boundaries of a property, a model of it, and what to measure next.

    `location`, `interval`, `probability` and `prior_conflict` are those of the strongest boundary. The
    model's surfaces and the proposals are worked out when first asked for.
    """

    title = "Property boundaries"

    samples: Samples
    model: PropertyModel
    _list_candidates: Callable[[], Candidates]
    settings: dict[str, Any]
    seed: int
    notes: tuple[str, ...] = ()

    @cached_property
    def boundaries(self) -> list[Boundary]:
        """Strongest first. There is always one, however unlikely; any further one is likelier than not."""
        return list(map(self.model.state, self.model.partition.ranked))

    @property
    def response(self) -> str:
        return self.model.partition.scaled.response

    @property
    def rows(self) -> np.ndarray:
        """The measured rows' positions in the table."""
        return self.model.curve.rows

    @property
    def x(self) -> np.ndarray:
        """The measured rows' inputs, (rows, columns)."""
        return self.model.inputs.values(self.samples.points[self.rows])

    @property
    def y(self) -> np.ndarray:
        return self.samples.properties[self.response][self.rows]

    @property
    def location(self) -> float:
        return self.boundaries[0].location

    @property
    def interval(self) -> tuple[float, float]:
        return self.boundaries[0].interval

    @property
    def probability(self) -> float:
        return self.boundaries[0].probability

    @property
    def prior_conflict(self) -> bool:
        return self.boundaries[0].prior_conflict

    @cached_property
    def strays(self) -> np.ndarray:
        """Which measurements count for little, because their neighbours contradict them."""
        return self.model.strays()

    def predict(self, at: Source | np.ndarray | list | float) -> pd.DataFrame:
        """The property at new points: a table with the input columns, or an array in their order.

        `predicted`, `sd` and the 90% band from `lower` to `upper` describe the property itself, averaged
        over where the boundaries are. `reading_sd` adds one measurement's noise. `region` counts from 1.
        """
        inputs, index = self.model.inputs, None
        if isinstance(at, pd.DataFrame | str | os.PathLike):
            values, index = read_values(at, inputs.axes, inputs.columns)
        else:
            try:
                values = np.asarray(at, float)
            except TypeError, ValueError:
                values = np.full(1, np.nan)
            values = (
                values.reshape(-1, 1)
                if len(inputs.columns) == 1 and values.ndim < 2
                else np.atleast_2d(values)
            )
        if values.shape[1:] != (len(inputs.columns),) or not np.isfinite(values).all():
            raise InputError(f"Give a finite number for each of {', '.join(inputs.columns)} in every row.")
        if (inputs.coordinates(values) == -300).any():
            raise InputError(
                "A column on a log scale needs values above zero. Give those, or fit with linear=."
            )
        found = predict(self.model.partition, self.model.to_unit(values))
        return found if index is None else found.set_axis(index)

    @cached_property
    def candidates(self) -> Candidates:
        return self._list_candidates()

    @cached_property
    def fit(self) -> pd.DataFrame:
        """The predictions at the measured rows, and then at the candidates."""
        count = len(self.candidates.rows)
        values = np.vstack([self.x, self.model.inputs.values(self.candidates.points[self.candidates.rows])])
        y, strays = np.append(self.y, np.full(count, np.nan)), np.append(self.strays, np.zeros(count, bool))
        return self.fitted(values, y, strays)

    def fitted(self, values: np.ndarray, y: np.ndarray, strays: np.ndarray) -> pd.DataFrame:
        """Some rows of `fit`."""
        given = pd.DataFrame(values, columns=list(self.model.inputs.columns))
        given[self.response] = y
        return beside(given, self.predict(values).assign(stray=strays))

    @cached_property
    def _chosen(self) -> np.ndarray:
        return self.model.choose(self.candidates, self.settings["goal"], self.settings["batch"])

    @property
    def _proposed(self) -> np.ndarray:
        return self.model.inputs.values(self.candidates.points[self._chosen])

    @cached_property
    def next(self) -> pd.DataFrame:
        """The experiments to do next, best first."""
        rows = self.candidates.frame.iloc[np.searchsorted(self.candidates.rows, self._chosen)]
        return beside(rows, self.predict(self._proposed)[["predicted", "sd"]])

    @property
    def _stray_rows(self) -> np.ndarray:
        return self.samples.row_names[self.rows][self.strays]

    def figures(self) -> dict[str, Drawing]:
        above = plan(self.model, self.x, self._proposed) if len(self.model.inputs.columns) > 1 else None
        return {"boundary": partial(draw_boundaries, profile(self.model, self.y, self._proposed), above)}

    def findings(self) -> list[str]:
        """The boundaries in words, and what they say of the priors."""
        first, partition, lines = self.boundaries[0], self.model.partition, []
        if not partition.has_posterior:
            lines += [
                f"Split by {self.model.partition.method}: {_place(found, 'between readings at')}."
                for found in self.boundaries
            ]
        elif first.probability < 0.5:
            hint = f" If there is one, it is near {_place(first)}." * (
                first.probability > 0.1 and not first.slopes
            )
            lines.append(f"No clear boundary: the chance of one is {_percent(first.probability)}.{hint}")
        else:
            lines += [
                f"A {'possible ' * (found.probability < FOUND)}{found.kind} at {_place(found)}"
                f"{_extent(found)}. Chance that it exists: {_percent(found.probability)}."
                for found in self.boundaries
            ]
        for column in dict.fromkeys(
            b.column for b in self.boundaries if b.prior_conflict and b.probability >= 0.5
        ):
            lines.append(
                f"The data disagree with the prior on {column}: a boundary lies over three widths from it."
            )
        return lines + [
            f"The prior's centre, {column} = {centre:.4g}, lies outside the readings ({low:.4g} to "
            f"{high:.4g}). They cannot show a boundary there: measure further, with --range."
            for column, centre, low, high in self.model.unreached()
        ]

    def lines(self) -> list[str]:
        lines = [
            f"{self.response} against {', '.join(self.model.inputs.columns)}, "
            f"from {len(self.y):,} measurements.",
            *self.findings(),
        ]
        if len(rows := self._stray_rows):
            lines.append(
                "Stray, so given little weight and worth repeating: "
                f"row{'s' * (len(rows) > 1)} {listing(rows, 10)}."
            )
        if self.settings["batch"] and not len(self.next):
            lines.append("No candidate is left to propose. Add blank rows, or change --step or --range.")
        return [*lines, *self.notes, *self.samples.reading.lines(self.samples.axes)]

    def summary(self) -> dict[str, Any]:
        return {
            "boundaries": [asdict(found) for found in self.boundaries],
            "measurements": len(self.y),
            "stray_rows": self._stray_rows,
            "next": self.next,
            "reading": self.samples.reading.summary(self.samples.axes),
            "notes": self.notes,
            "settings": {
                "x": self.model.inputs.columns,
                "y": self.response,
                "method": self.model.partition.method,
            }
            | self.settings,
            "seed": self.seed,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"fit": self.fit, "next": self.next}

    def shown(self) -> dict[str, pd.DataFrame]:
        aim = {"boundary": "locate the boundary", "max": "maximise", "min": "minimise"}[self.settings["goal"]]
        subject = f" {self.response}" * (self.settings["goal"] != "boundary")
        return {f"Next, to {aim}{subject}": self.next} | reading_tables(self.samples)


def beside(given: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Our columns after the user's, whose names they never take."""
    added = added.rename(columns=lambda name: f"{name} (fit)" if name in given else name)
    return pd.concat([given, added.set_axis(given.index)], axis=1)


def _percent(chance: float) -> str:
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def _digits(interval: tuple[float, float]) -> int:
    """The decimals that an interval supports."""
    return max(1 - int(np.floor(np.log10(interval[1] - interval[0]))), 0) if interval[1] > interval[0] else 4


def _extent(found: Boundary) -> str:
    """The onset and the end, where the readings show a width."""
    if not found.has_width:
        return ""
    digits = _digits(found.onset_interval)
    return f", from an onset at {found.onset:.{digits}f} to an end at {found.end:.{digits}f}"


def _place(found: Boundary, interval: str = "90% interval") -> str:
    (low, high), digits = found.interval, _digits(found.interval)
    text = f"{found.column} = {found.location:.{digits}f} ({interval} {low:.{digits}f} to {high:.{digits}f})"
    if found.slopes:
        held = ", ".join(f"{name} = {value:.4g}" for name, value in found.at.items())
        text += f" where {held}, moving by " + ", ".join(
            f"{s:+.3g} per unit of {n}" for n, s in found.slopes.items()
        )
    return text + (f", for {' and '.join(found.where)}" if found.where else "")
