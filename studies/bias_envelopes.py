"""What a wrong prior costs: biases up to 11 prior widths, at 120 and at 240 paired runs a cell."""

from jaxphase.report.style import INK
from studies.common import Study, main
from studies.summaries import SHOWN, against_mle, draw_methods, means, panels, with_legend
from studies.thresholds import cells, sweep_thresholds


def run(study: Study) -> None:
    seeds, sizes = study.seeds(40, quick=1), study.size([10, 20, 30], quick=[15])
    biases = study.size([0, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 11], quick=[0, 11])
    rows = sweep_thresholds(study, "bias_envelopes", cells(seeds, sizes, scatter=[0], bias=biases))
    study.table("runs", rows)
    errors = means(rows, ["n0", "bias"], also=("covered", "conflict"))
    paired = against_mle(rows, ["n0", "bias"])
    study.table("errors", errors)
    study.table("envelope", paired)
    # The paper's first grid has half the seeds.
    study.table("envelope_half", against_mle(rows[rows.seed < len(seeds) / 2], ["n0", "bias"]))

    figure, axes = panels(len(sizes), 2, sharex=True, sharey="row")
    for top, bottom, n0 in zip(axes[: len(sizes)], axes[len(sizes) :], sizes, strict=True):
        rates, distances = (part[(part.n0 == n0) & part.method.isin(SHOWN)] for part in (paired, errors))
        top.axhline(0.8, color=INK, linewidth=0.6, linestyle=":")
        draw_methods(top, rates, "bias", "better", title=f"N0 = {n0}", ylim=(0, 1))
        draw_methods(bottom, distances, "bias", xlabel="Bias of the prior / σ0")
    axes[0].set_ylabel("Share of runs better than MLE")
    axes[len(sizes)].set_ylabel("Hausdorff distance")
    study.figure("bias_envelopes", with_legend(figure))


if __name__ == "__main__":
    main(run, __doc__)
