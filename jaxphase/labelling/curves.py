"""Fields that are curves in potential space, such as the two-phase fields of a ternary section.

All points of such a field lie on one curve, so the curve is densely sampled even where the field is thinner
than a step of the grid. Tie-triangles are its kinks, and the smooth pieces between them are the fields.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from jaxphase.labelling.graph import Links, components, concatenate
from jaxphase.labelling.sights import Sight, look, miss
from jaxphase.labelling.states import CLEAR, Tangents, dot

_NEAREST = 8
# Planes this many RT apart are sparse, and a second one on either side is not asked for.
_SPARSE = 0.3
# Planes more than this many RT apart are not joined without witnesses.
_SHORT = 0.1
# A gap is judged from the points within this many times its length.
_WITNESSES = 4
# With four or more elements, fewer states than this may line up by chance in a field with fewer phases.
_FEWEST = 10


class Curves(NamedTuple):
    """Each row's `piece` of a curve, or -1, and the rows whose nearest planes are `blurred` by noise.

    `ends` lead from other rows to the piece on which their plane lies: they may be tie-triangles.
    """

    piece: np.ndarray
    ends: Links
    blurred: np.ndarray


@dataclass(frozen=True)
class _Survey:
    """The planes near each of `rows`. Points are numbered by their place in `rows`, and are -1 outside it."""

    t: Tangents
    rows: np.ndarray
    place: np.ndarray  # of each point of the grid
    others: np.ndarray  # (rows, candidates)
    sights: Sight  # of the others
    side: np.ndarray  # 0 for those in the direction of the nearest, else 1
    nearest: np.ndarray  # (4, rows) candidates: the first on each side, then the second
    stencil: Sight  # of those four
    smooth: np.ndarray  # two of the four agree
    sure: np.ndarray  # all four agree
    own: Sight  # one of those that agree

    def agrees(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Whether the plane of `b` lies on the curve of `a`, as far as noise allows to tell."""
        sight, noise = look(self.t, self.rows[a], self.rows[b]), self.t.noise[self.rows[a]]
        return (miss(sight, self.own.take(a), noise) < 1) | (sight.height <= CLEAR * noise)

    def witnessed(self, piece: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Whether `a` and all points near it in its `piece` agree on `b`.

        One point is not enough: if it consists almost wholly of the phase that two fields share, it cannot
        see the triangle between them.
        """
        near = np.column_stack([a, self.others[a]])
        link, column = np.nonzero((near >= 0) & self.smooth[near] & (piece[near] == piece[a, None]))
        near, gap = near[link, column], self.t.reach(self.rows[a], self.rows[b])
        close = self.t.reach(self.rows[near], self.rows[b[link]]) <= _WITNESSES * gap[link]
        return np.bincount(link[close], ~self.agrees(near[close], b[link[close]]), len(a)) == 0


def trace_curves(
    t: Tangents,
    rows: np.ndarray,
    state: np.ndarray,
    around: np.ndarray,
    likely: np.ndarray,
    kinks: np.ndarray,
) -> Curves:
    """The smooth pieces of curves among `rows`, which are in order and hold whole states.

    `around` (steps, points) holds each point's neighbours on the grid, or -1. Half of a piece must be
    `likely` points, and it does not run past the known `kinks`.
    """
    beside, own = around[:, rows].T, state[rows, None]
    beside = np.where((beside >= 0) & (t.sheet[beside] == t.sheet[own]), state[beside], own)
    states = np.flatnonzero(np.bincount(np.append(beside, own)))
    tree = KDTree(t.places(states))

    def closest(places: np.ndarray, count: int) -> np.ndarray:
        return np.append(states, -1)[tree.query(places, k=count)[1]]

    # The nearest states in potential space, then those beside each row, which reach past a cluster.
    near = closest(t.places(rows), _NEAREST + 1)[:, 1:]
    candidates = np.column_stack([np.where((near >= 0) & (t.sheet[near] == t.sheet[own]), near, own), beside])
    survey = _survey(t, rows, state, candidates)
    piece = _certain_pieces(survey, rows.searchsorted(state[rows]))
    gaps = _narrow(survey, piece, _find_gaps(survey, piece, kinks[candidates]), kinks, closest)
    piece = _close_gaps(survey, piece, gaps)
    several = np.bincount(piece, state[rows] == rows)[piece] >= np.where(t.elements[rows] > 3, _FEWEST, 2)
    hidden = (survey.sights.height <= CLEAR * t.noise[rows, None]) & (candidates != state[rows, None])
    blurred = hidden.sum(1) >= _NEAREST / 2
    vague = np.bincount(piece, blurred - 0.5)[piece] > 0
    piece = np.where(several & ~vague & (np.bincount(piece, likely[rows] - 0.5)[piece] >= 0), piece, -1)

    a = np.tile(np.arange(len(rows)), 2)
    ends = Links(survey.others[a, survey.nearest[:2].ravel()], a, -survey.stencil.reach[:2].ravel())
    ends = ends[(ends.a >= 0) & (piece[ends.a] < 0) & (piece[ends.b] >= 0) & survey.smooth[ends.b]]
    return Curves(piece, ends[survey.witnessed(piece, ends.b, ends.a)].best(), blurred | vague)


def _survey(t: Tangents, rows: np.ndarray, state: np.ndarray, candidates: np.ndarray) -> _Survey:
    each, noise, sights = np.arange(len(rows)), t.noise[rows], look(t, rows[:, None], candidates)
    height = np.where(sights.height > CLEAR * noise[:, None], sights.height, np.inf)
    side = (dot(sights.direction, sights.direction[each, height.argmin(1), None]) < 0).astype(np.int8)
    first = np.where(side == np.arange(2)[:, None, None], height, np.inf)
    # Two planes that almost coincide would agree whatever lay before them.
    choices = np.concatenate([first, np.where(first > 2 * first.min(2, keepdims=True), first, np.inf)])
    nearest = choices.argmin(2)
    stencil = sights.take(each, nearest)
    stencil.response[np.isinf(np.take_along_axis(choices, nearest[..., None], 2)[..., 0])] = np.nan

    across, ahead, behind = miss(stencil.take(np.array([0, 0, 1])), stencil.take(np.array([1, 2, 3])), noise)
    smooth = (ahead < 1) | (behind < 1) | ((across < 1) & (stencil.reach[:2].sum(0) > _SPARSE))
    # Some point of a tie-triangle may pass by chance, but not most.
    smooth &= np.bincount(state[rows], smooth - 0.5)[state[rows]] > 0
    sure = smooth & (across < 1) & (ahead < 1) & (behind < 1)
    own = stencil.take(np.where((across < 1) | (ahead <= behind), 0, 1), each)
    place = np.full(len(state), -1)
    place[rows] = each
    return _Survey(t, rows, place, place[candidates], sights, side, nearest, stencil, smooth, sure, own)


def _certain_pieces(s: _Survey, state: np.ndarray) -> np.ndarray:
    """Join points with the same plane, and those that lie within each other's smooth stretch of curve."""
    a = np.tile(np.arange(len(s.rows)), 4)
    links = Links(a, s.others[a, s.nearest.ravel()], s.stencil.reach.ravel())
    links = links[(links.b >= 0) & s.sure[links.a] & s.sure[links.b] & (links.vote < _SHORT)]
    back = look(s.t, s.rows[links.b], s.rows[links.a])
    side = dot(back.direction, s.stencil.direction[0, links.b]) < 0
    links = links[
        (back.reach <= s.stencil.reach[2 + side, links.b])
        & (miss(back, s.own.take(links.b), s.t.noise[s.rows[links.b]]) < 1)
    ]
    same = np.flatnonzero(s.smooth)
    a, b = np.append(links.a, same), np.append(links.b, state[same])
    return components(len(s.rows), Links(a, b, np.ones(len(a))))


def _find_gaps(s: _Survey, piece: np.ndarray, kinks: np.ndarray) -> Links:
    """Links from the end of each piece to others. They vote 0 if one of the `kinks` comes first, else 1."""
    each, known = np.arange(len(piece)), np.isfinite(s.stencil.response[:2])
    first = s.others[each, s.nearest[:2]]
    inside = known & (first >= 0) & (piece[first] == piece)
    a, column = np.nonzero(
        ~inside[s.side, each[:, None]]
        & s.smooth[:, None]
        & (s.others >= 0)
        & (np.bincount(piece, s.smooth)[piece] > 0)[s.others]
        & (s.sights.height > CLEAR * s.t.noise[s.rows, None])
    )
    blocked = (known & kinks[each, s.nearest[:2]])[s.side[a, column], a]
    return Links(a, s.others[a, column], 1 - blocked)


def _shortest(s: _Survey, piece: np.ndarray, gaps: Links) -> Links:
    """The shortest of the `gaps` between each two pieces."""
    gaps = gaps[piece[gaps.a] != piece[gaps.b]]
    gaps = gaps[np.argsort(s.t.reach(s.rows[gaps.a], s.rows[gaps.b]), kind="stable")]
    low, high = np.sort([piece[gaps.a], piece[gaps.b]], axis=0).astype(np.int64)
    return gaps[np.unique(low * len(piece) + high, return_index=True)[1]]


def _narrow(
    s: _Survey,
    piece: np.ndarray,
    gaps: Links,
    kinks: np.ndarray,
    closest: Callable[[np.ndarray, int], np.ndarray],
) -> Links:
    """Split `gaps` at the states that they leap over. A long gap is judged leniently, and can hide a kink."""
    done = []
    while len((gaps := _shortest(s, piece, gaps)).a):
        a, b = s.rows[gaps.a], s.rows[gaps.b]
        middle = closest((s.t.places(a) + s.t.places(b)) / 2, 1)
        between = np.maximum(s.t.reach(a, middle), s.t.reach(middle, b)) < 0.9 * s.t.reach(a, b)
        on_curve = [
            miss(look(s.t, s.rows[end], middle), s.own.take(end), s.t.noise[s.rows[end]]) < 1
            for end in (gaps.a, gaps.b)
        ]
        between &= np.any(on_curve, 0) & (gaps.vote > 0)
        inner = s.place[middle]
        split = between & (inner >= 0) & s.smooth[inner]
        done.append(Links(gaps.a, gaps.b, gaps.vote * ~(between & kinks[middle]))[~split])
        ends = np.append(gaps.a[split], gaps.b[split])
        gaps = Links(ends, np.tile(inner[split], 2), np.ones(len(ends)))
    return concatenate([gaps, *done])


def _close_gaps(s: _Survey, piece: np.ndarray, gaps: Links) -> np.ndarray:
    """Join pieces across the shortest gap between them, if it is open and no witness objects."""
    while True:
        gaps = _shortest(s, piece, gaps)
        tried = gaps[gaps.vote > 0]
        agreed = s.witnessed(piece, np.append(tried.a, tried.b), np.append(tried.b, tried.a))
        tried = tried[agreed.reshape(2, -1).all(0)]
        if not len(tried.a):
            return piece
        # A piece joins one larger piece in each round, so that it brings witnesses to its next gap.
        a, b, sizes = piece[tried.a], piece[tried.b], np.bincount(piece)
        rank = sizes + np.random.default_rng(0).random(len(sizes))
        lengths, rising = s.t.reach(s.rows[tried.a], s.rows[tried.b]), rank[a] < rank[b]
        joins = Links(np.where(rising, a, b), np.where(rising, b, a), -lengths).best()
        piece = components(len(sizes), joins[~np.isin(joins.b, joins.a)])[piece]
