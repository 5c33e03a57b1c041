"""Find the header and the body among an instrument's preamble, titles, units, notes and summaries."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from jaxphase.errors import InputError
from jaxphase.tables import cells
from jaxphase.tables.headers import AMOUNTS, Kind, is_unit, parse_header
from jaxphase.tables.table import Table

type Row = tuple[int, list[str]]  # its number in the file, and its cells

_SAMPLE, _PREAMBLE = 200, 2000
_AFTER = r"\.?( values?| of .*| ?\(.*\)| ?± ?sd)?:?"
_SUMMARY = re.compile(
    rf"((grand |sub)?totals?|sum(me)?|mean|average|avg|median|mittelwert|std(\.? ?dev)?|stdev|standard (deviation|error)){_AFTER}",
    re.IGNORECASE,
)
# These may also be a sample's or a person's name.
_MAYBE_SUMMARY = re.compile(
    rf"(s\.?[de]|sem|rsd|cv|σ|var(iance)?|min(imum)?|max(imum)?|range|count|n|[257][05]%){_AFTER}",
    re.IGNORECASE,
)


def split_header(
    rows: list[Row], name: str, delimiter: str
) -> tuple[list[str], list[Row], list[tuple[int, str]]]:
    """The column names, the data rows and the rows left out, from a sheet's rows that are not empty."""
    head = [row for _, row in rows[:_PREAMBLE]]
    counts = Counter(i for _, row in rows[-max(min(_SAMPLE, len(rows) // 2), 8) :] for i in _numeric(row))
    columns = {i for i, count in counts.items() if 2 * count > max(counts.values())}
    last = _header_row(head, columns)
    if last is None:
        raise InputError(f"{name}: there is no header. Add a first row that names the columns.")

    # A header may be written as a comment: `# T  M`, `##Temp;DSC`.
    header = head[last][1:] if head[last][0] == "#" and delimiter == " " else head[last]
    names = [
        cells.tidy(cell, fold=False)
        for cell in [re.sub(r"^#+ ?(?=\w{1,}\b(?!$)|T$)", "", header[0]), *header[1:]]
    ]
    top = last
    # Units may be any words, but then a row of names stands above them and the label has no unit.
    pairs = _aligned(head[last - 1], names)
    is_units = _is_units(names) or (
        all(upper for upper, _ in pairs)
        and any(
            parse_header(upper).kind is Kind.LABEL and unit.strip("-") in ("", upper) for upper, unit in pairs
        )
        and not any(parse_header(own).kind in AMOUNTS for own in names)
    )
    if last and is_units and _filled(head[last - 1]) >= max(2, _filled(names)):
        top -= 1
        names = _with_units(head[top], names)
    if top and rows[top - 1][0] == rows[top][0] - 1 and delimiter != " ":
        grouped = _with_groups(head[top - 1], names)
        top, names = top - (grouped != names), grouped
    body, left_out = _body(rows[last + 1 :], head[top : last + 1])
    if len(names) == 1 and body and not columns:
        raise InputError(
            f"{name}: there is only one column. Separate columns with commas, semicolons or tabs."
        )
    _check_widths(body, len(names), name, delimiter)
    return names, body, [(line, "text above the header") for line, _ in rows[:top]] + left_out


def _numeric(row: list[str]) -> set[int]:
    return {i for i, cell in enumerate(row) if cells.is_number(cell)}


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _header_row(head: list[list[str]], columns: set[int]) -> int | None:
    """The last row of the header: the one above the first stretch of data that is more than a preamble."""
    if not columns:
        return max(range(len(head)), key=lambda i: _filled(head[i]))

    def is_data(row: list[str]) -> bool:
        stand_ins = {i for i, cell in enumerate(row) if cell.casefold() in cells.DASHES | cells.REST}
        return (
            not _is_comment(row)
            and not _is_units(row)
            and 2 * len((_numeric(row) | stand_ins) & columns) > len(columns)
        )

    def is_names(i: int) -> bool:
        # Names have no numbers where the data has them. A lone cell is a title, unless it is a unit.
        row = head[i]
        return (
            not _numeric(row) & columns
            and not is_data(row)
            and (_filled(row) > 1 or bool(i and _is_units(row)))
        )

    def covers(row: list[str]) -> bool:
        return (
            len(row) > max(columns)
            and all(cells.is_word(row[i]) for i in columns - {0})
            and _filled(row) >= len(columns)
        )

    found, above, stretch = None, None, 0
    for i, row in enumerate(head):
        if is_data(row):
            if found is None or (
                above is not None and above > found and len(columns) > 1 and covers(head[above])
            ):
                found, stretch = above if above is not None else i - 1, 0
            # Settings in a preamble may look like data, but hardly ever fill the columns for three rows running.
            stretch = stretch + 1 if columns <= _numeric(row) or len(columns) < 2 else 0
            if stretch > 2 and found >= 0 and covers(head[found]):
                break
        elif is_names(i) and (found is None or found < 0 or row != head[found]):
            # A row that is only partly filled in, just under the header, is no header.
            if (
                above is None
                or i - above > 1
                or found is not None
                or not covers(head[above])
                or covers(row)
                or _is_units(row)
                or _filled(row) > 2
            ):
                above = i
    found = above if found is None else found
    return found if found is not None and found >= 0 else None


def _is_units(row: list[str]) -> bool:
    filled = [cell for cell in row if cell and cell not in cells.DASHES]
    units = [cell for cell in filled if is_unit(cell) or (cell == "C" and len(filled) > 1)]
    return (
        2 * len(units) >= len(filled) > 0
        and any(map(is_unit, units))
        and not any(
            parse_header(cell).kind in AMOUNTS or cells.is_number(cell)
            for cell in filled
            if cell not in units
        )
    )


def _aligned(upper: list[str], lower: list[str]) -> list[tuple[str, str]]:
    width = max(len(upper), len(lower))
    return [
        (cells.tidy(a, fold=False), b)
        for a, b in zip(*(row + [""] * (width - len(row)) for row in (upper, lower)), strict=True)
    ]


def _with_units(upper: list[str], units: list[str]) -> list[str]:
    return [
        f"{name} ({unit.strip('()[]')})"
        if unit not in ("", name, *cells.DASHES)
        and parse_header(name).unit in ("", "at", "wt")
        or (unit and "(" in name and "%" in unit and "%" not in name)
        else name
        for name, unit in _aligned(upper, units)
    ]


def _with_groups(upper: list[str], lower: list[str]) -> list[str]:
    """Names from two header rows. A group's name spans the empty cells to its right."""
    is_title = _filled(upper) == 1
    names, group = [], ""
    for above, name in _aligned(upper, lower):
        group = above or group
        own, unit = parse_header(name), parse_header(group).unit
        if not name or (above and above != name and is_unit(name)):
            name = "" if is_title and not name else name if is_title else f"{above} {name}".strip()
        elif group and lower.count(name) > 1 and not is_title:
            name = f"{name} ({group})" if not unit else f"{name} {group}"
        elif own.kind in AMOUNTS and not own.unit and unit.startswith(("at", "wt", "vol")):
            name = f"{name} ({unit.replace('at', 'mol') if 'mol' in group.lower() else unit})"
        names.append(name)
    return names[: len(lower)] if not any(names[len(lower) :]) or _numeric(upper) else names


def _is_comment(row: list[str]) -> bool:
    return re.match("#( |#|$)|```", row[0]) is not None and (
        not any(map(cells.is_number, row[1:])) or row[0] == "#"
    )


def _body(rows: list[Row], header: list[list[str]]) -> tuple[list[Row], list[tuple[int, str]]]:
    """Data rows, without comments, repeats of the header, and the notes under the table."""
    body, left_out = [], []
    for line, row in rows:
        if row in header or (row[0][:1] in "#`" and _is_comment(row)):
            left_out.append((line, "a repeat of the header" if row in header else "a comment"))
        else:
            body.append((line, row))
    notes = []
    while (
        body
        and _filled(row := body[-1][1]) == 1 < _filled(header[-1])
        and re.search(r" |^\W", row[0])
        and cells.is_word(row[0])
    ):
        notes.append((body.pop()[0], "a note under the table"))
    return body, left_out + notes[::-1]


def _check_widths(body: list[Row], width: int, name: str, delimiter: str) -> None:
    """A separator within a cell pushes the rest of its row into the wrong columns."""
    regular = [row for _, row in body if len(row) <= width]
    lasts = {row[-1] if len(row) == width else "" for row in regular}
    for line, row in body if len(regular) < len(body) or delimiter == " " else ():
        # With an empty last cell, the one sign is a surplus separator that most rows lack.
        shifted = (
            len(row) > width and 2 * len(regular) > len(body) and "" in lasts and row[width - 1] not in lasts
        )
        if any(row[width:]) or shifted:
            raise InputError(
                f"{name}, row {line}: it has more cells than the header has names: {len(row)} under {width}. "
                "Name every column, and put quotes around a cell that holds the separator."
            )
        if delimiter == " " and len(row) < width and (len(row) < width - 1 or cells.is_word(row[-1])):
            raise InputError(
                f"{name}, row {line}: it has {len(row)} cells under {width} names, and spaces do not show which "
                "is empty. Separate columns with commas, semicolons or tabs."
            )


def summary_rows(table: Table) -> np.ndarray:
    """Which rows are a total, a mean or a deviation of the others."""
    found = np.zeros(len(table), bool)
    frame = table.frame
    texts = [frame[c] for c, dtype in zip(table.columns, frame.dtypes, strict=True) if dtype.kind == "O"]
    for place, series in enumerate(texts + [frame.index.to_series()] * (frame.index.dtype.kind == "O")):
        # The first column may have them anywhere; any other only at the end, where the word is new.
        anywhere = place == 0 == frame.columns.get_loc(series.name) if series.name in table.headers else False
        anywhere = anywhere and table.headers[series.name].kind is not Kind.LABEL
        start = 0 if anywhere and len(table) < 50_000 else max(len(table) - 12, 0)
        words = [cell.strip() if isinstance(cell, str) else "" for cell in series.iloc[start:].tolist()]
        sure, maybe = (
            np.array([bool(kind.fullmatch(w)) for w in words], bool) for kind in (_SUMMARY, _MAYBE_SUMMARY)
        )
        if not (sure.any() or (anywhere and maybe.any())):
            continue
        ends = np.flatnonzero(np.diff((sure | maybe).astype(int), prepend=0, append=0))
        for low, high in list(pairwise(ends))[::2]:
            is_last = high == len(words) and not series.iloc[: start + low].isin(words[low:high]).any()
            others = frame.iloc[start + low : start + high].drop(columns=series.name, errors="ignore")
            is_bare = not any(cells.is_word(str(cell)) for cell in others.to_numpy(object).ravel())
            if (
                sure[low:high].any() and (is_bare or is_last)
                if anywhere
                else (is_last and is_bare and sure[low:high].any())
            ):
                found[start + low : start + high] = True
            elif anywhere and is_last and is_bare and low:
                found[start + low : start + high] = True
    return found
