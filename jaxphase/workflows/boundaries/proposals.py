"""Choose the next batch from a pool."""

import numpy as np
from scipy.spatial import KDTree

from jaxphase.errors import InputError
from jaxphase.tables.campaign import coincide
from jaxphase.workflows.boundaries.cuts import ABOVE, sides
from jaxphase.workflows.boundaries.model import Model
from jaxphase.workflows.boundaries.pool import Pool
from jaxphase.workflows.boundaries.programs import improve_with, locate_with
from jaxphase.workflows.padding import bucket, pad
from jaxphase.workflows.runtime import float64

GOALS = ("boundary", "max", "min")
MAX_BATCH = 500
# On the unit cube: how far apart the members of a batch that seeks an optimum are kept.
RADIUS = 0.06
_SHORTLIST = 4096


def check_goal(goal: str, batch: int) -> None:
    if goal not in GOALS:
        raise InputError(f"The goal {goal!r} is unknown. Use {', '.join(GOALS)}.")
    if not 0 <= batch <= MAX_BATCH:
        raise InputError(f"A batch of {batch} is not possible. Ask for 0 to {MAX_BATCH} experiments.")


def _nearest(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return KDTree(others).query(points)[0] if len(others) else np.full(len(points), np.inf)


def propose(model: Model, pool: Pool, goal: str, batch: int) -> np.ndarray:
    """Positions in the pool, best first. None repeats another, or a measured, pending or failed one."""
    problem = model.problem
    done = np.vstack([problem.to_user(problem.x), pool.pending, pool.failed])
    free = (
        np.flatnonzero(pool.allowed & ~coincide(pool.values, done)) if len(pool.values) else np.zeros(0, int)
    )
    if not (batch := min(batch, len(free))):
        return free[:0]
    points, pending = problem.to_unit(pool.values[free]), problem.to_unit(pool.pending)
    # Programs are compiled for a few batch sizes; a greedy batch begins with any shorter one.
    slots = np.zeros(bucket(batch, 8))
    if goal == "boundary":
        chosen = _locating(model, points, pending, _nearest(points, problem.to_unit(done)), slots)
    else:
        apart = _nearest(points, np.vstack([pending, problem.to_unit(pool.failed)]))
        chosen = _improving(model, 1 if goal == "max" else -1, points, apart, slots)
    return free[chosen[:batch]]


def _improving(
    model: Model, sign: int, points: np.ndarray, apart: np.ndarray, slots: np.ndarray
) -> np.ndarray:
    best = np.max(sign * model.predictor(model.problem.x).moments()[0])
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
        chosen = improve_with(
            weight, mean, variance, best, pad(points, room), pad(apart, room), radius, slots
        )
    return kept.take(chosen, mode="clip")


def _locating(
    model: Model, points: np.ndarray, pending: np.ndarray, spacing: np.ndarray, slots: np.ndarray
) -> np.ndarray:
    # Each boundary is taken to exist here, and counts by its chance.
    certain = [cut.certain() for cut in model.cuts]
    exists = np.array([cut.probability for cut in model.drawn_cuts])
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
        chosen = locate_with(known, exists, outcome, pad(points[kept], room), pad(spacing[kept], room), slots)
    # Slots past the last candidate point at padding, and are cut off by the caller.
    return kept.take(chosen, mode="clip")
