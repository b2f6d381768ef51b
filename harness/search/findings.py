"""All that a search found, and the tables that set it out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from harness.data.notes import Note
from harness.data.prepare import Layout
from harness.evidence.resampling import ScoredRows
from harness.evidence.stability import selection_shares
from harness.evidence.verdicts import Choice
from harness.search.judgement import Judgement
from harness.search.sweep import Candidate
from harness.search.tasks import Failure
from harness.selectors.selection import Selection


@dataclass(frozen=True)
class Findings:
    summary: dict[str, Any]  # JSON values: the score, the references, the folds and so on
    candidates: pd.DataFrame
    features: pd.DataFrame
    rows: ScoredRows
    predictions: dict[str, np.ndarray]  # of the trivial predictors, and of `candidate_<n>`
    details: dict[str, Any]
    warnings: list[Note]
    pipeline: Pipeline
    data_key: str
    trials: pd.DataFrame | None
    study: Any

    def note_library_warnings(self, messages: Sequence[str]) -> None:
        firsts = dict.fromkeys(message.strip().partition("\n")[0] for message in messages)
        self.warnings.extend(Note("library", message) for message in list(firsts)[:3])


def candidates_table(
    candidates: Sequence[Candidate],
    swept: Sequence[str],
    names: np.ndarray,
    choice: Choice,
    judged: Judgement,
    chosen_by: Judgement,
) -> pd.DataFrame:
    """One row for each candidate. Those that failed have an `error` and no score."""
    sound = [at for at, candidate in enumerate(candidates) if not candidate.error]
    sign, assessment = judged.metric.sign, judged.assessment

    def spread(values: Any, empty: Any = np.nan) -> np.ndarray:
        column = np.full(len(candidates), empty)
        column[sound] = values
        return column

    table: dict[str, Any] = {"candidate": np.arange(len(candidates))}
    for key in dict.fromkeys(["selector.k", "selector.threshold", *swept]):
        values = [candidate.settings[-1].get(key) for candidate in candidates]
        table[key.removeprefix("selector.")] = pd.Series(values, dtype=object)
    finals: list[Any] = [
        [] if isinstance(c.subsets[-1], Failure) else c.subsets[-1] for c in candidates
    ]
    table |= {"n_features": [len(each) for each in finals]}
    table["score"] = spread(sign * assessment.candidates.plain)
    table["gain"], table["low"], table["high"] = map(spread, vars(assessment.gains).values())
    table["beats_baseline"] = spread(assessment.beats, False)
    if judged is not chosen_by:
        table["cv_score"] = spread(sign * chosen_by.assessment.candidates.plain)
    for mark in ("best", "smallest", "picked"):
        table[mark] = spread(np.arange(len(sound)) == getattr(choice, mark), False)
    table["tied_with_best"] = spread(choice.tied, False)
    table["tuned"] = [candidate.tuned for candidate in candidates]
    table["error"] = [candidate.error for candidate in candidates]
    table["features"] = [names[each].tolist() for each in finals]
    return pd.DataFrame(table)


def features_table(
    layout: Layout, keep: np.ndarray, selection: Selection, fold_subsets: Sequence[np.ndarray]
) -> pd.DataFrame:
    """`keep` first, then the selected features by rank, then the rest."""
    in_folds: list[list[int]] = [[] for _ in range(len(layout))]
    for fold, subset in enumerate(fold_subsets):
        for feature in subset.tolist():
            in_folds[feature].append(fold)
    table = pd.DataFrame(
        {
            "feature": layout.names,
            "kind": np.where(layout.categorical, "categorical", "numeric"),
            "selected": selection.support,
            "keep": keep,
            "rank": pd.arrays.IntegerArray(selection.rank, selection.rank == 0),
            "evidence": selection.score,
            "share_of_folds": selection_shares(fold_subsets, len(layout)),
            "in_folds": in_folds,
            "stage": selection.stage,
            "reason": selection.reason,
            "displaced_by": selection.displaced_by,
        }
    )
    rank = np.where(selection.rank > 0, selection.rank, np.inf)
    return table.iloc[np.lexsort((rank, ~selection.support, ~keep))].reset_index(drop=True)
