"""The constitution at which a phase lies lowest against a tangent plane, near a given one.

Newton's method runs on many starts at once. It steps in the logarithms of site fractions, where dilute
defects converge at once, and takes differences, because compiling a model's Hessian can take seconds.
"""

import numpy as np

from jaxphase.calphad.surface import Surface

_DIFFERENCE = 3e-3
_LEAST_FRACTION = 1e-10
_STRIDES = np.array([2.0, 1.0, 0.5, 0.2, 0.05, 0.01])
_BATCH_NUMBERS = 2_000_000


def descend(
    surface: Surface, phase: str, temperature: float, starts: np.ndarray, planes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Site fractions and driving forces (J/mol) after relaxing each row of `starts` against its plane."""
    centre, constraints = surface.spaces[phase]
    planes = np.broadcast_to(planes, (len(starts), planes.shape[-1]))

    def heights(sites: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """G - mu . x at (rows, trials, site fractions). It is infinite outside the phase."""
        flat = np.maximum(sites, 1e-14).reshape(-1, len(centre))
        composition, energy = surface.values(phase, flat, temperature)
        level = np.einsum("rte,re->rt", composition.reshape(*sites.shape[:2], -1), planes[rows])
        height = energy.reshape(level.shape) - level
        return np.where(np.isnan(height) | (sites.min(2) < -1e-13), np.inf, height)

    # A species that is absent cannot grow in proportion to itself.
    sites = starts + 1e-6 * (centre - starts)
    height = heights(sites[:, None], np.arange(len(sites)))[:, 0]
    free = surface.freedom(phase)
    first, second = np.triu_indices(free, 1)
    unit = np.eye(free)
    stencil = _DIFFERENCE * np.vstack([unit, -unit, unit[first] + unit[second]])
    batch = max(_BATCH_NUMBERS // max(len(stencil) * len(centre), 1), 1)

    def improve(rows: np.ndarray) -> np.ndarray:
        """Take one step, and return the rows that still gain."""
        moves, fractions = _moves(sites[rows], constraints)
        rise = heights(sites[rows, None] + stencil @ moves, rows) - height[rows, None]
        rise[~np.isfinite(rise)] = 0.0
        up, down, both = rise[:, :free], rise[:, free : 2 * free], rise[:, 2 * free :]
        curvature = (up + down)[:, None] * unit
        curvature[:, second, first] = both - up[:, first] - up[:, second]
        step = _newton((up - down) / (2 * _DIFFERENCE), curvature / _DIFFERENCE**2, fractions)
        lowest = np.minimum(np.log(_LEAST_FRACTION / fractions), 0)[:, None]
        growth = np.clip(_STRIDES[:, None] * step[:, None], lowest, 12.0 * _STRIDES[:, None])
        trials = sites[rows, None] + np.expm1(growth) @ moves
        found = heights(trials, rows)
        best = np.arange(len(rows)), found.argmin(1)
        gain = height[rows] - found[best]
        better = gain > 0
        sites[rows[better]], height[rows[better]] = trials[best][better], found[best][better]
        # Far above the plane, a rough answer will do.
        return rows[gain > np.maximum(2e-5, 2e-3 * height[rows])]

    active = np.flatnonzero(np.isfinite(height) & (free > 0))
    for _ in range(40):
        if not len(active):
            break
        active = np.concatenate([improve(active[i : i + batch]) for i in range(0, len(active), batch)])
    return np.clip(sites, 1e-14, 1), -height


def _moves(sites: np.ndarray, constraints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each state, the changes (free, site fractions) that double one free fraction, and those fractions.

    The largest fractions are the dependent ones, which keep each sublattice full and the phase neutral.
    """
    states, width = np.arange(len(sites)), sites.shape[1]
    reduced = np.tile(constraints, (len(sites), 1, 1))
    dependent = np.empty(reduced.shape[:2], int)
    for index in range(len(constraints)):
        usable = abs(reduced[:, index:]).max(1) > 1e-6
        dependent[:, index] = column = np.where(usable, sites, -1).argmax(1)
        chosen = index + abs(reduced[states, index:, column]).argmax(1)
        row = reduced[states, chosen] / reduced[states, chosen, column][:, None]
        reduced[states, chosen] = reduced[:, index]
        reduced -= reduced[states, :, column][:, :, None] * row[:, None]
        reduced[:, index] = row
    moves = np.tile(np.eye(width), (len(sites), 1, 1))
    moves[states[:, None], :, dependent] -= np.where(abs(reduced) > 1e-9, reduced, 0)
    is_free = np.ones(sites.shape, bool)
    is_free[states[:, None], dependent] = False
    fractions = np.maximum(sites[is_free].reshape(len(sites), -1), 1e-14)
    return moves[is_free].reshape(len(sites), -1, width) * fractions[:, :, None], fractions


def _newton(slope: np.ndarray, curvature: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """A downhill step in the logarithms of `fractions`. Only the lower half of `curvature` is read."""
    # In this scale the entropy of mixing curves every direction alike. Rounding swamps it for traces.
    scale = np.sqrt(np.maximum(fractions, 1e-7))
    values, vectors = np.linalg.eigh(curvature / scale[:, None] / scale[:, :, None])
    along = np.einsum("rf,rfv->rv", slope / scale, vectors)
    length = abs(along) / np.maximum(abs(values), 1.0)
    # A disordered state that is about to order is a saddle, with no slope to follow.
    length = np.where(values < -1.0, np.maximum(length, 0.1), length)
    return np.einsum("rfv,rv->rf", vectors, -np.copysign(np.minimum(length, 1.0), along)) / scale
