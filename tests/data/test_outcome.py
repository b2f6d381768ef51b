"""Weights, exposure, events, a test file, bundles and the current list."""

import numpy as np
import pandas as pd
import pytest

from harness.data.dataset import DatasetSpec, read_outcome
from harness.errors import InputError


@pytest.fixture
def trial():
    random, rows = np.random.default_rng(0), 300
    frame = pd.DataFrame(random.normal(size=(rows, 2)).round(2), columns=["age", "dose"])
    death, leaving = random.exponential(np.exp(frame.age)), random.uniform(0, 2, rows)
    return frame.assign(
        arm=random.choice(["a", "b"], rows),
        died=(death < leaving) * 1,
        days=(np.minimum(death, leaving) * 365).round(),
    )


def messages(notes, kind):
    return [note.message for note in notes if note.kind == kind]


def test_columns_of_the_outcome_are_never_features(load, houses):
    data = load(houses, "rooms", weights="Area", exposure="income", include="*")
    assert (list(data.X), data.task) == (["city", "rate", "price"], "regression")
    assert data.weights.tolist() == houses.area.tolist()
    assert data.exposure.tolist() == houses.income.tolist()
    assert data.excluded == {"area": "weights", "income": "exposure"}


@pytest.mark.parametrize("answers", [(0, 1), ("no", "Yes"), (False, True)])
def test_an_event_as_people_write_it(load, trial, answers):
    frame = trial.assign(died=trial.died.map(dict(enumerate(answers))).astype(object))
    frame.loc[5, "died"] = None
    data = load(frame, "days", event="died")
    assert (data.task, data.event.tolist()) == ("survival", trial.died.drop(5).tolist())
    assert (data.unlabelled.index.tolist(), data.warnings) == ([5], [])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"weights": "city"}, r"weights=city holds .* Give numbers"),
        ({"weights": "rate"}, "above 0"),
        ({"weights": "price"}, "another role"),
        ({"weights": "area", "keep": "area"}, "has dataset.weights"),
        ({"event": "rooms"}, "Give 1 where the event was seen"),
        ({"exposure": "are"}, "Did you mean 'area'"),
        ({"current": ["area"], "drop": "area"}, "which is left out"),
        ({"bundles": {"size": ["area", "romos"]}}, "bundles.size has 'romos'"),
        ({"test_path": "nowhere.csv"}, "dataset.test_path: The file nowhere.csv"),
    ],
)
def test_mistakes(load, houses, keys, message):
    with pytest.raises(InputError, match=message):
        load(houses, **keys)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.random.default_rng(0).poisson(1, 300), "is a count"),
        (np.random.default_rng(0).normal(-1, 1, 300).clip(0), "mostly zero"),
        (np.random.default_rng(0).normal(size=300), "is a quantity"),
    ],
)
def test_the_kind_of_target_is_named(load, trial, values, words):
    assert words in messages(load(trial.assign(price=values)).decisions, "task")[0]


@pytest.mark.parametrize(
    ("time", "event"), [("days", "died"), ("days", "d"), ("y", "status"), ("y", "censored")]
)
def test_a_table_that_looks_censored(load, trial, time, event):
    frame = trial.assign(days=trial.days.where(trial.died == 1, trial.days + 200))
    (message,) = messages(
        load(frame.rename(columns={"days": time, "died": event}), time).warnings, "censoring"
    )
    assert f"dataset.event={event}." in message


def test_other_columns_of_two_values_are_no_event(load, trial):
    assert load(trial.drop(columns="died"), "days").warnings == []
    assert load(trial.assign(price=trial.days[::-1].to_numpy(), status=trial.arm)).warnings == []


def test_real_censored_tables(load, real_data):
    for file, time, event in (
        ("gbsg.csv", "rfstime", "status"),
        ("head_neck.csv.gz", "days", "died"),
    ):
        assert [note.columns for note in load(real_data / file, time).warnings] == [[event]]


def test_bundles_and_the_current_list_take_patterns(load, houses):
    data = load(houses, bundles={"size": ["area", "ro*"]}, current=["r*", "CITY"])
    assert (data.bundles, data.current) == ({"size": ["area", "rooms"]}, ["city", "rooms", "rate"])


def test_a_list_of_targets_says_how_to_run_each(cli, save, houses):
    with pytest.raises(InputError) as refusal:
        DatasetSpec(target=["price", "area"])
    assert str(refusal.value).endswith("-m dataset.target=price,area 'dataset.drop=[price,area]'")
    quick = (f"dataset.path={save(houses)}", "selector=f_test", "model=linear")
    done = cli(*quick, "-m", "dataset.target=price,area", "dataset.drop=[price,area]")
    assert (done.status, len(done.runs)) == (0, 2)
    assert list(done.result["dataset"]["features"]) == ["city", "rooms", "income", "rate"]


def test_a_test_file_is_typed_as_the_training_file(load, save, houses):
    later = houses[:12].assign(city="Rome").iloc[:, ::-1]
    later.loc[3, "price"] = np.nan
    path = save(later.to_csv(sep=";", decimal=",", index=False), "later.csv")
    data = load(houses, test_path=path, weights="income", filter={"column": "rooms", "min": 2})
    expected = later.query("rooms >= 2").dropna(subset="price")
    assert (data.test.y.tolist(), data.test.X.area.tolist(), data.test.weights.tolist()) == (
        expected.price.tolist(),
        expected.area.tolist(),
        expected.income.tolist(),
    )
    assert list(data.test.X) == list(data.X)
    assert "In the test file: city has levels" in data.warnings[0].message


def test_the_test_files_rows_change_no_decision(load, houses):
    odd = houses.assign(area=-999, rooms=-999, rate=np.nan, city="OSLO", income=houses.price)
    alone = load(houses)
    for test in (houses[:5], pd.concat([odd] * 3)):
        data = load(houses, test_path=test)
        pd.testing.assert_frame_equal(data.X, alone.X)
        for name in ("schema", "decisions", "excluded", "copies", "groups", "time", "task"):
            assert getattr(data, name) == getattr(alone, name)


def test_the_outcome_of_new_rows(load, save, trial):
    keys = {"event": "died", "weights": None}
    schema = load(trial, "days", **keys).outcome
    found = read_outcome(save(trial[:5]), schema, keys)
    assert found.to_dict("list") == {"y": list(trial.days[:5]), "event": list(trial.died[:5])}
    assert read_outcome(save(trial[["age", "dose"]]), schema, keys).shape == (300, 0)
