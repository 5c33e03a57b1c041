"""Every study, each in its own process and into its own folder under --out, with the same options."""

import subprocess
import sys
import time
from collections.abc import Sequence

from studies.common import parser

BOUNDARY = (
    "cold_start",
    "convergence",
    "bias_envelopes",
    "prior_width",
    "sloped_boundary",
    "closed_loop",
    "database_priors",
)
STUDIES = (
    *BOUNDARY,
    "boundary_accuracy",
    "transitions",
    "labelling",
    "learning_curves",
    "calibration",
    "efficiency",
    "tie_lines",
    "diffraction",
)


def main(argv: Sequence[str] | None = None) -> None:
    """Run them all, even after one fails, and name those that did."""
    options = parser(__doc__)
    options.add_argument(
        "--only", nargs="+", choices=STUDIES, default=STUDIES, metavar="NAME", help="these alone"
    )
    chosen = options.parse_args(argv)
    shared = [
        f"--{name}" if value is True else f"--{name}={value}"
        for name, value in vars(chosen).items()
        if name not in ("out", "only") and value is not None and value is not False
    ]
    failed = []
    for name in chosen.only:
        start = time.perf_counter()
        command = [sys.executable, "-m", f"studies.{name}", "--out", chosen.out / name]
        if subprocess.call(command + shared):
            failed.append(name)
        print(
            f"\n{name}: {'failed' if name in failed else 'done'} in {time.perf_counter() - start:.0f} s",
            flush=True,
        )
    if failed:
        sys.exit(f"These studies failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
