"""One Optuna study inside each training set, all advancing in step.

Trials are asked for in batches of a fixed size and told in order, so the result does not depend
on the workers, and replaying a study over cached scores resumes it exactly.
"""

import contextlib
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import optuna
from optuna.trial import TrialState

from harness.data.folds import Split
from harness.errors import RunError
from harness.evidence.metrics import Metric, Tally
from harness.fingerprint import seed_from
from harness.search.data import Fold
from harness.search.evaluator import Evaluator
from harness.search.plan import Tuning
from harness.search.tasks import Failure
from harness.selectors.base import Setting

_BATCH = 4
_OPENING_TRIALS = 8


@dataclass(frozen=True)
class Tuned:
    folds: list[Setting]  # the best on each fold's training rows
    final: Setting
    trials: list[dict[str, Any]]
    final_study: optuna.Study
    timed_out: bool


@dataclass
class _Search:
    study: optuna.Study
    folds: list[Fold]
    scores: dict[str, list[float | Failure]] = field(default_factory=dict)
    settings: list[Setting] = field(default_factory=list)


@contextlib.contextmanager
def quiet_optuna() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)


@quiet_optuna()
def tune(evaluator: Evaluator, tuning: Tuning) -> Tuned:
    plan, metric, space = evaluator.plan, evaluator.data.metric, tuning.space
    trials, timeout = tuning.trials, tuning.timeout
    searches = [
        _start(evaluator, metric, fold, tuning.sampler, tuning.inner_folds)
        for fold in (*plan.folds, plan.final)
    ]
    started, done, records = time.monotonic(), 0, []
    while done < trials and not (done and timeout and time.monotonic() - started > timeout):
        evaluator.listener.progress("Tuning", done, trials)
        batch = []
        for at, search in enumerate(searches):
            for _ in range(min(_BATCH, trials - done)):
                trial = search.study.ask()
                search.settings.append({key: d.suggest(trial, key) for key, d in space.items()})
                batch.append((at, search, trial))
        records += _evaluate(evaluator, metric, batch)
        done += min(_BATCH, trials - done)
    records.sort(key=lambda record: (record["fold"], record["trial"]))
    if not all(search.study.get_trials(False, [TrialState.COMPLETE]) for search in searches):
        cause = next(record["error"] for record in records if record["error"])
        raise RunError(f"Every trial of a fold failed. The first: {cause}")
    *best, final = (search.settings[search.study.best_trial.number] for search in searches)
    return Tuned(best, final, records, searches[-1].study, timed_out=done < trials)


def _start(evaluator: Evaluator, metric: Metric, outer: Fold, sampler: str, count: int) -> _Search:
    data, rows = evaluator.data, outer.split.train
    splits = data.rows.take(rows).inner_folds(data.target.take(rows), count, outer.seed)
    folds = [
        data.fold(Split(rows[split.train], rows[split.test]), seed_from(outer.seed, at))
        for at, split in enumerate(splits)
    ]
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        study = optuna.create_study(
            study_name="final",
            direction="maximize" if metric.sign > 0 else "minimize",
            sampler=optuna.samplers.RandomSampler(seed=outer.seed)
            if sampler == "random"
            else optuna.samplers.TPESampler(seed=outer.seed, n_startup_trials=_OPENING_TRIALS),
            pruner=optuna.pruners.PercentilePruner(75.0, n_startup_trials=_OPENING_TRIALS),
        )
    return _Search(study, folds)


def _evaluate(
    evaluator: Evaluator, metric: Metric, batch: list[tuple[int, _Search, optuna.Trial]]
) -> list[dict[str, Any]]:
    """Take the trials through the inner folds one fold at a time, dropping the hopeless."""
    records, step = [], 0
    while batch:
        _score(
            evaluator, metric, [(search, search.settings[t.number]) for _, search, t in batch], step
        )
        going_on = []
        for at, search, trial in batch:
            setting = search.settings[trial.number]
            scores = search.scores[repr(setting)][: step + 1]
            state, value, error = _judge(trial, scores, is_last=step + 1 == len(search.folds))
            if state == TrialState.RUNNING:
                going_on.append((at, search, trial))
                continue
            search.study.tell(trial, value if state == TrialState.COMPLETE else None, state)
            outcome = {"state": state.name.lower(), "score": value, "inner_folds": len(scores)}
            repeated = search.settings.index(setting) < trial.number
            records.append(
                {"fold": at, "trial": trial.number, **setting, **outcome}
                | {"repeated": repeated, "error": error}
            )
        batch, step = going_on, step + 1
    return records


def _judge(trial: optuna.Trial, scores: list[Any], is_last: bool) -> tuple[TrialState, float, str]:
    if isinstance(scores[-1], Failure):
        return TrialState.FAIL, np.nan, scores[-1].message
    defined = [score for score in scores if np.isfinite(score)]
    value = float(np.mean(defined)) if defined else 0.0
    if is_last:
        return TrialState.COMPLETE, value, ""
    trial.report(value, len(scores) - 1)
    return TrialState.PRUNED if trial.should_prune() else TrialState.RUNNING, value, ""


def _score(
    evaluator: Evaluator, metric: Metric, wanted: list[tuple[_Search, Setting]], step: int
) -> None:
    """Score each setting on its search's inner fold number `step`, unless that is known."""
    new = {
        (id(search), repr(setting)): (search, search.folds[step], setting)
        for search, setting in wanted
        if len(search.scores.setdefault(repr(setting), [])) <= step
    }.values()
    subsets = evaluator.subsets([(fold, setting) for _, fold, setting in new])
    fits = [
        (fold, setting, subset) for (_, fold, setting), subset in zip(new, subsets, strict=True)
    ]
    for (search, fold, setting), found in zip(new, evaluator.predictions(fits), strict=True):
        score: float | Failure = found  # type: ignore[assignment]
        if not isinstance(found, Failure):
            tally = Tally(evaluator.data.target.take(fold.split.test))
            score = metric.sign * float(metric.signed_scores(tally, found[None])[0])
        search.scores[repr(setting)].append(score)
