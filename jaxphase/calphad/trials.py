"""States of phases at one temperature, and their lower convex hull."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

Group = tuple[str, np.ndarray]
"""A phase and some of its constitutions, as (states, site fractions)."""


@dataclass(frozen=True)
class Trials:
    """States of phases at one temperature, group after group; `starts` holds each group's first row.

    Compositions are mole fractions in alphabetical order, energies J per mole of atoms.
    """

    groups: list[Group]
    starts: np.ndarray
    composition: np.ndarray
    energy: np.ndarray

    def state(self, row: int) -> tuple[str, np.ndarray]:
        """A row's phase and site fractions."""
        group = self.starts.searchsorted(row, "right") - 1
        phase, sites = self.groups[group]
        return phase, sites[row - self.starts[group]]

    def __add__(self, other: Trials) -> Trials:
        return Trials(
            self.groups + other.groups,
            np.append(self.starts, other.starts + len(self.energy)),
            np.concatenate([self.composition, other.composition]),
            np.concatenate([self.energy, other.energy]),
        )

    def driving_forces(self, potentials: np.ndarray) -> np.ndarray:
        """How far each state lies below the tangent plane: mu . x - G, in J/mol."""
        return self.composition @ potentials - self.energy

    def lowest_mixture(self, target: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows, amounts and plane of the mixture with least energy at `target`, by the simplex method.

        The search starts from made-up pure elements of huge energy, which are row -1 if any is left.
        """
        n = len(target)
        rows, corners, energy = np.full(n, -1), np.eye(n), np.full(n, self.energy.max() + 1e6)
        for _ in range(60 * n):
            inverse = np.linalg.inv(corners)
            plane, amounts = inverse @ energy, target @ inverse
            forces = self.driving_forces(plane)
            best = int(forces.argmax())
            if forces[best] < 1e-4:
                break
            shares = self.composition[best] @ inverse
            leaving = np.where(shares > 1e-9, amounts / np.maximum(shares, 1e-9), np.inf).argmin()
            rows[leaving], corners[leaving], energy[leaving] = best, self.composition[best], self.energy[best]
        return rows, amounts, plane


def gather(groups: list[Group], limit: int | None = None) -> list[Group]:
    """One group for each phase, of its distinct constitutions, thinned evenly to about `limit`."""
    parts = defaultdict(list)
    for phase, sites in groups:
        parts[phase].append(sites)
    distinct = {phase: np.unique(np.concatenate(sites), axis=0) for phase, sites in parts.items()}
    return [(phase, sites[:: 1 + len(sites) // limit if limit else 1]) for phase, sites in distinct.items()]
