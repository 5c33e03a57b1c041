"""Round sizes up to a few buckets, so that a growing table reuses its compiled program."""

from typing import Any

import numpy as np


def bucket(size: int, smallest: int = 16) -> int:
    """The least of `smallest` times 1, 1.5, 2, 3, 4, 6, ... that holds `size`."""
    room = smallest
    while room < size:
        if size <= room * 3 // 2:
            return room * 3 // 2
        room *= 2
    return room


def pad(values: Any, size: int, fill: float = 0) -> Any:
    """`values` with rows of `fill` added up to `size` rows."""
    padded = np.full((size, *values.shape[1:]), fill, values.dtype)
    padded[: len(values)] = values
    return padded
