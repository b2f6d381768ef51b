import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from harness.data.folds import Rows
from harness.data.target import Target
from harness.errors import InputError

seeded = settings(derandomize=True, database=None, max_examples=60, deadline=None)
labels = st.lists(st.integers(0, 12), min_size=20, max_size=80).filter(lambda v: len(set(v)) > 6)


@pytest.mark.parametrize(
    ("splitter", "y"), [(KFold, np.arange(50.0)), (StratifiedKFold, np.arange(50) % 3)]
)
def test_plain_folds_and_holdout_are_sklearns(splitter, y):
    rows, target = Rows.of(50), Target.of(y)
    expected = splitter(5, shuffle=True, random_state=7).split(y, y)
    assert [s.test.tolist() for s in rows.folds(target, 5, 7)] == [t.tolist() for _, t in expected]
    strata = y if target.n_classes else None
    held = train_test_split(np.arange(50), test_size=0.3, random_state=7, stratify=strata)[1]
    assert rows.holdout(target, 0.3, 7).test.tolist() == sorted(held)


@seeded
@given(labels, st.sampled_from(["groups", "copies"]))
def test_groups_and_copies_stay_whole(values, kind):
    values = np.array(values)
    rows, target = Rows.of(len(values), **{kind: values}), Target.of(np.arange(len(values)) % 2)
    folds = rows.folds(target, 5, 0)
    assert sorted(np.concatenate([split.test for split in folds])) == list(range(len(values)))
    for split in [*folds, rows.holdout(target, 0.3, 0)]:
        assert not set(values[split.train]) & set(values[split.test])


@seeded
@given(labels)
def test_time_runs_forward_and_keeps_equal_stamps_together(values):
    values = np.array(values)
    rows, target = Rows.of(len(values), time=values), Target(np.zeros(len(values)))
    folds = rows.folds(target, 5, 0)
    assert len(folds) == 5
    for split in [*folds, rows.holdout(target, 0.3, 0)]:
        assert values[split.train].max() < values[split.test].min()


def test_copies_in_two_groups_join_them():
    rows = Rows.of(6, groups=list("aabbcc"), copies=[0, 1, 1, 2, 3, 4])
    assert rows.unit.tolist() == [0, 0, 0, 0, 1, 1]


def test_too_few_groups_are_refused():
    with pytest.raises(InputError, match=r"validation\.folds=5 needs more than the 3 groups"):
        Rows.of(30, groups=np.arange(30) % 3).folds(Target(np.zeros(30)), 5, 0)


def test_a_panel_runs_forward_and_is_resampled_in_whole_periods():
    entity, period = np.divmod(np.random.default_rng(0).permutation(400), 40)
    rows = Rows.of(400, groups=entity, time=period)
    folds = rows.folds(Target(np.zeros(400)), 5, 0)
    assert all(period[split.train].max() < period[split.test].min() for split in folds)
    assert rows.take(folds[2].train).entity.tolist() == entity[folds[2].train].tolist()
    units = pd.Series(rows.resampling_units(np.arange(400)))
    assert (units.nunique(), units.groupby(period).nunique().max()) == (6, 1)


@pytest.mark.parametrize(
    ("times", "periods"),
    [
        (pd.bdate_range("2024-01-04", periods=5), [0, 1, 4, 5, 6]),
        (pd.date_range("2024", periods=6, freq="MS").delete(3), [0, 1, 2, 4, 5]),
        (pd.Timestamp("2024") + pd.to_timedelta([9, 11, 40, 47, 80], unit="h"), [0, 0, 1, 1, 3]),
        ([1995, 1980, 1985, 2000, 1980], [3, 0, 1, 4, 0]),
    ],
)
def test_periods_keep_the_gaps(times, periods):
    assert Rows.of(5, time=times).period.tolist() == periods


def test_rare_classes_are_spread_without_touching_the_warning_filters():
    y, filters = np.repeat([0, 1], [47, 3]), list(warnings.filters)
    folds = Rows.of(50).folds(Target.of(y), 5, 0)
    assert sorted(y[split.test].sum() for split in folds) == [0, 0, 1, 1, 1]
    assert warnings.filters == filters
