import json

import numpy as np
import pandas as pd
import pytest

from harness.data.dataset import read_for_prediction
from harness.data.schema import Schema
from harness.errors import InputError


@pytest.fixture
def raw(houses):
    frame = houses.assign(
        code=["020", "120"] * 20,
        built=pd.to_datetime(np.arange(40) * 17 % 40, unit="D").strftime("%d/%m/%Y"),
        opens=["08:30", "09:00"] * 20,
        sold=["TRUE", "FALSE"] * 20,
    )
    frame.loc[[1, 2], ["income", "rooms"]] = -200
    return frame.assign(rate=frame.rate.astype(object).fillna("Not Available"))


def assert_same(frame, expected):
    pd.testing.assert_frame_equal(frame, expected, check_index_type=False, check_categorical=False)


def test_a_frame_from_pandas_is_typed_as_in_training(load, save, raw):
    data = load(raw)
    schema = Schema.from_dict(json.loads(json.dumps(data.schema.to_dict())))
    assert schema == data.schema
    frame = pd.read_csv(save(raw)).iloc[:, ::-1].rename(columns=" {} ".format)
    assert_same(schema.conform(frame), data.X)
    assert_same(schema.conform(frame[3:4]), data.X[3:4])
    assert schema.conform(frame[:0]).shape == (0, data.X.shape[1])


def test_typed_frames_pass_unchanged(load, raw):
    raw.loc[0, "city"] = ""
    data = load(raw)
    assert data.X.city.isna().sum() == 1
    pd.testing.assert_frame_equal(data.schema.conform(data.X), data.X)
    assert data.schema.only([]).conform(data.X).shape == (40, 0)


def test_wholly_missing_columns(load, raw):
    data = load(raw, drop="city")
    typed = data.schema.conform(pd.DataFrame(np.nan, index=[0], columns=data.X.columns))
    assert typed.isna().all(axis=None)
    assert [dtype.kind for dtype in typed.dtypes] == [dtype.kind for dtype in data.X.dtypes]


def test_only_the_needed_columns_are_needed(load, raw):
    schema = load(raw).schema
    assert list(schema.only(["rate", "city"]).conform(raw[["city", "rate"]])) == ["rate", "city"]
    with pytest.raises(InputError, match="needs: area"):
        schema.conform(raw.drop(columns="area"))
    with pytest.raises(InputError, match=r"Column area .* row 1 has 'large'"):
        schema.conform(raw.assign(area="large"))


def test_names_as_pandas_changes_them(load, save, houses):
    frame = houses.rename(columns={"rooms": "area", "income": ""})
    data = load(frame)
    assert_same(data.schema.conform(pd.read_csv(save(frame))), data.X)


def test_a_new_file_has_its_own_dialect(load, save, raw, tmp_path):
    data = load(raw)
    new = raw.drop(columns="price").iloc[:, ::-1]
    path = save(new.to_csv(index=False, sep=";", decimal=",").encode("utf-16"), "new.csv")
    assert_same(read_for_prediction(path, data.schema).frame, data.X)
    new.to_excel(tmp_path / "new.xlsx", index=False)
    assert_same(read_for_prediction(tmp_path / "new.xlsx", data.schema).frame, data.X)
    assert_same(read_for_prediction(save(new[:1]), data.schema).frame, data.X[:1])


def test_training_settles_what_one_row_cannot(load, save, raw):
    schema = load(raw.to_csv(index=False, sep=";", decimal=",")).schema.only(["area", "built"])
    row = read_for_prediction(save("area;built\n1,234;01/02/2024\n"), schema).frame.iloc[0]
    assert row.tolist() == [1.234, pd.Timestamp("2024-02-01")]


@pytest.mark.parametrize(
    "content",
    [
        "area\n1.5\n\n2\n",
        'area\n1.5\n""\n2',
        "name,area\na,1.5\nb,\nc,2\n",
        "name,area\na,1.5\n,\nc,2\n\n,\n",
        "name;area\na b;1,5\nb;?\nc;2\n",
    ],
)
def test_each_record_gets_a_row(load, save, houses, content):
    schema = load(houses).schema.only(["area"])
    np.testing.assert_array_equal(
        read_for_prediction(save(content), schema).frame.area, [1.5, np.nan, 2]
    )


def test_one_column_of_text(load, save, houses):
    schema = load(houses).schema.only(["city"])
    cities = read_for_prediction(save("city\nSão Paulo\nNA\n\nNew York\n"), schema).frame.city
    assert cities.tolist() == ["São Paulo", "NA", np.nan, "New York"]


def test_files_without_a_header(load, save, houses):
    def headless(frame):
        return frame.to_csv(index=False, header=False)

    data = load(headless(houses), "column_2")
    for frame in (houses, houses.drop(columns="area"), houses[:1]):
        found = read_for_prediction(save(headless(frame)), data.schema).frame
        assert_same(found, data.X[: len(frame)])
    assert_same(read_for_prediction(save(data.X), data.schema).frame, data.X)
    assert_same(data.schema.conform(pd.read_csv(save(headless(houses)), header=None)), data.X)
    with pytest.raises(InputError, match="6 columns, and these rows have 3"):
        read_for_prediction(save(headless(houses.iloc[:, :3])), data.schema)
