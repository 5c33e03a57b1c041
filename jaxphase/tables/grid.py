"""Candidates that a lab can make: within limits, on a weighing step, and summing to the total."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxphase.errors import InputError
from jaxphase.tables.axes import Axes

MAX_CANDIDATES = 1_000_000

Ranges = Mapping[str, Any] | Sequence[str] | str | None
Steps = Mapping[str, float] | Sequence[str] | str | float | None

# Divisions of each axis to try for a default grid, finest first.
_DIVISIONS = (100, 50, 40, 20, 10, 5, 4, 2, 1)
_EPSILON = 1e-9


def _settings(given: Any) -> list[tuple[str, Any]]:
    """`{"T": 25}`, `["T=25"]`, `"T=25"` or `25` as pairs of a name, perhaps empty, and a value."""
    if isinstance(given, Mapping):
        return list(given.items())
    items = [] if given is None else given if isinstance(given, list | tuple) else [given]
    return [(name.strip(), value) for name, _, value in (str(item).rpartition("=") for item in items)]


def read_ranges(axes: Axes, ranges: Ranges) -> dict[int, tuple[float, float]]:
    """`COLUMN=LOW:HIGH` settings as limits in the user's units, by axis. One number fixes the axis."""
    limits = {}
    for name, value in _settings(ranges):
        try:
            ends = [float(end) for end in (value.split(":") if isinstance(value, str) else np.ravel(value))]
        except TypeError, ValueError:
            ends = []
        if not name or len(ends) not in (1, 2) or not np.isfinite(ends).all() or ends[0] > ends[-1]:
            raise InputError(
                f"--range {name}={value} is not a range. Write COLUMN=LOW:HIGH, as in T=700:1100."
            )
        index = axes.index(name)
        if index < len(axes.space.components) and not 0 <= ends[0] <= ends[-1] <= axes.total:
            raise InputError(f"--range {name}={value} must lie within 0:{axes.total:g}, in the table's unit.")
        limits[index] = ends[0], ends[-1]
    return limits


def read_steps(axes: Axes, steps: Steps) -> dict[int, float]:
    """`STEP` (every component) and `COLUMN=STEP` settings in the user's units, by axis."""
    count = len(axes.space.components)
    found = {}
    for name, value in sorted(_settings(steps), key=lambda setting: setting[0]):
        try:
            step = float(str(value).removesuffix("%"))
        except ValueError:
            step = 0
        if not 1e-9 <= step < np.inf:
            raise InputError(f"--step {value} is not a positive number. Write it as in 0.5 or T=25.")
        for index in [axes.index(name)] if name else range(count or len(axes.space.names)):
            # No table of fractions has a step of 1 or more, so that is percent.
            percent = index < count and (str(value).endswith("%") or (axes.total == 1 and step >= 1))
            found[index] = step * axes.total / 100 if percent else step
            if index < count and found[index] > axes.total:
                raise InputError(f"--step {value} is more than the whole composition. Use a smaller one.")
    return found


def round_to_total(amounts: np.ndarray, step: float, total: float) -> np.ndarray:
    """Round each row to multiples of `step` that still sum to `total`, by largest remainders.

    Where `step` does not divide `total`, the largest component takes what is left.
    """
    units = amounts / step
    counts = np.floor(units + _EPSILON)
    missing = np.floor(total / step + _EPSILON) - counts.sum(1, keepdims=True)
    rank = np.argsort(np.argsort((counts - units).round(9), axis=1, kind="stable"), axis=1)
    rounded = (counts + (rank < missing)) * step
    rounded[np.arange(len(rounded)), rounded.argmax(1)] += total - rounded.sum(1)
    return rounded.round(10)


def snap(axes: Axes, values: np.ndarray, steps: dict[int, float]) -> np.ndarray:
    """Listed candidates moved to their nearest step."""
    count = len(axes.space.components)
    snapped = values.copy()
    if sizes := [step for i, step in steps.items() if i < count]:
        snapped[:, :count] = round_to_total(values[:, :count], max(sizes), axes.total)
    for i in steps.keys() - range(count):
        snapped[:, i] = (values[:, i] / steps[i]).round() * steps[i]
    return snapped


