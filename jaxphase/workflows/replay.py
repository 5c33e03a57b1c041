"""Whole campaigns against a known diagram, on NumPy arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import equinox as eqx
import numpy as np
import pandas as pd
from jaxtyping import Array, PRNGKeyArray

from jaxphase import mapping
from jaxphase.errors import InputError
from jaxphase.geometry.coordinates import equilateral
from jaxphase.geometry.space import Space
from jaxphase.runtime.padding import pad
from jaxphase.runtime.precision import float64
from jaxphase.sweep import grid, sweep

SCORES = (
    "labels",
    "accuracy",
    "precision",
    "recall",
    "macro_f1",
    "brier",
    "ece",
    "expected_accuracy",
    "settled",
)


@dataclass(frozen=True)
class Replay:
    """Campaigns over m candidates, one per seed."""

    # One row per seed and round: seed, labels, accuracy, precision, recall, macro_f1, brier, ece,
    # expected_accuracy, settled, and with `geometry` boundary_displacement and junction_error.
    curve: pd.DataFrame
    fields: tuple[str, ...]
    order: np.ndarray  # (seeds, budget) candidates in the order measured
    field: np.ndarray  # (rounds, m) the first seed's maps, as indices into `fields`
    uncertainty: np.ndarray  # (rounds, m) likewise
    paper_stop: np.ndarray  # (seeds,) labels at which the paper's rule stops, or -1


class _Campaign(eqx.Module):
    """One campaign as a function for `jaxphase.sweep.sweep`."""

    initial: int = eqx.field(static=True)
    budget: int = eqx.field(static=True)
    stratified: bool = eqx.field(static=True)

    def __call__(
        self,
        key: PRNGKeyArray,
        cell: dict[str, Array],
        learner: mapping.Learner,
        diagram: mapping.Diagram,
        truth: Array,
    ) -> dict[str, Array]:
        if self.stratified:
            start = mapping.stratified_start(key, diagram, truth, self.initial)
        else:
            start = mapping.uniform_start(key, diagram, self.initial)
        state, record = mapping.run(key, start, self.budget, learner, diagram, truth, maps=True)
        return record | {"order": state.order}


def replay(
    space: Space,
    candidates: np.ndarray,
    truth: Sequence[str],
    *,
    budget: int,
    initial: int | None = None,
    start: str = "uniform",
    calculated: Sequence[str] | None = None,
    batch: int = 5,
    model: str | None = None,
    strategy: str | None = None,
    seeds: Sequence[int] = (0,),
    geometry: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Replay:
    """Run campaigns that ask `truth` for the label of each candidate that they choose."""
    if start not in ("uniform", "stratified"):
        raise InputError(f"unknown start {start!r}; use uniform or stratified")
    learner = mapping.Learner.named(model, strategy, batch)
    vocabulary = mapping.Vocabulary.of([*truth, *(() if calculated is None else calculated)])
    diagram, _ = mapping.encode(space, candidates, vocabulary, calculated=calculated)
    count, answer = len(candidates), vocabulary.index(truth)
    campaign = _Campaign(min(initial or mapping.start_size(diagram), budget), budget, start == "stratified")
    with float64():
        shared = learner, diagram, pad(answer, len(diagram.valid), -1)
        found = sweep(campaign, grid(seed=seeds), *shared, width=1, progress=progress)
    # The paper's targets: 0.98 for its binary and 0.95 for its ternary.
    target = 0.95 if len(space.components) > 2 else 0.98
    stops = [int(mapping.paper_stop(scores, target)) for scores in found["macro_f1"]]

    curve = pd.DataFrame(
        {"seed": np.repeat(seeds, found["labels"].shape[1])} | {k: found[k].ravel() for k in SCORES}
    )
    fields = {name: i for i, name in enumerate(vocabulary.fields)}

    def named(run: int) -> np.ndarray:
        """One campaign's maps as indices into `fields`, which gains the fields that were inferred."""
        maps = found["field"][run, :, :count].copy()
        for drawn, members in zip(maps, found["members"][run], strict=True):
            rows, position = np.unique(drawn, return_inverse=True)
            drawn[:] = np.array([fields.setdefault(vocabulary.name(members[r]), len(fields)) for r in rows])[
                position
            ]
        return maps

    if geometry:
        from jaxphase.metrics.diagram import Mesh

        mesh = Mesh(equilateral(space, candidates))
        curve = curve.join(
            pd.DataFrame([mesh.scores(m, answer) for run in range(len(seeds)) for m in named(run)])
        )
    first = named(0)
    return Replay(
        curve=curve,
        fields=tuple(fields),
        order=found["order"],
        field=first,
        uncertainty=found["uncertainty"][0, :, :count].astype(float),
        paper_stop=np.array([found["labels"][0, stop] if stop >= 0 else -1 for stop in stops]),
    )
