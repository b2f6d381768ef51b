"""Needed columns, through `FDRSelector` and `SubsetSearch`."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

from harness import SubsetSearch
from harness.models import TunedLinear
from harness.selectors import FDRSelector, FTestSelector


def table(rows=500, columns=8, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.standard_normal((rows, columns))).add_prefix("x"), rng


def shown(X, y, threshold=0.01, keep=None, **fit):
    """Every column of a needed cluster."""
    selection = FDRSelector(threshold=threshold, keep=keep).fit(X, y, **fit).selection_
    return set(X.columns[selection.q_value <= threshold])


def searched(X, y, **fit):
    search = SubsetSearch(FTestSelector(k=1), TunedLinear(alpha=1.0), fdr=0.01, cv=2, n_jobs=1)
    return search.fit(X, y, **fit).findings_.summary


SIGNALS = {
    "lines": lambda X: X.x0 - X.x1 + X.x2,
    "curves": lambda X: X.x0**2 + 2 * np.sin(2 * X.x1) + 2 * (X.x2 > 0.5),
    "a pure interaction": lambda X: X.x0 * X.x1 + X.x2,
    "three columns together": lambda X: 1.5 * X.x0 * (1 + X.x1) * (1 + X.x2),
}


@pytest.mark.parametrize("signal", SIGNALS)
@pytest.mark.parametrize("kind", ["quantity", "skewed", "two classes", "three classes", "survival"])
def test_the_true_columns_are_found_and_their_proxy_is_not(signal, kind):
    X, rng = table(rows=1000)
    X["x3"] = 0.8 * X.x0 + 0.6 * X.x3
    latent = SIGNALS[signal](X) + 0.5 * rng.standard_normal(len(X))
    times, leaving = rng.exponential(np.exp(-latent)), rng.exponential(3, len(X))
    y, fit = {
        "quantity": (latent, {}),
        "skewed": (np.exp(latent), {}),
        "two classes": (latent > latent.median(), {}),
        "three classes": (pd.qcut(latent, 3, labels=list("abc")), {}),
        "survival": (np.minimum(times, leaving), {"event": times < leaving}),
    }[kind]
    assert shown(X, y, **fit) == {"x0", "x1", "x2"}


def test_interchangeable_columns_of_any_type_are_one_cluster():
    X, rng = table()
    level = rng.integers(6, size=len(X))
    X = X.assign(cube=X.x0**3, site=np.array(list("abcdef"))[level], size=np.sqrt(level + 0.5))
    y = X.x0 + X["size"] + 0.5 * rng.standard_normal(len(X))
    assert sorted(map(sorted, searched(X, y).needed)) == [["cube", "x0"], ["site", "size"]]
    selector = FDRSelector(threshold=0.01).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["x0", "size"]
    assert selector.selection_.displaced_by[X.columns.get_loc("cube")] == "x0"


def test_a_wider_cluster_is_shown_where_no_member_is_by_itself():
    X, rng = table(rows=2000)
    X["x1"] = 0.85 * X.x0 + 0.53 * X.x1
    noise = rng.standard_normal(len(X))
    assert searched(X, 0.06 * (X.x0 + X.x1) + noise).needed in ([["x0", "x1"]], [["x1", "x0"]])
    assert sorted(searched(X, X.x0 + X.x1 + noise).needed) == [["x0"], ["x1"]]


def test_blanks_and_many_levels_count_and_what_they_imply_does_not():
    X, rng = table(rows=2000)
    town, is_blank = rng.integers(150, size=len(X)), rng.random(len(X)) < 0.3
    of_town = rng.standard_normal(150)
    X = X.assign(
        town=[f"t{at}" for at in town], x0=X.x0.mask(is_blank), x1=of_town[town] + 2 * X.x1
    )
    y = 0.5 * of_town[town] + is_blank + rng.standard_normal(len(X))
    assert shown(X, y) == {"town", "x0"}


def test_a_kept_column_is_adjusted_for_and_not_tested():
    X, rng = table()
    X["x1"] = X.x0 + 0.1 * X.x1
    y = X.x0**2 + X.x2 + rng.standard_normal(len(X))
    assert shown(X, y) >= {"x0", "x1"}
    assert shown(X, y, keep=["x0"]) == {"x2"}


def test_more_columns_than_rows():
    X, rng = table(rows=150, columns=3000)
    y = X.x10 - X.x2000 + X.x2999**2 + 0.5 * rng.standard_normal(len(X))
    assert shown(X, y) == {"x10", "x2000", "x2999"}


def test_a_pure_interaction_among_hundreds_of_columns():
    X, rng = table(rows=400, columns=900)
    assert shown(X, X.x10 * X.x800 + rng.standard_normal(len(X))) == {"x10", "x800"}


def test_a_tall_table_is_sampled_without_losing_its_rare_class():
    X, rng = table(rows=200_000, columns=4)
    assert shown(X, rng.logistic(0.6 * X.x1) > 7.5) == {"x1"}


def test_a_bundle_is_tested_whole_with_its_own_interactions():
    X, rng = table()
    y = X.x0 * X.x1 + rng.standard_normal(len(X))
    assert shown(X, y, bundles={"place": ["x0", "x1", "x2"]}) == {"x0", "x1", "x2"}


def test_a_column_that_only_shortens_the_follow_up_is_not_needed():
    X, rng = table(rows=3000, columns=4)
    times, leaving = rng.exponential(np.exp(-1.5 * X.x0)), np.exp(2 * X.x1 - 1)
    assert shown(X, np.minimum(times, leaving), event=times < leaving) == {"x0"}


def test_a_column_that_only_sets_the_exposure_is_not_needed():
    X, rng = table(rows=2000)
    counts = rng.poisson(np.exp(X.x1) * np.exp(0.5 * X.x0))
    assert shown(X, counts, exposure=np.exp(X.x1)) == {"x0"}


def _independent(rng):
    return rng.standard_normal((300, 11)), {}


def _unequal_variances(rng):
    values = rng.lognormal(size=(300, 11))
    values[:, 0] = values[:, 1] * rng.standard_normal(300)
    return values, {}


def _rare_flags_and_a_rare_class(rng):
    return (rng.random((300, 11)) < 0.05).astype(float), {}


def _weights(rng):
    return rng.standard_normal((300, 11)), {"sample_weight": rng.lognormal(0, 1.5, 300)}


def _groups(rng):
    groups = np.repeat(np.arange(30), 10)
    values = rng.standard_normal((30, 11))[groups] + 0.3 * rng.standard_normal((300, 11))
    return values, {"groups": groups}


def _random_walks(rng):
    return rng.standard_normal((400, 11)).cumsum(axis=0), {"time": np.arange(400)}


def _past_targets(rng):
    y = pd.Series(rng.standard_normal(650))
    past = [y.shift().rolling(width).mean() for width in (1, 3, 7, 14, 28)]
    return np.column_stack([y, *past])[50:], {"time": np.arange(600)}


def _panel(entities, periods):
    def world(rng):
        own = rng.standard_normal((periods, entities, 11)).cumsum(axis=0)
        shared = rng.standard_normal((periods, 1, 11)).cumsum(axis=0)
        values = own + shared + 5 * rng.standard_normal((entities, 11))
        time, groups = np.divmod(np.arange(periods * entities), entities)
        return values.reshape(-1, 11), {"time": time, "groups": groups}

    return world


NOISE = {
    "independent": _independent,
    "unequal variances": _unequal_variances,
    "rare flags and a rare class": _rare_flags_and_a_rare_class,
    "weights": _weights,
    "groups": _groups,
    "random walks": _random_walks,
    "past targets": _past_targets,
    "a short panel": _panel(40, 8),
    "a long panel": _panel(4, 100),
}


@pytest.mark.parametrize("world", NOISE)
def test_noise_seldom_shows_any_column(world):
    alarms, count = 0, 30
    for seed in range(count):
        values, fit = NOISE[world](np.random.default_rng(seed))
        alarms += bool(shown(pd.DataFrame(values[:, 1:]), values[:, 0], 0.1, **fit))
    assert stats.binomtest(alarms, count, 0.1, alternative="greater").pvalue > 0.02


@pytest.mark.parametrize("world", ["groups", "random walks", "a short panel", "a long panel"])
def test_a_real_column_is_found_in_dependent_rows(world):
    values, fit = NOISE[world](np.random.default_rng(0))
    X = pd.DataFrame(values[:, 1:]).add_prefix("x")
    assert shown(X, values[:, 0] + 2 * X.x3, **fit) == {"x3"}


def test_one_flag_gets_welchs_p_value_and_its_share_of_the_error():
    rng = np.random.default_rng(0)
    flag = np.arange(3000) < 8
    y = np.where(flag, 5, 0) + np.where(flag, 3, 0.1) * rng.standard_normal(len(flag))
    found = FDRSelector().fit(flag[:, None] * 1.0, y).selection_.p_value[0]
    assert_allclose(found * 0.75, stats.ttest_ind(y[flag], y[~flag], equal_var=False)[1], rtol=0.05)


def test_q_values_of_unrelated_columns_are_benjamini_and_hochbergs():
    X, rng = table(columns=20)
    y = X @ np.linspace(0, 0.25, 20) + rng.standard_normal(len(X))
    selection = FDRSelector().fit(X, y).selection_
    assert_allclose(
        selection.q_value, sm.stats.multipletests(selection.p_value, method="fdr_bh")[1]
    )
    assert 3 < selection.support.sum() < 20


def test_it_says_when_rows_or_groups_are_too_few():
    X, rng = table(rows=600)
    y, rows = rng.standard_normal(len(X)), np.arange(len(X))
    assert searched(X, y).needed_note == ""
    assert "20 rows are too few" in searched(X[:20], y[:20]).needed_note
    assert "4 groups are too few" in searched(X, y, groups=rows % 4).needed_note
    assert "9 rows outside the commonest class" in searched(X, rows % 70 == 0).needed_note


def test_it_names_a_column_that_cannot_be_told_from_the_period():
    X, rng = table(rows=600)
    year = np.arange(len(X)) // 100
    summary = searched(X.assign(rate=rng.random(6)[year]), X.x0 + rng.random(len(X)), time=year)
    assert summary.needed == [["x0"]]
    assert summary.needed_note.endswith("within a period: rate.")
