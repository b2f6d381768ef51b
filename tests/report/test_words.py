import re

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len

from harness.runs.reading import read_run
from harness.runs.summary import summary_text


def two_signals(table, rng):
    return {"y": 30 * table.a - 20 * table.b + 10 * rng.normal(size=len(table))}


def test_a_win_states_the_list_its_cost_and_the_needed_columns(planted):
    def make(table, rng):
        return {"y": two_signals(table, rng)["y"] + 6 * table.c}

    outcome = planted(make, "selector.k=2", "fdr=0.05")
    result = outcome.result
    pattern = (
        r"Keep 2 of 8 columns\. Their predictions miss by (\S+) on average \(MAE\), against (\S+) "
        r"for the median baseline\. Dropping the other 6 costs about (\d+)% of that gain, "
        r"and at most (\d+)%\. No larger subset was tried\. "
        r"Both columns are shown to be needed\."
    )
    said = list(map(float, re.fullmatch(pattern, result["verdict"]).groups()))
    scores = [result["score"]["value"], result["references"]["baseline"]["value"]]
    assert said[:2] == pytest.approx(scores, abs=0.005)
    shares = [100 * result["cost"][key] for key in ("share", "share_high")]
    assert said[2:] == pytest.approx(shares, abs=0.5)
    assert "Needed: a (+), b (-), c" in outcome.out
    assert "MAE is the average size of a miss" in outcome.out
    assert result["model_label"] in outcome.out


def test_when_all_columns_stay_nothing_is_compared_with_itself(planted):
    outcome = planted(lambda table, _: {"y": table.sum(axis=1) + table.a.abs()}, "selector.k=[2,8]")
    assert outcome.result["verdict"].startswith("Keep all 8 columns: nothing could be dropped.")
    assert "cost" not in outcome.result["verdict"]
    assert not re.search(r"random 8|all 8 columns +\d", outcome.out)


def test_with_keep_the_gain_is_over_the_kept_columns(planted):
    result = planted(two_signals, "dataset.keep=[a]", "selector.k=[1,2]").result
    alone = result["references"]["kept_only"]
    assert result["verdict"].startswith("Add 1 column to the 1 that you keep.")
    assert f"{alone['value']:.2f} for the kept columns alone" in result["verdict"]
    assert f"a gain of about {alone['gain']:.2f}" in result["verdict"]


def test_noise_adds_nothing_to_the_kept_columns(planted):
    outcome = planted(two_signals, "dataset.keep=[a,b]", "selector.k=[1,2]")
    assert outcome.result["verdict"].startswith("Nothing is shown to add to the 2 kept columns.")
    assert "Columns to keep (2)" in (outcome.run / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("make", "overrides", "advice"),
    [
        (lambda table, _: {"y": np.cos(3 * table.a)}, [], "Try model=auto"),
        (two_signals, ["selector.threshold=1e9"], "The selector kept no column"),
        (
            lambda table, rng: two_signals(table, rng) | {"big": 99 * rng.normal(size=len(table))},
            ["selector=variance", "selector.k=1", "transforms=none"],
            "All 9 columns do better",
        ),
    ],
)
def test_no_win_is_said_first_with_what_to_try(planted, make, overrides, advice):
    verdict = planted(make, "report=false", *(overrides or ["selector.k=8"])).result["verdict"]
    assert verdict.startswith("No subset is shown to beat the median baseline.")
    assert advice in verdict


def test_losing_to_random_subsets_is_said_first(planted):
    def make(table, rng):
        twins = {f"a{at}": table.a + 0.01 * rng.normal(size=len(table)) for at in range(3)}
        return twins | {"y": table.sum(axis=1) + 0.5 * table.a + rng.normal(size=len(table))}

    verdict = planted(make, "selector.k=4", "report=false", rows=1000).result["verdict"]
    assert verdict.startswith("Random subsets of 4 columns do better than the selected one.")
    assert "Try selector=auto" in verdict


def test_the_list_in_use_today_is_measured_against(planted):
    result = planted(two_signals, "dataset.current=[a,h]", "selector.k=2", "report=false").result
    today = result["references"]["current"]
    said = f"in use today scores {today['value']:.2f}; the new one gains about {today['gain']:.2f}"
    assert said in result["verdict"]


def test_the_summary_fits_80_columns_and_is_what_the_terminal_shows(cli, awkward_table, tmp_path):
    table = pd.read_csv(tmp_path / "t.csv")
    table.assign(y=1e6 * table.y).to_csv(tmp_path / "t.csv", index=False)
    sweep = ["selector.k=[2,5]", "model=knn", "model.n_neighbors=[3,9]"]
    outcome = cli(*awkward_table, "selector=f_test", *sweep, "+model.weights=[uniform,distance]")
    text = summary_text(read_run(outcome.run))
    assert max(map(cell_len, text.splitlines())) <= 80
    assert "…" not in text
    assert "".join(outcome.out.split()).startswith("".join(text.split()))


def test_in_time_the_strongest_forecast_is_named_beside_the_baseline(planted):
    def make(table, rng):
        day = np.arange(len(table))
        return {"day": day, "level": day + rng.normal(size=len(day)), "y": day + 20 * table.a}

    outcome = planted(make, "dataset.time=day", "selector.k=2", "report=false")
    forecast = outcome.result["references"][outcome.result["rival"]]["value"]
    assert "for the median baseline" in outcome.result["verdict"]
    assert f"The best forecast without columns scores {forecast:.1f}" in outcome.result["verdict"]
    assert "folds forward in time" in outcome.out
