"""Tables of phases as journals print them, recast as one row per phase with columns `phase_X`.

Which set of amounts is a phase's own is decided by its headers, or else by its values: it changes from phase
to phase within one alloy.
"""

import re
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxphase.samples import units
from jaxphase.samples.formulas import elements
from jaxphase.tables import cells
from jaxphase.tables.headers import AMOUNTS, Header, Kind, is_unit, parse_header, variant_of
from jaxphase.tables.phase_names import identity, split_label
from jaxphase.tables.table import Table

_NUMBERED = re.compile(r"(?i)[ _]*[(\[]?(?:(?:in |of )?phase[ _]?(\d))[)\]]?[ _]*|[ _](\d)(?=$| ?[(\[])")
_IN_PHASE = re.compile(
    r"(?i)[ _]*[(\[]?(?<![a-z])(?:in |of )?(?:the |each )?phases?(?![a-z])(?: compositions?)?[)\]]?[ _]*"
)
_NAMED = re.compile(r" \(([^()]+)\)| in (\S+)")
_TERM = re.compile(r"([A-Z][a-z]?)(\d+(?:\.\d+)?)|(?:^|-)(\d+(?:\.\d+)?)?%?([A-Z][a-z]?)(?![\d.])")
_EACH = "each"


class Recast(NamedTuple):
    table: Table
    notes: tuple[str, ...] = ()
    # No column has the overall composition. The phases' own stand in, to say what the axes and units are.
    stand_in: bool = False


class _Block(NamedTuple):
    """Neighbouring amounts that make one composition."""

    tag: str  # a phase's number or name, _EACH for the phase of each row, or ""
    columns: dict[str, Header]

    @property
    def variant(self) -> str:
        return max(own.variant for own in self.columns.values())

    @property
    def basis(self) -> str:
        return max((units.amount(own.unit) or units.Amount("", "")).basis for own in self.columns.values())


def _untagged(table: Table, column: str) -> tuple[str, Header]:
    """Which phase a header says that its column belongs to, and what it says besides."""
    stem = first if (first := re.sub(r"\.\d+$", "", column)) in table.headers else column
    if found := _NUMBERED.search(stem):
        return found[1] or found[2], parse_header(_NUMBERED.sub(" ", stem).strip() or "phase")
    whole = parse_header(stem)
    if whole.kind in (Kind.LABEL, Kind.FRACTION):
        return "", whole
    if _IN_PHASE.search(stem) and (own := parse_header(_IN_PHASE.sub(" ", stem).strip())).kind in AMOUNTS:
        return _EACH, own
    if (found := _NAMED.search(stem)) and not (is_unit(tag := found[1] or found[2]) or variant_of(tag)):
        own = parse_header(stem.replace(found[0], "", 1))
        if own.kind in (Kind.ELEMENT, Kind.SYMBOL, Kind.FORMULA) and not re.match("[a-z]|.*/", tag):
            return tag, own
    return "", whole


def holds_numbers(table: Table, column: str) -> bool:
    return table.is_numeric(column) or not any(map(cells.is_word, table.texts(column)[1][:200]))


def _blocks(table: Table, free: list[str]) -> list[_Block]:
    blocks: list[_Block] = []
    is_parted = True
    for column in free:
        tag, own = _untagged(table, column)
        is_parted |= own.kind is Kind.LABEL and not tag
        if (
            own.kind in AMOUNTS
            and (own.kind is not Kind.SUBSTANCE or not tag.isdigit())
            and holds_numbers(table, column)
        ):
            last = blocks[-1].columns.values() if blocks else ()
            if is_parted or blocks[-1].tag != tag or own.substance in {other.substance for other in last}:
                blocks.append(_Block(tag, {}))
            blocks[-1].columns[column], is_parted = own, False
    # A lone P or V beside the amounts is something else.
    return [own for own in blocks if own.tag or {h.kind for h in own.columns.values()} != {Kind.SYMBOL}]


def _texts(table: Table, columns: list[str]) -> np.ndarray:
    """Each row's cells as one text, which is empty if they all are."""
    joined = np.full(len(table), "", object)
    for codes, texts in map(table.texts, columns):
        kept = [f"{own}|" * (not cells.is_blank(own) or own in elements()) for own in map(cells.tidy, texts)]
        joined += np.array(kept, object)[codes]
    return joined


def _goes_on(table: Table, columns: list[str]) -> np.ndarray:
    """Which rows repeat these cells of the row above, or leave them blank."""
    texts = pd.Series(_texts(table, columns)).replace("", None)
    return (texts.isna() | (texts == texts.ffill().shift())).to_numpy() & (np.arange(len(table)) > 0)


def sample_column(table: Table, free: list[str], per_phase: bool) -> str | None:
    """The column whose value the rows of one sample share."""
    serial = [column for column in free if table.headers[column].kind is Kind.SERIAL]
    named = [column for column in serial if re.match("(?i)sample|specimen|alloy|couple|tie", column)]
    if per_phase:
        named += [column for column in serial if _goes_on(table, [column]).any()]
    return next(iter(named), None)


