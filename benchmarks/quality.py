"""How good the subsets are, beside the peers', on real tables and on planted features.

Two thirds of a table choose and fit, and the rest score. A subset is judged by the better of
LightGBM and scikit-learn's linear model, so no method is judged by its own. Its share is its gain
over the baseline, as a share of those judges' gain on all columns.

python -m benchmarks.quality [planted] [selectors] [search] [--tables NAME ...]
"""

import argparse
import itertools
import time
import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import RFECV
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import balanced_accuracy_score, mean_absolute_error, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.measuring import print_header, print_row, real_data
from harness import SubsetSearch, selectors

K = 10
METHODS = {
    name: getattr(selectors, f"{title}Selector")
    for name, title in {
        "auto": "Auto",
        "boosting": "Boosting",
        "forest": "Forest",
        "permutation": "Permutation",
        "boruta": "Boruta",
        "lasso": "Lasso",
        "rfe": "RFE",
        "forward": "Forward",
        "mrmr": "MRMR",
        "f_test": "FTest",
        "mutual_info": "MutualInfo",
        "relieff": "ReliefF",
        "grey": "Grey",
        "collinear": "Collinear",
        "variance": "Variance",
        "random": "Random",
    }.items()
}
ON_REAL_TABLES = ("auto", "boosting", "forest", "lasso", "mrmr", "f_test", "random")


