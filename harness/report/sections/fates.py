"""What became of every column, as rows for the page's script to search and sort."""

import math
from typing import Any

import numpy as np

from harness.report.sections.importance import evidence_label
from harness.runs import layout
from harness.runs.reading import Run

_MAX_ROWS, _MAX_EXCLUDED, _MAX_BYTES = 20_000, 500, 1_000_000


def fates(run: Run) -> dict[str, Any]:
    table = run.features
    is_excluded = table["kind"] == "excluded"
    # Excluded columns come last, but are the ones that a reader searches for in vain elsewhere.
    excluded = [_row(row) for row in table[is_excluded].head(_MAX_EXCLUDED).itertuples()]
    rows = [_row(row) for row in table[~is_excluded].head(_MAX_ROWS).itertuples()]
    sizes = np.cumsum([len(f"{row[0]}{row[-1]}".encode()) + 40 for row in rows])
    rows = rows[: np.searchsorted(sizes, _MAX_BYTES)] + excluded
    note = ""
    if len(rows) < len(table):
        note = f"This page holds {len(rows):,} of {len(table):,} columns, the leading ones first; "
        note += f"{layout.FEATURES} has all."
    return {
        "rows": rows,
        "folds": len(run.result["validation"]["by_fold"]),
        "evidence": "evidence" if "stages" in run.details else evidence_label(run),
        "note": note,
    }


def _row(row: Any) -> list[Any]:
    """Name, fate, rank, evidence, number of folds, reason."""
    fate = "always kept" if row.keep else "selected" if row.selected else "dropped"
    reason = row.reason
    if row.displaced_by:
        reason += f", with {row.displaced_by}"
    if row.stage and not reason.startswith(f"{row.stage}:"):
        reason = f"{row.stage}: {reason}"
    if row.kind == "excluded":
        return [row.feature, "excluded", None, None, None, reason]
    rank = None if math.isnan(row.rank) else int(row.rank)
    evidence = float(f"{row.evidence:.4g}") if math.isfinite(row.evidence) else None
    return [row.feature, fate, rank, evidence, len(row.in_folds), reason]
