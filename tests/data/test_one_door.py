"""A table gives one result, whether it is saved as CSV or Parquet or passed as a frame."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import harness
from harness.data.dataset import DatasetSpec, load_dataset

KEYS = {"selector": "f_test", "model": "linear", "n_jobs": 1}


def random_table(seed):
    """Columns of every type, with blanks; by turns classes, dates in order, and subjects."""
    random = np.random.default_rng(seed)
    rows = int(random.integers(80, 140))
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(random.permutation(900)[:rows], unit="D")
    frame = pd.DataFrame(
        {
            "size": random.normal(size=rows) * 10.0 ** random.integers(-3, 6),
            "count": pd.array(random.poisson(4, rows), "Int64"),
            "site": random.choice(["north", "São Paulo", "NA", "a, b"], rows),
            "code": random.choice(["007", "010", "120"], rows),
            "flag": pd.array(random.random(rows) < 0.5, "boolean"),
            "share": [f"{each}%" for each in random.integers(1, 99, rows)],
            "wait": pd.to_timedelta(random.integers(1, 3000, rows), unit="min"),
            "day": days.sort_values() if seed % 3 == 1 else days,
        }
    )
    score = (
        frame["size"] / frame["size"].std() + (frame.site == "NA") + 2 * (frame.day.dt.month > 6)
    )
    score += frame.flag.astype(float) + frame.wait.dt.days + random.normal(0, 0.5, rows)
    for name in random.choice(frame.columns[:-1], 4, replace=False):
        frame[name] = frame[name].mask(random.random(rows) < 0.1)
    frame = frame[random.permutation(frame.columns)]
    if seed % 3 == 2:
        frame["patient_id"] = 10**17 + np.arange(rows) // 4
    return frame.assign(y=np.where(score > score.median(), "high", "low") if seed % 2 else score)


def answer(run):
    """The features with their kinds, the folds with their scores, and the subset."""
    features = pd.read_csv(run / "features.csv")[["feature", "kind", "selected"]]
    return features, pd.read_parquet(run / "predictions.parquet")


@pytest.mark.parametrize("seed", range(3))
def test_every_source_gives_the_same_result(cli, tmp_path, seed):
    frame = random_table(seed)
    frame.to_csv(tmp_path / "table.csv", index=False)
    frame.to_parquet(tmp_path / "table.parquet")
    frames = [frame, pl.from_pandas(frame)]
    files = [tmp_path / "table.csv", tmp_path / "table.parquet"]

    typed = [load_dataset(DatasetSpec(path=source, target="y")) for source in files + frames]
    assert (typed[0].time is not None, typed[0].groups is not None) == (
        seed % 3 == 1,
        seed % 3 == 2,
    )
    for data in typed[1:]:
        pd.testing.assert_frame_equal(data.X, typed[0].X, check_exact=True)

    runs, predicted = [], []
    for path in files:
        keys = [f"{key}={value}" for key, value in KEYS.items()]
        runs.append(cli(f"dataset.path={path}", "dataset.target=y", "cache=false", *keys).run)
        for new in files:
            assert cli("predict", runs[-1], new, "-o", "new.parquet").status == 0
            predicted.append(pd.read_parquet(tmp_path / "new.parquet").prediction)
    for number, source in enumerate(frames):
        search = harness.select(source, "y", **KEYS)
        runs.append(tmp_path / f"frame_{number}")
        search.save(runs[-1], report=False)
        predicted += [search.predict(new) for new in frames]

    for run in runs[1:]:
        for found, expected in zip(answer(run), answer(runs[0]), strict=True):
            pd.testing.assert_frame_equal(found, expected)
    for each in predicted[1:]:
        pd.testing.assert_series_equal(pd.Series(each), predicted[0], check_names=False)
