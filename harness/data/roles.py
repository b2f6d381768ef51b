"""Which rows are labelled, and what each column is for."""

from dataclasses import dataclass

import numpy as np

from harness.data.checks.dependence import Dependence, find_dependence
from harness.data.checks.identifiers import EMPTY, IDENTIFIER, NEARLY_UNIQUE, unusable_columns
from harness.data.filters import filter_rows
from harness.data.loading import Loaded
from harness.data.names import clean_name, find_column, match_columns
from harness.data.notes import Doubt, Note, count, listing, override
from harness.data.spec import DatasetSpec
from harness.errors import InputError

DROPPED = "dataset.drop"
# The keys that name a column which belongs to the target, and is never a feature.
OUTCOME_KEYS = ("weights", "exposure", "event")


@dataclass(frozen=True)
class Roles:
    """`outcome` has the column for each of `y` and the `OUTCOME_KEYS` that is in use."""

    rows: np.ndarray
    unlabelled: np.ndarray
    outcome: dict[str, str]
    features: list[str]
    keep: list[str]
    excluded: dict[str, str]
    bundles: dict[str, list[str]]
    current: list[str]
    dependence: Dependence
    notes: list[Note]


def assign_roles(loaded: Loaded, spec: DatasetSpec) -> Roles:
    """The notes include those of `loaded` that still matter."""
    table, types = loaded.table, loaded.schema.columns
    stored = [name for name in types if name in table.positions]
    outcome = outcome_columns(spec, loaded.target, stored)
    rows, notes = filter_rows(table, types, spec.filter)
    unlabelled = rows[:0]
    for name in (outcome[key] for key in ("y", "event") if key in outcome):
        if (missing := table.column(name).isna().to_numpy()[rows]).any():
            message = f"Set aside {count(int(missing.sum()), 'row')} without {name}."
            notes.append(Note("unlabelled", message, [name]))
            rows, unlabelled = rows[~missing], np.union1d(unlabelled, rows[missing])
    reasons = unusable_columns(table)
    candidates = [name for name in stored if name not in outcome.values()]
    dependence = _dependence(loaded, spec, candidates, rows, reasons)
    if dependence.copies is not None and dependence.copies.max() + 1 < NEARLY_UNIQUE * len(rows):
        # Rows that were repeated with their identifier hide its uniqueness.
        once = table.take(np.sort(rows[np.unique(dependence.copies, return_index=True)[1]]))
        reasons |= {name: why for name, why in unusable_columns(once).items() if why == IDENTIFIER}
    # The time of day that completes a date is that date's hour.
    hours = {name for name in dependence.columns if types[name].kind == "clock"}
    hours -= {getattr(dependence.time, "name", None)}
    reasons |= {name: role for name, role in dependence.columns.items() if name not in hours}
    keep, excluded = _chosen(loaded, spec, outcome, reasons)
    features = [name for name in types if name not in excluded and name != loaded.target]
    notes += [*dependence.decisions, *_exclusion_notes(excluded, spec)]
    notes += [Doubt(each.kind, each.message, each.columns) for each in dependence.warnings]
    # Doubts about the cells of a column do not matter once it is left out, unless they are why.
    unused = excluded.keys() - dependence.columns.keys() - set(outcome.values())
    moot = {"nested": set(), "nearly_numbers": {n for n in unused if excluded[n] == DROPPED}}
    earlier = [
        note
        for note in loaded.notes
        if not (isinstance(note, Doubt) and moot.get(note.kind, unused) >= {*note.columns})
    ]
    bundles, current = (
        _bundles(spec, features, excluded),
        _features("current", spec.current, features, excluded),
    )
    return Roles(
        rows,
        unlabelled,
        outcome,
        features,
        keep,
        excluded,
        bundles,
        current,
        dependence,
        earlier + notes,
    )


def outcome_columns(spec: DatasetSpec, target: str | None, names: list[str]) -> dict[str, str]:
    found = {} if target is None else {"y": target}
    for key in (key for key in OUTCOME_KEYS if getattr(spec, key) is not None):
        if (name := find_column(key, getattr(spec, key), names)) in found.values():
            raise InputError(f"dataset.{key}={name} has another role already. Name another column.")
        found[key] = name
    return found


