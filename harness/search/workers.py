"""Where tasks run. Every task computes on one thread, so the result is the same anywhere."""

import functools
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import ThreadpoolController

from harness.errors import RunError
from harness.search.tasks import Data

Task = tuple[Callable[..., Any], tuple[Any, ...]]  # called with the data, then these arguments
Results = Iterator[tuple[int, Any]]

_SMALL_TABLE_CELLS = 200_000
_MAX_COPIED_CELLS = 10_000_000  # each process holds folds of its own
_QUICK_TASK_SECONDS = 0.005
_REPAYS_PROCESSES_SECONDS = 6.0


@functools.cache
def thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def run_task(at: int, function: Callable[..., Any], data: Data, *arguments: Any) -> tuple[int, Any]:
    # OpenMP's limit belongs to the calling thread, so each task sets it.
    thread_pools().limit(limits=1)
    return at, function(data, *arguments)


class LocalWorkers:
    """Threads, which start at once and suit NumPy and Numba; processes, once the GIL costs more."""

    def __init__(self, data: Data, n_jobs: int | None) -> None:
        self._data, self.local_threads = data, effective_n_jobs(n_jobs)
        cells = len(data.columns) * len(data.columns.names)
        self._is_small, self._may_copy = cells < _SMALL_TABLE_CELLS, cells < _MAX_COPIED_CELLS
        self._seconds = self._cpu_seconds = 0.0
        self._uses_processes = False

    def map(self, tasks: Sequence[Task]) -> Results:
        """Each task's position and result, as it finishes."""
        left = list(enumerate(tasks))[::-1]
        while left and (self.local_threads == 1 or len(tasks) == 1 or self._is_small):
            at, (function, arguments) = left.pop()
            started = time.perf_counter()
            result = run_task(at, function, self._data, *arguments)
            self._is_small &= time.perf_counter() - started < _QUICK_TASK_SECONDS
            yield result
        if left and not self._uses_processes:
            yield from self._in_threads(left)
        if left:
            yield from self._in_processes(left[::-1])

    def _in_threads(self, left: list[tuple[int, Task]]) -> Results:
        """Takes tasks from the end of `left` until processes would do better."""

        def calls() -> Iterator[Any]:
            while left and not self._uses_processes:
                at, (function, arguments) = left.pop()
                yield delayed(run_task)(at, function, self._data, *arguments)

        options = {"return_as": "generator_unordered", "pre_dispatch": "n_jobs", "batch_size": 1}
        started, cpu_started, done = time.perf_counter(), time.process_time(), 0
        for done, result in enumerate(
            Parallel(self.local_threads, backend="threading", **options)(calls()), 1
        ):
            seconds = self._seconds + time.perf_counter() - started
            cpu_seconds = self._cpu_seconds + time.process_time() - cpu_started
            # Work that has been long is taken to go on as long again, as a tuning search does.
            ahead = max(self._seconds, (seconds - self._seconds) / done * len(left))
            is_blocked = cpu_seconds < 0.6 * min(self.local_threads, 4) * seconds
            if is_blocked and ahead > _REPAYS_PROCESSES_SECONDS and done >= self.local_threads:
                self._uses_processes = self._may_copy
            yield result
        if done >= self.local_threads:
            self._seconds, self._cpu_seconds = seconds, cpu_seconds

    def _in_processes(self, tasks: list[tuple[int, Task]]) -> Results:
        parallel = Parallel(
            self.local_threads,
            backend="loky",
            return_as="generator_unordered",
            initializer=_follow_parent,
        )
        try:
            yield from parallel(
                delayed(run_task)(at, function, self._data, *arguments)
                for at, (function, arguments) in tasks
            )
        except BrokenProcessPool as error:
            raise RunError(
                "A worker process died: it was killed, ran out of memory, or could not load the "
                "code. Run the same command again to resume, with n_jobs=1 if memory is short."
            ) from error


def _follow_parent() -> None:
    """End this worker when the process that started it is gone, however that ended."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
