"""Other libraries' classifiers in the same campaigns as ours, with the same scores and batch selection."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
from jax.experimental import multihost_utils
lazy from aiphad import pdc_sampler
lazy from joblib import Memory, Parallel, delayed
lazy from sklearn import calibration, ensemble, neural_network, svm
lazy from xgboost import XGBClassifier

from jaxphase import mapping
from jaxphase.runtime.padding import pad

# Each peer and the module that it needs.
PEERS = {
    "svc": "sklearn",
    "forest": "sklearn",
    "xgboost": "xgboost",
    "sklearn-mlp": "sklearn",
    "aiphad": "aiphad",
}

_judge, _propose = jax.jit(mapping.judge), jax.jit(mapping.propose)


def installed(method: str) -> bool:
    """Whether a method can run here. A peer that cannot is announced as skipped."""
    if method in PEERS and not find_spec(PEERS[method]):
        print(f"{method}: skipped, because {PEERS[method]} is not installed")
        return False
    return True


@dataclass
class _CalibratedSVC:
    """An SVC with Platt's probabilities from five folds, which also takes a field with a single sample."""

    seed: int

    def fit(self, x: np.ndarray, codes: np.ndarray) -> Any:
        # A lone sample is given twice, and each field is dealt over the folds, so every fit sees them all.
        rows = np.random.default_rng(self.seed).permutation(len(codes))
        rows = np.append(rows, np.flatnonzero(np.bincount(codes)[codes] == 1))
        rows = rows[np.argsort(codes[rows], kind="stable")]
        fold = np.arange(len(rows)) % min(5, len(rows))
        folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
        model = calibration.CalibratedClassifierCV(svm.SVC(C=100), cv=folds, ensemble=False)
        return model.fit(x[rows], codes[rows])


def classifier(method: str, seed: int) -> Any:
    if method == "xgboost":
        return XGBClassifier(n_estimators=50, max_depth=4, tree_method="exact", n_jobs=1, random_state=seed)
    if method == "svc":
        return _CalibratedSVC(seed)
    if method == "forest":
        return ensemble.RandomForestClassifier(50, random_state=seed)
    return neural_network.MLPClassifier(
        (64, 64), "tanh", solver="lbfgs", max_iter=300, alpha=1e-3, random_state=seed
    )


def _predict(
    method: str, seed: int, x: np.ndarray, order: np.ndarray, codes: np.ndarray
) -> tuple[np.ndarray, Any]:
    """The probabilities of the fields seen, and the peer's own next batch if it chooses one."""
    if not codes.any():
        return np.ones((len(x), 1)), None
    if method != "aiphad":
        return classifier(method, seed).fit(x[order], codes).predict_proba(x), None
    labels = np.full(len(x), -1)
    labels[order] = codes
    sampler = pdc_sampler(estimation="LS", sampling="LC", proposal=5)
    sampler.fit(x, labels)
    sampler.us()
    return sampler.label_distributions_all, sampler.proposals


def _campaign(
    method: str,
    cell: Any,
    order: np.ndarray,
    budget: int,
    diagram: mapping.Diagram,
    truth: np.ndarray,
    keep: tuple[str, ...],
    x64: bool,
) -> dict[str, np.ndarray]:
    x, records = np.asarray(diagram.candidates.inputs)[diagram.valid], []
    learner, key = (
        mapping.Learner.named("mlp", list(mapping.STRATEGIES)[cell["strategy"]]),
        jax.random.key(cell["seed"]),
    )
    # A worker does not inherit the precision, and ties on a grid break differently in each.
    with jax.enable_x64(x64), warnings.catch_warnings(action="ignore"):
        while True:
            seen, codes = np.unique(truth[order], return_inverse=True)
            chance, picks = _predict(method, cell["seed"], x, order, codes)
            probability: Any = np.zeros((len(diagram.members), len(truth)), np.float32)
            probability[seen, : len(x)] = np.nan_to_num(chance).T
            probability[:, order] = truth[order] == np.arange(len(probability))[:, None]
            belief = mapping.Belief(probability, diagram.members, probability[0, :0])
            record = _judge(belief, diagram, truth) | {"labels": len(order)}
            record["expected_accuracy"] = probability[:, : len(x)].max(0).mean()
            if "field" in keep:
                record["field"] = probability.argmax(0).astype(np.int16)
            if "probability" in keep:
                record["probability"] = probability.astype(np.float16)
            records.append(jax.device_get(record))
            if len(order) >= budget:
                return _stack(records) | {"order": order}
            if picks is None:
                rows = pad(order, budget, -1)
                measured = mapping.Measured(diagram.candidates.take(rows), pad(truth[order], budget, -1))
                picks = _propose(
                    mapping.round_key(key, measured), learner, diagram, measured, belief, diagram.valid
                )
            order = np.append(order, picks)[:budget]


def _stack(records: Sequence[dict[str, Any]]) -> dict[str, np.ndarray]:
    return jax.tree.map(lambda *parts: np.stack(parts), *records)


def _leave_accelerators_alone() -> None:
    """The parent process holds them, and a second claim on their memory would fail."""
    jax.config.update("jax_platforms", "cpu")


def peer_campaigns(
    method: str,
    cells: pd.DataFrame,
    starts: np.ndarray,
    budget: int,
    diagram: mapping.Diagram,
    truth: np.ndarray,
    keep: tuple[str, ...] = (),
    *,
    folder: Path | None = None,
    progress: Callable[[int, int], None] = lambda *_: None,
) -> dict[str, np.ndarray]:
    """One campaign for each cell, on all cores of all joined processes, stacked as a sweep's results are.

    Each finished campaign is kept in `folder`, where a later call with the same settings finds it.
    """
    processes, settings = jax.process_count(), cells.to_dict("records")
    # Every process takes an equal share, so the last few campaigns may be run twice.
    shares = np.resize(np.arange(len(cells)), (-(-len(cells) // processes), processes))
    campaign, x64 = Memory(folder, verbose=0).cache(_campaign), jax.enable_x64.value
    workers = Parallel(
        -1 if len(shares) > 2 else 1,
        return_as="generator",
        initializer=_leave_accelerators_alone,
        idle_worker_timeout=20,  # seconds; then their memory is free for the next compiled sweep
    )
    runs = []
    progress(0, len(cells))
    for run in workers(
        delayed(campaign)(method, settings[row], starts[row], budget, diagram, truth, keep, x64)
        for row in shares[:, jax.process_index()]
    ):
        runs.append(run)
        progress(min(len(runs) * processes, len(cells)), len(cells))
    if processes == 1:
        return _stack(runs)
    gathered = multihost_utils.process_allgather(_stack(runs))
    return {name: np.concatenate(part.swapaxes(0, 1))[: len(cells)] for name, part in gathered.items()}
