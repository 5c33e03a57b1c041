"""Which phases each sample has: the evidence for every set of them, and the neighbours' say."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from scipy.special import softmax

from jaxphase.diffraction.mixtures import Mixtures, level_of, look_up, shifted_table, small_inverse
from jaxphase.diffraction.signals import BINS, FREQUENCY, Library
from jaxphase.gp.propagation import normal_cdf

CHOICES = 6  # the phases that are weighed for each sample
SUBSETS = (np.arange(1, 2**CHOICES)[:, None] >> np.arange(CHOICES)) % 2 > 0
LEAST = 0.01  # a phase with less of the intensity is not listed
# The spread of the fraction of a phase that is absent, and of one that is present.
ABSENT, PRESENT = 0.004, 0.4
# The weights of the neighbours' phases, of their whole fields, and of a field's size in the library.
SHARED_PHASE, SHARED_FIELD, COMMON_FIELD = 0.7, 0.8, 0.3
# Log evidence beyond this grows only logarithmically, since no model of a pattern is exact.
CERTAIN = 30.0


@jax.jit
@jax.default_matmul_precision("highest")
def weigh_phases(library: Library, state: Mixtures) -> tuple[Int[Array, "n choices"], Array, Array]:
    """Each sample's likely phases; and the precision P and the vector P a for their amounts.

    Texture changes a peak in proportion to its height, so a phase is judged where the others have none.
    """
    amount, near = state.by_phase(state.amount), library.closeness
    own, around = amount**2, near / (near.sum(1, keepdims=True) + 1e-20)
    rank = jnp.where(state.profiles.any(1), 3 * amount + around @ amount, -1).at[:, 0].set(jnp.inf)
    phase = jax.lax.top_k(rank, CHOICES + 1)[1]
    # A weak phase cannot show its own shift, which its neighbours then lend it.
    trust = own / (own + 2 * state.misfit[:, None] + 1e-9)

    def blended(values: Array) -> Array:
        values = state.by_phase(values)
        return trust * values + (1 - trust) * (near @ (own * values)) / (near @ own + 1e-20)

    shift, width, size = (
        jnp.take_along_axis(a, phase, 1) for a in (blended(state.shift), blended(state.width), amount)
    )
    table, level = shifted_table(library, state.profiles), level_of(width)
    lower, upper = (look_up(table, phase, level + up, shift) for up in (0, 1))
    here = lower + (width - level.astype(width.dtype))[..., None, None] * (upper - lower)
    free = jnp.concatenate([here[:, :, 1], (upper - lower)[:, :, 0]], 1)
    free /= jnp.linalg.norm(free, axis=2, keepdims=True) + 1e-9
    free *= 0.3 * jnp.tile(size, 2)[..., None]
    lengths = jnp.linalg.norm(state.background, axis=1)[:, None, None] + state.misfit[:, None, None] ** 0.5
    basis = jnp.concatenate([here[:, 1:, 0], here[:, :1, 0], free, library.smooth * lengths], 1)

    signal = library.signal - state.background * library.seen
    weight = _weights(library, state.residual, signal - state.residual)
    gram = jnp.einsum("nim,njm->nij", basis * weight[:, None], basis)
    pull = jnp.einsum("nim,nm->ni", basis, weight * signal)
    rest = gram[:, CHOICES:, CHOICES:] + jnp.eye(basis.shape[1] - CHOICES, dtype=gram.dtype)
    cross = gram[:, CHOICES:, :CHOICES]
    solved = jax.scipy.linalg.cho_solve((jnp.linalg.cholesky(rest), True), cross)
    precision = gram[:, :CHOICES, :CHOICES] - jnp.einsum("nki,nkj->nij", cross, solved)
    return phase[:, 1:], precision, pull[:, :CHOICES] - jnp.einsum("nki,nk->ni", solved, pull[:, CHOICES:])


def _weights(library: Library, residual: Array, fitted: Array) -> Float[Array, "n bins"]:
    """One over each bin's variance, c_i + t^2 fitted^2, and over the bins that share one error."""
    spread = jnp.fft.irfft(jnp.fft.rfft(fitted**2) * np.exp(-2 * FREQUENCY**2), BINS)
    spread, squares = jnp.maximum(spread, 0) * library.seen, residual**2
    quiet = library.seen * (spread <= spread.sum(1, keepdims=True) / (library.seen.sum(1, keepdims=True) + 1))
    floor = (squares * quiet).sum(1) / (quiet.sum(1) + 1) + 2e-8
    texture = jnp.maximum((squares - floor[:, None] * library.seen).sum(1), 0) / (spread.sum(1) + 1e-9)
    texture = (texture + jnp.mean(jnp.minimum(texture, 0.1), where=library.present)) / 2
    weight = library.seen / (floor[:, None] + 2 * texture[:, None] * spread)
    scaled = residual * weight**0.5
    shared = 1 + 2 * sum((scaled[:, lag:] * scaled[:, :-lag]).sum(1) for lag in range(1, 7)) / (
        (scaled**2).sum(1) + 1e-9
    )
    return weight / jnp.maximum(shared, 3)[:, None]


