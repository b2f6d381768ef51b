"""Plain signals that a search with no keys at all must find."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import harness
from harness.selectors import AutoSelector


def noise(rng, rows, columns):
    return pd.DataFrame(rng.standard_normal((rows, columns))).add_prefix("noise_")


def search(table):
    return harness.select(table, "y", n_jobs=1)


def test_a_curve_and_a_product():
    rng = np.random.default_rng(0)
    table = noise(rng, 1000, 10).rename(columns={"noise_2": "a", "noise_5": "b", "noise_7": "c"})
    found = search(table.assign(y=table.a**2 + table.b * table.c + 0.1 * rng.standard_normal(1000)))
    assert sorted(found.selected_) == ["a", "b", "c"]
    assert found.beats_baseline_


@pytest.mark.parametrize("as_text", [False, True])
def test_a_pure_interaction_among_many_columns(as_text):
    rng = np.random.default_rng(1)
    X = noise(rng, 800, 300)
    y = ((X.noise_40 > 0) ^ (X.noise_250 > 0)) ^ (rng.random(800) < 0.15)
    if as_text:
        X["noise_40"] = np.where(X.noise_40 > 0, "yes", "no")
    assert AutoSelector(k=2).fit(X, y).get_feature_names_out().tolist() == ["noise_40", "noise_250"]


def test_yes_no_signals_are_preferred_to_continuous_noise():
    rng = np.random.default_rng(2)
    flags = pd.DataFrame(rng.integers(2, size=(1500, 3)), columns=["p", "q", "r"])
    y = rng.random(1500) < 1 / (1 + np.exp(1.2 - 0.8 * flags.sum(axis=1)))
    found = search(noise(rng, 1500, 12).join(flags).assign(y=y))
    assert {"p", "q", "r"} <= set(found.selected_)
    assert len(found.selected_) <= 4


def test_one_of_each_pair_of_twins_is_kept():
    rng = np.random.default_rng(3)
    minutes = pd.DataFrame(rng.gamma(9, 20, (800, 3)).round(1), columns=["day", "eve", "night"])
    X = minutes.join((0.17 * minutes).round(2).add_suffix("_charge")).join(noise(rng, 800, 4))
    fitted = AutoSelector(k=3).fit(X, minutes.sum(axis=1) + 60 * rng.standard_normal(800) > 560)
    for k in (3, 5, 7):
        stems = [name.removesuffix("_charge") for name in fitted.cut(k=k).get_feature_names_out()]
        assert sorted(set(stems) & set(minutes)) == ["day", "eve", "night"]
        assert len(set(stems)) == k
    assert sum(reason.startswith("a twin of") for reason in fitted.selection_.reason) == 3


def test_a_swap_finds_the_pair_that_a_good_single_column_hides():
    rng = np.random.default_rng(4)
    X = noise(rng, 600, 6)
    y = X.noise_0 + X.noise_1
    X["proxy"] = y + 0.7 * rng.standard_normal(600)
    fitted = AutoSelector(k=1).fit(X, y + 0.1 * rng.standard_normal(600))
    assert fitted.get_feature_names_out().tolist() == ["proxy"]
    assert fitted.cut(k=2).get_feature_names_out().tolist() == ["noise_0", "noise_1"]


@pytest.mark.parametrize("shape", ["lognormal", "mostly zero", "counts"])
def test_skewed_targets_give_up_their_drivers(shape):
    rng = np.random.default_rng(5)
    table = noise(rng, 1500, 8).rename(columns={"noise_1": "a", "noise_6": "b"})
    level = np.exp(0.8 * table.a - 0.6 * table.b)
    y = {
        "lognormal": level**2 * rng.lognormal(size=1500),
        "mostly zero": rng.gamma(2, 500, 1500) * (rng.poisson(0.12 * level) > 0),
        "counts": rng.poisson(0.4 * level).clip(max=9),
    }[shape]
    found = search(table.assign(y=y))
    assert found.beats_baseline_
    assert {"a", "b"} <= set(found.selected_)
    assert len(found.selected_) <= 3


def test_blanks_and_many_levels_reach_the_default_model():
    rng = np.random.default_rng(6)
    y = rng.random(4000) < 0.3
    table = noise(rng, 4000, 3).assign(y=y)
    table["income"] = np.where(rng.random(4000) < np.where(y, 0.7, 0.1), np.nan, rng.random(4000))
    found = search(table[:2000])
    assert "income" in found.selected_
    assert roc_auc_score(y[2000:], found.predict_proba(table[2000:])[:, 1]) > 0.77
    level = rng.integers(300, size=4000)
    table["shop"] = [f"shop {each}" for each in level]
    table["y"] = rng.standard_normal(300)[level] + 0.5 * rng.standard_normal(4000)
    found = search(table[:3000])
    assert found.selected_ == ["shop"]
    assert np.abs(found.predict(table[3000:]) - table.y[3000:]).mean() < 0.45


def test_a_tall_table_is_searched_on_a_sample_that_keeps_its_rare_class():
    rng = np.random.default_rng(7)
    X = noise(rng, 60_000, 12)
    y = rng.random(60_000) < 0.002 * np.exp(X.noise_3 + X.noise_9)
    assert AutoSelector(k=2).fit(X, y).get_feature_names_out().tolist() == ["noise_3", "noise_9"]


def test_ten_spectral_channels_give_nearly_all_the_gain(real_data):
    table = pd.read_parquet(real_data / "arena" / "meats.parquet").rename(columns={"target": "y"})
    found = search(table)
    ten = found.candidates_.query("n_features == 10")["score"].min()
    every, none = (found.references_[name]["value"] for name in ("all_features", "baseline"))
    assert ten - every < 0.05 * (none - every)
    assert len(found.selected_) < 100


def test_visits_are_counts_with_signal(real_data):
    found = harness.select(real_data / "cases" / "doctor_visits.csv", "visits", n_jobs=1)
    assert found.beats_baseline_
    assert found.findings_.summary.metric == "poisson"
