"""`jaxphase demo`."""

from pathlib import Path

from jaxphase.cli import common
from jaxphase.cli.common import finish, progress


def command(
    out: common.Out = Path("jaxphase-demo"), formats: common.Formats = None, seed: common.Seed = 0
) -> None:
    """Map Ag-Au-Ge and find a boundary in Fe-Ga-Pd, from shipped data."""
    with progress("Running the demo"):
        from jaxphase.workflows.demo import demo

        result = demo(seed)
    finish(result, out, formats)
