"""Figures of a labelled grid."""

import numpy as np
from matplotlib.figure import Figure

from jaxphase.geometry.sections import cut
from jaxphase.report.diagram import draw_fields, draw_values
from jaxphase.results.base import count
from jaxphase.workflows.label_regions import Labelled


def figures(result: Labelled) -> dict[str, Figure]:
    axes, points = result.axes, result.points
    sections = cut(axes.space, points)
    overview = result.overview
    counts = overview["phase_count"].fillna(0) if "phase_count" in overview else np.zeros(len(overview))
    names = [f"{i} ({count(int(n), 'phase')})" if n else str(i) for i, n in enumerate(counts, 1)]
    index = result.regions["region"].to_numpy() - 1
    drawn = {"regions": draw_fields(axes, points, index, names, sections=sections)}
    drawn["regions"].set_label("The regions, found without reading any phase.")
    for number, channel in enumerate(result.channels, 1):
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
    if result.channels:
        union = np.any([channel.boundary for channel in result.channels], 0)
        drawn["union"] = draw_fields(axes, points, np.where(union, 0, -1), ["boundary"], sections=sections)
        drawn["union"].set_label(f"The union of the boundary sets, at percentile {result.percentile:g}.")
    return drawn