def _spelt_out(text: str) -> dict[str, float] | None:
    """The percent of each element in `Al60Mg20Zn20` or `Ti-6Al-4V`."""
    text = re.sub("[–−]", "-", cells.tidy(text).replace(" ", ""))
    terms = {m[1] or m[4]: m[2] or m[3] for m in _TERM.finditer(text)}
    rest = [symbol for symbol, amount in terms.items() if not amount]
    if _TERM.sub("", text) or len(rest) > 1 or len(terms) < 2 or not terms.keys() <= elements().keys():
        return None
    amounts = {symbol: float(amount or 0) for symbol, amount in terms.items()}
    total = sum(amounts.values())
    if rest:
        return amounts | {rest[0]: 100 - total} if total < 100 else None
    is_whole = min(abs(total - 1), abs(total / 100 - 1)) < 0.02
    return {symbol: 100 * amount / total for symbol, amount in amounts.items()} if is_whole else None


def _nominal(table: Table, free: list[str]) -> tuple[str, pd.DataFrame] | None:
    """A column that spells each alloy's composition, and those in percent."""
    for column in free:
        if table.headers[column].kind is not Kind.LABEL and not table.is_numeric(column):
            codes, texts = table.texts(column)
            found = [_spelt_out(text) if text.strip() else {} for text in texts[:5000]]
            if any(found) and len(found) == len(texts) and None not in found:
                frame = pd.DataFrame(found)
                return column, frame.mask(
                    frame.isna() & frame.notna().any(axis=1).to_numpy()[:, None], 0
                ).iloc[codes]
    return None


