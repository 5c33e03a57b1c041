"""What either model of the patterns concludes about each sample."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Calls:
    """For n patterns and k phases. Where fields are regions of like patterns, each counts as a phase."""

    names: tuple[str, ...]
    members: np.ndarray  # (n, k) True for the phases of each sample's field
    probability: np.ndarray  # (n,) that this field is right
    fractions: np.ndarray  # (n, k) shares of the diffracted intensity; for regions, the chance of each
    profiles: np.ndarray  # (k, bins)
    residual: np.ndarray  # (n, bins) the signal less its fit
    similarity: np.ndarray  # (n, n) how much one sample's identification says of another's
    mole_fractions: np.ndarray | None = None  # (n, k) by the lever rule
    notes: tuple[str, ...] = ()


def own_names(letter: str, count: int, taken: tuple[str, ...] | list[str] = ()) -> list[str]:
    """`P1`, `P2`, ..., passing over those that the user has `taken`."""
    names = (f"{letter}{i + 1}" for i in range(count + len(taken)))
    return [name for name in names if name not in taken][:count]
