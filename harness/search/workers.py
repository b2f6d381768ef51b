"""Where tasks run. Every task computes on one thread, so the result is the same anywhere."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from joblib import Parallel, delayed, effective_n_jobs

from harness.search.data import Data

Task = tuple[Callable[..., Any], tuple[Any, ...]]  # called with the data, then these arguments
Results = Iterator[tuple[int, Any]]


class Workers(Protocol):
    local_threads: int

    def map(self, tasks: Sequence[Task]) -> Results:
        """Each task's position and result, as it finishes."""


def run_task(at: int, function: Callable[..., Any], data: Data, *arguments: Any) -> tuple[int, Any]:
    # OpenMP's limit belongs to the calling thread, so each task sets it.
    data.local.thread_pools.limit(limits=1)
    return at, function(data, *arguments)


def run_tasks(data: Data, tasks: Sequence[Task], n_jobs: int) -> Results:
    """In threads, unless `joblib.parallel_config` names another backend."""
    parallel = Parallel(n_jobs, prefer="threads", return_as="generator_unordered", batch_size=1)
    return parallel(
        delayed(run_task)(at, function, data, *arguments)
        for at, (function, arguments) in enumerate(tasks)
    )


class LocalWorkers:
    """Threads start at once and share memory, and NumPy and Numba release the GIL."""

    def __init__(self, data: Data, n_jobs: int | None) -> None:
        self._data, self.local_threads = data, effective_n_jobs(n_jobs)

    def map(self, tasks: Sequence[Task]) -> Results:
        return run_tasks(self._data, tasks, min(self.local_threads, len(tasks)))
