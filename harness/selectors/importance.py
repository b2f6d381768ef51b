"""How much a fitted model leans on each feature."""

from typing import Any

import numpy as np

from harness.data.columns import take_columns
from harness.data.layout import Layout
from harness.data.seeding import seeded
from harness.errors import InputError
from harness.models.fitting import bare, fit_model
from harness.models.forest import Forest
from harness.selectors.problem import Problem


def model_importances(model: Any, problem: Problem, features: np.ndarray, seed: int) -> np.ndarray:
    """Fit `model` on `features`, and read its importances or its coefficients."""
    layout, columns = problem.layout.take(features), problem.layout.columns(features)
    if isinstance(model, Forest):
        bins = np.ascontiguousarray(take_columns(binned_columns(problem), columns))
        return layout.total(seeded(model, seed).importances(bins, problem.target))
    if len(np.unique(problem.target.values)) < 2:
        return np.zeros(len(features))
    fitted = bare(fit_model(model, problem.standardised[:, columns], problem.target, seed))
    if hasattr(fitted, "feature_importances_"):
        by_column = np.nan_to_num(np.asarray(fitted.feature_importances_, dtype=float))
    elif hasattr(fitted, "coef_"):
        return effect_sizes(np.atleast_2d(fitted.coef_), layout, problem.level_shares[columns])
    elif hasattr(fitted, "_predictors"):
        by_column = _split_gains(fitted)
    else:
        raise InputError(
            f"selector.model={type(model).__name__} has neither coefficients nor importances. "
            "Choose a linear or a tree model, or use selector=permutation."
        )
    return layout.total(by_column / (by_column.sum() or 1.0))


def effect_sizes(coefficients: np.ndarray, layout: Layout, level_shares: np.ndarray) -> np.ndarray:
    """The standard deviation of each feature's part in a linear model (outputs x columns).

    For a standardised column that is the size of its coefficient.
    """
    squares = coefficients**2
    if len(layout.owner) > len(layout):
        squares = layout.total(squares * np.where(layout.is_indicator, level_shares, 1.0), axis=1)
        squares = (squares - layout.total(coefficients * level_shares, axis=1) ** 2).clip(0)
    return np.sqrt(squares.sum(axis=0))


def binned_columns(problem: Problem) -> np.ndarray:
    from harness.models.binning import bin_edges, binned

    if "bins" not in problem.scratch:
        problem.scratch["bins"] = binned(problem.scaled, bin_edges(problem.scaled))
    return problem.scratch["bins"]


def fit_seconds(model: Any, rows: int, columns: int) -> float:
    """The order of magnitude of one fit of a model that has no fast path."""
    if isinstance(model, Forest):
        return 6e-9 * model.n_estimators * rows * (columns + 10)
    is_ensemble = hasattr(model, "n_estimators") or hasattr(model, "max_leaf_nodes")
    return 0.1 + 1e-6 * rows * columns if is_ensemble else 0.003 + 2e-8 * rows * columns


def _split_gains(booster: Any) -> np.ndarray:
    """scikit-learn's histogram boosting records each split's gain, but does not publish it."""
    nodes = np.concatenate([tree.nodes for trees in booster._predictors for tree in trees])
    splits = nodes[nodes["is_leaf"] == 0]
    return np.bincount(splits["feature_idx"], splits["gain"], booster.n_features_in_)
