"""Does a better partition find the best alloy sooner? Campaigns that maximise the property.

Each starts from ten random readings, and then measures the five that `find_boundary` proposes.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jaxphase import find_boundary
from jaxphase.boundary import draw_curve
from studies.common import Study, main
from studies.summaries import draw_methods, means, panels, with_legend

METHODS = ["mle", "map_adaptive", "posterior", "random"]
START, BATCH, SIGMA0 = 10, 5, 0.025
CANDIDATES = np.linspace(0, 1, 1001)


@jax.jit(static_argnames="budget")
def _draw(seed: int, budget: int) -> tuple[jax.Array, ...]:
    """The start and then the candidates, the property there, each reading's error, and the prior's centre."""
    curve = draw_curve(jax.random.key(seed), budget)
    x = jnp.append(curve.x[:START], CANDIDATES)
    return x, curve.truth(x), curve.y - curve.truth(curve.x), curve.boundary + SIGMA0 * curve.prior_error


def campaign(method: str, seed: int, budget: int) -> pd.DataFrame:
    """The state of one campaign after each number of readings."""
    x, values, errors, centre = map(np.asarray, _draw(seed, budget))
    chosen, random = np.arange(START), np.random.default_rng(seed)
    while len(chosen) < budget:
        y = np.full(len(x), np.nan)
        y[chosen] = values[chosen] + errors[: len(chosen)]
        if method == "random":
            batch = random.choice(np.flatnonzero(np.isnan(y)), BATCH, replace=False)
        else:
            found = find_boundary(
                x, y, (0, 1), (float(centre), SIGMA0), method, goal="max", batch=BATCH, seed=seed
            )
            batch = START + np.searchsorted(x[START:], found.next["x"])
        chosen = np.append(chosen, batch)
    shortfall = values.max() - values[chosen]
    gap, spent = np.minimum.accumulate(shortfall), np.arange(1, budget + 1)
    # Both cumulative regrets are divided by the number of readings.
    regrets = {"gap": gap, "regret": gap.cumsum() / spent, "shortfall": shortfall.cumsum() / spent}
    return pd.DataFrame({"method": method, "seed": seed, "budget": spent, **regrets})


def run(study: Study) -> None:
    budgets, seeds = study.size([10, 15, 20, 30, 50, 75, 100], quick=[10, 15]), study.seeds(40, quick=2)
    rows = pd.concat(campaign(method, seed, max(budgets)) for method in METHODS for seed in seeds)
    rows = rows[rows.budget.isin(budgets)]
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
