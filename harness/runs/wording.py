"""The names, numbers and phrases that the terminal and the pages share."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from harness.data.notes import count
from harness.evidence.forecasts import FORECAST_LABELS
from harness.runs.comparison_types import Ranked

Result = Mapping[str, Any]

# Every other reference predicts without any column.
_WITH_COLUMNS = ("all_features", "random", "kept_only", "current")
# For each metric: what predictions with a score do, and what the score means.
_METRICS = {
    "mae": ("miss by {} on average", "the average size of a miss, in the target's units"),
    "rmse": (
        "typically miss by {}",
        "the size of a typical miss, in the target's units, with large misses counting more",
    ),
    "r2": ("", "the share of the target's variation that is explained: 1 is all, 0 is none"),
    "roc_auc": (
        "",
        "the chance that a row of a class is ranked above a row outside it: "
        "0.5 is a coin toss, 1 is perfect",
    ),
    "average_precision": (
        "",
        "how many of the top-ranked rows truly belong to the class, averaged over cut-offs: "
        "1 is perfect",
    ),
    "accuracy": ("", "the share of rows that are given the right class"),
    "balanced_accuracy": (
        "",
        "the share of each class that is recognised, averaged over the classes: 1 is perfect",
    ),
    "f1": ("", "a balance of missed cases and false alarms: 1 is perfect"),
    "log_loss": ("", "a penalty for giving the true class a low probability: 0 is perfect"),
    "brier": ("", "the average squared error of the predicted probabilities: 0 is perfect"),
    "poisson": ("", "how far the counts lie from those predicted: 0 is perfect"),
    "tweedie": ("", "how far the amounts lie from those predicted: 0 is perfect"),
    "c_index": (
        "",
        "the chance that, of two rows, the one with the earlier event is given the higher risk: "
        "0.5 is a coin toss, 1 is perfect",
    ),
}


def format_number(value: float | None, like: float | None, signed: bool = False) -> str:
    """`value` with the decimals that show `like`, a typical score, to about four digits."""
    if value is None or not math.isfinite(value):
        return "-"
    sign, size = "+" if signed else "", math.floor(math.log10(abs(like or 1.0)))
    if abs(value) < 1e-9 * abs(like or 1.0):
        return "0"
    if size < -5 or abs(value) >= max(1e9, 1e3 * abs(like or 1.0)):
        return f"{value:{sign}.3g}"
    decimals = max(0, (3 if size >= 0 else 2) - size)
    # An end of an interval that is shown as zero would seem to contradict its verdict.
    if not round(value, decimals):
        decimals = -math.floor(math.log10(abs(value)))
    return f"{value:{sign},.{decimals}f}"


def short_number(value: float | None, signed: bool = False) -> str:
    """About three digits, for a number that has no score to be measured against."""
    if value is None or math.isnan(value):
        return ""
    sign = "+" if signed and value else ""
    return f"{value:{sign},.0f}" if 1e3 <= round(abs(value)) < 1e9 else f"{value:{sign}.3g}"


def percent(share: float) -> str:
    return f"{share:,.0%}" if abs(share) >= 0.0095 or not share else f"{100 * share:.1g}%"


def interval(entry: Mapping[Any, Any], like: float, signed: bool = True) -> str:
    low, high = (format_number(entry[end], like, signed) for end in ("low", "high"))
    return f"[{low}, {high}]"


def typical_score(result: Result) -> float:
    """The number whose digits set those of every score of the run."""
    baseline = result["references"]["baseline"]["value"]
    # A baseline's R² is next to 0, which says nothing of the scale.
    return max(abs(baseline or 0), 0.5 * (result["metric"] == "r2"))


def score_text(result: Result, value: float | None, signed: bool = False) -> str:
    return format_number(value, typical_score(result), signed)


def score_phrase(result: Result, value: float) -> str:
    """What predictions with that score do, as in "they miss by 3 on average (MAE)"."""
    score, label = score_text(result, value), result["metric_label"]
    plain = _METRICS.get(result["metric"], ("", ""))[0]
    return f"{plain.format(score)} ({label})" if plain else f"score {score} ({label})"


def direction(result: Result) -> str:
    return "higher is better" if result["higher_is_better"] else "lower is better"


def metric_meaning(result: Result) -> str:
    label = result["metric_label"]
    if result["metric"] not in _METRICS:
        return f"For {label}, {direction(result)}."
    return f"{capitalised(label)} is {_METRICS[result['metric']][1]}."


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def featureless(result: Result) -> list[str]:
    """The references that predict without any column, the baseline first."""
    return [name for name in result["references"] if name not in _WITH_COLUMNS]


def unbeaten(result: Result) -> str:
    """The predictor without columns that the subset is not shown to beat, or else the baseline."""
    names = ["baseline", result["rival"], *featureless(result)]
    return next((n for n in names if result["references"][n]["verdict"] != "better"), "baseline")


def rivals(result: Result) -> dict[str, Any]:
    """The references worth showing: not the subset itself, nor the weaker featureless ones."""
    size = len(result["selected"])
    hidden = set(featureless(result)) - {"baseline", result["rival"], unbeaten(result)}
    if size == result["n_features"]:
        hidden |= {"all_features", "random"}
    if size == len(result["dataset"]["keep"]):
        hidden |= {"kept_only", "random"}
    references = result["references"].items()
    return {
        name: own for name, own in references if name not in hidden and own["verdict"] != "same"
    }


def reference_score(result: Result, name: str) -> str:
    """Some had the choice of a model. Their gain allows for its luck, so their score must too."""
    entry, sign = result["references"][name], 1 if result["higher_is_better"] else -1
    if name in ("all_features", "kept_only"):
        return score_text(result, result["score"]["value"] - sign * entry["gain"])
    return score_text(result, entry["value"])


def needed_names(result: Result) -> set[str]:
    return {name for cluster in result["needed"] or () for name in cluster}


def directions(result: Result, details: Mapping[str, Any]) -> dict[str, str]:
    """`+` or `-`, for each selected column that moves the prediction one way only."""
    # Among several classes a column raises one and lowers another, which no sign can say.
    effects = details["effects"] if len(result["dataset"]["classes"] or ()) <= 2 else ()
    return {each["name"]: each["direction"] for each in effects if each["direction"] in ("+", "-")}


def reference_label(result: Result, name: str) -> str:
    kept = len(result["dataset"]["keep"])
    size = f"{kept} + {len(result['selected']) - kept}" if kept else f"{len(result['selected']):,}"
    labels = {
        "selected": f"selected ({size})",
        "baseline": result["baseline_label"],
        "mean": "mean baseline",
        "constant": "best constant",
        "all_features": f"all {count(result['n_features'], 'column')}",
        "random": f"random {size}",
        "kept_only": f"kept only ({kept})",
        "current": "in use today",
    }
    if result["format"] == 1:
        labels["drift"] = "last value plus drift"
    if result["dataset"]["classes"] is not None:
        labels["recent"] = "recent classes"
    return (FORECAST_LABELS | labels)[name]


def folds_phrase(validation: Mapping[str, Any]) -> str:
    kinds = {
        "shuffled": "shuffled folds",
        "groups": "folds of whole groups",
        "time": "folds forward in time",
    }
    phrase = f"{validation['folds']} {kinds[validation['scheme']]}"
    if validation["repeats"] > 1:
        phrase += f" x {validation['repeats']}"
    if entity := validation["entity"]:
        phrase += f", for each {entity}"
    if validation["holdout"]:
        rows = "rows of the test file" if validation["test_path"] else "held-out rows"
        phrase += f", then {validation['holdout']['test_rows']:,} {rows}"
    return phrase


def about(dataset: str, target: str, rows: int) -> list[str]:
    return [dataset, *[f"target {target}"] * (target != "target"), count(rows, "row")]


def heading(result: Result) -> list[str]:
    """What was predicted, on which rows, and by what."""
    dataset = result["dataset"]
    parts = about(dataset["name"], dataset["target"], dataset["rows"])
    if dataset["positive"] is not None:
        parts.insert(-1, f"positive class {dataset['classes'][dataset['positive']]}")
    roles = {"event": "event", "exposure": "per unit of", "weights": "weighted by"}
    parts += [f"{words} {dataset[role]}" for role, words in roles.items() if dataset[role]]
    return [*parts, folds_phrase(result["validation"])]


def weaker_note(result: Result) -> str:
    weaker = [name for name in featureless(result) if name not in rivals(result)]
    if len(weaker) < 2:
        return ""
    return f"The run's result.json has {len(weaker)} weaker predictors without columns."


def method_sentence(result: Result) -> str:
    selector = result["selector_label"] or result["choices"].get("selector")
    model = result["model_label"] or result["choices"].get("model")
    return f"Selector: {selector}. Model: {model}."


def setting_text(value: Any) -> str:
    if isinstance(value, list | dict):
        return str(value)
    if pd.isna(value):
        return "none"
    if isinstance(value, float):
        return f"{value:.4g}" if value % 1 else f"{value:.0f}"
    return str(value)


def key_label(key: str) -> str:
    return key.removeprefix("selector.").removeprefix("stages.").removeprefix("model.")


def short_labels(runs: list[Ranked]) -> tuple[list[str], list[str]]:
    """The keys that every compared run shows, and the runs' labels without those keys."""
    shared = [key for key in runs[0]["settings"] if all(key in run["settings"] for run in runs)]
    labels = [f" {run['label']}" for run in runs]
    for key in shared:
        labels = [label.replace(f" {key}=", " ") for label in labels]
    return shared, [label.strip() for label in labels]
