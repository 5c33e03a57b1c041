"""Boundaries on the unit cube, and the regions that posterior draws of them make."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxphase.boundary.location import Posterior
from jaxphase.boundary.tracing import namespace

DRAWS = 128
LEVELS = (np.arange(DRAWS, dtype=np.float32) + 0.5) / DRAWS  # exact, so they serve either precision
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
    name: str | None = None  # jump, kink, peak or dip, where the search tells them apart
    ends: np.ndarray | None = None  # (2, 3): the onset and the end, each with its 90% interval

    @property
    def location(self) -> float:
        return float(self.posterior.location)

    @property
    def probability(self) -> float:
        return float(self.posterior.probability)

    def certain(self) -> "Interface":
        """The same interface, given that it exists."""
        return replace(self, posterior=self.posterior.with_odds(np.inf))

    def above(self, points: np.ndarray) -> np.ndarray:
        """Which points lie above the boundary's central estimate."""
        if self.normal is None:
            return points[:, self.column] > self.location
        return (points - self.pivot) @ self.normal > 0

    def drawn_above(self, points: np.ndarray) -> np.ndarray:
        """The same for each posterior draw: (DRAWS, points)."""
        if self.planes is not None:
            return self.planes[:, :-1] @ points.T > self.planes[:, -1:]
        xp = namespace(points)
        below = xp.pad(xp.cumsum(self.posterior.mass, dtype=float), (1, 0))
        return points[:, self.column] > xp.interp(LEVELS, below, self.posterior.edges)[:, None]


def sides(interfaces: list[Interface], points: np.ndarray, drawn: bool) -> np.ndarray:
    """BELOW, ABOVE or ABSENT for each (interface, draw, point).

    If not `drawn` there is one draw: the likelier-than-not interfaces, at their central estimates.
    """
    xp, shuffle = namespace(points), np.random.default_rng(0).permutation
    found: list[np.ndarray] = []
    for interface in interfaces:
        chance = interface.posterior.probability
        if drawn:
            # A chance near 0 or 1 is rounded, which spares the fit of a region that hardly counts.
            active = shuffle(LEVELS)[:, None] < xp.where(abs(chance - 0.5) > 0.47, xp.round(chance), chance)
            above = interface.drawn_above(points)[shuffle(DRAWS)]
        else:
            active, above = chance > 0.5, interface.above(points)[None]
        if interface.parent:
            active = active & (found[interface.parent[0]] == interface.parent[1])
        found.append(xp.where(active, above, xp.int8(ABSENT)))
    return xp.asarray(found, np.int8).reshape(len(interfaces), DRAWS if drawn else 1, len(points))


def regions(interfaces: list[Interface], points: Float[Any, "m d"], drawn: bool) -> np.ndarray:
    """A code for each (draw, point), equal for points on the same side of every interface."""
    code = np.zeros((DRAWS if drawn else 1, len(points)), np.int32)
    for side in sides(interfaces, points, drawn):
        code = 3 * code + side
    return code
