"""Sobel filtering, equilibrium grids and labelling."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from jaxphase.geometry.lattice import simplex_lattice
from studies.speed import JAXPHASE, Case, Command, Python

ELEMENTS, KELVIN = ("AL", "SN", "ZN"), 600.0
# Not ours to ship: see the sources of the shared data.
DATABASE = Path(__file__).resolve().parents[3] / "shared" / "data" / "databases" / "al-sn-zn.tdb"
NEEDS = ("pycalphad", DATABASE.exists)
Call = Callable[[], Any]


def channels(side: int) -> np.ndarray:
    return np.random.default_rng(0).random((5, side, side))


def our_sobel(side: int) -> Call:
    import jax

    from jaxphase.labelling import sobel_gradient

    jax.config.update("jax_enable_x64", True)
    return partial(sobel_gradient, jax.device_put(channels(side)))


def their_sobel(side: int) -> Call:
    from scipy.ndimage import sobel

    images = channels(side)
    return lambda: [
        np.sqrt(sobel(z, 0, mode="nearest") ** 2 + sobel(z, 1, mode="nearest") ** 2) for z in images
    ]


def our_equilibrium(divisions: int) -> Call:
    from jaxphase import equilibrium
    from jaxphase.calphad.database import import_pycalphad

    import_pycalphad()
    options: dict[str, Any] = {"step": 1 / divisions, "ranges": f"Al={1 / divisions}:{1 - 1 / divisions}"}

    def call() -> np.ndarray:
        grid = equilibrium(DATABASE, ELEMENTS, KELVIN, **options).grid
        return grid.filter(regex="^(x|mu)_").to_numpy()

    return call


def their_equilibrium(divisions: int) -> Call:
    from pycalphad import Database, equilibrium, variables

    steps = np.arange(divisions) / divisions
    conditions = {
        variables.X("AL"): steps[1:],
        variables.X("SN"): steps,
        variables.T: KELVIN,
        variables.P: 101325,
    }

    def call() -> np.ndarray:
        database = Database(str(DATABASE))
        found = equilibrium(database, [*ELEMENTS, "VA"], list(database.phases), conditions)
        al, sn = (axis.ravel() for axis in np.meshgrid(steps[1:], steps, indexing="ij"))
        table = np.column_stack([al, sn, 1 - al - sn, found.MU.to_numpy().reshape(-1, 3)])
        return table[table[:, 2] > -1e-9]

    return call


def wrong_points(table: np.ndarray) -> float:
    """Points that failed, or whose tangent plane lies over 0.1 J/mol above another point's Gibbs energy."""
    inner = table[(table[:, :3] > 1e-6).all(1)]
    fractions, potentials = inner[:, :3], inner[:, 3:]
    witnesses = np.flatnonzero(np.isfinite(potentials).all(1))[:: 1 + len(inner) // 6000]
    at, energy = fractions[witnesses], (fractions * potentials).sum(1)[witnesses]
    return sum(not (at @ plane - energy).max() < 0.1 for plane in potentials)


def eutectic(divisions: int) -> Any:
    """A ternary with a known answer: an ideal liquid, saturated in none, one or two pure solids."""
    import pandas as pd

    x, limit = simplex_lattice(3, divisions), np.array([0.413, 0.357])
    states = []
    for solids in ([], [0], [1], [0, 1]):
        liquid = x + 1e-300
        liquid[:, solids] = 0
        liquid *= (1 - limit[solids].sum()) / liquid.sum(1, keepdims=True)
        liquid[:, solids] = limit[solids]
        states.append(np.where((liquid[:, :2] <= limit + 1e-12).all(1, keepdims=True), liquid, np.nan))
    # Of the liquids that no solid would leave, the stable one has the highest tangent plane.
    potentials = 8.314462618 * KELVIN * np.log(states)
    field = np.nanargmax((potentials * x).sum(-1), axis=0)
    table = pd.DataFrame(np.hstack([x, potentials[field, np.arange(len(x))]]))
    return table.set_axis([f"{kind}_{e}" for kind in ("x", "mu") for e in "abc"], axis=1).assign(phases=field)


def our_label(divisions: int) -> Call:
    from jaxphase import label_regions

    return partial(label_regions, eutectic(divisions), temperature=KELVIN)


def label_accuracy(regions: Any) -> float:
    return regions.groupby("region")["phases"].agg(lambda own: own.value_counts().max()).sum() / len(regions)


def label_command(divisions: int, folder: Path, run: int) -> list[Any]:
    eutectic(divisions).to_csv(folder / "grid.csv", index=False)
    return [*JAXPHASE, "label", "grid.csv", "--temperature", KELVIN, "--out", "out"]


def label_output(folder: Path) -> float:
    import pandas as pd

    return label_accuracy(pd.read_csv(folder / "out" / "regions.csv"))


def cases(quick: bool) -> Iterator[Case]:
    side, divisions = (101, 10) if quick else (1001, 100)
    yield Case(
        "Sobel over five channels",
        Python(setup=partial(our_sobel, side), score=np.mean, repeats=9, note="float64, in a JAX array"),
        [Python(name="scipy.ndimage", setup=partial(their_sobel, side), score=np.mean, repeats=5)],
        size=f"{side} x {side}",
        quality="mean gradient",
        target=2,
    )
    if not DATABASE.exists():
        print("equilibrium: skipped, because ../shared/data/databases is absent")
    ours = partial(Python, needs=NEEDS, score=wrong_points, repeats=0)
    yield Case(
        "equilibrium, Al-Sn-Zn",
        ours(setup=partial(our_equilibrium, divisions)),
        [ours(name="pycalphad", setup=partial(their_equilibrium, divisions), threads=(1, 2))],
        quality="wrong points",
        target=1,
    )
    yield Case(
        "label",
        Python(setup=partial(our_label, divisions), score=lambda r: label_accuracy(r.regions)),
        quality="accuracy",
    )
    if quick:
        return
    yield Case(
        "equilibrium, Al-Sn-Zn", ours(setup=partial(our_equilibrium, 320)), size="10x", quality="wrong points"
    )
    arguments = [*JAXPHASE, "equilibrium", DATABASE, "--components", ",".join(ELEMENTS)]
    yield Case(
        "equilibrium, Al-Sn-Zn",
        Command(prepare=lambda folder, run: [*arguments, "--temperature", KELVIN], needs=NEEDS, repeats=0),
    )
    yield Case(
        "label",
        Python(setup=partial(our_label, 320), score=lambda r: label_accuracy(r.regions)),
        size="10x",
        quality="accuracy",
    )
    for size, count in (("usual", divisions), ("250,000 points", 706)):
        command = Command(
            prepare=partial(label_command, count), score=label_output, repeats=int(size == "usual")
        )
        yield Case("label", command, size=size, quality="accuracy")
