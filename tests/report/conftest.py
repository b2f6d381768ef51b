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
