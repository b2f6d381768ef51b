import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.data.schema.inference import KINDS, infer_column
from harness.data.schema.kinds import Conventions
from harness.errors import InputError

quick = settings(derandomize=True, database=None, max_examples=40, deadline=None)


def infer(cells, **conventions):
    return infer_column(pd.Series(cells, name="x"), Conventions(**conventions))


@quick
@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=8),
    st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]),
    st.sampled_from(["?", "Not Available", "NA", "", " - "]),
)
def test_any_convention_gives_the_number_back(cents, marks, gap):
    cells = [f" {each / 100:,.2f}".translate(str.maketrans(",.", marks)) for each in cents]
    np.testing.assert_array_equal(infer([*cells, gap]).values, [*np.divide(cents, 100), np.nan])


@quick
@given(
    st.lists(st.text("0123456789.,-+/: eNA%()年$", max_size=10) | st.text(max_size=3), min_size=1)
)
def test_the_inferred_type_reproduces_the_column(cells):
    typed = infer(cells, decimal=".")
    again = KINDS[typed.type.kind](typed.type).apply(pd.Series(cells, name="x"), Conventions())
    pd.testing.assert_series_equal(again.values, typed.values)


@pytest.mark.parametrize(
    "layout",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y", "%d.%m.%y"),
        *("%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%a, %d %b %Y", "%Y年%m月%d日"),
        *("%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p", "%d/%m/%Y %H.%M.%S", "%d%b%Y"),
    ],
)
def test_date_spellings(layout):
    days = [datetime.datetime(*day) for day in [(2024, 1, 2), (1999, 12, 31), (2023, 3, 4)]]
    typed = infer([day.strftime(layout) for day in days] + ["?"])
    assert typed.values.tolist() == [*days, pd.NaT]
    assert typed.notes == ()


@pytest.mark.parametrize("cell", ["2024-04", "Apr 2024", "Apr-24", "2024 Q2", "04/2024"])
def test_months_and_quarters(cell):
    assert infer([cell]).values[0] == pd.Timestamp("2024-04-01")


def test_time_zones_become_one_clock():
    assert infer(["2024-01-01 12:00+02:00", "2024-01-01 10:00Z"]).values.nunique() == 1


def test_ambiguous_dates_name_the_key():
    cells = [f"01/{month:02}/{year}" for year in (2022, 2023) for month in range(1, 13)]
    typed = infer(cells)
    assert typed.values[1] == pd.Timestamp("2022-02-01")
    assert "dataset.dayfirst=false" in typed.notes[0].message
    settled = infer(cells, dayfirst=False)
    assert (settled.values[1], settled.notes) == (pd.Timestamp("2022-01-02"), ())


def test_ambiguous_commas_name_the_key():
    with pytest.raises(InputError, match=r"'1,234' in column x .* dataset\.decimal"):
        infer(["1,234", "987"])
    assert infer(["1,234"], decimal=",").values[0] == 1.234
    assert infer(["1,234"], decimal=".").values[0] == 1234


def test_times_of_day():
    assert infer(["18.00.00", "6:30 pm", "12:15 AM"]).values.tolist() == [18, 18.5, 0.25]


@pytest.mark.parametrize(
    "cells",
    [
        ["NA", "EU", "None"],
        ["020", "120", "060"],
        ["1", "2", "3+"] * 10,
        ["1A", "2A", "3A"],
        ["AA", "Aa", "aa"],
        ["1.2.10", "1.3.11"],
        ["50-", "55-", "60-"],
        ["0", "1-", "5-", "15-"],
        ["18-25", "26-35"],
        ["May", "June"],
        ["5 kg", "7 lb"],
    ],
)
def test_labels_stay_as_written(cells):
    typed = infer(cells)
    assert (typed.type.kind, typed.values.tolist()) == ("categorical", cells)


def test_padded_quantities_are_numbers():
    assert infer(["07", "5", "120"]).values.tolist() == [7, 5, 120]
    assert infer([f"{bearing:03}" for bearing in range(0, 360, 10)]).values.max() == 350


def test_spellings_of_one_word_are_merged():
    typed = infer(["Oslo", "Oslo", "OSLO", "oslo.", "Rome", "?"])
    assert typed.values.cat.categories.tolist() == ["Oslo", "Rome"]
    assert "dataset.categorical" in typed.notes[0].message


def test_stray_text_among_numbers_is_reported():
    typed = infer([*map(str, range(30)), "about 5"])
    assert typed.values.isna().sum() == 1
    assert "'about 5'" in typed.notes[0].message


def test_categorical_and_na_values(load, houses):
    data = load(houses, categorical="roo*", na_values=["NA", houses.area[0]])
    assert data.X.rooms.tolist() == houses.rooms.astype(str).tolist()
    assert data.X.city.isna().tolist() == (houses.city == "NA").tolist()
    assert np.isnan(data.X.area[0])


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["USD 12.50", "USD 3"], [12.5, 3]),
        (["R$ 12.50", "R$ 3"], [12.5, 3]),
        ([" $ 12.50 ", " $ -   "], [12.5, 0]),
        (["1 year", "2 years"], [1, 2]),
        (["5 Kg", "2.5 kg"], [5, 2.5]),
        (["12.5*", "3"], [12.5, 3]),
        (["12.5%", "0.25"], [0.125, 0.25]),
        (["12.5%", "25"], [12.5, 25]),
        (["1.5%", "0.8", "0", "0"], [1.5, 0.8, 0, 0]),
        (["12.50-", "3.25"], [-12.5, 3.25]),
        (["12,25", "3.5"], [12.25, 3.5]),
        (["114:30:00", "0:15:00"], [114.5, 0.25]),
    ],
)
def test_decorated_numbers(cells, numbers):
    assert infer(cells).values.tolist() == pytest.approx(numbers)


def test_two_currencies_in_a_column_are_pointed_out():
    assert "mixes" in infer(["$12", "¥1800"]).notes[0].message


@pytest.mark.parametrize(
    "cells", [["Yes", "Y", "no", "N"], ["TRUE", "1", "0", "false"], ["M", "male", "f", "F"]]
)
def test_spellings_of_two_answers(cells):
    assert pd.factorize(infer(cells).values)[0].tolist() == [0, 0, 1, 1]


def test_two_digit_years_stay_in_one_span():
    years = range(1940, 1996, 5)
    assert infer([f"12/31/{year % 100}" for year in years]).values.dt.year.tolist() == [*years]


@pytest.mark.parametrize("cells", [["N", "F"], ["N", "F", "T"], ["0", "1", "T"], ["CAD1", "CAD2"]])
def test_short_codes_stay_apart(cells):
    assert infer(cells).values.tolist() == cells
