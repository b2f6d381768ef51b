"""onnxruntime, given model.onnx and the raw columns, against `predict`."""

import json
import sys
from pathlib import Path

import joblib
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from harness import SubsetSearch
from harness.data.encoding import TargetEncoding
from harness.models import Booster
from harness.runs.reading import read_run
from harness.selectors import FTestSelector

RELEASED = Path(__file__).parent / "format_1_runs"
EVERYTHING = ["selector=none", "validation.folds=2", "dataset.time=null", "dataset.groups=null"]
BOOSTER = ["model=boosting", "model.max_iter=40"]
TUNED_LINEAR = ["model=linear", "model._target_=harness.models.TunedLinear"]
GRADES = pd.CategoricalDtype(["low", "middle", "high"], ordered=True)
STORES = np.random.default_rng(1).normal(size=12)
TARGETS = {
    "quantity": lambda signal, rng: {"y": signal},
    "skewed": lambda signal, rng: {"y": np.exp(signal / 3)},
    "counts": lambda signal, rng: {"y": rng.poisson(np.exp(signal / 6))},
    "amounts": lambda signal, rng: {"y": np.exp(signal / 6) * (signal > 0)},
    "survival": lambda signal, rng: {
        "y": np.exp(-signal / 4),
        "seen": rng.random(len(signal)) < 0.7,
    },
    "two": lambda signal, rng: {"y": np.where(signal > np.quantile(signal, 0.8), "oui", "né")},
    "flags": lambda signal, rng: {"y": signal > 0},
    "three": lambda signal, rng: {"y": 10 * np.digitize(signal, [-2, 2])},
}
KEYS = {
    "skewed": ["metric=mae"],
    "counts": ["metric=poisson"],
    "amounts": ["metric=tweedie"],
    "survival": ["dataset.event=seen"],
    "two": ["metric=f1", "dataset.positive=oui"],
    "three": ["metric=f1"],
}


def table(rows, rng):
    """Every kind of column, each with blanks, and a signal that depends on them."""
    frame = pd.DataFrame(
        {
            "heat": rng.normal(size=rows),
            "prediction": 2.0 * rng.integers(1, 9, rows),
            "depth": rng.uniform(1, 9, rows).round(2),
            "store": rng.integers(12, size=rows),
            "site": rng.choice(["North", "south", "東", "tiny"], rows, p=[0.4, 0.3, 0.28, 0.02]),
            "town": rng.integers(25, size=rows),
            "open": rng.choice(["yes", "no"], rows),
            "grade": pd.Categorical.from_codes(rng.integers(3, size=rows), dtype=GRADES),
            "sold": pd.to_datetime(rng.integers(-4e8, 1e9, rows), unit="s"),
        }
    )
    signal = frame.heat + frame.prediction / 4 + 4 * STORES[frame.store] + frame.town % 3
    signal += 2 * (frame.site == "North") + frame.grade.cat.codes + frame.sold.dt.day_of_week % 2
    frame["town"] = "t" + frame.town.astype(str)
    frame = frame.mask(rng.random(frame.shape) < 0.05)
    frame.loc[rng.random(rows) < 0.05, "depth"] = -999
    return frame, (signal - signal.mean()).to_numpy()


def new_rows():
    frame, _ = table(400, np.random.default_rng(2))
    # Odd values lie exactly on the splits between the even ones of training.
    frame.loc[::2, "prediction"] += 1
    frame.loc[:4, "heat"] = [np.inf, -np.inf, 1e9, -1e9, 0.0]
    frame.loc[5:9, "site"] = ["west", "NORTH", "South", "n/a", "tiny"]
    frame.loc[10:12, "open"] = ["Y", "False", "perhaps"]
    frame.loc[13:15, "store"] = [77, 2.5, -0.0]
    frame.loc[16, "town"] = "elsewhere"
    frame.loc[17:19, "sold"] = pd.to_datetime(["2000-02-29", "1900-03-01", "2100-12-31"])
    return frame


