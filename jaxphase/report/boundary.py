"""The figure of a property's boundaries: data, fit and band, and the prior and posterior of the location."""

from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes as Plot
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from jaxphase.report.look import Look
from jaxphase.report.panels import set_scale
from jaxphase.report.style import BLUE, GREEN, GREY, INK, RED, new_figure, plain
from jaxphase.report.typeset import heading
from jaxphase.samples.axes import Axes

MOST_DRAWN = 10_000  # readings; more would only make the file large
_NEXT: dict[str, Any] = {
    "marker": "^",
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
        # A header may leave its unit to the cells, or to the other columns.
        is_bare = self.title == self.axes.space.names[self.position] and self.axes.units[self.position]
        axis.set_label_text(plain(heading(self.axes.title(self.position) if is_bare else self.title)))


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


def lettered(look: Look) -> Any:
    """A scope in which new text has the size of the diagrams' lettering."""
    return matplotlib.rc_context({"font.size": look.size, "legend.fontsize": look.size - 1})


def draw_boundaries(profile: Profile, plan: Plan | None, look: Look) -> Figure:
    """The user's own axes get only the measurements and the fit."""
    if look.ax is not None:
        profile.scale.apply(look.ax.xaxis)
        _draw_curve(look.ax, profile, plan is not None, look)
        return look.ax.get_figure(root=True)
    caption = "The measurements, the fit and its 90% band; below, where the boundary is believed to be."
    with lettered(look):
        if plan is None:
            figure = new_figure(look.width, 1 + 0.6 * look.width)
            panels = figure.subplot_mosaic("c;b", height_ratios=(3, 1))
        elif look.width < 4.5:
            figure = new_figure(look.width, 1.8 * look.width)
            panels = figure.subplot_mosaic("m;c;b", height_ratios=(3.5, 3, 1))
        else:
            figure = new_figure(look.width, 0.55 * look.width)
            panels = figure.subplot_mosaic("mc;mb", height_ratios=(3, 1))
        if plan is not None:
            _draw_plan(panels["m"], plan, profile, look)
            caption = (
                "The measurements from above, with each boundary and its 90% band. Then the fit on a line "
                "across the strongest boundary, with the other columns held, and where it is believed to be."
            )
        curve, belief = panels["c"], panels["b"]
        belief.sharex(curve)
        profile.scale.apply(belief.xaxis)
        _draw_curve(curve, profile, plan is not None, look)
        curve.tick_params(which="both", labelbottom=False)
        _draw_locations(belief, profile, look)
    figure.set_label(caption)
    return figure


def _draw_curve(ax: Plot, profile: Profile, several: bool, look: Look) -> None:
    fit, place, y, stray = profile.fit, profile.place, profile.y, profile.stray
    ax.fill_between(
        profile.line, fit["lower"], fit["upper"], color=look.colour(BLUE), alpha=0.2, lw=0, label="90% band"
    )
    ax.plot(profile.line, fit["predicted"], color=look.colour(BLUE), label="fit")
    dots: dict[str, Any] = (
        {"color": GREY, "label": "measured, projected", "zorder": 1.5}
        if several
        else {"color": INK, "label": "measured", "zorder": 3}
    )
    shown = np.flatnonzero(~stray)[:: 1 + len(y) // MOST_DRAWN]
    # Dense readings would hide the fit.
    dense: dict[str, Any] = {"s": 5, "color": GREY, "zorder": 1.5} if len(y) >= 300 else {"s": 18}
    ax.scatter(place[shown], y[shown], lw=0, **dots | dense)
    if stray.any():
        ax.scatter(place[stray], y[stray], s=30, marker="x", color=INK, lw=1, label="stray", zorder=3)
    for number, found in enumerate(profile.locations):
        if found.is_likely:
            ax.axvspan(*found.interval, color=look.colour(RED), alpha=0.12, lw=0)
            ax.axvline(
                found.median, color=look.colour(RED), lw=1, ls="--", label=None if number else "boundary"
            )
    ends = [end for found in profile.locations if found.is_likely for end in found.ends]
    for number, end in enumerate(ends):
        ax.axvline(end, color=look.colour(RED), lw=0.8, ls=":", label=None if number else "onset, end")
    if not several and len(profile.proposed):
        ax.scatter(
            profile.proposed,
            np.full(len(profile.proposed), 0.025),
            transform=ax.get_xaxis_transform(),
            color=look.colour(GREEN),
            **_NEXT,
        )
    reach, (low, high) = np.ptp(y) or 1, ax.get_ylim()
    ax.set_ylim(max(low, y.min() - 0.5 * reach) - 0.04 * reach, min(high, y.max() + 0.5 * reach))
    ax.set_ylabel(plain(profile.response))
    ax.set_xlim(*profile.limits)
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=2 if several else 3 if look.width < 4.5 or look.ax is not None else 7,
        borderaxespad=0.2,
        columnspacing=1.2,
        handletextpad=0.5,
    )


def _draw_locations(ax: Plot, profile: Profile, look: Look) -> None:
    """Each density is scaled to its own peak, since a posterior can be far taller than its prior."""
    edges, prior = profile.edges, profile.prior
    if prior is not None:
        ax.plot((edges[:-1] + edges[1:]) / 2, prior / prior.max(), color=GREY, ls="--", label="prior")
    for number, found in enumerate(profile.locations):
        label = "posterior" + ", if it exists" * (not found.is_likely) if profile.has_posterior else "gap"
        ax.stairs(
            found.mass / found.mass.max(),
            edges,
            color=look.colour(RED),
            fill=True,
            alpha=0.6,
            label=None if number else label,
        )
    ax.set(ylabel="location", yticks=[], ylim=(0, 1.4))
    ax.legend(loc="upper right", ncols=2, borderaxespad=0.1)


def _draw_plan(ax: Plot, plan: Plan, profile: Profile, look: Look) -> None:
    for scale, axis in zip(plan.scales, (ax.xaxis, ax.yaxis), strict=True):
        scale.apply(axis)
    dots = ax.scatter(  # type: ignore[misc]
        *plan.points.T,
        c=profile.y,
        s=30 if len(profile.y) < 300 else 9,
        lw=0.3,
        cmap=look.colour("cividis", "gray"),
        edgecolors=INK,
    )
    ax.figure.colorbar(dots, ax=ax, label=plain(profile.response))
    for share in plan.shares:
        ax.contourf(*plan.grid, share, levels=[0.05, 0.95], colors=[look.colour(RED)], alpha=0.18, zorder=0)
        ax.contour(*plan.grid, share, levels=[0.5], colors=[look.colour(RED)], linewidths=1.2)
    if len(plan.proposed):
        ax.scatter(*plan.proposed.T, color=look.colour(GREEN), **_NEXT)
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.2)
    ax.use_sticky_edges = False
    ax.margins(0.03)
