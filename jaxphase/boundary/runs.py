"""Tell the runs of one sweep apart: heating and cooling, or up and down in any other column."""

import numpy as np

LEAST_RUN = 8  # readings
TURN = 0.2  # how far a sweep must go back, over its range, to have turned


def _turns(x: np.ndarray) -> list[int]:
    """The rows at which `x` turns, and last its last row."""
    turns: list[int] = []
    reach, start, way = TURN * np.ptp(x), 0, 0
    while True:
        # A window that doubles finds each turn in time linear in its distance.
        size, rest = 64, x[start:]
        while True:
            seen = rest[:size]
            fallen, risen = np.maximum.accumulate(seen) - seen, seen - np.minimum.accumulate(seen)
            back = (fallen if way > 0 else risen if way < 0 else np.maximum(fallen, risen)) > reach
            if back.any() or size >= len(rest):
                break
            size *= 2
        if not back.any() or len(turns) * LEAST_RUN > len(x) + LEAST_RUN:
            return [*turns, len(x) - 1] if not back.any() else []
        if way:
            start += int((way * seen[: back.argmax()]).argmax())
            turns.append(start)
        way = -way or (1 if risen[back.argmax()] > reach else -1)


def _is_steady(x: np.ndarray) -> bool:
    """Whether a run moves on by small steps, unlike the batches of a campaign. Jitter is passed over."""
    steps = np.abs(np.diff(x[:: 1 + len(x) // 32]))
    return bool(np.abs(np.diff(x)).max() < 0.35 * np.ptp(x) and steps.sum() < 1.2 * np.ptp(x))


def find_runs(x: np.ndarray) -> list[tuple[slice, bool]]:
    """The rows of each run and whether it rises, if `x` sweeps both ways in the order given; else nothing.

    A quick return to the start of the next run belongs to that run.
    """
    runs, start, last = [], 0, 0
    for turn in _turns(x):
        if turn - last >= LEAST_RUN - 1:
            if not _is_steady(x[last : turn + 1]):
                return []
            runs.append((slice(start, turn + 1), bool(x[turn] > x[last])))
            start = turn + 1
        elif turn - last > 3 or last > start:
            return []
        last = turn
    if len({rises for _, rises in runs}) < 2:
        return []
    return [*runs[:-1], (slice(runs[-1][0].start, len(x)), runs[-1][1])]
