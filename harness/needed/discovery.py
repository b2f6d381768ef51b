"""Needed columns: screen, cluster, test, and control the false discovery rate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import fdtri

from harness.data.folds import Rows
from harness.data.layout import Layout
from harness.data.notes import listing
from harness.data.target import Survival, Target
from harness.needed.clusters import Tree
from harness.needed.sample import MAX_ROWS, Sample
from harness.needed.screening import screened
from harness.needed.significance import WorkingModel, working_model
from harness.needed.similarity import Spans, affordable_rows

FDR = 0.1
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
    shortage: str  # why little could be shown, if rows are few
    remarks: list[str]

    def clusters(self, fdr: float) -> list[np.ndarray]:
        """The needed clusters, strongest first, each with its leading member first."""
        shown = np.flatnonzero(self.q_values <= fdr)
        shown = shown[np.lexsort((~self.leads[shown], self.cluster[shown]))]
        return np.split(shown, np.flatnonzero(self.leads[shown]))[1:]

    def note(self, fdr: float) -> str:
        """What limits the answer, or nothing."""
        shortage = "" if (self.q_values <= fdr).any() else self.shortage
        return " ".join(filter(None, [shortage, *self.remarks]))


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
    free, kept = (layout.usable[keep[layout.usable] == is_kept] for is_kept in (False, True))
    # Until it is tested, a feature is a cluster by itself, with no evidence.
    lead, p_values, q_values = np.arange(len(layout)), *np.full((2, len(layout)), np.nan)
    p_values[free], q_values[free], hypotheses = 1.0, 1.0, len(free)
    if len(free) and min(sample.n_units, sample.freedom) >= _MIN_UNITS:
        few = Sample.of(target, rows, seed, affordable_rows(len(layout.owner), MAX_ROWS))
        kept = screened(X, layout, kept, kept[:0], sample, few)
        pool = screened(X, layout, free, kept, sample, few)
        tree, features = Tree.of(Spans.of(X, layout, pool, sample.rows)), np.append(pool, kept)
        hypotheses += len(tree.members) - len(pool)
        model = working_model(X, layout, features, keep, sample)
        p_tree, leaders = _tested(model, tree, hypotheses, fdr)
        if sample.strata.count > 1 and p_tree.min() <= fdr:
            # Taking out each period's mean relates a column made from past targets to the present
            # one (Nickell 1981). So where periods do not differ, it must be shown without that too.
            pooled = working_model(X, layout, features, keep, sample.pooled())
            if not pooled.differs_among(sample.strata):
                p_tree = np.maximum(p_tree, _tested(pooled, tree, hypotheses, fdr)[0])
        q_tree = tree.q_values(p_tree, hypotheses)
        for at in tree.partition(q_tree, fdr):
            members = pool[tree.members[at]]
            lead[members] = pool[leaders[at]]
            p_values[members], q_values[members] = p_tree[at], q_tree[at]
        is_flat = ~model.terms.varies[: len(pool)] & (sample.strata.count > 1)
        remarks = _remarks(len(free), len(pool), layout.names[pool[is_flat]].tolist())
    if len(sample.rows) == MAX_ROWS < len(rows.unit):
        remarks.append(f"The tests used a sample of {MAX_ROWS:,} rows.")
    heads = free[lead[free] == free]
    number = np.full(len(layout), -1)
    number[heads[np.argsort(p_values[heads], kind="stable")]] = np.arange(len(heads))
    return Needed(
        cluster=number[lead],
        p_values=p_values,
        q_values=q_values,
        leads=number >= 0,
        shortage=_shortage(sample, rows.scheme, fdr / hypotheses) if len(free) else "",
        remarks=remarks,
    )


def _tested(
    model: WorkingModel, tree: Tree, hypotheses: int, fdr: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's p-value and leading member."""
    bounds = np.array([model.least_p_value(members) for members in tree.members])
    p_values, leaders = np.ones(len(bounds)), np.array([members[0] for members in tree.members])
    for at in np.flatnonzero(tree.q_values(bounds, hypotheses) <= max(fdr, _MAX_Q_VALUE)):
        p_values[at], leaders[at] = model.test(tree.members[at])
    return p_values, leaders


def _remarks(free: int, tested: int, flat: list[str]) -> list[str]:
    remarks = []
    if tested < free:
        remarks.append(
            f"Only the {tested:,} columns most related to the target were tested, "
            f"allowing for all {free:,}."
        )
    if flat:
        remarks.append(f"Not tested, for lack of change within a period: {listing(flat)}.")
    return remarks


def _shortage(sample: Sample, scheme: str, level: float) -> str:
    """Says so if a lone column must explain much of the target to reach the p-value `level`."""
    target, units = sample.target, sample.n_units
    # What there is of each thing that can run short, and how many ordinary rows that is worth.
    supplies = [(sample.size, f"{len(sample.rows):,} rows")]
    if scheme == "groups":
        supplies.append((units, f"{units:,} groups"))
    if isinstance(target, Survival):
        supplies.append((events := int(target.event.sum()), f"{events:,} events"))
    if target.n_classes:
        others = len(sample.rows) - int(np.bincount(target.values).max())
        supplies.append((4 * others, f"{others:,} rows outside the commonest class"))
    worth, supply = min(supplies)
    needs = fdtri(1, max(1, min(units, worth) - 1), 1 - level / 4)
    if needs / (needs + worth) <= _MAX_DETECTABLE_SHARE:
        return ""
    return f"{supply} are too few to show any but a very strong column to be needed."
