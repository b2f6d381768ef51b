"""Columns that give the target away, alone or in an exact formula."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from harness.data.checks.formulas import find_formula, information, standardised
from harness.data.notes import Doubt, Note, listing, override
from harness.data.table import Table, slabs

SAMPLE_ROWS = 2000
MAX_PAIRED_COLUMNS = 3000
MAX_FORMULAS = 3
# Exceptions allowed, as a share of the disagreements that an unrelated column would show.
EXCEPTIONS = 0.04


def leak_notes(
    table: Table,
    features: list[str],
    y: pd.Series,
    task: str,
    units: np.ndarray | None,
    keep: list[str],
    dropped: Sequence[str],
) -> list[Note]:
    """`y` is indexed by the table's rows. Rows that share a label in `units` count once."""
    # Repeats would make any column seem to fix the target.
    order = np.random.default_rng(0).permutation(len(y))
    if units is not None:
        order = order[~pd.Series(units[order]).duplicated().to_numpy()]
    target = y.iloc[order[:SAMPLE_ROWS]]
    rows = target.index.to_numpy()
    leaks: list[list[str]] = [[name] for name in _single_leaks(table, features, rows, target, task)]
    skipped = {*table.others, *(leak[0] for leak in leaks)}
    names = [name for name in features if name not in skipped]
    notes = []
    if target.dtype.kind in "if" and target.nunique() > 2:
        numbers = target.to_numpy(dtype=float)
        if len(names) > MAX_PAIRED_COLUMNS:
            message = (
                f"Formulas for {y.name} were sought only among the {MAX_PAIRED_COLUMNS:,} of "
                f"{len(names):,} columns that correlate most with it."
            )
            notes.append(Note("leak_screen", message))
            names = _screen(table, names, rows, numbers)
        leaks += _formula_leaks(_values(table, names, rows), names, numbers)
    return notes + [_warning(leak, str(y.name), keep, dropped) for leak in leaks]


def _values(table: Table, names: Sequence[str], rows: np.ndarray) -> np.ndarray:
    columns = np.array([table.positions[name] for name in names], dtype=int)
    values = table.numbers[np.ix_(rows, columns)]
    for place, name in enumerate(names):
        if name in table.others:
            codes = pd.factorize(table.others[name].iloc[rows], sort=True)[0]
            values[:, place] = np.where(codes < 0, np.nan, codes)
    return values


def _single_leaks(
    table: Table, names: list[str], rows: np.ndarray, y: pd.Series, task: str
) -> list[str]:
    codes = pd.factorize(y, sort=True)[0]
    # With few rows or a very rare class, one column in thousands matches by luck.
    evidence, luck = information(codes), np.log(len(names)) + 10
    if evidence < luck:
        return []
    found = []
    for slab in slabs(np.arange(len(names)), 4 * len(rows)):
        values = _values(table, [names[place] for place in slab], rows).T.copy()
        order = np.argsort(values, axis=1, kind="stable")
        ordered, targets = np.take_along_axis(values, order, axis=1), codes[order]
        present = (~np.isnan(ordered)).mean(axis=1)
        ranked = _separates if task == "classification" else _is_monotone
        leaking = ranked(ordered, targets, codes) | _relabels(ordered, targets, codes, gaps=False)
        leaking &= (present >= 0.5) & (present * evidence >= luck)
        leaking |= _relabels(ordered, targets, codes, gaps=True)
        # A date of cancellation is filled in only for those who cancelled.
        leaking |= (present < 1) & _relabels(np.isnan(ordered) * 1.0, targets, codes, gaps=False)
        found += [names[place] for place in slab[leaking]]
    return found


def _disagreement(codes: np.ndarray) -> float:
    """The chance that two random rows differ in the target."""
    return 1 - float(np.square(np.bincount(codes) / len(codes)).sum())


def _relabels(
    ordered: np.ndarray, targets: np.ndarray, codes: np.ndarray, gaps: bool
) -> np.ndarray:
    """Rows with the same value have the same target. With `gaps`, missing is a value too."""
    missing = np.isnan(ordered)
    tied = (ordered[:, 1:] == ordered[:, :-1]) | (missing[:, :-1] & gaps)
    rows, pairs = len(codes) - (missing & (not gaps)).sum(axis=1), tied.sum(axis=1)
    changes = targets[:, 1:] != targets[:, :-1]
    enough = pairs >= np.clip(rows - codes.max() - 1, 0.6 * rows, 0.8 * rows)
    enough &= (changes & ~missing[:, 1:]).any(axis=1) | gaps
    return enough & ((tied & changes).sum(axis=1) <= EXCEPTIONS * pairs * _disagreement(codes))


def _separates(ordered: np.ndarray, targets: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Thresholds on the column cut the rows into the classes."""
    present = ~np.isnan(ordered[:, 1:])
    needless = ((targets[:, 1:] != targets[:, :-1]) & present).sum(axis=1) - codes.max()
    by_chance = present.sum(axis=1) * _disagreement(codes) - codes.max()
    return (needless >= 0) & (needless <= EXCEPTIONS * by_chance)


def _is_monotone(ordered: np.ndarray, targets: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The target only rises, or only falls, along the column's distinct values."""
    stepped = ordered[:, 1:] > ordered[:, :-1]
    steps = np.diff(targets, axis=1) * stepped
    rises, falls = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
    moves = rises + falls
    # Coarse rounding ties rows; a column of a few bands is no copy.
    enough = moves >= max(12, min(0.5 * codes.max(), 50))
    # Nor is one that follows the target over a small part of its range.
    travel = np.abs(steps).sum(axis=1) / max(codes.max(), 1)
    return enough & (travel >= 0.4) & (np.minimum(rises, falls) <= EXCEPTIONS * moves)


def _screen(table: Table, names: list[str], rows: np.ndarray, y: np.ndarray) -> list[str]:
    target = standardised(y[:, None])[:, 0]
    strength = np.concatenate(
        [
            np.abs(target @ standardised(_values(table, [names[each] for each in slab], rows)))
            for slab in slabs(np.arange(len(names)), 4 * len(rows))
        ]
    )
    strongest = np.argsort(-strength, kind="stable")[:MAX_PAIRED_COLUMNS]
    return [names[place] for place in np.sort(strongest)]


def _formula_leaks(values: np.ndarray, names: list[str], y: np.ndarray) -> list[list[str]]:
    leaks: list[list[str]] = []
    while len(leaks) < MAX_FORMULAS and (terms := find_formula(values, y)):
        leaks.append([names[term] for term in terms])
        values = np.delete(values, terms, axis=1)
        names = [name for name in names if name not in leaks[-1]]
    return leaks


def _warning(columns: list[str], target: str, keep: list[str], dropped: Sequence[str]) -> Note:
    cause = f"{columns[0]} gives {target} away"
    if len(columns) > 1:
        cause = f"{target} is an exact combination of {listing(columns)}"
    free = [name for name in columns if name not in keep]
    fix = f"set {override('drop', [*dropped, *(free or columns)])}"
    if not free:
        fix += " and shorten dataset.keep"
    unknown = "it is" if len(columns) == 1 else "they are"
    return Doubt("leak", f"{cause}; if {unknown} not known at prediction time, {fix}.", columns)
