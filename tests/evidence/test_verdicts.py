import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error

from harness import SubsetSearch
from harness.data.dataset import DatasetSpec, load_dataset
from harness.data.folds import Rows
from harness.data.target import Target
from harness.evidence.metrics import METRICS
from harness.evidence.picking import smallest_within
from harness.models import Logistic
from harness.runs.comparison import compare, comparison_table
from harness.runs.reading import read_run
from harness.search.judgement import Judgement
from harness.selectors import FTestSelector, MRMRSelector, NoSelector


def searched(X, y, selector=None, model="linear", **options):
    return SubsetSearch(selector or FTestSelector(), model, n_jobs=1, **options).fit(X, y)


def planted(weights, rows=400, columns=20, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, X[:, : len(weights)] @ weights + rng.normal(size=rows)


def test_the_tolerance_is_a_share_of_the_best_gain():
    scores, sizes = np.array([-12.0, -10.2, -10.05, -10.09, -10.0]), np.array([1, 2, 3, 3, 9])
    picks = [smallest_within(scores, -20.0, sizes, each)[0] for each in (0, 0.01, 0.03, 0.5)]
    assert picks == [4, 2, 1, 0]
    assert smallest_within(scores, -5.0, sizes, 0.5)[0] == 4  # There is no gain to give up.


def test_a_curve_that_is_flat_beyond_five_delivers_five():
    search = searched(*planted(np.ones(5)), k=range(1, 13))
    assert sorted(search.selected_) == ["x0", "x1", "x2", "x3", "x4"]


def test_a_cost_is_the_loss_against_all_features():
    X, y = planted(np.ones(5))
    search, everything = searched(X, y, k=[2, 5], tolerance=0.9), searched(X, y, NoSelector())
    table, cost = search.candidates_.set_index("k"), search.cost_
    assert table["cost"].to_numpy() == pytest.approx(table["score"] - everything.score_["value"])
    assert table["cost_low"][2] > 0 > table["cost_low"][5]
    assert len(search.selected_) == 2 and 0 < cost["low"] < cost["value"] < cost["high"]
    gain = search.references_["baseline"]["value"] - everything.score_["value"]
    assert cost["share"] == pytest.approx(cost["value"] / gain)
    assert everything.cost_ is None
    assert everything.references_["all_features"]["verdict"] == "same"


def test_weak_evidence_does_not_make_a_worse_subset_the_pick():
    search = searched(*planted([1, 0.8, 0.6], rows=50, columns=6), k=[1, 2, 3])
    assert search.candidates_["cost_low"][1] < 0
    assert len(search.selected_) == 3


def test_nothing_adds_when_keep_holds_the_signal():
    tables = (planted([2.0], rows=150, columns=128, seed=seed) for seed in range(6))
    for search in (searched(X, y > 0, keep=["x0"], k=[1, 3, 8]) for X, y in tables):
        assert search.selected_ == ["x0"]
        assert search.beats_baseline_ and not search.candidates_["adds_to_kept"].any()
    assert "Nothing is shown to add" in search.summary()


def test_with_keep_the_tolerance_is_a_share_of_what_is_added():
    search = searched(*planted([100, 1, 0.5]), keep=["x0"], k=[1, 2, 5])
    assert search.selected_ == ["x0", "x1", "x2"]
    assert search.references_["kept_only"]["verdict"] == "better"


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "balanced_accuracy"])
def test_with_a_rare_class_the_band_and_the_verdict_agree(metric):
    seen = set()
    for seed in range(8):
        X, y = planted([seed], rows=150, columns=6, seed=seed)
        search = searched(X, y >= np.sort(y)[-6], k=[1, 2, 4], metric=metric)
        table, line = search.candidates_, search.references_["baseline"]["value"]
        assert table["beats_baseline"].tolist() == (table["band_low"] > line).tolist()
        assert search.beats_baseline_ == table["beats_baseline"][table["picked"]].item()
        seen |= set(table["beats_baseline"])
    assert seen == {True, False}


def test_a_handful_of_rare_rows_that_rank_high_by_luck_rarely_win():
    tables = (np.random.default_rng(seed).normal(size=(200, 30)) for seed in range(40))
    assert sum(searched(X, np.arange(200) < 4, k=[1, 3, 9]).beats_baseline_ for X in tables) <= 1


def test_a_shrunk_model_rarely_wins_on_noise():
    tables = (planted([0], rows=100, columns=10, seed=seed) for seed in range(60))
    searches = (searched(X, y > 0, model=Logistic(alpha=1e3), metric="log_loss") for X, y in tables)
    assert sum(each.candidates_["beats_baseline"].any() for each in searches) <= 0.05 * 60


