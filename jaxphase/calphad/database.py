"""Reading a `.tdb` file."""

import re
import warnings
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from jaxphase.errors import InputError

MAX_BYTES = 20_000_000


@dataclass(frozen=True, eq=False)
class Database:
    """A parsed database. `rejected` and `metastable` are the phases that its own text marks as such."""

    name: str
    parsed: Any
    rejected: frozenset[str]
    metastable: frozenset[str]

    @property
    def elements(self) -> list[str]:
        return sorted(set(self.parsed.elements) - {"VA", "/-"})


def import_pycalphad() -> ModuleType:
    """Import pycalphad without its change to the warning filters, or say how to get it."""
    try:
        with warnings.catch_warnings():
            import pycalphad
    except ImportError as error:
        raise InputError(
            "Reading a database needs pycalphad, from the extra jaxphase[calphad]. In jaxphase's folder, "
            "run: pip install '.[calphad]'"
        ) from error
    return pycalphad


def database_text(path: str | Path) -> str:
    """The text of a database. Its commands are ASCII, so other bytes can only be in comments."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is over {MAX_BYTES // 10**6} MB. Export only your elements.")
        return path.read_text(encoding="ascii", errors="ignore").replace("\0", "").replace("\x1a", "")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give the path of a .tdb file.") from error


def read_database(path: str | Path) -> Database:
    """Parse a `.tdb` file. The same text is parsed once per process."""
    return _parse(Path(path).name, database_text(path))


@lru_cache(maxsize=4)
def _parse(name: str, text: str) -> Database:
    pycalphad = import_pycalphad()
    remedy = "Give an unencrypted database in the TDB format."
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = pycalphad.Database.from_string(text, fmt="tdb")
    # The parser raises whatever its handlers do, from ParseException to KeyError.
    except Exception as error:
        if hasattr(error, "lineno") and hasattr(error, "line"):
            cause = f"line {error.lineno} is not valid: {error.line.strip()[:60]!r}"
        else:
            cause = f"{type(error).__name__}: {str(error)[:120]}"
        raise InputError(f"Cannot read the database {name}: {cause}. {remedy}") from error
    if not parsed.phases:
        raise InputError(f"The database {name} defines no phases. {remedy}")
    # pycalphad drops default commands and MatCalc's phase descriptions.
    commands = re.sub(r"\$.*", "", text).upper()
    rejected = re.findall(r"DEFA\w*[-_]COM\w*\s+REJ\w*[-_]P\w*\s+([^!]*)!", commands)
    described = re.findall(r"^\s*PHASE\s+([^\s:]+)[^!>]*>([^!]*)!", commands, re.MULTILINE)
    return Database(
        name,
        parsed,
        rejected=frozenset(re.findall(r"[^\s,]+", " ".join(rejected))),
        metastable=frozenset(phase for phase, words in described if _calls_metastable(words)),
    )


def _calls_metastable(description: str) -> bool:
    return bool(re.search(r"METASTABLE|CLUSTER|GPB?[- ]ZONE", description)) and (
        "EQUILIBRIUM PHASE" not in description
    )
