"""What every study shares: its options, its sweeps and its output folder.

def run(study: Study) -> None:
    result = study.sweep("curves", one_run, grid(seed=range(study.size(30, quick=2))))
    study.table("runs", pd.DataFrame(...))
    study.figure("errors", figure)

if __name__ == "__main__":
    main(run, __doc__)
"""

import argparse
import os
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Threaded BLAS would compete with the sweep's own devices. It reads this setting when it loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import jax
import pandas as pd
from jax.experimental import multihost_utils
from matplotlib.figure import Figure

from jaxphase import InputError
from jaxphase.report.files import csv_bytes, write_files
from jaxphase.report.style import render, styled
from jaxphase.sweep import join_cluster, sweep, use_all_cores


@dataclass
class Study:
    """One run of a study script. `options` holds all of its command-line options."""

    out: Path
    quick: bool = False
    options: argparse.Namespace = field(default_factory=argparse.Namespace)
    _stages: Counter[str] = field(default_factory=Counter, init=False)

    def size[T](self, full: T, quick: T) -> T:
        """One setting for the full study and another for `--quick`."""
        return quick if self.quick else full

    def seeds(self, full: int, quick: int) -> range:
        """The seeds of each cell: as many as `--seeds` says, or else the study's own number."""
        return range(getattr(self.options, "seeds", None) or self.size(full, quick))

    def stage(self, name: str) -> dict[str, Any]:
        """The `progress` report of one batch of runs, and a `folder` that keeps them until the study ends."""
        self._stages[name] += 1
        folder = name if self._stages[name] == 1 else f"{name}.{self._stages[name]}"

        def progress(done: int, total: int) -> None:
            if jax.process_index() == 0:
                end = "\r" if sys.stderr.isatty() and done < total else "\n"
                print(f"{name}: {done} of {total} runs", end=end, file=sys.stderr, flush=True)

        return {"folder": self.out / ".chunks" / folder, "progress": progress}

    def sweep(
        self, name: str, run: Callable[..., Any], cells: Mapping[str, Any], *shared: Any, **settings: Any
    ) -> Any:
        """`jaxphase.sweep.sweep`, as a `stage` of this study."""
        if width := getattr(self.options, "width", None):
            settings["width"] = width
        return sweep(run, cells, *shared, **self.stage(name), **settings)

    def file(self, name: str, content: bytes) -> None:
        """Write one file, whole or not at all. On a cluster only process 0 writes."""
        if jax.process_index() == 0:
            write_files(self.out, {name: content})

    def table(self, name: str, table: pd.DataFrame) -> None:
        """Write `name`.csv, and print the table if it is short. The per-run rows are named "runs"."""
        self.file(f"{name}.csv", csv_bytes(table))
        if name != "runs" and len(table) <= 60 and jax.process_index() == 0:
            print(f"\n{name}\n{table.to_string(index=False, float_format='{:.4g}'.format)}")

    def figure(self, name: str, figure: Figure) -> None:
        """Write `name`.png."""
        self.file(f"{name}.png", render(figure, "png"))


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parser(description: str | None) -> argparse.ArgumentParser:
    """The options that every study takes."""
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    options.add_argument("--quick", action="store_true", help="a few runs, to check that it works")
    options.add_argument("--seeds", type=_count, metavar="N", help="the seeds of each cell")
    options.add_argument("--float32", action="store_true", help="single precision, as on a TPU")
    options.add_argument("--width", type=_count, metavar="N", help="the runs that a device vmaps at once")
    options.add_argument("--coordinator", metavar="HOST:PORT", help="process 0, to span machines")
    options.add_argument("--processes", type=_count, metavar="N", help="how many join (SLURM supplies it)")
    options.add_argument("--rank", type=int, metavar="I", help="this process's number (SLURM supplies it)")
    return options


def main(
    run: Callable[[Study], None],
    description: str | None,
    add_options: Callable[[argparse.ArgumentParser], Any] | None = None,
    argv: Sequence[str] | None = None,
) -> None:
    """Parse the options, then call `run` on every core, in the figure style and in float64."""
    options = parser(description)
    if add_options:
        add_options(options)
    chosen = options.parse_args(argv)
    use_all_cores()
    if chosen.coordinator:
        join_cluster(chosen.coordinator, chosen.processes, chosen.rank)
    try:
        write_files(chosen.out, {})  # a folder that cannot be written is refused before the work
        with jax.enable_x64(not chosen.float32), styled():
            run(Study(chosen.out, chosen.quick, chosen))
    except InputError as error:
        options.exit(2, f"{error}\n")
    if chosen.coordinator:
        # On a shared file system, the chunks must outlast the files that process 0 is still writing.
        multihost_utils.sync_global_devices("written")
    shutil.rmtree(chosen.out / ".chunks", ignore_errors=True)
