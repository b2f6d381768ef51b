"""The arguments of `SubsetSearch.fit` as the `Dataset` that a file would give."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array, column_or_1d

from harness.data.checks.times import times_of
from harness.data.columns import is_large_sparse
from harness.data.dataset import Dataset, Sample, type_table, typed_times
from harness.data.names import match_columns
from harness.data.schema import Schema
from harness.errors import InputError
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
    return sparse.csr_array(X, dtype=float) if is_large_sparse(X) else X.toarray()


def dataset_of(X: Any, y: Any, task: str, roles: Mapping[str, Any], test: Any) -> Dataset:
    """`roles` are by the names that `fit` gives them."""
    if y is None:
        raise InputError("SubsetSearch requires y to be passed, but the target y is None.")
    if sparse.issparse(X):
        schema = type_table(np.zeros((2, X.shape[1])))[1]
    else:
        X, schema = type_table(X)
    train = _sample(X, y, roles)
    if excluded := _outcome_columns(train):
        train = replace(train, X=X.drop(columns=list(excluded)))
    return Dataset(
        **vars(train),
        task=task,
        schema=schema,
        excluded=excluded,
        copies=duplicates_of(train),
        test=None if test is None else _test_sample(test, schema, sparse.issparse(X)),
        spellings={name: known.source for name, known in schema.columns.items() if known.source},
    )


def _outcome_columns(sample: Sample) -> dict[str, str]:
    """The columns of X that are the event or the exposure itself, which are never features."""
    found: dict[str, str] = {}
    for role, values in (("event", sample.event), ("exposure", sample.exposure)):
        if values is not None and not sparse.issparse(sample.X):
            numbers = sample.X.select_dtypes(float)
            is_same = (numbers.to_numpy() == values.to_numpy()[:, None]).all(axis=0)
            found |= dict.fromkeys(numbers.columns[is_same], f"the {role}")
    return found


def with_named_columns(dataset: Dataset, options: Options, labels: Sequence[Any]) -> Dataset:
    """With the `keep`, `bundles` and `current` of the search, and any selector's own `keep`."""
    names = list(dataset.schema.columns)

    own = options.selector.keep if isinstance(options.selector, Selector) else None
    keep = [
        *dataset.keep,
        *(n for each in (options.keep, own) for n in _named("keep", each, labels, names)),
    ]
    bundles = {
        str(name): _named(f"bundles.{name}", members, labels, names)
        for name, members in (options.bundles or {}).items()
    }
    return replace(
        dataset,
        keep=list(dict.fromkeys(keep)),
        bundles=dataset.bundles | bundles,
        current=_named("current", options.current, labels, names) or dataset.current,
    )


def _named(key: str, wanted: Any, labels: Sequence[Any], names: list[str]) -> list[str]:
    """Columns by their label, their position, or a pattern such as "gps_*"."""
    if wanted is None:
        return []

    def name_of(item: Any) -> str:
        if item in labels:
            return names[labels.index(item)]
        is_position = isinstance(item, int | np.integer) and 0 <= item < len(names)
        return names[item] if is_position else str(item)

    given = [name_of(item) for item in ([wanted] if np.ndim(wanted) == 0 else wanted)]
    return [
        n
        for name in given
        for n in ([name] if name in names else match_columns(key, [name], names))
    ]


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
    series: dict[str, pd.Series] = {}
    for key, each in given.items():
        values, name = np.asarray(each), getattr(each, "name", None) or key
        if values.shape != X.shape[:1]:
            raise InputError(
                f"Found inconsistent numbers of samples: {key} has shape {values.shape} for "
                f"{X.shape[0]} rows. Give one value for each row."
            )
        if key == "time":
            values = times_of(typed_times(each).to_frame(key), key, ())[0].to_numpy()
        series[_ROLES.get(key, key)] = pd.Series(values, name=name).infer_objects()
    return Sample(X=X, **series)
