"""The problem that a selector faces when it is fitted by itself, as in a `Pipeline`."""

from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import (
    check_array,
    check_consistent_length,
    check_random_state,
    column_or_1d,
    get_tags,
)
from sklearn.utils.validation import validate_data

from harness.data.bundles import Bundles
from harness.data.columns import Columns, in_columns
from harness.data.dataset import type_table, typed_times
from harness.data.folds import Rows
from harness.data.frames import as_frame, is_frame, labels_of
from harness.data.prepare import TransformsForOneTable
from harness.data.schema import Schema
from harness.data.target import Target
from harness.errors import InputError
from harness.evidence.metrics import metric_for
from harness.selectors.problem import Problem


def validated(estimator: Any, X: Any, y: Any, accept_sparse: Any = False) -> tuple[Any, Any]:
    """scikit-learn's input checks, letting missing cells and a DataFrame's text through."""
    validate_data(estimator, X, y, skip_check_array=True)
    if not isinstance(X, pd.DataFrame) or min(X.shape) < 2:
        options = {"ensure_all_finite": False, "ensure_min_samples": 2, "estimator": estimator}
        dtype = None if isinstance(X, pd.DataFrame) else float
        checked = check_array(X, accept_sparse=accept_sparse, dtype=dtype, **options)
        X = X if isinstance(X, pd.DataFrame) else checked
    estimator.n_features_in_ = X.shape[1]
    if y is not None:
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y)
    return X, y


class PerRow(NamedTuple):
    """What `fit` is given for each row, besides the table."""

    y: Any
    groups: Any
    time: Any
    sample_weight: Any
    exposure: Any
    event: Any


def standalone_problem(
    selector: Any, X: Any, per_row: PerRow, bundles: Bundles
) -> tuple[Problem, np.ndarray]:
    """The problem, and for each column of `X` the feature that it is part of."""
    accept_sparse = "csc" if get_tags(selector).input_tags.sparse else False
    X, y = validated(selector, with_text_labels(X), per_row.y, accept_sparse)
    if isinstance(X, pd.DataFrame):
        X, schema = type_table(X)
        bundles = _with_date_parts(bundles, schema)
    columns = Columns.of_sparse(X) if sparse.issparse(X) else Columns.of(X, order="K")
    if per_row.time is not None:
        per_row = per_row._replace(time=typed_times(per_row.time))
    if not columns.is_complete:
        columns = replace(columns, numbers=in_columns(columns.numbers))
    selector.check_columns(columns)
    columns, per_row = _without_weightless(columns, per_row._replace(y=y))
    target = _target(selector, len(columns), per_row)
    rows, seed = Rows.of(len(columns), per_row.groups, per_row.time), _seed(selector.random_state)
    # Columns stay in their own units, and a plain matrix is never copied or written to.
    transforms = TransformsForOneTable(scale=(), find_codes=not selector.reads_counts)
    known = None if y is None else target
    matrix = transforms.fit_transform(
        columns, known, not columns.is_complete, seed, rows=rows, bundles=bundles
    )
    problem = Problem.of(
        transforms,
        matrix,
        lambda rows: columns if rows is None else columns.take(rows),
        keep=np.zeros(len(transforms.layout_), bool),
        target=target,
        rows=rows,
        metric=metric_for(None, target),
        seed=seed,
    )
    feature_of = transforms.native_layout_.owner[transforms.native_places_]
    return problem.keeping(selector.keep), feature_of[: selector.n_features_in_]


def with_text_labels(X: Any) -> Any:
    """Any frame as a pandas one whose labels scikit-learn accepts as names. A matrix as it is."""
    if not is_frame(X):
        return X
    frame = as_frame(X)
    return frame.set_axis(labels_of(frame), axis=1)


def _with_date_parts(bundles: Bundles, schema: Schema) -> Bundles:
    """`transform` returns columns of the table, so a date is chosen together with its parts."""
    merged = dict(bundles)
    for name, known in schema.columns.items():
        if known.source is not None:
            owner = next((b for b, read in merged.items() if known.source in read), known.source)
            merged[owner] = [*merged.get(owner, [known.source]), name]
    return merged


def _without_weightless(columns: Columns, per_row: PerRow) -> tuple[Columns, PerRow]:
    for name, values in per_row._asdict().items():
        if values is not None and len(np.asarray(values)) != len(columns):
            raise InputError(f"{name} has {len(values)} values for {len(columns)} rows.")
    weights = np.asarray(per_row.sample_weight)
    if weights.ndim != 1 or weights.all():
        return columns, per_row
    if len(counted := np.flatnonzero(weights)) < 2:
        raise InputError("Every sample_weight, or all but one, is zero. Give two rows a weight.")
    taken = (None if each is None else np.asarray(each)[counted] for each in per_row)
    return columns.take(counted), PerRow(*taken)


def _target(selector: Any, count: int, per_row: PerRow) -> Target:
    y, _, _, weights, exposure, event = per_row
    if y is None:
        y, task = np.zeros(count), "regression"
    else:
        task = task_of(selector)
    return Target.of(y, task, weights=weights, exposure=exposure, event=event)


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def task_of(estimator: Any) -> str:
    """An estimator's `model` says which task is meant better than the target's values do."""
    model = getattr(estimator, "model", None)
    if estimator.task != "auto" or not hasattr(model, "__sklearn_tags__"):
        return estimator.task
    by_kind = {"classifier": "classification", "regressor": "regression"}
    return by_kind.get(get_tags(model).estimator_type, "auto")
