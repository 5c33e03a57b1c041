"""Shipped examples. SOURCES.md holds their credits and licences."""

from pathlib import Path

from jaxphase.errors import InputError


def example(name: str) -> Path:
    """The path of a shipped file, such as `ag-au-ge-800K.csv`, `ag-cu.tdb` or `fegapd_lowGa.csv`.

    Grids are gzipped; pandas and every jaxphase command read them as they are.
    """
    files = {
        path.name.removesuffix(".gz"): path
        for pattern in ("grids/*.gz", "databases/*.tdb", "measured/*.csv")
        for path in Path(__file__).parent.glob(pattern)
    }
    if name not in files:
        raise InputError(f"There is no example {name!r}. Use one of: {', '.join(sorted(files))}.")
    return files[name]
