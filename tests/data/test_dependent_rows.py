"""Rows that repeat each other, follow each other in time, or come from one subject."""

import numpy as np
import pandas as pd
import pytest
from harness.data.copies import find_copies

MONTHS = pd.date_range("2004-01-01", periods=120, freq="MS")


def noise(rows, columns=20, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, columns + 1)).round(3)
    return pd.DataFrame(values).add_prefix("x").rename(columns={f"x{columns}": "price"})


def kinds(notes):
    return {each.kind for each in notes}


@pytest.mark.parametrize(
    "differ",
    [
        {"source": np.repeat(["jan", "feb", "mar"], 60)},
        {"loaded": pd.to_datetime(np.arange(180) * 77 % 180, unit="h")},
        {"price": np.random.default_rng(1).normal(size=180)},
    ],
)
def test_rows_that_differ_only_in_a_stamp_or_the_target_are_copies(load, differ):
    data = load(pd.concat([noise(60)] * 3, ignore_index=True).assign(**differ))
    assert pd.factorize(data.copies)[0].tolist() == list(range(60)) * 3


def test_a_few_oversampled_rows_are_copies():
    frame = noise(100).assign(price=np.arange(100) < 2)
    frame = frame.iloc[[*range(100), *[0, 1] * 50]]
    copies = find_copies(frame.drop(columns="price"), frame.price)
    assert pd.factorize(copies)[0].tolist() == [*range(100), *[0, 1] * 50]


@pytest.mark.parametrize("levels", [2, 5])
def test_answers_to_a_survey_are_not_near_copies(levels):
    answers = pd.DataFrame(np.random.default_rng(0).integers(levels, size=(2000, 8)))
    y = np.arange(2000) % 2
    copies = find_copies(answers, y)
    assert copies is None or answers.assign(y=y).groupby(copies).nunique().max(axis=None) == 1


@pytest.fixture
def orders():
    """Columns that follow from the product recur far more than independent ones would."""
    random = np.random.default_rng(0)
    products = noise(40, 3).drop(columns="price").assign(product=[f"P{at}" for at in range(40)])
    frame = products.iloc[random.integers(40, size=2000)].reset_index(drop=True)
    return frame.assign(price=(random.random(2000) < 0.3 + 0.05 * frame.x0) * 1)


def test_the_orders_of_a_product_are_not_copies(load, orders):
    data = load(orders)
    assert (data.copies, data.excluded) == (None, {})
    assert load(pd.concat([orders] * 2)).copies is not None


def test_no_order_is_lost_from_a_dated_table(load, orders):
    assert len(load(orders.assign(date=pd.date_range("2020", periods=2000, freq="h"))).y) == 2000


def test_a_calendar_does_not_replay_itself(load):
    hours = pd.date_range("2020", periods=1000, freq="h")
    frame = pd.DataFrame({"date": hours, "hour": hours.hour, "price": np.arange(1000) % 333 == 7})
    assert len(load(frame).y) == 1000


def test_measurements_at_a_few_sites_are_not_near_copies(load):
    sites = noise(12, 8).iloc[np.arange(600) % 12].reset_index(drop=True)
    assert (
        load(sites.assign(**noise(600, 2, seed=1).rename(columns={"x0": "a", "x1": "b"}))).copies
        is None
    )


def test_later_repeats_are_not_scored_in_time(load):
    frame = pd.concat([noise(60)] * 2, ignore_index=True).assign(exported=MONTHS)
    assert load(frame).X.index.tolist() == list(range(60))
    assert len(load(frame, copies=None).X) == 120


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("month", MONTHS.strftime("%Y%m")),
        ("year", MONTHS.year),
        ("time", 1_700_000_000 + 60 * np.arange(120)),
        ("when", pd.date_range("2020-01-06", periods=120, freq="W").strftime("%G-W%V")),
        ("when", [f"Q{at % 4 + 1} {1960 + at // 4}" for at in range(120)]),
        ("when", MONTHS.strftime("%Y-%m-%d %H:%M:%S EST")),
    ],
)
def test_a_wandering_target_is_split_in_time(load, name, times):
    frame = noise(120, 5).cumsum().assign(**{name: times})
    assert load(frame).time.is_monotonic_increasing
    assert load(frame, time=None).time is None


def test_a_shuffled_series_is_put_back_in_order(load):
    frame = noise(120, 5).cumsum().assign(date=MONTHS).sample(frac=1, random_state=0)
    assert load(frame).time.tolist() == frame.date.tolist()


def test_a_curve_along_a_birth_date_or_a_factor_makes_no_series(load):
    frame = noise(120, 2)
    frame["price"] += 9 * np.sin(np.arange(120) // 12)
    assert load(frame.assign(birth_date=MONTHS).sample(frac=1, random_state=0)).time is None
    assert load(frame.assign(time=np.arange(120) // 12 * 10)).time is None


def test_a_year_alone_makes_no_series(load):
    assert load(noise(120, 5).assign(year=MONTHS.year)).time is None


@pytest.mark.parametrize("name", ["USUBJID", "PatID", "Patient Name", "member_id", "MRN"])
def test_names_of_subject_columns(load, name):
    labels = [f"P{row // 4}" for row in range(120)]
    assert load(noise(120).assign(**{name: labels})).groups.tolist() == labels


def test_a_subject_that_is_named_on_its_first_row_only(load):
    labels = pd.Series([f"P{row // 4}" for row in range(120)])
    data = load(noise(120).assign(patient_id=labels.mask(labels.duplicated())))
    assert data.groups.tolist() == labels.tolist()


def test_another_id_is_pointed_out_when_its_rows_share_a_target(load):
    frame = noise(120).assign(store_id=np.arange(120) % 12)
    assert "subjects" not in kinds(load(frame).warnings)
    assert "subjects" in kinds(load(frame.assign(price=frame.price + frame.store_id**2)).warnings)
