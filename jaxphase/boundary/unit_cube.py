"""Checked measurements and priors, moved to the unit cube."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jaxphase.boundary.location import Guesses
from jaxphase.boundary.response import Scale
from jaxphase.errors import InputError

LEAST_ROWS, LEAST_ROWS_ACROSS = 4, 6
MAX_ROWS_ACROSS, MAX_COLUMNS, MAX_GUESSES = 5000, 10, 16
# Rounding clears what a change of units leaves in the last digits, which would break ties among candidates.
DECIMALS = 9


@dataclass(frozen=True)
class ScaledData:
    """What a search needs, and what turns its answers back into the user's units."""

    columns: tuple[str, ...]
    response: str
    x: np.ndarray  # (rows, columns) on the unit cube
    y: np.ndarray  # zero mean, unit variance
    low: np.ndarray
    span: np.ndarray
    mean: float
    spread: float
    priors: np.ndarray  # (priors, 3): the column's index, the centre and the width, on the unit cube

    def to_unit(self, values: np.ndarray) -> np.ndarray:
        return ((values - self.low) / self.span).round(DECIMALS)

    def to_user(self, unit: np.ndarray | float, column: int | slice = slice(None)) -> np.ndarray:
        return self.low[column] + self.span[column] * unit

    def rescaled(self, scale: Scale) -> "ScaledData":
        """The same data, with `y` put on another scale."""
        mean, spread = self.mean + float(scale.mean) * self.spread, float(scale.spread) * self.spread
        return replace(self, y=scale(self.y), mean=mean, spread=spread)

    def guesses(self, column: int, found: Sequence[float] = ()) -> Guesses:
        """One column's priors, in a buffer of one size for all columns. Each location `found` uses one up."""
        own = self.priors[self.priors[:, 0] == column, 1:]
        buffer = np.zeros((1 if len(self.priors) < 2 else MAX_GUESSES, 2))
        buffer[: len(own)] = own
        return Guesses(*buffer.T).without(np.array(found, float))


def to_unit_cube(
    x: np.ndarray,
    y: np.ndarray,
    columns: Sequence[str],
    response: str,
    bounds: np.ndarray,
    priors: Mapping[int, Sequence[tuple[float, float]]],
    widen: str,
) -> ScaledData:
    """Check finite measurements `x` (rows, columns) and `y` within `bounds` (2, columns), and scale them.

    `widen` names the option that extends the range, for messages.
    """
    least = LEAST_ROWS if len(columns) == 1 else LEAST_ROWS_ACROSS
    if len(y) < least:
        raise InputError(f"{len(y)} measured values of {response} are too few. Measure at least {least}.")
    if len(columns) > 1 and len(y) > MAX_ROWS_ACROSS:
        raise InputError(
            f"{len(y):,} measurements are over the limit of {MAX_ROWS_ACROSS:,} for several columns. "
            "Thin them, or take one curve at a time with --by."
        )
    if len(set(map(bytes, x[: 4 * least] + 0.0))) < 3 and len(np.unique(x, axis=0)) < 3:
        raise InputError(f"There are too few different values of {', '.join(columns)}. Measure at 3 or more.")
    low, high = bounds
    span = np.where(high > low, high - low, 1.0)
    rows = []
    for column, guesses in priors.items():
        name = columns[column]
        for centre, width in guesses:
            if not 0 < width < np.inf:
                raise InputError(
                    f"The prior's width for {name} is {width:g}. Give a positive standard deviation."
                )
            # A database may put a boundary past the readings. A whole range past them, it is a slip of units.
            if not low[column] - span[column] <= centre <= high[column] + span[column]:
                raise InputError(
                    f"The prior's centre {centre:g} is far outside the range of {name}, {low[column]:g} to "
                    f"{high[column]:g}. Give it in the same units, or widen the range with {widen}."
                )
            rows.append((column, (centre - low[column]) / span[column], max(width / span[column], 1e-6)))
    if len(rows) > MAX_GUESSES:
        raise InputError(f"{len(rows)} priors are over the limit of {MAX_GUESSES}. Use a shorter section.")
    # Dividing first keeps the squares finite for responses of any magnitude.
    size = float(np.abs(y).max()) or 1.0
    mean, spread = float(np.mean(y / size)), float(np.std(y / size))
    standard = (y / size - mean) / spread if spread > 1e-14 else np.zeros(len(y))
    return ScaledData(
        columns=tuple(columns),
        response=response,
        x=((x - low) / span).round(DECIMALS),
        y=standard,
        low=low,
        span=span,
        mean=mean * size,
        spread=spread * size,
        priors=np.reshape(rows, (-1, 3)),
    )
