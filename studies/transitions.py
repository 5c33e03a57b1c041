"""Transitions in instrument curves: how often they are found and well placed, and how often none is there."""

import argparse
import zlib
from itertools import product

import numpy as np
import pandas as pd

from jaxphase import find_boundary, fit_boundaries
from studies import instrument_curves as curves
from studies.common import Study, main

FOUND = 0.9
NEAR = 0.05  # a boundary further than this from a transition is not that transition


def draw(maker: str, shape: str, noise: str, size: int, seed: int) -> curves.Drawn:
    random = np.random.default_rng([zlib.crc32(f"{shape} {noise}".encode()), size, seed, 1])
    return getattr(curves, maker)(shape, noise, size, random)


def reach(drawn: curves.Drawn, place: float) -> float:
    """How far from a transition its boundary may lie: `NEAR`, or across the gap between readings there."""
    return max(NEAR, np.diff(drawn.x)[np.searchsorted(drawn.x, place).clip(1, len(drawn.x) - 1) - 1])


def score_transitions(drawn: curves.Drawn) -> list[dict]:
    """One row for each true transition, from the nearest boundary."""
    found, rows = find_boundary(drawn.x, drawn.y, log=False).boundaries, []
    for place in drawn.places:
        near = min(found, key=lambda one: abs(one.location - place))
        row = {
            "found": near.probability > FOUND and abs(near.location - place) < reach(drawn, place),
            "probability": near.probability,
            "error": abs(near.location - place),
            "holds": near.interval[0] <= place <= near.interval[1],
            "extra": sum(one.probability > FOUND for one in found) > len(drawn.places),
        }
        if drawn.ends:
            pairs = zip((near.onset_interval, near.end_interval), drawn.ends, strict=True)
            row["ends_hold"] = np.mean([low <= true <= high for (low, high), true in pairs])
        rows.append(row)
    return rows


def score_smooth(drawn: curves.Drawn) -> list[dict]:
    if drawn.x.ndim == 1:
        chance = find_boundary(drawn.x, drawn.y, log=False).probability
    else:
        names = ["time", "dose", "load"][: drawn.x.shape[1]]
        table = pd.DataFrame(drawn.x, columns=names).assign(response=drawn.y)
        chance = fit_boundaries(table, names, "response").probability
    return [{"probability": chance, "alarm": chance > FOUND}]


def run(study: Study) -> None:
    sizes, seeds = study.size(curves.SIZES, quick=(200,)), study.seeds(2, quick=1)
    noises = study.size(curves.NOISES, quick=("correlated",))
    families: dict[str, tuple[str, dict, tuple[int, ...]]] = {
        "transitions": ("plain_transition", curves.SHAPES, sizes),
        "transitions kept aside": ("plain_transition", curves.KEPT_ASIDE, sizes),
        "smooth": ("smooth_curve", curves.SMOOTH, sizes),
        "smooth kept aside": ("smooth_curve", curves.SMOOTH_KEPT_ASIDE, sizes),
        "surfaces": ("smooth_surface", curves.SURFACES, study.size((60, 120), quick=())),
    }
    rows = [
        {"family": family, "shape": shape, "noise": noise, "n": size, "seed": seed, **row}
        for family, (maker, shapes, own_sizes) in families.items()
        if family in (getattr(study.options, "families", None) or families)
        for shape, noise, size, seed in product(shapes, noises, own_sizes, seeds)
        if (drawn := draw(maker, shape, noise, size, seed))
        for row in (score_transitions if drawn.places else score_smooth)(drawn)
    ]
    runs = pd.DataFrame(rows)
    study.table("runs", runs)
    measures = [name for name in ("found", "error", "holds", "ends_hold", "extra", "alarm") if name in runs]
    for by in ([], ["shape"], ["noise"], ["n"]):
        groups = runs.astype(dict.fromkeys(measures, float)).groupby(["family", *by], sort=False)
        study.table(f"by_{by[0] if by else 'family'}", groups[measures].mean().reset_index())


def _options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--families", nargs="+", metavar="NAME", help="these alone")


if __name__ == "__main__":
    main(run, __doc__, _options)
