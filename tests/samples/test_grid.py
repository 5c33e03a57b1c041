from itertools import product

import numpy as np
import pytest

from jaxphase import InputError
from jaxphase.geometry.space import Space
from jaxphase.samples.axes import Axes
from jaxphase.samples.candidates import coincide
from jaxphase.samples.grid import build_grid
from jaxphase.samples.limits import Limits, round_to_total
from jaxphase.samples.scales import spans_decades, with_scales


def grid(components, conditions=(), seen=(), ranges=None, steps=None, total=100, log=None):
    own = ("at%" if total == 100 else "fraction",) * len(components) + ("",) * len(conditions)
    axes = Axes(Space(tuple(components), tuple(conditions)), (*components, *conditions), own)
    seen, limits = (
        axes.to_points(np.array(seen, float).reshape(-1, len(own))),
        Limits.read(axes, ranges, steps),
    )
    return axes.to_values(build_grid(with_scales(axes, seen, log, None, limits.ranges), seen, limits))


@pytest.mark.parametrize("seed", range(8))
def test_limited_grid_equals_a_filtered_full_one(seed):
    random = np.random.default_rng(seed)
    low, high = random.integers(0, 20, 4), random.integers(35, 101, 4)
    made = grid("ABCD", ranges=dict(zip("ABCD", zip(low, high, strict=True), strict=True)), steps=5)
    full = np.array([(*row, 100 - sum(row)) for row in product(range(0, 101, 5), repeat=3)])
    expected = full[((full >= low) & (full <= high)).all(1)]
    assert sorted(map(tuple, made)) == sorted(map(tuple, expected))


def test_default_grids_are_round_and_small():
    assert len(grid("ABC")) == 5151
    binary = grid("AB", "T", seen=[[0, 100, 700], [0, 100, 1100]])
    np.testing.assert_array_equal(np.unique(binary[:, 2]), np.arange(700, 1101, 10))
    odd = grid("", "c", seen=[[0.0625], [5.63]])[:, 0]
    assert (*odd[:3], *odd[-2:]) == (0.0625, 0.1, 0.2, 5.6, 5.63)
    assert len(grid("ABCDEFGHIJ")) <= 30_000


def test_dilute_alloys_get_a_fine_grid():
    made = grid("ABC", ranges=["b=0:2", "C=0.5:1"])
    assert len(made) > 1000
    assert (made[:, 1].max(), made[:, 2].min(), made[:, 2].max()) == (2, 0.5, 1)
    np.testing.assert_allclose(made.sum(1), 100)


def test_a_step_that_does_not_divide_the_total_still_sums_to_it():
    np.testing.assert_allclose(grid("ABC", steps=3).sum(1), 100)


def test_percent_steps_on_fractions():
    assert len(grid("ABC", steps="5%", total=1)) == len(grid("ABC", steps=0.05, total=1)) == 231


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"components": "ABCDEF", "steps": 0.0001, "total": 1}, "over the limit"),
        ({"components": "AB", "steps": 1e-9}, "over the limit"),
        ({"components": "AB", "steps": 0}, "positive"),
        ({"components": "AB", "ranges": "A=9:1"}, "not a range"),
        ({"components": "AB", "ranges": "Z=1:2"}, "not an axis"),
        ({"components": "AB", "ranges": "A=10:60", "total": 1}, "within 0:1"),
        ({"components": "AB", "ranges": ["A=0:10", "B=0:10"]}, "sums to 100"),
        ({"components": "AB", "steps": "A=2 GPa"}, "cannot be converted"),
        ({"components": "AB", "ranges": "A=1:2wt%"}, "cannot be converted"),
        ({"components": "", "conditions": "c", "ranges": "c=-1:5", "log": "c"}, "above zero"),
        ({"components": "AB", "conditions": "T"}, "--range 'T=LOW:HIGH'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        grid(**options)


def test_rounding_keeps_the_sum():
    amounts = 100 * np.random.default_rng(0).dirichlet(np.ones(5), 200)
    rounded = (100 * round_to_total(amounts / 100, 0.005)).round(9)
    np.testing.assert_allclose(rounded.sum(1), 100)
    assert (rounded % 0.5 == 0).all()
    assert np.abs(rounded - amounts).max() < 0.5


def test_coincide_agrees_with_comparing_every_pair():
    random = np.random.default_rng(0)
    candidates = random.integers(1, 13, (400, 3)) / [12, 12, 0.01]
    typed = candidates[:30].round(4)
    same = (np.abs(candidates[:, None] - candidates) < 1e-9).all(-1)
    expected = same[:, :30].any(1) | np.tril(same, -1).any(1)
    np.testing.assert_array_equal(coincide(candidates, typed), expected)


def test_a_log_axis_has_round_levels_in_every_decade_and_a_place_for_a_blank_run():
    levels = grid("", "c", seen=[0, 0.01, 0.1, 1, 10, 100])[:, 0]
    assert (*levels[:3], levels[-1]) == (0, 0.01, 0.011, 100)
    assert np.ptp(np.histogram(np.log10(levels[1:-1]), np.arange(-2, 3) - 1e-9)[0]) == 0
    dopant = grid("AB", seen=[[1e-3, 99.999], [1e-2, 99.99], [0.1, 99.9], [1, 99]], ranges="A=0.001:1")
    assert (dopant[:, 0] < 0.01).mean() > 0.3
    np.testing.assert_allclose(dopant.sum(1), 100)


@pytest.mark.parametrize(("size", "most"), [(8, 0.02), (15, 0.01), (40, 0.002)])
def test_the_scale_follows_the_values(size, most):
    draws = np.random.default_rng(size).uniform(size=(1000, size))
    assert np.mean([spans_decades(own) for own in draws]) <= most
    assert np.mean([spans_decades(10 ** (4 * own)) for own in draws]) > 0.75
    assert not spans_decades(np.arange(1000.0)) and not spans_decades(np.array([-1, 1, 10, 100, 1000.0]))
