"""Figures of a diffraction library: each phase's pattern, where it is found, and each sample's fit."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from jaxphase.geometry.sections import CORNERS, Section, cut, nearest_section
from jaxphase.report.style import BLUE, GREY, INK, RED, new_figure, plain
from jaxphase.samples.axes import Axes
from jaxphase.samples.patterns import TWO_THETA


class Fits(NamedTuple):
    """(samples, positions) intensities, which are NaN where a scan does not reach."""

    axis: str
    position: np.ndarray
    names: np.ndarray
    labels: np.ndarray
    measured: np.ndarray
    fitted: np.ndarray
    misfit: np.ndarray


def _title(axis: str) -> str:
    return "2θ (°)" if axis == TWO_THETA else "q"


def profiles_figure(axis: str, position: np.ndarray, names: Sequence[str], profiles: np.ndarray) -> Figure:
    figure = new_figure(6.4, 1.2 + 0.45 * len(names))
    ax, levels = figure.subplots(), -1.1 * np.arange(len(names))
    ax.plot(position, profiles.T + levels, color=BLUE, linewidth=0.9)
    ax.set_yticks(levels, [plain(name, 24) for name in names])
    ax.set(xlabel=_title(axis), xlim=position[[0, -1]])
    ax.spines[["top", "right", "left"]].set_visible(False)
    figure.set_label("The pattern of each, in the middle of its range of lattice parameters.")
    return figure


def fractions_figure(
    axes: Axes, points: np.ndarray, names: Sequence[str], fractions: np.ndarray, regions: bool
) -> Figure:
    """A panel for each phase, on each plane of the samples."""
    sections = cut(axes.space, points)
    plane = nearest_section(sections, points)[0]
    panels = [(k, i) for k in range(len(names)) for i in range(len(sections))]
    across = len(sections) if len(sections) > 1 else min(len(names), 3 if len(names) < 10 else 4)
    down = -(-len(panels) // across)
    width, height = 2.1 * across + 0.9, 2.1 * down
    figure = new_figure(width, height, layout=None)
    size = float(np.clip(5000 * len(sections) / len(points), 3, 40))
    for place, (k, i) in enumerate(panels):
        box = (2.1 * (place % across) + 0.1, height - 2.1 * (place // across + 1) + 0.05, 1.9, 1.75)
        ax = figure.add_axes(tuple(np.divide(box, [width, height] * 2)))
        flat, own = _outline(ax, axes, sections[i], points[plane == i]), fractions[plane == i, k]
        ax.scatter(*flat[own < 1e-3].T, s=size / 8, color="#BBBBBB", linewidths=0)  # type: ignore[misc]
        marks = ax.scatter(  # type: ignore[misc]
            *flat[own >= 1e-3].T, s=size, c=own[own >= 1e-3], cmap="viridis_r", vmin=0, vmax=1, linewidths=0
        )
        level = axes.to_values(sections[i].points).mean(0)
        fixed = [f"{axes.space.names[j]} {level[j]:.4g}" for j in sections[i].fixed]
        ax.set_title(plain(", ".join([names[k], *fixed]), 30), y=1, fontsize=9)
    meaning = "Chance of belonging" if regions else "Share of the diffracted intensity"
    bar = figure.add_axes((1 - 0.75 / width, 0.5 - 0.9 / height, 0.12 / width, 1.8 / height))
    figure.colorbar(marks, cax=bar).set_label(meaning, fontsize=8)
    figure.set_label(f"{meaning}, in each sample. Grey dots have none.")
    return figure


def _outline(ax: Any, axes: Axes, section: Section, points: np.ndarray) -> np.ndarray:
    """Draw a section's frame, and give the points' places in it. A corner of a triangle is enlarged."""
    ax.set_axis_off()
    text = {"fontsize": 7, "color": INK, "va": "center"}
    if len(section.free) == 3:
        parts = section.points[:, section.free]
        least = (parts / np.maximum(parts.sum(1, keepdims=True), 1e-12)).min(0)
        least *= 0.15 < least.sum() < 0.99
        ax.fill(*CORNERS.T, fill=False, edgecolor=GREY, linewidth=0.6)
        for (x, y), index, low in zip(CORNERS, section.free, least, strict=True):
            amount = f" {1 - least.sum() + low:.0%}" * bool(least.any())
            side = "center" if y else "left" if x < 0 else "right"
            ax.text(
                1.1 * x, 1.08 if y else -0.09, plain(axes.space.names[index], 12) + amount, ha=side, **text
            )
        ax.set(xlim=(-0.7, 0.7), ylim=(-0.15, 1.14))
        return (section.flat(points) - least @ CORNERS) / (1 - least.sum())
    ax.fill([0, 1, 1, 0], [0, 0, 1, 1], fill=False, edgecolor=GREY, linewidth=0.6)
    for index, (x, y, turn) in zip(section.free, ((0.5, -0.12, 0), (-0.12, 0.5, 90)), strict=False):
        values = axes.to_value(index, section.points[:, index])
        name = f"{plain(axes.title(index), 16)}: {values.min():.4g} to {values.max():.4g}"
        ax.text(x, y, name, ha="center", rotation=turn, **text)
    ax.set(xlim=(-0.2, 1.06), ylim=(-0.2, 1.06))
    return section.flat(points)


def _draw_fit(ax: Any, fits: Fits, row: int) -> None:
    measured, fitted = fits.measured[row], fits.fitted[row]
    below = (
        np.nanmin(measured)
        - np.nanmax(measured - fitted)
        - 0.03 * (np.nanmax(measured) - np.nanmin(measured))
    )
    ax.plot(fits.position, measured, color=INK, linewidth=0.9, label="measured")
    ax.plot(fits.position, fitted, color=RED, linewidth=0.8, label="fit")
    ax.plot(fits.position, measured - fitted + below, color=GREY, linewidth=0.7, label="difference")
    title = f"{plain(fits.names[row], 20)}: {plain(fits.labels[row], 36)}, misfit {fits.misfit[row]:.0%}"
    ax.set_title(title, loc="left", y=1, fontsize=8)
    ax.set_xlim(fits.position[[0, -1]])


def fit_figure(fits: Fits, row: int) -> Figure:
    figure = new_figure(6.4, 3.2)
    _draw_fit(ax := figure.subplots(), fits, row)
    ax.set(xlabel=_title(fits.axis), ylabel="Intensity")
    ax.legend()
    return figure


def fits_figure(fits: Fits) -> Figure:
    """Every pattern and what its fit leaves; then a typical fit, and the worst."""
    figure = new_figure(8, 6, layout=None)
    margins = {"left": 0.05, "right": 0.98, "bottom": 0.08, "top": 0.95, "wspace": 0.06, "hspace": 0.2}
    (left, right), lower = figure.subplots(2, 2, sharex=True, height_ratios=(2, 1), gridspec_kw=margins)
    order = np.argsort(fits.labels.astype(str), kind="stable")
    low, high = np.nanmin(fits.measured, 1, keepdims=True), np.nanmax(fits.measured, 1, keepdims=True)
    span, rows = np.maximum(high - low, 1e-30), np.arange(len(order) + 1)
    edges = np.interp(np.arange(len(fits.position) + 1) - 0.5, np.arange(len(fits.position)), fits.position)
    left.pcolorfast(edges, rows, np.sqrt((fits.measured - low) / span)[order], cmap="Greys")
    right.pcolorfast(
        edges, rows, ((fits.measured - fits.fitted) / span)[order], cmap="RdBu_r", vmin=-0.2, vmax=0.2
    )
    left.set_title("Measured", loc="left", y=1, fontsize=9)
    right.set_title("Measured less fit: full red is 20% of the highest peak", loc="left", y=1, fontsize=9)
    left.set_ylabel("Samples, by field")
    for ax, row in zip(lower, np.argsort(fits.misfit)[[len(order) // 2, -1]], strict=True):
        _draw_fit(ax, fits, row)
        ax.set_xlabel(_title(fits.axis))
    lower[0].legend(fontsize=7)
    for ax in figure.axes:
        ax.set_yticks([])
    figure.set_label("Each sample's pattern, and what its fit leaves. Below: a typical fit, and the worst.")
    return figure
