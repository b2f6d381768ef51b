"""Ranking finished runs from their saved predictions, with nothing refitted."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.evidence.baselines import TRIVIAL
from harness.evidence.metrics import METRICS
from harness.evidence.old_assessment import Assessment
from harness.evidence.old_resampling import Bootstrap, Draws, ScoredRows
from harness.evidence.verdicts import gains_over, verdict
from harness.runs import layout
from harness.runs.differences import as_overrides, differing_settings, pairing, why_apart
from harness.runs.reading import NoRun, Run, read_run
from harness.runs.wording import folds_phrase


class _Group:
    """Runs with the same rows, target, folds and metric, under the same resamples."""

    def __init__(self, metric: str, rows: ScoredRows, predictions: dict[str, np.ndarray]) -> None:
        self.bootstrap = Bootstrap(METRICS[metric], rows)
        self.trivial = {name: predictions[name] for name in TRIVIAL if name in predictions}
        self.members: list[tuple[Run, list[dict[str, Any]], Draws]] = []

    def add(self, run: Run, predictions: dict[str, np.ndarray]) -> None:
        table = run.candidates
        entrants = [
            {
                "path": str(run.path),
                "candidate": at,
                "n_features": len(features),
                "features": features,
            }
            for at, (features, error) in enumerate(
                zip(table["features"], table["error"], strict=True)
            )
            # A holdout run has made its choice already, without these rows.
            if not error
            and (at == run.result["candidate"] or not run.result["validation"]["holdout"])
        ]
        draws = self.bootstrap.draws([predictions[f"candidate_{e['candidate']}"] for e in entrants])
        float(run.result["score"]["value"])  # A result without its score is damaged.
        self.members.append((run, entrants, draws))

    def summary(self) -> dict[str, Any]:
        metric = self.bootstrap.metric
        self.members.sort(
            key=lambda m: (
                -metric.sign * m[0].result["score"]["value"],
                len(m[0].result["selected"]),
            )
        )
        runs = [run for run, _, _ in self.members]
        entrants = [entrant for _, own, _ in self.members for entrant in own]
        draws = Draws.join([own for _, _, own in self.members])
        position = {(e["path"], e["candidate"]): at for at, e in enumerate(entrants)}
        picked = [position[str(run.path), run.result["candidate"]] for run in runs]
        assessment = Assessment(self.bootstrap, draws, self.trivial)
        sizes = np.array([entrant["n_features"] for entrant in entrants])
        choice = assessment.choose(sizes, best=picked[0])
        for entrant, merit in zip(entrants, draws.plain, strict=True):
            entrant["score"] = metric.sign * merit
        first = runs[0].result
        rows = self._rows(runs, draws[picked])
        winner = assessment.headline(picked[0], choice.picked_in_resamples, first["stability"], {})
        if len(runs) == 1:
            winner = {name: first[name] for name in winner}
        return {
            "dataset": first["dataset"]["name"],
            "target": first["dataset"]["target"],
            "rows": first["dataset"]["rows"],
            "folds": folds_phrase(first["validation"]),
            **{
                key: first[key]
                for key in ("metric", "metric_label", "higher_is_better", "baseline_label")
            },
            "runs": rows,
            "n_candidates": len(entrants),
            "winner": {key: rows[0][key] for key in ("path", "label", "selected")} | winner,
            "smallest": entrants[choice.smallest],
            "subsets": _distinct(
                [entrants[at] for at in np.argsort(-draws.plain) if assessment.beats[at]]
            ),
            "agreement": _agreement(
                [run.result["selected"] for run in runs if run.result["beats_baseline"]]
            ),
        }

    def _rows(self, runs: list[Run], picked: Draws) -> list[dict[str, Any]]:
        behind = gains_over(picked, picked[[0]], self.bootstrap.widening)
        settings = differing_settings([run.result for run in runs])
        return [
            {
                "path": str(run.path),
                "settings": own,
                "label": as_overrides(own) or run.path.name,
                "n_features": len(run.result["selected"]),
                "score": run.result["score"]["value"],
                "low": run.result["score"]["low"],
                "high": run.result["score"]["high"],
                **{
                    key: run.result[key]
                    for key in ("selected", "beats_baseline", "stability", "seconds")
                },
                "against_leader": {
                    "gain": gain,
                    "low": low,
                    "high": high,
                    "verdict": verdict(low, high),
                },
                "warnings": run.result["warnings"],
            }
            for run, own, gain, low, high in zip(
                runs, settings, behind.value, behind.low, behind.high, strict=True
            )
        ]


def compare(folders: Iterable[Path]) -> dict[str, Any]:
    """`groups` of comparable runs, the largest group and the best run first; and the `failed`."""
    groups: dict[str, _Group] = {}
    failed = []
    for folder in folders:
        try:
            run = read_run(folder)
            with run.reading(layout.RESULT):
                key, (rows, predictions) = repr(pairing(run.result)), run.predictions()
                group = groups.get(key) or _Group(run.result["metric"], rows, predictions)
                group.add(run, predictions)
            groups[key] = group
        except NoRun as problem:
            known = {key: problem.result.get(key) for key in ("command", "exit_status")}
            failed.append(
                {"path": str(folder), "status": problem.status, "error": problem.cause, **known}
            )
    ordered = sorted(groups.values(), key=lambda group: -len(group.members))
    firsts = [group.members[0][0].result for group in ordered]
    summaries = [
        group.summary() | {"reason": why_apart(first, firsts[0])}
        for group, first in zip(ordered, firsts, strict=True)
    ]
    return {"groups": summaries, "failed": failed}


def comparison_table(comparison: dict[str, Any]) -> pd.DataFrame:
    """A row for each folder."""
    plain = ("path", "n_features", "score", "low", "high", "beats_baseline", "stability", "seconds")
    rows = [
        {
            "group": number,
            "rank": rank,
            "status": "ok",
            "metric": group["metric"],
            "settings": run["label"],
        }
        | {key: run[key] for key in plain}
        | {f"against_leader_{key}": value for key, value in run["against_leader"].items()}
        | {"selected": layout.to_json(run["selected"], None)}
        for number, group in enumerate(comparison["groups"], 1)
        for rank, run in enumerate(group["runs"], 1)
    ]
    rows += [
        {key: each[key] for key in ("path", "status", "error")} for each in comparison["failed"]
    ]
    return pd.DataFrame(rows, dtype=object)


def _distinct(entrants: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The first entrant with each subset, smallest subsets first."""
    firsts: dict[frozenset[str], dict[str, Any]] = {}
    for entrant in entrants:
        firsts.setdefault(frozenset(entrant["features"]), entrant)
    return sorted(firsts.values(), key=lambda entrant: entrant["n_features"])


def _agreement(subsets: list[list[str]]) -> list[dict[str, Any]]:
    counts = Counter(name for subset in subsets for name in subset)
    return [
        {"feature": name, "runs": runs, "share": runs / len(subsets)}
        for name, runs in counts.most_common()
    ]
