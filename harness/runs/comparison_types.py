"""What `compare` returns. These are plain dicts, so `compare --json` prints them as they are."""

from typing import Any, TypedDict


class Cost(TypedDict):
    """Against all features under the run's own models, with positive for worse."""

    value: float
    low: float
    high: float


class Gain(TypedDict):
    gain: float
    low: float
    high: float
    verdict: str


class Subset(TypedDict):
    """One candidate of one run, with its plain score."""

    path: str
    candidate: int
    n_features: int
    features: list[str]
    score: float
    cost: Cost | None


class Named(TypedDict):
    path: str
    label: str


class Ranked(Named):
    """A run with its own figures. `same` are the runs with the same subset and predictions."""

    settings: dict[str, Any]
    model_label: str
    n_features: int
    selected: list[str]
    score: float
    low: float
    high: float
    cost: Cost | None
    beats_baseline: bool
    stability: float
    seconds: float
    against_leader: Gain
    warnings: list[dict[str, Any]]
    same: list[Named]


class Agreement(TypedDict):
    feature: str
    runs: int
    share: float


class Group(TypedDict):
    """Runs that can be ranked together, the best first.

    `winner` has the leader's `path`, `label` and `selected`, and the fields of a `Headline` that
    allows for the choice among all the runs. `reason` says why the group is not the first one.
    """

    dataset: str
    target: str
    rows: int
    folds: str
    metric: str
    metric_label: str
    higher_is_better: bool
    baseline_label: str
    n_features: int
    n_candidates: int
    runs: list[Ranked]
    winner: dict[str, Any]
    smallest: Subset
    subsets: list[Subset]
    agreement: list[Agreement]
    reason: str


class Failed(TypedDict):
    path: str
    status: str
    error: str
    command: str | None
    exit_status: int | None


class Comparison(TypedDict):
    groups: list[Group]
    failed: list[Failed]
