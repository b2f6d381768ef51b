"""The answer of a run, or of a comparison, in words that need no statistics."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from harness.data.notes import count, listing
from harness.evidence.forecasts import FORECAST_LABELS
from harness.runs.wording import (
    Result,
    needed_names,
    percent,
    reference_label,
    reference_score,
    score_phrase,
    score_text,
    unbeaten,
)


def verdict_sentence(result: Result, candidates: pd.DataFrame) -> str:
    """`result` and `candidates` are those of a run folder."""
    return " ".join(verdict_parts(result, candidates))


def verdict_parts(result: Result, candidates: pd.DataFrame) -> list[str]:
    """The verdict's sentences. The first is the answer itself, and bad news comes first."""
    if not result["beats_baseline"]:
        parts = _no_win(result, candidates["n_features"][candidates["beats_baseline"]].tolist())
    elif nothing_adds(result):
        parts = _nothing_adds(result)
    elif random_does_better(result):
        parts = _random_does_better(result)
    else:
        parts = _win(result, candidates)
    used = [*result["selected"], *result["dataset"]["schema"]["columns"]]
    parts += [_against_current(result), leak_sentence(result["warnings"], used)]
    return [part for part in parts if part]


def is_recommended(result: Result) -> bool:
    """Whether the verdict tells the reader to use the selected columns."""
    return result["beats_baseline"] and not nothing_adds(result) and not random_does_better(result)


def nothing_adds(result: Result) -> bool:
    kept, alone = len(result["dataset"]["keep"]), result["references"].get("kept_only")
    if not 0 < kept < result["n_features"]:
        return False
    return len(result["selected"]) == kept or bool(alone and alone["verdict"] != "better")


def random_does_better(result: Result) -> bool:
    return result["references"].get("random", {}).get("verdict") == "worse"


def leak_sentence(warnings: list[dict[str, Any]], used: list[str]) -> str:
    leaks = [name for note in warnings if note["kind"] == "leak" for name in note["columns"]]
    resting = [name for name in dict.fromkeys(leaks) if name in used]
    if not resting:
        return ""
    return f"This verdict rests on {listing(resting)}, which may give the target away (a leak)."


def _win(result: Result, candidates: pd.DataFrame) -> list[str]:
    size, total, kept = len(result["selected"]), result["n_features"], result["dataset"]["keep"]
    alone = result["references"].get("kept_only")
    if size == total:
        lead = "Keep the only column" if total == 1 else f"Keep all {total:,} columns"
        was_tried = (candidates["n_features"][candidates["score"].notna()] < total).any()
        lead += ": nothing could be dropped." if was_tried else "."
    elif kept:
        lead = f"Add {count(size - len(kept), 'column')} to the {len(kept):,} that you keep."
    else:
        lead = f"Keep {size:,} of {total:,} columns."
    scores = _scores(result, "Its" if size == 1 else "Their")
    if alone:
        scores = _scores(result, "Their", "kept_only", "the kept columns alone")
        scores += f": a gain of {_estimate(result, alone['gain'], alone['low'], alone['high'])}"
    cost = [_cost(result), _ceiling(result, candidates)]
    return [lead, f"{scores}.", *cost, _needed(result), _forecast(result)]


def _forecast(result: Result) -> str:
    """In time, much of a gain over the baseline can be had from the target's own past."""
    if result["rival"] not in FORECAST_LABELS:
        return ""
    return f"The best forecast without columns scores {reference_score(result, result['rival'])}."


def _ceiling(result: Result, candidates: pd.DataFrame) -> str:
    """Why a cost that is surely above the tolerance was accepted, if it is for want of room."""
    size, cost = len(result["selected"]), result["cost"]
    is_dear = cost and (cost["share_low"] or 0) > (result["tolerance"] or 0)
    if not is_dear or size < candidates["n_features"].max():
        return ""
    return "No larger subset was " + ("allowed." if result["max_features"] else "tried.")


def _scores(result: Result, whose: str, rival: str = "baseline", rival_name: str = "") -> str:
    own = score_phrase(result, result["score"]["value"])
    other = reference_score(result, rival)
    name = rival_name or f"the {reference_label(result, rival)}"
    return f"{whose} predictions {own}, against {other} for {name}"


def _estimate(result: Result, value: float, low: float, high: float) -> str:
    about, least, most = (score_text(result, each) for each in (value, low, high))
    return f"about {about} (between {least} and {most})"


