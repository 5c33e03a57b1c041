"""The figure of a property's boundaries: data, fit and band, and the prior and posterior of the location."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes as Plot
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from jaxphase.report.panels import set_scale
from jaxphase.report.style import BLUE, GREEN, GREY, INK, RED, new_figure, plain
from jaxphase.samples.axes import Axes

MOST_DRAWN = 10_000  # readings; more would only make the file large
_NEXT: dict[str, Any] = {
    "marker": "^",
    "color": GREEN,
    "edgecolors": "white",
    "linewidths": 0.5,
    "s": 55,
    "label": "next",
    "zorder": 5,
}


class Scale(NamedTuple):
    """One column of a table, as an axis of a plot."""

    axes: Axes
    position: int
    title: str

    def apply(self, axis: Axis) -> None:
        set_scale(axis, self.axes, self.position)
        axis.set_label_text(plain(self.title))


class Location(NamedTuple):
    median: float
    interval: tuple[float, float]
    ends: tuple[float, ...]  # the onset and the end, if it has a width
    mass: np.ndarray  # between the profile's `edges`
    is_likely: bool


class Profile(NamedTuple):
    """A property along one column, in the user's units. The strongest of the `locations` is first."""

    scale: Scale
    response: str
    line: np.ndarray
    fit: pd.DataFrame  # `predicted`, `lower` and `upper` along the line
    place: np.ndarray  # of each reading
    y: np.ndarray
    stray: np.ndarray
    proposed: np.ndarray
    edges: np.ndarray
    limits: tuple[float, ...]
    prior: np.ndarray | None
    locations: list[Location]
    has_posterior: bool


class Plan(NamedTuple):
    """Two columns from above: the readings, and over a `grid` each boundary's chance of lying below."""

    scales: list[Scale]
    points: np.ndarray
    proposed: np.ndarray
    grid: list[np.ndarray]
    shares: list[np.ndarray]


def draw_boundaries(profile: Profile, plan: Plan | None) -> Figure:
    if plan is None:
        figure = new_figure(6.4, 5.2)
        curve, belief = figure.subplots(2, 1, sharex=True, height_ratios=(3, 1.2))
        caption = "The measurements, the fit and its 90% band; below, where the boundary is believed to be."
    else:
        figure = new_figure(10.5, 5.0)
        panels = figure.subplot_mosaic("mc;mb", height_ratios=(3, 1.2), width_ratios=(1.1, 1))
        curve, belief = panels["c"], panels["b"]
        belief.sharex(curve)
        _draw_plan(panels["m"], plan, profile)
        caption = (
            "Left: the measurements, with each boundary and its 90% band. Right: the fit on a line across "
            "the strongest boundary, with the other columns held, and where that boundary is believed to be."
        )
    profile.scale.apply(belief.xaxis)
    _draw_curve(curve, profile, several=plan is not None)
    _draw_locations(belief, profile)
    figure.set_label(caption)
    return figure


def _draw_curve(ax: Plot, profile: Profile, several: bool) -> None:
    fit, place, y, stray = profile.fit, profile.place, profile.y, profile.stray
    ax.fill_between(profile.line, fit["lower"], fit["upper"], color=BLUE, alpha=0.2, lw=0, label="90% band")
    ax.plot(profile.line, fit["predicted"], color=BLUE, label="fit")
    look: dict[str, Any] = (
        {"color": GREY, "label": "measured, projected", "zorder": 1.5}
        if several
        else {"color": INK, "label": "measured", "zorder": 3}
    )
    shown = np.flatnonzero(~stray)[:: 1 + len(y) // MOST_DRAWN]
    # Dense readings would hide the fit.
    dense: dict[str, Any] = {"s": 5, "color": GREY, "zorder": 1.5} if len(y) >= 300 else {"s": 18}
    ax.scatter(place[shown], y[shown], lw=0, **look | dense)
    if stray.any():
        ax.scatter(place[stray], y[stray], s=30, marker="x", color=INK, lw=1, label="stray", zorder=3)
    for number, found in enumerate(profile.locations):
        if found.is_likely:
            ax.axvspan(*found.interval, color=RED, alpha=0.12, lw=0)
            ax.axvline(found.median, color=RED, lw=1, label=None if number else "boundary")
    ends = [end for found in profile.locations if found.is_likely for end in found.ends]
    for number, end in enumerate(ends):
        ax.axvline(end, color=RED, lw=0.8, ls=":", label=None if number else "onset, end")
    if not several and len(profile.proposed):
        ax.scatter(
            profile.proposed,
            np.full(len(profile.proposed), 0.025),
            transform=ax.get_xaxis_transform(),
            **_NEXT,
        )
    reach, (low, high) = np.ptp(y) or 1, ax.get_ylim()
    ax.set_ylim(max(low, y.min() - 0.5 * reach) - 0.04 * reach, min(high, y.max() + 0.5 * reach))
    ax.set_ylabel(plain(profile.response))
    ax.tick_params(which="both", labelbottom=False)
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=3 if several else 4 if ends and stray.any() else 6,
        borderaxespad=0.2,
        columnspacing=1.2,
        handletextpad=0.5,
    )


def _draw_locations(ax: Plot, profile: Profile) -> None:
    """Each density is scaled to its own peak, since a posterior can be far taller than its prior."""
    edges, prior = profile.edges, profile.prior
    if prior is not None:
        ax.plot((edges[:-1] + edges[1:]) / 2, prior / prior.max(), color=GREY, ls="--", label="prior")
    for number, found in enumerate(profile.locations):
        label = "posterior" + ", if it exists" * (not found.is_likely) if profile.has_posterior else "gap"
        ax.stairs(
            found.mass / found.mass.max(),
            edges,
            color=RED,
            fill=True,
            alpha=0.6,
            label=None if number else label,
        )
    ax.set(ylabel="location", yticks=[], ylim=(0, 1.4), xlim=profile.limits)
    ax.legend(loc="upper right", ncols=2, borderaxespad=0.1)


def _draw_plan(ax: Plot, plan: Plan, profile: Profile) -> None:
    for scale, axis in zip(plan.scales, (ax.xaxis, ax.yaxis), strict=True):
        scale.apply(axis)
    dots = ax.scatter(*plan.points.T, c=profile.y, s=30 if len(profile.y) < 300 else 9, lw=0, cmap="cividis")
    ax.figure.colorbar(dots, ax=ax, label=plain(profile.response))
    for share in plan.shares:
        ax.contourf(*plan.grid, share, levels=[0.05, 0.95], colors=[RED], alpha=0.18, zorder=0)
        ax.contour(*plan.grid, share, levels=[0.5], colors=[RED], linewidths=1.2)
    if len(plan.proposed):
        ax.scatter(*plan.proposed.T, **_NEXT)
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.2)
    ax.use_sticky_edges = False
    ax.margins(0.03)
