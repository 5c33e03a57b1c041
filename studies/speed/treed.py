"""The paper's treed Gaussian process: split scores, the 900-run study with leaf fits, and a large table."""

import os
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from studies.speed import treed_peers as peers
from studies.speed.case import Case, Python

SIZES = (10, 20, 30, 40, 50)
LENGTHS, NOISE = np.geomspace(0.05, 0.6, 8), 0.05
SIGMA0 = 0.025
WIDTHS = (np.inf, SIGMA0)  # mle and map_adaptive
SAMPLE = 2  # the curves that scikit-learn is timed on, and that every side is scored on
PRODUCT = 1500

Call = Callable[[], Any]


def _curves(count: int) -> Any:
    import jax

    from jaxphase.boundary import draw_curve
    from jaxphase.sweep import use_all_cores

    use_all_cores()
    jax.config.update("jax_enable_x64", True)
    draw = jax.jit(jax.vmap(lambda seed: draw_curve(jax.random.key(seed), max(SIZES))))
    return jax.tree.map(np.asarray, draw(np.arange(count)))


def _our_scores(count: int) -> Call:
    import jax

    from jaxphase.boundary import split_scores
    from jaxphase.gp import Kernel
    from jaxphase.sweep import sweep

    def run(key: Any, cell: Any) -> Any:
        return jax.vmap(lambda length: split_scores(Kernel(1.0, length, NOISE), cell["x"], cell["y"])[0])(
            LENGTHS
        )

    data = _curves(count)
    tables = [{"seed": np.arange(count), "x": data.x[:, :n, None], "y": data.y[:, :n]} for n in SIZES]
    return lambda: [sweep(run, table, chunk=count) for table in tables]


def _sklearn_scores() -> Call:
    from sklearn.gaussian_process.kernels import RBF, WhiteKernel

    data, kernels = _curves(SAMPLE), [RBF(length) + WhiteKernel(NOISE**2) for length in LENGTHS]
    return lambda: [
        [
            [peers.sklearn_scores(kernel, data.x[i, :n], data.y[i, :n]) for kernel in kernels]
            for i in range(SAMPLE)
        ]
        for n in SIZES
    ]


def _numpy_scores(count: int, workers: int = 1) -> Call:
    data = _curves(count)
    return lambda: [peers.numpy_scores(LENGTHS, NOISE, data.x[:, :n], data.y[:, :n], workers) for n in SIZES]


def _mean_score(answer: Any) -> float:
    scores = np.array([part[:SAMPLE] for part in answer])
    return scores[np.isfinite(scores)].mean()


def _product() -> Call:
    matrix = np.random.default_rng(0).random((PRODUCT, PRODUCT))
    return partial(np.matmul, matrix, matrix.copy())


def _our_study(count: int) -> Call:
    import jax
    import jax.numpy as jnp

    from jaxphase.boundary import Prior, fit_tree
    from jaxphase.sweep import grid, sweep

    def run(key: Any, cell: Any, curves: Any) -> Any:
        curve = jax.tree.map(lambda part: part[cell["seed"]], curves)
        prior = Prior(curve.boundary + SIGMA0 * curve.prior_error, cell["width"])
        tree = fit_tree(key, curve.x[:, None], curve.y, jnp.arange(max(SIZES)) < cell["n0"], prior)
        # Returning the kernels keeps the compiler from dropping any of the fits.
        return jnp.abs(tree.threshold[0] - curve.boundary), tree.regions

    data, cells = _curves(count), grid(width=WIDTHS, n0=SIZES, seed=range(count))
    return lambda: sweep(run, cells, data)[0][cells["seed"] < SAMPLE]


def _sklearn_study() -> Call:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

    from jaxphase.gp import fit

    warnings.simplefilter("ignore", ConvergenceWarning)
    kernel = ConstantKernel(fit.AMPLITUDE[1] ** 2, np.square(fit.AMPLITUDE[::2])) * RBF(
        fit.LENGTH[1], fit.LENGTH[::2]
    ) + WhiteKernel(fit.NOISE[1] ** 2, np.square(fit.NOISE[::2]))
    data = _curves(SAMPLE)
    centres = data.boundary + SIGMA0 * data.prior_error
    return lambda: [
        abs(peers.sklearn_tree(kernel, data.x[i, :n], data.y[i, :n], centres[i], width) - data.boundary[i])
        for width in WIDTHS
        for n in SIZES
        for i in range(SAMPLE)
    ]


def _large_tree(rows: int) -> Call:
    import jax

    from jaxphase.boundary import fit_tree, predict_tree

    jax.config.update("jax_enable_x64", True)
    rng = np.random.default_rng(0)
    x = rng.random((2 * rows, 3))
    truth = np.sin(3 * x[:, 0]) + x[:, 2] ** 2 + (x[:, 1] > 0.45)
    y = truth + 0.05 * rng.normal(size=2 * rows)

    def call() -> Any:
        tree = fit_tree(jax.random.key(0), x[:rows], y[:rows], method="mle")
        return np.asarray(predict_tree(tree, x[rows:])[0]) - truth[rows:]

    return call


def cases(quick: bool) -> Iterator[Case]:
    count = 4 if quick else 180
    name, quality = f"Split scores, {count * len(SIZES)} runs of {len(LENGTHS)} kernels", "mean split score"
    ours = Python(setup=partial(_our_scores, count), score=_mean_score, repeats=9)
    slow = partial(
        Python,
        name="scikit-learn",
        needs=["sklearn"],
        threads=(1,) if quick else (1, 2),
        scale=count / SAMPLE,
        repeats=0,
        note=f"timed on {SAMPLE * len(SIZES)} runs, scaled",
    )
    batched = partial(Python, score=_mean_score, repeats=9)
    yield Case(name, ours, [slow(setup=_sklearn_scores, score=_mean_score)], quality=quality, target=300)
    numpy = batched(name="batched NumPy", setup=partial(_numpy_scores, count), threads=(1, 2))
    yield Case(f"{name}, two factorisations", ours, [numpy], quality=quality, target=2)

    # Two Cholesky factorisations of n^3 / 3 operations; the kernel's exponentials are not counted.
    operations = count * len(LENGTHS) * sum(2 * (n + 1) ** 3 / 3 for n in SIZES)
    cores = os.cpu_count() or 1
    limits = [
        batched(name="batched NumPy in a thread pool", setup=partial(_numpy_scores, count, cores)),
        Python(
            name="arithmetic peak",
            setup=_product,
            threads=(cores,),
            scale=operations / (2 * PRODUCT**3),
            note=f"the factorisations' {operations / 1e9:.2g} GFLOP at the rate of a large matrix product",
        ),
    ]
    yield Case(f"{name}, limits", ours, limits, quality=quality)
    yield Case(
        f"Trees with leaf fits, {count * len(SIZES)} runs of mle and map_adaptive",
        Python(setup=partial(_our_study, count), score=np.mean, repeats=1),
        [slow(setup=_sklearn_study, score=np.mean)],
        quality="boundary error on the sample",
        target=50,
        cold_target=20,
    )
    if not quick:
        yield Case(name, Python(setup=partial(_our_scores, 10 * count)), size="10x")
        large = Python(
            setup=partial(_large_tree, 2000),
            score=lambda error: np.abs(error).mean(),
            repeats=0,
            threads=(cores,),
        )
        yield Case("The paper's tree, 2,000 rows by 3 columns", large, size="10x", quality="held-out error")
