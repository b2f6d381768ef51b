"""Which settings tell runs apart, and why some runs cannot be ranked together."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness.evidence.metrics import METRICS
from harness.runs.layout import to_json
from harness.runs.wording import folds_phrase

_NO_EFFECT = ("n_jobs", "report", "cache", "cache_gb", "cluster", "experiment")


def differing_settings(results: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """For each run: its choices that differ, and its keys that differ within the same choice."""
    settings = [dict(_flat(result["config"])) | result["choices"] for result in results]

    def family(own: Mapping[str, Any], key: str) -> tuple[str, ...]:
        parts = key.split(".")
        return key, *(own.get(".".join(parts[:end]), "") for end in range(1, len(parts)))

    values: dict[tuple[str, ...], set[str]] = {}
    keys = list(dict.fromkeys(key for own in settings for key in own if key not in _NO_EFFECT))
    for own in settings:
        for key in keys:
            values.setdefault(tuple(map(str, family(own, key))), set()).add(str(own.get(key)))
    keys.sort(key=lambda key: (key.count("."), not key.startswith("selector")))

    def is_shown(own: Mapping[str, Any], key: str) -> bool:
        """A null is a default, except where it turns off an `auto`."""
        found = values[tuple(map(str, family(own, key)))]
        return key in own and len(found) > 1 and (own[key] is not None or "auto" in found)

    return [{key: own[key] for key in keys if is_shown(own, key)} for own in settings]


def as_overrides(settings: Mapping[str, Any]) -> str:
    def written(value: Any) -> str:
        return value if isinstance(value, str) else to_json(value, None).replace(", ", ",")

    return " ".join(f"{key}={written(value)}" for key, value in settings.items())


def pairing(result: Mapping[str, Any]) -> dict[str, Any]:
    """What must be equal for two runs' predictions to be compared row by row."""
    dataset, validation = result["dataset"], result["validation"]
    if metric := METRICS.get(result["metric"]):
        variant = dataset["positive"] if metric.uses_positive else None
    else:  # Two functions can share a name.
        variant = result["references"]["baseline"]["value"]
    return {
        "target": (dataset["target"], dataset["task"]),
        "rows": validation["rows_key"],
        "folds": validation["folds_key"],
        "metric": (result["metric"], variant),
    }


def why_apart(result: Mapping[str, Any], other: Mapping[str, Any]) -> str:
    ours, theirs, dataset = pairing(result), pairing(other), result["dataset"]
    seed = result["config"].get("seed")
    reasons = {
        "target": f"another target ({dataset['target']}, {dataset['task']})",
        "rows": f"other rows ({dataset['rows']:,} of {dataset['name']})",
        "folds": f"other folds ({folds_phrase(result['validation'])}, seed {seed})",
        "metric": f"another metric ({result['metric']})",
    }
    differing = [name for name in reasons if ours[name] != theirs[name]]
    # Another target means other rows, and other rows mean other folds.
    return " and ".join(reasons[name] for name in differing if name in (differing[0], "metric"))


def _flat(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
