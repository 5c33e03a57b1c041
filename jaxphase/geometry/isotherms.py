"""Follow a binary's tie-lines through temperature, closing in on each reaction."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from jaxphase.geometry.ties import Phases, Simplex

# As shares of the diagram: a change is bracketed this closely, and a thinner field is not looked for.
FINEST, NARROWEST = 1e-3, 2e-3
MAX_ROUNDS = 9


def _sequence(row: list[Simplex]) -> Phases:
    """The phases along an isotherm. A miscibility gap names its phase twice."""
    names: list[str] = []
    for phases, _ in row:
        names += phases[bool(names) and names[-1] == phases[0] :]
    return tuple(names)


def _rows(simplices: list[Simplex]) -> dict[float, list[Simplex]]:
    """For each level, upwards: its points and its distinct tie-lines, from left to right."""
    rows = defaultdict(list)  # type: ignore[var-annotated]
    for phases, corners in sorted(simplices, key=lambda own: own.corners[0, 0] + own.corners[-1, 0]):
        if len(phases) == 2 and corners[0, 0] > corners[1, 0]:
            phases, corners = phases[::-1], corners[::-1]
        row = rows[round(float(corners[0, 1]), 7)]
        is_again = row and row[-1].phases == phases and corners[0, 0] < row[-1].corners[:, 0].mean()
        if len(phases) == 1 or (len(phases) == 2 and not is_again):
            row.append(Simplex(phases, corners))
    return {level: rows[level] for level in sorted(rows) if rows[level]}


def follow(simplices: list[Simplex], solve: Callable[[np.ndarray], list[Simplex]]) -> list[Simplex]:
    """The equilibria on some isotherms, and more from `solve`, which takes flat places, where they change."""
    asked: set[tuple[float, float]] = set()
    rows = _rows(simplices)
    for _ in range(MAX_ROUNDS):
        probes = []
        for level, row in rows.items():
            for left, right in pairwise(row):
                a, b = left.corners[-1, 0], right.corners[0, 0]
                if left.phases[-1] != right.phases[0] and b - a > NARROWEST:
                    probes += [(x, level) for x in np.linspace(a, b, 5)[1:-1]]
        for (low, below), (high, above) in pairwise(rows.items()):
            if high - low > FINEST and _sequence(below) != _sequence(above):
                ties = [corners[:, 0] for _, corners in below + above if len(corners) == 2]
                spots = {0, 1, *(round(a + s * (b - a), 3) for a, b in ties for s in (0.04, 0.5, 0.96))}
                # A phase that melts congruently is last seen amid its own field.
                for row in (below, above):
                    ends = [corners[:, 0] for _, corners in row if len(corners) == 2]
                    spots |= {
                        round((a[1] + b[0]) / 2, 3) for a, b in pairwise(ends) if b[0] - a[1] > NARROWEST
                    }
                probes += [(x, round((low + high) / 2, 7)) for x in sorted(spots) if 0 <= x <= 1]
        if not (probes := [own for own in probes if own not in asked]):
            break
        asked.update(probes)
        rows = _rows([own for row in rows.values() for own in row] + solve(np.array(probes, float)))
    return [own for row in rows.values() for own in row]


def reactions(simplices: list[Simplex]) -> list[Simplex]:
    """The three phases of each invariant line: where two tie-lines give way to one that spans both."""
    rows = {level: [own for own in row if len(own.phases) == 2] for level, row in _rows(simplices).items()}
    found = []
    for (low, below), (high, above) in pairwise(rows.items()):
        for split, whole in ((below, above), (above, below)) * (high - low < 10 * FINEST):
            for left, right in pairwise(split):
                outer = left.phases[0], right.phases[1]
                x = np.array([left.corners[0, 0], left.corners[1, 0], right.corners[1, 0]])
                is_spanned = any(
                    own.phases == outer and np.abs(own.corners[:, 0] - x[[0, 2]]).max() < 0.02
                    for own in whole
                )
                is_closed = left.phases[1] == right.phases[0] and right.corners[0, 0] - x[1] < 0.02
                if is_spanned and is_closed and _sequence(split) != _sequence(whole):
                    corners = np.column_stack([x, np.full(3, (low + high) / 2)])
                    found.append(Simplex((*left.phases, outer[1]), corners))
    return found


def closed(simplices: list[Simplex], met: list[Simplex]) -> list[Simplex]:
    """With each field carried up to the reactions `met`, and to a pure component's own transitions."""

    def is_beside(own: Simplex, reaction: Simplex) -> bool:
        is_near = abs(own.corners[0, 1] - reaction.corners[0, 1]) < 1.5 * FINEST
        return is_near and set(own.phases) <= set(reaction.phases)

    tips = []
    for (low, below), (high, above) in pairwise(_rows(simplices).items()):
        for end, x in ((0, 0.0), (-1, 1.0)) * (high - low < 2 * FINEST):
            longer, shorter = sorted((_sequence(below), _sequence(above)), key=len, reverse=True)
            is_pure = all(abs(row[end].corners[end, 0] - x) < 1e-6 for row in (below, above))
            if is_pure and longer[end] != shorter[end] and len(longer) > len(shorter):
                tips.append(
                    Simplex(longer[-2:] if end else longer[:2], np.tile([x, (low + high) / 2], (2, 1)))
                )
    return tips + [own for own in simplices if not any(is_beside(own, other) for other in met)] + met
