"""A whole diagram from a database, as a sample record."""

from dataclasses import dataclass

import numpy as np

from jaxphase.calphad.database import read_database
from jaxphase.calphad.points import equilibrate
from jaxphase.calphad.predictions import Query
from jaxphase.calphad.selection import System, select_system
from jaxphase.errors import InputError
from jaxphase.geometry.space import Space
from jaxphase.samples import units
from jaxphase.samples.axes import MAX_COMPONENTS, Axes
from jaxphase.samples.grid import build_grid
from jaxphase.samples.limits import Constraints, Limits
from jaxphase.samples.options import Names, Settings, assignments, check_count, kelvin_range, split_names
from jaxphase.samples.record import Potentials, Samples


@dataclass(frozen=True)
class Calculation:
    """The `samples` are the grid's points, over the elements and then T, with labels and potentials."""

    samples: Samples
    system: System
    fixed: dict[str, float]
    recomputed: int


def calculate_diagram(
    query: Query, components: Names, fixed: Settings, constraints: Constraints, workers: int | None = None
) -> Calculation:
    """Equilibrium on a grid of mole fractions and of the temperatures that the query gives."""
    amounts = {name.capitalize(): _fraction(name, text) for name, text in assignments(fixed, "--fixed")}
    elements = [name.capitalize() for name in split_names(components) if name.upper() != "VA"]
    if len(set(elements)) < len(elements):
        raise InputError(f"--components {','.join(elements)} names an element twice. Name each once.")
    elements += [name for name in amounts if name not in elements]
    if len(elements) - len(amounts) < 2 or len(elements) > MAX_COMPONENTS:
        raise InputError(
            f"A diagram needs at least two elements that are not fixed, and at most {MAX_COMPONENTS} in all. "
            "Name them as in --components Au,Ag,Ge."
        )
    if sum(amounts.values()) >= 1:
        raise InputError(
            "The --fixed amounts leave nothing for the other elements. Make them sum to less than 1."
        )
    if workers is not None:
        check_count("workers", workers, 1, 4096)

    space, count = Space(tuple(elements), ("T",), "T"), len(elements)
    axes, (low, high, heating) = Axes.of(space), kelvin_range(query.temperature)
    limits = Limits.read(axes, constraints.range, constraints.step)
    held = {elements.index(name): (amount, amount) for name, amount in amounts.items()} | {count: (low, high)}
    limits = Limits(limits.ranges | held, limits.steps | ({count: heating} if heating else {}))
    points = build_grid(axes, np.empty((0, count + 1)), limits)
    points = points[
        np.lexsort([*(points[:, i] for i in reversed([1] if count == 2 else range(count))), points[:, -1]])
    ]

    system = select_system(read_database(query.path), elements, **query.phases)
    found = equilibrate(system, points[:, :-1], points[:, -1], progress=query.progress, workers=workers)
    potentials = Potentials(found.potentials, True, np.zeros_like(found.potentials), {})
    return Calculation(
        Samples.of(space, points, found.labels.tolist(), potentials=potentials, phases=found.phases),
        system,
        amounts,
        found.recomputed,
    )


def _fraction(name: str, text: str) -> float:
    try:
        value, unit = units.quantity(text)
        amount = units.convert(value, unit or "fraction", "at fraction")
    except ValueError:
        amount = -1
    if not 0 <= amount < 1:
        raise InputError(
            f"--fixed {name}={text} is not a mole fraction. Write it as {name}=0.02 or {name}=2%."
        )
    return amount
