"""The problem that a selector faces when it is fitted by itself, as in a `Pipeline`."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array, check_consistent_length, column_or_1d, get_tags
from sklearn.utils.validation import validate_data

from harness.data.columns import Columns, mask_of
from harness.data.folds import Rows
from harness.data.prepare import Layout, Transforms
from harness.data.target import Target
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


def standalone_problem(selector: Any, X: Any, y: Any, groups: Any, time: Any) -> Problem:
    X, y = validated(selector, X, y, "csc" if get_tags(selector).input_tags.sparse else False)
    count = X.shape[0]
    target = Target(np.zeros(count)) if y is None else Target.of(y, task_of(selector))
    rows, metric = Rows.of(count, groups, time), metric_for(None, target)
    seed = selector.random_state if isinstance(selector.random_state, int) else 0
    if sparse.issparse(X):
        numbers = check_array(sparse.csc_array(X), accept_sparse=True)
        names = [f"x{at}" for at in range(X.shape[1])]
    else:
        columns = Columns.of(X, order="K")
        selector.check_columns(columns)
        numbers, names = columns.numbers, columns.names
        if columns.categorical.any() or not columns.is_complete:
            transforms = Transforms(scale=(), max_missing=1.0)
            matrix, keep = transforms.fit_transform(columns), mask_of(selector.keep, names)
            return Problem.of(
                transforms,
                matrix,
                lambda: columns,
                keep=keep,
                target=target,
                rows=rows,
                metric=metric,
                seed=seed,
            )
    layout, keep = Layout.numeric(names, numbers), mask_of(selector.keep, names)
    return Problem(
        layout,
        keep,
        target,
        rows,
        metric,
        seed,
        lambda: numbers,
        lambda: numbers,
        load_native=lambda: numbers,
        native_layout=layout,
    )


def task_of(estimator: Any) -> str:
    """An estimator's `model` says which task is meant better than the target's values do."""
    model = getattr(estimator, "model", None)
    if estimator.task != "auto" or not hasattr(model, "__sklearn_tags__"):
        return estimator.task
    by_kind = {"classifier": "classification", "regressor": "regression"}
    return by_kind.get(get_tags(model).estimator_type, "auto")
