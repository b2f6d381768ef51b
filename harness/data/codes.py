"""Whole numbers that are really labels, such as store numbers.

Near values of a quantity have similar targets. The levels of a code are in no order, so their
mean targets jump about. A column is a code when all of these hold:

1. The jumps are more than noise. Each level's mean is compared with the line through its two
   neighbours (Gasser, Sroka and Jennen-Steinmetz 1986). Successive gaps correlate at -2/3 and 1/6,
   so k standardised squares have a variance of 2k x 35/18, and are referred to a chi-squared
   distribution with 18k/35 degrees of freedom (Satterthwaite).
2. The means keep turning. A mean that lies outside its neighbours' range is a turn, which a rising
   or falling effect never makes, however steep. The largest is excused, as a quantity's peak. The
   rest must reach a quarter of the squared size that they would have in a random order: half of
   the size itself, which is midway between a quantity and a code.
3. The means have no trend. Their correlation with the levels' order is within three standard
   errors of 0. A length whose round values stand out is rough, but still rises.
"""

import numpy as np
from scipy.special import chdtrc
from scipy.stats import rankdata

from harness.data.columns import blocks
from harness.data.encoding import responses
from harness.data.folds import Rows
from harness.data.target import Target

_ALPHA = 0.01  # the chance that any quantity of a table passes the first test
_MIN_LEVELS, _MIN_LEVEL_ROWS = 4, 3
_MAX_ROWS, _MAX_CLASSES = 50_000, 8
# The middle one of three normal draws is an extreme 2/3 of the time, and then this far out.
_RANDOM_TURN = 2 / 3 * (2 - 3 * np.sqrt(3) / (2 * np.pi))


def find_codes(numbers: np.ndarray, target: Target, rows: Rows) -> np.ndarray:
    """The positions of the columns that are codes, judged by these rows and their target."""
    candidates = np.flatnonzero(_is_whole(numbers[:32]))
    if not len(candidates) or len(numbers) < _MIN_LEVELS * _MIN_LEVEL_ROWS:
        return candidates[:0]
    sample = np.sort(np.random.default_rng(0).permutation(len(numbers))[:_MAX_ROWS])
    outputs, weights = responses(target.take(sample), _MAX_CLASSES), target.row_weights[sample]
    if not target.n_classes:
        # Ranks keep one far-out target from making its level jump.
        outputs = rankdata(outputs, axis=1) / len(sample)
    alpha, found = _ALPHA / len(candidates), []
    for block in blocks(len(candidates), len(numbers)):
        columns = numbers.T[candidates[block]]
        columns = columns[:, sample] if len(sample) < len(numbers) else columns
        possible = np.flatnonzero(_has_levels(columns))
        if len(possible):
            for at in possible[_jumps_about(columns[possible], outputs, weights, alpha)]:
                if _holds_across_units(columns[at], outputs, weights, rows.take(sample), alpha):
                    found.append(candidates[block][at])
    return np.array(found, np.intp)


def _is_whole(numbers: np.ndarray) -> np.ndarray:
    return ~(numbers > np.floor(numbers)).any(axis=0)


def _has_levels(columns: np.ndarray) -> np.ndarray:
    """Whether whole values that recur hold most of the cells. This is only a quick first look."""
    ordered = np.sort(columns, axis=1)
    repeats = ordered[:, 1:] == ordered[:, :-1]
    levels = np.count_nonzero(repeats[:, 1:] & repeats[:, :-1] & ~np.roll(repeats, 1, 1)[:, :-1], 1)
    return (levels >= _MIN_LEVELS - 1) & _is_whole(columns.T)