def run_onnx(model, frame):
    """Passes the columns as docs/onnx.md says to."""
    onnx.checker.check_model(model, full_check=True)
    session, feed = onnxruntime.InferenceSession(model), {}
    for each in session.get_inputs():
        column = frame[each.name]
        if each.type == "tensor(string)":
            feed[each.name] = column.astype("str").fillna("").to_numpy(object)
        elif column.dtype.kind == "M":
            feed[each.name] = (column - pd.Timestamp(0)).dt.total_seconds().to_numpy()
        else:
            feed[each.name] = column.to_numpy(float)
    return session.run(None, feed), session.get_modelmeta().custom_metadata_map


def assert_agrees(model, frame, expected):
    (prediction, *probabilities), metadata = run_onnx(model, frame)
    if not probabilities:
        np.testing.assert_allclose(prediction, expected.prediction, rtol=1e-9, atol=1e-9)
        return
    assert prediction.tolist() == expected.prediction.tolist()
    names = [f"probability_{label}" for label in json.loads(metadata["classes"])]
    np.testing.assert_allclose(probabilities[0], expected[names], atol=1e-9)


@pytest.fixture
def fit(cli, tmp_path):
    def fit(kind, *keys):
        rng = np.random.default_rng(0)
        frame, signal = table(400, rng)
        frame.assign(**TARGETS[kind](signal, rng)).to_parquet(tmp_path / "shops.parquet")
        data = ["dataset.path=shops.parquet", "dataset.target=y", "n_jobs=1"]
        levels = ["transforms.max_levels=20", "transforms.min_level_rows=13"]
        return cli(*data, *levels, *EVERYTHING, *KEYS.get(kind, ()), *keys).run

    return fit


@pytest.fixture
def check(cli, tmp_path):
    def check(run):
        new_rows().to_parquet(tmp_path / "new.parquet")
        for done in (
            cli("export", run, "-o", "out", "--onnx"),
            cli("predict", run, "new.parquet", "-o", "expected.parquet"),
        ):
            assert done.status == 0, done.err
        expected = pd.read_parquet(tmp_path / "expected.parquet")
        assert expected.prediction.nunique() > 1
        assert_agrees(str(tmp_path / "out/model.onnx"), new_rows(), expected)
        return joblib.load(run / "pipeline.joblib")

    return check


@pytest.mark.parametrize("model", [BOOSTER, TUNED_LINEAR], ids=["booster", "tuned linear"])
@pytest.mark.parametrize("kind", TARGETS)
def test_every_kind_of_target(fit, check, kind, model):
    pipeline = check(fit(kind, *model))
    if kind in ("two", "three"):
        assert pipeline[-1].multipliers_ is not None
    if kind in ("skewed", "counts", "amounts"):
        assert pipeline[-1].link_ == "log"


@pytest.mark.parametrize("model", ["linear", "forest"])
@pytest.mark.parametrize("kind", ["quantity", "two", "three"])
def test_ridge_logistic_and_forests(fit, check, kind, model):
    check(fit(kind, f"model={model}"))


def test_the_table_takes_every_step_of_preparation(fit):
    run = fit("quantity", "model=linear")
    transforms = joblib.load(run / "pipeline.joblib")["features"].transforms
    encoders = {transforms.names_[at]: each for at, each in transforms.encoders_.items()}
    assert isinstance(encoders["town"], TargetEncoding) and "store" in encoders
    names = {"heat (blank)", "site=(rare)", "site=", "sold_weekday=Monday", "sold_month=May"}
    assert names | {"sold", "sold_day", "sold_hour"} <= set(transforms.encoded_names())
    types = read_run(run).result["dataset"]["schema"]["columns"]
    assert (types["depth"]["missing_codes"], types["grade"]["kind"]) == ([-999], "ordinal")


