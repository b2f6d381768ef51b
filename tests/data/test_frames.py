"""A table in memory means what the same table means in a file."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from harness.data.dataset import (
    DatasetSpec,
    load_dataset,
    read_for_prediction,
    type_table,
    typed_times,
)
from harness.errors import InputError

DAYS = [datetime.date(2024, 3, 1), None, datetime.date(2024, 1, 1)]
STAMPS = [pd.Timestamp("2024-03-01"), pd.NaT, pd.Timestamp("2024-01-01")]
PRICES = [Decimal("1.250"), None, Decimal("20")]


def assert_same(frame, expected):
    pd.testing.assert_frame_equal(frame, expected, check_index_type=False, check_categorical=False)


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (PRICES, "numeric", [1.25, np.nan, 20]),
        (pd.array(PRICES, pd.ArrowDtype(pa.decimal128(9, 3))), "numeric", [1.25, np.nan, 20]),
        (pd.array([1, None, 3], "Int8"), "numeric", [1, np.nan, 3]),
        (pd.Categorical([10, None, 2], ordered=True), "numeric", [10, np.nan, 2]),
        (DAYS, "date", STAMPS),
        (pd.array(DAYS, pd.ArrowDtype(pa.date32())), "date", STAMPS),
        (pd.PeriodIndex(STAMPS, freq="M"), "date", STAMPS),
        (pd.to_timedelta(["36h", None, "-30min"]), "clock", [36, np.nan, -0.5]),
        ([datetime.time(6, 30), None, datetime.time(18)], "clock", [6.5, np.nan, 18]),
        (pd.Categorical(["hi", None, "lo"], ["lo", "mid", "hi"], True), "ordinal", [2, np.nan, 0]),
        (pd.Categorical(["1", "2", "3+"] * 2, ordered=True), "categorical", ["1", "2", "3+"] * 2),
        (pd.Categorical([3, None, 1]), "categorical", ["3", np.nan, "1"]),
        (pd.array([True, None, False], "boolean"), "categorical", ["True", np.nan, "False"]),
        ([True, True, False], "categorical", ["True", "True", "False"]),
    ],
)
def test_stored_types_are_what_they_are(cells, kind, values):
    frame = pd.DataFrame({"x": cells})
    for source in (frame, pa.table(frame)):
        typed, schema = type_table(source)
        assert schema.columns["x"].kind == kind
        assert typed.x.astype(object).equals(pd.Series(values, dtype=typed.x.dtype).astype(object))
        assert_same(schema.conform(source), typed)
        assert_same(schema.conform(typed), typed)
        assert_same(type_table(typed)[0], typed)


def test_ranks_are_found_again_in_a_file(save):
    sizes = pd.Categorical(["S", "L", "M"], ["S", "M", "L"], ordered=True)
    schema = type_table(pd.DataFrame({"size": sizes}))[1]
    new = read_for_prediction(save("size\nL\ns\nXL\n"), schema)
    np.testing.assert_array_equal(new.frame["size"], [2, 0, np.nan])
    assert "XL" in new.warnings[0].message
    assert read_for_prediction(save("size\n2.0\n"), schema).frame["size"].tolist() == [2]


def test_an_ordered_target_keeps_its_labels(houses):
    grades = pd.cut(houses.price, 3, labels=["low", "mid", "high"])
    data = load_dataset(DatasetSpec(path=houses.assign(price=grades), target="price"))
    assert data.y.tolist() == grades.tolist()


@pytest.mark.parametrize("kind", [pa.decimal128(18), pa.decimal128(20, 2), pa.int64()], ids=str)
def test_long_identifiers_stay_exact(load, houses, tmp_path, kind):
    ids = [None, *(10**17 + row // 4 for row in range(1, 40))]
    table = pa.table(houses).append_column("patient_id", pa.array(ids, kind))
    pa.parquet.write_table(table, tmp_path / "a.parquet")
    assert load(tmp_path / "a.parquet").groups.tolist()[1:] == [*map(str, ids[1:])]


def test_labels_are_the_users_own(houses):
    assert list(type_table(pl.from_pandas(houses))[0]) == list(houses)
    frame = houses.iloc[:, :3].set_axis([2016, "two  words", ("a", 1)], axis=1)
    typed, schema = type_table(frame)
    assert list(typed) == ["2016", "two  words", "a 1"]
    assert_same(schema.only(["a 1"]).conform(frame.iloc[:, ::-1]), typed[["a 1"]])
    with pytest.raises(InputError, match="'a' is repeated"):
        type_table(frame.set_axis(["a", "b", "a"], axis=1))


def test_an_array_is_matched_by_position(houses):
    typed, schema = type_table(houses.to_numpy())
    assert_same(typed.set_axis(houses.columns, axis=1), type_table(houses)[0])
    assert_same(schema.only(["x4", "x0"]).conform(houses.to_numpy()), typed[["x4", "x0"]])
    with pytest.raises(InputError, match="read 6 columns"):
        schema.conform(houses.to_numpy()[:, :5])


def test_floats_are_not_copied():
    values = np.random.default_rng(0).normal(size=(20, 3))
    assert np.shares_memory(type_table(values)[0].to_numpy(), values)


def test_categories_that_became_floats():
    schema = type_table(pd.DataFrame({"x": pd.Categorical([1, 2, 3, 4])}))[1]
    assert schema.conform(pd.DataFrame({"x": [4, np.nan, 1]})).x.tolist() == ["4", np.nan, "1"]


def test_times_are_typed_as_in_a_file():
    times = typed_times(["01/31/2020", "12/01/2019"])
    assert times.tolist() == [pd.Timestamp("2020-01-31"), pd.Timestamp("2019-12-01")]


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2024-01-10", periods=40),
        pd.date_range("2024-01-10", periods=40, name="day"),
        pd.period_range("2020-01", periods=40, freq="M", name="month"),
        pd.RangeIndex(1980, 2020, name="year"),
    ],
)
def test_an_index_counts_as_it_does_in_csv(load, houses, tmp_path, index):
    frame = houses.assign(price=np.cumsum(houses.price - 55)).set_axis(index)
    frame.to_parquet(tmp_path / "a.parquet")
    expected = load(frame.to_csv())
    assert expected.time is not None
    for source in (tmp_path / "a.parquet", frame):
        data = load_dataset(DatasetSpec(path=source, target="price"))
        assert_same(data.X.assign(time=data.time), expected.X.assign(time=expected.time))
    assert_same(expected.schema.conform(frame).reset_index(drop=True), expected.X)


def test_a_label_that_pandas_loses_beside_blanks(load, save, houses):
    houses["city"] = ["None", "Oslo", "", "Rome"] * 10
    data = load(houses)
    with pytest.raises(InputError, match="keep_default_na=False"):
        data.schema.conform(pd.read_csv(save(houses)))
    assert_same(data.schema.conform(pd.read_csv(save(houses), keep_default_na=False)), data.X)
    assert_same(data.schema.conform(pl.read_csv(save(houses))), data.X)


def test_a_bare_number_among_percentages(load, save, houses):
    schema = load(houses.assign(rate=[f"{row * 17 % 40}%" for row in range(40)])).schema
    schema = schema.only(["rate"])
    assert read_for_prediction(save("rate\n12%\n0.12\n"), schema).frame.rate.tolist() == [0.12] * 2
    with pytest.raises(InputError, match=r"row 2 has a bare 12\. Write 12%"):
        read_for_prediction(save("rate\n12%\n12\n"), schema)
    with pytest.raises(InputError, match="bare 12"):
        schema.conform(pd.DataFrame({"rate": [12]}))


@pytest.mark.parametrize("name", ["area", "city"])
def test_a_needed_column_that_is_wholly_empty(load, save, houses, name):
    schema, new = load(houses).schema, houses.assign(**{name: np.nan})
    with pytest.raises(InputError, match=f"All 40 new rows are empty in {name}"):
        read_for_prediction(save(new), schema)
    with pytest.raises(InputError, match=f"empty in {name}"):
        type_table(houses)[1].conform(new)
    assert len(schema.only(["rooms", "rate"]).conform(new.assign(rate=np.nan))) == 40


@pytest.mark.parametrize(
    ("step", "parts"),
    [
        ("D", ["weekday", "month", "day"]),
        ("5h", ["weekday", "day", "hour"]),
        ("W", ["month", "day"]),
        ("ME", ["month"]),
        ("YS", []),
    ],
)
def test_a_date_gives_the_parts_that_it_resolves(step, parts):
    dates = pd.Series(pd.date_range("2020-01-01", periods=200, freq=step))
    typed, _ = type_table(dates.to_frame("sold"))
    assert list(typed) == ["sold", *(f"sold_{part}" for part in parts)]
    for part in parts:
        layout = {"weekday": "%A", "month": "%B", "day": "%d", "hour": "%H"}[part]
        column = typed[f"sold_{part}"]
        expected = dates.dt.strftime(layout).astype(float if column.dtype == float else "str")
        assert column.tolist() == expected.tolist()


def test_the_parts_of_a_date_that_orders_the_folds(load, save, houses):
    frame = houses.assign(day=pd.date_range("2024-01-10", periods=40).strftime("%d/%m/%Y"))
    data = load(frame, drop="day_day")
    assert (data.time.name, list(data.X)[5:]) == ("day", ["day_weekday"])
    schema = data.schema.only(["day_weekday"])
    for new in ("day\n01/02/2024\n", "day_weekday\nThursday\n"):
        assert read_for_prediction(save(new), schema).frame.day_weekday.tolist() == ["Thursday"]
    assert list(load(frame, drop="day").X) == list(houses)[:5]
    unordered = load(frame, time=None, drop="day_*").X
    assert_same(type_table(unordered)[0], unordered)
