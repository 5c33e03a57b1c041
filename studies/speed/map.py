"""One round of phase mapping, beside AIPHAD's label spreading."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from studies.speed import JAXPHASE, Case, Command, Python

COLUMNS = ["x_al", "x_sn", "x_zn"]

# AIPHAD's own `plot_out` makes one scatter call per point; this draws the same map in one.
SCRIPT = """
import matplotlib.pyplot as plt
import numpy as np
from aiphad import pdc_sampler

sampler = pdc_sampler("ternary_section", "lab.csv", estimation="LS", sampling="LC", proposal=5)
sampler.fit()
sampler.us()
print(sampler.proposals_X)
names = np.array(list(sampler.phase_id_dict))[sampler.predicted_all_labels]
np.savetxt("phases.txt", names[sampler.unlabeled_index_list], fmt="%s")
plt.scatter(*sampler.data_list.T, c=sampler.predicted_all_labels, s=12)
plt.scatter(*sampler.data_list[sampler.proposals].T, c="black", marker="*")
plt.savefig("map.png", dpi=150)
"""


def _diagram(divisions: int) -> Any:
    """Al-Sn-Zn at 600 K, in a fixed random order. Other steps than 1% take the nearest point's label."""
    import pandas as pd
    from scipy.spatial import KDTree

    from jaxphase.data import example
    from jaxphase.geometry.lattice import simplex_lattice

    grid = pd.read_csv(example("al-sn-zn-600K.csv"))[[*COLUMNS, "phases"]]
    if divisions != 100:
        points = simplex_lattice(3, divisions)
        labels = grid["phases"].to_numpy()[KDTree(grid[COLUMNS]).query(points)[1]]
        grid = pd.DataFrame(points.round(6), columns=COLUMNS).assign(phases=labels)
    return grid.sample(frac=1, random_state=0, ignore_index=True)


def _our_step(divisions: int, labels: int) -> Callable[[], Any]:
    from jaxphase import map_phases

    grid = _diagram(divisions)
    measured, candidates = grid[:labels], grid[COLUMNS]

    def step() -> Any:
        result = map_phases(measured, candidates)
        return result.map["phases"], result.next

    return step


def _their_step(divisions: int, labels: int) -> Callable[[], Any]:
    import numpy as np
    from aiphad import pdc_sampler

    grid = _diagram(divisions)
    known, names = grid["phases"][:labels].factorize()
    points, codes = grid[COLUMNS].to_numpy(), np.append(known, np.full(len(grid) - labels, -1))

    def step() -> Any:
        sampler = pdc_sampler(estimation="LS", sampling="LC", proposal=5)
        sampler.fit(points, codes)
        sampler.us()
        return names[sampler.predicted_all_labels], sampler.proposals

    return step


def _accuracy(divisions: int, mapped: Any) -> float:
    """The share of right labels among the last rows of the diagram."""
    return float((_diagram(divisions)["phases"].to_numpy()[-len(mapped) :] == list(mapped)).mean())


def _step_score(divisions: int, answer: Any) -> float:
    return _accuracy(divisions, answer[0])


def _prepare(divisions: int, labels: int, ours: bool, folder: Path, run: int) -> list[str]:
    """The table in AIPHAD's form, with five more results on the second run."""
    grid = _diagram(divisions)
    grid.loc[labels + 5 * min(run, 1) :, "phases"] = ""
    grid.to_csv(folder / "lab.csv", index=False)
    (folder / "peer.py").write_text(SCRIPT)
    return [*JAXPHASE, "map", "lab.csv", "--out", "out"] if ours else [sys.executable, "peer.py"]


def _process_score(divisions: int, ours: bool, folder: Path) -> float:
    import pandas as pd

    mapped = (
        pd.read_csv(folder / "out/map.csv")["phases"] if ours else (folder / "phases.txt").read_text().split()
    )
    return _accuracy(divisions, mapped)


def _has_memory(divisions: int) -> bool:
    """AIPHAD holds up to three dense matrices of candidates by candidates."""
    return 24 * (divisions**2 / 2) ** 2 < os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2


def cases(quick: bool) -> Iterator[Case]:
    # 5,049 candidates with 100 labels, and 50,086 with 2,000.
    for size, divisions, labels in (
        [("usual", 20, 30)] if quick else [("usual", 100, 100), ("10x", 315, 2000)]
    ):
        large = size == "10x"
        sample = 140 if large else divisions
        yield Case(
            "One mapping step",
            Python(
                setup=partial(_our_step, divisions, labels),
                score=partial(_step_score, divisions),
                repeats=1 if large else 15,
            ),
            [
                Python(
                    name="AIPHAD",
                    setup=partial(_their_step, sample, labels),
                    score=partial(_step_score, sample),
                    needs=["aiphad"],
                    threads=(1, 2),
                    scale=5 if large else 1,
                    repeats=1 if large else 5,
                    note="a fifth of the candidates, times 5; its real cost grows with their square" * large,
                )
            ],
            size=size,
            quality="accuracy",
            target=10,
        )
        yield Case(
            "jaxphase map, second run",
            Command(
                prepare=partial(_prepare, divisions, labels, True),
                score=partial(_process_score, divisions, True),
                repeats=1 if large else 3,
            ),
            [
                Command(
                    name="AIPHAD script",
                    prepare=partial(_prepare, divisions, labels, False),
                    score=partial(_process_score, divisions, False),
                    needs=["aiphad", partial(_has_memory, divisions)],
                    threads=(1, 2),
                    repeats=3,
                    note="needs 20 GB for its matrix of candidates" * large,
                )
            ],
            size=size,
            quality="accuracy",
            target=1,
        )
