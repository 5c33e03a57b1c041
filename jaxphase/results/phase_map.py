"""The result of `map_phases`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.geometry.sections import Section, cut, trace
from jaxphase.results.base import Result, count
from jaxphase.tables import Axes
from jaxphase.tables.campaign import Sheet
from jaxphase.tables.labels import FAILED, PENDING
from jaxphase.workflows.belief import Belief
from jaxphase.workflows.survey import Survey

# A measurement is worth repeating when its label is more than this likely to be wrong.
DOUBTFUL = 0.5
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Pool:
    """The points that are mapped, and which of them are listed as candidates."""

    axes: Axes
    points: np.ndarray
    rows: np.ndarray  # the listed points, in increasing order
    frame: pd.DataFrame  # their rows, in the user's columns
    positions: np.ndarray  # each point's zero-based row in its table
    headers: dict[str, Any]  # a DataFrame's own headers, where tidying changed them


@dataclass(frozen=True, repr=False, eq=False)
class PhaseMap(Result):
    """A phase diagram and the next experiments. `plot("uncertainty")` draws how sure it is."""

    title = "Phase map"
    drawing = "map"

    sheet: Sheet
    known: np.ndarray  # the rows of `sheet` that hold a result
    labels: np.ndarray  # those results
    pool: Pool
    open: int  # candidates that could be proposed
    survey: Survey
    belief: Belief | None
    notes: tuple[str, ...]
    settings: dict[str, Any]
    seed: int

    @cached_property
    def map(self) -> pd.DataFrame:
        """One row per candidate: its own columns, `phases`, `probability` and `uncertainty`."""
        rows = self.pool.rows
        frame = self.pool.frame.assign(
            phases=np.array([*self.fields, UNKNOWN], object)[self.survey.field[rows]],
            probability=self.survey.probability[rows],
            uncertainty=self.survey.uncertainty[rows],
        )
        if self.belief:
            frame["database"] = self.belief.candidates[rows]
        return frame.rename(columns=self.pool.headers) if self.pool.headers else frame

    @cached_property
    def next(self) -> pd.DataFrame:
        """The rows of `map` to measure next, best first."""
        return self.map.iloc[np.searchsorted(self.pool.rows, self.survey.next)]

    @property
    def fields(self) -> tuple[str, ...]:
        return self.survey.fields

    @property
    def expected_accuracy(self) -> float:
        """The share of the map that should be right."""
        return self.survey.expected_accuracy

    @property
    def settled(self) -> bool:
        """Whether more experiments will add little."""
        return bool(self.survey.settled)

    @cached_property
    def field_table(self) -> pd.DataFrame:
        """Each field that is measured or on the map, with its share of the map."""
        sizes = np.bincount(self.survey.field + 1, minlength=len(self.fields) + 1)[1:]
        table = pd.DataFrame(
            {
                "phases": np.array(self.fields, object),
                "measurements": np.array(
                    [np.count_nonzero(self.labels == name) for name in self.fields], int
                ),
                "share": sizes / max(len(self.pool.points), 1),
                "inferred": np.asarray(self.survey.inferred, bool),
            }
        )
        return table[(sizes > 0) | ~table.inferred].sort_values("share", ascending=False, kind="stable")

    @property
    def inferred(self) -> list[str]:
        """Fields on the map that no measurement has shown."""
        return self.field_table.phases[self.field_table.inferred].tolist()

    @cached_property
    def doubtful(self) -> np.ndarray:
        """Positions among the measurements of those worth repeating, most doubtful first."""
        order = np.argsort(-self.survey.doubt, kind="stable")
        return order[self.survey.doubt[order] > DOUBTFUL]

    @property
    def repeat(self) -> pd.DataFrame:
        """Measurements worth repeating, with the chance that each label is wrong."""
        return self._measurements(self.doubtful).assign(doubt=self.survey.doubt[self.doubtful])

    @property
    def disagreements(self) -> pd.DataFrame:
        """Measurements that differ from the database, with what it expected."""
        if not self.belief:
            return self._measurements(np.empty(0, int)).assign(database="")
        return self._measurements(self.belief.differs).assign(
            database=self.belief.measured[self.belief.differs]
        )

    @cached_property
    def overruled(self) -> np.ndarray:
        """Where the map departs from the database."""
        if not self.belief:
            return np.zeros(len(self.pool.points), bool)
        mapped = np.array([*self.fields, UNKNOWN], object)[self.survey.field]
        return (mapped != self.belief.candidates) & (self.belief.candidates != "")

    @cached_property
    def sections(self) -> list[Section]:
        """The planes that figures and `boundaries` show."""
        return cut(self.pool.axes.space, self.pool.points) if len(self.pool.points) else []

    @cached_property
    def boundaries(self) -> pd.DataFrame:
        """Field boundaries as polylines, one row per vertex, on each plane of the figure."""
        lines = [
            line
            for section in self.sections
            for line in trace(section, self.survey.field, self.survey.uncertainty)
        ]
        sizes = [len(vertices) for _, _, vertices in lines]
        names = np.array(self.fields, object)
        sides = np.repeat(np.array([line[:2] for line in lines], int).reshape(-1, 2), sizes, axis=0)
        frame = self.pool.axes.frame(np.vstack([self.pool.points[:0], *(line[2] for line in lines)])).round(
            10
        )
        number = np.repeat(np.arange(len(lines)) + 1, sizes)
        about = pd.DataFrame({"line": number, "field_a": names[sides[:, 0]], "field_b": names[sides[:, 1]]})
        return pd.concat([about, frame], axis=1)

    @property
    def proposals(self) -> pd.DataFrame:
        """`next` as NIMO's proposals.csv: each zero-based row index, then the coordinates."""
        chosen = self.pool.frame.iloc[np.searchsorted(self.pool.rows, self.survey.next)]
        table = chosen[[column for column in chosen.columns if column in self.pool.axes.columns]].copy()
        table.insert(0, "actions", self.pool.positions[self.survey.next])
        return table

    def lines(self) -> list[str]:
        axes = self.pool.axes
        measured = int(self.known.sum())
        states = [f"{n} {state}" for state in (PENDING, FAILED) if (n := (self.sheet.labels == state).sum())]
        names = [axes.title(i) if column else axes.space.names[i] for i, column in enumerate(axes.columns)]
        done = ", ".join([count(measured, "measurement"), *states])
        lines = [f"{done} and {count(len(self.pool.rows), 'candidate')} over {', '.join(names)}."]
        seen = len(set(self.labels))
        if not len(self.pool.points):
            pass
        elif not self.fields:
            lines.append("Nothing is measured yet, so the first experiments are spread evenly.")
        elif len(self.field_table) == 1:
            lines.append(
                f"Only {self.field_table.phases.iloc[0]} has been seen, so there is no boundary yet."
            )
        else:
            lines.append(
                f"{count(seen, 'field')} seen. About {self.expected_accuracy:.0%} of the map should be right."
            )
        if self.inferred:
            lines.append(f"Inferred, but not yet seen: {', '.join(self.inferred)}.")
        if self.belief and measured and len(self.pool.points):
            lines.append(
                f"{self.belief.database} disagrees with {len(self.belief.differs)} of the measurements, "
                f"and with {self.overruled.mean():.0%} of the map."
            )
        if len(self.doubtful):
            rows = ", ".join(map(str, self.repeat["row"].iloc[:10]))
            lines.append(f"Worth repeating, as the label disagrees with its neighbours: row {rows}.")
        if not self.open:
            limited = " within the limits" if self.settings["range"] else ""
            lines.append(f"There is nothing left to measure: no untried candidate remains{limited}.")
        elif self.settled:
            lines.append("More experiments will add little.")
        return lines + list(self.notes)

    def summary(self) -> dict[str, Any]:
        axes = self.pool.axes
        return {
            "components": axes.space.components,
            "conditions": axes.space.conditions,
            "measured": self.known.sum(),
            "pending": np.count_nonzero(self.sheet.labels == PENDING),
            "failed": np.count_nonzero(self.sheet.labels == FAILED),
            "candidates": len(self.pool.rows),
            "fields": self.field_table,
            "inferred_fields": self.inferred,
            "expected_accuracy": self.expected_accuracy,
            "settled": self.settled,
            "repeat": self.repeat,
            "next": self.next,
            "database": self.belief
            and {
                "names": self.belief.names,
                "unmatched": self.belief.unmatched,
                "disagreements": self.disagreements,
                "share_overruled": self.overruled.sum() / max(len(self.overruled), 1),
            },
            "notes": self.notes,
            "settings": self.settings,
            "seed": self.seed,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        decimals = {"probability": 6, "uncertainty": 6}
        tables = {
            "map": self.map.round(decimals),
            "next": self.next.round(decimals),
            "boundaries": self.boundaries,
        }
        return {**tables, "proposals": self.proposals} if self.settings["nimo"] else tables

    def shown(self) -> dict[str, pd.DataFrame]:
        columns = [
            self.pool.headers.get(c, c) for c in self.pool.frame.columns if c in self.pool.axes.columns
        ]
        chosen = self.next[[*columns, "phases", "probability"]].rename(columns={"phases": "expected phases"})
        chosen.insert(0, "#", np.arange(len(chosen)) + 1, allow_duplicates=True)
        fields = self.field_table
        return {
            "Measure next": chosen.round({"probability": 2}),
            "Fields": pd.DataFrame(
                {
                    "phases": fields.phases + np.where(fields.inferred, " (inferred)", "").astype(object),
                    "measurements": fields.measurements,
                    "% of the map": (100 * fields.share).round(1),
                }
            ),
            "Worth repeating": self.repeat.round({"doubt": 2}),
            "Where experiment and database disagree": self.disagreements,
        }

    def _measurements(self, positions: np.ndarray) -> pd.DataFrame:
        """Some of the measurements, each with its row in the user's table."""
        rows = np.flatnonzero(self.known)[positions]
        frame = self.sheet.axes.frame(self.sheet.points[rows]).assign(phases=self.labels[positions])
        frame = frame.rename(columns={"row": "row (axis)"})
        frame.insert(0, "row", [self.sheet.table.row_name(row) for row in rows])
        return frame
