import numpy as np
import pandas as pd
import pytest

from harness.data.dataset import DatasetSpec, load_dataset


@pytest.fixture
def houses():
    random, rows = np.random.default_rng(0), 40
    frame = pd.DataFrame(
        {
            "city": random.choice(["Zürich", "São Paulo", "Oslo", "NA"], rows),
            "area": random.uniform(500, 3000, rows).round(2),
            "rooms": random.integers(1, 6, rows),
            "income": random.integers(900, 90000, rows),
            "rate": random.normal(size=rows).round(3),
            "price": random.uniform(10, 99, rows).round(1),
        }
    )
    frame.loc[[4, 9], "rate"] = np.nan
    return frame


@pytest.fixture
def save(tmp_path):
    """Writes a DataFrame as CSV, or text or bytes as they are."""

    def write(content, name="table.csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load(save):
    """Loads a path, or anything that `save` takes."""

    def read(content, target="price", **keys):
        path = save(content) if isinstance(content, pd.DataFrame | str | bytes) else content
        return load_dataset(DatasetSpec(path=path, target=target, **keys))

    return read
