"""The reduced data of a finished run, and its model as ONNX."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from harness.data.columns import Columns
from harness.data.dataset import Dataset, DatasetSpec, Sample, load_dataset
from harness.data.notes import Note, listing
from harness.data.replacing import replacing
from harness.data.writing import write_table
from harness.errors import InputError
from harness.runs.onnx import onnx_model
from harness.runs.predict import load_pipeline
from harness.runs.reading import Run
from harness.search.data import content_key
from harness.search.inputs import inputs_of


class _NoData(InputError):
    """The run's table is not where it was."""


def export(
    run: Run, folder: Path, suffix: str, data: Path | None, with_tables: bool, with_onnx: bool
) -> tuple[list[Path], list[Note]]:
    """Write the reduced data and what else is asked for. The model needs no data."""
    models, notes = {folder / "model.onnx": onnx_model(run)} if with_onnx else {}, []
    try:
        tables = _reduced(run, data)
    except _NoData as error:
        if data or not with_onnx:
            raise
        tables, notes = {}, [Note("no_data", f"The reduced data was not written. {error}")]
    if with_tables:
        tables |= _run_tables(run)
    paths = {folder / f"{name}.{suffix}": table for name, table in tables.items() if len(table)}
    run.refuse_to_overwrite([*paths, *models], data)
    _refuse_leftovers([folder / f"{name}.{suffix}" for name in tables if not len(tables[name])])
    for path, table in paths.items():
        write_table(table, path)
    for path, contents in models.items():
        with replacing(path) as draft:
            draft.write_bytes(contents)
    return [*paths, *models], notes


def _reduced(run: Run, data: Path | None) -> dict[str, pd.DataFrame]:
    """The selected features in their own units, and the labels, for each part."""
    dataset = _dataset(run, data)
    labelled = _labels(dataset)
    if dataset.test is not None:
        parts = {
            "training": (dataset.X, labelled),
            "testing": (dataset.test.X, _labels(dataset.test)),
        }
    else:
        held_out = run.predictions()[0].row if run.result["validation"]["holdout"] else ()
        is_test = dataset.X.index.isin(held_out)
        sides = {"training": ~is_test, "testing": is_test}
        parts = {part: (dataset.X[rows], labelled[rows]) for part, rows in sides.items()}
    tables = {}
    for part, (X, labels) in parts.items():
        tables[f"{part}_features"], tables[f"{part}_labels"] = _selected(run, X), labels
    tables["no_score"] = _selected(run, dataset.unlabelled)
    return tables


def _dataset(run: Run, data: Path | None) -> Dataset:
    """The run's table, read again, with the features that it had then."""
    described, keys = run.result["dataset"], run.result["config"]["dataset"]
    used = list(described["features"])
    # Format 1 was written under other checks, and `SubsetSearch.fit` makes none.
    if run.result["format"] == 1 or not keys:
        roles = {key: described[key] for key in ("target", "task", "weights", "exposure", "event")}
        keys = (keys or roles | {"path": described["name"]}) | {"include": used}
    keys = keys | ({"path": data} if data else {})
    if keys.get("path") and not Path(keys["path"]).exists():
        raise _NoData(f"The run's data, {keys['path']}, is not there. Say where with --data FILE.")
    dataset = load_dataset(DatasetSpec(**keys))
    if set(used) <= set(dataset.X.columns):
        dataset = replace(dataset, X=dataset.X[used], unlabelled=dataset.unlabelled[used])
        inputs = inputs_of(dataset)
        if content_key(inputs.columns, inputs.target) == described["hash"]:
            return dataset
    again = f", or run again: {run.result['command']}" if run.result["command"] else "."
    raise InputError(
        f"{dataset.name} has changed since the run. Give the original with --data FILE{again}"
    )


def _labels(sample: Sample) -> pd.DataFrame:
    columns = sample.y, sample.event, sample.exposure, sample.weights
    return pd.concat([each for each in columns if each is not None], axis=1)


def _refuse_leftovers(unwritten: list[Path]) -> None:
    """Another run's testing rows, left beside these training rows, may be among them."""
    if names := [path.name for path in unwritten if path.exists()]:
        raise InputError(
            f"{unwritten[0].parent} holds {listing(names)}, which this run has no rows for and "
            "which would pass for part of its export. Delete them, or give another -o."
        )


def _selected(run: Run, frame: pd.DataFrame) -> pd.DataFrame:
    """A bundle gives its columns, and a derived feature is computed."""
    bundles = run.result["dataset"]["bundles"]
    names = [name for each in run.result["selected"] for name in bundles.get(each, [each])]
    if (derived := [name for name in names if name not in frame.columns]) and len(frame):
        step = load_pipeline(run)["features"]
        layout = step.transforms.layout_
        observed = step.transforms.observed(Columns.of(frame, step.inputs.to_numpy()))
        columns = layout.starts[pd.Index(layout.names).get_indexer(derived)]
        frame = frame.join(pd.DataFrame(observed[:, columns], frame.index, derived))
    return frame.reindex(columns=names)


def _run_tables(run: Run) -> dict[str, pd.DataFrame]:
    features = run.features.drop(columns="in_folds")
    tables = {
        "features": features.assign(replacements=features["replacements"].map(", ".join)),
        "candidates": run.candidates.assign(features=run.candidates["features"].map(", ".join)),
    }
    if "pairs" in run.details:
        tables["collinear_pairs"] = pd.DataFrame(run.details["pairs"])
    if grey := run.details.get("grey"):
        matrix = pd.DataFrame(grey["matrix"], grey["features"], grey["features"])
        tables["grey_matrix"] = matrix.reset_index(names="(reference)")
    return tables
