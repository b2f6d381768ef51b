"""For the record: how the file was read, the folds, the method, and the command."""

from typing import Any

from harness.data.notes import count, listing
from harness.report.blocks import Table
from harness.runs.wording import folds_phrase, format_number, percent, setting_text, typical_score

_MAX_DECISIONS = 50
_GROUPS = ("transforms", "selector", "model", "search", "validation")
_RESAMPLED = {"shuffled": "rows", "groups": "whole groups", "time": "blocks of time"}


def record(result: dict[str, Any]) -> dict[str, Any]:
    decisions = [note["message"] for note in result["decisions"]]
    if (more := len(decisions) - _MAX_DECISIONS) > 0:
        decisions[_MAX_DECISIONS:] = [f"And {more:,} more, in result.json."]
    choices = [f"{key}={name}" for key, name in result["choices"].items() if key in _GROUPS][::-1]
    return {
        "tables": [_reading(result["dataset"]), _folds(result)],
        "decisions": decisions,
        "method": _method(result),
        "command": result["command"],
        "choices": choices,
        "footer": [
            f"Finished {result['finished'][:16].replace('T', ' ')} UTC",
            f"search {result['seconds']:.1f} s",
            f"seed {result['config']['seed']}",
            *(f"{name} {v}" for name, v in result["versions"].items() if v[:1].isdigit()),
        ],
    }


def _reading(dataset: dict[str, Any]) -> Table:
    kinds = list(dataset["features"].values())
    facts = {
        "source": dataset["name"],
        **{key.replace("_", " "): value for key, value in dataset["reading"].items()},
        "target": f"{dataset['target']} ({dataset['task']})",
        "classes": dataset["classes"],
        "rows used": dataset["rows"],
        "rows without a target": dataset["unlabelled_rows"],
        "numeric columns": kinds.count("numeric"),
        "categorical columns": kinds.count("categorical"),
        "excluded columns": len(dataset["excluded"]),
        "groups": dataset["groups"],
        "time": dataset["time"],
        **{role: dataset[role] for role in ("weights", "exposure", "event")},
        "always kept": dataset["keep"],
        "in use today": dataset["current"],
    }
    rows = [[key, _fact(value)] for key, value in facts.items() if value]
    return Table("How the data was read", [], "lw", rows)


def _fact(value: Any) -> str:
    if isinstance(value, list):
        return listing(value, 12)
    if isinstance(value, str) and len(value) == 1 and not value.isalnum():
        return repr(value)
    return f"{value:,}" if type(value) is int else setting_text(value)


def _folds(result: dict[str, Any]) -> Table:
    validation, like = result["validation"], typical_score(result)
    folds = {str(number): fold for number, fold in enumerate(validation["by_fold"], 1)}
    if validation["holdout"]:
        scores = {
            "score": result["score"]["value"],
            "baseline": result["references"]["baseline"]["value"],
        }
        folds["holdout"] = validation["holdout"] | scores
    rows = [
        [
            name,
            *(f"{fold[key]:,}" for key in ("training_rows", "test_rows")),
            *(format_number(fold[key], like) for key in ("score", "baseline")),
        ]
        for name, fold in folds.items()
    ]
    headers = ["Fold", "Training rows", "Scored rows", result["metric_label"], "Baseline"]
    return Table("The folds", headers, "lrrrr", rows, f"{folds_phrase(validation)}.")


def _method(result: dict[str, Any]) -> list[str]:
    validation = result["validation"]
    steps = "the transforms, the tuning," if result["tuned"] else "the transforms,"
    lines = [
        f"In each fold, {steps} the selector and the model were fitted on the training rows "
        "alone, and then predicted the other rows.",
        "The intervals come from a paired bootstrap of those predictions, resampling "
        f"{_RESAMPLED[validation['scheme']]}. A subset beats the baseline only if the whole 95% "
        "interval of its gain is above zero.",
    ]
    if result["n_candidates"] > 1 and result["tolerance"] is not None:
        within = f"the smallest within {percent(result['tolerance'])} of the gain of " * (
            result["pick"] == "smallest"
        )
        lines.append(f"Of {result['n_candidates']:,} candidates, {within}the best is delivered.")
    if validation["holdout"]:
        held_out = count(validation["holdout"]["test_rows"], "held-out row")
        return [
            *lines,
            f"The subset was chosen and refitted without the {held_out}, "
            "from which its score and the verdicts come.",
        ]
    if result["n_candidates"] > 1:
        lines.append(
            "The gains over the baseline hold for all candidates at once, and each cost by itself. "
            "The verdict's score is corrected for the luck of having been picked."
        )
    return [
        *lines,
        "The columns listed come from one more fit, on all rows. The score belongs to the "
        "procedure, whose subset may differ from fold to fold.",
    ]
