"""The commands of docs/recipes.md, on tables whose answers are known."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

RECIPES = (Path(__file__).parents[1] / "docs/recipes.md").read_text("utf-8")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def follow(cli):
    def run(heading):
        block = re.search(rf"## {heading}\n.*?```sh\n(.*?)```", RECIPES, re.DOTALL)[1]
        done = [cli(*shlex.split(line)[3:]) for line in block.replace("\\\n", "").splitlines()]
        assert [each.status for each in done] == [0] * len(done), [each.err for each in done]
        return done

    return run


def normal(rng, rows, names):
    return pd.DataFrame(rng.normal(size=(rows, len(names))).round(3), columns=names)


def test_a_credit_scorecard(follow, rng, tmp_path):
    loans = normal(rng, 1600, ["income", "age", "debt", "arrears", "calls"])
    risk = 1.5 * loans["debt"] + 1.2 * loans["arrears"] - 2 + rng.logistic(size=1600)
    loans = loans.assign(defaulted=np.where(risk > 0, "yes", "no"), weight=np.where(risk > 0, 1, 3))
    loans[:1000].to_csv(tmp_path / "loans.csv", index=False)
    loans[1000:].to_csv(tmp_path / "loans_later.csv", index=False)
    run, predicted = follow("A credit scorecard")
    assert {"debt", "arrears"} <= set(run.result["selected"])
    assert "weight" not in run.result["dataset"]["features"]
    assert run.result["references"]["current"]["verdict"] == "better"
    shown = re.search(r"average precision (\S+) on 600 rows", predicted.out)[1]
    assert float(shown) == pytest.approx(run.result["score"]["value"], abs=1e-3)


def test_a_biomarker_panel(follow, rng, tmp_path):
    patients = normal(rng, 400, ["age", "crp", "il6", "ldh", "alb"])
    death = rng.exponential(900 * np.exp(-0.5 * patients["age"] - patients["il6"]))
    end = rng.uniform(200, 2000, 400)
    patients = patients.assign(days=np.minimum(death, end).round(), died=(death < end) * 1)
    patients.to_csv(tmp_path / "patients.csv", index=False)
    result = follow("A biomarker panel")[0].result
    assert (result["metric"], result["adds_to_kept"]) == ("c_index", True)
    assert (result["selected"][:2], result["needed"]) == (["age", "il6"], [["il6"]])


def test_claim_counts(follow, rng, tmp_path):
    policies = normal(rng, 1200, ["power", "density", "seats"])
    policies["years"] = rng.uniform(0.1, 4, 1200).round(2)
    policies["claims"] = rng.poisson(policies["years"] * np.exp(0.7 * policies["power"] - 1))
    policies.to_csv(tmp_path / "policies.csv", index=False)
    result = follow("Claim counts")[0].result
    assert (result["metric"], result["selected"]) == ("poisson", ["power"])
    expected = pd.read_csv(tmp_path / "expected.csv")["expected_count"]
    assert expected.sum() == pytest.approx(policies["claims"].sum(), rel=0.03)


def test_a_choice_of_sensors(follow, rng, tmp_path):
    rig = normal(rng, 300, ["ir_1", "ir_2", "ir_3", "lat", "lon", "heat", "hum"])
    rig["fat"] = rig["ir_1"] - rig["ir_3"] + rig["heat"] + rng.normal(0, 0.5, 300)
    rig.to_csv(tmp_path / "rig.csv", index=False)
    assert set(follow("A choice of sensors")[0].result["selected"]) == {"infrared", "heat"}
    exported = pd.read_csv(tmp_path / "reduced/training_features.csv")
    assert set(exported) == {"ir_1", "ir_2", "ir_3", "heat"}
