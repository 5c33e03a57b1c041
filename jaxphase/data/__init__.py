"""Shipped examples. SOURCES.md holds their credits and licences."""

from pathlib import Path

from jaxphase.errors import InputError


def examples() -> dict[str, Path]:
    """Every shipped table, grid and database, by name."""
    paths = [
        path for pattern in ("*/*.gz", "*/*.tdb", "*/*.csv") for path in Path(__file__).parent.glob(pattern)
    ]
    return {path.name.removesuffix(".gz"): path for path in sorted(paths)}


def example(name: str) -> Path:
    """The path of a shipped file, such as `ag-au-ge-800K.csv`, `ag-cu.tdb` or `fegapd_lowGa.csv`.

    Grids are gzipped; pandas and every jaxphase command read them as they are.
    """
    files = examples()
    if name not in files:
        raise InputError(f"There is no example {name!r}. Use one of: {', '.join(files)}.")
    return files[name]
