import numpy as np
import pytest

from harness import SubsetSearch
from harness.data.folds import Rows
from harness.data.target import Target
from harness.evidence.stability import nogueira, selection_shares, stability
from harness.selectors import FTestSelector


def test_nogueiras_index_is_one_for_agreement_and_zero_for_chance():
    rng = np.random.default_rng(0)
    by_chance = [rng.choice(100, 10, replace=False) for _ in range(200)]
    assert nogueira(selection_shares(by_chance, 100), 200) == pytest.approx(0, abs=0.01)
    assert nogueira(selection_shares(by_chance[:1] * 5, 100), 5) == 1
    # Shares 1, 1/2, 1/2, 0: unbiased variances average 1/4, and so does chance's.
    assert nogueira(selection_shares([np.array([0, 1]), np.array([0, 2])], 4), 2) == 0


@pytest.mark.parametrize(("folds", "in_time"), [(3, False), (5, False), (10, False), (5, True)])
@pytest.mark.parametrize("real", [0, 100])
def test_stability_is_about_the_share_of_the_subset_that_is_no_noise(folds, in_time, real):
    scores = np.random.default_rng(0).normal(size=(120, 4000)) + (np.arange(4000) < real)
    rows = Rows.of(120, time=np.arange(120) if in_time else None)
    training = [split.train for split in rows.folds(Target(np.zeros(120)), folds, 0)]
    subsets = [np.argsort(-abs(scores[each].sum(axis=0)))[:200] for each in training]
    assert nogueira(selection_shares(subsets, 4000), folds) > 0.15
    found = stability(subsets, np.zeros(4000, bool), training)
    assert found == pytest.approx(real / 200, abs=0.08)


def test_a_search_is_unstable_on_noise_and_stable_on_a_signal():
    rng, on_noise = np.random.default_rng(0), []
    search = SubsetSearch(FTestSelector(), "linear", k=[3, 10], n_jobs=1)
    for _ in range(8):
        X, y = rng.normal(size=(200, 100)), rng.normal(size=200)
        on_noise.append(search.fit(X, y).stability_)
    assert np.mean(on_noise) < 0.2
    assert search.fit(X, y + X[:, :3].sum(axis=1)).stability_ == 1
