"""A fitted system in the user's terms: equilibria anywhere, solubility limits, and invariants."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxphase.geometry.lattice import simplex_lattice
from jaxphase.mapping.gibbs.encoding import Coordinates, Encoded
from jaxphase.mapping.gibbs.evidence import Points
from jaxphase.mapping.gibbs.invariants import Meeting, meet
from jaxphase.mapping.gibbs.posterior import Posterior
from jaxphase.mapping.gibbs.tangent import SAME, Equilibria, equilibrate
from jaxphase.samples.labels import LIQUID, join_phases
from jaxphase.samples.record import PhaseEvidence

CHUNK = 512
# Half of a 90% interval, in root-mean-square distances of the draws from the likeliest fit. These are set
# on the development sections of `studies.tie_lines`.
NINETY, NINETY_OF_LIMITS = 2.2, 1.8
# No interval of a mole fraction is narrower than this share of the noise, or of a temperature than 1 K.
LEAST_SPREAD = 0.1
MAX_LEVELS = 6
# Scaled conditions up to this size are near the diagram, which ends at 1.
NEAR = 1.15
# Divisions of the lattice on which limits and invariants are looked for, by the number of components.
_DIVISIONS = {2: 62, 3: 43, 4: 20, 5: 11, 6: 8}
_equilibrate = jax.jit(equilibrate)


class Interval(NamedTuple):
    """The likeliest value, and its 90% interval."""

    value: Any
    low: Any
    high: Any


class Invariant(NamedTuple):
    phases: tuple[str, ...]
    composition: Interval  # each (phases, components)
    conditions: np.ndarray  # the level of a triangle, in the columns of the points
    kelvin: Interval | None = None  # of a reaction
    kind: str = ""

    @property
    def label(self) -> str:
        return join_phases(self.phases)


class Range(NamedTuple):
    """Of one phase's composition."""

    phase: str
    conditions: np.ndarray
    least: Interval  # each (components,)
    most: Interval


