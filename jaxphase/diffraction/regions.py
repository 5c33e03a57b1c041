"""Regions of like patterns, for scans with too few peaks to tell a shifted phase from another."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray
from scipy.spatial import KDTree

from jaxphase.diffraction.calls import Calls, own_names
from jaxphase.diffraction.peaks import widened
from jaxphase.diffraction.signals import NEIGHBOURS, Binned
from jaxphase.samples.labels import phases_of

MOST_REGIONS, STARTS = 12, 24
# Below this mean silhouette, patterns show no grouping (Kaufman and Rousseeuw's rule).
NO_GROUPS = 0.25


def _distances(gram: Float[Array, "n n"], members: Float[Array, "n k"]) -> Float[Array, "n k"]:
    """Squared, from each pattern to each group's mean; infinite for an empty group."""
    size = members.sum(0)
    share = members / jnp.maximum(size, 1)
    along = gram @ share
    return jnp.where(size > 0, jnp.diag(gram)[:, None] - 2 * along + (share * along).sum(0), jnp.inf)


@jax.jit
@jax.default_matmul_precision("highest")
def groupings(key: PRNGKeyArray, gram: Float[Array, "n n"], weight: Float[Array, "n"]) -> tuple[Array, Array]:
    """Weighted k-means for each k from 2: the squared distances to each centre, and the silhouettes."""
    squared = jnp.maximum(jnp.diag(gram)[:, None] + jnp.diag(gram) - 2 * gram, 0)
    slots = jnp.arange(MOST_REGIONS)

    def assign(distances: Array) -> Array:
        return jnp.where(distances.argmin(1)[:, None] == slots, weight[:, None], 0)

    def spread(gap: Array, noise: Array) -> tuple[Array, Array]:
        row = (jnp.log(weight * (gap + 1e-12)) + noise).argmax()
        return jnp.minimum(gap, squared[row]), squared[row]

    noise = jax.random.gumbel(key, (STARTS, MOST_REGIONS, len(gram)), gram.dtype)
    seeds = jax.vmap(lambda own: jax.lax.scan(spread, jnp.full_like(gram[0], 4), own)[1].T)(noise)

    def best(k: Array) -> tuple[Array, Array]:
        step = jax.vmap(lambda distances: _distances(gram, assign(distances)))
        runs = jax.lax.fori_loop(0, 12, lambda _, own: step(own), jnp.where(slots < k, seeds, jnp.inf))
        distances = runs[(runs.min(2) @ weight).argmin()]
        members = assign(distances)
        size, sums = members.sum(0), jnp.sqrt(squared) @ members
        others = (members > 0).astype(gram.dtype) @ size - weight
        within = jnp.where(members > 0, sums, 0).sum(1) / jnp.maximum(others, 1)
        beyond = jnp.where((members == 0) & (size > 0), sums / jnp.maximum(size, 1), 2).min(1)
        return distances, jnp.where(others > 0.5, (beyond - within) / (jnp.maximum(within, beyond) + 1e-9), 0)

    return jax.lax.map(best, slots[1:] + 1)


def find_regions(binned: Binned, pool: np.ndarray, seed: int) -> Calls:
    """The grouping that is both most distinct and best joined in composition.

    `pool` holds the places of the patterns, and then of the candidates. A pattern counts for every place that
    it is nearest to, since a campaign crowds the borders, where patterns are mixed.
    """
    library, count = binned.library, len(binned.scale)
    signal, seen = np.asarray(library.signal), np.asarray(library.seen)
    compared = (seen[:count].mean(0) >= 0.9 * seen[:count].mean(0).max()) & (
        widened(binned.substrate, 2) == 0
    )
    shapes = signal * compared
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-12
    gram = shapes @ shapes.T
    nearest = np.r_[np.arange(count), KDTree(pool[:count]).query(pool[count:])[1]]
    pairs = KDTree(pool).query(pool, range(1, min(NEIGHBOURS + 1, len(pool)) + 1))[1][:, len(pool) > 1 :]
    weight = np.bincount(nearest, minlength=len(gram)).astype(np.float32)
    distances, silhouettes = (np.asarray(a)[:, :count] for a in groupings(jax.random.key(seed), gram, weight))
    groups, distinct = distances.argmin(2), silhouettes[:, nearest].mean(1)
    joined = (groups[:, nearest[pairs]] == groups[:, nearest, None]).mean((1, 2))
    # Few patterns say little about which regions are joined, and cannot show many regions.
    score = (distinct + silhouettes.mean(1)) * joined ** min(count / 200, 1)
    best = score[: max(int(count**0.5), 1)].argmax()
    own = distances[best][:, np.unique(groups[best])]
    if distinct[best] < NO_GROUPS:
        own = np.zeros((count, 1))
    own = own[:, np.argsort(-np.bincount(own.argmin(1)), kind="stable")]
    members = own.argmin(1)[:, None] == np.arange(own.shape[1])
    spread = max(np.median(own.min(1)), 1e-3)
    # With few patterns, the regions themselves are in doubt.
    chance = np.exp((own.min(1, keepdims=True) - own) / spread / min(1 + 100 / count, 3))
    chance /= chance.sum(1, keepdims=True)

    signal, seen = signal[:count], seen[:count]
    profiles = members.T @ signal / np.maximum(members.T @ seen, 1)
    fit = members @ profiles * seen
    fit *= (fit * signal).sum(1, keepdims=True) / ((fit**2).sum(1, keepdims=True) + 1e-12)
    alike = np.exp((gram[:count, :count] - 1) / (2 * spread))
    similarity = 0.7 * chance @ chance.T + 0.3 * alike
    names = tuple(own_names("R", own.shape[1]))
    return Calls(names, members, chance.max(1), chance, profiles, signal - fit, similarity)


def name_regions(calls: Calls, labels: np.ndarray, signal: np.ndarray) -> Calls:
    """Spread each label to the samples like its own. A field that has no label keeps a name of ours."""
    known = np.flatnonzero(labels != "")
    theirs, which = np.unique(labels[known].astype(str), return_inverse=True)
    kernel = calls.similarity[:, known]
    votes = kernel @ np.linalg.solve(kernel[known] + 0.3 * np.eye(len(known)), np.eye(len(theirs))[which])
    group = np.unique(calls.members, axis=0, return_inverse=True)[1]
    unnamed = np.setdiff1d(group, group[known])[::-1]
    votes = np.c_[np.maximum(votes, 1e-3), 0.6 * (group[:, None] == unnamed)] ** 2
    votes[known] = np.eye(votes.shape[1])[which]
    chance = votes / votes.sum(1, keepdims=True)
    taken = [name for label in theirs for name in phases_of(label)]
    names = np.array([*theirs.tolist(), *own_names("R", len(unnamed), taken)], object)
    used = np.unique(chance.argmax(1))
    members = chance.argmax(1)[:, None] == used
    return replace(
        calls,
        names=tuple(names[used]),
        members=members,
        probability=chance.max(1),
        fractions=chance[:, used] / chance[:, used].sum(1, keepdims=True),
        profiles=members.T @ signal / members.sum(0)[:, None],
        mole_fractions=None,
    )
