"""Does a better partition find the best alloy sooner? Campaigns that maximise the property.

Each starts from ten random readings, refits its model, and adds five by expected improvement.
"""

from collections.abc import Mapping
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, PRNGKeyArray

from jaxphase.boundary import (
    Prior,
    draw_curve,
    expected_improvement,
    fit_tree,
    improving_batch,
    locate,
    predict_across,
    predict_tree,
)
from jaxphase.sweep import grid
from studies.common import Study, main
from studies.summaries import draw_methods, means, panels, with_legend
from studies.thresholds import stacked_priors

METHODS = ["mle", "map_adaptive", "posterior", "random"]
START, BATCH, CANDIDATES, SIGMA0, RADIUS = 10, 5, 1001, 0.025, 0.02


def campaign(budget: int, key: PRNGKeyArray, cell: Mapping[str, Array]) -> dict[str, Array]:
    """The state of one campaign after each number of readings."""
    curve, pool = draw_curve(key, budget), jnp.linspace(0, 1, CANDIDATES)
    prior = Prior(curve.boundary + SIGMA0 * curve.prior_error, jnp.asarray(SIGMA0))
    values, errors = curve.truth(pool), curve.y - curve.truth(curve.x)

    def paper(key: PRNGKeyArray, x: Array, y: Array, mask: Array) -> tuple[Array, Array]:
        rule = jax.tree.map(lambda part: part[cell["method"]], stacked_priors(METHODS[:2], prior))
        return predict_tree(fit_tree(key, x[:, None], y, mask, rule), pool[:, None])

    def ours(key: PRNGKeyArray, x: Array, y: Array, mask: Array) -> tuple[Array, Array]:
        return predict_across(x, y, mask, locate(x, y, mask, (prior.centre, prior.width)), pool)

    def blind(key: PRNGKeyArray, x: Array, y: Array, mask: Array) -> tuple[Array, Array]:
        return jnp.zeros_like(pool), jax.random.uniform(key, pool.shape, jnp.float32).astype(pool.dtype)

    def step(chosen: Array, count: Array) -> tuple[Array, None]:
        mask = jnp.arange(budget) < count
        readings = jnp.where(mask, values[chosen] + errors, 0)
        model = jnp.maximum(cell["method"] - 1, 0)
        mean, variance = jax.lax.switch(
            model, [paper, ours, blind], jax.random.fold_in(key, count), pool[chosen], readings, mask
        )
        score = expected_improvement(mean, variance, jnp.where(mask, mean[chosen], -jnp.inf).max())
        measured = jnp.zeros(CANDIDATES, bool).at[chosen].max(mask)
        # Measured candidates are ruled out by their score alone, so that their neighbours stay open.
        batch = improving_batch(
            jnp.where(measured, -1, score), pool[:, None], jnp.full_like(pool, jnp.inf), RADIUS, BATCH
        )
        return jax.lax.dynamic_update_slice(chosen, batch.astype(chosen.dtype), (count,)), None

    first = jnp.round(curve.x * (CANDIDATES - 1)).astype(int)
    shortfall = values.max() - values[jax.lax.scan(step, first, jnp.arange(START, budget, BATCH))[0]]
    gap, spent = jax.lax.cummin(shortfall), jnp.arange(1, budget + 1)
    # Both cumulative regrets are divided by the number of readings.
    return {"gap": gap, "regret": gap.cumsum() / spent, "shortfall": shortfall.cumsum() / spent}


def run(study: Study) -> None:
    budgets = np.array(study.size([10, 15, 20, 30, 50, 75, 100], quick=[10, 15]))
    table = pd.DataFrame(grid(method=range(len(METHODS)), seed=study.seeds(40, quick=2)))
    results = study.sweep("closed_loop", partial(campaign, int(budgets.max())), table)
    rows = table.assign(method=np.array(METHODS)[table.method]).merge(
        pd.Series(budgets, name="budget"), "cross"
    )
    rows = rows.assign(**{name: values[:, budgets - 1].ravel() for name, values in results.items()})
    study.table("runs", rows)

    figure, axes = panels(3)
    titles = {
        "gap": "Best-found gap",
        "regret": "Mean best-found gap so far",
        "shortfall": "Mean shortfall of the readings",
    }
    for panel, (name, title) in zip(axes, titles.items(), strict=True):
        summary = means(rows, ["budget"], name)
        study.table(name, summary)
        draw_methods(panel, summary, "budget", xlabel="Measurements", title=title, xscale="log")
        panel.set_ylim(bottom=0)
    study.figure("closed_loop", with_legend(figure))


if __name__ == "__main__":
    main(run, __doc__)