def _header(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def _own_block(table: Table, blocks: list[_Block], label: str, free: list[str]) -> _Block | None:
    """The amounts that belong to each row's phase, if any do."""
    found = [block for block in blocks if block.tag == _EACH]
    if not found and blocks and len(table) < 20_000:
        codes, texts = table.texts(label)
        counts = np.array([len(split_label(text)) for text in texts])[codes]
        states = [c for c in free if table.headers[c].kind in (Kind.TEMPERATURE, Kind.PRESSURE)]
        follows = (
            (counts == 1) & (np.roll(counts, 1) == 1) & (codes != np.roll(codes, 1)) & _goes_on(table, states)
        )
        nominal = _nominal(table, free)
        if len(blocks) > 1:
            follows &= _goes_on(table, list(blocks[0].columns))
            found = [own for own in blocks[1:] if (follows & ~_goes_on(table, list(own.columns))).any()]
        elif (sample := nominal[0] if nominal else sample_column(table, free, True)) and counts.max() == 1:
            # A name that many alloys share is that of a series, and not of one sample.
            together = _goes_on(table, [sample]) & _goes_on(table, states)
            changes = follows & together & ~_goes_on(table, list(blocks[0].columns))
            is_few = np.bincount(np.cumsum(~together)).max() <= len(blocks[0].columns) + 2
            found = (
                blocks
                if is_few and changes.sum() >= max(0.7 * together.sum(), 0.25 * (~together).sum())
                else []
            )
    return min(found, key=lambda block: block.basis in ("wt", "vol"), default=None)


def _stacked(table: Table, blocks: list[_Block], labels: list[str], free: list[str]) -> Table:
    """Phases that stand side by side, each in a row of its own."""
    is_named_above = not blocks[0].tag.isdigit() and blocks[0].tag != ""
    names = [np.array(texts, object)[codes] for codes, texts in map(table.texts, labels)]
    if len(labels) == 1:
        codes, texts = table.texts(labels[0])
        listed = [re.split(r"\s*[+/,]\s*", text.strip()) for text in texts]
        most = max(len(blocks), *map(len, listed))
        names = list(np.array([own + [""] * (most - len(own)) for own in listed], object)[codes].T)
    if is_named_above:
        names = [np.full(len(table), block.tag, object) for block in blocks] + names
    shares = [column for column in free if _untagged(table, column)[1].kind is Kind.FRACTION]
    shares = shares if len(shares) == len(blocks) else []
    used = [*labels, *shares, *(column for block in blocks for column in block.columns)]
    rest = table.frame.drop(columns=used).reset_index(drop=True)
    rest = rest.rename(columns={"sample": "sample name"})
    rest.insert(0, "sample", np.arange(len(table)))
    unit = {own.substance: own.unit for block in blocks[::-1] for own in block.columns.values()}
    parts = []
    for i, (name, block) in enumerate(zip_longest(names, blocks, fillvalue=_Block("", {}))):
        analysed = np.array([bool(own.strip("|-–—")) for own in _texts(table, list(block.columns))], bool)
        name = np.where(analysed, name, "") if is_named_above and block.columns else name
        is_named = np.array([not cells.is_blank(own) and own not in cells.DASHES for own in name], bool)  # type: ignore[arg-type]
        if (analysed & ~is_named).any():
            row = int((analysed & ~is_named).argmax())
            raise table.error(
                "this phase has a composition but no name. Name it.", row, next(iter(block.columns))
            )
        own = {_header(f"phase_{h.substance}", unit[h.substance]): c for c, h in block.columns.items()}
        own |= (
            {_header("fraction", _untagged(table, shares[0])[1].unit): shares[i]} if i < len(shares) else {}
        )
        filled = rest.assign(phase=name, **{new: table.frame[old].to_numpy() for new, old in own.items()})
        parts.append(filled[is_named])
    bare = rest.drop(index=pd.concat(parts).index).assign(phase="")
    frame = pd.concat([*parts, bare]).sort_index(kind="stable")
    return table.rewritten(frame.index.to_numpy(), frame)


def _side_by_side(table: Table, blocks: list[_Block], labels: list[str]) -> list[_Block]:
    """The blocks that each hold another phase of the row: by its number, by its name, or after its name."""
    mentions = (
        [split_label(text) for column in labels for text in table.texts(column)[1][:2000]]
        if len(blocks) > 1
        else []
    )
    seen = {identity(mention.name) for own in mentions for mention in own}
    numbered = [block for block in blocks if block.tag.isdigit()]
    named = [
        block
        for block in blocks
        if block.tag not in ("", _EACH) and (not labels or identity(block.tag) in seen)
    ]
    are_single = 1 < len(labels) <= len(blocks) and all(len(own) < 2 for own in mentions)
    found = numbered or named or (blocks[-len(labels) :] if are_single else [])
    substances = {own.substance for block in found for own in block.columns.values()}
    is_alike = (
        len({(block.variant, block.basis) for block in found}) == 1
        and len(substances) <= len(found[0].columns) + 1
    )
    return found if is_alike and (len(found) > 1 or (named and labels)) and len(table) else []


def recast(table: Table, label: str | None, taken: list[str]) -> Recast:
    """The table with one row per phase. `label` and the `taken` columns are those that options name."""
    free = [column for column in table.columns if column not in taken]
    blocks, notes = _blocks(table, free), []

    def is_label(column: str) -> bool:
        tag, own = _untagged(table, column)
        return (
            own.kind is Kind.LABEL or (tag.isdigit() and own.name.lower() == "name")
        ) and not table.is_numeric(column)

    labels = [label] if label else list(filter(is_label, free))
    if beside := _side_by_side(table, blocks, labels):
        # One column may name them all, under `Equilibrium` or `Phase 1/Phase 2`.
        labels = (
            labels
            or [c for c in free if re.search("(?i)equilibri|phase", c) and not holds_numbers(table, c)][:1]
        )
        labels = [column for column in labels if column.lower() != "phases"] or labels
        if beside[0].tag.isdigit() and len(labels) not in (1, len(beside)):
            raise table.error(
                f"{len(beside)} phases stand side by side. Name each in a column: Phase 1, Phase 2."
            )
        notes.append("Phases that stand side by side are read each with its own composition.")
        return _completed(_stacked(table, beside, labels, free), taken, notes)

    block = _own_block(table, blocks, labels[-1], free) if labels and len(table) else None
    if block is None:
        return Recast(table)
    new = {
        c: _header(f"phase_{own.substance}", own.unit)
        for c, own in block.columns.items()
        if table.headers[c].kind is not Kind.IN_PHASE
    }
    if new:
        notes.append(f"{', '.join(new)} are read as the composition of each row's phase.")
    return _completed(replace(table, frame=table.frame.rename(columns=new)) if new else table, taken, notes)


def _completed(table: Table, taken: list[str], notes: list[str]) -> Recast:
    """With columns for the overall composition."""
    free = [column for column in table.columns if column not in taken]
    if any(not block.tag for block in _blocks(table, free)):
        return Recast(table, tuple(notes))
    own = {column: table.headers[column] for column in free if table.headers[column].kind is Kind.IN_PHASE}
    if nominal := _nominal(table, free):
        column, amounts = nominal
        basis = _Block("", {column: table.headers[column]}).basis or _Block("", own).basis or "at"
        notes.append(f"{column!r} is read as each alloy's composition, in {basis}%.")
        added = {f"{name} ({basis}%)": values.to_numpy() for name, values in amounts.items()}
        frame = table.frame.rename(columns={column: "sample" if "sample" not in table.headers else "alloy"})
        return Recast(
            replace(table, frame=frame.loc[:, ~frame.columns.duplicated()].assign(**added)), tuple(notes)
        )
    added = {re.sub("(?i)^phase[ _]", "", column): table.frame[column].to_numpy() for column in own}
    return Recast(replace(table, frame=table.frame.assign(**added)), tuple(notes), True)
