"""The files of a run folder, and how text and JSON are written to them."""

import json
import math
from pathlib import Path
from typing import Any

from harness.data.replacing import replacing

FORMAT = 2
RESULT = "result.json"
CONFIG = "config.yaml"
CANDIDATES = "candidates.csv"
FEATURES = "features.csv"
PREDICTIONS = "predictions.parquet"
DETAILS = "details.json"
TRIALS = "trials.csv"
STUDY = "optuna.journal"
PIPELINE = "pipeline.joblib"
REPORT = "report.html"
PREVIOUS = ".previous"  # the earlier run, while a rerun takes its place
FILES = (
    RESULT,
    CONFIG,
    CANDIDATES,
    FEATURES,
    PREDICTIONS,
    DETAILS,
    TRIALS,
    STUDY,
    PIPELINE,
    REPORT,
)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", errors="replace")


def to_json(value: Any, indent: int | None = 2) -> str:
    """Strict JSON: NaN and infinity become null."""
    return json.dumps(_plain(value), indent=indent, ensure_ascii=False, allow_nan=False)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
