"""The simplest line that passes between the grid points on its two sides."""

import numpy as np
from scipy.linalg import solveh_banded


def along(line: np.ndarray) -> np.ndarray:
    """The distance from the start to each vertex."""
    return np.append(0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())


def resample(line: np.ndarray, known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(wanted, known, column) for column in line.T])


def _whittaker(line: np.ndarray, stiffness: float) -> np.ndarray:
    """The z that minimises |z - line|² + stiffness |third differences of z|², so parabolas cost nothing."""
    count, stencil = len(line), (-1, 3, -3, 1)
    bands = np.zeros((4, count))
    for i, first in enumerate(stencil):
        for j, second in enumerate(stencil[i:]):
            bands[j, i : count - 3 + i] += stiffness * first * second
    bands[0] += 1
    return solveh_banded(bands, line, lower=True, check_finite=False)


def _passes(places: np.ndarray, gates: np.ndarray, fitted: np.ndarray, tangent: np.ndarray) -> bool:
    normal = tangent[:, ::-1] * [1, -1] / np.maximum(np.linalg.norm(tangent, axis=1, keepdims=True), 1e-12)
    room = np.abs((gates * normal).sum(1)) + 0.25 * np.linalg.norm(gates, axis=1)
    # Beside a junction, the grid says little about where a line runs.
    room[[0, -1]] *= 1.5
    return bool((np.abs(((places - fitted) * normal).sum(1)) <= room).all())


def projected(places: np.ndarray) -> np.ndarray:
    """Onto the straight line that fits them best."""
    centred = places - places.mean(0)
    direction = np.linalg.eigh(centred.T @ centred)[1][:, 1]
    return places.mean(0) + np.outer(centred @ direction, direction)


def _straight(places: np.ndarray, gates: np.ndarray) -> np.ndarray | None:
    fitted = projected(places)
    return fitted[[0, -1]] if _passes(places, gates, fitted, fitted[-1:] - fitted[0]) else None


def corner(places: np.ndarray, gates: np.ndarray) -> int | None:
    """The vertex at which the line is two straight legs that meet at a clear angle, if it is."""
    if len(places) < 10 or _straight(places, gates) is not None:
        return None
    chord = places[-1] - places[0]
    at = int(np.abs((places - places[0]) @ [chord[1], -chord[0]]).argmax())
    if not 3 < at < len(places) - 4:
        return None
    one, other = (_straight(places[own], gates[own]) for own in (slice(at - 1), slice(at + 2, None)))
    if one is None or other is None:
        return None
    a, b = one[1] - one[0], other[1] - other[0]
    return at if a @ b < 0.7 * np.linalg.norm(a) * np.linalg.norm(b) else None


def smooth(places: np.ndarray, gates: np.ndarray, closed: bool = False) -> np.ndarray:
    """A straight line if one will do, and else the stiffest curve that does.

    The line must pass each of the (n, 2) `places` within about its vector in `gates`, to either side.
    """
    if len(places) < 3:
        return places
    if not closed and (line := _straight(places, gates)) is not None:
        return line
    # Along a staircase, the distance is measured without its steps.
    inner = (places[:-2] + 2 * places[1:-1] + places[2:]) / 4
    distance = along(np.vstack([places[0], inner, places[-1]]))
    count = min(2 * len(places) + 8, 240)
    even = np.linspace(0, distance[-1], count)
    raw = curve = resample(places, distance, even)
    for reach in count / 3 * 0.6 ** np.arange(9):
        if closed:
            if reach > count / 10:
                continue
            curve = _whittaker(np.tile(raw[:-1], (3, 1)), reach**6)[count - 1 : 2 * count - 1]
            curve[-1] = curve[0]
        else:
            curve = _whittaker(raw, reach**6)
        fitted = resample(np.hstack([curve, np.gradient(curve, axis=0)]), even, distance)
        if reach < 2 or _passes(places, gates, fitted[:, :2], fitted[:, 2:]):
            break
    return curve
