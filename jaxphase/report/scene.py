"""What a diagram shows, as plain data. The figures and the page are both drawn from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import shapely

from jaxphase.geometry.sections import MAX_SECTIONS, Section
from jaxphase.report.typeset import field_parts
from jaxphase.samples.axes import Axes
from jaxphase.samples.labels import LIQUID, are_phase_sets, phases_of
from jaxphase.samples.record import PhaseEvidence


class Reaction(NamedTuple):
    """An invariant line of a binary."""

    ends: np.ndarray  # (2, 2) flat
    text: str  # its temperature
    spread: tuple[float, float] | None = None  # the flat heights of its 90% interval


@dataclass(frozen=True, eq=False)
class Sheet:
    """The fields on one section, as shapely geometries in its flat coordinates."""

    section: Section
    fields: dict[str, Any]
    compounds: dict[str, Any] = field(default_factory=dict)  # phases that are lines or points
    ties: Sequence[np.ndarray] = ()
    reactions: Sequence[Reaction] = ()
    inferred: frozenset[str] = frozenset()  # fields that no measurement has shown
    band: Any = shapely.Polygon()  # where the map is unsure
    slivers: frozenset[str] = frozenset()  # fields that only their neighbours imply, and that need no name

    @property
    def shaded(self) -> dict[str, Any]:
        """The fields that are wider than a line."""
        return {name: area for name, area in self.fields.items() if name not in self.compounds}

    @cached_property
    def borders(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The lines between fields: those that are sure, and those that are not."""
        rims = shapely.union_all([own.boundary for own in self.fields.values()], grid_size=1e-5)
        rims = rims.difference(shapely.LinearRing(self.section.outline).buffer(3e-5, quad_segs=1))
        guessed = shapely.union_all([self.fields[name] for name in self.inferred & self.fields.keys()])
        doubt = self.band.union(guessed.buffer(1e-4, quad_segs=1))
        return lines_of(rims.difference(doubt)), lines_of(rims.intersection(doubt))


def lines_of(geometry: Any) -> list[np.ndarray]:
    """The vertices of each line, joined end to end where they can be."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    merged = shapely.line_merge(shapely.MultiLineString(list(parts[shapely.length(parts) > 0])))
    return [shapely.get_coordinates(line) for line in shapely.get_parts(merged)]


class Group(NamedTuple):
    """Points that have one mark and one entry in the key."""

    kind: str  # one of `marks.MARKERS`
    title: str
    points: np.ndarray
    lines: Sequence[np.ndarray] = ()  # measured tie-lines and triangles, as points
    labels: Sequence[str] | np.ndarray | None = None  # what was seen, which colours the marks
    ids: np.ndarray | None = None  # positions in the page's list of measurements


class Readout(NamedTuple):
    """What the page tells of each of a diagram's points, under the pointer."""

    points: np.ndarray
    names: Sequence[str]
    field: np.ndarray
    chance: np.ndarray | None = None
    rival: np.ndarray | None = None  # the name of the next likeliest field
    rival_chance: np.ndarray | None = None
    phases: PhaseEvidence | None = None


@dataclass(frozen=True, eq=False)
class Diagram:
    axes: Axes
    sections: list[Section]
    build: Callable[[Section], Sheet]
    readout: Readout
    groups: Sequence[Group] = ()
    title: str = ""
    caption: str = ""
    counts: Mapping[str, int] | None = None  # each field's number of phases, where its name does not tell
    _sheets: dict[Section, Sheet] = field(default_factory=dict)

    def sheet(self, section: Section) -> Sheet:
        if section not in self._sheets:
            self._sheets[section] = self.build(section)
        return self._sheets[section]

    @property
    def printed(self) -> list[Section]:
        """The sections that a figure has room for."""
        chosen = np.linspace(0, len(self.sections) - 1, MAX_SECTIONS).round().astype(int)
        return [self.sections[i] for i in np.unique(chosen)]

    @cached_property
    def has_phases(self) -> bool:
        """Whether fields are sets of phases, and not classes such as `glass`."""
        return bool(self.counts) or (self.counts is None and are_phase_sets(self.readout.names))

    def count(self, name: str) -> int:
        """A field's number of phases. A class counts as one."""
        return len(phases_of(name)) if self.counts is None else self.counts.get(name, 1)

    @cached_property
    def _shades(self) -> dict[str, int]:
        shaded = [name for name in self.readout.names if self.count(name) == 1]
        # A liquid is large, so it gets the first colour, which is the palest.
        return {name: k for k, name in enumerate(sorted(shaded, key=lambda own: not LIQUID.fullmatch(own)))}

    def shade(self, name: str) -> int:
        """The number of a single-phase field's colour, which is the same on every section."""
        return self._shades.setdefault(name, len(self._shades))

    def parts(self, name: str) -> list[str]:
        return field_parts(name, self.axes.space.components)
