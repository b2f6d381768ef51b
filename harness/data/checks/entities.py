"""Columns that say whose row it is: the entity of a panel, or a subject measured repeatedly."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from harness.data.checks.likeness import (
    Clustering,
    as_numbers,
    clustering,
    ranks_of,
    serial_correlation,
    sortedness,
    wanders,
)
from harness.data.checks.probe import MAX_ROWS, Probe
from harness.data.checks.times import are_ordered_labels, is_date, is_even, is_year
from harness.data.folds import MIN_PANEL_PERIODS
from harness.data.names import name_words

MIN_SUBJECTS = 5
# One or two constant columns may be a measurement's own log or square.
_MIN_TRAITS = 3
# Few experiments have a factor with this many levels.
_MANY_LEVELS = 30
# The features' mean correlation within a group, from which a model can tell the groups apart.
_RECOGNISABLE = 0.25
# A patient with nothing but a level of their own has the very values of a category that decides
# the target. Only the name tells them apart.
_ID = r"id|#|no|nr|num|number|code|key|name|编号"
_SUBJECT = re.compile(
    r"(?:subject|subj|patient|participant|person|individual|respondent|volunteer|user|customer"
    r"|client|student|employee|speaker|donor|animal|mouse|household|受试者|患者)"
    rf" ?(?P<suffix>{_ID})?"
    # These words mean other things too, and need the suffix.
    rf"|(?P<plain>(?:cust|member|account|pat|pt|emp|athlete|player) ?(?:{_ID})|usubjid|mrn)"
    r"|p?id"
)


@dataclass(frozen=True)
class Grouping:
    """The rows grouped by `labels`, which come from the columns `names`."""

    probe: Probe
    labels: pd.Series
    names: tuple[str, ...]
    is_named: bool = False

    @property
    def is_trait(self) -> bool:
        """A measurement that stands in for an id, and so is still a feature."""
        return not (self.is_named or self.names[0] in self.probe.labels)

    @cached_property
    def _codes(self) -> np.ndarray:
        if self.labels is self.probe.columns.get(self.names[0]):
            return self.probe.codes(self.names[0])
        return pd.factorize(self.labels, sort=True)[0]

    @cached_property
    def levels(self) -> int:
        return int(self._codes.max()) + 1

    @cached_property
    def repeats(self) -> bool:
        known = np.count_nonzero(self._codes >= 0)
        return bool(2 <= self.levels <= 0.95 * known >= 0.45 * len(self._codes))

    @cached_property
    def runs(self) -> int:
        return int(np.count_nonzero(np.diff(self._codes))) + 1

    @cached_property
    def _rows(self) -> np.ndarray:
        """All labelled rows or, in a long table, the first ones of some groups."""
        step = max(1, min(len(self._codes) // MAX_ROWS, self.levels // _MANY_LEVELS))
        rows = np.flatnonzero((self._codes >= 0) & (self._codes % np.intp(step) == 0))
        head = rows[:MAX_ROWS]
        fewest = np.bincount(self._codes[head], minlength=self.levels).min()
        if len(rows) == len(head) or fewest >= 10:
            return head
        seen = pd.Series(rows).groupby(self._codes[rows]).cumcount().to_numpy()
        return rows[seen < max(2, MAX_ROWS * step // self.levels)]

    @cached_property
    def _group(self) -> np.ndarray:
        return np.unique(self._codes[self._rows], return_inverse=True)[1]

    def _clustering(self, names: list[str]) -> Clustering:
        is_number = self.labels.dtype != "category"
        return clustering(self.probe.ranks(self._rows, names), self._group, is_number)

    @cached_property
    def shares_target(self) -> bool:
        return bool(self._clustering([]).correlation[0])

    @property
    def decides_target(self) -> bool:
        alike = clustering(self.probe.ranks(self._rows, []), self._group).correlation[0]
        return self.levels >= MIN_SUBJECTS and bool(alike > 0.5)

    def outlasts(self, time: str) -> bool:
        """Whether a group's rows are spread over much of the time."""
        times = pd.Series(as_numbers(self.probe.frame[time].iloc[self._rows])).rank().fillna(0)
        return bool(times.groupby(self._group).transform("mean").var() < times.var() * 0.75)

    @cached_property
    def _features(self) -> list[str]:
        return [name for name in self.probe.witnesses if name not in self.names]

    @cached_property
    def _likeness(self) -> Clustering:
        return self._clustering(self._features)

    @cached_property
    def fingerprint(self) -> float:
        """The features' mean correlation within a group: how well they give the group away."""
        return float(self._likeness.correlation[1:].mean()) if self._features else 0.0

    @property
    def has_visits(self) -> bool:
        return any(self.fills(name) and self.is_key_with(name) for name in self.probe.repeating)

    def fills(self, name: str) -> bool:
        """Whether the rows cover much of the grid of groups by this column's values."""
        return len(self._codes) >= self.levels * self.probe.levels(name) / 3

    def is_key_with(self, name: str) -> bool:
        """Whether a group's rows differ in this column, though chance would make many agree.

        Chance agreements are about Poisson, so none where 10 are due has a chance of e^-10.
        """
        if name in self.names or self.probe.levels(name) * self.levels < len(self._codes) / 2:
            return False
        codes, rows = self.probe.codes(name)[self._rows], len(self._rows)
        if codes.min() < 0:
            return False
        due = _pairs(self._group) * _pairs(codes) / (rows * (rows - 1) / 2)
        cells = np.sort(self._group * len(self._codes) + codes)
        # Counting neighbours is quick, and misses only pairs among three or more.
        is_rare = due >= 10 and np.count_nonzero(cells[1:] == cells[:-1]) <= due / 20
        return bool(is_rare) and _pairs(pd.factorize(cells)[0]) <= due / 20

    def _along(self, period: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The target and the features, the rows' times, and their order by group and time."""
        times = as_numbers(self.probe.frame[period].iloc[self._rows])
        ranks = self.probe.ranks(self._rows, [name for name in self._features if name != period])
        return ranks, times, np.lexsort((times, self._group))

    def persistence(self, period: str) -> float:
        """How far values follow on from one period to the next, if more than one column does."""
        ranks, _, order = self._along(period)
        linked = np.diff(self._group[order]) == 0
        moves = np.mean(np.diff(ranks[order], axis=0)[linked] != 0, axis=0) > 0.5
        within = clustering(ranks[:, moves], self._group).within
        alike = serial_correlation(within[order], linked)
        # A few classes, each sorted and numbered from 1, follow on too, but do not wander.
        is_free = np.array([sortedness(each) < 0.9 for each in within[order].T], bool)
        is_sure = self.levels >= MIN_SUBJECTS or wanders(within[order][:, is_free & (alike > 0)])
        return float(alike.mean()) if np.count_nonzero(alike) > 1 and is_sure else 0.0

    def divides(self, period: str) -> bool:
        """Whether these are the quarters or months of a year, or the hours of a day.

        A month is more like the next month than like itself a year on; a store is not.
        """
        parts = (4, 12) if is_year(self.probe.frame[period]) else (24,)
        if self.labels.dtype == "category" or self.levels not in parts:
            return False
        ranks, times, order = self._along(period)
        in_time = np.lexsort((self._group, times))
        near = np.abs(np.diff(ranks[in_time], axis=0)).mean(axis=0)
        far = np.abs(np.diff(ranks[order], axis=0))[np.diff(self._group[order]) == 0].mean(axis=0)
        varies = ~clustering(ranks, pd.factorize(times)[0]).is_constant & (far > 0)
        return bool(near[varies].sum() < far[varies].sum())

    def are_subjects(self) -> bool:
        """A category that only shifts the target is a feature. A subject shows in more ways."""
        if self.levels < 2 * MIN_SUBJECTS:
            return False
        # Growth over the visits can hide a subject's level, but not their sex or their diet.
        if not self.shares_target:
            is_led = not self.is_trait and self.probe.followers(self.names[0]) and self.has_visits
            return bool(is_led and self._likeness.is_constant[1:].any())
        traits = np.count_nonzero(self._likeness.is_constant[1:])
        is_known = traits or self.fingerprint >= _RECOGNISABLE or self.levels >= _MANY_LEVELS
        if is_known and not self.is_trait and self.has_visits:
            return True
        # The ties of a measurement, and the members of a natural kind, are often single.
        if np.mean(np.bincount(self._group) == 1) > 0.25:
            return False
        if self.is_trait:
            # Without an id, a subject's own height serves, if their other traits follow it.
            return bool(traits >= _MIN_TRAITS) and self._misleads()
        is_in_runs = self.runs < 1.1 * self.levels
        return bool(traits and is_in_runs and self.fingerprint >= 0.1) or self._misleads()

    def as_periods(self) -> pd.Series | None:
        """Each row's time, if the groups are batches whose levels wander from one to the next."""
        place = self._codes
        if self.runs < 1.1 * self.levels and self.labels.dtype == "category":
            place = pd.factorize(self.labels)[0]
        means = self.probe.ranks(self._rows, self._features) - self._likeness.within
        first = np.unique(place[self._rows], return_index=True)[1]
        if self.labels.hasnans or not wanders(means[first][:, self._likeness.correlation > 0]):
            return None
        return pd.Series(place, self.labels.index, name=self.labels.name)

    def _misleads(self) -> bool:
        """The features give the group away, and it has a level that they do not explain.

        A chance effect's variance then grows by the product of the two correlations for each
        further row of a group (Moulton 1986).
        """
        if self.fingerprint < _RECOGNISABLE:
            return False
        ranks, within = self.probe.ranks(self._rows, self._features), self._likeness.within
        used = slice(1, 1 + (len(ranks) - self._group.max()) // 10)
        slopes = np.linalg.lstsq(within[:, used], within[:, 0], rcond=1e-2)[0]
        rest = ranks_of([pd.Series(ranks[:, 0] - ranks[:, used] @ slopes)])
        return bool(self.fingerprint * clustering(rest, self._group).correlation[0] >= 0.1)


def groupings(probe: Probe) -> list[Grouping]:
    """Every way to group the rows by one column, and then by all the text columns at once."""
    dates = {name for name in probe.calendars if is_date(probe.columns[name])}
    names = [name for name in probe.repeating if name not in dates]
    names = [name for name in names if name not in probe.clocks]
    names = [name for name in names if name in probe.labels or probe.followers(name) >= _MIN_TRAITS]
    found = [Grouping(probe, probe.columns[name], (name,)) for name in names]
    text = [name for name in names if probe.columns[name].dtype == "category"]
    if 2 <= len(text) <= 4:
        codes = probe.frame.groupby(text, observed=True, dropna=False).ngroup()
        found.append(Grouping(probe, codes.astype("category").rename(" and ".join(text)), (*text,)))
    return [each for each in found if each.repeats]


def find_panel(candidates: list[Grouping], time: str | None = None) -> tuple[Grouping, str] | None:
    """An entity and a period, or the period `time`, that together identify each row."""
    # Two hundred numbers near 2000 are more likely ids than years.
    entities = [e for e in candidates if e.names[0] not in e.probe.calendars or e.levels >= 200]
    entities = [each for each in entities if not each.is_trait]
    if not entities:
        return None
    probe = entities[0].probe
    periods = [
        name for name in probe.repeating if name == time or (not time and _steps(probe, name))
    ]
    found = [
        (rank, entity, name)
        for entity, name in product(entities, periods)
        if (rank := _panel_rank(entity, name, name == time or name in probe.calendars))
    ]
    return max(found, key=lambda each: each[0])[1:] if found else None


def _steps(probe: Probe, name: str) -> bool:
    """Whether a column could number periods: a calendar, or values at even steps."""
    column = probe.columns[name]
    if column.dtype == "category":
        return are_ordered_labels(column) and not column.hasnans
    is_stepped = name in probe.calendars or is_even(pd.Series(probe.sample[name]))
    return is_stepped and not column.hasnans


def _panel_rank(entity: Grouping, period: str, is_dated: bool) -> tuple[float, ...] | None:
    """A calendar is a period as it stands. Other numbers must fill a grid, and values persist."""
    periods = entity.probe.levels(period)
    if is_dated:
        is_possible = periods >= MIN_PANEL_PERIODS or entity.levels >= 2 * MIN_SUBJECTS
    else:
        is_possible = periods >= MIN_PANEL_PERIODS and entity.fills(period)
    if not is_possible or not entity.is_key_with(period):
        return None
    persistence = entity.persistence(period)
    rank = (is_dated, -len(entity.names), round(persistence, 1), periods, entity.levels)
    return rank if is_dated or persistence else None


def find_subjects(candidates: list[Grouping]) -> Grouping | None:
    """Groups that hold more than the duplicates of one row."""
    single = [each for each in candidates if each.levels < 0.9 * len(each.probe.distinct)]
    found = [each for each in single if len(each.names) == 1 and each.are_subjects()]
    return max(found, key=lambda each: (not each.is_trait, each.levels), default=None)


def named_subjects(probe: Probe) -> Grouping | None:
    for name, column in probe.columns.items():
        if not (match := _SUBJECT.fullmatch(" ".join(name_words(name)))):
            continue
        found = Grouping(probe, groups_of(column), (name,))
        is_plain = name in probe.labels
        if column.dtype == "category":
            # A bare `subject` that holds Maths and History is a feature.
            is_plain = match["suffix"] not in (None, "name") or bool(match["plain"])
            is_plain = is_plain or found.levels > 20
            is_plain = is_plain or column.cat.categories.astype("str").str.contains(r"\d").all()
        elif match["suffix"] is None and not match["plain"]:
            # A bare `household` from 1 to 7, with many rows each, is a size.
            is_scattered = found.levels <= 20 and found.runs > len(column) / 2
            is_plain = is_plain and (not is_scattered or found.has_visits)
        if is_plain and found.repeats and found.levels >= MIN_SUBJECTS:
            return found
    return None


def groups_of(column: pd.Series) -> pd.Series:
    """The column, filled down if it names each group on its first row only."""
    if not len(column) or pd.isna(column.iloc[0]) or column.count() > len(column) / 2:
        return column
    return column.ffill() if column.dropna().is_unique else column


def _pairs(codes: np.ndarray) -> float:
    sizes = np.bincount(codes)
    return float(sizes @ (sizes - 1) / 2)
