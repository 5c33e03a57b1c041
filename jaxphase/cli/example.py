"""`jaxphase example`."""

import gzip
from pathlib import Path
from typing import Annotated

import typer

from jaxphase import data
from jaxphase.cli.common import say
from jaxphase.data import example, examples
from jaxphase.errors import InputError


def command(names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...")] = None) -> None:
    """Copy example tables, grids or databases into this folder, or list them."""
    if not names:
        say("\n".join(examples()))
    for name in names or ():
        source, target = example(name), Path(name)
        content = gzip.decompress(source.read_bytes()) if source.suffix == ".gz" else source.read_bytes()
        try:
            if target.exists() and target.read_bytes() != content:
                raise InputError(f"{name} is already here, with other content. Move it away first.")
            target.write_bytes(content)
        except OSError as fault:
            raise InputError(f"{name} cannot be written: {fault.strerror}. Try another folder.") from None
        say(f"Wrote {name}. Its source and licence are in {Path(data.__file__).with_name('SOURCES.md')}")
