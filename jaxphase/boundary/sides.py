"""Boundaries on the unit cube, and the regions that posterior draws of them make."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from jaxphase.boundary.location import Posterior

DRAWS = 128
LEVELS = (np.arange(DRAWS) + 0.5) / DRAWS
BELOW, ABOVE, ABSENT = 0, 1, 2


@dataclass(frozen=True)
class Interface:
    """One boundary. Its `posterior` is over `column`, on the line through `pivot` if the boundary slopes."""

    column: int
    posterior: Posterior
    normal: np.ndarray | None = None  # None where it is square to `column`
    pivot: np.ndarray | None = None  # a point on the boundary
    planes: np.ndarray | None = None  # (DRAWS, columns + 1): draws of (n, c), where n . x = c
    parent: tuple[int, int] | None = None  # it parts only this side of this earlier interface

    @property
    def location(self) -> float:
        return float(self.posterior.location)

    @property
    def probability(self) -> float:
        return float(expit(self.posterior.log_odds))

    def certain(self) -> "Interface":
        """The same interface, given that it exists."""
        return replace(self, posterior=self.posterior._replace(log_odds=np.inf))  # type: ignore[arg-type]

    def above(self, points: np.ndarray) -> np.ndarray:
        """Which points lie above the boundary's central estimate."""
        if self.normal is None:
            return points[:, self.column] > self.location
        return (points - self.pivot) @ self.normal > 0

    def drawn_above(self, points: np.ndarray) -> np.ndarray:
        """The same for each posterior draw: (DRAWS, points)."""
        if self.planes is not None:
            return self.planes[:, :-1] @ points.T > self.planes[:, -1:]
        below = np.pad(np.cumsum(self.posterior.mass, dtype=float), (1, 0))
        return points[:, self.column] > np.interp(LEVELS, below, self.posterior.edges)[:, None]


def sides(interfaces: list[Interface], points: np.ndarray, drawn: bool) -> np.ndarray:
    """BELOW, ABOVE or ABSENT for each (interface, draw, point).

    If not `drawn` there is one draw: the likelier-than-not interfaces, at their central estimates.
    """
    found = np.full((len(interfaces), DRAWS if drawn else 1, len(points)), ABSENT, np.int8)
    shuffle = np.random.default_rng(0).permutation
    for i, interface in enumerate(interfaces):
        # A chance near 0 or 1 is rounded, which spares the fit of a region that hardly counts.
        chance = (
            round(interface.probability)
            if not drawn or abs(interface.probability - 0.5) > 0.47
            else interface.probability
        )
        active = (shuffle(LEVELS)[:, None] if drawn else 0.5) < chance
        if interface.parent:
            active = active & (found[interface.parent[0]] == interface.parent[1])
        above = shuffle(interface.drawn_above(points), axis=0) if drawn else interface.above(points)
        found[i] = np.where(active, above, ABSENT)
    return found


def regions(interfaces: list[Interface], points: np.ndarray, drawn: bool) -> np.ndarray:
    """A code for each (draw, point), equal for points on the same side of every interface."""
    code = np.zeros((DRAWS if drawn else 1, len(points)), np.int32)
    for side in sides(interfaces, points, drawn):
        code = 3 * code + side
    return code
