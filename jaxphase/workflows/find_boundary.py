"""Where a property jumps or kinks along one axis, from two arrays."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxphase.boundary.from_samples import Inputs, Method, model_property, split_curves
from jaxphase.boundary.proposals import check_goal
from jaxphase.errors import InputError
from jaxphase.geometry.space import Space
from jaxphase.results.boundary_fit import BoundaryFit
from jaxphase.samples.candidates import Campaign
from jaxphase.samples.limits import Constraints
from jaxphase.samples.options import MAX_BATCH, check_count
from jaxphase.samples.record import Samples
from jaxphase.workflows.curves import fit_curves


def find_boundary(
    x: ArrayLike,
    y: ArrayLike,
    bounds: tuple[float, float] | None = None,
    prior: ArrayLike | None = None,
    method: str | None = None,
    *,
    goal: str = "boundary",
    batch: int = 5,
    log: bool | None = None,
    min_leaf: int = 5,
    depth: int = 3,
    seed: int = 0,
) -> BoundaryFit:
    """Locate the boundaries of `y` along `x`. Both are 1-D, in any units and any order.

    If `x` sweeps up and then down, each run is a curve of its own.

    `bounds` is the range in which to look, by default that of `x`. `prior` is a guess, (centre, standard
    deviation), or a list of them. A NaN in `y` marks a candidate. `method` is `mle`, `prior`, `map_fixed` or
    `map_adaptive` for MP-TCGPR, whose tree `min_leaf` and `depth` shape; leave it out for the posterior.
    `log` sets the scale of `x`. Left out, it is logarithmic if `x` spans decades and `bounds` exclude zero.
    """
    along, response = _vector("x", x), _vector("y", y)
    if len(along) != len(response):
        raise InputError(f"x has {len(along)} values and y has {len(response)}. Give one y for each x.")
    if (bad := ~(np.abs(along) < 1e100) | np.isinf(response)).any():
        row = bad.argmax()
        raise InputError(f"Position {row} has x = {along[row]} and y = {response[row]}. Give finite numbers.")
    check_count("batch", batch, 0, MAX_BATCH)
    check_goal(goal)
    if np.isnan(response).all():
        raise InputError("There are too few measured values of y. Measure at least 4.")
    ends = np.array([along.min(initial=np.inf), along.max(initial=-np.inf)])
    if bounds is not None:
        seen, ends = ends, _vector("bounds", bounds)
        if len(ends) != 2 or not -np.inf < ends[0] < ends[1] < np.inf:
            raise InputError(f"bounds={bounds} is not a range. Give (low, high).")
        slack = 1e-6 * (ends[1] - ends[0])
        if seen[0] < ends[0] - slack or seen[1] > ends[1] + slack:
            raise InputError(f"x runs from {seen[0]:g} to {seen[1]:g}, outside bounds={bounds}. Widen them.")
    guesses = _numbers("prior", () if prior is None else prior)
    if guesses.size and guesses.shape[-1:] != (2,):
        raise InputError(f"prior={prior!r} is not a guess. Give (centre, standard deviation).")
    pairs = guesses.reshape(-1, 2).tolist()

    is_linear = log is False or (log is None and bounds is not None and bool(ends[0] <= 0))
    samples = Samples.of(Space((), ("x",)), along.clip(*ends)[:, None], properties={"y": response})
    campaign = Campaign.of(
        samples, None, Constraints({"x": ends}, log="x" if log else None, linear="x" if is_linear else None)
    )
    inputs = Inputs(campaign.samples.axes, ("x",))
    samples, search = campaign.samples, Method(method, min_leaf, depth, seed)
    return fit_curves(
        split_curves(samples, inputs, search),
        partial(model_property, samples, inputs, ends[:, None], {0: pairs}, search, "bounds"),
        samples=samples,
        _list_candidates=partial(campaign.candidates, batch, section=True),
        settings={"goal": goal, "batch": batch, "prior": pairs, "bounds": ends.tolist()},
        seed=seed,
    )


def _numbers(name: str, values: ArrayLike) -> np.ndarray:
    try:
        if isinstance(values, pd.Series):
            return values.to_numpy(float, na_value=np.nan)
        return np.asarray(values, float)
    except (TypeError, ValueError) as fault:
        raise InputError(f"{name} must hold numbers only ({fault}).") from None


def _vector(name: str, values: ArrayLike) -> np.ndarray:
    array = _numbers(name, values)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(
            f"{name} has the shape {array.shape}. Give a 1-D array, or a table to fit_boundaries."
        )
    return array.ravel()
