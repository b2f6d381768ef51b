"""False discoveries and power of the test for needed columns, on targets planted in real tables."""

import argparse
import json
import time
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.measuring import print_header, print_row, real_data
from benchmarks.needed_worlds import KINDS, SHAPES, Table, planted
from harness.data.columns import Columns
from harness.data.prepare import Transforms
from harness.data.target import Target
from harness.needed import FDR, Needed, find_needed
from harness.selectors import BorutaSelector

ROWS = 1000
ARENA = ("ames", "attrition", "churn", "coil2000", "cpu_act", "music", "satimage", "spambase")
# The peers take numbers only, and assume independent rows.
PEER_TABLES = ("coil2000", "cpu_act", "satimage", "spambase")
Peer = Callable[[np.ndarray, np.ndarray], np.ndarray]


def arena(name: str) -> Table:
    return Table(pd.read_parquet(real_data() / f"arena/{name}.parquet").drop(columns="target"))


def tables() -> dict[str, Table]:
    found = {name: arena(name) for name in (*ARENA, "madelon", "pcmac")}
    voices = pd.read_csv(real_data() / "parkinsons_updrs.data")
    subjects = voices.pop("subject#").to_numpy()
    found["parkinsons (42 groups)"] = Table(voices, groups=subjects)
    hours = pd.read_csv(real_data() / "bike_hour.csv").drop(columns=["instant", "dteday", "cnt"])
    found["bike (in time)"] = Table(hours, time=np.arange(len(hours)))
    genes = pd.read_csv(real_data() / "prostate_ge.csv.gz").drop(columns="target")
    return found | {"prostate_ge": Table(genes)}


def ours(table: Table, target: Target, fdr: float = FDR) -> Needed:
    columns, transforms = Columns.of(table.X), Transforms()
    transforms.fit_transform(columns)
    X, layout = transforms.native(columns), transforms.native_layout_
    return find_needed(X, layout, target, table.rows, np.zeros(len(layout), bool), 0, fdr)


def judged(clusters: list[np.ndarray], true: set[int]) -> tuple[float, float, float]:
    """The share of clusters with no true column, the share of true columns found, the mean size."""
    found = [set(each.tolist()) for each in clusters]
    false = sum(not each & true for each in found) / max(1, len(found))
    power = len(true & set().union(*found)) / max(1, len(true))
    return false, power, np.mean([len(each) for each in found]) if found else np.nan


def case(table: Table, shape: str, kind: str, seed: int) -> tuple[Table, Target, set[int]]:
    rng = np.random.default_rng([seed, (*SHAPES, "noise").index(shape)])
    drawn = table.drawn(ROWS, rng)
    return drawn, *planted(drawn, shape, kind, rng)


def summary(table: Table, kind: str, seeds: int) -> list[float]:
    """False share and its standard error, power for each shape, cluster size, alarms on noise."""
    results = np.empty((len(SHAPES) + 1, seeds, 3))
    for at, shape in enumerate((*SHAPES, "noise")):
        for seed in range(seeds):
            drawn, target, true = case(table, shape, kind, seed)
            results[at, seed] = judged(ours(drawn, target).clusters(FDR), true)
    false, power, size = results[:-1].transpose(2, 0, 1)
    error = false.std() / np.sqrt(false.size)
    return [false.mean(), error, *power.mean(axis=1), np.nanmean(size), results[-1, :, 0].mean()]


def shown(values: list[float]) -> list[str]:
    return [f"{value:.2f}" for value in values]


_FIGURES = ("false share", "its error", *(f"power, {s}" for s in SHAPES), "size", "any on noise")


def by_table(seeds: int) -> None:
    print_header("table", "shape", *_FIGURES)
    full = []
    for name, table in tables().items():
        figures, rows = summary(table, "quantity", seeds), min(ROWS, len(table.X))
        full += [figures] * (rows == ROWS)
        print_row([name, f"{rows} x {table.X.shape[1]}", *shown(figures)])
    print_row([f"mean at {ROWS} rows", "", *shown(np.mean(full, axis=0))])


def by_kind(seeds: int) -> None:
    print_header("target", *_FIGURES)
    for kind in KINDS[1:]:
        figures = [summary(arena(name), kind, seeds) for name in ARENA]
        print_row([kind, *shown(np.nanmean(figures, axis=0))])


