"""Writing a run folder. `result.json` comes last, so its presence means that all is there."""

import filecmp
import json
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from sklearn.pipeline import Pipeline

from harness.data.replacing import replacing
from harness.data.writing import write_table
from harness.errors import InputError
from harness.runs import layout
from harness.runs.layout import to_json, write_text
from harness.runs.predictions import predictions_table
from harness.runs.records import Provenance, Source
from harness.runs.verdict import verdict_sentence
from harness.search.findings import Findings

_HEADING = "# The config of a harness run.\n"
_STAGING = ".partial-"


def begin_run(folder: Path, provenance: Provenance) -> None:
    """Mark the folder as a run. One that it holds already stays whole until this one is done."""
    _recover(folder)
    _require_no_strangers(folder)
    if _status(folder) != "ok":
        (folder / layout.RESULT).unlink(missing_ok=True)
        write_text(folder / layout.CONFIG, _HEADING + provenance.config_text)


def write_failure(folder: Path, provenance: Provenance, error: str, exit_status: int) -> None:
    _recover(folder)
    _require_no_strangers(folder)
    if _status(folder) == "ok":
        folder /= "failed"
        folder.mkdir(exist_ok=True)
    result = {
        "format": layout.FORMAT,
        "status": "failed",
        "error": error,
        "exit_status": exit_status,
    }
    write_text(folder / layout.RESULT, to_json(result | provenance.fields()))


def write_run(
    folder: Path,
    source: Source,
    findings: Findings,
    provenance: Provenance,
    pipeline: Pipeline | None,
) -> None:
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=folder) as name:
        staged = Path(name)
        write_text(staged / layout.CONFIG, _HEADING + provenance.config_text)
        write_table(_with_json_lists(findings.candidates), staged / layout.CANDIDATES)
        write_table(_with_json_lists(_features(source, findings)), staged / layout.FEATURES)
        write_table(predictions_table(findings), staged / layout.PREDICTIONS)
        write_text(staged / layout.DETAILS, to_json(findings.details, indent=None))
        if pipeline is not None:
            joblib.dump(pipeline, staged / layout.PIPELINE)
        if findings.trials is not None:
            write_table(findings.trials, staged / layout.TRIALS)
            _write_study(findings.study, staged / layout.STUDY)
        write_text(staged / layout.RESULT, to_json(_result(source, findings, provenance)))
        _install(staged, folder)


def _install(staged: Path, folder: Path) -> None:
    """Files change one at a time, so an earlier run is first copied aside, whole."""
    if _status(folder) == "ok":
        (copy := staged / layout.PREVIOUS).mkdir()
        for name in layout.FILES:
            if (folder / name).exists():
                shutil.copy2(folder / name, copy)
        copy.rename(folder / layout.PREVIOUS)
    try:
        (folder / layout.RESULT).unlink(missing_ok=True)
        for name in reversed(layout.FILES):
            if (staged / name).exists():
                (staged / name).replace(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)
    finally:
        _recover(folder)


def _recover(folder: Path) -> None:
    """Put the earlier run back, unless the one that replaces it got as far as its result."""
    previous = folder / layout.PREVIOUS
    if not previous.is_dir():
        return
    for name in () if (folder / layout.RESULT).exists() else reversed(layout.FILES):
        old, new = previous / name, folder / name
        if not old.exists():
            new.unlink(missing_ok=True)
        # A file that another program holds open was not replaced, and need not be now.
        elif not (new.exists() and filecmp.cmp(old, new, shallow=False)):
            with replacing(new) as draft:
                shutil.copy2(old, draft)
    shutil.rmtree(previous)


def _status(folder: Path) -> str | None:
    try:
        result = json.loads((folder / layout.RESULT).read_bytes())
        return result["status"] if result["format"] and result["versions"] else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _require_no_strangers(folder: Path) -> None:
    """A run replaces an earlier run's files, but never someone else's of the same names."""
    present = [name for name in layout.FILES if (folder / name).exists()]
    config = folder / layout.CONFIG
    was_begun = config.is_file() and config.read_bytes().startswith(_HEADING.strip().encode())
    if present and not was_begun and _status(folder) is None:
        raise InputError(
            f"{folder} holds {present[0]}, which a run would overwrite. "
            "Give hydra.run.dir a folder of its own."
        )


def _result(source: Source, findings: Findings, provenance: Provenance) -> dict[str, Any]:
    summary, dataset = findings.summary.as_dict(), source.described
    summary["validation"] |= {
        "entity": dataset["groups"] if summary["validation"]["scheme"] == "time" else None,
        "test_path": provenance.config["dataset"].get("test_path"),
    }
    result = {
        "format": layout.FORMAT,
        "status": "ok",
        "verdict": "",
        **summary,
        "dataset": dataset,
        "decisions": [asdict(note) for note in source.decisions],
        "warnings": [asdict(note) for note in (*source.warnings, *findings.warnings)],
        "seconds": source.seconds,
        **provenance.fields(),
    }
    return result | {"verdict": verdict_sentence(result, findings.candidates)}


def _features(source: Source, findings: Findings) -> pd.DataFrame:
    """With a row, too, for each column that never became a feature."""
    reasons = source.described["excluded"]
    excluded = pd.DataFrame({"feature": list(reasons), "reason": list(reasons.values())})
    excluded = excluded.assign(kind="excluded", selected=False, keep=False, share_of_folds=0.0)
    excluded["in_folds"] = excluded["replacements"] = [[] for _ in reasons]
    return pd.concat([findings.features, excluded]) if reasons else findings.features


def _with_json_lists(table: pd.DataFrame) -> pd.DataFrame:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    lists = table.columns.intersection(["features", "in_folds", "replacements"])
    return table.assign(**{name: table[name].map(encode) for name in lists})


def _write_study(study: Any, path: Path) -> None:
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock

    from harness.search.tuning import quiet_optuna

    backend = JournalFileBackend(str(path), JournalFileOpenLock(str(path)))
    with quiet_optuna():
        storage = optuna.storages.JournalStorage(backend)
        saved = optuna.create_study(storage=storage, study_name="final", direction=study.direction)
        saved.add_trials(study.trials)
