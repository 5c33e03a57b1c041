"""Find the phases and their number: add patterns that nothing explains, purify them, and drop the needless.

Each step is a compiled function. The choices between steps are made on the host.
"""

from dataclasses import replace
from itertools import combinations, permutations

import jax.numpy as jnp
import numpy as np
from scipy.optimize import nnls

from jaxphase.diffraction.mixtures import FLOOR, ROWS, Mixtures, fit_samples
from jaxphase.diffraction.peaks import count_peaks, widened
from jaxphase.diffraction.profiles import fit_profiles, overlaps, rebased
from jaxphase.diffraction.signals import BINS, Library

# A phase is needed if, without it, the logarithms of the misfits rise by NEED beyond SLIGHT each.
SLIGHT, NEED = 0.35, 2.0
FEW = 30


def first_phases(library: Library, substrate: np.ndarray, most: int) -> tuple[Library, Mixtures]:
    """More than enough phases, with at most `most` in a sample; and the library with better backgrounds."""
    state = _seeded(library, substrate, most)
    for _ in range(2):
        library, state = _settled(library, _purified(library, state), 4)
    return library, state


def final_phases(library: Library, state: Mixtures) -> tuple[Library, Mixtures]:
    """From `first_phases`, just those that the patterns need."""
    (library, state), before = _pruned(library, _completed(library, state)), in_use(state)
    settled = np.array_equal(in_use(state), before)
    for _ in range(6):
        if (grown := _grown(library, state)) is None:
            break
        state = refine(library, _completed(library, refine(library, _purified(library, grown), 2)), 2)
        settled = False
    if not settled:
        library, state = _settled(library, _purified(library, state), 4)
        library, state = _settled(library, _completed(library, state), 2)
        library, state = _pruned(library, state)
    library, state = _settled(library, _merged(library, state), 4)
    library, state = _settled(library, _completed(library, refine(library, _purified(library, state), 2)), 4)
    return _settled(library, state, 6)


def resumed_phases(library: Library, profiles: np.ndarray, most: int) -> tuple[Library, Mixtures]:
    """From an earlier fit's profiles. The search starts again only if they leave a pattern unexplained."""
    state = _started(library, profiles, most)
    for turn in (-1, -1, 0):
        state = fit_samples(library, state, turn)
    library, state = _settled(library, state, 3)
    left = _unexplained(library, state)[np.asarray(library.present)]
    if left.max() > max(0.02, 5 * np.median(left)) and (grown := _grown(library, state)) is not None:
        return final_phases(*_settled(library, _purified(library, grown), 4))
    return library, state


def _started(library: Library, profiles: np.ndarray, most: int) -> Mixtures:
    signal = np.asarray(library.signal)
    blank = np.zeros((len(signal), most + 2), np.float32)
    arrays = (profiles.astype(np.float32), blank.astype(np.int32), blank, blank, blank, signal, 0 * signal)
    return fit_samples(library, Mixtures(*map(jnp.asarray, arrays)), -1)


def _settled(library: Library, state: Mixtures, rounds: int) -> tuple[Library, Mixtures]:
    library, state = rebased(library, state)
    return library, refine(library, state, rounds)


def _moved(profile: np.ndarray, shift: float) -> np.ndarray:
    return np.interp(np.arange(BINS) - shift, np.arange(BINS), profile)


def _merged(library: Library, state: Mixtures) -> Mixtures:
    """Join two textures of one phase: profiles that come together, and share peaks or rise together."""
    while True:
        amount, shift = (
            own[np.asarray(library.present)] for own in (amounts(state), amounts(state, state.shift))
        )
        profiles, has = np.asarray(state.profiles), amount > 0.05
        for i, j in combinations(in_use(state), 2):
            both = has[:, i] & has[:, j]
            if both.sum() < max(8, 0.6 * has[:, [i, j]].sum(0).max()):
                continue
            other = _moved(profiles[j], np.median((shift[:, j] - shift[:, i])[both]))
            if profiles[i] @ other > 0.6 or np.corrcoef(amount[:, i], amount[:, j])[0, 1] > 0.85:
                whole = amount[:, i].sum() * profiles[i] + amount[:, j].sum() * other
                state = refine(library, _with(_with(state, i, whole), j, 0 * whole), 4)
                break
        else:
            return state


