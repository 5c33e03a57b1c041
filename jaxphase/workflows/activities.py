"""An export of potentials as arrays on a grid, and the derivative channels made from it."""

from dataclasses import dataclass

import numpy as np

from jaxphase.labelling import Grid, composite
from jaxphase.labelling.sobel import differentiate, fill
from jaxphase.runtime.padding import bucket
from jaxphase.tables import Axes, Table
from jaxphase.tables.columns import Names
from jaxphase.tables.potentials import read_export
from jaxphase.tables.sites import find_sites
from jaxphase.workflows.calculated import temperatures

R = 8.314462618


@dataclass(frozen=True)
class Landscape:
    """Arrays with one entry for each distinct site of `grid`; `site_of_row` leads back to the table."""

    table: Table
    axes: Axes
    row_points: np.ndarray
    site_of_row: np.ndarray
    grid: Grid
    free: list[int]  # the components that are the grid's composition axes
    fractions: np.ndarray
    temperature: np.ndarray
    potentials: np.ndarray | None  # mu / RT or ln a
    noise: np.ndarray
    derivatives: dict[tuple[int, int], np.ndarray]
    guessed_temperature: bool
    notes: tuple[str, ...]

    def jacobian(self) -> np.ndarray:
        """The ready derivatives as (points, elements, independent compositions)."""
        rows, columns = (sorted({key[side] for key in self.derivatives}) for side in (0, 1))
        complete = len(self.derivatives) == len(rows) * len(columns)
        if not (complete and len(columns) == self.grid.dimension <= len(rows)):
            raise self.table.error(
                f"the derivatives are incomplete. Give those of at least {self.grid.dimension} activities by "
                f"each of {self.grid.dimension} compositions, or give the potentials."
            )
        return np.array([[self.derivatives[i, j] for j in columns] for i in rows]).transpose(2, 0, 1)


def read_landscape(table: Table, components: Names, temperature: float | str | None) -> Landscape:
    """Check that the table is a regular grid, and reduce its potentials by RT."""
    export = read_export(table, components)
    axes, count = export.axes, len(export.axes.space.components)
    free, sites = find_sites(table, axes, export.points)
    keys = np.ravel_multi_index(tuple(sites.T), tuple(sites.max(0) + 1))
    _, rows, site_of_row = np.unique(keys, return_index=True, return_inverse=True)
    grid = Grid(sites[rows], thermal=free[-1] >= count, room=bucket(len(rows), 1024))
    points = export.points[rows]

    # A trace that stands for zero is an absent element, whose potential means nothing.
    fractions = axes.molar(points)[:, :count]
    step = min(
        np.ptp(fractions[:, i]) / size for i, size in zip(free[: grid.dimension], grid.shape, strict=False)
    )
    fractions = np.where((fractions < 0.02 * step) & (np.ptp(fractions, axis=0) > step), 0, fractions)
    values = np.where(fractions > 0, export.values[rows], np.nan)
    rounding = np.where(np.isfinite(values), export.rounding[rows], 0)
    _check_repeats(table, np.where(fractions[site_of_row] > 0, export.values, np.nan), values[site_of_row])

    notes, given = list(axes.notes), axes.space.temperature is not None or temperature is not None
    kelvin = temperatures(table.name, axes, points, temperature) if given else np.ones(len(rows))
    if export.in_joules:
        typical = _dilute_slope(grid, values, fractions) / R
        if not given:
            kelvin = np.full(len(rows), typical or 1000.0)
        elif typical and typical < kelvin.mean() / 100:
            raise table.error(
                "the potentials change too little to be in J/mol. Put their unit in the header, as in "
                f"mu_{axes.space.components[0]} (kJ/mol)."
            )
        if (kelvin <= 0).any():
            raise table.error("a temperature is 0 K. Delete those rows.", column=axes.space.temperature)
        values, rounding = values / (R * kelvin[:, None]), rounding / (R * kelvin[:, None])
    has_values = np.isfinite(values).any()
    if has_values and np.isfinite(values).any(0).sum() < grid.dimension:
        raise table.error(f"too few elements have a potential. Give at least {grid.dimension}, or all.")
    if not (has_values or export.derivatives):
        raise table.error("the columns of potentials are empty. Export them again.")
    if has_values and (blank := int((~np.isfinite(values).any(1) & (fractions.max(1) < 1)).sum())):
        notes.append(f"Points without potentials, given their neighbours' region: {blank:,}.")
    return Landscape(
        table=table,
        axes=axes,
        row_points=export.points,
        site_of_row=site_of_row,
        grid=grid,
        free=free[: grid.dimension],
        fractions=fractions,
        temperature=kelvin,
        potentials=values if has_values else None,
        noise=np.sqrt((rounding**2 * fractions).sum(1)),
        derivatives={key: column[rows] for key, column in export.derivatives.items()},
        guessed_temperature=export.in_joules and not given,
        notes=tuple(notes),
    )


