"""Phases from diffraction patterns: with no labels, with 15, and when we choose which patterns to measure.

Simulated libraries come from studies/sections. `--data DIR` adds each library in that folder, as
samples.csv, patterns.csv.gz and answer.csv. The peers are scikit-learn's k-means and NMF, at their best.
"""

import argparse
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF
from sklearn.metrics import adjusted_rand_score, f1_score, fowlkes_mallows_score

from jaxphase import map_phases
from jaxphase.diffraction.analysis import Analysis, analyse
from jaxphase.samples.labels import join_phases, phases_of
from jaxphase.tables import Columns
from jaxphase.tables.patterns import read_library
from studies.common import Study, main
from studies.libraries import INSTRUMENTS, Library, simulate

SECTIONS = Path(__file__).with_name("sections")
# The method was developed on other sections than these.
TESTED = ("al-cu-y-1300K", "al-fe-si-1100K", "co-cr-ni-1073K")
IDENTIFIED, BATCH = 15, 5
CHECKPOINTS = (25, 60)


def phases_in(library: Library, labels: Any = "", resume: Analysis | None = None) -> Analysis:
    """What `map_phases` finds in the patterns, without the map."""
    table = library.samples.assign(phases=labels)
    return analyse(read_library(table, None, Columns(), (), library.patterns)[0], batch=BATCH, resume=resume)


def misplaced(found: np.ndarray, library: Library) -> float:
    """The mean share of a sample that is given to a wrong phase, with phases matched one to one."""
    truth = library.answer.iloc[:, 2:].to_numpy(float)
    if not truth.size:
        return np.nan
    shared = np.minimum(truth[:, :, None], found[:, None]).mean(0)
    return float(1 - shared[linear_sum_assignment(-shared)].sum())


def macro_f1(library: Library, labels: Any) -> float:
    truth = [join_phases(phases_of(own)) for own in library.answer.phases]
    called = [join_phases(phases_of(own)) for own in labels]
    return float(f1_score(truth, called, labels=sorted(set(truth)), average="macro", zero_division=0))


