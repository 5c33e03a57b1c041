"""The default labelling: regions with one number of phases, in which the potentials are smooth."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jaxphase.labelling.faces import judge_faces
from jaxphase.labelling.graph import Links, absorb, agglomerate, components
from jaxphase.labelling.grid import Grid
from jaxphase.labelling.pieces import Pieces, find_pieces
from jaxphase.labelling.rank import count_from_derivatives, count_phases
from jaxphase.labelling.reactions import find_reactions
from jaxphase.labelling.references import smooth_references
from jaxphase.labelling.seams import EQUAL, SEAM, SMOOTH, TWO_SIDED, judge_derivatives, judge_steps
from jaxphase.labelling.states import Tangents, find_tangents
from jaxphase.labelling.tie_lines import follow_plateaus

SMALLEST = 3
"""A region with fewer points is shared among its neighbours."""

# Sharp bends within one field cut off slivers. Below this share of the grid, weak seams are overlooked.
_SLIVER, _LENIENCE = 0.003, 1.0

_Judge = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Segmentation(NamedTuple):
    """Each point's region, and the number of phases found at the point itself (0 if it cannot be told)."""

    region: np.ndarray
    counts: np.ndarray


def regions_from_potentials(
    grid: Grid,
    potentials: np.ndarray,
    fractions: np.ndarray,
    temperature: np.ndarray,
    noise: np.ndarray | float = 0.0,
) -> Segmentation:
    """Regions from `potentials` (points, elements): mu / RT or ln a, NaN where unknown or absent.

    `fractions` (points, elements) are molar, and `noise` is the rounding of each point's potentials.
    """
    noise = np.broadcast_to(noise, len(fractions))
    state = grid.padded(potentials, np.nan), grid.padded(fractions, 0), grid.padded(noise, 0)
    counts = np.asarray(count_phases(*state, grid.padded(grid.cells(), -1, axis=-1)))[: len(fractions)]
    ahead, behind = grid.neighbours(grid.steps()), grid.neighbours(-grid.steps())
    full, isothermal = _is_full(counts, fractions), len(ahead) - grid.thermal
    flat = np.flatnonzero(full & (ahead[0] >= 0) & full[ahead[0]])
    tangents = find_tangents(grid, potentials, fractions, noise, Links(flat, ahead[0, flat], full[flat]))
    pieces = find_pieces(grid, tangents, counts, np.concatenate([ahead[:isothermal], behind[:isothermal]]))
    counts, full = pieces.counts, _is_full(pieces.counts, fractions)
    if grid.thermal:
        smooth = smooth_references(grid, potentials, temperature, counts == 1)
        state = grid.padded(smooth, np.nan), *state[1:]
        tangents = replace(tangents, potentials=np.where(np.isfinite(smooth), smooth, 0))

    def judge(ahead: np.ndarray, behind: np.ndarray) -> np.ndarray:
        lines = grid.padded(ahead, -1, axis=-1), grid.padded(behind, -1, axis=-1)
        return np.asarray(judge_steps(*state, grid.padded(temperature, 1), grid.padded(counts, 0), *lines))

    links, heating = _judge_links(grid, ahead, behind, judge)
    region = _merged(pieces.piece, _level(links, full))
    links = _overrule(tangents, pieces._replace(piece=region), links)
    if grid.thermal:
        chain = follow_plateaus(grid, region, full, links[heating])
        reacts = find_reactions(tangents, temperature, region, chain)
        region = _merged(region, chain[_is_smooth(chain, ahead, judge) & ~reacts])
        # One phase with no latent heat on either side stays itself. This holds a thin field together.
        single = (counts[links.a] == 1) & (counts[links.b] == 1)
        region = _merged(region, links[heating & single & (links.vote >= TWO_SIDED)])
    # A pure element's activity is 1 through all its transformations, so it must not hold regions together.
    pure = tangents.elements == 1
    return Segmentation(_join(links, counts, full, region, pieces.traced | pure, pure), counts)


def regions_from_derivatives(grid: Grid, derivatives: np.ndarray, fractions: np.ndarray) -> Segmentation:
    """Regions from ready da_i/dx_j, as (points, elements, independent compositions)."""
    counts = np.asarray(count_from_derivatives(derivatives, fractions))
    full, level = _is_full(counts, fractions), grid.sites[:, -1] * grid.thermal

    def judge(ahead: np.ndarray, behind: np.ndarray) -> np.ndarray:
        votes = judge_derivatives(derivatives.reshape(len(counts), -1), counts, ahead, behind)
        return np.where(full & full[ahead] & (level == level[ahead]), EQUAL, np.nan_to_num(votes))

    ahead, behind = grid.neighbours(grid.steps()), grid.neighbours(-grid.steps())
    links, heating = _judge_links(grid, ahead, behind, judge)
    region = components(len(counts), _level(links, full))
    if grid.thermal:
        chain = follow_plateaus(grid, region, full, links[heating])
        region = _merged(region, chain[_is_smooth(chain, ahead, judge)])
    none = np.zeros_like(full)
    return Segmentation(_join(links, counts, full, region, none, none), counts)


