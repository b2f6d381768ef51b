"""The search for a few columns whose weighted sum, or product, is exactly the target."""

import functools
from collections.abc import Iterator

import numpy as np

MAX_TERMS = 6
EXCEPTION_SHARE = 0.05
_TINY = 1e-10


def find_formula(values: np.ndarray, y: np.ndarray) -> list[int]:
    """The positions of the columns, or nothing. Products and ratios are sums of logarithms."""
    if not values.shape[1]:
        return []
    table = np.column_stack([values, y])
    if terms := _find_sum(table, logarithms=False):
        return terms
    positive = (table > 0).mean(axis=0) >= 0.5
    positive &= ~(table < 0).any(axis=0)
    if not positive[-1] or positive.sum() < 3:
        return []
    table = table[y > 0][:, positive]
    terms = _find_sum(np.where(table > 0, table, np.nan), logarithms=True)
    return np.flatnonzero(positive)[terms].tolist()


def information(codes: np.ndarray) -> float:
    """Minus the log of the chance that unrelated values match these, row for row."""
    counts = np.bincount(codes)
    counts = counts[counts > 0]
    return float(-(counts * np.log(counts / len(codes))).sum())


def standardised(values: np.ndarray) -> np.ndarray:
    """Centred columns of length 1, or 0 if constant; a missing cell takes the mean."""
    present = ~np.isnan(values)
    scaled = np.where(present, values, 0)
    scaled /= np.maximum(np.abs(scaled).max(axis=0), 1e-300)
    scaled -= scaled.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    scaled *= present
    length = np.linalg.norm(scaled, axis=0)
    return np.divide(scaled, length, out=np.zeros_like(scaled), where=length > _TINY)


def _find_sum(table: np.ndarray, logarithms: bool) -> list[int]:
    """The last column of `table` is the target."""
    space = np.log(table) if logarithms else table

    @functools.cache
    def is_exact(*terms: int) -> bool:
        cells = table[:, [*terms, -1]]
        cells = cells[~np.isnan(cells).any(axis=1)]
        if len(cells) < max(len(table) / 4, 2 * len(terms) + 6):
            return False
        slack = _rounding(cells) / (cells if logarithms else np.ones_like(cells))
        cells = np.log(cells) if logarithms else cells
        # Nearly all proposals fail, as a few rows show even if many more exceptions are allowed.
        if len(cells) > 400 and _matched(cells[:100], slack[:100], 0.25) is None:
            return False
        matched = _matched(cells, slack, EXCEPTION_SHARE)
        if matched is None:
            return False
        luck = len(terms) * (np.log(table.shape[1]) + 3) + (~matched).sum() * np.log(len(cells))
        return information(np.unique(cells[matched, -1], return_inverse=True)[1]) > luck + 10

    for terms in _proposals(space):
        if is_exact(*sorted(terms)):
            for term in terms[::-1]:
                fewer = [each for each in terms if each != term]
                terms = fewer if fewer and is_exact(*sorted(fewer)) else terms
            if len(terms) <= MAX_TERMS:
                return sorted(terms)
    return []


