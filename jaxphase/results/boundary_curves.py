"""What a table of several curves gives: each curve's boundaries, and the border points that they make."""

from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.boundary.from_samples import Boundary, Curve
from jaxphase.boundary.tracks import follow
from jaxphase.results.base import Drawing, count
from jaxphase.results.boundary_fit import FOUND, BoundaryFit, beside
lazy from jaxphase.report.curves import Border, Trace, draw_curves
lazy from jaxphase.results.boundary_views import scale_of

NUMERALS = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII")
MOST_TOLD = 12  # curves whose boundaries are printed
_WIDTH = 3.29  # of a normal law's 90% interval, in standard deviations


@dataclass(frozen=True, repr=False, eq=False)
class BoundaryCurves(BoundaryFit):
    """The boundaries of each curve of a table: one for each value of `by`, and one for each run of a sweep.

    `curves` has a whole result for each. `predict` and `next` are those of the first.
    """

    parts: tuple[tuple[Curve, BoundaryFit], ...] = field(kw_only=True)
    by: tuple[str, ...] = field(kw_only=True)
    fields: tuple[str, ...] = field(kw_only=True)

    @property
    def curves(self) -> dict[str, BoundaryFit]:
        return {curve.name: own for curve, own in self.parts}

    @cached_property
    def boundaries(self) -> list[Boundary]:
        """Likeliest first. There is always one; any further one is likelier than not."""
        found = [one for _, own in self.parts for one in own.boundaries]
        first, *rest = sorted(found, key=lambda one: -round(one.probability, 2))
        return [first, *(one for one in rest if one.probability > 0.5)]

    @cached_property
    def strays(self) -> np.ndarray:
        marked = np.zeros(len(self.samples), bool)
        for curve, own in self.parts:
            marked[curve.rows] = own.strays
        return marked[self.rows]

    @cached_property
    def fit(self) -> pd.DataFrame:
        """Each measured row's prediction from its own curve, in the table's order."""
        tables = [
            beside(pd.DataFrame(curve.key, curve.rows), own.fitted(own.x, own.y, own.strays))
            for curve, own in self.parts
        ]
        return pd.concat(tables).sort_index().reset_index(drop=True)

    @property
    def rows(self) -> np.ndarray:
        return np.sort(np.concatenate([curve.rows for curve, _ in self.parts]))

    @cached_property
    def transitions(self) -> pd.DataFrame:
        """One row for each boundary that is likelier than not, with its onset, end and intervals."""
        ends = [f"{place}{end}" for place in ("location", "onset", "end") for end in ("", "_lower", "_upper")]
        rows = [
            (
                curve.key,
                [
                    one.kind,
                    one.probability,
                    one.location,
                    *one.interval,
                    one.onset,
                    *one.onset_interval,
                    one.end,
                    *one.end_interval,
                ],
            )
            for curve, own in self.parts
            for one in sorted(own.boundaries, key=lambda one: one.location)
            if one.probability > 0.5
        ]
        keys = pd.DataFrame([key for key, _ in rows], columns=list(self.parts[0][0].key))
        return beside(keys, pd.DataFrame([row for _, row in rows], columns=["kind", "probability", *ends]))

    @cached_property
    def _found(self) -> list[list[Boundary]]:
        """Each curve's sure boundaries in order: its likeliest, if the fields named allow fewer."""
        most = len(self.fields or NUMERALS) - 1
        sure = ([one for one in own.boundaries if one.probability > FOUND][:most] for _, own in self.parts)
        return [sorted(found, key=lambda one: one.location) for found in sure]

    @cached_property
    def _places(self) -> np.ndarray:
        """Each curve's values of `by`; or their order in the table, where they are words."""
        keys = pd.DataFrame([curve.key for curve, _ in self.parts])[list(self.by)]
        return np.column_stack(
            [c if c.dtype.kind in "fiu" else pd.factorize(c)[0] for _, c in keys.items()]
        ).astype(float)

    @cached_property
    def borders(self) -> pd.DataFrame:
        """Each sure boundary as a point on the border between two fields, in a table that `map` reads."""
        names, column = self.fields or NUMERALS, self.model.inputs.columns[0]
        tracks = follow(self._found, self._places if self.by else np.zeros((len(self.parts), 1)))
        rows = [
            curve.key
            | {
                column: one.location,
                "phase": f"{names[track]} -> {names[track + 1]}",
                f"{column}_sd": (one.interval[1] - one.interval[0]) / _WIDTH,
            }
            for (curve, _), found, own in zip(self.parts, self._found, tracks, strict=True)
            for one, track in zip(found, own, strict=True)
        ]
        runs = [name for name in self.parts[0][0].key if name not in self.by]
        return pd.DataFrame(rows, columns=[*self.by, column, "phase", f"{column}_sd", *runs])

    def figures(self) -> dict[str, Drawing]:
        traces = [
            Trace(curve.name, own.x[:, 0], own.y, [(one.onset, one.location, one.end) for one in found])
            for (curve, own), found in zip(self.parts, self._found, strict=True)
        ]
        column = self.model.inputs.columns[0]
        borders = [
            Border(
                str(name),
                own[self.by[0]].to_numpy(),
                own[column].to_numpy(),
                _WIDTH / 2 * own[f"{column}_sd"].to_numpy(),
            )
            for name, own in (self.borders.groupby("phase", sort=False) if self.by else ())
        ]
        return {
            "boundary": partial(
                draw_curves, scale_of(self.model, 0), self.response, traces, borders, self.by[:1]
            )
        }

    def findings(self) -> list[str]:
        told = [f"{curve.name}: {line}" for curve, own in self.parts[:MOST_TOLD] for line in own.findings()]
        lines = [f"They make {count(len(self.parts), 'curve')}.", *told]
        if len(self.parts) > MOST_TOLD:
            lines.append("transitions.csv has the other curves.")
        sure = [sum(one.probability > FOUND for one in own.boundaries) for _, own in self.parts]
        if self.by:
            lines.append(f"borders.csv has {count(len(self.borders), 'border point')} for `jaxphase map`.")
        if self.fields and max(sure) + 1 != len(self.fields):
            lines.append(
                f"--fields names {len(self.fields)} fields, but the curves show up to {max(sure) + 1}. "
                "Check the names in borders.csv."
            )
        return lines

    def summary(self) -> dict[str, Any]:
        curves = [
            {"name": curve.name, "key": curve.key, "boundaries": [asdict(one) for one in own.boundaries]}
            for curve, own in self.parts
        ]
        return super().summary() | {"curves": curves}

    def tables(self) -> dict[str, pd.DataFrame]:
        own = {"borders": self.borders} if self.by else {"next": self.next}
        return {"fit": self.fit, "transitions": self.transitions} | own

    def shown(self) -> dict[str, pd.DataFrame]:
        rest = list(super().shown().items())[bool(self.by) :]
        return ({"Border points": self.borders} if self.by else {}) | dict(rest)
