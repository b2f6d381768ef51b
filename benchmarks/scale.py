"""Every selector on every shape of table, and growth with size.

python -m benchmarks.scale [shapes] [metrics] [growth] [limits]
"""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.contests import table
from benchmarks.measuring import harness, print_header, print_row
from benchmarks.peers import timed
from harness import SubsetSearch, selectors
from harness.data.target import Target
from harness.errors import InputError
from harness.evidence.metrics import METRICS
from harness.evidence.resampling import Bootstrap, ScoredRows
from harness.selectors.base import Size

METHODS = (
    *("Variance", "Collinear", "FTest", "Chi2", "MutualInfo", "Grey", "MRMR", "ReliefF", "Lasso"),
    *("RFE", "Forward", "Backward", "Forest", "Boosting", "Permutation", "Boruta", "Stability"),
)
_MAX_SECONDS = 20


def _tables() -> Iterator[tuple[str, Any, np.ndarray]]:
    rng = np.random.default_rng(1)
    yield "tall, 50,000 x 30", *table(50_000, 30)
    yield "wide, 200 x 5,000, 2 classes", *table(200, 5000, 2)
    X, y = table(5000, 40)
    levels = pd.DataFrame(X).apply(pd.qcut, q=12, labels=False).astype("str").add_prefix("x")
    yield "5,000 x 40 categories of 12", levels, y
    yield "3,000 x 50, 20 classes", *table(3000, 50, 20)
    X, y = table(5000, 200)
    yield "5,000 x 200, 30% missing", np.where(rng.random(X.shape) < 0.3, np.nan, X), y


def shapes() -> None:
    tables = list(_tables())
    print_header("Seconds for one fit, k=10", *(name for name, _, _ in tables))
    for method in METHODS:
        selector, cells = getattr(selectors, f"{method}Selector")(k=10), list[object]()
        for _, X, y in tables:
            X = X - np.nanmin(X) if method == "Chi2" and isinstance(X, np.ndarray) else X
            classes = len(np.unique(y)) * (y.dtype.kind == "i")
            selector.task = "classification" if classes else "regression"
            if (estimate := selector.seconds(Size(len(X), X.shape[1], classes))) > _MAX_SECONDS:
                cells.append(f"(est. {estimate:,.0f})")
                continue
            try:
                selector.fit(X[:40, :12] if isinstance(X, np.ndarray) else X.iloc[:40, :12], y[:40])
                cells.append(timed(partial(selector.fit, X, y), 1)[0])
            except InputError:
                cells.append("-")
        print_row([method, *cells])


def metrics() -> None:
    sizes, rng = (1000, 100_000, 1_000_000), np.random.default_rng(0)
    print_header("Seconds to resample 10 candidates", *(f"{rows:,} rows" for rows in sizes))
    for metric in METRICS.values():
        cells = []
        for rows in sizes:
            target, said = Target(rng.random(rows)), rng.random((10, rows))
            if metric.task == "classification":
                target, said = Target.of(target.values > 0.7), np.stack([1 - said, said], axis=2)
            each, zeros = np.arange(rows), np.zeros(rows, int)
            bootstrap = Bootstrap(metric, ScoredRows(each, zeros, each, zeros, target))
            cells.append(timed(partial(bootstrap.draws, said), 1)[0])
        print_row([metric.name, *cells])


def growth() -> None:
    print_header("A sweep of k with ridge", "5,000 x 200, s", "10x the rows", "10x the columns")
    for method in ("Variance", "FTest", "MutualInfo", "Grey", "MRMR"):
        search = SubsetSearch(
            getattr(selectors, f"{method}Selector")(), k=[1, 2, 5, 10, 20, 50], n_jobs=1
        )
        sizes = ((5000, 200), (50_000, 200), (5000, 2000))
        base, *larger = (timed(partial(search.fit, *table(*size)), 3)[0] for size in sizes)
        print_row([method, base, *(f"{seconds / base:.1f}x" for seconds in larger)])


def limits() -> None:
    print_header("Whole command", "Table", "Seconds", "Peak GB", "Allowed GB")
    for rows, columns, names in (
        (1_000_000, 100, ["f_test", "rfe", "forest"]),
        (200, 100_000, ["f_test", "rfe", "forest"]),
    ):
        with tempfile.TemporaryDirectory() as folder:
            X, y = table(rows, columns)
            frame = pd.DataFrame(np.column_stack([X, y])).add_prefix("x")
            frame.to_parquet(Path(folder) / "table.parquet")
            del X, frame
            for name in names:
                keys = [f"selector={name}", "dataset.path=table.parquet", "dataset.target=last"]
                used, allowed = harness(*keys, cwd=Path(folder)), 4 * 8e-9 * rows * columns + 1
                print_row(
                    [
                        f"`selector={name}`",
                        f"{rows:,} x {columns:,}",
                        used.seconds,
                        used.peak_bytes / 1e9,
                        allowed,
                    ]
                )


if __name__ == "__main__":
    parts = {"shapes": shapes, "metrics": metrics, "growth": growth, "limits": limits}
    for part in sys.argv[1:] or parts:
        parts[part]()
