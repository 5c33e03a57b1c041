"""The one padding rule: sizes are rounded up to a few buckets, so a growing table seldom compiles again."""

from typing import Any

import numpy as np


def bucket(size: int, smallest: int = 16, *, steps: int = 2, block: int = 1) -> int:
    """The least room for `size`, with `steps` even sizes in each doubling of `smallest`: 16, 24, 32, 48, ...

    The room is a whole number of `block`s.
    """
    octave = smallest << max((size - 1) // smallest, 1).bit_length() - 1
    stride = max(octave // steps, block)
    return max(-(-size // stride) * stride, smallest)


def pad(values: Any, size: int, fill: float = 0) -> Any:
    """`values` with rows of `fill` added up to `size` rows."""
    padded = np.full((size, *values.shape[1:]), fill, values.dtype)
    padded[: len(values)] = values
    return padded
