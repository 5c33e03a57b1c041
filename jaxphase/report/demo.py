"""The figures of `jaxphase demo`."""

from matplotlib.figure import Figure

from jaxphase.report.folder import draw
from jaxphase.workflows.demo import Demo


def figures(result: Demo) -> dict[str, Figure]:
    return {**draw(result.phases), **draw(result.boundary)}
