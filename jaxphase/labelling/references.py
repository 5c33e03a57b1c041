"""Undoing the kinks that a reference state puts into potentials."""

import numpy as np
from scipy import ndimage

from jaxphase.labelling.grid import Grid
from jaxphase.labelling.seams import CAPACITY

# The least entropy, in units of R, of a reference's transformation that is worth undoing.
_LATENT = 0.03


def smooth_references(
    grid: Grid, potentials: np.ndarray, temperature: np.ndarray, single: np.ndarray
) -> np.ndarray:
    """`potentials` (mu / RT), relative to references that do not transform.

    Activities often refer to each element's stable state. Where that melts, the element's potential bends
    upwards in every alloy at once, and the melting of alloys near it is hidden. The bend is measured at
    `single`-phase points, and taken out. Such a reference also cancels the bend that the heat capacity gives
    to G. That one is put back, so that activities and potentials are judged alike.
    """
    heating = grid.steps()[-1]
    above, below = grid.neighbours(np.stack([heating, -heating]))
    energy, level = potentials * temperature[:, None], grid.sites[:, -1]
    bend = energy[above] - 2 * energy + energy[below]
    usable = single & (above >= 0) & (below >= 0) & single[above] & single[below]
    typical = np.zeros((grid.shape[-1], energy.shape[1]))
    for element, own in enumerate(bend.T):
        if (rows := usable & np.isfinite(own)).any():
            levels = np.unique(level[rows])
            typical[levels, element] = ndimage.median(own[rows], level[rows], levels)
    spikes = typical - ndimage.median_filter(typical, size=(7, 1), mode="mirror")
    # A kink between two temperatures shows at both, perhaps only faintly at one.
    large = spikes > _LATENT * np.ptp(temperature) / (grid.shape[-1] - 1)
    spikes = np.where(ndimage.maximum_filter(large, size=(3, 1)), np.maximum(spikes, 0), 0)
    kinks = spikes.cumsum(0).cumsum(0) - spikes.cumsum(0)
    # -T d2G/dT2, in units of R.
    capacities = (-bend * temperature[:, None])[usable] / (np.ptp(temperature) / (grid.shape[-1] - 1)) ** 2
    capacities = capacities[np.isfinite(capacities)]
    lacking = CAPACITY if len(capacities) and np.median(capacities) < CAPACITY / 2 else 0
    return potentials - kinks[level] / temperature[:, None] - lacking * np.log(temperature)[:, None]
