"""A grid that a lab can make: within limits, on round steps, and summing to the whole."""

import numpy as np

from jaxphase.errors import InputError
from jaxphase.samples import units
from jaxphase.samples.axes import Axes
from jaxphase.samples.limits import Limits

MAX_CANDIDATES = 1_000_000
# Divisions of each axis to try, finest first.
_DIVISIONS = (100, 50, 40, 20, 10, 5, 4, 2, 1)
_EPSILON = 1e-9


def build_grid(axes: Axes, seen: np.ndarray, limits: Limits, *, fine: bool = False) -> np.ndarray:
    """Points over the simplex and over the range of the conditions in `seen`, within `limits`.

    Axes without a step get the finest round one that keeps the grid quick. With `fine`, a single axis gets
    ten times the levels.
    """
    count, names, steps = axes.parts, axes.space.names, limits.steps
    for i in range(count, len(names)):
        if i not in limits.ranges and not len(seen):
            raise InputError(f"There are no rows to take a range from. Give --range '{names[i]}=LOW:HIGH'.")
    ends = [
        limits.ranges.get(i) or ((0, 1) if i < count else (seen[:, i].min(), seen[:, i].max()))
        for i in range(len(names))
    ]
    low, high = np.array(ends, float).T
    for i in range(count):
        if axes.space.shift(i) == 0 and not low[i]:
            low[i] = seen[:, i].min()  # this log scale has no place for zero
    if count and not low[:count].sum() - _EPSILON <= 1 <= high[:count].sum() + _EPSILON:
        raise InputError(f"No composition within the --range limits sums to {axes.total:g}. Widen them.")
    span = high - low

    def precedence(i: int) -> tuple:
        return (
            axes.space.shift(i) is None,
            span[i].round(9),
            i not in steps,
            axes.columns[i] is None,
            names[i],
        )

    # The main component makes up the whole.
    rest = max(range(count), key=precedence, default=-1)
    span[:count] = np.minimum(span[:count], 1 - low[:count].sum())
    varying = [i for i in range(len(names)) if i != rest and span[i] > 1e-12 * abs(high[i])]
    # Components share a step, but for traces beside much wider ranges.
    widest = max((span[i] for i in varying if i < count), default=0)
    span[:count] = np.where(span[:count] < 0.1 * widest, span[:count], widest)

    free = [i for i in varying if i not in steps]
    enough = 6_500 if len(varying) <= 2 else 30_000
    choices = (1000,) * (fine and len(varying) == 1) + _DIVISIONS
    attempts = [(n, enough) for n in choices if free and (n >= 10 or len(free) == len(varying))]
    for divisions, most in [*attempts, (10 if len(free) < len(varying) else 1, MAX_CANDIDATES)]:
        levels = [np.zeros(1) if i == rest else low[i : i + 1] for i in range(len(names))]
        for i in varying:
            parts = divisions / (2 if count and i >= count and divisions > 10 else 1)
            if axes.space.shift(i) is not None:
                levels[i] = _log_levels(axes, i, low[i], high[i], parts, steps.get(i))
            elif i < count:
                levels[i] = _levels(low[i], high[i], steps.get(i) or round_step(span[i] / parts), False)
            else:
                levels[i] = _condition_levels(axes, i, low[i], high[i], parts, limits, seen[:, i])
        grid = _combine(levels, [i for i in range(count) if i != rest], 1 - high[rest], 1 - low[rest], most)
        if grid is None:
            continue
        if not len(grid):
            raise InputError(
                "No composition on this --step lies within the --range limits. Use a finer step."
            )
        if count:
            grid[:, rest] = np.maximum(1 - grid[:, :count].sum(1), 0)
            grid[:, :count] = grid[:, :count].round(12)
        return grid
    raise _too_many(axes)


