import json
import shlex
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest

from harness.data.dataset import DatasetSpec, inspect_table, load_dataset
from harness.data.notes import override
from harness.errors import InputError

DAYS = pd.date_range("2024-01-10", periods=40)
SHUFFLE = np.arange(40) * 17 % 40


def note(notes, kind):
    (found,) = [each for each in notes if each.kind == kind]
    return found


def test_rows_without_a_target_are_set_aside(load, houses):
    houses.loc[[3, 7], "price"] = np.nan
    data = load(houses)
    assert data.unlabelled.index.tolist() == [3, 7]
    assert data.X.index.tolist() == data.y.index.tolist() == houses.price.dropna().index.tolist()
    assert data.unlabelled.dtypes.equals(data.X.dtypes)
    assert "2 rows" in note(data.decisions, "unlabelled").message


def test_tasks(load, houses):
    assert (load(houses, "rooms").task, load(houses, "rooms").y.dtype) == ("classification", int)
    assert load(houses, "rooms", task="regression").y.dtype == float
    assert "dataset.na_values" in note(load(houses, "city").warnings, "na_class").message


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("x", np.arange(40), "row identifier"),
        ("x", 900 - np.cumsum(SHUFFLE % 4 + 1), "row identifier"),
        ("HouseID", SHUFFLE * 1013, "row identifier"),
        ("x", [f"H{row}" for row in SHUFFLE], "row identifier"),
        ("x", [f"a house with {row} fine old trees" for row in SHUFFLE], "free text"),
        ("x", np.nan, "empty"),
        ("x", np.arange(1980, 2020), None),
        ("x", np.arange(40) + 0.5, None),
        ("population", np.arange(40) ** 3 + np.arange(40) * 50, None),
        ("Reynolds number", SHUFFLE * 1013 + 2000, None),
        ("Reynolds number", np.arange(40) * 500 + 2000, None),
        ("Invoice No", SHUFFLE + 5000, "row identifier"),
        ("household", SHUFFLE % 7 + 1, None),
        ("dose", np.arange(40) * 5, None),
        ("distance", np.arange(18, 58), None),
        ("x", np.arange(1, 41) * 1e300, None),
        ("x", np.arange(1, 41) * 1e-300, None),
        ("paid", SHUFFLE * 1013, None),
        ("x", np.arange(40) // 3, None),
    ],
)
def test_identifiers(load, houses, name, values, reason):
    assert load(houses.assign(**{name: values})).excluded.get(name) == reason


def test_keep_drop_and_include(load, houses):
    frame = houses.assign(id=range(40), **{"r[a]": houses.area + 1})
    data = load(frame, keep=["id", "rooms"], drop="r*")
    assert (data.keep, list(data.X)) == (["rooms", "id"], ["city", "area", "rooms", "income", "id"])
    data = load(frame, include="id", drop=["r[a]"])
    assert (data.keep, data.excluded) == ([], {"r[a]": "dataset.drop"})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"target": None}, "one of: city, area"),
        ({"target": "prize"}, "Did you mean 'price'"),
        ({"drop": "romos"}, "Did you mean 'rooms'"),
        ({"drop": "*"}, "No features are left"),
        ({"keep": "price"}, "has the target"),
        ({"keep": "area", "drop": "area"}, "both have area"),
        ({"target": "same"}, "is constant"),
        ({"target": "name"}, "too many for classes"),
        ({"target": "city", "task": "regression"}, "needs numbers"),
        ({"time": "city"}, "has no order"),
        ({"time": "rate"}, "missing in 2 rows"),
        ({"groups": "same"}, "fewer than two groups"),
        ({"filter": [{"column": "area", "max": 0}]}, "leaves no rows"),
        ({"filter": [{"column": "area", "max": 700}]}, "at least 10"),
        ({"filter": [{"column": "city", "max": 0}]}, "holds text"),
        ({"filter": [{"column": "area", "max": "big"}]}, "Give a number"),
        ({"filter": [{"column": "area", "mx": 1}]}, "Did you mean 'max'"),
    ],
)
def test_mistakes(load, houses, keys, message):
    with pytest.raises(InputError, match=message):
        load(houses.assign(same=1, name=[f"H{row}" for row in range(40)]), **keys)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *[("source", "iris"), ("task", "rank"), ("header", 0), ("encoding", "rot13")],
        *[("separator", ";;"), ("decimal", ";"), ("dayfirst", "yes"), ("missing_codes", ["x"])],
        *[("copies", 3), ("keep", {"a": 1}), ("rows", 1.5), ("noise", -1), ("filter", "a > 1")],
        *[("target", ["a"]), ("bundles", ["a"]), ("seed", -1)],
    ],
)
def test_bad_values(key, value):
    with pytest.raises(InputError, match=f"dataset.{key}="):
        DatasetSpec(**{key: value})


