"""The experiments that could be done next: a table's blank rows, or a grid that a lab can make."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from jaxphase.geometry.space import Space
from jaxphase.tables import Axes, Table, headers
from jaxphase.tables.axes import BALANCE
from jaxphase.tables.compositions import amounts, closing_total
from jaxphase.tables.grid import Ranges, Steps, build_grid, read_ranges, read_steps, snap

ALONG_ONE_AXIS, MOST_UNASKED = 400, 4000


@dataclass(frozen=True)
class Pool:
    """Values are in the user's units, with one column for each input."""

    rows: pd.DataFrame  # the candidates as they are shown
    values: np.ndarray
    allowed: np.ndarray  # which candidates lie within the limits
    pending: np.ndarray
    failed: np.ndarray


@dataclass(frozen=True)
class Design:
    """Which input columns are parts of a whole, and the limits and steps that the user set on them."""

    columns: tuple[str, ...]
    axes: Axes
    limits: dict[int, tuple[float, float]]
    steps: dict[int, float]

    @classmethod
    def of(
        cls, columns: tuple[str, ...], values: np.ndarray, range: Ranges = None, step: Steps = None
    ) -> "Design":
        """Columns are components if they sum to 1 or 100, or if headers say so and a balance is left."""
        parts = [j for j, column in enumerate(columns) if headers.component_of(column)[2]]
        total, closed = _closure(values[:, parts]), True
        if total is None and (total := _closure(values)):
            parts = list(np.arange(len(columns)))
        if total is None:
            most = values[:, parts].sum(1).max()
            percent = most > 1 or any("%" in headers.component_of(columns[j])[1] for j in parts)
            total, closed = 100.0 if percent else 1.0, False
            if len(parts) < 2 or most > total or (values[:, parts] < 0).any():
                parts = []
        components = [columns[j] for j in parts]
        conditions = tuple(column for column in columns if column not in components)
        balance = bool(parts) and not closed
        space = Space((*components, *[BALANCE] * balance), conditions)
        axes = Axes(space, (*components, *[None] * balance, *conditions), total)
        return cls(columns, axes, read_ranges(axes, range), read_steps(axes, step))

    def _full(self, values: np.ndarray) -> np.ndarray:
        full = np.zeros((len(values), len(self.axes.columns)))
        full[:, self._places] = values
        if None in self.axes.columns:
            count = len(self.axes.space.components)
            full[:, count - 1] = self.axes.total - full[:, :count].sum(1)
        return full

    @property
    def _places(self) -> list[int]:
        return [self.axes.columns.index(column) for column in self.columns]

    def bounds(self, values: np.ndarray) -> np.ndarray:
        """The least range, (2, columns), that holds these values and the limits."""
        ends = [self.limits.get(place, values[:1, j].repeat(2)) for j, place in enumerate(self._places)]
        both = np.vstack([values, np.array(ends).T])
        return np.stack([both.min(0), both.max(0)])

    def listed(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The user's candidates on the weighing step, and which of them lie within the limits."""
        full = snap(self.axes, self._full(values), self.steps) if self.steps else self._full(values)
        allowed = np.ones(len(full), bool)
        for i, (low, high) in self.limits.items():
            allowed &= (full[:, i] >= low - 1e-9 * abs(low)) & (full[:, i] <= high + 1e-9 * abs(high))
        return full[:, self._places], allowed

    def grid(self, seen: np.ndarray, seed: int) -> np.ndarray:
        """Candidates within the limits. A column without any keeps to its range in `seen`."""
        if len(self.columns) == 1 and not self.steps:
            return _round_levels(*self.limits.get(0, (seen.min(), seen.max())))[:, None]
        full, count = self._full(seen), len(self.axes.space.components)
        limits = {i: (column.min(), column.max()) for i, column in enumerate(full.T[:count])}
        if self.limits.keys() & limits.keys():
            # Moving one component past its measured range needs another to give way.
            free = [i for i in limits if i not in self.limits]
            limits |= {max(free, key=lambda i: limits[i][1]): (0, self.axes.total)} if free else {}
        grid = build_grid(self.axes, full, limits | self.limits, self.steps)[:, self._places]
        if not self.steps and len(grid) > MOST_UNASKED:
            grid = grid[np.sort(np.random.default_rng(seed).choice(len(grid), MOST_UNASKED, replace=False))]
        return grid


def _closure(values: np.ndarray) -> float | None:
    """What the rows sum to, if about 1 or 100. A steady shortfall, as of a fixed addition, is kept."""
    sums = values.sum(1)
    total = closing_total(sums) if values.shape[1] > 1 and (values >= 0).all() else None
    if total and np.ptp(sums) > 0.5 * np.ptp(values, axis=0).max():
        return None
    return round(float(np.median(sums)), 10) if total and np.ptp(sums) < 1e-6 * total else total


def _round_levels(low: float, high: float) -> np.ndarray:
    """Some hundreds of round numbers from `low` to `high`, with both ends."""
    if high <= low:
        return np.array([low])
    digits = -int(np.floor(np.log10((high - low) / ALONG_ONE_AXIS)))
    step = 10.0**-digits * max(
        size for size in (1, 2, 5) if size * 10.0**-digits <= (high - low) / ALONG_ONE_AXIS * 1.001
    )
    levels = (np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step).round(digits)
    return np.unique(np.concatenate([[low], levels.clip(low, high), [high]]))


def complete(rows: pd.DataFrame, table: Table, seen: np.ndarray, response: str) -> pd.DataFrame:
    """Add the table's other components to grid points, along the section that the measured rows lie on."""
    parts = [c for c in table.columns if c != response and headers.component_of(c)[2] and table.is_plain(c)]
    missing = [column for column in parts if column not in rows]
    if not 0 < len(missing) < len(parts) or (total := _closure(amounts(table, parts).T)) is None:
        return rows
    centre, others = seen.mean(0), amounts(table, missing).T
    slopes = np.linalg.lstsq(seen - centre, others - others.mean(0), rcond=None)[0]
    shares = np.maximum(others.mean(0) + (rows.to_numpy() - centre) @ slopes, 1e-12)
    left = np.maximum(total - rows[[column for column in parts if column in rows]].sum(axis=1).to_numpy(), 0)
    shares *= (left / shares.sum(1))[:, None]
    filled = shares.round(4 if total < 2 else 2)
    filled[np.arange(len(rows)), filled.argmax(1)] += left - filled.sum(1)
    return rows.assign(**dict(zip(missing, filled.round(10).T, strict=True)))[
        [c for c in table.columns if c in parts or c in rows]
    ]
