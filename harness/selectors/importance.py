"""How much a fitted model leans on each feature."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline

from harness.data.columns import as_dense, blocks, take_columns, take_rows
from harness.data.layout import Layout
from harness.data.seeding import seeded
from harness.errors import InputError
from harness.models.fitting import bare, fit_model, reads_native, training_on
from harness.models.forest import Forest
from harness.models.learner import Training
from harness.selectors.problem import Problem

_MAX_SHAP_ROWS = 2000


@dataclass(frozen=True)
class ModelOn:
    """A model on a problem, with the form of matrix that it reads."""

    model: Any
    problem: Problem
    seed: int

    @property
    def layout(self) -> Layout:
        return self.problem.native_layout if reads_native(self.model) else self.problem.layout

    @property
    def X(self) -> np.ndarray:
        return self.problem.native if reads_native(self.model) else self.problem.standardised

    def training(self, rows: np.ndarray | None = None) -> Training:
        problem, levels = self.problem, self.layout.is_indicator
        categorical = levels if reads_native(self.model) else None
        whole = Training(problem.target, problem.rows, problem.metric.loss, categorical)
        return training_on(whole, rows, np.arange(len(levels)))

    def fit(self, columns: np.ndarray, rows: np.ndarray | None = None) -> Any:
        X = self.X[:, columns] if rows is None else take_rows(take_columns(self.X, columns), rows)
        training = training_on(self.training(rows), None, columns)
        return fit_model(self.model, X, training.target, self.seed, training)

    def importances(self, features: np.ndarray) -> np.ndarray:
        """Fit on `features`, and read the model's own importances or its coefficients."""
        layout, columns = self.layout.take(features), self.layout.columns(features)
        if isinstance(self.model, Forest):
            bins = np.ascontiguousarray(take_columns(binned_columns(self.problem), columns))
            gains = seeded(self.model, self.seed).importances(bins, self.problem.target)
            return gain_shares(gains, layout)
        if self._has_nothing_to_learn():
            return np.zeros(len(features))
        X = take_columns(self.X, columns)
        fitted, seen, at = _last_step(bare(self.fit(columns)), X)
        if (gains := _gains(fitted)) is not None:
            return gain_shares(np.bincount(at, np.nan_to_num(gains), len(columns)), layout)
        if not hasattr(fitted, "coef_"):
            raise _unreadable(fitted, "has neither coefficients nor importances")
        own = np.atleast_2d(as_dense(fitted.coef_))
        if seen is not X:
            own = own * seen.std(axis=0) / X[:, at].std(axis=0).clip(1e-300)
        coefficients = np.zeros((len(own), len(columns)))
        coefficients[:, at] = own
        return effect_sizes(coefficients, self.problem, features)

    def shap_sizes(self, features: np.ndarray) -> np.ndarray:
        """Fit on `features`, and take the mean size of each one's SHAP values."""
        if self._has_nothing_to_learn():
            return np.zeros(len(features))
        layout, columns = self.layout.take(features), self.layout.columns(features)
        rows = np.random.default_rng(self.seed).permutation(len(self.X))[:_MAX_SHAP_ROWS]
        X, weights = self.X[np.ix_(rows, columns)], self.problem.target.row_weights[rows]
        fitted, seen, at = _last_step(bare(self.fit(columns)), X)
        own = _shap_values(fitted, seen, weights)
        values = np.zeros((*own.shape[:2], len(columns)))
        values[..., at] = own
        sizes = np.abs(layout.total(values, axis=2)).sum(axis=1)
        return np.average(sizes, axis=0, weights=weights)

    def _has_nothing_to_learn(self) -> bool:
        return bool(np.ptp(self.problem.target.values) == 0)


def gain_shares(by_column: np.ndarray, layout: Layout) -> np.ndarray:
    """Each feature's share of a tree model's gains.

    Trees credit even noise, so a wide bundle would win by its width. A feature of several parts
    gets a typical part's gain just once, and from each part only what it gains beyond that.
    """
    parts = layout.parts
    gains = parts.total(by_column)
    if parts is not layout:
        excess = (gains - np.median(gains)).clip(0)
        beyond = np.bincount(layout.owner[parts.starts], excess)
        gains = layout.best(gains - excess) + beyond
    return gains / (gains.sum() or 1.0)


def effect_sizes(coefficients: np.ndarray, problem: Problem, features: np.ndarray) -> np.ndarray:
    """The standard deviation of each feature's part in a linear model of standardised columns.

    `coefficients` is outputs x the columns of `features`. For one column, this is its own size.
    """
    layout = problem.layout
    if len(layout.owner) == len(layout):
        return np.hypot.reduce(coefficients, axis=0, initial=0.0)
    spread = np.zeros((len(layout.owner), len(coefficients)))
    spread[layout.columns(features)] = coefficients.T
    variances = layout.total((spread * (_covariance_within(problem) @ spread)).sum(axis=1))
    return np.sqrt(variances[features].clip(0))


