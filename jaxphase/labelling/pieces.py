"""The parts of fields that potential space shows at each temperature, however thin they are on the grid."""

from typing import NamedTuple

import numpy as np

from jaxphase.labelling.curves import trace_curves
from jaxphase.labelling.graph import Links
from jaxphase.labelling.grid import Grid
from jaxphase.labelling.states import CLEAR, Tangents, find_states, spans, touching


class Pieces(NamedTuple):
    """Each point's `piece` of a field, and its number of phases.

    A piece is a plateau of equal potentials, a `traced` curve, or one point. Noise hides whether a `blurred`
    point lies on a curve.
    """

    piece: np.ndarray
    counts: np.ndarray
    traced: np.ndarray
    blurred: np.ndarray


def find_pieces(grid: Grid, t: Tangents, counts: np.ndarray, around: np.ndarray) -> Pieces:
    """Correct the `counts` from the rank, and group the points.

    `around` (steps, points) holds the neighbours along each isothermal step, then along the opposite steps.
    """
    size, valid = len(counts), (t.sheet >= 0) & (t.elements > 1)
    step, point = np.nonzero(around[: len(around) // 2] >= 0)
    links = Links(point, around[step, point], np.ones(len(point)))
    links = links[valid[links.a] & (t.sheet[links.a] == t.sheet[links.b])]

    def in_state(flags: np.ndarray) -> np.ndarray:
        return np.bincount(state, flags, size)[state] > 0

    def beside(flags: np.ndarray) -> np.ndarray:
        return np.bincount(np.append(links.a[flags[links.b]], links.b[flags[links.a]]), minlength=size) > 0

    state = find_states(t, np.flatnonzero(valid))
    span, full = spans(grid, state), valid & (counts == t.elements)
    # Rounding can make the potentials of a soft field equal too, but only those of a few points.
    trusted = (t.noise < CLEAR * t.scatter) | in_state(full) | (np.bincount(state)[state] >= 2 * t.elements)
    plateau = valid & (span == t.elements - 1) & trusted
    full |= plateau
    borders = links[(full[links.a] | full[links.b]) & (state[links.a] != state[links.b])]
    shared = touching(t, borders)
    compound = full & (np.bincount(shared.a, minlength=size) > 0)
    edges = _edges(shared[plateau[shared.b] & (t.elements[shared.a] > 2)], state, plateau)
    counts = np.where(full, t.elements, counts) - compound
    if compound.any():
        plateau, state = plateau & ~compound, find_states(t, np.flatnonzero(valid & ~compound))
    piece = np.where(plateau, state, np.arange(size))
    piece[edges.a], counts[edges.a], compound[edges.a] = edges.b, t.elements[edges.a] - 1, True

    likely, blurred = counts >= t.elements - 1, np.zeros(size, bool)
    # The rank misses thin fields. With more elements, the fields beside a curve would crowd it out.
    possible = in_state(likely | (beside(likely) & (t.elements == 3)))
    around = np.where(possible[around] | (t.elements == 3), around, -1)
    tested = valid & (t.elements > 2) & possible & ~plateau & ~in_state(compound)
    if not len(rows := np.flatnonzero(tested)):
        return Pieces(piece, counts, tested, blurred)
    curves = trace_curves(t, rows, state, around, likely, plateau)
    curve = np.full(size, -1)
    curve[rows], blurred[rows] = curves.piece, curves.blurred
    # A row of points with one plane is a tie-line if it lies on a curve, and else a thin tie-triangle.
    thin = tested & (span == t.elements - 2) & ~in_state(blurred | (curve >= 0))
    ends = curves.ends[~(thin | full)[rows[curves.ends.a]]]
    curve[rows[ends.a]] = curves.piece[ends.b]
    curve = np.where(curve >= 0, curve, curve[state])
    traced = curve >= 0
    counts = np.select([traced, thin & (t.elements == 3)], [t.elements - 1, t.elements], counts)
    # A point between a curve and a field with fewer phases, and not on the curve, is in that field.
    off = tested & ~traced & ~blurred & (counts == t.elements - 1)
    counts -= off & beside(traced) & beside(counts == t.elements - 2)
    return Pieces(np.select([traced, thin], [size + curve, state], piece), counts, traced, blurred)


def _edges(shared: Links, state: np.ndarray, plateau: np.ndarray) -> Links:
    """From each point on the planes of two plateaus to the first such point: a tie-line between compounds."""
    points, which = np.unique(shared.a, return_inverse=True)
    low = np.where(plateau[points], state[points], len(state))
    high = np.where(plateau[points], state[points], -1)
    np.minimum.at(low, which, state[shared.b])
    np.maximum.at(high, which, state[shared.b])
    points, keys = points[low < high], (low * len(state) + high)[low < high]
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return Links(points, points[first][which], np.ones(len(points)))
