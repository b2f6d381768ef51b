"""The one door: a file or a table in memory in; typed columns, their roles and the findings out."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from harness.data.checks.censoring import censoring_notes
from harness.data.checks.leaks import leak_notes
from harness.data.filters import filter_rows
from harness.data.frames import as_frame, from_frame, labels_of
from harness.data.loading import Loaded, load_table, one_column
from harness.data.names import find_column
from harness.data.new_rows import read_for_prediction, read_new, read_outcome
from harness.data.notes import Doubt, Note, count, listing
from harness.data.outcome import as_labels, outcome_values, settle_task
from harness.data.profiles import profile_columns
from harness.data.roles import Roles, assign_roles
from harness.data.schema import Schema
from harness.data.schema.inference import infer_column, infer_types, plain_types, with_parts
from harness.data.schema.kinds import Conventions
from harness.data.schema.numerals import table_decimal
from harness.data.spec import DatasetSpec
from harness.errors import InputError

__all__ = [
    "Dataset", "DatasetSpec", "Sample", "inspect_table", "load_dataset", "read_for_prediction",
    "read_outcome", "type_table", "typed_times",
]  # fmt: skip

MIN_ROWS = 10


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Labelled rows, indexed by their position in the table as it was read.

    `X` has the features and `y` the target. The others are None unless their keys apply.
    """

    X: pd.DataFrame
    y: pd.Series
    weights: pd.Series | None = None
    exposure: pd.Series | None = None
    event: pd.Series | None = None
    groups: pd.Series | None = None
    time: pd.Series | None = None


@dataclass(frozen=True, kw_only=True)
class Dataset(Sample):
    """The training rows, and what the keys and the checks say about them."""

    task: str
    schema: Schema  # of the features
    name: str = "table"
    keep: list[str] = field(default_factory=list)
    bundles: dict[str, list[str]] = field(default_factory=dict)
    current: list[str] = field(default_factory=list)
    copies: np.ndarray | None = None  # a label that duplicate rows share
    test: Sample | None = None
    unlabelled: pd.DataFrame = field(default_factory=pd.DataFrame)  # rows without a target
    excluded: dict[str, str] = field(default_factory=dict)  # why each other column is no feature
    spellings: dict[str, str] = field(default_factory=dict)  # each feature's header in the source
    decisions: list[Note] = field(default_factory=list)
    warnings: list[Note] = field(default_factory=list)
    reading: dict[str, Any] = field(default_factory=dict)
    outcome: Schema = field(default_factory=lambda: Schema({}))  # target, weights, exposure, event


def load_dataset(spec: DatasetSpec) -> Dataset:
    loaded = load_table(spec)
    names = [name for name in loaded.schema.columns if name in loaded.table.positions]
    if len(names) < 2:
        raise one_column(names)
    if loaded.target is None:
        raise InputError(f"No target is named. Set dataset.target to one of: {listing(names, 40)}.")
    _check_labelled(loaded, int(loaded.table.column(loaded.target).count()))
    return _dataset(loaded, assign_roles(loaded, spec), spec)


def inspect_table(spec: DatasetSpec) -> dict[str, Any]:
    """How the table was read and what the checks find. What would stop a run is a warning."""
    loaded = load_table(spec)
    roles = assign_roles(loaded, spec)
    task, (decisions, warnings) = None, _split(roles.notes)
    if loaded.target is not None:
        try:
            data = _dataset(loaded, roles, spec)
            task, decisions, warnings = data.task, data.decisions, data.warnings
        except InputError as error:
            warnings.append(Note("unusable", str(error)))
    return {
        "name": loaded.name,
        "rows": len(roles.rows),
        "reading": loaded.reading,
        "columns": profile_columns(loaded, roles),
        "task": task,
        "scheme": roles.dependence.scheme,
        "decisions": [asdict(note) for note in decisions],
        "warnings": [asdict(note) for note in warnings],
    }


def type_table(X: Any) -> tuple[pd.DataFrame, Schema]:
    """Any table in memory, typed as a file would be, without checks. The parts of dates come last.

    Columns are named by their labels as text. A typed frame passes unchanged.
    """
    frame = as_frame(X)
    names = labels_of(frame)
    positions = {name: at for at, name in enumerate(names)}
    if len(positions) < len(names):
        repeated = next(name for at, name in enumerate(names) if positions[name] != at)
        raise InputError(f"The column name {repeated!r} is repeated. Rename one of them.")
    if all(dtype == np.float64 for dtype in set(frame.dtypes.tolist())):
        types = plain_types(names, frame.to_numpy())
        return frame.set_axis(names, axis=1), Schema(types, width=len(names), positions=positions)
    raw = from_frame(frame, names)
    decimal = table_decimal(raw.others.values())
    table, types, _ = infer_types(raw, Conventions(decimal), raw.declared)
    types = with_parts(table, types, skipped=frame.attrs.get("dates_with_parts", ()))
    schema = Schema(types, decimal=decimal, width=len(names), positions=positions)
    return schema.frame(table, np.arange(len(table))).set_axis(frame.index), schema


