import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.data.names import unique_names
from harness.data.reading.header import find_start
from harness.data.reading.request import Request
from harness.data.spec import DatasetSpec
from harness.errors import InputError

quick = settings(derandomize=True, database=None, max_examples=60, deadline=None)
CELLS = {
    "whole": st.integers(-500, 500).map(str),
    "decimal": st.floats(-1e4, 1e4).map("{:.2f}".format),
    "date": st.dates().filter(lambda day: day.year > 999).map(str),
    "label": st.sampled_from(["red", "dark blue", "NA"]),
}


def layout(rows, **keys):
    return find_start(rows, Request(DatasetSpec(**keys)))


@st.composite
def bodies(draw):
    kinds = ["decimal", *draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=5))]
    row = st.tuples(*(CELLS[kind] for kind in draw(st.permutations(kinds)))).map(list)
    return draw(st.lists(row, min_size=10, max_size=12))


@quick
@given(bodies(), st.lists(st.sampled_from([[], ["Yearly report"], ["2024"], ["", ""]]), max_size=3))
def test_the_header_is_found_below_any_titles(body, titles):
    names = [f"name {place}" for place in range(len(body[0]))]
    found = layout([*titles, names, *body])
    assert (found.names, found.start) == (names, len(titles) + 1)


@quick
@given(bodies())
def test_data_is_never_taken_for_a_header(body):
    found = layout(body)
    assert (found.header, found.start) == ([], 0)


@quick
@given(st.lists(st.sampled_from(["a", " a", "a_2", "a_3", "", "column_1", 1.0, "1"]), max_size=8))
def test_names_come_out_distinct(cells):
    names, renamed = unique_names(cells)
    assert len(set(names)) == len(cells)
    assert all(new.startswith(old + "_") for new, old in renamed.items())


def test_merged_header_rows_are_joined():
    header = [["id", "Feed", "", "Product", ""], ["", "RON", "S\n(ppm)", "RON", "loss"]]
    found = layout([["", "A note"], *header, *[[row, 2.5, 3.0, 4.0, 5.0] for row in range(9)]])
    assert found.distinct_names == ["id", "Feed RON", "Feed S (ppm)", "Product RON", "Product loss"]
    assert found.header == [1, 2]


@pytest.mark.parametrize(
    "names", [["region", "2015", "2016"], ["0", "1", "2"], ["sample", "400.5", "target"]]
)
def test_names_that_are_numbers(names):
    first = "7" if names[0] == "0" else "north"
    assert layout([names, *[[first, "8.5", str(row)] for row in range(10)]]).names == names


def test_details_as_wide_as_the_table():
    rows = [["Station", "North"], ["Year", "2024"], [], ["x", "y"], *[["1.5", "2"]] * 10]
    assert layout(rows).header == [3]


def test_a_table_of_words():
    body = [["red", "yes"], ["blue", "no"]] * 5
    assert layout([["colour", "sold"], *body]).header == [0]
    assert layout(body).header == []


def test_a_mistyped_first_record_is_no_second_header():
    rows = [["a", "b", "c"], ["about 5", "2", "3"], *[["1.5", "2", "3"]] * 10]
    assert layout(rows).start == 1


def test_no_header(load, houses):
    data = load(houses.to_csv(index=False, header=False), target="last")
    assert (data.y.name, len(data.X), data.X.columns[0]) == ("column_6", 40, "column_1")
    assert "dataset.header=1" in data.decisions[0].message


def test_the_header_key(load, houses):
    content = "a,a,b,b,c,c\n" + houses.to_csv(index=False)
    assert load(content, header=2).X.columns[0] == "city"
    assert load(content, "c price", header=[1, 2]).X.columns[0] == "a city"
    assert len(load(houses, "column_1", header=None).X) == 41
    with pytest.raises(InputError, match="past the end"):
        load(houses, header=99)


def test_headers_are_remembered_as_spelled(load, houses):
    data = load(houses.rename(columns={"area": " floor  area "}))
    assert (data.spellings["floor area"], data.spellings["city"]) == (" floor  area ", "city")


def test_repeated_names_are_reported(load, houses):
    data = load(houses.rename(columns={"rooms": "area"}))
    assert data.X.area_2.tolist() == houses.rooms.tolist()
    assert data.reading["renamed"] == {"area_2": "area"}
    assert data.decisions[0].columns == ["area_2"]


@pytest.mark.parametrize("name", ["Site EUI (kBtu/ft²)", "辛烷值", 2016, "a=b", "x, y ", "a  [b]"])
def test_targets_as_typed(load, houses, name):
    assert load(houses.rename(columns={"price": name}), name).y.tolist() == houses.price.tolist()
