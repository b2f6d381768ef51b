"""How often verdicts are wrong, over seeded tables whose truth is known, read from files.

python -m benchmarks.calibration [--seeds 200] [--only REGEX] [--defaults] [--store FILE]

Series and panels are in benchmarks.dependence_worlds.
"""

import argparse
import functools
import json
import re
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from benchmarks.worlds import ROLES, World
from harness import SubsetSearch
from harness.data.dataset import Dataset, DatasetSpec, load_dataset
from harness.data.target import Target
from harness.evidence.metrics import Tally, metric_for
from harness.runs.comparison import compare
from harness.selectors import FTestSelector, MRMRSelector, NoSelector, RandomSelector

KS = [1, 2, 3, 5, 10, 20]
COLUMNS = (
    *("False wins", "Beats random", "Stability on noise"),
    *("Found", "Score covered", "Cost covered", "Wrong on all"),
)


@dataclass(frozen=True)
class Case:
    data: str
    metric: str
    world: World  # its signal is the weak one to find
    options: dict[str, Any] = field(default_factory=dict)
    compared: bool = False

    @property
    def name(self) -> str:
        return f"{self.data} | {self.metric}"


def _cases(data: str, metrics: str, world: World, **options: Any) -> list[Case]:
    return [Case(data, metric, world, options) for metric in metrics.split()]


TWO = World(signal=0.3, shares=(0.5, 0.5))
TENTH = World(rows=300, signal=0.5, shares=(0.9, 0.1))
SUBJECTS = World(rows=300, subjects=30, signal=0.55)
CASES = [
    *_cases("plain", "mae rmse neg_mean_squared_error", World(signal=0.2)),
    *_cases("1,000 rows", "mae", World(rows=1000, signal=0.05)),
    *_cases("skewed", "mae", World(signal=0.7, shape="skewed")),
    *_cases("skewed", "rmse", World(signal=0.3, shape="skewed")),
    *_cases("heavy tails", "mae rmse", World(signal=0.2, shape="heavy")),
    *_cases("40 rows", "mae", World(rows=40, signal=0.65)),
    *_cases("100 x 1,000", "mae", World(rows=100, columns=1000, signal=0.55)),
    *_cases("every row 3 times", "mae", World(rows=300, copies=3, signal=0.35)),
    *_cases("30 subjects", "mae", SUBJECTS),
    *_cases("30 unequal subjects", "mae", replace(SUBJECTS, unequal=True, signal=0.7)),
    *_cases("stationary series", "mae", World(rows=400, memory=0.9, signal=0.55)),
    *_cases("slow series", "mae", World(rows=400, memory=0.98, signal=0.85)),
    *_cases("holdout", "mae", World(rows=400, signal=0.25), test_size=0.25),
    *_cases("3 repeats", "mae", World(signal=0.2), repeats=3),
    Case("compare 9 runs", "mae", World(signal=0.25), compared=True),
    *_cases("keep", "mae", World(signal=0.1, kept=0.5)),
    *_cases("keep", "roc_auc", replace(TWO, signal=0.15, kept=0.4)),
    *_cases("weights", "mae", World(signal=0.3, weighted=True)),
    *_cases("weights", "roc_auc", replace(TWO, weighted=True)),
    *_cases("counts with exposure", "poisson", World(signal=0.5, shape="counts")),
    *_cases("mostly zeros", "tweedie", World(rows=300, signal=0.5, shape="amounts")),
    *_cases("survival", "c_index", World(signal=0.2, shape="survival")),
    *_cases("2 classes", "roc_auc accuracy log_loss brier", TWO),
    *_cases("10% positive", "average_precision f1", TENTH),
    *_cases("3 classes", "balanced_accuracy", World(signal=0.3, shares=(0.5, 0.3, 0.2))),
    *_cases("12 positives", "roc_auc", World(rows=300, signal=0.35, shares=(0.96, 0.04))),
    *_cases("5 positives", "roc_auc", World(rows=250, signal=0.8, shares=(0.98, 0.02))),
    *_cases("60 x 1,000", "roc_auc", replace(TWO, rows=60, columns=1000, signal=0.95)),
    *_cases("30 subjects", "roc_auc", replace(SUBJECTS, signal=0.6, shares=TWO.shares)),
]


def read(world: World, seed: int) -> Dataset:
    """Only the roles that no reader could guess are named."""
    table = world.table(np.random.default_rng(seed))
    roles: dict[str, Any] = {role: role for role in ROLES if role in table}
    if world.shares:
        roles |= {"task": "classification", "positive": 1}
    with tempfile.TemporaryDirectory() as folder:
        table.to_parquet(path := Path(folder) / "table.parquet", index=False)
        return load_dataset(DatasetSpec(path=path, target="y", keep=world.keep, **roles))


