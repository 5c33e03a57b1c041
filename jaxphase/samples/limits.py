"""The limits and steps that a lab sets on its next experiments."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jaxphase.errors import InputError
from jaxphase.samples import units
from jaxphase.samples.axes import Axes
from jaxphase.samples.options import Names, Settings, quantities, settings

_EPSILON = 1e-9


@dataclass(frozen=True)
class Constraints:
    """The options that shape the candidates, as typed."""

    range: Settings = None
    step: Settings = None
    log: Names = None
    linear: Names = None


@dataclass(frozen=True)
class Limits:
    """Ranges and steps by axis, in the units of points."""

    ranges: dict[int, tuple[float, float]] = field(default_factory=dict)
    steps: dict[int, float] = field(default_factory=dict)

    @classmethod
    def read(cls, axes: Axes, ranges: Settings = None, steps: Settings = None) -> Limits:
        """From `COLUMN=LOW:HIGH` and `[COLUMN=]STEP`, in each column's unit unless they state another."""
        return cls(dict(_range(axes, *own) for own in settings(ranges)), _steps(axes, steps))

    def hold(self, points: np.ndarray) -> np.ndarray:
        """Which points lie within the ranges."""
        within = np.ones(len(points), bool)
        for i, (low, high) in self.ranges.items():
            slack = _EPSILON * max(abs(low), abs(high)) + 1e-300
            within &= (points[:, i] >= low - slack) & (points[:, i] <= high + slack)
        return within

    def snap(self, axes: Axes, points: np.ndarray) -> np.ndarray:
        """Points moved to their nearest step. Compositions still sum to one."""
        snapped = points.copy()
        parts = sorted(range(axes.parts), key=lambda i: axes.space.names[i])
        sizes = {self.steps.get(i) for i in parts}
        if len(sizes) == 1 and None not in sizes:
            snapped[:, parts] = round_to_total(points[:, parts], self.steps[0])
        elif sizes - {None}:
            # The main component of each alloy makes up for the rounding of the others.
            for i in self.steps.keys() & parts:
                snapped[:, i] = (points[:, i] / self.steps[i] + _EPSILON).round() * self.steps[i]
            spare = points[:, parts] + [i not in self.steps for i in parts] * (points[:, parts] > 0)
            main = np.array(parts)[spare.argmax(1)]
            snapped[np.arange(len(points)), main] += 1 - snapped[:, parts].sum(1)
            snapped[:, parts] = np.where(
                snapped[:, parts].min(1, keepdims=True) < -_EPSILON,
                points[:, parts],
                snapped[:, parts].clip(0).round(12),
            )
        for i in self.steps.keys() - parts:
            step = units.convert(self.steps[i], axes.point_unit(i), axes.units[i], difference=True)
            snapped[:, i] = axes.to_point(
                i, units.significant((axes.to_value(i, points[:, i]) / step).round() * step, 12)
            )
        return snapped


def round_to_total(fractions: np.ndarray, step: float) -> np.ndarray:
    """Round each row to multiples of `step` that still sum to one, by largest remainders.

    Where `step` does not divide one, the largest component takes what is left.
    """
    shares = fractions / step
    counts = np.floor(shares + _EPSILON)
    missing = np.floor(1 / step + _EPSILON) - counts.sum(1, keepdims=True)
    rank = np.argsort(np.argsort((counts - shares).round(9), axis=1, kind="stable"), axis=1)
    rounded = (counts + (rank < missing)) * step
    rounded[np.arange(len(rounded)), rounded.argmax(1)] += 1 - rounded.sum(1)
    return rounded.round(12)


def _range(axes: Axes, name: str, value: Any) -> tuple[int, tuple[float, float]]:
    """One number fixes the axis."""
    try:
        typed = quantities(value.split(":") if isinstance(value, str) else np.ravel(np.array(value, object)))
    except ValueError:
        typed = []
    wrong = InputError(f"--range {name}={value} is not a range. Write COLUMN=LOW:HIGH, as in T=700:1100.")
    if not name or len(typed) not in (1, 2):
        raise wrong
    index = axes.index(name)
    ends = [in_points(axes, index, f"--range {name}={value}", *end) for end in typed]
    if ends[0] > ends[-1]:
        raise wrong
    if index < axes.parts and not 0 <= ends[0] <= ends[-1] <= 1:
        whole = axes.to_value(index, 1.0)
        raise InputError(f"--range {name}={value} must lie within 0:{whole:g}, in the table's unit.")
    if axes.space.names[index] == axes.space.temperature and ends[0] < 0:
        raise InputError(f"--range {name}={value} is below absolute zero. For Celsius, write it as -20:50C.")
    return index, (ends[0], ends[-1])


def _steps(axes: Axes, steps: Settings) -> dict[int, float]:
    """A step with no name is that of every component, or of every axis where there are none."""
    found = {}
    for name, value in sorted(settings(steps), key=lambda setting: setting[0]):
        try:
            size, unit = units.quantity(value)
        except ValueError:
            size, unit = 0, ""
        if size < 1e-30:
            raise InputError(f"--step {value} is not a positive number. Write it as in 0.5 or T=25.")
        for index in [axes.index(name)] if name else range(axes.parts or len(axes.columns)):
            own = unit
            if index < axes.parts and not unit and (not name or axes.to_value(index, 1.0) == 1):
                # No table of fractions has a step of 1 or more, so that is percent.
                shares = {whole: share for share, whole in reversed(units.WHOLES.items())}
                own = "%" if axes.total == 1 and size >= 1 else shares[axes.total]
            found[index] = in_points(axes, index, f"--step {value}", size, own, difference=True)
            if index < axes.parts and found[index] > 1:
                raise InputError(f"--step {value} is more than the whole composition. Use a smaller one.")
    return found


def in_points(
    axes: Axes, index: int, option: str, value: float, unit: str, difference: bool = False
) -> float:
    """An option's value for one axis, in the units of points."""
    try:
        return float(axes.to_point(index, value, unit, difference=difference))
    except ValueError as fault:
        raise InputError(f"{option}: {fault}. Give it in the unit of {axes.title(index)}.") from None
