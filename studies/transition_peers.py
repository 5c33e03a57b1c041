"""`find_boundary` beside ruptures and piecewise-regression, on the same curves and the same core.

The peers get every advantage. They are told how many transitions there are, and each shape is scored with the
setting that suits it best. Their threshold for an alarm is set on the smooth curves that score it.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
lazy import piecewise_regression
lazy import ruptures

from jaxphase import find_boundary
from studies import instrument_curves as curves
from studies.common import Study, main
from studies.transitions import FOUND, draw, reach

ALARMS = 0.02
type Answer = tuple[np.ndarray, float]  # the places, and a score that is high where there is a transition


def _ours(x: np.ndarray, y: np.ndarray, count: int) -> Answer:
    found = find_boundary(x, y, log=False)
    return np.array([one.location for one in found.boundaries[:count]]), found.probability


def _ruptures(model: str, each: int, x: np.ndarray, y: np.ndarray, count: int) -> Answer:
    """`each` breaks make one transition, at their middle: two for the ends of a step or of a peak."""
    if model == "linear":
        signal, jump = np.column_stack([y, x, np.ones_like(x)]), 1 + len(x) // 60
        search = ruptures.Dynp("linear", min_size=3, jump=jump).fit(signal)
    elif model == "linear, binary":
        search = ruptures.Binseg("linear", min_size=3, jump=1).fit(np.column_stack([y, x, np.ones_like(x)]))
    else:
        search = ruptures.KernelCPD("linear", min_size=2).fit(y[:, None])
    stops = np.array(search.predict(n_bkps=count * each))
    places = (x[stops[:-1] - 1] + x[stops[:-1]]) / 2
    gain = np.log((search.cost.error(0, len(x)) + 1e-30) / (search.cost.sum_of_costs(list(stops)) + 1e-30))
    return places.reshape(count, each).mean(1), float(gain)


def _piecewise(each: int, x: np.ndarray, y: np.ndarray, count: int) -> Answer:
    np.random.seed(0)
    fit = piecewise_regression.Fit(x, y, n_breakpoints=count * each, n_boot=10)
    if not fit.best_muggeo:
        return np.zeros(0), 0.0
    best = fit.best_muggeo.best_fit
    line = np.sum((y - np.polynomial.Polynomial.fit(x, y, 1)(x)) ** 2)
    gain = np.log((line + 1e-30) / (best.residual_sum_squares + 1e-30))
    return np.median(np.sort(best.next_breakpoints).reshape(count, each), axis=1), float(gain)


SETTINGS: dict[tuple[str, str], Callable[..., Answer]] = {
    ("jaxphase", "default"): _ours,
    **{
        ("ruptures", f"{model}, {each}"): partial(_ruptures, model, each)
        for model, each in product(("mean", "linear", "linear, binary"), (1, 2))
    },
    **{("piecewise-regression", str(each)): partial(_piecewise, each) for each in (1, 2, 3)},
}


def one_curve(drawn: curves.Drawn) -> list[dict]:
    """A transition that a method gives no place for counts as a guess at the middle of the range."""
    rows = []
    for (method, setting), run_setting in SETTINGS.items():
        if method == "piecewise-regression" and setting == "3" and len(drawn.places) > 1:
            continue
        start = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            places, score = run_setting(drawn.x, drawn.y, max(len(drawn.places), 1))
        row = {"method": method, "setting": setting, "score": score, "seconds": time.process_time() - start}
        errors = [np.abs((places if len(places) else np.array([0.5])) - true).min() for true in drawn.places]
        is_near = [error < reach(drawn, true) for error, true in zip(errors, drawn.places, strict=True)]
        rows.append(row | ({"error": np.mean(errors), "near": np.mean(is_near)} if errors else {}))
    return rows


def run(study: Study) -> None:
    find_boundary(np.arange(40), np.arange(40) // 20)  # compiled, so that every call below is warm
    sizes, noises = study.size((50, 200, 1000), quick=(50,)), curves.NOISES
    makers = dict.fromkeys(curves.SHAPES | curves.KEPT_ASIDE, "plain_transition")
    makers |= dict.fromkeys(curves.SMOOTH | curves.SMOOTH_KEPT_ASIDE, "smooth_curve")
    find_boundary(np.arange(20), np.arange(20) // 10)
    rows = [
        {"shape": shape, "noise": noise, "n": size, "seed": seed, **row}
        for turn, (shape, size, seed) in enumerate(product(makers, sizes, study.seeds(1, quick=1)))
        for noise in [noises[turn % len(noises)]]
        if (drawn := draw(makers[shape], shape, noise, size, seed))
        for row in one_curve(drawn)
    ]
    runs, keys = pd.DataFrame(rows), ["method", "setting"]
    study.table("runs", runs)
    smooth, real = runs[runs.error.isna()], runs.dropna(subset="error")
    limits = smooth.groupby(keys).score.quantile(1 - ALARMS).rename("limit")
    limits["jaxphase", "default"] = FOUND
    real, smooth = real.join(limits, keys), smooth.join(limits, keys)
    real["found"] = real.near * (real.score > real.limit)
    errors = real.groupby(["shape", *keys]).error.mean()
    best = real.set_index(["shape", *keys]).loc[errors.groupby(["shape", "method"]).idxmin()].reset_index()
    summary = best.groupby("method")[["error", "found", "seconds"]].mean()
    summary["median"] = best.groupby("method").error.median()
    summary["alarms"] = (smooth.score > smooth.limit).groupby(smooth.method).mean()
    study.table("peers", summary.reset_index())
    study.table("error_by_shape", best.pivot_table("error", "shape", "method").reset_index())
    study.table("seconds", real.pivot_table("seconds", keys, "n", "median").reset_index())


if __name__ == "__main__":
    main(run, __doc__)
