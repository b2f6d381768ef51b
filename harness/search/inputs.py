"""A typed table and its roles as the arrays of a search."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from harness.data.checks.duplicates import find_duplicates
from harness.data.columns import Columns
from harness.data.dataset import Dataset, Sample
from harness.data.folds import Rows
from harness.data.notes import listing
from harness.data.target import Target
from harness.errors import InputError

_PER_ROW = ("y", "weights", "exposure", "event", "groups", "time")


@dataclass(frozen=True)
class Inputs:
    """The rows that count, and after them those of a test file."""

    columns: Columns
    target: Target
    rows: Rows  # without the test file's
    all_rows: Rows
    counted: np.ndarray  # where each training row is in the table: those of zero weight are gone
    index: np.ndarray  # each row's place in its file

    @property
    def n_test(self) -> int:
        return len(self.index) - len(self.counted)


def inputs_of(dataset: Dataset, positive: Any = None) -> Inputs:
    """Nothing about the training rows depends on the test file."""
    target = training_target(dataset, positive)
    train, counted = _counted(dataset)
    duplicates = dataset.copies if train is dataset else duplicates_of(train)
    rows, index = Rows.of(len(counted), train.groups, train.time, duplicates), train.y.index
    if dataset.test is None:
        return Inputs(Columns.of(train.X), target, rows, rows, counted, index.to_numpy())
    test, _ = _counted(dataset.test)
    if sparse.issparse(train.X):
        columns = Columns.of(sparse.vstack([train.X, sparse.csr_array(test.X)]))
    else:
        kinds = Columns.of(train.X.iloc[:1]).categorical
        columns = Columns.of(pd.concat([train.X, test.X[train.X.columns]]), kinds)
    index = np.concatenate([index, test.y.index])
    return Inputs(columns, _joined(target, test), rows, _all_rows(train, test), counted, index)


def training_target(dataset: Dataset, positive: Any = None) -> Target:
    rows = slice(None) if dataset.weights is None else (dataset.weights != 0).to_numpy()
    given = {name: getattr(dataset, name) for name in ("weights", "exposure", "event")}
    roles = {name: each[rows] for name, each in given.items() if each is not None}
    if not len(dataset.y[rows]):
        raise InputError("Every weight is zero. Give some rows a weight above zero.")
    target = Target.of(dataset.y[rows], dataset.task, positive, **roles)
    if np.ptp(target.values) == 0:
        raise InputError("The target is constant (one class), so there is nothing to predict.")
    return target


def duplicates_of(sample: Sample) -> np.ndarray | None:
    X = sample.X
    if sparse.issparse(X):
        # Equal rows have equal sums under any weights, and other rows next to never.
        X = pd.DataFrame(X @ np.random.default_rng(0).random((X.shape[1], 2))).add_prefix("x")
    return find_duplicates(X, sample.y, sample.groups, sample.time)


def _counted(sample: Sample) -> tuple[Sample, np.ndarray]:
    """Without the rows of zero weight."""
    if sample.weights is None or (sample.weights != 0).all():
        return sample, np.arange(len(sample.y))
    rows = np.flatnonzero(sample.weights != 0)
    given = {name: each for name in _PER_ROW if (each := getattr(sample, name)) is not None}
    X = sample.X[rows] if sparse.issparse(sample.X) else sample.X.iloc[rows]
    return replace(sample, X=X, **{name: each.iloc[rows] for name, each in given.items()}), rows


def _joined(target: Target, test: Sample) -> Target:
    y = test.y.to_numpy()
    if target.classes is not None:
        y = pd.Index(target.classes.astype(object)).get_indexer(y.astype(object))
        if (y < 0).any():
            raise InputError(
                f"The test rows have classes that training lacks: {listing(test.y[y < 0].unique())}"
                ". Leave out those rows, or add such rows to the training table."
            )
    for role in ("exposure", "event"):
        if (getattr(target, role, None) is None) != (getattr(test, role) is None):
            raise InputError(
                f"Give {role} for both the training and the test rows, or for neither."
            )
    held = Target.of(
        y, "regression", weights=test.weights, exposure=test.exposure, event=test.event
    )
    joined: dict[str, Any] = {
        "values": np.append(target.values, held.values.astype(target.values.dtype))
    }
    if target.weights is not None or held.weights is not None:
        joined["weights"] = np.append(target.row_weights, held.row_weights)
    for role in ("exposure", "event"):
        if getattr(target, role, None) is not None:
            joined[role] = np.append(getattr(target, role), getattr(held, role))
    return replace(target, **joined)


def _all_rows(train: Sample, test: Sample) -> Rows:
    """For resampling the test rows, and for forecasting them if they come after training's."""
    count, groups, time = len(train.y), None, None
    if train.groups is not None and test.groups is not None:
        groups = pd.concat([train.groups, test.groups])
    if train.time is not None and test.time is not None and train.time.dtype == test.time.dtype:
        is_later = test.time.notna().all() and test.time.min() > train.time.max()
        time = pd.concat([train.time, test.time]) if is_later else None
    elif train.time is not None and groups is None:
        # Without times of their own, the test rows are taken to follow on, at the same pace.
        periods = pd.factorize(train.time, sort=True)[0]
        later = np.arange(len(test.y)) * (periods.max() + 1) // count
        time = np.append(periods, periods.max() + 1 + later)
    duplicates = duplicates_of(test)
    if duplicates is not None:
        duplicates = np.append(np.arange(count), count + duplicates)
    return Rows.of(count + len(test.y), groups, time, duplicates)
