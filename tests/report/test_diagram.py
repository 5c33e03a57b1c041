import io
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import shapely
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.image import imread

from jaxphase import InputError
from jaxphase.geometry.lattice import simplex_lattice
from jaxphase.geometry.sections import CORNERS, cut
from jaxphase.geometry.space import Space
from jaxphase.report.diagram import draw_fields, draw_values
from jaxphase.report.look import Look
from jaxphase.report.marks import by_phase_count
from jaxphase.report.scene import Group, Readout
from jaxphase.report.sheets import label_diagram
from jaxphase.report.style import FILLS, render
from jaxphase.report.typeset import field_name
from jaxphase.samples.axes import Axes

TERNARY = Axes(Space(("Al", "Cu", "Mg")), ("Al", "Cu", "Mg"), ("at%",) * 3)
BINARY = Axes(Space(("Sn", "Pb"), ("T",), "T"), ("Sn", None, "T"), ("at%", "at%", "°C"))


def diagram(axes, points, index, names, chance=None, **more):
    readout = Readout(points, names, index, chance)
    return label_diagram(axes, cut(axes.space, points, 11), readout, **more)


def corners(**more):
    points = simplex_lattice(3, 20)
    return diagram(TERNARY, points, (points + [0, 1e-3, 2e-3]).argmax(1), ["a", "b", "c"], **more)


def eutectic():
    x, kelvin = np.mgrid[0:1:41j, 373.15:623.15:26j].reshape(2, -1)
    is_liquid = kelvin > 456 + np.maximum(150 * (0.62 - x) / 0.62, 60 * (x - 0.62) / 0.38)
    index = np.select([kelvin < 456, is_liquid, x < 0.62], [0, 1, 2], 3)
    return diagram(BINARY, np.column_stack([x, 1 - x, kelvin]), index, ["A+B", "L", "A+L", "B+L"])


def texts(figure):
    return [text.get_text() for ax in figure.axes for text in ax.texts]


def pixels(figure):
    return imread(io.BytesIO(render(figure, "png")))[::-1, :, :3]


def test_each_field_lies_at_its_own_corner_of_the_ternary():
    figure = draw_fields(corners(), Look())
    image = pixels(figure)
    for k, near_corner in enumerate((0.05 + 0.85 * np.eye(3)) @ CORNERS):
        x, y = figure.axes[0].transData.transform(near_corner).astype(int)
        np.testing.assert_allclose(image[y, x], to_rgb(FILLS[k]), atol=0.01)
    assert {"Al (at%)", "Cu (at%)", "Mg (at%)", "Al", "Cu", "Mg"} <= set(texts(figure))


@pytest.mark.parametrize("width", ["single", "double"])
def test_thirty_thin_fields_are_named_without_overlap_and_names_stay_text(width):
    points = np.mgrid[0:30, 0:4].reshape(2, -1).T.astype(float)
    names = [f"$\\bad{{{i}$" for i in range(29)] + ["_<b>"]
    drawn = diagram(Axes.of(Space((), ("$\\x$", "y"))), points, points[:, 0].astype(int), names)
    figure = draw_fields(drawn, Look.read(width=width))
    (ax,) = figure.axes
    svg = render(figure, "svg").decode()
    assert all(name in svg for name in [*names[:-1], "_&lt;b&gt;"])
    boxes = [shapely.box(*text.get_window_extent().extents).buffer(-1) for text in ax.texts]
    assert len(boxes) == 30 and not any(a.intersects(b) for a, b in combinations(boxes, 2))
    assert len({(patch.get_facecolor(), patch.get_hatch()) for patch in ax.patches}) == 30


@pytest.mark.parametrize("rows", [1, 2, 40])
@pytest.mark.parametrize("space", [Space(("A", "B")), Space(tuple("ABCDE")), Space((), ("p", "q", "r"))])
def test_few_or_scattered_points_draw(space, rows):
    points = np.random.default_rng(0).dirichlet(np.ones(len(space.names)), rows)
    drawn = diagram(Axes.of(space), points, np.arange(rows) % 2, ["a", "b"], np.full(rows, 0.6))
    drawn = replace(drawn, groups=[Group("next", "next", points[:1])])
    for figure in draw_fields(drawn, Look()), draw_values(drawn, points[:, 0], "value", (0, 1), Look()):
        assert "1" in [own.get_text() for ax in figure.axes for own in ax.texts if own.get_color() == "white"]


