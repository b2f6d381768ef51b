"""From a composed config to a fitted search: the path that a job and `harness.select` share."""

import shlex
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from harness.cli.overrides import as_typed
from harness.config.experiment import check_config, subset_search
from harness.data.dataset import Dataset
from harness.errors import InputError
from harness.estimator import SubsetSearch
from harness.runs.records import Provenance
from harness.search.cache import Cache
from harness.search.progress import Listener


def command_of(overrides: Sequence[str], flags: Sequence[str] = ()) -> str:
    return shlex.join(["python", "-m", "harness", *map(as_typed, overrides), *flags])


def provenance_of(
    composed: DictConfig, choices: Mapping[str, Any], command: str, home: Path
) -> Provenance:
    """With the config resolved and checked, and its paths made absolute."""
    try:
        config: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{cause}. Give it on the command line, as {error.full_key}=...") from None
    check_config(config)
    for key in ("path", "test_path"):
        if isinstance(config["dataset"].get(key), str):
            config["dataset"][key] = str(home / Path(config["dataset"][key]).expanduser())
    chosen = {key.rpartition("@")[2]: name for key, name in choices.items() if name}
    if config["dataset"].get("path"):
        chosen["dataset"] = "file"
    chosen = {key: name for key, name in chosen.items() if not key.startswith("hydra")}
    return Provenance(command, chosen, config, OmegaConf.to_yaml(composed))


def fitted_search(
    config: Mapping[str, Any],
    overrides: Sequence[str],
    dataset: Dataset,
    cache: Cache | None,
    listener: Listener,
) -> SubsetSearch:
    typed_keys = [each.partition("=")[0].lstrip("+") for each in overrides]
    search = subset_search(config, dataset, typed_keys, cache)
    # The same library warning would otherwise come once for every fold and candidate.
    with warnings.catch_warnings(record=True) as caught:
        search.fit_dataset(dataset, listener)
    search.findings_.note_library_warnings([str(each.message) for each in caught])
    return search
