"""A file as people save it gives the same table as a clean one."""

import bz2
import codecs
import csv
import gzip
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from harness.data.reading import delimited, limits, records
from harness.errors import InputError


def assert_houses(data, houses):
    expected = houses.astype({"city": "category", "rooms": float, "income": float})
    pd.testing.assert_frame_equal(data.X.assign(price=data.y), expected, check_index_type=False)
    assert data.warnings == []


def text(frame, **options):
    return frame.to_csv(index=False, **options)


def spelled(frame, spell, **options):
    columns = {name: frame[name].map(spell) for name in ("area", "income", "price")}
    return text(frame.assign(**columns), **options)


def inserted(frame, position, line):
    lines = text(frame).splitlines()
    return "\n".join([*lines[:position], line, *lines[position:]]) + "\n"


SWAP_MARKS = str.maketrans(",.", ".,")
FORMS = {
    "semicolons": lambda f: text(f, sep=";"),
    "tabs": lambda f: text(f, sep="\t"),
    "pipes": lambda f: text(f, sep="|"),
    "aligned": lambda f: text(f, sep=" ", na_rep="?").replace(" ", "   ").replace("o   P", "o P"),
    "decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "thousands commas": lambda f: spelled(f, "{:,}".format),
    "thousands points": lambda f: spelled(
        f, lambda x: f"{x:,}".translate(SWAP_MARKS), sep=";", decimal=","
    ),
    "thousands spaces": lambda f: spelled(f, lambda x: f"{x:,}".replace(",", "\xa0")),
    "currency": lambda f: spelled(f, "${:,}".format),
    "units": lambda f: spelled(f, "{} m2".format),
    "brackets": lambda f: text(f.assign(rate=[f"({-x})" if x < 0 else x for x in f.rate])),
    "typographic minus": lambda f: text(f).replace("-", "−"),
    "bom": lambda f: codecs.BOM_UTF8 + text(f).encode(),
    "utf-16": lambda f: text(f, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16 without bom": lambda f: text(f).encode("utf-16-le"),
    "cp1252": lambda f: text(f).encode("cp1252"),
    "old mac": lambda f: text(f, lineterminator="\r"),
    "no final newline": lambda f: text(f).rstrip(),
    "quoted": lambda f: text(f, quoting=csv.QUOTE_ALL),
    "stray spaces": lambda f: text(f).replace(",", " , "),
    "space before quotes": lambda f: text(f, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "nul": lambda f: text(f).replace("Oslo", "Oslo\0", 1),
    "title": lambda f: "Houses sold, by city\n\n" + text(f),
    "padded title": lambda f: "Houses,,,,,\n,,,,,\n" + text(f),
    "details": lambda f: "Exported:,2024-01-31\nRows:,40\n" + text(f),
    "comments": lambda f: "# made by: a logger, at night; v2\n" * 251 + text(f),
    "sep line": lambda f: "sep=;\n" + text(f, sep=";"),
    "group names": lambda f: "Place,,Size,,Money,\n" + text(f),
    "units row": lambda f: inserted(f, 1, ",m2,,EUR,%,EUR"),
    "empty rows": lambda f: inserted(f, 7, ",,,,,\n\n   ") + ",,,,,\n",
    "empty columns": lambda f: "".join(f",{line},,\n" for line in text(f).splitlines()),
    "trailing separator": lambda f: text(f).replace("\n", ",\n").replace("price,", "price"),
    "repeated header": lambda f: inserted(f, 20, ",".join(f.columns)),
    "total": lambda f: text(f) + "Total,1,2,3,4,5\n",
    "footnote": lambda f: text(f) + "\nSource: land registry\n",
    "not available": lambda f: text(f, na_rep="Not Available"),
    "question mark": lambda f: text(f, na_rep="?"),
    "NA": lambda f: text(f, na_rep="NA"),
    "infinity": lambda f: text(f, na_rep="inf"),
    "gzip": lambda f: gzip.compress(text(f).encode()),
    "bzip2": lambda f: bz2.compress(text(f).encode()),
    "xz": lambda f: lzma.compress(text(f).encode()),
    "zstd": lambda f: pa.compress(text(f).encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(load, houses, form):
    assert_houses(load(FORMS[form](houses)), houses)


@pytest.mark.parametrize("form", ["tabs", "decimal commas", "quoted", "empty rows", "total"])
@pytest.mark.parametrize("arrow_columns", [0, 100])
def test_runs_and_parsers_agree(load, houses, monkeypatch, form, arrow_columns):
    monkeypatch.setattr(delimited, "RUN_CHARACTERS", 100)
    monkeypatch.setattr(delimited, "HEAD_ROWS", 15)
    monkeypatch.setattr(records, "MAX_ARROW_COLUMNS", arrow_columns)
    assert_houses(load(FORMS[form](houses)), houses)


def test_a_tidy_file_is_parsed_by_arrow_alone(load, houses, monkeypatch):
    monkeypatch.delattr(records.RecordParser, "_read_cells")
    assert_houses(load(text(houses, na_rep="Not Available")), houses)


def test_quoted_line_breaks_survive_the_end_of_a_run(load, houses, monkeypatch):
    monkeypatch.setattr(delimited, "RUN_CHARACTERS", 30)
    houses["city"] = houses.city.replace("Oslo", 'Oslo\n"old",\ntown')
    assert_houses(load(houses), houses)


def test_text_and_accents_far_down_a_file(load):
    rows = [f"plain,{row % 97}.5,{row % 89}" for row in range(30_000)] + ["Zürich,oops,3"]
    data = load("\n".join(["city,area,price", *rows]).encode("cp1252"))
    assert data.X.city.iloc[-1] == "Zürich"
    assert data.X.area.isna().tolist() == [False] * 30_000 + [True]
    assert "'oops'" in data.warnings[0].message


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1252", "area (m²)"),
        ("cp1252", "Größe"),
        ("cp1252", "£"),
        ("cp1252", "µg/m³ at 20 °C"),
        ("cp1250", "wartość"),
        ("cp1250", "šířka"),
        ("gb18030", "辛烷值"),
        ("cp1251", "площадь"),
        ("cp932", "データの価格"),
        ("utf-8", "👨‍💻 ℃"),
    ],
)
def test_code_pages(load, houses, encoding, name):
    frame = houses.drop(columns="city").rename(columns={"area": name})
    assert load(text(frame).encode(encoding)).X.columns[0] == name


def test_keys_override_detection(load, houses):
    houses["city"] = houses.city.replace("São Paulo", "Łódź")
    content = text(houses, sep="~").encode("cp1250")
    assert_houses(load(content, encoding="cp1250", separator="~"), houses)
    with pytest.raises(InputError, match=r"dataset\.encoding"):
        load(content, encoding="utf-8")


def test_short_rows_are_padded_and_long_ones_refused(load, houses):
    assert load(inserted(houses, 5, "Oslo,1.5,2")).unlabelled.area.tolist() == [1.5]
    with pytest.raises(InputError, match="Line 6 has 7 cells"):
        load(inserted(houses, 5, "Oslo,1,500.5,2,3,4,5"))


def test_an_unclosed_quote_is_refused(load, houses):
    with pytest.raises(InputError, match="line 31 is never closed"):
        load(inserted(houses, 30, '"Oslo,1.5,2,3,4,5'))


def test_rows_that_start_with_a_hash_are_no_comments(load, houses):
    frame = houses.set_axis([f"#{row}" for row in range(40)])
    assert_houses(load(frame.to_csv(index_label="#") + "Source: land registry\n"), houses)


def test_row_names_without_a_heading(load, houses):
    data = load(houses.set_axis(range(1, 41)).to_csv(index_label=False))
    assert_houses(data, houses)
    assert data.excluded == {"column_1": "row identifier"}


def test_zip(load, houses, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", text(houses))
        archive.writestr("__MACOSX/._a.csv", "x")
    assert_houses(load(tmp_path / "a.zip"), houses)
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.csv", text(houses))
    with pytest.raises(InputError, match="holds 2 files"):
        load(tmp_path / "a.zip")


def test_parquet(load, houses, tmp_path):
    houses.set_axis(houses.income.to_numpy()).to_parquet(tmp_path / "a.parquet")
    assert_houses(load(tmp_path / "a.parquet"), houses)


def test_parquet_types(load, houses, tmp_path):
    days = pd.to_datetime(np.arange(40) * 17 % 40, unit="D", utc=True)
    frame = houses.assign(
        seen=days,
        day=days.date,
        flag=houses.rooms > 2,
        tags=[[1]] * 40,
        rooms=houses.rooms.astype("Int8").mask(houses.rooms == 1),
    )
    frame.to_parquet(tmp_path / "a.parquet")
    data = load(tmp_path / "a.parquet")
    assert data.X.seen.tolist() == data.X.day.tolist() == days.tz_localize(None).tolist()
    assert data.X.flag.tolist() == frame.flag.astype(str).tolist()
    assert data.X.rooms.isna().sum() == (houses.rooms == 1).sum()
    assert [note.columns for note in data.warnings] == [["tags"]]


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_a_workbook_that_starts_with_a_read_me(load, houses, tmp_path, suffix):
    path = tmp_path / f"book.{suffix}"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"field": houses.columns, "meaning": "?"}).to_excel(book, sheet_name="Read me")
        houses.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        houses[:20].to_excel(book, sheet_name="2016", index=False)
    data = load(path)
    assert_houses(data, houses)
    assert (data.reading["sheet"], data.reading["header_rows"]) == ("Data", [3])
    assert_houses(load(path, header=3), houses)
    assert len(load(path, sheet=2016).X) == len(load(path, sheet=3).X) == 20
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        load(path, sheet="Dta")


def test_content_wins_over_the_suffix(load, save, houses, tmp_path):
    houses.to_excel(tmp_path / "a.xlsx", index=False)
    assert_houses(load((tmp_path / "a.xlsx").read_bytes()), houses)
    assert_houses(load(save(houses, "a.xls")), houses)


def test_stored_numbers_ignore_the_decimal_mark_of_text(load, houses, tmp_path):
    mixed = [str(x).replace(".", ",") if row % 2 else x for row, x in enumerate(houses.rate + 2)]
    houses.assign(rate=mixed).to_excel(tmp_path / "a.xlsx", index=False)
    np.testing.assert_allclose(load(tmp_path / "a.xlsx").X.rate, houses.rate + 2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (",,\n,,\n", "no rows"),
        ("area,price\n", "no rows"),
        ("area,price\n1.5,2\n", "has 1 row"),
        ("price\n" + "1.5\n2.5\n" * 10, "only one column"),
        (np.random.default_rng(0).bytes(5000), "binary"),
        (b"\x89PNG\r\n\x1a\n" + bytes(500), "binary"),
        ('[{"area": 1, "price": 2}]', "another format"),
        (gzip.compress(b"area,price\n" + b"1,2\n" * 999)[:-20], "cannot be read"),
        (b"PK\x03\x04" + bytes(50), "cannot be read"),
        (b"PAR1\x15" + bytes(50), "cannot be read"),
        (b"\xd0\xcf\x11\xe0" + bytes(50), "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) and value[0].isalpha() else "",
)
def test_refusals(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)


def test_paths(load, save, houses, tmp_path):
    save(houses)
    with pytest.raises(InputError, match=r"Did you mean 'table\.csv'"):
        load(tmp_path / "tabel.csv")
    with pytest.raises(InputError, match="folder without Parquet"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("limit", "most", "suffixes"),
    [
        ("MAX_ROWS", 30, ["csv", "csv.gz", "parquet"]),
        ("MAX_COLUMNS", 5, ["csv", "parquet"]),
        ("MAX_CELLS", 200, ["csv", "parquet"]),
        ("MAX_UNPACKED_BYTES", 1000, ["csv", "csv.gz", "csv.zip", "parquet"]),
        ("MAX_WORKBOOK_CELLS", 200, ["xlsx"]),
        ("MAX_WORKBOOK_BYTES", 1000, ["xlsx"]),
    ],
)
def test_limits(load, houses, tmp_path, monkeypatch, limit, most, suffixes):
    monkeypatch.setattr(limits, limit, most)
    writers = {"parquet": houses.to_parquet, "xlsx": houses.to_excel}
    for suffix in suffixes:
        writers.get(suffix, houses.to_csv)(tmp_path / f"a.{suffix}", index=False)
        with pytest.raises(InputError, match=f"limit of {most:,}"):
            load(tmp_path / f"a.{suffix}")


def test_a_stray_far_cell_is_refused_before_it_is_allocated(load, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "price", 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="XFD1048576"):
        load(tmp_path / "a.xlsx")


def test_a_far_cell_that_is_only_formatted_is_harmless(load, houses, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl") as writer:
        houses.to_excel(writer, index=False)
        writer.sheets["Sheet1"]["AMJ1048576"].number_format = "0.00"
    assert_houses(load(tmp_path / "a.xlsx"), houses)


def test_hours_past_a_day_in_a_workbook(load, houses, tmp_path):
    hours = np.arange(40) * 17 % 40 * 1.25
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl") as writer:
        houses.assign(wait=hours / 24).to_excel(writer, index=False)
        for cell in writer.sheets["Sheet1"]["G"][1:]:
            cell.number_format = "h:mm"
    np.testing.assert_allclose(load(tmp_path / "a.xlsx").X.wait, hours)


def test_cells_of_many_lines_of_prose(load, houses):
    prose = [f"Plot {row} has:\n" + "- a tree by the gate\n" * 30 for row in range(40)]
    data = load(houses.assign(about=prose))
    assert_houses(data, houses)
    assert data.excluded == {"about": "free text"}


@pytest.mark.parametrize("between", ["", "\n", "\nRents\n"])
@pytest.mark.parametrize("width", [2, 6, 8])
def test_a_second_table_is_refused(load, houses, between, width):
    second = pd.DataFrame(np.arange(5 * width).reshape(5, -1)).add_prefix("month ")
    with pytest.raises(InputError, match="second table"):
        load(text(houses) + between + text(second))


def test_joined_files_with_their_columns_in_another_order_are_refused(load, houses):
    other = houses[["city", "rooms", "area", "income", "rate", "price"]]
    with pytest.raises(InputError, match="header comes again in data row 41"):
        load(houses.to_csv(index=False) + other.to_csv(index=False))


def test_two_stray_quotes_do_not_swallow_the_rows_between_them(load, houses):
    lines = houses.to_csv(index=False).splitlines()
    lines[3], lines[30] = '"big,1,1,1,1,1', 'pipe 5",1,1,1,1,1'
    with pytest.raises(InputError, match="quote"):
        load("\n".join(lines))


def test_points_in_a_semicolon_file_may_mark_thousands(load):
    text = "cost;price\n" + "".join(f"{row}.{row * 37:03};{row}\n850;7\n" for row in range(1, 12))
    with pytest.raises(InputError, match=r"dataset\.decimal"):
        load(text)
    assert load(text, decimal="comma").X.cost[:2].tolist() == [1037, 850]


def test_cells_that_are_merged_down_hold_for_each_row(load, houses, tmp_path):
    houses = houses.sort_values("city", ignore_index=True)
    with pd.ExcelWriter(tmp_path / "merged.xlsx", engine="openpyxl") as writer:
        houses.to_excel(writer, index=False, startrow=1, startcol=1)
        for rows in houses.groupby("city").groups.values():
            writer.sheets["Sheet1"].merge_cells(f"B{rows[0] + 3}:B{rows[-1] + 3}")
    assert load(tmp_path / "merged.xlsx").X.city.tolist() == houses.city.tolist()
