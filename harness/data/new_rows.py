"""Rows other than the training ones, read in their own dialect and typed as in training."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from harness.data.checks.totals import closing_rows
from harness.data.names import find_column, loose_name
from harness.data.notes import Note, count
from harness.data.outcome import outcome_values
from harness.data.reading import read_table
from harness.data.reading.request import Request
from harness.data.roles import OUTCOME_KEYS
from harness.data.schema import Schema
from harness.data.schema.kinds import Conventions
from harness.data.spec import DatasetSpec
from harness.data.table import Table


class NewRows(NamedTuple):
    frame: pd.DataFrame
    warnings: list[Note]


def read_for_prediction(path: Any, schema: Schema, **reading_keys: Any) -> NewRows:
    """The schema's columns, with a row for each record."""
    rows = read_new(DatasetSpec(path=path, **reading_keys), schema)
    schema.refuse_empty(rows.frame)
    return rows


def read_outcome(
    path: Any, schema: Schema, keys: Mapping[str, Any], **reading_keys: Any
) -> pd.DataFrame:
    """Those of y, weights, exposure and event that the file has, with a row for each record.

    `schema` is the dataset's `outcome`, and `keys` are the `dataset` keys of its run.
    """
    names = list(schema.columns)
    columns = {
        key: find_column(key, str(keys[key]), names) for key in OUTCOME_KEYS if keys.get(key)
    }
    frame = read_new(DatasetSpec(path=path, **reading_keys), schema, optional=names).frame
    found = {key: name for key, name in ({"y": schema.target} | columns).items() if name in frame}
    values = {key: outcome_values(key, frame[name]) for key, name in found.items()}
    return pd.DataFrame(values, frame.index)


def read_new(spec: DatasetSpec, schema: Schema, optional: Collection[str] = ()) -> NewRows:
    """The `optional` columns are left out where the source lacks them."""
    labelled = tuple(name for name, known in schema.columns.items() if known.kind == "categorical")
    expected = frozenset(map(loose_name, schema.inputs))
    read = read_table(Request(spec, expected, labelled, True, schema.has_header, schema.decimal))
    raw, notes = read.table, [note for note in read.notes if note.kind == "unused_key"]
    if spec.totals and (totals := closing_rows(raw)):
        raw = raw.take(np.arange(len(raw) - totals))
        notes.append(Note("totals", f"Left out {count(totals, 'row')} of totals below the data."))
    if read.details.get("header_rows") == [] and not schema.has_header:
        lacks_target = len(raw.names) < schema.width and schema.target in optional
        schema = schema.only(n for n in schema.columns if not (lacks_target and n == schema.target))
        places = schema.by_position(len(raw.names))
    else:
        absent = set(optional) - schema.by_name(raw.names, required=False).keys()
        schema = schema.only(name for name in schema.columns if name not in absent)
        places = schema.by_name(raw.names)
    others = {
        n: raw.others[raw.names[at]] for n, at in places.items() if raw.names[at] in raw.others
    }
    needed = Table(list(places), raw.numbers[:, list(places.values())], others)
    given = Conventions(read.details["decimal"], spec.dayfirst, spec.na_values)
    frame, doubts = schema.apply(needed, given)
    return NewRows(frame.set_axis(pd.RangeIndex(len(frame))), notes + doubts)
