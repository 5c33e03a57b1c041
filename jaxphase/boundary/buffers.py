"""Put some rows of a table into padded buffers of a few sizes, because each size is compiled."""

from dataclasses import dataclass

import numpy as np

from jaxphase.boundary.smooth import Readings
from jaxphase.boundary.unit_cube import ScaledData
from jaxphase.runtime.padding import bucket, pad


@dataclass(frozen=True)
class Buffers:
    """`rows` are positions in the table."""

    scaled: ScaledData
    seed: int

    def sample(self, rows: np.ndarray, most: int | None = None) -> np.ndarray:
        """At most `most` of the rows: by default, enough to learn scales from or to search for a plane."""
        most = most or (256 if len(self.scaled.y) <= 512 else 384)
        return (
            rows if len(rows) <= most else np.sort(np.random.default_rng(self.seed).choice(rows, most, False))
        )

    def readings(self, rows: np.ndarray, doubts: np.ndarray | None = None) -> Readings:
        """`doubts` has an entry for every row of the table."""
        size = bucket(len(rows), 32 if len(self.scaled.y) <= 32 else 128)
        doubts = np.zeros(len(rows)) if doubts is None else doubts[rows]
        parts = self.scaled.x[rows], self.scaled.y[rows], np.ones(len(rows), bool), doubts
        return Readings(*(pad(part, size) for part in parts))