def typed_times(values: Any) -> pd.Series:
    """Dates or numbers, as the same cells would be read from a file."""
    given = values if isinstance(values, pd.Series) else pd.Series(values)
    raw = from_frame(given.to_frame(), ["time"])
    times = (
        infer_column(raw.column("time"), Conventions()).values if raw.others else raw.column("time")
    )
    return times.set_axis(given.index).rename(given.name or "time")


def _check_labelled(loaded: Loaded, rows: int) -> None:
    if rows < MIN_ROWS:
        raise InputError(
            f"{loaded.name} has {count(rows, 'row')} with a value for {loaded.target}, and "
            f"at least {MIN_ROWS} are needed. Add rows, or check dataset.target and "
            "dataset.filter."
        )


def _split(notes: list[Note]) -> tuple[list[Note], list[Note]]:
    """The decisions and the warnings."""
    warnings: list[Note] = [note for note in notes if isinstance(note, Doubt)]
    return [note for note in notes if not isinstance(note, Doubt)], warnings


def _dataset(loaded: Loaded, roles: Roles, spec: DatasetSpec) -> Dataset:
    _check_labelled(loaded, len(roles.rows))
    table, schema, dependence = loaded.table, loaded.schema.only(roles.features), roles.dependence
    outcome = {
        key: outcome_values(key, table.column(name).iloc[roles.rows])
        for key, name in roles.outcome.items()
    }
    target, notes = settle_task(outcome, spec)
    if not roles.features:
        reasons = listing(f"{name} ({reason})" for name, reason in roles.excluded.items())
        raise InputError(
            f"No features are left. Left out: {reasons or 'nothing'}. "
            "Shorten dataset.drop, or name columns in dataset.include."
        )
    X, y = schema.frame(table, roles.rows), as_labels(outcome.pop("y"), target.task)
    units, groups = dependence.copies, dependence.groups
    if groups is not None and (y.groupby(groups, observed=True).nunique() == 1).all():
        units = pd.factorize(groups)[0]
    stored = [name for name in roles.features if name in table.positions]
    notes += leak_notes(table, stored, y, target.task, units, roles.keep, spec.drop)
    if target.task == "regression":
        notes += censoring_notes(X, y)
    test, doubts = (None, []) if spec.test_path is None else _test(loaded, roles, spec, target.task)
    decisions, warnings = _split(roles.notes + notes)
    sources = {name: known.source or name for name, known in schema.columns.items()}
    return Dataset(
        X=X,
        y=y,
        **outcome,
        groups=groups,
        time=dependence.time,
        name=loaded.name,
        task=target.task,
        keep=roles.keep,
        bundles=roles.bundles,
        current=roles.current,
        copies=dependence.copies,
        test=test,
        unlabelled=schema.frame(table, roles.unlabelled),
        excluded=roles.excluded,
        spellings={name: loaded.spellings[source] or source for name, source in sources.items()},
        decisions=decisions,
        warnings=warnings + doubts,
        reading=loaded.reading,
        schema=schema,
        outcome=loaded.schema.only(roles.outcome.values()),
    )


def _test(loaded: Loaded, roles: Roles, spec: DatasetSpec, task: str) -> tuple[Sample, list[Note]]:
    """The labelled rows of `test_path` that pass the filter. They have had no say in anything."""
    types = loaded.schema.columns
    order = {key: getattr(getattr(roles.dependence, key), "name", "") for key in ("groups", "time")}
    filtered = [find_column("filter.column", rule["column"], list(types)) for rule in spec.filter]
    needed = dict.fromkeys([*roles.features, *roles.outcome.values(), *filtered])
    optional = [name for name in dict.fromkeys(order.values()) if name in types.keys() - needed]
    try:
        schema = loaded.schema.only([*needed, *optional])
        frame, notes = read_new(replace(spec, path=spec.test_path), schema, optional)
        tested = list(dict.fromkeys(filtered))
        frame = frame.iloc[filter_rows(from_frame(frame[tested], tested), types, spec.filter)[0]]
        labelled = frame.dropna(subset=[n for k, n in roles.outcome.items() if k in ("y", "event")])
        outcome = {key: outcome_values(key, labelled[name]) for key, name in roles.outcome.items()}
        if len(labelled) < 2:
            raise InputError(f"Fewer than two rows have a value for {loaded.target}. Add rows.")
    except InputError as error:
        raise InputError(f"dataset.test_path: {error}") from None
    if unlabelled := len(frame) - len(labelled):
        notes.append(Note("unlabelled", f"Set aside {count(unlabelled, 'row')} without a target."))
    outcome["y"] = as_labels(outcome["y"], task)
    outcome |= {key: labelled[name] for key, name in order.items() if name in labelled}
    notes = [replace(note, message=f"In the test file: {note.message}") for note in notes]
    return Sample(X=labelled[roles.features], **outcome), notes
