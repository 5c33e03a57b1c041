"""Instrument curves: the cases of tests/cases/curves, dense files, sweeps both ways, and `--by`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from jaxphase import InputError, find_boundary, fit_boundaries
from jaxphase.tables import Columns, read_campaign
from studies import transitions

CASES = Path(__file__).parents[1] / "cases" / "curves"


def sure(result):
    """The boundaries in order of location, none of which may be merely possible."""
    assert min(one.probability for one in result.boundaries) >= 0.9
    return sorted(result.boundaries, key=lambda one: one.location)


@pytest.mark.parametrize(
    ("name", "x", "y", "kind", "places", "tolerance"),
    [
        ("sharp-drop", "T", "resistance", "jump", [90.4], 0.01),
        ("sharp-drop-30", "T", "resistance", "jump", [90.4], 0.03),
        ("hump", "T_C", "length_um", "kink", [730, 860], 5),
        ("rounded-kink", "concentration", "conductivity", "kink", [8.2], 0.15),
        ("two-kinks", "x", "y", "kink", [9, 21], 0.5),
        ("weak-step", "x", "y", "jump", [0.6], 0.02),
    ],
)
def test_the_transitions_are_found(name, x, y, kind, places, tolerance):
    found = sure(fit_boundaries(CASES / f"{name}.csv", x, y))
    assert [one.location for one in found] == pytest.approx(places, abs=tolerance)
    assert {one.kind for one in found} == {kind}


@pytest.mark.parametrize(
    ("name", "x", "y"),
    [
        ("arrhenius", "T,dopant", "rate"),
        ("log-spaced", "time_s", "hardness"),
        ("replicates", "x", "hardness"),
    ],
)
def test_smooth_cases_have_no_boundary(name, x, y):
    assert "No clear boundary" in repr(fit_boundaries(CASES / f"smooth-{name}.csv", x, y))


def test_onset_and_end_are_the_tangents_and_the_fit_follows_the_step():
    result = fit_boundaries(CASES / "sharp-drop.csv", "T", "resistance")
    [found] = result.boundaries
    assert found.onset_interval[0] < 90.4 - 2 * 0.15 < found.onset_interval[1]
    assert found.end_interval[0] < 90.4 + 2 * 0.15 < found.end_interval[1]
    assert "from an onset at 90.1" in repr(result)
    fit = result.fit.dropna()
    assert np.std(fit["predicted"] - fit["resistance"]) < 0.003


@pytest.mark.parametrize("size", [60, 600, 100_000])
def test_any_density_gives_the_same_step_dip_and_peak(size):
    t = np.linspace(30, 300, size)
    bump = np.exp(-(((t - 240) / 9) ** 2) / 2) - 0.7 * np.exp(-(((t - 150) / 8) ** 2) / 2)
    y = 0.002 * t + 0.3 * expit((t - 80) / 2) + bump + 0.004 * np.random.default_rng(0).normal(size=size)
    result = find_boundary(t, y)
    step, dip, peak = sure(result)
    assert (step.kind, dip.kind, peak.kind) == ("jump", "dip", "peak")
    assert [step.location, dip.location, peak.location] == pytest.approx([80, 150, 240], abs=1)
    assert [peak.onset, peak.end] == pytest.approx([222, 258], abs=3.5)
    assert result.predict([110])["reading_sd"][0] == pytest.approx(0.005, abs=0.004)


def test_a_sample_of_the_study_is_found_and_raises_no_alarm():
    family, found, alarms = transitions.curves, [], []
    for turn, shape in enumerate([*family.SHAPES, *family.SMOOTH] * 2):
        cell = shape, family.NOISES[turn % 5], (200, 1000, 50)[turn % 3], 0
        if shape in family.SHAPES:
            found += transitions.score_transitions(transitions.draw("plain_transition", *cell))
        else:
            alarms += transitions.score_smooth(transitions.draw("smooth_curve", *cell))
    scores = pd.DataFrame(found)[["found", "holds"]].mean()
    assert scores["found"] > 0.9 and scores["holds"] > 0.75 and sum(row["alarm"] for row in alarms) <= 1


def test_heating_and_cooling_are_two_curves(tmp_path):
    t, is_heating = np.append(np.arange(300, 400), np.arange(400, 300, -1)), np.arange(200) < 100
    y = expit((t - np.where(is_heating, 360, 335)) / 1.5) + 0.01 * np.random.default_rng(0).normal(size=200)
    result = fit_boundaries(pd.DataFrame({"T (K)": t, "R": y}), "T", "R")
    assert {one.curve: round(one.location) for one in sure(result)} == {"heating": 360, "cooling": 335}
    assert list(result.curves) == ["heating", "cooling"] and not result.strays.any()
    assert np.std(result.fit["predicted"] - y) < 0.012
    assert {"transitions.csv", "next.csv"} < {path.name for path in result.save(tmp_path)}
    assert {one.curve for one in find_boundary(t, y).boundaries} == {"rising", "falling"}


@pytest.fixture(scope="module")
def alloys():
    """A solidus and a liquidus for each alloy. The solidus of the richest lies below the readings."""
    zinc, t = (
        part.ravel() for part in np.meshgrid([30, 5, 10, 20], np.linspace(400, 700, 150), indexing="ij")
    )
    y = expit((t - 660 + 10 * zinc) / 2) + expit((t - 670 + 2 * zinc) / 2)
    return pd.DataFrame(
        {"Zn (at%)": zinc, "T (°C)": t, "heat": y + 0.01 * np.random.default_rng(0).normal(size=600)}
    )


def test_by_writes_border_points_that_map_reads(alloys, tmp_path):
    result = fit_boundaries(alloys, "T", "heat", by="Zn", fields="FCC,FCC+Liquid,Liquid")
    result.save(tmp_path)
    borders = pd.read_csv(tmp_path / "borders.csv")
    assert list(borders) == ["Zn (at%)", "T (°C)", "phase", "T (°C)_sd"]
    assert borders["T (°C)"].tolist() == pytest.approx([610, 660, 560, 650, 460, 630, 610], abs=0.5)
    assert borders["phase"].tolist() == ["FCC -> FCC+Liquid", "FCC+Liquid -> Liquid"] * 3 + [
        "FCC+Liquid -> Liquid"
    ]
    assert len(pd.read_csv(tmp_path / "transitions.csv")) == 7
    samples, _ = read_campaign(tmp_path / "borders.csv", None, Columns())
    assert samples.measured.sum() == 7 and "T (°C)_sd" not in samples.axes.columns


def test_fields_are_numbered_by_default_and_a_short_curve_is_left_out(alloys):
    result = fit_boundaries(alloys.drop(range(152, 450)), "T", "heat", by="Zn")
    assert result.borders["phase"].tolist() == ["I -> II", "II -> III", "II -> III"]
    assert "Left out Zn (at%) = 5" in repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fields": "A,B"}, "needs --by"),
        ({"by": "Zn", "fields": "A"}, "two names or more"),
        ({"by": "T"}, "one role"),
        ({"by": "Cu"}, "no column"),
        ({"by": "Zn", "method": "mle"}, "leave out --method"),
    ],
)
def test_bad_groups(alloys, options, message):
    with pytest.raises(InputError, match=message):
        fit_boundaries(alloys, "T", "heat", **options)