def derivative_channels(land: Landscape) -> tuple[list[str], np.ndarray]:
    """The names and images of the Sobel method's channels: 2 for a binary, 4 and their mean for a ternary."""
    grid, names = land.grid, land.axes.space.components
    if len(grid.shape) != 2 or min(grid.shape) < 3:
        raise land.table.error(
            "sobel needs a grid with two axes: a binary with T, or an isothermal section. Leave out --method."
        )

    def image(values: np.ndarray) -> np.ndarray:
        result = np.full(grid.shape, np.nan)
        result[tuple(grid.sites.T)] = values
        return result

    channels = {key: image(values) for key, values in land.derivatives.items()}
    if not channels:
        activities = _activities(land)
        known = np.flatnonzero(np.isfinite(activities).any(0)).tolist()
        elements = land.free if grid.dimension == 2 and set(land.free) <= set(known) else known
        for axis, j in enumerate(land.free):
            step = np.ptp(land.fractions[:, j]) / (grid.shape[axis] - 1)
            for i in elements:
                along = differentiate(np.moveaxis(image(activities[:, i]), axis, -1))
                channels[i, j] = np.moveaxis(np.asarray(along), -1, axis) / step
    if not all(np.isfinite(channel).any() for channel in channels.values()):
        raise land.table.error("a column of derivatives is empty. Export it again, or delete it.")
    titles = [f"da({names[i]})/dx({names[j]})" for i, j in channels]
    images = np.stack([fill(channel) for channel in channels.values()])
    if grid.dimension == 2:
        mean = composite(images, np.full(len(images), 1 / len(images)))
        return [*titles, "composite"], np.concatenate([images, np.asarray(mean)[None]])
    return titles, images


def _activities(land: Landscape) -> np.ndarray:
    """a = exp((mu - mu0) / RT), where mu0 is the element's highest potential at that temperature."""
    if land.guessed_temperature:
        raise land.table.error(
            "sobel needs the temperature to turn potentials into activities. Give --temperature."
        )
    assert land.potentials is not None
    level = land.grid.sites[:, -1] * land.grid.thermal
    highest = np.full((level.max() + 1, land.potentials.shape[1]), np.nan)
    np.fmax.at(highest, level, land.potentials)
    return np.where(land.fractions > 0, np.exp(land.potentials - highest[level]), 0 * highest[level])


def _dilute_slope(grid: Grid, potentials: np.ndarray, fractions: np.ndarray) -> float:
    """d(mu)/d(ln x) where an element is most dilute, which Henry's law makes RT; 0 if nothing changes."""
    ahead = grid.neighbours(grid.steps()[: grid.dimension])
    logs = np.log(np.where(fractions > 0, fractions, np.nan))
    rise, run = potentials[ahead] - potentials, logs[ahead] - logs
    usable = (ahead >= 0)[..., None] & (abs(run) > 1e-9) & (abs(rise) > 1e-6 * abs(potentials))
    if not usable.any():
        return 0.0
    usable &= abs(run) >= 0.5 * abs(run[usable]).max()
    return float(np.quantile(abs(rise[usable] / run[usable]), 0.75))


def _check_repeats(table: Table, values: np.ndarray, first: np.ndarray) -> None:
    differs = (abs(values - first) > 1e-3 * abs(first) + 1e-6).any(1)
    if differs.any():
        raise table.error(
            "an earlier row has these coordinates and other potentials. Keep one, or if the temperature "
            "differs, give it a column T.",
            int(differs.argmax()),
        )
