"""Several selectors, one after another."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags, get_tags

from harness.data.columns import Columns
from harness.data.target import Target
from harness.errors import InputError
from harness.selectors.base import CUTS, CountedSelector, Selector, Setting
from harness.selectors.collinear import CollinearSelector
from harness.selectors.forest import ForestSelector
from harness.selectors.outside import as_selector
from harness.selectors.problem import Problem
from harness.selectors.selection import Selection
from harness.selectors.variance import VarianceSelector


@dataclass(kw_only=True, repr=False, eq=False)
class ChainSelector(CountedSelector):
    """Named stages, each choosing among what the one before left.

    The chain's own `k`, `fraction` or `threshold` replaces the last stage's cut. What any stage
    names in `keep` stays through them all.

    Parameters
    ----------
    stages : dict of name to selector
        In order. If unset: variance, collinear, forest.
    threshold : float, "mean" or "median"
        The last stage's.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> ChainSelector(k=2).fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 2]
    """

    stages: Mapping[str, Any] | None = None
    threshold: float | str | None = None

    takes_weights = takes_survival = True  # `check` asks each stage

    def check(self, target: Target, key: str = "selector") -> None:
        for name, stage in self._stages().items():
            stage.check(target, f"{key}.stages.{name}")

    def check_columns(self, columns: Columns) -> None:
        # Of a large sparse matrix, the later stages see only the few columns that are left.
        for stage in list(self._stages().values())[: 1 if columns.is_sparse else None]:
            stage.check_columns(columns)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if isinstance(self.stages, Mapping) and any(s is not None for s in self.stages.values()):
            first = next(stage for stage in self.stages.values() if stage is not None)
            tags.input_tags.sparse = get_tags(as_selector(first)).input_tags.sparse
        return tags

    def has_cut(self) -> bool:
        return self._last().has_cut()

    def default_grid(self, n_features: int) -> list[Setting]:
        return self._last().default_grid(n_features)

    def choose(self, problem: Problem) -> Selection:
        selection = Selection.of_all(len(problem))
        for name, _, features, _, own in self._walk(problem):
            own.stage[~own.support] = name
            selection.update(features, own)
        # Ranks of different stages do not compare, so only the last stage's stand.
        selection.rank[(selection.stage != "") & (selection.stage != name)] = 0
        return selection

    def describe(self, problem: Problem) -> dict[str, Any]:
        details: dict[str, Any] = {"stages": []}
        for name, stage, features, narrowed, own in self._walk(problem):
            details |= stage.details(narrowed) | {"stages": details["stages"]}
            counts = {"features_in": len(features), "features_out": len(own.features)}
            details["stages"].append({"name": name, "evidence": stage.evidence, **counts})
        return details

    def _keeping(self, problem: Problem) -> Problem:
        for stage in self._stages().values():
            problem = stage._keeping(problem)
        return super()._keeping(problem)

    def _walk(
        self, problem: Problem
    ) -> Iterator[tuple[str, Selector, np.ndarray, Problem, Selection]]:
        features = np.arange(len(problem))
        for name, stage in self._stages().items():
            selection = stage.select(problem)
            yield name, stage, features, problem, selection
            features, problem = features[selection.features], problem.take(selection.features)

    def _last(self) -> Selector:
        return list(self._stages().values())[-1]

    def _stages(self) -> dict[str, Selector]:
        given = self.stages
        if given is None:
            given = {
                "variance": VarianceSelector(),
                "collinear": CollinearSelector(),
                "forest": ForestSelector(random_state=self.random_state),
            }
        if not isinstance(given, Mapping) or all(stage is None for stage in given.values()):
            raise InputError(f"selector.stages={given} is not valid. Map names to selectors.")
        stages = {name: as_selector(stage) for name, stage in given.items() if stage is not None}
        cut, last = {name: getattr(self, name) for name in CUTS}, list(stages)[-1]
        for name, value in cut.items():
            if value is not None and not hasattr(stages[last], name):
                raise InputError(
                    f"selector.{name}={value} does not apply to the last stage, {last}. "
                    f"Set one of that stage's own keys, under selector.stages.{last}."
                )
        if any(value is not None for value in cut.values()):
            own = {name: value for name, value in cut.items() if hasattr(stages[last], name)}
            stages[last] = clone(stages[last]).set_params(**own)
        return stages
