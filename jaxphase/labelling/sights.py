"""Whether other tangent planes, seen from a point, lie on one smooth curve through its own.

Along such a curve the planes fall below G at the point as the square of their distance, at one rate: the
response of the point's phases. Past a tie-triangle the tie-line jumps and a phase is replaced, so the rate
differs, however thin the triangle is.
"""

from typing import NamedTuple

import numpy as np

from jaxphase.labelling.states import Tangents, dot, largest

# The logarithm of the response, and the direction of the curve in radians, may change by a floor and by a
# rate per RT of potential, up to a limit.
_FLOOR, _RATE, _LIMIT = 0.06, 0.5, 0.7


class Sight(NamedTuple):
    """Another plane, as seen from a point."""

    height: np.ndarray  # of G above it
    response: np.ndarray  # the logarithm of the height's ratio to that in an ideal solution; NaN if unknown
    reach: np.ndarray  # the largest change of a potential
    direction: np.ndarray  # a unit vector, with each potential weighted by the root of its fraction

    def take(self, *index: np.ndarray) -> Sight:
        return Sight(*(values[index] for values in self))


@np.errstate(all="ignore")
def look(t: Tangents, points: np.ndarray, others: np.ndarray) -> Sight:
    """The planes of `others` as seen from `points`."""
    x, change = t.fractions[points], t.potentials[others] - t.potentials[points]
    height, direction = -dot(x, change), change * np.sqrt(x)
    response = np.log(height / (np.log1p(dot(x, np.expm1(change))) + height))
    return Sight(height, response, largest(change), direction / np.sqrt(dot(direction, direction))[..., None])


@np.errstate(all="ignore")
def miss(one: Sight, two: Sight, noise: np.ndarray) -> np.ndarray:
    """How far two sights from one point are from lying on a smooth curve, where 1 is the most allowed."""
    cosine = dot(one.direction, two.direction)
    apart = abs(one.reach - np.sign(cosine) * two.reach)
    # Near a critical point a small change of potential takes the phases a long way.
    apart *= np.exp(np.maximum(np.minimum(one.response, two.response), 0))
    allowed = np.minimum(_FLOOR + _RATE * apart, _LIMIT) + 3 * noise / np.minimum(one.height, two.height)
    found = np.maximum(abs(one.response - two.response), np.sqrt(np.maximum(1 - cosine**2, 0))) / allowed
    return np.where(np.isnan(found), np.inf, found)
