"""The result of `equilibrium`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from jaxphase.calphad import UNRESOLVED
from jaxphase.calphad.diagram import Calculation
from jaxphase.calphad.surface import PRESSURE
from jaxphase.results.base import Result, count
from jaxphase.results.equilibria import equilibria_table
from jaxphase.samples.axes import Axes
lazy from jaxphase.report.diagram import draw_fields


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

    def figures(self) -> dict[str, Figure]:
        space, points = self.calculation.samples.axes.space, self.calculation.samples.points
        parts = len(space.components)
        # A binary is drawn along its first component.
        columns = [*([1, 0] if parts == 2 else range(parts)), *[parts] * ("T" in self.grid)]
        index, names = pd.factorize(self.grid["phases"], sort=True)
        figure = draw_fields(
            Axes.of(space.take(columns)), points[:, columns], index, list(names), title=self.heading
        )
        figure.set_label(f"The stable phases according to {self.calculation.system.database.name}.")
        return {"grid": figure}
