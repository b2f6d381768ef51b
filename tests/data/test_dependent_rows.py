"""Rows that repeat each other, follow each other in time, or come from one subject."""

import numpy as np
import pandas as pd
import pytest

from harness.data.checks.duplicates import find_duplicates
from harness.data.folds import Rows
from harness.errors import InputError

MONTHS = pd.date_range("2004-01-01", periods=120, freq="MS")
DAYS = pd.date_range("2024-01-10", periods=40, freq="2D")
SHUFFLE = np.random.default_rng(1).permutation(40)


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
    copies = find_duplicates(frame.drop(columns="price"), frame.price)
    assert pd.factorize(copies)[0].tolist() == [*range(100), *[0, 1] * 50]


@pytest.mark.parametrize("levels", [2, 5])
def test_answers_to_a_survey_are_not_near_copies(levels):
    answers = pd.DataFrame(np.random.default_rng(0).integers(levels, size=(2000, 8)))
    y = np.arange(2000) % 2
    copies = find_duplicates(answers, y)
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


def test_later_repeats_are_not_scored_apart_from_the_first(load):
    frame = pd.concat([noise(60)] * 2, ignore_index=True).assign(exported=MONTHS)
    data = load(frame)
    assert Rows.of(120, time=data.time, copies=data.copies).unit.tolist() == [*range(60)] * 2
    assert load(frame, copies=None).copies is None


def test_duplicates_ignore_identifiers_and_drops(load, houses):
    frame = pd.concat([houses, houses[:5]]).assign(id=range(45))
    assert load(frame).copies.tolist() == [*range(40), *range(5)]
    assert load(frame, drop=["a*", "i*", "r*"]).copies.tolist() == [*range(40), *range(5)]
    assert load(frame, copies=None).copies is load(houses).copies is None


def test_an_identifier_that_is_repeated_with_its_row(load, houses):
    data = load(pd.concat([houses.assign(row=range(40))] * 2))
    assert (data.excluded, data.copies.max()) == ({"row": "row identifier"}, 39)


def test_coincidences_are_not_duplicates():
    random = np.random.default_rng(0)
    flags = pd.DataFrame(random.integers(0, 2, (10_000, 4)))
    assert find_duplicates(flags, random.integers(0, 2, 10_000)) is None
    half_blank = pd.DataFrame(random.normal(size=(100, 4)) * (np.arange(100) < 50)[:, None]).abs()
    assert find_duplicates(half_blank, np.zeros(100)) is None


def test_a_wide_table_is_compared_to_its_last_column():
    frame = pd.DataFrame(np.random.default_rng(0).integers(3, size=(30, 3000)))
    frame.iloc[[1, 2]] = frame.iloc[0]
    frame.iloc[2, -1] += 1
    assert find_duplicates(frame, np.zeros(30))[:4].tolist() == [0, 0, 1, 2]


def test_states_that_agree_on_coarse_columns_are_independent(load):
    random = np.random.default_rng(0)
    laws = random.integers(2, size=(8, 10))[random.integers(8, size=51)]
    frame = pd.DataFrame(laws).add_prefix("law").join(noise(51, 2))
    data = load(frame.assign(state=[f"state {at}" for at in range(51)]))
    assert (data.copies, data.groups, data.time) == (None, None, None)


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


@pytest.mark.parametrize(
    "days", [DAYS, DAYS[::-1], DAYS.strftime("%d/%m/%Y"), DAYS.strftime("%Y%m%d")]
)
def test_sorted_dates_order_the_folds(load, houses, days):
    data = load(houses.assign(a=days))
    assert data.time.sort_values().tolist() == DAYS.tolist()
    assert data.excluded == {"a": "time"}
    assert load(houses.assign(a=days), time=None).time is None


def test_unsorted_dates_are_no_time_unless_named(load, houses):
    frame = houses.assign(day=DAYS[SHUFFLE])
    assert load(frame).time is None
    assert load(frame, time="day").time.tolist() == frame.day.tolist()


def test_the_time_of_day_joins_the_date(load, houses):
    hours = pd.date_range("2024-01-10", periods=40, freq="5h")
    data = load(houses.assign(day=hours.date, at=hours.strftime("%H.%M.%S")))
    assert data.time.tolist() == hours.tolist()


