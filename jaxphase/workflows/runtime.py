"""Precision and the compilation cache. Importing this module does not import JAX."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

import platformdirs

# Where `stored` keeps compiled programs, once `prepare_process` has chosen a folder.
program_folder: Path | None = None


def float64() -> AbstractContextManager:
    """A scope for double precision. It must enclose array creation and every transform."""
    import jax

    return jax.enable_x64(True)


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
    """Keep compiled programs between runs, and BLAS on one thread. Call it before importing JAX."""
    global program_folder
    program_folder = cache_folder()
    # Threads cost more than they give on matrices of this size.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # XLA warns about versions whenever it loads a cached program.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ and program_folder:
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(program_folder)
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
