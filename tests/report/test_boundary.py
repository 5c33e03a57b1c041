import io

import numpy as np
from matplotlib.figure import Figure
from matplotlib.image import imread

from jaxphase import fit_boundaries
from jaxphase.data import example
from jaxphase.report.style import render


def test_the_figure_spans_the_readings_and_not_the_whole_range():
    result = fit_boundaries(example("simulated-hardness.csv"), "Al", "HV", range="Al=0:80")
    figure = result.plot(style="bw", width="single")
    low, high = figure.axes[0].get_xlim()
    assert low < 0 and 24 < high < 1.04 * max(24, result.next["Al (at%)"].max())
    assert np.ptp(imread(io.BytesIO(render(figure, "png")))[..., :3], axis=2).max() == 0
    ax = Figure().add_subplot()
    assert result.plot(ax=ax).axes == [ax] and (ax.get_xlabel(), ax.get_ylabel()) == ("Al (at%)", "HV")
