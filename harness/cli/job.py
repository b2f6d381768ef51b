"""One Hydra job from config to run folder, and what the jobs of one command share."""

import contextlib
import shlex
import time
import traceback
import warnings
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from harness.cli.failures import EXPECTED, explain
from harness.cli.overrides import as_typed
from harness.cli.progress import ProgressDisplay
from harness.cli.summary import show_run
from harness.cli.terminal import complain
from harness.config.experiment import check_config, dataset_spec, subset_search
from harness.data.dataset import Dataset, DatasetSpec, load_dataset
from harness.errors import InputError
from harness.runs import layout
from harness.runs.reading import find_runs, read_run
from harness.runs.writing import Provenance, begin_run, write_failure, write_run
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


SESSION = Session()


def run_job(composed: DictConfig) -> None:
    """A failure is recorded in the job's folder, and never stops the other jobs of a sweep."""
    hydra = HydraConfig.get()
    folder, is_sweep = Path(hydra.runtime.output_dir), hydra.mode == RunMode.MULTIRUN
    overrides = [each for each in OmegaConf.to_container(hydra.overrides.task) or () if each]
    command = shlex.join(["python", "-m", "harness", *map(as_typed, map(str, overrides))])
    if is_sweep:
        command += " hydra.mode=RUN" * any(
            str(each).startswith("experiment=") for each in overrides
        )
        SESSION.display.job(hydra.job.num)
    provenance = Provenance(command, _choices(hydra), {}, "")
    try:
        config = _resolved(composed, hydra)
        provenance = Provenance(command, provenance.choices, config, OmegaConf.to_yaml(composed))
        begin_run(folder, provenance)
        typed_keys = [str(each).partition("=")[0].lstrip("+") for each in overrides]
        _search(folder, provenance, typed_keys, Path(hydra.runtime.cwd))
    except Exception as error:
        message, SESSION.status = explain(error)
        with contextlib.suppress(OSError, InputError):
            write_failure(folder, provenance, message, SESSION.status)
        if not is_sweep:
            SESSION.display.stop()
            complain(message if isinstance(error, EXPECTED) else traceback.format_exc())
        return
    except KeyboardInterrupt:
        SESSION.display.stop()
        raise
    if not is_sweep:
        _present(folder, config["report"])


def _resolved(composed: DictConfig, hydra: Any) -> dict[str, Any]:
    try:
        config: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{cause}. Give it on the command line, as {error.full_key}=...") from None
    check_config(config)
    if isinstance(config["dataset"].get("path"), str):
        path = Path(config["dataset"]["path"]).expanduser()
        config["dataset"]["path"] = str(hydra.runtime.cwd / path)
    # One level of parallelism at a time: this launcher already runs a job on each core.
    if (
        hydra.mode == RunMode.MULTIRUN
        and "joblib" in hydra.launcher._target_
        and config["n_jobs"] == -1
    ):
        config["n_jobs"] = 1
    return config


def _choices(hydra: Any) -> dict[str, str]:
    choices = {key.rpartition("@")[2]: name for key, name in hydra.runtime.choices.items()}
    return {key: name for key, name in choices.items() if name and not key.startswith("hydra")}


def _search(folder: Path, provenance: Provenance, typed_keys: list[str], home: Path) -> None:
    config = provenance.config
    dataset = SESSION.dataset(dataset_spec(config))
    search = subset_search(config, dataset, typed_keys, SESSION.cache(config, home))
    started = time.perf_counter()
    # The same library warning would otherwise come once for every fold and candidate.
    with warnings.catch_warnings(record=True) as caught:
        search.fit(
            dataset.X, dataset.y, dataset.groups, dataset.time, dataset.copies, SESSION.display
        )
    search.findings_.note_library_warnings([str(each.message) for each in caught])
    write_run(folder, dataset, search.findings_, provenance, time.perf_counter() - started)


def _present(folder: Path, with_report: bool) -> None:
    run = read_run(folder)
    if with_report:
        SESSION.display.progress("Drawing", 0, 1)
        try:
            from harness.report.run_page import write_run_page

            write_run_page(run)
        except Exception as error:
            complain(
                f"The run is saved, but its report could not be drawn. {explain(error)[0]}",
                "warning",
            )
    SESSION.display.stop()
    show_run(run)
