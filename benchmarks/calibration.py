"""How often verdicts are wrong, over seeded data sets whose truth is known.

python -m benchmarks.calibration [--seeds 200] [--only TEXT] [--no-nested]
"""

import argparse
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer

from benchmarks.worlds import Sample, World
from harness import SubsetSearch
from harness.data.dataset import DatasetSpec, load_dataset
from harness.evidence.baselines import TRIVIAL
from harness.evidence.metrics import METRICS
from harness.evidence.old_assessment import Assessment
from harness.evidence.old_resampling import Bootstrap
from harness.models import ForestClassifier, ForestRegressor
from harness.models.fitting import predictions_of
from harness.runs.comparison import compare
from harness.runs.writing import Provenance, write_run
from harness.search.cache import MemoryCache
from harness.selectors import (
    ForestSelector,
    FTestSelector,
    GreySelector,
    MRMRSelector,
    RandomSelector,
    RFESelector,
)

KS = [1, 2, 3, 5, 10, 20]
TWO, THREE = (0.5, 0.5), (0.5, 0.3, 0.2)
SCORERS = {
    "mae": "neg_mean_absolute_error",
    "rmse": "neg_root_mean_squared_error",
    "log_loss": "neg_log_loss",
}
# Nested cross-validation costs five more searches, so it runs on one setting of each kind.
NESTED = (
    *("plain mae", "skewed rmse", "40 rows mae", "30 subjects mae", "stationary series mae"),
    *("2 classes accuracy", "10% positive log_loss", "12 positives roc_auc"),
)
TUNED = {
    "search": "optuna",
    "trials": 12,
    "space": {"model.alpha": {"low": 0.01, "high": 100.0, "log": True}},
}


@dataclass(frozen=True)
class Case:
    name: str
    metric: str
    world: World  # its signal is the weak one to find
    options: dict[str, Any] = field(default_factory=dict)


CASES = [
    *(Case("plain", metric, World(signal=0.2)) for metric in ("mae", "rmse", "r2")),
    *(
        Case("skewed", metric, World(signal=0.7 if metric == "mae" else 0.3, skewed=True))
        for metric in ("mae", "rmse", "r2")
    ),
    Case("40 rows", "mae", World(rows=40, signal=0.65)),
    Case("100 x 1,000", "mae", World(rows=100, columns=1000, signal=0.55)),
    Case("every row 3 times", "mae", World(rows=300, copies=3, signal=0.35)),
    Case("30 subjects", "mae", World(rows=300, subjects=30, signal=0.55)),
    Case("stationary series", "mae", World(rows=400, memory=0.9, signal=0.55)),
    Case("slow series", "mae", World(rows=400, memory=0.98, signal=0.85)),
    Case("random walks", "mae", World(rows=400, memory=1.0, signal=0.95)),
    Case("holdout", "mae", World(rows=400, signal=0.25), {"test_size": 0.25}),
    Case("3 repeats", "mae", World(signal=0.2), {"repeats": 3}),
    Case("pick=smallest", "mae", World(signal=0.2), {"pick": "smallest"}),
    Case("Optuna", "mae", World(signal=0.2), TUNED),
    Case("forest selector", "mae", World(signal=0.25), {"selector": ForestSelector()}),
    Case(
        "forest selector and model",
        "mae",
        World(signal=0.3),
        {"selector": ForestSelector(), "model": ForestRegressor()},
    ),
    Case("compare 20 runs", "mae", World(signal=0.25), {"compare": True}),
    *(
        Case(name, metric, world)
        for name, world in {
            "2 classes": World(signal=0.3, shares=TWO),
            "10% positive": World(rows=300, signal=0.5, shares=(0.9, 0.1)),
            "3 classes": World(signal=0.3, shares=THREE),
        }.items()
        for metric in ("roc_auc", "balanced_accuracy", "accuracy", "f1", "log_loss")
    ),
    Case("12 positives", "roc_auc", World(rows=300, signal=0.35, shares=(0.96, 0.04))),
    Case("5 positives", "roc_auc", World(rows=250, signal=0.8, shares=(0.98, 0.02))),
    Case(
        "forest selector and model",
        "roc_auc",
        World(signal=0.3, shares=TWO),
        {"selector": ForestSelector(), "model": ForestClassifier()},
    ),
    Case("60 x 1,000", "roc_auc", World(rows=60, columns=1000, signal=0.95, shares=TWO)),
    Case("30 subjects", "roc_auc", World(rows=300, subjects=30, signal=0.6, shares=TWO)),
    Case("stationary series", "roc_auc", World(rows=400, memory=0.9, signal=0.5, shares=TWO)),
    Case("random walks", "roc_auc", World(rows=400, memory=1.0, signal=0.9, shares=TWO)),
    Case("random walks", "accuracy", World(rows=400, memory=1.0, signal=0.9, shares=TWO)),
]


def search_for(case: Case, **more: Any) -> SubsetSearch:
    task = "classification" if case.world.shares else "regression"
    options = {"k": KS, "metric": case.metric, "task": task, "n_jobs": 1} | case.options | more
    options.pop("compare", None)
    if task == "classification":
        options["positive"] = 1
    return SubsetSearch(options.pop("selector", FTestSelector()), **options)


