"""MP-TCGPR: a greedy tree of axis-aligned MAP splits, with a Gaussian process in each leaf."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from jaxphase.boundary.paper.priors import Method, Prior, method_prior
from jaxphase.boundary.paper.splits import MIN_LEAF, Split, candidate_splits, choose_split
from jaxphase.boundary.response import moments
from jaxphase.gp import Kernel, blank, condition, fit_kernel

_PREDICTION_BATCH = 4096


class Region(NamedTuple):
    """A Gaussian process for some rows: y = mean + scale * f, where f has the fitted kernel."""

    mean: Float[Array, "*nodes"]
    scale: Float[Array, "*nodes"]
    kernel: Kernel
    log_likelihood: Float[Array, "*nodes"]
    """Of the standardised response."""

    def standardise(self, y: Float[Array, "n"]) -> Float[Array, "n"]:
        """(y - mean) / scale."""
        return (y - self.mean) / self.scale


def fit_region(
    key: PRNGKeyArray, x: Float[Array, "n d"], y: Float[Array, "n"], mask: Bool[Array, "n"], restarts: int = 5
) -> Region:
    """Standardise the rows in `mask` and fit their ARD-RBF and white-noise kernel."""
    mean, scale = moments(y, mask)
    return Region(mean, scale, *fit_kernel(key, x, (y - mean) / scale, mask, restarts=restarts))


class Tree(NamedTuple):
    """Node 0 is the root, and node k has the children 2k + 1 (x[column] <= threshold) and 2k + 2."""

    is_split: Bool[Array, "nodes"]
    column: Int[Array, "nodes"]
    threshold: Float[Array, "nodes"]
    gain: Float[Array, "nodes"]
    """What the split adds to the log marginal likelihood, under the node's own kernel."""
    regions: Region
    x: Float[Array, "n d"]
    y: Float[Array, "n"]
    leaf: Int[Array, "n"]
    """The node of each row; -1 where masked."""


