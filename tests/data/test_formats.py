"""Each further format, written by its own library, gives the table that the CSV file gives."""

import gzip
import json
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest
from sklearn.datasets import dump_svmlight_file

from harness.data.dataset import read_for_prediction
from harness.errors import InputError


def write_arff(frame, path):
    kinds = {"city": "{Zürich, 'São Paulo', Oslo, NA}", "built": "date 'yyyy-MM-dd'"}
    lines = [f"@attribute '{name}' {kinds.get(name, 'numeric')}" for name in frame]
    rows = frame.to_csv(index=False, header=False, na_rep="?").replace("São Paulo", "'São Paulo'")
    path.write_text("\n".join(["% Sales", "@RELATION houses", *lines, "@data", rows]), "utf-8")


def write_parts(frame, path):
    path.mkdir()
    (path / "_SUCCESS").touch()
    for part in range(20):
        frame[2 * part : 2 * part + 2].to_parquet(path / f"part-{part}.parquet")


WRITERS = {
    "arff": write_arff,
    "feather": pd.DataFrame.to_feather,
    "jsonl": lambda f, path: f.to_json(path, orient="records", lines=True, date_format="iso"),
    "parquet": write_parts,
    "spss": lambda frame, path: pyreadstat.write_sav(frame, path),
    "stata": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "xport": lambda frame, path: pyreadstat.write_xport(frame, path),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_the_same_table_as_from_csv(load, houses, tmp_path, kind):
    frame = houses.assign(built=pd.to_datetime(np.arange(40) * 17 % 40, unit="D").as_unit("us"))
    WRITERS[kind](frame, tmp_path / "table")
    data, plain = load(tmp_path / "table"), load(frame)
    assert data.reading["format"] == kind
    pd.testing.assert_frame_equal(data.X.assign(y=data.y), plain.X.assign(y=plain.y))
    again = read_for_prediction(tmp_path / "table", plain.schema).frame
    pd.testing.assert_frame_equal(again, plain.X, check_index_type=False)


@pytest.mark.parametrize("kind", ["arff", "feather", "jsonl", "spss", "stata"])
def test_a_file_that_was_cut_short_is_refused(load, houses, tmp_path, kind):
    WRITERS[kind](houses, tmp_path / "table")
    with pytest.raises(InputError, match="cannot be read"):
        load((tmp_path / "table").read_bytes()[:-30])


def test_labelled_values_are_their_labels(load, houses, tmp_path):
    labels = {"rooms": dict(enumerate(["one", "two", "three", "four", "five"], 1))}
    houses.drop(columns="city").to_stata(tmp_path / "a.dta", write_index=False, value_labels=labels)
    assert load(tmp_path / "a.dta").X.rooms.tolist() == houses.rooms.map(labels["rooms"]).tolist()


def test_json_records_within_records(load, houses):
    records = [
        {"plot": {"area": area, "rooms": rooms if row else "n/a"}, "tags": ["a"], "price": price}
        for row, (area, rooms, price) in enumerate(houses[["area", "rooms", "price"]].to_numpy())
    ]
    data = load(gzip.compress("\n".join(map(json.dumps, records)).encode()))
    assert list(data.X) == ["plot.area", "plot.rooms"]
    assert data.X["plot.rooms"].tolist()[1:] == houses.rooms.tolist()[1:]
    assert [note.columns for note in data.warnings] == [["tags"]]


def test_svmlight(load, save, houses, tmp_path):
    X = houses[["area", "rooms", "income"]].mul([1, 1, 0.5]).to_numpy() * (np.eye(40, 3) == 0)
    dump_svmlight_file(X, houses.price, str(tmp_path / "a"), zero_based=False)
    data = load(tmp_path / "a", "target")
    assert list(data.X) == ["feature_1", "feature_2", "feature_3"]
    np.testing.assert_allclose(data.X.assign(y=data.y), np.column_stack([X, houses.price]))
    new = read_for_prediction(save("0 2:7\n0 1:3 9:1\n"), data.schema).frame
    assert new.to_numpy().tolist() == [[0, 7, 0], [3, 0, 0]]


def test_the_folders_of_partitions_give_a_column(load, houses, tmp_path):
    houses.to_parquet(tmp_path / "parts", partition_cols=["city"])
    X = load(tmp_path / "parts", time=None).X
    assert sorted(zip(X.city, X.area, strict=True)) == sorted(
        zip(houses.city, houses.area, strict=True)
    )


def test_the_far_dates_of_a_warehouse(load, houses, tmp_path):
    ends = [datetime(9999, 12, 31), datetime(2020, 5, 17)] * 20
    table = pa.table(houses).append_column("ends", pa.array(ends, pa.timestamp("us")))
    pyarrow.parquet.write_table(table, tmp_path / "a", use_deprecated_int96_timestamps=True)
    assert load(tmp_path / "a").X.ends.tolist() == ends


def test_a_key_that_cannot_apply_is_pointed_out(load, houses, tmp_path):
    houses.to_parquet(tmp_path / "a")
    assert "dataset.sheet has no bearing" in load(tmp_path / "a", sheet=2).decisions[0].message
