"""What the jobs of one command share: the data, the cache, the display and the exit status.

Printing the config starts no job, so this imports the libraries only when they are used.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.cli.progress import ProgressDisplay
from harness.runs import layout

if TYPE_CHECKING:
    from harness.data.dataset import Dataset, DatasetSpec
    from harness.search.cache import Cache, DiskCache


class Session:
    def __init__(self, flags: list[str]) -> None:
        """`flags` are those of Hydra's that a job's recorded command must repeat."""
        self.flags, self.display, self.status = flags, ProgressDisplay(), 0
        self._dataset: tuple[str, Dataset] | None = None
        self._memory: Cache | None = None
        self._disk: DiskCache | None = None
        self._sweep: Path | None = None
        self._earlier: dict[Path, int] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A job that a launcher sends to another process starts afresh there."""
        return Session, (self.flags,)

    def dataset(self, spec: "DatasetSpec") -> "Dataset":
        from harness.data.dataset import load_dataset

        if self._dataset is None or self._dataset[0] != repr(spec):
            self._dataset = None
            self.display.progress("Reading", 0, 1)
            self._dataset = repr(spec), load_dataset(spec)
        return self._dataset[1]

    def cache(self, config: dict[str, Any], home: Path) -> "Cache":
        from harness.search.cache import DiskCache, MemoryCache

        if not config["cache"]:
            self._memory = self._memory or MemoryCache()
            return self._memory
        self._disk = self._disk or DiskCache(home / "outputs" / ".cache", config["cache_gb"] * 1e9)
        return self._disk

    def begin_sweep(self, folder: Path) -> None:
        """Note the runs that the folder holds already: they are no part of this sweep."""
        self._sweep, self._earlier = folder, _stamps(folder)

    def finish(self) -> int:
        self.display.stop()
        if self._sweep is None:
            return self.status
        from harness.cli.sweep import conclude_sweep

        stamps = _stamps(self._sweep)
        jobs = [job for job, stamp in stamps.items() if stamp != self._earlier.get(job)]
        return conclude_sweep(self._sweep, jobs) or self.status

    def close(self) -> None:
        self.display.stop()
        self._dataset = self._memory = None
        if self._disk:
            self._disk.trim()


def _stamps(folder: Path) -> dict[Path, int]:
    from harness.runs.reading import find_runs

    results = {job: job / layout.RESULT for job in find_runs([folder] if folder.is_dir() else [])}
    return {job: file.stat().st_mtime_ns if file.exists() else 0 for job, file in results.items()}
