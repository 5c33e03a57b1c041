"""Both jobs on shipped data: the Ag-Au-Ge map and the Fe-Ga-Pd boundary."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from jaxphase.data import example
from jaxphase.results.base import Result
from jaxphase.results.phase_map import PhaseMap
from jaxphase.workflows.fit_boundaries import fit_boundaries
from jaxphase.workflows.map_phases import map_phases

LAB_TABLE = "ag-au-ge-lab.csv"
PROPERTY_TABLE = "fegapd_lowGa.csv"


@dataclass(frozen=True, repr=False, eq=False)
class Demo(Result):
    title = "jaxphase demo"
    drawing = "demo"

    phases: PhaseMap
    boundary: Result

    def lines(self) -> list[str]:
        return [
            "The Ag-Au-Ge phase diagram at 800 K, from a simulated campaign (database: Hallstedt 2025):",
            *self.phases.lines(),
            "",
            "Where the measured magnetisation of Fe-Ga-Pd films drops (Kusne et al. 2020):",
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


def demo(seed: int = 0) -> Demo:
    return Demo(
        map_phases(example(LAB_TABLE), seed=seed),
        fit_boundaries(example(PROPERTY_TABLE), "Pd", "mag", seed=seed),
    )