def ours(library: Library) -> dict[str, float]:
    """With no labels; then with the identifications that it asks for, a batch at a time."""
    start, truth = time.process_time(), library.answer.phases.to_numpy(object)
    found = phases_in(library)
    scores = {
        "cpu_s": time.process_time() - start,
        "found": len(found.names),
        "ari": adjusted_rand_score(truth, found.samples.labels),
        "confidence": np.asarray(found.samples.confidence).mean(),
        "misplaced": misplaced(found.fractions, library),
        "misplaced_lever": np.nan
        if found.mole_fractions is None
        else misplaced(found.mole_fractions, library),
    }
    labels = np.full(len(truth), "", object)
    for _ in range(IDENTIFIED // BATCH):
        labels[found.rows[found.identify]] = truth[found.rows[found.identify]]
        found = phases_in(library, labels, found)
    right = found.samples.labels == [join_phases(phases_of(own)) for own in truth]
    return scores | {
        "f1": macro_f1(library, found.samples.labels),
        "right": right.mean(),
        "stated": np.asarray(found.samples.confidence).mean(),
    }


def peers(library: Library) -> dict[str, float]:
    """Each is told the number of fields or phases, and gets the scaling and threshold that score best."""
    truth, raw = library.answer.phases.to_numpy(object), library.patterns.iloc[:, 1:].to_numpy(float).T
    bare = np.maximum(raw - np.median(raw, 1, keepdims=True), 0)
    scalings = [own / np.linalg.norm(own, axis=1, keepdims=True) for own in (raw, bare, np.sqrt(bare))]
    fields = len(set(truth))
    phases = library.answer.shape[1] - 2 or fields
    kmeans, centres, nmf, wrong = [], [], [], []
    for shapes in scalings:
        # A rotation, which keeps every distance and makes k-means quick.
        turned = shapes @ np.linalg.qr(shapes.T)[0]
        kmeans.append(
            adjusted_rand_score(truth, KMeans(fields, n_init=20, random_state=0).fit_predict(turned))
        )
        middles = KMeans(IDENTIFIED, n_init=20, random_state=0).fit_transform(turned).argmin(0)
        centres.append(macro_f1(library, truth[middles][(shapes @ shapes[middles].T).argmax(1)]))
    for shapes, extra in product(scalings[1:], (0, 2)):
        model = NMF(phases + extra, init="nndsvda", max_iter=300, tol=1e-3, random_state=0)
        amounts = model.fit_transform(shapes) * model.components_.sum(1)
        shares = amounts / np.maximum(amounts.sum(1, keepdims=True), 1e-12)
        calls = [(shares > least) @ 2 ** np.arange(phases + extra) for least in (0.02, 0.05, 0.1, 0.2, 0.3)]
        nmf += [adjusted_rand_score(truth, own) for own in (*calls, shares.argmax(1))]
        wrong.append(misplaced(shares, library))
    return {
        "kmeans_ari": max(kmeans),
        "nmf_ari": max(nmf),
        "nmf_misplaced": min(wrong),
        "centres_f1": max(centres),
    }


def loop(library: Library, seed: int, strategy: str | None, last: int) -> list[dict[str, Any]]:
    """Measure what `map_phases` proposes. It is given no other pattern, and is scored on every sample."""
    rows: list[dict[str, Any]] = []
    measured: list[int] = []
    while len(measured) <= last:
        start, patterns = time.process_time(), library.patterns.iloc[:, [0, *(row + 1 for row in measured)]]
        result = map_phases(library.samples, patterns=patterns, batch=BATCH, strategy=strategy, seed=seed)
        seconds = time.process_time() - start
        labels = pd.concat([result.map.phases, *([result.samples.phases] if measured else [])]).sort_index()
        score = fowlkes_mallows_score(library.answer.phases, labels)
        rows.append(
            {
                "strategy": strategy or "default",
                "seed": seed,
                "patterns": len(measured),
                "fmi": score,
                "cpu_s": seconds,
            }
        )
        measured += result.next.index.tolist()
    return rows


def run(study: Study) -> None:
    libraries = {
        f"{name} {instrument}": simulate(
            pd.read_csv(SECTIONS / f"{name}.csv.gz"), INSTRUMENTS[instrument], seed, study.size(20, quick=10)
        )
        for seed, name in enumerate(study.size(TESTED, quick=TESTED[2:]))
        for instrument in study.size(("powder", "film"), quick=("powder",))
    }
    if data := getattr(study.options, "data", None):
        libraries |= {
            path.parent.name: Library.read(path.parent) for path in sorted(data.glob("*/answer.csv"))
        }
    only = getattr(study.options, "only", None)
    rows = [
        {"library": name, "phases": own.answer.shape[1] - 2, **ours(own), **peers(own)}
        for name, own in libraries.items()
        if not only or only in name
    ]
    study.table("accuracy", pd.DataFrame(rows))
    if name := getattr(study.options, "loop", None):
        steps = pd.DataFrame(
            row
            for strategy, seed in product((None, "random"), study.seeds(10, quick=1))
            for row in loop(libraries[name], seed, strategy, max(CHECKPOINTS))
        )
        study.table("runs", steps)
        means = steps.groupby(["strategy", "patterns"]).agg(
            fmi=("fmi", "mean"), sd=("fmi", "std"), cpu_s=("cpu_s", "median")
        )
        study.table("loop", means.reset_index())


def add_options(options: argparse.ArgumentParser) -> None:
    options.add_argument("--data", type=Path, metavar="DIR", help="a folder of libraries with answers")
    options.add_argument("--only", metavar="TEXT", help="score only the libraries with this in their names")
    options.add_argument("--loop", metavar="LIBRARY", help="also choose which of its patterns to measure")


if __name__ == "__main__":
    main(run, __doc__, add_options)
