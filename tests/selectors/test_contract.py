"""What every selector in conf/selector promises."""

import json
import pickle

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

from harness.errors import InputError

BLIND = {"none", "random", "variance"}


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
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


def test_sparse_input_equals_dense(name, classes, build, planted):
    selector = with_k(build(name, classes), 3)
    X, y = planted(classes)
    X = np.where(X > 0.6, X, 0.0)
    X[:, 0], X[:, 1] = 0.0, X[:, 1] > 0
    if name not in {"variance", "f_test", "chi2", "mutual_info", "grey", "none", "random"}:
        assert not get_tags(selector).input_tags.sparse
        return
    dense, packed = clone(selector).fit(X, y), selector.fit(sparse.csr_matrix(X), y)
    assert_allclose(packed.scores_, dense.scores_, atol=1e-12)
    assert_array_equal(packed.transform(sparse.csr_matrix(X)).toarray(), dense.transform(X))


KINDS = {
    "plain": lambda x: x,
    "constant": lambda x: np.full(len(x), 0.1),
    "empty": lambda x: x * np.nan,
    "holed": lambda x: np.where(x > 0.6, np.nan, x),
    "infinite": lambda x: np.where(x == x.max(), np.inf, x),
    "one_flag": lambda x: (x == x.max()) * 1.0,
    "huge": lambda x: x * 1e30,
    "tiny": lambda x: x * 1e-30,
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
