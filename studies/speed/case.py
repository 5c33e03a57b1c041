"""What a benchmark compares."""

import pkgutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

JAXPHASE = (sys.executable, "-m", "jaxphase")


@dataclass(frozen=True, kw_only=True)
class Side:
    """One contender. It is skipped unless each of `needs`, a module name or a test, is at hand.

    It runs once for each BLAS and OpenMP thread count in `threads`, and the fastest counts. Its times are
    multiplied by `scale` where it does only a sample of the work; `note` then says so.
    """

    name: str = "jaxphase"
    needs: Sequence[str | Callable[[], bool]] = ()
    threads: Sequence[int] = (1,)
    scale: float = 1.0
    repeats: int = 3  # warm runs, of which the median counts; with 0 the only run counts as both
    note: str = ""

    def available(self) -> bool:
        return all(find_spec(need) if isinstance(need, str) else need() for need in self.needs)


@dataclass(frozen=True, kw_only=True)
class Python(Side):
    """A call in a fresh process. `setup()` is not timed, and returns the function that is.

    Cold is the first call, with nothing compiled. `score(answer)` gives the answer's quality, untimed.
    """

    setup: Callable[[], Callable[[], Any]]
    score: Callable[[Any], float] | None = None


@dataclass(frozen=True, kw_only=True)
class Command(Side):
    """A whole process. `prepare(folder, run)` is not timed: it writes inputs and returns the arguments.

    Run 0 is cold, with an empty cache. Every run starts in `folder`, and `score(folder)` follows the last.
    """

    prepare: Callable[[Path, int], Sequence[Any]]
    score: Callable[[Path], float] | None = None
    repeats: int = 1


@dataclass(frozen=True)
class Case:
    """One piece of work at one size, with the speed-ups over its peers that are aimed at."""

    name: str
    ours: Side
    peers: Sequence[Side] = ()
    size: str = "usual"
    quality: str = ""  # what the sides' scores measure
    target: float | None = None
    cold_target: float | None = None

    @property
    def sides(self) -> list[Side]:
        return [self.ours, *self.peers]


def areas() -> list[str]:
    """The modules of this package that might hold cases."""
    found = pkgutil.iter_modules([str(Path(__file__).parent)])
    return [module.name for module in found if module.name not in ("__main__", "case", "run", "stopwatch")]


def cases_of(area: str, quick: bool) -> Iterator[Case]:
    yield from getattr(import_module(f"studies.speed.{area}"), "cases", lambda quick: ())(quick)
