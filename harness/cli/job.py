"""One Hydra job from config to run folder."""

import contextlib
import traceback
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from harness.cli.failures import EXPECTED, drawing_may_fail, explain
from harness.cli.request import command_of, fitted_search, provenance_of
from harness.cli.session import Session
from harness.cli.summary import show_run
from harness.cli.terminal import complain
from harness.config.experiment import dataset_spec
from harness.errors import InputError
from harness.runs.reading import read_run
from harness.runs.records import Provenance
from harness.runs.writing import begin_run, write_failure


def run_job(composed: DictConfig, session: Session) -> None:
    """A failure is recorded in the job's folder, and never stops the other jobs of a sweep."""
    hydra = HydraConfig.get()
    folder, home = Path(hydra.runtime.output_dir), Path(hydra.runtime.cwd)
    overrides = [str(each) for each in OmegaConf.to_container(hydra.overrides.task) or ()]
    if is_sweep := hydra.mode == RunMode.MULTIRUN:
        session.display.job(hydra.job.num)
        # An experiment can make itself a sweep, and the command is for this one job.
        overrides += ["hydra.mode=RUN"] * bool(hydra.runtime.choices.get("experiment"))
    command = command_of(overrides, session.flags)
    provenance = Provenance(command, {}, {}, "")
    try:
        provenance = provenance_of(composed, hydra.runtime.choices, command, home)
        config = provenance.config
        # One level of parallelism at a time: this launcher already runs a job on each core.
        if is_sweep and "joblib" in hydra.launcher._target_ and config["n_jobs"] == -1:
            config["n_jobs"] = 1
        begin_run(folder, provenance)
        dataset, cache = session.dataset(dataset_spec(config)), session.cache(config, home)
        search = fitted_search(config, overrides, dataset, cache, session.display)
        search.provenance_ = provenance
        search.save(folder, report=False)
    except Exception as error:
        message, session.status = explain(error)
        with contextlib.suppress(OSError, InputError):
            write_failure(folder, provenance, message, session.status)
        if not is_sweep:
            session.display.stop()
            complain(message if isinstance(error, EXPECTED) else traceback.format_exc())
        return
    if not is_sweep:
        _present(folder, config["report"], session)


def _present(folder: Path, with_report: bool, session: Session) -> None:
    run = read_run(folder)
    if with_report:
        session.display.progress("Drawing", 0, 1)
        with drawing_may_fail():
            from harness.report.run_page import write_run_page

            write_run_page(run)
    session.display.stop()
    show_run(run)
