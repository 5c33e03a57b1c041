"""The figure of a property's boundaries: data, fit and band, and the prior and posterior of the location."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxphase.boundary.sides import ABSENT, Interface, sides
from jaxphase.report.style import BLUE, GREEN, GREY, INK, RED, new_figure, plain
from jaxphase.results.boundary_fit import BoundaryFit

_NEXT: dict[str, Any] = {
    "marker": "^",
    "color": GREEN,
    "edgecolors": "white",
    "linewidths": 0.5,
    "s": 55,
    "label": "next",
    "zorder": 5,
}


def figures(result: BoundaryFit) -> dict[str, Figure]:
    scaled, lead = result.model.scaled, result.model.ranked[0]
    if len(scaled.columns) == 1:
        figure = new_figure(6.4, 5.2)
        curve, belief = figure.subplots(2, 1, sharex=True, height_ratios=(3, 1.2))
        caption = "The measurements, the fit and its 90% band; below, where the boundary is believed to be."
    else:
        figure = new_figure(10.5, 5.0)
        panels = figure.subplot_mosaic("mc;mb", height_ratios=(3, 1.2), width_ratios=(1.1, 1))
        curve, belief = panels["c"], panels["b"]
        belief.sharex(curve)
        _draw_map(panels["m"], result, lead)
        caption = (
            "Left: the measurements, with each boundary and its 90% band. Right: the fit on a line across "
            "the strongest boundary, with the other columns held, and where that boundary is believed to be."
        )
    _draw_curve(curve, result, lead)
    _draw_belief(belief, result, lead.column)
    figure.set_label(caption)
    return {"boundary": figure}


def _proposed(result: BoundaryFit) -> np.ndarray:
    return result.next[list(result.model.scaled.columns)].to_numpy(float)


def _draw_curve(axes: Axes, result: BoundaryFit, lead: Interface) -> None:
    scaled, j = result.model.scaled, lead.column
    several = len(scaled.columns) > 1
    line = result.model.line(lead, np.linspace(0, 1, 500))
    values = scaled.to_user(line)
    fit = result.predict(values)
    axes.fill_between(values[:, j], fit["lower"], fit["upper"], color=BLUE, alpha=0.2, lw=0, label="90% band")
    axes.plot(values[:, j], fit["predicted"], color=BLUE, label="fit")

    # Across a sloped boundary, each point is moved along it onto the line.
    place = scaled.x[:, j]
    if lead.normal is not None:
        place = (scaled.x - line[0]) @ lead.normal / ((line[-1] - line[0]) @ lead.normal)
    place, stray = scaled.to_user(place, j), result.strays
    size = 18 if len(place) < 300 else 5
    label = "measured, projected" if several else "measured"
    axes.scatter(
        place[~stray],
        result.y[~stray],
        s=size,
        color=GREY if several else INK,
        lw=0,
        label=label,
        zorder=1.5 if several else 3,
    )
    if stray.any():
        axes.scatter(
            place[stray], result.y[stray], s=30, marker="x", color=INK, lw=1, label="stray", zorder=3
        )
    for interface, found in zip(result.model.ranked, result.boundaries, strict=True):
        if _is_shown(result, interface, j) and (found.probability >= 0.5 or not result.model.has_posterior):
            axes.axvspan(*found.interval, color=RED, alpha=0.12, lw=0)
            axes.axvline(found.location, color=RED, lw=1, label="boundary" if interface is lead else None)
    if not several and len(proposed := _proposed(result)):
        axes.scatter(
            proposed[:, 0], np.zeros(len(proposed)) + 0.025, transform=axes.get_xaxis_transform(), **_NEXT
        )
    reach = np.ptp(result.y) or 1
    low, high = axes.get_ylim()
    axes.set_ylim(
        max(low, result.y.min() - 0.5 * reach) - 0.04 * reach, min(high, result.y.max() + 0.5 * reach)
    )
    axes.set_ylabel(plain(scaled.response))
    axes.tick_params(labelbottom=False)
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=3 if several else 6,
        borderaxespad=0.2,
        columnspacing=1.2,
        handletextpad=0.5,
    )


def _is_shown(result: BoundaryFit, interface: Interface, column: int) -> bool:
    return interface.column == column and (interface is result.model.ranked[0] or interface.normal is None)


def _draw_belief(axes: Axes, result: BoundaryFit, column: int) -> None:
    """Each density is scaled to its own peak, since a posterior can be far taller than its prior."""
    model, edges = result.model, np.linspace(0, 1, 401)
    places = model.scaled.to_user(edges, column)
    prior = model.prior(column, edges)
    if prior is not None:
        axes.plot((places[:-1] + places[1:]) / 2, prior / prior.max(), color=GREY, ls="--", label="prior")
    for interface in model.ranked:
        if _is_shown(result, interface, column):
            mass = np.diff(
                np.interp(
                    edges, interface.posterior.edges, np.pad(np.cumsum(interface.posterior.mass), (1, 0))
                )
            )
            label = (
                ("posterior" if interface.probability >= 0.5 else "posterior, if it exists")
                if model.has_posterior
                else "gap"
            )
            axes.stairs(
                mass / mass.max(),
                places,
                color=RED,
                fill=True,
                alpha=0.6,
                label=label if interface is model.ranked[0] else None,
            )
    axes.set(xlabel=plain(model.scaled.columns[column]), ylabel="location", yticks=[], ylim=(0, 1.4))
    axes.set_xlim(*model.scaled.to_user(np.array([-0.02, 1.02]), column))
    axes.legend(loc="upper right", ncols=2, borderaxespad=0.1)


def _draw_map(axes: Axes, result: BoundaryFit, lead: Interface) -> None:
    """The lead boundary's column against the one that matters next. For the lines, the rest are held."""
    model, scaled, j = result.model, result.model.scaled, lead.column
    weight = np.ptp(scaled.x, axis=0) * 1e-3 + (0 if lead.normal is None else np.abs(lead.normal))
    weight[[interface.column for interface in model.interfaces]] += 0.5
    weight[j] = -1
    k = int(weight.argmax())
    dots = axes.scatter(
        result.x[:, j], result.x[:, k], c=result.y, s=30 if len(result.y) < 300 else 9, lw=0, cmap="cividis"
    )
    axes.figure.colorbar(dots, ax=axes, label=plain(scaled.response))
    steps = np.linspace(0, 1, 120)
    points = model.sheet(lead, k, steps)
    drawn = sides(model.drawn_interfaces, points.reshape(-1, points.shape[-1]), drawn=True)
    for interface, side in zip(model.drawn_interfaces, drawn, strict=True):
        if interface.probability >= 0.5:
            present = side != ABSENT
            share = np.where(
                2 * present.sum(0) >= present.sum(0).max(),
                (side == 1).sum(0) / np.maximum(present.sum(0), 1),
                np.nan,
            )
            if np.nanmin(share) < 0.5 < np.nanmax(share):
                grid = scaled.to_user(steps, j), scaled.to_user(steps, k), share.reshape(points.shape[:2])
                axes.contourf(*grid, levels=[0.05, 0.95], colors=[RED], alpha=0.18, zorder=0)
                axes.contour(*grid, levels=[0.5], colors=[RED], linewidths=1.2)
    if len(proposed := _proposed(result)):
        axes.scatter(proposed[:, j], proposed[:, k], **_NEXT)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.2)
    axes.use_sticky_edges = False
    axes.set(xlabel=plain(scaled.columns[j]), ylabel=plain(scaled.columns[k]))
    axes.margins(0.03)
