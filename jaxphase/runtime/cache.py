"""The user's cache folder, and JAX's own cache of compiled programs in it."""

import hashlib
import os
import platform
import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import platformdirs
lazy import numpy as np

# Each kind of content may fill this many bytes. The least recently used goes first.
MOST_BYTES = 250_000_000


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


def prepare_process() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
