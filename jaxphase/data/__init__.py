"""Examples: what we calculated or simulated, and databases that install with pycalphad. See SOURCES.md."""

from importlib.util import find_spec
from pathlib import Path

from jaxphase.errors import InputError

PYCALPHAD = ("pbsn.tdb", "alzn_mey.tdb", "COST507.tdb")
_SGTE = 'B. Hallstedt, "The SGTE collection of binary datasets", Calphad 89 (2025) 102833'
_CAMEO = "Kusne et al., Nat. Commun. 11 (2020), with its data at github.com/KusneNIST/CAMEO_NComm"
_MPEA = "Borg et al., with its data at github.com/CitrineInformatics/MPEA_dataset"
_SYSTEMS = ("ag-au-ge", "ag-au-ge-chevalier", "ag-cu", "al-sn-zn", "au-ni", "cu-mg", "pb-sn", "pd-pt")
# Other people's files, which version 0.1 held: where each is published, and an example to use in its place.
_PUBLISHED = {
    **{f"{name}.tdb": (_SGTE, "pbsn.tdb, alzn_mey.tdb or COST507.tdb") for name in _SYSTEMS},
    **dict.fromkeys(("fegapd.csv", "fegapd_lowGa.csv"), (_CAMEO, "simulated-magnetisation.csv")),
    **{
        f"hardness_{name}.csv": (_MPEA, "simulated-hardness.csv")
        for name in ("Al0.5CoCrCuFeNiVx", "AlxCoCrFeMnNi", "AlxCoCrFeNi")
    },
}


def examples() -> dict[str, Path]:
    """Every table and grid, and with pycalphad its databases, by name."""
    paths = sorted(path for pattern in ("*/*.gz", "*/*.csv") for path in Path(__file__).parent.glob(pattern))
    if (spec := find_spec("pycalphad")) and spec.origin:
        paths += filter(
            Path.exists, (Path(spec.origin).parent / "tests" / "databases" / name for name in PYCALPHAD)
        )
    return {path.name.removesuffix(".gz"): path for path in paths}


def example(name: str) -> Path:
    """The path of an example, such as `ag-au-ge-800K.csv`, `simulated-hardness.csv` or `pbsn.tdb`.

    Grids are gzipped; pandas and every jaxphase command read them as they are.
    """
    files, name = examples(), str(name)
    if name in files:
        return files[name]
    if name in _PUBLISHED:
        source, instead = _PUBLISHED[name]
        raise InputError(
            f"{name} is not ours to ship. Its source is {source}. For an example, use {instead}."
        )
    if name in PYCALPHAD:
        raise InputError(
            f"{name} comes with pycalphad. Install it: pip install '.[calphad]' in the checkout."
        )
    raise InputError(f"There is no example {name!r}. Use one of: {', '.join(files)}.")
