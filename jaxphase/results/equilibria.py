"""Equilibria, solubility limits and invariants as tables, in the user's units."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.samples.axes import Axes
from jaxphase.samples.record import PhaseEvidence
lazy from jaxphase.mapping.gibbs.fitted import Interval, Invariant, Range

_ENDS = ("", "_low", "_high")


def _phase_columns(axes: Axes) -> list[str]:
    """`phase_Al`, or `phase_x_al` beside a column `x_al`."""
    own = [column for column in axes.columns[: axes.parts] if column]
    is_prefixed = all(column.startswith("x_") and column.isidentifier() for column in own)
    return [
        f"phase_{(column or f'x_{name.lower()}') if is_prefixed else name}"
        for name, column in zip(axes.space.components, axes.columns, strict=False)
    ]


def _amount(axes: Axes, index: int, fractions: Any) -> Any:
    return axes.to_value(index, np.round(fractions, 7))


def equilibria_table(
    axes: Axes,
    points: np.ndarray,
    index: Any,
    phases: PhaseEvidence,
    sd: tuple[np.ndarray, np.ndarray] | None = None,
) -> pd.DataFrame:
    """One row for each phase at each of the `points`. `sd` is that of the fractions and the compositions."""
    table = axes.frame(points[phases.sample]).assign(phase=phases.phase, fraction=phases.fraction.round(7))
    table.insert(0, "sample", np.asarray(index)[phases.sample], allow_duplicates=True)
    columns = {
        name: _amount(axes, i, phases.composition[:, i]) for i, name in enumerate(_phase_columns(axes))
    }
    if sd is not None:
        columns |= {f"{name}_sd": _amount(axes, i, sd[1][:, i]) for i, name in enumerate(columns)}
        columns["fraction_sd"] = sd[0].round(7)
    return table.assign(**columns)


def _conditions(axes: Axes, level: np.ndarray) -> dict[str, float]:
    return {
        axes.columns[i] or "": axes.to_value(i, own)
        for i, own in enumerate(level, axes.parts)
        if not np.isnan(own)
    }


def _ends(name: str, interval: Interval, axes: Axes, index: int, row: Any = ()) -> dict[str, float]:
    return {
        name + end: _amount(axes, index, round(own[row][index], 5))
        for end, own in zip(_ENDS, interval, strict=True)
    }


def limits_table(axes: Axes, ranges: Sequence[Range]) -> pd.DataFrame:
    """The least and the most of each component in each phase, with 90% intervals."""
    rows = [
        {
            "phase": own.phase,
            **_conditions(axes, own.conditions),
            "component": name,
            "unit": axes.unit_name(i),
        }
        | _ends("min", own.least, axes, i)
        | _ends("max", own.most, axes, i)
        for own in ranges
        for i, name in enumerate(axes.space.components)
    ]
    return pd.DataFrame(
        rows,
        columns=None
        if rows
        else ["phase", "component", "unit", *(a + b for a in ("min", "max") for b in _ENDS)],
    )


def invariants_table(axes: Axes, invariants: Sequence[Invariant]) -> pd.DataFrame:
    """One row for each phase of each triangle or reaction, with 90% intervals."""
    rows, names = [], _phase_columns(axes)
    for number, own in enumerate(invariants, 1):
        common: dict[str, Any] = {
            "invariant": number,
            "phases": own.label,
            **_conditions(axes, own.conditions),
        }
        if own.kelvin is not None:
            heat = axes.space.names.index(axes.space.temperature or "")
            column = axes.columns[heat] or ""
            common["reaction"] = own.kind
            common |= {
                column + end: round(float(axes.to_value(heat, float(value))), 2)
                for end, value in zip(_ENDS, own.kelvin, strict=True)
            }
        for row, phase in enumerate(own.phases):
            rows.append(common | {"phase": phase})
            for i, name in enumerate(names):
                rows[-1] |= _ends(name, own.composition, axes, i, row)
    return pd.DataFrame(
        rows,
        columns=None if rows else ["invariant", "phases", "phase", *(a + b for a in names for b in _ENDS)],
    )


def in_short(table: pd.DataFrame) -> pd.DataFrame:
    """For a page: each value with its interval, in one cell."""
    table = table.copy()
    for name in [column for column in table if f"{column}_low" in table]:
        ends = zip(table[name], table.pop(f"{name}_low"), table.pop(f"{name}_high"), strict=True)
        decimals = 1 if table[name].max() > 1 else 3
        table[name] = [
            f"{value:.{decimals}f} ({low:.{decimals}f} to {high:.{decimals}f})" for value, low, high in ends
        ]
    return table
