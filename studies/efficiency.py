"""The labels that the default model needs, beside the paper's MLP, AIPHAD and random sampling."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import jax
import pandas as pd

from jaxphase import InputError
from studies.campaigns import Campaign, cells, labels_to, run_campaigns
from studies.classifiers import installed
from studies.common import Study, main
from studies.diagrams import ASIDE, FIVE, FURTHER, SOLIDS, System, load
from studies.summaries import panels, with_legend

GROUPS = {"five": FIVE, "further": FURTHER, "aside": ASIDE, "solids": SOLIDS}
# Model, strategy, starting labels and budget. The baseline has the paper's start.
CONTENDERS = {
    "default": ("phases", "lookahead", 8, 108),
    "baseline": ("mlp", "margin", 66, 216),
    "aiphad": ("aiphad", "least-confidence", 18, 108),
    "random": ("phases", "random", 8, 108),
}
PARTS = (*CONTENDERS, "wrong-labels", "classes", "database")


def campaigns(
    study: Study, system: System, contender: str, wrong: float = 0.0, **encoding: Any
) -> pd.DataFrame:
    method, strategy, initial, budget = CONTENDERS[contender]
    if encoding:
        initial = 3
    elif contender == "default" and system is load(system.name) and system.name in FIVE and not wrong:
        budget = 218  # far enough to see when it stops
    campaign = Campaign(initial, study.size(budget, quick=initial + 10))
    table = cells(study.seeds(10, quick=1), [strategy], wrong=wrong)
    return run_campaigns(study, system, method, campaign, table, **encoding)[0]


def parts(study: Study, system: System, wanted: set[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    for name, (method, *_) in CONTENDERS.items():
        # AIPHAD's matrix of candidates by candidates would take 80 GB for the solids.
        if name in wanted and installed(method) and not (name == "aiphad" and system.name in SOLIDS):
            yield name, campaigns(study, system, name)
    if "wrong-labels" in wanted and system.name in FIVE:
        yield "wrong-labels", campaigns(study, system, "default", wrong=0.05)
    if "classes" in wanted and system.name in FIVE:
        numbers = tuple(map(str, pd.Series(system.labels).factorize()[0]))
        yield "classes", campaigns(study, replace(system, labels=numbers), "default")
    if "database" in wanted and system.name == FIVE[0]:
        older = load("ag-au-ge-chevalier-800K").labels
        yield "database", campaigns(study, system, "default", calculated=older)
        # The same diagram with its points in reverse order: right phases, all in the wrong places.
        yield "bad-database", campaigns(study, system, "default", calculated=older[::-1])


def report(study: Study, rows: pd.DataFrame) -> None:
    by = ["group", "system", "part"]
    curves = rows.assign(gap=(rows.expected_accuracy - rows.accuracy).abs()).drop(
        columns=["method", "strategy"]
    )
    means = curves.groupby([*by, "labels"], sort=False).mean(numeric_only=True).reset_index()
    study.table("curves", means.drop(columns=["seed", "stratified", "wrong"]))
    for name, most in {"at_108": 108, "at_216": 218}.items():
        last = means[means.labels.between(most - 2, most)]
        study.table(name, last.pivot(index=by[:2], columns="part", values="macro_f1").reset_index())
    medians = rows.groupby([*by, "labels"], sort=False).macro_f1.median().reset_index()
    needed = medians.groupby(by, sort=False).apply(labels_to, 0.98).unstack()
    study.table("labels_to_0.98", needed.reset_index())

    ours = means[means.part == "default"].groupby("system", sort=False)
    stops = (
        rows[(rows.part == "default") & rows.reindex(columns=["settled"]).settled.eq(True)]
        .groupby(["system", "seed"])
        .first()
    )
    honesty = (
        {
            "worst_ece": ours.ece.max(),
            "ece_below_0.05_from": ours.apply(lambda c: c.labels[c.ece[::-1].cummax()[::-1] <= 0.05].min()),
            "accuracy_gap_from_50": ours.apply(lambda c: c.gap[c.labels >= 50].mean()),
            "settled_at": stops.labels.groupby("system").median(),
            "macro_f1_there": stops.macro_f1.groupby("system").median(),
        }
        if len(ours)
        else {}
    )
    study.table("honesty", pd.DataFrame(honesty).reset_index())

    systems = rows.system.unique()
    columns = min(len(systems), 5)
    figure, axes = panels(columns, -(-len(systems) // columns))
    for panel, system in zip(axes, systems, strict=False):
        for i, part in enumerate(CONTENDERS):
            curve = means[(means.system == system) & (means.part == part)]
            panel.plot(curve.labels, curve.macro_f1, "k:" if part == "random" else f"C{i}", label=part)
        panel.set(
            title=f"{system} ({len(set(load(system).labels))} fields)",
            xlabel="Labels",
            ylabel="Macro-F1",
            xlim=(0, 220),
        )
    for panel in axes[len(systems) :]:
        panel.remove()
    study.figure("learning_curves", with_legend(figure))


def run(study: Study) -> None:
    wanted, found = set(study.options.parts or study.size(PARTS, quick=("default",))), []
    # AIPHAD's workers take a gigabyte each, so they go before the compiler has taken its share.
    for turn in (wanted & {"aiphad"}, wanted - {"aiphad"}):
        for group in study.options.groups or study.size(list(GROUPS), quick=["five"]):
            for name in GROUPS[group][: study.size(None, quick=1)]:
                found += [
                    rows.assign(group=group, part=part) for part, rows in parts(study, load(name), turn)
                ]
            jax.clear_caches()
    if not found:
        raise InputError("None of these --parts can run on these --groups. Choose others.")
    rows = pd.concat(found, ignore_index=True)
    study.table("runs", rows)
    report(study, rows)


def options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--groups", nargs="+", choices=GROUPS, help="these systems alone")
    parser.add_argument("--parts", nargs="+", choices=PARTS, help="these contenders and conditions alone")


if __name__ == "__main__":
    main(run, __doc__, options)
