"""The paper's method as one would write it in scikit-learn, and the fast split scores in batched NumPy."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

GRID = np.linspace(0, 1, 100)
MIN_LEAF, DEPTH = 5, 3


def sklearn_scores(kernel: Any, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The score of each grid threshold, from two fits for each distinct admissible split."""
    from sklearn.gaussian_process import GaussianProcessRegressor

    def likelihood(side: np.ndarray) -> float:
        model = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(x[side, None], y[side])
        return model.log_marginal_likelihood_value_

    below = (x <= GRID[:, None]).sum(1)
    scores = np.full(len(GRID), -np.inf)
    for count, place in zip(*np.unique(below, return_index=True), strict=True):
        if MIN_LEAF <= count <= len(x) - MIN_LEAF:
            scores[below == count] = likelihood(x <= GRID[place]) + likelihood(x > GRID[place])
    return scores


def sklearn_tree(
    kernel: Any, x: np.ndarray, y: np.ndarray, centre: float, sigma0: float, level: int = 0
) -> float:
    """Fit every node of the tree, with five restarts each, and return this node's threshold."""
    from sklearn.gaussian_process import GaussianProcessRegressor

    y = (y - y.mean()) / y.std()
    node = GaussianProcessRegressor(kernel, alpha=0, n_restarts_optimizer=5, random_state=0).fit(
        x[:, None], y
    )
    if level == DEPTH or len(x) < 2 * MIN_LEAF:
        return np.nan
    scores = sklearn_scores(node.kernel_, x, y)
    best = np.argmax(scores - 0.5 * ((GRID - centre) / sigma0) ** 2 / (1 + len(x) / 100))
    threshold = GRID[best] if np.isfinite(scores[best]) else np.median(x)
    if level == 0 or scores[best] > node.log_marginal_likelihood_value_:
        for side in (x <= threshold, x > threshold):
            sklearn_tree(kernel, x[side], y[side], centre, sigma0, level + 1)
    return float(threshold)


def numpy_scores(lengths: np.ndarray, noise: float, x: np.ndarray, y: np.ndarray, workers: int) -> np.ndarray:
    """Scores (run, kernel, threshold) for runs of one size, in blocks that fit the cache."""
    runs, n = x.shape
    order = np.argsort(x, axis=1)
    x, y = np.take_along_axis(x, order, 1), np.take_along_axis(y, order, 1)

    def block(rows: np.ndarray) -> np.ndarray:
        gram = (x[rows, None, :, None] - x[rows, None, None]) ** 2 * (-0.5 / lengths**2)[:, None, None]
        np.exp(gram, out=gram)
        gram[..., range(n), range(n)] += noise**2
        # With y as a last row, the factor's last row is the whitened y, and no solve is needed.
        both = np.empty((2, len(rows), len(lengths), n + 1, n + 1))
        both[0, ..., :n, :n], both[1, ..., :n, :n] = gram, gram[..., ::-1, ::-1]
        both[0, ..., n, :n], both[1, ..., n, :n] = y[rows, None], y[rows, None, ::-1]
        both[..., n, n] = 1e200
        factor = np.linalg.cholesky(both)
        terms = -0.5 * factor[..., n, :n] ** 2 - np.log(np.diagonal(factor, 0, -2, -1)[..., :n])
        left, right = np.cumsum(np.insert(terms, 0, 0, axis=-1), axis=-1)
        return left + right[..., ::-1] - n / 2 * np.log(2 * np.pi)

    blocks = np.array_split(np.arange(runs), max(1, min(runs, runs * len(lengths) * n**2 // 50_000)))
    with ThreadPoolExecutor(workers) as pool:
        totals = np.concatenate(list((map if workers == 1 else pool.map)(block, blocks)))
    below = (x[:, None] <= GRID[:, None]).sum(-1)[:, None]
    return np.where(np.minimum(below, n - below) >= MIN_LEAF, np.take_along_axis(totals, below, -1), -np.inf)
