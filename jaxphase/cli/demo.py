"""`jaxphase demo`."""

from pathlib import Path

from jaxphase.cli import common
from jaxphase.cli.common import run
lazy from jaxphase.workflows.demo import demo


def command(
    out: common.Out = Path("jaxphase-demo"), formats: common.Formats = None, seed: common.Seed = 0
) -> None:
    """Map Ag-Au-Ge and find a property's boundary, from shipped, simulated data."""
    run("Running the demo", lambda: demo, locals())
