"""Where the lab's own samples contradict other people's, or a database's, the lab's stand."""

import numpy as np
lazy from scipy.spatial import KDTree

from jaxphase.geometry.coordinates import equilateral
from jaxphase.geometry.lattice import simplex_lattice
from jaxphase.samples.record import Samples

# In edges of the diagram: simplices that come this close overlap, and ends this far apart disagree.
TOUCH, DISAGREE = 0.01, 0.015


def _ends(samples: Samples) -> list[np.ndarray]:
    """The corners of each sample's tie-simplex, by name; or only its point, where one is not known."""
    found = []
    for point, phases in zip(samples.points, samples.phases_in_each(), strict=True):
        phases = sorted(phases, key=lambda phase: (phase.name, *np.nan_to_num(phase.composition)))
        corners = np.tile(point, (len(phases), 1))
        corners[:, : samples.axes.parts] = [phase.composition for phase in phases]
        found.append(point[None] if np.isnan(corners).any() else corners)
    return found


def standing(other: Samples, own: Samples) -> np.ndarray:
    """Which of the `other` samples no measured one of the lab's `own` overlaps and disagrees with."""
    own = own.take(own.measured)
    if not len(own):
        return np.ones(len(other), bool)
    corners = [*_ends(other), *_ends(own)]
    # The inner part of each simplex, since neighbouring fields share their borders.
    weights = {n: 0.15 / n + 0.85 * simplex_lattice(n, max(120 // n**2, 3)) for n in set(map(len, corners))}
    clouds = [weights[len(ends)] @ ends for ends in corners]
    owner = np.repeat(np.arange(len(clouds)), list(map(len, clouds)))
    places = equilateral(own.axes.space, np.vstack(clouds))
    theirs = owner < len(other)
    distance, nearest = KDTree(places[~theirs]).query(places[theirs], distance_upper_bound=TOUCH)
    close = np.isfinite(distance)
    stands = np.ones(len(other), bool)
    for i, j in set(zip(owner[theirs][close], owner[~theirs][nearest[close]], strict=True)):
        is_alike = other.labels[i] == own.labels[j - len(other)]
        if is_alike and len(corners[i]) == len(corners[j]) > 1:
            is_alike = np.abs(corners[i] - corners[j])[:, : own.axes.parts].max() < DISAGREE
        stands[i] &= is_alike
    return stands
