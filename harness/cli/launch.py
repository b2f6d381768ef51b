"""Handing a run or a sweep to Hydra, and turning its errors into ours."""

import argparse
import contextlib
import os
import re
import secrets
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.experimental.callback import Callback
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from harness.cli.overrides import for_hydra
from harness.cli.session import Session
from harness.errors import InputError, suggest

_PACKAGE = Path(__file__).parent.parent
# A wheel has the files inside the package, and a checkout beside it.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
# Not "config", so that an unrelated ./conf/config.yaml is not taken for it.
CONFIG_NAME = "harness"


class UserConfigFirst(SearchPathPlugin):
    """Hydra would rank a user's files below the built-in ones, and so ignore them silently."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for folder in ("conf", _config_dir(sys.argv[1:])):
            if folder and Path(folder).is_dir():
                search_path.prepend("user", f"file://{Path(folder).resolve()}")


class SweepWatcher(Callback):
    """Hydra swallows a callback's errors, so this one only says where the sweep goes."""

    def __init__(self, on_start: Callable[[Path], None]) -> None:
        self._on_start = on_start

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        self._on_start(Path(config.hydra.sweep.dir))


def launch(arguments: list[str]) -> int:
    config_dir = _config_dir(arguments)
    session = Session(["--config-dir", config_dir] if config_dir else [])

    def run_job(config: DictConfig) -> None:
        from harness.cli import job

        job.run_job(config, session)

    Plugins.instance().register(UserConfigFirst)
    suffix = secrets.token_hex(3)
    OmegaConf.register_new_resolver("unique", lambda: suffix, replace=True)
    # Hydra builds its callbacks from the config, so that is how the watcher gets this. Printing
    # a resolved config starts nothing, and cannot show a function.
    on_start = None if "--resolve" in arguments else lambda folder: session.begin_sweep(folder)
    OmegaConf.register_new_resolver("begin_sweep", lambda: on_start, replace=True)
    os.environ["HYDRA_FULL_ERROR"] = "1"
    if sys.version_info >= (3, 14):
        # argparse now inspects help texts, and rejects the lazy one that Hydra 1.3 gives it.
        argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined,unused-ignore]
    sys.argv[1:] = for_hydra(arguments)
    with composing(), contextlib.closing(session):
        hydra.main(str(CONF), CONFIG_NAME, version_base="1.3")(run_job)()
        return session.finish()


@contextlib.contextmanager
def composing() -> Iterator[None]:
    """Offers Hydra the main config, and turns its errors into ours."""
    main_config = OmegaConf.load(CONF / "config.yaml")
    ConfigStore.instance().store(CONFIG_NAME, main_config)
    try:
        yield
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise InputError(_explained(error, main_config)) from None


def _config_dir(arguments: list[str]) -> str | None:
    flags = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    flags.add_argument("--config-dir", "-cd")
    return flags.parse_known_args([each for each in arguments if each != "-c"])[0].config_dir


def _explained(error: Exception, main_config: Any) -> str:
    text = str(error).split("\nConfig search path")[0].strip()
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        return f"{group}={name} is unknown. {suggest(name, error.options)}"
    if isinstance(error, OverrideParseException):
        return (
            f"{error.override.lstrip('+')} cannot be read as key=value. Put a value with spaces or "
            "marks in quotes, and write a list as [a,b]."
        )
    if match := re.match(r"Could not override '\w+@(.+)'", text):
        return f"{match[1]} is not a key of this selector. Remove it, or choose another selector."
    if match := re.match(r"Could not override '([\w.]+)'", text):
        groups = [each.name for each in CONF.iterdir() if each.is_dir()]
        head, dot, rest = match[1].partition(".")
        known = [name + dot + rest for name in (*groups, *main_config) if name != "defaults"]
        if head != "hydra":
            return f"{match[1]} is an unknown key. {suggest(match[1], known)}"
    if match := re.match(r"Ambiguous value for argument '\+*([^=]+)=(.+)'", text):
        key, values = match[1], match[2]
        in_one_run = f", or write {key}=[{values}] to sweep within one" if "." in key else ""
        return f"{key}={values} has several values. Add -m to make a run of each{in_one_run}."
    return text if error.__cause__ is None else f"{text}: {error.__cause__}"
