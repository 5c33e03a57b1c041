"""A phase diagram and its chemical potentials, calculated from a database."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.calphad import UNRESOLVED, System, equilibrate, read_database, select_system
from jaxphase.calphad.surface import PRESSURE
from jaxphase.errors import InputError
from jaxphase.geometry.space import Space
from jaxphase.results.base import Result, count
from jaxphase.tables import Axes
from jaxphase.tables.columns import MAX_COMPONENTS
from jaxphase.tables.grid import Ranges, Steps, build_grid, read_ranges, read_steps
from jaxphase.tables.table import split_names
from jaxphase.workflows.calculated import Names, Progress, fixed_amounts, kelvin


@dataclass(frozen=True, repr=False, eq=False)
class Diagram(Result):
    """A calculated diagram. `grid` has mole fractions `x_*`, `T` if it varies, `phases`, and `mu_*` in J/mol.

    A potential is blank where its element is absent, and at a point labelled `unresolved`.
    """

    title = "Calculated phase diagram"
    drawing = "equilibrium"

    grid: pd.DataFrame
    axes: Axes
    points: np.ndarray
    database: str
    heading: str
    phases: tuple[str, ...]
    left_out: dict[str, str]
    recomputed: int
    settings: dict[str, Any]

    @property
    def unresolved(self) -> int:
        return int((self.grid["phases"] == UNRESOLVED).sum())

    def lines(self) -> list[str]:
        fields = len(set(self.grid["phases"]) - {UNRESOLVED})
        lines = [
            f"{self.heading}, from {self.database}: {count(fields, 'field')} on {len(self.grid):,} points.",
            f"Recomputed as metastable or failed: {self.recomputed}. Unresolved: {self.unresolved}.",
        ]
        for reason in sorted(set(self.left_out.values())):
            names = ", ".join(name for name, own in self.left_out.items() if own == reason)
            lines.append(f"Left out as {reason} (--restore brings one back): {names}.")
        return lines

    def summary(self) -> dict[str, Any]:
        return {
            "points": len(self.grid),
            "fields": self.grid["phases"].value_counts().to_dict(),
            "recomputed": self.recomputed,
            "unresolved": self.unresolved,
            "phases": self.phases,
            "left_out": self.left_out,
            "pressure": PRESSURE,
            "settings": self.settings,
            "seed": None,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"grid": self.grid}

    def shown(self) -> dict[str, pd.DataFrame]:
        return {"Fields": self.grid["phases"].value_counts().rename("points").reset_index()}


def equilibrium(
    database: str | os.PathLike,
    components: str | Sequence[str],
    temperature: float | str | Sequence[float],
    *,
    step: Steps = None,
    ranges: Ranges = None,
    fixed: str | Sequence[str] | Mapping[str, object] | None = None,
    include: Names = None,
    exclude: Names = None,
    restore: Names = None,
    workers: int | None = None,
    progress: Progress = None,
) -> Diagram:
    """The stable phases and chemical potentials on a grid of mole fractions, at one atmosphere.

    `temperature` is in K: one value, or `"LOW:HIGH:STEP"` or a tuple of those. The other keywords are the
    flags of `jaxphase equilibrium`.
    """
    amounts = {name: _fraction(name, text) for name, text in fixed_amounts(fixed).items()}
    elements = [name.capitalize() for name in split_names(components) if name.upper() != "VA"]
    if len(set(elements)) < len(elements):
        raise InputError(f"--components {','.join(elements)} names an element twice. Name each once.")
    elements += [name for name in amounts if name not in elements]
    if len(elements) - len(amounts) < 2 or len(elements) > MAX_COMPONENTS:
        raise InputError(
            f"A diagram needs at least two elements that are not fixed, and at most {MAX_COMPONENTS} in all. "
            "Name them as in --components Au,Ag,Ge."
        )
    if sum(amounts.values()) >= 1:
        raise InputError(
            "The --fixed amounts leave nothing for the other elements. Make them sum to less than 1."
        )
    if workers is not None and workers < 1:
        raise InputError("--workers is at least 1. Leave it out to use every core.")
    axes = Axes.of(Space(tuple(elements), ("T",), "T"))
    limits, steps = read_ranges(axes, ranges), read_steps(axes, step)
    limits |= {elements.index(name): (amount, amount) for name, amount in amounts.items()}
    limits[len(elements)], heating = _temperature_range(temperature)
    if heating:
        steps[len(elements)] = heating
    points = build_grid(axes, np.empty((0, len(elements) + 1)), limits, steps)
    leading = [1] if len(elements) == 2 else range(len(elements))
    points = points[np.lexsort([*(points[:, i] for i in reversed(leading)), points[:, -1]])]

    chosen = {
        "include": split_names(include),
        "exclude": split_names(exclude),
        "restore": split_names(restore),
    }
    system = select_system(read_database(os.fspath(database)), elements, **chosen)
    found = equilibrate(system, points[:, :-1], points[:, -1], progress=progress, workers=workers)

    grid = pd.DataFrame({f"x_{elements[i].lower()}": points[:, i] for i in leading})
    heading = _heading(system, amounts, points[:, -1])
    if np.ptp(points[:, -1]):
        grid["T"] = points[:, -1]
    else:
        axes, points = Axes.of(Space(tuple(elements))), points[:, :-1]
    if len(elements) == 2:
        # A binary is drawn along its first component, and tabulated along its second element.
        axes = Axes.of(replace(axes.space, components=tuple(elements[::-1])))
        points = np.column_stack([points[:, 1::-1], points[:, 2:]])
    grid["phases"] = found.labels
    grid[[f"mu_{element.lower()}" for element in elements]] = found.potentials.round(6)
    settings = {"database": database, "components": elements, "temperature": temperature, "step": step}
    settings |= {"ranges": ranges, "fixed": amounts, **chosen}
    name = system.database.name
    return Diagram(
        grid, axes, points, name, heading, system.phases, system.left_out, found.recomputed, settings
    )


def _heading(system: System, amounts: dict[str, float], temperatures: np.ndarray) -> str:
    name = "-".join(e.capitalize() for e in system.elements if e.capitalize() not in amounts)
    extras = " and ".join(f"{100 * amount:g} at% {element}" for element, amount in amounts.items())
    return (
        name
        + f" with {extras}" * bool(extras)
        + f" at {temperatures[0]:g} K" * bool(not np.ptp(temperatures))
    )


def _fraction(name: str, text: str) -> float:
    try:
        amount = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        amount = -1
    if not 0 <= amount < 1:
        raise InputError(
            f"--fixed {name}={text} is not a mole fraction. Write it as {name}=0.02 or {name}=2%."
        )
    return amount


def _temperature_range(temperature: float | str | Sequence[float]) -> tuple[tuple[float, float], float]:
    """The lowest and highest temperature in K, and the step or 0. A final `C` covers the whole range."""
    parts = temperature.split(":") if isinstance(temperature, str) else list(map(str, np.ravel(temperature)))
    unit = "C" * (len(parts) > 1 and any(part.strip().upper().endswith("C") for part in parts))
    if len(parts) > 1:
        parts = [part.upper().rstrip("°CK ") for part in parts]
    ends = [kelvin(part + unit) for part in parts[:2]]
    try:
        step = float(parts[2]) if len(parts) == 3 else 0.0
    except ValueError:
        step = -1.0
    if not 1 <= len(parts) <= 3 or ends[0] > ends[-1] or (len(parts) == 3 and not 0 < step < np.inf):
        raise InputError(
            f"--temperature {temperature} is not a range. Write LOW:HIGH:STEP, as in 700:1100:25."
        )
    return (ends[0], ends[-1]), step
