"""The kinds of column whose cells are labels."""

import re
from dataclasses import replace

import pandas as pd

from harness.data.column_types import ColumnType
from harness.data.notes import Doubt, Note, count, listing, override
from harness.data.schema.cells import MISSING, Cells
from harness.data.schema.kinds import Conventions, Kind, Typed
from harness.data.schema.labels import known_spellings, respellings
from harness.data.schema.numerals import PLAIN
from harness.errors import InputError

# pandas' own readers turn these into NaN.
_LOST_LABELS = ("NA", "None")


class Categories(Kind):
    """Labels without an order."""

    @classmethod
    def infer(cls, cells: Cells, given: Conventions, merge: bool = True) -> Typed:
        """With `merge`, spellings of one word are one label."""
        labels = cells.text.mask(cells.among(MISSING, given.na_values))
        present, merged = labels.notna().to_numpy(), {}
        # Identifiers and free text are not worth a Python loop.
        if merge and present.sum() <= 10_000:
            merged = respellings(labels[present].tolist(), cells.counts[present].tolist())
        values = _as_categories(cells, labels.replace(merged) if merged else labels)
        found = ColumnType("categorical", labels=tuple(values.cat.categories.tolist()))
        if (lost := [each for each in _LOST_LABELS if each in found.labels]) and given.from_text:
            is_ambiguous = values.hasnans or len(lost) > 1
            found = replace(found, blank=lost[0], blank_is_ambiguous=is_ambiguous)
        if not merged:
            return Typed(values, found)
        variant, usual = next(iter(merged.items()))
        message = (
            f"In {cells.name}, spellings such as {variant!r} and {usual!r} are one category; "
            f"{override('categorical', [cells.name])} keeps them apart."
        )
        return Typed(values, found, (Note("spelling", message, [cells.name]),))

    def apply(self, column: pd.Series, given: Conventions) -> Typed:
        known, is_typed = self.found.labels, column.dtype == "category"
        if is_typed and tuple(column.cat.categories.tolist()) == known:
            return Typed(column, self.found)
        cells = Cells.of(column)
        labels = cells.text.mask(cells.among(MISSING, given.na_values))
        if len(other := labels[labels.notna() & ~labels.isin(known)]):
            labels[other.index] = known_spellings(other, known)
        blank = self._lost_label(cells) if given.from_pandas and not is_typed else None
        typed = Typed(_as_categories(cells, labels, blank), self.found)
        if not (unseen := (labels.notna() & ~labels.isin(known)).to_numpy()).any():
            return typed
        message = (
            f"{cells.name} has levels that training did not, in "
            f"{count(int(cells.counts[unseen].sum()), 'row')}: {listing(labels[unseen])}."
        )
        return typed._replace(notes=(Doubt("unseen_levels", message, [cells.name]),))

    def _lost_label(self, cells: Cells) -> str | None:
        """What NaN stands for. Where such a label or an empty text survives, none was lost."""
        if (cells.codes >= 0).all() or cells.text.isin([*_LOST_LABELS, ""]).any():
            return None
        if self.found.blank_is_ambiguous:
            raise InputError(
                f"Column {cells.name} has NaN, which pandas reads for both the category "
                f"{self.found.blank!r} and a blank, and training told them apart. Read the file "
                "with keep_default_na=False, or give blanks as ''."
            )
        return self.found.blank


class Ranks(Kind):
    """Labels that their source puts in an order, as their positions in it."""

    @classmethod
    def infer(cls, cells: Cells, given: Conventions) -> Typed | None:
        # A label such as 2 could not be told from a position.
        if not cells.order or any(re.fullmatch(PLAIN, label) for label in cells.order):
            return None
        found = ColumnType("ordinal", labels=cells.order)
        return cls(found).apply(_as_categories(cells, cells.text).rename(cells.name), given)

    def apply(self, column: pd.Series, given: Conventions) -> Typed:
        if column.dtype.kind == "f":
            return Typed(column, self.found)
        typed = Categories(self.found).apply(column, given)
        ranks = typed.values.cat.set_categories(self.found.labels).cat.codes.astype(float)
        return typed._replace(values=ranks.mask(ranks < 0))


def _as_categories(cells: Cells, labels: pd.Series, blank: str | None = None) -> pd.Series:
    """A category column from a label, or NaN, for each distinct cell; `blank` fills NaN rows."""
    codes, categories = pd.factorize(
        pd.concat([labels, pd.Series([blank], dtype="str")]), sort=True
    )
    return pd.Series(pd.Categorical.from_codes(codes[cells.codes], categories.astype("str")))
