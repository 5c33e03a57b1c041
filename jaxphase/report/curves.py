"""The figure of several curves: each with its transitions, and the border points that they make."""

from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes as Plot
from matplotlib.figure import Figure

from jaxphase.report.boundary import MOST_DRAWN, Scale, lettered
from jaxphase.report.look import Look
from jaxphase.report.style import BLUE, GREEN, INK, ORANGE, RED, new_figure, plain
from jaxphase.report.typeset import heading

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
    scale: Scale, response: str, traces: list[Trace], borders: list[Border], by: tuple[str, ...], look: Look
) -> Figure:
    """`by` holds the header of the diagram's horizontal axis, or nothing if there is no diagram."""
    if look.ax is not None:
        _draw_traces(look.ax, scale, response, traces, look)
        return look.ax.get_figure(root=True)
    caption = "Each curve, with a circle at the centre of each transition and a bar at its onset and end."
    across, down = (1, 1 + len(by)) if look.width < 4.5 else (1 + len(by), 1)
    with lettered(look):
        figure = new_figure(look.width, down * (1.2 + 0.6 * look.width / across))
        curves, *diagram = figure.subplots(down, across, squeeze=False).ravel()
        _draw_traces(curves, scale, response, traces, look)
        for ax in diagram:
            _draw_borders(ax, scale, borders, by[0], look)
            caption += " Then the border points, with their 90% intervals."
    figure.set_label(caption)
    return figure


def _draw_traces(curves: Plot, scale: Scale, response: str, traces: list[Trace], look: Look) -> None:
    shades = colormaps[look.colour("viridis", "gray")](np.linspace(0, 0.8, len(traces)))
    colours = [RED, BLUE, ORANGE, GREEN] if len(traces) <= 4 and not look.is_black else shades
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
    curves.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, markerscale=2.5, borderaxespad=0.2)


def _draw_borders(ax: Plot, scale: Scale, borders: list[Border], by: str, look: Look) -> None:
    for border, shape in zip(borders, cycle("os^vD")):
        place = border.by if border.by.dtype.kind in "fiu" else [plain(name, 20) for name in border.by]
        mark = {"fmt": shape, "ms": 4, "color": look.colour(None), "label": plain(border.name)}
        ax.errorbar(place, border.location, border.error, **mark)
    scale.apply(ax.yaxis)
    ax.set_xlabel(plain(heading(by)))
    if borders:
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.2)
