"""The output folder: nothing that the user typed is lost, and nothing of ours goes stale.

summary.json lists the `files` that runs have written there, each with its digest and its run's kind.
"""

import hashlib
import io
import json
import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from jaxphase.errors import InputError
from jaxphase.report.files import csv_bytes, in_use, write_files

SUMMARY = "summary.json"
# Format 1 listed no files. By a key that only one kind of summary has: that kind, its tables and its figures.
_FORMAT_1 = {
    "inferred_fields": ("Phase map", "map next boundaries proposals", "map uncertainty database"),
    "stray_rows": ("Property boundaries", "fit next", "boundary"),
    "labels_to_macro_f1": ("Simulated campaign", "curve", "curve map truth campaign"),
    "recomputed": ("Calculated phase diagram", "grid", "grid"),
    "percentile": ("Regions from chemical potentials", "regions", "regions union channel-?"),
    "boundary": ("jaxphase demo", "map next boundaries fit boundary-next", "map uncertainty boundary"),
}


def write_run(
    out: Path, kind: str, files: dict[str, bytes], summary: dict[str, Any], inputs: Iterable[Any] = ()
) -> list[Path]:
    """Write a run's `files` and its summary. Returns their paths, and those of edited files that were kept.

    A file that differs from what we wrote is kept as NAME-edited-DATE. What an earlier run of this `kind`
    wrote, and this one does not, is removed; the files of other commands stay.
    """
    earlier = _manifest(out)
    stale = [name for name, entry in earlier.items() if entry["kind"] == kind and name not in files]
    changes: dict[str, bytes | None] = {}
    for name in [*files, *stale, *[SUMMARY] * (not earlier)]:
        content = _content(out / name)
        if (
            content is not None
            and content != files.get(name)
            and _digest(content) != earlier.get(name, {}).get("sha256")
        ):
            changes[str(Path(name).with_name(_spare_name(out / name)))] = content
    listed = {
        name: entry for name, entry in earlier.items() if name not in stale and os.path.exists(out / name)
    }
    listed |= {name: {"sha256": _digest(content), "kind": kind} for name, content in files.items()}
    text = (
        json.dumps(summary | {"format": 2, "files": dict(sorted(listed.items()))}, indent=2, allow_nan=False)
        + "\n"
    )
    return write_files(out, changes | files | dict.fromkeys(stale) | {SUMMARY: text.encode()}, inputs)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if os.path.isfile(path) else None
    except OSError:
        raise in_use(path) from None


def _spare_name(path: Path) -> str:
    stem = f"{path.stem}-edited-{datetime.now():%Y%m%d-%H%M%S}"
    names = (f"{stem}{f'-{n}' * bool(n)}{path.suffix}" for n in range(10**6))
    return next(name for name in names if not path.with_name(name).exists())


def _manifest(out: Path) -> dict[str, dict[str, str]]:
    """What earlier runs wrote into `out`; nothing, if its summary is absent or not ours."""
    try:
        summary = json.loads(_content(out / SUMMARY) or "")
        entries = summary["files"] if "files" in summary else _format_1(out, summary)
        return {
            name: {"sha256": own["sha256"], "kind": own["kind"]}
            for name, own in entries.items()
            if name.removeprefix("espei/") == Path(name).name
        }
    except InputError:
        raise
    except ValueError, KeyError, TypeError, AttributeError, StopIteration:
        return {}


def _format_1(out: Path, summary: dict[str, Any]) -> dict[str, dict[str, str]]:
    """Its summary holds the proposals, so their files can be checked. The others count as unedited."""
    kind, tables, figures = next(
        own for key, own in _FORMAT_1.items() if key in summary and "version" in summary
    )
    proposals = {"next.csv": summary.get("map", summary).get("next")}
    if "boundary" in summary:
        proposals["boundary-next.csv"] = summary["boundary"]["next"]
    patterns = [f"{stem}.{suffix}" for stem in figures.split() for suffix in ("png", "svg", "pdf", "gif")]
    patterns += [
        "report.html",
        *(f"{stem}.csv" for stem in tables.split() if stem != "proposals" or summary["settings"]["nimo"]),
    ]
    contents = {path.name: _content(path) or b"" for pattern in patterns for path in out.glob(pattern)}
    return {
        name: {"sha256": _digest(content), "kind": kind}
        for name, content in contents.items()
        if name not in proposals or _holds(content, proposals[name])
    }


def _holds(content: bytes, rows: Any) -> bool:
    """Whether a CSV file has just these rows, to the decimals that were written."""
    try:
        found = pd.read_csv(io.BytesIO(content))
        if rows:
            pd.testing.assert_frame_equal(
                found,
                pd.read_csv(io.BytesIO(csv_bytes(pd.DataFrame(rows)))),
                check_dtype=False,
                rtol=0,
                atol=6e-7,
            )
    except ValueError, AssertionError:
        return False
    return len(found) == len(rows or ())
