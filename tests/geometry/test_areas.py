import numpy as np
import pandas as pd
import pytest
import shapely

from jaxphase.data import example
from jaxphase.geometry.areas import find_areas
from jaxphase.geometry.isotherms import closed, follow, reactions
from jaxphase.geometry.lattice import simplex_lattice
from jaxphase.geometry.sections import CORNERS, cut
from jaxphase.geometry.space import Space
from jaxphase.geometry.ties import Simplex, tie_areas

SQUARE = shapely.box(0, 0, 1, 1)


def square(steps):
    points = np.mgrid[0 : 1 : steps * 1j, 0 : 1 : steps * 1j].reshape(2, -1).T
    return cut(Space((), ("x", "y")), points)[0], *points.T


@pytest.mark.parametrize("steps", [15, 41])
def test_a_round_field_has_no_sawteeth(steps):
    section, x, y = square(steps)
    disc = find_areas(section, (np.hypot(x - 0.5, y - 0.5) < 0.3).astype(int)).fields[1]
    assert disc.length**2 / (4 * np.pi * disc.area) < 1.02
    assert disc.area == pytest.approx(np.pi * 0.09, rel=0.1)


@pytest.mark.parametrize("steps", [21, 51])
def test_a_eutectic_from_labels_is_a_sharp_tip_on_a_level_line(steps):
    section, x, y = square(steps)
    field = np.select([y < 0.33, y > 0.33 + np.maximum(0.58 - x, 0.8 * (x - 0.58)), x < 0.58], [0, 1, 2], 3)
    found = find_areas(section, field, counts=np.array([2, 1, 2, 2]))
    ((start, stop),) = found.levels
    assert start[1] == stop[1] == pytest.approx(0.33, abs=0.5 / (steps - 1))
    tip = found.fields[1].intersection(found.fields[0])
    assert tip.geom_type == "Point" and tip.x == pytest.approx(0.58, abs=0.02)


def test_a_field_of_one_point_is_kept():
    section, x, y = square(21)
    field = np.where(np.hypot(x - 0.5, y - 0.5) < 0.01, 2, x > 0.52)
    found = find_areas(section, field).fields
    assert found[2].distance(shapely.Point(0.5, 0.5)) < 0.03
    assert sum(own.area for own in found.values()) == pytest.approx(1)


def test_fields_from_tie_lines_hold_the_points_of_a_finer_grid():
    table = pd.read_csv(example("al-mg-zn-700K-equilibria.csv"))
    names = ["x_al", "x_mg", "x_zn"]
    ends, phases = table[[f"phase_{name}" for name in names]].to_numpy() @ CORNERS, table["phase"].to_numpy()
    rows = list(table.groupby("sample").indices.values())
    every = [Simplex(tuple(phases[own]), ends[own]) for own in rows]
    found = tie_areas(every[::2], shapely.Polygon(CORNERS), level=False)
    assert sum(own.area for own in found.fields.values()) == pytest.approx(3**-0.5, rel=1e-3)
    places = shapely.points(table[names].to_numpy()[[own[0] for own in rows]] @ CORNERS)
    areas = [found.fields.get(tuple(sorted(own.phases))) for own in every]
    assert shapely.dwithin(areas, places, 1e-3)[1::2].mean() > 0.99
    assert "MG2ZN3" in found.compounds and "LIQUID" not in found.compounds


def test_compounds_are_points_and_a_triangle_that_no_point_fell_in_is_inferred():
    a, b, c = CORNERS
    middle = simplex_lattice(3, 3).mean(0) @ CORNERS
    known = [
        Simplex(("A", "B", "M"), np.array([a, b, middle])),
        Simplex(("A", "C", "M"), np.array([a, c, middle])),
    ]
    found = tie_areas(known, shapely.Polygon(CORNERS), level=False)
    assert found.fields["B", "C", "M"].area == pytest.approx(3**-1.5, rel=1e-4)
    assert shapely.get_coordinates(found.compounds["M"]) == pytest.approx(middle[None])
    np.testing.assert_allclose(found.gaps, [(b + c + middle) / 3], atol=1e-5)


def test_a_reaction_between_two_isotherms_is_found():
    def equilibrium(x, y):
        left, right = 0.6 - 1.2 * (y - 0.337), 0.6 + 0.8 * (y - 0.337)
        if y < 0.337:
            phases, ends = ("A", "B"), [0, 1]
        elif left <= x <= right:
            phases, ends = ("L",), [x]
        else:
            phases, ends = (("A", "L"), [0, left]) if x < left else (("L", "B"), [right, 1])
        return Simplex(phases, np.column_stack([ends, np.full(len(ends), y)]))

    def solve(places):
        return [equilibrium(*own) for own in places]

    known = follow(solve(np.mgrid[0:1:6j, 0:1:6j].reshape(2, -1).T), solve)
    (eutectic,) = reactions(known)
    assert eutectic.phases == ("A", "L", "B")
    np.testing.assert_allclose(eutectic.corners, [[0, 0.337], [0.6, 0.337], [1, 0.337]], atol=2e-3)
    found = tie_areas(closed(known, [eutectic]), SQUARE, level=True)
    assert found.fields["A", "L"].area == pytest.approx(0.6 * 0.5 / 2, rel=0.01)
    assert found.compounds["A"].bounds[::2] == (0, 0)
