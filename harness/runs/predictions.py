"""predictions.parquet, written and read."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pyarrow import parquet

from harness.data.target import Amounts, Counts, Survival, Target
from harness.evidence.metrics import decisions
from harness.evidence.resampling import ScoredRows
from harness.search.compact import compacted, expanded

if TYPE_CHECKING:  # Reading a run need not load the selectors.
    from harness.search.findings import Findings

MAX_CLASSES_IN_FULL = 30
_KINDS = {"counts": Counts, "amounts": Amounts}


def predictions_table(findings: "Findings") -> pd.DataFrame:
    rows, target = findings.rows, findings.rows.target
    columns = {
        "row": findings.index,
        "fold": rows.fold,
        "unit": rows.unit,
        "stratum": rows.stratum,
        "actual": target.values,
        "weight": target.weights,
        "event": getattr(target, "event", None),
    }
    is_compact = target.n_classes > MAX_CLASSES_IN_FULL and not findings.needs_all_probabilities
    for name, values in findings.predictions.items():
        if not target.n_classes:
            columns[name] = values
        elif is_compact:
            columns[f"{name}:actual"], columns[f"{name}:label"] = compacted(values, target)
        else:
            shares, decided = values[:, : target.n_classes], decisions(values, target.n_classes)
            columns |= {f"{name}:{code}": each for code, each in enumerate(shares.T)}
            if (decided != shares.argmax(axis=1)).any():
                columns[f"{name}:label"] = decided
    return pd.DataFrame({k: v for k, v in columns.items() if v is not None}, copy=False)


def read_predictions(
    path: Path, result: dict[str, Any]
) -> tuple[ScoredRows, dict[str, np.ndarray]]:
    """For classes, each array has the probabilities and then the number of the decided class."""
    with parquet.ParquetFile(path) as file:
        table = file.read(use_threads=False)
    columns = {name: table[name].to_numpy() for name in table.column_names}
    target = _target(columns, result["dataset"])
    row, fold, unit, stratum = (columns.pop(name) for name in ("row", "fold", "unit", "stratum"))
    if target.n_classes:
        names = dict.fromkeys(name.partition(":")[0] for name in columns)
        columns = {name: _of_classes(columns, name, target) for name in names}
    in_time = result["validation"]["scheme"] == "time"
    return ScoredRows(row, fold, unit, stratum, target, in_time), columns


def _target(columns: dict[str, np.ndarray], dataset: dict[str, Any]) -> Target:
    values, weights = columns.pop("actual"), columns.pop("weight", None)
    if dataset["classes"] is not None:
        return Target(values, np.array(dataset["classes"]), dataset["positive"] or 0, weights)
    if "event" in columns:
        return Survival(values, weights=weights, event=columns.pop("event"))
    return _KINDS.get(dataset["kind"], Target)(values, weights=weights)


def _of_classes(columns: dict[str, np.ndarray], name: str, target: Target) -> np.ndarray:
    if f"{name}:actual" in columns:
        return expanded(columns[f"{name}:actual"], columns[f"{name}:label"], target)
    shares = np.column_stack([columns[f"{name}:{code}"] for code in range(target.n_classes)])
    return np.column_stack([shares, columns.get(f"{name}:label", shares.argmax(axis=1))])
