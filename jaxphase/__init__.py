"""Phase boundaries, how sure they are, and what to make next, from few experiments."""

from importlib import import_module
from typing import Any

from jaxphase.errors import InputError

__version__ = "0.1.0"

# Loaded on first use, so that `jaxphase --help` does not wait for JAX.
_HOMES = {
    "map_phases": "jaxphase.workflows.map_phases",
    "simulate": "jaxphase.workflows.simulate",
    "find_boundary": "jaxphase.workflows.find_boundary",
    "fit_boundaries": "jaxphase.workflows.fit_boundaries",
    "equilibrium": "jaxphase.workflows.equilibrium",
    "label_regions": "jaxphase.workflows.label_regions",
}

__all__ = ["InputError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxphase' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
