"""A run folder of format 1, as format 2 would have it. What was not recorded stays empty."""

from typing import Any

import numpy as np
import pandas as pd

from harness.evidence.assessment import Assessment
from harness.evidence.baselines import TRIVIAL
from harness.evidence.metrics import METRICS
from harness.evidence.picking import TOLERANCE
from harness.evidence.resampling import ScoredRows

FEATURE_COLUMNS = {
    **dict.fromkeys(("p_value", "q_value", "cluster", "effect", "similarity"), np.nan),
    "stand_in": "",
    "replacements": "[]",
}


def result(old: dict[str, Any]) -> dict[str, Any]:
    references = {name: {"blown_up": False} | each for name, each in old["references"].items()}
    sign = 1 if old["higher_is_better"] else -1
    featureless = [name for name in references if name in TRIVIAL]
    alone, model = references.get("kept_only"), old["choices"].get("model", "")
    dataset: dict[str, Any] = {
        "kind": "quantity" if old["dataset"]["classes"] is None else "classes"
    }
    dataset |= dict.fromkeys(("weights", "exposure", "event", "outcome"))
    return old | {
        "references": references,
        "rival": max(featureless, key=lambda name: sign * references[name]["value"]),
        "adds_to_kept": alone and alone["verdict"] == "better",
        "cost": _cost(references, sign) if len(old["selected"]) < old["n_features"] else None,
        "model": model,
        "model_label": "",
        "selector_label": "",
        "needed_note": "",
        **dict.fromkeys(("needed", "fdr", "tolerance", "max_features")),
        "dataset": old["dataset"] | dataset | {"current": [], "bundles": {}, "spellings": {}},
        "validation": old["validation"] | {"entity": None, "test_path": None},
    }


def candidates(
    table: pd.DataFrame, result: dict[str, Any], rows: ScoredRows, said: dict[str, np.ndarray]
) -> pd.DataFrame:
    """Unless a candidate holds every feature, only the pick's cost has an interval."""
    sound = table[table["error"] == ""]
    own = [said[f"candidate_{at}"] for at in sound["candidate"]]
    everything = result["references"].get("all_features", {}).get("value", np.nan)
    if len(whole := np.flatnonzero(np.isclose(sound["score"], everything, rtol=1e-9, atol=0))):
        said = said | {"all_features": own[whole[-1]]}
    assessment = Assessment.of(METRICS[result["metric"]], rows, own, said)
    figures = pd.DataFrame(assessment.columns(), sound.index)
    table = table.drop(columns="tied_with_best").join(figures[["cost", "cost_low", "cost_high"]])
    sign = 1 if result["higher_is_better"] else -1
    if not len(whole) and (cost := result["cost"]):
        table["cost"] = sign * (everything - table["score"])
        table.loc[table["picked"], ["cost_low", "cost_high"]] = cost["low"], cost["high"]
    smallest = assessment.choose(sound["n_features"].to_numpy(), "smallest", TOLERANCE).smallest
    # Under a holdout the folds chose, and their predictions were not kept.
    chosen = sound.index[smallest] == table.index
    table["smallest"] = table["picked"] if result["validation"]["holdout"] else chosen
    line = result["references"][result["rival"]]
    band = np.sort(line["value"] + sign * table[["low", "high"]].to_numpy(), axis=1)
    return table.assign(band_low=band[:, 0], band_high=band[:, 1], model=result["model"])


def _cost(references: dict[str, Any], sign: int) -> dict[str, float | None] | None:
    if not (everything := references.get("all_features")):
        return None
    cost = {"value": -everything["gain"], "low": -everything["high"], "high": -everything["low"]}
    floor = references.get("kept_only", references["baseline"])
    gain = sign * (everything["value"] - floor["value"])
    shares = [each / gain if gain > 0 else None for each in cost.values()]
    return cost | dict(zip(("share", "share_low", "share_high"), shares, strict=True))
