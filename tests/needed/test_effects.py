"""Stand-ins and effects, as a fitted search gives them."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

from harness import SubsetSearch
from harness.models import Booster, TunedLinear
from harness.selectors import FTestSelector, NoSelector


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"area": rng.normal(120, 30, 1500), "age": rng.uniform(0, 80, 1500)})
    return X.assign(zone=rng.choice(["city", "coast", "hills"], 1500, p=[0.5, 0.3, 0.2]))


def latent(X):
    return 0.03 * X.area - 0.02 * X.age + X.zone.map({"city": 0, "coast": 1, "hills": -0.5}) - 3


def effects_of(X, y, model, folder):
    search = SubsetSearch(NoSelector(), model, cv=2, n_jobs=1).fit(X, y)
    search.save(folder, report=False)
    details = json.loads((folder / "details.json").read_text("utf-8"))
    return {each["name"]: each for each in details["effects"]}


@pytest.mark.parametrize("kind", ["quantity", "classes", "counts"])
def test_a_linear_models_effects_are_its_coefficients_in_own_units(frame, kind, tmp_path):
    rng, mean = np.random.default_rng(1), latent(frame)
    y, reference, loss, ratio = {
        "quantity": (rng.normal(mean), smf.ols, "squared", None),
        "classes": (1 * (rng.logistic(mean) > 0.5), smf.logit, "auto", "odds ratio"),
        "counts": (rng.poisson(np.exp(mean)), smf.poisson, "poisson", "rate ratio"),
    }[kind]
    found = effects_of(frame, y, TunedLinear(alpha=1e-6, loss=loss), tmp_path)
    expected = reference("y ~ area + age + zone", frame.assign(y=y)).fit(disp=0).params
    slopes = [found[name]["coefficient"] for name in ("area", "age")]
    assert_allclose(slopes, expected[["area", "age"]], rtol=0.01)
    assert found["zone"]["x"] == ["city", "coast", "hills"]
    assert_allclose(
        found["zone"]["level_coefficients"], [0, *expected.filter(like="zone")], rtol=0.01
    )
    assert [found[name]["direction"] for name in frame] == ["+", "-", ""]
    assert found["area"]["ratio"] == ratio


def test_a_curve_follows_a_bend_and_a_blank(frame, tmp_path):
    is_blank = np.arange(len(frame)) % 5 == 0
    y = ((frame.age - 40) / 20) ** 2 + np.where(is_blank, 5, frame.area / 60)
    X = frame.assign(area=frame.area.mask(is_blank))
    found = effects_of(X, y, Booster(), tmp_path)
    age, area = found["age"], found["area"]
    bend = ((np.array(age["x"]) - 40) / 20) ** 2
    assert_allclose(age["y"] - np.mean(age["y"]), bend - bend.mean(), atol=0.25)
    assert (age["direction"], age["coefficient"], area["direction"]) == ("mixed", None, "+")
    assert area["slope"] == pytest.approx(1 / 60, rel=0.1)
    assert area["blank"] - np.mean(area["y"]) == pytest.approx(3, abs=0.2)


def test_stand_ins_are_delivered_and_replacements_hold_as_much(frame):
    rng = np.random.default_rng(1)
    X = frame.assign(
        log_area=np.log(frame.area),
        rooms=frame.area + 20 * rng.standard_normal(len(frame)),
        is_coast=1.0 * (frame.zone == "coast"),
        street=frame.zone + rng.choice(list("abcdefgh"), len(frame)),
        serial=[f"s{at}" for at in rng.integers(300, size=len(frame))],
    )
    search = SubsetSearch(FTestSelector(k=1), TunedLinear(alpha=1.0), keep=["area", "zone"], cv=2)
    features = search.fit(X, rng.normal(latent(X))).features_.set_index("feature")
    assert set(search.selected_) == {"area", "age", "zone"}
    stand_in = features["stand_in"][features["stand_in"] != ""].to_dict()
    assert stand_in == {"log_area": "area", "rooms": "area", "is_coast": "zone"}
    assert features["similarity"]["rooms"] == pytest.approx(
        stats.spearmanr(X.area, X.rooms)[0], abs=1e-3
    )
    assert features["replacements"][["area", "age", "zone"]].tolist() == [
        ["log_area"],
        [],
        ["street"],
    ]
