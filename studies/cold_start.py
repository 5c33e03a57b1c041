"""Boundary error from 10 to 50 measurements: six systems, 30 seeds, every method, with whole trees."""

from collections.abc import Callable, Mapping
from functools import cache

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from jaxphase.boundary import Prior, fit_tree, locate, predict_across, predict_tree
from studies.common import Study, main
from studies.summaries import SHOWN, against_mle, draw_methods, means, panels, with_legend
from studies.thresholds import VARIANTS, cells, draw_case, outcome, stacked_priors, sweep_thresholds

# The paper's family of tests: three priors against MLE, at five sizes.
COMPARISONS = 15


@cache
def whole_tree_run(size: int) -> Callable[..., dict[str, Array]]:
    """A run that fits every leaf, and scores the predicted property too."""

    def one(key: PRNGKeyArray, cell: Mapping[str, Array]) -> dict[str, Array]:
        curve, mask, prior = draw_case(key, cell, size)
        at = jnp.linspace(0, 1, 101)
        methods, leaves = zip(*VARIANTS.values(), strict=True)

        def paper(variant: tuple[Prior, Array]) -> tuple[Array, Array]:
            tree = fit_tree(key, curve.x[:, None], curve.y, mask, variant[0], min_leaf=variant[1])
            return tree.threshold[0], predict_tree(tree, at[:, None])[0]

        thresholds, fits = jax.lax.map(paper, (stacked_priors(methods, prior), jnp.array(leaves)))
        guess = prior.centre, prior.width
        posterior = locate(curve.x, curve.y, mask, guess)
        fits = jnp.vstack([fits, predict_across(curve.x, curve.y, mask, posterior, at, prior=guess)[0]])
        rmse = jnp.sqrt(((fits - curve.truth(at)) ** 2).mean(1))
        return {**outcome(curve, thresholds, posterior), "rmse": rmse}

    return one


def run(study: Study) -> None:
    table = cells(study.seeds(30, quick=1), study.size([10, 20, 30, 40, 50], quick=[10, 15]))
    rows = sweep_thresholds(study, "cold_start", table, whole_tree_run)
    study.table("runs", rows)
    errors = means(rows, ["n0"], also=("false_positive", "false_negative", "iou", "rmse", "covered"))
    study.table("errors", errors)
    study.table("errors_by_system", means(rows, ["n0", "system"]))
    paired = against_mle(rows, ["n0"])
    study.table("paired", paired.assign(significant=paired.p < 0.05 / COMPARISONS))

    figure, axes = panels(3)
    titles = ["Hausdorff distance", "Share of runs better than MLE", "RMSE of the predicted property"]
    charts = [(errors, "mean"), (paired, "better"), (means(rows, ["n0"], "rmse"), "mean")]
    for panel, title, (chart, y) in zip(axes, titles, charts, strict=True):
        draw_methods(panel, chart[chart.method.isin(SHOWN)], "n0", y, xlabel="Measurements, N0", ylabel=title)
        panel.set_ylim(bottom=0)
    study.figure("cold_start", with_legend(figure))


if __name__ == "__main__":
    main(run, __doc__)
