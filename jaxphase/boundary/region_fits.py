"""Fit and predict one region's surface, on padded buffers and with stray readings set aside."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Array

from jaxphase.boundary.series import doubt
from jaxphase.boundary.surface import Readings, SurfaceFit, fit_surface, predict_surface, prior_scales
from jaxphase.boundary.unit_cube import ScaledData
from jaxphase.runtime.padding import bucket, pad


@dataclass(frozen=True)
class Surfaces:
    """Call these within `float64()`. `rows` are positions in the data; `doubts` has one entry for each."""

    scaled: ScaledData
    seed: int

    @property
    def most(self) -> int:
        """How many rows are enough to learn scales from, or to search for a plane."""
        return 256 if len(self.scaled.y) <= 512 else 384

    def sample(self, rows: np.ndarray, most: int | None = None) -> np.ndarray:
        """At most `most` of the rows."""
        most = most or self.most
        return (
            rows if len(rows) <= most else np.sort(np.random.default_rng(self.seed).choice(rows, most, False))
        )

    def readings(self, rows: np.ndarray, doubts: np.ndarray) -> Readings:
        # Few sizes, because each is compiled.
        size = 32 if len(self.scaled.y) <= 32 else bucket(len(rows), 128)
        parts = self.scaled.x[rows], self.scaled.y[rows], np.ones(len(rows), bool), doubts
        return Readings(*(pad(part, size) for part in parts))  # type: ignore[arg-type]

    def fit(
        self,
        rows: np.ndarray,
        doubts: np.ndarray,
        start: np.ndarray | None = None,
        basis: np.ndarray | None = None,
    ) -> SurfaceFit:
        """`fit_surface`, with NumPy arrays of the rows' own length in the result."""
        data, columns = self.readings(rows, doubts), len(self.scaled.columns)
        basis = np.zeros((0, columns + 2)) if basis is None else basis
        start = prior_scales(columns)[0] if start is None else start
        scales, log_evidence, residual, spread = map(
            np.asarray, fit_surface(data, pad(basis, len(data.y)), start)
        )
        return SurfaceFit(scales, log_evidence, residual[: len(rows)], spread[: len(rows)])  # type: ignore[arg-type]

    def robust_fit(
        self,
        rows: np.ndarray,
        doubts: np.ndarray,
        start: np.ndarray | None = None,
        basis: np.ndarray | None = None,
    ) -> tuple[SurfaceFit, np.ndarray]:
        """Fit, doubt the readings that all the others fail to predict, and fit again until none is new."""
        for _ in range(3):
            found = self.fit(rows, doubts, start, basis)
            start, before, doubts = (
                np.asarray(found.scales),
                doubts,
                stray_doubts(found.residual, found.spread),
            )
            if np.array_equal(before > 4 * found.spread**2, doubts > 4 * found.spread**2):
                break
        return found, before

    def predict(self, scales: np.ndarray, data: Readings, at: np.ndarray) -> np.ndarray:
        """The means and the variances, (2, points)."""
        size = 512 if len(at) <= 1536 and len(data.y) <= 512 else 2048
        chunks = [at[start : start + size] for start in range(0, len(at), size)]
        return np.hstack([np.array(predict_surface(scales, data, pad(c, size)))[:, : len(c)] for c in chunks])


def stray_doubts(residual: Array | np.ndarray, spread: Array | np.ndarray) -> np.ndarray:
    """Extra variance from leave-one-out residuals. Strays inflate the noise, so the median rescales it."""
    usual = np.clip(np.median(np.abs(residual / spread)) / 0.6745, 0.5, 1) if len(residual) > 15 else 1
    return doubt(residual, 1.1 * usual * spread)