def _ipss(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    from ipss import ipss

    return np.array(ipss(X, y, target_fdr=FDR)["selected_features"], int)


def _knockoffs(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    from knockpy import KnockoffFilter

    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return np.flatnonzero(KnockoffFilter(ksampler="gaussian", fstat="lasso").forward(X, y, fdr=FDR))


def _boruta(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    selector = BorutaSelector(task="regression", n_estimators=30, max_rounds=20)
    return selector.fit(X, y).get_support(indices=True)


PEERS: dict[str, Peer] = {"ipss": _ipss, "knockoffs": _knockoffs, "Boruta": _boruta}


def beside_peers(seeds: int) -> None:
    """A peer's column is credited with our whole cluster, so a twin of a true column is right."""
    results: dict[str, list[list[tuple[float, ...]]]] = {name: [] for name in ("ours", *PEERS)}
    for table in map(arena, PEER_TABLES):
        for each in results.values():
            each.append([])
        for shape, seed in ((shape, seed) for shape in SHAPES for seed in range(seeds)):
            drawn, target, true = case(table, shape, "quantity", seed)
            needed = ours(drawn, target)
            results["ours"][-1].append(judged(needed.clusters(FDR), true))
            for name, peer in PEERS.items():
                np.random.seed(seed)
                chosen = np.unique(needed.cluster[peer(drawn.X.to_numpy(float), target.values)])
                clusters = [np.flatnonzero(needed.cluster == number) for number in chosen]
                results[name][-1].append(judged(clusters, true))
    print_header("method", "false share", "on its worst table", "power")
    for name, each in results.items():
        false, power, _ = np.mean(each, axis=1).T
        print_row([name, *shown([false.mean(), false.max(), power.mean()])])


def on_hiv(_: int) -> None:
    """Rhee et al.'s mutations, against positions known from a separate study of treatment."""
    known = json.loads((real_data() / "hiv/known_positions.json").read_text("utf-8"))
    print_header("drugs", "known positions", "others", "known, by every member", "others")
    counts = []
    for family, positions in known.items():
        table = pd.read_csv(real_data() / f"hiv/{family}.csv.gz")
        mutations, own = table.filter(regex=r"^P\d+\."), np.zeros((2, 2), int)
        for drug in table.filter(like="log_"):
            X, y = mutations[table[drug].notna()], table[drug].dropna()
            X = X.loc[:, X.sum() >= 3].reset_index(drop=True)
            clusters = ours(Table(X), Target.of(y, "regression"), 0.05).clusters(0.05)
            at = np.array([int(name[1:].partition(".")[0]) for name in X])
            # A cluster is one discovery, so the first count takes its leading member alone.
            for row, members in enumerate((slice(1), slice(None))):
                found = {position for each in clusters for position in at[each[members]]}
                own[row] += len(found & set(positions)), len(found - set(positions))
        print_row([family, *own.flat])
        counts.append(own)
    print_row(["all", *np.sum(counts, axis=0).flat])


def speed(_: int) -> None:
    rng = np.random.default_rng(0)
    print_header("shape", "our seconds", "ipss seconds")
    for shape in ((1000, 100), (1_000_000, 100), (200, 100_000)):
        table = Table(pd.DataFrame(rng.standard_normal(shape)).add_prefix("x"))
        X = table.X.to_numpy()
        y = X[:, :4].sum(axis=1) + X[:, 4] ** 2 + X[:, 5] * X[:, 6] + rng.standard_normal(len(X))
        transforms = Transforms(scale=())
        transforms.fit_transform(Columns.of(table.X))
        arguments = (X, transforms.native_layout_, Target.of(y), table.rows)
        seconds = [_seconds(find_needed, *arguments, np.zeros(shape[1], bool), 0)]
        seconds += [_seconds(_ipss, X, y) if shape == (1000, 100) else ""]
        print_row([f"{shape[0]:,} x {shape[1]:,}", *seconds])


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    """The second of two runs, so that no import is timed."""
    work(*arguments)
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


PARTS = {
    "tables": (by_table, 10),
    "kinds": (by_kind, 2),
    "peers": (beside_peers, 1),
    "hiv": (on_hiv, 0),
    "speed": (speed, 0),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.needed", description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--seeds", type=int, help="for each table and shape of target")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    part, seeds = PARTS[options.part]
    with threadpool_limits(1):
        part(options.seeds or seeds)


if __name__ == "__main__":
    main()
