"""The figure of several curves: each with its transitions, and the border points that they make."""

from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from jaxphase.report.boundary import MOST_DRAWN, Scale
from jaxphase.report.style import BLUE, GREEN, INK, ORANGE, RED, new_figure, plain

MOST_NAMED = 10  # curves in the legend


class Trace(NamedTuple):
    name: str
    x: np.ndarray
    y: np.ndarray
    transitions: list[tuple[float, float, float]]  # onset, centre and end


class Border(NamedTuple):
    """The points between two fields."""

    name: str
    by: np.ndarray
    location: np.ndarray
    error: np.ndarray  # half the 90% interval


def draw_curves(
    scale: Scale, response: str, traces: list[Trace], borders: list[Border], by: tuple[str, ...]
) -> Figure:
    """`by` holds the header of the diagram's horizontal axis, or nothing if there is no diagram."""
    figure = new_figure(10.5 if by else 6.4, 4.8)
    curves, *diagram = figure.subplots(1, 1 + len(by), squeeze=False)[0]
    shades = colormaps["viridis"](np.linspace(0, 0.9, len(traces)))
    colours = [RED, BLUE, ORANGE, GREEN] if len(traces) <= 4 else shades
    for number, (trace, colour) in enumerate(zip(traces, colours, strict=False)):
        order = np.argsort(trace.x)
        x, y, few = trace.x[order], trace.y[order], np.s_[:: 1 + len(order) * len(traces) // MOST_DRAWN]
        is_named = number % (1 + (len(traces) - 1) // MOST_NAMED) == 0
        label = plain(trace.name, 30) if is_named else None
        curves.plot(x[few], y[few], ".", ms=5 if len(x) < 60 else 2, color=colour, label=label)
        for places in trace.transitions:
            heights = np.interp(places, x, y)
            curves.plot(places[::2], heights[::2], "|", ms=9, color=INK)
            curves.plot(places[1], heights[1], "o", ms=6, mfc=colour, mec=INK)
    scale.apply(curves.xaxis)
    curves.set_ylabel(plain(response))
    curves.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, markerscale=2.5, borderaxespad=0.2)
    caption = "Each curve, with a circle at the centre of each transition and a bar at its onset and end."
    for ax in diagram:
        for border in borders:
            place = border.by if border.by.dtype.kind in "fiu" else [plain(name, 20) for name in border.by]
            ax.errorbar(place, border.location, border.error, fmt="o", ms=4, label=plain(border.name))
        scale.apply(ax.yaxis)
        ax.set_xlabel(plain(by[0]))
        if borders:
            ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0.2)
        caption += " Right: the border points, with their 90% intervals."
    figure.set_label(caption)
    return figure
