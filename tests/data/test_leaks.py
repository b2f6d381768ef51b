import numpy as np
import pandas as pd
import pytest

from harness.data.checks import leaks


def noise(rows=200, columns=20, seed=0):
    values = np.random.default_rng(seed).normal(10, 2, (rows, columns))
    return pd.DataFrame(values).add_prefix("x")


def found(data):
    return [note.columns for note in data.warnings if note.kind == "leak"]


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        ("x3 - x7", ["x3", "x7"]),
        ("x1 + x2 + x3", ["x1", "x2", "x3"]),
        ("x1 + 2 * x2 - x3 + x14 + 5", ["x1", "x2", "x3", "x14"]),
        ("x4 * x5", ["x4", "x5"]),
        ("100 * x4 / x5 ** 2", ["x4", "x5"]),
        ("-x6 ** 3", ["x6"]),
    ],
)
@pytest.mark.parametrize("flaw", ["none", "rounding", "exceptions", "gaps"])
def test_formulas(load, formula, columns, flaw):
    frame = noise()
    frame["price"] = frame.eval(formula)
    if flaw == "rounding":
        frame = frame.round(2)
    if flaw == "exceptions":
        frame.loc[[5, 50, 150], "price"] *= 30
    if flaw == "gaps":
        frame.loc[::10, columns[0]] = np.nan
    assert found(load(frame)) == [columns]


def test_a_difference_that_no_correlation_shows(load):
    frame = noise(60, 400)
    frame["x9"] = frame.x300 + np.random.default_rng(1).normal(0, 0.05, 60)
    data = load(frame.assign(price=frame.x300 - frame.x9), keep="x300", drop="x1")
    assert found(data) == [["x9", "x300"]]
    assert "'dataset.drop=[x1,x9]'" in data.warnings[0].message


def test_a_sum_among_more_columns_than_rows(load):
    frame = noise(100, 300)
    assert found(load(frame.assign(price=frame.eval("x1+x2+x3+x4")))) == [["x1", "x2", "x3", "x4"]]


def test_classes_that_are_relabelled_or_cut_from_a_column(load):
    frame = noise()
    frame["price"] = pd.cut(frame.x2, [-99, 9, 11, 99], labels=["low", "mid", "high"])
    frame["code"] = frame.price.map({"low": "q", "mid": "a", "high": "k"})
    assert found(load(frame)) == [["x2"], ["code"]]
    assert found(load(frame, drop=["x2", "code"])) == []


def test_strong_predictors_are_no_leak(load):
    frame = noise().assign(age=np.random.default_rng(1).integers(20, 70, 200))
    error = np.random.default_rng(2).normal(size=200)
    assert found(load(frame.assign(price=3 * frame.x1 + frame.x2 + 0.1 * error))) == []
    assert found(load(frame.assign(price=2 * frame.age + 0.5 * error))) == []
    assert found(load(frame.assign(price=frame.x1 + 0.5 * error > 10))) == []


@pytest.mark.parametrize("target", ["rare", "classes", "counts", "mostly zero"])
def test_wide_noise_is_no_leak(load, target):
    random = np.random.default_rng(0)
    frame = noise(24, 800).round(1)
    frame.iloc[:, ::2] = random.integers(0, 3, (24, 400))
    price = {
        "rare": np.arange(24) < 2,
        "classes": np.arange(24) % 3,
        "counts": random.poisson(20, 24),
        "mostly zero": np.where(np.arange(24) < 3, random.random(24), 0),
    }[target]
    assert found(load(frame.assign(price=price))) == []


def test_repeats_and_subjects_are_no_leak(load):
    frame = noise(30).assign(price=np.arange(30) % 2)
    repeated = frame.loc[frame.index.repeat(8)]
    assert found(load(repeated)) == []
    assert found(load(repeated.assign(patient_id=repeated.index, visit=np.arange(240) % 8))) == []


def test_the_screen_is_reported(load, monkeypatch):
    monkeypatch.setattr(leaks, "MAX_PAIRED_COLUMNS", 10)
    frame = noise()
    data = load(frame.assign(price=frame.x3 + frame.x17))
    assert found(data) == [["x3", "x17"]]
    assert "10 of 20 columns" in data.decisions[-1].message


def test_a_column_that_is_filled_for_one_class_only(load, houses):
    frame = pd.concat([houses] * 3, ignore_index=True)
    random = np.random.default_rng(0)
    frame = frame.assign(price=random.choice(["left", "stayed"], 120), fee=random.normal(size=120))
    frame["fee"] = frame.fee.where(frame.price == "left")
    warnings = load(frame, copies=None).warnings
    assert [each.columns for each in warnings if each.kind == "leak"] == [["fee"]]
