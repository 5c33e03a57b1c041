"""Time jaxphase beside its peers. Writes runs.csv, and speed.md with the ratios and the hardware."""

import argparse
import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from studies.speed.case import Case, Command, areas, cases_of
from studies.speed.run import measure

_MEASURED = ["threads", "cold_s", "warm_s", "peak_mb", "score"]


def rows_of(case: Case, area: str, quick: bool, number: int) -> Iterator[dict[str, Any]]:
    """One row for each side, at its fastest thread setting."""
    ours: dict[str, Any] = {}
    for position, side in enumerate(case.sides):
        row: dict[str, Any] = {
            "area": area,
            "case": case.name,
            "size": case.size,
            "interface": "command" if isinstance(side, Command) else "Python",
            "side": side.name,
            "status": "skipped",
            **dict.fromkeys([*_MEASURED, "ratio", "cold_ratio"]),
            "quality": case.quality,
            "target": case.target,
            "cold_target": case.cold_target,
            "note": side.note,
        }
        if side.available():
            address = (area, quick, number, position)
            try:
                tried = [
                    measure(side, address, n) | {"threads": n} for n in side.threads[: 1 if quick else None]
                ]
                row |= min(tried, key=lambda run: run["warm_s"]) | {"status": "ok"}
            except subprocess.CalledProcessError as error:
                row["status"] = "failed"
                print(error.stderr[-2000:], file=sys.stderr)
        if position == 0:
            ours = row
        elif row["status"] == ours["status"] == "ok":
            # Our first call meets the peer's warm time too, unless both are whole processes.
            row["ratio"] = row["warm_s"] / ours["warm_s"]
            row["cold_ratio"] = row["cold_s" if isinstance(side, Command) else "warm_s"] / ours["cold_s"]
        print(_line(row, position > 0), flush=True)
        yield row | {"peer": position > 0}


def hardware() -> str:
    processors = Path("/proc/cpuinfo")
    lines = processors.read_text().splitlines() if processors.exists() else []
    model = next((line.split(":")[1].strip() for line in lines if "model name" in line), platform.machine())
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    software = f"{platform.system()}, Python {platform.python_version()}, JAX {version('jax')}"
    return f"{model}, {cores} cores, {software}"


def markdown(rows: list[dict[str, Any]]) -> str:
    header = (
        "| Work | Size | Side | Cold (s) | Warm (s) | Peak (MB) | Speed-up | Cold speed-up | Answer | Note |"
    )
    table = [header, "|---" * 10 + "|", *(_line(row, row["peer"]) for row in rows)]
    return "\n".join([f"Measured on {hardware()}.", "", *table, ""])


def _line(row: dict[str, Any], peer: bool) -> str:
    def number(key: str, form: str = ".3g") -> str:
        return "" if row[key] is None else format(row[key], ".0f" if abs(row[key]) >= 100 else form)

    def ratio(key: str, target: float | None) -> str:
        if row[key] is None or target is None:
            return number(key) and f"{number(key)}x"
        return f"{number(key)}x ({'meets' if row[key] >= target else 'misses'} {target:g}x)"

    cells = [
        "" if peer else f"{row['case']} ({row['interface']})",
        "" if peer else row["size"],
        row["side"],
        number("cold_s") or row["status"],
        number("warm_s"),
        number("peak_mb", ".0f"),
        ratio("ratio", row["target"]),
        ratio("cold_ratio", row["cold_target"]),
        number("score", ".4g") and f"{row['quality']} {number('score', '.4g')}",
        row["note"],
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--quick", action="store_true", help="small inputs, to check that it works")
    parser.add_argument(
        "--only", metavar="NAME", help=f"an area ({', '.join(areas())}) or part of a case's name"
    )
    options = parser.parse_args()
    whole = options.only is None or options.only in areas()
    rows = [
        row
        for area in ([options.only] if options.only in areas() else areas())
        for number, case in enumerate(cases_of(area, options.quick))
        if whole or options.only.casefold() in f"{case.name} {case.size}".casefold()
        for row in rows_of(case, area, options.quick, number)
    ]
    if not rows:
        parser.error(f"no case is called {options.only!r}")
    options.out.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows).to_csv(options.out / "runs.csv", index=False)
    (options.out / "speed.md").write_text(markdown(rows), encoding="utf-8")
    sys.exit(any(row["status"] == "failed" for row in rows))


if __name__ == "__main__":
    main()