class Table:
    def __init__(self, path: Path) -> None:
        self.name, X = path.stem, pd.read_parquet(path)
        target = X.pop("target")
        self.classes = 0 if target.dtype.kind in "fiu" else target.nunique()
        self.task = "classification" if self.classes else "regression"
        y = pd.factorize(target, sort=True)[0] if self.classes else target.to_numpy(float)
        X = X.set_axis([f"x{at}" for at in range(X.shape[1])], axis=1)
        self.text = [name for name, dtype in X.dtypes.items() if dtype.kind not in "fiub"]
        X = X.fillna(dict.fromkeys(self.text, "")).astype(dict.fromkeys(self.text, "category"))
        held = np.arange(len(y)) % 3 == 0
        self.X, self.y, self.X_test, self.y_test = X[~held], y[~held], X[held], y[held]

    @cached_property
    def numbers(self) -> np.ndarray:
        """For peers that take neither blanks nor text."""
        X = self.X.assign(**{name: self.X[name].cat.codes for name in self.text})
        return SimpleImputer(keep_empty_features=True).fit_transform(X)

    def gain(self, model: Any, columns: Any = slice(None)) -> float:
        X, y = self.X_test.loc[:, columns], self.y_test
        if self.classes == 2:
            return roc_auc_score(y, model.predict_proba(X)[:, 1]) - 0.5
        if self.classes:
            return balanced_accuracy_score(y, model.predict(X)) - 1 / self.classes
        return np.abs(y - np.median(self.y)).mean() - mean_absolute_error(y, model.predict(X))

    def judged(self, columns: Any) -> float:
        from lightgbm import LGBMClassifier, LGBMRegressor

        X, leaf = self.X.loc[:, columns], int(np.clip(len(self.y) // 40, 3, 20))
        options = {"num_leaves": 16, "min_child_samples": leaf, "max_bin": 63, "verbose": -1}
        encoded = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore"), [name for name in self.text if name in X]),
            remainder=make_pipeline(SimpleImputer(), StandardScaler()),
            sparse_threshold=0,
        )
        trees, line = LGBMRegressor(objective="l1", **options), RidgeCV(np.logspace(-4, 3, 8))
        if self.classes:
            trees, line = LGBMClassifier(**options), LogisticRegression()
        models = trees.set_params(n_jobs=1), make_pipeline(encoded, line)
        return max(self.gain(model.fit(X, self.y), columns) for model in models)

    @cached_property
    def full_gain(self) -> float:
        return self.judged(self.X.columns)

    def share(self, chosen: Any) -> float:
        return self.judged(self.X.columns[chosen]) / self.full_gain

    def forest(self) -> Any:
        forest = RandomForestClassifier() if self.classes else RandomForestRegressor()
        return forest.set_params(max_features="sqrt" if self.classes else 1 / 3, random_state=0)


def tables(names: list[str]) -> Iterator[Table]:
    for path in sorted((real_data() / "arena").glob("*.parquet")):
        if not names or path.stem in names:
            yield Table(path)


def planted(_: list[str]) -> None:
    def decoys(X: np.ndarray) -> np.ndarray:
        X[:, 5:25] += 1.5 * X[:, [0]]
        return X[:, :5] @ [2, 1, -1, 1, -1]

    kinds = {
        "Linear": lambda X: X[:, :5] @ [0.6, -0.5, 0.4, -0.3, 0.2],
        "Curved": lambda X: (X[:, :3] ** 2).sum(axis=1) / 1.5 + 2 * np.abs(X[:, 3:5]).sum(axis=1),
        "Interactions": lambda X: 2 * np.sign(X[:, 0] * X[:, 1]) + 2 * X[:, 2] * X[:, 3] + X[:, 4],
        "With 20 decoys": decoys,
    }
    print_header("Of 5 planted among 100, found by k=5", *kinds)
    for name, method in METHODS.items():
        found: dict[str, list[float]] = {kind: [] for kind in kinds}
        for (kind, signal), seed in itertools.product(kinds.items(), range(5)):
            rng = np.random.default_rng(seed)
            X, order = rng.standard_normal((500, 100)), rng.permutation(100)
            y = signal(X) + rng.standard_normal(500)
            chosen = method(k=5, random_state=seed).fit(X[:, order], y).get_support()
            found[kind].append(np.mean(order[chosen] < 5))
        print_row([name, *(f"{np.mean(shares):.0%}" for shares in found.values())])


def by_selector(names: list[str]) -> None:
    records = []
    for table, name in itertools.product(tables(names), ON_REAL_TABLES):
        started = time.perf_counter()
        fitted = METHODS[name](k=K, task=table.task).fit(table.X, table.y)
        record = {"selector": name, "seconds": time.perf_counter() - started}
        records.append(record | {k: table.share(fitted.cut(k=k).get_support()) for k in (3, K)})
    means = pd.DataFrame(records).groupby("selector").mean().sort_values(K, ascending=False)
    print_header("Mean over the tables", "Share with 3", f"Share with {K}", "Seconds a fit")
    for name, row in means.iterrows():
        print_row([name, f"{row[3]:.3f}", f"{row[K]:.3f}", row["seconds"]])


def whole_search(names: list[str]) -> None:
    """The default search, and three peers, on all the cores."""
    shown = ["Our answer", "Columns", "s", f"Our {K}", f"CatBoost's {K}", "s", f"Forest's {K}"]
    print_header("Table", *shown, "RFECV", "Columns", "s")
    SubsetSearch().fit(np.random.default_rng(0).random((60, 3)), np.arange(60.0))  # Compiles.
    rows = []
    for table in tables(names):
        ours, search = _timed(SubsetSearch(task=table.task).fit, table.X, table.y)
        ten = table.X.columns.isin(
            search.candidates_.query(f"n_features == {K}")["features"].iloc[0]
        )
        catboost, by_catboost = _timed(_catboost, table)
        importances = table.forest().set_params(n_jobs=-1).fit(table.numbers, table.y)
        rfecv, by_rfecv = _timed(_rfecv, table)
        rows.append(
            [
                *(table.gain(search) / table.full_gain, len(search.selected_), ours),
                *(table.share(ten), table.share(by_catboost), catboost),
                table.share(np.argsort(-importances.feature_importances_)[:K]),
                *(table.share(by_rfecv), int(by_rfecv.sum()), rfecv),
            ]
        )
        print_row([f"{table.name}, {len(table.y):,} x {table.X.shape[1]:,}", *rows[-1]])
    print_row(["Mean", *np.mean(rows, axis=0).tolist()])


def _timed(work: Any, *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    found = work(*arguments)
    return time.perf_counter() - started, found


def _catboost(table: Table) -> list[int]:
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if table.classes else CatBoostRegressor
    return kind(cat_features=table.text, allow_writing_files=False).select_features(
        table.X,
        table.y,
        features_for_select=range(table.X.shape[1]),
        num_features_to_select=K,
        steps=5,
        train_final_model=False,
        logging_level="Silent",
    )["selected_features"]


def _rfecv(table: Table) -> np.ndarray:
    scoring = {0: "neg_mean_absolute_error", 2: "roc_auc"}.get(table.classes, "balanced_accuracy")
    search = RFECV(table.forest(), step=0.2, scoring=scoring, n_jobs=-1)
    return search.fit(table.numbers, table.y).get_support()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {"planted": planted, "selectors": by_selector, "search": whole_search}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--tables", nargs="*", default=[])
    options = parser.parse_args()
    for part in options.parts or parts:
        parts[part](options.tables)
