import io

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from jaxphase.geometry.lattice import simplex_lattice
from jaxphase.geometry.space import Space
from jaxphase.report.diagram import draw_fields, draw_values
from jaxphase.report.marks import Marks
from jaxphase.report.style import FILLS, render
from jaxphase.samples.axes import Axes


def test_each_field_lies_at_its_own_corner_of_the_ternary():
    points = simplex_lattice(3, 20)
    figure = draw_fields(Axes.of(Space(("A", "B", "C"))), points, points.argmax(1), ["a", "b", "c"])
    pixels = imread(io.BytesIO(render(figure, "png")))[::-1]
    for k, near_corner in enumerate(0.05 + 0.85 * np.eye(3)):
        x, y = figure.axes[0].transTernaryAxes.transform([near_corner])[0].astype(int)
        np.testing.assert_allclose(pixels[y, x, :3], to_rgb(FILLS[k]), atol=0.01)


def test_thirty_fields_differ_in_more_than_colour_and_names_stay_text():
    points = np.mgrid[0:30, 0:4].reshape(2, -1).T.astype(float)
    names = [f"$\\bad{{{i}$" for i in range(29)] + ["_<b>"]
    figure = draw_fields(Axes.of(Space((), ("$\\x$", "y"))), points, points[:, 0].astype(int), names)
    keys = figure.legends[0].get_patches()
    assert len({(key.get_facecolor(), key.get_hatch()) for key in keys}) == 30
    assert len(figure.axes[0].texts) == 30
    svg = render(figure, "svg").decode()
    assert "$\\bad{28$" in svg
    assert "_&lt;b&gt;" in svg


@pytest.mark.parametrize("rows", [1, 2, 40])
@pytest.mark.parametrize("space", [Space(("A", "B")), Space(tuple("ABCDE")), Space((), ("p", "q", "r"))])
def test_few_or_scattered_points_draw(space, rows):
    points = np.random.default_rng(0).dirichlet(np.ones(len(space.names)), rows)
    index, marks = np.arange(rows) % 2, Marks({"next": points[:1]})
    for figure in (
        draw_fields(Axes.of(space), points, index, ["a", "b"], marks=marks),
        draw_values(Axes.of(space), points, points[:, 0], "value", index=index, marks=marks),
    ):
        assert "1" in [text.get_text() for ax in figure.axes for text in ax.texts]
