"""Writing a run folder. `result.json` comes last, so its presence means that all is there."""

import json
import tempfile
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from harness.data.dataset import Dataset
from harness.data.writing import write_table
from harness.errors import InputError
from harness.fingerprint import library_versions
from harness.runs import layout
from harness.runs.layout import to_json, write_text
from harness.runs.verdict import verdict_sentence
from harness.search.findings import Findings

_HEADING = "# The config of a harness run.\n"


@dataclass(frozen=True)
class Provenance:
    """How the run was asked for."""

    command: str
    choices: dict[str, str]
    config: dict[str, Any]
    config_text: str

    def fields(self) -> dict[str, Any]:
        return {
            "command": self.command,
            "choices": self.choices,
            "config": self.config,
            "versions": library_versions(),
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        }


def begin_run(folder: Path, provenance: Provenance) -> None:
    """Mark the folder as a run. One that it holds already stays whole until this one is done."""
    _require_no_strangers(folder)
    if _status(folder) != "ok":
        (folder / layout.RESULT).unlink(missing_ok=True)
        write_text(folder / layout.CONFIG, _HEADING + provenance.config_text)


def write_failure(folder: Path, provenance: Provenance, error: str, exit_status: int) -> None:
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
    folder: Path, dataset: Dataset, findings: Findings, provenance: Provenance, seconds: float
) -> None:
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as name:
        staged = Path(name)
        write_text(staged / layout.CONFIG, _HEADING + provenance.config_text)
        write_table(_with_json_lists(findings.candidates), staged / layout.CANDIDATES)
        write_table(_with_json_lists(_features(dataset, findings)), staged / layout.FEATURES)
        write_table(_predictions(dataset, findings), staged / layout.PREDICTIONS)
        write_text(staged / layout.DETAILS, to_json(findings.details, indent=None))
        joblib.dump(_pipeline(dataset, findings), staged / layout.PIPELINE)
        if findings.trials is not None:
            write_table(findings.trials, staged / layout.TRIALS)
            _write_study(findings.study, staged / layout.STUDY)
        result = _result(dataset, findings) | {"seconds": seconds} | provenance.fields()
        write_text(staged / layout.RESULT, to_json(result))
        for file in layout.FILES:
            (folder / file).unlink(missing_ok=True)
        for file in reversed(layout.FILES):
            if (staged / file).exists():
                (staged / file).replace(folder / file)


def _status(folder: Path) -> str | None:
    try:
        result = json.loads((folder / layout.RESULT).read_bytes())
        return result["status"] if result["format"] and result["versions"] else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _require_no_strangers(folder: Path) -> None:
    """A run replaces an earlier run's files, but never someone else's of the same names."""
    present, config = (
        [name for name in layout.FILES if (folder / name).exists()],
        folder / layout.CONFIG,
    )
    was_begun = config.is_file() and config.read_bytes().startswith(_HEADING.strip().encode())
    if present and not was_begun and _status(folder) is None:
        raise InputError(
            f"{folder} holds {present[0]}, which a run would overwrite. "
            "Give hydra.run.dir a folder of its own."
        )


def _result(dataset: Dataset, findings: Findings) -> dict[str, Any]:
    target, needs = findings.rows.target, findings.pipeline["features"].needs_
    kinds = ["categorical" if dtype.kind == "O" else "numeric" for dtype in dataset.X.dtypes]
    described = {
        "name": dataset.name,
        "target": dataset.y.name,
        "task": dataset.task,
        "classes": target.classes,
        "positive": target.positive if target.n_classes == 2 else None,
        "rows": len(dataset.X),
        "unlabelled_rows": len(dataset.unlabelled),
        "features": dict(zip(dataset.X.columns.tolist(), kinds, strict=True)),
        "keep": dataset.keep,
        "excluded": dataset.excluded,
        "groups": None if dataset.groups is None else dataset.groups.name,
        "time": None if dataset.time is None else dataset.time.name,
        "hash": findings.data_key,
        "reading": dataset.reading,
        "schema": dataset.schema.only(needs).to_dict(),
    }
    result = {
        "format": layout.FORMAT,
        "status": "ok",
        "verdict": "",
        **findings.summary,
        "dataset": described,
        "decisions": [asdict(note) for note in dataset.decisions],
        "warnings": [asdict(note) for note in (*dataset.warnings, *findings.warnings)],
    }
    return result | {"verdict": verdict_sentence(result, findings.candidates)}


def _features(dataset: Dataset, findings: Findings) -> pd.DataFrame:
    """With a row, too, for each column that never became a feature."""
    excluded = pd.DataFrame(
        {"feature": list(dataset.excluded), "reason": list(dataset.excluded.values())}
    )
    excluded = excluded.assign(kind="excluded", selected=False, keep=False, share_of_folds=0.0)
    excluded["in_folds"] = [[] for _ in range(len(excluded))]
    return pd.concat([findings.features, excluded]) if len(excluded) else findings.features


def _with_json_lists(table: pd.DataFrame) -> pd.DataFrame:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    lists = {name: table[name].map(encode) for name in ("features", "in_folds") if name in table}
    return table.assign(**lists)


def _predictions(dataset: Dataset, findings: Findings) -> pd.DataFrame:
    rows = findings.rows
    columns: dict[str, np.ndarray] = {
        "row": dataset.X.index.to_numpy()[rows.row],
        "fold": rows.fold,
        "unit": rows.unit,
        "stratum": rows.stratum,
        "actual": rows.target.values,
    }
    for name, values in findings.predictions.items():
        if values.ndim == 1:
            columns[name] = values
        else:
            columns |= {f"{name}:{code}": shares for code, shares in enumerate(values.T)}
    return pd.DataFrame(columns, copy=False)


def _pipeline(dataset: Dataset, findings: Findings) -> Pipeline:
    schema = dataset.schema.only(findings.pipeline["features"].needs_)
    return Pipeline([("columns", FunctionTransformer(schema.conform)), *findings.pipeline.steps])


def _write_study(study: Any, path: Path) -> None:
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock

    backend = JournalFileBackend(str(path), JournalFileOpenLock(str(path)))
    saved = optuna.create_study(
        storage=optuna.storages.JournalStorage(backend),
        study_name="final",
        direction=study.direction,
    )
    saved.add_trials(study.trials)
