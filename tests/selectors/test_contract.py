"""What every selector in conf/selector promises."""

import doctest
import json
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_estimator

from harness import selectors
from harness.data.prepare import Transforms
from harness.data.transforms import ClippedScaler, Log, Sqrt
from harness.errors import InputError
from harness.models import ForestClassifier, ForestRegressor, Logistic

BLIND = {"none", "random", "variance"}
# A grey grade rewards a column whose distribution is like the target's, so weak signals can lose.
BY_SHAPE = {"grey"}
# The others draw rows, deal them to folds or seek their neighbours: a repeat is no weight there.
EXACT_UNDER_WEIGHTS = BLIND | {"chi2", "collinear", "f_test", "grey", "lasso", "mrmr", "rfe"}


def with_k(selector, k):
    return selector.set_params(k=k) if hasattr(selector, "k") else selector


def chosen(selector):
    return selector.get_feature_names_out().tolist()


def test_a_cut_equals_a_fresh_fit(name, classes, build, planted):
    X, y = planted(classes, site=True, rows=90)
    selector = build(name, classes).set_params(keep=["b"])
    cuts = [{"k": 5}, {"k": 1}, {"fraction": 0.75}, {"threshold": 0.1}, {}]
    fitted = with_k(clone(selector), 2).fit(X, y)
    before = chosen(fitted)
    for cut in [each for each in cuts if set(each) <= set(selector.get_params())]:
        fresh, recut = clone(selector).set_params(**cut).fit(X, y), fitted.cut(**cut)
        assert chosen(recut) == chosen(fresh), cut
        assert_array_equal(recut.ranking_[fresh.support_], fresh.ranking_[fresh.support_])
        assert_allclose(recut.scores_[fresh.support_], fresh.scores_[fresh.support_])
    assert chosen(fitted) == before


def test_keep_stays_and_does_not_count(name, classes, build, planted):
    X, y = planted(classes, site=True)
    X["flat"] = 1.0
    selector = with_k(build(name, classes), 2).set_params(keep=["a", "site", "flat"]).fit(X, y)
    assert {"a", "site", "flat"} <= set(chosen(selector))
    assert len(chosen(selector)) == (X.shape[1] if name == "none" else 5)


def test_planted_features_of_either_sign_are_found(name, classes, build, planted):
    X, y = planted(classes)
    selector = with_k(build(name, classes), 2).fit(X, y)
    if name in BLIND:
        assert chosen(selector) == chosen(clone(selector).fit(X, y[::-1]))
    else:
        assert chosen(selector) == ["up", "down"]


def test_a_categorical_column_is_one_feature(name, classes, build, planted):
    X, y = planted(classes, site=True)
    selector = with_k(build(name, classes), 3).set_output(transform="pandas").fit(X, y)
    assert len(selector.support_) == X.shape[1]
    pd.testing.assert_frame_equal(selector.transform(X), X[chosen(selector)])
    assert name in BLIND or "site" in chosen(selector)
    json.dumps(selector.details_, allow_nan=False)


def test_the_same_seed_gives_the_same_result(name, classes, build, planted):
    X, y = planted(classes, site=True, rows=60)
    X["twin"] = X["up"]
    one, other = (build(name, classes).set_params(random_state=7).fit(X, y) for _ in range(2))
    assert_array_equal(one.ranking_, other.ranking_)
    assert_array_equal(one.scores_, other.scores_)


def test_in_a_pipeline_with_names_and_pickled(name, build, planted):
    X, y = planted(2, rows=300)
    pipeline = make_pipeline(with_k(build(name), 2), Ridge()).set_output(transform="pandas")
    pipeline.fit(X, y)
    assert pipeline[0].feature_names_in_.tolist() == X.columns.tolist()
    assert pipeline[-1].feature_names_in_.tolist() == chosen(pipeline[0])
    saved = pickle.dumps(pipeline)
    assert len(saved) < X.to_numpy().nbytes / 3
    assert_array_equal(pickle.loads(saved).predict(X), pipeline.predict(X))
    with pytest.raises(InputError, match="no training rows"):
        pickle.loads(saved)[0].cut()
    with pytest.raises(ValueError, match="feature names"):
        pipeline.predict(X.rename(columns={"a": "other"}))


