"""The main jobs on simulated data: a section from tie-lines, a map from labels, and a property boundary."""

from typing import cast

from jaxphase.data import example
from jaxphase.results.demo import LAB_TABLE, PROPERTY_TABLE, TIE_LINE_TABLE, Demo
from jaxphase.results.phase_map import PhaseMap
from jaxphase.workflows.fit_boundaries import fit_boundaries
from jaxphase.workflows.map_phases import map_phases


def demo(seed: int = 0) -> Demo:
    return Demo(
        cast(PhaseMap, map_phases(example(TIE_LINE_TABLE), seed=seed)),
        cast(PhaseMap, map_phases(example(LAB_TABLE), seed=seed)),
        fit_boundaries(example(PROPERTY_TABLE), "Pd", "mag", seed=seed),
    )
