"""Columns that are chosen together, as one feature."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from harness.errors import InputError, suggest

Bundles = Mapping[str, Sequence[str]]


def bundle_features(
    names: Sequence[str], sources: Mapping[str, Sequence[str]], bundles: Bundles
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's feature number, and the features' names.

    A bundle stands where its first column did. It includes what is derived from its columns
    alone; `sources` maps each derived column to the raw ones that it reads.
    """
    raw, bundle_of = dict.fromkeys(name for name in names if name not in sources), {}
    for bundle, members in bundles.items():
        if isinstance(members, str) or not len(members):
            raise InputError(f"bundles.{bundle}={members} is not valid. Give a list of columns.")
        if (bundle in raw or bundle in sources) and bundle not in members:
            raise InputError(f"The bundle {bundle!r} has another column's name. Rename it.")
        for member in members:
            if member not in raw:
                raise InputError(f"bundles.{bundle}: {member} is no column. {suggest(member, raw)}")
            if bundle_of.setdefault(member, bundle) != bundle:
                raise InputError(
                    f"{member!r} is in the bundles {bundle_of[member]!r} and {bundle!r}. "
                    "Leave it in one, or merge them."
                )
    for name, read in sources.items():
        if len(read) == 1 and read[0] in bundle_of:
            bundle_of[name] = bundle_of[read[0]]
    return pd.factorize(np.array([bundle_of.get(name, name) for name in names], dtype=object))
