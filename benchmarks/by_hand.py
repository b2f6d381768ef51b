"""The best scikit-learn script for a sweep of k: one ranking for each fold, folds in parallel.

It gives plain scores only: no references, verdicts or report.

python -m benchmarks.by_hand METHOD TABLE.parquet TARGET K,K,...
"""

import json
import sys
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import RFE, SelectKBest, f_regression, mutual_info_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def forest() -> RandomForestRegressor:
    return RandomForestRegressor(max_features=1 / 3, random_state=0)


def ranking(method: str, X: np.ndarray, y: np.ndarray, depth: int) -> Any:
    if method == "rfe":
        return np.argsort(RFE(Ridge(), n_features_to_select=1).fit(X, y).ranking_)
    if method == "forward":
        return _forward(X, y, depth)
    if method == "forest":
        return np.argsort(-forest().fit(X, y).feature_importances_)
    scores = (
        f_regression(X, y)[0]
        if method == "f_test"
        else mutual_info_regression(X, y, random_state=0)
    )
    return np.argsort(-scores)


def _forward(X: np.ndarray, y: np.ndarray, depth: int) -> list[int]:
    """SequentialFeatureSelector's own loop, which it would repeat for every k."""
    folds, order = KFold(5, shuffle=True, random_state=0), list[int]()

    def merit(column: int) -> float:
        trial = X[:, [*order, column]]
        return cross_val_score(
            Ridge(), trial, y, cv=folds, scoring="neg_mean_absolute_error"
        ).mean()

    while len(order) < depth:
        order.append(max(set(range(X.shape[1])) - set(order), key=merit))
    return order


def _fold(method: str, X: np.ndarray, y: np.ndarray, ks: list[int], train: Any, test: Any) -> Any:
    steps = [SimpleImputer(strategy="median")] * int(np.isnan(X).any())
    prepare = make_pipeline(*steps, StandardScaler())
    fitted = prepare.fit_transform(X[train])
    order, model = (
        ranking(method, fitted, y[train], max(ks)),
        forest() if method == "forest" else Ridge(),
    )
    if not len(test):
        return order
    held_out = prepare.transform(X[test])
    said = [model.fit(fitted[:, order[:k]], y[train]).predict(held_out[:, order[:k]]) for k in ks]
    return np.abs(np.array(said) - y[test]).sum(axis=1)


def sweep(method: str, X: np.ndarray, y: np.ndarray, ks: list[int], n_jobs: int) -> list[float]:
    """Each k's MAE. The last split ranks on all rows, for the subset to deliver."""
    splits = [*KFold(5, shuffle=True, random_state=0).split(X), (np.arange(len(y)), [])]
    *errors, _ = Parallel(n_jobs)(delayed(_fold)(method, X, y, ks, *split) for split in splits)
    return (np.sum(errors, axis=0) / len(y)).tolist()


def grid_search(method: str, X: np.ndarray, y: np.ndarray, ks: list[int]) -> list[float]:
    """The same sweep by GridSearchCV, with each fold's ranking cached by hand."""
    cache: dict[bytes, np.ndarray] = {}

    def merits(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        if y.tobytes() not in cache:
            cache[y.tobytes()] = -np.argsort(ranking(method, X, y, max(ks)))
        return cache[y.tobytes()]

    pipeline = make_pipeline(StandardScaler(), SelectKBest(merits), Ridge())
    folds = KFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(
        pipeline, {"selectkbest__k": ks}, cv=folds, scoring="neg_mean_absolute_error"
    )
    return (-search.fit(X, y).cv_results_["mean_test_score"]).tolist()


if __name__ == "__main__":
    name, path, target, sizes = sys.argv[1:]
    table = pd.read_parquet(path)
    labels = table.pop(target).to_numpy()
    print(json.dumps(sweep(name, table.to_numpy(), labels, json.loads(f"[{sizes}]"), -1)))
