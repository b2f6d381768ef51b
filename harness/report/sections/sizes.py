"""The subsets that were tried: their table, and each one's columns to step through and print."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.data.notes import count, listing
from harness.report.blocks import MAX_NAMES, Cell, Table, outcome_cell
from harness.runs import layout, subsets
from harness.runs.reading import Run
from harness.runs.verdict import cost_sentence
from harness.runs.wording import (
    featureless,
    interval,
    key_label,
    score_phrase,
    score_text,
    setting_text,
    typical_score,
)

_MAX_SUBSETS, _MAX_LISTED, _MAX_PRINTED = 100, 20_000, 150
Row = Mapping[Any, Any]


@dataclass(frozen=True)
class Sizes:
    table: Table
    steps: dict[str, Any]  # for the page's script, in the order of the table's rows
    printed: Table


def sizes(run: Run) -> Sizes | None:
    result, keys = run.result, subsets.setting_keys(run)
    shown = subsets.shown_subsets(run, _MAX_SUBSETS)
    if len(shown) < 2:
        return None
    # Names keep the order of the list at the top of the page, from one subset to the next.
    place = dict(zip(run.features["feature"].tolist(), itertools.count()))
    shown = shown.assign(features=[sorted(own, key=place.__getitem__) for own in shown["features"]])
    rows, start = shown.to_dict("records"), int(np.argmax(shown["picked"]))
    most = MAX_NAMES
    while shown["n_features"].clip(upper=most).sum() > _MAX_LISTED:
        most //= 2
    names = list(dict.fromkeys(name for row in rows for name in row["features"][:most]))
    number = {name: at for at, name in enumerate(names)}
    spellings = result["dataset"]["spellings"]
    steps = [
        {
            "title": _title(row, keys),
            "text": _description(run, row, most),
            "names": [number[name] for name in row["features"][:most]],
        }
        for row in rows
    ]
    headers = {number[name]: spellings[name] for name in names if name in spellings}
    return Sizes(
        _table(run, rows, keys, start),
        {"names": names, "headers": headers, "steps": steps, "start": start},
        _printed(rows, keys),
    )


def _title(row: Row, keys: list[str]) -> str:
    settings = [f"{key_label(key)}={setting_text(row[key])}" for key in keys]
    parts = [count(row["n_features"], "column"), *settings, subsets.marks(row)]
    return ", ".join(filter(None, parts))


def _description(run: Run, row: Row, most: int) -> str:
    result = run.result
    if row["error"]:
        return f"It failed: {row['error']}"
    if row["picked"] and (cost := result["cost"]):
        ends = {"cost": cost["value"], "cost_low": cost["low"], "cost_high": cost["high"]}
        row = {**row, **ends, "score": result["score"]["value"]}
    text = f"Its predictions {score_phrase(result, row['score'])}."
    if subsets.has_costs(run) and all(subsets.cost_texts(result, row)):
        text += f" {cost_sentence(result, row)}"
    if run.candidates["model"].nunique() > 1:
        text += f" Model: {row['model']}."
    has_added = row["n_features"] > len(result["dataset"]["keep"])
    if not row["beats_baseline"]:
        text += " Not shown to beat the baseline."
    elif has_added and subsets.outcome(result, row) == "no":
        text += " Not shown to add to the kept columns."
    if row["n_features"] > most:
        text += f" Only the first {most:,} are shown and copied; {layout.CANDIDATES} has all."
    return text


def _table(run: Run, rows: list[Any], keys: list[str], marked: int) -> Table:
    result, with_costs = run.result, subsets.has_costs(run)

    def against(row: Row) -> Cell:
        if with_costs:
            cost, spread = subsets.cost_texts(result, row)
            return Cell(cost, remark=spread)
        gain = score_text(result, row["gain"], signed=True)
        return Cell("") if row["error"] else Cell(gain, remark=interval(row, typical_score(result)))

    cells: list[list[str | Cell]] = [
        [
            *(setting_text(row[key]) for key in keys),
            f"{row['n_features']:,}",
            score_text(result, row["score"]),
            against(row),
            outcome_cell(subsets.outcome(result, row), subsets.marks(row)),
        ]
        for row in rows
    ]
    strongest = "strongest " * (len(featureless(result)) > 1)
    rival, notes = f"Gain over the {strongest}baseline", [subsets.pick_note(run)]
    if with_costs:
        rival = f"Cost against all {result['n_features']:,}"
        notes.insert(0, "A positive cost means worse than all columns.")
    headers = [*map(key_label, keys), "Columns", result["metric_label"], f"{rival} [95%]"]
    if len(rows) < len(subsets.contenders(run)):
        notes.append(f"{layout.CANDIDATES} has all {len(run.candidates):,} candidates.")
    wide = len("".join(map(key_label, keys))) > 9 or len(keys) > 2
    columns, note = "r" * len(keys) + "rrrl", " ".join(notes).strip()
    headers.append(subsets.question(result).replace("_", " ").capitalize())
    return Table("Subsets tried", headers, columns, cells, note, marked, wide)


def _printed(rows: list[Any], keys: list[str]) -> Table:
    """Paper cannot step, so each subset is given whole, or as a change from the one above."""
    cells, before = [], dict[str, None]()
    for row in rows:
        own = dict.fromkeys(row["features"])
        added, gone = [n for n in own if n not in before], [n for n in before if n not in own]
        text = listing(own, _MAX_PRINTED)
        if len(added) + len(gone) < len(own):
            changes = {"with": added, "without": gone}
            parts = [
                f"{word} {listing(each, _MAX_PRINTED)}" for word, each in changes.items() if each
            ]
            text = f"As above, {'; '.join(parts)}" if parts else "As above"
        cells.append([_title(row, keys), row["error"] or text])
        before = own
    return Table("The columns of each subset", [], "lw", cells, wide=True)
