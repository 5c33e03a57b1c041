"""Lay out a figure of fields, or of any value, over binary, ternary, sliced or plain axes."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.tri import Triangulation

from jaxphase.errors import InputError
from jaxphase.geometry.sections import Section
from jaxphase.report.frames import HEIGHTS, Frame, Ranges, level_title, margins, read_zoom, window
from jaxphase.report.look import Look
from jaxphase.report.marks import discs, marker, place
from jaxphase.report.names import Lettering, key_lines, name_fields
from jaxphase.report.panels import BORDER, TIE, UNSURE, Panel, band_look, line_look
from jaxphase.report.scene import Diagram
from jaxphase.report.style import INK, new_figure, plain, styled
from jaxphase.report.typeset import extent


def _chosen(diagram: Diagram, ranges: Ranges, only_one: bool) -> list[Section]:
    """The slices within the zoom's ranges, or else the one nearest to them."""
    sections = diagram.sections
    if asked := [i for i in ranges if i in sections[0].fixed]:
        levels = np.array([section.points[:, asked].mean(0) for section in sections])
        low, high = np.array([ranges[i] for i in asked]).T
        away = (np.abs(levels - levels.clip(low, high)) / np.maximum(np.ptp(levels, axis=0), 1e-12)).sum(1)
        diagram = replace(diagram, sections=[sections[i] for i in np.flatnonzero(away <= away.min() + 1e-9)])
    return [diagram.sections[len(diagram.sections) // 2]] if only_one else diagram.printed


class _Layout:
    """One frame for each section, across the figure's width or within the user's own axes.

    It is worked out here, in inches, because matplotlib's own layout draws a figure twice.
    """

    def __init__(self, diagram: Diagram, look: Look) -> None:
        axes, ranges = diagram.axes, read_zoom(diagram.axes, look.zoom)
        if look.second_basis and not axes.parts:
            raise InputError("--second-axis needs a diagram of compositions. Leave it out.")
        basis = look.second_basis * (look.second_basis != (axes.basis or "at") or axes.total != 100)
        sections = _chosen(diagram, ranges, look.ax is not None)
        kind, count = len(sections[0].free), len(sections)
        self.diagram, self.look = diagram, look
        self.across = 1 if count == 1 or look.width < 4.5 else 2
        self.down = -(-count // self.across)
        if look.ax is None:
            cell = np.array([look.width / self.across, np.inf])
        else:
            box = look.ax.get_position(original=True).transformed(look.ax.figure.transSubfigure)
            cell = box.size / look.ax.figure.dpi
        self.size = min(look.size, 7 if cell[0] < 4.5 else 99)
        self.room = margins(sections[0], self.size, bool(basis))
        self.heading = 1.8 * self.size / 72 * bool(sections[0].fixed)
        inner = np.maximum(cell - self.room.reshape(2, 2).sum(1), 0.3)
        if look.ax is not None and kind < 3:
            width, height = cell
        else:
            width = min(inner[0], inner[1] / HEIGHTS[kind])
            height = width * HEIGHTS[kind]
        self.frames = [
            Frame(axes, own, window(own, ranges), width, height, self.size, basis) for own in sections
        ]
        self.placed = list(place(diagram, self.frames))

    def panels(self, entries: list[Any], notes: list[str], bar: float = 0) -> list[Panel]:
        """With the key's `entries` and `notes` below them, and `bar` inches between for a colour bar."""
        look, room, em, title = self.look, self.room, self.size / 72, plain(self.diagram.title, 90)
        if look.ax is not None:
            return [self._in_users_axes(entries, notes)]
        rows = [_Table(own, look.width, self.size - 1) for own in (entries, notes) if own]
        cell = np.array([look.width / self.across, self.frames[0].height + room[2:].sum() + self.heading])
        below = sum(own.height for own in rows) + 0.03
        size = np.array([look.width, self.down * cell[1] + 2.2 * em * bool(title) + bar + below])
        figure = new_figure(*size, layout=None)  # type: ignore[misc]
        self.bar = (0.3, (below + bar - 0.14) / size[1], 0.4, 0.1 / size[1])
        if title:
            figure.suptitle(title, y=1 - 0.6 * em / size[1], fontsize=self.size + 1)
        panels = []
        for i, frame in enumerate(self.frames):
            corner = cell * [i % self.across, self.down - 1 - i // self.across] + [0, bar + below]
            low, shape = corner + room[[0, 2]], np.array([frame.width, frame.height])
            if frame.is_ternary:
                low, shape = corner, shape + room.reshape(2, 2).sum(1)
            panels.append(Panel(figure.add_axes((*low / size, *shape / size)), frame, look.is_black))
            panels[-1].set_up(room)
            if frame.section.fixed:
                x, y = (corner + [room[0] + frame.width / 2, cell[1] - 1.5 * em]) / size
                text = plain(level_title(frame.axes, frame.section))
                figure.text(x, y, text, ha="center", weight="bold", size=self.size)
        for own in rows:
            own.draw(figure, below / size[1])
            below -= own.height
        return panels

    def _in_users_axes(self, entries: list[Any], notes: list[str]) -> Panel:
        ax, frame = self.look.ax, self.frames[0]
        panel = Panel(ax, frame, self.look.is_black)
        panel.set_up(self.room)
        if frame.section.fixed:
            ax.set_title(plain(level_title(frame.axes, frame.section)), size=self.size)
        if handles := entries + [Patch(visible=False, label=plain(note, 120)) for note in notes]:
            drop = 0 if frame.is_ternary else 3.4 * self.size / 72 / frame.height
            columns = _Table([own.get_label() for own in handles], frame.width, self.size - 1).columns
            look = {"fontsize": self.size - 1, "ncols": columns, "frameon": False, "columnspacing": 1}
            ax.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, -drop), **look)
        return panel

    def entries(self) -> list[Any]:
        """For the key: each kind of mark that is shown."""
        found = {}
        for placed in (own for groups in self.placed for own in groups):
            kind, title = placed.group.kind, placed.group.title
            own = marker(kind, self.look.is_black)
            line = line_look(kind, self.look.is_black) if placed.group.lines else {"linestyle": ""}
            look = {
                "marker": own.shape,
                "ms": min(own.size, 7),
                "mfc": own.face,
                "mec": own.edge,
                "mew": 0.55,
            }
            found[title] = Line2D([], [], label=" " + plain(title, 40), **look, **line)  # type: ignore[arg-type]
        order = [group.title for group in self.diagram.groups]
        return [found[title] for title in sorted(found, key=order.index)]


class _Table:
    """The entries of a key, or lines of text, in as many columns as fit."""

    def __init__(self, entries: list[Any], width: float, size: float) -> None:
        self.entries, self.size, self.is_text = entries, size, isinstance(entries[0], str)
        texts = [own if self.is_text else own.get_label() for own in entries]
        widths = np.array([extent(text, size)[0] for text in texts]) + size / 72 * (
            1.2 if self.is_text else 3.4
        )
        for self.columns in range(len(entries), 0, -1):
            self.widths = np.array([own.max() for own in np.array_split(widths, self.columns)])
            if self.widths.sum() <= width:
                break
        self.width = width
        self.height = (-(-len(entries) // self.columns) * (1.3 if self.is_text else 1.5) + 0.9) * size / 72

    def draw(self, figure: Figure, top: float) -> None:
        if not self.is_text:
            look = {"columnspacing": 1.2, "handletextpad": 0.2, "handlelength": 1.8, "labelspacing": 0.4}
            figure.legend(
                handles=self.entries,
                loc="upper center",
                bbox_to_anchor=(0.5, top),
                ncols=self.columns,
                fontsize=self.size,
                borderaxespad=0,
                **look,
            )
            return
        starts = max(self.width - self.widths.sum(), 0) / 2 + self.widths.cumsum() - self.widths + 0.05
        for x, column in zip(starts, np.array_split(self.entries, self.columns), strict=True):
            text = "\n".join(plain(own, 120) for own in column)
            figure.text(x / self.width, top, text, va="top", size=self.size, color=INK, linespacing=1.3)


@styled()
def draw_fields(diagram: Diagram, look: Look) -> Figure:
    """Fields shaded, outlined and named, with their tie-lines and the marks."""
    layout, letters, names = _Layout(diagram, look), dict[str, str](), []
    sheets = [diagram.sheet(frame.section) for frame in layout.frames]
    for frame, sheet, groups in zip(layout.frames, sheets, layout.placed, strict=True):
        names.append(
            name_fields(Lettering(frame, layout.room, discs(frame, groups)), diagram, sheet, letters)
        )
    entries = layout.entries()
    if any(sheet.ties for sheet in sheets) and entries:
        entries.append(Line2D([], [], **TIE, label=" predicted tie-line"))
    if any(sheet.borders[1] for sheet in sheets):
        entries.append(Line2D([], [], **UNSURE, label=" unsure or inferred"))
    if any(sheet.band.area for sheet in sheets):
        entries.append(Patch(**band_look(look.is_black), label=" unsure area"))
    inferred = frozenset().union(*(sheet.inferred for sheet in sheets))
    panels = layout.panels(entries, key_lines(diagram, letters, inferred))
    for panel, sheet, groups, labels in zip(panels, sheets, layout.placed, names, strict=True):
        panel.fields(diagram, sheet)
        panel.marks(diagram, groups)
        panel.write(labels)
    return _finished(panels, look, diagram.caption)


@styled()
def draw_values(
    diagram: Diagram, values: np.ndarray, label: str, limits: tuple[float, float], look: Look
) -> Figure:
    """A value at each of the diagram's points as colour (NaN stays white), under its borders."""
    layout, (low, high) = _Layout(diagram, look), limits
    colours = "Greys" if look.is_black else "Oranges"
    scale = ScalarMappable(Normalize(low, high if high > low else low + 1), colours)
    levels = np.linspace(scale.norm.vmin or 0, scale.norm.vmax or 0, 11)
    panels = layout.panels(layout.entries(), [], bar=0.14 + 3.6 * layout.size / 72)
    for panel, groups in zip(panels, layout.placed, strict=True):
        section = panel.frame.section
        nodes, flat, triangles = section.mesh
        own = np.clip(values[section.rows][nodes], levels[0] + 1e-6 * np.ptp(levels), levels[-1])
        if len(triangles := triangles[np.isfinite(own)[triangles].all(1)]):
            limits = panel.ax.get_xlim(), panel.ax.get_ylim()  # type: ignore[assignment]
            mesh = Triangulation(*panel.frame.data(flat).T, triangles)  # type: ignore[call-arg]
            filled = panel.ax.tricontourf(mesh, np.nan_to_num(own), levels, cmap=colours, norm=scale.norm)
            filled.set(**panel.clip)
            panel.ax.set(xlim=limits[0], ylim=limits[1])
        else:
            panel.dots(flat, marker="s", s=90, facecolors=scale.to_rgba(own), zorder=1)
        solid, dashed = diagram.sheet(section).borders
        panel.lines(solid + dashed, **BORDER | {"linewidth": 0.6})  # type: ignore[arg-type]
        panel.marks(diagram, groups)
    figure = panels[0].ax.figure
    where: dict[str, Any] = {"ax": look.ax}
    if look.ax is None:
        where = {"cax": figure.add_axes(layout.bar), "orientation": "horizontal"}
    bar = figure.colorbar(scale, **where)
    bar.set_label(plain(label), size=layout.size)
    bar.ax.tick_params(labelsize=layout.size - 0.5)
    return _finished(panels, look, diagram.caption)


def _finished(panels: list[Panel], look: Look, caption: str) -> Figure:
    figure = panels[0].ax.get_figure(root=True)
    assert figure is not None
    if look.ax is None:
        figure.set_label(caption)
    return figure
