"""The result of `simulate`."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.geometry.sections import MOST_SLICES, Section, cut
from jaxphase.mapping.rehearsal import Rehearsal
from jaxphase.results.base import Drawing, Result, count
from jaxphase.samples.record import Samples
lazy from jaxphase.report.diagram import draw_fields
lazy from jaxphase.report.look import Look
lazy from jaxphase.report.marks import by_phase_count
lazy from jaxphase.report.progress import animate, draw_scores
lazy from jaxphase.report.scene import Diagram, Readout
lazy from jaxphase.report.sheets import label_diagram

MAX_FRAMES = 10
_MARKS = (0.9, 0.95, 0.98)


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Result):
    """Simulated campaigns. `plot("map")` draws the first one's last map, and `plot("truth")` the answer."""

    title = "Simulated campaign"

    samples: Samples
    rehearsal: Rehearsal
    notes: tuple[str, ...]
    settings: dict[str, Any]
    seed: int

    @property
    def curve(self) -> pd.DataFrame:
        """Scores against the known diagram, one row per seed and round."""
        return self.rehearsal.curve

    @property
    def median(self) -> pd.DataFrame:
        """The median over seeds of each score, by the number of labels."""
        return self.curve.drop(columns="seed").astype(float).groupby(self.curve["labels"]).median()

    def labels_to(self, macro_f1: float) -> int | None:
        """The labels at which the median macro-F1 first reaches this value."""
        reached = self.median.index[self.median["macro_f1"] >= macro_f1]
        return int(reached[0]) if len(reached) else None

    def lines(self) -> list[str]:
        last = self.median.iloc[-1]
        repeats = self.settings["repeats"]
        lines = [
            f"{count(repeats, 'campaign')} on {count(len(self.samples), 'point')} in "
            f"{count(len(set(self.samples.labels)), 'field')}.",
            f"After {last['labels']:.0f} labels{', at the median' * (repeats > 1)}: "
            f"macro-F1 {last['macro_f1']:.3f}, and "
            f"{last['accuracy']:.1%} of the map is right (it expected {last['expected_accuracy']:.1%}).",
        ]
        if reached := [f"{mark} at {n}" for mark in _MARKS if (n := self.labels_to(mark))]:
            lines.append(f"Macro-F1 reached {', '.join(reached)} labels.")
        if (settled := self._settled_at()) is not None:
            lines.append(f"At {settled} labels it judged that more experiments would add little.")
        return lines + list(self.notes) + self.samples.reading.lines(self.samples.axes)

    def summary(self) -> dict[str, Any]:
        return {
            "points": len(self.samples),
            "fields": sorted(set(self.samples.labels)),
            "final": {**self.median.iloc[-1].drop("settled"), "labels": self.median.index[-1]},
            "labels_to_macro_f1": {mark: self.labels_to(mark) for mark in _MARKS},
            "settled_at": self._settled_at(),
            "paper_stop": [stop if stop >= 0 else None for stop in self.rehearsal.paper_stop],
            "reading": self.samples.reading.summary(self.samples.axes),
            "notes": self.notes,
            "settings": self.settings,
            "seed": self.seed,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"curve": self.curve}

    def _settled_at(self) -> int | None:
        settled = self.median.index[self.median["settled"] >= 0.5]
        return int(settled[0]) if len(settled) else None

    def figures(self) -> dict[str, Drawing]:
        truth = self._drawn(self._names[1], "The known diagram")
        return {
            "curve": partial(draw_scores, self.curve),
            "map": partial(draw_fields, self._last),
            "truth": partial(draw_fields, truth),
        }

    def diagram(self) -> Diagram:
        return self._last

    def animations(self) -> dict[str, tuple[str, bytes]]:
        if not self.settings["animation"]:
            return {}
        # Early rounds change the map most.
        rounds = np.unique(
            (np.linspace(0, 1, MAX_FRAMES) ** 1.5 * (len(self.rehearsal.field) - 1)).round().astype(int)
        )
        frames = [draw_fields(self._round(number), Look()) for number in rounds]
        return {"campaign": ("The first campaign as it unfolds.", animate(frames))}

    @cached_property
    def _names(self) -> tuple[list[str], np.ndarray]:
        """The fields that the maps or the truth hold, and the index of each point's true one."""
        names = list(dict.fromkeys([*self.rehearsal.fields, *self.samples.labels]))
        return names, pd.Index(names).get_indexer(self.samples.labels)

    @cached_property
    def _sections(self) -> list[Section]:
        return cut(self.samples.axes.space, self.samples.points, MOST_SLICES)

    @cached_property
    def _last(self) -> Diagram:
        last = self._round(len(self.rehearsal.field) - 1)
        return replace(last, caption="The first campaign's last map, and its measurements.")

    def _drawn(self, field: np.ndarray, title: str, **more: Any) -> Diagram:
        readout = Readout(self.samples.points, self._names[0], field)
        return replace(label_diagram(self.samples.axes, self._sections, readout, **more), title=title)

    def _round(self, number: int) -> Diagram:
        score = self.curve[self.curve["seed"] == self.seed].iloc[number]
        measured = self.rehearsal.order[0, : int(score["labels"])]
        seen = self.samples.labels[measured]
        diagram = self._drawn(
            self.rehearsal.field[number],
            f"{len(measured)} labels: macro-F1 {score['macro_f1']:.3f}",
            uncertainty=self.rehearsal.uncertainty[number],
            inferred=frozenset(self._names[0]) - set(seen),
        )
        return replace(
            diagram, groups=by_phase_count(self.samples.points[measured], seen, diagram.has_phases)
        )
