"""One search from plan to findings: tune, sweep, judge, and refit the pick for delivery."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from harness.data.folds import Rows
from harness.data.notes import Note
from harness.fingerprint import digest
from harness.models.fitting import gives_probabilities
from harness.search.compact import compacted, expanded
from harness.search.data import Data, Fold
from harness.search.delivery import deliver
from harness.search.evaluator import Evaluator
from harness.search.families import FAMILY, model_names
from harness.search.findings import Findings, Summary, Validation
from harness.search.inputs import Inputs
from harness.search.judgement import Judgement
from harness.search.plan import Plan, rare_class_notes
from harness.search.references import References
from harness.search.sweep import Candidate, Fit, leader, sweep
from harness.search.tables import candidates_table, features_table
from harness.selectors.base import Selector
from harness.selectors.outside import OutsideSelector


def run_search(evaluator: Evaluator, inputs: Inputs, sample: Any) -> Findings:
    """`sample` is a few rows of the typed table."""
    data, plan, tuned = evaluator.data, evaluator.plan, None
    if plan.tuning:
        from harness.search.tuning import tune

        tuned = tune(evaluator, plan.tuning)
    candidates = sweep(evaluator, [*tuned.folds, tuned.final] if tuned else None)
    sound = {at: each for at, each in enumerate(candidates) if not each.error}
    contenders = list(sound.values())

    # The folds choose. A holdout, if there is one, then gives the figures.
    references = References(evaluator, contenders)
    fixed = references.on_folds()
    judged = chosen_by = _Judge(data, data.rows, plan, contenders, fixed, on_holdout=False)
    sizes = np.array([len(each.final.subset) for each in contenders])
    choice = chosen_by.judgement.choose(sizes, plan.pick, plan.tolerance)
    winner, figures = contenders[choice.picked], chosen_by.judgement.columns()
    if plan.has_holdout:
        fixed = references.on_holdout()
        judged = _Judge(data, inputs.all_rows, plan, contenders, fixed, on_holdout=True)
        figures = judged.judgement.columns() | {"cv_score": figures["score"]}
    judgement = judged.judgement
    saved = {name: judged.pooled(judged.better(name)) for name in fixed}
    others = {"random": [_pooled(draw) for draw in references.random(judged.fits(winner))]}
    others["current"] = [saved["current"]] if "current" in saved else []
    all_stay = len(winner.final.subset) >= len(references.all_features)
    others = {name: draws for name, draws in others.items() if draws}
    headline = judgement.headline(choice, others, all_stay, corrected=not plan.has_holdout)

    delivery, needed = deliver(evaluator, winner, sample), evaluator.needed
    names, setting, fdr = delivery.layout.names, winner.final.setting, plan.fdr or 0.0
    features = features_table(delivery.layout, plan.keep, winner, delivery, needed)
    model = evaluator.model(setting).estimator
    subsets = [[fit.subset for fit in each.folds] for each in contenders]
    summary = Summary(
        metric=data.metric.name,
        metric_label=data.metric.label,
        higher_is_better=data.metric.sign > 0,
        baseline_label=data.metric.baseline_label(data.target),
        selected=features["feature"][features["selected"]].tolist(),
        headline=headline,
        stability=chosen_by.judgement.stability(subsets[choice.picked], plan.keep, choice.picked),
        model=model_names(model)[0],
        model_label=model_names(model)[1],
        selector_label=_selector_label(plan.selector),
        needed=[names[each].tolist() for each in needed.clusters(fdr)] if needed else None,
        needed_note=needed.note(fdr) if needed else "",
        fdr=plan.fdr,
        pick=plan.pick,
        tolerance=plan.tolerance,
        max_features=data.max_features,
        candidate=list(sound)[choice.picked],
        setting=setting,
        tuned={key: setting[key] for key in plan.space if key in setting and key != FAMILY},
        n_candidates=len(candidates),
        n_features=len(names),
        evidence=plan.selector.evidence,
        scores=judgement.scores(judged.pooled(winner), gives_probabilities(model)),
        fit=delivery.fit,
        validation=_validation(data, plan, judgement, chosen_by.by_fold(winner)),
    )
    own = {f"candidate_{at}": judged.pooled(each) for at, each in sound.items()}
    details = delivery.details | {"effects": [asdict(each) for each in delivery.effects]}
    if jackknife := judgement.saved(list(own)):
        details["jackknife"] = jackknife
    timed_out = bool(tuned and tuned.timed_out)
    return Findings(
        summary,
        candidates_table(plan, candidates, names, choice, figures),
        features,
        judgement.rows,
        judgement.trivial | saved | own,
        details,
        rare_class_notes(data, plan) + _notes(candidates, references.errors, timed_out),
        delivery.pipeline,
        delivery.encoder,
        delivery.layout.reads or {},
        len(inputs.counted),
        inputs.index[judgement.rows.row],
        data.content_key,
        _needs_all_probabilities(data, judgement, judged.pooled(winner)),
        pd.DataFrame(tuned.trials) if tuned else None,
        tuned.final_study if tuned else None,
    )


class _Judge:
    """A `Judgement` of the candidates' fits on the folds, or of their final fits on the holdout."""

    def __init__(
        self,
        data: Data,
        rows: Rows,
        plan: Plan,
        candidates: Sequence[Candidate],
        references: Mapping[str, Sequence[Candidate]],
        on_holdout: bool,
    ) -> None:
        self._data, self._references, self._on_holdout = data, references, on_holdout
        self.judgement = Judgement(
            data.metric,
            data.target,
            rows,
            [fit.fold.split for fit in self.fits(candidates[0])],
            1 if on_holdout else plan.repeats,
            [self.pooled(each) for each in candidates],
            {n: [*map(self.pooled, each)] for n, each in references.items() if n != "current"},
        )

    def fits(self, candidate: Candidate) -> list[Fit]:
        return [candidate.final] if self._on_holdout else candidate.folds

    def pooled(self, candidate: Candidate) -> np.ndarray:
        return _pooled(self.fits(candidate))

    def better(self, reference: str) -> Candidate:
        versions = self._references[reference]
        if reference == "current":
            return leader(self._data, versions)
        return versions[self.judgement.better(reference)]

    def by_fold(self, candidate: Candidate) -> list[dict[str, float]]:
        scores = self.judgement.by_fold(self.pooled(candidate))
        return [_sizes(f.fold) | own for f, own in zip(candidate.folds, scores, strict=True)]


