"""Place each field's name so that none overlaps another: within its field, or at the end of a leader line."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import shapely

from jaxphase.geometry.areas import polygons
from jaxphase.report.frames import Frame, Label, boxes
from jaxphase.report.scene import Diagram, Reaction, Sheet
from jaxphase.report.typeset import extent, phase_name, printable
from jaxphase.samples.labels import LIQUID

SMALLEST = 5.5  # points
# With more fields than this, a multi-phase field too thin for its name gets a letter, and not a long leader.
CROWDED = 20
# Without those that look like a liquid, a number or a mark.
_LETTERS = "abcdefghijkmnpqrstuvwyz"
_GAP = 0.015  # inches around a name
_RINGS = np.array([0.05, 0.1, 0.17, 0.26, 0.38, 0.52, 0.7, 0.95, 1.3])
_WAYS = np.exp(2j * np.pi * (np.arange(16) + 0.5 * (np.arange(9) % 2)[:, None]) / 16)


class Lettering:
    """The names on one panel. Everything is in inches."""

    def __init__(self, frame: Frame, room: np.ndarray, marks: Any) -> None:
        """`room` is the margin to the left, right, below and above, and `marks` are discs to keep off."""
        self.frame = frame
        self.labels: list[Label] = []
        self.outline = self.within(frame.shape)
        paper = shapely.box(-room[0], -room[2], frame.width + room[1], frame.height + room[3])
        self.paper = paper if frame.is_ternary else self.outline
        self.taken = [label.box for label in frame.scales[0]]
        self.taken += [shapely.LineString(own) for own in frame.scales[1]] + [self.outline.exterior]
        self.leaders: list[Any] = []
        self.marks = shapely.STRtree(marks)
        self.lines = shapely.STRtree([])

    def within(self, geometry: Any) -> Any:
        """A flat geometry's part in the frame."""
        shape = self.frame.shape if geometry.area else self.frame.shape.buffer(1e-4)
        return shapely.transform(geometry.intersection(shape), self.frame.inches)

    def avoid(self, lines: list[np.ndarray]) -> None:
        parts = [self.within(shapely.LineString(line)) for line in lines]
        self.lines = shapely.STRtree(parts)

    def _is_free(self, shapes: np.ndarray) -> np.ndarray:
        return _hits(shapely.STRtree(self.taken + self.leaders), shapes) == 0

    def _add(self, label: Label) -> None:
        self.labels.append(label)
        self.taken.append(label.box)
        if label.leader is not None:
            self.leaders.append(shapely.LineString(label.leader))

    def inside(self, area: Any, forms: list[tuple[str, float]], is_backed: bool) -> bool:
        """Write the first form, a text and its size, that fits: level, or else along a thin field."""
        circle = shapely.maximum_inscribed_circle(area, 0.005)
        if circle.length < 0.55 * forms[-1][1] / 72:
            return False
        shapely.prepare(area)
        long, across = _axes_of(area)
        centre = np.array(circle.coords[0])
        ring = shapely.get_coordinates(area) - centre
        steps = [np.linspace(own.min(), own.max(), 19)[1:-1] for own in (ring @ long, ring @ across)]
        grid = centre + (steps[0][:, None, None] * long + steps[1][:, None] * across).reshape(-1, 2)
        spots = np.vstack([centre, area.centroid.coords[0], grid])
        spots = spots[shapely.contains_xy(area, spots)]
        slope = (np.degrees(np.arctan2(long[1], long[0])) + 89) % 180 - 89
        fallback: tuple[int, Label] | None = None
        for angle in (0, slope) if abs(slope) > 3 else (0,):
            for text, size in forms:
                width, height = np.array(extent(text, size)) + 2 * _GAP
                if min(width, height) > 2 * circle.length + 0.01 or (angle and len(text) < 3):
                    continue
                shapes = boxes(spots, width, height, angle)
                if not len(fits := np.flatnonzero(shapely.contains(area, shapes))):
                    continue
                if not len(fits := fits[self._is_free(shapes[fits])]):
                    continue
                covered = _hits(self.marks, shapes[fits])
                away = np.hypot(*(spots[fits] - area.centroid.coords[0]).T)
                clear = shapely.distance(area.boundary, shapes[fits])
                best = (covered + 0.1 * away - np.minimum(clear, 0.25)).argmin()
                label = Label(text, spots[fits[best]], size, angle, is_backed=is_backed)
                if not covered[best]:
                    self._add(label)
                    return True
                if covered[best] < (fallback[0] if fallback else 6):
                    fallback = covered[best], label
        if fallback:
            self._add(fallback[1])
        return fallback is not None

    def outside(self, targets: np.ndarray, text: str, size: float, farthest: float = 9) -> bool:
        """Write it where it hides least, with a short leader to one of the `targets`."""
        width, height = np.array(extent(text, size)) + 2 * _GAP
        rings = farthest >= _RINGS
        ways, reach = _WAYS[rings].ravel(), np.tile(_RINGS[rings].repeat(16), len(targets))
        ways = np.tile(np.column_stack([ways.real, ways.imag]), (len(targets), 1))
        ends = targets.repeat(len(ways) // len(targets), 0)
        starts = ends + ways * reach[:, None]
        spots = starts + ways * ([width / 2, height / 2] / np.maximum(np.abs(ways), 1e-9)).min(1)[:, None]
        shapes = boxes(spots, width, height)
        if not len(rows := np.flatnonzero(shapely.contains(self.paper, shapes) & self._is_free(shapes))):
            return False
        leaders = shapely.linestrings(np.stack([starts, ends + 0.02 * ways], 1)[rows])
        cost = reach[rows] + 0.45 * _hits(self.lines, shapes[rows]) + 0.2 * _hits(self.marks, shapes[rows])
        cost += 0.04 * _hits(self.lines, leaders) + 0.8 * _hits(shapely.STRtree(self.leaders), leaders)
        texts = shapely.STRtree([own for own in self.taken if own.area])
        # Close beside another name, it would read as part of that.
        cost += 2 * _hits(texts, leaders) + 0.3 * _hits(
            texts, boxes(spots[rows], width + 0.25, height + 0.08)
        )
        best = rows[cost.argmin()]
        self._add(Label(text, spots[best], size, leader=np.array([starts[best], ends[best]]), is_backed=True))
        return True

    def on_line(self, reaction: Reaction, size: float) -> None:
        """A temperature goes just above or below its line."""
        line = self.within(shapely.LineString(reaction.ends))
        if not line.length:
            return
        (left, level, right, _), (width, height) = line.bounds, extent(reaction.text, size)
        x = np.linspace(left, right, 41)
        spots = np.vstack(
            [np.column_stack([x, np.full(41, level + s * (height / 2 + 0.012))]) for s in (1, -1)]
        )
        shapes = boxes(spots, width + _GAP, height)
        cost = _hits(self.lines, shapes) + 0.1 * _hits(self.marks, shapes) + 9 * ~self._is_free(shapes)
        cost = cost + 0.05 * (spots[:, 1] < level) + 0.04 * np.abs(spots[:, 0] - x[20]) / (right - left)
        if cost.min() < 1 or not self.outside(np.array([[x[20], level]]), reaction.text, size):
            self._add(Label(reaction.text, spots[cost.argmin()], size))


def _hits(tree: Any, shapes: np.ndarray) -> np.ndarray:
    return np.bincount(tree.query(shapes, "intersects")[0], minlength=len(shapes))


def _axes_of(area: Any) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors along an area and across it."""
    rim = shapely.get_coordinates(area.exterior.segmentize(area.length / 60))
    across, long = np.linalg.eigh(np.cov(rim.T))[1].T
    return long, across


def _targets(geometry: Any) -> np.ndarray:
    """A few places at which a leader may end."""
    if geometry.area:
        return np.array(shapely.maximum_inscribed_circle(geometry, 0.002).coords[:1])
    if not geometry.length:
        return shapely.get_coordinates(geometry)[:1]
    longest = max(shapely.get_parts(geometry), key=shapely.length)
    return shapely.get_coordinates(shapely.line_interpolate_point(longest, [0.5, 0.3, 0.7], normalized=True))


def _forms(parts: list[str], mark: str, size: float) -> list[tuple[str, float]]:
    """The ways to write a name, the best first."""
    short = ["L" if len(parts) > 1 and LIQUID.fullmatch(part) and part.isalpha() else part for part in parts]
    small = max(size - 1.5, SMALLEST)
    forms = [(" + ".join(parts), size), ("\n+ ".join(parts), size), (" + ".join(short), size)]
    forms += [(" + ".join(short), small), ("\n+ ".join(short), small)]
    return [(text + mark, own) for text, own in dict.fromkeys(forms)]


def _letter(number: int) -> str:
    rounds, last = divmod(number, len(_LETTERS))
    return (_letter(rounds - 1) if rounds else "") + _LETTERS[last]


def _places(lettering: Lettering, sheet: Sheet) -> list[tuple[str, Any]]:
    """Each field's main pieces, the largest first, and then the compounds."""
    places: list[tuple[str, Any]] = []
    for name, area in sheet.shaded.items():
        if len(pieces := polygons(lettering.within(area))):
            first, *others = pieces[np.argsort(-shapely.area(pieces))[:4]]
            places += [(name, own) for own in (first, *(own for own in others if own.area > 0.02))]
    # A pure component already has its name at its corner.
    corners = {label.text for label in lettering.frame.scales[0] if label.is_bold}
    compounds = [
        (name, lettering.within(own))
        for name, own in sheet.compounds.items()
        if own.length or phase_name(name) not in corners
    ]
    return sorted(places, key=lambda own: -own[1].area) + [own for own in compounds if not own[1].is_empty]


def name_fields(lettering: Lettering, diagram: Diagram, sheet: Sheet, key: dict[str, str]) -> list[Label]:
    """Name a sheet's fields and reactions. A field that gets a letter instead is added to `key`."""
    size = max(lettering.frame.size - 1, SMALLEST)
    small = max(size - 1, SMALLEST)
    lettering.avoid([*sheet.borders[0], *sheet.borders[1]])
    for reaction in sheet.reactions:
        lettering.on_line(reaction, small)
    places = _places(lettering, sheet)
    is_crowded = len(dict(places)) > CROWDED * min(lettering.frame.width / 5, 1)
    forms = {name: _forms(diagram.parts(name), "?" * (name in sheet.inferred), size) for name, _ in places}
    named: set[str] = set()

    def inside(name: str, place: Any) -> bool:
        is_backed = bool(sheet.ties) and diagram.count(name) == 2
        return bool(place.area) and lettering.inside(place, forms[name], is_backed)

    def leader(name: str, place: Any) -> bool:
        text = printable(min((own for own, _ in forms[name] if "\n" not in own), key=len), 60)
        return lettering.outside(_targets(place), text, size if diagram.count(name) == 1 else small)

    def letter(name: str, place: Any, outside: bool = False) -> bool:
        text = key.get(name) or _letter(len(key))
        if outside:
            is_placed = lettering.outside(_targets(place), text, small, 0.4)
        else:
            is_placed = bool(place.area) and lettering.inside(place, [(text, small)], bool(sheet.ties))
        if is_placed:
            key[name] = text
        return is_placed

    def attempt(way: Callable[[str, Any], bool], among: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
        """Returns the places that are still without a name."""
        left = []
        for name, place in among:
            if (name in named and is_crowded and way not in (inside, leader, letter)) or way(name, place):
                named.add(name)
            else:
                left.append((name, place))
        return left

    # Phases matter most, since the other fields follow from them, so in a crowd they choose first.
    phases = attempt(inside, [own for own in places if diagram.count(own[0]) == 1])
    others = [own for own in places if diagram.count(own[0]) > 1 and own[0] not in sheet.slivers]
    if is_crowded:
        phases = attempt(leader, phases)
        left = attempt(letter, phases + attempt(inside, others))
    else:
        left = attempt(letter, attempt(leader, phases + attempt(inside, others)))
    attempt(partial(letter, outside=True), left)
    return lettering.labels


def key_lines(diagram: Diagram, key: dict[str, str], inferred: frozenset[str]) -> list[str]:
    """What each letter stands for."""
    return [
        printable(f"{letter}  {' + '.join(diagram.parts(name))}{'?' * (name in inferred)}", 100)
        for name, letter in key.items()
    ]
