"""Forests and boosted trees as ONNX tree ensembles.

An ensemble's leaf holds one number, and ours hold one for each class. So the ensembles only find
each row's leaves, whose values are then looked up. They take a few trees each, to bound the memory.
"""

from typing import NamedTuple

import numpy as np

from harness.models import Booster
from harness.models.forest import Forest
from harness.runs.onnx.graph import ML, Tensor, side_by_side

_TREES_AT_ONCE = 16
_AT_MOST = 0  # ONNX's BRANCH_LEQ


class Nodes(NamedTuple):
    """Several trees in flat arrays. A leaf has column -1."""

    roots: np.ndarray
    column: np.ndarray
    threshold: np.ndarray  # the largest value that goes left
    blank_left: np.ndarray
    left: np.ndarray  # the right child follows it
    values: np.ndarray  # nodes x outputs


def forest_means(forest: Forest, X: Tensor) -> Tensor:
    total = _zeros(X)
    for trees in forest.trees_:
        threshold = forest.edges_[trees.column, trees.last_left_bin]
        values = trees.values[np.where(trees.column < 0, trees.child, 0)]
        no_blanks = np.zeros(len(threshold), bool)
        nodes = Nodes(trees.roots, trees.column, threshold, no_blanks, trees.child, values)
        total += _sum_of_leaves(nodes, X)
    return total / sum(len(trees.roots) for trees in forest.trees_)


def booster_scores(booster: Booster, X: Tensor) -> Tensor:
    total = _zeros(X) + booster.loss_.start
    if not len(booster.columns_):
        return total + booster.trees_.values[:, 0].sum(axis=0, dtype=float)
    X = X.columns(booster.columns_)
    for first in range(0, len(booster.trees_.column), _TREES_AT_ONCE):
        total += _sum_of_leaves(*_boosted(booster, slice(first, first + _TREES_AT_ONCE), X))
    return total


def _boosted(booster: Booster, some: slice, X: Tensor) -> tuple[Nodes, Tensor]:
    """Some trees with splits on values in place of bins, and the matrix that they read.

    A split on a set of levels reads a 0/1 column of its own. ONNX has such splits, but onnxruntime
    unrolls them into a node for each level, and runs out of memory (its issue 25400).
    """
    trees, binning = booster.trees_, booster.binning_
    count, size = trees.column[some].shape
    column, last_left = trees.column[some].flatten(), trees.last_left[some].ravel().astype(int)
    table, roots = trees.table[some].ravel(), np.arange(count) * size
    # Bin 0 holds the blanks, so a split after it sends every number right.
    edges = np.column_stack([np.full(len(binning.edges), -np.inf), binning.edges])
    threshold = edges[column, np.where(table < 0, last_left, 0)]
    usual = binning.usual[column]
    blank_left = np.where(usual > 0, usual <= last_left, ~trees.blank_right[some].ravel())
    on_levels = np.where(table < 0, -1, column)
    matrices, width = [X], len(booster.columns_)
    for own in np.unique(on_levels[on_levels >= 0]):
        splits, bins = np.flatnonzero(on_levels == own), int(binning.sizes[own])
        sides = trees.sides[table[splits] + np.arange(bins)[:, None]]
        level = X.columns(own).fill_blanks(-1) + 1
        level = level.replace(level.apply("Greater", np.array(bins - 1.0)), 0)
        matrices.append(level.cast(np.int64).rows_of(sides).cast(float))
        column[splits], threshold[splits] = width + np.arange(len(splits)), 0.5
        width += len(splits)
    left = (trees.child[some] + roots[:, None]).ravel()
    values = trees.values[some].reshape(count * size, -1)
    nodes = Nodes(roots, column, threshold, blank_left, left, values)
    return nodes, side_by_side(matrices) if len(matrices) > 1 else X


def _sum_of_leaves(nodes: Nodes, X: Tensor) -> Tensor | np.ndarray:
    """Rows x outputs."""
    is_split = nodes.column >= 0
    roots, splits = nodes.roots[is_split[nodes.roots]], np.flatnonzero(is_split)
    unsplit = nodes.values[np.setdiff1d(nodes.roots, roots)].sum(axis=0, dtype=float)
    if not len(roots):
        return unsplit
    children = nodes.left[splits] + np.array([[0], [1]])
    # ONNX numbers the splits and the leaves apart, but onnxruntime 1.22 takes a root for a leaf if
    # its children have one number. Two spare leaves in front keep a root's leaf above its split.
    used = np.sort(children[~is_split[children]])
    leaves, number = np.append(used[:2], used), np.empty(len(is_split), np.int64)
    number[splits], number[used] = np.arange(len(splits)), 2 + np.arange(len(used))
    found = X.apply(
        "TreeEnsemble",
        domain=ML,
        n_targets=len(roots),
        tree_roots=number[roots].tolist(),
        nodes_modes=np.full(len(splits), _AT_MOST, np.uint8),
        nodes_featureids=nodes.column[splits].tolist(),
        nodes_splits=nodes.threshold[splits],
        nodes_missing_value_tracks_true=nodes.blank_left[splits].astype(int).tolist(),
        nodes_truenodeids=number[children[0]].tolist(),
        nodes_trueleafs=(1 - is_split[children[0]]).tolist(),
        nodes_falsenodeids=number[children[1]].tolist(),
        nodes_falseleafs=(1 - is_split[children[1]]).tolist(),
        leaf_targetids=(roots.searchsorted(leaves, side="right") - 1).tolist(),
        leaf_weights=np.arange(len(leaves), dtype=float),
    )
    values = found.cast(np.int64).rows_of(nodes.values[leaves].astype(float))
    return values.apply("ReduceSum", np.array([1], np.int64), keepdims=0) + unsplit


def _zeros(X: Tensor) -> Tensor:
    """One column, with as many rows as `X`."""
    return X.apply("Shape", end=1).apply("ConstantOfShape", value=np.zeros(1)).as_column()