def _cost(result: Result, whole: str = "that gain") -> str:
    dropped = result["n_features"] - len(result["selected"])
    if not dropped:
        return ""
    if result["references"].get("all_features", {}).get("blown_up"):
        return f"The model fails badly on all {result['n_features']:,}, so no cost can be stated."
    if not result["cost"]:
        return ""
    others = "one" if dropped == 1 else f"{dropped:,}"
    return f"Dropping the other {others} {_cost_phrase(result['cost'], result, whole)}."


def cost_sentence(result: Result, candidate: Mapping[Any, Any]) -> str:
    """Of any candidate, in the verdict's words."""
    references, sign = result["references"], 1 if result["higher_is_better"] else -1
    floor = "kept_only" if "kept_only" in references else "baseline"
    gain = sign * (references["all_features"]["value"] - references[floor]["value"])
    value, low, high = (candidate[key] for key in ("cost", "cost_low", "cost_high"))
    cost = {"value": value, "low": low, "high": high, "share": None}
    if gain > 0:
        cost |= {"share": value / gain, "share_high": high / gain}
    whole = f"what all {result['n_features']:,} gain over the "
    whole += "kept columns" if floor == "kept_only" else "baseline"
    return f"Dropping the other columns {_cost_phrase(cost, result, whole)}."


def _cost_phrase(cost: Mapping[str, Any], result: Result, whole: str = "that gain") -> str:
    """As a share of the `whole` gain if there is one to share, or else in the metric's units."""
    label = result["metric_label"]
    if cost["high"] < 0:
        gained = _estimate(result, -cost["value"], -cost["high"], -cost["low"])
        return f"improves {label} by {gained}"
    if not whole or cost["share"] is None or cost["share_high"] > 1:
        value, high = (score_text(result, cost[key]) for key in ("value", "high"))
        unit = f"in {label}"
    else:
        value, high, unit = percent(cost["share"]), percent(cost["share_high"]), f"of {whole}"
    if cost["value"] <= 0:
        return f"is estimated to cost nothing, and at most {high} {unit}"
    return f"costs about {value} {unit}, and at most {high}"


def _needed(result: Result) -> str:
    if result["needed"] is None:
        return ""
    chosen = set(result["selected"]) - set(result["dataset"]["keep"])
    needed = len(chosen & needed_names(result))
    if not chosen:
        return ""
    added = " added" if result["dataset"]["keep"] else ""
    if len(chosen) == 1:
        return f"The{added} column is {'' if needed else 'not '}shown to be needed."
    verb = "are" if needed > 1 else "is"
    if needed == len(chosen) == 2:
        return f"Both{added} columns are shown to be needed."
    share = "All" if needed == len(chosen) else f"{needed:,} of the" if needed else "None of the"
    return f"{share} {len(chosen):,}{added} {verb} shown to be needed."


def _nothing_adds(result: Result) -> list[str]:
    kept, alone = len(result["dataset"]["keep"]), result["references"].get("kept_only")
    lead = f"Nothing is shown to add to the {count(kept, 'kept column')}."
    added = len(result["selected"]) - kept
    if not added or not alone:
        return [
            lead,
            _scores(result, "Its" if kept == 1 else "Their") + ".",
            _cost(result, whole=""),
        ]
    gain = _estimate(result, alone["gain"], alone["low"], alone["high"])
    return [
        lead,
        _scores(result, f"With the best {added:,} added,", "kept_only", "the kept columns alone")
        + f": a gain of {gain}.",
        "More rows would narrow that range." if alone["high"] > 0 else "",
    ]


def _random_does_better(result: Result) -> list[str]:
    size = len(result["selected"]) - len(result["dataset"]["keep"])
    remedy = "a larger size" if _is_auto(result, "selector") else "selector=auto"
    return [
        f"Random subsets of {count(size, 'column')} do better than the selected one.",
        _scores(result, "Its", "random", "random subsets")
        + f" and {score_text(result, result['references']['baseline']['value'])} "
        f"for the {result['baseline_label']}.",
        "The selector probably favours columns that repeat each other, or that suit another "
        f"model. Try {remedy}.",
        _cost(result, whole=""),
    ]


def _no_win(result: Result, winning_sizes: list[int]) -> list[str]:
    rival, size = unbeaten(result), len(result["selected"])
    kept = "the kept " if size == len(result["dataset"]["keep"]) else f"{size:,} "
    subject = "The selected subset is not" if winning_sizes else "No subset is"
    lead = f"{subject} shown to beat the {result['baseline_label']}."
    if rival != "baseline":
        lead = f"{subject} shown to beat the {reference_label(result, rival)}"
        lead += ", which needs no columns."
    if not size:
        return [lead, "The selector kept no column. Loosen its threshold, or set selector.k."]
    return [
        lead,
        _scores(result, f"With {kept}column{'s' * (size > 1)},", rival) + ".",
        f"Another subset, of {count(min(winning_sizes), 'column')}, is shown to beat it."
        if winning_sizes
        else _why_no_win(result, rival),
        _nothing_adds(result)[0] if nothing_adds(result) else "",
    ]


