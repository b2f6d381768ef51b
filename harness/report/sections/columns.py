"""What became of every column, as rows for the page's script to search and sort."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd

from harness.data.notes import listing
from harness.report.sections.importance import evidence_label
from harness.runs import layout
from harness.runs.reading import Run
from harness.runs.subsets import contenders
from harness.runs.wording import capitalised

_MAX_ROWS, _MAX_EXCLUDED, _MAX_BYTES, _MAX_NAMED = 10_000, 500, 600_000, 3
_WHY = 3  # its place in a row


def column_table(run: Run) -> dict[str, Any]:
    table, stories = run.features, _Stories(run)
    is_excluded = table["kind"] == "excluded"
    # Excluded columns come last, but are the ones that a reader searches for in vain elsewhere.
    excluded = [stories.row(row) for row in table[is_excluded].head(_MAX_EXCLUDED).itertuples()]
    features = table[~is_excluded]
    is_minor = ~(features["selected"] | features["feature"].isin(stories.clusters))
    leading = features.iloc[np.argsort(is_minor.to_numpy(), kind="stable")[:_MAX_ROWS]]
    rows = [stories.row(row) for row in leading.itertuples()]
    # Most columns of a wide table went for the same reason, which is stored once.
    is_new = ~pd.Series([row[_WHY] for row in rows]).duplicated()
    texts = (row[0] + row[_WHY] * new for row, new in zip(rows, is_new, strict=True))
    sizes = np.cumsum([len(text.encode()) + 40 for text in texts])
    rows = rows[: np.searchsorted(sizes, _MAX_BYTES)] + excluded
    reasons: dict[str, int] = {}
    for row in rows:
        row[_WHY] = reasons.setdefault(row[_WHY], len(reasons))
    notes = []
    if run.result["needed"] is not None:
        notes.append(
            "A column is needed if it, or a group of columns that can replace each other, tells "
            "something about the target that all the others do not. Of those called needed, at "
            f"most {run.result['fdr']:.0%} are expected to be wrong; the lower its q, "
            "the surer a column is. One that is not shown to be needed may still help."
        )
    else:
        notes.append("This run did not test which columns are needed; fdr=0.1 does.")
    if len(rows) < len(table):
        notes.append(
            f"This page holds {len(rows):,} of {len(table):,} columns, the leading ones first; "
            f"{layout.FEATURES} has all."
        )
    return {
        "data": {"rows": rows, "reasons": list(reasons)},
        "folds": len(run.result["validation"]["by_fold"]),
        "evidence": "evidence" if "stages" in run.details else evidence_label(run),
        "tests_need": run.result["needed"] is not None,
        "note": " ".join(notes),
    }


class _Stories:
    """Why each column of a run stayed or went."""

    def __init__(self, run: Run) -> None:
        result = run.result
        self.selected, self.bundles = (
            set(result["selected"]),
            result["dataset"]["bundles"],
        )
        self.tests_need = result["needed"] is not None
        self.clusters = {name: each for each in result["needed"] or () for name in each}
        covered = run.features[run.features["stand_in"] != ""]
        self.stands_in_for = covered.groupby("stand_in")["feature"].agg(list).to_dict()
        self.drops_any = len(self.selected) < result["n_features"]
        self.has_stand_ins = result["format"] > 1
        larger = contenders(run).query(
            f"{len(self.selected)} < n_features < {result['n_features']}"
        )
        self.joins_at = {
            name: len(names)
            for names in sorted(larger["features"], key=len, reverse=True)
            for name in names
        }

    def row(self, row: Any) -> list[Any]:
        """Name, status, whether it is needed, why, rank, evidence, number of folds."""
        if row.kind == "excluded":
            return [row.feature, "excluded", "", _sentence(row.reason), None, None, None]
        status = "always kept" if row.keep else "selected" if row.selected else "dropped"
        why = self._why_kept(row) if row.selected else self._why_dropped(row)
        if members := self.bundles.get(row.feature):
            why.insert(0, f"A bundle of {listing(members, 12)}.")
        rank = None if math.isnan(row.rank) else int(row.rank)
        evidence = float(f"{row.evidence:.4g}") if math.isfinite(row.evidence) else None
        story = " ".join(filter(None, why))
        return [row.feature, status, self._need(row), story, rank, evidence, len(row.in_folds)]

    def _need(self, row: Any) -> str:
        if not self.tests_need or row.keep:
            return ""
        if row.feature in self.clusters:
            return "yes (q < 0.001)" if row.q_value < 0.001 else f"yes (q {row.q_value:.3f})"
        return "not shown" if math.isfinite(row.q_value) else "not tested"

    def _why_kept(self, row: Any) -> list[str]:
        if others := row.replacements:
            said = f"Could be replaced by {listing(others, _MAX_NAMED)}."
        elif covered := self.stands_in_for.get(row.feature):
            said = f"It stands in for {listing(covered, _MAX_NAMED)}."
        else:
            was_sought = self.has_stand_ins and self.drops_any and not row.keep
            said = "No dropped column is close enough to replace it." * was_sought
        return [said, self._twins(row, others)]

    def _why_dropped(self, row: Any) -> list[str]:
        stand_in = row.stand_in
        reason = row.reason
        if row.displaced_by:
            went_too = row.displaced_by not in self.selected
            reason += f", with {row.displaced_by}" + ", which was later dropped too" * went_too
        if row.stage and not reason.startswith(row.stage):
            reason = f"{row.stage}: {reason}"
        joins = self.joins_at.get(row.feature)
        is_missed = row.feature in self.clusters and self.selected.isdisjoint(
            self.clusters[row.feature]
        )
        return [
            "It tells something of its own, which is part of the cost." if is_missed else "",
            f"{stand_in} stands in for it." if stand_in else "",
            _sentence(reason),
            "No selected column stands in for it." if self.has_stand_ins and not stand_in else "",
            f"It joins at {joins:,} columns." if joins else "",
            self._twins(row, [stand_in]),
        ]

    def _twins(self, row: Any, named: list[str]) -> str:
        others = [name for name in self.clusters.get(row.feature, ()) if name != row.feature]
        if set(others) <= set(named):
            return ""
        return f"It is needed as one of a group with {listing(others, _MAX_NAMED)}."


def _sentence(reason: str) -> str:
    """A stage's name, before a colon, is the user's own and keeps its case."""
    text = reason if re.match(r"\S+:", reason) else capitalised(reason)
    return text and f"{text.rstrip('.')}."
