"""Mapping campaigns for the studies: ours as compiled sweeps, and other libraries' in a loop."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, PRNGKeyArray

from jaxphase import mapping
from jaxphase.mapping.rehearsal import SCORES
from jaxphase.sweep import grid
from studies.classifiers import PEERS, peer_campaigns
from studies.common import Study
from studies.diagrams import System, neighbouring_fields

# A sweep's cells are numbers, so they give a strategy as its position here.
STRATEGIES = list(mapping.STRATEGIES)


def strategy_at(model: Any, position: Array) -> mapping.Strategy:
    names = mapping.strategies_of(model)
    return mapping.OneOf(
        tuple(mapping.STRATEGIES[name] for name in names), position - STRATEGIES.index(names[0])
    )


@dataclass(frozen=True)
class Campaign:
    """One campaign of a sweep. The cell gives its strategy, kind of start and share of wrong labels.

    `keep` names the maps that each round records: every candidate's `field`, or its whole `probability`.
    """

    initial: int
    budget: int
    keep: tuple[str, ...] = ()

    def start(self, key: PRNGKeyArray, stratified: Array, diagram: mapping.Diagram, truth: Array) -> Array:
        by_field = mapping.stratified_start(key, diagram, truth, self.initial)
        return jnp.where(stratified, by_field, mapping.uniform_start(key, diagram, self.initial))

    def __call__(
        self,
        key: PRNGKeyArray,
        cell: Mapping[str, Array],
        model: Any,
        diagram: mapping.Diagram,
        truth: Array,
        neighbour: Array,
    ) -> dict[str, Array]:
        swapped = jax.random.uniform(jax.random.split(key)[1], truth.shape, jnp.float32) < cell["wrong"]
        start, learner = (
            self.start(key, cell["stratified"], diagram, truth),
            mapping.Learner(model, strategy_at(model, cell["strategy"])),
        )
        reported = jnp.where(swapped, neighbour, truth)
        state, record = mapping.run(
            key, start, self.budget, learner, diagram, truth, reported=reported, maps=True, probabilities=True
        )
        for name in {"field", "uncertainty", "members", "probability"} - set(self.keep):
            del record[name]
        wrong, flagged = swapped[state.order], record.pop("doubt") > 0.5
        taken = jnp.arange(self.budget) < record["labels"][:, None]
        tallies = {"swapped": wrong & taken, "flagged": flagged, "caught": flagged & wrong}
        return record | {name: mask.sum(1) for name, mask in tallies.items()} | {"order": state.order}


@partial(jax.jit, static_argnums=0)
def starts(
    campaign: Campaign, seed: Array, stratified: Array, diagram: mapping.Diagram, truth: Array
) -> Array:
    """The first candidates of each campaign, so that other libraries begin where ours do."""
    return jax.lax.map(
        lambda cell: campaign.start(jax.random.key(cell[0]), cell[1], diagram, truth), (seed, stratified)
    )


def cells(seeds: Any, strategies: list[str], stratified: bool = False, wrong: float = 0.0) -> pd.DataFrame:
    indices = [STRATEGIES.index(name) for name in strategies]
    return pd.DataFrame(grid(seed=seeds, strategy=indices, stratified=[stratified], wrong=[wrong]))


def run_campaigns(
    study: Study, system: System, method: str, campaign: Campaign, table: pd.DataFrame, **encoding: Any
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """One campaign for each row of `table`: a row per round, and everything that was recorded."""
    diagram, truth = system.encode(**encoding)
    stage = f"{system.name}-{method}"
    if method in PEERS:
        first = np.asarray(starts(campaign, table.seed.values, table.stratified.values, diagram, truth))
        found = peer_campaigns(
            method, table, first, campaign.budget, diagram, truth, campaign.keep, **study.stage(stage)
        )
    else:
        shared = mapping.MODELS[method](), diagram, truth, neighbouring_fields(diagram, truth)
        found = study.sweep(stage, campaign, table, *shared, width=1, memory=3e9)
    rounds = found["labels"].shape[1]
    rows = table.iloc[np.repeat(np.arange(len(table)), rounds)].reset_index(drop=True)
    rows = rows.assign(strategy=np.array(STRATEGIES)[rows.strategy])
    recorded = (*SCORES, "spurious", "swapped", "flagged", "caught")
    rows = rows.assign(**{name: found[name].ravel() for name in recorded if name in found})
    rows.insert(0, "method", method)
    rows.insert(0, "system", system.name)
    return rows, found


def labels_to(curve: pd.DataFrame, target: float) -> float:
    """The labels at which macro-F1 first reaches `target`, or infinity."""
    return float(curve.labels[curve.macro_f1 >= target].min()) if (curve.macro_f1 >= target).any() else np.inf
