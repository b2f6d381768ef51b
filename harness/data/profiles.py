"""A line about each column, for `inspect`."""

from typing import Any

import numpy as np
import pandas as pd

from harness.data.loading import Loaded
from harness.data.roles import Roles
from harness.data.schema.cells import spell
from harness.data.schema.parts import date_part

EXAMPLES = 3


def profile_columns(loaded: Loaded, roles: Roles) -> list[dict[str, Any]]:
    """A role is target, feature, keep, or the reason why the column is left out."""
    table = loaded.table
    role = roles.excluded | dict.fromkeys(roles.keep, "keep")
    profiles = []
    for name, known in loaded.schema.columns.items():
        if known.source:
            filled = date_part(table.column(known.source), str(known.part)).dropna().array
        elif name in table.others:
            filled = table.others[name].dropna().array
        else:
            filled = table.numbers[:, table.positions[name]]
            filled = filled[~np.isnan(filled)]
        distinct = pd.unique(filled)
        profiles.append(
            {
                "name": name,
                "kind": known.kind,
                "missing": 1 - len(filled) / len(table),
                "distinct": len(distinct),
                "examples": [_example(value) for value in distinct[:EXAMPLES].tolist()],
                "role": "target" if name == loaded.target else role.get(name, "feature"),
            }
        )
    return profiles


def _example(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return spell(float(f"{value:.12g}") if isinstance(value, float) else value)
