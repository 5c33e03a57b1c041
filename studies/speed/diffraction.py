"""A map from 300 diffraction patterns of 2,000 angles: the whole command, and one step of a loop."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from studies.speed import JAXPHASE, Case, Command, Python


def _tables(count: int) -> tuple[Any, Any]:
    """A spread of 496 Al-Mg-Zn alloys, and the patterns of `count` of them."""
    import pandas as pd

    from jaxphase.data import example
    from studies.libraries import INSTRUMENTS, simulate

    library = simulate(
        pd.read_csv(example("al-mg-zn-700K-equilibria.csv")), INSTRUMENTS["powder"], divisions=30
    )
    measured = library.samples["sample"].sample(count, random_state=0)
    return library.samples, library.patterns[["two_theta", *measured]]


def _step(count: int, resume: bool) -> Callable[[], Any]:
    from jaxphase import map_phases

    samples, patterns = _tables(count)
    earlier: Any = map_phases(samples, patterns=patterns.iloc[:, :-5]) if resume else None
    return lambda: map_phases(samples, patterns=patterns, resume=earlier).next


def _prepare(count: int, folder: Path, run: int) -> list[str]:
    for name, table in zip(("samples", "patterns"), _tables(count), strict=True):
        table.to_csv(folder / f"{name}.csv", index=False)
    return [*JAXPHASE, "map", "samples.csv", "--patterns", "patterns.csv", "--out", "out"]


def cases(quick: bool) -> Iterator[Case]:
    for count in [] if quick else [300]:
        yield Case("jaxphase map on patterns", Command(prepare=partial(_prepare, count)))
        yield Case("One step from patterns", Python(setup=partial(_step, count, False)))
        yield Case("One step from patterns, resumed", Python(setup=partial(_step, count, True)))
