"""The default labelling: regions with one number of phases, in which the potentials are smooth."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jaxphase.labelling.graph import Links, absorb, agglomerate, components
from jaxphase.labelling.grid import Grid
from jaxphase.labelling.rank import count_from_derivatives, count_phases
from jaxphase.labelling.references import smooth_references
from jaxphase.labelling.seams import EQUAL, SMOOTH, TWO_SIDED, judge_derivatives, judge_steps
from jaxphase.labelling.tie_lines import follow_plateaus

SMALLEST = 3
"""A region with fewer points is shared among its neighbours."""

# Sharp bends within one field cut off slivers. Below this share of the grid, weak seams are overlooked.
_SLIVER, _LENIENCE = 0.003, 1.0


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
    counts = np.asarray(count_phases(*state, grid.padded(grid.cells(), -1, axis=-1)))
    if grid.thermal:
        smooth = smooth_references(grid, potentials, temperature, counts[: len(fractions)] == 1)
        state = grid.padded(smooth, np.nan), *state[1:]

    def judge(ahead: np.ndarray, behind: np.ndarray) -> np.ndarray:
        lines = grid.padded(ahead, -1, axis=-1), grid.padded(behind, -1, axis=-1)
        return np.asarray(judge_steps(*state, grid.padded(temperature, 1), counts, *lines))

    return _segment(grid, fractions, counts[: len(fractions)], judge)


def regions_from_derivatives(grid: Grid, derivatives: np.ndarray, fractions: np.ndarray) -> Segmentation:
    """Regions from ready da_i/dx_j, as (points, elements, independent compositions)."""
    counts = np.asarray(count_from_derivatives(derivatives, fractions))
    full, level = _is_full(counts, fractions), grid.sites[:, -1] * grid.thermal

    def judge(ahead: np.ndarray, behind: np.ndarray) -> np.ndarray:
        votes = judge_derivatives(derivatives.reshape(len(counts), -1), counts, ahead, behind)
        return np.where(full & full[ahead] & (level == level[ahead]), EQUAL, np.nan_to_num(votes))

    return _segment(grid, fractions, counts, judge)


def _segment(
    grid: Grid,
    fractions: np.ndarray,
    counts: np.ndarray,
    judge: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> Segmentation:
    ahead, behind = grid.neighbours(grid.steps()), grid.neighbours(-grid.steps())
    step, point = np.nonzero(ahead >= 0)
    links = Links(point.astype(np.int32), ahead[step, point], judge(ahead, behind)[step, point])
    full = _is_full(counts, fractions)
    plateau = components(len(counts), links[(links.vote == EQUAL) & full[links.a] & full[links.b]])
    if grid.thermal:
        chain = follow_plateaus(grid, plateau, full, links[step == len(ahead) - 1])
        up, down = np.full((2, *ahead.shape), -1, ahead.dtype)
        up[0, chain.a], down[0, chain.b] = chain.b, chain.a
        plateau = _merged(plateau, chain[judge(up, down)[0, chain.a] > 0])
    return Segmentation(_join(links, counts, full, plateau), counts)


def _is_full(counts: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Where there are as many phases as elements, so that the potentials are constant at each temperature."""
    return (counts == (fractions > 0).sum(1)) & (counts > 1)


def _merged(region: np.ndarray, links: Links) -> np.ndarray:
    return components(region.max() + 1, Links(region[links.a], region[links.b], links.vote))[region]


def _join(links: Links, counts: np.ndarray, full: np.ndarray, region: np.ndarray) -> np.ndarray:
    alike = (counts[links.a] == counts[links.b]) & (counts[links.a] > 0)
    # Plateaus have been joined already, where they belong together.
    votes = np.where(full[links.a] & full[links.b], 0, np.minimum(links.vote, TWO_SIDED))
    voting = Links(links.a, links.b, votes)[alike & (votes != 0)]

    # A core point has no boundary beside it, so two cores that touch smoothly are in one field.
    core = ~full
    for doubtful in (voting[voting.vote < 0], links[~alike]):
        core[doubtful.a] = core[doubtful.b] = False
    region = _merged(region, voting[core[voting.a] & core[voting.b] & (voting.vote >= SMOOTH)])
    region = agglomerate(region, voting)
    region = agglomerate(region, Links(voting.a, voting.b, voting.vote + _LENIENCE), _SLIVER * len(region))
    # A neck, such as the top of a miscibility gap, may be a single link, but one that is beyond doubt.
    doubts = Links(voting.a, voting.b, voting.vote < TWO_SIDED).between(region)
    region = components(region.max() + 1, doubts[doubts.vote == 0])[region]

    kept = (np.bincount(region)[region] >= SMALLEST) & (counts > 0)
    return absorb(region, kept, Links(links.a, links.b, 1 + 3 * alike + 2 * np.maximum(votes, 0)))
