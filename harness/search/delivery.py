"""The final fit: the picked subset's model on all the training rows, and what explains it."""

from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline

from harness.data.columns import take_columns
from harness.data.layout import Layout
from harness.data.prepare import Transforms
from harness.data.selected import SelectedFeatures
from harness.evidence.metrics import Tally, with_decisions
from harness.models import Logistic, TunedLinear
from harness.models.fitting import (
    LabelledClassifier,
    bare,
    fit_model,
    predictions_of,
    reads_native,
    training_on,
    with_own_decisions,
)
from harness.models.forest import Forest
from harness.needed import Effect, StandIns, effects, stand_ins
from harness.search.data import Data, fitted_transforms, prepared, problem_of, training_of
from harness.search.decisions import class_multipliers
from harness.search.evaluator import Evaluator
from harness.search.sweep import NOTHING_ADDED, Candidate, Fit
from harness.search.tasks import capped_selection
from harness.selectors.selection import Selection

_MAX_ROWS_SCORED, _MAX_ROWS_EXPLAINED = 20_000, 5000
_LINKS = {Ridge: "identity", Logistic: "logit", LogisticRegression: "logit"}


@dataclass(frozen=True)
class Delivery:
    layout: Layout
    selection: Selection
    details: dict[str, Any]  # the selector's own workings
    pipeline: Pipeline  # from a typed table
    encoder: SelectedFeatures
    fit: dict[str, float]
    stand_ins: StandIns
    effects: list[Effect]


def deliver(evaluator: Evaluator, winner: Candidate, sample: Any) -> Delivery:
    """`sample` is a few typed rows, on which the pipeline checks which columns it needs."""
    evaluator.listener.progress("Refitting", 0, 1)
    data, final = evaluator.data, winner.final
    selection, details = _selection(evaluator, winner)
    fitted, fit = _refit(evaluator, final)
    transforms = fitted_transforms(data, final.fold)
    inputs = pd.Series(data.columns.categorical, index=data.columns.names)
    encoder = features = SelectedFeatures(transforms, inputs, final.subset).fit(sample)
    if is_native := reads_native(evaluator.model(final.setting).estimator):
        features = SelectedFeatures(transforms, inputs, final.subset, native=True).fit(sample)
    return Delivery(
        transforms.layout_,
        selection,
        details,
        Pipeline([("features", features), ("model", fitted)]),
        encoder,
        fit,
        *_explained(data, final, transforms, fitted, is_native),
    )


def _selection(evaluator: Evaluator, winner: Candidate) -> tuple[Selection, dict[str, Any]]:
    """Why each feature stayed or went. The memo holds what the selector learnt."""
    data, final = evaluator.data, winner.final
    setting = final.setting
    if winner.adds_nothing:
        rest = {key: value for key, value in setting.items() if key not in NOTHING_ADDED}
        setting = evaluator.plan.settings[0] | rest
    selector = evaluator.selector(setting).estimator
    problem = problem_of(data, final.fold, evaluator.memo(final.fold))
    if winner.adds_nothing:
        selection = selector.select(problem)
        chosen = np.flatnonzero(selection.support & ~problem.keep)
        selection.drop(chosen, "adds too little to the kept columns")
    else:
        selection = capped_selection(selector, problem, data.max_features)
    details = selector.details(problem)
    problem.scratch.clear()
    return selection, details


def _refit(evaluator: Evaluator, final: Fit) -> tuple[Any, dict[str, float]]:
    data, seed, model = evaluator.data, final.fold.seed, evaluator.model(final.setting).estimator
    ready = prepared(data, final.fold, reads_native(model))
    columns = ready.layout.columns(final.subset)
    training = training_on(training_of(data, final.fold, ready.layout), None, columns)
    X, target = take_columns(ready.train, columns), training.target
    # Nothing else is running by now, and the forest is the same on any number of threads.
    threads = evaluator.workers.local_threads if isinstance(model, Forest) else 1
    with parallel_config(n_jobs=threads):
        fitted = fit_model(model, deepcopy(X) if X is ready.train else X, target, seed, training)
    rows = _evenly(len(target.values), _MAX_ROWS_SCORED)
    X = take_columns(ready.train, columns)
    predictions = with_own_decisions(fitted, X[rows])
    if isinstance(fitted, LabelledClassifier) and predictions.shape[1] == target.n_classes:
        fits = [(model, np.arange(len(columns)))]
        (fitted.multipliers_,) = class_multipliers(fits, X, training, data.metric, seed)
        if fitted.multipliers_ is not None:
            predictions = with_decisions(predictions, fitted.multipliers_)
    fit = {"training": data.metric.score(Tally(target.take(rows)), predictions)}
    if hasattr(bare(fitted), "oob_score_"):
        fit["out_of_bag"] = float(bare(fitted).oob_score_)
    return fitted, fit


def _explained(
    data: Data, final: Fit, transforms: Transforms, fitted: Any, is_native: bool
) -> tuple[StandIns, list[Effect]]:
    train, subset, seed = final.fold.split.train, final.subset, final.fold.seed
    rows = train[_evenly(len(train), _MAX_ROWS_EXPLAINED)]
    columns, layout = data.columns.take(rows), transforms.native_layout_
    native = transforms.native(columns)
    inputs = own = take_columns(native, layout.columns(subset))
    input_layout = layout if is_native else transforms.layout_
    if not is_native:
        inputs = take_columns(transforms.transform(columns), input_layout.columns(subset))
    found = effects(
        partial(predictions_of, fitted),
        inputs,
        input_layout.take(subset),
        own,
        layout.take(subset),
        data.target.take(rows),
        transforms.native_levels(),
        _link(bare(fitted), data.target.n_classes),
        seed,
    )
    return stand_ins(native, layout, subset, seed), found


def _link(model: Any, n_classes: int) -> str | None:
    """What a linear model's coefficients act on, where a column has just one."""
    link = model.link_ if isinstance(model, TunedLinear) else _LINKS.get(type(model))
    return None if n_classes > 2 else "cox" if link == "log hazard" else link


def _evenly(count: int, most: int) -> np.ndarray:
    return np.arange(0, count, -(-count // most))