def draw(world: World, seed: int) -> Sample:
    """A data set with at least two rows of every class."""
    rng = np.random.default_rng(seed)
    while True:
        sample = world.sample(rng)
        if not world.shares or np.bincount(sample.y, minlength=len(world.shares)).min() >= 2:
            return sample


def outcome(case: Case, sample: Sample) -> tuple[bool, bool, dict[str, float], Any]:
    """Whether any subset beats the baseline, whether the winner does, its score, and its model."""
    if case.options.get("compare"):
        return _compared(case, sample)
    search = search_for(case).fit(*sample)
    return search.candidates_["beats_baseline"].any(), search.beats_baseline_, search.score_, search


def _compared(case: Case, sample: Sample) -> tuple[bool, bool, dict[str, float], Any]:
    from sklearn.linear_model import Ridge

    with tempfile.TemporaryDirectory() as folder:
        path, searches, cache = Path(folder) / "table.parquet", {}, MemoryCache()
        pd.DataFrame(sample.X).add_prefix("x").assign(y=sample.y).to_parquet(path)
        dataset = load_dataset(DatasetSpec(path=path, target="y"))
        for selector in (FTestSelector, RFESelector, MRMRSelector, GreySelector, RandomSelector):
            for alpha in (0.1, 10, 100, 1000):
                run = Path(folder) / str(len(searches))
                run.mkdir()
                search = search_for(
                    case, selector=selector(), model=Ridge(alpha), k=[2, 5, 20], cache=cache
                )
                searches[run] = search.fit(dataset.X, dataset.y)
                write_run(run, dataset, search.findings_, Provenance("", {}, {}, ""), 0.0)
        group = compare(searches)["groups"][0]
    winner = group["winner"]
    return (
        bool(group["subsets"]),
        winner["beats_baseline"],
        winner["score"],
        searches[Path(winner["path"])],
    )


def true_score(case: Case, search: SubsetSearch, seed: int) -> float:
    """By scikit-learn's metrics, on fresh rows."""
    X, y, *_ = case.world.fresh(
        np.random.default_rng([seed, 1]), 1_000_000 // max(200, case.world.columns // 2)
    )
    name = SCORERS.get(case.metric, case.metric)
    if len(case.world.shares) > 2:
        name = {"roc_auc": "roc_auc_ovr", "f1": "f1_macro"}.get(name, name)
    return METRICS[case.metric].sign * get_scorer(name)(search.pipeline_, X, y)


def nested_wins(case: Case, sample: Sample, search: SubsetSearch) -> bool:
    """Nested cross-validation on the same folds, judged by the same bootstrap as one candidate."""
    found, predictions = search.findings_, []
    for fold in range(found.rows.fold.max() + 1):
        test = found.rows.row[found.rows.fold == fold]
        train = np.setdiff1d(np.arange(len(sample.y)), test)
        if sample.time is not None:
            train = train[train < test.min()]
        inner = search_for(case, repeats=1).fit(
            *(None if each is None else each[train] for each in sample)
        )
        X = inner.transform(sample.X[test])
        predictions.append(predictions_of(inner.pipeline_[-1], X))
    bootstrap = Bootstrap(METRICS[case.metric], found.rows)
    trivial = {name: each for name, each in found.predictions.items() if name in TRIVIAL}
    return Assessment(bootstrap, bootstrap.draws([np.concatenate(predictions)]), trivial).beats[0]


def false_win(case: Case, seed: int) -> bool:
    return bool(outcome(case, draw(replace(case.world, signal=0.0), seed))[0])


def measure(case: Case, seed: int, with_nested: bool) -> dict[str, float]:
    sample = draw(case.world, seed)
    any_wins, winner_wins, score, search = outcome(case, sample)
    row = {"false wins": false_win(case, seed), "found": any_wins, "by the winner": winner_wins}
    has_nested = with_nested and f"{case.name} {case.metric}" in NESTED
    row["nested CV"] = nested_wins(case, sample, search) if has_nested else np.nan
    # A random walk never settles, so a model has no one true score on it.
    has_truth = case.world.memory != 1
    row["coverage"] = (
        score["low"] <= true_score(case, search, seed) <= score["high"] if has_truth else np.nan
    )
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", default="", help="part of a setting's name or metric")
    parser.add_argument("--no-nested", action="store_true")
    options = parser.parse_args()
    print("| Data | Metric | False wins | Found | By the winner | Nested CV | Coverage |")
    print("|---|---|--:|--:|--:|--:|--:|")
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with joblib.Parallel(-1) as parallel:
        for case in (case for case in CASES if options.only in f"{case.name} {case.metric}"):
            rows = parallel(
                joblib.delayed(measure)(case, seed, not options.no_nested) for seed in seeds
            )
            rates = [
                "-" if np.isnan(r) else f"{r:.1%}" for r in pd.DataFrame(rows).astype(float).mean()
            ]
            print(f"| {case.name} | {case.metric} | {' | '.join(rates)} |", flush=True)


if __name__ == "__main__":
    main()