def build_grid(
    axes: Axes, seen: np.ndarray, limits: dict[int, tuple[float, float]], steps: dict[int, float]
) -> np.ndarray:
    """Values on a grid over the simplex and the range of the conditions in the values `seen`.

    Axes without a step get the finest round one that keeps the grid small enough to be quick.
    """
    count, names = len(axes.space.components), axes.space.names
    for i in range(count, len(names)):
        if i not in limits and not len(seen):
            raise InputError(f"There are no rows to take a range from. Give --range '{names[i]}=LOW:HIGH'.")
    low, high = np.array(
        [
            limits.get(i) or ((0, axes.total) if i < count else (seen[:, i].min(), seen[:, i].max()))
            for i in range(len(names))
        ],
        float,
    ).T
    if count and not low[:count].sum() - _EPSILON <= axes.total <= high[:count].sum() + _EPSILON:
        raise InputError(f"No composition within the --range limits sums to {axes.total:g}. Widen them.")
    # The main component makes up the total.
    rest = max(
        range(count), key=lambda i: (high[i] - low[i], i not in steps, axes.columns[i] is None, i), default=-1
    )
    span = high - low
    span[:count] = np.minimum(span[:count], axes.total - low[:count].sum())
    varying = [i for i in range(len(names)) if i != rest and span[i] > 0]
    span[:count] = max((span[i] for i in varying if i < count), default=0)

    free = [i for i in varying if i not in steps]
    enough = 6_500 if len(varying) <= 2 else 30_000
    attempts = [(n, enough) for n in _DIVISIONS if free and (n >= 10 or len(free) == len(varying))]
    for divisions, most in [*attempts, (10 if len(free) < len(varying) else 1, MAX_CANDIDATES)]:
        levels = []
        for i in range(len(names)):
            coarser = 2 if count and i >= count and divisions > 10 else 1
            step = steps.get(i) or _round_step(span[i] * coarser / divisions)
            # Amounts are multiples of their step. A condition starts at a given limit, or where it must
            # to reach both ends.
            from_low = i >= count and (i in limits or abs((span[i] / step + 0.5) % 1 - 0.5) < 1e-6)
            # Without a step of the user's, the ends of a condition's range are levels too.
            beyond = 0.999 * step * (i >= count and i not in steps and span[i] > 0)
            levels.append(_levels(low[i] - beyond * (not from_low), high[i] + beyond, step, from_low))
        grid = _combine(levels, count, rest, axes.total - np.array([high[rest], low[rest]]), most)
        if grid is None:
            continue
        if not len(grid):
            raise InputError(
                "No composition on this --step lies within the --range limits. Use a finer step."
            )
        if count:
            grid[:, rest] = np.maximum(axes.total - grid[:, :count].sum(1), 0)
        return np.clip(grid, low, high).round(10)
    unit = f" (a composition here sums to {axes.total:g})" if count else ""
    raise InputError(
        f"The grid would be over the limit of {MAX_CANDIDATES:,} candidates. Use a larger --step{unit}, "
        "or narrow it with --range."
    )


def _round_step(least: float) -> float:
    """The smallest of 1, 2, 2.5 or 5 times a power of ten that is at least `least`."""
    power = 10 ** np.floor(np.log10(least)) if least > 0 else 1.0
    return next(size * power for size in (1, 2, 2.5, 5, 10) if size * power >= least * (1 - _EPSILON))


def _levels(low: float, high: float, step: float, from_low: bool) -> tuple[float, float, int]:
    """The first level, the step and the number of levels."""
    first = low if from_low else np.ceil(low / step - _EPSILON) * step
    return (first, step, int((high - first) / step + 1e-6) + 1) if first <= high else (low, step, 1)


def _combine(
    levels: list[tuple[float, float, int]], count: int, rest: int, window: np.ndarray, most: int
) -> np.ndarray | None:
    """Every mix of levels whose components, `rest` aside, sum to within `window`; None if over `most`."""
    parts = [i for i in range(count) if i != rest]
    grid = np.zeros((1, 0))
    for i, (first, step, size) in enumerate(levels):
        start, stop = np.zeros(len(grid)), np.full(len(grid), float(size))
        if i == rest:
            first, stop = 0, start + 1
        elif i < count:
            later = [levels[j] for j in parts if j > i]
            used = grid.sum(1) + first
            least, greatest = sum(a for a, _, _ in later), sum(a + b * (n - 1) for a, b, n in later)
            start = np.maximum(np.ceil((window[0] - used - greatest) / step - 1e-6), 0)
            stop = np.minimum(np.floor((window[1] - used - least) / step + 1e-6) + 1, size)
        choices = np.maximum(stop - start, 0)
        if choices.sum() > most:
            return None
        parent = np.repeat(np.arange(len(grid)), choices.astype(int))
        position = np.arange(len(parent)) - (np.cumsum(choices) - choices - start)[parent]
        grid = np.column_stack([grid[parent], first + step * position])
    return grid
