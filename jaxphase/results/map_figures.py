"""What the figures of a phase map show."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from jaxphase.geometry.sections import Section, cut, refine
from jaxphase.mapping.gibbs.fitted import Fitted
from jaxphase.mapping.gibbs.rounds import EnergyMap
from jaxphase.report.diagram import draw_fields, draw_values
from jaxphase.report.marks import Marks
from jaxphase.report.style import new_figure, plain
from jaxphase.samples.grid import build_grid
from jaxphase.samples.limits import Limits
from jaxphase.samples.record import FAILED, MEASURED, PENDING, PhaseEvidence, Samples

if TYPE_CHECKING:
    from jaxphase.results.phase_map import PhaseMap

# Fewer candidates than this do not fill a diagram.
DENSE = 400
# Calculated tie-lines are drawn this far apart, as a share of the diagram.
TIE_SPACING = 0.03


def _loops(points: np.ndarray, phases: PhaseEvidence | None) -> list[np.ndarray]:
    """The tie-line or the closed triangle of each point whose phases' compositions are known."""
    if phases is None:
        return []
    known = ~np.isnan(phases.composition).any(1)
    ends, owner = points[phases.sample[known]], phases.sample[known]
    ends[:, : phases.composition.shape[1]] = phases.composition[known]
    groups = pd.Series(owner).groupby(owner).indices.values()
    return [ends[[*rows, *rows[: len(rows) > 2]]] for rows in groups if len(rows) > 1]


def _spaced(fitted: Fitted, section: Section) -> list[np.ndarray]:
    """Some of a ternary section's tie-lines, evenly apart."""
    if len(section.free) != 3 or len(fitted.coordinates.parts) != 3:
        return []
    points = section.points[:: 1 + len(section.points) // 2500]
    lines = [line for line in _loops(points, fitted.at(points)[1]) if len(line) == 2]
    ends = np.reshape(lines, (len(lines), -1))
    chosen, free = [], np.ones(len(lines), bool)
    while free.any():
        chosen.append(best := int(free.argmax()))
        free &= np.abs(ends - ends[best]).max(1) > TIE_SPACING
    return [lines[i] for i in chosen]


def _calculated(fitted: Fitted, sections: list[Section]) -> tuple[list[Section], np.ndarray, dict[str, list]]:
    """Sections that are fine along every border, the label of each of their points, and lines to add."""
    ties = [line for section in sections for line in _spaced(fitted, section)]
    sections, labels = refine(sections, lambda points: fitted.at(points)[0])
    axes, reactions = fitted.coordinates.axes, []
    for own in fitted.invariants if fitted.is_binary else ():
        line = fitted.points[[0] * len(own.phases)]
        line[:, : axes.parts], line[:, axes.index("T")] = (
            own.composition.value,
            own.kelvin and own.kelvin.value,
        )
        reactions.append(line)
    return sections, labels, {"tie-line": ties, "invariant": reactions}


def _made(samples: Samples) -> np.ndarray:
    """Which samples are measured alloys of a known composition."""
    return samples.measured if samples.unplaced is None else samples.measured & ~samples.unplaced


def map_figures(result: PhaseMap) -> dict[str, Figure]:
    samples, pool, fitted, axes = result.samples, result.candidates, result.fitted, result.samples.axes
    if not len(pool.points):
        empty = new_figure(4, 1)
        empty.text(0.5, 0.5, "There are no candidates to map.", ha="center")
        return {"map": empty, "uncertainty": empty}

    measured, made = samples.at(MEASURED), _made(samples)[samples.measured]
    points = {
        "published": np.vstack([measured[:0], *(own.points[_made(own)] for own in samples.published)]),
        "measured": measured[made],
        PENDING: samples.at(PENDING),
        FAILED: samples.at(FAILED),
        "worth repeating": measured[result.doubtful],
        "next": pool.points[fitted.next],
    }
    points = {kind: group for kind, group in points.items() if len(group)}
    lines = {
        "published tie-line": [line for own in samples.published for line in _loops(own.points, own.phases)],
        "measured tie-line": _loops(samples.points, samples.phases),
    }
    common: dict[str, Any] = {"uncertainty": fitted.uncertainty, "sections": result.sections}
    seen = pd.Index(fitted.fields).get_indexer(result.labels[made])
    if isinstance(fitted, EnergyMap):
        sections = result.sections
        if len(pool.points) < DENSE:
            sections = cut(axes.space, build_grid(axes, fitted.fitted.points, Limits({}, {})))
        sections, labels, more = _calculated(fitted.fitted, sections)
        index, names = pd.factorize(np.append(fitted.fields, labels).astype(object))
        inferred = np.append(fitted.inferred, np.ones(len(names) - len(fitted.fields), bool))
        fine = np.vstack([section.points for section in sections])
        marks = Marks(points, None, more | lines)
        fields = draw_fields(
            axes,
            fine,
            index[len(fitted.fields) :],
            list(names),
            inferred=inferred,
            marks=marks,
            sections=sections,
            by_phases=True,
        )
        caption = "The likeliest diagram. Single-phase fields are shaded."
    else:
        marks = Marks(points, seen, lines)
        fields = draw_fields(
            axes, pool.points, fitted.field, fitted.fields, inferred=fitted.inferred, marks=marks, **common
        )
        caption = "The likeliest field at each point. Measurements have the colour of what was seen."
    if result.inferred:
        caption += " A name with a question mark is inferred, not yet seen."
    if result.sections[0].fixed:
        caption += " Points are drawn on the nearest slice."
    fields.set_label(caption)
    doubt = draw_values(
        axes,
        pool.points,
        fitted.uncertainty,
        "uncertainty",
        limits=(0, 1),
        index=fitted.field,
        marks=marks,
        **common,
    )
    doubt.set_label("Where the map is unsure. Numbers give the order of the next experiments.")
    drawn = {"map": fields, "uncertainty": doubt}
    if comparison := result.comparison:
        listed = list(dict.fromkeys([*fitted.fields, *filter(None, comparison.candidates)]))
        marks = Marks(
            {"measured": measured[made], "differs from database": measured[comparison.differs]}, seen
        )
        drawn["database"] = draw_fields(
            axes,
            pool.points,
            pd.Index(listed).get_indexer(comparison.candidates),
            listed,
            marks=marks,
            title=plain(comparison.database),
            sections=result.sections,
        )
        drawn["database"].set_label("The database's own diagram, with the measurements that disagree.")
    return drawn
