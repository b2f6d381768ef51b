"""Choices by bit masks (Numba), where a branch would be mispredicted half the time."""

import numpy as np
from numba import int64, njit


@njit(forceinline=True)
def if_under(value: float, bound: float) -> int:
    """All ones if so, and otherwise all zeros."""
    return int64(np.float64(value - bound).view(np.int64)) >> 63


@njit(forceinline=True)
def either(mask: int, if_ones: int, if_zeros: int) -> int:
    return if_zeros ^ ((if_zeros ^ if_ones) & mask)
