"""Gradient-boosted trees. Numba is imported only once they are used."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.data.columns import blocks
from harness.data.target import Target
from harness.errors import require_number, require_one_of, require_share
from harness.models.learner import HeldOut, Learner, Training, dense
from harness.models.losses import Loss, in_logs_if_skewed

if TYPE_CHECKING:
    from harness.models.boosting_rounds import Rules

_RUN = 16  # trees between two looks at the held-out loss
_LARGE = 200_000


@dataclass(kw_only=True, repr=False, eq=False)
class Booster(Learner):
    """Boosted trees for any kind of target, which take blanks and categories as they are.

    Parameters
    ----------
    max_iter : int or "auto"
        The most trees; with several classes, for each. "auto" is 1,000 under early stopping, and
        100 without.
    learning_rate : float or "auto"
        "auto" is 0.1; under early stopping it rises from 0.08 to 0.21 while the loss keeps falling,
        and the trees go from a few random thresholds of each number to all of them.
    max_leaf_nodes, min_samples_leaf, max_bins : int or "auto"
        "auto" grows with the number of rows.
    max_depth : int or None
    l2_regularization : float
        Shrinks the leaves' values.
    subsample : float or "auto"
        The share of the rows that choose each tree's splits: 0.7, and at most 100,000 rows.
    max_features : float
        The share of the columns that each tree may split. It always gets at least ten.
    early_stopping : bool
        Stop when the loss on inner held-out rows does. Those rows respect groups and time, and
        still count towards the leaves' values. On a small table, several such models are averaged.
    loss, class_weight, task, random_state
        See `Learner`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> Booster(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    max_iter: int | str = "auto"
    learning_rate: float | str = "auto"
    max_leaf_nodes: int | str = "auto"
    min_samples_leaf: int | str = "auto"
    max_bins: int | str = "auto"
    max_depth: int | None = None
    l2_regularization: float = 2.0
    subsample: float | str = "auto"
    max_features: float = 0.8
    early_stopping: bool = True

    native = True

    def check(self, key: str = "model") -> None:
        super().check(key)
        bounds = {"max_iter": (1, 1e6), "max_leaf_nodes": (2, 4096), "max_bins": (2, 1024)}
        for name, (low, high) in (bounds | {"min_samples_leaf": (1, np.inf)}).items():
            if getattr(self, name) != "auto":
                require_number(f"{key}.{name}", getattr(self, name), low, high, whole=True)
        for name in ("learning_rate", "subsample"):
            if getattr(self, name) != "auto":
                require_share(f"{key}.{name}", getattr(self, name))
        if self.max_depth is not None:
            require_number(f"{key}.max_depth", self.max_depth, 1, whole=True)
        require_number(f"{key}.l2_regularization", self.l2_regularization, 0)
        require_share(f"{key}.max_features", self.max_features)
        require_one_of(f"{key}.early_stopping", self.early_stopping, (True, False, "auto"))

    def _learn(self, X: Any, training: Training, loss: Loss, seed: int) -> None:
        from harness.models.boosting import Binning, Boosting, joined, split_gains

        target, (rows, width) = training.target, X.shape
        self.loss_ = loss = in_logs_if_skewed(loss, target)
        max_bins = _given(self.max_bins, min(256, rows**0.5 + 4))
        binning, data = Binning.of(X, training.categorical, int(max_bins))
        splits = training.tuning_splits(seed) if self.early_stopping and width else []
        held = [HeldOut(loss, target, split) for split in splits]
        # A second model, on all the rows, is not worth its cost where few are held out.
        full = [target.row_weights] * (rows <= _LARGE)
        weights = [np.array([each.training_weights, *full]) for each in held]
        rules, outcome = self._rules(target, width), loss.outcome(target)
        models = [
            Boosting(data, np.arange(width), loss, outcome, own, rules, seed + at)
            for at, own in enumerate(weights or [np.array([target.row_weights])])
        ]
        left = int(_given(self.max_iter, 1000 if held else 100))
        left *= len(loss.start) if self.max_iter != "auto" else min(len(loss.start), 3)

        def held_out_loss() -> float:
            return sum(h.total(m.scores[0]) for h, m in zip(held, models, strict=False))

        curve, is_paced = [held_out_loss()], held and self.learning_rate == "auto"
        while left and not (held and _has_stalled(curve)):
            count = min(left, _RUN if held else 2 * _RUN, 4 * len(curve))
            for model in models:
                model.advance(count, _paced(rules, len(curve)) if is_paced else rules)
            left -= count
            curve.append(held_out_loss())
        runs = max(1, int(np.argmin(curve))) if held else len(curve)
        trees = joined([run for model in models for run in model.runs[:runs]])
        gains = split_gains([trees], width)
        self.feature_importances_ = gains / (gains.sum() or 1.0)
        self.n_iter_ = len(trees.column) // len(models)
        # Only the columns that some tree splits are kept, so a wide table's model stays small.
        self.columns_ = np.unique(trees.column[trees.column >= 0])
        self.binning_ = binning.take(self.columns_)
        own = np.where(trees.column < 0, -1, self.columns_.searchsorted(trees.column))
        self.trees_ = trees._replace(column=own.astype(np.int32), values=trees.values / len(models))

    def _rules(self, target: Target, width: int) -> "Rules":
        from harness.models.boosting_rounds import Rules

        rows, evenness = len(target.values), 1.0
        if target.n_classes > 1:
            # Uneven classes say as much as this share of rows of even ones, by their Gini impurity.
            shares = np.bincount(target.values) / rows
            evenness = float(1 - shares @ shares) / (1 - 1 / target.n_classes)
        return Rules(
            _given(self.learning_rate, 0.07 if self.early_stopping else 0.1),
            int(_given(self.max_leaf_nodes, np.clip((evenness * rows) ** 0.5, 4, 63))),
            int(self.max_depth or rows),
            _given(self.min_samples_leaf, np.clip(rows**0.5 / 10, 2, 20)),
            float(self.l2_regularization),
            _given(self.subsample, min(0.7, _LARGE / 2 / rows)),
            # A few columns are all tried, or no tree would see how they interact.
            max(float(self.max_features), min(1.0, 10 / max(1, width))),
            0.0,
        )

    def scores(self, X: Any) -> np.ndarray:
        from harness.models.boosting_walks import add_scores

        scores = []
        for bins in self._binned(X):
            scores.append(np.tile(self.loss_.start[:, None], bins.shape[1]))
            add_scores(self.trees_, bins, scores[-1])
        return np.hstack(scores)

    def contributions(self, X: Any) -> np.ndarray:
        """SHAP values on the scale of the link: rows x columns, and x classes for three or more."""
        from harness.models.boosting_walks import add_shap_values

        rules = min(len(self.columns_), self.trees_.column.shape[1]) // 2 + 2
        points, masses = np.zeros((2, rules, rules))
        for count in range(1, rules):
            where, mass = np.polynomial.legendre.leggauss(count)
            points[count, :count], masses[count, :count] = (where + 1) / 2, mass / 2
        parts = []
        for bins in self._binned(X):
            parts.append(np.zeros((len(self.loss_.start), *bins.shape)))
            add_shap_values(self.trees_, bins, points, masses, parts[-1])
        values = np.zeros((*X.shape, len(self.loss_.start)))
        values[:, self.columns_] = self.loss_.scale * np.concatenate(parts, axis=2).T
        return values if values.shape[2] > 1 else values[..., 0]

    def _binned(self, X: Any) -> list[np.ndarray]:
        parts = list(blocks(X.shape[0], len(self.columns_), 1 << 20)) or [slice(0)]
        return [self.binning_.apply(dense(X[rows][:, self.columns_])) for rows in parts]


def _given(value: Any, automatic: float) -> float:
    return float(automatic if value == "auto" else value)


def _paced(rules: "Rules", run: int) -> "Rules":
    """A loss that keeps falling has little noise, and bears longer steps and finer thresholds."""
    rate, cuts = rules.learning_rate * min(3.0, 1 + run / 8), 2 ** min(2 + run / 8, 10)
    return rules._replace(learning_rate=rate, cuts=int(cuts))


def _has_stalled(curve: list[float]) -> bool:
    """Whether the last three runs added under a thousandth to what the earlier ones saved."""
    if len(curve) < 6:
        return False
    return min(curve[:-3]) - min(curve[-3:]) <= 1e-3 * (curve[0] - min(curve))
