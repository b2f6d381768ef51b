"""Columns that say which rows come from the same subject."""

import re

import numpy as np
import pandas as pd

from harness.data.loading import Loaded
from harness.data.names import has_id_name, name_words

MIN_SUBJECTS = 5
# The correlation between the targets of one group from which mixing its rows flatters a model.
CLUSTERED = 0.5
_ID = r"id|#|no|nr|num|number|code|key|name|编号"
_SUBJECT = re.compile(
    r"(?:subject|subj|patient|participant|person|individual|respondent|volunteer|user|customer"
    r"|client|student|employee|speaker|donor|animal|mouse|household|受试者|患者)"
    rf" ?(?P<suffix>{_ID})?"
    # These words mean other things too, and need the suffix.
    rf"|(?P<plain>(?:cust|member|account|pat|pt|emp|athlete|player) ?(?:{_ID})|usubjid|mrn)"
    r"|p?id"
)


def subject_column(loaded: Loaded, rows: np.ndarray) -> str | None:
    for name in loaded.schema.columns:
        match = name != loaded.target and _SUBJECT.fullmatch(" ".join(name_words(name)))
        if not match:
            continue
        column = groups_of(loaded, name, rows).dropna()
        if column.dtype == "category":
            # A bare `subject` that holds Maths and History is a feature.
            plain = match["suffix"] not in (None, "name") or bool(match["plain"])
            plain = plain or column.cat.categories.str.contains(r"\d").all()
            plain = plain or column.nunique() > 20
        else:
            plain = column.dtype.kind == "f" and (column % 1 == 0).all()
        if plain and _repeats(column, len(rows)):
            return name
    return None


def groups_of(loaded: Loaded, name: str, rows: np.ndarray) -> pd.Series:
    """The column, filled down if it names each group on its first row only."""
    column = loaded.table.column(name)
    named = column.dropna()
    heads_runs = pd.notna(column.iloc[0]) and named.is_unique and len(named) <= len(column) / 2
    return (column.ffill() if heads_runs else column).iloc[rows]


def possible_groups(loaded: Loaded, rows: np.ndarray) -> str | None:
    """A repeating id of something else, such as a store, within which the target hardly varies."""
    if loaded.target is None:
        return None
    target = loaded.table.column(loaded.target).iloc[rows]
    for name in loaded.schema.columns:
        if name == loaded.target or not has_id_name(name):
            continue
        column = loaded.table.column(name).iloc[rows].dropna()
        if _repeats(column, len(rows)) and _is_clustered(target.loc[column.index], column):
            return name
    return None


def _repeats(column: pd.Series, rows: int) -> bool:
    return MIN_SUBJECTS <= column.nunique() <= 0.95 * len(column) >= 0.45 * rows


def _is_clustered(target: pd.Series, groups: pd.Series) -> bool:
    ranks = pd.Series(pd.factorize(target, sort=True)[0], target.index).rank()
    within = ranks - ranks.groupby(groups, observed=True).transform("mean")
    freedom = len(ranks) - groups.nunique()
    return freedom >= 20 and (within**2).sum() / freedom < (1 - CLUSTERED) * ranks.var()
