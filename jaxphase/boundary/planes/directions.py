"""The posterior over one plane in a region: along each column, and sloped by adaptive importance sampling."""

from dataclasses import dataclass
from math import lgamma
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.special import ndtri

from jaxphase.boundary.location import FLAT_SHARE, Guesses, guess_density
from jaxphase.boundary.planes.evidence import scan_planes
from jaxphase.boundary.sides import DRAWS, LEVELS
from jaxphase.boundary.smooth import Readings
from jaxphase.boundary.tracing import logsumexp, namespace, put, repeat, select

SLOPED = 0.4  # the prior chance that a boundary is square to no column
GUESSED = 4.0  # how much likelier a column with a prior is than one without
_CHUNK, _MOST_ROUNDS = 16, 8


@dataclass(frozen=True)
class Frame:
    """The directions in which a region's points vary. Components that sum to one vary in fewer than all."""

    centre: np.ndarray  # a guess is of where a plane crosses its column's line through this point
    basis: Any  # orthonormal, (rank, columns)
    moves: np.ndarray  # row j is how all columns change when column j rises by one
    varying: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray) -> "Frame":
        _, sizes, directions = np.linalg.svd(points - points.mean(0), full_matrices=False)
        basis = directions[sizes > 0.02 * sizes[0]]
        projector = basis.T @ basis
        varying = np.flatnonzero((np.ptp(points, axis=0) > 0) & (np.diag(projector) > 1e-6))
        return cls(points.mean(0), basis, projector / np.maximum(np.diag(projector), 1e-6)[:, None], varying)

    def column(self, normals: np.ndarray) -> np.ndarray:
        """The column most nearly square to each plane."""
        return (abs(normals @ self.moves.T) / np.maximum(np.linalg.norm(self.moves, axis=1), 1)).argmax(-1)


class Planes(NamedTuple):
    """Cells of offsets along each normal. The first rows are the varying columns' own directions."""

    normals: np.ndarray
    edges: np.ndarray
    log_odds: np.ndarray
    log_factor: np.ndarray
    kink: np.ndarray

    def mass(self) -> np.ndarray:
        """Each cell's probability, given that there is a plane."""
        return namespace(self).exp(self.log_odds - logsumexp(self.log_odds))

    def draw(self) -> tuple[np.ndarray, np.ndarray]:
        """The normals and offsets of `DRAWS` stratified draws."""
        xp, mass = namespace(self), self.mass()
        row, cell = xp.unravel_index(
            xp.searchsorted(xp.cumsum(mass), LEVELS).clip(max=mass.size - 1), mass.shape
        )
        within = np.random.default_rng(0).uniform(size=DRAWS)
        return self.normals[row], self.edges[row, cell] + within * xp.diff(self.edges)[row, cell]


class _Sampling(NamedTuple):
    """Rounds of directions, in the frame's basis. The first is uniform, and each later one Gaussian."""

    tried: Any  # (count, rank), for the next round
    planes: Planes  # (rounds, count, ...)
    fit: Any  # (rounds, count): each direction's log odds
    centres: Any  # (rounds, rank)
    spreads: Any  # (rounds,)
    reach: Any  # the spread that the posterior so far calls for
    density: Any  # (rounds * count,): of all rounds' proposals together, in logarithms
    number: Any
    done: Any