def in_chunks(function: Callable[..., Any], count: int, size: int, axis: int = 0) -> Any:
    """`function` of the positions up to `count`, always `size` of them, so that it compiles once."""
    rows = np.minimum(np.arange(-(-count // size) * size), count - 1).reshape(-1, size)
    parts = jax.device_get(list(map(function, rows)))
    return jax.tree.map(
        lambda *a: np.concatenate(a, min(axis, a[0].ndim - 1)).take(
            np.arange(count), min(axis, a[0].ndim - 1)
        ),
        *parts,
    )


def solve(posterior: Posterior, points: Points, draws: slice = slice(None)) -> Any:
    """`equilibrate` on NumPy, with one compiled program for any number of points and draws."""

    def one(theta: np.ndarray) -> Equilibria:
        single = jax.device_put(posterior._replace(theta=theta[None], doubt=None))  # type: ignore[arg-type]
        return in_chunks(
            lambda rows: _equilibrate(single, points.take(rows)), len(points.composition), CHUNK, 1
        )

    with jax.enable_x64(False):
        return jax.tree.map(lambda *a: np.concatenate(a), *map(one, np.asarray(posterior.theta)[draws]))


def spread(draws: np.ndarray, least: float) -> np.ndarray:
    """The sd of the first of `draws`, from the others that are not NaN. With none, anything is possible."""
    squares = (draws[1:] - draws[0]) ** 2
    count = (~np.isnan(squares)).sum(0)
    return np.where(count > 0, np.sqrt(np.nansum(squares, 0) / np.maximum(count, 1) + least**2), 50 * least)


@dataclass(frozen=True, eq=False)
class Fitted:
    coordinates: Coordinates
    encoded: Encoded
    posterior: Posterior
    points: np.ndarray  # the samples and the candidates, which set the extent of the diagram
    levels: np.ndarray  # (levels, conditions) at which triangles and limits are given

    @property
    def noise(self) -> float:
        """Of a measured mole fraction, with the model's own misfit."""
        return float(self.posterior.noise)

    def names(self, sets: np.ndarray) -> np.ndarray:
        return np.where(sets >= 0, np.asarray(self.posterior.sets.name)[sets], -1)

    def _name(self, own: int) -> str:
        return self.encoded.names[self.posterior.sets.name[own]]

    def at(self, points: np.ndarray) -> tuple[np.ndarray, PhaseEvidence]:
        """The likeliest diagram's label at each point, and its phases."""
        found = solve(self.posterior, self.coordinates.points(points), slice(1))
        return self.encoded.labels(self.names(found.set[0])), self.listed(found)[0]

    def listed(self, found: Any) -> tuple[PhaseEvidence, np.ndarray, np.ndarray]:
        """The first diagram's phases, and the sd of their fractions and compositions among the others."""
        rows, slots = np.nonzero(found.set[0] >= 0)
        sets, given = found.set[0, rows, slots], self.coordinates.as_given
        same = found.set[:, rows] == sets[:, None]
        there = np.arange(len(same))[:, None], rows, same.argmax(2)
        composition = np.where(same.any(2)[..., None], given(found.composition[there]), np.nan)
        amount = np.where(same.any(2), found.amount[there], 0).astype(float)
        names = np.array(self.encoded.names, object)[self.names(sets)]
        # A phase alone has the alloy's composition, and none has a component that the alloy lacks.
        is_open = (amount[0] < 1)[:, None] & (given((found.potentials[0, rows] > -500) * 1.0) > 0)
        sd = spread(composition, LEAST_SPREAD * self.noise) * is_open
        return PhaseEvidence(rows, names, amount[0], composition[0]), spread(amount, 0), sd

    def _interval(self, draws: np.ndarray, width: float = NINETY) -> Interval:
        """Of compositions."""
        half = width * spread(draws, LEAST_SPREAD * self.noise) * self.points[:, : draws.shape[-1]].any(0)
        return Interval(draws[0], np.maximum(draws[0] - half, 0), np.minimum(draws[0] + half, 1))

    @property
    def is_binary(self) -> bool:
        """Whether the diagram is of temperature against composition."""
        return len(self.coordinates.parts) == 2 and list(self.coordinates.heating) == [True]

    @cached_property
    def _least(self) -> np.ndarray:
        """The diagram's least mole fraction of each component."""
        return np.asarray(self.coordinates.points(self.points).composition).min(0)

    @cached_property
    def _surveys(self) -> list[tuple[np.ndarray, Points, Any]]:
        """For each level: its conditions, a lattice over the diagram, and every draw's equilibria there."""
        d, least = len(self.coordinates.parts), self._least
        lattice = (least + (1 - least.sum()) * simplex_lattice(d, _DIVISIONS[d])).astype(np.float32)
        if self.is_binary:
            heats = np.linspace(-1, 1, 32, dtype=np.float32).repeat(len(lattice))[:, None]
            probes = [(self.levels[0] * np.nan, Points(np.tile(lattice, (32, 1)), heats))]  # type: ignore[arg-type]
        else:
            parts = self.points[:1, : self.coordinates.axes.parts].repeat(len(self.levels), 0)
            scaled = self.coordinates.points(np.hstack([parts, self.levels])).conditions
            probes = [
                (level, Points(lattice, np.tile(conditions, (len(lattice), 1))))  # type: ignore[arg-type]
                for level, conditions in zip(self.levels, scaled, strict=True)
            ]
        return [(level, points, solve(self.posterior, points)) for level, points in probes]

    def _meet(self, draw: int, sets: np.ndarray, mu: np.ndarray, conditions: Any) -> Any:
        given = self.posterior._replace(doubt=None), self.posterior.theta[draw]  # type: ignore[arg-type]

        def some(rows: np.ndarray) -> Meeting:
            return meet(*given, sets[rows], mu[rows], conditions[rows], reaction=self.is_binary)

        with jax.enable_x64(False):
            return in_chunks(some, len(sets), 64)

    @cached_property
    def _meetings(self) -> list[Any]:
        """For each level, the likeliest diagram's invariants in every draw: `Meeting`s by draw and place."""
        count, every = len(self.coordinates.parts) + self.is_binary, []
        for _, points, solved in self._surveys:
            starts = np.flatnonzero((np.asarray(points.composition) > 0).all(1))
            starts = starts[:: 1 + 2 * (len(starts) // 1500)]
            sets = np.full((len(starts), count), -1, np.int32)
            first = self._meet(0, sets, solved.potentials[0, starts], points.conditions[starts])
            kept = list(self._distinct(first, np.asarray(points.composition)[starts])) or [0]
            starts = starts[kept]
            draws = [
                self._meet(draw, first.sets[kept], mu[starts], points.conditions[starts])
                for draw, mu in enumerate(solved.potentials)
            ]
            found = jax.tree.map(lambda *a: np.stack(a), *draws)
            is_real = self._are_real(jax.tree.map(lambda a: a[0], found))
            every.append(jax.tree.map(lambda a, is_real=is_real: a[:, is_real], found))
        return every

    def _are_real(self, found: Any) -> np.ndarray:
        """Stable, within the diagram, and not so thin that they are only the end of a two-phase field."""
        corners, names = found.composition, self.names(found.sets)
        apart = np.abs(corners[:, :, None] - corners[:, None]).max(3) + np.eye(corners.shape[1])
        is_twin = ((names[:, :, None] == names[:, None]) & (apart < SAME)).any((1, 2))
        size = apart.min((1, 2)) if self.is_binary else np.abs(np.linalg.det(corners))
        is_inside = (np.abs(found.conditions) <= NEAR).all(1) & (corners.max(1) >= self._least).all(1)
        return found.found & found.stable & (names >= 0).all(1) & ~is_twin & (size > 1e-4) & is_inside

    def _distinct(self, found: Meeting, starts: np.ndarray) -> Iterator[int]:
        """One start for each invariant: the nearest to its middle."""
        corners, sets = np.asarray(found.composition), np.asarray(found.sets)
        left, away = self._are_real(found), np.abs(corners.mean(1) - starts).sum(1)
        while left.any():
            yield (best := int(np.where(left, away, np.inf).argmin()))
            left &= (sets != sets[best]).any(1) | (np.abs(corners - corners[best]).max((1, 2)) > 0.02)

    @cached_property
    def invariants(self) -> list[Invariant]:
        """Reactions from the hottest down, or tie-simplices from the largest."""
        listed = []
        for (level, _, _), found in zip(self._surveys, self._meetings, strict=True):
            # A draw may have no such reaction anywhere near the diagram.
            found = found._replace(found=found.found & (np.abs(found.conditions) <= NEAR).all(2))
            corners = np.where(found.found[..., None, None], found.composition, np.nan)
            kelvin = np.where(found.found, self.coordinates.kelvin(found.conditions), np.nan)
            rank = kelvin[0] if self.is_binary else np.abs(np.linalg.det(corners[0]))
            for i in np.argsort(-rank):
                order = np.argsort(corners[0, i, :, -1] if self.is_binary else self.names(found.sets[0, i]))
                sets, own = found.sets[0, i, order], corners[:, i, order]
                invariant = Invariant(
                    tuple(map(self._name, sets)), self._interval(self.coordinates.as_given(own)), level
                )
                if self.is_binary:
                    half, value = NINETY * spread(kelvin[:, i], 0.5), kelvin[0, i]
                    warmer = solve(
                        self.posterior, Points(own[0, 1:2], found.conditions[0, i : i + 1] + 0.02), slice(1)
                    )
                    kind = _reaction(invariant.phases, sets[1] in warmer.set[0, 0])
                    invariant = invariant._replace(
                        kelvin=Interval(value, value - half, value + half), kind=kind
                    )
                listed.append(invariant)
        return listed

    @cached_property
    def ranges(self) -> list[Range]:
        """The extent of each seen phase's field, at each level, or in a binary at any temperature."""
        listed = []
        for (level, _, solved), met in zip(self._surveys, self._meetings, strict=True):
            draws, d = len(solved.set), len(self.coordinates.parts)
            corners = np.where((met.found & met.stable)[..., None], met.sets, -1)
            names = self.names(np.hstack([a.reshape(draws, -1) for a in (solved.set, corners)]))
            places = np.hstack([a.reshape(draws, -1, d) for a in (solved.composition, met.composition)])
            places = self.coordinates.as_given(places)
            for name in np.unique(
                names[0][(names[0] >= 0) & (names[0] < len(self.posterior.system.formula))]
            ):
                own = np.where((names == name)[..., None], places, np.nan)
                ends = (self._interval(end.reduce(own, 1), NINETY_OF_LIMITS) for end in (np.fmin, np.fmax))
                listed.append(Range(self.encoded.names[name], level, *ends))
        return listed


def _reaction(phases: tuple[str, ...], middle_is_above: bool) -> str:
    """The name of a reaction among three phases in the order of their compositions."""
    left, middle, right = (bool(LIQUID.fullmatch(name)) for name in phases)
    if not middle_is_above:
        return ("peritectoid", "peritectic", "syntectic")[left + right]
    return (("eutectoid", "metatectic"), ("eutectic", "monotectic"))[middle][left or right]
