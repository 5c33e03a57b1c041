"""The user's cache folder, and JAX's own cache of compiled programs in it."""

import atexit
import os
import platform
import warnings
import zlib
from contextlib import suppress
from pathlib import Path

import platformdirs

MOST_BYTES = 100_000_000
_OURS = ("programs-*/*-cache", "equilibria-*.npz")


def cache_folder() -> Path | None:
    """The user's private cache folder (`JAXPHASE_CACHE` moves it), or None if there can be none.

    Whoever can write compiled programs there can run code as this user, so it must be the user's own.
    """
    folder = Path(os.environ.get("JAXPHASE_CACHE") or platformdirs.user_cache_path("jaxphase"))
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.name == "posix":
            status = folder.stat()
            if status.st_uid != os.getuid() or status.st_mode & 0o022:
                return None
            folder.chmod(0o700)
    except OSError:
        return None
    return folder


def prune(folder: Path) -> None:
    """Delete the oldest of our files, until the rest fit in `MOST_BYTES`."""
    # Another process may be pruning too, and a cache that cannot be kept only costs time.
    with suppress(OSError):
        files = sorted(
            (path for own in _OURS for path in folder.glob(own)), key=lambda path: -path.stat().st_mtime
        )
        kept = 0
        for path in files:
            if (kept := kept + path.stat().st_size) > MOST_BYTES:
                _discard(path)


def prepare_process() -> None:
    """Keep compiled programs between runs, and BLAS on one thread. Call it before importing JAX."""
    # Threads cost more than they give on matrices of this size.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if "JAX_COMPILATION_CACHE_DIR" in os.environ or not (folder := cache_folder()):
        return
    programs = folder / f"programs-{_processor():08x}"
    # JAX neither checks an entry nor replaces a damaged one, so each has a checksum beside it.
    for entry in programs.glob("*-cache"):
        with suppress(OSError):
            if not (_seal(entry).exists() and _seal(entry).read_bytes() == _checksum(entry)):
                _discard(entry)
    atexit.register(_seal_all, programs)
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(programs)
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


def _processor() -> int:
    """A number for this kind of CPU. On a cluster, one home folder serves several."""
    about = [platform.machine(), os.environ.get("PROCESSOR_IDENTIFIER", "")]
    with suppress(OSError), open("/proc/cpuinfo") as lines:
        about += sorted(
            {line for line in lines if line.startswith(("model name", "flags", "Features", "CPU part"))}
        )
    return zlib.crc32("".join(about).encode())


def _seal(entry: Path) -> Path:
    return entry.with_name(f"{entry.name}.crc")


def _checksum(entry: Path) -> bytes:
    return b"%08x" % zlib.crc32(entry.read_bytes())


def _discard(entry: Path) -> None:
    entry.unlink(missing_ok=True)
    _seal(entry).unlink(missing_ok=True)


def _seal_all(programs: Path) -> None:
    for entry in programs.glob("*-cache"):
        with suppress(OSError):
            if not _seal(entry).exists():
                _seal(entry).write_bytes(_checksum(entry))
    prune(programs.parent)
