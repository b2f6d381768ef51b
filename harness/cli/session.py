"""What the jobs of one command share: the data, the cache, the display and the exit status."""

import functools
from pathlib import Path
from typing import Any

from harness.cli.progress import ProgressDisplay
from harness.data.dataset import Dataset, DatasetSpec, load_dataset
from harness.runs import layout
from harness.runs.reading import find_runs
from harness.search.cache import Cache, DiskCache, MemoryCache


class Session:
    def __init__(self) -> None:
        self.display = ProgressDisplay()
        self.status = 0
        self._dataset: tuple[str, Dataset] | None = None
        self._memory = MemoryCache()
        self._disk: DiskCache | None = None
        self._sweep: Path | None = None
        self._earlier: dict[Path, int] = {}

    def dataset(self, spec: DatasetSpec) -> Dataset:
        if self._dataset is None or self._dataset[0] != repr(spec):
            self._dataset = None
            self.display.progress("Reading", 0, 1)
            self._dataset = repr(spec), load_dataset(spec)
        return self._dataset[1]

    def cache(self, config: dict[str, Any], home: Path) -> Cache:
        if not config["cache"]:
            return self._memory
        self._disk = self._disk or DiskCache(home / "outputs" / ".cache", config["cache_gb"] * 1e9)
        return self._disk

    def begin_sweep(self, folder: Path) -> None:
        """Note the runs that the folder holds already: they are no part of this sweep."""
        self._sweep, self._earlier = folder, _stamps(folder)

    def finish(self) -> int:
        self.display.stop()
        if self._disk:
            self._disk.trim()
        if self._sweep is None:
            return self.status
        from harness.cli.sweep import conclude_sweep

        stamps = _stamps(self._sweep)
        jobs = [job for job, stamp in stamps.items() if stamp != self._earlier.get(job)]
        return conclude_sweep(self._sweep, jobs) or self.status


def _stamps(folder: Path) -> dict[Path, int]:
    results = {job: job / layout.RESULT for job in find_runs([folder] if folder.is_dir() else [])}
    return {job: file.stat().st_mtime_ns if file.exists() else 0 for job, file in results.items()}


@functools.cache
def session() -> Session:
    """The one session of this command, or of this worker of a launcher."""
    return Session()