def binned_columns(problem: Problem) -> np.ndarray:
    from harness.models.binning import bin_edges, binned

    if "bins" not in problem.scratch:
        problem.scratch["bins"] = binned(problem.scaled, bin_edges(problem.scaled))
    return problem.scratch["bins"]


def _covariance_within(problem: Problem) -> sparse.csr_array:
    """Of the standardised columns, for pairs that belong to one feature; otherwise 0."""
    if "covariance within" not in problem.scratch:
        layout, X, cells = problem.layout, problem.standardised, []
        for width in np.unique(layout.widths):
            alike = layout.starts[layout.widths == width, None] + np.arange(width)
            for part in blocks(len(alike), width * len(X)):
                columns, values = alike[part], X.T[alike[part]]
                products = (values * problem.row_shares) @ values.swapaxes(1, 2)
                pairs = np.broadcast_arrays(products, columns[:, :, None], columns[:, None])
                cells.append([each.ravel() for each in pairs])
        covariances, one, other = map(np.concatenate, zip(*cells, strict=True))
        problem.scratch["covariance within"] = sparse.csr_array((covariances, (one, other)))
    return problem.scratch["covariance within"]


def _last_step(fitted: Any, X: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray]:
    """The estimator at the end of any pipeline, its input, and that input's columns in `X`."""
    at = np.arange(X.shape[1])
    while isinstance(fitted, Pipeline):
        for _, step in fitted.steps[:-1]:
            if step is None or step == "passthrough":
                continue
            position = {f"x{each}": each for each in range(X.shape[1])}
            X, names = as_dense(step.transform(X)), list(position)
            if hasattr(step, "get_feature_names_out"):
                names = list(step.get_feature_names_out(names))
            if len(names) != X.shape[1] or not position.keys() >= set(names):
                raise _unreadable(step, "makes new columns, whose importances are no feature's")
            at = at[[position[name] for name in names]]
        fitted = fitted[-1]
    return fitted, X, at


def _is_from(library: str, model: Any) -> bool:
    return any(each.__module__.partition(".")[0] == library for each in type(model).__mro__)


def _gains(fitted: Any) -> np.ndarray | None:
    """Each column's importance in a tree model: the total gain of its splits, where known."""
    if _is_from("lightgbm", fitted):
        return fitted.booster_.feature_importance("gain")
    if _is_from("xgboost", fitted) and fitted.booster != "gblinear":
        gains = fitted.get_booster().get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{at}", 0.0) for at in range(fitted.n_features_in_)])
    if hasattr(fitted, "feature_importances_"):
        return np.asarray(fitted.feature_importances_, dtype=float)
    if hasattr(fitted, "_predictors"):
        # scikit-learn's histogram boosting records each split's gain, but does not publish it.
        nodes = np.concatenate([tree.nodes for trees in fitted._predictors for tree in trees])
        splits = nodes[nodes["is_leaf"] == 0]
        return np.bincount(splits["feature_idx"], splits["gain"], fitted.n_features_in_)
    return None


def _shap_values(fitted: Any, X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Rows x outputs x columns."""
    if hasattr(fitted, "contributions"):
        return np.atleast_3d(fitted.contributions(X)).swapaxes(1, 2)
    if _is_from("lightgbm", fitted):
        values = fitted.booster_.predict(X, pred_contrib=True)
    elif _is_from("xgboost", fitted):
        from xgboost import DMatrix

        values = fitted.get_booster().predict(DMatrix(X), pred_contribs=True)
    elif _is_from("catboost", fitted):
        from catboost import Pool

        values = fitted.get_feature_importance(Pool(X), type="ShapValues")
    elif hasattr(fitted, "coef_"):
        centred = X - np.average(X, axis=0, weights=weights)
        return centred[:, None] * np.atleast_2d(as_dense(fitted.coef_))
    else:
        raise InputError(
            f"selector.model={type(fitted).__name__} has no SHAP values. Choose boosting, linear, "
            "lightgbm, xgboost or catboost, or set selector.importance=permutation."
        )
    # Each library ends an output's values with the mean prediction.
    return np.reshape(values, (len(X), -1, X.shape[1] + 1))[..., :-1]


def _unreadable(model: Any, reason: str) -> InputError:
    return InputError(
        f"{type(model).__name__} in selector.model {reason}. "
        "Choose a linear or a tree model, or use selector=permutation."
    )
