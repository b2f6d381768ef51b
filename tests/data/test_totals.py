import numpy as np
import pandas as pd
import pytest


def total(frame, label):
    return pd.DataFrame([{**frame.sum(numeric_only=True).round(2), "city": label}])


def assert_same_table(data, clean):
    pd.testing.assert_frame_equal(data.X.reset_index(drop=True), clean.X)
    assert data.y.tolist() == clean.y.tolist()


@pytest.mark.parametrize("label", ["", "All", "Total (40 rows)", "Gesamtergebnis"])
@pytest.mark.parametrize("place", [1, -1])
def test_a_total_is_known_by_its_numbers(load, houses, label, place):
    parts = [houses, total(houses, label)][::place]
    assert_same_table(load(pd.concat(parts)[list(houses)]), load(houses))


def test_statistics_below_a_total(load, houses):
    spread = pd.DataFrame([{**houses.std(numeric_only=True), "city": "Std dev"}])
    assert_same_table(load(pd.concat([houses, total(houses, "Total"), spread])), load(houses))


@pytest.mark.parametrize("label", ["", "All", "Ensemble"])
def test_subtotals_are_known_by_their_numbers(load, houses, label):
    houses = houses.sort_values("city")
    parts = [pd.concat([rows, total(rows, label)]) for _, rows in houses.groupby("city")]
    assert_same_table(load(pd.concat(parts)), load(houses))


def test_subtotals_in_one_of_many_columns_above_long_notes(load, houses):
    houses = houses.assign(year=2000 + np.arange(40) // 10, people=5e6, notes=None)
    parts = [
        pd.concat([rows, rows[:1].assign(notes="Total", city=None, price=rows.price.sum())])
        for _, rows in houses.groupby("year")
    ]
    notes = pd.DataFrame({"city": ["---", *(f"Caveat {at}: see the source" for at in range(40))]})
    data = load(pd.concat([*parts, notes]), time=None, groups=None)
    assert (data.y.tolist(), len(data.unlabelled)) == (houses.price.tolist(), 0)


def test_subtotals_of_two_levels(load, houses):
    parts = []
    for _, region in houses.groupby(np.arange(40) // 10):
        parts += [pd.concat([rows, total(rows, "Total")]) for rows in (region[:5], region[5:])]
        parts.append(total(region, "Total"))
    assert_same_table(load(pd.concat(parts)), load(houses))


def test_subtotals(load, houses):
    houses = houses.sort_values("city")
    parts = [
        pd.concat([rows, total(rows, f"{city} Total")]) for city, rows in houses.groupby("city")
    ]
    assert_same_table(load(pd.concat([*parts, total(houses, "Grand Total")])), load(houses))


@pytest.mark.parametrize("seed", range(20))
def test_records_are_not_taken_for_totals(load, seed):
    random = np.random.default_rng(seed)
    counts = pd.DataFrame(random.poisson(0.3, (14, 3)), columns=["a", "b", "c"])
    frame = counts.assign(
        kind=random.choice(["total loss", "dent"], 14), price=random.normal(size=14)
    )
    assert len(load(frame).y) == 14


def test_a_record_called_total_that_matches_one_earlier_value_stays(load, houses):
    frame = houses[["city", "area"]].assign(price=np.isin(np.arange(40), [3, 35]) * 1)
    frame.loc[35, "city"] = "Total knee"
    assert len(load(frame).y) == 40


@pytest.mark.parametrize("label", ["All", "Total"])
def test_the_key_keeps_a_total(load, houses, label):
    assert len(load(pd.concat([houses, total(houses, label)]), totals=None).y) == 41
