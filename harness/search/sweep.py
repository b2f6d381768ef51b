"""Candidates on every fold: the one table of predictions that all figures come from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from harness.errors import InputError, RunError
from harness.evidence.metrics import Tally
from harness.fingerprint import digest
from harness.search.data import Data, Fold
from harness.search.evaluator import Evaluator
from harness.search.families import FAMILY
from harness.search.settings import part_of
from harness.search.tasks import Failure
from harness.selectors.base import CUTS, Setting

NOTHING_ADDED = {"selector.k": 0}
_PROBES = 4


@dataclass
class Fit:
    """One candidate on one fold. The subset and the predictions are arrays, or a `Failure`."""

    fold: Fold
    setting: Setting
    subset: Any = None
    predictions: Any = None


@dataclass
class Candidate:
    """A way to choose and to fit. The folds say how good it is; `final` is what it delivers."""

    folds: list[Fit]
    final: Fit
    tuned: bool = False

    @property
    def fits(self) -> list[Fit]:
        return [*self.folds, self.final]

    @property
    def error(self) -> str:
        return first_error(self.fits)

    @property
    def adds_nothing(self) -> bool:
        return NOTHING_ADDED.items() <= self.final.setting.items()

    def under(self, setting: Setting) -> "Candidate":
        """The same subsets, not yet scored, with more values set."""
        *folds, final = (Fit(fit.fold, fit.setting | setting, fit.subset) for fit in self.fits)
        return replace(self, folds=folds, final=final)


def failures(fits: Iterable[Fit]) -> list[Failure]:
    outcomes = (each for fit in fits for each in (fit.subset, fit.predictions))
    return [each for each in outcomes if isinstance(each, Failure)]


def first_error(fits: Iterable[Fit]) -> str:
    return next((each.message for each in failures(fits)), "")


def sweep(evaluator: Evaluator, tuned: list[Setting] | None) -> list[Candidate]:
    """Every distinct candidate, scored. `tuned` has the best setting for each of their `fits`.

    The sweep runs with the tuned parameters, and the tuned cut is one more candidate.
    """
    plan = evaluator.plan
    own = tuned or [{}] * (len(plan.folds) + 1)

    def candidate(settings: Iterable[Setting]) -> Candidate:
        *folds, final = map(Fit, (*plan.folds, plan.final), settings)
        return Candidate(folds, final)

    swept = [candidate(_uncut(each) | setting for each in own) for setting in plan.settings]
    extra = [replace(candidate(own), tuned=True)] if tuned else []
    _select(evaluator, _fits(swept + extra))
    swept = _nothing_added(swept, plan.keep) + swept
    if len(plan.models) == 1:
        candidates = _distinct(evaluator, swept + extra)
    else:
        candidates = _distinct(
            evaluator, _contenders(evaluator, _distinct(evaluator, swept)) + extra
        )
    predict(evaluator, _fits(candidates), "Scoring")
    failed = failures(_fits(candidates))
    if failed and all(each.error or each.adds_nothing for each in candidates):
        if failed[0].is_mistake:
            raise InputError(failed[0].message)
        raise RunError(f"Every candidate failed. The first: {failed[0].message}")
    return candidates


def predict(evaluator: Evaluator, fits: Sequence[Fit], stage: str) -> None:
    """Fill in the predictions of the fits that have rows to score."""
    fits = [fit for fit in fits if len(fit.fold.split.test) and fit.predictions is None]
    found = evaluator.predictions([(fit.fold, fit.setting, fit.subset) for fit in fits], stage)
    for fit, predictions in zip(fits, found, strict=True):
        fit.predictions = predictions


def fold_scores(data: Data, candidate: Candidate) -> np.ndarray:
    """Signed, so that higher is better; NaN where a fold's rows do not define the metric."""
    tallies = (Tally(data.target.take(fit.fold.split.test)) for fit in candidate.folds)
    return np.concatenate(
        [
            data.metric.signed_scores(tally, fit.predictions[None])
            for tally, fit in zip(tallies, candidate.folds, strict=True)
        ]
    )


def leader(data: Data, candidates: Sequence[Candidate]) -> Candidate:
    """The first of those with the best scores on the folds."""
    if len(candidates) == 1:
        return candidates[0]
    return max(candidates, key=lambda each: np.nansum(fold_scores(data, each)))


def _fits(candidates: Iterable[Candidate]) -> list[Fit]:
    return [fit for candidate in candidates for fit in candidate.fits]


def _uncut(setting: Setting) -> Setting:
    return {key: v for key, v in setting.items() if key.removeprefix("selector.") not in CUTS}


def _select(evaluator: Evaluator, fits: Sequence[Fit]) -> None:
    requests = [(fit.fold, fit.setting) for fit in fits]
    subsets = evaluator.subsets(requests, "Selecting", evaluator.plan.fdr)
    for fit, subset in zip(fits, subsets, strict=True):
        fit.subset = subset


def _nothing_added(swept: list[Candidate], keep: np.ndarray) -> list[Candidate]:
    """The `keep` features alone, under each setting of the model."""
    if not keep.any() or keep.all():
        return []
    found = []
    for each in {repr(part_of(c.final.setting, "model")): c for c in swept}.values():
        *folds, final = (
            Fit(fit.fold, _uncut(fit.setting) | NOTHING_ADDED, np.flatnonzero(keep))
            for fit in each.fits
        )
        found.append(Candidate(folds, final))
    return found


def _distinct(evaluator: Evaluator, candidates: list[Candidate]) -> list[Candidate]:
    """Those that differ from all before them."""
    distinct: dict[object, Candidate] = {}
    for candidate in candidates:
        parts = [(fit.subset, evaluator.model(fit.setting).key) for fit in candidate.fits]
        distinct.setdefault(id(candidate) if candidate.error else digest(parts), candidate)
    return list(distinct.values())


def _contenders(evaluator: Evaluator, swept: list[Candidate]) -> list[Candidate]:
    """Each subset under both families, but for a family that loses on either side of its size.

    Both are fitted on a few sizes first. Only their scores decide, never the time or the workers.
    """
    pairs = [[each.under({FAMILY: name}) for name in evaluator.plan.models] for each in swept]
    sound = [at for at, each in enumerate(swept) if not each.error]
    order = sorted(sound, key=lambda at: sum(len(fit.subset) for fit in swept[at].folds))
    places = np.unique(np.linspace(0, len(order) - 1, min(_PROBES, len(order))).round().astype(int))
    probes = [pairs[order[place]] for place in places]
    predict(
        evaluator, [fit for pair in probes for c in pair for fit in c.folds], "Comparing models"
    )
    losers = [_clear_loser(evaluator.data, *pair) for pair in probes]
    for start, end, below, above in zip(places, places[1:], losers, losers[1:], strict=False):
        if below == above and below is not None:
            for at in order[start + 1 : end]:
                del pairs[at][below]
    return [candidate for pair in pairs for candidate in pair]


def _clear_loser(data: Data, first: Candidate, second: Candidate) -> int | None:
    """0 or 1, by a one-sided paired t-test at 5% on the folds' scores; None if neither."""
    if first_error(first.folds) or first_error(second.folds):
        return None
    gaps = fold_scores(data, first) - fold_scores(data, second)
    gaps = gaps[np.isfinite(gaps)]
    if len(gaps) < 2:
        return None
    margin = stdtrit(len(gaps) - 1, 0.95) * gaps.std(ddof=1) / np.sqrt(len(gaps))
    return int(gaps.mean() > 0) if abs(gaps.mean()) > margin else None
