"""Choose the search that suits the data, and hold the boundaries that it finds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.special import ndtr

from jaxphase.boundary.directions import Frame
from jaxphase.boundary.location import prior_mass
from jaxphase.boundary.prediction import Averager, Mixture
from jaxphase.boundary.priors import PAPER_METHODS
from jaxphase.boundary.region_fits import Surfaces
from jaxphase.boundary.search_axis import search_along
from jaxphase.boundary.search_planes import search_across
from jaxphase.boundary.search_tree import search_tree
from jaxphase.boundary.sides import Interface
from jaxphase.boundary.unit_cube import ScaledData
from jaxphase.errors import InputError
from jaxphase.runtime.precision import float64

DEFAULT_METHOD = "posterior"


class Predictor(Protocol):
    def __call__(self, at: np.ndarray) -> Mixture: ...

    def strays(self) -> np.ndarray: ...


@dataclass(frozen=True)
class Partition:
    """Boundaries on the unit cube, parents first, and the surfaces between them, which are fitted on first use."""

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
        scaled = self.scaled

        def strength(interface: Interface) -> tuple:
            unused = scaled.guesses(interface.column, [interface.location]).width
            foretold = np.count_nonzero(unused) < np.count_nonzero(scaled.priors[:, 0] == interface.column)
            return (
                interface.parent is None,
                min(interface.probability, 0.99),
                foretold,
                interface.posterior.log_odds,
            )

        return (
            sorted(self.interfaces, key=strength, reverse=True)
            if len(self.interfaces) > 1
            else self.interfaces
        )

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
        """Points across a interface, at which its column takes the values `steps` and the rest stay central."""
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
    model = _search_posterior(scaled, seed)
    # One mistyped reading can dwarf the rest, and every prior is relative to the response's spread.
    for _ in range(3):
        if np.mean(np.abs(model.scaled.y - np.median(model.scaled.y))) > 0.65 * model.scaled.y.std():
            break
        if (rescaled := model.scaled.rescaled(model.predictor.strays())) is None:
            break
        model = _search_posterior(rescaled, seed)
    return model


def _search_posterior(scaled: ScaledData, seed: int) -> Partition:
    surfaces, doubts = Surfaces(scaled, seed), None
    if len(scaled.columns) == 1:
        interfaces, doubts = search_along(scaled)
    elif len((frame := Frame.of(scaled.x)).basis) == 1:
        # Columns that move together, such as the two parts of a binary, are one axis.
        guessed = [j for j in frame.varying if j in scaled.priors[:, 0]]
        interfaces, doubts = search_along(scaled, int((guessed or frame.varying)[0]))
    else:
        with float64():
            interfaces = search_across(surfaces)
    return Partition(scaled, DEFAULT_METHOD, interfaces, lambda: Averager(surfaces, interfaces, doubts))
