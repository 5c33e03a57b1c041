"""The default boundary method, beside scikit-learn's split loop and the treed GP of R's tgp."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from studies.speed.case import JAXPHASE, Case, Command, Python

BOUNDARY, HELD_OUT, CURVES = 0.45, 500, 10

# btgp with its default chain. The prediction is made within the chain, as its manual advises.
_BTGP = """
fitted <- as.matrix(read.csv("fitted.csv", header = FALSE))
at <- as.matrix(read.csv("at.csv", header = FALSE))
set.seed(1)
model <- tgp::btgp(fitted[, -ncol(fitted)], fitted[, ncol(fitted)], at, pred.n = FALSE, verb = 0)
write.table(cbind(model$ZZ.mean, sqrt(model$ZZ.s2)), "predicted.txt", row.names = FALSE, col.names = FALSE)
"""


def sample(rows: int, columns: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Independent smooth surfaces on either side of a boundary that is square to the first column."""
    random = np.random.default_rng(seed)
    waves, phases = random.normal(size=(2, columns, 200)), random.uniform(0, 2 * np.pi, (2, 1, 200))
    x = random.uniform(size=(rows, columns))
    left, right = 0.02 * np.cos(x @ waves / np.array([0.3, 0.15])[:, None, None] + phases).sum(-1)
    return x, np.where(x[:, 0] > BOUNDARY, 0.6 + right, left) + 0.02 * random.normal(size=rows)


def _curves(rows: int) -> list[tuple[np.ndarray, np.ndarray]]:
    return [sample(rows, 1, seed) for seed in range(CURVES)]


def _find(rows: int) -> Callable[[], list[float]]:
    from jaxphase import find_boundary

    curves = _curves(rows)
    return lambda: [find_boundary(x[:, 0], y, (0, 1)).location for x, y in curves]


def _split_loop(rows: int, count: int) -> Callable[[], list[float]]:
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    kernel = kernels.ConstantKernel(0.3**2) * kernels.RBF(0.2) + kernels.WhiteKernel(0.02**2)
    model, curves = GaussianProcessRegressor(kernel, optimizer=None), _curves(rows)[:count]

    def best_split(x: np.ndarray, y: np.ndarray) -> float:
        order = np.argsort(x[:, 0])
        x, y = x[order], y[order] - y.mean()
        scores = [
            sum(model.fit(x[side], y[side]).log_marginal_likelihood_value_ for side in (np.s_[:i], np.s_[i:]))
            for i in range(5, rows - 4)
        ]
        return x[4 + np.argmax(scores) :][:2].mean()

    return lambda: [best_split(*curve) for curve in curves]


def _error(locations: list[float]) -> float:
    return float(np.abs(np.subtract(locations, BOUNDARY)).mean())


def _treed(rows: int, columns: int) -> Callable[[], np.ndarray]:
    import pandas as pd

    from jaxphase import fit_boundaries

    x, y = sample(rows + HELD_OUT, columns)
    names = [f"input {j}" for j in range(columns)]
    table = pd.DataFrame(x[:rows], columns=names).assign(response=y[:rows])
    return lambda: (
        fit_boundaries(table, names, "response").predict(x[rows:])[["predicted", "reading_sd"]].to_numpy()
    )


def _btgp(rows: int, columns: int) -> Callable[[], np.ndarray]:
    x, y = sample(rows + HELD_OUT, columns)

    def fit() -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(Path(folder, "fitted.csv"), np.column_stack([x, y])[:rows], delimiter=",")
            np.savetxt(Path(folder, "at.csv"), x[rows:], delimiter=",")
            subprocess.run(
                ["Rscript", "-"], input=_BTGP, text=True, cwd=folder, check=True, capture_output=True
            )
            return np.loadtxt(Path(folder, "predicted.txt"))

    return fit


def _has_tgp() -> bool:
    check = ["Rscript", "-e", "library(tgp)"]
    return bool(shutil.which("Rscript")) and not subprocess.run(check, capture_output=True).returncode


def _density(rows: int, columns: int, predicted: np.ndarray) -> float:
    mean, sd = predicted.T
    z = (sample(rows + HELD_OUT, columns)[1][rows:] - mean) / sd
    return float(np.mean(-(z**2) / 2 - np.log(sd * np.sqrt(2 * np.pi))))


def _command(rows: int, columns: int, folder: Path, run: int) -> list[Any]:
    """Each run finds five more rows in the table, as on the next day."""
    x, y = sample(rows + 50, columns)
    names = ",".join(f"input{j}" for j in range(columns))
    table = np.column_stack([x, y])[: rows + 5 * run]
    np.savetxt(folder / "table.csv", table, "%.5f", ",", header=f"{names},response", comments="")
    return [*JAXPHASE, "boundary", "table.csv", "--x", names, "--y", "response", "--out", "out"]


def cases(quick: bool) -> Iterator[Case]:
    for size, rows, count in [("usual", 50, CURVES), ("10x", 500, 1)][: 1 if quick else 2]:
        loop = Python(
            name="scikit-learn split loop",
            setup=partial(_split_loop, rows, count),
            score=_error if count == CURVES else None,
            needs=["sklearn"],
            threads=(1, 2) if count == CURVES else (1,),
            scale=CURVES / count,
            repeats=3 if count == CURVES else 0,
            note="one fixed kernel" + "; one curve, scaled" * (count < CURVES),
        )
        ours = Python(setup=partial(_find, rows), score=_error, repeats=15)
        yield Case(f"find_boundary, {CURVES} curves of {rows}", ours, [loop], size, "mean error", 20)
    rows = 40 if quick else 200
    score = partial(_density, rows, 2)
    tgp = Python(name="tgp btgp", setup=partial(_btgp, rows, 2), score=score, needs=[_has_tgp], repeats=0)
    ours = Python(setup=partial(_treed, rows, 2), score=score)
    yield Case(
        f"Treed fit and prediction, {rows} by 2", ours, [tgp], quality="held-out log density", target=20
    )
    yield Case("jaxphase boundary, 50 by 1", Command(prepare=partial(_command, 50, 1)))
    if not quick:
        ours = Python(setup=partial(_treed, 2000, 3), score=partial(_density, 2000, 3), repeats=1)
        yield Case("Treed fit and prediction, 2,000 by 3", ours, size="10x", quality="held-out log density")
        yield Case("jaxphase boundary, 2,000 by 3", Command(prepare=partial(_command, 2000, 3)), size="10x")