def test_very_unequal_exposures_do_not_hide_the_signal_in_real_claims(real_data):
    path = real_data / "cases" / "insurance.csv"
    spec = DatasetSpec(path=path, target="Claims", exposure="Holders")
    search = SubsetSearch(FTestSelector(), "linear", n_jobs=1).fit_dataset(load_dataset(spec))
    assert search.beats_baseline_


def test_no_subset_of_wide_noise_beats_the_baseline():
    assert not searched(*planted([0], 100, 5000)).candidates_["beats_baseline"].any()


def test_the_winners_score_is_corrected_for_the_picking():
    plain, corrected = [], []
    for seed in range(12):
        X = np.random.default_rng(seed).normal(size=(80, 200))
        search = searched(X, np.arange(80) % 2, k=range(1, 30, 2))
        plain.append(search.candidates_["score"].max())
        corrected.append(search.score_["value"])
    assert np.mean(corrected) < np.mean(plain) - 0.02
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.05)


def test_all_features_is_the_better_family():
    y, noise, more = np.random.default_rng(0).normal(size=(3, 200))
    target, rows, families = Target(y), Rows.of(200), [y + noise, y + noise / 2]
    splits = rows.folds(target, 5, 0)
    order = np.concatenate([split.test for split in splits])
    references = {"all_features": [each[order] for each in families]}
    judgement = Judgement(METRICS["mae"], target, rows, splits, 1, [(y + more)[order]], references)
    cost = mean_absolute_error(y, y + more) - mean_absolute_error(y, families[1])
    assert judgement.columns()["cost"][0] == pytest.approx(cost)


@pytest.mark.parametrize("test_size", [None, 0.3])
def test_a_correlation_has_chance_as_its_baseline(test_size):
    def correlation(y_true, y_pred):
        return np.corrcoef(y_true, y_pred)[0, 1]

    for weight in (0, 1):
        X, y = planted([weight], rows=150, columns=5)
        search = searched(X, y, k=[1, 2], metric=correlation, test_size=test_size)
        assert search.references_["baseline"]["value"] == pytest.approx(0)
        assert search.beats_baseline_ == bool(weight)
        assert "chance baseline" in search.summary()


def test_two_perfect_lists_are_not_the_same_list():
    X, _ = planted([1], rows=100, columns=3)
    X[:, :2] += 20 * (X[:, :1] > 0)
    search = searched(X, X[:, 0] > 0, k=1, current=["x0", "x1"])
    assert search.references_["current"]["verdict"] == "unclear"


def saved(folder, searches):
    return [each.save(folder / str(at), report=False) for at, each in enumerate(searches)]


def test_compare_shows_the_cost_of_one_column_and_does_not_offer_it(tmp_path):
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    runs = [searched(X, y, each, k=[1, 3, 10, 20]) for each in (FTestSelector(), MRMRSelector())]
    (group,) = compare(saved(tmp_path, runs))["groups"]
    assert group["subsets"][0]["n_features"] == 1 and group["subsets"][0]["cost"]["low"] > 0
    assert group["smallest"]["n_features"] > 1


def test_compare_merges_identical_runs(tmp_path):
    X, y = planted([1, 1])
    runs = [searched(X, y, k=2), searched(X, y, MRMRSelector(), k=2), searched(X, y, k=1)]
    comparison = compare(saved(tmp_path, runs))
    leader, other = comparison["groups"][0]["runs"]
    assert [each["path"] for each in leader["same"]] == [str(tmp_path / "1")]
    assert other["against_leader"]["verdict"] == "worse"
    assert other["cost"]["value"] == pytest.approx(runs[2].cost_["value"])
    assert comparison_table(comparison)["rank"].tolist() == [1, 1, 2]


def test_compare_needs_no_code_for_a_users_metric(tmp_path):
    X, y = planted([1, 1], rows=120, columns=5)
    cubed, other = (lambda y, p, power=power: np.mean(abs(y - p) ** power) for power in (3, 1))
    runs = [searched(X, y, model=Ridge(a), k=[1, 2], metric=cubed) for a in (1, 1000)]
    folders = saved(tmp_path, [*runs, searched(X, y, k=2, metric=other)])
    group, apart = compare(folders)["groups"]
    scores = pd.concat([read_run(each).candidates.query("picked") for each in folders])["score"]
    gain = group["runs"][1]["against_leader"]
    assert gain["gain"] == pytest.approx(scores.iloc[0] - scores.iloc[1])
    assert gain["verdict"] == "worse" and "another metric" in apart["reason"]
