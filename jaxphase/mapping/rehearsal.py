"""Whole campaigns against a known diagram, from the sample record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Array, PRNGKeyArray

from jaxphase.errors import InputError
from jaxphase.geometry.coordinates import equilateral
from jaxphase.mapping.campaign import run, stratified_start, uniform_start
from jaxphase.mapping.diagram import Diagram
from jaxphase.mapping.encoding import Vocabulary, encode
from jaxphase.mapping.learner import Learner, start_size
from jaxphase.mapping.stopping import paper_stop
from jaxphase.runtime.padding import pad
from jaxphase.runtime.precision import float64
from jaxphase.samples.options import Progress, check_count
from jaxphase.samples.order import row_order, standard_form
from jaxphase.samples.record import Samples
from jaxphase.sweep import grid, sweep
lazy from jaxphase.metrics.diagram import Mesh

MAX_BUDGET = 2_000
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
class Rehearsal:
    """Campaigns over m candidates, one per seed."""

    # One row per seed and round: seed, labels, accuracy, precision, recall, macro_f1, brier, ece,
    # expected_accuracy, settled, and in one or two dimensions boundary_displacement and junction_error.
    curve: pd.DataFrame
    fields: tuple[str, ...]
    order: np.ndarray  # (seeds, budget) candidates in the order measured
    field: np.ndarray  # (rounds, m) the first seed's maps, as indices into `fields`
    uncertainty: np.ndarray  # (rounds, m) likewise
    paper_stop: np.ndarray  # (seeds,) labels at which the paper's rule stops, or -1


@dataclass(frozen=True)
class Plan:
    """One campaign, as a function for `jaxphase.sweep.sweep`. The `budget` counts the `initial` labels."""

    budget: int
    initial: int | None = None
    start: str = "uniform"

    def __post_init__(self) -> None:
        check_count("budget", self.budget, 1, MAX_BUDGET)
        if self.initial is not None:
            check_count("initial", self.initial, 1, self.budget)
        if self.start not in ("uniform", "stratified"):
            raise InputError(f"unknown start {self.start!r}; use uniform or stratified")

    def __call__(
        self,
        key: PRNGKeyArray,
        cell: dict[str, Array],
        learner: Learner,
        diagram: Diagram,
        truth: Array,
    ) -> dict[str, Array]:
        initial = min(self.initial or start_size(diagram), self.budget)
        if self.start == "stratified":
            start = stratified_start(key, diagram, truth, initial)
        else:
            start = uniform_start(key, diagram, initial)
        state, record = run(key, start, self.budget, learner, diagram, truth, maps=True)
        return record | {"order": state.order}


def rehearse(
    known: Samples,
    plan: Plan,
    learner: Learner,
    *,
    calculated: np.ndarray | None = None,
    seeds: Sequence[int] = (0,),
    progress: Progress = None,
) -> Rehearsal:
    """Run campaigns over the `known` samples, which give up their labels only when they are chosen."""
    space, (candidates,) = standard_form(known.axes.space, known.points)
    order = row_order(candidates, known.labels.astype(str))
    candidates, truth, back = candidates[order], known.labels[order].tolist(), np.argsort(order)
    prior = None if calculated is None else calculated[order].tolist()
    vocabulary = Vocabulary.of([*truth, *(prior or ())])
    diagram, _ = encode(space, candidates, vocabulary, calculated=prior, basis=known.axes.basis)
    answer = vocabulary.index(truth)
    with float64():
        shared = learner, diagram, pad(answer, len(diagram.valid), -1)
        found = sweep(plan, grid(seed=seeds), *shared, width=1, progress=progress)

    def named(drawn: np.ndarray, members: np.ndarray) -> np.ndarray:
        rows, position = np.unique(drawn[back], return_inverse=True)
        return np.array([vocabulary.name(members[row]) for row in rows], object)[position]

    maps = [list(map(named, *own, strict=True)) for own in zip(found["field"], found["members"], strict=True)]
    found = {**found, "order": order[found["order"]], "uncertainty": found["uncertainty"][:, :, back]}
    return scored(known, found, maps, seeds)


def scored(known: Samples, found: Mapping[str, np.ndarray], maps: Any, seeds: Sequence[int]) -> Rehearsal:
    """From a sweep's record and the labels of its `maps`, by seed and round, in the order of the samples."""
    space, (points,) = standard_form(known.axes.space, known.points)
    # The paper's targets: 0.98 for its binary and 0.95 for its ternary.
    target = 0.95 if len(space.components) > 2 else 0.98
    stops = [int(paper_stop(scores, target)) for scores in found["macro_f1"]]
    curve = pd.DataFrame(
        {"seed": np.repeat(seeds, found["labels"].shape[1])} | {k: found[k].ravel() for k in SCORES}
    )
    fields = {name: i for i, name in enumerate(sorted(set(known.labels)))}

    def numbered(labels: np.ndarray) -> np.ndarray:
        """As indices into `fields`, which gains the fields that were inferred."""
        index, names = pd.factorize(labels)
        return np.array([fields.setdefault(name, len(fields)) for name in names])[index]

    first = np.array(list(map(numbered, maps[0])))
    if len(space.names) - bool(space.components) <= 2:
        order = row_order(points)
        mesh, answer = Mesh(equilateral(space, points[order])), numbered(known.labels)[order]
        curve = curve.join(
            pd.DataFrame([mesh.scores(numbered(own)[order], answer) for rounds in maps for own in rounds])
        )
    return Rehearsal(
        curve=curve,
        fields=tuple(fields),
        order=found["order"],
        field=first,
        uncertainty=found["uncertainty"][0].astype(float),
        paper_stop=np.array([found["labels"][0, stop] if stop >= 0 else -1 for stop in stops]),
    )
