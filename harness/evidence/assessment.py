"""Every candidate's gain and cost, and the headline of the one that is delivered."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from harness.evidence.baselines import ALL_FEATURES, KEPT_ONLY, TRIVIAL
from harness.evidence.forecasts import FORECAST_LABELS
from harness.evidence.intervals import Intervals, differences, gains, score_margins, standard_errors
from harness.evidence.luck import lucky_gains
from harness.evidence.metrics import Metric
from harness.evidence.picking import TOLERANCE, Choice, optimism, smallest_within
from harness.evidence.resampling import Bootstrap, Draws, ScoredRows

# A reference whose error is this many times the baseline's has blown up: anything beats it.
_BLOWN_UP = 1.5


@dataclass(frozen=True)
class Estimate:
    """A figure in the metric's units, with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Cost(Estimate):
    """How much worse a subset is than all features; also as a share of their gain, if any."""

    share: float | None
    share_low: float | None
    share_high: float | None


@dataclass(frozen=True)
class Reference:
    """Another predictor's score, and the winner's gain over it with its 95% interval."""

    value: float
    gain: float
    low: float
    high: float
    verdict: str  # better, worse, unclear, or same
    blown_up: bool = False


@dataclass(frozen=True)
class Headline:
    """What is said of the delivered subset. `rival` is the strongest featureless predictor."""

    score: Estimate
    references: dict[str, Reference]
    beats_baseline: bool
    adds_to_kept: bool | None
    rival: str
    cost: Cost | None

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


