"""Tables that need no file: scikit-learn's data sets, and synthetic ones with a known answer."""

import numpy as np
import pandas as pd

from harness.data.reading import limits
from harness.data.spec import DatasetSpec
from harness.errors import InputError


def bundled_frame(spec: DatasetSpec) -> pd.DataFrame:
    """The table of `spec.source`, with its usual target last."""
    if spec.source == "file":
        raise InputError("No file is named. Set dataset.path=FILE and dataset.target=COLUMN.")
    if spec.source == "synthetic":
        return _synthetic(spec)
    if spec.source == "california":
        return _california()
    from sklearn import datasets

    if spec.source == "diabetes":
        return datasets.load_diabetes(as_frame=True, scaled=False).frame
    load = {"breast_cancer": datasets.load_breast_cancer, "wine": datasets.load_wine}[spec.source]
    bunch = load(as_frame=True)
    return bunch.frame.assign(target=bunch.target_names[bunch.target])


def _california() -> pd.DataFrame:
    from sklearn import datasets

    try:
        return datasets.fetch_california_housing(as_frame=True, n_retries=0).frame
    except OSError as error:
        raise InputError(
            f"The California housing table could not be downloaded ({error}). "
            "Pass a copy with dataset.path=FILE dataset.target=MedHouseVal."
        ) from None


def _synthetic(spec: DatasetSpec) -> pd.DataFrame:
    """The target is a weighted sum of the `signal_*` columns, plus noise."""
    if spec.informative > spec.features:
        raise InputError(
            f"dataset.informative={spec.informative} is more than "
            f"dataset.features={spec.features}. Lower the first or raise the second."
        )
    if spec.classes == 1 or spec.classes > spec.rows:
        raise InputError(
            f"dataset.classes={spec.classes} is not valid. "
            "Give 0 for regression, or from 2 up to the number of rows."
        )
    limits.check_shape("The synthetic table", spec.rows, spec.features)
    random = np.random.default_rng(spec.seed)
    values = random.standard_normal((spec.rows, spec.features))
    # Shuffled, so that a selector which favours early columns gains nothing.
    planted = random.permutation(spec.features)[: spec.informative]
    noise = random.standard_normal(spec.rows) * (spec.noise if spec.informative else 1)
    score = values[:, planted] @ np.linspace(2, 1, spec.informative) + noise
    names = np.empty(spec.features, dtype=object)
    names[planted] = [f"signal_{rank}" for rank in range(1, spec.informative + 1)]
    unplanted = np.setdiff1d(np.arange(spec.features), planted)
    names[unplanted] = [f"noise_{rank}" for rank in range(1, len(unplanted) + 1)]
    target = score.argsort().argsort() * spec.classes // spec.rows if spec.classes else score
    return pd.DataFrame(values, columns=names, copy=False).assign(target=target)
