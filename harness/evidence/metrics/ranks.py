"""Metrics of the order of the predictions.

They compare rows with each other, so they are no sums over rows. Each is resampled in its linear
form: its value plus every row's influence on it, which for AUC is DeLong's method.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from harness.data.target import Survival, Target
from harness.evidence.metrics.base import Metric, Sums, Tally, class_balanced

# For each candidate: the score, and its derivative by each row's weight.
Linear = tuple[np.ndarray, np.ndarray]


class RankMetric(Metric):
    task, loss, sign, bounds, judges_ranks = "classification", "log", 1, (0.0, 1.0), True

    @abstractmethod
    def linear(self, target: Target, scores: np.ndarray, marked: np.ndarray) -> Linear | None:
        """`marked` rows should have the higher `scores`. None if no two rows can be compared."""

    def questions(
        self, target: Target, predictions: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The scores and the marked rows of each ranking: one class against the rest."""
        for code in [target.positive] if target.n_classes == 2 else range(target.n_classes):
            yield predictions[..., code], target.values == code

    def sums(self, tally: Tally, predictions: np.ndarray) -> Sums:
        """The mean over the classes, of the mean over the strata."""
        answers = [self._by_strata(tally, *q) for q in self.questions(tally.target, predictions)]
        value, slopes = np.full(len(predictions), 0.5), np.zeros(predictions.shape[:2])
        if found := [each for each in answers if each is not None]:
            value, slopes = _mean(found)
        return tally.total(value[:, None] + slopes * tally.rows.sum()), tally.rows

    def _by_strata(self, tally: Tally, scores: np.ndarray, marked: np.ndarray) -> Linear | None:
        if tally.stratum is None or not tally.stratum.any():
            return self.linear(tally.target, scores, marked)
        values, slopes, parts = [], np.zeros(scores.shape), []
        for stratum in np.unique(tally.stratum):
            rows = np.flatnonzero(tally.stratum == stratum)
            if found := self.linear(tally.target.take(rows), scores[:, rows], marked[rows]):
                values.append(found[0])
                slopes[:, rows] = found[1]
                parts.append(rows)
        if not values:
            return None
        # Influence is measured from the mean of the strata: from each one's own value, a stratum
        # of few groups would seem certain. A row is one end of a pair, hence the 2.
        value = np.mean(values, axis=0)
        for rows, own in zip(parts, values, strict=True):
            target = tally.target.take(rows)
            share = self.leverage(target) / self.leverage(target).sum()
            slopes[:, rows] += 2 * np.outer(own - value, share / target.row_weights)
        return value, slopes / len(values)

    def guesses(self, known: Target) -> dict[str, np.ndarray]:
        # Priors that differ by fold would rank the pooled rows.
        return {"baseline": np.full(known.n_classes, 1 / known.n_classes)}

    def leverage(self, target: Target) -> np.ndarray:
        return class_balanced(target)


class AUC(RankMetric):
    name, label = "roc_auc", "AUC"

    def signed_scores(self, tally: Tally, predictions: np.ndarray) -> np.ndarray:
        """Searches ask this of thousands of candidates. Two unweighted classes need only a sort."""
        target = tally.target
        marked = target.values == target.positive
        is_plain = target.n_classes == 2 and target.weights is None and tally.stratum is None
        if not (is_plain and 0 < marked.sum() < len(marked) and predictions.min() >= 0):
            return super().signed_scores(tally, predictions)
        # Probabilities sort as their bits do, which leaves a last bit for the row's side.
        keys = np.abs(predictions[..., target.positive], dtype=float).view(np.uint64) << 1 | marked
        keys.sort(axis=1)
        places, ours = np.arange(len(marked), dtype=float), int(marked.sum())
        rank_sums = (keys & 1) @ places
        # Marked rows came last among ties, so where the sides tie, average with their coming first.
        tied = ((keys[:, 1:] ^ keys[:, :-1]) == 1).any(axis=1)
        rank_sums[tied] = (rank_sums[tied] + (~np.sort(keys[tied] ^ 1) & 1) @ places) / 2
        return (rank_sums - ours * (ours - 1) / 2) / (ours * (len(marked) - ours))

    def linear(self, target: Target, scores: np.ndarray, marked: np.ndarray) -> Linear | None:
        if marked.all() or not marked.any():
            return None
        order = _Order(scores)
        ours, others = (target.row_weights * side for side in (marked, ~marked))
        ours_sorted, others_sorted = (order.sorted(each / each.sum()) for each in (ours, others))
        # The share of the other side that each row is rightly ordered against; a tie is half.
        beaten = order.halfway(others_sorted)
        value = (ours_sorted * beaten).sum(axis=1, keepdims=True)
        slopes = np.where(
            ours_sorted > 0,
            (beaten - value) / ours.sum(),
            (1 - order.halfway(ours_sorted) - value) / others.sum(),
        )
        return value[:, 0], order.unsorted(slopes)


