import numpy as np
import pytest
from scipy.stats import CensoredData, ecdf
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_auc_score, roc_curve

from harness.report import curves


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_weighted_roc_and_precision_are_those_of_scikit_learn(rng):
    scores, weights = rng.random(5000).round(3), rng.gamma(2, size=5000)
    actual = rng.random(5000) < scores**4
    cuts = curves.cutoffs(actual, scores, weights)
    alarms, found, at = roc_curve(actual, scores, sample_weight=weights, drop_intermediate=False)
    own = np.isin(at, cuts["cutoff"])
    np.testing.assert_allclose(cuts[["false_alarms", "recall"]].T, [alarms[own], found[own]])
    precision, _, at = precision_recall_curve(actual, scores, sample_weight=weights)
    np.testing.assert_allclose(cuts["precision"][::-1], precision[:-1][np.isin(at, cuts["cutoff"])])
    area = np.trapezoid([0, *cuts["recall"]], [0, *cuts["false_alarms"]])
    assert area == pytest.approx(roc_auc_score(actual, scores, sample_weight=weights), abs=1e-3)
    assert len(cuts) < 210


def test_calibration_is_that_of_scikit_learn(rng):
    chances = rng.random(1000)
    actual = rng.random(1000) < chances
    means = curves.group_means(actual, chances, np.ones(1000))
    expected = calibration_curve(actual, chances, n_bins=10, strategy="quantile")
    np.testing.assert_allclose(means[["actual", "predicted"]].T, expected)


def test_whole_weights_group_as_repeated_rows_do(rng):
    predicted, actual, times = rng.random(200), rng.poisson(2, 200), rng.integers(1, 5, 200)
    weighted = curves.group_means(actual, predicted, times.astype(float))
    repeated = curves.group_means(
        actual.repeat(times), predicted.repeat(times), np.ones(sum(times))
    )
    np.testing.assert_allclose(weighted.drop(columns="rows"), repeated.drop(columns="rows"))


def test_weighted_kaplan_meier_is_that_of_scipy_on_repeated_rows(rng):
    times, event, weights = rng.integers(1, 40, 150), rng.random(150) < 0.6, rng.integers(1, 4, 150)
    shares = curves.kaplan_meier(times, event, weights)
    repeated = CensoredData.right_censored(times.repeat(weights), ~event.repeat(weights))
    np.testing.assert_allclose(shares, ecdf(repeated).sf.evaluate(shares.index), atol=1e-12)
