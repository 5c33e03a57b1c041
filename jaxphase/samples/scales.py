"""Which axes are logarithmic."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from jaxphase.errors import InputError
from jaxphase.samples.axes import Axes
from jaxphase.samples.options import Names, split_names


def spans_decades(values: np.ndarray) -> bool:
    """Whether `values` cover two decades or more, and lie far more evenly on a log than a linear scale."""
    positive = values[values > 0]
    if len(positive) < 3 or values.min() < 0 or positive.max() < 99.9 * positive.min():
        return False
    levels = np.unique(positive)

    def unevenness(places: np.ndarray) -> float:
        return np.abs((places - places[0]) / np.ptp(places) - np.linspace(0, 1, len(places))).max()

    return unevenness(levels) > max(0.3, 1.7 * unevenness(np.log(levels)))


def with_scales(
    axes: Axes,
    points: np.ndarray,
    log: Names = None,
    linear: Names = None,
    ranges: Mapping[int, tuple[float, float]] | None = None,
) -> Axes:
    """`axes` with the columns in `log`, and those whose points span decades, on a log scale."""
    asked, refused = ({axes.index(name) for name in split_names(names)} for names in (log, linear))
    if both := asked & refused:
        raise InputError(f"{axes.space.names[both.pop()]!r} is in both --log and --linear. Choose one.")
    found = []
    for i, name in enumerate(axes.space.names):
        values = np.append(points[:, i], (ranges or {}).get(i, ()))
        # The main component of an alloy is what the others leave, and has no scale of its own.
        is_free = i >= axes.parts or (axes.columns[i] is not None and values.max(initial=0) <= 0.5)
        if i in asked and not (values.min(initial=0) == 0 < values.max(initial=0)):
            raise InputError(
                f"--log {name} needs values above zero, and none below. "
                "Give it a --range, or leave out --log."
            )
        if i in asked or (i not in refused and is_free and spans_decades(points[:, i]) and values.min() >= 0):
            # Zero, as in a blank run, lies about half a decade below the least other value.
            found.append((name, float(values[values > 0].min() / 3) if values.min() == 0 else 0.0))
    return replace(axes, space=replace(axes.space, log=tuple(found))) if found else axes
