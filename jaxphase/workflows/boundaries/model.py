"""Choose the search that suits a problem, and state its boundaries in the user's units."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.special import ndtr

from jaxphase.boundary.priors import PAPER_METHODS
from jaxphase.errors import InputError
from jaxphase.workflows.boundaries.across import search_across
from jaxphase.workflows.boundaries.along import search_along
from jaxphase.workflows.boundaries.cuts import Cut
from jaxphase.workflows.boundaries.directions import Frame
from jaxphase.workflows.boundaries.mixture import Averager, Mixture
from jaxphase.workflows.boundaries.paper import search_tree
from jaxphase.workflows.boundaries.problem import Problem
from jaxphase.workflows.boundaries.programs import prior_mass
from jaxphase.workflows.boundaries.surfaces import Surfaces
from jaxphase.workflows.runtime import float64

DEFAULT_METHOD = "posterior"


class Predictor(Protocol):
    def __call__(self, at: np.ndarray) -> Mixture: ...

    def strays(self) -> np.ndarray: ...


@dataclass(frozen=True)
class Boundary:
    """One boundary, in the units of `column`."""

    column: str
    location: float
    interval: tuple[float, float]
    """It holds the boundary nine times in ten, if there is one."""
    probability: float
    """The chance that it exists."""
    prior_conflict: bool
    """Whether it is probably more than three widths from the prior's centre."""
    kind: str
    """`jump`, or `kink` where only the slope changes."""
    slopes: dict[str, float] = field(default_factory=dict)
    """For a sloped boundary: how far it moves along `column` for a unit rise of each other column."""
    at: dict[str, float] = field(default_factory=dict)
    """For a sloped boundary: the other columns' values at which `location` holds."""
    where: tuple[str, ...] = ()
    """The side of earlier boundaries in which this one was found, as in `Pd > 0.26`."""


