"""The search for states that lie below a tangent plane but between the samples."""

from collections.abc import Iterator
from math import inf

import numpy as np

from jaxphase.calphad.descent import descend
from jaxphase.calphad.solver import TOLERANCE
from jaxphase.calphad.surface import Surface
from jaxphase.calphad.trials import Group, Trials, gather

# Planes are taken in rounds: (planes so far, J/mol within which a phase's best known state is relaxed).
# Each round leaves better starts for the next, which can therefore pass over more phases.
_ROUNDS = ((12, inf), (150, 3000.0), (None, 1000.0))
# A phase can have several minima: the sides of a miscibility gap, or its orderings.
_BASINS = 4
_BASIN_MARGIN = 3000.0
# Both sides of a gap can lie nearest to one end member, so a basin is cut into shells by purity.
_SHELLS = (0.6, 0.75, 0.9)
_SHELL_MARGIN = 150.0
_STARTS = 300
_BATCH = 256


def find_lower(
    surface: Surface, temperature: float, samples: Trials, seen: list[Group], planes: np.ndarray
) -> list[Group]:
    """States that lie below any of `planes`, relaxed from `samples` and from the constitutions `seen`.

    Phases with at most one degree of freedom are passed over: their samples leave no gaps.
    """
    if not len(planes):
        return []
    planes = _spread(np.unique(planes, axis=0), _ROUNDS[-2][0] or 0)
    relaxed = [group for group in seen if surface.freedom(group[0]) > 1]
    lower, done = [], 0
    for end, margin in _ROUNDS:
        if not len(own := planes[done:end]):
            break
        known = surface.evaluate(gather(relaxed, _STARTS), temperature)
        for phase, sites, composition, energy in _by_phase(
            surface, known if end is None else samples + known
        ):
            rows, against = _starts(surface, phase, sites, composition, energy, own, margin)
            if len(rows):
                found, forces = descend(surface, phase, temperature, sites[rows], own[against])
                relaxed.append((phase, found))
                lower.append((phase, found[forces > TOLERANCE]))
        done += len(own)
    return [group for group in lower if len(group[1])]


def _spread(planes: np.ndarray, count: int) -> np.ndarray:
    """`planes`, beginning with `count` of them that each lie farthest from those before."""
    distance, first = np.full(len(planes), inf), list[int]()
    for _ in range(min(count, len(planes))):
        first.append(int(distance.argmax()))
        distance = np.minimum(distance, abs(planes - planes[first[-1]]).sum(1))
    return np.vstack([planes[first], np.delete(planes, first, axis=0)])


def _by_phase(surface: Surface, samples: Trials) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """The sites, compositions and energies of each phase that has several degrees of freedom."""
    for phase in dict(samples.groups):
        if surface.freedom(phase) > 1:
            own = [(y, at) for (p, y), at in zip(samples.groups, samples.starts, strict=True) if p == phase]
            rows = np.concatenate([at + np.arange(len(y)) for y, at in own])
            yield phase, np.vstack([y for y, _ in own]), samples.composition[rows], samples.energy[rows]


def _starts(
    surface: Surface,
    phase: str,
    sites: np.ndarray,
    composition: np.ndarray,
    energy: np.ndarray,
    planes: np.ndarray,
    margin: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a row and a plane: the best state in each of the best basins, and in shells near the plane."""
    basins, purity = surface.basins(phase, sites)
    cells = basins * (len(_SHELLS) + 1) + np.digitize(purity, _SHELLS)
    order = np.argsort(cells, kind="stable")
    composition, energy = composition[order], energy[order]
    edges = np.append(np.unique(cells[order], return_index=True)[1], len(order))
    _, firsts, basin_of = np.unique(basins[order[edges[:-1]]], return_index=True, return_inverse=True)
    rows, against = [np.empty(0, int)], [np.empty(0, int)]
    for start in range(0, len(planes), _BATCH):
        forces = planes[start : start + _BATCH] @ composition.T - energy
        best = np.maximum.reduceat(forces, edges[:-1], axis=1)
        tops = np.maximum.reduceat(best, firsts, axis=1)
        rank = np.argsort(np.argsort(-tops))[:, basin_of]
        reach = np.where(rank == 0, margin, min(margin, _BASIN_MARGIN))
        wanted = (rank < _BASINS) & (best > -np.where(best == tops[:, basin_of], reach, _SHELL_MARGIN))
        for cell in np.flatnonzero(wanted.any(0)):
            chosen = np.flatnonzero(wanted[:, cell])
            rows.append(order[edges[cell] + forces[chosen, edges[cell] : edges[cell + 1]].argmax(1)])
            against.append(start + chosen)
    return np.concatenate(rows), np.concatenate(against)
