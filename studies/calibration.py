"""The paper's checks: calibration, geometric error, log-ratio coordinates and uncertainty maps."""

import jax
import pandas as pd

import jaxphase
from jaxphase.geometry.coordinates import equilateral
from jaxphase.metrics.diagram import Mesh
from studies.campaigns import Campaign, cells, labels_to, run_campaigns
from studies.classifiers import installed
from studies.common import Study, main
from studies.diagrams import PAPER, System, load, path_of
from studies.summaries import panels, with_legend
from studies.uncertainty import uncertainty_maps

METHODS = ("mlp", "gpc", "svc", "phases")
# The labels at which the paper stops.
STOP = {"ag-au-ge-800K": 186, "pd-pt": 120, "au-ni": 120}


def best_strategy(method: str) -> list[str]:
    return ["lookahead" if method == "phases" else "margin"]


def calibration_and_geometry(study: Study, systems: list[System], methods: list[str]) -> pd.DataFrame:
    """Reliability before any active query, and the geometric errors at the paper's last label."""
    figure, axes = panels(len(systems))
    parts = []
    for panel, system in zip(axes, systems, strict=True):
        initial, mesh = PAPER[system.name][0], Mesh(equilateral(system.axes.space, system.points))
        campaign = Campaign(initial, study.size(STOP[system.name], quick=initial + 5), keep=("field",))
        truth = system.encode()[1][: len(system.points)]
        for method in methods:
            table = cells(study.seeds(10, quick=1), best_strategy(method))
            rows, found = run_campaigns(study, system, method, campaign, table)
            maps = found["field"][..., : len(truth)].reshape(-1, len(truth))
            parts.append(rows.join(pd.DataFrame([mesh.scores(drawn, truth) for drawn in maps])))
            count, confidence, right = found["reliability"][:, 0].sum(0)
            enough = count >= 20
            line = confidence[enough] / count[enough], right[enough] / count[enough]
            panel.plot(*line, marker=".", color=f"C{METHODS.index(method)}", label=method)
        panel.plot([0, 1], [0, 1], ":", color="grey")
        panel.set(title=f"{system.name}, {initial} labels", xlabel="Confidence", ylabel="Share right")
    study.figure("reliability", with_legend(figure))
    rows = pd.concat(parts, ignore_index=True)
    runs, by = rows.groupby(["system", "method", "seed"], sort=False), ["system", "method"]
    study.table(
        "calibration", runs.first().groupby(by, sort=False)[["labels", "brier", "ece"]].median().reset_index()
    )
    last = runs.last()[["labels", "macro_f1", "boundary_displacement", "junction_error"]]
    study.table("geometry", last.groupby(by, sort=False).median().reset_index())
    return rows.assign(coordinates="fractions")


def log_ratios(study: Study, system: System, methods: list[str]) -> pd.DataFrame:
    initial, _, target = PAPER[system.name]
    campaign, table = (
        Campaign(initial, study.size(246, quick=initial + 5)),
        cells(study.seeds(5, quick=1), ["margin"]),
    )
    rows = pd.concat(
        run_campaigns(study, system, method, campaign, table, coordinates=kind)[0].assign(coordinates=kind)
        for method in methods
        for kind in ("fractions", "alr", "ilr")
    )
    runs = rows.groupby(["method", "coordinates", "seed"], sort=False)
    each = pd.DataFrame({"to_target": runs.apply(labels_to, target), "final_macro_f1": runs.macro_f1.last()})
    study.table("log_ratios", each.groupby(["method", "coordinates"], sort=False).median().reset_index())
    return rows[rows.coordinates != "fractions"]


def run(study: Study) -> None:
    systems = [load(name) for name in study.size(list(PAPER), quick=["au-ni"])]
    methods = list(filter(installed, study.size(METHODS, quick=("svc",))))
    # The default model works in its own coordinates, so log-ratios do not apply to it.
    papers = [method for method in methods if method != "phases"]
    parts = [calibration_and_geometry(study, systems, methods), log_ratios(study, systems[0], papers)]
    study.table("runs", pd.concat(parts, ignore_index=True))
    study.table("queries", pd.concat(uncertainty_maps(study, systems[0], method) for method in methods))
    for system in systems:
        initial = PAPER[system.name][0]
        budget = study.size(STOP[system.name], quick=initial + 5)
        campaign = jaxphase.simulate(path_of(system.name), budget=budget, initial=initial, model="mlp")
        if jax.process_index() == 0:
            campaign.save(study.out / f"animation-{system.name}")


if __name__ == "__main__":
    main(run, __doc__)
