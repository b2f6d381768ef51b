"""The CPU time to read, type and check large files, beside pandas only reading them.

python -m benchmarks.loading
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from harness.data.dataset import DatasetSpec, load_dataset

ROWS = 300_000


def tables() -> Iterator[tuple[str, pd.DataFrame]]:
    random = np.random.default_rng(0)
    for name, shape in (("tall", (ROWS, 60)), ("wide", (200, 30_000))):
        frame = pd.DataFrame(random.normal(size=shape).round(4)).add_prefix("x")
        yield name, frame.assign(y=frame.x1 + random.normal(size=len(frame)))
    mixed = {
        "key": [f"K{row}" for row in random.permutation(ROWS)],
        "seen": pd.to_datetime(random.integers(1.6e9, 1.7e9, ROWS), unit="s").astype(str),
        "paid": [f"${amount:.2f}" for amount in random.lognormal(5, 1, ROWS)],
        **{f"label_{at}": random.choice(list("abcdefg"), ROWS) for at in range(8)},
        **{f"count_{at}": random.integers(0, 100, ROWS) for at in range(8)},
    }
    yield "mixed", pd.DataFrame(mixed).assign(y=random.normal(size=ROWS))


def seconds(work: Callable[[], object]) -> float:
    """The least of three."""
    times = []
    for _ in range(3):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def main() -> None:
    print("| Table | Format | pandas s | Ours s |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, frame in tables():
            for kind in ("csv", "parquet"):
                path = Path(folder) / f"{name}.{kind}"
                getattr(frame, f"to_{kind}")(path, index=False)
                peer = seconds(partial(getattr(pd, f"read_{kind}"), path))
                ours = seconds(partial(load_dataset, DatasetSpec(path=path, target="y")))
                print(f"| {name} | {kind} | {peer:.1f} | {ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