def _completed(library: Library, state: Mixtures) -> Mixtures:
    """Give back to a profile any other that comes with it at a steady least ratio.

    A superstructure has all the peaks of its parent, and is one phase for all that.
    """
    for _ in range(4):
        amount, shift = amounts(state), amounts(state, state.shift)
        profiles = np.asarray(state.profiles)
        full = (amount[:, 1:] > 0).sum(1) >= state.phase.shape[1] - 2
        found = []
        for i, j in permutations(in_use(state), 2):
            rows = np.flatnonzero((amount[:, i] > 0.3) & ((amount[:, j] > 0) | ~full))
            if len(rows) < 8 or (amount[rows, j] > 0).mean() < 0.85:
                continue
            ratio = amount[rows, j] / amount[rows, i]
            low, least, high = np.quantile(ratio, [0.15, 0.25, 0.4])
            if least > 0.02 and high < 1.3 * low:
                offset = np.median((shift[:, j] - shift[:, i])[rows[(ratio >= low) & (ratio <= high)]])
                found.append((high / low, i, profiles[i] + least * _moved(profiles[j], offset)))
        if not found:
            break
        _, row, profile = min(found, key=lambda own: own[:2])
        state = refine(library, _with(state, row, profile), 2)
    return state


def refine(library: Library, state: Mixtures, rounds: int) -> Mixtures:
    """Alternate between the samples and the profiles."""
    state = fit_samples(library, state, -1)
    for turn in range(rounds):
        state = fit_samples(
            library, fit_profiles(library, state), turn // 2 + rounds if turn % 2 == 0 else -1
        )
    return state


def _unit(profile: np.ndarray) -> np.ndarray:
    positive = np.maximum(profile, 0)
    return positive / max(np.linalg.norm(positive), 1e-12)


def _with(state: Mixtures, row: int, profile: np.ndarray) -> Mixtures:
    profiles = np.array(state.profiles)
    profiles[row] = _unit(profile)
    return replace(state, profiles=jnp.asarray(profiles))


def in_use(state: Mixtures) -> np.ndarray:
    return np.flatnonzero(np.asarray(state.profiles)[1:].any(1)) + 1


def _misfit(state: Mixtures) -> np.ndarray:
    return (np.asarray(state.residual) ** 2).sum(1)


def amounts(state: Mixtures, values: np.ndarray | None = None) -> np.ndarray:
    """(n, rows): each phase's amount in each sample, or the `values` of its slot."""
    amount = np.asarray(state.amount)
    own = (np.asarray(state.phase)[..., None] == np.arange(ROWS)) & (amount[..., None] > 0)
    return (own * (amount if values is None else np.asarray(values))[..., None]).sum(1)


def _unexplained(library: Library, state: Mixtures) -> np.ndarray:
    """Each sample's sum of squares above its fit, beyond noise, as far as a neighbour shares it."""
    above = np.maximum(np.asarray(state.residual), 0)
    shared = np.einsum("nm,nkm->nk", above, above[np.asarray(library.neighbours)]).max(1)
    return np.where(library.present, np.minimum(shared, (above**2).sum(1)) - np.asarray(library.noise), -1)


def _seeded(library: Library, substrate: np.ndarray, most: int) -> Mixtures:
    """Whole patterns as the first profiles: each time, the one that the others explain least."""
    state = _started(library, np.pad(substrate[None], [(0, ROWS - 1), (0, 0)]), most)
    signal = np.where(substrate > 0, np.asarray(state.residual), np.asarray(library.signal))
    # Of patterns that are equally unexplained, the one with the fewest peaks is the purest.
    purity = np.maximum(np.maximum(signal, 0).sum(1), 1e-6) ** -1.0
    free = np.asarray(library.present).copy()
    for row in range(1, ROWS - 3):
        left = _unexplained(library, state)
        wanted = free & (left > max(0.01, 0.7 * np.median(_misfit(state)[free]) * (row > 8)))
        if row > 1 and not wanted.any():
            break
        pick = np.where(wanted if wanted.any() else free, left * purity, -np.inf).argmax()
        free[pick] = False
        state = fit_samples(library, fit_samples(library, _with(state, row, signal[pick]), -1), -1)
        if not free.any():
            break
    return state


