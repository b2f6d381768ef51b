"""All that a search found."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from harness.data.notes import Note
from harness.data.selected import SelectedFeatures
from harness.evidence.assessment import Headline
from harness.evidence.resampling import ScoredRows
from harness.selectors.base import Setting

if TYPE_CHECKING:
    import optuna


@dataclass(frozen=True)
class Validation:
    scheme: str
    folds: int
    repeats: int
    holdout: dict[str, int] | None  # training_rows and test_rows
    by_fold: list[dict[str, float]]
    training_median: float | None
    rows_key: str  # runs with the same two keys can be compared
    folds_key: str


@dataclass(frozen=True)
class Summary:
    """The fields of result.json that come from the search; docs/runs.md says what each means."""

    metric: str
    metric_label: str
    higher_is_better: bool
    baseline_label: str
    selected: list[str]
    headline: Headline
    stability: float
    model: str
    model_label: str
    selector_label: str
    needed: list[list[str]] | None
    needed_note: str
    fdr: float | None
    pick: str
    tolerance: float
    max_features: int | None
    candidate: int
    setting: Setting
    tuned: Setting
    n_candidates: int
    n_features: int
    evidence: str
    scores: dict[str, float]
    fit: dict[str, float]
    validation: Validation

    def as_dict(self) -> dict[str, Any]:
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        del own["headline"]
        return self.headline.as_dict() | own | {"validation": asdict(self.validation)}


@dataclass(frozen=True)
class Findings:
    summary: Summary
    candidates: pd.DataFrame
    features: pd.DataFrame
    rows: ScoredRows
    predictions: dict[str, np.ndarray]  # of each reference, and of `candidate_<n>`
    details: dict[str, Any]
    warnings: list[Note]
    pipeline: Pipeline
    encoder: SelectedFeatures  # the selected features imputed, scaled and encoded
    reads: Mapping[str, Sequence[str]]  # the columns behind each bundle or derived feature
    n_rows: int  # that count, without those of a test file
    index: np.ndarray  # each scored row's place in its file
    data_key: str
    needs_all_probabilities: bool  # False if the true class's and the decision give the score
    trials: pd.DataFrame | None
    study: "optuna.Study | None"

    def note_library_warnings(self, messages: Sequence[str]) -> None:
        firsts = dict.fromkeys(message.strip().partition("\n")[0] for message in messages)
        self.warnings.extend(Note("library", message) for message in list(firsts)[:3])
