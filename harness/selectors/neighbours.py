"""The neighbour search of ReliefF (Numba)."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import int32, int64
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from harness.data.columns import blocks
from harness.jit import njit

_STEPS = 255
_LANES = 64  # padding to whole vectors spares each distance a scalar tail


class Sketch(NamedTuple):
    """The rows at one byte a cell, whose distances take a fraction of the time."""

    cells: np.ndarray
    errors: np.ndarray  # each row's distance from its sketch, in steps


def sketch_of(X: np.ndarray) -> Sketch:
    """Of columns whose range is at most 1."""
    cells = np.zeros((len(X), -(-X.shape[1] // _LANES) * _LANES), np.uint8)
    errors, low = np.empty(len(X)), X.min(axis=0)
    for rows in blocks(*X.shape):
        exact = (X[rows] - low) * _STEPS
        cells[rows, : X.shape[1]] = rounded = np.rint(exact).clip(0, _STEPS)
        errors[rows] = np.abs(exact - rounded).sum(axis=1) + 1e-3
    return Sketch(cells, errors)


@intrinsic
def _gaps_in_lanes(_: Any, cells: Any, one: Any, other: Any) -> tuple[Any, Any]:
    """The sum of the gaps between two runs of bytes, which start at flat positions of `cells`.

    Most processors have one instruction for this, but Numba's widened integers hide the pattern.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        narrow, wide = (ir.VectorType(ir.IntType(bits), _LANES) for bits in (8, 32))
        starts = (
            builder.bitcast(builder.gep(data, [at]), narrow.as_pointer()) for at in arguments[1:]
        )
        gaps = builder.sub(*(builder.zext(builder.load(at, align=1), wide) for at in starts))

        def call(name: str, result: Any, *values: Any) -> Any:
            kind = ir.FunctionType(result, [each.type for each in values])
            function = get_or_insert_function(builder.module, kind, f"llvm.{name}.v{_LANES}i32")
            return builder.call(function, values)

        return call("vector.reduce.add", wide.element, call("abs", wide, gaps, ir.IntType(1)(0)))

    return int32(cells, int64, int64), generate


@njit
def _sketched_distances(cells: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Anchors x rows. Each row is read once for the whole block of anchors."""
    found, width = np.empty((len(anchors), len(cells)), np.int32), cells.shape[1]
    for row in range(len(cells)):
        for at in range(len(anchors)):
            total = 0
            for start in range(0, width, _LANES):
                total += _gaps_in_lanes(cells, anchors[at] * width + start, row * width + start)
            found[at, row] = total
    return found


@njit(forceinline=True, fastmath={"reassoc", "nsz"})
def _distance(X: np.ndarray, one: int, other: int) -> float:
    total = 0.0
    for column in range(X.shape[1]):
        total += abs(X[one, column] - X[other, column])
    # Rounding makes equal distances equal whatever the order of summing, so the earlier row wins.
    return np.rint(total * 1e9)


@njit
def _nearest(
    X: np.ndarray,
    anchor: int,
    rows: np.ndarray,
    sketched: np.ndarray,
    errors: np.ndarray,
    count: int,
) -> np.ndarray:
    """The `count` of `rows` that are nearest to the anchor, or all of them if there are fewer.

    By the triangle inequality a distance is its sketch's, give or take the two rows' errors. So
    the sketches bound how far the last neighbour is, and rule out nearly every row.
    """
    bounds, distances, nearest = np.full(count, np.inf), np.full(count, np.inf), np.full(count, -1)
    for row in rows:
        bound, slot = sketched[row] + errors[row], count - 1
        if bound < bounds[slot] and row != anchor:
            while slot and bound < bounds[slot - 1]:
                bounds[slot], slot = bounds[slot - 1], slot - 1
            bounds[slot] = bound
    reach = bounds[-1] + 2 * errors[anchor]
    for row in rows:
        if sketched[row] - errors[row] > reach or row == anchor:
            continue
        distance, slot = _distance(X, anchor, row), count - 1
        if distance < distances[slot]:
            while slot and distance < distances[slot - 1]:
                distances[slot], nearest[slot] = distances[slot - 1], nearest[slot - 1]
                slot -= 1
            distances[slot], nearest[slot] = distance, row
    return nearest[: np.searchsorted(distances, np.inf)]


@njit
def add_relief(
    X: np.ndarray,
    sketch: Sketch,
    y: np.ndarray,
    row_weights: np.ndarray,
    class_shares: np.ndarray,
    hit_radius: float,
    anchors: np.ndarray,
    neighbours: int,
    scores: np.ndarray,
) -> None:
    """Add the anchors' part of the scores.

    Neighbours are sought in each class; in regression, among hits (0) and among misses (1).
    """
    sketched = _sketched_distances(sketch.cells, anchors)
    members = [np.flatnonzero(y == kind) for kind in range(len(class_shares))]
    for at, anchor in enumerate(anchors):
        own = int(y[anchor]) if len(class_shares) else 0
        if not len(class_shares):
            is_miss = np.abs(y - y[anchor]) >= hit_radius
            members = [np.flatnonzero(~is_miss), np.flatnonzero(is_miss)]
        for kind, rows in enumerate(members):
            nearest = _nearest(X, anchor, rows, sketched[at], sketch.errors, neighbours)
            weight, total = -row_weights[anchor] if kind == own else row_weights[anchor], 0.0
            if kind != own and len(nearest) and len(class_shares):
                weight *= class_shares[kind] / (1 - class_shares[own])
            for row in nearest:
                total += row_weights[row]
            for row in nearest:
                share = weight * row_weights[row] / total
                for column in range(X.shape[1]):
                    scores[column] += share * abs(X[anchor, column] - X[row, column])
