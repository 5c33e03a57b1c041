"""How near `find_boundary` comes, how often its intervals hold, and how often it raises a false alarm."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np
import pandas as pd

from jaxphase import find_boundary
from jaxphase.boundary import draw_curve
from studies.common import Study, main

WIDTH = 0.025
# (readings, the prior's error in widths): "stated" draws that error from the prior itself.
SETTINGS = [
    (10, "stated"),
    (10, "3 to 4 off"),
    (10, "none"),
    (20, "3 to 4 off"),
    (20, "11 off"),
    (20, "none"),
    (50, "none"),
]
OFF = {"3 to 4 off": (3, 4), "11 off": (11, 11), "none": (0, 0)}

type Random = np.random.Generator
Shape = Callable[[np.ndarray, float, Random], np.ndarray]


def _noise(x: np.ndarray, sd: float, random: Random) -> np.ndarray:
    return sd * random.normal(size=len(x))


def _with_strays(x: np.ndarray, c: float, random: Random) -> np.ndarray:
    stray = np.arange(len(x)) < max(len(x) // 20, 1)
    return (x > c) + 0.4 * x + _noise(x, 0.05, random) + stray * random.choice([-1.5, 1.5], len(x))


SHAPES: dict[str, Shape] = {
    "kink": lambda x, c, r: (
        r.uniform(-0.5, 0.5) * x + r.uniform(1.5, 3) * (x - c).clip(0) + _noise(x, 0.02, r)
    ),
    "solvus": lambda x, c, r: 80 + 240 * np.minimum(x, c) + _noise(x, 3, r),
    "sloped step": lambda x, c, r: (
        r.normal() * x + (x > c) * (0.7 + r.normal() * (x - c)) + _noise(x, 0.05, r)
    ),
    "noisy step": lambda x, c, r: 1e-6 * ((x > c) + _noise(x, 0.2, r)),
    "constant side": lambda x, c, r: (x < c) * (7 - 2 * x + _noise(x, 0.5, r)),
    "step with strays": _with_strays,
}
SMOOTH: dict[str, Shape] = {
    "line": lambda x, c, r: x + _noise(x, 0.05, r),
    "wave": lambda x, c, r: np.sin(r.uniform(3, 14) * x + r.uniform(0, 6)) + _noise(x, 0.05, r),
    "exponential": lambda x, c, r: np.exp(r.uniform(1, 5) * x) * (1 + _noise(x, 0.03, r)),
    "peak": lambda x, c, r: np.exp(-(((x - c) / 0.15) ** 2) / 2) + _noise(x, 0.02, r),
    "noise": lambda x, c, r: _noise(x, 1, r),
}
_draw = jax.jit(partial(draw_curve, size=50))


def one_run(shape: str, size: int, prior: str, seed: int, method: str | None = None) -> dict:
    random = np.random.default_rng(seed)
    if shape in SHAPES | SMOOTH:
        x, boundary = random.uniform(size=size), random.uniform(0.3, 0.7)
        y = (SHAPES | SMOOTH)[shape](x, boundary, random)
    else:
        boundary = random.uniform(0.3, 0.7)
        curve = _draw(jax.random.key(seed), boundary=2.0 if shape == "generator, smooth" else boundary)
        x, y = np.asarray(curve.x)[:size], np.asarray(curve.y)[:size]
    error = random.normal() if prior == "stated" else random.choice([-1, 1]) * random.uniform(*OFF[prior])
    found = find_boundary(
        x, y, (0, 1), None if prior == "none" else (boundary + WIDTH * error, WIDTH), method
    )
    return {
        "shape": shape,
        "n": size,
        "prior": prior,
        "method": method or "posterior",
        "seed": seed,
        "error": abs(found.location - boundary),
        "holds": found.interval[0] <= boundary <= found.interval[1],
        "conflict": found.prior_conflict,
        "probability": found.probability,
        "over_0.9": found.probability > 0.9,
    }


def run(study: Study) -> None:
    seeds, smooth = study.seeds(60, quick=3), ["generator, smooth", *SMOOTH]
    cells = [(shape, *setting) for shape in ["generator", *SHAPES] for setting in SETTINGS]
    cells += [(shape, size, "none") for shape in smooth for size in (10, 20, 50)]
    rows = [one_run(*cell, seed) for cell in cells for seed in seeds]
    if not study.quick:
        rows += [one_run("generator", 20, "11 off", seed, "map_adaptive") for seed in seeds]
    runs = pd.DataFrame(rows)
    study.table("runs", runs)
    is_smooth = runs["shape"].isin(smooth)
    groups = runs[~is_smooth].groupby(["shape", "n", "prior", "method"], sort=False)
    study.table("accuracy", groups[["error", "holds", "conflict", "over_0.9"]].mean().reset_index())
    study.table("false_alarms", runs[is_smooth].pivot_table("over_0.9", "shape", "n").reset_index())


if __name__ == "__main__":
    main(run, __doc__)
