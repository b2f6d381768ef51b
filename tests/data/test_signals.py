"""Preparation keeps what blanks, many levels and codes say, and never peeks at a row's target."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier

from harness import SubsetSearch
from harness.data import columns as columns_module
from harness.data.codes import find_codes
from harness.data.columns import Columns
from harness.data.folds import Rows
from harness.data.prepare import Transforms
from harness.data.target import Target
from harness.data.transforms import Log
from harness.errors import InputError
from harness.models import Booster, ForestClassifier, Logistic
from harness.selectors import ChainSelector, FTestSelector, LassoSelector, NoSelector, problem

ROWS = 3000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def noise(rng, rows=ROWS):
    return pd.DataFrame(rng.standard_normal((rows, 3)), columns=["a", "b", "c"])


def labels(codes):
    return [f"level {code}" for code in codes]


def best_one(X, y, model, **fit):
    return SubsetSearch(FTestSelector(), model=model, k=1, n_jobs=1).fit(X, y, **fit)


@pytest.mark.parametrize(
    "model",
    [Logistic(), ForestClassifier(20, min_samples_leaf=20), KNeighborsClassifier(50)],
    ids=str,
)
@pytest.mark.parametrize(("blank_if_positive", "blank_if_not"), [(0.7, 0.1), (0.35, 0.95)])
def test_being_blank_is_information(rng, model, blank_if_positive, blank_if_not):
    y = rng.random(ROWS) < 0.2
    is_blank = rng.random(ROWS) < np.where(y, blank_if_positive, blank_if_not)
    X = noise(rng).assign(income=np.where(is_blank, np.nan, rng.standard_normal(ROWS)))
    search = best_one(X, y, model)
    assert search.selected_ == ["income"]
    assert search.score_["value"] == pytest.approx(0.8, abs=0.03)
    assert search.get_feature_names_out().tolist() == ["income", "income (blank)"]


def test_one_value_among_blanks_is_a_yes_or_no(rng):
    ticked = np.where(rng.random(200) < 0.3, 1.0, np.nan)
    X, y = noise(rng, 200).assign(ticked=ticked), np.isnan(ticked) + rng.normal(size=200) / 10
    assert best_one(X, y, Ridge()).score_["value"] < 0.1


def test_three_hundred_levels_decide_the_target(rng):
    level = rng.integers(300, size=ROWS)
    y = rng.standard_normal(300)[level] + 0.5 * rng.standard_normal(ROWS)
    search = best_one(noise(rng).assign(town=labels(level)), y, Ridge())
    assert search.selected_ == ["town"]
    assert search.score_["value"] < 0.44  # knowing each level's true mean would give 0.40
    assert search.predict(pd.DataFrame({"town": ["unseen"]})) == pytest.approx(y.mean(), abs=0.02)


@pytest.mark.parametrize("stores", [45, 300])
def test_store_numbers_score_as_their_names_do(rng, stores):
    store = rng.integers(stores, size=ROWS)
    y = rng.standard_normal(stores)[store] + rng.standard_normal(ROWS)
    numbered, named = (
        best_one(pd.DataFrame({"s": s}), y, Ridge()) for s in (store + 1, labels(store))
    )
    assert numbered.score_["value"] == pytest.approx(named.score_["value"], rel=1e-9)
    new = pd.DataFrame({"s": [1.0, np.nan]})
    assert numbered.predict(new)[0] == pytest.approx(
        named.predict(pd.DataFrame({"s": labels([0])}))
    )


def quantities(rng, rows):
    """Whole-number columns, each with an effect that is curved, stepped, peaked or absent."""
    age, rating, hour = (rng.integers(*ends, rows) for ends in ((18, 90), (1, 6), (0, 24)))
    visits, dose = rng.poisson(2, rows), rng.choice([0, 1, 2, 5, 10, 100], rows)
    return [
        (age, ((age - 50) / 20) ** 2),
        (age, age >= 65),
        (age, 0 * age),
        (rating, np.exp(rating) / 50),
        (rating, -np.abs(rating - 3)),
        (visits, visits == 0),
        (dose, np.log1p(dose)),
        (hour, np.sin(hour * np.pi / 6)),
    ]


@pytest.mark.parametrize("rows", [300, 30_000])
@pytest.mark.parametrize("kind", ["quantity", "skewed", "rare class"])
def test_ages_ratings_and_counts_stay_quantities(rng, rows, kind):
    for values, effect in quantities(rng, rows):
        y = effect + rng.standard_normal(rows) / 2
        y = {"quantity": y, "skewed": np.exp(2 * y), "rare class": y > np.quantile(y, 0.97)}[kind]
        assert not len(find_codes(values[:, None] * 1.0, Target.of(y), Rows.of(rows)))


def test_a_rough_quantity_with_a_trend_stays_a_quantity(rng):
    length = rng.integers(100, size=ROWS)
    y = length / 30 + rng.standard_normal(100)[length] + rng.standard_normal(ROWS)
    assert not len(find_codes(length[:, None] * 1.0, Target.of(y), Rows.of(ROWS)))


def test_a_subjects_age_is_no_code_and_nor_is_a_year(rng):
    subject = np.repeat(np.arange(150), 20)
    age, y = rng.integers(20, 60, 150)[subject] * 1.0, rng.standard_normal(150)[subject]
    target = Target.of(y + rng.standard_normal(ROWS) / 2)
    assert len(find_codes(age[:, None], target, Rows.of(ROWS)))
    assert not len(find_codes(age[:, None], target, Rows.of(ROWS, groups=subject)))
    day = np.arange(ROWS)
    year, shop = day // 250, day % 12
    target = Target.of(rng.standard_normal((2, 12))[[[0], [1]], [year, shop]].sum(axis=0))
    found = find_codes(np.column_stack([year, shop]) * 1.0, target, Rows.of(ROWS, time=day))
    assert found.tolist() == [1]


def targets(rng, effect):
    rate, rows = np.exp(effect), len(effect)
    exposure, death = rng.uniform(0.5, 2, rows), rng.exponential(1 / rate)
    noisy = effect + rng.standard_normal(rows)
    return {
        "weighted": Target.of(noisy, weights=rng.uniform(0.5, 2, rows)),
        "two classes": Target.of(noisy > 0.5),
        "three classes": Target.of(np.digitize(noisy, [-1, 1])),
        "counts": Target.of(rng.poisson(rate * exposure), exposure=exposure),
        "amounts": Target.of((noisy > 0.5) * rng.gamma(5, size=rows)),
        "survival": Target.of(death.clip(max=2), event=death < 2),
    }


@pytest.mark.parametrize("is_signal", [True, False])
def test_every_kind_of_target_is_encoded_out_of_fold(rng, is_signal):
    level = rng.integers(200, size=ROWS)
    effect, columns = (
        rng.standard_normal(200)[level],
        Columns.of(pd.DataFrame({"s": labels(level)})),
    )
    for kind, target in targets(rng, effect * is_signal).items():
        encoded = Transforms().fit_transform(columns, target)[:, -1]
        if is_signal:
            assert abs(np.corrcoef(encoded, effect)[0, 1]) > 0.75, kind
        else:
            # Encoded from its own row, it would correlate at the root of 200 / 3000, or 0.26.
            assert abs(np.corrcoef(encoded, target.for_filters().values)[0, 1]) < 0.1, kind


def test_an_encoding_reads_neither_a_rows_own_group_nor_its_future(rng):
    level = rng.integers(100, size=ROWS)
    columns, y = Columns.of(pd.DataFrame({"s": labels(level)})), rng.standard_normal(100)[level]
    by_group = Transforms()
    assert not by_group.fit_transform(columns, Target.of(y), rows=Rows.of(ROWS, level)).any()
    assert by_group.layout_.usable.size == 0
    # Only the second half has effects, so an early row that shows them has seen the future.
    late, rows = np.arange(ROWS) >= ROWS / 2, Rows.of(ROWS, time=np.arange(ROWS))
    encoded = Transforms().fit_transform(columns, Target.of(y * late + 5), rows=rows)[:, 0]
    assert_allclose(encoded[~late], 0, atol=1e-12)
    assert np.corrcoef(encoded[-300:], y[-300:])[0, 1] > 0.8


def test_the_native_matrix_numbers_levels_and_keeps_blanks():
    frame = pd.DataFrame({"n": [2.5, np.nan, 7.0, 1.0], "s": ["y", None, "x", "y"]})
    transforms = Transforms()
    transforms.fit_transform(Columns.of(frame))
    new = pd.concat([frame, pd.DataFrame({"n": [3.0], "s": ["unseen"]})])
    expected = [[2.5, 2], [np.nan, 0], [7, 1], [1, 2], [3, np.nan]]
    assert_array_equal(transforms.native(Columns.of(new)), expected)
    assert transforms.native_levels() == {"s": ["", "x", "y"]}


@pytest.mark.parametrize("model", [Ridge(), Booster()], ids=str)
def test_a_bundle_gathers_its_columns_and_what_is_derived_from_them(rng, model):
    X = noise(rng, 400).assign(s=labels(rng.integers(2, size=400)))
    y = X["a"] + (X["s"] == "level 1") + rng.standard_normal(400) / 10
    options = {"k": 1, "bundles": {"probe": ["s", "a"]}, "transforms": Transforms(derive=[Log()])}
    search = SubsetSearch(FTestSelector(), model=model, n_jobs=1, **options).fit(X, y)
    assert search.features_["feature"].nunique() == 5
    assert search.selected_ == ["probe"]
    assert {name[0] for name in search.get_feature_names_out()} == {"a", "s", "l"}
    assert np.abs(search.predict(X[["s", "a"]]) - y).mean() < 0.15


@pytest.mark.parametrize(
    ("bundles", "message"),
    [
        ({"p": ["a"], "q": ["a", "b"]}, "in the bundles 'p' and 'q'"),
        ({"c": ["a", "b"]}, "another column's name"),
        ({"p": ["aa"]}, "Did you mean 'a'"),
    ],
)
def test_a_faulty_bundle_is_refused(rng, bundles, message):
    with pytest.raises(InputError, match=message):
        NoSelector().fit(noise(rng, 20), bundles=bundles)


@pytest.mark.parametrize("scale", ["standard", ()], ids=["standard", "none"])
@pytest.mark.parametrize("unit", [1e300, 1e-300])
def test_a_column_of_extreme_size_predicts(rng, unit, scale):
    X = noise(rng, 200)
    y, X = X["b"] + 0.0, X.assign(b=X["b"] * unit)
    search = SubsetSearch(FTestSelector(), Ridge(1e-6), k=1, transforms=Transforms(scale=scale))
    assert_allclose(search.fit(X, y).predict(X), y, atol=1e-4)


def test_one_extreme_cell_does_not_hide_its_column(rng):
    X = noise(rng, 300)
    y, X.loc[0, "b"] = X["b"] + 0.0, 1e300
    assert best_one(X, y, Ridge()).score_["value"] < 0.1


def test_a_large_sparse_matrix_is_never_made_dense(rng, monkeypatch):
    for module in (columns_module, problem):
        monkeypatch.setattr(module, "MAX_DENSIFIED_CELLS", 20_000)
    X = sparse.random_array((500, 400), density=0.05, format="csr", rng=rng)
    y = X[:, [7, 300]].sum(axis=1) + rng.standard_normal(500) / 50
    widths, to_array = [], sparse.csc_array.toarray

    def watched(matrix, *args, **options):
        widths.append(np.prod(matrix.shape))
        return to_array(matrix, *args, **options)

    monkeypatch.setattr(sparse.csc_array, "toarray", watched)
    chain = ChainSelector(stages={"screen": FTestSelector(k=20), "lasso": LassoSelector()})
    search = SubsetSearch(chain, Ridge(), k=2, n_jobs=1).fit(X, y)
    assert set(search.selected_) == {"x7", "x300"}
    assert np.abs(search.predict(X) - y).mean() < 0.03
    assert max(widths) <= 20_000
    with pytest.raises(InputError, match="would make this large sparse matrix dense"):
        SubsetSearch(LassoSelector(), Ridge(), k=2).fit(X, y)
