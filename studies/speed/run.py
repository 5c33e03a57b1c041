"""Measure one side of one case, in processes of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

from studies.speed.case import Command, Python, Side, cases_of

_HERE = Path(__file__).resolve().parent


def measure(side: Side, address: tuple[str, bool, int, int], threads: int) -> dict[str, Any]:
    """Cold and warm seconds, peak megabytes and score. `address` is the area, quick, case and side."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if isinstance(side, Command):
            runs = [_watch(side.prepare(folder, run), folder, threads) for run in range(1 + side.repeats)]
            times, peak = [seconds for seconds, _ in runs], max(megabytes for _, megabytes in runs)
            score = side.score(folder) if side.score else None
        else:
            _, peak = _watch(
                [sys.executable, "-m", "studies.speed.run", json.dumps(address)], folder, threads
            )
            times, score = json.loads((folder / "times.json").read_text())
    warm = median(times[1:] or times)
    return {"cold_s": times[0] * side.scale, "warm_s": warm * side.scale, "peak_mb": peak, "score": score}


def _watch(arguments: Sequence[Any], folder: Path, threads: int) -> tuple[float, float]:
    environment = {name: value for name, value in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"}
    environment |= {f"{library}_NUM_THREADS": str(threads) for library in ("OPENBLAS", "OMP", "MKL")}
    environment["JAXPHASE_CACHE"] = str(folder / "cache")
    environment["PYTHONPATH"] = str(_HERE.parents[1])
    command = [sys.executable, "-I", "-S", str(_HERE / "stopwatch.py"), *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True)
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes


def _time_calls(side: Python) -> tuple[list[float], float | None]:
    call, times = side.setup(), []
    for _ in range(1 + side.repeats):
        start = time.perf_counter()
        answer = call()
        if "jax" in sys.modules:
            sys.modules["jax"].block_until_ready(answer)
        times.append(time.perf_counter() - start)
    return times, float(side.score(answer)) if side.score else None


if __name__ == "__main__":
    area, quick, case, position = json.loads(sys.argv[1])
    chosen = list(cases_of(area, quick))[case].sides[position]
    assert isinstance(chosen, Python)
    Path("times.json").write_text(json.dumps(_time_calls(chosen)))
