"""Which field inside the diagram continues a plateau on its face, such as a tie-line of a binary edge.

The potentials of that field tend to the plateau's as the last element's activity goes to zero.
"""

import numpy as np

from jaxphase.labelling.graph import Links
from jaxphase.labelling.pieces import Pieces
from jaxphase.labelling.seams import SEAM, TWO_SIDED
from jaxphase.labelling.states import CLEAR, Tangents, dot

# By Henry's law and Gibbs-Duhem, a solute lowers the others' potentials by its fraction, within this share.
_HENRY = 0.3
# An extrapolation is made from points this far apart in ln a. It may miss by these shares of its own bend
# and of its length.
_SPACING, _BEND, _LENGTH = 0.3, 0.7, 0.03


def judge_faces(t: Tangents, pieces: Pieces, links: Links) -> np.ndarray:
    """The votes of `links`, with those from a plateau to a point with one more element judged anew."""
    votes, inwards = links.vote.copy(), t.elements[links.b] > t.elements[links.a]
    inner, outer = np.where(inwards, links.b, links.a), np.where(inwards, links.a, links.b)
    # A step that cuts the corner between two faces passes through fields that neither end shows.
    corner = ((t.fractions > 0)[outer] & (t.fractions == 0)[inner]).any(1)
    votes[corner] = np.minimum(votes[corner], 0)
    plateau = (pieces.counts == t.elements) & (t.elements > 1) & (t.sheet >= 0)
    chosen = np.flatnonzero(
        plateau[outer] & ~corner & (t.elements[inner] == t.elements[outer] + 1) & (t.sheet[inner] >= 0)
    )
    inner, outer = inner[chosen], outer[chosen]
    solute, traced = ((t.fractions[inner] > 0) & (t.fractions[outer] == 0)).argmax(1), pieces.traced[inner]
    votes[chosen[_henry(t, inner, outer, solute) > 1]] = SEAM

    chosen, inner, outer, solute = chosen[traced], inner[traced], outer[traced], solute[traced]
    keys = pieces.piece[inner].astype(np.int64) * (pieces.piece.max() + 1) + pieces.piece[outer]
    _, first, pair = np.unique(keys, return_index=True, return_inverse=True)
    inner, outer, solute, misses = inner[first], outer[first], solute[first], np.zeros(len(first))
    for element in np.unique(solute):
        own = solute == element
        misses[own] = _extrapolate(t, pieces, inner[own], outer[own], element)
    # A curve leads to one plateau on each face, and a plateau that two curves lead to is left alone.
    tips = Links(pieces.piece[inner] * t.fractions.shape[1] + solute, np.arange(len(first)), -misses)
    good = np.isin(tips.b, tips.best().b) & (misses < 1)
    good &= np.bincount(pieces.piece[outer], misses < 1)[pieces.piece[outer]] == 1
    votes[chosen] = np.where(good[pair], TWO_SIDED, SEAM)
    return votes


def _fall(t: Tangents, inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    return (t.potentials[outer] - t.potentials[inner]) * (t.fractions[outer] > 0)


def _henry(t: Tangents, inner: np.ndarray, outer: np.ndarray, solute: np.ndarray | int) -> np.ndarray:
    return abs(dot(t.fractions[inner], _fall(t, inner, outer)) / t.fractions[inner, solute] - 1) / _HENRY


@np.errstate(all="ignore")
def _extrapolate(
    t: Tangents, pieces: Pieces, inner: np.ndarray, outer: np.ndarray, solute: int
) -> np.ndarray:
    """By how much the curve of each `inner` point misses its `outer` one, where 1 is the most allowed."""
    rows = np.flatnonzero(pieces.traced & np.isin(pieces.piece, pieces.piece[inner]))
    rows = rows[np.lexsort((t.potentials[rows, solute], pieces.piece[rows]))]
    activity = t.potentials[rows, solute]
    keys = pieces.piece[rows] * (np.ptp(activity) + 1) + activity
    places = [pieces.piece[rows].searchsorted(pieces.piece[inner])]
    for _ in range(2):
        places.append(np.minimum(keys.searchsorted(keys[places[-1]] + _SPACING), len(rows) - 1))
    points = rows[np.array(places)]
    logs, x = t.potentials[points, solute], t.fractions[points[0]]
    enough = (pieces.piece[points] == pieces.piece[inner]).all(0) & (np.diff(logs, axis=0) >= _SPACING).all(0)

    def size(change: np.ndarray) -> np.ndarray:
        return np.sqrt(dot(change**2, x))

    a, fall = np.exp(logs - logs[0])[..., None], _fall(t, points, outer)
    slopes = np.diff(fall, axis=0) / np.diff(a, axis=0)
    bend = (slopes[1] - slopes[0]) / (a[2] - 1) * a[1]
    allowed = _BEND * size(bend) + _LENGTH * size(fall[0]) + CLEAR * t.noise[inner]
    henry = _henry(t, points[0], outer, solute)
    misses = np.where(enough, np.maximum(size(fall[0] - slopes[0] + bend) / allowed, henry), 2 * henry)
    # The curve's most dilute point must be in the first row, or the curve ends elsewhere.
    return np.where(x[:, solute] < 1.5 * t.fractions[inner, solute], misses, np.inf)
