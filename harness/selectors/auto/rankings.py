"""Orders of the features that no search has bent to the inner rows, and what such orders miss."""

import numpy as np
from scipy.special import ndtri

from harness.models.boosting import WORKING_SET
from harness.models.boosting_splits import CATEGORICAL
from harness.selectors.auto.sample import Sample
from harness.selectors.selection import best_first

_TWINS = 0.999
_MAX_PAIRED, _MAX_PAIRS = 1000, 5


def marginal_gains(sample: Sample) -> np.ndarray:
    """What each feature's best single split says, beside the kept features."""
    problem = sample.problem
    model = sample.boosting(
        np.flatnonzero(problem.keep), sample.rules(rate=0.3, leaves=8, share=1.0, min_gain=4.0)
    )
    model.advance(12 if problem.keep.any() else 0)
    gains = model.stump_gains(np.arange(len(sample.data.sizes)), outputs=12)
    return problem.native_layout.total(gains)


def elimination_order(
    sample: Sample, features: np.ndarray, marginal: np.ndarray, pinned: np.ndarray
) -> np.ndarray:
    """Best first: boosted trees are refitted as the features that they use least are dropped.

    A split counts for what it gains beyond luck, which is larger among many values. `pinned`
    features stay until few enough are left for the trees to see how they interact.
    """
    problem, gone = sample.problem, list[np.ndarray]()
    kept, evidence = np.flatnonzero(problem.keep), np.zeros(len(problem))
    rules = sample.rules(rate=0.15, leaves=12, share=0.7, min_gain=4.0)
    while len(features) > 1:
        model = sample.boosting(np.union1d(features, kept), rules, turn=len(gone))
        for _ in range(4 if len(features) > WORKING_SET else 2):
            model.advance(20)
        gains = problem.native_layout.total(model.gains())
        evidence = evidence / 2 + gains / (gains.sum() or 1.0)
        is_pinned = np.isin(features, pinned) & (len(features) > 3 * len(pinned))
        features = features[np.lexsort((-marginal[features], -evidence[features], ~is_pinned))]
        count = min(int(0.8 * len(features)), max(WORKING_SET, len(features) // 8))
        gone.append(features[count:])
        features = features[:count]
    return np.concatenate([features, *gone[::-1]])


def fused(orders: list[np.ndarray], count: int) -> tuple[np.ndarray, np.ndarray]:
    """An order, and its votes: the sum of reciprocal ranks (Cormack, Clarke and Buettcher 2009)."""
    votes = np.zeros(count)
    for order in orders:
        votes[order] += 1 / (2 + np.arange(len(order)))
    return best_first(votes)[: np.count_nonzero(votes)], votes


def twins(sample: Sample, order: np.ndarray) -> np.ndarray:
    """For each feature, an earlier one in `order` that ranks the rows as it does; or else -1."""
    problem, twin = sample.problem, np.full(len(sample.problem), -1)
    layout = problem.native_layout
    order = order[layout.widths[order] == 1]
    codes = _comparable(sample, layout.starts[order])
    alike = np.triu(np.abs(codes @ codes.T) >= _TWINS, 1)
    for at in np.flatnonzero(alike.any(axis=1)):
        if twin[order[at]] < 0:
            later = order[alike[at]]
            twin[later[(twin[later] < 0) & ~problem.keep[later]]] = order[at]
    return twin


def interacting_pairs(sample: Sample, order: np.ndarray) -> list[tuple[int, int]]:
    """Pairs whose product explains what trees on the leading features leave, beyond chance.

    Trees split on one column at a time, and so can miss two that say nothing alone.
    """
    problem, layout = sample.problem, sample.problem.native_layout
    model = sample.boosting(
        order[:WORKING_SET], sample.rules(rate=0.3, leaves=4, share=1.0, min_gain=4.0)
    )
    model.advance(24)
    pulls = model.derivatives()[0]
    columns = layout.columns(order[:_MAX_PAIRED])[:_MAX_PAIRED]
    codes = _comparable(sample, columns) * np.float32(len(sample) ** 0.5)
    strength = np.zeros((len(columns),) * 2, np.float32)
    for pull in pulls[:3].astype(np.float32):
        weighted = codes * (pull - pull.mean())
        spread = weighted**2 @ (codes**2).T
        strength = np.maximum(strength, (weighted @ codes.T) ** 2 / (spread + 1e-20))
    bound = ndtri(0.025 / max(1, len(pulls[:3]) * len(columns) ** 2 / 2)) ** 2  # Bonferroni's
    ones, others = np.nonzero(np.triu(strength, 1) > bound)
    pairs: list[tuple[int, int]] = []
    for at in np.argsort(-strength[ones, others], kind="stable")[:200]:
        pair = (int(layout.owner[columns[ones[at]]]), int(layout.owner[columns[others[at]]]))
        is_new = not set(pair) <= {*np.ravel(pairs), *np.flatnonzero(problem.keep)}
        pairs += [pair] * (is_new and pair[0] != pair[1] and len(pairs) < _MAX_PAIRS)
    return pairs


def _comparable(sample: Sample, columns: np.ndarray) -> np.ndarray:
    """Columns x rows of centred ranks, of length 1. Levels are ranked by their first rows."""
    bins = sample.data.bins[columns]
    codes = np.empty(bins.shape, np.float32)
    for at, column in enumerate(bins):
        counts = np.bincount(column)
        order = np.arange(len(counts))
        if sample.data.kinds[columns[at]] == CATEGORICAL:
            levels, firsts = np.unique(column, return_index=True)
            order = levels[np.argsort(firsts)]
        ranks = np.zeros(len(counts))
        ranks[order] = np.cumsum(counts[order]) - counts[order] / 2 - len(column) / 2
        codes[at] = (ranks / (np.sqrt(counts @ ranks**2) or 1.0))[column]
    return codes