def _too_many(axes: Axes | None = None) -> InputError:
    unit = f" (a composition here sums to {axes.total:g})" if axes and axes.parts else ""
    return InputError(
        f"The grid would be over the limit of {MAX_CANDIDATES:,} candidates. Use a larger --step{unit}, "
        "or narrow it with --range."
    )


def round_step(least: float) -> float:
    """The smallest of 1, 2, 2.5 or 5 times a power of ten that is at least `least`."""
    power = 10 ** np.floor(np.log10(least)) if least > 0 else 1.0
    return next(size * power for size in (1, 2, 2.5, 5, 10) if size * power >= least * (1 - _EPSILON))


def _levels(low: float, high: float, step: float, from_low: bool) -> np.ndarray:
    """Multiples of `step`, or steps up from `low`."""
    first = low if from_low else np.ceil(low / step - 1e-6) * step
    size = np.floor((high - first) / step + 1e-6) + 1
    if size > MAX_CANDIDATES:
        raise _too_many()
    return (
        units.significant(first + step * np.arange(size), 13).clip(low, high) if size > 0 else np.array([low])
    )


def _condition_levels(
    axes: Axes, i: int, low: float, high: float, parts: float, limits: Limits, seen: np.ndarray
) -> np.ndarray:
    own = axes.point_unit(i)
    unit = axes.units[i] if i in limits.steps else units.roundest(np.append(seen[:999], [low, high]), own)
    low, high = units.significant(units.convert(np.array([low, high]), own, unit), 12)
    step = round_step((high - low) / parts)
    if i in limits.steps:
        step = units.convert(limits.steps[i], own, unit, difference=True)
    # Levels start at a given limit, or where they must to reach both ends.
    levels = _levels(low, high, step, i in limits.ranges or abs(((high - low) / step + 0.5) % 1 - 0.5) < 1e-6)
    levels = levels if i in limits.steps else np.unique([low, *levels, high])
    return units.significant(units.convert(levels, unit, own), 12)


def _log_levels(axes: Axes, i: int, low: float, high: float, parts: float, step: float | None) -> np.ndarray:
    """Numbers of few digits, evenly spread over the decades."""
    least = low or min(3 * (axes.space.shift(i) or 0), high)
    each = max(int(parts / max(np.log10(high / least), 1)), 1)
    each = max(n for n in (1, 2, 3, 5, 10, 20, 50, 100, 200) if n <= each)
    powers = np.arange(np.floor(np.log10(least)) * each, np.log10(high) * each + 1) / each
    levels = units.significant(10**powers, 1 if each <= 3 else 2 if each <= 20 else 3)
    levels = units.significant(np.append(levels[(levels > least) & (levels < high)], [low, least, high]), 12)
    if step:
        stepped = units.significant((levels / step).round() * step, 12)
        within = stepped[(stepped >= low * (1 - _EPSILON)) & (stepped <= high * (1 + _EPSILON))]
        levels = within if len(within) else levels[-3:-2]
    return np.unique(levels)


def _combine(
    levels: list[np.ndarray], parts: list[int], least: float, most: float, rows: int
) -> np.ndarray | None:
    """Every mix of levels whose columns `parts` sum to between two ends; None if there are over `rows`."""
    grid = np.zeros((1, 0))
    for i, own in enumerate(levels):
        start, stop = np.zeros(len(grid), int), np.full(len(grid), len(own))
        if i in parts:
            used, later = grid[:, [j for j in parts if j < i]].sum(1), [levels[j] for j in parts if j > i]
            start = np.searchsorted(own, least - used - sum(a[-1] for a in later) - 1e-11)
            stop = np.searchsorted(own, most - used - sum(a[0] for a in later) + 1e-11)
        choices = np.maximum(stop - start, 0)
        if choices.sum() > rows:
            return None
        parent = np.repeat(np.arange(len(grid)), choices)
        position = np.arange(len(parent)) - (np.cumsum(choices) - choices - start)[parent]
        grid = np.column_stack([grid[parent], own[position]])
    return grid
