"""The result of `simulate`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from jaxphase.geometry.sections import Section, cut
from jaxphase.mapping.rehearsal import Rehearsal
from jaxphase.results.base import Result, count
from jaxphase.samples.record import Samples
lazy from jaxphase.report.diagram import draw_fields
lazy from jaxphase.report.marks import Marks
lazy from jaxphase.report.progress import animate, draw_scores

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

    def figures(self) -> dict[str, Figure]:
        sections = cut(self.samples.axes.space, self.samples.points)
        last = self._round(len(self.rehearsal.field) - 1, sections)
        last.set_label("The first campaign's last map, and its measurements.")
        names, index = self._names()
        truth = draw_fields(
            self.samples.axes, self.samples.points, index, names, title="The known diagram", sections=sections
        )
        return {"curve": draw_scores(self.curve), "map": last, "truth": truth}

    def animations(self) -> dict[str, tuple[str, bytes]]:
        if not self.settings["animation"]:
            return {}
        sections = cut(self.samples.axes.space, self.samples.points)
        # Early rounds change the map most.
        rounds = np.unique(
            (np.linspace(0, 1, MAX_FRAMES) ** 1.5 * (len(self.rehearsal.field) - 1)).round().astype(int)
        )
        frames = [self._round(number, sections) for number in rounds]
        return {"campaign": ("The first campaign as it unfolds.", animate(frames))}

    def _names(self) -> tuple[list[str], np.ndarray]:
        """The fields that the maps or the truth hold, and the index of each point's true one."""
        names = list(dict.fromkeys([*self.rehearsal.fields, *self.samples.labels]))
        position = {name: i for i, name in enumerate(names)}
        return names, np.array([position[label] for label in self.samples.labels])

    def _round(self, number: int, sections: list[Section]) -> Figure:
        names, truth = self._names()
        score = self.curve[self.curve["seed"] == self.seed].iloc[number]
        measured = self.rehearsal.order[0, : int(score["labels"])]
        return draw_fields(
            self.samples.axes,
            self.samples.points,
            self.rehearsal.field[number],
            names,
            uncertainty=self.rehearsal.uncertainty[number],
            marks=Marks({"measured": self.samples.points[measured]}, truth[measured]),
            inferred=~np.isin(np.arange(len(names)), truth[measured]),
            title=f"{len(measured)} labels: macro-F1 {score['macro_f1']:.3f}",
            sections=sections,
        )
