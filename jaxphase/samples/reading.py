"""How a table was read, to be shown to its owner."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from jaxphase.samples.axes import Axes

NOT_USED, NOT_MODELLED = "not used", "not modelled"
IN_PHASE, PHASE_FRACTION = "amount in a phase", "phase fraction"
_MOST_LISTED = 8


class ColumnUse(NamedTuple):
    column: str
    role: str  # NOT_MODELLED is a column of numbers that vary
    unit: str = ""


@dataclass(frozen=True)
class Reading:
    """Each column's role, the rows left out with the reason, and the spellings taken for each label."""

    table: str = ""
    columns: tuple[ColumnUse, ...] = ()
    left_out: tuple[tuple[Any, str], ...] = ()
    merged: tuple[tuple[str, tuple[str, ...]], ...] = ()
    notes: tuple[str, ...] = ()

    def having(self, *roles: str) -> list[str]:
        return [use.column for use in self.columns if use.role in roles]

    def described(self, axes: Axes, own: Axes | None = None) -> list[dict[str, str]]:
        """Each column with its role, unit and, for an axis, its scale in `axes`. `own` names this table's."""
        scales = {
            column: "linear" if axes.space.shift(i) is None else "log"
            for i, column in enumerate((own or axes).columns)
        }
        return [use._asdict() | {"scale": scales.get(use.column, "")} for use in self.columns]

    def summary(self, axes: Axes, own: Axes | None = None) -> dict[str, Any]:
        return {
            "table": self.table,
            "columns": self.described(axes, own),
            "not_used": self.having(NOT_USED, NOT_MODELLED),
            "not_modelled": self.having(NOT_MODELLED),
            "rows_left_out": [{"row": row, "reason": reason} for row, reason in self.left_out],
            "merged_labels": dict(self.merged),
        }

    def lines(self, axes: Axes, own: Axes | None = None) -> list[str]:
        if not self.columns:
            return []
        used = [
            f"{use['column']} = {', '.join(filter(None, (use['role'], use['unit'], use['scale'])))}"
            for use in self.described(axes, own)
            if use["role"] not in (NOT_USED, NOT_MODELLED)
        ]
        lines = [f"Columns of {self.table}: {'; '.join(used)}."]
        if names := self.having(NOT_MODELLED):
            lines.append(f"Numbers that vary, but are not modelled: {listing(names, 40)}.")
        if names := self.having(NOT_USED):
            lines.append(f"Columns not used: {listing(names, 40)}.")
        for reason in dict.fromkeys(reason for _, reason in self.left_out):
            rows = [row for row, own_reason in self.left_out if own_reason == reason]
            lines.append(f"Left out, as {reason}: row{'s' * (len(rows) > 1)} {listing(rows)}.")
        if self.merged:
            merged = [f"{listing(list(map(repr, typed)), 3)} as {label}" for label, typed in self.merged]
            lines.append(
                f"Labels read: {'; '.join(merged[:_MOST_LISTED])}{'; ...' * (len(merged) > _MOST_LISTED)}."
            )
        return lines


def listing(items: Any, most: int = _MOST_LISTED) -> str:
    """The first few items, and how many more there are."""
    shown = ", ".join(str(item)[:60] for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")
