"""Invariant reactions, as kinks in the potentials of a plateau that is followed through temperature.

The slope of a tie-line's exchange potential with T is the difference of its phases' entropies over its length
(Clausius-Clapeyron), so it jumps when one phase replaces another, even where little of the alloy reacts.
"""

import numpy as np

from jaxphase.labelling.graph import Links
from jaxphase.labelling.states import Tangents

# The least jump that is a reaction, as an entropy in units of R from one end of the tie-line to the other.
_LATENT = 0.03
# A bend may differ from those around it by these multiples of them: more at a tip, where bends grow fast.
_INSIDE, _TIP = 1.0, 8.0
# With no bends to compare, the phases' entropies are taken to differ by up to this many R.
_ENTROPY = 2.0
# A neighbour shares a kink if it has more than this part of it.
_SHARED = 0.2


@np.errstate(all="ignore")
def find_reactions(t: Tangents, temperature: np.ndarray, plateau: np.ndarray, chain: Links) -> np.ndarray:
    """Whether a reaction lies in each link of `chain`, which leads from a `plateau` to the next above."""
    if not len(chain.a):
        return np.zeros(0, bool)
    rows, ends = np.unique(np.append(chain.a, chain.b), return_inverse=True)
    lower, upper = ends.reshape(2, -1)
    alike = ((t.fractions[chain.a] > 0) == (t.fractions[chain.b] > 0)).all(1)
    alike &= (t.sheet[chain.a] >= 0) & (t.sheet[chain.b] >= 0)
    # One more entry, at -1, stands for a missing plateau.
    rows, (above, below) = np.append(rows, rows[0]), np.full((2, len(rows) + 1), -1)
    above[lower[alike]], below[upper[alike]] = upper[alike], lower[alike]
    spread, kelvin = _spread(t.fractions, plateau, plateau[rows]), temperature[rows]

    def overlap(u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return np.einsum("pi,pij,pj->p", u, spread, v)

    def size(v: np.ndarray) -> np.ndarray:
        return np.sqrt(abs(overlap(v, v)))

    mean = t.potentials[rows].sum(1) / t.elements[rows]
    exchange = (t.potentials[rows] - mean[:, None]) * kelvin[:, None]
    step = np.where((above >= 0) & (below >= 0), (kelvin[above] - kelvin[below]) / 2, np.nan)
    bend = (exchange[above] - 2 * exchange + exchange[below]) / step[:, None]

    # A kink shows in two bends, so the median of five is that of the smooth curve. An end looks further in.
    here = np.arange(len(rows))
    window = bend[np.array([below[below], below, here, above, above[above]])]
    further = bend[np.array([below[below[below]], above[above[above]]])]
    window = np.sort(np.concatenate([window, np.where(np.isnan(window).any(0), further, np.nan)]), axis=0)
    number = np.isfinite(window[..., 0]).sum(0)
    low, high = window[(number - 1) // 2, here], window[number // 2, here]
    typical = np.where(number[:, None] >= 3, np.where((size(low) < size(high))[:, None], low, high), 0)

    # A short chain may bend as much as the movement of its ends explains.
    length = np.sqrt(np.einsum("pii->p", spread) / 2)
    spacing = length / np.bincount(plateau)[plateau[rows]] ** (1 / (t.elements[rows] - 1))
    drift = np.maximum(abs(length[above] - length), abs(length[below] - length)) + spacing
    tip = np.isnan(step[above]) | np.isnan(step[below])
    allowed = np.where(
        number >= 3, np.where(tip, _TIP, _INSIDE) * size(typical), _ENTROPY * (1 + 1 / length) * drift
    )
    spike = bend - typical
    kinked = size(spike) > _LATENT + allowed + 10 * t.noise[rows] * kelvin / step

    # The kink lies on the side whose bend shares it, or else on each side that has no bend to tell.
    down, up = (
        np.nan_to_num(overlap(spike, spike[side]) / overlap(spike, spike), nan=_SHARED)
        for side in (below, above)
    )
    return alike & ((kinked & (up >= down))[lower] | (kinked & (down >= up))[upper])


def _spread(fractions: np.ndarray, plateau: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """12 times the covariance of the compositions in each `chosen` plateau: a tie-line's length, squared."""
    rows = np.flatnonzero(np.isin(plateau, chosen))
    names, which, sizes = np.unique(plateau[rows], return_inverse=True, return_counts=True)
    offsets = [x - (np.bincount(which, x) / sizes)[which] for x in fractions[rows].T]
    moments = np.array([[np.bincount(which, u * v) for u in offsets] for v in offsets])
    return (12 * moments / sizes).T[names.searchsorted(chosen)]
