"""How a campaign goes on: its scores, and its maps as an animation."""

import io

import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from jaxphase.report.look import Look
from jaxphase.report.style import BLUE, GREY, RED, new_figure, render


def animate(figures: list[Figure]) -> bytes:
    """The content of a GIF file."""
    pictures = [Image.open(io.BytesIO(render(figure, "png", dpi=100))) for figure in figures]
    size = max(picture.width for picture in pictures), max(picture.height for picture in pictures)
    frames = [Image.new("RGB", size, "white") for _ in pictures]
    for frame, picture in zip(frames, pictures, strict=True):
        frame.paste(picture)
    content = io.BytesIO()
    durations = [700] * (len(frames) - 1) + [2500]
    frames[0].save(content, "gif", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return content.getvalue()


def draw_scores(curve: pd.DataFrame, look: Look) -> Figure:
    """`curve` has a row for each seed and round."""
    ax = look.ax or new_figure(look.width, 0.8 + 0.48 * look.width).add_subplot()
    figure = ax.get_figure(root=True)
    rounds = curve.groupby("labels")
    for column, name, colour, dashes in (
        ("macro_f1", "macro-F1", BLUE, "-"),
        ("accuracy", "share of the map that is right", RED, "--"),
        ("expected_accuracy", "share expected, without the truth", GREY, ":"),
    ):
        scores, colour = rounds[column], look.colour(colour)
        ax.plot(scores.median(), dashes, color=colour, label=name, marker="o", markersize=2.5)
        ax.fill_between(scores.min().index, scores.min(), scores.max(), color=colour, alpha=0.12, linewidth=0)
    ax.set(xlabel="Labels", ylabel="Score", ylim=(None, 1.005))
    ax.locator_params(axis="x", integer=True)
    ax.grid(alpha=0.25)
    ax.legend(loc="lower right", fontsize=look.size)
    spread = " Lines are medians, and bands span all campaigns." * (curve["seed"].nunique() > 1)
    if look.ax is None:
        figure.set_label(f"Scores against the known diagram, as labels are added.{spread}")  # type: ignore[union-attr]
    return figure  # type: ignore[return-value]
