"""What the winner is set against: all features, `keep` alone, the current list, random subsets."""

from collections.abc import Sequence

import numpy as np

from harness.search.evaluator import Evaluator
from harness.search.families import FAMILY
from harness.search.settings import part_of
from harness.search.sweep import Candidate, Fit, first_error, leader, predict

_RANDOM_SUBSETS = 3
_STAGE = "Scoring references"


class References:
    """Each is fitted as the leading candidate is, under every family of model."""

    def __init__(self, evaluator: Evaluator, candidates: Sequence[Candidate]) -> None:
        self._evaluator, plan = evaluator, evaluator.plan
        self.errors: dict[str, str] = {}
        differing = {repr([part_of(fit.setting, "model") for fit in c.fits]) for c in candidates}
        like = leader(evaluator.data, candidates) if len(differing) > 1 else candidates[0]
        folds = [fit.fold for fit in like.fits]
        self._usable = dict(zip(folds, evaluator.usable(folds), strict=True))
        kept = np.flatnonzero(plan.keep)
        subsets = {"all_features": [np.union1d(kept, each) for each in self._usable.values()]}
        for name, mask in (("kept_only", plan.keep), ("current", plan.current)):
            if mask.any():
                subsets[name] = [np.flatnonzero(mask)] * len(folds)
        self.all_features = subsets["all_features"][-1]
        self._fixed: dict[str, list[Candidate]] = {}
        for name, own in subsets.items():
            *fits, final = map(Fit, folds, [fit.setting for fit in like.fits], own)
            self._fixed[name] = [Candidate(fits, final).under({FAMILY: f}) for f in plan.models]

    def on_folds(self) -> dict[str, list[Candidate]]:
        """Under a holdout, only those that bear on a choice."""
        plan = self._evaluator.plan
        is_wanted = not plan.has_holdout or len(plan.models) > 1
        wanted = {n: each for n, each in self._fixed.items() if is_wanted or n == "kept_only"}
        fits = [fit for versions in wanted.values() for each in versions for fit in each.folds]
        predict(self._evaluator, fits, _STAGE)
        return self._sound(wanted)

    def on_holdout(self) -> dict[str, list[Candidate]]:
        """Each under the family that did better on the folds."""
        data = self._evaluator.data
        chosen = {name: [leader(data, each)] for name, each in self._sound(self._fixed).items()}
        predict(self._evaluator, [each.final for (each,) in chosen.values()], _STAGE)
        return self._sound(chosen)

    def random(self, winner: Sequence[Fit]) -> list[list[Fit]]:
        """Draws of the winner's size, under its model."""
        draws = [[self._drawn(fit, draw) for fit in winner] for draw in range(_RANDOM_SUBSETS)]
        fits = [fit for draw in draws for fit in draw]
        predict(self._evaluator, fits, _STAGE)
        if error := first_error(fits):
            self.errors["random"] = error
        return [] if error else draws

    def _drawn(self, like: Fit, draw: int) -> Fit:
        usable, keep = self._usable[like.fold], self._evaluator.plan.keep
        shuffled = np.random.default_rng([like.fold.seed, draw]).permutation(usable[~keep[usable]])
        subset = np.union1d(np.flatnonzero(keep), shuffled[: len(like.subset) - keep.sum()])
        return Fit(like.fold, like.setting, subset)

    def _sound(self, found: dict[str, list[Candidate]]) -> dict[str, list[Candidate]]:
        sound = {name: [c for c in each if not c.error] for name, each in found.items()}
        self.errors |= {name: found[name][0].error for name, each in sound.items() if not each}
        return {name: each for name, each in sound.items() if each}
