"""Say which solids a liquidus, a solidus or a solvus belongs to, where its table does not."""

from collections import defaultdict

import numpy as np
import pandas as pd
lazy from scipy.signal import find_peaks

from jaxphase.samples.formulas import spelt_composition
from jaxphase.samples.labels import LIQUID, UNNAMED
from jaxphase.samples.record import Phase

# A liquidus that rises by this much to a maximum marks a compound; arrests this close are one reaction. In K.
PROMINENCE, SAME_ARREST = 8.0, 6.0


def terminal_name(component: str) -> str:
    """`(Al)` for an element, and a formula as it is."""
    return f"({component})" if component.isalpha() and component == component.capitalize()[:2] else component


def _places(
    alloys: list[list[Phase]], points: np.ndarray, components: tuple[str, ...]
) -> dict[str, np.ndarray]:
    """About where each named solid lies: by its formula, or else by its analyses, or else by its alloys."""
    analysed, near = defaultdict(list), defaultdict(list)  # type: ignore[var-annotated]
    for phases, point in zip(alloys, points, strict=True):
        for name, _, composition in phases:
            if name not in UNNAMED and not LIQUID.fullmatch(name):
                near[name].append(point)
                analysed[name] += [] if np.isnan(composition).any() else [composition]
    places = {}
    for name, own in near.items():
        spelt = spelt_composition(name, components)
        places[name] = spelt.composition if spelt and spelt.exact else np.mean(analysed[name] or own, 0)
    for corner, component in zip(np.eye(len(components)), components, strict=True):
        if all(place @ corner < 0.75 for place in places.values()):
            places[terminal_name(component)] = corner
    return places


def _valley(liquidus: pd.Series, middle: float) -> float:
    """A composition between the two branches of a liquidus. With only one branch, it is past its low end."""
    if len(liquidus) < 3:
        return middle
    x, kelvin, lowest = liquidus.index.to_numpy(), liquidus.to_numpy(), int(liquidus.argmin())

    def miss(side: int) -> float:
        """How far the lowest point is from the line through the next two on that side."""
        near, far = lowest + side, lowest + 2 * side
        if not 0 <= far < len(x):
            return np.inf
        slope = (kelvin[far] - kelvin[near]) / (x[far] - x[near])
        return abs(kelvin[near] + slope * (x[lowest] - x[near]) - kelvin[lowest])

    return x[lowest] + (6e-4 if miss(-1) <= miss(1) else -6e-4)


def name_solids(
    alloys: list[list[Phase]], points: np.ndarray, kelvin: np.ndarray, components: tuple[str, ...]
) -> list[list[Phase]]:
    """The `alloys`, at mole fractions `points`, with a name for each unnamed solid.

    That is the nearest solid. In a binary, the primary solid changes at the liquidus's valleys instead, and
    a maximum that no name explains is a compound.
    """
    unnamed = np.array([any(phase.name in UNNAMED for phase in own) for own in alloys], bool)
    if not unnamed.any():
        return alloys
    places, is_binary = _places(alloys, points, components), len(components) == 2
    bulk = [{bool(LIQUID.fullmatch(p.name)) for p in own if p.fraction != 0} for own in alloys]
    melts = [{bool(LIQUID.fullmatch(p.name)) for p in own if p.fraction == 0} for own in alloys]
    on_liquidus = np.array([a == {True} and b == {False} for a, b in zip(bulk, melts, strict=True)])
    on_solidus, x = np.array([own == {True} for own in melts]), points[:, -1]
    liquidus = pd.Series(kelvin[on_liquidus]).groupby(x[on_liquidus].round(3)).median()
    for top in liquidus.index[find_peaks(liquidus, prominence=PROMINENCE)[0]] if is_binary else ():
        if all(abs(place[1] - top) > 0.1 for place in places.values()):
            share = round(100 * top)
            places[f"{components[0]}{100 - share}{components[1]}{share}"] = np.array([1 - top, top])

    found = list(alloys)
    for row in np.flatnonzero(unnamed):
        solids = sorted(places, key=lambda name: (np.abs(places[name] - points[row]).sum(), name))
        both = False
        if is_binary:
            below, above = ([n for n in solids if (places[n][1] > x[row]) == side] for side in (False, True))
            if below and above:
                low, high = places[below[0]][1], places[above[0]][1]
                between = liquidus[low:high]
                first_is_below = x[row] < _valley(between, (low + high) / 2)
                solids = [below[0], above[0]][:: 1 if first_is_below else -1]
                level = on_solidus & (low < x) & (x < high) & (np.abs(kelvin - kelvin[row]) < SAME_ARREST)
                both = on_solidus[row] and level.any() and np.ptp(x[level]) > 0.03
        solids = [name for name in solids if name not in [phase.name for phase in alloys[row]]] or solids
        names = dict(zip(UNNAMED, solids + solids, strict=False))
        found[row] = [phase._replace(name=names.get(phase.name, phase.name)) for phase in alloys[row]]
        if both:
            found[row].append(Phase(solids[-1], np.nan, np.full(2, np.nan)))
    return found
