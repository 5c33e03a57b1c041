"""How MAP approaches MLE up to 200 measurements, and the local theory against simulation."""

import numpy as np
import pandas as pd

from jaxphase.boundary import adaptive_width, largest_helpful_bias, map_mse, prior_weight
from jaxphase.report.style import INK
from studies.common import Study, main
from studies.summaries import SHOWN, draw_methods, means, panels, with_legend
from studies.thresholds import SIGMA0, SPAN, SYSTEMS, cells, sweep_thresholds


def in_widths(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Each method's signed error in units of its system's sigma0, one column a method."""
    sigma0 = rows.system.map(dict(zip(SYSTEMS.system, SIGMA0 / SPAN, strict=True)))
    rows = rows.assign(error=(rows.estimate - rows.truth) / sigma0)
    return rows.pivot(index=[*by, "system", "seed"], columns="method", values="error")


def gaps(rows: pd.DataFrame) -> pd.DataFrame:
    """|MAP - MLE| / sigma0, and the share of runs in which the two choose the same grid point."""
    errors = in_widths(rows, ["n0"])
    gap = pd.DataFrame(
        {name: errors[name] - errors[name.replace("map_adaptive", "mle")] for name in SHOWN[3:5]}
    )
    gap = gap.abs().melt(var_name="method", value_name="gap", ignore_index=False).reset_index()
    return means(gap.assign(equal=gap.gap == 0), ["n0"], "gap", also=("equal",))


def theory(rows: pd.DataFrame) -> pd.DataFrame:
    """Predicted and simulated root mean squared errors, in sigma0, given the simulated error of MLE."""
    table = np.sqrt((in_widths(rows, ["n0", "bias"]) ** 2).groupby(["n0", "bias"]).mean()).reset_index()
    sigma_data, width = table.mle_free.to_numpy(), adaptive_width(1.0, table.n0.to_numpy())
    return table[["n0", "bias"]].assign(
        sigma_data=sigma_data,
        prior_weight=prior_weight(sigma_data, width),
        largest_helpful_bias=largest_helpful_bias(sigma_data, width),
        predicted=np.sqrt(map_mse(sigma_data, width, table.bias.to_numpy())),
        map_adaptive_free=table.map_adaptive_free,
        posterior=table.posterior,
    )


def run(study: Study) -> None:
    seeds = study.seeds(20, quick=1)
    growing = cells(seeds, study.size([10, 20, 30, 50, 100, 200], quick=[10, 15]))
    biased = cells(
        seeds, study.size([10, 30, 50], [10]), scatter=[0], bias=study.size([0, 1, 2, 3, 4, 6], [0, 4])
    )
    rows = sweep_thresholds(study, "convergence", pd.concat([growing, biased]))
    study.table("runs", rows)
    drawn = rows[rows.scatter > 0]
    errors, gap, local = means(drawn, ["n0"]), gaps(drawn), theory(rows[rows.scatter == 0])
    study.table("errors", errors)
    study.table("gap", gap)
    study.table("theory", local)

    figure, axes = panels(2)
    along = {"xlabel": "Measurements, N0", "xscale": "log", "yscale": "log"}
    draw_methods(axes[0], gap, "n0", ylabel="|MAP − MLE| / σ0", **along)
    draw_methods(axes[1], errors[errors.method.isin(SHOWN)], "n0", ylabel="Hausdorff distance", **along)
    study.figure("convergence", with_legend(figure))

    figure, axes = panels(local.n0.nunique())
    for panel, (n0, part) in zip(axes, local.groupby("n0"), strict=True):
        panel.plot(part.bias, part.predicted, color=INK, label="local theory")
        part = part.rename(columns={"sigma_data": "mle_free"})
        lines = part.melt("bias", ["mle_free", "map_adaptive_free", "posterior"], "method", "mean")
        draw_methods(panel, lines, "bias", title=f"N0 = {n0}", xlabel="Bias / σ0", ylabel="RMS error / σ0")
    study.figure("theory", with_legend(figure))


if __name__ == "__main__":
    main(run, __doc__)
