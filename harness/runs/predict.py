"""A finished run's predictions for a new file, and their score if the file has the target."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.pipeline import Pipeline

from harness.data.dataset import read_for_prediction, read_outcome
from harness.data.notes import Note, count, listing
from harness.data.schema import Schema
from harness.data.target import Target
from harness.errors import InputError
from harness.evidence.metrics import Metric, Tally, metric_for
from harness.fingerprint import library_versions
from harness.models.fitting import predictions_of
from harness.runs import layout
from harness.runs.reading import Run
from harness.runs.wording import format_number, typical_score

# These only hold attributes, which mean the same in every version of scikit-learn.
_PLAIN_HOLDERS = r".*unpickle estimator (Pipeline|FunctionTransformer|Ridge|Dummy\w+) "


@dataclass(frozen=True)
class Predicted:
    table: pd.DataFrame  # a row for each of the file's
    notes: list[Note]  # what the model could not use
    score: str  # a sentence, if the file has the target


def predict_file(run: Run, source: Path, **reading_keys: Any) -> Predicted:
    """Each row's `prediction`, with its classes' probabilities or its `expected_count`."""
    with run.reading(layout.RESULT):
        schema = Schema.from_dict(run.result["dataset"]["schema"])
    frame, notes = read_for_prediction(source, schema, **reading_keys)
    pipeline = load_pipeline(run)
    X, model = pipeline["features"].transform(frame), pipeline[-1]
    table = pd.DataFrame({"prediction": model.predict(X)})
    if "log_loss" in run.result["scores"]:
        names = [f"probability_{label}" for label in model.classes_]
        table = table.join(pd.DataFrame(model.predict_proba(X), columns=names))
    if far_out := pipeline["features"].far_out(frame):
        cells = listing(f"{name} ({count(rows, 'row')})" for name, rows in far_out.items())
        message = (
            f"Values far outside those of training were clipped, in {cells}. Check their units."
        )
        notes.append(Note("far_out", message, list(far_out)))
    score = ""
    try:
        outcome = _outcome(run, source, reading_keys)
        if "exposure" in outcome:
            table["expected_count"] = table["prediction"] * outcome["exposure"].to_numpy()
        if "y" in outcome and outcome["y"].notna().any():
            score = _score(run, outcome, predictions_of(model, X), table["prediction"])
    except InputError as error:
        notes.append(Note("unscored", f"The predictions are not scored: {error}"))
    return Predicted(table, notes, score)


def _outcome(run: Run, source: Path, reading_keys: dict[str, Any]) -> pd.DataFrame:
    if not (saved := run.result["dataset"]["outcome"]):
        return pd.DataFrame()
    keys = run.result["config"]["dataset"]
    return read_outcome(source, Schema.from_dict(saved), keys, **reading_keys)


def _score(run: Run, outcome: pd.DataFrame, predictions: np.ndarray, decided: pd.Series) -> str:
    dataset, outcome = run.result["dataset"], outcome.reset_index(drop=True).dropna()
    for role in ("exposure", "event"):
        if dataset[role] and role not in outcome:
            raise InputError(f"the file lacks {dataset[role]}.")
    outcome = outcome[outcome["weights"] != 0] if "weights" in outcome else outcome
    roles, y = {name: outcome[name] for name in outcome if name != "y"}, outcome["y"]
    if dataset["classes"] is None:
        target = Target.of(y, dataset["task"], **roles)
    else:
        classes = pd.Index(dataset["classes"], dtype=object)
        if ((codes := classes.get_indexer(y.astype(object))) < 0).any():
            raise InputError(f"training had no class {listing(y[codes < 0].unique())}.")
        weights = Target.of(codes, "regression", **roles).weights
        target = Target(codes, classes.to_numpy(), dataset["positive"] or 0, weights)
        predictions = np.column_stack([predictions, classes.get_indexer(decided.astype(object))])
    metric, like = _metric(run, target), typical_score(run.result)
    value = metric.score(Tally(target), predictions[outcome.index])
    sentence = (
        f"{metric.label} {format_number(value, like)} on {count(len(y), 'row')} with a target"
    )
    if dataset["weights"] and "weights" not in outcome:
        sentence += f", unweighted as the file lacks {dataset['weights']}"
    if metric.name != run.result["metric"]:
        return f"{sentence}."
    own = (format_number(run.result["score"][end], like) for end in ("value", "low", "high"))
    return "{}; the run estimated {} [{}, {}].".format(sentence, *own)


def _metric(run: Run, target: Target) -> Metric:
    """A user's own function is not in the folder, so the target's usual metric stands in."""
    try:
        return metric_for(run.result["metric"], target)
    except InputError:
        return metric_for(None, target)


def load_pipeline(run: Run) -> Pipeline:
    """Unpickles, and so runs, what the folder holds: for runs from a source that is trusted."""
    try:
        with warnings.catch_warnings(action="error", category=InconsistentVersionWarning):
            warnings.filterwarnings("ignore", _PLAIN_HOLDERS, InconsistentVersionWarning)
            return joblib.load(run.path / layout.PIPELINE)
    except Exception as error:
        then, now = run.result.get("versions", {}), library_versions()
        changes = [
            f"{name} {then[name]}, now {now[name]}"
            for name in now
            if then.get(name, now[name]) != now[name]
        ]
        cause = f"{type(error).__name__}: {error}"
        if changes:
            cause = f"It was saved under {'; '.join(changes)}"
        fix = f"Refit it with: {run.result['command']}" if run.result["command"] else "Refit it."
        raise InputError(f"{run.path / layout.PIPELINE} cannot be loaded. {cause}. {fix}") from None
