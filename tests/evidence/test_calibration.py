"""Small versions of benchmarks.calibration, which holds the rates themselves to 5%."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from benchmarks.calibration import CASES, draw, false_win, outcome
from harness import SubsetSearch
from harness.selectors import FTestSelector, RFESelector

BY_NAME = {f"{case.name} {case.metric}": case for case in CASES}
FAMILIES = {
    "regression": (["plain mae", "skewed mae", "skewed rmse", "skewed r2"], 20),
    "imbalanced": ([name for name in BY_NAME if name.startswith("10% positive")], 16),
    "copies": (["every row 3 times mae"], 40),
    "subjects": (["30 subjects mae"], 40),
    "series": (["stationary series mae", "random walks mae"], 40),
    "tuned": (["Optuna mae"], 6),
    "compared": (["compare 20 runs mae"], 3),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_noise_rarely_wins(family):
    names, seeds = FAMILIES[family]
    wins = [false_win(BY_NAME[name], seed) for name in names for seed in range(seeds)]
    assert sum(wins) <= binom.ppf(0.5, len(wins), 0.05)


@pytest.mark.parametrize("name", [name for names, _ in FAMILIES.values() for name in names])
def test_planted_signal_is_found(name):
    # Not the F-test: among random walks, unrelated columns correlate as strongly as planted ones.
    case = replace(BY_NAME[name], options=BY_NAME[name].options | {"selector": RFESelector()})
    world = replace(case.world, signal=0.97, rows=900, subjects=case.world.subjects * 3)
    _, winner_wins, _, search = outcome(case, draw(world, 0))
    assert winner_wins
    assert {"x0", "x1", "x2"} <= set(search.selected_)


def test_a_handful_of_rare_rows_that_rank_high_by_luck_rarely_win():
    y = np.arange(200) < 4
    tables = (np.random.default_rng(seed).normal(size=(200, 30)) for seed in range(40))
    assert sum(SubsetSearch(FTestSelector()).fit(X, y).beats_baseline_ for X in tables) <= 1


def test_no_subset_of_wide_noise_beats_the_baseline():
    rng = np.random.default_rng(0)
    search = SubsetSearch(FTestSelector()).fit(rng.normal(size=(100, 5000)), rng.normal(size=100))
    assert not search.candidates_["beats_baseline"].any()
    assert not search.beats_baseline_


def test_the_winners_score_is_corrected_for_the_picking():
    plain, corrected = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        search = SubsetSearch(FTestSelector(), k=range(1, 30, 2), metric="roc_auc")
        search.fit(rng.normal(size=(80, 200)), np.arange(80) % 2)
        plain.append(search.candidates_["score"].max())
        corrected.append(search.score_["value"])
    assert np.mean(corrected) < np.mean(plain) - 0.02
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.05)


def test_a_curve_that_is_flat_beyond_five_names_five():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 20))
    search = SubsetSearch(FTestSelector(), k=range(1, 13), pick="smallest")
    search.fit(X, X[:, :5].sum(axis=1) + rng.normal(size=400))
    assert sorted(search.selected_) == ["x0", "x1", "x2", "x3", "x4"]
    assert search.candidates_.query("smallest")["k"].item() == 5