@jax.jit
def weigh_sets(precision: Array, pull: Array, whole: Float[Array, "n choices"]) -> tuple[Array, Array]:
    """The log evidence (n, subsets) and the fractions (n, subsets, choices), if `whole` amounts are 100%."""
    precision = (precision * whole[:, None] * whole[..., None]).transpose(1, 2, 0)[:, :, None]
    spread = jnp.where(SUBSETS, PRESENT, ABSENT).astype(jnp.float32).T[..., None]
    matrix = precision * spread * spread[:, None] + np.eye(CHOICES, dtype=np.float32)[..., None, None]
    inverse = small_inverse(matrix.reshape(CHOICES, CHOICES, -1)).reshape(matrix.shape)
    pull = (pull * whole).T[:, None] * spread
    mean = (inverse * pull).sum(1)
    sd = jnp.sqrt(jnp.maximum(jnp.diagonal(inverse).transpose(2, 0, 1), 1e-12))
    positive = jnp.where(
        SUBSETS.T[..., None], jnp.log(2 * normal_cdf((mean - LEAST / PRESENT) / sd) + 1e-20), 0
    ).sum(0)
    volume = jnp.linalg.slogdet(matrix.transpose(2, 3, 0, 1))[1]
    evidence = ((mean * pull).sum(0) - volume) / 2 + positive
    return evidence.T, (jnp.maximum(mean * spread, 1e-6) * SUBSETS.T[..., None]).T


def number_fields(members: np.ndarray) -> np.ndarray:
    """One number, counted from 0, for each distinct set along the last axis."""
    packed = np.ascontiguousarray(np.packbits(np.insert(members, 0, True, axis=-1), axis=-1))
    return np.unique(packed.view(f"V{packed.shape[-1]}")[..., 0], return_inverse=True)[1]


def field_chances(evidence: np.ndarray, members: np.ndarray, closeness: np.ndarray) -> np.ndarray:
    """(n, sets) chances by mean field, where each set has (n, sets, phases) `members`.

    Sets of one sample with the same members are one field, and each is given that field's whole chance.
    """
    field, rows = number_fields(members), np.arange(len(members))[:, None]
    twins = (field[:, :, None] == field[:, None]).astype(np.float32)
    members, around = members.astype(np.float32), closeness / (closeness.sum(1, keepdims=True) + 1e-20)
    evidence = -CERTAIN * np.log1p((evidence.max(1, keepdims=True) - evidence) / CERTAIN)
    chance, sizes = softmax(evidence, axis=1), np.zeros((len(field), field.max() + 1), np.float32)
    for _ in range(12):
        sizes[rows, field] = np.matvec(twins, chance)
        phases = around @ np.vecmat(chance, members)
        prior = SHARED_PHASE * np.matvec(members, np.log((phases + 0.03) / (1.03 - phases)))
        prior += SHARED_FIELD * np.log((around @ sizes)[rows, field] + 0.03)
        prior += COMMON_FIELD * np.log(sizes.sum(0)[field] - sizes[rows, field] + 0.1)
        chance = (chance + softmax(evidence + prior, axis=1)) / 2
    return np.minimum(np.matvec(twins, chance), 1)
