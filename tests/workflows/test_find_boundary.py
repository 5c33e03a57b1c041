import numpy as np
import pytest

from jaxphase import InputError, find_boundary

X = np.linspace(0, 1, 30)
NOISE = 0.02 * np.random.default_rng(0).normal(size=30)
STEP = (X > 0.5) + 0.3 * X + NOISE


def test_units_and_row_order_do_not_matter():
    plain = find_boundary(X, STEP, prior=(0.45, 0.05))
    order = np.random.default_rng(1).permutation(30)
    scaled = find_boundary(600 + 200 * X[order], (1e9 + STEP[order]) * 1e-30, prior=(690, 10))
    assert X[14] < plain.interval[0] < plain.location < plain.interval[1] < X[15]
    assert plain.probability > 0.99 and not plain.prior_conflict and len(plain.boundaries) == 1
    np.testing.assert_allclose(scaled.interval, 600 + 200 * np.array(plain.interval), atol=0.01)


def test_a_wrong_prior_is_overruled_and_reported():
    found = find_boundary(X, STEP, prior=(0.2, 0.02))
    assert abs(found.location - 0.5) < 0.02 and found.prior_conflict and "disagree" in repr(found)


def test_a_prior_past_the_readings_is_accepted():
    smooth, stepped = (find_boundary(X, y, prior=(1.05, 0.03)) for y in (X + NOISE, STEP))
    assert smooth.probability < 0.1 and "lies outside the readings (0 to 1)" in repr(smooth)
    assert abs(stepped.location - 0.5) < 0.02 and stepped.probability > 0.99 and stepped.prior_conflict


def test_several_boundaries_with_the_foretold_one_first():
    found = find_boundary(X, 2.0 * (X > 0.25) - (X > 0.5) + (X > 0.8) + NOISE, prior=(0.8, 0.03))
    np.testing.assert_allclose(sorted(b.location for b in found.boundaries), [0.25, 0.5, 0.8], atol=0.03)
    assert found.location > 0.75 and not any(b.prior_conflict for b in found.boundaries)
    assert found.predict([0.1, 0.4, 0.6, 0.9])["region"].tolist() == [1, 2, 3, 4]


def test_a_ramp_gives_its_two_knees():
    found = find_boundary(X[::2], (np.clip((X - 0.35) / 0.3, 0, 1) + NOISE)[::2])
    np.testing.assert_allclose([b.location for b in found.boundaries], [0.35, 0.65], atol=0.03)
    assert {b.kind for b in found.boundaries} == {"kink"} and found.probability > 0.9


@pytest.mark.parametrize("rows", [[0], [1, 29], [6, 20], [21, 22]])
def test_strays_do_not_move_the_boundary(rows):
    y = STEP.copy()
    y[rows] += np.where(X[rows] < 0.5, 1.2, -1.2)
    found = find_boundary(X, y)
    assert abs(found.location - 0.5) < 0.02 and len(found.boundaries) == 1
    assert np.flatnonzero(found.strays).tolist() == rows


def test_a_mistyped_reading_does_not_set_the_scale():
    found = find_boundary(X, np.where(np.arange(30) == 20, 9999, STEP))
    assert abs(found.location - 0.5) < 0.02 and found.probability > 0.99 and found.strays[20]
    np.testing.assert_allclose(found.predict([0.2, X[20]])["predicted"], [0.06, 1.21], atol=0.03)


def test_repeats_and_a_constant_side():
    x = np.repeat(np.linspace(0, 1, 10), 3)
    found = find_boundary(x, (x < 0.6) * (5 + 10 * NOISE))
    assert 5 / 9 < found.location < 6 / 9 and found.probability > 0.99
    assert found.predict(0.9)["predicted"].abs().max() < 0.01


@pytest.mark.parametrize("y", [np.full(30, 7.0), 3 * X, X**2, np.sin(6 * X) + NOISE])
def test_no_boundary(y):
    found = find_boundary(X, y)
    assert found.probability < 0.3 and "No clear boundary" in repr(found)
    assert np.isfinite(found.fit.drop(columns="y").to_numpy(float)).all()


def test_proposals_close_in_on_the_boundary():
    x = np.linspace(0, 1, 8)
    for _ in range(3):
        x = np.append(x, find_boundary(x, (x > 0.3712) + 0.2 * x, batch=3).next["x"])
    assert len(set(x)) == 17 and abs(find_boundary(x, (x > 0.3712) + 0.2 * x).location - 0.3712) < 0.003


@pytest.mark.parametrize(("goal", "best"), [("max", 0.7), ("min", 0.0)])
def test_blank_responses_are_the_candidates_for_an_optimum(goal, best):
    y = np.where(np.arange(30) % 3 == 1, -((X - 0.7) ** 2), np.nan)
    chosen = find_boundary(X, y, goal=goal, batch=25).next["x"]
    assert abs(chosen.iloc[0] - best) < 0.04 and sorted(chosen) == X[np.isnan(y)].tolist()


def test_a_published_method_gives_a_threshold_of_its_grid():
    found = find_boundary(X, STEP, (0, 1), (0.45, 0.05), "map_adaptive", depth=1)
    assert found.location == pytest.approx(48 / 99) and found.interval == pytest.approx((X[14], X[15]))
    np.testing.assert_allclose(found.predict([0.2, 0.8])["predicted"], [0.06, 1.24], atol=0.05)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": X[:3], "y": STEP[:3]}, "too few"),
        ({"x": X.round()}, "different values"),
        ({"y": STEP[:-1]}, "one y for each"),
        ({"y": ["soft"] * 30}, "numbers only"),
        ({"x": np.append(X[1:], np.nan)}, "Position 29"),
        ({"prior": (2.5, 0.1)}, "far outside the range"),
        ({"prior": (0.5, 0)}, "positive"),
        ({"prior": (0.5, np.nan)}, "positive"),
        ({"prior": 0.5}, "not a guess"),
        ({"bounds": (0, 0.5)}, "outside bounds"),
        ({"bounds": (1, 0)}, "not a range"),
        ({"method": "best"}, "unknown"),
        ({"method": "prior"}, "needs a prior"),
        ({"goal": "peak"}, "unknown"),
        ({"x": np.arange(2001), "y": np.arange(2001), "method": "mle"}, "limit"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(InputError, match=message):
        find_boundary(**{"x": X, "y": STEP, **change})
