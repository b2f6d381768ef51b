"""The numbers behind the diagnostic charts. Each row counts by its weight."""

import numpy as np
import pandas as pd

_STEPS = 200


def equal_groups(predicted: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Each row's group, of `count` with about equal weight. Equal predictions stay together."""
    value = np.unique(predicted, return_inverse=True)[1]
    totals = np.bincount(value, weights)
    middle = (np.cumsum(totals) - totals / 2) / totals.sum()
    return (middle * count).astype(int)[value]


def group_means(
    actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray, count: int = 10
) -> pd.DataFrame:
    """The mean `predicted` and `actual` value of groups of rows, from the lowest prediction up."""
    group = np.unique(equal_groups(predicted, weights, count), return_inverse=True)[1]
    means = {
        name: np.bincount(group, weights * values) / np.bincount(group, weights)
        for name, values in (("predicted", predicted), ("actual", actual))
    }
    return pd.DataFrame({"rows": np.bincount(group), **means})


def cutoffs(actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    """What comes of flagging the rows at or above each `cutoff`, from the highest down.

    `actual` is 1 for a row of the class, or any amount, of which `recall` is then the share found.
    """
    negated, value = np.unique(-predicted, return_inverse=True)
    flagged, found = (np.cumsum(np.bincount(value, each)) for each in (weights, weights * actual))
    with np.errstate(divide="ignore", invalid="ignore"):
        table = pd.DataFrame(
            {
                "cutoff": -negated,
                "flagged": flagged / flagged[-1],
                "recall": found / found[-1],
                "precision": found / flagged,
                "false_alarms": (flagged - found) / (flagged - found)[-1],
            }
        )
    # Both shares only rise, so even steps of their sum keep every bend, for a rare class too.
    return thinned(table, (table["flagged"] + table["recall"].fillna(0)).to_numpy() / 2)


def thinned(table: pd.DataFrame, progress: np.ndarray, steps: int = _STEPS) -> pd.DataFrame:
    """The first rows at which `progress`, which rises to 1, reaches each of so many even steps."""
    rows = np.searchsorted(progress, np.linspace(0, 1, steps + 1) - 1e-12)
    return table.iloc[np.unique(np.append(rows.clip(max=len(table) - 1), len(table) - 1))]


def kaplan_meier(times: np.ndarray, event: np.ndarray, weights: np.ndarray) -> pd.Series:
    """The share still without the event, just after each time."""
    distinct, step = np.unique(times, return_inverse=True)
    at_risk = np.cumsum(np.bincount(step, weights)[::-1])[::-1]
    return pd.Series(np.cumprod(1 - np.bincount(step, weights * event) / at_risk), distinct)
