"""Choose the next batch among the candidates."""

import numpy as np
lazy from scipy.spatial import KDTree

from jaxphase.boundary.batches import expected_improvement, improving_batch, locating_batch
from jaxphase.boundary.search import Partition
from jaxphase.boundary.sides import ABOVE, sides
from jaxphase.errors import InputError
from jaxphase.runtime.padding import bucket, pad
from jaxphase.runtime.precision import float64

GOALS = ("boundary", "max", "min")
# On the unit cube: how far apart the members of a batch that seeks an optimum are kept.
RADIUS = 0.06
_SHORTLIST = 4096


def check_goal(goal: str) -> None:
    if goal not in GOALS:
        raise InputError(f"The goal {goal!r} is unknown. Use {', '.join(GOALS)}.")


def _nearest(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return KDTree(others).query(points)[0] if len(others) else np.full(len(points), np.inf)


def propose(
    model: Partition, candidates: np.ndarray, unmeasured: np.ndarray, goal: str, batch: int
) -> np.ndarray:
    """Positions among `candidates`, best first. They keep away from `unmeasured` (pending or failed) ones."""
    scaled = model.scaled
    if not (batch := min(batch, len(candidates))):
        return np.zeros(0, int)
    points, pending = scaled.to_unit(candidates), scaled.to_unit(unmeasured)
    # Programs are compiled for a few batch sizes; a greedy batch begins with any shorter one.
    size = bucket(batch, 8)
    if goal == "boundary":
        spacing = _nearest(points, np.vstack([scaled.x, pending]))
        return _locating(model, points, pending, spacing, size)[:batch]
    return _improving(model, 1 if goal == "max" else -1, points, _nearest(points, pending), size)[:batch]


def _improving(model: Partition, sign: int, points: np.ndarray, apart: np.ndarray, size: int) -> np.ndarray:
    best = np.max(sign * model.predictor(model.scaled.x).moments()[0])
    kept = np.arange(len(points))
    if len(points) > 4 * _SHORTLIST:
        moments = (
            model.predictor(part).moments()
            for part in np.array_split(points, len(points) // (2 * _SHORTLIST))
        )
        hope = np.concatenate([sign * mean + 2 * np.sqrt(variance) for mean, variance in moments])
        kept = np.sort(np.argsort(-hope, kind="stable")[: 4 * _SHORTLIST])
    points, apart = points[kept], apart[kept]
    # Improvement is expected under each component: beside a jump, the mixture's variance promises too much.
    mixture, room = model.predictor(points), bucket(len(points), 512)
    # Where the limits shut out the best sample so far, the best candidate sets the bar.
    best = min(best, np.max(sign * mixture.moments()[0]))
    parts = mixture.weight, sign * mixture.mean, mixture.variance
    weight, mean, variance = (pad(pad(part, bucket(len(part), 64)).T, room) for part in parts)
    radius = RADIUS * np.sqrt(points.shape[1])
    with float64():
        score = (weight * np.asarray(expected_improvement(mean, variance, best))).sum(1)
        chosen = improving_batch(score, pad(points, room), pad(apart, room), radius, size)
    return kept.take(chosen, mode="clip")


def _locating(
    model: Partition, points: np.ndarray, pending: np.ndarray, spacing: np.ndarray, size: int
) -> np.ndarray:
    # Each boundary is taken to exist here, and counts by its chance.
    certain = [interface.certain() for interface in model.interfaces]
    exists = np.array([interface.probability for interface in model.drawn_interfaces])
    kept = np.arange(len(points))
    if len(points) > _SHORTLIST:
        share = np.hstack(
            [
                (sides(certain, part, True) == ABOVE).mean(1)
                for part in np.array_split(points, len(points) // 4096)
            ]
        )
        kept = np.sort(
            np.argsort(-(exists @ (share * (1 - share))) - spacing / 4, kind="stable")[:_SHORTLIST]
        )
    side = sides(certain, np.vstack([points[kept], pending]), drawn=True)
    running = side[:, :, len(kept) :]
    outcome = (running[:, :, None] == running[:, None]).all(-1).argmax(-1)
    room = bucket(len(kept), 512)
    known = pad(side[:, :, : len(kept)].T, room).T
    with float64():
        chosen = locating_batch(
            known, exists, outcome, pad(points[kept], room), pad(spacing[kept], room), size
        )
    # Slots past the last candidate point at padding, and are cut off by the caller.
    return kept.take(chosen, mode="clip")
