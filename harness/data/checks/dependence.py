"""How rows depend on each other, which the folds, the baselines and the resampling respect."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from harness.data.checks.duplicates import find_duplicates
from harness.data.checks.entities import (
    Grouping,
    find_panel,
    find_subjects,
    groupings,
    groups_of,
    named_subjects,
)
from harness.data.checks.probe import Probe
from harness.data.checks.series import ROW_ORDER, found_times, serial_order, sorted_dates
from harness.data.checks.times import times_of, with_parts
from harness.data.folds import MIN_PANEL_PERIODS
from harness.data.names import has_id_name
from harness.data.notes import Note, count, override
from harness.errors import InputError

_MIN_ROWS = 10


@dataclass(frozen=True)
class Dependence:
    """`columns` maps those that serve the folds, and so are no features, to their role."""

    groups: pd.Series | None = None
    time: pd.Series | None = None
    copies: np.ndarray | None = None
    columns: dict[str, str] = field(default_factory=dict)
    decisions: list[Note] = field(default_factory=list)
    warnings: list[Note] = field(default_factory=list)

    @property
    def scheme(self) -> str:
        if self.groups is None:
            return "shuffled" if self.time is None else "time"
        return "groups" if self.time is None or self.time.nunique() < MIN_PANEL_PERIODS else "time"


@dataclass(frozen=True)
class _Found:
    entity: Grouping | None = None
    time: pd.Series | None = None
    time_columns: list[str] = field(default_factory=list)


def find_dependence(
    frame: pd.DataFrame,
    y: pd.Series | None,
    *,
    groups: str | None = "auto",
    time: str | None = "auto",
    copies: bool = True,
    clocks: Collection[str] = (),
    unusable: Collection[str] = (),
) -> Dependence:
    """Find the time, the entity and the duplicates of a typed table's rows, in file order.

    `groups` and `time` are a column, "auto" or None. `clocks` are the times of day, in hours,
    and the `unusable` columns are identifiers, free text or empty.
    """
    for key, name in (("groups", groups), ("time", time)):
        if name not in ("auto", None) and y is not None and name == y.name:
            raise InputError(f"dataset.{key}={name} is the target. Name another column, or null.")
    if not len(frame):
        return Dependence()
    labels = find_duplicates(frame, y, ignore=unusable) if copies else None
    probe = Probe(frame, y, unusable, clocks, labels)
    found = _Found(
        _named_groups(probe, groups) if groups not in ("auto", None) else None,
        *(times_of(frame, time, clocks) if time not in ("auto", None) else ()),
    )
    subjects = None
    # Naming the groups asks for scores on new groups, so no time is then sought.
    if found.entity is None and "auto" in (groups, time) and len(frame) >= _MIN_ROWS:
        subjects, candidates = named_subjects(probe) if groups else None, groupings(probe)
        if time == "auto":
            found = _search(probe, candidates, subjects, bool(groups))
        elif time is None:
            found = _Found(subjects or find_subjects(candidates))
        else:
            found = replace(found, entity=_entity_in_time(candidates, subjects, time))
    result = _described(found, subjects)
    if result.scheme == "shuffled" and groups:
        result.warnings.extend(_shared_targets(probe))
    elif copies and result.scheme != "shuffled":
        labels = find_duplicates(frame, y, result.groups, result.time, unusable)
    if labels is not None:
        message = (
            f"Found {count(len(frame) - int(labels.max()) - 1, 'row')} repeating another; "
            "duplicates stay in one fold, and dataset.copies=null treats them as independent."
        )
        result.decisions.append(Note("copies", message))
    return replace(result, copies=labels)


def _search(
    probe: Probe, candidates: list[Grouping], subjects: Grouping | None, may_group: bool
) -> _Found:
    """From the plainest evidence to the weakest: sorted dates, a panel, subjects, neighbours."""
    date = sorted_dates(probe)
    panel = find_panel(candidates, date) if date else None
    if date and not panel:
        times, columns = found_times(probe, date)
        # Dates that start again with each subject order the visits, not the table.
        if not subjects or times.is_monotonic_increasing or times.is_monotonic_decreasing:
            entity = _entity_in_time(candidates, subjects, date) if may_group else None
            return _Found(entity, times, columns)
    if panel := panel or find_panel(candidates):
        entity, period = panel
        times, columns = found_times(probe, period)
        is_dated = period in probe.calendars
        if is_dated and entity.divides(period):
            return _Found(None, with_parts(times, entity.labels), columns)
        # A patient's visits are their own, and no shared time, unless most fall on the same dates.
        are_people = subjects and subjects.names[0].lower() != "id"
        is_shared = not are_people or (is_dated and entity.fills(period))
        if is_shared and (may_group or times.nunique() >= MIN_PANEL_PERIODS):
            return _Found(entity if may_group else None, times, columns)
    entity = subjects or (find_subjects(candidates) if may_group else None)
    if entity and not subjects and (steps := entity.as_periods()) is not None:
        return _Found(None, steps)
    if entity is None and (order := serial_order(probe)):
        return _Found(None, *order)
    return _Found(entity)


def _entity_in_time(
    candidates: list[Grouping], subjects: Grouping | None, time: str
) -> Grouping | None:
    if panel := find_panel(candidates, time):
        return panel[0]
    if subjects and subjects.shares_target:
        return subjects
    # A month or a monthly price also groups the rows, but is over before the scored ones begin.
    return find_subjects([each for each in candidates if each.outlasts(time)])


def _named_groups(probe: Probe, name: str) -> Grouping:
    found = Grouping(probe, groups_of(probe.frame[name]), (name,), is_named=True)
    if found.labels.nunique() < 2:
        raise InputError(
            f"dataset.groups={name} has fewer than two groups. Name another column, or null."
        )
    return found


def _described(found: _Found, subjects: Grouping | None) -> Dependence:
    entity, time = found.entity, found.time
    groups = None if entity is None else entity.labels
    if groups is not None and groups.hasnans:
        # Rows whose group is unknown may well share one.
        groups = groups.astype("str").fillna("(missing)").astype("category")
    result = Dependence(groups, time, columns=dict.fromkeys(found.time_columns, "time"))
    if time is not None and result.scheme == "time":
        names = found.time_columns or [str(time.name)]
        how = f"in time by {' and '.join(names)}"
        if time.name == ROW_ORDER:
            how, names = "in the order of the rows, since neighbouring rows are alike", []
        message = f"Folds run forward {how}; dataset.time=null turns that off."
        result.decisions.append(Note("time", message, names))
        if subjects:
            name = subjects.names[0]
            message = (
                f"{name} repeats, so a subject can be on both sides of a split in time; "
                f"{override('groups', name)} scores on unseen subjects instead."
            )
            result.warnings.append(Note("subjects", message, [name]))
    if entity is None or groups is None:
        return result
    many = f"each of the {count(groups.nunique(), 'group')} of {groups.name}"
    if result.scheme == "time":
        # The scored rows are of entities that the model has seen, so it may know whose they are.
        message = f"The baselines know the past of {many}; dataset.groups=null turns that off."
    elif time is None:
        message = f"Folds keep {many} whole; dataset.groups=null turns that off."
    else:
        message = (
            f"{time.name} has only {count(time.nunique(), 'period')}, so folds keep {many} whole "
            "and each period's own mean is a baseline; dataset.groups=null turns that off."
        )
    if result.scheme == "groups" and len(entity.names) == 1 and not entity.is_trait:
        result.columns[entity.names[0]] = "groups"
    result.decisions.append(Note("groups", message, list(entity.names)))
    return result


def _shared_targets(probe: Probe) -> list[Note]:
    """An id that stays a feature, such as a store's, may still be what the user would hold out."""
    for name in filter(has_id_name, probe.repeating):
        each = Grouping(probe, probe.columns[name], (name,))
        if probe.y is not None and each.repeats and each.decides_target:
            message = (
                f"Rows with the same {name} have much the same {probe.y.name}, and the folds "
                f"mix them; to score on new values of it, set {override('groups', name)}."
            )
            return [Note("subjects", message, [name])]
    return []
