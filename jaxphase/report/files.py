"""The content of CSV and JSON files, and writing several files all or not at all."""

import math
import os
import re
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.errors import InputError

_FORMULA = re.compile(r"(?![-+]?[\d.]*(e[-+]?\d+)?$)\s*[-=+@]", re.IGNORECASE)


def csv_bytes(table: pd.DataFrame) -> bytes:
    """A CSV file in which a spreadsheet reads text as text, never as a formula."""

    def quoted(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    safe = table.rename(columns=quoted)
    for i, (_, column) in enumerate(table.items()):
        if column.dtype.kind == "O" and any(_FORMULA.match(cell) for cell in {*map(str, column.tolist())}):
            safe.isetitem(i, column.astype(object).map(quoted))
    text = safe.to_csv(index=False, lineterminator="\n")
    # Excel needs the byte-order mark to show °C and Greek letters.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def jsonable(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        value = [
            dict(zip(value.columns, row, strict=True))
            for row in value.astype(object).where(value.notna(), None).to_numpy()
        ]
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): jsonable(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


def write_files(out: Path, files: Mapping[str, bytes | None], inputs: Iterable[Any] = ()) -> list[Path]:
    """Write every file in full beside its place, and only then move them all in. None deletes a file.

    If one cannot be replaced, the others are put back. The drafts are plain files of `out`, so that they get
    the access rights of that folder.
    """
    sources = [own for own in inputs if isinstance(own, str | os.PathLike) and os.path.exists(own)]
    targets = {out / name: content for name, content in files.items()}
    for target in targets:
        if os.path.isdir(target):
            raise InputError(f"{target} is a folder, where a result belongs. Choose another --out.")
    if spared := [own for own in targets if os.path.exists(own) and any(map(own.samefile, sources))]:
        if replaced := [own for own in spared if targets[own] is not None]:
            raise InputError(
                f"{replaced[0]} is an input, and a result would replace it. Choose another --out."
            )
        targets = {own: content for own, content in targets.items() if own not in spared}
    try:
        out.mkdir(parents=True, exist_ok=True)
        _remove_drafts(out)
        for target, content in targets.items():
            if content is not None:
                target.parent.mkdir(exist_ok=True)
                _draft(target).write_bytes(content)
        with _uninterrupted():
            _move_in(targets)
    except InputError:
        raise
    except (OSError, ValueError) as fault:
        raise InputError(
            f"{out} cannot be written: {getattr(fault, 'strerror', None) or fault}. Choose another --out."
        ) from None
    finally:
        _remove_drafts(out)
    return [target for target, content in targets.items() if content is not None]


def _draft(target: Path) -> Path:
    return target.with_name(f".{target.name}.jaxphase-draft")


def _remove_drafts(out: Path) -> None:
    """Ours, and any that a killed run has left."""
    with suppress(OSError, ValueError):
        for draft in [*out.glob(".*.jaxphase-draft"), *out.glob("*/.*.jaxphase-draft")]:
            draft.unlink()


def _move_in(targets: dict[Path, bytes | None]) -> None:
    before: dict[Path, bytes | None] = {}
    for target, content in targets.items():
        try:
            old = target.read_bytes() if target.exists() else None
            _draft(target).replace(target) if content is not None else target.unlink(missing_ok=True)
        except OSError as fault:
            for moved, kept in before.items():
                moved.write_bytes(kept) if kept is not None else moved.unlink(missing_ok=True)
            if isinstance(fault, PermissionError):
                raise in_use(target) from None
            raise
        before[target] = old


def in_use(path: Path) -> InputError:
    return InputError(
        f"{path} cannot be replaced: it is open in another program, such as Excel, or is read-only. "
        "Close it and run again. Nothing was changed."
    )


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and termination until the end of the block."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(number, lambda number, _: received.append(number)) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)
    if received:
        signal.raise_signal(received[0])
