"""The six alloy sections, and one paired run of every method on one curve, for the boundary studies."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, PRNGKeyArray

from jaxphase.boundary import (
    PAPER_METHODS,
    Curve,
    Posterior,
    Prior,
    candidate_splits,
    choose_split,
    draw_curve,
    fit_region,
    locate,
    method_prior,
)
from jaxphase.metrics.boundary import threshold_scores
from jaxphase.sweep import grid
from studies.common import Study

SYSTEMS = pd.read_csv(Path(__file__).parent / "grids" / "solvus.csv")
SIGMA0 = 0.05  # mol%
SPAN = (SYSTEMS.high - SYSTEMS.low).to_numpy()

# The paper's two readings: its minimum leaf of five binds the threshold, or ("_free") it does not.
VARIANTS = {name: (name, 5) for name in PAPER_METHODS} | {
    f"{name}_free": (name, 1) for name in PAPER_METHODS if name != "prior"
}
METHODS = [*VARIANTS, "posterior"]

# `width` is the prior's stated width, in units of SIGMA0. Its centre is off by (bias + scatter * N(0, 1))
# SIGMA0. A `boundary` below zero is drawn at random.
_DEFAULTS = {"width": 1.0, "bias": 0.0, "scatter": 1.0, "n_cross": 100.0, "boundary": -1.0}


def cells(seeds: range, n0: list[int], **axes: Any) -> pd.DataFrame:
    """Every system, seed and N0, crossed with any of `width`, `bias`, `scatter` and `n_cross`."""
    settings = {name: np.asarray(axes.get(name, [value]), float) for name, value in _DEFAULTS.items()}
    return pd.DataFrame(grid(**settings, n0=n0, system=range(len(SYSTEMS)), seed=seeds))


def draw_case(key: PRNGKeyArray, cell: Mapping[str, Array], size: int) -> tuple[Curve, Array, Prior]:
    """A curve that depends on the seed and system alone, a mask of its first N0 readings, and the prior."""
    key = jax.random.fold_in(key, cell["system"])
    boundary = jnp.where(cell["boundary"] < 0, draw_curve(key, 1).boundary, cell["boundary"])
    curve = draw_curve(key, size, boundary)
    sigma0 = SIGMA0 / jnp.asarray(SPAN)[cell["system"]]
    centre = boundary + sigma0 * (cell["bias"] + cell["scatter"] * curve.prior_error)
    return curve, jnp.arange(size) < cell["n0"], Prior(centre, sigma0 * cell["width"], cell["n_cross"])


def stacked_priors(methods: Any, prior: Prior) -> Prior:
    """Each method's Prior, along a leading axis, so that one compiled body serves them all."""
    priors = [method_prior(method, prior) for method in methods]
    return jax.tree.map(lambda *parts: jnp.stack(parts), *priors)


def outcome(curve: Curve, thresholds: Array, posterior: Posterior) -> dict[str, Array]:
    """What a run reports, from the thresholds of VARIANTS and the posterior. Vectors follow METHODS."""
    estimate = jnp.append(thresholds, posterior.location)
    scores = threshold_scores(estimate, curve.boundary)
    return {
        "truth": curve.boundary,
        "estimate": estimate,
        "hausdorff": jnp.abs(estimate - curve.boundary),
        "false_positive": scores.false_positive,
        "false_negative": scores.false_negative,
        "iou": scores.iou,
        "covered": (posterior.interval[0] <= curve.boundary) & (curve.boundary <= posterior.interval[1]),
        "probability": posterior.probability,
        "conflict": posterior.prior_conflict,
    }


@cache
def root_split_run(size: int) -> Callable[..., dict[str, Array]]:
    """A run that stops at the root's split, which is the whole tree's estimate of the boundary."""

    def run(key: PRNGKeyArray, cell: Mapping[str, Array]) -> dict[str, Array]:
        curve, mask, prior = draw_case(key, cell, size)
        x = curve.x[:, None]
        root = fit_region(jax.random.fold_in(key, 0), x, curve.y, mask)
        methods, leaves = zip(*VARIANTS.values(), strict=True)

        def threshold(min_leaf: Array, rule: Prior) -> Array:
            candidates = candidate_splits(root.kernel, x, root.standardise(curve.y), mask, min_leaf)
            return jnp.where(rule.width == 0, rule.centre, choose_split(candidates, rule).threshold)

        thresholds = jax.vmap(threshold)(jnp.array(leaves), stacked_priors(methods, prior))
        return outcome(curve, thresholds, locate(curve.x, curve.y, mask, (prior.centre, prior.width)))

    return run


def long_rows(table: pd.DataFrame, results: Mapping[str, np.ndarray], methods: list[str]) -> pd.DataFrame:
    """One row per cell and method, from results with one value a cell or one a method."""
    rows = table.loc[table.index.repeat(len(methods))].reset_index(drop=True)
    rows["method"] = np.tile(methods, len(table))
    for name, values in results.items():
        rows[name] = values.ravel() if values.ndim == 2 else values.repeat(len(methods))
    return rows


def sweep_thresholds(
    study: Study, name: str, table: pd.DataFrame, run: Callable[[int], Callable[..., Any]] = root_split_run
) -> pd.DataFrame:
    """The rows of every method on the cells in `table`, from one compiled program."""
    table = table.reset_index(drop=True)
    results = study.sweep(name, run(int(table.n0.max())), table, chunk=study.size(None, 6))
    rows = long_rows(table, results, METHODS).drop(columns="boundary")
    rows["system"] = SYSTEMS.system.to_numpy()[rows.system]
    for own in ("covered", "probability", "conflict"):
        rows[own] = rows[own].astype(float).where(rows.method == "posterior")
    first = ["system", "seed", "n0", "method", "hausdorff"]
    return rows[first + [column for column in rows if column not in first]]
