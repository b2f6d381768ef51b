"""Needed columns: screen, cluster, test, and control the false discovery rate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betainccinv, chdtrc

from harness.data.columns import blocks
from harness.data.folds import Rows
from harness.data.layout import Layout
from harness.data.target import Target
from harness.needed.clusters import Tree
from harness.needed.sample import MAX_ROWS, Sample
from harness.needed.significance import WorkingModel
from harness.needed.similarity import Spans, cells, quantiles, unit_length
from harness.needed.terms import waves_for

FDR = 0.1
_MAX_TERMS = 2000
_MIN_UNITS = 3
# A cluster whose q-value must exceed this is not worth the full test, and gets 1.
_MAX_Q_VALUE = 0.5
# Where only a column that explains more than this could be shown, rows are too few.
_MAX_DETECTABLE_SHARE = 0.1


@dataclass(frozen=True)
class Needed:
    """For each feature, its cluster and that cluster's evidence.

    Clusters count from 0, strongest first. Kept and unusable features have -1 and NaN.
    """

    cluster: np.ndarray
    p_values: np.ndarray
    q_values: np.ndarray
    leads: np.ndarray  # the member of each cluster that shows the most
    hypotheses: int
    units: int
    unit_name: str
    remarks: list[str]

    def clusters(self, fdr: float) -> list[np.ndarray]:
        """The needed clusters, strongest first, each with its leading member first."""
        shown = np.flatnonzero(self.q_values <= fdr)
        shown = shown[np.lexsort((~self.leads[shown], self.cluster[shown]))]
        return np.split(shown, np.flatnonzero(self.leads[shown]))[1:]

    def note(self, fdr: float) -> str:
        """What limits the answer, or nothing."""
        return " ".join(filter(None, [self._shortage(fdr), *self.remarks]))

    def _shortage(self, fdr: float) -> str:
        if not self.hypotheses or self.clusters(fdr):
            return ""
        level, units = fdr / self.hypotheses / 4, f"{self.units:,} {self.unit_name}"
        if 0.5 ** (self.units - 1) > level:
            return f"{units} are too few to show that any column is needed."
        if betainccinv(0.5, (self.units - 1) / 2, level) > _MAX_DETECTABLE_SHARE:
            return f"{units} are too few to show any but a very strong column to be needed."
        return ""


def find_needed(
    X: Any,
    layout: Layout,
    target: Target,
    rows: Rows,
    keep: np.ndarray,
    seed: int,
    fdr: float = FDR,
) -> Needed:
    """Test every cluster of features of the native matrix `X`, given all other features.

    Where a cluster is not shown at `fdr`, a wider one of related features may be.
    """
    sample, remarks = Sample.of(target, rows, seed), []
    free = layout.usable[~keep[layout.usable]]
    # Until it is tested, a feature is a cluster by itself, with no evidence.
    lead, p_values, q_values = np.arange(len(layout)), *np.full((2, len(layout)), np.nan)
    p_values[free], q_values[free], hypotheses = 1.0, 1.0, len(free)
    if len(free) and min(sample.n_units, sample.freedom) >= _MIN_UNITS:
        pool = _screened(X, layout, free, layout.usable[keep[layout.usable]], sample)
        features = np.append(pool, layout.usable[keep[layout.usable]])
        model = WorkingModel(X, layout, features, keep, sample)
        tree = Tree.of(Spans.of(X, layout, pool, sample.rows))
        hypotheses += len(tree.members) - len(pool)
        bounds = np.array([model.least_p_value(members) for members in tree.members])
        is_hopeless = tree.q_values(bounds, hypotheses) > max(fdr, _MAX_Q_VALUE)
        tests = [
            (1.0, members[0]) if skip else model.test(members)
            for members, skip in zip(tree.members, is_hopeless, strict=True)
        ]
        p_tree = np.array([p_value for p_value, _ in tests])
        q_tree = tree.q_values(p_tree, hypotheses)
        for at in tree.partition(q_tree, fdr):
            members = pool[tree.members[at]]
            lead[members] = pool[tests[at][1]]
            p_values[members], q_values[members] = p_tree[at], q_tree[at]
        if len(pool) < len(free):
            remarks.append(
                f"Only the {len(pool):,} columns most related to the target by themselves were "
                f"tested, allowing for all {len(free):,}."
            )
    if len(sample.rows) == MAX_ROWS < len(rows.unit):
        remarks.append(f"The tests used a sample of {MAX_ROWS:,} rows.")
    leaders = free[lead[free] == free]
    number = np.full(len(layout), -1)
    number[leaders[np.argsort(p_values[leaders], kind="stable")]] = np.arange(len(leaders))
    unit_name = {"shuffled": "rows", "groups": "groups", "time": "independent parts of the series"}
    evidence = (number[lead], p_values, q_values, number >= 0)
    return Needed(*evidence, hypotheses, sample.n_units, unit_name[rows.scheme], remarks)


def _screened(
    X: Any, layout: Layout, free: np.ndarray, kept: np.ndarray, sample: Sample
) -> np.ndarray:
    """As many features as the working model holds, by how they follow the target by themselves."""
    rows = len(sample.rows)
    if len(layout.columns(free)) * (waves_for(rows) + 2) <= _MAX_TERMS:
        return free
    responses = sample.standardised(sample.responses()[-1])
    if len(kept) and len(known := Spans.of(X, layout, kept, sample.rows).vectors) < rows / 2:
        known = sample.standardised(known)
        responses = unit_length(responses - np.linalg.lstsq(known.T, responses.T)[0].T @ known)
    p_values, sizes = np.empty((2, len(free)))
    for block in blocks(len(free), rows):
        spans = Spans.of(X, layout, free[block], sample.rows)
        bends = sample.standardised(spans.vectors**2)
        line, bend = (
            spans.total((each @ responses.T) ** 2).max(axis=1) * rows
            for each in (sample.standardised(spans.vectors), bends)
        )
        p_values[block] = chdtrc(spans.freedom, np.maximum(line, bend))
        by_value = quantiles(cells(X, sample.rows[:200], layout.starts[free[block]]))[1]
        distinct = np.rint(0.5 / by_value.min(axis=1))
        sizes[block] = np.maximum(spans.freedom, (distinct - 1).clip(1, waves_for(rows) + 2))
    order = np.argsort(p_values, kind="stable")
    return np.sort(free[order[: max(1, np.searchsorted(np.cumsum(sizes[order]), _MAX_TERMS))]])
