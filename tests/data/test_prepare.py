import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.preprocessing import Normalizer, PolynomialFeatures, StandardScaler

from harness import SubsetSearch
from harness.data.columns import Columns
from harness.data.prepare import Transforms
from harness.data.transforms import ClippedScaler, Log
from harness.errors import InputError
from harness.selectors import FTestSelector, NoSelector

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 3)), columns=["a", "b", "c"])
Y = X["a"] * X["b"] + RNG.normal(size=200) / 10


def test_ordinary_columns_are_plainly_standardised():
    assert ClippedScaler().fit_transform(X) == pytest.approx(StandardScaler().fit_transform(X))


def test_a_far_out_value_neither_sets_the_scale_nor_passes():
    column = X[["a"]].to_numpy().copy()
    column[0] = 1e9
    scaler = ClippedScaler().fit(column)
    assert scaler.transform(column)[1:].std() == pytest.approx(1, abs=0.1)
    assert scaler.transform([[-1e12]]).item() > -6


@pytest.mark.parametrize("rare", [[1], [1, 1, 2], [-1, 1], [0.5, 3, 3, 4]])
def test_flags_and_sparse_counts_survive(rare):
    column = np.append(np.zeros(1000), rare)[:, None]
    assert len(np.unique(ClippedScaler().fit_transform(column))) == len(np.unique(column))


def test_rare_levels_are_pooled_and_unseen_ones_join_them():
    frame = pd.DataFrame({"site": ["n"] * 50 + ["s"] * 50 + [None] * 10 + list("uvwxyz")})
    search = SubsetSearch(NoSelector(), Ridge()).fit(frame, np.arange(116.0))
    assert search.get_feature_names_out().tolist() == ["site=", "site=n", "site=s", "site=(rare)"]
    assert search.transform(pd.DataFrame({"site": ["new", "s"]})).tolist() == [
        [0, 0, 0, 1],
        [0, 0, 1, 0],
    ]


def test_unusable_features_are_never_chosen_and_say_why():
    frame = X.assign(flat=1.0, holes=np.where(np.arange(200) < 20, Y, np.nan))
    search = SubsetSearch(NoSelector(), Ridge(), transforms=Transforms(max_missing=0.8)).fit(
        frame, Y
    )
    reasons = search.features_.set_index("feature")["reason"]
    assert reasons[reasons != ""].to_dict() == {"flat": "constant", "holes": "mostly missing"}


def test_any_transformer_can_derive_features():
    transforms = Transforms(derive=[PolynomialFeatures(include_bias=False), Log()])
    search = SubsetSearch(FTestSelector(), Ridge(), k=1, transforms=transforms).fit(X, Y)
    assert search.selected_ == ["a b"]
    assert {"a", "a^2", "log_c"} <= set(search.features_["feature"])
    assert search.score(X, Y) > 0.9


def test_prediction_needs_only_the_sources_unless_a_scaler_mixes_columns():
    y = np.log(X["b"].abs() + 0.01)
    logged = SubsetSearch(FTestSelector(), Ridge(), k=1, transforms=Transforms(derive=[Log()])).fit(
        X, y
    )
    assert logged.selected_ == ["log_b"]
    assert logged.predict(X[["b"]]) == pytest.approx(logged.predict(X))
    mixed = SubsetSearch(FTestSelector(), Ridge(), k=1, transforms=Transforms(scale=[Normalizer()]))
    with pytest.raises(InputError, match="the model needs: a, c"):
        mixed.fit(X, X["b"]).predict(X[["b"]])


def test_a_scaler_that_changes_the_columns_is_refused():
    with pytest.raises(InputError, match=r"Move it to transforms\.derive"):
        SubsetSearch(NoSelector(), Ridge(), transforms=Transforms(scale=[PCA(2)])).fit(X, Y)


def test_a_gap_in_new_rows_gets_the_median_though_training_had_none():
    values = np.random.default_rng(0).lognormal(size=(40, 3))
    transforms = Transforms()
    transforms.fit_transform(Columns.of(values))
    gaps, medians = np.full((1, 3), np.nan), np.median(values, axis=0, keepdims=True)
    filled, expected = (transforms.transform(Columns.of(each)) for each in (gaps, medians))
    np.testing.assert_allclose(filled, expected)
