"""How few alloys determine a section when each gives its phases' compositions, and how honest the map is."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxphase import map_phases, simulate
from jaxphase.data import example
from jaxphase.geometry.lattice import simplex_lattice
from jaxphase.mapping.gibbs.campaign import Lab
from jaxphase.mapping.gibbs.encoding import Coordinates, Encoded
from jaxphase.mapping.gibbs.fitted import Fitted
from jaxphase.mapping.gibbs.posterior import Posterior
from jaxphase.mapping.gibbs.rehearsal import sweep_energies
from jaxphase.mapping.gibbs.sets import Sets
from jaxphase.mapping.rehearsal import Plan
from jaxphase.samples.record import Samples
from jaxphase.tables import Columns
from jaxphase.tables.reader import read_diagram
from studies.common import Study, main
from studies.oxides import oxide_campaign, oxide_section

GROUPS = {
    "first": ("ag-au-ge", "al-sn-zn", "al-mg-si", "ni-cr-al", "al-mg-zn", "al-cu-mg"),
    "second": ("al-cu-si", "al-cu-zn", "al-li-mg", "cr-fe-nb", "cr-ti-v", "cu-mg-si"),
    "aside": ("al-cu-y", "al-fe-si", "al-mn-si", "co-cr-ni", "cu-mg-zn"),
}
LABS = {"usual": Lab(), "unsettled": Lab(unsettled=0.1), "noisy": Lab(composition=0.01)}
PARTS = (*LABS, "labels", "oxides", "published")
SCORES = ("labels", "accuracy", "macro_f1", "expected_accuracy", "ece")


def section_file(name: str) -> Path:
    found = (Path(__file__).parent / "sections").glob(f"{name}-*.csv.gz")
    return next(found, None) or example(f"{name}-700K-equilibria.csv")


def held(fitted: Fitted, truth: Samples) -> dict[str, float]:
    """The share of true corners and limits within their 90% intervals. A limit of 0 or 1 does not count."""
    assert truth.phases is not None
    phases, corners, limits = pd.DataFrame(truth.phases.composition).assign(name=truth.phases.phase), [], []
    for own in fitted.invariants:
        rows = phases[truth.labels[truth.phases.sample] == own.label].drop(columns="name").to_numpy()
        if len(rows):
            # The corners of the nearest true triangle of these phases, each to its nearest.
            triangles, value = rows.reshape(-1, 3, 1, 3), own.composition.value
            apart = np.abs(triangles - value).sum(3)
            best = apart.min(1).sum(1).argmin()
            true = triangles[best, apart[best].argmin(0), 0]
            corners += [
                *((own.composition.low - 1e-5 <= true) & (true <= own.composition.high + 1e-5)).ravel()
            ]
    for extent in fitted.ranges:
        rows = phases[phases["name"] == extent.phase].drop(columns="name").to_numpy()
        for true, interval in ((rows.min(0), extent.least), (rows.max(0), extent.most)):
            limits += [*((interval.low <= true) & (true <= interval.high))[(true > 0.001) & (true < 0.999)]]
    return {
        "corners_held": float(np.mean(corners or [np.nan])),
        "limits_held": float(np.mean(limits or [np.nan])),
    }


def _fitted(truth: Samples, encoded: Encoded, record: dict[str, Any]) -> Fitted:
    posterior = Posterior(
        record["theta"], Sets(**record["sets"]), encoded.system, record["noise"], record["noise"]
    )
    return Fitted(
        Coordinates.over(truth.axes, truth.points), encoded, posterior, truth.points, np.empty((1, 0))
    )


def campaigns(study: Study, name: str, lab: str) -> Iterator[dict[str, Any]]:
    """One row for each seed and round."""
    truth, seeds = read_diagram(section_file(name), Columns()), study.seeds(4, quick=1)
    progress = study.stage(f"{name}-{lab}")["progress"]
    encoded, found = sweep_energies(
        truth, Plan(study.size(40, quick=10)), 5, LABS[lab], seeds=seeds, progress=progress
    )
    del found["order"]
    for seed, number in np.ndindex(found["labels"].shape):
        record = jax.tree.map(lambda a, at=(seed, number): a[at], found)
        row = {"seed": seed} | {score: record[score].item() for score in SCORES}
        yield row | (
            held(_fitted(truth, encoded, record), truth)
            if row["labels"] in (25, 40) and lab == "usual"
            else {}
        )


def predicted_halves(table: pd.DataFrame, seed: int) -> dict[str, float]:
    """Half of the tie-lines predict the others at their middles, beside the nearest one, moved there."""
    columns = [column for column in table if column.startswith("phase_")]
    table = table.assign(**table[columns].div(table[columns].sum(axis=1) / 100, axis=0))
    ties = dict(list(table.sort_values("phase").groupby("sample")))
    given, asked = np.split(np.random.default_rng(seed).permutation(list(ties)), [len(ties) // 2])
    middles = pd.DataFrame([ties[name][columns].mean() for name in asked]).rename(columns=lambda c: c[6:])
    if "T" in table:
        middles["T"] = [ties[name]["T"].iloc[0] for name in asked]
    found = map_phases(table[table["sample"].isin(given)], middles).equilibria.sort_values("phase")
    inside = {name: simplex_lattice(len(ties[name]), 60) @ ties[name][columns].to_numpy() for name in given}
    rows = []
    for i, (name, middle) in enumerate(zip(asked, middles.iloc[:, : len(columns)].to_numpy(), strict=True)):
        gaps = {
            other: (middle - own)[np.linalg.norm(middle - own, axis=1).argmin()]
            for other, own in inside.items()
            if "T" not in table or ties[other]["T"].iloc[0] == ties[name]["T"].iloc[0]
        }
        nearest, ours = (
            min(gaps, key=lambda other: float(np.linalg.norm(gaps[other]))),
            found[found["sample"] == i],
        )
        answers = {
            "ours": (ours["phase"].to_numpy(), ours[[column.split()[0] for column in columns]].to_numpy()),
            "nearest": (ties[nearest]["phase"].to_numpy(), ties[nearest][columns].to_numpy() + gaps[nearest]),
        }
        true, row = ties[name]["phase"].to_numpy(), {}  # type: ignore[var-annotated]
        for side, (phases, ends) in answers.items():
            apart = np.linalg.norm(ties[name][columns].to_numpy()[:, None] - ends, axis=2) / 2**0.5
            # An end is compared with that of the same phase, or if there is none, with the nearest.
            same = (true[:, None] == phases) | ~np.isin(true, phases)[:, None]
            row |= {
                f"field_{side}": list(phases) == list(true),
                f"ends_{side}": np.where(same, apart, np.inf).min(1).mean(),
            }
        rows.append(row)
    return dict(pd.DataFrame(rows).mean())


def published(study: Study, folder: Path) -> None:
    rows = []
    for path in sorted(folder.glob("*.csv")):
        table = pd.read_csv(path)
        rows += [{"table": path.stem} | predicted_halves(table, seed) for seed in study.seeds(10, quick=1)]
    study.table("published", pd.DataFrame(rows).groupby("table").mean().reset_index())
    reactions = map_phases(None, known=sorted(folder.glob("espei/cu-mg-*.json"))).invariants
    study.table(
        "cu-mg", reactions[reactions["phase"] == "LIQUID"].filter(regex="^(phases|reaction|T|phase_x_Mg)")
    )


def run(study: Study) -> None:
    parts, groups = study.options.parts, study.options.groups
    sections = [(group, name) for group in groups for name in GROUPS[group]][: study.size(None, quick=1)]
    runs = pd.DataFrame(
        {"lab": lab, "group": group, "section": name} | row
        for lab in LABS
        if lab in parts
        for group, name in sections
        for row in campaigns(study, name, lab)
    )
    if len(runs):
        study.table("runs", runs)
        runs = runs.assign(expected_off=(runs["expected_accuracy"] - runs["accuracy"]).abs()).drop(
            columns="seed"
        )
        shown = runs[runs["labels"].isin(study.size((15, 20, 25, 30, 40), quick=(10,)))]
        study.table(
            "sections", shown.groupby(["lab", "section", "labels"]).mean(numeric_only=True).reset_index()
        )
        study.table("groups", shown.groupby(["lab", "group", "labels"]).mean(numeric_only=True).reset_index())
    if "labels" in parts:
        settings: dict[str, Any] = {
            "budget": study.size(120, quick=15),
            "repeats": len(study.seeds(4, quick=1)),
        }
        curves = {
            name: simulate(section_file(name), model="phases", **settings).curve for _, name in sections
        }
        last = {
            name: own[own["labels"] == own["labels"].max()][list(SCORES)].mean()
            for name, own in curves.items()
        }
        study.table("labels", pd.DataFrame(last).T.rename_axis("section").reset_index())
    if "oxides" in parts:
        shares = [oxide_campaign(oxide_section(seed), seed)[1] for seed in study.seeds(20, quick=1)]
        study.table("oxides", pd.Series(shares, name="share_right").describe().reset_index())
    if "published" in parts and study.options.published:
        published(study, study.options.published)


def add_options(options: argparse.ArgumentParser) -> None:
    options.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    options.add_argument(
        "--published", type=Path, metavar="DIR", help="tables of measured tie-lines, and espei/cu-mg-*.json"
    )


if __name__ == "__main__":
    main(run, __doc__, add_options)
