"""Candidates against the predictors that use no feature, and the winner against all references."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from harness.evidence.baselines import TRIVIAL
from harness.evidence.old_resampling import Bootstrap, Draws
from harness.evidence.verdicts import (
    Choice,
    choose,
    corrected_gain,
    estimate,
    gains_over,
    gains_over_all,
)

# A reference whose error is this many times the baseline's has blown up: anything beats it.
_BLOWN_UP = 1.5


class Assessment:
    def __init__(
        self, bootstrap: Bootstrap, candidates: Draws, trivial: Mapping[str, np.ndarray]
    ) -> None:
        self.bootstrap, self.candidates, self.metric = bootstrap, candidates, bootstrap.metric
        self.trivial = {name: bootstrap.draws([each]) for name, each in trivial.items()}
        floor = self.metric.chance(bootstrap.rows.target)
        self.trivial["baseline"] = self.trivial["baseline"].at_least(floor)
        gains = gains_over_all(candidates, list(self.trivial.values()), bootstrap.widening)
        self.gains = gains.allowing_for(bootstrap.luck)
        self.beats = self.gains.low > 0

    def choose(self, sizes: np.ndarray, pick: str = "best", best: int | None = None) -> Choice:
        return choose(self.candidates, sizes, self.beats, self.bootstrap.widening, pick, best)

    def headline(
        self, winner: int, picks: np.ndarray | None, stability: float, others: Mapping[str, Draws]
    ) -> dict[str, Any]:
        """The winner's `score`, `references` and `beats_baseline`, corrected if it was picked."""
        widening = self.bootstrap.widening
        score, references = estimate(self.candidates, winner, self.bootstrap, picks, stability), {}
        for name, draws in {**self.trivial, **others}.items():
            gains = gains_over(self.candidates, draws, widening)
            if name in TRIVIAL:
                gains = gains.allowing_for(self.bootstrap.luck)
            entry: dict[str, Any] = corrected_gain(gains, winner, score.optimism)
            if name not in TRIVIAL and self._has_blown_up(draws):
                entry |= {"low": min(entry["low"], 0.0), "blown_up": True}
                entry["verdict"] = entry["verdict"].replace("better", "unclear")
            references[name] = {"value": float(self.metric.sign * draws.plain[0]), **entry}
        return {
            "score": score.as_score(self.metric),
            "references": references,
            "beats_baseline": all(references[name]["verdict"] == "better" for name in self.trivial),
        }

    def _has_blown_up(self, reference: Draws) -> bool:
        if self.metric.judges_labels or self.metric.judges_ranks:
            return False
        merits = np.array([reference.plain[0], self.trivial["baseline"].plain[0]])
        error, baseline_error = np.sqrt(1 - merits) if self.metric.name == "r2" else -merits
        return bool(error > _BLOWN_UP * baseline_error)
