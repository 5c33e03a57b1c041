"""The shapes of a transition, and the priors on their widths and sizes.

Each shape has a main part and an optional second part, and is linear in both. Its width runs from onset to
end, where the tangents at its steepest meet the baselines. Lengths are shares of the measured range, and
sizes are in standard deviations of the response.
"""

from typing import Any, NamedTuple

import numpy as np

from jaxphase.boundary.tracing import namespace

STEP, KINK, PEAK, RAMP, BLEND, START, FINISH = range(7)
PAIRS = RAMP, BLEND


class Kind(NamedTuple):
    rows: int  # the widths that one scan tries
    weight: float  # its prior odds
    sharp: float  # the share of those that have no width
    least: float  # the range of a first scan's widths
    most: float
    narrow: float  # wider than this it is as likely a bend of the baseline as a boundary
    size: float  # the prior standard deviations of its two parts
    second: float
    has_second: float  # the chance of the second part


KINDS = (
    Kind(8, 0.46, 0.7, 0.008, 0.7, 0.24, 1.3, 2.5, 0.3),  # a logistic step; and a change of slope
    Kind(7, 0.14, 0.4, 0.02, 0.7, 0.28, 4.0, 8.0, 0.15),  # a softplus; and a change of curvature
    Kind(
        12, 0.10, 0.0, 0.012, 1.0, 0.33, 3.0, 0.3, 0.3
    ),  # the step's derivative; and a shift of the baseline
    Kind(6, 0.2, 0.0, 0.06, 0.7, 0.70, 1.6, 3.0, 0.4),  # two kinks; and a difference of the outer slopes
    Kind(4, 0.06, 0.0, 0.12, 0.5, 0.42, 1.5, 3.0, 0.4),  # two lines blended by a cubic; likewise
    Kind(
        5, 0.06, 0.8, 0.03, 0.6, 9.0, 2.3, 2.0, 0.3
    ),  # a kink into an exponential approach; and a slower one
    Kind(5, 0.06, 0.8, 0.03, 0.6, 9.0, 2.3, 2.0, 0.3),  # the same towards lower x
)
TABLE: Any = Kind._make(np.array(column, np.float32) for column in zip(*KINDS, strict=True))
# Constants are in 32 bits: JAX keeps its copy of a wider one when the precision changes between calls.
# For each row of a scan: its kind, and its place among that kind's widths, or -1 for no width.
ROW_KIND = np.repeat(np.arange(len(KINDS)), [kind.rows for kind in KINDS]).astype(np.int32)
ROW_PLACE = np.concatenate([np.arange(kind.rows) - (kind.sharp > 0) for kind in KINDS]).astype(np.int32)
# Every other peak leans, to each side in turn.
ROW_SKEW = np.where(ROW_KIND == PEAK, np.array([0, 0.5, 0, -0.5], np.float32)[ROW_PLACE % 4], np.float32(0))
WIDTHS = np.array([kind.rows - (kind.sharp > 0) for kind in KINDS], np.float32)
# The logistic scale of each kind, over its width.
SCALE = np.array([1 / 4, 1 / 4, 1 / 5.9, 1 / 5, 1 / 6, 1 / 8, 1 / 8], np.float32)
LEAST_PAIR = 0.12  # a ramp that is wider than this is two boundaries, with a two-phase field between


def is_pair(kind: Any, width: Any) -> Any:
    return (kind == RAMP) & (width > LEAST_PAIR) | (kind == BLEND) & (width > 1.4 * LEAST_PAIR)


def has_height(kind: Any) -> Any:
    """Whether its size is a height, and not a slope."""
    return (kind != KINK) & (kind < START)


def is_one_sided(kind: Any) -> Any:
    return kind >= START


def _mean_abs(d: Any, blur: Any) -> Any:
    """The mean of |d| over a bin."""
    xp, half = namespace(d, blur), 3**0.5 * blur + 1e-9
    return xp.where(abs(d) < half, (d * d + half * half) / (2 * half), abs(d))


def parts(kind: int, d: Any, blur: Any, width: Any, skew: Any) -> tuple[Any, Any]:
    """A shape's two parts at a distance `d` from its centre, averaged over bins whose x has the sd `blur`.

    `skew` stretches the upper side of a step or a peak by 1 + skew, and the lower by 1 - skew.
    """
    xp = namespace(d, width)
    if kind in (STEP, KINK, PEAK):
        own = SCALE[kind] * width
        scale = xp.sqrt(own**2 + 0.3 * blur**2 + 1e-16)
        z = d / scale
        if kind == KINK:
            hinge = abs(d) / 2 + scale * xp.log(1 + xp.exp(-abs(z)))
            return hinge, d * hinge
        rise = xp.tanh(z / (2 + 2 * skew * z / (1 + abs(z)))) / 2
        return (rise, d * rise) if kind == STEP else (own / scale * (1 - 4 * rise**2), rise)
    if kind == RAMP:
        lower, upper = _mean_abs(d + width / 2, blur), _mean_abs(d - width / 2, blur)
        return (lower - upper) / (2 * width), (lower + upper) / 4
    if kind == BLEND:
        t = (d / xp.sqrt(width**2 / 4 + 5 * blur**2)).clip(-1, 1)
        rise = t * (3 - t * t) / 4
        return rise, d * rise
    # With no width, the line past the kink is straight.
    past, is_straight = _mean_abs(d, blur) + (d if kind == START else -d), width < 1e-6
    reach = past / (2 * width + 1e-9)
    approach = 1 - xp.exp(-reach)
    slower = xp.log(1 + 10 * reach) / 2.4 - approach
    return xp.where(is_straight, past, approach), xp.where(is_straight, past**2, slower)


def any_parts(kind: Any, d: Any, blur: Any, width: Any, skew: Any) -> Any:
    """`parts`, stacked, for an array of kinds."""
    xp = namespace(kind, d)
    each = [xp.stack(parts(own, d, blur, width + 1e-9, skew)) for own in range(len(KINDS))]
    return sum(xp.where(kind == own, both, 0) for own, both in enumerate(each))


def departures(z: Any) -> Any:
    """Ways in which a real transition differs from its shape, near its centre and far out.

    `z` is in logistic scales. None moves the centre or the tangent there, and each has a height of about one.
    """
    xp, z = namespace(z), z.clip(-1e3, 1e3)
    near, far = 1 - xp.tanh(z / 2) ** 2, 1 / (16 + z * z)
    return xp.stack([z**2 * near / 1.8, z**3 * near / 5, 108 * (z**2 * far) ** 2 * far, 12 * z**3 * far**2])
