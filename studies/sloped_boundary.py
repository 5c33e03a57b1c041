"""The boundary x2 = 0.42 x1 + 0.30 in a two-dimensional slice, with a prior on its slope and intercept."""

from collections.abc import Mapping
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, PRNGKeyArray

from jaxphase import fit_boundaries
from jaxphase.boundary import (
    PAPER_METHODS,
    Prior,
    Slice,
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


@jax.jit(static_argnames="size")
def draw_case(key: PRNGKeyArray, size: int) -> tuple[Slice, Prior]:
    data = draw_slice(key, size)
    return data, Prior(data.line + jnp.array(WIDTHS) * data.prior_error, jnp.array(WIDTHS))


@jax.jit
def score(line: Array, truth: Array) -> dict[str, Array]:
    x1, x2 = ((part.ravel() + 0.5) / 100 for part in jnp.indices((100, 100)))
    region = region_scores(x2 > line[0] * x1 + line[1], x2 > truth[0] * x1 + truth[1])
    wrong = region.false_positive + region.false_negative
    return {
        "slope": line[0],
        "intercept": line[1],
        "hausdorff": hausdorff(line_points(line), line_points(truth)),
        **region._asdict(),
        # Which side of a steep line counts as above it is arbitrary.
        "misassigned": jnp.minimum(wrong, 1 - wrong),
    }


def one(size: int, key: PRNGKeyArray, cell: Mapping[str, Array]) -> dict[str, Array]:
    (data, prior), mask = draw_case(key, size), jnp.arange(size) < cell["n0"]
    root = fit_region(jax.random.fold_in(key, 0), data.x, data.y, mask)
    lines = line_scores(root.kernel, data.x, root.standardise(data.y), mask)
    paper = jax.vmap(partial(choose_line, lines))(stacked_priors(PAPER_METHODS, prior))
    posterior = line_posterior(data.x, data.y, mask, (prior.centre, prior.width))
    return jax.vmap(score, (0, None))(jnp.vstack([paper, jnp.stack(posterior[:2])]), data.line)


def from_table(size: int, n0: int, seed: int, guessed: bool) -> dict[str, object]:
    """`fit_boundaries` takes no guess at a slope. It gets the prior line's x2 at the readings' mean x1."""
    data, prior = jax.device_get(draw_case(jax.random.key(seed), size))
    table = pd.DataFrame(data.x[:n0], columns=["x1", "x2"]).assign(y=data.y[:n0])
    point = np.array([table.x1.mean(), 1])
    guess = {"x2": (point @ prior.centre, np.linalg.norm(point * WIDTHS))} if guessed else None
    found = fit_boundaries(table, "x1,x2", "y", prior=guess, range=["x1=0:1", "x2=0:1"]).boundaries[0]
    slope, other = sum(found.slopes.values()), sum(found.at.values())
    if found.column == "x2":
        line = slope, found.location - slope * other
    else:
        line = 1 / (slope or 1e-6), other - found.location / (slope or 1e-6)
    scores = {name: float(value) for name, value in score(np.array(line), data.line).items()}
    return {"n0": n0, "seed": seed, "method": "fit_boundaries" + ", no prior" * (not guessed), **scores}


def run(study: Study) -> None:
    sizes = study.size([20, 30, 50, 80], quick=[12, 15])
    table = pd.DataFrame(grid(n0=sizes, seed=study.seeds(120, quick=2)))
    results = study.sweep("sloped_boundary", partial(one, max(sizes)), table)
    fits = [
        from_table(max(sizes), n0, seed, guessed)
        for n0, seed in table.values.tolist()
        for guessed in (True, False)
    ]
    rows = pd.concat([long_rows(table, results, [*PAPER_METHODS, "posterior"]), pd.DataFrame(fits)])
    study.table("runs", rows)
    errors, overlap = (
        means(rows, ["n0"], also=("misassigned",)),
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
