"""How often verdicts are wrong on series and panels, read from a file with default keys.

python -m benchmarks.dependence_worlds [--seeds 200] [--only TEXT] [--model boosting] [--coverage]

No column's name says what it is. Beside the time and the entity, a table has three stationary
columns that may carry a signal, and unrelated random walks, of which a panel's entities share two.
"""

import argparse
import functools
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.linear_model import Ridge

from harness import SubsetSearch
from harness.data.dataset import Dataset, DatasetSpec, load_dataset
from harness.models import Booster, Logistic, TunedLinear
from harness.selectors import FTestSelector, NoSelector

PLANTED, WALKS, SHARED_WALKS = 3, 8, 2
FRESH_TABLES = 15
KS = [1, 2, 3, 5, 8]
MODELS = {
    "linear": {"quantity": Ridge(), "classes": Logistic(), "counts": TunedLinear()},
    "boosting": dict.fromkeys(["quantity", "classes", "counts"], Booster()),
}
# The level that all entities share, over time from 0 to 1.
PATHS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "flat": np.zeros_like,
    "trend": lambda t: 5 * t,
    "shift": lambda t: 3.0 * (t > 0.4),
    "growth": lambda t: np.exp(3 * t),
    "bend": lambda t: 8 * np.minimum(t, 0.5),
}


@dataclass(frozen=True)
class DependentWorld:
    """The target is a path, a season, an entity's level and trend, noise, and `signal` x planted.

    The path and the entities are the same under every seed: a score is for these entities.
    `clock` is date, year, count, or None for rows that are in order and say nothing of time.
    """

    periods: int = 300
    entities: int = 1
    path: str = "flat"
    season: int = 0  # its length
    memory: float = 0.0  # the noise's autocorrelation; 1 is a random walk
    own_trends: bool = False
    unequal: bool = False  # most entities are seen for a few periods, and a few for all
    clock: str | None = "date"
    shuffled: bool = False
    outcome: str = "quantity"  # or classes, or counts
    signal: float = 1.0

    def table(self, rng: np.random.Generator) -> pd.DataFrame:
        """The target is `y`."""
        fixed, shape = np.random.default_rng(0), (self.entities, self.periods)
        step = np.arange(self.periods)
        planted = _autoregressive(rng, (PLANTED, *shape), 0.5)
        walks = rng.normal(size=(WALKS, *shape)).cumsum(axis=2)
        walks += np.sqrt(self.periods) * rng.normal(size=(WALKS, self.entities, 1))
        walks[:SHARED_WALKS] = walks[:SHARED_WALKS, :1]
        y = PATHS[self.path](step / self.periods) + _autoregressive(rng, shape, self.memory)
        y += self.signal * planted.sum(axis=0) / np.sqrt(PLANTED)
        if self.season:
            y += 2 * np.sin(2 * np.pi * step / self.season) + 2 * (step % self.season == 0)
        if self.entities > 1:
            y += 1.5 * fixed.normal(size=(self.entities, 1))
            y += self.own_trends * 4 * fixed.normal(size=(self.entities, 1)) * step / self.periods
        if self.outcome == "classes":
            y = np.where(y > np.median(y), "high", "low")
        elif self.outcome == "counts":
            y = rng.poisson(np.exp((y - y.mean()) / 3))
        columns = {f"x{at}": each.ravel().round(4) for at, each in enumerate([*planted, *walks])}
        table = pd.DataFrame(self._keys() | columns | {"y": y.ravel()})
        if self.unequal:
            seen = 2 + self.periods * fixed.random((self.entities, 1)) ** 3
            table = table[(step < seen).ravel()]
        return table.sample(frac=1, random_state=rng) if self.shuffled else table

    def _keys(self) -> dict[str, np.ndarray]:
        clocks = {
            "date": pd.date_range("2015-01-05", periods=self.periods, freq="W").to_numpy(),
            "year": 2020 - self.periods + np.arange(self.periods),
            "count": 1 + np.arange(self.periods),
        }
        keys = {"a": np.tile(clocks[self.clock], self.entities)} if self.clock else {}
        if self.entities > 1:
            keys["b"] = np.repeat([f"u{at}" for at in range(self.entities)], self.periods)
        return keys


