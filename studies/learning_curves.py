"""The paper's learning curves: five classifiers and ours, four strategies, uniform and stratified starts."""

import argparse

import numpy as np
import pandas as pd

from jaxphase import mapping
from studies.campaigns import Campaign, cells, labels_to, run_campaigns
from studies.classifiers import installed
from studies.common import Study, main
from studies.diagrams import PAPER, load
from studies.summaries import panels, with_legend

METHODS = ("mlp", "gpc", "svc", "forest", "xgboost", "phases")
STRATEGIES = ["least-confidence", "margin", "entropy", "random"]
RUN = ["system", "method", "strategy", "stratified"]


def milestones(curve: pd.DataFrame) -> pd.Series:
    """Where one campaign reaches the paper's target, and where the paper's rule stops it."""
    target = PAPER[curve.name[0]][2]
    stop = int(mapping.paper_stop(curve.macro_f1.to_numpy(), target))
    return pd.Series(
        {
            "to_target": labels_to(curve, target),
            "to_0.98": labels_to(curve, 0.98),
            "stop": curve.labels.iloc[stop] if stop >= 0 else np.inf,
            "macro_f1_at_stop": curve.macro_f1.iloc[stop],
            "final_macro_f1": curve.macro_f1.iloc[-1],
        }
    )


def run(study: Study) -> None:
    parts, seeds = [], [11 * (i + 1) for i in study.seeds(10, quick=1)]
    for name in study.size(list(PAPER), quick=["au-ni"]):
        initial, budget, _ = PAPER[name]
        campaign = Campaign(initial, study.size(budget, quick=initial + 10))
        for method in filter(installed, study.options.methods or study.size(METHODS, quick=("gpc", "svc"))):
            strategies = ["lookahead"] if method == "phases" else study.size(STRATEGIES, quick=["margin"])
            table = pd.concat([cells([0], strategies), cells(seeds, strategies, stratified=True)])
            parts.append(run_campaigns(study, load(name), method, campaign, table)[0])
    rows = pd.concat(parts, ignore_index=True)
    study.table("runs", rows)
    reached = rows.groupby([*RUN, "seed"], sort=False).apply(milestones)
    study.table("milestones", reached.groupby(RUN, sort=False).median().reset_index())

    for start, chosen in rows.groupby(np.where(rows.stratified, "stratified", "uniform")):
        systems = chosen.system.unique()
        figure, axes = panels(len(STRATEGIES), len(systems), sharey="row")
        for panel, (system, strategy) in zip(
            axes, ((s, t) for s in systems for t in STRATEGIES), strict=True
        ):
            shown = chosen[(chosen.system == system) & chosen.strategy.isin([strategy, "lookahead"])]
            for method, curves in shown.groupby("method", sort=False):
                median = curves.groupby("labels").macro_f1.median()
                label = "phases, lookahead" if method == "phases" else method
                panel.plot(median, color=f"C{METHODS.index(method)}", linewidth=1.2, label=label)
            panel.set(title=f"{system}, {strategy}", xlabel="Labels", ylabel="Macro-F1")
        study.figure(f"curves_{start}", with_legend(figure))


def options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--methods", nargs="+", choices=METHODS, help="these alone")


if __name__ == "__main__":
    main(run, __doc__, options)
