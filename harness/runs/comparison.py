"""Ranking finished runs from their saved predictions, with nothing refitted."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.evidence.assessment import Assessment, verdict
from harness.evidence.baselines import ALL_FEATURES, KEPT_ONLY, TRIVIAL
from harness.evidence.intervals import joint_differences
from harness.evidence.metrics import METRICS
from harness.evidence.picking import TOLERANCE
from harness.evidence.recorded import Recorded
from harness.evidence.resampling import Bootstrap, Draws
from harness.fingerprint import digest
from harness.runs import layout
from harness.runs.comparison_types import (
    Agreement,
    Comparison,
    Cost,
    Failed,
    Group,
    Ranked,
    Subset,
)
from harness.runs.differences import as_overrides, differing_settings, pairing, why_apart
from harness.runs.reading import NoRun, Run, read_run
from harness.runs.wording import folds_phrase


@dataclass(frozen=True)
class _Member:
    """A run's candidates and references, under its group's resamples."""

    run: Run
    subsets: list[Subset]
    keys: list[str]  # equal for candidates with the same features and predictions
    draws: Draws
    references: dict[str, Draws]
    verdicts: pd.DataFrame  # the run's own, for the same candidates
    picked: int
    rank: tuple[float, int]

    @classmethod
    def of(cls, run: Run, bootstrap: Bootstrap, said: Mapping[str, np.ndarray]) -> "_Member":
        result, table = run.result, run.candidates
        # A holdout run has made its choice already, without these rows.
        table = table[table["picked"] if result["validation"]["holdout"] else table["error"] == ""]
        subsets = [_subset(run, row) for row in table.to_dict("records")]
        own = [said[f"candidate_{each['candidate']}"] for each in subsets]
        known = (*TRIVIAL, ALL_FEATURES, KEPT_ONLY)
        return cls(
            run,
            subsets,
            [digest(sorted(s["features"]), p) for s, p in zip(subsets, own, strict=True)],
            bootstrap.draws(own),
            {name: bootstrap.draws([each]) for name, each in said.items() if name in known},
            table.filter(["beats_baseline", "adds_to_kept"]),
            [each["candidate"] for each in subsets].index(result["candidate"]),
            (-bootstrap.metric.sign * result["score"]["value"], len(result["selected"])),
        )


def compare(folders: Iterable[Path]) -> Comparison:
    """`groups` of comparable runs, the largest group and the best run first; and the `failed`."""
    groups: dict[str, tuple[Bootstrap, list[_Member]]] = {}
    failed: list[Failed] = []
    for folder in folders:
        try:
            run = read_run(folder)
            with run.reading(layout.RESULT):
                key, (rows, said) = repr(pairing(run.result)), run.predictions()
                metric = METRICS.get(run.result["metric"]) or Recorded(run.details["jackknife"])
                said = metric.values if isinstance(metric, Recorded) else said
                bootstrap, members = groups.get(key) or (Bootstrap(metric, rows), [])
                groups[key] = bootstrap, [*members, _Member.of(run, bootstrap, said)]
        except NoRun as problem:
            failed.append(
                Failed(
                    path=str(folder),
                    status=problem.status,
                    error=problem.cause,
                    command=problem.result.get("command"),
                    exit_status=problem.result.get("exit_status"),
                )
            )
    ordered = sorted(groups.values(), key=lambda group: -len(group[1]))
    firsts = [members[0].run.result for _, members in ordered]
    summaries = [
        _group(bootstrap, sorted(members, key=lambda each: each.rank), why_apart(first, firsts[0]))
        for (bootstrap, members), first in zip(ordered, firsts, strict=True)
    ]
    return Comparison(groups=summaries, failed=failed)


def comparison_table(comparison: Comparison) -> pd.DataFrame:
    """A row for each folder. Identical runs share a rank."""
    rows: list[dict[str, Any]] = []
    for number, group in enumerate(comparison["groups"], 1):
        for rank, run in enumerate(group["runs"], 1):
            own: Mapping[str, Any] = run
            plain = ("n_features", "score", "low", "high", "beats_baseline", "stability", "seconds")
            figures = {key: own[key] for key in plain}
            for column, key in (("cost", "value"), ("cost_low", "low"), ("cost_high", "high")):
                figures[column] = own["cost"] and own["cost"][key]
            figures |= {f"against_leader_{k}": v for k, v in run["against_leader"].items()}
            figures["selected"] = layout.to_json(run["selected"], None)
            place = {"group": number, "rank": rank, "status": "ok", "metric": group["metric"]}
            rows += [
                place | {"settings": each["label"], "path": each["path"]} | figures
                for each in (run, *run["same"])
            ]
    rows += [
        {"path": each["path"], "status": each["status"], "error": each["error"]}
        for each in comparison["failed"]
    ]
    return pd.DataFrame(rows, dtype=object)


def _group(bootstrap: Bootstrap, members: list[_Member], reason: str) -> Group:
    leader, first = members[0], members[0].run.result
    keys = [key for member in members for key in member.keys]
    distinct = np.sort(np.unique(keys, return_index=True)[1])
    pooled = [each for member in members for each in member.subsets]
    subsets, draws = (
        [pooled[at] for at in distinct],
        Draws.join([m.draws for m in members])[distinct],
    )
    references = _references(members)
    # What a run put down to luck does not count here either.
    lost = ~pd.concat([member.verdicts for member in members]).iloc[distinct].eq(True)
    columns = {"baseline": "beats_baseline", KEPT_ONLY: "adds_to_kept"}
    lucky = {n: lost[c].to_numpy() for n, c in columns.items() if n in references and c in lost}
    assessment = Assessment(bootstrap, draws, references, lucky)
    tolerance = TOLERANCE if first["tolerance"] is None else first["tolerance"]
    sizes = np.array([each["n_features"] for each in subsets])
    choice = assessment.choose(sizes, first["pick"], tolerance)
    winner = assessment.headline(
        [keys[at] for at in distinct].index(leader.keys[leader.picked]),
        choice.picked_in_resamples,
        others={},
        same=[name for name, each in first["references"].items() if each["verdict"] == "same"],
        all_stay=first["cost"] is None,
    ).as_dict()
    runs = _ranked(bootstrap, members)
    if len(distinct) == len(set(leader.keys)):  # No other run added to the choice.
        winner = {name: first[name] for name in winner}
    # Format 1 kept no predictions from all features.
    winner["cost"] = winner["cost"] or first["cost"]
    winning = [subsets[at] for at in np.argsort(-draws.plain) if assessment.gains.low[at] > 0]
    return Group(
        dataset=first["dataset"]["name"],
        target=first["dataset"]["target"],
        rows=first["dataset"]["rows"],
        folds=folds_phrase(first["validation"]),
        metric=first["metric"],
        metric_label=first["metric_label"],
        higher_is_better=first["higher_is_better"],
        baseline_label=first["baseline_label"],
        n_features=first["n_features"],
        n_candidates=len(subsets),
        runs=runs,
        winner={"path": runs[0]["path"], "label": runs[0]["label"], "selected": first["selected"]}
        | winner,
        smallest=subsets[choice.smallest],
        subsets=_distinct(winning),
        agreement=_agreement([m.run.result for m in members if m.run.result["beats_baseline"]]),
        reason=reason,
    )


def _references(members: list[_Member]) -> dict[str, Draws]:
    """The leader's, and any featureless predictor that only another run knew."""
    references = dict(members[0].references)
    for member in members[1:]:
        for name in member.references.keys() & set(TRIVIAL):
            references.setdefault(name, member.references[name])
    if len({frozenset(member.run.result["dataset"]["keep"]) for member in members}) > 1:
        references.pop(KEPT_ONLY, None)
    return references