def _purified(library: Library, state: Mixtures) -> Mixtures:
    """Take out of each profile any other that it holds whole. A profile with little left was a mixture."""
    for _ in range(12):
        profiles = np.array(state.profiles)
        held, placed = map(np.array, overlaps(library, state.profiles))
        np.fill_diagonal(held, 0)
        held[0] = 0
        # One peak lies within many patterns by chance.
        held[:, 1:] *= count_peaks(profiles[1:]) > 1.5
        changed: set[int] = set()
        for i, j in zip(*np.unravel_index(np.argsort(-held, axis=None), held.shape), strict=True):
            if held[i, j] < 0.03:
                break
            if not {i, j} & changed:
                rest = np.maximum(profiles[i] - held[i, j] * placed[i, j], 0)
                profiles[i] = _unit(rest) * (np.linalg.norm(rest) > 0.2)
                changed.add(i)
        if not changed:
            break
        state = replace(state, profiles=jnp.asarray(profiles))
    return fit_samples(library, state, -1)


def _need(library: Library, having: Mixtures, lacking: Mixtures) -> float:
    present = np.asarray(library.present)
    # A peak that drifts in at the end of a scan is no new phase.
    inner = widened(~np.asarray(library.seen).any(0), 12) == 0
    squares, others = (np.asarray(own.residual)[present] ** 2 * inner for own in (having, lacking))
    # Nor is a change in the heights of peaks that are there anyway, if heights vary in this library.
    peaks = widened((np.asarray(library.signal) - np.asarray(lacking.residual))[present] ** 2, 2)
    quiet = (peaks <= peaks.mean(1, keepdims=True)) * inner
    level = (squares * quiet).sum(1, keepdims=True) / (quiet.sum(1, keepdims=True) + 1) + FLOOR / BINS
    texture = np.median(np.maximum((squares - level * inner).sum(1), 0) / (peaks.sum(1) + 1e-9))
    weight = 1 / (1 + 2 * texture * peaks / level)
    ours, theirs = (weight * squares).sum(1), (weight * others).sum(1)
    floor = 3 * FLOOR + 0.5 * np.median(ours)
    rise = np.sort(np.maximum(np.log((theirs + floor) / (ours + floor)) - SLIGHT, 0))
    # Among many patterns, a phase in just one could be a fault of that pattern.
    enough = NEED * max(len(ours) / 200, 0.3)
    return float(rise[:-1].sum() / enough + min(rise[-1] / enough, 0.75 if len(ours) > FEW else np.inf))


def _distinct(library: Library, state: Mixtures) -> np.ndarray:
    """The share of each profile's sum of squares that no mixture of the others explains."""
    profiles, placed = np.asarray(state.profiles), np.asarray(overlaps(library, state.profiles)[1])
    smooth, rows, left = np.asarray(library.smooth), in_use(state), np.zeros(ROWS)
    for row in rows:
        own = np.vstack([profiles[row], placed[row, rows[rows != row]]])
        own -= own @ smooth.T @ smooth
        left[row] = nnls(own[1:].T, own[0])[1] ** 2
    return left


def _pruned(library: Library, state: Mixtures) -> tuple[Library, Mixtures]:
    """Try to do without each phase, the least distinct first, until three are needed, or one plainly."""
    needed: list[int] = []
    streak = 0
    while streak < 3 and len(rows := np.setdiff1d(in_use(state), needed)) and len(in_use(state)) > 1:
        misfit = _misfit(state)[:, None]
        loss = amounts(state) ** 2 * _distinct(library, state) / (misfit + np.median(misfit) + 3 * FLOOR)
        row = rows[np.maximum(np.log1p(loss) - SLIGHT, 0).sum(0)[rows].argmin()]
        without = refine(library, fit_samples(library, _with(state, row, np.zeros(BINS)), -1), 3)
        need, theirs = _need(library, state, without), library
        # The others may need longer to take over what it held of them, and of the background.
        if 1 <= need < 6:
            theirs, without = _settled(library, without, 3)
            need = _need(library, state, without)
        if need < 1:
            library, state, streak = theirs, without, 0
        else:
            needed.append(row)
            streak += 1 if need < 6 else 3
    return library, state


def _grown(library: Library, state: Mixtures) -> Mixtures | None:
    """With one more phase, from the largest residual, if that phase is needed."""
    spare = np.setdiff1d(np.arange(1, ROWS), in_use(state))
    left = _unexplained(library, state)
    if not len(spare) or left.max() < 3 * FLOOR:
        return None
    more = refine(library, _with(state, spare[0], np.asarray(state.residual)[left.argmax()]), 4)
    need = _need(library, more, state)
    return more if need > 1 else None
