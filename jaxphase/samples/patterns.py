"""Diffraction patterns, as the sample record holds them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

TWO_THETA, Q = "two_theta", "q"


def sample_name(text: str) -> str:
    """A whole number is one name, however a spreadsheet or a file name spells it: 7, 7.0 or 007."""
    return re.sub(r"^0*(\d+?)(\.0)?$", r"\1", text.strip())


class Scan(NamedTuple):
    """One pattern, at increasing positions: 2θ in degrees, or q in any unit."""

    position: np.ndarray
    intensity: np.ndarray


@dataclass(frozen=True, eq=False)
class Patterns:
    """One entry for each sample of the record."""

    axis: str  # TWO_THETA or Q
    names: np.ndarray
    scans: tuple[Scan | None, ...]
    faults: Mapping[str, str] = field(default_factory=dict)  # why a sample's pattern cannot be used, by name
    path: Path | None = None

    @property
    def present(self) -> np.ndarray:
        return np.array([scan is not None for scan in self.scans], bool)

    def log_q(self, position: np.ndarray) -> np.ndarray:
        """ln q, but for a constant. On this axis, a change of lattice parameter moves all peaks alike."""
        return np.log(position if self.axis == Q else np.sin(np.radians(position / 2)))

    def position(self, log_q: np.ndarray) -> np.ndarray:
        """The inverse of `log_q`."""
        return np.exp(log_q) if self.axis == Q else 2 * np.degrees(np.arcsin(np.exp(np.minimum(log_q, 0))))
