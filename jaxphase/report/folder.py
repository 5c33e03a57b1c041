"""The output folder: all files or none, and never over an input."""

import json
import math
import os
import re
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from jaxphase import __version__
from jaxphase.errors import InputError
from jaxphase.report.page import page
from jaxphase.report.style import FORMATS, render, styled
from jaxphase.results.base import Result

_FORMULA = re.compile(r"(?![-+]?[\d.]*(e[-+]?\d+)?$)\s*[-=+@]", re.IGNORECASE)


@styled()
def draw(result: Result) -> dict[str, Figure]:
    """The result's figures, by file stem."""
    return import_module(f"jaxphase.report.{result.drawing}").figures(result)


def write_result(
    result: Result, out: Path, *, formats: Sequence[str] = (), inputs: Iterable[Any] = ()
) -> list[Path]:
    """Write a result's tables, figures, summary.json and report.html into `out`.

    A drawing module may also have `animations(result) -> dict[file stem, (caption, GIF content)]`.
    """
    if unknown := set(formats) - set(FORMATS):
        raise InputError(f"--format {unknown.pop()} is unknown. Use {', '.join(FORMATS)}.")
    files = {f"{stem}.csv": csv_bytes(table) for stem, table in result.tables().items()}
    images = []
    for stem, figure in draw(result).items():
        for suffix in FORMATS:
            # A format from an earlier run is drawn again, or it would show an old result.
            if suffix in ("png", *formats) or (out / f"{stem}.{suffix}").exists():
                files[f"{stem}.{suffix}"] = render(figure, suffix)
        images.append((str(figure.get_label()), "png", files[f"{stem}.png"]))
    if animations := getattr(import_module(f"jaxphase.report.{result.drawing}"), "animations", None):
        for stem, (caption, content) in animations(result).items():
            files[f"{stem}.gif"] = content
            images.append((caption, "gif", content))
    summary = _jsonable({**result.summary(), "version": __version__})
    files["summary.json"] = (json.dumps(summary, indent=2, allow_nan=False) + "\n").encode()
    settings = {**summary.get("settings", {}), "seed": summary.get("seed")}
    files["report.html"] = page(result, images, settings).encode()
    kept = _edited_proposals(out) if "next.csv" in files else {}
    return write_files(out, {**kept, **files}, inputs)


def _edited_proposals(out: Path) -> dict[str, bytes]:
    """A copy of next.csv if it changed after the run that wrote it: people type their results there."""
    proposals, summary = out / "next.csv", out / "summary.json"
    with suppress(OSError):
        changed = proposals.stat().st_mtime
        if not summary.exists() or changed > summary.stat().st_mtime + 1:
            return {
                f"next-edited-{datetime.fromtimestamp(changed):%Y%m%d-%H%M%S}.csv": proposals.read_bytes()
            }
    return {}


def csv_bytes(table: pd.DataFrame) -> bytes:
    """A CSV file in which a spreadsheet reads text as text, never as a formula."""

    def quoted(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    safe = table.rename(columns=quoted)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        if any(quoted(cell) is not cell for cell in safe[name].unique()):
            safe[name] = safe[name].map(quoted)
    text = safe.to_csv(index=False, lineterminator="\n")
    # Excel needs the byte-order mark to show °C and Greek letters.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def write_files(out: Path, files: dict[str, bytes], inputs: Iterable[Any] = ()) -> list[Path]:
    """Write every file in full beside its place, and only then move them all in."""
    targets = [out / name for name in files]
    sources = [
        source for source in inputs if isinstance(source, str | os.PathLike) and os.path.exists(source)
    ]
    for target in targets:
        if target.is_dir():
            raise InputError(f"{target} is a folder, where a result belongs. Choose another --out.")
        if target.exists() and any(target.samefile(source) for source in sources):
            raise InputError(f"{target} is an input, and a result would replace it. Choose another --out.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=out) as stage:
            for name, content in files.items():
                Path(stage, name).write_bytes(content)
            with _uninterrupted():
                for target in targets:
                    Path(stage, target.name).replace(target)
    except OSError as fault:
        raise InputError(f"{out} cannot be written: {fault.strerror}. Choose another --out.") from None
    return targets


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


def _jsonable(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(name): _jsonable(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)
