"""A property's predictions as a table."""

import numpy as np
import pandas as pd

from jaxphase.boundary.search import Partition
from jaxphase.boundary.sides import regions

_CHUNK = 20_000


def predict(partition: Partition, points: np.ndarray) -> pd.DataFrame:
    """The columns of `BoundaryFit.predict`, at points of the unit cube."""
    scaled, parts = partition.scaled, [np.zeros((5, 0))]
    for start in range(0, len(points), _CHUNK):
        mixture = partition.predictor(points[start : start + _CHUNK])
        mean, variance = mixture.moments()
        noisy = variance + np.sum(mixture.weight * mixture.noise, axis=0)
        parts.append(
            np.stack([mean, mixture.quantile(0.05), mixture.quantile(0.95), variance**0.5, noisy**0.5])
        )
    mean, lower, upper, sd, noisy = scaled.spread * np.hstack(parts)
    known = np.unique(regions(partition.drawn_interfaces, scaled.x, drawn=False))
    region = np.searchsorted(known, regions(partition.drawn_interfaces, points, drawn=False)[0]) + 1
    columns = {
        "predicted": mean + scaled.mean,
        "sd": sd,
        "lower": lower + scaled.mean,
        "upper": upper + scaled.mean,
    }
    return pd.DataFrame(columns | {"reading_sd": noisy, "region": region})
