"""The same tasks on a Dask cluster, through joblib."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from joblib import parallel_config

from harness.errors import InputError, RunError
from harness.fingerprint import code_census, modules_of
from harness.search.data import Data
from harness.search.workers import Results, Task, run_tasks

_PATIENCE_SECONDS = 5


class ClusterWorkers:
    local_threads = 1

    def __init__(self, data: Data) -> None:
        self._data = data

    def map(self, tasks: Sequence[Task]) -> Results:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        try:
            yield from run_tasks(self._data, tasks, -1)
        except (KilledWorker, FutureCancelledError, OSError) as error:
            raise RunError(
                f"The cluster lost its workers or its scheduler ({type(error).__name__}). "
                "Start them again, with more memory if that ran out; the same command resumes."
            ) from error


@contextlib.contextmanager
def cluster_workers(address: str, data: Data, code: Any) -> Iterator[ClusterWorkers]:
    """Workers that hold the data and are known to run the same `code` as this process."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(f"cluster={address} needs Dask: pip install 'dask[distributed]'") from None
    try:
        client = Client(address, timeout=_PATIENCE_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cluster={address} cannot be reached ({error}). Start `dask scheduler` there, "
            "and give the address that it prints."
        ) from None
    with client:
        # What a script or a notebook defines travels by value.
        _check_cluster(client, address, sorted(modules_of(code) - {"__main__"}))
        with parallel_config(backend="dask", client=client, scatter=[data]):
            yield ClusterWorkers(data)


def _check_cluster(client: Any, address: str, modules: list[str]) -> None:
    """joblib hangs without a word where a task's module is missing, so ask every process first."""
    try:
        client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
    except TimeoutError:
        raise InputError(
            f"cluster={address} has no workers. Start `dask worker {address}`."
        ) from None

    # A local function travels by value, so it runs even where this package is missing.
    def census() -> dict[str, str]:
        try:
            from harness.fingerprint import code_census

            return code_census(modules)
        except ImportError as error:
            return {"error": f"it lacks {error.name}"}

    ours, everyone = code_census(modules), {"the scheduler": client.run_on_scheduler(census)}
    for where, theirs in (everyone | client.run(census)).items():
        differing = [name for name in ours if theirs.get(name) != ours[name]]
        if differing:
            problem = theirs.get("error", f"it runs another version of {', '.join(differing)}")
            raise InputError(
                f"cluster={address}: {where} cannot run this job: {problem}. Start the scheduler "
                "and every worker anew, in an environment like this one, with your modules on "
                "PYTHONPATH."
            )
