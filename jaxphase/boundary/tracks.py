"""Follow each transition from one curve to the next, so that the fields between them get one name each."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from jaxphase.boundary.from_samples import Boundary

OTHER_KIND = 0.15  # the cost of a change of kind along a track, beside a shift over the whole range


def follow(curves: Sequence[Sequence[Boundary]], places: np.ndarray) -> list[tuple[int, ...]]:
    """For each curve, the track of each of its boundaries, counted in order of rising location.

    Boundaries are sorted. `places`, (curves, columns), says which
    curves are neighbours. One with the most boundaries sets the tracks, and each other curve is matched to
    the nearest that is done.
    """
    tracks: list[tuple[int, ...]] = [()] * len(curves)
    span = np.ptp([one.location for curve in curves for one in curve] or [0]) or 1
    apart = np.linalg.norm((places[:, None] - places) / (np.ptp(places, axis=0) + 1e-300), axis=-1)
    sizes = np.array([len(curve) for curve in curves])
    first, waiting = int(sizes.argmax()), set(range(len(curves)))
    # Each curve keeps the latest sighting of every track, its own or its neighbour's.
    seen = {first: dict(enumerate(curves[first]))}
    nearest, distance = np.full(len(curves), first), apart[first].copy()
    while waiting:
        own = min(waiting, key=lambda index: (sizes[index] < sizes[first], distance[index]))
        last = seen[int(nearest[own])]
        costs = {
            chosen: sum(
                abs(one.location - last[track].location) / span + OTHER_KIND * (one.kind != last[track].kind)
                for one, track in zip(curves[own], chosen, strict=True)
            )
            for chosen in combinations(sorted(last), len(curves[own]))
        }
        tracks[own] = min(costs, key=costs.__getitem__)
        seen[own] = last | dict(zip(tracks[own], curves[own], strict=True))
        waiting.remove(own)
        nearest, distance = np.where(apart[own] < distance, own, nearest), np.minimum(apart[own], distance)
    return tracks
