"""Sensitivity to the prior's stated width and to N_cross, while its real error stays 0.05 mol%."""

import pandas as pd

from studies.common import Study, main
from studies.summaries import SHOWN, draw_methods, means, panels, with_legend
from studies.thresholds import SIGMA0, cells, sweep_thresholds


def run(study: Study) -> None:
    seeds, sizes = study.seeds(30, quick=1), study.size([10, 30], quick=[15])
    widths = cells(seeds, sizes, width=study.size([0.2, 0.5, 1, 2, 4, 10], quick=[1, 4]))
    crossings = cells(seeds, sizes, n_cross=study.size([10, 50, 100, 200, 400], quick=[50, 100]))
    rows = sweep_thresholds(study, "prior_width", pd.concat([widths, crossings]).drop_duplicates())
    rows["sigma0"] = SIGMA0 * rows.width
    study.table("runs", rows)
    shown = rows[rows.method.isin(SHOWN)]
    by_width = means(shown[shown.n_cross == 100], ["n0", "sigma0"], also=("covered",))
    by_crossing = means(shown[shown.width == 1], ["n0", "n_cross"])
    study.table("width", by_width)
    study.table("n_cross", by_crossing)

    figure, axes = panels(2, len(sizes), sharey="row")
    for left, right, n0 in zip(axes[::2], axes[1::2], sizes, strict=True):
        common = {"title": f"N0 = {n0}", "xscale": "log", "ylabel": "Hausdorff distance"}
        draw_methods(left, by_width[by_width.n0 == n0], "sigma0", xlabel="Stated σ0 (mol%)", **common)
        draw_methods(right, by_crossing[by_crossing.n0 == n0], "n_cross", xlabel="N_cross", **common)
    study.figure("prior_width", with_legend(figure))


if __name__ == "__main__":
    main(run, __doc__)
