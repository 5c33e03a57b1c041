import numpy as np

from jaxphase.geometry.lattice import simplex_lattice
from jaxphase.geometry.sections import cut, trace
from jaxphase.geometry.space import Space


def test_a_round_field_gives_one_closed_line_on_its_edge():
    points = np.mgrid[0:1:41j, 0:1000:41j].reshape(2, -1).T
    (section,) = cut(Space((), ("a", "b")), points)
    ((_, _, line),) = trace(section, (np.linalg.norm(points / [1, 1000] - 0.5, axis=1) < 0.3).astype(int))
    np.testing.assert_array_equal(line[0], line[-1])
    np.testing.assert_allclose(np.linalg.norm(line / [1, 1000] - 0.5, axis=1), 0.3, atol=0.02)


def test_three_fields_meet_at_one_point():
    points = simplex_lattice(3, 20)
    (section,) = cut(Space(("A", "B", "C")), points)
    lines = trace(section, (points + [0, 1e-3, 2e-3]).argmax(1))
    assert [line[:2] for line in lines] == [(0, 1), (0, 2), (1, 2)]
    (junction,) = set.intersection(*({tuple(line[0]), tuple(line[-1])} for _, _, line in lines))
    np.testing.assert_allclose(junction, 1 / 3, atol=1 / 20)


def test_more_components_are_sliced():
    sections = cut(Space(("A", "B", "C", "D")), simplex_lattice(4, 20))
    assert len(sections) == 6
    assert all(s.free == (0, 1, 2) and np.ptp(s.points[:, 3]) == 0 for s in sections)


def test_a_line_through_a_ternary_is_one_axis():
    x = np.linspace(0, 1, 11)
    points = np.column_stack([x, (1 - x) / 2, (1 - x) / 2])
    (section,) = cut(Space(("A", "B", "C")), points)
    assert (section.free, section.fixed) == ((0,), ())
    ((_, _, line),) = trace(section, (x > 0.45).astype(int))
    np.testing.assert_allclose(line[:, 0], 0.45)


def test_uncertainty_places_a_boundary_between_grid_points():
    x = np.linspace(0, 1, 11)
    (section,) = cut(Space((), ("x",)), x[:, None])
    margin = np.tanh(10 * np.abs(x - 0.43))
    ((_, _, line),) = trace(section, (x > 0.43).astype(int), 1 - margin)
    np.testing.assert_allclose(line, 0.43)
