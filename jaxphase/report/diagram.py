"""Draw fields, or any value, over binary, ternary, sliced or plain axes."""

from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

import numpy as np
from matplotlib.axes import Axes as Plot
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.tri import Triangulation

from jaxphase.geometry.sections import Section
from jaxphase.report.areas import field_look, fill, name_in_place, outline, phase_looks
from jaxphase.report.marks import Marks, dots, draw_marks
from jaxphase.report.panels import Canvas
from jaxphase.report.style import plain, styled
from jaxphase.samples.axes import Axes
from jaxphase.samples.labels import phases_of

_KEY_ROWS = 32


@styled()
def draw_fields(
    axes: Axes,
    points: np.ndarray,
    index: np.ndarray,
    names: Sequence[str],
    *,
    marks: Marks | None = None,
    uncertainty: np.ndarray | None = None,
    inferred: Sequence[bool] | np.ndarray | None = None,
    title: str = "",
    sections: list[Section] | None = None,
    by_phases: bool = False,
) -> Figure:
    """Fields filled, outlined and named in place, or lettered where a name does not fit.

    `index` gives each point's position in `names`, or -1 to leave it white. `uncertainty` places boundaries
    between grid points. Pass `sections`, from `cut`, to share one triangulation among figures.
    `by_phases` colours only single-phase fields, and keeps the key to those and the lettered ones.
    """
    marks = marks or Marks()
    shown = [
        k
        for k in np.unique(np.append(index, [] if marks.fields is None else marks.fields)).astype(int)
        if k >= 0
    ]
    looks = phase_looks(names) if by_phases else list(map(field_look, range(len(names))))
    guessed = np.zeros(len(names), bool) if inferred is None else inferred
    key = {k: plain(names[k], 44) + " (inferred)" * bool(guessed[k]) for k in shown}
    entries = len(shown) + len(marks.points) + len(marks.lines)
    columns = 1 + (entries - 1) // _KEY_ROWS if entries else 1
    side = columns * (0.85 + 0.08 * max(map(len, [*key.values(), *marks.points, *marks.lines, ""])))
    height = 0.5 + 0.19 * -(-entries // columns)
    canvas = Canvas(
        axes,
        points,
        side=side,
        min_height=height,
        zoom=1.5 if len(shown) > 20 else 1,
        title=title,
        sections=sections,
    )
    occupied = {
        id(panel): flat for panel, _, flat, _ in canvas.place(np.vstack([points[:0], *marks.points.values()]))
    }
    letters: dict[int, str] = {}
    for panel in canvas.panels:
        own = index[panel.section.rows]
        fill(panel, index, uncertainty, looks)
        edges = outline(panel, index, uncertainty)
        for k in np.unique(own[own >= 0]):
            text = plain(names[k], 44) + "?" * bool(guessed[k])
            letter = letters.get(k) or _letter(len(letters))
            if not name_in_place(panel, own == k, edges, occupied.get(id(panel)), text, letter):
                letters[k] = letter
    handles: list[Any] = [
        Patch(**looks[k], linewidth=0.5, label=" " + (f"{letters[k]}: " if k in letters else "") + key[k])
        for k in shown
        if not by_phases or k in letters or len(phases_of(names[k])) == 1
    ]
    handles += draw_marks(canvas, marks)
    if handles:
        anchor = (canvas.side, 1 - 0.2 / canvas.height)
        canvas.figure.legend(
            handles=handles,
            loc="upper left",
            bbox_to_anchor=anchor,
            ncols=columns,
            fontsize=8,
            borderaxespad=0,
            handletextpad=0.3,
        )
    return canvas.figure


@styled()
def draw_values(
    axes: Axes,
    points: np.ndarray,
    values: np.ndarray,
    label: str,
    *,
    limits: tuple[float, float] | None = None,
    index: np.ndarray | None = None,
    uncertainty: np.ndarray | None = None,
    marks: Marks | None = None,
    colours: str = "Oranges",
    title: str = "",
    sections: list[Section] | None = None,
) -> Figure:
    """A value at each point as colour (NaN stays white), under the outlines of the fields in `index`."""
    canvas = Canvas(axes, points, side=1.5, title=title, sections=sections)
    known = values[np.isfinite(values)]
    low, high = limits or ((known.min(), known.max()) if len(known) else (0, 1))
    scale = ScalarMappable(Normalize(low, high if high > low else low + 1), colours)
    levels = np.linspace(scale.norm.vmin or 0, scale.norm.vmax or 0, 21)
    for panel in canvas.panels:
        nodes, flat, triangles = panel.section.mesh
        own = np.clip(values[panel.section.rows][nodes], levels[0] + 1e-6 * np.ptp(levels), levels[-1])
        triangles = triangles[np.isfinite(own)[triangles].all(1)]
        if len(triangles):
            mesh = Triangulation(flat[:, 0], flat[:, 1], triangles)
            Plot.tricontourf(
                panel.ax, mesh, np.nan_to_num(own), levels, cmap=colours, transform=panel.transform
            )
        else:
            dots(panel, flat, marker="s", s=90, facecolors=scale.to_rgba(own), zorder=1)
        if index is not None:
            outline(panel, index, uncertainty)
    height = min(2.4, canvas.height / 2)
    box = (
        canvas.side + 0.1 / canvas.width,
        1 - (height + 0.3) / canvas.height,
        0.16 / canvas.width,
        height / canvas.height,
    )
    canvas.figure.colorbar(scale, cax=canvas.figure.add_axes(box), label=plain(label))
    if handles := draw_marks(canvas, Marks(marks.points) if marks else Marks()):
        anchor = (canvas.side, box[1] - 0.15 / canvas.height)
        canvas.figure.legend(
            handles=handles,
            loc="upper left",
            bbox_to_anchor=anchor,
            fontsize=8,
            borderaxespad=0,
            handletextpad=0.1,
        )
    return canvas.figure


def _letter(number: int) -> str:
    return (_letter(number // 26 - 1) if number >= 26 else "") + ascii_lowercase[number % 26]
