"""Find the header and the body among titles, units, notes and empty rows."""

import re
from collections import Counter

from jaxphase.errors import InputError
from jaxphase.tables import cells, headers

Row = tuple[int, list[str]]  # its number in the file, and its cells

_SAMPLE = 200
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|mean|average)\b", re.IGNORECASE)


def split_header(rows: list[Row], name: str) -> tuple[list[str], list[Row]]:
    """The column names and the data rows, from a sheet's rows that are not empty."""
    head = [row for _, row in rows[:_SAMPLE]]
    numeric = [{i for i, cell in enumerate(row) if cells.is_number(cell)} for row in head]
    counts = Counter(i for found in numeric for i in found)
    number_columns = {i for i, count in counts.items() if 2 * count > max(counts.values())}
    first = next(
        (i for i, n in enumerate(numeric) if 2 * len(n & number_columns) > len(number_columns)), None
    )
    # Names have no numbers where the data has them. A lone cell is a title, unless it is a unit.
    above = [
        i
        for i, row in enumerate(head[:first])
        if not numeric[i] & number_columns and (_filled(row) > 1 or (i and _is_units(row)))
    ]
    if first is None:
        above = [max(range(len(head)), key=lambda i: _filled(head[i]))]
    elif not above and first:
        above = [first - 1]
    if not above:
        raise InputError(f"{name}: there is no header. Add a first row that names the columns.")
    last = above[-1]
    names = [cells.tidy(cell, fold=False) for cell in head[last]]
    body = _body(rows[last + 1 :], head[last])
    top = last
    # Units may be any words, but then a row of names stands above them and the label has no unit.
    pairs = _aligned(head[last - 1], names)
    is_units = _is_units(names) or (
        all(upper for upper, _ in pairs)
        and any(headers.is_label(upper) and not unit.strip("-") for upper, unit in pairs)
        and not any(headers.component_of(name)[2] for name in names)
    )
    if last and is_units and _filled(head[last - 1]) >= max(2, _filled(names)):
        top -= 1
        names = _with_units(head[top], names)
    if top and rows[top - 1][0] == rows[top][0] - 1:
        names = _with_groups(head[top - 1], names)
    if len(names) == 1 and body and not number_columns:
        raise InputError(
            f"{name}: there is only one column. Separate columns with commas, semicolons or tabs."
        )
    for line, row in body:
        if any(row[len(names) :]):
            raise InputError(
                f"{name}, row {line}: it has more cells than the header has names ({len(names)}). "
                "Name every column, and put quotes around a cell that holds the separator."
            )
    return names, body


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _is_units(row: list[str]) -> bool:
    filled = [cell for cell in row if cell and cell not in cells.DASHES]
    return 2 * sum(map(headers.is_unit, filled)) >= len(filled) > 0 and not any(
        headers.component_of(cell)[2] and not headers.is_unit(cell) and cell != "C" for cell in filled
    )


def _aligned(upper: list[str], lower: list[str]) -> list[tuple[str, str]]:
    return list(
        zip(
            map(cells.tidy, upper + [""] * len(lower)), lower + [""] * (len(upper) - len(lower)), strict=False
        )
    )


def _with_units(upper: list[str], units: list[str]) -> list[str]:
    return [
        f"{name} ({unit.strip('()[]')})"
        if unit and unit not in cells.DASHES and name == headers.without_unit(name)
        else name
        for name, unit in _aligned(upper, units)
    ]


def _with_groups(upper: list[str], lower: list[str]) -> list[str]:
    """Names from two header rows. A group's name spans the empty cells to its right."""
    is_title = _filled(upper) == 1
    names, group = [], ""
    for above, name in _aligned(upper, lower):
        group = above or group
        unit = headers.amount_unit(group)
        _, own_unit, is_component = headers.component_of(name)
        if not name or (above and headers.is_unit(name)):
            name = "" if is_title else f"{above} {name}".strip()
        elif is_component and not own_unit and unit.startswith(("at", "wt")):
            name = f"{name} ({unit})"
        elif group and not is_title and lower.count(name) > 1:
            name = f"{name} ({group})"
        names.append(name)
    return names


def _body(rows: list[Row], header: list[str]) -> list[Row]:
    """Data rows, without comments, repeats of the header, and the totals and notes under the table."""
    body = [(line, row) for line, row in rows if row != header and not _is_comment(row)]
    while body:
        row = body[-1][1]
        text = next(cell for cell in row if cell)
        is_note = _filled(row) == 1 < _filled(header) and row[0] and " " in text and not cells.is_number(text)
        if not (is_note or _TOTAL.match(text)):
            break
        body.pop()
    return body


def _is_comment(row: list[str]) -> bool:
    return re.match("#( |#|$)|```", row[0]) is not None and not any(map(cells.is_number, row[1:]))
