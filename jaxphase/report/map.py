"""The figures of `jaxphase map`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from jaxphase.report.diagram import draw_fields, draw_values
from jaxphase.report.marks import Marks
from jaxphase.report.style import new_figure, plain
from jaxphase.results.phase_map import PhaseMap
from jaxphase.tables.labels import FAILED, PENDING


def figures(result: PhaseMap) -> dict[str, Figure]:
    pool, sheet, survey = result.pool, result.sheet, result.survey
    if not len(pool.points):
        empty = new_figure(4, 1)
        empty.text(0.5, 0.5, "There are no candidates to map.", ha="center")
        return {"map": empty, "uncertainty": empty}

    measured = sheet.points[result.known]
    points = {
        "measured": measured,
        PENDING: sheet.points[sheet.labels == PENDING],
        FAILED: sheet.points[sheet.labels == FAILED],
        "worth repeating": measured[result.doubtful],
        "next": pool.points[survey.next],
    }
    seen = np.array([survey.fields.index(label) for label in result.labels], int)
    marks = Marks({kind: group for kind, group in points.items() if len(group)}, seen)
    common: dict[str, Any] = {"marks": marks, "uncertainty": survey.uncertainty, "sections": result.sections}
    fields = draw_fields(
        pool.axes, pool.points, survey.field, survey.fields, inferred=survey.inferred, **common
    )
    caption = "The likeliest field at each point. Measurements have the colour of what was seen."
    if result.inferred:
        caption += " A name with a question mark is inferred, not yet seen."
    if result.sections[0].fixed:
        caption += " Points are drawn on the nearest slice."
    fields.set_label(caption)
    doubt = draw_values(
        pool.axes, pool.points, survey.uncertainty, "uncertainty", limits=(0, 1), index=survey.field, **common
    )
    doubt.set_label("Where the map is unsure. Numbers give the order of the next experiments.")
    drawn = {"map": fields, "uncertainty": doubt}
    if belief := result.belief:
        names = list(dict.fromkeys([*survey.fields, *filter(None, belief.candidates)]))
        index = pd.Index(names).get_indexer(belief.candidates)
        marks = Marks({"measured": measured, "differs from database": measured[belief.differs]}, seen)
        title = plain(belief.database)
        drawn["database"] = draw_fields(
            pool.axes, pool.points, index, names, marks=marks, title=title, sections=result.sections
        )
        drawn["database"].set_label("The database's own diagram, with the measurements that disagree.")
    return drawn
