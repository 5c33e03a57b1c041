"""The posterior over one plane in a region: along each column, and sloped by adaptive importance sampling."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from jaxphase.boundary.location import Guesses
from jaxphase.boundary.planes import scan_planes
from jaxphase.boundary.surface import Readings
from jaxphase.runtime.padding import pad

SLOPED = 0.4  # the prior chance that a boundary is square to no column
GUESSED = 4.0  # how much likelier a column with a prior is than one without
_CHUNK, _MOST_ROUNDS = 16, 8


@dataclass(frozen=True)
class Frame:
    """The directions in which a region's points vary. Components that sum to one vary in fewer than all."""

    points: np.ndarray
    basis: np.ndarray  # orthonormal, (rank, columns)
    moves: np.ndarray  # row j is how all columns change when column j rises by one
    varying: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray) -> "Frame":
        _, sizes, directions = np.linalg.svd(points - points.mean(0), full_matrices=False)
        basis = directions[sizes > 0.02 * sizes[0]]
        projector = basis.T @ basis
        varying = np.flatnonzero((np.ptp(points, axis=0) > 0) & (np.diag(projector) > 1e-6))
        return cls(points, basis, projector / np.maximum(np.diag(projector), 1e-6)[:, None], varying)

    def column(self, normals: np.ndarray) -> np.ndarray:
        """The column most nearly square to each plane."""
        return np.argmax(
            np.abs(normals @ self.moves.T) / np.maximum(np.linalg.norm(self.moves, axis=1), 1), -1
        )


class Planes(NamedTuple):
    """Cells of offsets along each normal. The first rows are the varying columns' own directions."""

    normals: np.ndarray
    edges: np.ndarray
    log_odds: np.ndarray
    log_factor: np.ndarray
    kink: np.ndarray


@dataclass(frozen=True)
class PlaneSearch:
    """What stays fixed while a region's surface and its boundary are fitted in turn."""

    frame: Frame
    guesses: list[Guesses]  # by column
    least: int  # readings on each side
    random: np.random.Generator

    def scan(self, inverse: jax.Array, data: Readings, profile: np.ndarray, normals: np.ndarray) -> Planes:
        """The odds of each cell, were its normal certain."""
        frame, centre = self.frame, self.frame.points.mean(0)
        reach = normals @ frame.points.T
        low, span = reach.min(1, keepdims=True), np.ptp(reach, axis=1, keepdims=True) + 1e-12
        column = frame.column(normals)
        guessed, width = np.array(self.guesses)[column].swapaxes(0, 1)
        rate = np.sum(normals * frame.moves[column], axis=1, keepdims=True)
        offset = (normals @ centre)[:, None] + (guessed - centre[column, None]) * rate
        per_normal = (normals @ data.x.T - low) / span, (offset - low) / span, width * np.abs(rate) / span
        # The scan needs only heights, so one program serves any number of columns.
        chunks, bare = [], data._replace(x=data.x[:, :0])
        for start in range(0, len(normals), _CHUNK):
            heights, *guesses = (pad(part[start : start + _CHUNK], _CHUNK) for part in per_normal)
            found = scan_planes(inverse, bare, heights, Guesses._make(guesses), pad(profile, len(data.y)))
            chunks.append((found.edges, found.log_prior, *found.evidence))
        edges, log_prior, factor, kink, support = (
            np.concatenate(p)[: len(normals)] for p in zip(*chunks, strict=True)
        )
        # The scales were fitted to the best plane so far, which flatters it where readings are few.
        factor = factor * data.mask.sum() / (data.mask.sum() + 2 * len(self.guesses) + 4)
        return Planes(
            normals,
            low + span * edges,
            np.where(support >= self.least, log_prior + factor, -np.inf),
            factor,
            kink,
        )

    def run(self, inverse: jax.Array, data: Readings, profile: np.ndarray, hints: np.ndarray) -> Planes:
        """The odds of each cell, with the prior on directions. `hints` are normals worth a look."""
        frame, rank = self.frame, len(self.frame.basis)
        square = self.scan(inverse, data, profile, np.eye(len(self.guesses))[frame.varying])
        share = np.array([GUESSED if self.guesses[j].width.any() else 1 for j in frame.varying])
        square = square._replace(
            log_odds=square.log_odds + np.log((1 - SLOPED) * share / share.sum())[:, None]
        )
        if rank < 2:
            return square

        count = _CHUNK * min(rank - 1, 3)
        tried = self.random.normal(size=(count, rank))
        if rank == 2:
            angle = np.pi * (np.arange(count) + 0.5) / count
            tried = np.column_stack([np.cos(angle), np.sin(angle)])
        tried[: len(hints) * (rank > 2)] = (hints @ frame.basis.T + 1e-9)[: len(hints) * (rank > 2)]
        rounds: list[Planes] = []
        proposals: list[tuple[np.ndarray, float]] = []
        spread = 0.4 if rank == 2 else 0.8
        while True:
            rounds.append(self.scan(inverse, data, profile, _unit(tried) @ frame.basis))
            sloped = Planes(*map(np.concatenate, zip(*rounds, strict=True)))
            seen = sloped.normals @ frame.basis.T
            # Every round's draws are weighted against the mixture of all rounds' proposals.
            density = logsumexp([np.zeros(len(seen)), *(_log_ratio(seen, *p) for p in proposals)], axis=0)
            fit = np.maximum(logsumexp(sloped.log_odds, axis=1), -1e300)
            weight = softmax(fit - density)
            if len(rounds) == _MOST_ROUNDS or (len(rounds) > 1 and weight @ weight < 3 / count):
                break
            centre = seen[fit.argmax()]
            scatter = np.sqrt(weight @ (1 - (seen @ centre) ** 2).clip(0) / (rank - 1))
            spread = max(1.3 * scatter, spread / (3 if rank == 2 else 2))
            proposals.append((centre, spread))
            shift = self.random.normal(size=(count // 2, rank)) * spread
            shift -= np.outer(shift @ centre, centre)
            tried = centre + np.vstack([shift, -shift])
        sloped = sloped._replace(log_odds=sloped.log_odds + np.log(SLOPED / count) - density[:, None])
        return Planes(*map(np.concatenate, zip(square, sloped, strict=True)))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _log_ratio(normals: np.ndarray, centre: np.ndarray, spread: float) -> np.ndarray:
    """Log density of a Gaussian in the plane tangent at `centre`, over that of uniform directions."""
    rank = len(centre)
    tangent = 1 / np.maximum((normals @ centre) ** 2, 1e-12) - 1
    gaussian = -tangent / (2 * spread**2) - (rank - 1) / 2 * np.log(2 * np.pi * spread**2)
    return gaussian - gammaln(rank / 2) + rank / 2 * np.log(np.pi * (1 + tangent))
