"""Reading a database: a TDB file, in MatCalc's dialect too, or a ChemSage file."""

import re
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import lru_cache
from io import StringIO
from pathlib import Path
from types import ModuleType
from typing import Any

from jaxphase.calphad.tdb import read_tdb
from jaxphase.errors import InputError

MAX_BYTES = 20_000_000

# A title, then the numbers of elements, of solutions, of their species and of compounds.
_CHEMSAGE = re.compile(r".*\n[ \t]*\d+([ \t]+\d+){2,}\s")
_FORMATS = "Give an unencrypted database in the TDB or ChemSage format."


@dataclass(frozen=True, eq=False)
class Database:
    """A parsed database. `unwanted` gives the reason for each phase that its own text sets aside.

    `coldest` is where its functions start, in K, in a format that does not say so for each.
    """

    name: str
    parsed: Any
    unwanted: dict[str, str]
    coldest: float = 1.0

    @property
    def elements(self) -> list[str]:
        return sorted(set(self.parsed.elements) - {"VA", "/-"})

    def part(self, elements: Sequence[str]) -> Any:
        """The parsed database with only the parameters of `elements`, which pycalphad models much sooner."""
        part, wanted = import_pycalphad().Database(), {*elements, "VA"}
        for field in ("elements", "species", "phases", "refstates", "symbols"):
            setattr(part, field, getattr(self.parsed, field))
        for record in self.parsed.search(lambda _: True):
            species = [s for site in record["constituent_array"] for s in site]
            if all(s.name == "*" or s.constituents.keys() <= wanted for s in species):
                rest = dict(record)
                part.add_parameter(
                    rest.pop("parameter_type"), rest.pop("phase_name"),
                    [[s.name for s in site] for site in rest.pop("constituent_array")],
                    rest.pop("parameter_order"), rest.pop("parameter"), force_insert=False, **rest,
                )  # fmt: skip
        part.process_parameter_queue()
        return part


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
    """The text of a database. Its commands are ASCII, so the encoding matters only to comments."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is over {MAX_BYTES // 10**6} MB. Export only your elements.")
        text = path.read_text(encoding="latin-1")
    except InputError:
        raise
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}. Give the path of a .tdb or .dat file.") from error
    return re.sub(r"^[\x80-\xff]+|[\0\x1a]", "", text)


def read_database(path: str | Path) -> Database:
    """Parse a TDB or ChemSage file, whatever its suffix. The same text is parsed once per process."""
    return _parse(Path(path).name, database_text(path))


@lru_cache(maxsize=4)
def _parse(name: str, text: str) -> Database:
    import_pycalphad()
    database = _from_chemsage(name, text) if _CHEMSAGE.match(text) else _from_tdb(name, text)
    if not database.parsed.phases:
        raise InputError(f"The database {name} defines no phases. {_FORMATS}")
    return database


def _load(text: str, form: str) -> Any:
    with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()):
        return import_pycalphad().Database.from_file(StringIO(text), fmt=form)


def _from_tdb(name: str, text: str) -> Database:
    tdb = read_tdb(text)
    try:
        parsed = _load("".join(f"{words} !\n" for _, words in tdb.commands), "tdb")
    # The parser raises whatever its handlers do, from ParseException to KeyError.
    except Exception as error:
        if hasattr(error, "pstr"):
            line, words = tdb.commands[error.pstr.count("!", 0, error.loc)]  # type: ignore[attr-defined]
            cause = f"line {line} is not valid: {words[:60]!a}"
        elif isinstance(error, KeyError):
            cause = f"a CONSTITUENT command names {error}, which is not defined before it"
        elif isinstance(error, SyntaxError):
            cause = f"the expression {(error.text or '').strip()[:60]!a} is not valid"
        else:
            cause = str(error)[:160].rstrip(".")
        raise InputError(f"Cannot read the database {name}: {cause}. Correct that. {_FORMATS}") from error
    for phase in parsed.phases.values():
        if len(phase.constituents or ()) != len(phase.sublattices):
            raise InputError(
                f"The phase {phase.name} of {name} has {len(phase.sublattices)} sublattices, and "
                f"constituents for {len(phase.constituents or ())}. Correct its PHASE or CONSTITUENT command."
            )
    _share_interstitials(parsed)
    unwanted = dict.fromkeys(tdb.metastable, "metastable")
    return Database(name, parsed, unwanted | dict.fromkeys(tdb.rejected, "rejected by the database"))


def _share_interstitials(parsed: Any) -> None:
    """Let each ordered phase hold its parent's interstitials, because it stands in for the parent."""
    for phase in parsed.phases.values():
        if phase.model_hints.get("ordered_phase") == phase.name:
            _, *interstitial = parsed.phases[phase.model_hints["disordered_phase"]].constituents
            if len(interstitial) == 1 and phase.constituents[-1] < interstitial[0]:
                phase.constituents = (*phase.constituents[:-1], *interstitial)


def _from_chemsage(name: str, text: str) -> Database:
    try:
        parsed = _load(text, "dat")
    except NotImplementedError as error:
        raise InputError(
            f"The ChemSage file {name} uses a model that pycalphad lacks: {str(error)[:160].rstrip('.')}. "
            "Export it without those phases, and with Gibbs energies in place of heat capacities."
        ) from error
    # The parser raises whatever its handlers do, and IndexError when it runs out of lines.
    except Exception as error:
        cause = "it ends early" if "empty deque" in str(error) else " ".join(str(error).split())[:160]
        raise InputError(
            f"Cannot read the ChemSage file {name}: {cause or 'its counts do not match its data'}. "
            "Export it again, as an unencrypted .dat file."
        ) from error
    # FactSage adds each element as a compound of zero energy, marked `#`, to fill out its equations.
    marked = set(re.findall(r"^\s*(\S+)\s+#", text.upper(), re.MULTILINE))
    real = {
        parameter["phase_name"]
        for parameter in parsed.search(lambda p: p["phase_name"] in marked and p["parameter_type"] == "G")
        if not all(energy.is_zero for energy in parameter["parameter"].args[::2])
    }
    # A phase with an electron of its own must stay neutral, but pycalphad reads charges only from names.
    uncharged = {
        phase
        for phase in {*re.findall(r"\bE\((\S+)\)", text.upper())} & parsed.phases.keys()
        if not any(species.charge for site in parsed.phases[phase].constituents for species in site)
    }
    unwanted = dict.fromkeys(uncharged, "a phase whose charges pycalphad cannot read")
    return Database(name, parsed, unwanted | dict.fromkeys(marked - real, "a placeholder"), coldest=298.15)
