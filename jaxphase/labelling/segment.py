"""The regions of the sample record, by either method."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.errors import InputError
from jaxphase.labelling.channels import derivative_channels
from jaxphase.labelling.potential_grid import PotentialGrid, on_grid
from jaxphase.labelling.regions import regions_from_derivatives, regions_from_potentials
from jaxphase.labelling.sobel import sobel_regions
from jaxphase.runtime.precision import float64
from jaxphase.samples.record import Samples

METHODS = ("rank", "sobel")


@dataclass(frozen=True)
class Channel:
    """One derivative at each point, its Sobel gradient, and whether the point is in its boundary set."""

    name: str
    values: np.ndarray
    gradient: np.ndarray
    boundary: np.ndarray


@dataclass(frozen=True)
class Regions:
    columns: dict[str, Any]  # each sample's `region`, and from the default method its `phase_count`
    notes: tuple[str, ...]
    channels: tuple[Channel, ...] = ()  # of the method `sobel`
    percentile: float | None = None


def check_method(method: str | None, percentile: float | None) -> str:
    """The method's name."""
    name = str(method or METHODS[0]).lower()
    if name not in METHODS:
        raise InputError(f"There is no method {method!r}. Use sobel, or leave --method out for the default.")
    if percentile is not None and (
        name != "sobel" or not isinstance(percentile, int | float) or not 0 < percentile < 100
    ):
        raise InputError("--percentile is a number between 0 and 100, and needs --method sobel.")
    return name


def segment(
    samples: Samples, method: str, temperature: float | str | None, percentile: float | None
) -> Regions:
    """Split samples on a regular grid into fields, from their potentials alone."""
    source = on_grid(samples, temperature)
    channels: tuple[Channel, ...] = ()
    with float64():
        if method == "sobel":
            region, channels, percentile = _by_edges(source, percentile)
            found = {"region": _numbered(region, np.zeros(len(region), int))}
        else:
            found = _by_rank(source)
    return Regions(
        {name: own[source.site_of_row] for name, own in found.items()}, source.notes, channels, percentile
    )


def _by_rank(source: PotentialGrid) -> dict[str, Any]:
    if source.potentials is not None:
        found = regions_from_potentials(
            source.grid, source.potentials, source.fractions, source.temperature, source.noise
        )
    else:
        found = regions_from_derivatives(source.grid, source.jacobian(), source.fractions)
    if not found.counts.any():
        raise source.samples.error("too few neighbouring points have values. Export a full, regular grid.")
    votes = np.zeros((found.region.max() + 1, found.counts.max() + 1), int)
    np.add.at(votes, (found.region, found.counts), found.counts > 0)
    counts = votes.argmax(1)[found.region]
    # On a section of a larger system, tie-lines leave the plane, and the rank does not fix the count.
    elements = np.zeros(len(votes), int)
    np.maximum.at(elements, found.region, (source.fractions > 0).sum(1))
    unknown = (counts == 0) | (elements[found.region] > source.grid.dimension + 1)
    return {"region": _numbered(found.region, counts), "phase_count": pd.arrays.IntegerArray(counts, unknown)}


def _by_edges(
    source: PotentialGrid, percentile: float | None
) -> tuple[np.ndarray, tuple[Channel, ...], float]:
    names, images = derivative_channels(source)
    sites = tuple(source.grid.sites.T)
    edges = sobel_regions(images, source.grid.mask, percentile)
    layers = zip(names, images, edges.gradients, edges.boundaries, strict=True)
    channels = tuple(Channel(name, *(im[sites][source.site_of_row] for im in own)) for name, *own in layers)
    return edges.region[sites], channels, edges.percentile


def _numbered(region: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Regions numbered from 1: fewest phases first, then largest."""
    _, first, index, sizes = np.unique(region, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, -sizes, counts[first])))[index] + 1