def _ranked(bootstrap: Bootstrap, members: list[_Member]) -> list[Ranked]:
    settings = differing_settings([member.run.result for member in members])
    picked = Draws.join([member.draws[[member.picked]] for member in members])
    behind = joint_differences(bootstrap, picked, picked[[0]])
    rows: dict[str, Ranked] = {}
    for at, (member, own) in enumerate(zip(members, settings, strict=True)):
        result, key = member.run.result, member.keys[member.picked]
        path, label = str(member.run.path), as_overrides(own) or member.run.path.name
        if key in rows:
            rows[key]["same"].append({"path": path, "label": label})
            continue
        gain, low, high = (float(each[at]) for each in vars(behind).values())
        cost = result["cost"]
        rows[key] = Ranked(
            path=path,
            label=label,
            settings=own,
            model_label=result["model_label"],
            n_features=len(result["selected"]),
            selected=result["selected"],
            score=result["score"]["value"],
            low=result["score"]["low"],
            high=result["score"]["high"],
            cost=cost and Cost(value=cost["value"], low=cost["low"], high=cost["high"]),
            beats_baseline=result["beats_baseline"],
            stability=result["stability"],
            seconds=result["seconds"],
            against_leader={"gain": gain, "low": low, "high": high, "verdict": verdict(low, high)},
            warnings=result["warnings"],
            same=[],
        )
    return list(rows.values())


def _subset(run: Run, row: Mapping[Any, Any]) -> Subset:
    cost = Cost(value=row["cost"], low=row["cost_low"], high=row["cost_high"])
    has_cost = len(row["features"]) < run.result["n_features"] and pd.notna(row["cost"])
    return Subset(
        path=str(run.path),
        candidate=row["candidate"],
        n_features=len(row["features"]),
        features=row["features"],
        score=row["score"],
        cost=cost if has_cost else None,
    )


def _distinct(subsets: list[Subset]) -> list[Subset]:
    """The first with each set of features, smallest first."""
    firsts: dict[frozenset[str], Subset] = {}
    for subset in subsets:
        firsts.setdefault(frozenset(subset["features"]), subset)
    return sorted(firsts.values(), key=lambda subset: subset["n_features"])


def _agreement(results: list[dict[str, Any]]) -> list[Agreement]:
    counts = Counter(name for result in results for name in result["selected"])
    return [
        Agreement(feature=name, runs=runs, share=runs / len(results))
        for name, runs in counts.most_common()
    ]
