"""Numbers as people type them: `0,25`, `49±3`, `1 200`, `800 °C`."""

import re
import unicodedata
from collections.abc import Iterable

DASHES = frozenset({"-", "--", "–", "—", "−"})
REST = frozenset({"bal", "bal.", "balance", "rest", "rem", "rem."})
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "nat", "#n/a", "#nv", "none", "null", "<na>", "?"}
)
# Ways to say that a measurement has not been made.
_NOT_YET = re.compile(
    r"n\.? ?[dm]\.?|n/[dm]|tb[adc]|t\.b\.[adc]\.?|to ?-?do|\?+|\.{2,}|…|missing|unknown|planned"
    r"|no (data|results?|value)|(not[ _-](yet[ _])?|un|to be )(measured|determined|tested|analy[sz]ed"
    r"|characteri[sz]ed|examined|made|done|run|available|applicable|known|checked)( yet)?|not yet",
    re.IGNORECASE,
)
SPREADSHEET_ERROR = re.compile(
    r"#(?!N/A$|NV$)[¡¿]?[^\W\d][\w/ ]{1,15}[!?]|#(NULL|NAME|WAARDE|GETTING_DATA)|#{3,}|Err:\d+"
)

NO_NUMBER = "is not a number. Correct it or delete the row"
_NUMBER = re.compile(
    r"""(?P<digits>[-+]?(?:\d{1,3}(?:[ '’]\d{3})+|\d+|(?=[.,]\d))(?:[.,]\d+)*\.?)(?P<power>e[-+]?\d+)?
    (?:\s*(?:±|\+/?-)\s*[\d.,]+|\(\d+\))?
    \s*(?P<unit>[%‰°a-zμå][%°a-zμå./ ]{0,11}(?:\^?-?\d)?)?""",
    re.VERBOSE | re.IGNORECASE,
)
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def tidy(text: object, fold: bool = True) -> str:
    """Text without invisible characters or runs of spaces. `fold` also makes `℃` `°C` and `₂` `2`."""
    text = str(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.replace("º", "°").replace("˚", "°")) if fold else text
        text = "".join(c for c in text if unicodedata.category(c) != "Cf")
    return " ".join(text.split())


def is_blank(text: str) -> bool:
    """Whether a tidy cell says that there is nothing, in any of the usual ways but a dash."""
    return text.casefold() in MISSING or _NOT_YET.fullmatch(text) is not None


def is_word(text: str) -> bool:
    """Whether a cell holds something other than a number, or what stands in for one."""
    return not (is_blank(text) or text.casefold() in DASHES | REST or is_number(text))


def _match(text: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(tidy(text).replace("−", "-").replace("–", "-")) if len(text) < 60 else None


def is_number(text: str) -> bool:
    return _match(text) is not None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that `cells` prove, or None for neither or both. `1,200` proves nothing."""
    marks = set()
    for cell in set(cells):
        if (match := _match(cell)) and not _EITHER.fullmatch(digits := match["digits"]):
            found = re.findall("[.,]", digits)
            if found and found.count(found[-1]) == 1:
                marks.add(found[-1])
    return marks.pop() if len(marks) == 1 else None


def is_either(text: str) -> bool:
    """Whether a cell such as `1.200` could have a decimal mark or a thousands mark."""
    return _EITHER.fullmatch(text) is not None


def parse_number(text: str, decimal: str | None) -> tuple[float, str]:
    """The value and the unit in a cell. Raises ValueError, whose text completes "the cell ..."."""
    match = _match(text)
    if not match:
        raise ValueError(NO_NUMBER)
    digits = re.sub("[ '’]", "", match["digits"])
    if decimal is None and _EITHER.fullmatch(digits):
        whole, small = re.sub("[.,]", "", digits), digits.replace(",", ".")
        raise ValueError(f"could be {whole} or {small}. Write it as {whole} or {small}0")
    mark = decimal or decimal_mark([digits]) or "."
    if _GROUPED[mark].fullmatch(digits):
        digits = digits.replace("," if mark == "." else ".", "")
    try:
        return float(digits.replace(",", ".") + (match["power"] or "")), (match["unit"] or "").strip()
    except ValueError:
        raise ValueError(NO_NUMBER) from None
