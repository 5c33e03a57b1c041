"""Label the fields of a calculated grid from its chemical potentials alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.errors import InputError
from jaxphase.labelling import regions_from_derivatives, regions_from_potentials, sobel_regions
from jaxphase.results.base import Result, count
from jaxphase.runtime.precision import float64
from jaxphase.tables import Axes, Source, read_table
from jaxphase.tables.columns import Names
from jaxphase.workflows.activities import Landscape, derivative_channels, read_landscape

METHODS = ("rank", "sobel")


@dataclass(frozen=True)
class Channel:
    """One derivative at each point, its Sobel gradient, and whether the point is in its boundary set."""

    name: str
    values: np.ndarray
    gradient: np.ndarray
    boundary: np.ndarray


@dataclass(frozen=True, repr=False, eq=False)
class Labelled(Result):
    """A labelled grid. `regions` holds the input rows, in order, with `region` and `phase_count`."""

    title = "Regions from chemical potentials"
    drawing = "regions"

    regions: pd.DataFrame
    axes: Axes
    points: np.ndarray
    channels: tuple[Channel, ...]  # of the method `sobel`
    percentile: float | None
    notes: tuple[str, ...]
    settings: dict[str, Any]

    @property
    def overview(self) -> pd.DataFrame:
        """Each region's number of phases, size and centre."""
        region = self.regions["region"].to_numpy()
        centres = pd.DataFrame(self.points).groupby(region).mean().to_numpy()
        groups = self.regions.groupby("region")
        table = groups[["phase_count"] if "phase_count" in self.regions else []].first().reset_index()
        table["points"] = groups.size().to_numpy()
        return table.join(self.axes.frame(centres).round(3).add_prefix("mean "))

    def lines(self) -> list[str]:
        found = f"{count(self.regions['region'].nunique(), 'region')} in {count(len(self.points), 'point')}"
        if self.percentile is not None:
            found += f", from {count(len(self.channels), 'channel')} at percentile {self.percentile:g}"
        lines = [f"{found}.", *self.notes]
        if "phase_count" in self.regions and self.regions["phase_count"].isna().any():
            lines.append(
                "Phase counts are blank where tie-lines can leave the section, as they cannot be told."
            )
        return lines

    def summary(self) -> dict[str, Any]:
        overview = self.overview.astype(object)
        return {
            "points": len(self.points),
            "regions": overview.where(overview.notna(), None).to_dict("records"),
            "percentile": self.percentile,
            "channels": [channel.name for channel in self.channels],
            "notes": self.notes,
            "settings": self.settings,
            "seed": None,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"regions": self.regions}

    def shown(self) -> dict[str, pd.DataFrame]:
        return {"Regions": self.overview}


def label_regions(
    grid: Source,
    *,
    temperature: float | str | None = None,
    method: str | None = None,
    components: Names = None,
    percentile: float | None = None,
) -> Labelled:
    """Split a regular grid of chemical potentials, activities or their derivatives into phase fields.

    The keywords are the flags of `jaxphase label`. A column of phases is carried along, never read.
    """
    method = (method or METHODS[0]).lower()
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. Use sobel, or leave --method out for the default.")
    if percentile is not None and (method != "sobel" or not 0 < percentile < 100):
        raise InputError("--percentile is a number between 0 and 100, and needs --method sobel.")
    table = read_table(grid, "the grid")
    land = read_landscape(table, components, temperature)
    settings = {"grid": table.path, "method": method, "temperature": temperature, "percentile": percentile}
    channels: tuple[Channel, ...] = ()
    with float64():
        if method == "sobel":
            region, channels, percentile = _by_edges(land, percentile)
            added = {"region": _numbered(region, np.zeros(len(region), int))}
        else:
            added = _by_rank(land)
    rows = table.typed().drop(columns=[c for c in table.columns if c.lower() in ("region", "phase_count")])
    rows = rows.assign(**{name: values[land.site_of_row] for name, values in added.items()})
    return Labelled(rows, land.axes, land.row_points, channels, percentile, land.notes, settings)


def _by_rank(land: Landscape) -> dict[str, Any]:
    if land.potentials is not None:
        found = regions_from_potentials(
            land.grid, land.potentials, land.fractions, land.temperature, land.noise
        )
    else:
        found = regions_from_derivatives(land.grid, land.jacobian(), land.fractions)
    if not found.counts.any():
        raise land.table.error("too few neighbouring points have values. Export a full, regular grid.")
    votes = np.zeros((found.region.max() + 1, found.counts.max() + 1), int)
    np.add.at(votes, (found.region, found.counts), found.counts > 0)
    counts = votes.argmax(1)[found.region]
    # On a section of a larger system, tie-lines leave the plane, and the rank does not fix the count.
    elements = np.zeros(len(votes), int)
    np.maximum.at(elements, found.region, (land.fractions > 0).sum(1))
    unknown = (counts == 0) | (elements[found.region] > land.grid.dimension + 1)
    return {"region": _numbered(found.region, counts), "phase_count": pd.arrays.IntegerArray(counts, unknown)}


def _by_edges(land: Landscape, percentile: float | None) -> tuple[np.ndarray, tuple[Channel, ...], float]:
    names, images = derivative_channels(land)
    sites = tuple(land.grid.sites.T)
    edges = sobel_regions(images, land.grid.mask, percentile)
    layers = zip(names, images, edges.gradients, edges.boundaries, strict=True)
    channels = tuple(Channel(name, *(im[sites][land.site_of_row] for im in own)) for name, *own in layers)
    return edges.region[sites], channels, edges.percentile


def _numbered(region: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Regions numbered from 1: fewest phases first, then largest."""
    _, first, index, sizes = np.unique(region, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, -sizes, counts[first])))[index] + 1