# Some checks fit noise, in which Boruta rightly confirms nothing.
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_scikit_learn_estimator_checks(name, build):
    selector = build(name)
    if name == "boosting":
        selector.set_params(model__max_iter=2)
    if name in ("forward", "backward", "rfe", "forest", "chain", "octane"):
        # These files name a model for one task, and the checks bring targets of both kinds.
        selector = type(selector)()
    if hasattr(selector, "folds"):
        selector.set_params(folds=2)
    results = check_estimator(selector, on_skip=None, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    if name not in EXACT_UNDER_WEIGHTS:
        failed = {check: e for check, e in failed.items() if "weight_equivalence" not in check}
    assert not failed


def test_sparse_input_equals_dense(name, classes, build, planted):
    selector = with_k(build(name, classes), 3)
    X, y = planted(classes)
    X = np.where(X > 0.6, X, 0.0)
    X[:, 0], X[:, 1] = 0.0, X[:, 1] > 0
    if not get_tags(selector).input_tags.sparse:
        assert name not in BLIND | {"f_test", "chi2", "mutual_info", "grey"}
        return
    dense, packed = clone(selector).fit(X, y), selector.fit(sparse.csr_matrix(X), y)
    assert_allclose(packed.scores_, dense.scores_, atol=1e-12)
    assert_array_equal(packed.transform(sparse.csr_matrix(X)).toarray(), dense.transform(X))


def test_whole_weights_equal_repeated_rows(name, classes, build, planted):
    if name not in EXACT_UNDER_WEIGHTS:
        pytest.skip("a repeated row would be its own neighbour, or fall in two folds")
    X, y = planted(classes, site=True, rows=120)
    X["echo"] = X["up"] + X["a"] / 4
    weights = np.random.default_rng(0).integers(1, 5, len(X))
    selector, rows = with_k(build(name, classes), 6), np.repeat(np.arange(len(X)), weights)
    weighted = clone(selector).fit(X, y, sample_weight=weights)
    repeated = clone(selector).fit(X.iloc[rows], y[rows])
    assert_array_equal(weighted.ranking_, repeated.ranking_)
    # A test statistic counts the rows that there really are.
    if name not in ("chi2", "f_test", "mrmr"):
        assert_allclose(weighted.scores_, repeated.scores_, rtol=1e-5, atol=1e-8)


def test_a_zero_weight_equals_a_dropped_row(name, build, planted):
    X, y = planted(2, site=True, rows=120)
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    selector, counted = with_k(build(name), 3), weights > 0
    X.loc[~counted, "a"] = 1e6
    with_zeros = clone(selector).fit(X, y, sample_weight=weights)
    without = clone(selector).fit(X[counted], y[counted], sample_weight=weights[counted])
    assert_array_equal(with_zeros.ranking_, without.ranking_)
    assert_array_equal(with_zeros.scores_, without.scores_)


@pytest.mark.parametrize("classes", [0, 2])
def test_weights_decide_which_rows_speak(name, classes, build, planted, as_target):
    X, _ = planted(0, rows=450)
    is_heavy = np.arange(len(X)) % 3 == 0
    y = as_target(np.where(is_heavy, X["a"], X["b"]), classes)
    selector = with_k(build(name, classes), 1)
    weighted = clone(selector).fit(X, y, sample_weight=np.where(is_heavy, 30.0, 1.0))
    if name not in BLIND:
        assert (chosen(weighted), chosen(selector.fit(X, y))) == (["a"], ["b"])


def test_a_count_is_judged_over_its_exposure(name, build, planted):
    (X, _), rng = planted(0, rows=400), np.random.default_rng(1)
    exposure = np.exp(4 * X["a"])
    counts = rng.poisson(exposure * np.exp(2 * X["up"] - 2))
    selector = with_k(build(name, 0), 1).fit(X, counts, exposure=exposure)
    assert name in BLIND | BY_SHAPE or chosen(selector) == ["up"]


def test_censoring_is_not_mistaken_for_survival(name, build, planted):
    (X, _), rng = planted(0, rows=400), np.random.default_rng(1)
    X = X[["a", "up", "b", "down"]]
    death = rng.exponential(np.exp(3 * (X["down"] - X["up"])))
    # These two see any change in the residuals' spread, which a cause of censoring makes too.
    cause = rng.random(len(X)) if name in ("mutual_info", "relieff") else X["a"]
    leaving = np.exp(8 * cause - 4)
    selector = with_k(build(name, "survival"), 2)
    selector.fit(X, np.minimum(death, leaving), event=death < leaving)
    assert name in BLIND or chosen(selector) == ["up", "down"]


def test_a_bundle_is_chosen_whole_and_counted_once(name, classes, build, planted):
    X, y = planted(classes, rows=300)
    X.insert(3, "site", np.resize(list("xyz"), len(X)))
    bundles = {"probe": ["a", "up", "site"], "spare": ["c", "e"]}
    selector = with_k(build(name, classes), 2).fit(X, y, bundles=bundles)
    for members in bundles.values():
        assert pd.Series(selector.support_, X.columns)[members].nunique() == 1
        assert pd.Series(selector.ranking_, X.columns)[members].nunique() == 1
    assert name in BLIND or chosen(selector) == ["a", "up", "site", "down"]
    assert {"c", "e"} <= set(chosen(selector.set_params(keep=["e"]).fit(X, y, bundles=bundles)))
    json.dumps(selector.details_, allow_nan=False)


@pytest.mark.parametrize("classes", [0, 2])
def test_blanks_many_levels_and_codes_carry_signal(name, classes, build, planted, as_target):
    (X, _), rng = planted(0, rows=900), np.random.default_rng(1)
    is_blank, (town, store) = rng.random(len(X)) < 0.5, rng.integers([[80], [25]], size=(2, len(X)))
    X = X[list("abdef")].assign(
        holed=X["c"].mask(is_blank), town=[f"t{at}" for at in town], store=store
    )
    signal = 2 * is_blank + rng.standard_normal(80)[town] + rng.standard_normal(25)[store]
    selector = with_k(build(name, classes), 3).fit(X, as_target(signal, classes))
    assert name in BLIND or chosen(selector) == ["holed", "town", "store"]


@pytest.mark.parametrize("classes", [0, 2])
def test_a_feature_does_not_win_by_its_width(name, classes, build, as_target):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((600, 12))).add_prefix("n")
    X["holed"] = np.where(rng.random(600) < 0.3, np.nan, rng.random(600))
    X["town"], X["site"] = ([f"t{at}" for at in rng.integers(n, size=600)] for n in (150, 30))
    y = as_target(X["n0"] + 0.6 * rng.standard_normal(600), classes)
    selector = with_k(build(name, classes), 1).fit(X, y, bundles={"noise": list(X.columns[2:12])})
    assert name in BLIND | BY_SHAPE or chosen(selector) == ["n0"]


