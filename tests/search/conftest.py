import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table():
    """Numbers with missing cells, a text column, and a target that depends on both kinds."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(150, 8))).add_prefix("x")
    X["site"] = rng.choice(list("abcd"), 150)
    y = 2 * X["x0"] - X["x1"] + 2 * (X["site"] == "b") + rng.normal(size=150)
    X.iloc[::11, 1] = np.nan
    return X, y
