"""Find the header and the body among an instrument's preamble, titles, units and notes."""

import re
from collections import Counter

from jaxphase.errors import InputError
from jaxphase.samples import units
from jaxphase.tables import cells
from jaxphase.tables.headers import AMOUNTS, Kind, is_unit, parse_header, qualifier_of, variant_of

type Row = tuple[int, list[str]]  # its number in the file, and its cells

# The most rows above a header, and the line with which many instruments end them.
PREAMBLE = 2000
DATA_FOLLOWS = re.compile(r"\W*(\w* ?data|start ?of ?data|data ?start|end.of.header)\W*", re.IGNORECASE)
_SAMPLE = 200


def split_header(
    rows: list[Row], name: str, delimiter: str
) -> tuple[list[str], list[Row], list[tuple[int, str]]]:
    """The column names, the data rows and the rows left out, from a sheet's rows that are not empty."""
    head = [row for _, row in rows[:PREAMBLE]]
    start = next(
        (i + 1 for i, row in enumerate(head[:-2]) if _filled(row) == 1 and DATA_FOLLOWS.fullmatch(row[0])), 0
    )
    tail = rows[max(start, len(rows) - max(min(_SAMPLE, len(rows) // 2), 8)) :]
    counts = Counter(i for _, row in tail for i in _numeric(row))
    columns = {i for i, count in counts.items() if 2 * count > max(counts.values())}
    last = _header_row(head[start:], columns)
    if last is None:
        raise InputError(f"{name}: there is no header. Add a first row that names the columns.")

    top = last = start + last
    names = _uncommented(head[last], delimiter)
    # Units may be any words, but then a row of names stands above them and the label has no unit.
    pairs = _aligned(head[last - 1], names)
    is_units = _is_units(names) or (
        all(upper for upper, _ in pairs)
        and any(
            parse_header(upper).kind is Kind.LABEL and unit.strip("-") in ("", upper) for upper, unit in pairs
        )
        and not any(parse_header(own).kind in AMOUNTS for own in names)
    )
    if last > start and is_units and _filled(head[last - 1]) >= max(2, _filled(names)):
        top -= 1
        names = _with_units(_uncommented(head[top], delimiter), names)
    if top > start and rows[top - 1][0] == rows[top][0] - 1 and delimiter != " ":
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


def _uncommented(header: list[str], delimiter: str) -> list[str]:
    """A header may be written as a comment: `# T  M`, `##Temp;DSC`."""
    first, *rest = (cells.tidy(cell, fold=False) for cell in header)
    return rest if first == "#" and delimiter == " " else [re.sub(r"^#+ ?(?=\w)", "", first), *rest]


def _header_row(head: list[list[str]], columns: set[int]) -> int | None:
    """The last row of the header, where the data has its numbers in `columns`."""
    if not columns:
        return max(range(len(head)), key=lambda i: _filled(head[i]))

    def is_data(row: list[str]) -> bool:
        stand_ins = {i for i, cell in enumerate(row) if cell.casefold() in cells.DASHES | cells.REST}
        return 2 * len((_numeric(row) | stand_ins) & columns) > len(columns) and not (
            _is_comment(row) or _is_units(row)
        )

    def covers(row: list[str]) -> bool:
        return len(row) > max(columns) and all(cells.is_word(row[i]) for i in columns - {0})

    found, names, full = None, None, 0
    for i, row in enumerate(head):
        if is_data(row):
            # A preamble's settings may look like data. A later header wins until three rows running are full.
            if found is None or (
                names is not None and names > found and len(columns) > 1 and covers(head[names])
            ):
                found, full = i - 1 if names is None else names, 0
            full = full + 1 if columns <= _numeric(row) else 0
            if full > 2 and found >= 0 and covers(head[found]):
                break
        elif not _numeric(row) & columns and (_filled(row) > 1 or (i and _is_units(row))):
            # Names have no numbers where the data has them. A repeat or a half-filled sample is no header.
            is_repeat = found is not None and row == head[found]
            is_sample = (
                names == i - 1 and covers(head[i - 1]) and not any(row[j] for j in columns if j < len(row))
            )
            names = names if is_repeat or is_sample else i
    found = names if found is None else found
    return None if found == -1 else found


def _is_units(row: list[str]) -> bool:
    filled = [cell for cell in row if cell and cell not in cells.DASHES]
    found = [cell for cell in filled if is_unit(cell) or (cell == "C" and len(filled) > 1)]
    return (
        2 * len(found) >= len(filled) > 0
        and any(map(is_unit, found))
        and not any(
            parse_header(cell).kind in AMOUNTS or cells.is_number(cell)
            for cell in filled
            if cell not in found
        )
    )


def _aligned(upper: list[str], lower: list[str]) -> list[tuple[str, str]]:
    width = max(len(upper), len(lower))
    return [
        (cells.tidy(a, fold=False), b)
        for a, b in zip(*(row + [""] * (width - len(row)) for row in (upper, lower)), strict=True)
    ]


def _with_units(names: list[str], lower: list[str]) -> list[str]:
    """Names with the units under them, where they state none of their own."""
    found = []
    for name, unit in _aligned(names, lower):
        own = parse_header(name).unit
        is_new = unit not in ("", name, *cells.DASHES) and (not own or (own in ("at", "wt") and "%" in unit))
        found.append(f"{name} ({unit.strip('()[]')})" if is_new else name)
    return found


def _with_groups(upper: list[str], lower: list[str]) -> list[str]:
    """Names from two header rows. A group's name spans the empty cells to its right."""
    if any(cells.is_number(cell) for cell in upper[len(lower) :]):
        return lower  # a setting of the preamble
    is_title = _filled(upper) == 1
    names, group = [], ""
    for above, name in _aligned(upper, lower):
        group = above or group
        own, shared = parse_header(name), units.amount(parse_header(group).unit)
        if not name or (above not in ("", name) and is_unit(name)):
            name = name if is_title else f"{above} {name}".strip()
        elif own.kind in AMOUNTS and not own.unit and shared and shared.basis:
            unit = str(shared).replace("at", "mol", 1) if "mol" in group.lower() else shared
            which = qualifier_of(group) if lower.count(name) > 1 or "phase" in group.lower() else ""
            name = " ".join(filter(None, (name, variant_of(group), which and f"({which})", f"({unit})")))
        elif group and not is_title and lower.count(name) > 1:
            name = f"{name} ({group})"
        names.append(name)
    return names


def _is_comment(row: list[str]) -> bool:
    return re.match("#( |#|$)|```", row[0]) is not None and (
        not any(map(cells.is_number, row[1:])) or row[0] == "#"
    )


def _body(rows: list[Row], header: list[list[str]]) -> tuple[list[Row], list[tuple[int, str]]]:
    """Data rows, without comments, repeats of the header, and the notes under the table."""
    body, left_out = [], []
    for line, row in rows:
        if row in header or (row[0].startswith(("#", "`")) and _is_comment(row)):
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
                f"{name}, row {line}: it has {len(row)} cells under {width} names, and spaces do not show "
                "which is empty. Separate columns with commas, semicolons or tabs."
            )
