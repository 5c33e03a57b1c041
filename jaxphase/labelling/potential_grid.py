"""The samples' potentials as arrays on their grid, reduced by RT."""

from dataclasses import dataclass

import numpy as np

from jaxphase.labelling.grid import Grid
from jaxphase.labelling.sites import find_sites
from jaxphase.runtime.padding import bucket
from jaxphase.samples.record import Samples

R = 8.314462618


@dataclass(frozen=True)
class PotentialGrid:
    """Arrays with one entry for each distinct site of `grid`; `site_of_row` leads back to the samples."""

    samples: Samples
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
            raise self.samples.error(
                f"the derivatives are incomplete. Give those of at least {self.grid.dimension} activities by "
                f"each of {self.grid.dimension} compositions, or give the potentials."
            )
        return np.array([[self.derivatives[i, j] for j in columns] for i in rows]).transpose(2, 0, 1)


def on_grid(samples: Samples, temperature: float | str | None) -> PotentialGrid:
    """Check that the samples lie on a regular grid, and reduce their potentials by RT."""
    export, axes, count = samples.potentials, samples.axes, samples.axes.parts
    assert export is not None
    free, sites = find_sites(samples)
    keys = np.ravel_multi_index(tuple(sites.T), tuple(sites.max(0) + 1))
    _, rows, site_of_row = np.unique(keys, return_index=True, return_inverse=True)
    grid = Grid(sites[rows], thermal=free[-1] >= count, room=bucket(len(rows), 1024))
    points = samples.points[rows]

    # A trace that stands for zero is an absent element, whose potential means nothing.
    fractions = axes.molar(points)[:, :count]
    step = min(
        np.ptp(fractions[:, i]) / size for i, size in zip(free[: grid.dimension], grid.shape, strict=False)
    )
    fractions = np.where((fractions < 0.02 * step) & (np.ptp(fractions, axis=0) > step), 0, fractions)
    # Rows that repeat a point may each hold some of its potentials.
    values, rounding = export.values[rows], export.rounding[rows]
    if len(rows) < len(samples):
        np.fmax.at(values, site_of_row, export.values)
        np.fmax.at(rounding, site_of_row, export.rounding)
    values = np.where(fractions > 0, values, np.nan)
    rounding = np.where(np.isfinite(values), rounding, 0)
    _check_repeats(samples, np.where(fractions[site_of_row] > 0, export.values, np.nan), values[site_of_row])

    notes, given = list(samples.reading.notes), axes.space.temperature is not None or temperature is not None
    kelvin = axes.kelvin(points, temperature, "The grid") if given else np.ones(len(rows))
    if export.in_joules:
        typical = _dilute_slope(grid, values, fractions) / R
        if not given:
            kelvin = np.full(len(rows), typical or 1000.0)
        elif typical and typical < kelvin.mean() / 100:
            raise samples.error(
                "the potentials change too little to be in J/mol. Put their unit in the header, as in "
                f"mu_{axes.space.components[0]} (kJ/mol)."
            )
        if (kelvin <= 0).any():
            raise samples.error("a temperature is 0 K. Delete those rows.", column=axes.space.temperature)
        values, rounding = values / (R * kelvin[:, None]), rounding / (R * kelvin[:, None])
    has_values = np.isfinite(values).any()
    if has_values and np.isfinite(values).any(0).sum() < grid.dimension:
        raise samples.error(f"too few elements have a potential. Give at least {grid.dimension}, or all.")
    if not (has_values or export.derivatives):
        raise samples.error("the columns of potentials are empty. Export them again.")
    if has_values and (blank := int((~np.isfinite(values).any(1) & (fractions.max(1) < 1)).sum())):
        notes.append(f"Points without potentials, given their neighbours' region: {blank:,}.")
    return PotentialGrid(
        samples=samples,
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


def _check_repeats(samples: Samples, values: np.ndarray, first: np.ndarray) -> None:
    differs = (abs(values - first) > 1e-3 * abs(first) + 1e-6).any(1)
    if differs.any():
        raise samples.error(
            "another row has these coordinates and other potentials. Keep one, or if the temperature "
            "differs, give it a column T.",
            int(differs.argmax()),
        )