@pytest.mark.parametrize(
    ("label", "typeset"),
    [
        ("Mg2Si+Liquid", "Liquid + Mg₂Si"),
        ("YBa2Cu3O7+tau1", "YBa₂Cu₃O₇ + τ₁"),
        ("AL2CU+ALCU_THETA", "Al₂Cu + AlCu-θ"),
        ("B2+C14+FCC_L12+S1", "B2 + C14 + FCC_L1₂ + S1"),
        ("(Al)+alpha'", "(Al) + α'"),
        ("sample 12", "sample 12"),
    ],
)
def test_names_are_typeset(label, typeset):
    assert field_name(label, ("Al", "Cu", "Mg")) == typeset


def test_what_is_unsure_or_inferred_is_dashed():
    assert corners().sheet(corners().sections[0]).borders[1] == []
    points = simplex_lattice(3, 20)
    for more in {"inferred": frozenset("c")}, {"chance": np.where(points[:, 2] > 0.25, 0.5, 1)}:
        drawn = corners(**more)
        sheet = drawn.sheet(drawn.sections[0])
        solid, dashed = (shapely.MultiLineString(own) for own in sheet.borders)
        assert solid.distance(shapely.Point([0.5, 0.5, 0] @ CORNERS)) < 0.05
        assert dashed.distance(shapely.Point([0.5, 0, 0.5] @ CORNERS)) < 0.05
        assert bool(sheet.band.area) == ("chance" in more)


def test_a_binary_goes_into_the_users_axes_in_the_users_units():
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert draw_fields(eutectic(), Look.read(ax=right, zoom={"Pb": (0, 50), "T": (150, 250)})) is figure
    assert not left.has_data() and figure.axes == [left, right]
    np.testing.assert_allclose([right.get_xlim(), right.get_ylim()], [(50, 100), (150, 250)])
    assert (right.get_xlabel(), right.get_ylabel()) == ("Sn (at%)", "T (°C)")
    assert "≈ 185 °C" in texts(figure)


def test_the_second_axis_converts_to_weight():
    (top,) = draw_fields(eutectic(), Look.read(second_axis="wt%")).axes[0].child_axes
    places = dict(zip((text.get_text() for text in top.get_xticklabels()), top.get_xticks(), strict=True))
    assert top.get_xlabel() == "Sn (wt%)"
    assert places["60"] == pytest.approx(100 * (60 / 118.71) / (60 / 118.71 + 40 / 207.2), abs=0.02)


def test_a_corner_in_black_and_white_at_one_columns_width():
    points, seen = np.array([[0.9, 0.05, 0.05], [0.8, 0.1, 0.1], [0.1, 0.8, 0.1]]), ["a", "a+b", "a+b+c"]
    drawn = replace(corners(), groups=by_phase_count(points, np.array(seen, object), True))
    figure = draw_fields(drawn, Look.read(zoom="Al", style="bw", width="single"))
    assert figure.get_figwidth() == pytest.approx(84 / 25.4)
    assert np.ptp(pixels(figure), axis=2).max() == 0
    assert {"a", "70", "30"} <= set(texts(figure)) and not {"b", "50"} & set(texts(figure))
    assert [text.get_text() for text in figure.legends[0].texts] == [" 1 phase", " 2 phases"]


def test_zoom_picks_a_slice():
    points = np.array([[*own, kelvin] for kelvin in range(600, 1100, 50) for own in simplex_lattice(3, 6)])
    drawn = diagram(
        Axes.of(Space(("A", "B", "C"), ("T",), "T")), points, points[:, :3].argmax(1), list("abc")
    )
    assert len(draw_fields(drawn, Look()).axes) == 6
    assert [text.get_text() for text in draw_fields(drawn, Look(zoom="T=790")).texts] == ["T = 800 K"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"zoom": "Fe"}, "not an axis"),
        ({"zoom": ["Al=80:100", "Cu=50:100"]}, "leaves nothing"),
        ({"zoom": "Al=x"}, "--zoom"),
        ({"style": "sepia"}, "colour or bw"),
        ({"width": "3"}, "single, double"),
        ({"second_axis": "vol%"}, "wt% or at%"),
    ],
)
def test_bad_options_say_what_to_give(options, message):
    with pytest.raises(InputError, match=message):
        draw_fields(corners(), Look.read(**options))
