"""What `find_boundary` and `fit_boundaries` return."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.boundary.proposals import propose
from jaxphase.boundary.search import Partition
from jaxphase.boundary.sides import regions
from jaxphase.errors import InputError
from jaxphase.results.base import Result
from jaxphase.tables import Source, read_table
from jaxphase.tables.campaign import coincide
from jaxphase.workflows.pool import Pool

_CHUNK = 20_000


@dataclass(frozen=True)
class Boundary:
    column: str
    location: float
    interval: tuple[float, float]
    probability: float
    prior_conflict: bool
    kind: str
    slopes: dict[str, float]
    at: dict[str, float]
    where: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class BoundaryFit(Result):
    """The boundaries of a property, a model of it, and what to measure next.

    `location`, `interval`, `probability` and `prior_conflict` are those of the strongest boundary. The
    model's surfaces and the proposals are worked out when first asked for.
    """

    title = "Property boundaries"
    drawing = "boundary"

    model: Partition
    x: np.ndarray
    y: np.ndarray
    settings: dict[str, Any]
    seed: int
    _make_pool: Callable[[], Pool]
    row_names: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def boundaries(self) -> list[Boundary]:
        """Strongest first. There is always one, however unlikely; any further one is likelier than not."""
        return [self._stated(interface) for interface in self.model.ranked]

    def _stated(self, interface: Any) -> Boundary:
        scaled, j, posterior = self.model.scaled, interface.column, interface.posterior
        slopes = self.model.slopes(interface)
        where: tuple[str, ...] = ()
        if interface.parent:
            parent = self._stated(self.model.interfaces[interface.parent[0]])
            where = (*parent.where, f"{parent.column} {'<>'[interface.parent[1]]} {parent.location:.4g}")
        location, low, high = scaled.to_user(
            np.array([interface.location, *posterior.interval], float), j
        ).tolist()
        return Boundary(
            scaled.columns[j],
            location,
            (low, high),
            interface.probability,
            bool(posterior.prior_conflict),
            "kink" if posterior.kink > 0.5 else "jump",
            {scaled.columns[k]: s for k, s in slopes.items()},
            {scaled.columns[k]: float(scaled.to_user(interface.pivot)[k]) for k in slopes},
            where,
        )

    @property
    def location(self) -> float:
        return self.boundaries[0].location

    @property
    def interval(self) -> tuple[float, float]:
        return self.boundaries[0].interval

    @property
    def probability(self) -> float:
        return self.boundaries[0].probability

    @property
    def prior_conflict(self) -> bool:
        return self.boundaries[0].prior_conflict

    @cached_property
    def strays(self) -> np.ndarray:
        """Which measurements count for little, because their neighbours contradict them."""
        return self.model.predictor.strays()

    def predict(self, at: Source | np.ndarray | list | float) -> pd.DataFrame:
        """The property at new points: a table with the input columns, or an array in their order.

        `predicted`, `sd` and the 90% band from `lower` to `upper` describe the property itself, averaged
        over where the boundaries are. `reading_sd` adds one measurement's noise. `region` counts from 1.
        """
        scaled, index = self.model.scaled, None
        if isinstance(at, pd.DataFrame | str) or hasattr(at, "__fspath__"):
            table = read_table(at)  # type: ignore[arg-type]
            values = np.column_stack([table.numbers(table.column(c), dash=0.0) for c in scaled.columns])
            index = table.frame.index
        else:
            values = np.asarray(at, float)
            values = (
                values.reshape(-1, 1)
                if len(scaled.columns) == 1 and values.ndim < 2
                else np.atleast_2d(values)
            )
        if values.shape[1:] != (len(scaled.columns),) or not np.isfinite(values).all():
            raise InputError(f"Give a finite number for each of {', '.join(scaled.columns)} in every row.")
        points, parts = scaled.to_unit(values), [np.zeros((5, 0))]
        for start in range(0, len(points), _CHUNK):
            mixture = self.model.predictor(points[start : start + _CHUNK])
            mean, variance = mixture.moments()
            noisy = variance + np.sum(mixture.weight * mixture.noise, axis=0)
            parts.append(
                np.stack([mean, mixture.quantile(0.05), mixture.quantile(0.95), variance**0.5, noisy**0.5])
            )
        mean, lower, upper, sd, noisy = scaled.spread * np.hstack(parts)
        known = np.unique(regions(self.model.drawn_interfaces, scaled.x, drawn=False))
        region = np.searchsorted(known, regions(self.model.drawn_interfaces, points, drawn=False)[0]) + 1
        columns = {"predicted": mean + scaled.mean, "sd": sd, "lower": lower + scaled.mean}
        return pd.DataFrame(
            {**columns, "upper": upper + scaled.mean, "reading_sd": noisy, "region": region}, index
        )

    @cached_property
    def pool(self) -> Pool:
        return self._make_pool()

    @cached_property
    def fit(self) -> pd.DataFrame:
        """The predictions at the measured rows, and then at the candidates."""
        scaled, count = self.model.scaled, len(self.pool.values)
        values = np.vstack([self.x, self.pool.values])
        given = pd.DataFrame(values, columns=list(scaled.columns))
        given[scaled.response] = np.append(self.y, np.full(count, np.nan))
        return _beside(
            given, self.predict(values).assign(stray=np.append(self.strays, np.zeros(count, bool)))
        )

    @cached_property
    def next(self) -> pd.DataFrame:
        """The experiments to do next, best first."""
        waiting = np.vstack([self.pool.pending, self.pool.failed])
        free = np.flatnonzero(self.pool.allowed & ~coincide(self.pool.values, np.vstack([self.x, waiting])))
        chosen = free[
            propose(
                self.model, self.pool.values[free], waiting, self.settings["goal"], self.settings["batch"]
            )
        ]
        return _beside(
            self.pool.rows.iloc[chosen], self.predict(self.pool.values[chosen])[["predicted", "sd"]]
        )

    def lines(self) -> list[str]:
        scaled, first = self.model.scaled, self.boundaries[0]
        lines = [f"{scaled.response} against {', '.join(scaled.columns)}, from {len(self.y):,} measurements."]
        if not self.model.has_posterior:
            lines += [
                f"Split by {self.model.method}: {_place(found, 'between readings at')}."
                for found in self.boundaries
            ]
        elif first.probability < 0.5:
            hint = f" If there is one, it is near {_place(first)}." * (
                first.probability > 0.1 and not first.slopes
            )
            lines.append(f"No clear boundary: the chance of one is {_percent(first.probability)}.{hint}")
        else:
            lines += [
                f"A {'possible ' * (found.probability < 0.9)}{found.kind} at {_place(found)}. "
                f"Chance that it exists: {_percent(found.probability)}."
                for found in self.boundaries
            ]
        for column in dict.fromkeys(
            b.column for b in self.boundaries if b.prior_conflict and b.probability >= 0.5
        ):
            lines.append(
                f"The data disagree with the prior on {column}: a boundary lies over three widths from it."
            )
        if self.strays.any():
            names = (np.arange(len(self.y)) if self.row_names is None else self.row_names)[self.strays]
            listed = ", ".join(map(str, names[:10])) + (
                f" and {len(names) - 10} more" if len(names) > 10 else ""
            )
            lines.append(
                f"Stray, so given little weight and worth repeating: row{'s' * (len(names) > 1)} {listed}."
            )
        if self.settings["batch"] and not len(self.next):
            lines.append("No candidate is left to propose. Add blank rows, or change --step or --range.")
        return [*lines, *self.notes]

    def summary(self) -> dict[str, Any]:
        return {
            "boundaries": [asdict(found) for found in self.boundaries],
            "measurements": len(self.y),
            "stray_rows": np.flatnonzero(self.strays)
            if self.row_names is None
            else self.row_names[self.strays],
            "next": self.next,
            "notes": self.notes,
            "settings": {
                "x": self.model.scaled.columns,
                "y": self.model.scaled.response,
                "method": self.model.method,
            }
            | self.settings,
            "seed": self.seed,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"fit": self.fit, "next": self.next}

    def shown(self) -> dict[str, pd.DataFrame]:
        aim = {"boundary": "locate the boundary", "max": "maximise", "min": "minimise"}[self.settings["goal"]]
        subject = f" {self.model.scaled.response}" * (self.settings["goal"] != "boundary")
        return {f"Next, to {aim}{subject}": self.next}


def _beside(given: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Our columns after the user's, whose names they never take."""
    added = added.rename(columns=lambda name: f"{name} (fit)" if name in given else name)
    return pd.concat([given, added.set_axis(given.index)], axis=1)


def _percent(chance: float) -> str:
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def _place(found: Boundary, interval: str = "90% interval") -> str:
    """The location, to the digits that its interval supports."""
    low, high = found.interval
    digits = max(1 - int(np.floor(np.log10(high - low))), 0) if high > low else 4
    text = f"{found.column} = {found.location:.{digits}f} ({interval} {low:.{digits}f} to {high:.{digits}f})"
    if found.slopes:
        held = ", ".join(f"{name} = {value:.4g}" for name, value in found.at.items())
        text += f" where {held}, moving by " + ", ".join(
            f"{s:+.3g} per unit of {n}" for n, s in found.slopes.items()
        )
    return text + (f", for {' and '.join(found.where)}" if found.where else "")
