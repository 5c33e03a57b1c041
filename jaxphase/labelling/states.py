"""Tangent planes of the Gibbs energy, and the points that share one."""

from dataclasses import dataclass

import numpy as np

from jaxphase.labelling.graph import Links
from jaxphase.labelling.grid import Grid
from jaxphase.labelling.rank import FLAT

CLEAR = 10
"""A difference is measured only if it is this many times the noise."""

# No solver's potentials are trusted beyond this share of RT.
_PRECISION = 1e-8
# Fractions this close to an even spacing were rounded from it.
_ROUNDED = 1e-4


@dataclass(frozen=True)
class Tangents:
    """The tangent plane at each point: G / RT = `fractions` . `potentials`, to within `noise`.

    `potentials` are 0 for absent elements, and `elements` counts the others. Planes are compared within a
    `sheet`: one temperature and one set of elements. It is -1 where a potential is missing, or where
    tie-lines leave the grid. `scatter` is the solver's part of the noise.
    """

    potentials: np.ndarray
    fractions: np.ndarray
    elements: np.ndarray
    sheet: np.ndarray
    noise: np.ndarray
    scatter: float

    def height(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """How far G at `a` lies above the plane of `b`: 0 if the two coexist, and never less."""
        return dot(self.fractions[a], self.potentials[a] - self.potentials[b])

    def reach(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The largest difference between a potential of `a` and that of `b`."""
        return largest(self.potentials[a] - self.potentials[b])

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Coordinates in potential space, with different sheets far apart."""
        return np.column_stack([self.potentials[rows], 1e3 * self.sheet[rows]])


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The sum of products along the last axis."""
    return np.einsum("...i,...i", a, b)


def largest(values: np.ndarray) -> np.ndarray:
    """The largest magnitude along the last axis, which is too short for `max` to be quick."""
    return np.abs(np.moveaxis(values, -1, 0), order="C").max(0)


def find_tangents(
    grid: Grid, potentials: np.ndarray, fractions: np.ndarray, rounding: np.ndarray, flat: Links
) -> Tangents:
    """The planes of `potentials` (mu / RT). Most `flat` pairs of points should have equal potentials."""
    present, known = fractions > 0, np.isfinite(potentials)
    level, elements = grid.sites[:, -1].astype(np.int64) * grid.thermal, present.sum(1)
    kinds = (level << present.shape[1]) + present @ (1 << np.arange(present.shape[1]))
    whole = (known == present).all(1) & (elements <= grid.dimension + 1)
    sheet = np.where(whole, np.unique(kinds, return_inverse=True)[1], -1)

    values = np.where(known, potentials, 0)
    changes = largest(values[flat.a] - values[flat.b])
    changes = changes[changes < FLAT]
    scatter = max(float(np.median(changes)) if len(changes) else 0, _PRECISION)

    sites = np.column_stack([grid.sites[:, : grid.dimension], np.ones(len(level))])
    even = sites @ np.linalg.lstsq(sites.T @ sites, sites.T @ fractions)[0]
    if abs(even - fractions).max() < _ROUNDED:
        fractions = np.where(present & (even > 0), even, fractions)
    return Tangents(values, fractions, elements, sheet, np.maximum(rounding, scatter), scatter)


def find_states(t: Tangents, rows: np.ndarray) -> np.ndarray:
    """For each point, the first of `rows` with the same potentials, however far away, or else itself."""
    state = np.arange(len(t.sheet))
    if len(rows) < 2:
        return state
    # Equal potentials are next to each other when sorted along a direction that no system favours.
    order = rows[np.argsort(t.places(rows) @ np.sqrt(np.arange(t.fractions.shape[1] + 1) + np.pi))]
    a, b = order[:-1], order[1:]
    starts = np.flatnonzero(np.append(True, (t.reach(a, b) > 10 * t.scatter) | (t.sheet[a] != t.sheet[b])))
    state[order] = np.repeat(np.minimum.reduceat(order, starts), np.diff(starts, append=len(order)))
    return state


def spans(grid: Grid, state: np.ndarray) -> np.ndarray:
    """The dimension of the set of sites in each point's state, which has more phases than that."""
    rows = np.flatnonzero(state != np.arange(len(state)))
    span, group = np.zeros(len(state), int), state[rows]
    offsets = (grid.sites[rows] - grid.sites[group]).astype(np.int64)
    # Gaussian elimination in whole numbers, of all states at once.
    for axis in range(grid.dimension):
        pivot, chosen = np.zeros((len(state), offsets.shape[1]), np.int64), offsets[:, axis] != 0
        pivot[group[chosen]] = offsets[chosen]
        span += pivot[:, axis] != 0
        own = pivot[group]
        offsets = offsets * np.where(own[:, [axis]] == 0, 1, own[:, [axis]]) - own * offsets[:, [axis]]
    return span[state]


def touching(t: Tangents, links: Links) -> Links:
    """From each point that lies on a neighbour's quite different plane to that neighbour.

    Only a compound, or a mixture of compounds, has more than one tangent plane.
    """
    both = Links(np.append(links.a, links.b), np.append(links.b, links.a), np.tile(links.vote, 2))
    height, noise = t.height(both.a, both.b), t.noise[both.a]
    return both[(abs(height) < 3 * noise) & (np.roll(height, len(links.a)) > 30 * CLEAR * noise)]
