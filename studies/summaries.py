"""Paired statistics and the line charts of the boundary studies."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from scipy.stats import wilcoxon

from jaxphase.report.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, RED, new_figure

Z95 = 1.96
_LOOKS = {
    "mle": (RED, "s"),
    "prior": (GREY, "x"),
    "map_fixed": (ORANGE, "v"),
    "map_adaptive": (BLUE, "^"),
    "posterior": (GREEN, "o"),
    "random": (PURPLE, "d"),
}
SHOWN = ["mle", "mle_free", "prior", "map_adaptive", "map_adaptive_free", "posterior"]


def means(
    rows: pd.DataFrame, by: list[str], value: str = "hausdorff", also: tuple[str, ...] = ()
) -> pd.DataFrame:
    """The mean of `value` for each method, with its sd and normal 95% half-width, and the means of `also`."""
    groups = rows.groupby([*by, "method"], sort=False)
    table = groups[value].agg(runs="count", mean="mean", sd="std")
    table["ci95"] = Z95 * table.sd / np.sqrt(table.runs)
    return table.join(groups[list(also)].mean()).reset_index()


def against_mle(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Each method's paired reduction of the error of MLE, under the same reading of the minimum leaf.

    `better` is the MP-better rate, with a tie as a loss. `p` is from the one-sided Wilcoxon signed-rank test.
    """
    records = []
    for cell, group in rows.groupby(by, sort=False):
        errors = group.pivot(index=["system", "seed"], columns="method", values="hausdorff")
        for method in group.method.unique():
            if method.startswith("mle"):
                continue
            reduction = errors["mle_free" if method.endswith("_free") else "mle"] - errors[method]
            better = (reduction > 0).mean()
            records.append(
                {
                    **dict(zip(by, cell, strict=True)),
                    "method": method,
                    "runs": len(reduction),
                    "better": better,
                    "ci95": Z95 * np.sqrt(better * (1 - better) / len(reduction)),
                    "tied": (reduction == 0).mean(),
                    "median": reduction.median(),
                    "q1": reduction.quantile(0.25),
                    "q3": reduction.quantile(0.75),
                    "p": wilcoxon(reduction, alternative="greater").pvalue if reduction.any() else 1.0,
                }
            )
    return pd.DataFrame(records)


def panels(columns: int, rows: int = 1, **sharing: bool | str) -> tuple[Figure, np.ndarray]:
    """A figure and its flat array of axes."""
    figure = new_figure(max(3.3 * columns, 5.0), 2.9 * rows + 0.6)
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing).ravel()  # type: ignore[call-overload]


def draw_methods(axes: Axes, table: pd.DataFrame, x: str, y: str = "mean", **settings: object) -> None:
    """One line for each method, dashed under the free reading, with bars where the table has `ci95`."""
    for method, line in table.sort_values(x).groupby("method"):
        colour, marker = _LOOKS.get(method.removesuffix("_free"), (INK, "."))
        axes.errorbar(
            line[x],
            line[y],
            line.get("ci95"),
            color=colour,
            marker=marker,
            markersize=3.5,
            linewidth=1.1,
            elinewidth=0.6,
            linestyle="--" if method.endswith("_free") else "-",
            label=method,
        )
    axes.set(**settings)
    if axes.get_xscale() == "log":
        ticks = np.unique(table[x])
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())


def with_legend(figure: Figure) -> Figure:
    """One legend below all the panels."""
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    columns = min(len(entries), int(figure.get_figwidth() / 1.5))
    figure.legend(handles=entries.values(), loc="outside lower center", ncols=columns)
    return figure
