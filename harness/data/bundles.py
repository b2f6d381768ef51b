"""Columns that are chosen together, as one feature."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from harness.data.layout import Layout
from harness.errors import InputError, suggest

Bundles = Mapping[str, Sequence[str]]


def bundled(layout: Layout, bundles: Bundles) -> tuple[Layout, np.ndarray]:
    """The layout with its bundles made, and the column at which each former feature now starts."""
    if not bundles:
        return layout, layout.starts
    feature_of, names = _features(layout.names.tolist(), layout.reads or {}, bundles)
    order, sizes, kept = np.argsort(feature_of, kind="stable"), np.bincount(feature_of), set(names)
    ordered, firsts = layout.take(order), np.cumsum(sizes) - sizes
    is_usable = np.logical_or.reduceat(ordered.unusable == "", firsts)
    reads = {name: read for name, read in (layout.reads or {}).items() if name in kept}
    merged = Layout(
        names=names,
        categorical=ordered.categorical[firsts] & (sizes == 1),
        widths=np.add.reduceat(ordered.widths, firsts),
        unusable=np.where(is_usable, "", ordered.unusable[firsts]),
        roles=ordered.roles,
        reads=reads | {name: list(members) for name, members in bundles.items()},
        bundles=frozenset(bundles),
    )
    return merged, ordered.starts[np.argsort(order)]


def _features(
    names: Sequence[str], sources: Mapping[str, Sequence[str]], bundles: Bundles
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's feature number, and the features' names.

    A bundle stands where its first column did. It includes what is derived from its columns
    alone; `sources` maps each derived column to the raw ones that it reads.
    """
    raw = dict.fromkeys(name for name in names if name not in sources)
    bundle_of: dict[str, str] = {}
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
