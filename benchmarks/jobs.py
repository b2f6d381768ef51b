"""Whole jobs as users run them, beside the same work in scikit-learn.

python -m benchmarks.jobs [python] [scripts] [commands]
"""

import json
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold

from benchmarks import by_hand
from benchmarks.contests import table
from benchmarks.measuring import harness, print_header, print_row, python, real_data
from benchmarks.peers import timed
from harness import SubsetSearch
from harness.data.dataset import DatasetSpec, load_dataset
from harness.models import ForestRegressor
from harness.selectors import FTestSelector, NoSelector, RFESelector

KS = [1, 2, 3, 5, 7, 10, 15, 20, 30, 50]


def _gap(ours: object, theirs: object) -> str:
    return f"{np.abs(np.divide(ours, theirs) - 1).max():.2%}"  # type: ignore[call-overload]


def from_python(folder: Path) -> None:
    print_header(
        "From Python, one thread", "scikit-learn s", "Ours s", "Ratio", "Target", "Score gap"
    )
    for method, selector, target in (("rfe", RFESelector(), 10), ("f_test", FTestSelector(), 2)):
        for shape in ((325, 367), (5000, 500)):
            X, y = table(*shape)
            ours, search = timed(
                partial(SubsetSearch(selector, Ridge(), k=KS, n_jobs=1).fit, X, y), 5
            )
            peers: dict[str, Any] = {"a bare loop": partial(by_hand.sweep, n_jobs=1)}
            if method == "f_test":  # RFE's time is all in the ranking, which both peers share.
                peers["GridSearchCV"] = by_hand.grid_search
            for peer, sweep in peers.items():
                theirs, scores = timed(partial(sweep, method, X, y, KS), 5)
                name, gap = (
                    f"{method}, 10 k, {shape[0]} x {shape[1]}",
                    _gap(search.candidates_["score"], scores),
                )
                print_row([f"{name}, against {peer}", theirs, ours, theirs / ours, target, gap])
    X, y = table(244, 365)
    sizes, folds = list(range(1, 20)), KFold(5, shuffle=True, random_state=0)
    grid = {"n_estimators": sizes, "min_samples_leaf": sizes}
    search = SubsetSearch(
        NoSelector(), ForestRegressor(), n_jobs=1, grid={f"model.{k}": v for k, v in grid.items()}
    )
    ours = timed(partial(search.fit, X, y), 3)[0]
    peer = GridSearchCV(by_hand.forest(), grid, cv=folds, scoring="neg_mean_absolute_error")
    theirs = timed(partial(peer.fit, X, y), 1)[0]
    gap = _gap(search.candidates_["score"].mean(), -peer.cv_results_["mean_test_score"].mean())
    print_row(["19 x 19 forest grid, 244 x 365", theirs, ours, theirs / ours, 50, gap])


def beside_scripts(folder: Path) -> None:
    print_header("Command line, all cores", "Script s", "Ours s", "Ratio", "Target", "Score gap")
    nyc = load_dataset(
        DatasetSpec(path=real_data() / "nyc_energy_2016.csv.gz", target="ENERGY STAR Score")
    )
    numbers = nyc.X.select_dtypes("float").dropna(axis=1, thresh=len(nyc.X) // 2)
    for method, (X, y), ks, target in (
        ("rfe", table(5000, 800), KS, 10),
        ("forward", table(2000, 120), KS[:7], 10),
        ("mutual_info", table(30_000, 200), KS, 10),
        ("forest", (numbers.to_numpy(), nyc.y.to_numpy()), KS[2:8], 8),
    ):
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet(folder / "table.parquet")
        sizes, model = ",".join(map(str, ks)), "forest" if method == "forest" else "linear"
        keys = [f"selector={method}", f"model={model}", f"selector.k=[{sizes}]", "cache=false"]
        keys.append("transforms.flag_blanks=false")  # The script has no such columns.
        harness(*keys, cwd=folder)  # Compiles the kernels.
        keys += ["dataset.path=table.parquet", "dataset.target=y", "hydra.run.dir=run"]
        ours = harness(*keys, cwd=folder).seconds
        script = python("-m", "benchmarks.by_hand", method, "table.parquet", "y", sizes, cwd=folder)
        gap = _gap(
            pd.read_csv(folder / "run/candidates.csv")["score"].min(),
            min(json.loads(script.output)),
        )
        name = f"{method}, {len(ks)} k, {'NYC ' * (method == 'forest')}{X.shape[0]} x {X.shape[1]}"
        print_row([name, script.seconds, ours, script.seconds / ours, target, gap])
    alone = harness(*keys, "n_jobs=1", cwd=folder).seconds
    print_row(["the forest sweep, against our n_jobs=1", alone, ours, alone / ours, 1.6, ""])


def commands(folder: Path) -> None:
    def seconds(*arguments: object, runs: int = 1) -> float:
        times = []
        for _ in range(runs):
            shutil.rmtree(folder / "outputs", ignore_errors=True)
            times.append(harness(*arguments, cwd=folder).seconds)
        return min(times)

    unit = min(python("-c", "import sklearn.ensemble", cwd=folder).seconds for _ in range(5))
    print_header("Command", "Seconds", f"In imports of sklearn.ensemble ({unit:.2f} s)", "Target")

    def show(name: str, taken: float, target: object = "") -> None:
        print_row([name, taken, taken / unit, target])

    show("`--help`", seconds("--help", runs=3), "0.5")
    show("the default run, with its report", seconds(runs=4), "4")
    show("`selector=rfe`", seconds("selector=rfe", runs=3), "3")
    show("that, with `model=linear`", light := seconds("selector=rfe", "model=linear", runs=3))
    sweep = ["-m", "selector=rfe,f_test,mrmr", "selector.k=1,2,3,4,5,6,7,8", "model=linear"]
    show("a multirun of 24 such jobs", seconds(*sweep), f"{5 * light / unit:.1f}")
    show(
        "forests, `search=optuna` (30 trials)",
        seconds("selector=forest", "model=forest", "search=optuna"),
    )
    ames = real_data() / "AmesHousing.txt"
    show(
        "the default run on Ames",
        seconds(f"dataset.path={ames}", "dataset.target=SalePrice", "hydra.run.dir=ames"),
    )
    show("`inspect` Ames", seconds("inspect", ames, "dataset.target=SalePrice"))
    show("`report`", seconds("report", "ames"))
    show("`predict` Ames", seconds("predict", "ames", ames))
    show("`export`", seconds("export", "ames"))
    harness("selector=rfe", "report=false", "hydra.run.dir=many/0", cwd=folder)
    for copy in range(1, 500):
        shutil.copytree(folder / "many/0", folder / f"many/{copy}")
    show("`compare` 500 runs", seconds("compare", "many"))


if __name__ == "__main__":
    parts = {"python": from_python, "scripts": beside_scripts, "commands": commands}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