def _proposals(space: np.ndarray) -> Iterator[list[int]]:
    """Likely sets of columns, from all rows and then from small parts that may lack exceptions."""
    rows, columns = len(space), space.shape[1] - 1
    size = min(max(20, rows // 8), 60)
    parts = min(rows // size, 6 if columns <= 1000 else 1) if rows > size else 0
    for part in [space, *(space[start * size : (start + 1) * size] for start in range(parts))]:
        scaled = standardised(part)
        values, y = scaled[:, :-1], scaled[:, -1]
        for pair in _best_pairs(values, y):
            yield pair
            yield _extend(values, y, pair)
        if 2 < columns < min(len(part) - 5, 500):
            # Terms that only work together escape a stepwise search, but not a full fit.
            weights = np.linalg.lstsq(values, y, rcond=1e-9)[0]
            yield np.argsort(-np.abs(weights))[: MAX_TERMS + 2].tolist()


def _best_pairs(values: np.ndarray, y: np.ndarray, wanted: int = 3) -> list[list[int]]:
    """The pairs that explain most of the target, out of all pairs."""
    alone = y @ values
    columns = len(alone)
    if columns == 1:
        return [[0]]
    best, partner = np.zeros(columns), np.zeros(columns, dtype=int)
    for start in range(0, columns - 1, 64):
        block = slice(start, start + 64)
        overlap = values[:, block].T @ values[:, start:]
        added = np.square(alone[start:] - overlap * alone[block, None])
        added /= np.maximum(1 - np.square(overlap), _TINY)
        added[np.tril_indices(len(added))] = -1
        partner[block] = start + added.argmax(axis=1)
        best[block] = np.square(alone[block]) + added.max(axis=1)
    firsts = np.argsort(-best[:-1], kind="stable")[:wanted]
    return [[int(first), int(partner[first])] for first in firsts]


def _extend(values: np.ndarray, y: np.ndarray, terms: list[int]) -> list[int]:
    """Add the column that helps most, again and again; needless ones are pruned later."""
    terms = list(terms)
    while len(terms) < min(MAX_TERMS + 2, values.shape[1], len(y) // 4):
        basis = np.linalg.qr(values[:, terms])[0]
        residual = y - basis @ (y @ basis)
        if residual @ residual < _TINY**2:
            break
        left = 1 - np.square(basis.T @ values).sum(axis=0)
        gain = np.square(residual @ values) / np.maximum(left, _TINY)
        gain[terms] = -1
        terms.append(int(gain.argmax()))
    return terms


def _rounding(cells: np.ndarray) -> np.ndarray:
    """Half of each column's last decimal place. A few small whole numbers are exact."""
    slack = np.abs(cells).max(axis=0) * 1e-7
    small = np.abs(cells).max(axis=0) < 1e12
    for places in range(6, -1, -1):
        shifted = np.where(small, cells[:200], 0) * 10.0**places
        rounded = small & ((np.abs(shifted - np.round(shifted)) < 1e-4).mean(axis=0) >= 0.9)
        slack = np.where(rounded, np.maximum(slack, 0.5 / 10**places), slack)
    counts = (slack == 0.5) & (np.ptp(cells, axis=0) <= 30)
    return np.where(counts, 1e-7, slack)


def _matched(cells: np.ndarray, slack: np.ndarray, share: float) -> np.ndarray | None:
    """The rows on which a linear fit is within rounding, if all but `share` of them are."""
    scale = np.maximum(np.abs(cells).max(axis=0), 1e-300)
    cells, slack = cells / scale, slack / scale
    cells = cells - np.median(cells, axis=0)
    design, y = np.column_stack([cells[:, :-1], np.ones(len(cells))]), cells[:, -1]
    exceptions = int(share * len(y))
    # Far-out rows would pull the first fit towards themselves.
    reach = (np.abs(cells) / np.maximum(cells.std(axis=0), _TINY)).max(axis=1)
    for inliers in (np.arange(len(y)), np.argsort(reach)[: len(y) - 2 * exceptions]):
        for _ in range(4):
            weights = np.linalg.lstsq(design[inliers], y[inliers], rcond=1e-12)[0]
            errors = np.abs(y - design @ weights)
            inliers = np.argsort(errors)[: len(y) - exceptions]
        matched = errors <= _tolerance(slack, weights[:-1], y)
        if matched.sum() >= len(y) - exceptions:
            return matched
    return None


def _tolerance(slack: np.ndarray, weights: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The error on each row that rounding explains."""
    own, carried = slack[:, -1:], slack[:, :-1] * np.abs(weights)
    spread = np.subtract(*np.quantile(y, [0.9, 0.1]))
    # Terms that are coarser than the target, such as whole years, would excuse real noise.
    like_target = np.minimum(carried, own).sum(axis=1)
    negligible = np.minimum(carried.sum(axis=1), spread / 200)
    return np.minimum(own[:, 0] + np.maximum(like_target, negligible), spread / 10) + _TINY
