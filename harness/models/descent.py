"""Coordinate descent for an elastic-net penalty on a quadratic (Numba)."""

import numpy as np

from harness.jit import njit


@njit
def descend(
    gram: np.ndarray,
    pull: np.ndarray,
    start: np.ndarray,
    l1: np.ndarray,
    l2: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """The minimiser, from `start`, where the loss's negative gradient is `pull`."""
    weights, pull = start.copy(), pull.copy()
    for _ in range(1000):
        largest = 0.0
        for at in range(len(weights)):
            alone = pull[at] + gram[at, at] * weights[at]
            # Of two equal columns, rounding must not let the later one in.
            excess = abs(alone) - l1[at]
            is_in = excess > 1e-9 * l1[at] and gram[at, at] > 0
            new = np.sign(alone) * excess / (gram[at, at] + l2[at]) if is_in else 0.0
            change = new - weights[at]
            if change != 0.0:
                weights[at] = new
                for other in range(len(weights)):
                    pull[other] -= change * gram[at, other]
                largest = max(largest, gram[at, at] * change**2)
        if largest < tolerance:
            break
    return weights
