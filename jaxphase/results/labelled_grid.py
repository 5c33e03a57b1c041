"""The result of `label_regions`."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.geometry.sections import MOST_SLICES, cut
from jaxphase.labelling.segment import Channel
from jaxphase.results.base import Drawing, Result, count, reading_tables
from jaxphase.samples.record import Samples
lazy from jaxphase.report.diagram import draw_fields, draw_values
lazy from jaxphase.report.scene import Diagram, Readout
lazy from jaxphase.report.sheets import from_labels


@dataclass(frozen=True, repr=False, eq=False)
class LabelledGrid(Result):
    """A labelled grid. `regions` holds the input rows, in order, with `region` and `phase_count`."""

    title = "Regions from chemical potentials"

    regions: pd.DataFrame
    samples: Samples
    channels: tuple[Channel, ...]  # of the method `sobel`
    percentile: float | None
    notes: tuple[str, ...]
    settings: dict[str, Any]

    @property
    def overview(self) -> pd.DataFrame:
        """Each region's number of phases, size and centre."""
        region = self.regions["region"].to_numpy()
        centres = pd.DataFrame(self.samples.points).groupby(region).mean().to_numpy()
        groups = self.regions.groupby("region")
        table = groups[["phase_count"] if "phase_count" in self.regions else []].first().reset_index()
        table["points"] = groups.size().to_numpy()
        return table.join(self.samples.axes.frame(centres).round(3).add_prefix("mean "))

    def lines(self) -> list[str]:
        regions = count(self.regions["region"].nunique(), "region")
        found = f"{regions} in {count(len(self.samples.points), 'point')}"
        if self.percentile is not None:
            found += f", from {count(len(self.channels), 'channel')} at percentile {self.percentile:g}"
        lines = [f"{found}.", *self.notes]
        if "phase_count" in self.regions and self.regions["phase_count"].isna().any():
            lines.append(
                "Phase counts are blank where tie-lines can leave the section, as they cannot be told."
            )
        return lines + self.samples.reading.lines(self.samples.axes)

    def summary(self) -> dict[str, Any]:
        overview = self.overview.astype(object)
        return {
            "points": len(self.samples.points),
            "regions": overview.where(overview.notna(), None).to_dict("records"),
            "percentile": self.percentile,
            "channels": [channel.name for channel in self.channels],
            "reading": self.samples.reading.summary(self.samples.axes),
            "notes": self.notes,
            "settings": self.settings,
            "seed": None,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"regions": self.regions}

    def shown(self) -> dict[str, pd.DataFrame]:
        return {"Regions": self.overview} | reading_tables(self.samples)

    def diagram(self) -> Diagram:
        return self._diagram

    @cached_property
    def _diagram(self) -> Diagram:
        axes, points, overview = self.samples.axes, self.samples.points, self.overview
        found = overview["phase_count"].fillna(0) if "phase_count" in overview else np.zeros(len(overview))
        counts = [int(n) for n in found]
        names = [f"{i} ({count(n, 'phase')})" if n else str(i) for i, n in enumerate(counts, 1)]
        index = self.regions["region"].to_numpy() - 1
        return Diagram(
            axes,
            cut(axes.space, points, MOST_SLICES),
            lambda section: from_labels(axes, section, index, names, counts),
            Readout(points, names, index),
            caption="The regions, found without reading any phase.",
            counts={name: n for name, n in zip(names, counts, strict=True) if n},
        )

    def _boundary_set(self, inside: np.ndarray, caption: str) -> Diagram:
        axes, points, index = self.samples.axes, self.samples.points, np.where(inside, 0, -1)
        build = partial(from_labels, axes, field=index, names=["boundary"])
        readout = Readout(points, ["boundary"], index)
        return Diagram(axes, self._diagram.sections, build, readout, caption=caption, counts={})

    def figures(self) -> dict[str, Drawing]:
        drawn: dict[str, Drawing] = {"regions": partial(draw_fields, self._diagram)}
        for number, channel in enumerate(self.channels, 1):
            low, high = np.quantile(channel.values, [0.02, 0.98])
            caption = f"Channel {channel.name}. Lines enclose its boundary set."
            own = self._boundary_set(channel.boundary, caption)
            drawn[f"channel-{number}"] = partial(draw_values, own, channel.values, channel.name, (low, high))
        if self.channels:
            union = np.any([channel.boundary for channel in self.channels], 0)
            caption = f"The union of the boundary sets, at percentile {self.percentile:g}."
            drawn["union"] = partial(draw_fields, self._boundary_set(union, caption))
        return drawn
