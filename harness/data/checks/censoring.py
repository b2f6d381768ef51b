"""Whether the target looks like a time to an event that some rows never saw."""

import re

import pandas as pd
from scipy.special import bdtr

from harness.data.names import name_words
from harness.data.notes import Doubt, Note, override

# Any strong yes/no predictor has the pattern of an event, so the values alone cannot settle it.
_DURATION = re.compile(r"time|duration|tenure|surv|follow|days|weeks|months|years")
_EVENT = re.compile(r"event|status|cens|dead|death|died|relaps|recur|fail|churn|observed|arrest")


def censoring_notes(X: pd.DataFrame, y: pd.Series) -> list[Note]:
    """Warns of a column of two values with two of three signs.

    They are its name, the target's name, and that the longest times have mostly one of its values.
    """
    if y.min() < 0:
        return []
    is_duration = bool(_DURATION.search(" ".join(name_words(str(y.name)))))
    named = [name for name in X.columns if _EVENT.search(name.casefold())]
    for name in [*named, *X.columns[:200]] if is_duration else named:
        if X[name].iloc[:200].nunique() > 2 or X[name].nunique() != 2:
            continue
        if (is_duration and name in named) or _thins_out(X[name], y):
            message = (
                f"{y.name} looks like a time to an event, and {name} like whether it was seen, "
                f"which is not known beforehand; if so, set {override('event', name)}."
            )
            return [Doubt("censoring", message, [name])]
    return []


def _thins_out(flag: pd.Series, y: pd.Series) -> bool:
    """Among the longest tenth one value has under half its share, and not by chance (binomial)."""
    longest = flag[y >= y.quantile(0.9)].dropna()
    for value, share in flag.value_counts(normalize=True).items():
        rows = int((longest == value).sum())
        if rows < share * len(longest) / 2 and bdtr(rows, len(longest), share) < 1e-3:
            return True
    return False
