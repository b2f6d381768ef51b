"""How good each selector's subsets are, on real tables and on planted features.

Every choice is made on three quarters of the rows and scored on the rest, split by groups or time
where the table has them. Tables are thinned to 2,000 rows, so that the peers finish.

python -m benchmarks.quality [planted] [selectors] [screen]
"""

import itertools
import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import yaml
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import RFECV, SelectFromModel

from benchmarks.measuring import CHECKOUT, print_header, print_row, real_data
from harness import SubsetSearch, selectors
from harness.data.columns import Columns
from harness.data.dataset import DatasetSpec, load_dataset
from harness.data.folds import Rows, Split
from harness.data.prepare import Transforms
from harness.data.target import Target
from harness.evidence.metrics import metric_for
from harness.evidence.resampling import Bootstrap, ScoredRows
from harness.evidence.stability import nogueira, selection_shares
from harness.evidence.verdicts import gains_over, verdict
from harness.models.fitting import fit_model, forest_model, linear_model, predictions_of
from harness.search.cache import MemoryCache

MAX_ROWS, K = 2000, 10
# Columns that give the target away are dropped, as a user would after the leak warning.
TABLES = {
    "Concrete_Data.xls": ("last", []),
    "winequality-red.csv": ("quality", []),
    "california.csv.gz": ("MedHouseVal", []),
    "AirQualityUCI.csv": ("CO(GT)", []),
    "bike_hour.csv": ("cnt", ["casual", "registered"]),
    "parkinsons_updrs.data": ("total_UPDRS", ["motor_UPDRS"]),
    "adult.data": ("last", []),
    "nyc_energy_2016.csv.gz": ("ENERGY STAR Score", []),
    "AmesHousing.txt": ("SalePrice", []),
    "communities.data": ("last", []),
    "octane.csv": ("ron_loss", ["product_*"]),
    "madelon.csv.gz": ("target", []),
    "colon.csv.gz": ("target", []),
    "prostate_ge.csv.gz": ("target", []),
    "lymphoma.csv.gz": ("target", []),
    "basehock.csv.gz": ("target", []),
}
TOO_SLOW = ("lymphoma", "basehock")  # for `forward` and `boosting`, which take minutes there
METHODS = {
    name: getattr(selectors, f"{title}Selector")
    for name, title in {
        "forest": "Forest",
        "boosting": "Boosting",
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


class Task(NamedTuple):
    name: str
    X: pd.DataFrame
    target: Target
    rows: Rows
    split: Split

    def training(self, rows: np.ndarray | None = None) -> dict[str, Any]:
        rows = self.split.train if rows is None else rows
        structure = (
            {} if self.rows.scheme == "shuffled" else {self.rows.scheme: self.rows.unit[rows]}
        )
        return {"X": self.X.iloc[rows], "y": self.target.values[rows], **structure}

    def matrices(self, names: Any = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        train, test = (Columns.of(self.X.loc[:, names].iloc[rows]) for rows in self.split)
        transforms = Transforms()
        return transforms.fit_transform(train), transforms.transform(test)

    def predictions(self, model: Any, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        return predictions_of(fit_model(model, train, self.target.take(self.split.train), 0), test)

    def bootstrap(self) -> Bootstrap:
        test, zeros = self.split.test, np.zeros(len(self.split.test), int)
        scored = ScoredRows(
            test, zeros, self.rows.resampling_units(test), zeros, self.target.take(test)
        )
        return Bootstrap(metric_for(None, self.target), scored)


def tasks() -> Iterator[Task]:
    for file, (target, drop) in TABLES.items():
        data = load_dataset(DatasetSpec(path=real_data() / file, target=target, drop=drop))
        kept = np.sort(np.random.default_rng(0).permutation(len(data.X))[:MAX_ROWS])
        rows = Rows.of(len(data.X), data.groups, data.time, data.copies).take(kept)
        y = Target.of(data.y.iloc[kept], data.task)
        yield Task(file.partition(".")[0], data.X.iloc[kept], y, rows, rows.holdout(y, 0.25, 0))


def planted() -> None:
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


def by_selector() -> None:
    records = []
    for task in (task for task in tasks() if task.X.shape[1] > 4 * K and task.name not in TOO_SLOW):
        models = {"linear": linear_model(task.target), "forest": forest_model(task.target)}
        halves = [task.split.train[start::2] for start in (0, 1)]
        for name, method in {**METHODS, "(all features)": None}.items():
            record: dict[str, Any] = {"table": task.name, "selector": name}
            chosen = np.ones(task.X.shape[1], bool)
            if method:
                selector, started = method(k=K, task=task.target.task), time.process_time()
                chosen = selector.fit(**task.training()).get_support()
                record["seconds"] = time.process_time() - started
                subsets = [selector.fit(**task.training(half)).get_support(True) for half in halves]
                record["stability"] = nogueira(selection_shares(subsets, len(chosen)), 2)
            said = [task.predictions(model, *task.matrices(chosen)) for model in models.values()]
            records.append(
                record | dict(zip(models, task.bootstrap().draws(said).plain, strict=True))
            )
    table = pd.DataFrame(records)
    ranks = table.groupby("table")[["linear", "forest"]].rank(ascending=False)
    means = table.assign(**ranks).drop(columns="table").groupby("selector").mean()
    print_header(
        f"k={K}, mean over {table['table'].nunique()} tables",
        "Rank, linear model",
        "Rank, forest",
        "Stability",
        "CPU seconds",
    )
    for name, row in means.sort_values("forest").iterrows():
        rest = ["" if np.isnan(row[key]) else f"{row[key]:.2f}" for key in ("stability", "seconds")]
        print_row([name, f"{row['linear']:.1f}", f"{row['forest']:.1f}", *rest])


def screen() -> None:
    print_header(
        "Table",
        "Metric",
        "Screen's winner",
        "Score (size)",
        "s",
        "All features",
        "RFECV",
        "s",
        "SelectFromModel",
        "s",
    )
    for task in tasks():
        started = time.perf_counter()
        label, search = _screen_winner(task)
        seconds, bootstrap = time.perf_counter() - started, task.bootstrap()
        said = predictions_of(search.pipeline_[-1], search.transform(task.X.iloc[task.split.test]))
        ours, sign = bootstrap.draws([said]), bootstrap.metric.sign
        cells = [
            task.name,
            bootstrap.metric.name,
            label,
            f"{sign * ours.plain[0]:,.5g} ({len(search.selected_)})",
            seconds,
        ]
        for name, predictions, size, taken in _peers(task):
            theirs = bootstrap.draws([predictions])
            gains = gains_over(ours, theirs, bootstrap.widening)
            mark = {"better": " +", "worse": " **-**", "unclear": ""}[
                verdict(gains.low[0], gains.high[0])
            ]
            cells += [f"{sign * theirs.plain[0]:,.5g} ({size}){mark}", taken][
                : 1 if name == "all" else 2
            ]
        print_row(cells)


def _screen_winner(task: Task) -> tuple[str, SubsetSearch]:
    swept = yaml.safe_load((CHECKOUT / "conf/experiment/screen.yaml").read_text())["hydra"][
        "sweeper"
    ]["params"]
    models, cache, searches = {"linear": linear_model, "forest": forest_model}, MemoryCache(), {}
    for selector, model in itertools.product(
        swept["selector"].split(","), swept["model"].split(",")
    ):
        search = SubsetSearch(
            METHODS[selector](), models[model](task.target), task=task.target.task, cache=cache
        )
        searches[f"{selector}, {model}"] = search.fit(**task.training())
    sign = metric_for(None, task.target).sign
    return max(searches.items(), key=lambda item: sign * item[1].score_["value"])


def _peers(task: Task) -> Iterator[tuple[str, np.ndarray, int, float]]:
    """scikit-learn's forest on all the encoded columns, and on those that each peer keeps."""
    (train, test), target = task.matrices(), task.target.take(task.split.train)
    forest = (
        RandomForestClassifier() if target.n_classes else RandomForestRegressor(max_features=1 / 3)
    )
    forest.set_params(random_state=0, n_jobs=-1)
    folds = task.rows.take(task.split.train).folds(target, 5, 0)
    scoring = metric_for(None, target).name.replace("mae", "neg_mean_absolute_error")
    elimination = RFECV(
        clone(forest).set_params(n_jobs=1), step=0.2, cv=folds, scoring=scoring, n_jobs=-1
    )
    for name, selector in {
        "all": None,
        "RFECV": elimination,
        "from model": SelectFromModel(forest),
    }.items():
        started = time.perf_counter()
        kept = (
            selector.fit(train, target.values).get_support()
            if selector is not None
            else np.ones(train.shape[1], bool)
        )
        said = task.predictions(forest, train[:, kept], test[:, kept])
        yield name, said, int(kept.sum()), time.perf_counter() - started


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {"planted": planted, "selectors": by_selector, "screen": screen}
    for part in sys.argv[1:] or parts:
        parts[part]()
