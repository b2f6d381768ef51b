"""What a run folder says of the table and of how the run was asked for. No cell is kept."""

from dataclasses import dataclass
from datetime import UTC, datetime
from textwrap import shorten
from typing import Any, Self

import numpy as np

from harness.data.dataset import Dataset
from harness.data.notes import Note
from harness.fingerprint import library_versions
from harness.runs.layout import to_json
from harness.search.findings import Findings

_NO_BEARING = ("n_jobs", "cluster", "cache")


@dataclass(frozen=True)
class Provenance:
    """How the run was asked for."""

    command: str
    choices: dict[str, str]
    config: dict[str, Any]
    config_text: str

    @classmethod
    def of_estimator(cls, search: Any) -> Self:
        """Of a search that was built in Python, which no command repeats."""
        given = {k: v for k, v in search.get_params(deep=False).items() if k not in _NO_BEARING}
        plain = (str, int, float, type(None))
        config: dict[str, Any] = {
            key: v if isinstance(v, plain) else shorten(repr(v), 300) for key, v in given.items()
        }
        config |= {"dataset": {}, "seed": config.pop("random_state"), "report": True}
        choices = {part: "own" for part in ("selector", "model") if given[part] is not None}
        return cls("", choices, config, to_json(config) + "\n")

    def fields(self) -> dict[str, Any]:
        return {
            "command": self.command,
            "choices": self.choices,
            "config": self.config,
            "versions": library_versions(),
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        }


@dataclass(frozen=True)
class Source:
    """The table that a search read. `described` is the field `dataset` of result.json."""

    described: dict[str, Any]
    decisions: list[Note]
    warnings: list[Note]
    seconds: float

    @classmethod
    def of(cls, dataset: Dataset, findings: Findings, seconds: float) -> Self:
        target, features = findings.rows.target, findings.pipeline["features"]
        kinds = np.where(features.inputs, "categorical", "numeric").tolist()
        roles = {
            name: None if (column := getattr(dataset, name)) is None else column.name
            for name in ("groups", "time", "weights", "exposure", "event")
        }
        spellings = {name: [h] for name, h in dataset.spellings.items() if h != name} | {
            feature: list(dict.fromkeys(dataset.spellings.get(name, name) for name in columns))
            for feature, columns in findings.reads.items()
        }
        described = {
            "name": dataset.name,
            "target": dataset.y.name,
            "task": target.task,
            "kind": target.kind,
            "classes": target.classes,
            "positive": target.positive if target.n_classes == 2 else None,
            "rows": findings.n_rows,
            "unlabelled_rows": len(dataset.unlabelled),
            "features": dict(zip(features.inputs.index.tolist(), kinds, strict=True)),
            "keep": findings.features["feature"][findings.features["keep"]].tolist(),
            "current": dataset.current,
            "bundles": dataset.bundles,
            "spellings": spellings,
            "excluded": dataset.excluded,
            **roles,
            "hash": findings.data_key,
            "reading": dataset.reading,
            "schema": dataset.schema.only(features.needs_).to_dict(),
            "outcome": dataset.outcome.to_dict() if dataset.outcome.columns else None,
        }
        return cls(described, dataset.decisions, dataset.warnings, seconds)
