"""Each way in which a remembered answer could be the wrong one."""

import json

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from harness import SubsetSearch, fingerprint
from harness.search import evaluator
from harness.search.cache import DiskCache, MemoryCache
from harness.selectors import FTestSelector
from harness.selectors.selection import Ranking


@pytest.fixture
def computed(monkeypatch):
    """The names of the tasks that really ran, since the last call."""
    names = []
    for name in ("select_task", "predict_task"):
        task = getattr(evaluator, name)
        monkeypatch.setattr(evaluator, name, lambda *a, n=name, t=task: names.append(n) or t(*a))

    def since():
        found = set(names)
        names.clear()
        return found

    return since


def answer(done):
    return (
        done.result["references"],
        done.result["selected"],
        (done.run / "candidates.csv").read_text(),
    )


def test_only_what_is_new_is_computed(cli, on_plant, computed, monkeypatch):
    first = cli(*on_plant, "selector.k=[1,3]")
    assert computed() == {"select_task", "predict_task"}
    assert answer(cli(*on_plant, "selector.k=[1,3]")) == answer(first)
    assert computed() == set()
    cli(*on_plant, "selector.k=[1,3]", "model.alpha=9")
    assert computed() == {"predict_task"}
    cli(*on_plant, "selector.k=[1,3]", "cache=false")
    assert computed() == {"select_task", "predict_task"}
    monkeypatch.setattr("harness.selectors.FTestSelector.rank", lambda *_: 1 / 0)
    assert cli(*on_plant, "selector.k=[1,2,3]").status == 0


@pytest.mark.parametrize(
    "change",
    [
        "seed=1",
        "model.alpha=50",
        "selector.model.alpha=1e4",
        "selector=mrmr",
        "transforms=minmax",
        "transforms.min_level_rows=33",
        "dataset.keep=n1",
        "dataset.drop=heat",
        "validation.folds=4",
        "metric=rmse",
        "dataset.time=n1",
        "dataset.weights=load",
        "dataset.bundles={pair:[heat,n2]}",
        "search.max_features=2",
    ],
)
def test_changed_parameters(cli, on_plant, plant, tmp_path, change):
    plant.assign(load=plant["n1"].abs() + 1).to_csv(tmp_path / "plant.csv", index=False)
    keys = [*on_plant[:2], "model=linear", *(["selector=forward"] * (change != "selector=mrmr"))]
    before = answer(cli(*on_plant[:2], "model=linear", "selector=forward"))
    assert answer(cli(*keys, change)) == answer(cli(*keys, change, "cache=false")) != before


@pytest.mark.parametrize(("column", "value"), [("heat", 2.5), ("site", "west"), ("y", 9.0)])
def test_one_changed_cell(cli, on_plant, plant, tmp_path, column, value):
    before = answer(cli(*on_plant))
    plant.loc[0, column] = value
    plant.to_csv(tmp_path / "plant.csv", index=False)
    assert answer(cli(*on_plant)) == answer(cli(*on_plant, "cache=false")) != before


@pytest.mark.parametrize(
    ("name", "value"), [("library_versions", {"numpy": "9"}), ("_own_source", "x")]
)
def test_changed_libraries_or_own_code(cli, on_plant, computed, monkeypatch, name, value):
    cli(*on_plant)
    computed()
    monkeypatch.setattr(fingerprint, name, lambda: value)
    cli(*on_plant)
    assert computed() == {"select_task", "predict_task"}


def test_a_users_changed_code_even_in_a_module_that_it_imports_late(shell, on_plant, write):
    model = """
        from sklearn.linear_model import Ridge

        class Mine(Ridge):
            def predict(self, X):
                from shift import SHIFT
                return super().predict(X) + SHIFT + {}
        """
    scores = []
    for own, imported in [(0, 0), (10, 0), (10, 100)]:
        write("mine.py", model.format(own))
        write("shift.py", f"SHIFT = {imported}")
        scores.append(shell(*on_plant, "model._target_=mine.Mine").result["score"]["value"])
    assert scores == pytest.approx([1, 10, 110], abs=0.6)


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:-9] + b"\x07" + b[-8:]]
)
def test_damaged_entries_are_computed_again(cli, on_plant, tmp_path, damage):
    before = answer(cli(*on_plant))
    for path in (tmp_path / "outputs/.cache").iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert answer(cli(*on_plant)) == before


def test_a_failure_is_not_remembered(cli, on_plant, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("harness.search.decisions.predict_all", lambda *a, **k: 1 / 0)
        assert cli(*on_plant).status == 1
    assert cli(*on_plant).status == 0


def test_the_size_is_bounded(cli, on_plant, tmp_path):
    assert cli(*on_plant, "cache_gb=0.00002").status == 0
    assert 0 < len(list((tmp_path / "outputs/.cache").iterdir())) <= 20_000 / 4096


@pytest.mark.parametrize("on_disk", [True, False])
def test_lambdas_never_get_each_others_answers(plant, tmp_path, on_disk):
    def score(power, cache):
        model = make_pipeline(FunctionTransformer(lambda X: np.abs(X) ** power), Ridge())
        search = SubsetSearch(FTestSelector(), model, k=2, cv=2, n_jobs=1, cache=cache)
        return search.fit(plant.drop(columns="y"), plant["y"]).score_["value"]

    shared = tmp_path if on_disk else MemoryCache()
    assert [score(power, shared) for power in range(6)] == [score(p, None) for p in range(6)]


@pytest.mark.parametrize(
    ("folder", "version", "is_kept"),
    [
        ("dist-packages", "__version__ = '1'", True),
        ("site-packages", "", False),
        ("src", "__version__ = '1'", False),
    ],
)
def test_only_installed_and_versioned_code_is_kept_on_disk(
    cli, on_plant, write, computed, monkeypatch, tmp_path, folder, version, is_kept
):
    name = "in_" + folder.replace("-", "_")
    model = "from sklearn.linear_model import Ridge\nclass Mine(Ridge): ..."
    write(f"{folder}/{name}/__init__.py", f"{version}\n{model}")
    monkeypatch.syspath_prepend(tmp_path / folder)
    for _ in range(2):
        computed()
        assert cli(*on_plant, f"model._target_={name}.Mine").status == 0
    assert computed() == (set() if is_kept else {"predict_task"})


def test_entries_are_json_and_arrays(tmp_path):
    cache = DiskCache(tmp_path)
    ranking = Ranking(np.arange(3), np.array([np.nan, 1, 2]), curve={"k": [1, 2.5], 3: ("a", None)})
    cache.put("memo", {"key": ranking})
    found = cache.get("memo")["key"]
    np.testing.assert_equal(vars(found), vars(ranking))
    assert json.loads((tmp_path / "memo").read_bytes()[8:].partition(b"\n")[0])
    cache.put("other", {"key": Ridge()})
    assert cache.get("other") is None
