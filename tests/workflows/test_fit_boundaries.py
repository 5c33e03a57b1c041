import numpy as np
import pandas as pd
import pytest

from jaxphase import InputError, fit_boundaries
from jaxphase.data import example

RANDOM = np.random.default_rng(0)
U, V = RANDOM.uniform(size=(2, 120))
NOISE = 0.02 * RANDOM.normal(size=120)


def fit(y, **options):
    return fit_boundaries(
        pd.DataFrame({"time": 10 * U, "dose": 500 + 100 * V, "HV": y + NOISE}), "time,dose", "HV", **options
    )


def test_fe_ga_pd_with_its_strays(shared):
    table = pd.read_csv(shared / "measured/fe-ga-pd/fegapd_lowGa.csv").set_index("sample")
    for columns in ("Pd", "Ga,Pd"):
        found = fit_boundaries(table, columns, "mag")
        assert found.boundaries[0].column == "Pd" and 0.26 < found.location < 0.268
        assert found.summary()["stray_rows"].tolist() == [7, 148]
        np.testing.assert_allclose(found.next[["Fe", "Ga", "Pd"]].sum(axis=1), 1, atol=1e-9)
    # The wide band at the jump is no promise of a high value.
    assert fit_boundaries(table, "Ga,Pd", "mag", goal="max", batch=2).next["predicted"].min() > 6


@pytest.mark.parametrize(
    ("series", "column", "onset", "end"),
    [
        ("AlxCoCrFeMnNi", "Al_frac", (0.07, 0.09), (0.12, 0.14)),
        ("AlxCoCrFeNi", "Al_frac", (0.06, 0.11), (0.18, 0.24)),
        ("Al0.5CoCrCuFeNiVx", "V_frac", (0.035, 0.098), (0.15, 0.18)),
    ],
)
def test_hardness_gives_both_ends_of_the_two_phase_field(shared, series, column, onset, end):
    first, second = fit_boundaries(
        shared / f"measured/hardness/hardness_{series}.csv", column, "HV"
    ).boundaries
    assert onset[0] < first.location < onset[1] and end[0] < second.location < end[1]


@pytest.mark.parametrize("kind", ["jump", "kink"])
def test_a_sloped_boundary(kind):
    height = U - 0.3 - 0.4 * V
    model = fit(0.2 * np.sin(3 * V) + ((height > 0) if kind == "jump" else 2 * height.clip(0)))
    [found] = model.boundaries
    assert (found.column, found.kind) == ("time", kind) and found.slopes["dose"] == pytest.approx(
        0.04, abs=0.008
    )
    assert found.location == pytest.approx(3 + 0.04 * (found.at["dose"] - 500), abs=0.2)
    if kind == "jump":
        assert np.abs(model.next["time"] - 3 - 0.04 * (model.next["dose"] - 500)).max() < 0.5


def test_a_boundary_within_a_region_and_held_out_predictions():
    def truth(u, v):
        return 0.3 * v + (u > 0.4) + 0.6 * (u > 0.4) * (v > 0.6)

    model = fit(truth(U, V))
    first, second = model.boundaries
    assert (first.column, second.column, first.slopes) == ("time", "dose", {})
    assert abs(first.location - 4) < 0.2 and abs(second.location - 560) < 3 and "time >" in second.where[0]
    u, v = np.random.default_rng(1).uniform(size=(2, 300))
    predicted = model.predict(pd.DataFrame({"dose": 500 + 100 * v, "time": 10 * u}, index=np.arange(300) + 7))
    assert predicted.index[0] == 7 and np.median(np.abs(predicted["predicted"] - truth(u, v))) < 0.01
    assert np.mean((predicted["lower"] < truth(u, v)) & (truth(u, v) < predicted["upper"])) > 0.8


def test_a_smooth_surface_has_none_and_its_peak_is_sought():
    model = fit(
        np.exp(-((U - 0.6) ** 2 + (V - 0.3) ** 2) / 0.1),
        goal="max",
        range="time=0:5",
        step=["time=0.5", "dose=5"],
    )
    assert model.probability < 0.5
    assert model.next.iloc[0][["time", "dose"]].tolist() == [5, 530] and not model.next.duplicated().any()


def test_statuses_limits_and_carried_columns():
    zinc = np.arange(0, 41, 2.0)
    hardness = (100 + 50 * (zinc > 19)).astype(object)
    hardness[7:14] = ["", "", "pending", "failed", "", "", ""]
    table = pd.DataFrame({"code": [f"s{z:.0f}" for z in zinc], "Zn (at%)": zinc, "HV": hardness})
    chosen = fit_boundaries(table, "zn", "hv", batch=9, range="Zn=0:25").next
    assert sorted(chosen["code"]) == ["s14", "s16", "s22", "s24"]
    assert "No candidate is left" in repr(fit_boundaries(table, "Zn", "HV", range="Zn=0:5"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": "Fe=0.3,0.1"}, "not an input"),
        ({"prior": "Pd=0.3"}, "CENTRE,SD"),
        ({"prior": {"Pd": (26, 1)}}, "magnetisation.csv.*outside the range"),
        ({"prior": (0.3, 0.1)}, "names no column"),
        ({"x": "Pd,mag"}, "both an input"),
        ({"x": "Pt"}, "no column"),
        ({"temperature": 800}, "need --database"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        fit_boundaries(example("simulated-magnetisation.csv"), **{"x": "Pd", "y": "mag", **options})
