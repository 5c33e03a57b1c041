"""What the figures of a phase map show."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from jaxphase.geometry.sections import MOST_SLICES, Section, cut
from jaxphase.geometry.ties import Simplex
from jaxphase.mapping.gibbs.fitted import Fitted
from jaxphase.mapping.gibbs.rounds import EnergyMap
from jaxphase.report.diagram import draw_fields, draw_values
from jaxphase.report.look import Look
from jaxphase.report.marks import SOURCES, by_phase_count
from jaxphase.report.scene import Diagram, Group, Readout, Sheet
from jaxphase.report.sheets import from_model, is_binary, label_diagram, unsure
from jaxphase.report.style import new_figure
from jaxphase.results.base import Drawing
from jaxphase.samples.grid import build_grid
from jaxphase.samples.labels import are_phase_sets, phases_of
from jaxphase.samples.limits import Limits
from jaxphase.samples.record import FAILED, PENDING, PhaseEvidence, Samples

if TYPE_CHECKING:
    from jaxphase.results.phase_map import PhaseMap

# Fewer candidates than this do not fill a diagram.
DENSE = 400
# As shares of the diagram: how closely a border is followed, and the widest interval that is drawn around
# an invariant line. A wider one would hide the diagram, so it is only written.
FINEST, WIDEST_BAND = 0.006, 0.1


def loops(points: np.ndarray, phases: PhaseEvidence | None) -> dict[int, np.ndarray]:
    """By sample: its tie-line or its closed triangle, as far as its phases' compositions are known."""
    if phases is None:
        return {}
    known = ~np.isnan(phases.composition).any(1)
    ends, owner = points[phases.sample[known]], phases.sample[known]
    ends[:, : phases.composition.shape[1]] = phases.composition[known]
    groups = pd.Series(owner).groupby(owner).indices
    return {int(k): ends[[*rows, *rows[: len(rows) > 2]]] for k, rows in groups.items() if len(rows) > 1}


def _is_placed(samples: Samples) -> np.ndarray:
    """Which samples are measured alloys of a known composition."""
    return samples.measured if samples.unplaced is None else samples.measured & ~samples.unplaced


def _published(number: int, samples: Samples) -> Group:
    """One source: its alloys, and the ends of its tie-lines."""
    ties = loops(samples.points, samples.phases)
    alone = samples.measured & (_is_placed(samples) | ~np.isin(np.arange(len(samples)), list(ties)))
    title = Path(samples.reading.table or "published").name.partition(".")[0]
    points = np.vstack([samples.points[alone], *ties.values()])
    return Group(f"published {number % SOURCES}", title, points, list(ties.values()))


def _measured(result: PhaseMap) -> list[Group]:
    """The lab's own samples. Their `ids` are positions among the measurements."""
    samples = result.samples
    position, ties = np.cumsum(samples.measured) - 1, loops(samples.points, samples.phases)
    on_border = np.zeros(len(samples), bool)
    if samples.phases is not None:
        on_border[samples.phases.sample[samples.phases.fraction == 0]] = True
    is_marked = samples.measured & (_is_placed(samples) | ~np.isin(np.arange(len(samples)), list(ties)))
    inside, on_border = is_marked & ~on_border, is_marked & on_border
    has_phases = are_phase_sets(result.fields)
    return [
        *by_phase_count(
            samples.points[inside], result.labels[position[inside]], has_phases, position[inside]
        ),
        Group("on a border", "on a border", samples.points[on_border], ids=position[on_border]),
        Group(
            "tie-line",
            "measured tie-line",
            np.vstack([samples.points[:0], *ties.values()]),
            list(ties.values()),
            ids=position[list(ties)].repeat([len(own) for own in ties.values()]),
        ),
    ]


def _groups(result: PhaseMap) -> list[Group]:
    samples = result.samples
    groups = [
        *(_published(*own) for own in enumerate(samples.published)),
        *_measured(result),
        *(Group(state, state, samples.at(state)) for state in (PENDING, FAILED)),
        Group(
            "worth repeating",
            "worth repeating",
            samples.points[samples.measured][result.doubtful],
            ids=result.doubtful,
        ),
        Group("next", "next", result.candidates.points[result.fitted.next]),
    ]
    return [group for group in groups if len(group.points)]