@dataclass(frozen=True)
class PlaneSearch:
    """What stays fixed while a region's smooth function and its boundary are fitted in turn."""

    frame: Frame
    guesses: Guesses  # (columns, guesses)
    least: Any  # readings on each side
    random: np.random.Generator
    slope: Guesses | None = None
    """For two columns, a guess at dx2 / dx1. Every line then takes the guesses of x2, however steep it is."""

    def scan(self, inverse: jax.Array, data: Readings, profile: Any, normals: Any) -> Planes:
        """The odds of each cell, were its normal certain. The normals fill whole chunks."""
        xp, frame = namespace(data), self.frame
        reach = normals @ data.x.T
        low = xp.where(data.mask, reach, xp.inf).min(1, keepdims=True)
        span = xp.where(data.mask, reach - low, 0).max(1, keepdims=True) + 1e-12
        column = frame.column(normals) if self.slope is None else np.ones(len(normals), int)
        guessed, width = (part[column] for part in self.guesses)
        rate = (normals * frame.moves[column]).sum(1, keepdims=True)
        offset = (normals @ frame.centre)[:, None] + (guessed - frame.centre[column, None]) * rate
        per_normal = data.mask * (reach - low), (width > 0) * (offset - low), width * abs(rate)
        # The scan needs only heights, so one program serves any number of columns.
        chunks, bare = [], data._replace(x=data.x[:, :0])
        for start in range(0, len(normals), _CHUNK):
            heights, *guesses = ((part / span)[start : start + _CHUNK] for part in per_normal)
            found = scan_planes(inverse, bare, heights, Guesses._make(guesses), profile)
            chunks.append((found.edges, found.log_prior, *found.evidence))
        edges, log_prior, factor, kink, support = map(xp.concatenate, zip(*chunks, strict=True))
        # The scales were fitted to the best plane so far, which flatters it where readings are few.
        factor = factor * data.mask.sum() / (data.mask.sum() + 2 * data.x.shape[1] + 4)
        odds = xp.where(support >= self.least, log_prior + factor, -xp.inf)
        return Planes(xp.asarray(normals), low + span * edges, odds, factor, kink)

    def run(self, inverse: jax.Array, data: Readings, profile: Any, hint: Any) -> Planes:
        """The odds of each cell, with the prior on directions. `hint` is a normal worth a look."""
        xp, frame, rank = namespace(data), self.frame, len(self.frame.basis)
        axes = np.eye(len(frame.centre))[np.resize(frame.varying, _CHUNK)]
        square = Planes._make(part[: len(frame.varying)] for part in self.scan(inverse, data, profile, axes))
        share = xp.where(self.guesses.width.any(1), GUESSED, 1)[frame.varying]
        share = (1 - SLOPED) * share / share.sum() * self._unguessed()
        square = square._replace(log_odds=square.log_odds + xp.log(share)[:, None])
        if rank < 2:
            return square

        count, rounds = _CHUNK * min(rank - 1, 3), np.arange(_MOST_ROUNDS)[:, None]
        even = (np.arange(count) + 0.5) / count
        is_aimed = self.slope is not None and self.slope.width > 0

        def sample(last: _Sampling) -> _Sampling:
            normals = last.tried / xp.linalg.norm(last.tried, axis=1, keepdims=True) @ frame.basis
            new = self.scan(inverse, data, profile, normals)
            new = new._replace(log_odds=new.log_odds + xp.log(self._sloped_prior(normals))[..., None])
            planes = put(last.planes, last.number, new)
            fit = put(last.fit, last.number, logsumexp(new.log_odds, axis=1).clip(-1e30))
            seen = planes.normals.reshape(fit.size, -1) @ frame.basis.T
            # Every round's draws are weighted against the mixture of all rounds' proposals.
            ratios = xp.where(rounds == 0, 0, _log_ratio(seen, last.centres, last.spreads[:, None]))
            density = logsumexp(xp.where(rounds <= last.number, ratios, -xp.inf), axis=0)
            weight = xp.exp(fit.ravel() - density - logsumexp(fit.ravel() - density))
            centre, number = seen[fit.argmax()], last.number + 1
            scatter = xp.sqrt(weight @ (1 - (seen @ centre) ** 2).clip(0) / (rank - 1))
            spread = reach = xp.maximum(1.3 * scatter, last.reach / (3 if rank == 2 else 2))
            if self.slope is not None:
                # Even directions can miss a narrow guess, so the second round is spent about it.
                size = xp.hypot(self.slope.centre, 1)
                aim = xp.stack([-self.slope.centre, 1]) / size, 2 * self.slope.width / size**2
                centre, spread = select(is_aimed & (number == 1), aim, (centre, spread))
            if rank == 2:
                shift = xp.outer(ndtri(even), xp.stack([-centre[1], centre[0]]))
            else:
                shift = self.random.normal(size=(count // 2, rank))
                shift = xp.vstack([shift, -shift]) @ (np.eye(rank) - xp.outer(centre, centre))
            done = (number == _MOST_ROUNDS) | (number > 1 + is_aimed) & (weight @ weight < 3 / count)
            centres, spreads = put((last.centres, last.spreads), number % _MOST_ROUNDS, (centre, spread))
            return _Sampling(
                centre + spread * shift, planes, fit, centres, spreads, reach, density, number, done
            )

        if rank == 2:
            first = np.column_stack([np.cos(np.pi * even), np.sin(np.pi * even)])
        else:
            trend = np.linalg.lstsq((data.x - frame.centre)[data.mask], data.y[data.mask], rcond=1e-3)[0]
            first = np.vstack(
                [[trend, hint] @ frame.basis.T + 1e-9, self.random.normal(size=(count - 2, rank))]
            )
        blank = Planes._make(xp.zeros((_MOST_ROUNDS, count, part.shape[1])) for part in square)
        unseen, spreads = (
            xp.full((_MOST_ROUNDS, count), -xp.inf),
            xp.full(_MOST_ROUNDS, 0.4 if rank == 2 else 0.8, float),
        )
        blank = blank._replace(log_odds=blank.log_odds - xp.inf)
        centres = xp.zeros((_MOST_ROUNDS, rank))
        found = repeat(
            sample, _Sampling(first, blank, unseen, centres, spreads, spreads[0], unseen.ravel(), 0, False)
        )
        sloped = Planes._make(part.reshape(unseen.size, -1) for part in found.planes)
        sloped = sloped._replace(log_odds=sloped.log_odds - np.log(count) - found.density[:, None])
        return Planes._make(map(xp.concatenate, zip(square, sloped, strict=True)))

    def _unguessed(self) -> Any:
        """The share of the prior on directions that a guess at the slope leaves."""
        return 1.0 if self.slope is None else select(self.slope.width > 0, FLAT_SHARE, 1.0)

    def _sloped_prior(self, normals: Any) -> Any:
        """The prior's density at each direction, over that of uniform directions."""
        if self.slope is None:
            return SLOPED
        slope, _ = as_line(normals, 0)
        about = guess_density(slope, self.slope.centre, select(self.slope.width > 0, self.slope.width, 1))
        return self._unguessed() * SLOPED + (1 - self._unguessed()) * about * np.pi * (1 + slope**2)


def as_line(normals: Any, offsets: Any) -> tuple[Any, Any]:
    """The slopes and intercepts of the lines n . x = c. A vertical one comes out as very steep."""
    rise = namespace(normals).where(abs(normals[:, 1]) > 1e-6, normals[:, 1], 1e-6)
    return -normals[:, 0] / rise, offsets / rise


def _log_ratio(normals: Any, centres: Any, spreads: Any) -> Any:
    """Log density of a Gaussian in the plane tangent at each centre, over that of uniform directions."""
    xp, rank = namespace(normals), centres.shape[1]
    tangent = 1 / ((centres @ normals.T) ** 2).clip(1e-12, 1) - 1
    gaussian = -tangent / (2 * spreads**2) - (rank - 1) / 2 * xp.log(2 * np.pi * spreads**2)
    return gaussian - lgamma(rank / 2) + rank / 2 * xp.log(np.pi * (1 + tangent))
