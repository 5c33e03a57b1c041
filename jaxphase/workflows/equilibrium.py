"""A phase diagram and its chemical potentials, calculated from a database."""

import os
from collections.abc import Sequence

from jaxphase.calphad.diagram import calculate_diagram
from jaxphase.calphad.predictions import Query
from jaxphase.results.calculated_diagram import CalculatedDiagram
from jaxphase.samples.limits import Constraints
from jaxphase.samples.options import Names, Progress, Settings
from jaxphase.workflows.guard import guarded


@guarded
def equilibrium(
    database: str | os.PathLike,
    components: Names,
    temperature: float | str | Sequence[float],
    *,
    step: Settings = None,
    ranges: Settings = None,
    fixed: Settings = None,
    include: Names = None,
    exclude: Names = None,
    restore: Names = None,
    workers: int | None = None,
    progress: Progress = None,
) -> CalculatedDiagram:
    """The stable phases and chemical potentials on a grid of mole fractions, at one atmosphere.

    `temperature` is in K: one value, or `"LOW:HIGH:STEP"` or a tuple of those. The other keywords are the
    flags of `jaxphase equilibrium`.
    """
    query = Query(database, temperature, include, exclude, restore, progress)  # type: ignore[arg-type]
    found = calculate_diagram(query, components, fixed, Constraints(ranges, step), workers)
    settings = {
        "database": database,
        "components": found.samples.axes.space.components,
        "temperature": temperature,
    }
    return CalculatedDiagram(
        found, settings | {"step": step, "ranges": ranges, "fixed": found.fixed, **query.phases}
    )
