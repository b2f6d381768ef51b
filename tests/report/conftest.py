import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def awkward_names():
    return [
        "<b>bold</b>",
        "$a$ and $\\broken{$",
        "</script><script>alert(1)</script>",
        "辛烷值 RON（原料）",
        "a very long name " * 12 + "end",
    ]


@pytest.fixture
def awkward_table(tmp_path, awkward_names):
    """The overrides for a table whose first two columns are collinear."""
    values = np.random.default_rng(0).normal(size=(80, len(awkward_names) + 1))
    values[:, 1] = values[:, 0] + 0.1 * values[:, 1]
    values[:, -1] += values[:, :-1].sum(axis=1)
    pd.DataFrame(values, columns=[*awkward_names, "y"]).to_csv(tmp_path / "t.csv", index=False)
    return ["dataset.path=t.csv", "dataset.target=y", "n_jobs=1"]


@pytest.fixture
def planted(cli, tmp_path):
    """Runs on columns a to h of noise, and the columns that `make(table, rng)` adds, with y."""

    def run(make, *overrides, rows=300):
        rng = np.random.default_rng(0)
        table = pd.DataFrame(rng.normal(size=(rows, 8)), columns=list("abcdefgh"))
        table.assign(**make(table, rng)).to_csv(tmp_path / "planted.csv", index=False)
        keys = {"dataset.path": "planted.csv", "dataset.target": "y", "n_jobs": 1}
        keys |= {"selector": "f_test", "model": "linear", "report": "true"}
        keys |= dict(each.split("=", 1) for each in overrides)
        outcome = cli(*(f"{key}={value}" for key, value in keys.items()))
        assert (outcome.status, outcome.err) == (0, "")
        return outcome

    return run