_PANEL = DependentWorld(periods=30, entities=20, clock="year", memory=0.5)
WORLDS = {
    "trend": DependentWorld(path="trend"),
    "trend, 60 years": DependentWorld(periods=60, path="trend", clock="year", signal=2),
    "trend, file order": DependentWorld(path="trend", clock=None),
    "trend, shuffled file": DependentWorld(path="trend", clock="count", shuffled=True),
    "trend, classes": DependentWorld(path="trend", outcome="classes", signal=2),
    "trend, counts": DependentWorld(path="trend", outcome="counts", signal=2),
    "level shift": DependentWorld(path="shift", clock="count", signal=1.5),
    "trend that stops": DependentWorld(path="bend", signal=2),
    "growth": DependentWorld(path="growth", signal=3),
    "season": DependentWorld(season=13, clock="count"),
    "yearly season and trend": DependentWorld(season=52, path="trend", signal=3),
    "random walk, file order": DependentWorld(memory=1, clock=None, signal=3),
    "long panel": _PANEL,
    "long panel, trend": replace(_PANEL, path="trend", clock="count", signal=2),
    "long panel, own trends": replace(_PANEL, own_trends=True, signal=2),
    "long panel, random walks": replace(_PANEL, memory=1, shuffled=True),
    "long panel, classes": replace(_PANEL, outcome="classes", signal=2),
    "panel of 8 years": replace(_PANEL, periods=8, entities=80, path="trend", signal=2),
    "panel of 4 years": replace(_PANEL, periods=4, entities=100, path="trend", signal=2),
    "panel of 4 waves": replace(_PANEL, periods=4, entities=100, clock="count"),
    "unequal groups": replace(_PANEL, entities=50, clock=None, unequal=True, shuffled=True),
}


def _autoregressive(rng: np.random.Generator, shape: tuple[int, ...], memory: float) -> np.ndarray:
    """Of variance 1 along the last axis, or a random walk with steps of 0.3."""
    scale = np.sqrt(1 - memory**2) or 0.3
    shocks = rng.normal(size=shape)
    shocks[..., 0] /= scale
    return lfilter([scale], [1, -memory], shocks)


def loaded(world: DependentWorld, seed: Any) -> Dataset:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        world.table(np.random.default_rng(seed)).to_csv(path, index=False)
        return load_dataset(DatasetSpec(path=path, target="y"))


def searched(data: Dataset, model: Any) -> SubsetSearch:
    return SubsetSearch(FTestSelector(), model, k=KS, fdr=None, n_jobs=1).fit_dataset(data)


def false_wins(world: DependentWorld, seeds: range, model: Any) -> list[float]:
    """How often the dependence is found, and how often any subset wins without a signal."""
    trials = []
    for seed in seeds:
        data = loaded(replace(world, signal=0), seed)
        is_found = data.groups is not None or data.time is not None
        trials.append((is_found, searched(data, model).candidates_["beats_baseline"].any()))
    return np.mean(trials, axis=0).tolist()


def coverage(world: DependentWorld, seeds: range, model: Any) -> list[float]:
    """How often a signal is found, and how often the score and the cost are covered.

    A series that never settles has no fresh rows like its own. The truth is the mean score of
    the delivered columns over fresh tables, in the same folds.
    """
    fresh = [loaded(world, [seed, 1]) for seed in range(FRESH_TABLES)]

    @functools.cache
    def truth(columns: tuple[str, ...]) -> float:
        search = SubsetSearch(NoSelector(), model, fdr=None, n_jobs=1)
        tables = (
            replace(each, X=each.X[[*columns]], schema=each.schema.only(columns)) for each in fresh
        )
        return float(np.mean([search.fit_dataset(each).score_["value"] for each in tables]))

    trials = []
    for seed in seeds:
        search = searched(loaded(world, seed), model)
        score, cost = truth(_alike(search.selected_)), np.nan
        if search.cost_:
            sign = 1 if search.findings_.summary.higher_is_better else -1
            cost = _covers(search.cost_, sign * (truth(_alike(fresh[0].X.columns)) - score))
        trials.append((search.beats_baseline_, _covers(search.score_, score), cost))
    return pd.DataFrame(trials).astype(float).mean().tolist()


def _alike(columns: Iterable[str]) -> tuple[str, ...]:
    """Columns of one kind are exchangeable, so the first few of it stand for any few."""
    names = [f"x{at}" for at in range(PLANTED + WALKS)]
    kinds = np.split(np.array(names), [PLANTED, PLANTED + SHARED_WALKS])
    chosen = [str(name) for kind in kinds for name in kind[: len({*kind} & {*columns})]]
    return (*sorted({*columns} - {*names}), *chosen)


def _covers(estimate: Mapping[str, float], truth: float) -> bool:
    return estimate["low"] <= truth <= estimate["high"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", default="", help="part of a world's name")
    parser.add_argument("--model", choices=MODELS, default="linear")
    parser.add_argument("--coverage", action="store_true", help="with a signal, which is slower")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    measure, heads = false_wins, ["Not shuffled", "False wins"]
    if options.coverage:
        measure, heads = coverage, ["Signal found", "Score covered", "Cost covered"]
    print(f"| World | {' | '.join(heads)} |\n|---|{'--:|' * len(heads)}")
    for name, world in WORLDS.items():
        if options.only in name:
            found = measure(world, seeds, MODELS[options.model][world.outcome])
            print(f"| {name} | {' | '.join(f'{each:.1%}' for each in found)} |", flush=True)


if __name__ == "__main__":
    main()
