"""The figure of a calculated phase diagram."""

import pandas as pd
from matplotlib.figure import Figure

from jaxphase.report.diagram import draw_fields
from jaxphase.workflows.equilibrium import Diagram


def figures(result: Diagram) -> dict[str, Figure]:
    index, names = pd.factorize(result.grid["phases"], sort=True)
    figure = draw_fields(result.axes, result.points, index, list(names), title=result.heading)
    figure.set_label(f"The stable phases according to {result.database}.")
    return {"grid": figure}
