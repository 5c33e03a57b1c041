"""MP-TCGPR's tree in the terms of the default method, so that one report serves both."""

from dataclasses import dataclass

import jax
import numpy as np
from scipy.special import expit

from jaxphase.boundary.location import CONFLICT_WIDTHS, Posterior
from jaxphase.boundary.paper.priors import Method, Prior, method_prior
from jaxphase.boundary.paper.tree import Tree, find_leaves, fit_tree, predict_tree
from jaxphase.boundary.prediction import Mixture
from jaxphase.boundary.sides import Interface
from jaxphase.boundary.unit_cube import ScaledData
from jaxphase.errors import InputError
from jaxphase.runtime.padding import bucket, pad
from jaxphase.runtime.precision import float64

MAX_ROWS, MAX_DEPTH = 2000, 4


@dataclass(frozen=True)
class TreePredictor:
    tree: Tree
    rows: int

    def strays(self) -> np.ndarray:
        return np.zeros(self.rows, bool)

    def __call__(self, at: np.ndarray) -> Mixture:
        with float64():
            points = jax.device_put(pad(at, bucket(len(at), 512)))
            mean, variance = np.array(predict_tree(self.tree, points))[:, None, : len(at)]
            leaves = np.asarray(find_leaves(self.tree, points))[None, : len(at)]
            noise = np.asarray(self.tree.regions.scale * self.tree.regions.kernel.noise)[leaves] ** 2
        return Mixture(np.ones_like(mean), mean, variance, noise)


def search_tree(
    scaled: ScaledData, method: Method, min_leaf: int, depth: int, seed: int
) -> tuple[list[Interface], TreePredictor]:
    """The tree's splits, parents first. Of several priors on one column, the narrowest is used.

    These methods give a point alone. Its interval is the gap between the readings on either side, and its log
    odds are the split's gain in log likelihood.
    """
    rows, columns = scaled.x.shape
    if min_leaf < 1 or not 1 <= depth <= MAX_DEPTH:
        raise InputError(f"--min-leaf must be at least 1, and --depth from 1 to {MAX_DEPTH}.")
    if rows > MAX_ROWS:
        raise InputError(
            f"{rows:,} measurements are over this method's limit of {MAX_ROWS:,}. Leave out --method."
        )
    centre, width = np.full(columns, 0.5), np.full(columns, np.inf)
    for column, guess, spread in sorted(scaled.priors.tolist(), key=lambda prior: -prior[2]):
        centre[int(column)], width[int(column)] = guess, spread
    if method == "prior" and not len(scaled.priors):
        raise InputError(f"The method {method!r} needs a prior. Give its centre and width, or use 'mle'.")
    data = (pad(part, bucket(rows)) for part in (scaled.x, scaled.y, np.ones(rows, bool)))
    with float64():
        # Each method is a prior, so one program serves them all.
        rule = method_prior(method, Prior(centre, width))
        tree = fit_tree(jax.random.key(seed), *data, rule, min_leaf=min_leaf, depth=depth)
    is_split, axis, threshold, gain = map(np.asarray, (tree.is_split, tree.column, tree.threshold, tree.gain))
    if not is_split[0]:
        raise InputError(
            f"The method {method!r} needs {min_leaf} measurements on each side of a split, and {rows} allow "
            f"none. Measure more, lower --min-leaf, or leave out --method."
        )
    interfaces: list[Interface] = []
    nodes = np.flatnonzero(is_split).tolist()
    inside = {0: np.ones(rows, bool)}
    for node in nodes:
        j, place = int(axis[node]), threshold[node]
        above = scaled.x[:, j] > place
        left, right = inside[2 * node + 1], inside[2 * node + 2] = inside[node] & ~above, inside[node] & above
        gap = np.array([scaled.x[left, j].max(initial=0), scaled.x[right, j].min(initial=1)])
        conflict = abs(place - centre[j]) > CONFLICT_WIDTHS * width[j] and node == 0
        posterior = Posterior(place, gap, expit(gain[node]), gain[node], conflict, 0.0, gap, np.ones(1))  # type: ignore[arg-type]
        parent = (nodes.index((node - 1) // 2), (node - 1) % 2) if node else None
        interfaces.append(Interface(j, posterior, parent=parent))
    return interfaces, TreePredictor(tree, rows)
