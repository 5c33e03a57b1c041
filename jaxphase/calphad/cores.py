"""Sharing tasks between this process and helpers that take seconds to start."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any

lazy import loky

# A new process must import pycalphad and compile the models, which short jobs never win back.
_WORTH_SECONDS = 4.0

_context: Any = None


def share(
    work: Callable[[Any, Any], Any], context: Any, tasks: Sequence[Any], workers: int | None = None
) -> Iterator[tuple[int, Any]]:
    """Yield `(index, work(context, task))` for every task, in any order.

    This process works from the front of the list. Once the job proves long, others join from the back.
    """
    others = (workers or loky.cpu_count()) - 1
    queue, finished = deque(range(len(tasks))), SimpleQueue[tuple[int, Any]]()
    pool, left, durations = None, len(tasks), []

    def feed(pool: Any) -> None:
        # An empty queue ends the loop, and so does the shutdown of a pool that is still starting.
        with suppress(Exception):
            pool.submit(_run, work, tasks[0]).result()
            while True:
                index = queue.pop()
                try:
                    finished.put((index, pool.submit(_run, work, tasks[index]).result()))
                except Exception:
                    finished.put((index, None))
                    raise

    try:
        while left:
            try:
                index, result = queue.popleft() if finished.empty() else None, None
            except IndexError:
                index = None
            if index is None:
                index, result = finished.get()
            start = time.perf_counter()
            # A task that failed elsewhere runs again here, where its error reaches the caller.
            yield index, work(context, tasks[index]) if result is None else result
            durations.append(time.perf_counter() - start)
            left -= 1
            typical = sum(durations[1:]) / max(len(durations) - 1, 1)
            if pool is None and others and typical * len(queue) > _WORTH_SECONDS:
                others = min(others, len(queue))
                threads = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
                pool = loky.ProcessPoolExecutor(others, initializer=_keep, initargs=(context,), env=threads)
                for _ in range(others):
                    Thread(target=feed, args=(pool,), daemon=True).start()
    finally:
        queue.clear()
        if pool is not None:
            pool.shutdown(kill_workers=True)


def _keep(context: Any) -> None:
    global _context
    _context = context


def _run(work: Callable[[Any, Any], Any], task: Any) -> Any:
    return work(_context, task)
