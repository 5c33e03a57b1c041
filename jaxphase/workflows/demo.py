"""Both jobs on shipped data: a map of Ag-Au-Ge, and a boundary in a simulated property."""

from jaxphase.data import example
from jaxphase.results.demo import LAB_TABLE, PROPERTY_TABLE, Demo
from jaxphase.workflows.fit_boundaries import fit_boundaries
from jaxphase.workflows.map_phases import map_phases


def demo(seed: int = 0) -> Demo:
    return Demo(
        map_phases(example(LAB_TABLE), seed=seed),
        fit_boundaries(example(PROPERTY_TABLE), "Pd", "mag", seed=seed),
    )
