"""The boundary x2 = 0.42 x1 + 0.30 in a two-dimensional slice, with a prior on its slope and intercept."""

from collections.abc import Mapping
from functools import partial

import jax
import jax.numpy as jnp
import pandas as pd
from jaxtyping import Array, PRNGKeyArray

from jaxphase.boundary import (
    PAPER_METHODS,
    Prior,
    choose_line,
    draw_slice,
    fit_region,
    line_posterior,
    line_scores,
)
from jaxphase.metrics.boundary import hausdorff, line_points, region_scores
from jaxphase.sweep import grid
from studies.common import Study, main
from studies.summaries import draw_methods, means, panels, with_legend
from studies.thresholds import long_rows, stacked_priors

# The paper gives no widths. Each of these moves the line by about the one-dimensional studies' sigma0.
WIDTHS = (0.05, 0.025)


def one(size: int, key: PRNGKeyArray, cell: Mapping[str, Array]) -> dict[str, Array]:
    data, mask = draw_slice(key, size), jnp.arange(size) < cell["n0"]
    prior = Prior(data.line + jnp.array(WIDTHS) * data.prior_error, jnp.array(WIDTHS))
    root = fit_region(jax.random.fold_in(key, 0), data.x, data.y, mask)
    lines = line_scores(root.kernel, data.x, root.standardise(data.y), mask)
    paper = jax.vmap(partial(choose_line, lines))(stacked_priors(PAPER_METHODS, prior))
    posterior = line_posterior(data.x, data.y, mask, (prior.centre, prior.width))
    x1, x2 = ((part.ravel() + 0.5) / 100 for part in jnp.indices((100, 100)))

    def score(line: Array) -> dict[str, Array]:
        region = region_scores(x2 > line[0] * x1 + line[1], x2 > data.line[0] * x1 + data.line[1])
        distance = hausdorff(line_points(line), line_points(data.line))
        return {"slope": line[0], "intercept": line[1], "hausdorff": distance, **region._asdict()}

    return jax.vmap(score)(jnp.vstack([paper, jnp.stack([posterior.slope, posterior.intercept])]))


def run(study: Study) -> None:
    sizes = study.size([20, 30, 50, 80], quick=[12, 15])
    table = pd.DataFrame(grid(n0=sizes, seed=study.seeds(120, quick=2)))
    results = study.sweep("sloped_boundary", partial(one, max(sizes)), table)
    rows = long_rows(table, results, [*PAPER_METHODS, "posterior"])
    study.table("runs", rows)
    errors, overlap = (
        means(rows, ["n0"]),
        means(rows, ["n0"], "f1", also=("false_positive", "false_negative")),
    )
    study.table("errors", errors)
    study.table("region_f1", overlap)

    figure, axes = panels(2)
    draw_methods(axes[0], errors, "n0", xlabel="Measurements, N0", ylabel="Hausdorff distance")
    draw_methods(axes[1], overlap, "n0", xlabel="Measurements, N0", ylabel="Region F1")
    study.figure("sloped_boundary", with_legend(figure))


if __name__ == "__main__":
    main(run, __doc__)