def test_filters(load, houses):
    houses.loc[0, "area"] = 1e6
    rules = [
        {"column": "area", "within_iqr": 3},
        {"column": "rooms", "min": 2, "max": 5},
        {"column": "city", "one_of": ["Oslo", "NA", "zürich"]},
    ]
    expected = houses[1:].query("rooms >= 2 and city != 'São Paulo'")
    assert load(houses, filter=rules).X.index.tolist() == expected.index.tolist()
    assert len(load(houses.assign(day=DAYS), filter={"column": "day", "min": "2024-01-20"}).X) == 30


def test_missing_codes(load, houses):
    houses.loc[[1, 2], ["income", "rate", "rooms", "price"]] = -200
    data = load(houses)
    assert data.unlabelled[["income", "rate", "rooms"]].isna().all(axis=None)
    assert len(data.unlabelled) == 2
    assert load(houses, missing_codes=None).X.rate[1] == -200


def test_a_code_in_one_column_is_only_pointed_out(load, houses):
    houses.loc[[1, 2], "rate"] = -999
    data = load(houses)
    assert data.X.rate[1] == -999
    assert "dataset.missing_codes=[-999]" in data.warnings[0].message
    assert np.isnan(load(houses, missing_codes=[-999]).X.rate[1])


def test_a_negative_code_in_a_target_that_is_never_negative(load, houses):
    houses["price"] = np.where(np.arange(40) % 8, SHUFFLE * 4 + 1, -99)
    data = load(houses)
    assert (len(data.unlabelled), data.y.min()) == (5, 5)


@pytest.mark.parametrize("largest", [20, 70, 98])
def test_a_code_of_other_columns_costs_no_row_of_the_target(load, houses, largest):
    frame = houses.assign(a=SHUFFLE % 5, b=SHUFFLE % 3, price=np.linspace(1, largest, 40).round())
    frame.loc[[1, 2, 3], ["a", "b"]] = 99
    frame.loc[[7] if largest == 20 else [7, 8], "price"] = 99
    data = load(frame)
    assert (len(data.y), data.y.max(), data.X.a.max()) == (40, 99, 4)


@pytest.mark.parametrize("scale", [1e300, 1e-300])
def test_no_check_loses_a_column_to_its_scale(load, houses, scale):
    numbers = ["area", "rooms", "income", "rate"]
    frame = houses.assign(**{name: houses[name] * scale for name in numbers})
    data = load(frame)
    assert (data.excluded, data.warnings) == ({}, [])
    np.testing.assert_allclose(data.X[numbers], frame[numbers])
    leaky = load(frame.assign(price=houses.area + houses.income))
    assert note(leaky.warnings, "leak").columns == ["area", "income"]


def test_a_shared_floor_is_no_code(load, houses):
    floored = houses.assign(a=np.maximum(SHUFFLE - 20, -10), b=np.maximum(15 - SHUFFLE, -10))
    assert load(floored).X.a.min() == -10


def test_inspection(save, houses):
    path = save(houses.assign(id=range(40), day=DAYS))
    found = json.loads(json.dumps(inspect_table(DatasetSpec(path=path)), allow_nan=False))
    columns = {column["name"]: column for column in found["columns"]}
    assert (found["rows"], found["task"], found["scheme"]) == (40, None, "time")
    assert (columns["rate"]["missing"], columns["city"]["distinct"]) == (pytest.approx(0.05), 4)
    assert (columns["id"]["role"], columns["id"]["examples"]) == ("row identifier", ["0", "1", "2"])
    assert inspect_table(DatasetSpec(path=path, target="price"))["task"] == "regression"
    short = inspect_table(DatasetSpec(path=save(houses[:3]), target="price"))
    assert short["warnings"][0]["kind"] == "unusable"


def test_overrides_survive_a_shell():
    assert override("drop", ["a", "b"]) == "'dataset.drop=[a,b]'"
    assert shlex.split(override("drop", ["it's $5", "b"])) == ['dataset.drop=["it\'s $5",b]']


@pytest.mark.parametrize(
    ("source", "column", "task"),
    [
        ("diabetes", "age", "regression"),
        ("wine", "proline", "classification"),
        ("breast_cancer", "mean area", "classification"),
    ],
)
def test_bundled_tables_have_raw_units(source, column, task):
    data = load_dataset(DatasetSpec(source=source))
    assert (data.task, data.warnings, data.excluded) == (task, [], {})
    assert data.X[column].mean() > 40


def test_synthetic_tables():
    data = load_dataset(DatasetSpec(source="synthetic", informative=3))
    strongest = data.X.corrwith(data.y).abs().nlargest(3).index
    assert sorted(strongest) == ["signal_1", "signal_2", "signal_3"]
    noise = load_dataset(DatasetSpec(source="synthetic", informative=0, classes=12, noise=0))
    assert (noise.task, noise.y.nunique()) == ("classification", 12)
    assert noise.X.corrwith(noise.y).abs().max() < 0.2


def test_california_without_a_network(monkeypatch):
    def fail(**_):
        raise URLError("no route")

    monkeypatch.setattr("sklearn.datasets.fetch_california_housing", fail)
    with pytest.raises(InputError, match=r"dataset\.path"):
        load_dataset(DatasetSpec(source="california"))
