"""One round of mapping from tie-lines. No other tool takes them, so there is no peer."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from studies.speed import JAXPHASE, Case, Command, Python


def _alloys(count: int) -> Any:
    """Random alloys of Al-Mg-Zn at 700 K, with their phases."""
    import numpy as np
    import pandas as pd

    from jaxphase.data import example

    rows = pd.read_csv(example("al-mg-zn-700K-equilibria.csv"))
    return rows[rows["sample"].isin(np.random.default_rng(0).permutation(rows["sample"].unique())[:count])]


def _step(count: int, step: float) -> Callable[[], Any]:
    from jaxphase import map_phases

    alloys = _alloys(count)
    return lambda: map_phases(alloys, step=step).next


def _prepare(count: int, step: float, folder: Path, run: int) -> list[Any]:
    _alloys(count).to_csv(folder / "lab.csv", index=False)
    return [*JAXPHASE, "map", "lab.csv", "--step", step]


def cases(quick: bool) -> Iterator[Case]:
    # 5,151 candidates, and 51,681.
    for size, count, step in [] if quick else [("usual", 40, 0.01), ("10x", 400, 1 / 320)]:
        yield Case("One step from tie-lines", Python(setup=partial(_step, count, step)), size=size)
        yield Case("jaxphase map on tie-lines", Command(prepare=partial(_prepare, count, step)), size=size)
