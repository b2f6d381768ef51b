"""Using a finished run: predictions for a new file, and the reduced data."""

import warnings
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.pipeline import Pipeline

from harness.data.columns import Columns
from harness.data.dataset import DatasetSpec, load_dataset, read_for_prediction
from harness.data.notes import Note, count, listing
from harness.data.schema import Schema
from harness.data.target import Target
from harness.data.writing import write_table
from harness.errors import InputError
from harness.fingerprint import library_versions
from harness.runs import layout
from harness.runs.reading import Run
from harness.search.tasks import content_key


def predict_file(run: Run, source: Path, **reading_keys: Any) -> tuple[pd.DataFrame, list[Note]]:
    """A row for each of the file's, and what the model could not use.

    A row has the `prediction` and, for classes, their probabilities.
    """
    with run.reading(layout.RESULT):
        schema = Schema.from_dict(run.result["dataset"]["schema"])
    frame, notes = read_for_prediction(source, schema, **reading_keys)
    pipeline = load_pipeline(run)
    X, model = pipeline[:-1].transform(frame), pipeline[-1]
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
    return table, notes


def export(run: Run, folder: Path, suffix: str, data: Path | None, with_tables: bool) -> list[Path]:
    """Write the selected features in their own units, and the labels, for each part."""
    keys = run.result["config"]["dataset"] | ({"path": data} if data else {})
    if keys.get("path") and not Path(keys["path"]).exists():
        raise InputError(
            f"The run's data, {keys['path']}, is not there. Say where with --data FILE."
        )
    used = list(run.result["dataset"]["features"])
    dataset = load_dataset(DatasetSpec(**keys | {"include": used}))
    target = Target.of(dataset.y, dataset.task)
    if content_key(Columns.of(dataset.X[used]), target) != run.result["dataset"]["hash"]:
        raise InputError(
            f"{dataset.name} has changed since the run. Give the original with --data FILE, "
            f"or run again: {run.result['command']}"
        )
    held_out: Any = run.predictions()[0].row if run.result["validation"]["holdout"] else []
    is_test, tables = dataset.X.index.isin(held_out), {}
    features = _selected(run, pd.concat([dataset.X, dataset.unlabelled])[used])
    for part, rows in (
        ("training", dataset.X.index[~is_test]),
        ("testing", dataset.X.index[is_test]),
    ):
        tables[f"{part}_features"] = features.loc[rows]
        tables[f"{part}_labels"] = dataset.y.loc[rows].to_frame()
    tables["no_score"] = features.loc[dataset.unlabelled.index]
    if with_tables:
        tables |= _run_tables(run)
    paths = {folder / f"{name}.{suffix}": table for name, table in tables.items() if len(table)}
    run.refuse_to_overwrite(paths, data)
    _refuse_leftovers([folder / f"{name}.{suffix}" for name in tables if not len(tables[name])])
    for path, table in paths.items():
        write_table(table, path)
    return list(paths)


def _refuse_leftovers(unwritten: list[Path]) -> None:
    """Another run's testing rows, left beside these training rows, may be among them."""
    if names := [path.name for path in unwritten if path.exists()]:
        raise InputError(
            f"{unwritten[0].parent} holds {listing(names)}, which this run has no rows for and "
            "which would pass for part of its export. Delete them, or give another -o."
        )


def load_pipeline(run: Run) -> Pipeline:
    """Unpickles, and so runs, what the folder holds: for runs from a source that is trusted."""
    try:
        with warnings.catch_warnings(action="error", category=InconsistentVersionWarning):
            return joblib.load(run.path / layout.PIPELINE)
    except Exception as error:
        then, now = run.result.get("versions", {}), library_versions()
        changes = [
            f"{name} {then[name]}, now {now[name]}"
            for name in now
            if then.get(name, now[name]) != now[name]
        ]
        cause = (
            f"It was saved under {'; '.join(changes)}"
            if changes
            else f"{type(error).__name__}: {error}"
        )
        raise InputError(
            f"{run.path / layout.PIPELINE} cannot be loaded. {cause}. "
            f"Refit it with: {run.result['command']}"
        ) from None


def _selected(run: Run, frame: pd.DataFrame) -> pd.DataFrame:
    derived = [name for name in run.result["selected"] if name not in frame.columns]
    if derived:
        step = load_pipeline(run)["features"]
        shape = step.transforms.layout_
        observed = step.transforms.observed(Columns.of(frame, step.inputs.to_numpy()))
        columns = shape.starts[pd.Index(shape.names).get_indexer(derived)]
        frame = frame.join(pd.DataFrame(observed[:, columns], frame.index, derived))
    return frame[run.result["selected"]]


def _run_tables(run: Run) -> dict[str, pd.DataFrame]:
    tables = {
        "features": run.features.drop(columns="in_folds"),
        "candidates": run.candidates.assign(features=run.candidates["features"].map(", ".join)),
    }
    if "pairs" in run.details:
        tables["collinear_pairs"] = pd.DataFrame(run.details["pairs"])
    if grey := run.details.get("grey"):
        matrix = pd.DataFrame(grey["matrix"], grey["features"], grey["features"])
        tables["grey_matrix"] = matrix.reset_index(names="(reference)")
    return tables
