"""Which of a run's candidates a reader is shown, and what is said of each."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from harness.runs.reading import Run
from harness.runs.wording import Result, interval, score_text, typical_score


def choosing_score(run: Run) -> pd.Series:
    """Higher is better. Held-out rows must not be used to choose again."""
    table = run.candidates
    score = table["cv_score" if "cv_score" in table else "score"]
    return score if run.result["higher_is_better"] else -score


def contenders(run: Run) -> pd.DataFrame:
    """The candidates, with one for each setting: the delivered one, or that of the better model."""
    table = run.candidates
    order = np.lexsort((-choosing_score(run).fillna(-np.inf), ~table["picked"]))
    setting = table[[*run.swept_keys, "tuned"]].astype(str)
    return table[~setting.iloc[order].duplicated().sort_index()]


def shown_subsets(run: Run, most: int) -> pd.DataFrame:
    """At most `most` contenders: a spread of sizes, or the best if more than size was swept."""
    table = contenders(run)
    if not setting_keys(run):
        table = table.sort_values("n_features", kind="stable")
    marked = (table["picked"] | table["best"] | table["smallest"] | table["tuned"]).to_numpy()
    room = most - marked.sum()
    if len(table) <= most:
        return table
    if setting_keys(run):
        place = choosing_score(run)[table.index][~marked].rank(method="first", ascending=False)
        return table[marked | table.index.isin(place.index[place <= room])]
    others = np.flatnonzero(~marked)
    spread = others[np.linspace(0, len(others) - 1, room).round().astype(int)]
    return table[marked | np.isin(np.arange(len(table)), spread)]


def setting_keys(run: Run) -> list[str]:
    """The swept keys that say more than a subset's size does."""
    return [key for key in run.swept_keys if key != "k"]


def has_costs(run: Run) -> bool:
    """A cost against a model that blew up would say nothing."""
    everything = run.result["references"].get("all_features")
    return bool(everything and not everything["blown_up"] and run.candidates["cost"].notna().any())


def cost_texts(result: Result, row: Mapping[Any, Any]) -> tuple[str, str]:
    """A candidate's cost against all columns, and its interval. All columns have none."""
    if pd.isna(row["cost"]) or not (row["cost"] or row["cost_low"] or row["cost_high"]):
        return "", ""
    ends = {"low": row["cost_low"], "high": row["cost_high"]}
    spread = "" if pd.isna(ends["low"]) else interval(ends, typical_score(result))
    return score_text(result, row["cost"], signed=True), spread


def question(result: Result) -> str:
    """The yes-or-no column of the candidates that a reader is shown."""
    asks_more = result["beats_baseline"] and result["adds_to_kept"] is not None
    return "adds_to_kept" if asks_more else "beats_baseline"


def outcome(result: Result, row: Mapping[Any, Any]) -> str:
    return "failed" if row["error"] else "yes" if row[question(result)] else "no"


def marks(row: Mapping[Any, Any]) -> str:
    own = {
        "delivered": row["picked"],
        "best": row["best"] and not row["picked"],
        "tuned": row["tuned"],
    }
    return ", ".join(mark for mark, applies in own.items() if applies)


def pick_note(run: Run) -> str:
    """Why the delivered subset's row can differ from the headline."""
    result, table = run.result, run.candidates
    if result["validation"]["holdout"]:
        return "Scores are of the held-out rows, which had no say in the choice."
    plain, headline = (
        score_text(result, value)
        for value in (table["score"][result["candidate"]], result["score"]["value"])
    )
    if plain == headline:
        return ""
    return f"The verdict says {headline}, not {plain}, as it allows for luck in the pick."


def tuned_settings(run: Run) -> dict[str, Any]:
    """What the tuner chose and was delivered: a size of its choosing may have lost to another."""
    is_delivered = run.candidates["tuned"][run.result["candidate"]]
    swept = {f"selector.{key}" for key in run.swept_keys} | set(run.swept_keys)
    return {k: v for k, v in run.result["tuned"].items() if is_delivered or k not in swept}