def _pooled(fits: Sequence[Fit]) -> np.ndarray:
    return np.concatenate([fit.predictions for fit in fits])


def _sizes(fold: Fold) -> dict[str, Any]:
    return {"training_rows": len(fold.split.train), "test_rows": len(fold.split.test)}


def _validation(
    data: Data, plan: Plan, judgement: Judgement, by_fold: list[dict[str, float]]
) -> Validation:
    training, rows = data.target.values[plan.final.split.train], judgement.rows
    return Validation(
        scheme=data.rows.scheme,
        folds=len(plan.folds) // plan.repeats,
        repeats=plan.repeats,
        holdout=_sizes(plan.final) if plan.has_holdout else None,
        by_fold=by_fold,
        training_median=None if data.target.n_classes else float(np.median(training)),
        rows_key=data.target_key,
        folds_key=digest(rows.row, rows.fold, rows.unit),
    )


def _needs_all_probabilities(data: Data, judgement: Judgement, predictions: np.ndarray) -> bool:
    target, tally = judgement.rows.target, judgement.rows.tally
    if not target.n_classes:
        return False
    rebuilt = expanded(*compacted(predictions, target), target)
    return data.metric.score(tally, rebuilt) != data.metric.score(tally, predictions)


def _selector_label(selector: Selector) -> str:
    """As the command line spells it: FTestSelector is f_test."""
    if isinstance(selector, OutsideSelector):
        return type(selector.selector).__name__
    name = type(selector).__name__.removesuffix("Selector")
    words = re.sub(r"(?<=.)(?=[A-Z][a-z])", "_", name).lower()
    return {"no": "none", "auto": "auto (a search for each size)"}.get(words, words)


def _notes(candidates: list[Candidate], references: dict[str, str], timed_out: bool) -> list[Note]:
    messages = [
        ("failed_reference", f"The reference {name.replace('_', ' ')} failed: {error}")
        for name, error in references.items()
    ]
    if errors := [candidate.error for candidate in candidates if candidate.error]:
        count = f"{len(errors)} of {len(candidates)} candidates"
        messages.append(
            ("failed_candidates", f"{count} failed and cannot win. The first: {errors[0]}")
        )
    if timed_out:
        messages.append(
            ("timeout", "Tuning reached search.timeout, so this run cannot be repeated exactly.")
        )
    return [Note(kind, message, []) for kind, message in messages]
