"""Regular grids on the composition simplex."""

import numpy as np


def simplex_lattice(components: int, divisions: int) -> np.ndarray:
    """Every composition in steps of 1 / `divisions`, as (points, components) fractions in sorted order."""
    counts = np.zeros((1, 0), int)
    for _ in range(components - 1):
        choices = divisions - counts.sum(1) + 1
        amount = np.arange(choices.sum()) - np.repeat(np.cumsum(choices) - choices, choices)
        counts = np.column_stack([np.repeat(counts, choices, axis=0), amount])
    return np.column_stack([counts, divisions - counts.sum(1)]) / divisions
