"""Small versions of benchmarks.calibration, which measures the rates themselves."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from benchmarks.calibration import CASES, judged, on_noise, on_signal, read

BY_NAME = {case.name: case for case in CASES}
NAMES = [
    *("plain | mae", "heavy tails | rmse", "30 unequal subjects | mae", "keep | roc_auc"),
    *("weights | mae", "counts with exposure | poisson", "survival | c_index"),
    *("10% positive | average_precision", "10% positive | f1", "2 classes | brier"),
]


def test_noise_rarely_wins():
    wins = [on_noise(BY_NAME[name], seed)["False wins"] for name in NAMES for seed in range(3)]
    assert sum(wins) <= binom.ppf(0.5, len(wins), 0.05)


def test_intervals_hold_the_delivered_models_score_and_cost_on_fresh_rows():
    rows = [on_signal(BY_NAME[name], seed) for name in NAMES[:5:2] for seed in range(5)]
    for column in ("Score covered", "Cost covered"):
        assert sum(not row[column] for row in rows) <= binom.ppf(0.9, len(rows), 0.05)


@pytest.mark.parametrize("name", [*NAMES, "stationary series | mae", "compare 9 runs | mae"])
def test_planted_signal_is_found(name):
    case = BY_NAME[name]
    world = replace(case.world, signal=0.97 - case.world.kept, rows=900, columns=12)
    search, headline, wins = judged(
        case, read(replace(world, subjects=3 * world.subjects), 0), False
    )
    assert wins and headline["beats_baseline"]
    assert np.isin(["x0", "x1", "x2"], search.selected_).all()
