"""The result of `jaxphase demo`."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from jaxphase.results.base import Drawing, Result
from jaxphase.results.phase_map import PhaseMap
lazy from jaxphase.report.page import Listing
lazy from jaxphase.report.scene import Diagram

LAB_TABLE = "ag-au-ge-lab.csv"
TIE_LINE_TABLE = "simulated-tie-lines.csv"
PROPERTY_TABLE = "simulated-magnetisation.csv"


@dataclass(frozen=True, repr=False, eq=False)
class Demo(Result):
    title = "jaxphase demo"

    section: PhaseMap
    phases: PhaseMap
    boundary: Result

    def lines(self) -> list[str]:
        return [
            "The Al-Mg-Zn section at 700 K, from the tie-lines of a simulated campaign (database: COST 507):",
            *self.section.lines(),
            "",
            "The Ag-Au-Ge phase diagram at 800 K, from simulated labels alone (database: Hallstedt 2025):",
            *self.phases.lines(),
            "",
            "Where the magnetisation of a simulated Fe-Ga-Pd series drops:",
            *self.boundary.lines(),
            "",
            f"To try it yourself: jaxphase example {LAB_TABLE}, then jaxphase map {LAB_TABLE}",
        ]

    def summary(self) -> dict[str, Any]:
        return {
            "section": self.section.summary(),
            "map": self.phases.summary(),
            "boundary": self.boundary.summary(),
            "settings": {"tables": f"{TIE_LINE_TABLE}, {LAB_TABLE}, {PROPERTY_TABLE}"},
            "seed": self.phases.seed,
        }

    def figures(self) -> dict[str, Drawing]:
        return {"section": self.section.figures()["map"]} | self.phases.figures() | self.boundary.figures()

    def diagram(self) -> Diagram | None:
        return self.section.diagram()

    def listings(self) -> dict[str, Listing]:
        return {f"Al-Mg-Zn: {heading}": own for heading, own in self.section.listings().items()}

    def tables(self) -> dict[str, pd.DataFrame]:
        fitted = self.boundary.tables()
        section = {name: self.section.tables()[name] for name in ("phases", "invariants")}
        return {**section, **self.phases.tables(), "fit": fitted["fit"], "boundary-next": fitted["next"]}

    def shown(self) -> dict[str, pd.DataFrame]:
        parts = {"Al-Mg-Zn": self.section, "Ag-Au-Ge": self.phases, "Fe-Ga-Pd": self.boundary}
        return {
            f"{name}: {heading}": table
            for name, part in parts.items()
            for heading, table in part.shown().items()
        }
