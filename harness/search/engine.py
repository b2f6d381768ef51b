"""One search from plan to findings: tune, sweep, judge, and refit the pick for delivery."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from sklearn.pipeline import Pipeline

from harness.data.columns import take_columns
from harness.data.notes import Note
from harness.data.prepare import Transforms
from harness.data.selected import SelectedFeatures
from harness.evidence.baselines import baseline_label
from harness.evidence.metrics import Tally
from harness.evidence.stability import nogueira, selection_shares
from harness.fingerprint import digest
from harness.models.fitting import bare, fit_model, predictions_of
from harness.models.forest import Forest
from harness.search.evaluator import Evaluator
from harness.search.findings import Findings, candidates_table, features_table
from harness.search.judgement import Judgement, score_of
from harness.search.plan import Plan, rare_class_notes
from harness.search.settings import part_of
from harness.search.sweep import Candidate, references, sweep
from harness.search.tasks import prepared, problem_of
from harness.selectors.base import CUTS
from harness.selectors.problem import Problem

_MAX_TRAINING_ROWS_SCORED = 20_000


def run_search(
    evaluator: Evaluator,
    plan: Plan,
    keep: np.ndarray,
    pick: str,
    tune: Callable[[], Any],
    sample: Any,
) -> Findings:
    """`sample` is a few raw rows, on which the delivered pipeline checks what it needs."""
    data, folds = evaluator.data, plan.folds
    tuned = tune() if plan.space else None
    everything, candidates = _candidates(plan, tuned.best if tuned else [{}] * len(folds))
    candidates = sweep(evaluator, folds, candidates, everything)
    sound = [candidate for candidate in candidates if not candidate.error]
    judging = slice(len(folds) - 1)
    judged = chosen_by = Judgement(data, folds, judging, plan.repeats, sound)
    choice = chosen_by.assessment.choose(np.array([len(c.subsets[-1]) for c in sound]), pick)
    winner = sound[choice.picked]
    if plan.has_holdout:
        judging = slice(-1, None)
        judged = Judgement(data, folds, judging, 1, sound)
    others = references(evaluator, folds[judging], winner[judging], everything[judging], keep)
    failed = {name: each.error for name, draws in others.items() for each in draws if each.error}
    drawn = {
        name: judged.draws(draws).mean() for name, draws in others.items() if name not in failed
    }
    picks = None if plan.has_holdout else choice.picked_in_resamples
    stability = nogueira(selection_shares(winner.subsets[:-1], len(keep))[~keep], len(folds) - 1)
    headline = judged.assessment.headline(choice.picked, picks, stability, drawn)

    evaluator.listener.progress("Refitting", 0, 1)
    ready = prepared(data, folds[-1])
    problem = problem_of(data, folds[-1], ready, evaluator.memo(folds[-1]))
    selector = evaluator.variant("selector", winner.settings[-1]).estimator
    features = features_table(problem.layout, keep, selector.select(problem), winner.subsets[:-1])
    pipeline, fit = _deliver(evaluator, problem, ready.transforms, winner, sample)
    has_probabilities = hasattr(bare(pipeline[-1]), "predict_proba")
    summary = {
        "metric": data.metric,
        "metric_label": judged.metric.label,
        "higher_is_better": judged.metric.sign > 0,
        "baseline_label": baseline_label(judged.metric, data.target),
        "selected": features["feature"][features["selected"]].tolist(),
        **headline,
        "stability": stability,
        "pick": pick,
        "candidate": next(at for at, each in enumerate(candidates) if each is winner),
        "setting": winner.settings[-1],
        "tuned": {k: winner.settings[-1][k] for k in plan.space if k in winner.settings[-1]},
        "n_candidates": len(candidates),
        "n_features": len(problem),
        "evidence": selector.evidence,
        "scores": judged.scores(winner, has_probabilities),
        "fit": fit,
        "validation": _validation(evaluator, plan, judged, chosen_by.by_fold(winner)),
    }
    swept = [key for candidate in candidates for key in candidate.settings[-1]]
    table = candidates_table(candidates, swept, problem.layout.names, choice, judged, chosen_by)
    for name in CUTS:
        if getattr(selector, name, None) is not None and f"selector.{name}" not in swept:
            table[name] = getattr(selector, name)
    return Findings(
        summary,
        table,
        features,
        judged.rows,
        judged.trivial
        | {f"candidate_{at}": judged.pooled(c) for at, c in enumerate(candidates) if not c.error},
        selector.details(problem),
        rare_class_notes(data, plan) + _notes(candidates, failed, tuned),
        pipeline,
        data.content_key,
        pd.DataFrame(tuned.trials) if tuned else None,
        tuned.final_study if tuned else None,
    )


def _candidates(plan: Plan, tuned: list[dict[str, Any]]) -> tuple[Candidate, list[Candidate]]:
    """The sweep runs with each fold's tuned parameters, and the tuned cut is one more candidate."""
    cuts = {f"selector.{name}" for name in CUTS}
    uncut = [{key: value for key, value in own.items() if key not in cuts} for own in tuned]
    candidates = [Candidate([own | setting for own in uncut]) for setting in plan.settings]
    if plan.space:
        candidates.append(Candidate(tuned, tuned=True))
    # Scoring all features now keeps the workers busy, if it is sure to be needed on these folds.
    models = {repr(part_of(setting, "model")) for setting in plan.settings}
    is_settled = len(models) == 1 and not plan.has_holdout
    return Candidate(candidates[0].settings if is_settled else []), candidates


