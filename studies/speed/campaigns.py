"""Ten of the paper's campaigns to 186 labels, beside scikit-learn's MLP."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from studies.speed import Case, Python


def _ours(seeds: int, budget: int) -> Callable[[], Any]:
    from jaxphase import simulate
    from jaxphase.sweep import use_all_cores
    from studies.diagrams import path_of

    use_all_cores()
    grid = path_of("ag-au-ge-800K")

    def run() -> Any:
        curve = simulate(grid, budget=budget, initial=66, model="mlp", repeats=seeds, animation=False).curve
        return curve.macro_f1[curve.labels == budget]

    return run


def _theirs(seeds: int, budget: int) -> Callable[[], Any]:
    import jax
    import numpy as np

    from jaxphase.mapping import uniform_start
    from studies.campaigns import cells
    from studies.classifiers import peer_campaigns
    from studies.diagrams import load

    diagram, truth = load("ag-au-ge-800K").encode()
    starts = np.array([uniform_start(jax.random.key(seed), diagram, 66) for seed in range(seeds)])
    table = cells(range(seeds), ["margin"])
    return lambda: peer_campaigns("sklearn-mlp", table, starts, budget, diagram, truth)["macro_f1"][:, -1]


def _median(scores: Any) -> float:
    import numpy as np

    return float(np.median(scores))


def cases(quick: bool) -> Iterator[Case]:
    size = (2, 76) if quick else (10, 186)
    peer = Python(
        name="scikit-learn",
        setup=partial(_theirs, *size),
        score=_median,
        needs=["sklearn"],
        repeats=1,
        note="one process per core",
    )
    ours = Python(setup=partial(_ours, *size), score=_median, repeats=1)
    yield Case("Ten MLP campaigns", ours, [peer], quality="macro-F1", target=3)
