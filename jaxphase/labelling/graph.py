"""Joining the points of a grid into regions, along links that vote for or against."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

# Fields that meet only at a corner share a link or two, whatever their size.
_CONTACT = 0.25


@dataclass(frozen=True)
class Links:
    """Pairs of points. A positive `vote` says that a pair lies in one field, and a negative one denies it."""

    a: np.ndarray
    b: np.ndarray
    vote: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Links":
        return Links(self.a[chosen], self.b[chosen], self.vote[chosen])

    def between(self, region: np.ndarray) -> "Links":
        """One link for each ordered pair of different regions that touch, with the sum of the votes."""
        a, b = region[self.a].astype(np.int64), region[self.b].astype(np.int64)
        a, b, vote, size = a[a != b], b[a != b], self.vote[a != b], region.max() + 1
        pairs, which = np.unique(np.append(a * size + b, b * size + a), return_inverse=True)
        return Links(pairs // size, pairs % size, np.bincount(which, np.tile(vote, 2), len(pairs)))

    def best(self) -> "Links":
        """The link with the highest vote from each `a`."""
        order = np.lexsort((self.b, -self.vote, self.a))
        return self[order[np.unique(self.a[order], return_index=True)[1]]]


def concatenate(parts: list[Links]) -> Links:
    """All the links of `parts`."""
    return Links(
        *(np.concatenate(column) for column in zip(*((p.a, p.b, p.vote) for p in parts), strict=True))
    )


def components(size: int, links: Links) -> np.ndarray:
    """The connected component of each of `size` nodes."""
    graph = coo_array((np.ones(len(links.a), bool), (links.a, links.b)), (size, size))
    return connected_components(graph, directed=False)[1]


def agglomerate(region: np.ndarray, links: Links, largest: float = np.inf) -> np.ndarray:
    """Merge regions until no two have a positive sum of votes between them.

    In each round a region joins its best larger partner, so that a point on a boundary cannot be a bridge.
    Only regions of fewer than `largest` points join others.
    """
    while True:
        links = links[region[links.a] != region[links.b]]
        pairs, sizes = links.between(region), np.bincount(region)
        # Equal regions are ordered at random, or a row of them would take as many rounds as it is long.
        rank = sizes + np.random.default_rng(0).random(len(sizes))
        joins = pairs[
            (pairs.vote > _CONTACT * np.sqrt(sizes[pairs.a] - 1)) & (rank[pairs.b] > rank[pairs.a])
        ].best()
        joins = joins[sizes[joins.a] < largest]
        # A region waits for a smaller partner that has many more votes, with which it may be the larger.
        offers = np.zeros(len(sizes))
        np.maximum.at(offers, joins.b, joins.vote)
        joins = joins[2 * joins.vote >= offers[joins.a]]
        joins = joins[~np.isin(joins.b, joins.a)]
        if not len(joins.a):
            return region
        region = components(len(sizes), joins)[region]


def absorb(region: np.ndarray, kept: np.ndarray, links: Links) -> np.ndarray:
    """Give each point that is not `kept` the region for which its neighbours' positive votes sum highest."""
    region, kept = region.copy(), kept.copy()
    links = Links(np.append(links.a, links.b), np.append(links.b, links.a), np.tile(links.vote, 2))
    size = int(region.max()) + 1
    while len((front := (links := links[~kept[links.a]])[kept[links.b]]).a):
        pairs, which = np.unique(front.a.astype(np.int64) * size + region[front.b], return_inverse=True)
        choice = Links(pairs // size, pairs % size, np.bincount(which, front.vote)).best()
        region[choice.a], kept[choice.a] = choice.b, True
    return region
