"""The work that `benchmarks.peers` times: each piece as we do it and as its peers do."""

import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import feature_selection as sk
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge, lars_path, lasso_path
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import minmax_scale

from harness import selectors
from harness.models import Booster, ForestClassifier, ForestRegressor, Logistic

Work = Callable[[], Any]


@dataclass(frozen=True)
class Contest:
    """Each side returns its answer, and `agree` compares ours with a peer's."""

    work: str
    shape: tuple[int, ...]
    ours: Work
    peers: dict[str, Work]
    agree: Callable[[Any, Any], bool]
    target: float | dict[str, float] | None = None


def table(rows: int, columns: int, classes: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Standardised, mildly correlated columns, of which the first ten drive the target."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns)) + 0.3 * rng.standard_normal((rows, 1))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = X[:, :10] @ (np.linspace(2, 1, 10) * (-1) ** np.arange(10)) + rng.standard_normal(rows)
    return X, pd.qcut(y, classes, labels=False) if classes else y


def _peer(path: str) -> Any:
    """Imported during the work, so that a missing peer spoils only its own row."""
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def _task(classes: int) -> str:
    return f"{classes} classes" if classes else "regression"


def _close(tolerance: float) -> Callable[[Any, Any], bool]:
    return partial(np.allclose, rtol=0, atol=tolerance)


def _same_set(ours: Any, theirs: Any) -> bool:
    return set(ours) == set(theirs)


def _both_find_ten(ours: Any, theirs: Any) -> bool:
    """The ten columns that drive the target; what else they add is noise."""
    return set(range(10)) <= set(ours) & set(theirs)


def _fitted(estimator: Any, X: Any, y: Any, attribute: str) -> Work:
    return lambda: getattr(estimator.fit(X, y), attribute)


def _chosen(selector: Any, X: Any, y: Any) -> Work:
    return lambda: selector.fit(X, y).get_support(indices=True)


def _greedy(shape: tuple[int, int], k: int, forward: bool, classes: int, target: float) -> Contest:
    X, y = table(*shape, classes)
    splitter = (StratifiedKFold if classes else KFold)(5, shuffle=True, random_state=0)
    shared = {
        "estimator": LogisticRegression(solver="newton-cholesky") if classes else Ridge(),
        "cv": list(splitter.split(X, y)),
        "scoring": "roc_auc" if classes else "neg_mean_absolute_error",
    }
    direction = "forward" if forward else "backward"
    theirs = sk.SequentialFeatureSelector(n_features_to_select=k, direction=direction, **shared)

    def mlxtend() -> Any:
        kind = _peer("mlxtend.feature_selection.SequentialFeatureSelector")
        return kind(k_features=k, forward=forward, **shared).fit(X, y).k_feature_idx_

    ours = (selectors.ForwardSelector if forward else selectors.BackwardSelector)(k=k)
    work = f"{direction} to {k}, {'logistic, AUC' if classes else 'ridge'}, 5 folds"
    peers = {"scikit-learn": _chosen(theirs, X, y), "mlxtend": mlxtend}
    return Contest(work, shape, _chosen(ours, X, y), peers, _same_set, target)


def forward(quick: bool) -> Iterator[Contest]:
    shape, k = ((200, 12), 3) if quick else ((1000, 100), 10)
    yield _greedy(shape, k, forward=True, classes=0, target=300)
    yield _greedy(shape, k, forward=True, classes=2, target=50)
    # These two peers do not cross-validate, where we score each step on five folds.
    shape, k = ((300, 20), 11) if quick else ((2000, 300), 15)
    (X, y), labels = table(*shape), table(*shape, 2)[1]

    def abess() -> np.ndarray:
        model = _peer("abess.LogisticRegression")(support_size=range(1, k + 1), thread=1)
        return np.flatnonzero(model.fit(X, labels).coef_)

    def fastcan() -> np.ndarray:
        return _peer("fastcan.FastCan")(n_features_to_select=k, verbose=0).fit(X, y).indices_

    ours = _chosen(selectors.ForwardSelector(k=k), X, labels)
    yield Contest(f"forward to {k}, logistic", shape, ours, {"abess": abess}, _both_find_ten, 0.2)
    ours = _chosen(selectors.ForwardSelector(k=k), X, y)
    yield Contest(f"forward to {k}, ridge", shape, ours, {"fastcan": fastcan}, _both_find_ten)


def backward(quick: bool) -> Iterator[Contest]:
    yield _greedy((200, 12) if quick else (1000, 50), 10, forward=False, classes=0, target=300)


def rfe(quick: bool) -> Iterator[Contest]:
    for shape, classes, target in (((325, 367), 0, 30), ((5000, 500), 0, 30), ((2000, 200), 2, 5)):
        X, y = table(*((200, 30) if quick else shape), classes)
        models = {"scikit-learn": Ridge()}
        if classes:
            solvers = ("lbfgs", "newton-cholesky")
            models = {f"scikit-learn, {each}": LogisticRegression(solver=each) for each in solvers}
        peers = {
            name: _chosen(sk.RFE(model, n_features_to_select=10), X, y)
            for name, model in models.items()
        }
        work, ours = f"RFE to 10, {'logistic' if classes else 'ridge'}", selectors.RFESelector(k=10)
        yield Contest(work, X.shape, _chosen(ours, X, y), peers, _same_set, target)


def _univariate(
    work: str, selector: Any, score: Any, X: np.ndarray, y: np.ndarray, target: float | None = None
) -> Contest:
    peers = {"scikit-learn": _fitted(sk.SelectKBest(score), X, y, "scores_")}
    return Contest(work, X.shape, _fitted(selector, X, y, "scores_"), peers, _close(1e-4), target)


def mutual_info(quick: bool) -> Iterator[Contest]:
    for classes, target in ((0, 6), (3, 15)):
        estimate = sk.mutual_info_classif if classes else sk.mutual_info_regression
        yield _univariate(
            f"mutual information, {_task(classes)}",
            selectors.MutualInfoSelector(),
            partial(estimate, random_state=0),
            *table(*((300, 12) if quick else (5000, 100)), classes),
            target,
        )


def f_test(quick: bool) -> Iterator[Contest]:
    for classes, score in ((0, sk.f_regression), (3, sk.f_classif)):
        X, y = table(*((300, 12) if quick else (20000, 500)), classes)
        yield _univariate(f"F-test, {_task(classes)}", selectors.FTestSelector(), score, X, y)


def chi2(quick: bool) -> Iterator[Contest]:
    X, y = table(*((300, 12) if quick else (20000, 500)), 3)
    yield _univariate("chi2, 3 classes", selectors.Chi2Selector(), sk.chi2, np.exp(X).round(), y)


def variance(quick: bool) -> Iterator[Contest]:
    X, y = table(*((300, 12) if quick else (20000, 500)))
    ours = _fitted(selectors.VarianceSelector(), X, y, "scores_")
    peers = {"scikit-learn": lambda: sk.VarianceThreshold().fit(minmax_scale(X)).variances_}
    yield Contest("variance after min-max", X.shape, ours, peers, _close(1e-12))


def collinear(quick: bool) -> Iterator[Contest]:
    X, _ = table(*((300, 12) if quick else (10000, 500)))
    X[:, 1::4] += 3 * X[:, ::4]
    X[np.random.default_rng(1).random(X.shape) < 0.05] = np.nan
    # feature-engine goes through the columns in the order of their names.
    frame = pd.DataFrame(X, columns=[f"x{at:04}" for at in range(X.shape[1])])

    def pandas() -> list[int]:
        strength = frame.corr().abs().to_numpy()
        kept: list[int] = []
        for column in range(len(strength)):
            if not (strength[column, kept] >= 0.8).any():
                kept.append(column)
        return kept

    def feature_engine() -> Any:
        kind = _peer("feature_engine.selection.DropCorrelatedFeatures")
        return kind(threshold=0.8).fit(frame).get_support(indices=True)

    ours = _chosen(selectors.CollinearSelector(threshold=0.8), frame, None)
    peers = {"pandas": pandas, "feature-engine": feature_engine}
    yield Contest("collinear, 5% missing", X.shape, ours, peers, _same_set, 8)


def mrmr(quick: bool) -> Iterator[Contest]:
    (X, y), k = (table(300, 20), 5) if quick else (table(2000, 500), 30)
    frame, column = pd.DataFrame(X), pd.Series(y)

    def theirs() -> Any:
        return _peer("mrmr.mrmr_regression")(frame, column, k, n_jobs=1, show_progress=False)

    ours = _chosen(selectors.MRMRSelector(k=k), X, y)
    yield Contest(f"mRMR to {k}", X.shape, ours, {"mrmr-selection": theirs}, _same_set, 100)


def relieff(quick: bool) -> Iterator[Contest]:
    for classes in (0, 2):
        X, y = table(*((100, 12) if quick else (1000, 100)), classes)
        # skrebate takes a row for its own hit when it has too few; an even target has no such row.
        y = y if classes else y.argsort().argsort() / len(y)

        def theirs(X: np.ndarray = X, y: np.ndarray = y) -> Any:
            return _peer("skrebate.ReliefF")(n_neighbors=10).fit(X, y).feature_importances_

        ours = _fitted(selectors.ReliefFSelector(), X, y, "scores_")
        work = f"ReliefF, {_task(classes)}"
        yield Contest(work, X.shape, ours, {"skrebate": theirs}, _close(1e-6), 30)
    X, y = table(*((300, 12) if quick else (2000, 300)), 2)

    def fast_select() -> np.ndarray:
        _peer("numba.set_num_threads")(1)
        scores = _peer("fast_select.ReliefF")(n_neighbors=10, backend="cpu", n_jobs=1).fit(X, y)
        return np.argsort(-scores.feature_importances_)[:10]

    ours = _chosen(selectors.ReliefFSelector(k=10), X, y)
    yield Contest("ReliefF, 2 classes", X.shape, ours, {"fast-select": fast_select}, _same_set, 2)


def lasso(quick: bool) -> Iterator[Contest]:
    X, y = table(*((300, 20) if quick else (5000, 500)))

    def first_to_enter(path: np.ndarray) -> np.ndarray:
        return np.argsort(-np.count_nonzero(path, axis=1))[:10]

    def adelie() -> np.ndarray:
        family = _peer("adelie.glm.gaussian")(y)
        path = _peer("adelie.grpnet")(columns, family, lmda_path_size=60, progress_bar=False)
        return first_to_enter(path.betas.toarray().T)

    def skglm() -> np.ndarray:
        alphas = np.abs(y @ X).max() / len(y) * np.geomspace(1, 1e-3, 60)[:20]
        return first_to_enter(_peer("skglm.Lasso")(fit_intercept=False).path(columns, y, alphas)[1])

    columns = np.asfortranarray(X)
    peers = {
        "adelie": adelie,
        "skglm": skglm,
        "scikit-learn, lasso_path": lambda: first_to_enter(lasso_path(X, y, alphas=60)[1]),
        "scikit-learn, lars_path": lambda: first_to_enter(lars_path(X, y, max_iter=10)[2]),
    }
    ours = _chosen(selectors.LassoSelector(k=10), X, y)
    yield Contest("first 10 into a lasso", X.shape, ours, peers, _same_set)


def logistic(quick: bool) -> Iterator[Contest]:
    for classes in (2, 5):
        X, y = table(*((300, 12) if quick else (20000, 50)), classes)

        def probabilities(model: Any, X: np.ndarray = X, y: np.ndarray = y) -> np.ndarray:
            return model.fit(X, y).predict_proba(X)

        peers: dict[str, Work] = {
            f"scikit-learn, {solver}": partial(
                probabilities, LogisticRegression(solver=solver, tol=1e-6, max_iter=1000)
            )
            for solver in ("lbfgs", "newton-cholesky")
        }
        ours = partial(probabilities, Logistic())
        yield Contest(f"logistic fit, {_task(classes)}", X.shape, ours, peers, _close(2e-3))


def _forest(rows: int, columns: int, classes: int) -> Contest:
    X, y = table(rows + 2000, columns, classes)
    kind = "Classifier" if classes else "Regressor"
    settings = {"max_features": "sqrt" if classes else 1 / 3, "n_jobs": 1, "random_state": 0}

    def score(forest: Any, **more: Any) -> float:
        return forest(**settings, **more).fit(X[:rows], y[:rows]).score(X[rows:], y[rows:])

    peers: dict[str, Work] = {
        "scikit-learn": lambda: score(_peer(f"sklearn.ensemble.RandomForest{kind}")),
        "scikit-learn-intelex": lambda: score(
            _peer(f"sklearnex.ensemble.RandomForest{kind}"), max_bins=64
        ),
    }
    ours = partial(score, ForestClassifier if classes else ForestRegressor)
    work, targets = f"100 trees, {_task(classes)}", dict(zip(peers, (8.0, 2.0), strict=True))
    return Contest(work, (rows, columns), ours, peers, _close(0.025), targets)


def forest(quick: bool) -> Iterator[Contest]:
    for classes in (0, 2, 5):
        yield _forest(*((400, 12) if quick else (5000, 50)), classes)


def _booster(rows: int, columns: int, classes: int, target: float) -> Contest:
    """The same trees, bins and steps on both sides, without sampling or early stopping."""
    X, y = table(rows + 2000, columns, classes)
    kind, shared = "Classifier" if classes else "Regressor", {"learning_rate": 0.1}

    def score(model: Any) -> float:
        return model.fit(X[:rows], y[:rows]).score(X[rows:], y[rows:])

    def lightgbm() -> float:
        options = {"max_bin": 63, "n_jobs": 1, "verbose": -1}
        return score(_peer(f"lightgbm.LGBM{kind}")(**shared, **options))

    def ydf() -> float:
        task = getattr(_peer("ydf.Task"), "CLASSIFICATION" if classes else "REGRESSION")
        options = {"num_trees": 100, "early_stopping": "NONE", "validation_ratio": 0.0}
        _peer("ydf.verbose")(0)
        learner = _peer("ydf.GradientBoostedTreesLearner")(
            "y", task=task, num_threads=1, discretize_numerical_columns=True, **options
        )
        said = learner.train({"x": X[:rows], "y": y[:rows]}).predict({"x": X[rows:]})
        return np.mean((said > 0.5) == y[rows:]) if classes else r2_score(y[rows:], said)

    sizes = {"max_leaf_nodes": 31, "min_samples_leaf": 20, "max_bins": 64, "l2_regularization": 0}
    ours = Booster(early_stopping=False, subsample=1.0, max_features=1.0, **shared, **sizes)
    work, peers = f"100 boosted trees, {_task(classes)}", {"LightGBM": lightgbm, "ydf": ydf}
    targets = {"LightGBM": target, "ydf": 0}
    return Contest(work, (rows, columns), partial(score, ours), peers, _as_accurate, targets)


def _as_accurate(ours: float, theirs: float) -> bool:
    return ours > theirs - 0.015


def boosting(quick: bool) -> Iterator[Contest]:
    shapes = [(1000, 10, 0, 2), (5000, 20, 0, 2), (5000, 20, 2, 2), (200_000, 50, 2, 1)]
    for shape in [(1000, 10, 0, 2), (1000, 10, 2, 2)] if quick else shapes:
        yield _booster(*shape)
    X, y = table(*((600, 14) if quick else (2000, 300)))
    narrow = X[:, :50]

    def lightgbm() -> Any:
        return _peer("lightgbm.LGBMRegressor")(importance_type="gain", n_jobs=1, verbose=-1)

    def probatus() -> list[int]:
        kind = _peer("probatus.feature_elimination.ShapRFECV")
        search = kind(lightgbm(), step=0.2, min_features_to_select=10, cv=3, scoring="r2", n_jobs=1)
        return search.fit_compute(pd.DataFrame(narrow), pd.Series(y))["features_set"].iloc[-1]

    peers = {"LightGBM": lambda: np.argsort(-lightgbm().fit(X, y).feature_importances_)[:10]}
    ours = _chosen(selectors.BoostingSelector(k=10), X, y)
    yield Contest("`selector=boosting`", X.shape, ours, peers, _same_set, 1)
    elimination = selectors.RFESelector(k=10, model=Booster(), importance="shap", step=0.2)
    ours, peers = _chosen(elimination, narrow, y), {"probatus": probatus}
    yield Contest("elimination by SHAP", narrow.shape, ours, peers, _same_set)


def boruta(quick: bool) -> Iterator[Contest]:
    (X, y), rounds = (table(600, 14, 2), 12) if quick else (table(2000, 50, 2), 50)

    def theirs() -> np.ndarray:
        options = {"n_estimators": 100, "max_iter": rounds + 1, "random_state": 0}
        search = _peer("boruta.BorutaPy")(RandomForestClassifier(max_depth=7), **options)
        return np.flatnonzero(search.fit(X, y).support_)

    def agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
        """Both are random, so one borderline feature may differ."""
        return len(set(ours) ^ set(theirs)) <= 1

    ours = _chosen(selectors.BorutaSelector(max_rounds=rounds), X, y)
    yield Contest("Boruta, 2 classes", X.shape, ours, {"BorutaPy": theirs}, agree, 8)


def permutation(quick: bool) -> Iterator[Contest]:
    X, y = table(*((1000, 12) if quick else (2000, 50)))

    def theirs() -> np.ndarray:
        losses, options = [], {"n_repeats": 3, "scoring": "neg_mean_absolute_error"}
        for train, test in KFold(3, shuffle=True, random_state=0).split(X):
            model = RandomForestRegressor(max_features=1 / 3, random_state=0)
            model.fit(X[train], y[train])
            found = permutation_importance(model, X[test], y[test], random_state=0, **options)
            losses.append(found.importances_mean)
        return np.mean(losses, axis=0)

    def agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
        """The two draw different forests and different shuffles."""
        return np.abs(ours - theirs).max() < 0.15 * theirs.max()

    ours = _fitted(selectors.PermutationSelector(), X, y, "scores_")
    yield Contest("permutation, forest, 3 folds", X.shape, ours, {"scikit-learn": theirs}, agree)


CONTESTS = {
    each.__name__: each
    for each in (
        *(forward, backward, rfe, mutual_info, f_test, chi2, variance, collinear, mrmr, relieff),
        *(lasso, logistic, forest, boosting, boruta, permutation),
    )
}
