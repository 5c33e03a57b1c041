"""The paper's learning curves: five classifiers and ours, four strategies, uniform and stratified starts."""

import argparse
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from jaxphase import mapping
from jaxphase.report.style import GREY, INK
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
            "macro_f1_at_stop": curve.macro_f1.iloc[stop] if stop >= 0 else np.nan,
            "final_macro_f1": curve.macro_f1.iloc[-1],
        }
    )


def _look(method: str) -> dict[str, Any]:
    label = "default, with its own strategy" if method == "phases" else method
    return {"color": INK if method == "phases" else f"C{METHODS.index(method)}", "label": label}


def draw_curves(rows: pd.DataFrame) -> Figure:
    """The median macro-F1 against the labels, in a band between the quartiles of the starts."""
    systems = rows.system.unique()
    figure, axes = panels(len(STRATEGIES), len(systems), sharey="row")
    for panel, (system, strategy) in zip(axes, product(systems, STRATEGIES), strict=True):
        shown = rows[(rows.system == system) & rows.strategy.isin([strategy, "lookahead"])]
        for method, curves in shown.groupby("method", sort=False):
            low, median, high = (curves.groupby("labels").macro_f1.quantile(q) for q in (0.25, 0.5, 0.75))
            panel.plot(median, linewidth=1.2, **_look(method))
            panel.fill_between(median.index, low, high, color=_look(method)["color"], alpha=0.15, linewidth=0)
        panel.axhline(PAPER[system][2], color=GREY, linestyle=":", label="the paper's target")
        panel.set(title=f"{system}, {strategy}", xlabel="Labels", ylabel="Macro-F1")
    return with_legend(figure)


def draw_targets(reached: pd.DataFrame) -> Figure:
    """The labels that each campaign needs. One that never gets there is drawn above the budget."""
    systems, strategies = reached.system.unique(), [*STRATEGIES, "lookahead"]
    figure, axes = panels(1, len(systems), sharex=True)
    figure.set_figwidth(8)
    for panel, system in zip(axes, systems, strict=True):
        initial, budget, target = PAPER[system]
        never = budget + 0.1 * (budget - initial)
        for method, runs in reached[reached.system == system].groupby("method", sort=False):
            shift = 0 if method == "phases" else 0.15 * (METHODS.index(method) - 2)
            x, y = runs.strategy.map(strategies.index) + shift, runs.to_target.clip(upper=never)
            panel.plot(x[runs.stratified], y[runs.stratified], "o", markersize=4, alpha=0.5, **_look(method))
            panel.plot(
                x[~runs.stratified], y[~runs.stratified], "_", markersize=13, color=_look(method)["color"]
            )
        panel.plot([], [], "_", markersize=13, color=GREY, label="the uniform start")
        ticks = np.linspace(initial, budget, 4).round().astype(int)
        panel.set_yticks([*ticks, never], [*ticks, "not reached"])
        panel.set_xticks(range(len(strategies)), strategies)
        panel.set(title=system, ylabel=f"Labels to a macro-F1 of {target}")
    return with_legend(figure)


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
    reached = rows.groupby([*RUN, "seed"], sort=False).apply(milestones).reset_index()
    starts = reached.drop(columns="seed").groupby(RUN, sort=False)
    spread = starts.to_target.agg(starts="size", to_target_least="min", to_target_most="max")
    study.table("milestones", starts.median().join(spread).reset_index())
    study.figure("labels_to_target", draw_targets(reached))
    for start, chosen in rows.groupby(np.where(rows.stratified, "stratified", "uniform")):
        study.figure(f"curves_{start}", draw_curves(chosen))


def options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--methods", nargs="+", choices=METHODS, help="these alone")


if __name__ == "__main__":
    main(run, __doc__, options)
