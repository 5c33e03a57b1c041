"""The phases' patterns, given what each sample holds; and how much of one pattern another contains."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxphase.diffraction.mixtures import FLOOR, LEVELS, ROWS, Mixtures, look_up, shifted_table
from jaxphase.diffraction.signals import BINS, BROADENING, FREQUENCY, ZONES, Library

SPARSITY = 0.002  # the push towards zero, in heights of a profile of unit length
TRIED_SHIFTS = 97


def unit(profiles: Float[Array, "*rows bins"]) -> Float[Array, "*rows bins"]:
    return profiles / jnp.maximum(jnp.linalg.norm(profiles, axis=-1, keepdims=True), 1e-12)


def _turn(shift: Array) -> Array:
    return jax.lax.complex(jnp.cos(shift[..., None] * FREQUENCY), -jnp.sin(shift[..., None] * FREQUENCY))


@jax.jit
@jax.default_matmul_precision("highest")
def fit_profiles(library: Library, state: Mixtures) -> Mixtures:
    """Non-negative least squares for all profiles, by accelerated projected gradients.

    A shift is diagonal in Fourier space, so the samples enter only through one small matrix per frequency.
    The matrix leaves out broadening, which only shortens the steps.
    Samples are weighted by one over their misfit, so a pattern that nothing explains has little say.
    """
    phase, amount, shift, width = (a[:, :-1] for a in (state.phase, state.amount, state.shift, state.width))
    typical = jnp.nanmedian(jnp.where(library.present, state.misfit, jnp.nan))
    weight = jnp.where(library.present, 1 / (state.misfit + typical + FLOOR), 0)
    transfer = (amount * weight[:, None] ** 0.5)[..., None] * _turn(shift)
    pairs = transfer.conj()[:, :, None] * transfer[:, None]
    normal = (
        jnp.zeros((ROWS, ROWS, len(FREQUENCY)), pairs.dtype).at[phase[:, :, None], phase[:, None]].add(pairs)
    )
    residual = jnp.fft.rfft(state.residual * weight[:, None] ** 0.5)
    level = jnp.clip(jnp.round(width), 0, LEVELS - 1).astype(jnp.int32)
    pull = jnp.zeros((ROWS, LEVELS, len(FREQUENCY)), pairs.dtype)
    pull = pull.at[phase, level].add(transfer.conj() * residual[:, None])
    pull = (jnp.fft.irfft((pull[:, :, None] * library.blur).sum(1), BINS) * ZONES).sum(1)
    mass = jnp.diagonal(normal[..., 0]).real + 1e-9
    bound = (jnp.abs(normal) / jnp.sqrt(mass * mass[:, None])[..., None]).sum(1).max(1) + 1e-9
    step = 1 / (mass * bound)[:, None]
    # The push spares the peaks, whose heights it would otherwise lower.
    push = SPARSITY * mass[:, None] / (1 + state.profiles / 0.01) * jnp.minimum(10 * typical**0.5, 1)
    allowed = state.profiles.any(1, keepdims=True) & ((jnp.arange(ROWS) > 0)[:, None] | (state.profiles > 0))

    def descend(i: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        now, before = carry
        ahead = now + (i / (i + 3)).astype(now.dtype) * (now - before)
        slope = pull - jnp.fft.irfft((normal * jnp.fft.rfft(ahead - state.profiles)).sum(1), BINS)
        return jnp.where(allowed, jnp.maximum(ahead + step * (slope - push), 0), 0), now

    profiles = jax.lax.fori_loop(0, 8, descend, (state.profiles, state.profiles))[0]
    # Centre each phase's range of shifts, so that it may grow either way.
    own, moved = state.by_phase(state.amount) ** 2 * weight[:, None], state.by_phase(state.shift)
    strong = own > 0.1 * own.max(0)
    ends = jnp.where(strong, moved, -1e3).max(0) + jnp.where(strong, moved, 1e3).min(0)
    centre = (
        jnp.round((own * moved).sum(0) / (own.sum(0) + 1e-9) / 2 + ends / 4).astype(jnp.int32).at[0].set(0)
    )
    profiles = jnp.take_along_axis(profiles, (jnp.arange(BINS) - centre[:, None]) % BINS, 1)
    moved = jnp.clip(state.shift - centre[state.phase].astype(jnp.float32), -library.reach, library.reach)
    return eqx.tree_at(lambda s: (s.profiles, s.shift), state, (unit(profiles), moved))


@jax.jit
def rebased(library: Library, state: Mixtures) -> tuple[Library, Mixtures]:
    """The same fit, with the background's correction taken from the signal, and no profile needlessly sharp.

    Detail that every sample blurs away is only noise.
    """
    amount = state.by_phase(state.amount)
    narrower = state.by_phase(state.width)[..., None] < jnp.arange(1, LEVELS) + 0.5
    level = ((amount[..., None] ** 2 * narrower).sum(0) < 0.1 * (amount**2).sum(0)[:, None]).sum(1)
    blurred = (jnp.fft.rfft(state.profiles[:, None] * ZONES) * library.blur[level]).sum(1)
    profiles = jnp.where(
        level[:, None] > 0, unit(jnp.maximum(jnp.fft.irfft(blurred, BINS), 0)), state.profiles
    )
    steps, sigmas = jnp.arange(LEVELS, dtype=jnp.float32), jnp.asarray(BROADENING, jnp.float32)
    left = jnp.interp(state.width, steps, sigmas) ** 2 - sigmas[level][state.phase] ** 2
    width = jnp.interp(jnp.sqrt(jnp.maximum(left, 0)), sigmas, steps)
    signal = library.signal - state.background * library.seen
    return (
        eqx.tree_at(lambda own: own.signal, library, signal),
        eqx.tree_at(lambda own: (own.profiles, own.width), state, (profiles, width)),
    )


@jax.jit
@jax.default_matmul_precision("highest")
def overlaps(library: Library, profiles: Float[Array, "rows bins"]) -> tuple[Array, Array]:
    """For each pair (i, j): the amount of j that i holds, and j at the shift that matches i best.

    The amount is what can be taken from i while few of j's peaks go below zero.
    """
    shifts = jnp.linspace(-1, 1, TRIED_SHIFTS, dtype=jnp.float32) * library.reach
    table = shifted_table(library, profiles)[:, :1, :, :1]
    atoms = look_up(table, jnp.arange(ROWS)[:, None], jnp.zeros(()), shifts)[:, :, 0]
    # Roots give weak peaks their say on the shift.
    match = jnp.einsum("im,jsm->ijs", profiles**0.5, jnp.maximum(atoms, 0) ** 0.5)
    placed = jnp.maximum(atoms[jnp.arange(ROWS), match.argmax(2)], 0)
    strong = jnp.where(placed > 0.08 * placed.max(2, keepdims=True), placed, 0)

    def halve(i: Array, held: Array) -> Array:
        more = held + 0.5 ** (i + 1).astype(held.dtype)
        short = (strong * (profiles[:, None] < more[..., None] * placed)).sum(2)
        return jnp.where(short < 0.15 * strong.sum(2), more, held)

    held = jax.lax.fori_loop(0, 8, halve, jnp.zeros((ROWS, ROWS), profiles.dtype))
    return held, placed
