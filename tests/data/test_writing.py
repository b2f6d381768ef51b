import csv

import openpyxl
import pandas as pd
import pytest

from harness.data import writing
from harness.data.writing import write_table
from harness.errors import InputError

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1"]


@pytest.mark.parametrize("suffix", ["csv", "TSV", "xlsx", "parquet"])
def test_a_written_table_reads_back(load, houses, tmp_path, suffix):
    days = pd.to_datetime([row * 17 % 40 + 20_000 for row in range(40)], unit="D")
    data = load(houses.assign(day=days))
    write_table(data.X.assign(price=data.y), tmp_path / "out" / f"a.{suffix}")
    assert [path.name for path in (tmp_path / "out").iterdir()] == [f"a.{suffix}"]
    pd.testing.assert_frame_equal(load(tmp_path / "out" / f"a.{suffix}").X, data.X)


def test_text_files_hold_no_formulas(tmp_path):
    plain = ["-1.5", "+3", "a\r=1"]
    frame = pd.DataFrame({"=name": pd.Categorical(FORMULAS + plain), "n": -2.5})
    write_table(frame, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        names, numbers = zip(*csv.reader(file), strict=True)
    assert list(names) == ["'" + cell for cell in ["=name", *FORMULAS]] + plain
    assert set(numbers[1:]) == {"-2.5"}
    assert frame.iloc[0, 0] == "=1+1"


def test_workbooks_hold_no_formulas(tmp_path):
    cells = ["=1+1", "{=A1}", "http://example.org"]
    write_table(pd.DataFrame({"=name": cells}), tmp_path / "a.xlsx")
    column = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in column] == [
        (x, "s") for x in ["=name", *cells]
    ]


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "a.xlsx"
    path.write_text("old")
    with pytest.raises(InputError, match="32,767"):
        write_table(pd.DataFrame({"a": ["x" * 40_000]}), path)
    monkeypatch.setattr(writing, "EXCEL_ROWS", 3)
    with pytest.raises(InputError, match="CSV or Parquet"):
        write_table(pd.DataFrame({"a": [1, 2, 3]}), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize("name", ["a.doc", "file/a.csv"])
def test_impossible_paths(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / name)
