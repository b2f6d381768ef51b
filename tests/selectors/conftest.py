from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf
from threadpoolctl import threadpool_limits

from harness.config.building import Builder
from harness.data.target import Target

CONF = Path(__file__).parents[2] / "conf"
NAMES = sorted(path.stem for path in (CONF / "selector").glob("*.yaml"))
TARGETS = {
    0: Target.of([0.5, 1.5, 2.5]),
    2: Target.of(["a", "b"]),
    3: Target.of(["a", "b", "c"]),
    "survival": Target.of([1.0, 2.0], event=[1, 0]),
}
# The same methods with less repetition, so that the suite stays quick.
LIGHT = {
    "boruta": ["selector.n_estimators=20", "selector.max_rounds=12"],
    "stability": ["selector.n_subsamples=6"],
    "boosting": ["model@selector.model=boosting", "+selector.model.max_iter=8"],
}


def pytest_generate_tests(metafunc):
    """A test that takes `name` runs for every file in conf/selector."""
    if "name" in metafunc.fixturenames:
        metafunc.parametrize("name", NAMES)


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On tables this small, threads only wait for each other."""
    import sklearn.ensemble  # noqa: F401  (the limit reaches only libraries that are loaded)

    with threadpool_limits(1):
        yield


@pytest.fixture(params=[0, 2, 3], ids=["regression", "two_classes", "three_classes"])
def classes(request):
    return request.param


@pytest.fixture(scope="session")
def build():
    """The selector of a file in conf/selector."""
    with initialize_config_dir(str(CONF), version_base=None):
        nodes = {
            name: compose("config", [f"selector={name}", *LIGHT.get(name, [])]).selector
            for name in NAMES
        }

    def built(name, classes=2):
        if name == "chi2" and classes in (0, "survival"):
            pytest.skip("chi2 is for classes")
        node, target = OmegaConf.to_container(nodes[name], resolve=True), TARGETS[classes]
        return Builder(target, target.default_metric).selector(node)

    return built


@pytest.fixture(scope="session")
def as_target():
    """A signal as it is, or cut into classes of equal size."""

    def target(signal, classes):
        return pd.qcut(signal, classes, labels=False) if classes else np.asarray(signal)

    return target


@pytest.fixture(scope="session")
def planted(as_target):
    """The target rises with `up` and falls with `down`; with `site=True`, it follows that too."""

    def table(classes, site=False, rows=200):
        rng = np.random.default_rng(0)
        X = pd.DataFrame(rng.random((rows, 8)), columns=["a", "b", "up", "c", "d", "down", *"ef"])
        signal = X["up"] - X["down"] + 0.05 * rng.standard_normal(rows)
        if site:
            level = rng.integers(8, size=rows)
            X.insert(3, "site", np.array(list("stuvwxyz"))[level])
            signal += 1.0 * (level % 2)
        return X, as_target(signal.to_numpy(), classes)

    return table


@pytest.fixture(scope="session")
def awkward(as_target):
    """Correlated standardised columns, of which 1 is constant and the last is a copy of 0."""

    def table(classes, rows, columns):
        rng = np.random.default_rng(1)
        X = rng.standard_normal((rows, columns)) + 0.5 * rng.standard_normal((rows, 1))
        X = (X - X.mean(axis=0)) / X.std(axis=0)
        X[:, 1], X[:, -1] = 0.0, X[:, 0]
        signal = X[:, [0, 2, 3, 4]] @ [1.0, -0.8, 0.6, 0.4] + 0.7 * rng.standard_normal(rows)
        return X, as_target(signal, classes)

    return table
