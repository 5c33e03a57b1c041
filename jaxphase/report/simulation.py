"""The figures and the animation of `jaxphase simulate`."""

import io

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from jaxphase.geometry.sections import Section, cut
from jaxphase.report.diagram import draw_fields
from jaxphase.report.marks import Marks
from jaxphase.report.style import BLUE, GREY, RED, new_figure, render
from jaxphase.workflows.simulate import Simulation

MAX_FRAMES = 10


def figures(result: Simulation) -> dict[str, Figure]:
    sections = cut(result.axes.space, result.points)
    last = _round(result, len(result.replay.field) - 1, sections)
    last.set_label("The first campaign's last map, and its measurements.")
    names, index = _names(result)
    truth = draw_fields(
        result.axes, result.points, index, names, title="The known diagram", sections=sections
    )
    return {"curve": _curve(result), "map": last, "truth": truth}


def animations(result: Simulation) -> dict[str, tuple[str, bytes]]:
    if not result.settings["animation"]:
        return {}
    sections = cut(result.axes.space, result.points)
    # Early rounds change the map most.
    rounds = np.unique(
        (np.linspace(0, 1, MAX_FRAMES) ** 1.5 * (len(result.replay.field) - 1)).round().astype(int)
    )
    pictures = [Image.open(io.BytesIO(render(_round(result, i, sections), "png", dpi=100))) for i in rounds]
    size = max(picture.width for picture in pictures), max(picture.height for picture in pictures)
    frames = [Image.new("RGB", size, "white") for _ in pictures]
    for frame, picture in zip(frames, pictures, strict=True):
        frame.paste(picture)
    content = io.BytesIO()
    durations = [700] * (len(frames) - 1) + [2500]
    frames[0].save(content, "gif", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return {"campaign": ("The first campaign as it unfolds.", content.getvalue())}


def _names(result: Simulation) -> tuple[list[str], np.ndarray]:
    """The fields that the maps or the truth hold, and the index of each point's true one."""
    names = list(dict.fromkeys([*result.replay.fields, *result.truth]))
    position = {name: i for i, name in enumerate(names)}
    return names, np.array([position[label] for label in result.truth])


def _round(result: Simulation, number: int, sections: list[Section]) -> Figure:
    names, truth = _names(result)
    score = result.curve[result.curve["seed"] == result.seed].iloc[number]
    measured = result.replay.order[0, : int(score["labels"])]
    return draw_fields(
        result.axes,
        result.points,
        result.replay.field[number],
        names,
        uncertainty=result.replay.uncertainty[number],
        marks=Marks({"measured": result.points[measured]}, truth[measured]),
        inferred=~np.isin(np.arange(len(names)), truth[measured]),
        title=f"{len(measured)} labels: macro-F1 {score['macro_f1']:.3f}",
        sections=sections,
    )


def _curve(result: Simulation) -> Figure:
    figure = new_figure(6.4, 4)
    ax = figure.add_subplot()
    rounds = result.curve.groupby("labels")
    for column, name, colour, dashes in (
        ("macro_f1", "macro-F1", BLUE, "-"),
        ("accuracy", "share of the map that is right", RED, "--"),
        ("expected_accuracy", "share expected, without the truth", GREY, ":"),
    ):
        scores = rounds[column]
        ax.plot(scores.median(), dashes, color=colour, label=name, marker="o", markersize=2.5)
        ax.fill_between(scores.min().index, scores.min(), scores.max(), color=colour, alpha=0.12, linewidth=0)
    ax.set(xlabel="Labels", ylabel="Score", ylim=(None, 1.005))
    ax.locator_params(axis="x", integer=True)
    ax.grid(alpha=0.25)
    ax.legend(loc="lower right")
    spread = " Lines are medians, and bands span all campaigns." * (result.settings["repeats"] > 1)
    figure.set_label(f"Scores against the known diagram, as labels are added.{spread}")
    return figure
