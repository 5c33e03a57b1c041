"""Choose the search that suits the data, and hold the boundaries that it finds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.special import ndtr

from jaxphase.boundary.axis.listing import NAMES
from jaxphase.boundary.axis.search import search_axis
from jaxphase.boundary.location import prior_mass, strongest_first
from jaxphase.boundary.paper.priors import PAPER_METHODS
from jaxphase.boundary.response import Scale, on_own_scale
from jaxphase.boundary.sides import Interface
from jaxphase.boundary.unit_cube import ScaledData
from jaxphase.errors import InputError
from jaxphase.runtime.precision import float64
lazy from jaxphase.boundary.axis.prediction import AxisPredictor
lazy from jaxphase.boundary.buffers import Buffers
lazy from jaxphase.boundary.paper.search import search_tree
lazy from jaxphase.boundary.planes.directions import Frame
lazy from jaxphase.boundary.planes.readings import in_logarithms, independent
lazy from jaxphase.boundary.planes.search import search_planes
lazy from jaxphase.boundary.prediction import Averager, Mixture

DEFAULT_METHOD = "posterior"


class Predictor(Protocol):
    def __call__(self, at: np.ndarray) -> Mixture: ...

    def strays(self) -> np.ndarray: ...


@dataclass(frozen=True)
class Partition:
    """Boundaries on the unit cube, parents first, and a predictor that is fitted on first use."""

    scaled: ScaledData
    method: str
    interfaces: list[Interface]
    _make_predictor: Callable[[], Predictor]

    @property
    def has_posterior(self) -> bool:
        return self.method == DEFAULT_METHOD

    @cached_property
    def predictor(self) -> Predictor:
        return self._make_predictor()

    @cached_property
    def ranked(self) -> list[Interface]:
        """Strongest first. A tree's root leads, and among near certainties one that a prior foretold."""
        odds = np.array([interface.posterior.log_odds for interface in self.interfaces])
        foretold = np.array(
            [self.scaled.guesses(one.column).foretell(one.location) for one in self.interfaces]
        )
        order = (self.interfaces[i] for i in strongest_first(odds, foretold))
        return sorted(order, key=lambda interface: interface.parent is not None)

    @cached_property
    def drawn_interfaces(self) -> list[Interface]:
        """The interfaces that part the regions. The paper's tree keeps every split, whatever it gains."""
        return (
            self.interfaces if self.has_posterior else [interface.certain() for interface in self.interfaces]
        )

    def prior(self, column: int, edges: np.ndarray) -> np.ndarray | None:
        """The prior's weight on each cell of one column, or None if the method has none."""
        guesses = self.scaled.guesses(column)
        if self.has_posterior:
            return np.asarray(prior_mass(edges, guesses))
        if self.method == "mle" or not guesses.width.any():
            return None
        narrowest = np.where(guesses.width > 0, guesses.width, np.inf).argmin()
        return np.diff(ndtr((edges - guesses.centre[narrowest]) / guesses.width[narrowest]))

    def line(self, interface: Interface, steps: np.ndarray) -> np.ndarray:
        """Points across an interface, where its column takes the values `steps` and the rest stay central."""
        pivot = self.scaled.x.mean(0) if interface.pivot is None else interface.pivot
        return pivot + np.outer(
            steps - pivot[interface.column], Frame.of(self.scaled.x).moves[interface.column]
        )

    def sheet(self, interface: Interface, other: int, steps: np.ndarray) -> np.ndarray:
        """The same over a second column too: (other's steps, the interface's steps, columns)."""
        pair, pivot = [interface.column, other], self.line(interface, np.array([interface.location]))[0]
        moves = Frame.of(self.scaled.x).moves[pair]
        return (
            pivot
            + (np.stack(np.meshgrid(steps, steps), -1) - pivot[pair])
            @ np.linalg.pinv(moves[:, pair], 1e-2)
            @ moves
        )

    def slopes(self, interface: Interface) -> dict[int, float]:
        """How far a sloped boundary moves along its column for a unit rise of each other column.

        A column that the others fix, as the last part of a whole, is left out.
        """
        if interface.normal is None:
            return {}
        x, others = self.scaled.x, [interface.column]
        for k in np.argsort(-np.abs(interface.normal)):
            if len(Frame.of(x[:, [*others, k]]).basis) > len(others):
                others.append(int(k))
        centred = x - x.mean(0)
        normal = np.linalg.lstsq(centred[:, others], centred @ interface.normal)[0] / self.scaled.span[others]
        return dict(sorted(zip(others[1:], (-normal[1:] / normal[0]).tolist(), strict=True)))


def search(scaled: ScaledData, method: str | None, min_leaf: int, depth: int, seed: int) -> Partition:
    """Run the default method, or one of the paper's."""
    if method in PAPER_METHODS:
        interfaces, tree = search_tree(scaled, method, min_leaf, depth, seed)
        return Partition(scaled, method, interfaces, lambda: tree)
    if method not in (None, DEFAULT_METHOD):
        raise InputError(
            f"The method {method!r} is unknown. Leave it out, or use {', '.join(PAPER_METHODS)}."
        )
    if len(scaled.columns) == 1:
        return _along(scaled, 0, seed)
    if len((frame := Frame.of(scaled.x)).basis) == 1:
        # Columns that move together, such as the two parts of a binary, are one axis.
        guessed = [j for j in frame.varying if j in scaled.priors[:, 0]]
        return _along(scaled, int((guessed or frame.varying)[0]), seed)

    return _across(scaled, seed)


def _across(scaled: ScaledData, seed: int) -> Partition:
    def parted(own: ScaledData, searched: ScaledData) -> Partition:
        with float64():
            interfaces = search_planes(Buffers(searched, seed))
        return Partition(
            own, DEFAULT_METHOD, interfaces, lambda: Averager(Buffers(own, seed), interfaces, None)
        )

    def on(scale: Scale) -> Partition:
        rescaled = scaled.rescaled(scale)
        return parted(rescaled, independent(rescaled, seed))

    with float64():
        logged = in_logarithms(independent(scaled, seed), seed)
    if logged is not None:
        return parted(scaled, logged)
    return on_own_scale(on, lambda found: found.predictor.strays(), scaled.y, np.ones(len(scaled.y), bool))[0]


def _along(scaled: ScaledData, column: int, seed: int) -> Partition:
    x, y = scaled.x[:, column], scaled.y
    found = search_axis(x, y, np.ones(len(y), bool), scaled.guesses(column))
    listed = found.transitions
    interfaces = [
        Interface(column, listed.posteriors.take(slot), name=NAMES[listed.name[slot]], ends=listed.ends[slot])
        for slot in range(listed.size)
    ]
    scaled = scaled.rescaled(found.scale)
    return Partition(scaled, DEFAULT_METHOD, interfaces, lambda: AxisPredictor(scaled, found, column, seed))