def _dependence(
    loaded: Loaded, spec: DatasetSpec, names: list[str], rows: np.ndarray, unusable: dict[str, str]
) -> Dependence:
    def named(key: str) -> str | None:
        if (wanted := getattr(spec, key)) in ("auto", None):
            return wanted
        if (name := find_column(key, wanted, loaded.table.names)) not in names:
            role = "the target" if name == loaded.target else "part of the target"
            raise InputError(f"dataset.{key}={wanted} is {role}. Name another column, or null.")
        return name

    # The bundled tables are independent rows, whatever their order suggests.
    groups, time = (
        None if spec.path is None and each == "auto" else each
        for each in map(named, ("groups", "time"))
    )
    return find_dependence(
        loaded.table.frame(names, rows),
        None if loaded.target is None else loaded.table.column(loaded.target).iloc[rows],
        groups=groups,
        time=time,
        copies=bool(spec.copies),
        clocks={name for name in names if loaded.schema.columns[name].kind == "clock"},
        unusable=unusable,
    )


def _chosen(
    loaded: Loaded, spec: DatasetSpec, outcome: dict[str, str], reasons: dict[str, str]
) -> tuple[list[str], dict[str, str]]:
    """The columns to keep, and why each other one is no feature.

    `keep` beats a pattern in `drop`, and a name in `drop` beats a pattern in `keep`.
    """
    types, keys = loaded.schema.columns, ("keep", "drop", "include")
    named = {key: set(map(clean_name, getattr(spec, key))) for key in keys}
    for role, name in outcome.items():
        for key in (key for key in ("keep", "include") if name in named[key]):
            held = "the target" if role == "y" else f"dataset.{role}"
            raise InputError(f"dataset.{key} has {held}, {name}. Take it off the list.")
    if both := sorted(named["keep"] & named["drop"]):
        raise InputError(
            f"dataset.keep and dataset.drop both have {listing(both)}. Take it off one list."
        )
    keep, drop, include = (set(match_columns(key, getattr(spec, key), list(types))) for key in keys)
    keep -= {*named["drop"], *outcome.values()}
    drop |= {name for name, known in types.items() if known.source in drop} - include
    wanted = keep | include
    excluded = {name: why for name, why in reasons.items() if name not in wanted}
    excluded |= dict.fromkeys(drop - keep, DROPPED) | {name: key for key, name in outcome.items()}
    others = [name for name in types if name != loaded.target]
    return [n for n in others if n in keep], {n: excluded[n] for n in others if n in excluded}


def _exclusion_notes(excluded: dict[str, str], spec: DatasetSpec) -> list[Note]:
    notes = []
    for reason in dict.fromkeys(excluded.values()):
        if reason in (DROPPED, "time", "groups", *OUTCOME_KEYS):
            continue
        names = [name for name in excluded if excluded[name] == reason]
        message = f"Left out as {reason}: {listing(names)}"
        if reason != EMPTY:
            back = "it" if len(names) == 1 else "one"
            message += f"; {override('include', [*spec.include, names[0]])} brings {back} back"
        notes.append(Note("excluded", message + ".", names))
    return notes


def _features(
    key: str, patterns: tuple[str, ...], features: list[str], excluded: dict[str, str]
) -> list[str]:
    for name in excluded.keys() & set(map(clean_name, patterns)):
        raise InputError(
            f"dataset.{key} has {name}, which is left out ({excluded[name]}). Take it off the "
            "list, or bring it back with dataset.include or dataset.drop."
        )
    return match_columns(key, patterns, features)


def _bundles(
    spec: DatasetSpec, features: list[str], excluded: dict[str, str]
) -> dict[str, list[str]]:
    """Whoever makes features of them checks that they do not overlap."""
    return {
        name: _features(f"bundles.{name}", patterns, features, excluded)
        for name, patterns in spec.bundles.items()
    }
