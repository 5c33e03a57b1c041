"""Count the peaks of binned patterns, and find those of the substrate."""

import numpy as np
from scipy.ndimage import binary_propagation, maximum_filter1d

FEWEST = 20  # patterns, before what they all share is taken for the substrate
# A substrate's peak that is this many times the films' highest is cut out: no fit could see past it.
DROWNS = 3.0


def widened(values: np.ndarray, reach: int) -> np.ndarray:
    """The largest value within `reach` bins."""
    return maximum_filter1d(values, 2 * reach + 1)


def count_peaks(patterns: np.ndarray) -> np.ndarray:
    """How many peaks of each pattern reach a tenth of its highest."""
    return ((patterns == widened(patterns, 5)) & (patterns > 0.1 * patterns.max(1, keepdims=True))).sum(1)


def common_peaks(
    signal: np.ndarray, seen: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bins where every pattern has a peak; a profile of those peaks; and a mask of bins to cut out."""
    low, middle = np.zeros((2, signal.shape[1]), np.float32)
    nothing = np.empty(0, int), np.zeros_like(low), low > 0
    if len(signal) < FEWEST or not (covered := seen.mean(0) > 0.5).any():
        return nothing
    ordered = np.sort(np.where(seen > 0, signal, np.inf)[:, covered], axis=0)
    ranks = (np.array([[0.02], [0.5]]) * seen[:, covered].sum(0)).astype(int)
    low[covered], middle[covered] = np.take_along_axis(ordered, ranks, 0)
    scatter = np.sqrt(np.median(noise) / covered.sum())
    tops = (middle == widened(middle, 4)) & (low > np.maximum(0.2 * middle, 3 * scatter + 0.01))
    near = widened(tops, 12)
    rest = signal * ~widened(tops, 30)
    # If the patterns have nothing else, these are the peaks of the library's one phase.
    if not tops.any() or np.quantile((rest**2).sum(1) / (noise + 1e-9), 0.9) < 3:
        return nothing
    film = np.median((signal * ~widened(tops, 30)).max(1))
    drowned = binary_propagation(tops & (low > DROWNS * film), mask=near | (low > 0.1 * film))
    profile = np.maximum(low, 0) * (near & ~drowned)
    return np.flatnonzero(tops), profile / max(np.linalg.norm(profile), 1e-12), drowned