def _judge_links(
    grid: Grid, ahead: np.ndarray, behind: np.ndarray, judge: _Judge
) -> tuple[Links, np.ndarray]:
    """The steps of the grid with their votes, and which of them are along T."""
    step, point = np.nonzero(ahead >= 0)
    links = Links(point.astype(np.int32), ahead[step, point], judge(ahead, behind)[step, point])
    return links, (step == len(ahead) - 1) & grid.thermal


def _level(links: Links, full: np.ndarray) -> Links:
    """The links within a plateau."""
    return links[(links.vote == EQUAL) & full[links.a] & full[links.b]]


def _is_smooth(chain: Links, ahead: np.ndarray, judge: _Judge) -> np.ndarray:
    """Whether each link of a `chain` of plateaus has a vote in favour."""
    up, down = np.full((2, *ahead.shape), -1, ahead.dtype)
    up[0, chain.a], down[0, chain.b] = chain.b, chain.a
    return judge(up, down)[0, chain.a] > 0


def _overrule(tangents: Tangents, pieces: Pieces, links: Links) -> Links:
    """Where a curve has been traced, it decides which points belong to it, and the grid's steps do not."""
    a, b, (piece, _, traced, blurred) = links.a, links.b, pieces
    clear = traced | ~blurred
    decided = (tangents.sheet[a] == tangents.sheet[b]) & (traced[a] | traced[b]) & clear[a] & clear[b]
    links = Links(a, b, np.where(decided, np.where(piece[a] == piece[b], TWO_SIDED, SEAM), links.vote))
    return Links(a, b, judge_faces(tangents, pieces, links))


def _is_full(counts: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Where there are as many phases as elements, so that the potentials are constant at each temperature."""
    return (counts == (fractions > 0).sum(1)) & (counts > 1)


def _merged(region: np.ndarray, links: Links) -> np.ndarray:
    return components(region.max() + 1, Links(region[links.a], region[links.b], links.vote))[region]


def _join(
    links: Links,
    counts: np.ndarray,
    full: np.ndarray,
    region: np.ndarray,
    barred: np.ndarray,
    pure: np.ndarray,
) -> np.ndarray:
    """Grow each `region`. `barred` points join only by the sum of their region's votes."""
    alike = (counts[links.a] == counts[links.b]) & (counts[links.a] > 0)
    # Plateaus have been joined already, where they belong together.
    votes = np.where(full[links.a] & full[links.b], 0, np.minimum(links.vote, TWO_SIDED))
    voting = Links(links.a, links.b, votes)[alike & (votes != 0)]

    # A core point has no boundary beside it, so two cores that touch smoothly are in one field.
    core = ~full & ~barred
    for doubtful in (voting[voting.vote < 0], links[~alike]):
        core[doubtful.a] = core[doubtful.b] = False
    region = _merged(region, voting[core[voting.a] & core[voting.b] & (voting.vote >= SMOOTH)])
    region = agglomerate(region, voting)
    region = agglomerate(region, Links(voting.a, voting.b, voting.vote + _LENIENCE), _SLIVER * len(region))
    # A pure element goes with its solid solution, though that may be too thin to give more than weak votes.
    # One objection, as from a point that the solidus runs through, must not outweigh them all.
    alone = pure & (np.bincount(region, ~pure)[region] < SMALLEST)
    edge = voting[(alone[voting.a] & ~pure[voting.b]) | (alone[voting.b] & ~pure[voting.a])]
    region = agglomerate(region, Links(edge.a, edge.b, np.maximum(edge.vote, -_LENIENCE)))
    # A neck, such as the top of a miscibility gap, may be a single link, but one that is beyond doubt.
    doubts = Links(voting.a, voting.b, voting.vote < TWO_SIDED).between(region)
    region = components(region.max() + 1, doubts[doubts.vote == 0])[region]

    kept = (np.bincount(region)[region] >= SMALLEST) & (counts > 0)
    return absorb(region, kept, Links(links.a, links.b, 1 + 3 * alike + 2 * np.maximum(votes, 0)))
