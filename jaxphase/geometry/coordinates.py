"""Coordinates in which a diagram's distances are measured and its classifiers work."""

import numpy as np
from scipy.linalg import helmert

from jaxphase.errors import InputError
from jaxphase.geometry.space import Space

# Log-ratios do not exist on the simplex's edges; half of the usual grid step is added to each fraction.
ZERO_REPLACEMENT = 0.005


def spans(space: Space, points: np.ndarray) -> np.ndarray:
    """The range that `points` cover in each column, never zero.

    A component that hardly varies gets a tenth of the widest one's range, so that weighing error in a
    nominally fixed component does not become an axis.
    """
    span = np.array([np.ptp(column) for column in points.T])
    parts = len(space.components)
    span[:parts] = np.maximum(span[:parts], 0.1 * span[:parts].max(initial=0))
    return np.where(span > 0, span, 1.0)


def equilateral(space: Space, points: np.ndarray) -> np.ndarray:
    """Positions with the simplex regular and of unit edge, and each condition's range of unit length."""
    parts = len(space.components)
    return np.hstack([points[:, :parts] / 2**0.5, points[:, parts:] / spans(space, points)[parts:]])


def alr(fractions: np.ndarray) -> np.ndarray:
    """Additive log-ratios log(x_i / x_last), (points, components - 1)."""
    logs = np.log(fractions + ZERO_REPLACEMENT)
    return logs[:, :-1] - logs[:, -1:]


def ilr(fractions: np.ndarray) -> np.ndarray:
    """Isometric log-ratios in the Helmert basis, (points, components - 1)."""
    return np.log(fractions + ZERO_REPLACEMENT) @ helmert(fractions.shape[1]).T


def independent(space: Space, points: np.ndarray, coordinates: str = "fractions") -> np.ndarray:
    """All but one fraction, or their "alr" or "ilr" log-ratios, then the conditions."""
    transforms = {"fractions": lambda fractions: fractions[:, :-1], "alr": alr, "ilr": ilr}
    if coordinates not in transforms:
        raise InputError(f"unknown coordinates {coordinates!r}; use {', '.join(transforms)}")
    parts = len(space.components)
    if not parts:
        return points
    return np.hstack([transforms[coordinates](points[:, :parts]), points[:, parts:]])
