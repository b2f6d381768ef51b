import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

from harness.data.target import Target
from harness.evidence.intervals import differences, gains
from harness.evidence.luck import random_rankings
from harness.evidence.metrics import METRICS, Tally, metric_for
from harness.evidence.recorded import Recorded, record
from harness.evidence.resampling import Bootstrap, ScoredRows


def holdout(target, unit=None, in_time=False):
    each = np.arange(len(target.values))
    return ScoredRows(each, 0 * each, each if unit is None else unit, 0 * each, target, in_time)


def example(name, rows):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=rows), rng.uniform(0.5, 2, rows)
    y, task = np.exp((x + rng.normal(size=rows)) / 2), METRICS.get(name, METRICS["f1"]).task
    if task == "classification":
        chance = stats.norm.cdf(x - 0.5)
        return Target.of(y > 1.3, weights=weights), np.column_stack([1 - chance, chance])
    if task == "survival":
        return Target.of(y, weights=weights, event=rng.random(rows) < 0.7), -x
    return Target.of(y, weights=weights), np.exp(x / 2)


@pytest.mark.parametrize("name", [*METRICS, "matthews_corrcoef"])
@pytest.mark.parametrize("rows", [300, 1500])
def test_the_bootstrap_spreads_like_really_resampling_rows(name, rows):
    target, predicted = example(name, rows)
    metric = metric_for(name, target)
    resamples = np.random.default_rng(1).integers(rows, size=(120, rows))
    slow = [metric.score(Tally(target.take(at)), predicted[at]) for at in resamples]
    draws = Bootstrap(metric, holdout(target)).draws([predicted])
    assert draws.inside.std() == pytest.approx(np.std(slow), rel=0.25)


def test_on_a_holdout_a_difference_has_the_paired_t_interval():
    rng = np.random.default_rng(0)
    y, first, second = rng.normal(size=(3, 25))
    bootstrap = Bootstrap(METRICS["mae"], holdout(Target(y)))
    found = differences(bootstrap, bootstrap.draws([first]), bootstrap.draws([second]))
    low, high = stats.ttest_rel(abs(y - second), abs(y - first)).confidence_interval()
    assert [found.low[0], found.high[0]] == pytest.approx([low, high], abs=0.03 * (high - low))


def test_unequal_units_and_rare_classes_count_as_fewer():
    y = np.arange(100.0)
    equal, one_large = np.arange(100) // 5, np.minimum(np.arange(100) // 5, 10)
    assert Bootstrap(METRICS["mae"], holdout(Target(y), equal)).effective_units == pytest.approx(20)
    assert Bootstrap(METRICS["mae"], holdout(Target(y), one_large)).effective_units < 2
    rare = holdout(Target.of(y < 4))
    assert Bootstrap(METRICS["roc_auc"], rare).effective_units == pytest.approx(4, abs=0.5)


def test_random_rankings_spread_as_mann_and_whitney_say():
    scores = random_rankings(Bootstrap(METRICS["roc_auc"], holdout(Target.of(np.arange(200) < 8))))
    assert scores.std() == pytest.approx(np.sqrt(201 / (12 * 8 * 192)), rel=0.06)


def test_gains_in_time_allow_for_blocks_that_resemble_each_other():
    wandering = lfilter([0.3], [1, -0.7], np.random.default_rng(0).normal(size=(800, 60)))

    def false_wins(in_time):
        bootstrap = Bootstrap(METRICS["mae"], holdout(Target(np.full(60, 10.0)), in_time=in_time))
        draws, zeros = bootstrap.draws(wandering), bootstrap.draws([np.zeros(60)])
        return np.mean([gains(bootstrap, draws[[at]], zeros).low[0] > 0 for at in range(800)])

    assert false_wins(in_time=True) <= 0.05 < 0.15 <= false_wins(in_time=False)


def test_a_record_gives_the_same_resamples_without_the_metric():
    target, predicted = example("matthews_corrcoef", 200)
    bootstrap = Bootstrap(metric_for("matthews_corrcoef", target), holdout(target))
    draws = bootstrap.draws([predicted])
    metric = Recorded(record(bootstrap, {"own": draws}))
    again = Bootstrap(metric, holdout(target)).draws([metric.values["own"]])
    assert again.inside == pytest.approx(draws.inside)
