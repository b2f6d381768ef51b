"""A run's verdict in plain words, and the names and figures that every display shares."""

import math
from typing import Any

import pandas as pd

from harness.data.notes import count, listing
from harness.evidence.baselines import TRIVIAL


def verdict_sentence(result: dict[str, Any], smallest: dict[str, Any], any_beats: bool) -> str:
    """`smallest` is the smallest candidate tied with the best."""
    references, size, total = result["references"], len(result["selected"]), result["n_features"]
    baseline = result["baseline_label"]
    if not result["beats_baseline"]:
        unbeaten = [n for n in TRIVIAL if n in references and references[n]["verdict"] != "better"]
        subject = "The selected subset is not" if any_beats else "No subset is"
        if "baseline" in unbeaten:
            return f"{subject} shown to beat the {baseline}."
        rival = reference_label(result, unbeaten[0])
        return (
            f"{subject} shown to beat both the {baseline} and the {rival}, which needs no features."
        )
    s = "s" if size == 1 else ""
    sentence = f"{count(size, 'feature')} beat{s} the {baseline}"
    everything = references.get("all_features")
    if size == total and size > 1:
        sentence = f"All {sentence}"
    elif everything and size < total and not everything.get("blown_up"):
        does = "does" if size == 1 else "do"
        sentence += {
            "better": f", and {does} better than all {total:,}",
            "unclear": f", and cannot be told apart from all {total:,}",
            "worse": f", but {does} worse than all {total:,}",
        }[everything["verdict"]]
    sentence += "."
    if smallest["n_features"] < size:
        score = figure(smallest["score"], references["baseline"]["value"])
        fewer = f"{smallest['n_features']:,} ({result['metric_label']} {score})"
        sentence += f" As few as {fewer} cannot be shown to do worse."
    elif size == total and result["n_candidates"] > 1:
        sentence += " No smaller subset that was tried does as well."
    return sentence


def leak_sentence(warnings: list[dict[str, Any]], used: list[str]) -> str:
    leaks = [name for note in warnings if note["kind"] == "leak" for name in note["columns"]]
    resting = [name for name in dict.fromkeys(leaks) if name in used]
    if not resting:
        return ""
    return f" This verdict rests on {listing(resting)}, which may give the target away (a leak)."


def reference_label(result: dict[str, Any], name: str) -> str:
    kept = len(result["dataset"]["keep"])
    size = f"{kept} + {len(result['selected']) - kept}" if kept else str(len(result["selected"]))
    return {
        "selected": f"selected ({size})",
        "baseline": result["baseline_label"],
        "mean": "mean baseline",
        "drift": "last value + drift",
        "recent": "recent classes",
        "all_features": "all features",
        "random": f"random {size}",
        "kept_only": f"kept only ({kept})",
    }[name]


def folds_phrase(validation: dict[str, Any]) -> str:
    kinds = {
        "shuffled": "shuffled folds",
        "groups": "folds of whole groups",
        "time": "folds forward in time",
    }
    phrase = f"{validation['folds']} {kinds[validation['scheme']]}"
    if validation["repeats"] > 1:
        phrase += f" x {validation['repeats']}"
    if validation["holdout"]:
        phrase += f", then {validation['holdout']['test_rows']:,} held-out rows"
    return phrase


def heading(result: dict[str, Any]) -> list[str]:
    dataset = result["dataset"]
    kept = f" ({len(dataset['keep'])} always kept)" if dataset["keep"] else ""
    return [
        *about(dataset["name"], dataset["target"], dataset["rows"]),
        count(result["n_features"], "feature") + kept,
        folds_phrase(result["validation"]),
        result["metric_label"],
    ]


def figure(value: float | None, like: float | None, signed: bool = False) -> str:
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
    return f"{value:{sign},.{decimals}f}" if round(value, decimals) else f"{value:{sign}.1g}"


def interval(entry: dict[str, Any], like: float, signed: bool = True) -> str:
    return f"[{figure(entry['low'], like, signed)}, {figure(entry['high'], like, signed)}]"


def winner_sentence(group: dict[str, Any]) -> str:
    """The verdict of a group of compared runs."""
    winner, runs = group["winner"], len(group["runs"])
    baseline = winner["references"]["baseline"]["value"]
    score = f"{group['metric_label']} {figure(winner['score']['value'], baseline)}"
    scores = f"{score} {interval(winner['score'], baseline, signed=False)}"
    verb = "beats" if winner["beats_baseline"] else "is not shown to beat"
    rival = f"the {group['baseline_label']} ({figure(baseline, baseline)})"
    if not winner["beats_baseline"] and winner["references"]["baseline"]["verdict"] == "better":
        rival = "every predictor that needs no features"
    allowing = f", allowing for the choice among {runs} runs" if runs > 1 else ""
    size = count(len(winner["selected"]), "feature")
    leak = leak_sentence(group["runs"][0]["warnings"], winner["selected"])
    return f"{winner['label']}, with {size}, {verb} {rival}: {scores}{allowing}.{leak}"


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


def short_labels(runs: list[dict[str, Any]]) -> tuple[list[str], list[str]]:
    """The keys that every compared run shows, and the runs' labels without those keys."""
    shared = [key for key in runs[0]["settings"] if all(key in run["settings"] for run in runs)]
    labels = [f" {run['label']}" for run in runs]
    for key in shared:
        labels = [label.replace(f" {key}=", " ") for label in labels]
    return shared, [label.strip() for label in labels]


def about(dataset: str, target: str, rows: int) -> list[str]:
    return [dataset, *[f"target {target}"] * (target != "target"), count(rows, "row")]
