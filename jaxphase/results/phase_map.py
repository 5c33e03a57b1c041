"""The result of `map_phases`."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.calphad.comparison import Comparison
from jaxphase.geometry.sections import Section, cut, trace
from jaxphase.mapping.gibbs.rounds import EnergyMap
from jaxphase.mapping.rounds import FieldMap
from jaxphase.results.base import Drawing, Result, count, reading_tables
from jaxphase.results.equilibria import equilibria_table, in_short, invariants_table, limits_table
from jaxphase.samples.candidates import Candidates
from jaxphase.samples.reading import NOT_MODELLED, listing
from jaxphase.samples.record import CANDIDATE, FAILED, PENDING, PhaseEvidence, Samples
lazy from jaxphase.report.page import Listing
lazy from jaxphase.report.scene import Diagram
lazy from jaxphase.results.map_figures import map_diagram, map_figures
lazy from jaxphase.results.map_page import map_listings

# A measurement is worth repeating when its label is more than this likely to be wrong.
DOUBTFUL = 0.5
UNKNOWN = "unknown"


@dataclass(frozen=True, repr=False, eq=False)
class PhaseMap(Result):
    """A phase diagram and the next experiments. `plot("uncertainty")` draws how sure it is."""

    title = "Phase map"

    samples: Samples
    listed: Samples | None  # the user's own list of candidates
    candidates: Candidates
    fitted: FieldMap
    comparison: Comparison | None
    settings: dict[str, Any]
    seed: int
    espei: dict[str, bytes] = field(default_factory=dict)  # files by path

    def __post_init__(self) -> None:
        if clash := {"probability", "uncertainty", "phases"} & set(self.samples.axes.columns):
            raise self.samples.error(
                f"the map needs the name {clash.pop()!r} for itself. Rename that column."
            )

    @cached_property
    def labels(self) -> np.ndarray:
        """What was seen in each measured sample."""
        return self._energies.labels if self._energies else self.samples.labels[self.samples.measured]

    @property
    def _energies(self) -> EnergyMap | None:
        return self.fitted if isinstance(self.fitted, EnergyMap) else None

    @cached_property
    def equilibria(self) -> pd.DataFrame:
        """Each phase of each candidate, with its mole fraction and composition. Labels alone give no rows."""
        axes, pool, own = self.samples.axes, self.candidates, self._energies
        if own is None:
            nothing = np.empty((0, axes.parts))
            phases = PhaseEvidence(np.empty(0, int), np.empty(0, object), np.empty(0), nothing)
            return equilibria_table(axes, pool.points, [], phases, (np.empty(0), nothing))
        is_row = np.isin(np.arange(len(pool.points)), pool.rows)
        sd = own.fraction_sd[is_row[own.equilibria.sample]], own.composition_sd[is_row[own.equilibria.sample]]
        return equilibria_table(axes, pool.points[pool.rows], pool.frame.index, own.equilibria.of(is_row), sd)

    @cached_property
    def phases(self) -> pd.DataFrame:
        """Each phase's solubility limits, with 90% intervals. Labels alone give no rows."""
        return limits_table(self.samples.axes, self._energies.fitted.ranges if self._energies else [])

    @cached_property
    def invariants(self) -> pd.DataFrame:
        """The corners of each triangle, or each reaction, with 90% intervals. Labels alone give no rows."""
        return invariants_table(self.samples.axes, self._energies.fitted.invariants if self._energies else [])

    @property
    def notes(self) -> list[str]:
        """Readings of the tables that may not be what their owner meant."""
        notes = [*self.samples.reading.notes, *self.candidates.notes, *self.fitted.notes]
        notes += [note for own in self.samples.published for note in own.reading.notes]
        if self.listed is not None:
            notes += self.listed.reading.notes
            if blank := len(self.samples.at(CANDIDATE)):
                notes.append(
                    f"{count(blank, 'row')} without a label left out, because candidates were given."
                )
        if unused := self.samples.reading.having(NOT_MODELLED):
            notes.append(f"If the phases depend on {listing(unused, 3)}, give --conditions '{unused[0]}'.")
        return list(dict.fromkeys(notes)) + (self.comparison.notes if self.comparison else [])

    @cached_property
    def map(self) -> pd.DataFrame:
        """One row per candidate: its own columns, `phases`, `probability` and `uncertainty`."""
        rows = self.candidates.rows
        frame = self.candidates.frame.assign(
            phases=np.array([*self.fields, UNKNOWN], object)[self.fitted.field[rows]],
            probability=self.fitted.probability[rows],
            uncertainty=self.fitted.uncertainty[rows],
        )
        if self.comparison:
            frame["database"] = self.comparison.candidates[rows]
        return self._as_given(frame)

    @cached_property
    def next(self) -> pd.DataFrame:
        """The rows of `map` to measure next, best first."""
        return self.map.iloc[np.searchsorted(self.candidates.rows, self.fitted.next)]

    @property
    def fields(self) -> tuple[str, ...]:
        return self.fitted.fields

    @property
    def expected_accuracy(self) -> float:
        """The share of the map that should be right."""
        return self.fitted.expected_accuracy

    @property
    def settled(self) -> bool:
        """Whether more experiments will add little."""
        return bool(self.fitted.settled)

    @cached_property
    def field_table(self) -> pd.DataFrame:
        """Each field that is measured or on the map, with its share of the map."""
        sizes = np.bincount(self.fitted.field + 1, minlength=len(self.fields) + 1)[1:]
        table = pd.DataFrame(
            {
                "phases": np.array(self.fields, object),
                "measurements": np.array(
                    [np.count_nonzero(self.labels == name) for name in self.fields], int
                ),
                "share": sizes / max(len(self.candidates.points), 1),
                "inferred": np.asarray(self.fitted.inferred, bool),
            }
        )
        return table[(sizes > 0) | (table.measurements > 0)].sort_values(
            "share", ascending=False, kind="stable"
        )

    @property
    def inferred(self) -> list[str]:
        """Fields on the map that no measurement has shown."""
        return self.field_table.phases[self.field_table.inferred].tolist()

    @cached_property
    def doubtful(self) -> np.ndarray:
        """Positions among the measurements of those worth repeating, most doubtful first."""
        order = np.argsort(-self.fitted.doubt, kind="stable")
        return order[self.fitted.doubt[order] > DOUBTFUL]

    @property
    def repeat(self) -> pd.DataFrame:
        """Measurements worth repeating, with the chance that each label is wrong."""
        return self.measurements(self.doubtful).assign(doubt=self.fitted.doubt[self.doubtful])

    @property
    def disagreements(self) -> pd.DataFrame:
        """Measurements that differ from the database, with what it expected."""
        if not self.comparison:
            return self.measurements(np.empty(0, int)).assign(database="")
        return self.measurements(self.comparison.differs).assign(
            database=self.comparison.measured[self.comparison.differs]
        )

    @cached_property
    def overruled(self) -> np.ndarray:
        """Where the map departs from the database."""
        if not self.comparison:
            return np.zeros(len(self.candidates.points), bool)
        mapped = np.array([*self.fields, UNKNOWN], object)[self.fitted.field]
        return (mapped != self.comparison.candidates) & (self.comparison.candidates != "")

    @cached_property
    def sections(self) -> list[Section]:
        """The planes that figures and `boundaries` show."""
        return cut(self.samples.axes.space, self.candidates.points) if len(self.candidates.points) else []

    @cached_property
    def boundaries(self) -> pd.DataFrame:
        """Field boundaries as polylines, one row per vertex, on each plane of the figure."""
        lines = [
            line
            for section in self.sections
            for line in trace(section, self.fitted.field, self.fitted.uncertainty)
        ]
        sizes = [len(vertices) for _, _, vertices in lines]
        names = np.array([*self.fields, UNKNOWN], object)
        sides = np.repeat(np.array([line[:2] for line in lines], int).reshape(-1, 2), sizes, axis=0)
        frame = self.samples.axes.frame(
            np.vstack([self.candidates.points[:0], *(line[2] for line in lines)])
        ).round(10)
        number = np.repeat(np.arange(len(lines)) + 1, sizes)
        about = pd.DataFrame({"line": number, "field_a": names[sides[:, 0]], "field_b": names[sides[:, 1]]})
        return pd.concat([about, frame], axis=1)

    @property
    def proposals(self) -> pd.DataFrame:
        """`next` as NIMO's proposals.csv: each zero-based row index, then the coordinates."""
        chosen = self.candidates.frame.iloc[np.searchsorted(self.candidates.rows, self.fitted.next)]
        table = chosen[self._coordinates].copy()
        source = self.candidates.source
        table.insert(
            0,
            "actions",
            self.fitted.next
            if source is None or source.origin is None
            else source.origin.positions[self.fitted.next],
        )
        return table

    def lines(self) -> list[str]:
        axes = self.samples.axes
        measured = len(self.labels)
        states = [
            f"{n} {state}" for state in (PENDING, FAILED) if (n := (self.samples.status == state).sum())
        ]
        names = [axes.title(i) if column else axes.space.names[i] for i, column in enumerate(axes.columns)]
        done = ", ".join([count(measured, "measurement"), *states])
        lines = [f"{done} and {count(len(self.candidates.rows), 'candidate')} over {', '.join(names)}."]
        if published := sum(map(len, self.samples.published)):
            lines.append(f"{count(published, 'published sample')} used too.")
        seen = len(set(self.labels).union(*(own.labels for own in self.samples.published)))
        if not len(self.candidates.points):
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
        if self._energies and self._energies.fitted.noise > 0.005:
            lines.append(f"Compositions scatter by about {100 * self._energies.fitted.noise:.1f} at%.")
        if self.inferred:
            lines.append(f"Inferred, but not yet seen: {listing(self.inferred, 12)}.")
        if self.comparison and measured and len(self.candidates.points):
            lines.append(
                f"{self.comparison.database} disagrees with {len(self.comparison.differs)} of the "
                f"measurements, and with {self.overruled.mean():.0%} of the map."
            )
        if len(self.doubtful):
            rows = ", ".join(map(str, self.repeat["row"].iloc[:10]))
            cause = "it breaks the lever rule or" if self._energies else "the label"
            lines.append(f"Worth repeating, as {cause} disagrees with its neighbours: row {rows}.")
        if not self.candidates.allowed.any():
            limited = " within the limits" if self.settings["range"] else ""
            lines.append(f"There is nothing left to measure: no untried candidate remains{limited}.")
        elif self.settled:
            lines.append("More experiments will add little.")
        return (
            lines
            + self.notes
            + [line for own in self._tables_read for line in own.reading.lines(axes, own.axes)]
            + [line for own in self.samples.published for line in own.reading.lines(axes)]
        )

    def summary(self) -> dict[str, Any]:
        axes = self.samples.axes
        return {
            "components": axes.space.components,
            "conditions": axes.space.conditions,
            "measured": len(self.labels),
            "pending": np.count_nonzero(self.samples.status == PENDING),
            "failed": np.count_nonzero(self.samples.status == FAILED),
            "candidates": len(self.candidates.rows),
            "published": [own.reading.summary(axes) | {"used": len(own)} for own in self.samples.published],
            "noise": self._energies and self._energies.fitted.noise,
            "fields": self.field_table,
            "inferred_fields": self.inferred,
            "expected_accuracy": self.expected_accuracy,
            "settled": self.settled,
            "repeat": self.repeat,
            "next": self.next,
            "database": self.comparison
            and {
                "names": self.comparison.names,
                "unmatched": self.comparison.unmatched,
                "disagreements": self.disagreements,
                "share_overruled": self.overruled.sum() / max(len(self.overruled), 1),
            },
            "reading": self.samples.reading.summary(axes),
            "candidates_reading": None
            if self.listed is None
            else self.listed.reading.summary(axes, self.listed.axes),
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
        if self._energies:
            tables |= {"equilibria": self.equilibria, "phases": self.phases, "invariants": self.invariants}
        return {**tables, "proposals": self.proposals} if self.settings["nimo"] else tables

    def shown(self) -> dict[str, pd.DataFrame]:
        columns = self._as_given(self.candidates.frame.iloc[:0][self._coordinates]).columns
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
            "Solubility limits, with 90% intervals": in_short(self.phases),
            "Invariants, with 90% intervals": in_short(self.invariants),
            "Where experiment and database disagree": self.disagreements,
        } | reading_tables(*self._tables_read)

    @property
    def _tables_read(self) -> list[Samples]:
        return [self.samples] if self.listed is None else [self.samples, self.listed]

    @property
    def _coordinates(self) -> list[str]:
        """The candidates' columns that are axes."""
        return [column for column in self.candidates.frame if column in self._tables_read[-1].axes.columns]

    def _as_given(self, frame: pd.DataFrame) -> pd.DataFrame:
        origin = self._tables_read[-1].origin
        return frame if origin is None else origin.as_given(frame)

    def measurements(self, positions: np.ndarray) -> pd.DataFrame:
        """Some of the measurements, each with its row in the user's table."""
        rows = np.flatnonzero(self.samples.measured)[positions]
        frame = self.samples.axes.frame(self.samples.points[rows]).assign(phases=self.labels[positions])
        frame = frame.rename(columns={"row": "row (axis)"})
        frame.insert(0, "row", self.samples.row_names[rows])
        return frame

    def figures(self) -> dict[str, Drawing]:
        return map_figures(self)

    def diagram(self) -> Diagram | None:
        return self._diagram

    @cached_property
    def _diagram(self) -> Diagram | None:
        return map_diagram(self) if len(self.candidates.points) else None

    def listings(self) -> dict[str, Listing]:
        return map_listings(self)

    def files(self) -> dict[str, bytes]:
        return self.espei
