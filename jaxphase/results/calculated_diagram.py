"""The result of `equilibrium`."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.calphad import UNRESOLVED
from jaxphase.calphad.diagram import Calculation
from jaxphase.calphad.points import equilibrate
from jaxphase.calphad.surface import PRESSURE
from jaxphase.geometry.sections import MOST_SLICES, Section, cut
from jaxphase.results.base import Drawing, Result, count
from jaxphase.results.equilibria import equilibria_table
from jaxphase.samples.axes import Axes
from jaxphase.samples.record import PhaseEvidence
lazy from jaxphase.report.diagram import draw_fields
lazy from jaxphase.report.scene import Diagram, Readout, Sheet
lazy from jaxphase.report.sheets import from_labels, from_model, from_ties, holds_ties, simplices


@dataclass(frozen=True, repr=False, eq=False)
class CalculatedDiagram(Result):
    """A calculated diagram. `grid` has mole fractions `x_*`, `T` if it varies, `phases`, and `mu_*` in J/mol.

    A potential is blank where its element is absent, and at a point labelled `unresolved`.
    """

    title = "Calculated phase diagram"

    calculation: Calculation
    settings: dict[str, Any]

    @cached_property
    def grid(self) -> pd.DataFrame:
        found = self.calculation
        space, points = found.samples.axes.space, found.samples.points
        # A binary is tabulated along its second element.
        shown = [1] if len(space.components) == 2 else range(len(space.components))
        columns = {f"x_{space.components[i].lower()}": points[:, i] for i in shown}
        if np.ptp(points[:, -1]):
            columns["T"] = points[:, -1]
        assert found.samples.potentials is not None
        potentials = zip(space.components, found.samples.potentials.values.round(6).T, strict=True)
        return pd.DataFrame(
            columns | {"phases": found.samples.labels} | {f"mu_{e.lower()}": own for e, own in potentials}
        )

    @cached_property
    def equilibria(self) -> pd.DataFrame:
        """One row for each phase at each point of `grid`, with its mole fraction and its composition."""
        samples = self.calculation.samples
        columns = (
            *(f"x_{name.lower()}" for name in samples.axes.space.components),
            "T" if "T" in self.grid else None,
        )
        assert samples.phases is not None
        return equilibria_table(
            replace(samples.axes, columns=columns), samples.points, self.grid.index, samples.phases
        )

    @property
    def heading(self) -> str:
        samples, fixed = self.calculation.samples, self.calculation.fixed
        name = "-".join(element for element in samples.axes.space.components if element not in fixed)
        extras = " and ".join(f"{100 * amount:g} at% {element}" for element, amount in fixed.items())
        kelvin = samples.points[:, -1]
        return name + f" with {extras}" * bool(extras) + f" at {kelvin[0]:g} K" * bool(not np.ptp(kelvin))

    @property
    def unresolved(self) -> int:
        return int((self.grid["phases"] == UNRESOLVED).sum())

    def lines(self) -> list[str]:
        fields = len(set(self.grid["phases"]) - {UNRESOLVED})
        lines = [
            f"{self.heading}, from {self.calculation.system.database.name}: "
            f"{count(fields, 'field')} on {len(self.grid):,} points.",
            f"Recomputed as metastable or failed: {self.calculation.recomputed}. "
            f"Unresolved: {self.unresolved}.",
        ]
        for reason in sorted(set(self.calculation.system.left_out.values())):
            names = ", ".join(name for name, own in self.calculation.system.left_out.items() if own == reason)
            lines.append(f"Left out as {reason} (--restore brings one back): {names}.")
        return lines

    def summary(self) -> dict[str, Any]:
        return {
            "points": len(self.grid),
            "fields": self.grid["phases"].value_counts().to_dict(),
            "recomputed": self.calculation.recomputed,
            "unresolved": self.unresolved,
            "phases": self.calculation.system.phases,
            "left_out": self.calculation.system.left_out,
            "pressure": PRESSURE,
            "settings": self.settings,
            "seed": None,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"grid": self.grid, "equilibria": self.equilibria}

    def shown(self) -> dict[str, pd.DataFrame]:
        return {"Fields": self.grid["phases"].value_counts().rename("points").reset_index()}

    def figures(self) -> dict[str, Drawing]:
        return {"grid": partial(draw_fields, self._diagram)}

    def diagram(self) -> Diagram:
        return self._diagram

    @cached_property
    def _diagram(self) -> Diagram:
        samples, system = self.calculation.samples, self.calculation.system
        parts = samples.axes.parts
        # A binary is drawn along its second element.
        order = [1, 0] if parts == 2 else list(range(parts))
        columns = order + [parts] * ("T" in self.grid)
        space, points = samples.axes.space.take(columns), samples.points[:, columns]
        axes = replace(Axes.of(space), units=("at%",) * parts + ("K",) * ("T" in self.grid))
        assert samples.phases is not None
        phases = samples.phases._replace(composition=samples.phases.composition[:, order])
        index, labels = pd.factorize(samples.labels, sort=True)
        names = list(labels)

        def solve(at: np.ndarray) -> tuple[np.ndarray, PhaseEvidence]:
            kelvin = at[:, -1] if "T" in self.grid else samples.points[0, -1]
            found = equilibrate(system, at[:, order], kelvin, workers=1)
            return found.labels, found.phases._replace(composition=found.phases.composition[:, order])

        def build(section: Section) -> Sheet:
            own = phases.of(np.isin(np.arange(len(points)), section.rows))
            if holds_ties(section) and len(own.sample):
                return from_ties(axes, section, simplices(section, section.points, own), solve, names)
            if len(section.free) == 1 and len(section.points) > 1:
                return from_model(axes, section, solve, names, 0.004)
            return from_labels(axes, section, index, names)

        return Diagram(
            axes,
            cut(space, points, MOST_SLICES),
            build,
            Readout(points, names, index, phases=phases),
            title=self.heading,
            caption=f"The stable phases according to {system.database.name}.",
        )