@pytest.mark.parametrize(
    ("transforms", "model"),
    [
        ("log", "linear"),
        ("log", "boosting"),
        ("sqrt", "forest"),
        ("minmax", "forest"),
        ("none", "linear"),
    ],
)
def test_transforms_and_bundles(fit, check, transforms, model):
    keys = ["selector=f_test", "selector.k=6", "dataset.bundles={place: [town, heat, site]}"]
    run = fit(
        "quantity", f"model={model}", f"transforms={transforms}", *keys, "dataset.keep=[town]"
    )
    check(run)
    derived = [name for name in read_run(run).result["selected"] if name.startswith(transforms)]
    assert bool(derived) == (transforms in ("log", "sqrt"))


@pytest.mark.parametrize("name", ["linear", "linear_classes", "forest", "tuned_classes"])
def test_released_runs(cli, tmp_path, name):
    run = RELEASED / name
    done = cli("export", run, "--data", RELEASED / "plant.csv", "-o", "out", "--onnx")
    assert done.status == 0, done.err
    new = pd.read_csv(RELEASED / "new.csv", dtype=str, keep_default_na=False)
    new = new.assign(
        **{name: pd.to_numeric(new[name]) for name in ("heat", "flow", "noise")},
        built=pd.to_datetime(new.built, dayfirst=True),
        opens=pd.to_timedelta(new.opens + ":00") / pd.Timedelta(hours=1),
        load=pd.to_numeric(new.load.str.rstrip("%")) / 100,
    )
    expected = pd.read_csv(run / "expected_predictions.csv")
    assert_agrees(str(tmp_path / "out/model.onnx"), new, expected)


@pytest.mark.parametrize("form", ["large sparse", "extreme units", "no splits"])
def test_a_search_from_python_needs_no_data(cli, tmp_path, monkeypatch, form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 5)) * (rng.random((100, 5)) < 0.5)
    y, model = X[:, 0] + X[:, 3], Ridge()
    if form == "extreme units":
        X *= [1e200, 1, 1, 1e-200, 1]
    if form == "no splits":
        model = Booster(min_samples_leaf=1000)
    monkeypatch.setattr("harness.data.columns.MAX_DENSIFIED_CELLS", 300)
    given = sparse.csr_array(X) if form == "large sparse" else X
    search = SubsetSearch(FTestSelector(k=2), model).fit(given, y)
    search.save(tmp_path / "run", report=False)
    frame = pd.DataFrame(X).add_prefix("x")
    expected = pd.DataFrame({"prediction": search.predict(given)})
    done = cli("export", "run", "--onnx")
    assert done.status == 0 and "The reduced data was not written" in done.err
    assert_agrees(str(tmp_path / "run/export/model.onnx"), frame, expected)
    assert cli("export", "run", "--onnx", "--data", "absent.csv").status == 2


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (["model=knn"], "The model KNeighborsRegressor"),
        (["transforms.scale=[{_target_: sklearn.preprocessing.Normalizer}]"], "Normalizer in"),
        (["transforms.derive=[{_target_: sklearn.decomposition.PCA}]"], "PCA in"),
    ],
)
def test_what_cannot_be_exported_says_why_and_writes_nothing(cli, on_plant, tmp_path, keys, cause):
    done = cli("export", cli(*on_plant, "selector=none", *keys).run, "-o", "out", "--onnx")
    assert done.status == 2 and cause in done.err
    assert not (tmp_path / "out").exists()


def test_other_refusals(cli, on_plant, monkeypatch):
    empty = cli(*on_plant, "selector=fdr", "dataset.target=n1", "dataset.drop=[y]").run
    assert "selected no columns" in cli("export", empty, "--onnx").err
    run = cli(*on_plant).run
    monkeypatch.setattr("onnx.checker.MAXIMUM_PROTOBUF", 100)
    assert "more than 2 GB" in cli("export", run, "--onnx").err
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "pip install onnx" in cli("export", run, "--onnx").err
    assert cli("export", run).status == 0
