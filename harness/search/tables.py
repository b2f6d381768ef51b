"""The two tables of a search: one row for each candidate, and one for each feature."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from harness.data.layout import Layout
from harness.evidence.picking import Choice
from harness.evidence.stability import selection_shares
from harness.needed import Needed
from harness.search.delivery import Delivery
from harness.search.families import FAMILY
from harness.search.plan import Plan
from harness.search.sweep import Candidate
from harness.search.tasks import Failure
from harness.selectors.base import CUTS


def candidates_table(
    plan: Plan,
    candidates: Sequence[Candidate],
    names: np.ndarray,
    choice: Choice,
    figures: Mapping[str, np.ndarray],
) -> pd.DataFrame:
    """`figures` and `choice` cover those that did not fail; the others have an `error`."""
    sound = [at for at, candidate in enumerate(candidates) if not candidate.error]

    def spread(values: np.ndarray) -> np.ndarray:
        column = np.full(len(candidates), False if values.dtype == bool else np.nan)
        column[sound] = values
        return column

    finals = [candidate.final for candidate in candidates]
    fixed = {f"selector.{name}": getattr(plan.selector, name, None) for name in CUTS}
    swept = [key for fit in finals for key in fit.setting if key != FAMILY]
    shown = ["selector.k", "selector.threshold", *(k for k, v in fixed.items() if v is not None)]
    table: dict[str, Any] = {"candidate": np.arange(len(candidates))}
    for key in dict.fromkeys([*shown, *swept]):
        values = [fit.setting.get(key, fixed.get(key)) for fit in finals]
        table[key.removeprefix("selector.")] = pd.Series(values, dtype=object)
    subsets: list[Any] = [[] if isinstance(fit.subset, Failure) else fit.subset for fit in finals]
    table["n_features"] = [len(subset) for subset in subsets]
    table["model"] = [plan.family_of(fit.setting) for fit in finals]
    table |= {name: spread(values) for name, values in figures.items()}
    for mark in ("best", "smallest", "picked"):
        table[mark] = spread(np.arange(len(sound)) == getattr(choice, mark))
    table["tuned"] = [candidate.tuned for candidate in candidates]
    table["error"] = [candidate.error for candidate in candidates]
    table["features"] = [names[subset].tolist() for subset in subsets]
    return pd.DataFrame(table)


def features_table(
    layout: Layout, keep: np.ndarray, winner: Candidate, delivery: Delivery, needed: Needed | None
) -> pd.DataFrame:
    """`keep` first, then the selected features by rank, then the rest."""
    selection, stand_ins, names = delivery.selection, delivery.stand_ins, layout.names
    fold_subsets = [fit.subset for fit in winner.folds]
    in_folds: list[list[int]] = [[] for _ in names]
    for fold, subset in enumerate(fold_subsets):
        for feature in subset.tolist():
            in_folds[feature].append(fold)
    cluster = np.full(len(names), -1) if needed is None else needed.cluster
    slopes = {effect.name: effect.slope for effect in delivery.effects}
    replacements = {at: names[others].tolist() for at, others in stand_ins.replacements.items()}
    table = pd.DataFrame(
        {
            "feature": names,
            "kind": np.where(layout.categorical, "categorical", "numeric"),
            "selected": selection.support,
            "keep": keep,
            "rank": pd.arrays.IntegerArray(selection.rank, selection.rank == 0),
            "evidence": selection.score,
            "p_value": selection.p_value if needed is None else needed.p_values,
            "q_value": selection.q_value if needed is None else needed.q_values,
            "cluster": pd.arrays.IntegerArray(cluster, cluster < 0),
            "effect": np.array([slopes.get(name) for name in names], dtype=float),
            "stand_in": np.append(names, "")[stand_ins.stand_in],
            "similarity": stand_ins.similarity,
            "replacements": [replacements.get(at, []) for at in range(len(names))],
            "share_of_folds": selection_shares(fold_subsets, len(names)),
            "in_folds": in_folds,
            "stage": selection.stage,
            "reason": selection.reason,
            "displaced_by": selection.displaced_by,
        }
    )
    rank = np.where(selection.rank > 0, selection.rank, np.inf)
    return table.iloc[np.lexsort((rank, ~selection.support, ~keep))].reset_index(drop=True)