def _why_no_win(result: Result, rival: str) -> str:
    """The likeliest reason that the stored figures support, and what to try."""
    references, validation = result["references"], result["validation"]
    sign, against = 1 if result["higher_is_better"] else -1, references[rival]
    for name, subject in (
        ("all_features", f"All {result['n_features']:,} columns"),
        ("random", "Random subsets of this size"),
    ):
        other = references.get(name)
        if other and other["verdict"] == "worse" and sign * (other["value"] - against["value"]) > 0:
            remedy = "" if _is_auto(result, "selector") else ", or selector=auto"
            return (
                f"{subject} do better ({reference_score(result, name)}), so the selection "
                f"probably leaves out something that matters. Try a larger size{remedy}."
            )
    # Half the margin of a 95% interval is about one standard error.
    strongest = references[result["rival"]]
    if strongest["gain"] > (strongest["gain"] - strongest["low"]) / 2:
        rows = sum(fold["test_rows"] for fold in validation["by_fold"]) // validation["repeats"]
        rows = validation["holdout"]["test_rows"] if validation["holdout"] else rows
        more = {"shuffled": "rows", "groups": "groups", "time": "periods"}[validation["scheme"]]
        luck = f"On the {rows:,} rows scored, a gain so small could be luck."
        return f"{luck} More {more} would settle it."
    if validation["scheme"] == "time":
        return (
            "The target's own past seems to predict it as well as the columns do, as when their "
            "link with it is weak or changes over time. "
            "Try predicting the change since the last period, or add past values as columns."
        )
    if validation["scheme"] == "groups":
        return (
            "What the columns say of some groups does not seem to hold for others. "
            "Try more groups, or columns that vary within a group."
        )
    if not _is_auto(result, "model"):
        return (
            "Either the columns say little about the target, or this model cannot use what "
            "they say. Try model=auto."
        )
    return "The columns seem to say little about the target. Try other columns, or more rows."


def _is_auto(result: Result, part: str) -> bool:
    return result["choices"].get(part, "auto") == "auto"


def _against_current(result: Result) -> str:
    current = result["references"].get("current")
    if not current:
        return ""
    today = f"The list in use today scores {score_text(result, current['value'])}"
    gain, low, high = current["gain"], current["low"], current["high"]
    if current["verdict"] == "same" or set(result["dataset"]["current"]) == set(result["selected"]):
        return "This is the list in use today."
    if gain >= 0:
        return f"{today}; the new one gains {_estimate(result, gain, low, high)}."
    return f"{today}; the new one loses {_estimate(result, -gain, -high, -low)}."


def group_result(group: Mapping[str, Any]) -> Result:
    """A group of compared runs, with the fields by which a run's scores are worded."""
    return {**group, "references": group["winner"]["references"]}


def winner_parts(group: Mapping[str, Any]) -> list[str]:
    """The verdict of a group of compared runs. The first sentence names the winner."""
    winner, result = group["winner"], group_result(group)
    score, baseline = winner["score"], winner["references"]["baseline"]
    low, high = (score_text(result, score[end]) for end in ("low", "high"))
    runs = sum(1 + len(run["same"]) for run in group["runs"])
    verb = "beats" if winner["beats_baseline"] else "is not shown to beat"
    rival = f"the {group['baseline_label']}"
    if not winner["beats_baseline"] and baseline["verdict"] == "better":
        rival = "every predictor that needs no columns"
    allowing = f" allowing for the choice among {runs} runs" if runs > 1 else ""
    parts = [
        f"{winner['label']}, with {count(len(winner['selected']), 'column')}, {verb} {rival}.",
        f"Its predictions {score_phrase(result, score['value'])}, between {low} and {high}"
        f"{allowing}, against {score_text(result, baseline['value'])} for the baseline.",
    ]
    if winner["beats_baseline"] and winner["cost"]:
        parts.append(f"Dropping the other columns {_cost_phrase(winner['cost'], result)}.")
    leak = leak_sentence(group["runs"][0]["warnings"], winner["selected"])
    return [*parts, leak] if leak else parts
