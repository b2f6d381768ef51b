"""One Hydra job from config to run folder."""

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

from harness.cli.failures import EXPECTED, drawing_may_fail, explain
from harness.cli.overrides import as_typed
from harness.cli.session import session
from harness.cli.summary import show_run
from harness.cli.terminal import complain
from harness.config.experiment import check_config, dataset_spec, subset_search
from harness.errors import InputError
from harness.runs.reading import read_run
from harness.runs.writing import Provenance, begin_run, write_failure, write_run


def run_job(composed: DictConfig) -> None:
    """A failure is recorded in the job's folder, and never stops the other jobs of a sweep."""
    hydra = HydraConfig.get()
    folder, is_sweep = Path(hydra.runtime.output_dir), hydra.mode == RunMode.MULTIRUN
    overrides = [str(each) for each in OmegaConf.to_container(hydra.overrides.task) or ()]
    typed_keys = [each.partition("=")[0].lstrip("+") for each in overrides]
    if is_sweep:
        session().display.job(hydra.job.num)
        # An experiment can make itself a sweep, and the command is for this one job.
        overrides += ["hydra.mode=RUN"] * ("experiment" in typed_keys)
    command = shlex.join(["python", "-m", "harness", *map(as_typed, overrides)])
    provenance = Provenance(command, {}, {}, "")
    try:
        config = _resolved(composed, hydra)
        provenance = Provenance(
            command, _choices(hydra, config), config, OmegaConf.to_yaml(composed)
        )
        begin_run(folder, provenance)
        _search(folder, provenance, typed_keys, Path(hydra.runtime.cwd))
    except Exception as error:
        message, session().status = explain(error)
        with contextlib.suppress(OSError, InputError):
            write_failure(folder, provenance, message, session().status)
        if not is_sweep:
            session().display.stop()
            complain(message if isinstance(error, EXPECTED) else traceback.format_exc())
        return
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


def _choices(hydra: Any, config: dict[str, Any]) -> dict[str, str]:
    choices = {key.rpartition("@")[2]: name for key, name in hydra.runtime.choices.items()}
    if config["dataset"].get("path"):
        choices["dataset"] = "file"
    return {key: name for key, name in choices.items() if name and not key.startswith("hydra")}


def _search(folder: Path, provenance: Provenance, typed_keys: list[str], home: Path) -> None:
    config = provenance.config
    dataset = session().dataset(dataset_spec(config))
    search = subset_search(config, dataset, typed_keys, session().cache(config, home))
    started = time.perf_counter()
    # The same library warning would otherwise come once for every fold and candidate.
    with warnings.catch_warnings(record=True) as caught:
        search.fit(
            dataset.X, dataset.y, dataset.groups, dataset.time, dataset.copies, session().display
        )
    search.findings_.note_library_warnings([str(each.message) for each in caught])
    write_run(folder, dataset, search.findings_, provenance, time.perf_counter() - started)


def _present(folder: Path, with_report: bool) -> None:
    run = read_run(folder)
    if with_report:
        session().display.progress("Drawing", 0, 1)
        with drawing_may_fail():
            from harness.report.run_page import write_run_page

            write_run_page(run)
    session().display.stop()
    show_run(run)