@dataclass(frozen=True)
class Model:
    """Cuts on the unit cube, parents first, and the surfaces between them, which are fitted on first use."""

    problem: Problem
    method: str
    cuts: list[Cut]
    _make_predictor: Callable[[], Predictor]

    @property
    def has_posterior(self) -> bool:
        return self.method == DEFAULT_METHOD

    @cached_property
    def predictor(self) -> Predictor:
        return self._make_predictor()

    @cached_property
    def ranked(self) -> list[Cut]:
        """Strongest first. A tree's root leads, and among near certainties one that a prior foretold."""
        problem = self.problem

        def strength(cut: Cut) -> tuple:
            unused = problem.guesses(cut.column, [cut.location]).width
            foretold = np.count_nonzero(unused) < np.count_nonzero(problem.priors[:, 0] == cut.column)
            return cut.parent is None, min(cut.probability, 0.99), foretold, cut.posterior.log_odds

        return sorted(self.cuts, key=strength, reverse=True) if len(self.cuts) > 1 else self.cuts

    @cached_property
    def drawn_cuts(self) -> list[Cut]:
        """The cuts that part the regions. The paper's tree keeps every split, whatever it gains."""
        return self.cuts if self.has_posterior else [cut.certain() for cut in self.cuts]

    def prior(self, column: int, edges: np.ndarray) -> np.ndarray | None:
        """The prior's weight on each cell of one column, or None if the method has none."""
        guesses = self.problem.guesses(column)
        if self.has_posterior:
            return np.asarray(prior_mass(edges, guesses))
        if self.method == "mle" or not guesses.width.any():
            return None
        narrowest = np.where(guesses.width > 0, guesses.width, np.inf).argmin()
        return np.diff(ndtr((edges - guesses.centre[narrowest]) / guesses.width[narrowest]))

    def line(self, cut: Cut, steps: np.ndarray) -> np.ndarray:
        """Points across a cut, at which its column takes the values `steps` and the rest stay central."""
        pivot = self.problem.x.mean(0) if cut.pivot is None else cut.pivot
        return pivot + np.outer(steps - pivot[cut.column], Frame.of(self.problem.x).moves[cut.column])

    def sheet(self, cut: Cut, other: int, steps: np.ndarray) -> np.ndarray:
        """The same over a second column too: (other's steps, the cut's steps, columns)."""
        pair, pivot = [cut.column, other], self.line(cut, np.array([cut.location]))[0]
        moves = Frame.of(self.problem.x).moves[pair]
        return (
            pivot
            + (np.stack(np.meshgrid(steps, steps), -1) - pivot[pair])
            @ np.linalg.pinv(moves[:, pair], 1e-2)
            @ moves
        )

    def boundary(self, cut: Cut) -> Boundary:
        problem, j, posterior = self.problem, cut.column, cut.posterior
        slopes, at = {}, {}
        if cut.normal is not None and cut.pivot is not None:
            # A column that the others fix, as the last part of a whole, is left out.
            centred, others = problem.x - problem.x.mean(0), [j]
            for k in np.argsort(-np.abs(cut.normal)):
                if len(Frame.of(problem.x[:, [*others, k]]).basis) > len(others):
                    others.append(k)
            normal, pivot = np.zeros(len(cut.normal)), problem.to_user(cut.pivot)
            normal[others] = (
                np.linalg.lstsq(centred[:, others], centred @ cut.normal)[0] / problem.span[others]
            )
            others = sorted(others[1:])
            slopes = {problem.columns[k]: float(-normal[k] / normal[j]) for k in others}
            at = {problem.columns[k]: float(pivot[k]) for k in others}
        where: tuple[str, ...] = ()
        if cut.parent:
            parent = self.boundary(self.cuts[cut.parent[0]])
            edge = "its sloped boundary near " * bool(parent.slopes) + f"{parent.location:.4g}"
            where = (*parent.where, f"{parent.column} {'<>'[cut.parent[1]]} {edge}")
        location, low, high = problem.to_user(
            np.array([cut.location, *posterior.interval], float), j
        ).tolist()
        return Boundary(
            column=problem.columns[j],
            location=location,
            interval=(low, high),
            probability=cut.probability,
            prior_conflict=bool(posterior.prior_conflict),
            kind="kink" if posterior.kink > 0.5 else "jump",
            slopes=slopes,
            at=at,
            where=where,
        )


def search(problem: Problem, method: str | None, min_leaf: int, depth: int, seed: int) -> Model:
    """Run the default method, or one of the paper's."""
    if method in PAPER_METHODS:
        cuts, tree = search_tree(problem, method, min_leaf, depth, seed)
        return Model(problem, method, cuts, lambda: tree)
    if method not in (None, DEFAULT_METHOD):
        raise InputError(
            f"The method {method!r} is unknown. Leave it out, or use {', '.join(PAPER_METHODS)}."
        )
    model = _search_posterior(problem, seed)
    # One mistyped reading can dwarf the rest, and every prior is relative to the response's spread.
    for _ in range(3):
        if np.mean(np.abs(model.problem.y - np.median(model.problem.y))) > 0.65 * model.problem.y.std():
            break
        if (rescaled := model.problem.rescaled(model.predictor.strays())) is None:
            break
        model = _search_posterior(rescaled, seed)
    return model


def _search_posterior(problem: Problem, seed: int) -> Model:
    surfaces, doubts = Surfaces(problem, seed), None
    if len(problem.columns) == 1:
        cuts, doubts = search_along(problem)
    elif len((frame := Frame.of(problem.x)).basis) == 1:
        # Columns that move together, such as the two parts of a binary, are one axis.
        guessed = [j for j in frame.varying if j in problem.priors[:, 0]]
        cuts, doubts = search_along(problem, int((guessed or frame.varying)[0]))
    else:
        with float64():
            cuts = search_across(surfaces)
    return Model(problem, DEFAULT_METHOD, cuts, lambda: Averager(surfaces, cuts, doubts))