def _holds_across_units(
    column: np.ndarray, outputs: np.ndarray, weights: np.ndarray, rows: Rows, alpha: float
) -> bool:
    """Rows of one group or one stretch of time are alike, so they count once for each level."""
    present = ~np.isnan(column)
    if rows.scheme == "time":
        # Years never come back, and as labels they would say nothing about later rows.
        is_late = rows.unit >= np.median(rows.unit)
        if 2 * np.isin(column[is_late], column[~is_late]).sum() <= (is_late & present).sum():
            return False
    units = rows.resampling_units(np.arange(len(column)))[present]
    pairs = np.column_stack([column[present], units])
    cells, cell = np.unique(pairs, axis=0, return_inverse=True)
    sizes = np.bincount(cell, weights[present])
    means = np.array([np.bincount(cell, (weights * y)[present]) / sizes for y in outputs])
    return bool(_jumps_about(cells[None, :, 0], means, sizes, alpha)[0])


def _jumps_about(
    columns: np.ndarray, outputs: np.ndarray, weights: np.ndarray, alpha: float
) -> np.ndarray:
    """The three tests, for columns x rows. All the columns' levels are handled as one list."""
    owner, value, means, noise, covered = _level_means(columns, outputs, weights)
    mid = 1 + np.flatnonzero(owner[:-2] == owner[2:])
    before, after = mid - 1, mid + 1

    def by_column(values: np.ndarray | None, levels: np.ndarray | slice = mid) -> np.ndarray:
        return np.bincount(owner[levels], values, len(columns))

    share = (value[after] - value[mid]) / (value[after] - value[before])
    gaps = means[:, mid] - share * means[:, before] - (1 - share) * means[:, after]
    precision = 1 / (noise[mid] + share**2 * noise[before] + (1 - share) ** 2 * noise[after])
    count, statistic = by_column(None), by_column(precision * (gaps**2).sum(axis=0))
    is_rough = chdtrc(count.clip(1) * 18 / 35, statistic * 18 / 35) < alpha

    low, high = np.sort([means[:, before], means[:, after]], axis=0)
    turns = precision * ((means[:, mid] - means[:, mid].clip(low, high)) ** 2).sum(axis=0)
    largest, every = np.zeros(len(columns)), slice(None)
    np.maximum.at(largest, owner[mid], turns)
    total = by_column(1 / noise, every).clip(1e-300)
    centred = means - np.array([by_column(each / noise, every) / total for each in means])[:, owner]
    variance = by_column((centred**2).sum(axis=0) / noise, every) / total
    at_random = _RANDOM_TURN * variance * by_column(precision) * (count - 1) / count.clip(1)
    keeps_turning = by_column(turns) - largest > at_random / 4

    steadiness, place = 1 / np.sqrt(noise + variance[owner]), np.arange(len(owner), dtype=float)
    place -= (by_column(place, every) / by_column(None, every).clip(1))[owner]
    terms = centred * steadiness * place
    trend = np.array([by_column(each, every) ** 2 for each in terms]).sum(axis=0)
    is_level = trend <= 3**2 * by_column((terms**2).sum(axis=0), every)
    return is_rough & keeps_turning & is_level & (count >= _MIN_LEVELS - 2) & (covered > 0.5)


def _level_means(
    columns: np.ndarray, outputs: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each recurring level's column, value, means and noise, and the cells' share in them."""
    order = np.argsort(columns, axis=1)
    ordered, is_first = np.take_along_axis(columns, order, axis=1), np.ones(columns.shape, bool)
    is_first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts, order = np.flatnonzero(is_first), order.ravel()
    counts = np.diff(starts, append=columns.size)
    recurs = counts >= _MIN_LEVEL_ROWS

    def by_level(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values[order], starts)[recurs]

    sizes, owner = by_level(weights), starts[recurs] // columns.shape[1]
    means = np.array([by_level(weights * y) / sizes for y in outputs])
    own = by_level(weights * (outputs**2).sum(axis=0)) / sizes - (means**2).sum(axis=0)
    # A level where a rare class is common varies more than the rows do on the whole.
    variance = np.maximum(own, outputs.var(axis=1).sum() or 1.0)
    present = np.count_nonzero(~np.isnan(columns), axis=1).clip(1)
    covered = np.bincount(owner, counts[recurs], len(columns)) / present
    noise = variance * by_level(weights**2) / sizes**2
    return owner, ordered.ravel()[starts[recurs]], means, noise, covered
