"""A finished run as plain text: the answer first."""

from rich.table import Table

from harness.runs import layout, subsets
from harness.runs.plain_text import Passage, as_string, notes, table, text
from harness.runs.reading import Run
from harness.runs.verdict import verdict_parts
from harness.runs.wording import (
    Result,
    directions,
    heading,
    interval,
    key_label,
    method_sentence,
    metric_meaning,
    reference_label,
    reference_score,
    rivals,
    score_text,
    setting_text,
    typical_score,
    weaker_note,
)

_MAX_SUBSETS, _MAX_NAMES, _MAX_CLUSTER, _MAX_KEYS = 12, 50, 3, 2


def summary_text(run: Run) -> str:
    """What the command line prints of a run, 80 columns wide."""
    return as_string(summary(run))


def summary(run: Run) -> list[Passage]:
    result = run.result
    lead, *rest = verdict_parts(result, run.candidates)
    passages: list[Passage] = [
        text(" · ".join(heading(result)), "dim"),
        text(method_sentence(result), "dim"),
        text(),
        text().append(text(lead, "bold")).append(text("".join(f" {part}" for part in rest))),
        text(),
        *notes([], result["warnings"]),
        *map(text, _columns(run)),
        text(),
    ]
    if len(subsets.contenders(run)) > 1:
        passages += [*_subsets(run), text()]
    passages.append(_references(result))
    if weaker := weaker_note(result):
        passages.append(text(f"  {weaker}", "dim"))
    passages += [text(), text(metric_meaning(result), "dim")]
    passages.append(
        text(
            f"Stability {result['stability']:.2f} (1: every fold chose the same; 0: chance)", "dim"
        )
    )
    if tuned := subsets.tuned_settings(run):
        passages.append(
            text("Tuned: " + " ".join(f"{k}={setting_text(v)}" for k, v in tuned.items()))
        )
    return [*passages, text(), *notes(result["decisions"], [])]


def _columns(run: Run) -> list[str]:
    """The selected columns and the needed ones, each named once."""
    result = run.result
    kept, selected = set(result["dataset"]["keep"]), set(result["selected"])
    signs = {name: f" ({sign})" for name, sign in directions(result, run.details).items()}

    def named(name: str) -> str:
        return name + (" (kept)" if name in kept else signs.get(name, ""))

    def either(cluster: list[str]) -> str:
        names = sorted(cluster, key=lambda name: name not in selected)
        more = [f"{len(names) - _MAX_CLUSTER:,} like them"] * (len(names) > _MAX_CLUSTER)
        dropped = " (dropped)" * (names[0] not in selected)
        return " or ".join([*map(named, names[:_MAX_CLUSTER]), *more]) + dropped

    lines = [f"Selected: {_listed([named(name) for name in result['selected']]) or 'nothing'}"]
    if result["needed"]:
        lines.append(f"Needed: {_listed([either(cluster) for cluster in result['needed']])}")
    elif result["needed"] is not None and not result["needed_note"]:
        lines.append("Needed: no column is shown to tell something that the others do not.")
    return [*lines, result["needed_note"]] if result["needed_note"] else lines


def _listed(names: list[str]) -> str:
    more = len(names) - _MAX_NAMES
    return ", ".join(names[:_MAX_NAMES]) + f", and {more:,} more in {layout.FEATURES}" * (more > 0)


def _subsets(run: Run) -> list[Passage]:
    result, keys = run.result, subsets.setting_keys(run)
    shown, with_costs = subsets.shown_subsets(run, _MAX_SUBSETS), subsets.has_costs(run)
    # Many keys share one column that wraps, or 80 would not hold them.
    grouped = [keys] if len(keys) > _MAX_KEYS else [[key] for key in keys]
    rows = [
        [
            *(" ".join(setting_text(row[key]) for key in group) for group in grouped),
            f"{row['n_features']:,}",
            score_text(result, row["score"]),
            *(subsets.cost_texts(result, row) if with_costs else ()),
            subsets.outcome(result, row),
            subsets.marks(row),
        ]
        for row in shown.to_dict("records")
    ]
    costs = ["cost", f"against all\n{result['n_features']:,} [95%]"] * with_costs
    headers = [" ".join(map(key_label, group)) for group in grouped]
    headers += [
        "columns",
        _narrow(result["metric_label"]),
        *costs,
        subsets.question(result).replace("_", "\n", 1).replace("_", " "),
        "",
    ]
    align = "w" * len(grouped) + "rr" + "rw" * with_costs + "lw"
    remarks = [subsets.pick_note(run)]
    if len(shown) < len(subsets.contenders(run)):
        remarks.append(f"All {len(run.candidates):,} candidates are in {layout.CANDIDATES}.")
    return [table(headers, rows, align), *(text(f"  {each}", "dim") for each in remarks if each)]


def _references(result: Result) -> Table:
    like, score = typical_score(result), result["score"]
    spread = f"(95%: {score_text(result, score['low'])} to {score_text(result, score['high'])})"
    rows = [[reference_label(result, "selected"), score_text(result, score["value"]), spread, ""]]
    for name, entry in rivals(result).items():
        gain = f"{score_text(result, entry['gain'], signed=True)} {interval(entry, like)}"
        verdict = "blew up" if entry["blown_up"] else entry["verdict"]
        rows.append([reference_label(result, name), reference_score(result, name), gain, verdict])
    headers = ["", _narrow(result["metric_label"]), "gain of the subset [95%]", ""]
    return table(headers, rows, "wrwl")


def _narrow(label: str) -> str:
    return label.replace(" ", "\n").replace("_", "_\n")