@pytest.mark.parametrize("unit", [1e300, 1e-300])
def test_columns_of_extreme_size_are_used(name, build, planted, unit):
    if name == "chi2":
        pytest.skip("counts have no units")
    X, y = planted(2)
    selector = with_k(build(name), 2).fit(X.assign(up=X["up"] * unit), y)
    assert chosen(selector) == chosen(clone(selector).fit(X, y))


PUBLIC = [getattr(selectors, name) for name in selectors.__all__ if name.endswith("Selector")]
PUBLIC += [Transforms, ClippedScaler, Log, Sqrt, Logistic, ForestClassifier, ForestRegressor]


@pytest.mark.parametrize("public", PUBLIC, ids=lambda each: each.__name__)
def test_every_parameter_is_documented_and_the_example_runs(public):
    assert not [each for each in public._get_param_names() if f"{each} : " not in public.__doc__]
    names = vars(sys.modules[public.__module__]) | {"np": np}
    example = doctest.DocTestParser().get_doctest(public.__doc__, names, public.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (
        0,
        public not in (selectors.Selector, selectors.ThresholdSelector),
    )


KINDS = {
    "plain": lambda x: x,
    "constant": lambda x: np.full(len(x), 0.1),
    "empty": lambda x: x * np.nan,
    "holed": lambda x: np.where(x > 0.6, np.nan, x),
    "infinite": lambda x: np.where(x == x.max(), np.inf, x),
    "one_flag": lambda x: (x == x.max()) * 1.0,
    "huge": lambda x: x * 1e300,
    "tiny": lambda x: x * 1e-300,
    "copy": lambda x: np.arange(len(x)) % 3.0,
    "levels": lambda x: np.where(x > 0.5, "high", "low"),
    "unique_text": lambda x: x.astype(str),
}


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=12,
    suppress_health_check=list(HealthCheck),
)
@given(
    kinds=st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=7),
    rows=st.integers(4, 24),
    classes=st.sampled_from([0, 2, 3]),
    lopsided=st.booleans(),
    k=st.integers(1, 9),
)
@example(kinds=list(KINDS), rows=20, classes=0, lopsided=False, k=9)
@example(kinds=list(KINDS), rows=20, classes=2, lopsided=True, k=9)
@example(kinds=["copy", "copy", "levels"], rows=4, classes=3, lopsided=False, k=2)
@example(kinds=["constant", "empty"], rows=5, classes=2, lopsided=False, k=1)
def test_degenerate_tables(name, build, kinds, rows, classes, lopsided, k):
    classes = classes or 2 * (name == "chi2")
    rng = np.random.default_rng(rows)
    X = pd.DataFrame(
        {f"{kind}{at}": KINDS[kind](rng.random(rows)) for at, kind in enumerate(kinds)}
    )
    y = (np.arange(rows) == 0) * 1 if lopsided else np.arange(rows) % (classes or rows)
    task = "classification" if classes else "regression"
    selector = with_k(build(name, classes), k).set_params(task=task).fit(X, y)
    assert not any(each.startswith(("constant", "empty")) for each in chosen(selector))
    assert (selector.selection_.reason[~selector.support_] != "").all()
    assert name == "none" or len(chosen(selector)) <= k
    assert chosen(selector) or not {"plain", "huge", "tiny", "copy"} & set(kinds)
    if name not in ("none", "random", "backward"):
        assert np.isfinite(selector.scores_[selector.support_]).all()
    json.dumps(selector.details_)
