"""A real prior: COST507's solvus is the guess and mc_al's is the truth, on synthetic property curves."""

import numpy as np

from jaxphase.boundary import normalise
from studies.common import Study, main
from studies.summaries import SHOWN, draw_methods, means, panels, with_legend
from studies.thresholds import SIGMA0, SYSTEMS, cells, sweep_thresholds


def run(study: Study) -> None:
    low, high = SYSTEMS.low.to_numpy(), SYSTEMS.high.to_numpy()
    # Where mc_al has no solvus on the section, the truth lies beyond it and the curve is smooth.
    truth = SYSTEMS.mc_al.fillna(2 * SYSTEMS.high).to_numpy()
    bias = (SYSTEMS.cost507.to_numpy() - truth) / SIGMA0
    table = cells(study.seeds(60, quick=2), study.size([10, 20, 30, 50], quick=[15]), scatter=[0])
    table = table.assign(
        boundary=np.asarray(normalise(truth, low, high))[table.system], bias=bias[table.system]
    )
    rows = sweep_thresholds(study, "database_priors", table)
    real = rows.truth <= 1
    study.table(
        "runs", rows.assign(**rows[["hausdorff", "false_positive", "false_negative", "iou"]].where(real))
    )
    errors = means(rows[real], ["system", "n0"], also=("bias", "covered", "conflict"))
    study.table("errors_by_system", errors)
    study.table("errors", means(rows[real], ["n0"], also=("covered", "conflict")))
    smooth = rows[~real & (rows.method == "posterior")]
    smooth = smooth.assign(above_90=smooth.probability > 0.9)
    study.table("no_boundary", means(smooth, ["system", "n0"], "probability", also=("above_90",)))

    figure, axes = panels(3, 2, sharex=True)
    for panel, (system, part) in zip(axes, errors[errors.method.isin(SHOWN)].groupby("system"), strict=False):
        title = f"{system}: prior {abs(part.bias.iloc[0]):.1f} σ0 off"
        draw_methods(panel, part, "n0", title=title, ylabel="Hausdorff distance")
        panel.set_ylim(bottom=0)
    title = f"{smooth.system.iloc[0]}: no boundary in mc_al"
    chance = means(smooth, ["n0"], "probability")
    draw_methods(axes[-1], chance, "n0", title=title, ylabel="Reported chance of a boundary", ylim=(0, 1))
    for panel in axes[3:]:
        panel.set_xlabel("Measurements, N0")
    study.figure("database_priors", with_legend(figure))


if __name__ == "__main__":
    main(run, __doc__)
