import numpy as np
import pytest

from jaxphase.boundary.runs import find_runs

UP = np.linspace(0, 1, 50)
RANDOM = np.random.default_rng(0)


def test_cycles_are_cut_at_their_turns_despite_jitter_and_a_quick_return():
    x = np.concatenate([UP, UP[-2::-1], UP[1:], UP]) + 0.004 * RANDOM.normal(size=198)
    runs = [(rows.start, rows.stop, rises) for rows, rises in find_runs(x)]
    assert runs == [(0, 50, True), (50, 99, False), (99, 148, True), (148, 198, True)]


@pytest.mark.parametrize(
    "x",
    [
        UP,
        UP[::-1],
        np.tile(UP, 3),
        RANDOM.permutation(UP),
        np.append(UP[::6], 0.4 - 0.01 * np.arange(9)),
        np.ones(20),
    ],
    ids=["up", "down", "repeated", "shuffled", "campaign", "constant"],
)
def test_other_orders_are_one_curve(x):
    assert find_runs(x) == []