class Assessment:
    """Candidates against references, under the same resamples.

    Args:
        bootstrap: The resamples.
        candidates: Their scores.
        references: The scores of the featureless predictors and, if known, of `all_features` and
            `kept_only`. Each of these two may hold several models, of which the best counts.
        lucky: For some references, which candidates' gains over it must not count.
    """

    def __init__(
        self,
        bootstrap: Bootstrap,
        candidates: Draws,
        references: Mapping[str, Draws],
        lucky: Mapping[str, np.ndarray],
    ) -> None:
        self.bootstrap, self.candidates, self.metric = bootstrap, candidates, bootstrap.metric
        self._models = dict(references)
        self.references = {
            name: each[[self.better(name)]]
            for name, each in references.items()
            if name == "baseline" or np.isfinite(each.plain).any()
        }
        floor = self.metric.chance(bootstrap.rows.target)
        self.references["baseline"] = self.references["baseline"].at_least(floor)
        self._gains = {
            name: gains(bootstrap, candidates, each)
            for name, each in self.references.items()
            if name in (*TRIVIAL, KEPT_ONLY)
        }
        for name, which in lucky.items():
            self._gains[name] = self._gains[name].reaching_zero(which)
        trivial = [name for name in self.references if name in TRIVIAL]
        self.rival = max(trivial, key=lambda name: self.references[name].plain[0])
        # A forecast that is far off in one fold is beaten by much, but with a wide interval.
        # One that scores below the rival is therefore taken to be no better than the rival.
        for name in FORECAST_LABELS.keys() & trivial:
            own, least = self._gains[name], self._gains[self.rival].low
            self._gains[name] = replace(own, low=np.maximum(own.low, least))
        self.gains = Intervals.least([self._gains[name] for name in trivial])
        self.added = self._gains.get(KEPT_ONLY)

    @classmethod
    def of(
        cls,
        metric: Metric,
        rows: ScoredRows,
        candidates: Sequence[np.ndarray],
        references: Mapping[str, np.ndarray | Sequence[np.ndarray]],
    ) -> Self:
        """From predictions, or a list with each model's. Other `references` are ignored."""
        bootstrap, known = Bootstrap(metric, rows), (*TRIVIAL, ALL_FEATURES, KEPT_ONLY)
        models = {
            name: [each] if isinstance(each, np.ndarray) else each
            for name, each in references.items()
            if name in known and len(each)
        }
        own, drawn = bootstrap.draws(candidates), {n: bootstrap.draws(m) for n, m in models.items()}
        return cls(bootstrap, own, drawn, lucky_gains(bootstrap, own, drawn, candidates, models))

    def better(self, name: str) -> int:
        """Which of a reference's models scores best."""
        return int(np.nan_to_num(self._models[name].plain, nan=-np.inf).argmax())

    @property
    def has_signal(self) -> np.ndarray:
        """Whether each candidate beats the kept columns or, without any, the baseline."""
        return (self.added or self.gains).low > 0

    @cached_property
    def costs(self) -> Intervals | None:
        if ALL_FEATURES not in self.references:
            return None
        return -differences(self.bootstrap, self.candidates, self.references[ALL_FEATURES])

    def columns(self) -> dict[str, np.ndarray]:
        """The figures of each candidate. The band is the gain's interval, drawn from the rival."""
        sign, gain = self.metric.sign, self.gains
        band = sign * (self.references[self.rival].plain + np.array([gain.low, gain.high]))
        band = np.clip(np.sort(band, axis=0), *self.metric.bounds)
        cost = self.costs or Intervals(*np.full((3, len(gain.value)), np.nan))
        table = {"score": sign * self.candidates.plain}
        table |= {"gain": gain.value, "low": gain.low, "high": gain.high}
        table |= {"beats_baseline": gain.low > 0, "band_low": band[0], "band_high": band[1]}
        table |= {"cost": cost.value, "cost_low": cost.low, "cost_high": cost.high}
        if added := self.added:
            table |= {"added": added.value, "added_low": added.low, "added_high": added.high}
            table["adds_to_kept"] = added.low > 0
        return table

    def choose(self, sizes: np.ndarray, pick: str, tolerance: float = TOLERANCE) -> Choice:
        """The best candidate, the smallest within the tolerance of it, and the `pick` of them."""
        scores, floor = (np.vstack([d.plain, d.inside]) for d in (self.candidates, self._floor))
        best = smallest_within(scores, floor, sizes, 0.0)
        if self.added and not self.has_signal.any() and self._adds_too_little(best):
            smallest = smallest_within(scores, -np.inf, sizes, 1.0)
        else:
            smallest = smallest_within(scores, floor, sizes, tolerance)
        picked = best if pick == "best" else smallest
        return Choice(int(best[0]), int(smallest[0]), int(picked[0]), picked[1:])

    def headline(
        self,
        winner: int,
        picks: np.ndarray | None,
        others: Mapping[str, Draws],
        same: Collection[str],
        all_stay: bool,
    ) -> Headline:
        """With each resample's own `picks`, the winner's figures are corrected for the picking.

        `same` names the references that are the winner itself.
        """
        excess = 0.0 if picks is None else optimism(self.candidates, winner, picks)
        references = {
            name: self._against(name, draws, winner, excess, corrected=picks is not None)
            for name, draws in {**self.references, **others}.items()
        }
        for name in references.keys() & same:
            references[name] = Reference(references[name].value, 0.0, 0.0, 0.0, "same")
        own = self.candidates[[winner]]
        below, above = score_margins(self.bootstrap, own, self.references.get(ALL_FEATURES))
        # The correction is itself an estimate, so the interval reaches up from the plain score.
        signed = own.plain + np.array([-excess, -excess - below, above])
        value, *ends = np.clip(self.metric.sign * signed, *self.metric.bounds).tolist()
        everything = references.get(ALL_FEATURES)
        return Headline(
            Estimate(value, min(ends), max(ends)),
            references,
            bool(self.gains.low[winner] > 0),
            bool(self.added.low[winner] > 0) if self.added else None,
            self.rival,
            self._cost(everything) if everything and not all_stay else None,
        )

    @property
    def _floor(self) -> Draws:
        """What a gain is measured from, where a share of it is taken."""
        return self.references.get(KEPT_ONLY, self.references["baseline"])

    def _adds_too_little(self, best: np.ndarray) -> bool:
        """The one-standard-error rule: a share of a gain that is mere noise would add noise."""
        gain = self.candidates[best[:1]] - self._floor
        estimate = gain.plain[0] - optimism(self.candidates, best[0], best[1:])
        return bool(estimate <= standard_errors(self.bootstrap, gain)[0])

    def _against(
        self, name: str, reference: Draws, winner: int, excess: float, corrected: bool
    ) -> Reference:
        value = float(self.metric.sign * reference.plain[0])
        if corrected and (models := self._models.get(name)):
            leaders = np.nan_to_num(models.inside, nan=-np.inf).argmax(axis=1)
            excess -= optimism(models, self.better(name), leaders)
        if is_joint := name in self._gains:
            # An interval that holds for all candidates at once allows for the picking already.
            gain, low, high = (float(each[winner]) for each in vars(self._gains[name]).values())
            gain = float(np.clip(gain - excess, low, high))
        else:
            found = differences(self.bootstrap, self.candidates[[winner]], reference, excess)
            gain, low, high = (float(each[0]) for each in vars(found).values())
        baseline = float(self.metric.sign * self.references["baseline"].plain[0])
        errors = self.metric.error(value), self.metric.error(baseline)
        blown_up = name not in TRIVIAL and errors[0] > _BLOWN_UP * errors[1]
        if blown_up and not is_joint:
            low = min(low, 0.0)
        return Reference(value, gain, low, high, verdict(low, high), blown_up)

    def _cost(self, everything: Reference) -> Cost:
        value, low, high = 0.0 - everything.gain, 0.0 - everything.high, 0.0 - everything.low
        gain = float((self.references[ALL_FEATURES] - self._floor).plain[0])
        if gain > 0:
            return Cost(value, low, high, value / gain, low / gain, high / gain)
        return Cost(value, low, high, None, None, None)


def verdict(low: float, high: float) -> str:
    return "better" if low > 0 else "worse" if high < 0 else "unclear"