def search_for(case: Case, defaults: bool, **more: Any) -> SubsetSearch:
    cheap = {} if defaults else {"selector": FTestSelector(), "model": "linear", "k": KS}
    return SubsetSearch(metric=case.metric, n_jobs=1, fdr=None, **cheap | case.options | more)


def judged(case: Case, dataset: Dataset, defaults: bool) -> tuple[SubsetSearch, dict, bool]:
    """The winning search, its headline, and whether any subset at all is said to hold a signal."""
    if not case.compared:
        search = search_for(case, defaults).fit_dataset(dataset)
        wins = search.candidates_["adds_to_kept" if case.world.kept else "beats_baseline"]
        return search, search.findings_.summary.headline.as_dict(), wins.any()
    with tempfile.TemporaryDirectory() as folder:
        searches: dict[Path, SubsetSearch] = {}
        for selector in (FTestSelector, MRMRSelector, RandomSelector):
            for alpha in (1, 100, 1000):
                search = search_for(case, False, selector=selector(), model=Ridge(alpha))
                search.fit_dataset(dataset)
                searches[search.save(Path(folder) / str(len(searches)), report=False)] = search
        group = compare(searches)["groups"][0]
    return searches[Path(group["winner"]["path"])], group["winner"], bool(group["subsets"])


@functools.lru_cache(maxsize=1)
def fresh_rows(world: World) -> tuple[pd.DataFrame, Target]:
    """Long tails and slow series need more rows to settle."""
    rows = 5000 if world.columns > 100 else 20_000
    rows *= 10 if world.memory or world.shape in ("skewed", "heavy") else 1
    table = world.fresh(np.random.default_rng([0, 1]), rows)
    roles = {role: table[role] for role in ROLES if role in table}
    if world.shares:
        return table, Target.of(table["y"], "classification", 1, **roles)
    return table, Target.of(table["y"], "survival" if "event" in roles else "regression", **roles)


def true_signed_score(case: Case, search: SubsetSearch) -> float:
    table, target = fresh_rows(case.world)
    metric = metric_for(case.metric, target)
    if not target.n_classes:
        predicted = search.predict(table)
    elif metric.judges_labels:
        predicted = np.eye(target.n_classes)[search.predict(table).astype(int)]
    else:
        predicted = search.predict_proba(table)
    return float(metric.signed_scores(Tally(target), predicted[None])[0])


def on_noise(case: Case, seed: int, defaults: bool = False) -> dict[str, float]:
    search, _, wins = judged(case, read(replace(case.world, signal=0.0), seed), defaults)
    return {
        "False wins": wins,
        "Beats random": search.references_.get("random", {}).get("verdict") == "better",
        "Stability on noise": search.stability_,
    }


def on_signal(case: Case, seed: int, defaults: bool = False) -> dict[str, float]:
    dataset = read(case.world, seed)
    search, headline, wins = judged(case, dataset, defaults)
    score, cost, truth = headline["score"], headline["cost"], true_signed_score(case, search)
    sign = 1 if search.findings_.summary.higher_is_better else -1
    row = {"Found": wins, "Score covered": score["low"] <= sign * truth <= score["high"]}
    if cost:
        whole = search_for(case, defaults, selector=NoSelector(), model=search.model, k=None)
        true_cost = true_signed_score(case, whole.fit_dataset(dataset)) - truth
        row["Cost covered"] = cost["low"] <= true_cost <= cost["high"]
        row["Wrong on all"] = cost["high"] < 0 < true_cost or true_cost < 0 < cost["low"]
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--only", default="", help="a pattern in a row's data or metric")
    parser.add_argument("--defaults", action="store_true", help="selector=auto model=auto")
    parser.add_argument("--store", type=Path, help="keeps finished tables, to resume from")
    options = parser.parse_args()
    lines = (
        options.store.read_text().splitlines() if options.store and options.store.exists() else []
    )
    done = {tuple(key): row for key, row in map(json.loads, lines)}
    print(f"| Data | Metric | {' | '.join(COLUMNS)} |\n|---|---|{'--:|' * len(COLUMNS)}")
    for case in (case for case in CASES if re.search(options.only, case.name)):
        keys = [(case.name, seed, options.defaults) for seed in range(options.seeds)]
        for key in (key for key in keys if key not in done):
            row = on_noise(case, *key[1:]) | on_signal(case, *key[1:])
            done[key] = {name: float(value) for name, value in row.items()}
            if options.store:
                with options.store.open("a") as file:
                    print(json.dumps([key, done[key]]), file=file)
        means = pd.DataFrame([done[key] for key in keys], columns=COLUMNS).mean()
        cells = [f"{mean:.2f}" if "Stability" in n else f"{mean:.1%}" for n, mean in means.items()]
        print(f"| {case.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
