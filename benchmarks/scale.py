"""Every selector on every shape of table, and growth with size.

python -m benchmarks.scale [shapes] [growth] [limits]
"""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from benchmarks.contests import table
from benchmarks.measuring import harness, print_header, print_row, python
from benchmarks.peers import timed
from harness import SubsetSearch, selectors
from harness.errors import InputError

METHODS = (
    *("Auto", "Variance", "Collinear", "FTest", "MutualInfo", "MRMR", "ReliefF", "Lasso", "RFE"),
    *("Forest", "Boosting"),
)
_LIGHTGBM = """
import lightgbm, pandas
table = pandas.read_parquet("t.parquet")
lightgbm.LGBMRegressor(verbose=-1).fit(table.iloc[:, :-1], table.iloc[:, -1])
"""


def _tables() -> Iterator[tuple[str, Any, np.ndarray, dict[str, Any]]]:
    rng = np.random.default_rng(1)
    yield "tall, 50,000 x 30", *table(50_000, 30), {}
    yield "wide, 200 x 5,000, 2 classes", *table(200, 5000, 2), {}
    X, y = table(5000, 40)
    levels = pd.DataFrame(X).apply(pd.qcut, q=12, labels=False).astype("str").add_prefix("x")
    yield "5,000 x 40 categories of 12", levels, y, {}
    yield "5,000 x 40, weighted", X, y, {"sample_weight": rng.uniform(0.1, 3, len(y))}
    times, event = rng.exponential(np.exp(y / 4)), rng.random(len(y)) < 0.6
    yield "5,000 x 40, survival", X, times, {"event": event}
    yield "3,000 x 50, 20 classes", *table(3000, 50, 20), {}
    X, y = table(5000, 200)
    yield "5,000 x 200, 30% missing", np.where(rng.random(X.shape) < 0.3, np.nan, X), y, {}


def shapes() -> None:
    tables = list(_tables())
    print_header("Seconds on one thread", *(name for name, *_ in tables))
    makers = {
        f"{name}, k=10": partial(getattr(selectors, f"{name}Selector"), k=10) for name in METHODS
    }
    for name, make in (
        makers | {"The whole default search": partial(SubsetSearch, n_jobs=1)}
    ).items():
        make().fit(*table(60, 12))  # Loads the kernels.
        cells = list[object]()
        for _, X, y, more in tables:
            task = "classification" if y.dtype.kind == "i" else "auto"
            try:
                cells.append(timed(partial(make(task=task).fit, X, y, **more), 1)[0])
            except InputError:
                cells.append("refused")
        print_row([name, *cells])


def growth() -> None:
    print_header("A sweep of k with ridge", "5,000 x 200, s", "10x the rows", "10x the columns")
    for method in ("Variance", "FTest", "MRMR"):
        selector = getattr(selectors, f"{method}Selector")()
        search = SubsetSearch(selector, Ridge(), k=[1, 2, 5, 10, 20, 50], n_jobs=1)
        sizes = ((5000, 200), (50_000, 200), (5000, 2000))
        base, *larger = (timed(partial(search.fit, *table(*size)), 3)[0] for size in sizes)
        print_row([method, base, *(f"{seconds / base:.1f}x" for seconds in larger)])


def limits() -> None:
    print_header("Whole command", "Table", "Seconds", "Peak GB", "Allowed GB")
    for rows, columns, cheap in ((1_000_000, 100, "f_test"), (200, 100_000, "lasso")):
        with tempfile.TemporaryDirectory() as name:
            folder, shape = Path(name), f"{rows:,} x {columns:,}"
            pd.DataFrame(np.column_stack(table(rows, columns))).add_prefix("x").to_parquet(
                folder / "t.parquet"
            )
            for keys in ([], [f"selector={cheap}", "model=linear"]):
                used = harness(*keys, "dataset.path=t.parquet", "dataset.target=last", cwd=folder)
                label, allowed = (
                    f"`{' '.join(keys)}`" if keys else "the default",
                    32e-9 * rows * columns + 1,
                )
                print_row([label, shape, used.seconds, used.peak_bytes / 1e9, allowed])
            if rows > columns:
                used = python("-c", _LIGHTGBM, cwd=folder)
                print_row(["one LightGBM fit", shape, used.seconds, used.peak_bytes / 1e9, ""])


if __name__ == "__main__":
    parts = {"shapes": shapes, "growth": growth, "limits": limits}
    for part in sys.argv[1:] or parts:
        parts[part]()