def _deliver(
    evaluator: Evaluator, problem: Problem, transforms: Transforms, winner: Candidate, sample: Any
) -> tuple[Pipeline, dict[str, float]]:
    data, subset = evaluator.data, winner.subsets[-1]
    X = np.array(take_columns(problem.scaled, problem.layout.columns(subset)))
    model = evaluator.variant("model", winner.settings[-1]).estimator
    # Nothing else is running by now, and the forest is the same on any number of threads.
    with parallel_config(n_jobs=evaluator.local_threads if isinstance(model, Forest) else 1):
        fitted = fit_model(model, X, problem.target, problem.seed)
    rows = np.arange(0, len(X), -(-len(X) // _MAX_TRAINING_ROWS_SCORED))
    tally = Tally(problem.target.take(rows))
    fit = {"training": score_of(problem.metric, tally, predictions_of(fitted, X[rows]))}
    if hasattr(bare(fitted), "oob_score_"):
        fit["out_of_bag"] = float(bare(fitted).oob_score_)
    inputs = pd.Series(data.columns.categorical, index=data.columns.names)
    features = SelectedFeatures(transforms, inputs, subset).fit(sample)
    return Pipeline([("features", features), ("model", fitted)]), fit


def _validation(
    evaluator: Evaluator, plan: Plan, judged: Judgement, scores: list[dict[str, Any]]
) -> dict[str, Any]:
    data, final = evaluator.data, plan.folds[-1].split
    validation: dict[str, Any] = {
        "scheme": data.rows.scheme,
        "folds": (len(plan.folds) - 1) // plan.repeats,
        "repeats": plan.repeats,
        "holdout": None,
        "by_fold": [
            {"training_rows": len(fold.split.train), "test_rows": len(fold.split.test), **score}
            for fold, score in zip(plan.folds, scores, strict=False)
        ],
        "rows_key": digest(data.target.values),
        "folds_key": digest(judged.rows.row, judged.rows.fold, judged.rows.unit),
    }
    if plan.has_holdout:
        validation["holdout"] = {"training_rows": len(final.train), "test_rows": len(final.test)}
    if not data.target.n_classes:
        validation["training_median"] = float(np.median(data.target.values[final.train]))
    return validation


def _notes(candidates: list[Candidate], references: dict[str, str], tuned: Any) -> list[Note]:
    messages = [
        ("failed_reference", f"The reference {name.replace('_', ' ')} failed: {error}")
        for name, error in references.items()
    ]
    if errors := [candidate.error for candidate in candidates if candidate.error]:
        count = f"{len(errors)} of {len(candidates)} candidates"
        messages.append(
            ("failed_candidates", f"{count} failed and cannot win. The first: {errors[0]}")
        )
    if tuned and tuned.timed_out:
        messages.append(
            ("timeout", "Tuning reached search.timeout, so this run cannot be repeated exactly.")
        )
    return [Note(kind, message, []) for kind, message in messages]
