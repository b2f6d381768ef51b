"""Which rows are labelled, and what each column is for."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harness.data.copies import Column, label_copies, replayed_rows
from harness.data.filters import filter_rows
from harness.data.identifiers import EMPTY, IDENTIFIER, NEARLY_UNIQUE, unusable_columns
from harness.data.loading import Loaded
from harness.data.names import clean_name, match_columns
from harness.data.notes import Note, count, listing, override
from harness.data.spec import DatasetSpec
from harness.data.structure import Structure, find_structure
from harness.errors import InputError

DROPPED = "dataset.drop"


@dataclass(frozen=True)
class Roles:
    rows: np.ndarray
    unlabelled: np.ndarray
    features: list[str]
    keep: list[str]
    excluded: dict[str, str]
    structure: Structure
    copies: np.ndarray | None


def assign_roles(loaded: Loaded, spec: DatasetSpec) -> Roles:
    rows, unlabelled = _split_rows(loaded, spec)
    structure = find_structure(loaded, spec, rows)
    names = [name for name in loaded.schema.columns if name != loaded.target]
    reasons, copies = unusable_columns(loaded.table), None
    if spec.copies and structure.time is not None:
        stamps = {*reasons, *structure.columns, structure.time.name}
        new = _not_replayed(loaded, [name for name in names if name not in stamps], rows)
        rows, structure = rows[new], replace(structure, time=structure.time[new])
    if spec.copies:
        # Rows at different times or of different subjects are separate observations.
        compared = [name for name in names if name not in reasons or name in structure.columns]
        copies = _find_copies(loaded, compared, rows, near=structure.scheme == "shuffled")
    if copies is not None and copies.max() + 1 < NEARLY_UNIQUE * len(rows):
        reasons |= _hidden_identifiers(loaded, compared, rows)
    automatic = reasons | structure.columns
    keep, drop, include = (_picked(loaded, spec, key) for key in ("keep", "drop", "include"))
    keep = _settle_conflicts(keep, drop, spec)
    wanted = {*keep, *include}
    excluded = {name: reason for name, reason in automatic.items() if name not in wanted}
    excluded |= dict.fromkeys(set(drop) - set(keep), DROPPED)
    excluded = {name: excluded[name] for name in names if name in excluded}
    _report_exclusions(loaded, excluded, spec)
    _forget_unused(loaded, excluded.keys() - structure.columns.keys(), set(drop))
    features = [name for name in names if name not in excluded]
    return Roles(rows, unlabelled, features, keep, excluded, structure, copies)


def _split_rows(loaded: Loaded, spec: DatasetSpec) -> tuple[np.ndarray, np.ndarray]:
    rows = filter_rows(loaded.table, spec.filter)
    if loaded.target is None:
        return rows, rows[:0]
    missing = loaded.table.column(loaded.target).isna().to_numpy()[rows]
    if missing.any():
        message = f"Set aside {count(int(missing.sum()), 'row')} without {loaded.target}."
        loaded.table.decisions.append(Note("unlabelled", message, [loaded.target]))
    return rows[~missing], rows[missing]


def _picked(loaded: Loaded, spec: DatasetSpec, key: str) -> list[str]:
    patterns = getattr(spec, key)
    if loaded.target in set(map(clean_name, patterns)):
        raise InputError(f"dataset.{key} has the target, {loaded.target}. Take it off the list.")
    found = match_columns(key, patterns, list(loaded.schema.columns))
    return [name for name in found if name != loaded.target]


def _settle_conflicts(keep: list[str], drop: list[str], spec: DatasetSpec) -> list[str]:
    """`keep` beats a pattern in `drop`, and a name in `drop` beats a pattern in `keep`."""
    named = set(drop).intersection(map(clean_name, spec.drop))
    if both := sorted(named.intersection(map(clean_name, spec.keep))):
        raise InputError(
            f"dataset.keep and dataset.drop both have {listing(both)}. Take it off one list."
        )
    return [name for name in keep if name not in named]


def _report_exclusions(loaded: Loaded, excluded: dict[str, str], spec: DatasetSpec) -> None:
    for reason in dict.fromkeys(excluded.values()):
        if reason in (DROPPED, "time", "groups"):
            continue
        names = [name for name in excluded if excluded[name] == reason]
        message = f"Left out as {reason}: {listing(names)}"
        if reason != EMPTY:
            back = "it" if len(names) == 1 else "one"
            message += f"; {override('include', [*spec.include, names[0]])} brings {back} back"
        loaded.table.decisions.append(Note("excluded", message + ".", names))


def _forget_unused(loaded: Loaded, unused: set[str], dropped: set[str]) -> None:
    """Doubts about the cells of a column do not matter once it is left out, unless they are why."""
    moot = {"nested": set(), "nearly_numbers": dropped}
    warnings = loaded.table.warnings
    warnings[:] = [each for each in warnings if not moot.get(each.kind, unused) >= {*each.columns}]


def _target_and(loaded: Loaded, names: list[str], rows: np.ndarray) -> Column:
    table = loaded.table

    def column(position: int) -> np.ndarray | pd.api.extensions.ExtensionArray:
        name = names[position - 1] if position else loaded.target
        if name is None:
            return np.zeros(len(rows))
        if name in table.others:
            return table.others[name].array[rows]
        return table.numbers[rows, table.positions[name]]

    return column


def _find_copies(
    loaded: Loaded, names: list[str], rows: np.ndarray, near: bool
) -> np.ndarray | None:
    copies = label_copies(_target_and(loaded, names, rows), len(rows), len(names) + 1, near)
    if copies is not None:
        message = (
            f"Found {count(len(rows) - int(copies.max()) - 1, 'row')} repeating another, wholly or "
            "nearly; repeats stay in one fold, and dataset.copies=null treats them as independent."
        )
        loaded.table.decisions.append(Note("copies", message))
    return copies


def _hidden_identifiers(loaded: Loaded, names: list[str], rows: np.ndarray) -> dict[str, str]:
    """Rows that were repeated exactly, with their identifier, hide its uniqueness."""
    copies = label_copies(_target_and(loaded, names, rows), len(rows), len(names) + 1, near=False)
    if copies is None:
        return {}
    hidden = unusable_columns(loaded.table.take(rows[np.unique(copies, return_index=True)[1]]))
    return {name: reason for name, reason in hidden.items() if reason == IDENTIFIER}


def _not_replayed(loaded: Loaded, names: list[str], rows: np.ndarray) -> np.ndarray:
    """Folds in time cannot keep a row with its later copy, and would score what they saw."""
    replayed = replayed_rows(_target_and(loaded, names, rows), len(rows), len(names) + 1)
    if replayed.any():
        message = (
            f"Left out {count(int(replayed.sum()), 'row')} repeating an earlier stretch in all but "
            "the time; dataset.copies=null keeps them."
        )
        loaded.table.decisions.append(Note("copies", message))
    return ~replayed
