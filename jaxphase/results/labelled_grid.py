"""The result of `label_regions`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from jaxphase.geometry.sections import cut
from jaxphase.labelling.segment import Channel
from jaxphase.results.base import Result, count, reading_tables
from jaxphase.samples.record import Samples
lazy from jaxphase.report.diagram import draw_fields, draw_values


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

    def figures(self) -> dict[str, Figure]:
        axes, points = self.samples.axes, self.samples.points
        sections = cut(axes.space, points)
        overview = self.overview
        counts = overview["phase_count"].fillna(0) if "phase_count" in overview else np.zeros(len(overview))
        names = [f"{i} ({count(int(n), 'phase')})" if n else str(i) for i, n in enumerate(counts, 1)]
        index = self.regions["region"].to_numpy() - 1
        drawn = {"regions": draw_fields(axes, points, index, names, sections=sections)}
        drawn["regions"].set_label("The regions, found without reading any phase.")
        for number, channel in enumerate(self.channels, 1):
            low, high = np.quantile(channel.values, [0.02, 0.98])
            drawn[f"channel-{number}"] = figure = draw_values(
                axes,
                points,
                channel.values,
                channel.name,
                limits=(low, high),
                index=channel.boundary.astype(int),
                sections=sections,
            )
            figure.set_label(f"Channel {channel.name}. Lines enclose its boundary set.")
        if self.channels:
            union = np.any([channel.boundary for channel in self.channels], 0)
            drawn["union"] = draw_fields(
                axes, points, np.where(union, 0, -1), ["boundary"], sections=sections
            )
            drawn["union"].set_label(f"The union of the boundary sets, at percentile {self.percentile:g}.")
        return drawn
