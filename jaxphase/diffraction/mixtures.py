"""Each pattern as a few phases: y(u) = sum_k a_k (H_k + w_k H_k'')(u - s_k) + background, with u = ln q.

A sample has a slot for the substrate, one for each phase that the phase rule allows, and one to try another.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxphase.diffraction.signals import BINS, BROADENING, FREQUENCY, MARGIN, ZONES, Library, smooth_part

ROWS = 24  # of `profiles`; the first is the substrate
LEVELS = len(BROADENING)
SUBSTEPS = 2  # shifts per bin
TRIED_SHIFTS = 33
# A phase stays in a sample if it lowers the sum of squares by this share of what is left.
WORTH = 0.02
# No fit counts as better than this share of a pattern's sum of squares.
FLOOR = 3e-4


class Mixtures(eqx.Module):
    """The phases' patterns, and what each sample has in its slots. An empty slot has no amount."""

    profiles: Float[Array, "rows bins"]  # of unit length, or zero
    phase: Int[Array, "n slots"]
    amount: Float[Array, "n slots"]
    shift: Float[Array, "n slots"]  # in bins
    width: Float[Array, "n slots"]  # in levels of broadening
    residual: Float[Array, "n bins"]
    background: Float[Array, "n bins"]  # what the first estimate missed

    @property
    def misfit(self) -> Float[Array, "n"]:
        return (self.residual**2).sum(1)

    def by_phase(self, values: Float[Array, "n slots"]) -> Float[Array, "n rows"]:
        """The slots' values, in a column for each phase."""
        own = (self.phase[..., None] == jnp.arange(ROWS)) & (self.amount[..., None] > 0)
        return jnp.where(own, values[..., None], 0).sum(1)


def shifted_table(library: Library, profiles: Array) -> Float[Array, "rows levels substeps 2 wide"]:
    """Each profile and its derivative by shift, at each broadening and fraction of a bin, with margins."""
    turn = -1j * FREQUENCY
    factors = np.exp(turn * np.arange(SUBSTEPS)[:, None, None] / SUBSTEPS) * turn ** np.arange(2)[:, None]
    blurred = (jnp.fft.rfft(profiles[:, None] * ZONES)[:, None] * library.blur).sum(2)
    table = jnp.fft.irfft(blurred[:, :, None, None] * factors.astype(np.complex64), BINS)
    return jnp.pad(table, [(0, 0)] * 4 + [(MARGIN, MARGIN)])


