"""Drops features that repeat one already kept."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.data.encoding import responses
from harness.data.target import Target
from harness.errors import require_one_of, require_share
from harness.selectors.base import CountedSelector, NeedsNoTarget, Setting, ranked_by
from harness.selectors.f_test import f_statistics
from harness.selectors.moments import weighted_ranks
from harness.selectors.problem import Problem
from harness.selectors.redundancy import Redundancy
from harness.selectors.selection import TIE, Selection

_DEFAULT_THRESHOLD = 0.9
_BLOCK = 512
_MAX_FOR_ONE_MATRIX = 2000
_SHOWN_FEATURES, _SHOWN_POINTS = 40, 1000


@dataclass(kw_only=True, repr=False, eq=False)
class CollinearSelector(NeedsNoTarget, CountedSelector):
    """Takes `keep` first, then features by their F statistic (without a target, in column order).

    Each stays unless it repeats one that has stayed; `k` stops after that many. A feature's score
    is its largest |r| with those kept before it, on the rows where both are present.

    Parameters
    ----------
    threshold : float
        The |r| at which a feature is dropped; 0.9 if unset.
    method : "pearson" or "spearman"
        Spearman's correlates the ranks.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> CollinearSelector(k=2).fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 2]
    """

    threshold: float | None = None
    method: str = "pearson"

    evidence = "|r| with a kept feature"
    takes_weights = reads_residuals = True

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        require_one_of(f"{key}.method", self.method, ("pearson", "spearman"))
        if self.threshold is not None:
            require_share(f"{key}.threshold", self.threshold)

    def default_grid(self, n_features: int) -> list[Setting]:
        return [{"threshold": t} for t in (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)]

    def choose(self, problem: Problem) -> Selection:
        order = problem.free
        if np.ptp(problem.target.values):
            order = problem.remember(
                "collinear priority", lambda: ranked_by(f_statistics(problem), problem).order
            )
        threshold, count = (
            self.threshold or _DEFAULT_THRESHOLD,
            self.depth(len(order)) or len(order),
        )
        selection, kept, stayed = Selection.of_all(len(problem)), np.flatnonzero(problem.keep), 0
        selection.drop(order, f"ranked below the top {count}")
        for start in range(0, len(order), _BLOCK):
            block = order[start : start + _BLOCK]
            strongest, twin = self._strongest(problem, block, kept)
            within = self._redundancy(problem, block, block)
            for at, feature in enumerate(block):
                selection.score[feature] = strongest[at]
                if strongest[at] >= threshold - TIE:
                    selection.reason[feature] = f"collinear: |r| of at least {threshold:g}"
                    selection.displaced_by[feature] = problem.layout.names[twin[at]]
                    continue
                stayed += 1
                selection.support[feature], selection.reason[feature] = True, ""
                selection.rank[feature] = stayed
                if stayed == count:
                    return selection
                closer = within[:, at] > strongest + TIE
                strongest[closer], twin[closer] = within[closer, at], feature
            problem.progress(((start + len(block)) / len(order)) ** 2)
            kept = np.append(kept, block[selection.support[block]])
        return selection

    def describe(self, problem: Problem) -> dict[str, Any]:
        selection, layout = self.choose(problem), problem.layout
        position = {name: at for at, name in enumerate(layout.names)}
        dropped = np.flatnonzero(selection.displaced_by != "")
        dropped = dropped[np.argsort(-selection.score[dropped], kind="stable")]
        twins = np.array([position[name] for name in selection.displaced_by[dropped]], int)
        pairs = np.column_stack([dropped, twins])
        shown = pd.unique(np.append(pairs, np.arange(len(problem))))
        shown = shown[layout.is_number[shown]][:_SHOWN_FEATURES]
        details: dict[str, Any] = {
            "pairs": [
                {"dropped": layout.names[a], "kept": layout.names[b], "r": selection.score[a]}
                for a, b in pairs
            ]
        }
        if len(shown) > 1:
            details["correlation"] = {
                "method": self.method,
                "features": layout.names[shown].tolist(),
                "matrix": self._measurer(problem).correlations(shown, shown).round(4).tolist(),
                "target": self._with_target(problem, layout.starts[shown]),
            }
        numeric = pairs[layout.is_number[pairs].all(axis=1)]
        if len(numeric):
            # A feature beside its own logarithm shows nothing of the data.
            names = (sorted(layout.names[pair], key=len) for pair in numeric)
            telling = (at for at, (short, long) in enumerate(names) if not long.endswith(short))
            details["scatter"] = self._scatter(problem, numeric[next(telling, 0)])
        return details

    def _with_target(self, problem: Problem, columns: np.ndarray) -> list[float] | None:
        """Each column's correlation with a quantity, or with the positive one of two classes."""
        target = problem.target
        if target.n_classes > 2 or np.ptp(target.values) == 0:
            return None
        y, found = responses(target, 1)[0], []
        for x in problem.observed.T[columns]:
            present = ~np.isnan(x)
            shares = problem.row_shares[present]
            pair = self._centred(np.column_stack([x, y])[present], shares)
            (xx, xy), (_, yy) = pair.T @ (pair * shares[:, None])
            found.append(round(float(xy / (np.sqrt(xx * yy) or np.inf)), 4))
        return found

    def _centred(self, X: np.ndarray, shares: np.ndarray) -> np.ndarray:
        if self.method == "spearman":
            X = np.array([weighted_ranks(column, shares) for column in X.T]).T
        means = shares @ X / shares.sum()
        for column in np.flatnonzero(np.isnan(means)):
            present = ~np.isnan(X[:, column])
            means[column] = shares[present] @ X[present, column] / (shares[present].sum() or 1.0)
        return np.subtract(X, means, order="F")

    def _scatter(self, problem: Problem, pair: np.ndarray) -> dict[str, Any]:
        points = problem.observed[:, problem.layout.starts[pair]]
        points = points[~np.isnan(points).any(axis=1)]
        y, x = points[:: -(-len(points) // _SHOWN_POINTS)].T.tolist()
        r = self._measurer(problem).correlations(pair[:1], pair[1:]).item()
        y_name, x_name = problem.layout.names[pair]
        return {"x_name": x_name, "y_name": y_name, "x": x, "y": y, "r": r}

    def _strongest(
        self, problem: Problem, block: np.ndarray, kept: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each of `block`, its highest redundancy with one of `kept`, and which that is."""
        strongest, twin = np.zeros(len(block)), np.zeros(len(block), int)
        for start in range(0, len(kept), 4 * _BLOCK):
            others = kept[start : start + 4 * _BLOCK]
            against = self._redundancy(problem, block, others)
            top = against.max(axis=1)
            closer = top > strongest + TIE
            first = (against >= top[:, None] - TIE).argmax(axis=1)
            strongest[closer], twin[closer] = top[closer], others[first[closer]]
        return strongest, twin

    def _redundancy(self, problem: Problem, features: np.ndarray, given: np.ndarray) -> np.ndarray:
        if len(problem.layout.owner) > _MAX_FOR_ONE_MATRIX:
            return self._measurer(problem).of(features, given)
        key, everything = ("redundancy matrix", self.method), np.arange(len(problem))
        if key not in problem.scratch:
            problem.scratch[key] = self._measurer(problem).of(everything, everything)
        return problem.scratch[key][np.ix_(features, given)]

    def _measurer(self, problem: Problem) -> Redundancy:
        key = ("redundancy", self.method)
        if key not in problem.scratch:
            centred = self._centred(problem.observed, problem.row_shares)
            problem.scratch[key] = Redundancy(centred, problem)
        return problem.scratch[key]
