"""The predictors that use only the target's past."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from benchmarks.dependence_worlds import WORLDS, false_wins, loaded, searched
from harness.data.folds import Rows, Split
from harness.data.target import Target
from harness.evidence.forecasts import FORECAST_LABELS, forecasts
from harness.evidence.metrics import METRICS, Tally, metric_for

STEP = np.arange(200)
NOISE = np.random.default_rng(0).normal(size=200)
ENTITY, PERIOD = np.divmod(STEP, 20)


def forecast(y, metric="rmse", time=STEP, groups=None, **target_keys):
    """Of the last quarter of the time."""
    target, is_late = Target.of(y, **target_keys), time >= 0.75 * (time.max() + 1)
    split = Split(np.flatnonzero(~is_late), np.flatnonzero(is_late))
    return forecasts(metric_for(metric, target), target, Rows.of(len(y), groups, time), split)


def test_simple_forecasts_against_numpy():
    y, weights = STEP / 10 - 5 + NOISE, 1 + STEP % 3
    found = forecast(y, weights=weights)
    assert np.allclose(found["last"], y[149])
    assert np.allclose(found["recent"], np.average(y[138:150], weights=weights[138:150]))
    line = np.polyfit(STEP[:150], y[:150], 1, w=np.sqrt(weights[:150]))
    assert np.allclose(found["trend"], np.polyval(line, STEP[150:]))
    assert np.allclose(forecast(y, "mae")["recent"], np.median(y[138:150]))


def test_growth_is_followed_in_proportion():
    y = np.exp(STEP / 50 + NOISE / 100)
    assert np.allclose(forecast(y)["trend"], y[150:], rtol=0.05)


@pytest.mark.parametrize("length", [2, 7, 12, 52])
def test_a_season_is_found_across_gaps(length):
    time = np.flatnonzero(np.random.default_rng(0).random(400) < 0.9)
    season = 4 * np.cos(2 * np.pi * time / length) + 3 * (time % length == 1)
    y = season + time / 40 + np.random.default_rng(1).normal(size=len(time))
    found = forecast(y, time=time)["season_trend"]
    assert np.abs(found - (season + time / 40)[-len(found) :]).mean() < 0.5


def test_each_entity_has_its_own_level_and_trend():
    y = 10 * NOISE[ENTITY] + NOISE[ENTITY + 10] * PERIOD + NOISE / 100
    found, is_late = forecast(y, time=PERIOD, groups=ENTITY), PERIOD >= 15
    own = pd.Series(y[~is_late]).groupby(ENTITY[~is_late]).mean()
    assert np.allclose(found["own_level"], own[ENTITY[is_late]], atol=0.05)
    assert np.allclose(found["last"], y[PERIOD == 14][ENTITY[is_late]])
    assert np.allclose(found["trend"], y[is_late], atol=0.3)


def test_entities_that_do_not_differ_are_pooled():
    found = forecast(NOISE, time=PERIOD, groups=ENTITY)["own_level"]
    assert found.std() < pd.Series(NOISE[PERIOD < 15]).groupby(ENTITY[PERIOD < 15]).mean().std() / 2


def test_a_short_panel_has_each_period_s_mean():
    target, rows = Target.of(NOISE), Rows.of(200, STEP // 4, STEP % 4)
    found = forecasts(metric_for("rmse", target), target, rows, Split(STEP[:160], STEP[160:]))
    assert np.allclose(found["period"], np.tile(NOISE[:160].reshape(-1, 4).mean(axis=0), 10))


@pytest.mark.parametrize("name", METRICS)
def test_every_metric_gains_from_an_entity_s_past_and_never_from_the_future(name):
    level = ENTITY % 3 + (NOISE > 1.5)
    target = {
        "classification": Target.of(level > 1),
        "regression": Target.of(level + NOISE**2 / 9),
        "survival": Target.of(level + NOISE**2 / 9, event=STEP % 7 > 0),
    }[METRICS[name].task]
    metric, rows = metric_for(name, target), Rows.of(200, ENTITY, PERIOD)
    split = rows.holdout(target, 0.25, 0)
    found, tally = forecasts(metric, target, rows, split), Tally(target.take(split.test))
    assert set(found) <= set(FORECAST_LABELS)
    scores = {key: metric.signed_scores(tally, each[None])[0] for key, each in found.items()}
    guess = metric.guesses(target.take(split.train))["baseline"]
    assert np.isfinite(list(scores.values())).all()
    assert scores["own_level"] > metric.signed_scores(tally, np.repeat([guess], 50, 0)[None])[0]
    blind = replace(target, values=np.where(PERIOD < 15, target.values, 0))
    for key, each in forecasts(metric, blind, rows, split).items():
        assert np.array_equal(each, found[key])


@pytest.mark.parametrize("name", ["trend", "level shift", "growth", "long panel, trend"])
def test_unrelated_walks_do_not_win(name):
    assert false_wins(WORLDS[name], range(3), Ridge()) == [1, 0]


def test_a_real_signal_in_a_panel_wins():
    assert searched(loaded(replace(WORLDS["long panel"], signal=2), 0), Ridge()).beats_baseline_