def look_up(table: Array, phase: Array, level: Array, shift: Array) -> Float[Array, "*shape 2 bins"]:
    """The entries of `shifted_table` at these shifts."""

    def one(row: Array, level: Array, steps: Array) -> Array:
        start = (row, level, steps % SUBSTEPS, jnp.zeros_like(row), MARGIN - steps // SUBSTEPS)
        return jax.lax.dynamic_slice(table, start, (1, 1, 1, table.shape[3], BINS))[0, 0, 0]

    indices = jnp.broadcast_arrays(phase, level, jnp.round(shift * SUBSTEPS))
    return jax.vmap(one)(*(a.astype(jnp.int32).ravel() for a in indices)).reshape(*indices[0].shape, -1, BINS)


def level_of(width: Array) -> Array:
    """The level of broadening below each width."""
    return jnp.clip(jnp.floor(width), 0, LEVELS - 2).astype(jnp.int32)


def expected_shifts(library: Library, state: Mixtures) -> tuple[Array, Array]:
    """(n, rows) each: a phase's shift in the samples about each one, and how many of them have it."""
    weight = state.by_phase(state.amount) ** 2
    near = library.closeness
    shift = near @ (weight * state.by_phase(state.shift)) / (near @ weight + 1e-20)
    return shift, near @ (weight / (weight + 1e-3)) / (near.sum(1, keepdims=True) + 1e-20)


def with_trial(library: Library, state: Mixtures, table: Array) -> Mixtures:
    """Put in the last slot the phase and shift that best match the residual, favouring the neighbours'."""
    shifts = jnp.linspace(-1, 1, TRIED_SHIFTS, dtype=jnp.float32) * library.reach
    atoms = look_up(table[..., :1, :], jnp.arange(ROWS)[:, None], jnp.ones(()), shifts).reshape(-1, BINS)
    match = (state.residual @ atoms.T).reshape(-1, ROWS, TRIED_SHIFTS)
    expected, share = expected_shifts(library, state)
    match *= 0.5 + (0.3 + 0.3 * share[..., None]) / (
        1 + (6 * (shifts - expected[..., None]) / library.reach) ** 2
    )
    free = (state.by_phase(state.amount) == 0) & (jnp.arange(ROWS) > 0)
    best = jnp.where(free[..., None], match, -1).reshape(len(match), -1).argmax(1)
    return eqx.tree_at(
        lambda s: (s.phase, s.shift, s.amount, s.width),
        state,
        (
            state.phase.at[:, -1].set((best // TRIED_SHIFTS).astype(state.phase.dtype)),
            state.shift.at[:, -1].set(shifts[best % TRIED_SHIFTS]),
            state.amount.at[:, -1].set(1e-6),
            state.width.at[:, -1].set(1.5),
        ),
    )


def small_inverse(matrix: Float[Array, "k k n"]) -> Float[Array, "k k n"]:
    """Of many positive definite matrices, by sweeps. LAPACK would take them one at a time."""

    def sweep(j: Array, a: Array) -> Array:
        pivot, own = jnp.maximum(a[j, j], 1e-7), (jnp.arange(len(a)) == j)[:, None]
        column = jnp.where(own, -1, a[j])
        return jnp.where(own[:, None] | own[None], 0, a) - column[:, None] * column[None] / pivot

    return -jax.lax.fori_loop(0, len(matrix), sweep, matrix)


def solve(library: Library, state: Mixtures, table: Array) -> Mixtures:
    """One Gauss-Newton step for each sample's amounts, shifts and widths; then drop what is not needed."""
    count, slots = state.phase.shape
    level = level_of(state.width)
    between = state.width - level.astype(jnp.float32)
    lower, upper = (look_up(table, state.phase, level + up, state.shift) for up in (0, 1))
    here = lower + between[..., None, None] * (upper - lower)
    masked = (
        jnp.concatenate([here, (upper - lower)[:, :, :1]], 2).reshape(count, -1, BINS) * library.seen[:, None]
    )
    target = library.signal - smooth_part(library.signal, library.smooth, library.whitener) * library.seen
    # The background is solved for too: whatever part of a profile it could mimic is no evidence.
    mimic = jnp.einsum("nij,nkj->nik", masked @ library.smooth.T, library.whitener)
    gram = jnp.einsum("nim,njm->nij", masked, masked)
    lengths = jnp.sqrt(jnp.diagonal(gram, axis1=1, axis2=2)) + 1e-6
    gram = (
        (gram - jnp.einsum("nik,njk->nij", mimic, mimic)) / (lengths[:, None] * lengths[..., None])
    ).transpose(1, 2, 0)
    pull = (jnp.einsum("nim,nm->ni", masked, target) / lengths).T
    total = (target * library.signal).sum(1)
    ridge = (np.eye(3 * slots) * np.tile([1e-4, 0.02, 0.02], slots)).astype(np.float32)[..., None]
    is_phase = (jnp.arange(slots) > 0)[:, None]

    def eliminate(_: int, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        active = carry[0]
        on = jnp.repeat(active, 3, axis=0)
        inverse = small_inverse(jnp.where(on[:, None] & on[None], gram, 0) + ridge)
        values = (inverse * jnp.where(on, pull, 0)[None]).sum(1)
        left = jnp.maximum(total - (values * pull).sum(0), 0) + FLOOR
        gain = jnp.where(active, values[::3] * jnp.abs(values[::3]) / jnp.diagonal(inverse).T[::3], jnp.inf)
        gain = jnp.where(is_phase | (gain < 0), gain, jnp.inf)
        drop = (gain.min(0) < WORTH * left) | active[1:].all(0)
        return active & ~(drop & (jnp.arange(slots)[:, None] == gain.argmin(0))), values

    active = (((state.amount > 0) | ~is_phase.T) & (lengths[:, ::3] > 0.1)).T
    active, values = jax.lax.fori_loop(0, 3, eliminate, (active, pull))
    values, lengths = values.T.reshape(count, slots, 3), lengths.reshape(count, slots, 3)
    size = jnp.where(active.T, jnp.maximum(values[..., 0], 0), 0)
    amount = size / lengths[..., 0]
    move, widen = (
        jnp.clip(values[..., j] / (size + 1e-9), -most, most) * lengths[..., 0] / lengths[..., j]
        for j, most in ((1, 0.7), (2, 0.25))
    )
    reach, at = jnp.where(is_phase.T, library.reach, 0.5), jnp.round(state.shift * SUBSTEPS) / SUBSTEPS
    shift = jnp.clip(at + move, -reach, reach)
    width = jnp.clip(state.width + jnp.clip(widen, -2, 2), -0.5, LEVELS - 1)
    used = amount[..., None] * jnp.stack([jnp.ones_like(move), shift - at, width - state.width], -1)
    residual = library.signal - jnp.einsum("ni,nim->nm", used.reshape(count, -1), masked)
    smooth = smooth_part(residual, library.smooth, library.whitener)
    order = jnp.argsort(-jnp.where(is_phase.T, amount, jnp.inf), axis=1)
    phase, amount, shift, width = (
        jnp.take_along_axis(a, order, 1) for a in (state.phase, amount, shift, width)
    )
    return Mixtures(state.profiles, phase, amount, shift, width, (residual - smooth) * library.seen, smooth)


def best_of(first: Mixtures, second: Mixtures) -> Mixtures:
    """For each sample, whichever fits better."""
    cost = [(own.misfit + FLOOR) * (1 + WORTH * (own.amount > 0).sum(1)) for own in (first, second)]
    better: Bool[Array, "n 1"] = (cost[1] < cost[0])[:, None]
    rows = zip(jax.tree.leaves(first)[1:], jax.tree.leaves(second)[1:], strict=True)
    return Mixtures(first.profiles, *(jnp.where(better, b, a) for a, b in rows))


@jax.jit
@jax.default_matmul_precision("highest")
def fit_samples(library: Library, state: Mixtures, turn: Int[Array, ""]) -> Mixtures:
    """Each sample tries one more phase. With a `turn` of 0 or more, it also tries that neighbour's phases."""
    table = shifted_table(library, state.profiles)
    other = library.neighbours[:, turn % library.neighbours.shape[1]]
    own = with_trial(library, state, table)
    borrowed = (state.phase[other], state.amount[other], state.shift[other], state.width[other])
    theirs = eqx.tree_at(lambda s: (s.phase, s.amount, s.shift, s.width), state, borrowed)

    def attempt(i: Array, best: Mixtures) -> Mixtures:
        start = jax.tree.map(lambda a, b: jnp.where(i == 0, a, b), own, theirs)
        return best_of(best, solve(library, start, table))

    worst = eqx.tree_at(lambda s: s.residual, state, state.residual + jnp.inf)
    return jax.lax.fori_loop(0, 1 + (turn >= 0), attempt, worst)