class AveragePrecision(RankMetric):
    name, label, uses_positive = "average_precision", "average precision", True

    def linear(self, target: Target, scores: np.ndarray, marked: np.ndarray) -> Linear | None:
        if marked.all() or not marked.any():
            return None
        order, total = _Order(-scores), target.row_weights @ marked
        weights, is_marked = order.sorted(target.row_weights), order.sorted(marked)
        called, hits = order.through(weights), weights * is_marked
        precision = order.through(hits) / called
        value = (hits * precision).sum(axis=1, keepdims=True) / total
        # A row also moves the precision at every marked row that it is not ranked after.
        raised, lowered = (order.onwards(hits / called * each) for each in (1, precision))
        slopes = (is_marked * (precision - value + raised) - lowered) / total
        return value[:, 0], order.unsorted(slopes)


class CIndex(RankMetric):
    """Harrell's: of the pairs whose earlier event is known, the share where it is the riskier."""

    name, label, task, loss = "c_index", "C-index", "survival", "cox"

    def questions(
        self, target: Target, predictions: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        yield predictions, _events(target)

    def linear(self, target: Target, scores: np.ndarray, marked: np.ndarray) -> Linear | None:
        from harness.evidence.metrics.concordance import pairs_before

        # A row that is censored at the time of an event outlived it.
        step = 2 * np.unique(target.values, return_inverse=True)[1] + ~marked
        if not marked.any() or step[marked].min() == step.max():
            return None
        weights, forward = target.row_weights, np.argsort(step)
        values, slopes = np.empty(len(scores)), np.empty(scores.shape)
        for at, risks in enumerate(scores):
            rank = np.unique(risks, return_inverse=True)[1]
            safer, later = pairs_before(forward[::-1].copy(), step, rank, weights)
            riskier, earlier = pairs_before(forward, step, rank.max() - rank, weights * marked)
            right, pairs = marked * safer + riskier, marked * later + earlier
            values[at] = (weights @ right) / (weights @ pairs)
            slopes[at] = 2 * (right - values[at] * pairs) / (weights @ pairs)
        return values, slopes

    def guesses(self, known: Target) -> dict[str, np.ndarray]:
        return {"baseline": np.zeros(())}

    def baseline_label(self, target: Target) -> str:
        return "equal-risk baseline"

    def leverage(self, target: Target) -> np.ndarray:
        return target.row_weights * _events(target)


class _Order:
    """Each candidate's rows from the lowest score up, and running sums that respect ties."""

    def __init__(self, scores: np.ndarray) -> None:
        self._each, self._order = np.arange(len(scores))[:, None], np.argsort(scores, axis=1)
        ordered, is_new = scores[self._each, self._order], np.ones(scores.shape, bool)
        is_new[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
        self._first = self._last = None
        if not is_new.all():
            starts, tie = np.flatnonzero(is_new), np.cumsum(is_new).reshape(scores.shape) - 1
            self._first, self._last = starts[tie], np.r_[starts[1:], scores.size][tie] - 1

    def sorted(self, values: np.ndarray) -> np.ndarray:
        return values[self._order]

    def unsorted(self, values: np.ndarray) -> np.ndarray:
        restored = np.empty(values.shape)
        restored[self._each, self._order] = values
        return restored

    def through(self, values: np.ndarray) -> np.ndarray:
        """The sum up to each row's last tie."""
        return _at(np.cumsum(values, axis=1), self._last)

    def onwards(self, values: np.ndarray) -> np.ndarray:
        """The sum from each row's first tie."""
        return _at(np.cumsum(values[:, ::-1], axis=1)[:, ::-1], self._first)

    def halfway(self, values: np.ndarray) -> np.ndarray:
        """The sum before each row's ties, and half of theirs."""
        running = np.cumsum(values, axis=1)
        return (_at(running - values, self._first) + _at(running, self._last)) / 2


def _at(values: np.ndarray, positions: np.ndarray | None) -> np.ndarray:
    return values if positions is None else values.ravel()[positions]


def _mean(parts: Sequence[Linear]) -> Linear:
    values, slopes = zip(*parts, strict=True)
    return np.mean(values, axis=0), np.mean(slopes, axis=0)


def _events(target: Target) -> np.ndarray:
    assert isinstance(target, Survival)
    return target.event
