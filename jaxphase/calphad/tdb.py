"""The TDB format as MatCalc and Thermo-Calc write it, reduced to what pycalphad reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

lazy from pycalphad.io.tdb_keywords import TDB_PARAM_TYPES

# How each command that carries data begins. The patterns are strict enough that prose does not match.
_DATA = {
    "ELEMENT": r"EL\w*\s+\S{1,2}\s+\S+\s+[\d.]+\S*\s+[-+\d.]",
    "SPECIES": r"SPE(C|CI|CIE|CIES)?\s+\S+\s+[A-Z][\w./+-]*\s*$",
    "FUNCTION": r"FUN(C|CT|CTI|CTIO|CTION)?\s+\S+\s+[-+\d.,]",
    "PHASE": r"PH(A|AS|ASE)?\s+\S+\s+\S+\s+\d+\s+[\d.]",
    "CONSTITUENT": r"CONS\w*\s+\S+\s+:",
    "PARAMETER": r"PAR(A|AM|AME|AMET|AMETE|AMETER)?\s+\w+\s*\(",
    "TYPE_DEFINITION": r"TYPE?([-_]D\w*)?\s+\S\s+(GES|SEQ|IF|TDB)\b",
    "DEFAULT_COMMAND": r"DEFA\w*[-_]C\w*\s",
    "ATTACH_CONTRIBUTION": r"ATTACH[-_]CONTRIBUTION\s",
}
# Commands with no bearing on the Gibbs energy. Composition sets are found by the solver.
_IGNORED = re.compile(
    r"(REFERENCE_ELEMENT|ADD_COMPOSITION_SET|CREATE_NEW_PHASE|DATABASE_INFO\w*|VERSION_DAT\w|DIFFUSION"
    r"|(LIST_OF|ADD)_REF\w*)\b|REF\s*:|.*>>\s*\d*$"
)
_COMMAND_LIKE = re.compile(r"\w+\s+\w+\s*\(\w+[,&].*;|[A-Z]+_[A-Z_]+\s")
_LAST_RANGE = re.compile(r"(;[\s\d.,E+]*N)(\s*;[\s\d.,E+]*N)*(\b|(?=REF))[^;]*$")


@dataclass(frozen=True)
class Tdb:
    """`commands` holds (line in the file, command). The sets are the phases that the text marks as such."""

    commands: list[tuple[int, str]]
    rejected: frozenset[str]
    metastable: frozenset[str]


def read_tdb(text: str) -> Tdb:
    """Standard commands from a file's text. What is neither understood nor harmless stays, to be refused."""
    statements = [(line, _keyword(words), words) for line, words in _statements(text)]
    data = [index for index, (_, keyword, _) in enumerate(statements) if keyword] or [0, len(statements)]
    commands, attached = [], []
    rejected, metastable, phases, functions = set[str](), set[str](), set[str](), set[str]()
    for index, (line, keyword, words) in enumerate(statements):
        match keyword:
            case "PHASE":
                words, description = _split_description(words)
                phases.add(name := words.split()[1].split(":")[0])
                if _calls_metastable(description):
                    metastable.add(name)
            case "CONSTITUENT":
                words = words.partition(">")[0].rstrip()
            case "ELEMENT":
                words = re.sub(r"(?<=\d)(?=[-+]\d\d\b)", "E", words)
            case "FUNCTION":
                if (words := _without_reference(words)) in functions:
                    continue
                functions.add(words)
            case "PARAMETER":
                if not _is_energy(words.partition("(")[0].split()[1]):
                    continue
                words = _without_reference(re.sub(r"^([^(]*\(\s*\w+\s*);(?=\s*[A-Z*])", r"\1,", words))
            case "DEFAULT_COMMAND":
                if names := re.match(r"\S+ REJ\w*[-_]P\w* (.*)", words):
                    rejected.update(re.findall(r"[^\s,]+", names[1]))
            case "ATTACH_CONTRIBUTION" if pair := re.fullmatch(r"\S+ (\S+) (\S+) ORDER_DISORDER", words):
                attached.append((line, pair[1], pair[2]))
                continue
            case None:
                # Titles and lists of references stand, uncommented, before and after the data.
                is_prose = not data[0] <= index <= data[-1] and not _COMMAND_LIKE.match(words)
                if is_prose or _IGNORED.match(words):
                    continue
        commands.append((line, words))
    commands += [
        (line, f"TYPE_DEFINITION ~ GES A_P_D {ordered} DIS_PART {parent}")
        for line, ordered, parent in attached
        if {ordered, parent} <= phases
    ]
    return Tdb(commands, frozenset(rejected), frozenset(metastable))


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Each statement and its first line. One ends at `!`, or where the next plainly begins."""
    start, parts = 0, list[str]()
    for number, line in enumerate(text.upper().split("\n"), 1):
        words, end, _ = line.partition("$")[0].partition("!")
        # A no-break space is one byte in Latin-1 and two in UTF-8.
        words = " ".join(words.replace("\xc2\xa0", " ").split())
        if parts and _keyword(words):
            yield start, " ".join(parts)
            parts = []
        if words:
            start = start if parts else number
            parts.append(words)
        if end and parts:
            yield start, " ".join(parts)
            parts = []
    if parts:
        yield start, " ".join(parts)


def _keyword(words: str) -> str | None:
    return next((keyword for keyword, pattern in _DATA.items() if re.match(pattern, words)), None)


def _is_energy(kind: str) -> bool:
    """Whether a kind of parameter may enter the Gibbs energy, unlike `HMVA`, `SE` or a mobility."""
    known = any(name.startswith(kind) for name in TDB_PARAM_TYPES)
    return (known and kind not in ("MQ", "MF", "DQ", "DF")) or bool(re.fullmatch(r"[GL].?|[CN]TA", kind))


def _without_reference(words: str) -> str:
    """A function or parameter up to the end of its last temperature range."""
    words = re.sub(r"(; ?\d+\.\d*)\.\d+", r"\1", re.sub(r"\bREF ?:.*", "", words))
    return _LAST_RANGE.sub(r"\1", words)


def _calls_metastable(description: str) -> bool:
    return bool(re.search(r"METASTABLE|CLUSTER|GPB?[- ]ZONE", description)) and (
        "EQUILIBRIUM PHASE" not in description
    )


def _split_description(words: str) -> tuple[str, str]:
    """A PHASE command, and the description that MatCalc puts after it. `>` can also be a type code."""
    *head, rest = words.split(" ", 3)
    sites, _, description = rest.partition(">")
    return " ".join([*head, sites]), description
