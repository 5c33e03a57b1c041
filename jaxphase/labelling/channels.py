"""The activity derivatives that the published method looks for edges in."""

import numpy as np

from jaxphase.labelling.potential_grid import PotentialGrid
from jaxphase.labelling.sobel import composite, differentiate, fill


def derivative_channels(source: PotentialGrid) -> tuple[list[str], np.ndarray]:
    """The names and images of the Sobel method's channels: 2 for a binary, 4 and their mean for a ternary."""
    grid, names = source.grid, source.samples.axes.space.components
    if len(grid.shape) != 2 or min(grid.shape) < 3:
        raise source.samples.error(
            "sobel needs a grid with two axes: a binary with T, or an isothermal section. Leave out --method."
        )

    def image(values: np.ndarray) -> np.ndarray:
        result = np.full(grid.shape, np.nan)
        result[tuple(grid.sites.T)] = values
        return result

    channels = {key: image(values) for key, values in source.derivatives.items()}
    if not channels:
        activities = _activities(source)
        known = np.flatnonzero(np.isfinite(activities).any(0)).tolist()
        elements = source.free if grid.dimension == 2 and set(source.free) <= set(known) else known
        for axis, j in enumerate(source.free):
            step = np.ptp(source.fractions[:, j]) / (grid.shape[axis] - 1)
            for i in elements:
                along = differentiate(np.moveaxis(image(activities[:, i]), axis, -1))
                channels[i, j] = np.moveaxis(np.asarray(along), -1, axis) / step
    if not all(np.isfinite(channel).any() for channel in channels.values()):
        raise source.samples.error("a column of derivatives is empty. Export it again, or delete it.")
    titles = [f"da({names[i]})/dx({names[j]})" for i, j in channels]
    images = np.stack([fill(channel) for channel in channels.values()])
    if grid.dimension == 2:
        mean = composite(images, np.full(len(images), 1 / len(images)))
        return [*titles, "composite"], np.concatenate([images, np.asarray(mean)[None]])
    return titles, images


def _activities(source: PotentialGrid) -> np.ndarray:
    """a = exp((mu - mu0) / RT), where mu0 is the element's highest potential at that temperature."""
    if source.guessed_temperature:
        raise source.samples.error(
            "sobel needs the temperature to turn potentials into activities. Give --temperature."
        )
    assert source.potentials is not None
    level = source.grid.sites[:, -1] * source.grid.thermal
    highest = np.full((level.max() + 1, source.potentials.shape[1]), np.nan)
    np.fmax.at(highest, level, source.potentials)
    return np.where(source.fractions > 0, np.exp(source.potentials - highest[level]), 0 * highest[level])