def test_a_year_and_its_months_are_one_time(load):
    frame = noise(120, 5).cumsum().assign(a=MONTHS.year, b=MONTHS.month)
    data = load(frame.sample(frac=1, random_state=0))
    assert data.groups is None
    assert np.allclose(data.time, (frame.a + (frame.b - 1) / 12).sample(frac=1, random_state=0))


def test_text_is_refused_as_a_time(load, houses):
    with pytest.raises(InputError, match="has no order"):
        load(houses, time="city")


def test_subjects_by_name(load, houses):
    frame = houses.assign(**{"subject#": np.arange(40) // 4})
    assert (load(frame).groups.nunique(), load(frame).excluded) == (10, {"subject#": "groups"})
    assert load(frame, groups=None).groups is None
    assert load(houses.assign(subject=["Art", "Maths", "Latin", "Music", "Law"] * 8)).groups is None
    assert load(houses.assign(household=SHUFFLE**2 % 13 // 2 + 1)).groups is None


def test_subjects_and_dates_together(load, houses):
    frame = houses.assign(patient_id=np.arange(40) % 8, day=DAYS)
    assert "subjects" in kinds(load(frame).warnings)
    assert load(frame, groups="patient_id").time is None
    assert load(frame.sort_values(["patient_id", "day"])).groups.name == "patient_id"
    both = load(frame, groups="patient_id", time="day")
    assert (both.groups.name, both.time.name) == ("patient_id", "day")


def steadily_rising():
    return noise(47, 1).abs().cumsum().assign(a=1963 + np.arange(47))


def trend_beside_walks():
    return noise(200, 4).cumsum().assign(price=noise(200, seed=1).price + np.arange(200) / 50)


@pytest.mark.parametrize(
    "frame",
    [
        steadily_rising(),
        steadily_rising().drop(columns="a"),
        trend_beside_walks(),
        trend_beside_walks().assign(price=lambda frame: frame.price > 2),
        noise(200, 4).assign(price=noise(200, seed=1).price.cumsum()),
        noise(200, 4).ewm(alpha=0.3).mean(),
    ],
)
def test_a_series_in_file_order_is_split_in_time(load, frame):
    assert load(frame).time.is_monotonic_increasing


def test_a_counter_puts_a_shuffled_series_in_order(load):
    frame = trend_beside_walks().assign(a=range(200)).sample(frac=1, random_state=0)
    assert load(frame).time.tolist() == frame.a.tolist()


def related(rows=300):
    """Independent rows whose columns all correlate, so that a sort by one orders the rest."""
    return noise(rows, 6).add(2 * noise(rows, seed=1).price, axis=0)


def born():
    days = np.random.default_rng(0).integers(18_000, size=300)
    frame = related().add(days / 2000, axis=0)
    return frame.assign(a=pd.Timestamp("1950") + pd.to_timedelta(days, unit="D"))


def experiment(*levels):
    factors = pd.MultiIndex.from_product(map(range, levels)).to_frame(index=False).add_prefix("f")
    return factors.assign(price=np.sin(factors / 2).sum(axis=1) + noise(len(factors)).price / 20)


@pytest.mark.parametrize(
    "frame",
    [
        related().sort_values("price"),
        related().sort_values("price").assign(a=range(300)),
        related().sort_values("x0"),
        related().assign(price=lambda frame: frame.price > 0).sort_values(["price", "x0"]),
        related().assign(price=lambda frame: frame.x0**2 + frame.x1 / 9).sort_values("x0"),
        related().assign(a=lambda frame: np.exp(frame.x0 / 3)).sort_values("x0"),
        pd.concat([related()[:150].sort_values("x0"), related()[150:].sort_values("x0")[::-1]]),
        related().sort_values("x0").assign(a=["p", "q", "r"] * 100, b=np.arange(300) // 3),
        born().sort_values("a"),
        noise(120).assign(birth_date=MONTHS),
        experiment(6, 6, 6),
        experiment(10, 12),
    ],
)
def test_sorted_independent_rows_stay_shuffled(load, frame):
    data = load(frame)
    assert (data.time, data.groups, data.copies) == (None, None, None)


@pytest.mark.parametrize(("levels", "label"), [(300, "k{}".format), (45, int), (25, "k{}".format)])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_category_that_decides_the_target_stays_a_feature(load, levels, label, is_sorted):
    level = np.random.default_rng(0).integers(levels, size=1500)
    frame = noise(1500, 5).assign(a=list(map(label, level)))
    frame["price"] += 3 * noise(levels, seed=1).price[level].to_numpy()
    data = load(frame.sort_values("a") if is_sorted else frame)
    assert (data.time, data.groups, data.excluded) == (None, None, {})


def repeated(subjects, rows, columns=6):
    subject = np.repeat(np.arange(subjects), rows)
    return noise(len(subject), columns) + noise(subjects, columns, 1).to_numpy()[subject], subject


@pytest.mark.parametrize("label", ["k{}".format, lambda at: 7 * at + 100])
def test_subjects_are_found_from_their_values(load, label):
    frame, subject = repeated(40, 8)
    frame = frame.assign(a=list(map(label, subject))).sample(frac=1, random_state=0)
    data = load(frame)
    assert (data.groups.tolist(), data.excluded) == (frame.a.tolist(), {"a": "groups"})


def test_the_batches_of_a_series_are_periods_and_no_subjects(load):
    frame = noise(400, 6).cumsum().assign(a=[f"lot {at // 10}" for at in range(400)])
    data = load(frame)
    assert (data.groups, data.time.tolist()) == (None, [at // 10 for at in range(400)])


def test_patients_with_dates_of_their_own_are_held_out_whole(load):
    frame, subject = repeated(400, 6)
    days = np.random.default_rng(0).integers(200, size=400)[subject] + np.arange(2400) % 6 * 30
    frame = frame.assign(patient_id=subject, a=DAYS[0] + pd.to_timedelta(days, unit="D"))
    assert (load(frame).groups.name, load(frame).time) == ("patient_id", None)


def panel(entities, periods):
    frame, entity = repeated(entities, len(periods))
    frame = frame + noise(len(frame), 6, seed=2).groupby(entity).cumsum()
    return frame.assign(a=entity + 1, b=np.tile(periods, entities))


@pytest.mark.parametrize("periods", [MONTHS[:20], range(1990, 2010), range(20)])
@pytest.mark.parametrize("order", [["a", "b"], ["b", "a"], ["x0"]])
def test_a_panel_has_a_time_and_an_entity(load, periods, order):
    frame = panel(15, periods).sort_values(order)
    data = load(frame)
    assert (data.groups.tolist(), data.time.tolist()) == (frame.a.tolist(), frame.b.tolist())
    assert "a" in data.X


def test_either_half_of_a_panel_can_be_named_or_turned_off(load):
    frame = panel(15, range(1990, 2010))
    assert load(frame, time="b").groups.name == "a"
    assert (load(frame, groups=None).groups, load(frame, groups=None).time.name) == (None, "b")
    assert (load(frame, time=None).groups.name, load(frame, time=None).time) == ("a", None)


def test_a_short_panel_is_split_by_entity(load):
    data = load(panel(50, range(2018, 2021)))
    assert Rows.of(150, data.groups, data.time).scheme == "groups"
    assert (data.time.name, data.excluded) == ("b", {"a": "groups"})


def test_a_long_table_is_judged_from_a_part(load):
    frame = panel(3000, range(2010, 2018)).sort_values("b")
    data = load(frame)
    assert (data.groups.name, data.time.name) == ("a", "b")


@pytest.mark.parametrize(
    ("file", "target", "time", "entity"),
    [
        ("tourism.csv", "tourist_spending", "year", None),
        ("homicide_panel.csv", "value", "year", "country"),
        ("store_sales.csv", "Weekly_Sales", "Date", "Store"),
    ],
)
def test_real_series_and_panels_give_no_false_win(cli, real_data, file, target, time, entity):
    table = (f"dataset.path={real_data / 'cases' / file}", f"dataset.target={target}")
    result = cli(*table, "selector=f_test", "model=linear").result
    assert (result["validation"]["scheme"], result["validation"]["entity"]) == ("time", entity)
    assert any(note["columns"] == [time] for note in result["decisions"] if note["kind"] == "time")
    assert not result["beats_baseline"]
