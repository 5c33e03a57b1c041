"""Try a campaign on a diagram that is already known, to see how many experiments it needs."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.results.base import Result, count
from jaxphase.tables import Axes, Source, Table, read_table
from jaxphase.tables.campaign import read_sheet
from jaxphase.tables.columns import Names
from jaxphase.tables.grid import MAX_CANDIDATES
from jaxphase.tables.labels import FAILED, PENDING
from jaxphase.workflows.belief import NameMap, consult
from jaxphase.workflows.map_phases import MAX_BATCH, check_count, varying_space
from jaxphase.workflows.replay import Replay, replay

MAX_BUDGET = 2_000
MAX_REPEATS = 100
_MARKS = (0.9, 0.95, 0.98)


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Result):
    """Simulated campaigns. `plot("map")` draws the first one's last map, and `plot("truth")` the answer."""

    title = "Simulated campaign"
    drawing = "simulation"

    axes: Axes
    points: np.ndarray
    truth: np.ndarray
    replay: Replay
    notes: tuple[str, ...]
    settings: dict[str, Any]
    seed: int

    @property
    def curve(self) -> pd.DataFrame:
        """Scores against the known diagram, one row per seed and round."""
        return self.replay.curve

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
            f"{count(repeats, 'campaign')} on {count(len(self.points), 'point')} in "
            f"{count(len(set(self.truth)), 'field')}.",
            f"After {last['labels']:.0f} labels{', at the median' * (repeats > 1)}: "
            f"macro-F1 {last['macro_f1']:.3f}, and "
            f"{last['accuracy']:.1%} of the map is right (it expected {last['expected_accuracy']:.1%}).",
        ]
        if reached := [f"{mark} at {n}" for mark in _MARKS if (n := self.labels_to(mark))]:
            lines.append(f"Macro-F1 reached {', '.join(reached)} labels.")
        if (settled := self._settled_at()) is not None:
            lines.append(f"At {settled} labels it judged that more experiments would add little.")
        return lines + list(self.notes)

    def summary(self) -> dict[str, Any]:
        return {
            "points": len(self.points),
            "fields": sorted(set(self.truth)),
            "final": {**self.median.iloc[-1].drop("settled"), "labels": self.median.index[-1]},
            "labels_to_macro_f1": {mark: self.labels_to(mark) for mark in _MARKS},
            "settled_at": self._settled_at(),
            "paper_stop": [stop if stop >= 0 else None for stop in self.replay.paper_stop],
            "notes": self.notes,
            "settings": self.settings,
            "seed": self.seed,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"curve": self.curve}

    def _settled_at(self) -> int | None:
        settled = self.median.index[self.median["settled"] >= 0.5]
        return int(settled[0]) if len(settled) else None


def simulate(
    grid: Source,
    *,
    budget: int,
    initial: int | None = None,
    start: str = "uniform",
    batch: int = 5,
    model: str | None = None,
    strategy: str | None = None,
    repeats: int = 1,
    components: Names = None,
    conditions: Names = None,
    phase: str | None = None,
    ignore: Names = None,
    database: str | os.PathLike | None = None,
    temperature: float | str | None = None,
    phase_map: NameMap = None,
    include: Names = None,
    exclude: Names = None,
    animation: bool = True,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Simulation:
    """Run `repeats` campaigns of `budget` labels each, where measuring is looking a label up in `grid`.

    The keywords are the flags of `jaxphase simulate`. The budget counts the `initial` labels.
    """
    check_count("budget", budget, 1, MAX_BUDGET)
    check_count("batch", batch, 1, MAX_BATCH)
    check_count("repeats", repeats, 1, MAX_REPEATS)
    check_count("seed", seed, 0, 2**31 - 1 - MAX_REPEATS)
    if initial is not None:
        check_count("initial", initial, 1, budget)
    table = read_table(grid, "the grid")
    phase = phase or (None if database else table.find("region"))
    sheet, _ = read_sheet(table, phase=phase, components=components, conditions=conditions, ignore=ignore)
    usable = ~pd.Series(sheet.labels).str.lower().isin(["", PENDING, FAILED, "unresolved"]).to_numpy()
    usable &= ~_unresolved(sheet.table)
    points, truth = sheet.points[usable], sheet.labels[usable]
    if not budget <= len(points) <= MAX_CANDIDATES:
        raise table.error(
            f"{count(len(points), 'row')} have a label. A simulation needs at least --budget ({budget}) and "
            f"at most {MAX_CANDIDATES:,}."
        )
    notes = list(sheet.axes.notes)
    if not usable.all():
        notes.append(f"Left out, as unlabelled or unresolved: {count(int((~usable).sum()), 'row')}.")

    belief = consult(
        database,
        sheet.axes,
        points,
        points[:0],
        truth,
        temperature=temperature,
        phase_map=phase_map,
        include=include,
        exclude=exclude,
        progress=progress,
    )
    if belief:
        truth = belief.labels
        notes += belief.notes
    space, kept = varying_space(sheet.axes.space, points)
    campaigns = replay(
        space,
        points[:, kept],
        truth.tolist(),
        budget=budget,
        initial=initial,
        start=start,
        calculated=belief.candidates.tolist() if belief else None,
        batch=batch,
        model=model,
        strategy=strategy,
        geometry=max(len(space.components) - 1, 0) + len(space.conditions) <= 2,
        seeds=range(seed, seed + repeats),
        progress=progress,
    )
    settings = {
        "grid": table.path,
        "phase": sheet.label_column,
        "budget": budget,
        "initial": int(campaigns.curve["labels"].min()),
        "start": start,
        "batch": batch,
        "model": model or "default",
        "strategy": strategy or "default",
        "repeats": repeats,
        "database": database,
        "temperature": temperature,
        "phase_map": phase_map,
        "include": include,
        "exclude": exclude,
        "animation": animation,
    }
    return Simulation(sheet.axes, points, truth, campaigns, tuple(notes), settings, seed)


def _unresolved(table: Table) -> np.ndarray:
    """Rows that an `unresolved` column marks."""
    if not (column := table.find("unresolved")):
        return np.zeros(len(table), bool)
    return table.frame[column].astype(str).str.lower().isin(["true", "1", "1.0", "yes"]).to_numpy()
