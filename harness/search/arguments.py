"""The arguments of `SubsetSearch.fit` as the `Dataset` that a file would give."""

import fnmatch
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array, column_or_1d

from harness.data.dataset import Dataset, Sample, type_table, typed_times
from harness.data.schema import Schema
from harness.errors import InputError, suggest
from harness.search.inputs import duplicates_of
from harness.search.options import Options
from harness.selectors.base import Selector

_ROLES = {
    "sample_weight": "weights",
    "exposure": "exposure",
    "event": "event",
    "groups": "groups",
    "time": "time",
}
_MAX_DENSE_CELLS = 1 << 22


def column_labels(X: Any) -> list[Any] | None:
    """Of a pandas or polars frame or an Arrow table; None for an array."""
    if isinstance(X, pd.DataFrame):
        return X.columns.tolist()
    labels = getattr(X, "column_names", None) or getattr(X, "columns", None)
    return None if labels is None else list(labels)


def checked_table(X: Any, min_rows: int = 1) -> Any:
    """A frame as it is; anything else through scikit-learn's checks, text and blanks allowed."""
    if column_labels(X) is not None and X.shape[0] >= min_rows and X.shape[1]:
        return X
    options = {"ensure_all_finite": False, "ensure_min_samples": min_rows}
    X = check_array(X, accept_sparse="csr", dtype=None, **options)
    if not sparse.issparse(X):
        return X
    return X.toarray() if np.prod(X.shape) <= _MAX_DENSE_CELLS else sparse.csr_array(X, dtype=float)


def dataset_of(X: Any, y: Any, task: str, roles: Mapping[str, Any], test: Any) -> Dataset:
    """`roles` are by the names that `fit` gives them."""
    if y is None:
        raise InputError("SubsetSearch requires y to be passed, but the target y is None.")
    if sparse.issparse(X):
        schema = type_table(np.zeros((2, X.shape[1])))[1]
    else:
        X, schema = type_table(X)
    train = _sample(X, y, roles)
    return Dataset(
        name="table",
        **vars(train),
        task=task,
        keep=[],
        bundles={},
        current=[],
        copies=duplicates_of(train),
        unlabelled=pd.DataFrame(),
        excluded={},
        spellings={name: known.source for name, known in schema.columns.items() if known.source},
        decisions=[],
        warnings=[],
        reading={},
        schema=schema,
        outcome=Schema({}),
        test=None if test is None else _test_sample(test, schema, sparse.issparse(X)),
    )


def with_named_columns(dataset: Dataset, options: Options, labels: Sequence[Any]) -> Dataset:
    """With the `keep`, `bundles` and `current` of the search, and any selector's own `keep`."""
    names = list(dataset.schema.columns)

    kept = options.keep, options.selector.keep if isinstance(options.selector, Selector) else None
    keep = {name for each in kept for name in _named("keep", each, labels, names)}
    bundles = {
        str(name): _named(f"bundles.{name}", members, labels, names)
        for name, members in (options.bundles or {}).items()
    }
    return replace(
        dataset,
        keep=[name for name in names if name in keep or name in dataset.keep]
        if keep
        else dataset.keep,
        bundles=dataset.bundles | bundles,
        current=_named("current", options.current, labels, names) or dataset.current,
    )


def _named(key: str, wanted: Any, labels: Sequence[Any], names: list[str]) -> list[str]:
    """Columns by their label, their position, or a pattern such as "gps_*"."""
    found: list[str] = []
    for item in [] if wanted is None else [wanted] if np.ndim(wanted) == 0 else wanted:
        if item in labels:
            found.append(names[labels.index(item)])
        elif item in names:
            found.append(item)
        elif isinstance(item, int | np.integer) and 0 <= item < len(names):
            found.append(names[item])
        elif matches := [name for name in names if fnmatch.fnmatchcase(name, str(item))]:
            found += matches
        else:
            raise InputError(f"{key}={item} is no column. {suggest(item, names)}")
    return list(dict.fromkeys(found))


def _test_sample(test: Any, schema: Schema, is_sparse: bool) -> Sample:
    if isinstance(test, Sample):
        return test
    roles = test[2] if isinstance(test, tuple | list) and len(test) == 3 else {}
    is_valid = isinstance(test, tuple | list) and len(test) in (2, 3) and isinstance(roles, Mapping)
    if not is_valid or not set(roles) <= set(_ROLES):
        raise InputError(
            f"test is not valid. Give (X, y), or (X, y, a dict with any of {', '.join(_ROLES)})."
        )
    X = checked_table(test[0])
    return _sample(sparse.csr_array(X) if is_sparse else schema.conform(X), test[1], roles)


def _sample(X: Any, y: Any, roles: Mapping[str, Any]) -> Sample:
    name = getattr(y, "name", None)
    y = pd.Series(column_or_1d(y, warn=True), name=name if isinstance(name, str) else "target")
    given = {"y": y} | {key: each for key, each in roles.items() if each is not None}
    for key, each in given.items():
        if np.shape(each) != X.shape[:1]:
            raise InputError(
                f"Found inconsistent numbers of samples: {key} has shape {np.shape(each)} for "
                f"{X.shape[0]} rows. Give one value for each row."
            )
    series = dict.fromkeys(_ROLES.values())
    for key in given.keys() - {"y"}:
        values, name = given[key], getattr(given[key], "name", None)
        values = typed_times(values) if key == "time" else np.asarray(values)
        series[_ROLES[key]] = pd.Series(values).reset_index(drop=True).rename(name or key)
    return Sample(X=X, y=y.infer_objects(), **series)
