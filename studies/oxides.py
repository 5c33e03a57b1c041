"""A made-up section of stoichiometric oxides: real formulas of BaO-Y2O3-CuO, with random energies."""

import numpy as np
import pandas as pd
from scipy.spatial import ConvexHull

from jaxphase import map_phases
from jaxphase.geometry.lattice import simplex_lattice

COLUMNS = ["BaO (mol%)", "Y2O3 (mol%)", "CuO (mol%)"]
MOLES = {
    "BaO": (1, 0, 0),
    "Y2O3": (0, 1, 0),
    "CuO": (0, 0, 1),
    "BaCuO2": (1, 0, 1),
    "BaY2O4": (1, 1, 0),
    "Ba3Y4O9": (3, 2, 0),
    "Y2Cu2O5": (0, 1, 2),
    "Y2BaCuO5": (1, 1, 1),
    "YBa2Cu3O7": (2, 0.5, 3),
}


def oxide_section(seed: int) -> pd.DataFrame:
    """The phases at each 2 mol%, from the lower hull of energies that leave all nine stable."""
    random, moles = np.random.default_rng(seed), np.array(list(MOLES.values()))
    places = moles / moles.sum(1, keepdims=True)
    triangles = np.empty((0, 3), int)
    while len(np.unique(triangles)) < len(MOLES):
        energy = ((places**2).sum(1) - 1) * random.uniform(0.5, 1.5, len(places))
        hull = ConvexHull(np.column_stack([places[:, 1:], energy]))
        triangles = hull.simplices[hull.equations[:, 2] < -1e-6]
    points = simplex_lattice(3, 50)
    shares = points @ np.linalg.inv(places[triangles])
    inside = shares.min(2).argmax(0)
    names = np.array(list(MOLES))[triangles[inside]]
    labels = [
        "+".join(sorted(own[shares[t, i] > 1e-9], key=str.casefold))
        for i, (own, t) in enumerate(zip(names, inside, strict=True))
    ]
    return pd.DataFrame((100 * points).round(6), columns=COLUMNS).assign(phases=labels)


def oxide_campaign(
    section: pd.DataFrame, seed: int, batches: tuple[int, ...] = (5, 5, 2)
) -> tuple[pd.DataFrame, float]:
    """The rows that `map_phases` asks for, and the share of its last map that is right."""
    chosen: list[int] = []
    for batch in (*batches, 1):
        measured = section.loc[chosen]
        result = map_phases(measured, section[COLUMNS], batch=batch, seed=seed)
        chosen += result.next.index.tolist()
    return measured, float((result.map["phases"] == section["phases"]).mean())
