"""Phase boundaries, how sure they are, and what to make next, from few experiments."""

from jaxphase.errors import InputError
from jaxphase.version import __version__

# Loaded on first use, so that `jaxphase --help` does not wait for JAX.
lazy from jaxphase.workflows.equilibrium import equilibrium
lazy from jaxphase.workflows.find_boundary import find_boundary
lazy from jaxphase.workflows.fit_boundaries import fit_boundaries
lazy from jaxphase.workflows.label_regions import label_regions
lazy from jaxphase.workflows.map_phases import map_phases
lazy from jaxphase.workflows.simulate import simulate

__all__ = [
    "InputError",
    "__version__",
    "equilibrium",
    "find_boundary",
    "fit_boundaries",
    "label_regions",
    "map_phases",
    "simulate",
]
