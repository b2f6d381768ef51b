import textwrap

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def plant():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 4)).round(3), columns=["heat", "flow", "n1", "n2"])
    frame["site"] = rng.choice(["north", "south", "east"], 120)
    signal = 3 * frame["heat"] - 2 * frame["flow"] + 4 * (frame["site"] == "east")
    return frame.assign(y=(signal + rng.normal(size=120)).round(3))


@pytest.fixture
def on_plant(plant, tmp_path):
    """Saves the table, and gives the overrides for a quick run on it."""
    plant.to_csv(tmp_path / "plant.csv", index=False)
    return ["dataset.path=plant.csv", "dataset.target=y", "selector=f_test", "model=linear"]


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text), "utf-8")

    return write


@pytest.fixture
def slow_model(write):
    """A model in an installed package. It logs each fit, and can wait."""
    write(
        "site-packages/slow.py",
        """
        import os, time
        from pathlib import Path
        from sklearn.linear_model import Ridge

        __version__ = "1"

        class Slow(Ridge):
            def fit(self, X, y):
                with Path("fits.log").open("a") as log:
                    print(os.getpid(), file=log)
                if Path("pause").exists():
                    time.sleep(float(Path("pause").read_text()))
                return super().fit(X, y)
        """,
    )
    return "model._target_=slow.Slow"
