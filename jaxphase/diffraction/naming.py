"""Give the user's names to the phases that the patterns show, and choose what to have identified next."""

from itertools import combinations

import numpy as np

# The chance that a person lists a phase that the fit lacks, and leaves out one that it plainly has.
UNSEEN, OVERLOOKED = 0.03, 0.05
# The costs, in log odds, of a pattern with no name, with a second name, and of a name with a second pattern.
NAMELESS, SECOND_NAME, SECOND_PATTERN = 2.0, 3.0, 0.5
# Namings whose costs differ by less are both plausible.
TIE = 1.0


def match_names(
    presence: np.ndarray, listed: np.ndarray, distance: np.ndarray
) -> tuple[np.ndarray, list[tuple[int, int]]]:
    """(phases, names): which names each phase bears; and the pairs of phases that could as well swap theirs.

    The labelled samples have each phase with the chance `presence`, and have `listed` each name. `distance`
    lies between where a phase is found and the composition that a name spells, or is 0.
    """
    phases, names = presence.shape[1], listed.shape[1]
    absent = np.log1p(-(1 - OVERLOOKED) * presence)
    shown = presence.max(0) > 0.2

    def costs(options: np.ndarray) -> np.ndarray:
        chance = 1 - (1 - UNSEEN) * np.exp(absent @ options)
        misfit = -np.log(np.where(listed, chance, 1 - chance)).sum((1, 2))
        each, repeats = options.sum(2), np.maximum(options.sum(1) - 1, 0).sum(1)
        prior = (NAMELESS * (each == 0) * presence.max(0) + SECOND_NAME * np.maximum(each - 1, 0)).sum(1)
        return misfit + prior + SECOND_PATTERN * repeats + 4 * (options * distance).sum((1, 2))

    def swapped(now: np.ndarray, i: int, j: int) -> np.ndarray:
        other = now.copy()
        other[[i, j]] = now[[j, i]]
        return other

    now, eye = np.zeros((phases, names)), np.eye(names)
    pairs = [(int(i), int(j)) for i, j in combinations(np.flatnonzero(shown), 2)]
    while True:
        options = [now, *(swapped(now, i, j) for i, j in pairs)]
        for row in np.flatnonzero(shown):
            changed = np.repeat(now[None], 2 * names, 0)
            changed[:, row] = np.vstack([eye, np.abs(now[row] - eye)])
            options += list(changed)
        cost = costs(np.array(options))
        if cost.min() > cost[0] - 1e-6:
            ties = [(i, j) for (i, j), own in zip(pairs, cost[1:], strict=False) if own < cost[0] + TIE]
            return now > 0, [
                (i, j) for i, j in ties if (now[i] != now[j]).any() and now[i].any() and now[j].any()
            ]
        now = options[cost.argmin()]


def most_telling(
    similarity: np.ndarray, probability: np.ndarray, field: np.ndarray, known: np.ndarray, batch: int
) -> np.ndarray:
    """The samples to identify, best first: each removes the most variance of a Gaussian process over all.

    A doubtful call is a noisy witness, and small fields count for more than their size.
    """
    covariance = similarity.astype(float)
    weight = np.bincount(field)[field] ** -0.5 * probability
    noise, free, picks = 0.05 + (1 - probability), ~known, list[int]()
    queue = np.flatnonzero(known).tolist()
    while queue or (len(picks) < batch and free.any()):
        if queue:
            row = queue.pop()
        else:
            gain = weight @ covariance**2 / (np.diag(covariance) + noise)
            picks.append(row := int(np.where(free, gain, -1).argmax()))
            free[row] = False
        covariance = covariance - np.outer(covariance[row], covariance[row]) / (
            covariance[row, row] + noise[row]
        )
    return np.array(picks, int)
