"""Labelling from activities: each Sobel channel, their union, the percentile, and the default method."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from jaxphase import label_regions
from jaxphase.data import example
from jaxphase.labelling import sobel_regions
from jaxphase.labelling.channels import derivative_channels
from jaxphase.labelling.potential_grid import on_grid
from jaxphase.labelling.sobel import PERCENTILES
from jaxphase.metrics.classification import classification_scores
from jaxphase.report.style import INK, new_figure
from jaxphase.tables.potentials import read_potentials
from studies.common import Study, main

PAPER = ("ag-au-ge-800K", "pd-pt", "au-ni")
OTHERS = ("ag-au-ge-chevalier-800K", "al-sn-zn-600K", "ag-cu", "pb-sn", "cu-mg")


def scores(region: Any, phases: pd.Series) -> dict[str, float]:
    """Each region is named for the commonest field in it, so read accuracy beside the number of regions."""
    truth, fields = pd.factorize(phases)
    named = pd.crosstab(np.asarray(region), truth).idxmax(axis=1)
    found = classification_scores(named[np.asarray(region)].to_numpy(), truth, len(fields))
    return {
        "fields": len(fields),
        "regions": len(named),
        "accuracy": float(found["accuracy"]),
        "macro_f1": float(found["macro_f1"]),
    }


def by_channel(
    grid: pd.DataFrame, phases: pd.Series, temperature: float | None, percentiles: np.ndarray
) -> Iterator[dict[str, Any]]:
    """Each channel and the union, at the percentile that the method chooses and at each fixed one."""
    land = on_grid(read_potentials(grid), temperature)
    names, images = derivative_channels(land)
    choices = {name: [i] for i, name in enumerate(names)} | {"union": list(range(len(names)))}
    if "composite" in names:
        choices["union without composite"] = list(range(len(names) - 1))
    for name, chosen in choices.items():
        for percentile in (None, *percentiles):
            edges = sobel_regions(images[chosen], land.grid.mask, percentile)
            region = edges.region[tuple(land.grid.sites.T)][land.site_of_row]
            setting = {"method": name, "percentile": edges.percentile, "chosen": percentile is None}
            yield setting | scores(region, phases)


def sensitivity(runs: pd.DataFrame) -> Figure:
    systems = runs[~runs["chosen"]].groupby("system", sort=False)
    figure = new_figure(3.8 * len(systems), 6)
    for plots, (system, own) in zip(
        figure.subplots(2, len(systems), sharex=True, squeeze=False).T, systems, strict=True
    ):
        default = runs[(runs["system"] == system) & (runs["method"] == "default")].iloc[0]
        for plot, measure, label in zip(plots, ("macro_f1", "regions"), ("macro-F1", "regions"), strict=True):
            for method, curve in own.groupby("method", sort=False):
                plot.plot(
                    curve["percentile"], curve[measure], label=method, lw=2.4 if method == "union" else 1
                )
            plot.axhline(default[measure], color=INK, ls=":", label="default method")
            plot.set(ylabel=label)
        plots[0].set(title=system, ylim=(0, 1.03))
        plots[1].set(xlabel="percentile")
        plots[1].legend(fontsize=7, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2)
    return figure


def run(study: Study) -> None:
    paper = study.size(PAPER, quick=PAPER[1:2])
    paths = [example(f"{name}.csv") for name in study.size(PAPER + OTHERS, quick=paper)]
    rows = []
    for path in [*paths, *study.options.grids]:
        system, grid = path.name.split(".")[0], pd.read_csv(path)
        phases = grid.pop("phases")
        temperature = float(found[1]) if (found := re.search(r"(\d+)K$", system)) else None
        for method in ("default", "sobel"):
            if method == "sobel" and grid.shape[1] - grid.columns.str.startswith("mu_").sum() > 3:
                continue
            result = label_regions(
                grid, temperature=temperature, method=None if method == "default" else method
            )
            row = {"system": system, "method": method, "percentile": result.percentile, "chosen": True}
            if method == "default":
                right = result.regions["phase_count"].fillna(0) == phases.str.count(r"\+") + 1
                row["phase_count_right"] = right.mean()
            rows.append(row | scores(result.regions["region"], phases))
            if system in paper:
                study.figure(f"{system}-{method}", result.plot())
        if system in paper:
            percentiles = PERCENTILES[:: study.size(2, quick=36)]
            rows += [{"system": system} | row for row in by_channel(grid, phases, temperature, percentiles)]
    runs = pd.DataFrame(rows)
    whole = runs["method"].isin(["default", "sobel"])
    study.table("runs", runs)
    study.table("methods", runs[whole].drop(columns="chosen"))
    study.table("channels", runs[~whole & runs["chosen"]].drop(columns=["chosen", "phase_count_right"]))
    study.figure("percentile", sensitivity(runs))


def add_options(options: argparse.ArgumentParser) -> None:
    options.add_argument("--grids", type=Path, nargs="*", default=[], help="more grids with phases and mu_*")


if __name__ == "__main__":
    main(run, __doc__, add_options)