@jax.jit(static_argnames=("method", "depth", "restarts"))
def fit_tree(
    key: PRNGKeyArray,
    x: Float[Array, "n d"],
    y: Float[Array, "n"],
    mask: Bool[Array, "n"] | None = None,
    prior: Prior | None = None,
    *,
    method: Method = "map_adaptive",
    min_leaf: ArrayLike = MIN_LEAF,
    depth: int = 3,
    restarts: int = 5,
) -> Tree:
    """Grow the paper's tree on x in [0, 1]^d and y in any units.

    Each node fits its kernel, scores every split under that kernel, and takes the MAP one. The root splits
    whenever both leaves can have `min_leaf` rows; a deeper node only if the likelihood gains too. Method
    `prior` splits at the prior's centres, one column a level, whatever the data say.
    """
    n, d = x.shape
    mask = jnp.ones(n, bool) if mask is None else mask
    x, y = blank(x, mask), blank(y, mask)
    chosen = method_prior(method, prior)
    centre, width = (jnp.broadcast_to(jnp.asarray(part, x.dtype), (d,)) for part in chosen[:2])
    pinned = width == 0
    rule = Prior(centre, jnp.where(pinned, 1, width), jnp.asarray(chosen.n_cross, x.dtype))
    nodes = 2 ** (depth + 1) - 1
    no_split = Split(jnp.zeros((), int), jnp.ones((), x.dtype), jnp.full((), -jnp.inf, y.dtype))

    def search(region: Region, rows: Array, level: Array) -> Split:
        column = jnp.argmax(jnp.cumsum(pinned) > level)
        found = candidate_splits(region.kernel, x, region.standardise(y), rows, min_leaf)
        at_centre = Split(column, centre[column], region.log_likelihood)
        return jax.tree.map(partial(jnp.where, pinned.any()), at_centre, choose_split(found, rule))

    def grow(state: tuple[Tree, Array]) -> tuple[Tree, Array]:
        tree, waiting = state
        node = waiting.argmax()
        level = (node >= 2 ** jnp.arange(1, depth + 1) - 1).sum()
        rows = tree.leaf == node
        region = fit_region(jax.random.fold_in(key, node), x, y, rows, restarts)
        # One or two rows say nothing of their own spread, so such a leaf keeps its parent's kernel.
        parent = jax.tree.map(lambda part: part[(node - 1) // 2], tree.regions)
        parent = parent._replace(mean=jnp.where(rows.any(), region.mean, parent.mean))
        region = jax.tree.map(partial(jnp.where, (node > 0) & (rows.sum() < 3)), parent, region)

        wanted = (level < depth) & jnp.where(pinned.any(), level < pinned.sum(), rows.sum() >= 2 * min_leaf)
        split = jax.lax.cond(wanted, search, lambda *_: no_split, region, rows, level)
        gain = split.score - region.log_likelihood
        taken = jnp.isfinite(gain) & ((node == 0) | pinned.any() | (gain > 0))
        child = 2 * node + 1 + (x[:, split.column] > split.threshold)
        tree = tree._replace(
            is_split=tree.is_split.at[node].set(taken),
            column=tree.column.at[node].set(jnp.where(taken, split.column, 0)),
            threshold=tree.threshold.at[node].set(jnp.where(taken, split.threshold, 1)),
            gain=tree.gain.at[node].set(jnp.where(taken, gain, 0)),
            regions=jax.tree.map(lambda every, own: every.at[node].set(own), tree.regions, region),
            leaf=jnp.where(rows & taken, child, tree.leaf),
        )
        children = (jnp.arange(nodes) - 1) // 2 == node
        return tree, (waiting | (children & taken)).at[node].set(False)

    zeros, ones = jnp.zeros(nodes, y.dtype), jnp.ones(nodes, y.dtype)
    regions = Region(zeros, ones, Kernel(ones, jnp.ones((nodes, d), y.dtype), ones), zeros)
    tree = Tree(
        zeros > 0, jnp.zeros(nodes, int), ones, zeros, regions, x, y, jnp.where(mask, 0, -1).astype(int)
    )
    # The tree's shape and kernels are constants to `grad`; predictions still follow x and y.
    data, (x, y, centre, rule) = (x, y), jax.lax.stop_gradient((x, y, centre, rule))
    tree, _ = jax.lax.while_loop(
        lambda state: state[1].any(), grow, (tree._replace(x=x, y=y), jnp.arange(nodes) == 0)
    )
    return tree._replace(x=data[0], y=data[1])


def find_leaves(tree: Tree, at: Float[Array, "m d"]) -> Int[Array, "m"]:
    """The node that each point falls in."""
    node = jnp.zeros(len(at), tree.leaf.dtype)
    for _ in range(len(tree.is_split).bit_length() - 1):
        value = jnp.take_along_axis(at, tree.column[node][:, None], axis=1)[:, 0]
        node = jnp.where(tree.is_split[node], 2 * node + 1 + (value > tree.threshold[node]), node)
    return node


@jax.jit(static_argnames="noisy")
def predict_tree(
    tree: Tree, at: Float[Array, "m d"], *, noisy: bool = False
) -> tuple[Float[Array, "m"], Float[Array, "m"]]:
    """The mean and variance of the property at `at`, in the units of y; if `noisy`, of a new reading.

    Leaves are independent, so their covariances are the blocks of one matrix, which is factored once.
    """

    def region(node: Array) -> Region:
        return jax.tree.map(lambda part: part[node], tree.regions)

    def covariances(point: Array, node: Array) -> Float[Array, "n"]:
        return jnp.where(tree.leaf == node, region(node).kernel(point[None], tree.x)[0], 0)

    own, mask = region(tree.leaf), tree.leaf >= 0
    gram = jax.vmap(covariances)(tree.x, tree.leaf) + jnp.diag(own.kernel.noise**2)
    fitted = condition(gram, own.standardise(tree.y), mask)

    def one(point: Array, node: Array) -> tuple[Array, Array]:
        mean, scale, kernel, _ = region(node)
        level, variance = fitted.predict(covariances(point, node), kernel.amplitude**2)
        return mean + scale * level, scale**2 * (variance + noisy * kernel.noise**2)

    return jax.lax.map(lambda row: one(*row), (at, find_leaves(tree, at)), batch_size=_PREDICTION_BATCH)