def _binary(fitted: Fitted, section: Section, seen: Sequence[str]) -> Sheet:
    """Its reactions are those of the table of invariants, so that the two give the same temperatures."""
    axes, heat, met, spreads = fitted.coordinates.axes, section.free[1], [], []
    for own in fitted.invariants:
        assert own.kelvin is not None
        points = section.points[[0] * 3]
        points[:, : axes.parts], points[:, heat] = own.composition.value, own.kelvin.value
        order = section.flat(points)[:, 0].argsort()
        met.append(Simplex(tuple(own.phases[i] for i in order), section.flat(points[order])))
        points[:, heat] = own.kelvin
        spreads.append((section.flat(points)[1:, 1], np.ptp(axes.to_value(heat, points[:, heat])) / 2))
    sheet = from_model(axes, section, fitted.at, seen, FINEST, met)
    reactions = [
        own._replace(
            text=own.text.replace(" ", f" ± {half:.0f} ", int(half >= 1.5)),
            spread=(low, high) if FINEST < high - low < WIDEST_BAND else None,
        )
        for own, ((low, high), half) in zip(sheet.reactions, spreads, strict=False)
    ]
    return replace(sheet, reactions=reactions)


def _energy_diagram(result: PhaseMap, found: EnergyMap, readout: Readout, sections: list[Section]) -> Diagram:
    axes, fitted = result.samples.axes, found.fitted
    if is_sparse := len(readout.points) < DENSE:
        sections = cut(axes.space, build_grid(axes, fitted.points, Limits({}, {})), MOST_SLICES)
    shown = {*found.labels, *(label for record in result.samples.published for label in record.labels)}
    shown |= {name for name, is_inferred in zip(found.fields, found.inferred, strict=True) if not is_inferred}
    seen = [Counter(phases_of(label)) for label in shown]

    def build(section: Section) -> Sheet:
        if fitted.is_binary and is_binary(section):
            sheet = _binary(fitted, section, found.fields)
        else:
            sheet = from_model(axes, section, fitted.at, found.fields, FINEST * min(len(sections), 3))
        if not is_sparse:
            sheet = replace(sheet, band=unsure(section, found.probability[section.rows]))
        inferred = [name for name in sheet.fields if not any(Counter(phases_of(name)) <= s for s in seen)]
        return replace(sheet, inferred=frozenset(inferred))

    return Diagram(axes, sections, build, readout._replace(phases=found.equilibria))


def map_diagram(result: PhaseMap) -> Diagram:
    found, axes, points = result.fitted, result.samples.axes, result.candidates.points
    sections = cut(axes.space, points, MOST_SLICES)
    readout = Readout(
        points, found.fields, found.field, found.probability, found.rival, found.rival_probability
    )
    if isinstance(found, EnergyMap):
        diagram = _energy_diagram(result, found, readout, sections)
    else:
        diagram = label_diagram(axes, sections, readout, found.uncertainty, frozenset(result.inferred))
    caption = "The likeliest diagram."
    caption += " Single-phase fields are shaded." * (diagram.has_phases and bool(found.fields))
    caption += " A name with a question mark is inferred, not yet seen." * bool(result.inferred)
    caption += " Points are drawn on the nearest slice." * bool(sections[0].fixed)
    return replace(diagram, groups=_groups(result), caption=caption)


def _nothing(look: Look) -> Figure:
    ax = look.ax or new_figure(4, 1).add_subplot()
    ax.set_axis_off()
    ax.text(0.5, 0.5, "There are no candidates to map.", ha="center", transform=ax.transAxes)
    return ax.get_figure(root=True)  # type: ignore[return-value]


def map_figures(result: PhaseMap) -> dict[str, Drawing]:
    if (diagram := result.diagram()) is None:
        return {"map": _nothing, "uncertainty": _nothing}
    axes, points, found = diagram.axes, result.candidates.points, result.fitted
    doubt = diagram
    if isinstance(found, EnergyMap) and len(points) < DENSE:
        doubt = label_diagram(axes, result.sections, diagram.readout, found.uncertainty)
    caption = "Where the map is unsure. Numbers give the order of the next experiments."
    groups = [own._replace(lines=()) for own in diagram.groups if own.kind != "tie-line"]
    doubt = replace(doubt, groups=groups, caption=caption)
    drawn: dict[str, Drawing] = {
        "map": partial(draw_fields, diagram),
        "uncertainty": partial(draw_values, doubt, found.uncertainty, "uncertainty", (0, 1)),
    }
    if comparison := result.comparison:
        listed = list(dict.fromkeys([*found.fields, *filter(None, comparison.candidates)]))
        readout = Readout(points, listed, pd.Index(listed).get_indexer(comparison.candidates))
        differs = result.samples.points[result.samples.measured][comparison.differs]
        groups = [*_measured(result), Group("differs from database", "differs from database", differs)]
        theirs = replace(
            label_diagram(axes, result.sections, readout),
            groups=[group for group in groups if len(group.points)],
            title=comparison.database,
            caption="The database's own diagram, with the measurements that disagree.",
        )
        drawn["database"] = partial(draw_fields, theirs)
    return drawn
