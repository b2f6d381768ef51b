"""Every candidate on every fold: the one table of predictions that all figures come from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harness.errors import RunError
from harness.fingerprint import digest
from harness.search.evaluator import Evaluator
from harness.search.tasks import Failure, Fold
from harness.selectors.base import Setting

_RANDOM_SUBSETS = 3


@dataclass
class Candidate:
    """Lists run over the folds and end with the final fit, whose subset is the one reported."""

    settings: list[Setting]
    tuned: bool = False
    subsets: list[Any] = field(default_factory=list)
    predictions: list[Any] = field(default_factory=list)

    def __getitem__(self, folds: slice) -> "Candidate":
        return Candidate(self.settings[folds], self.tuned, self.subsets[folds])

    @property
    def error(self) -> str:
        failures = (
            each for each in (*self.subsets, *self.predictions) if isinstance(each, Failure)
        )
        return next(failures, Failure("")).message


def sweep(
    evaluator: Evaluator, folds: Sequence[Fold], candidates: list[Candidate], everything: Candidate
) -> list[Candidate]:
    """Fill in the candidates and `everything`. Returns those that differ from all before them."""
    requests: list[tuple[Fold, Setting | None]] = [
        pair for each in candidates for pair in zip(folds, each.settings, strict=True)
    ]
    subsets = evaluator.subsets(requests + [(fold, None) for fold in folds], "Selecting")
    for at, candidate in enumerate([*candidates, everything]):
        candidate.subsets = subsets[at * len(folds) : (at + 1) * len(folds)]
    distinct: dict[Any, Candidate] = {}
    for candidate in candidates:
        models = [evaluator.variant("model", setting).key for setting in candidate.settings]
        distinct.setdefault(
            id(candidate) if candidate.error else digest(candidate.subsets, models), candidate
        )
    candidates = list(distinct.values())
    predict(evaluator, folds, candidates + [everything] * bool(everything.settings), "Scoring")
    if all(candidate.error for candidate in candidates):
        raise RunError(f"Every candidate failed. The first: {candidates[0].error}")
    return candidates


def predict(
    evaluator: Evaluator, folds: Sequence[Fold], candidates: list[Candidate], stage: str
) -> None:
    scored = [at for at, fold in enumerate(folds) if len(fold.split.test)]
    requests = [(folds[at], c.settings[at], c.subsets[at]) for c in candidates for at in scored]
    found = evaluator.predictions(requests, stage)
    for at, candidate in enumerate(candidates):
        candidate.predictions = found[at * len(scored) : (at + 1) * len(scored)]


def references(
    evaluator: Evaluator,
    folds: Sequence[Fold],
    winner: Candidate,
    everything: Candidate,
    keep: np.ndarray,
) -> dict[str, list[Candidate]]:
    """The winner's model on all features, on random subsets of its size, and on `keep` alone."""
    kept = np.flatnonzero(keep)
    subsets: dict[str, list[list[np.ndarray]]] = {
        "all_features": [everything.subsets],
        "random": [],
    }
    for draw in range(_RANDOM_SUBSETS):
        drawn = []
        for fold, usable, chosen in zip(folds, everything.subsets, winner.subsets, strict=True):
            shuffled = np.random.default_rng([fold.seed, draw]).permutation(usable[~keep[usable]])
            drawn.append(np.union1d(kept, shuffled[: len(chosen) - len(kept)]))
        subsets["random"].append(drawn)
    if len(kept):
        subsets["kept_only"] = [[kept] * len(folds)]
    found = {
        name: [Candidate(winner.settings, subsets=each) for each in draws]
        for name, draws in subsets.items()
    }
    predict(
        evaluator, folds, [each for draws in found.values() for each in draws], "Scoring references"
    )
    return found
