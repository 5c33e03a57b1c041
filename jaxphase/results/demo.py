"""The result of `jaxphase demo`."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
lazy from matplotlib.figure import Figure

from jaxphase.results.base import Result
from jaxphase.results.phase_map import PhaseMap

LAB_TABLE = "ag-au-ge-lab.csv"
PROPERTY_TABLE = "simulated-magnetisation.csv"


@dataclass(frozen=True, repr=False, eq=False)
class Demo(Result):
    title = "jaxphase demo"

    phases: PhaseMap
    boundary: Result

    def lines(self) -> list[str]:
        return [
            "The Ag-Au-Ge phase diagram at 800 K, from a simulated campaign (database: Hallstedt 2025):",
            *self.phases.lines(),
            "",
            "Where the magnetisation of a simulated Fe-Ga-Pd series drops:",
            *self.boundary.lines(),
            "",
            f"To try it yourself: jaxphase example {LAB_TABLE}, then jaxphase map {LAB_TABLE}",
        ]

    def summary(self) -> dict[str, Any]:
        return {
            "map": self.phases.summary(),
            "boundary": self.boundary.summary(),
            "settings": {"tables": f"{LAB_TABLE}, {PROPERTY_TABLE}"},
            "seed": self.phases.seed,
        }

    def figures(self) -> dict[str, Figure]:
        return self.phases.figures() | self.boundary.figures()

    def tables(self) -> dict[str, pd.DataFrame]:
        fitted = self.boundary.tables()
        return {**self.phases.tables(), "fit": fitted["fit"], "boundary-next": fitted["next"]}

    def shown(self) -> dict[str, pd.DataFrame]:
        parts = {"Ag-Au-Ge": self.phases, "Fe-Ga-Pd": self.boundary}
        return {
            f"{name}: {heading}": table
            for name, part in parts.items()
            for heading, table in part.shown().items()
        }
