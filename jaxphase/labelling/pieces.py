"""The parts of fields that potential space shows at each temperature, however thin they are on the grid."""

from typing import NamedTuple

import numpy as np

from jaxphase.labelling.curves import trace_curves
from jaxphase.labelling.graph import Links
from jaxphase.labelling.grid import Grid
from jaxphase.labelling.states import CLEAR, Tangents, find_states, on_compounds, spans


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
    compound = full & on_compounds(t, borders)
    counts = np.where(full, t.elements, counts) - compound
    if compound.any():
        plateau, state = plateau & ~compound, find_states(t, np.flatnonzero(valid & ~compound))
    piece = np.where(plateau, state, np.arange(size))

    likely, blurred = counts >= t.elements - 1, np.zeros(size, bool)
    tested = valid & (t.elements > 2) & in_state(likely | beside(likely)) & ~plateau & ~compound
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
    counts = np.select([traced, thin], [t.elements - 1, t.elements], counts)
    # A point between a curve and a field with fewer phases, and not on the curve, is in that field.
    off = tested & ~traced & ~blurred & (counts == t.elements - 1)
    counts -= off & beside(traced) & beside(counts == t.elements - 2)
    return Pieces(np.select([traced, thin], [size + curve, state], piece), counts, traced, blurred)
