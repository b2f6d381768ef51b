"""Imputing, deriving, scaling and encoding: all that is fitted before a selector sees a fold."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from harness.data.bundles import Bundles, bundled
from harness.data.codes import find_codes
from harness.data.columns import Columns, as_dense, blocks, is_constant, medians_of, units_of
from harness.data.encoding import Indicators, Labelled, Levels, TargetEncoding
from harness.data.folds import Rows
from harness.data.layout import CONSTANT, Layout
from harness.data.seeding import seeded
from harness.data.target import Target
from harness.data.transforms import ClippedScaler, name_derived
from harness.errors import InputError, require_number, require_one_of

MOSTLY_MISSING = "mostly missing"
MAX_NATIVE_LEVELS = 1000
_ENCODING_FOLDS = 10


class Transforms(BaseEstimator):
    """How columns become numbers for selectors and models. It is fitted on training rows alone.

    Parameters
    ----------
    derive : list of transformers
        Each adds features beside the numeric columns.
    scale : list of transformers or "standard"
        Each replaces every numeric feature, one for one. "standard" is `ClippedScaler`.
    max_missing : float
        A feature with a larger share of blanks is never chosen.
    min_level_rows : int
        Levels with fewer rows share one indicator, and fewer blanks than this get none.
    max_levels : int
        A column with more recurring levels is encoded by the target, out of fold.
    flag_blanks : bool
        Whether a numeric feature with blanks gets an indicator of them, beside its imputed values.
    find_codes : bool
        Whether whole numbers that act as labels, such as store numbers, become categorical.

    Examples
    --------
    >>> from harness.data.transforms import Log
    >>> transforms = Transforms(derive=[Log()])
    >>> transforms.fit_transform(Columns.of([[1.0], [10.0], [100.0]])).shape
    (3, 2)
    >>> transforms.layout_.names.tolist()
    ['x0', 'log_x0']
    """

    imputes_later: ClassVar[bool] = True  # new rows will follow, and may have blanks

    def __init__(
        self,
        derive: Sequence[Any] = (),
        scale: Sequence[Any] | str = "standard",
        max_missing: float = 1.0,
        min_level_rows: int = 3,
        max_levels: int = 64,
        flag_blanks: bool = True,
        find_codes: bool = True,
    ) -> None:
        self.derive = derive
        self.scale = scale
        self.max_missing = max_missing
        self.min_level_rows = min_level_rows
        self.max_levels = max_levels
        self.flag_blanks = flag_blanks
        self.find_codes = find_codes

    def check(self) -> None:
        require_number("transforms.max_missing", self.max_missing, 0, 1)
        require_number("transforms.min_level_rows", self.min_level_rows, 1, whole=True)
        require_number("transforms.max_levels", self.max_levels, 1, whole=True)
        require_one_of("transforms.flag_blanks", self.flag_blanks, (True, False))
        require_one_of("transforms.find_codes", self.find_codes, (True, False))
        for key, steps in (("derive", self.derive), ("scale", self._scalers())):
            if not isinstance(steps, list | tuple) or not all(hasattr(s, "fit") for s in steps):
                raise InputError(
                    f"transforms.{key}={steps} is not valid. Give a list of transformers, "
                    "each with a _target_."
                )

    def fit_transform(
        self,
        columns: Columns,
        target: Target | None = None,
        copy: bool = True,
        seed: int = 0,
        *,
        rows: Rows | None = None,
        bundles: Bundles | None = None,
    ) -> Any:
        """The training rows' matrix, which `transform` cannot repeat: it is encoded out of fold.

        With `copy=False`, `columns.numbers` is used up.
        """
        rows = Rows.of(len(columns)) if rows is None else rows
        self.is_sparse_ = columns.is_sparse
        is_final = columns.is_complete and not self.imputes_later
        # The standard scaler sorts every column too, and with nothing to impute once is enough.
        sorts_once = columns.is_moderate and self.scale == "standard" and not self.derive
        missing = self._fit_medians(columns, skip=sorts_once or columns.is_sparse or is_final)
        self._find_labels(columns, missing, target, rows)
        labelled, blanks = dict(self._labelled(columns)), self._blanks(columns)
        numbers = self._impute(columns, copy)
        y = None if target is None else target.values
        self._check_sparse()
        self.derive_ = [seeded(step, seed).fit(numbers, y) for step in self.derive if numbers.size]
        derived, self.distinct_, self.sources_ = name_derived(self.derive_, columns)
        numbers = self._derive(numbers)
        self.units_ = (
            None if (columns.is_moderate and not derived) or not numbers.size else units_of(numbers)
        )
        numbers = self._in_units(numbers)
        constant = is_constant(numbers)
        self.scale_ = []
        for step in self._scalers() if numbers.shape[1] else ():
            if self.is_sparse_ and isinstance(step, ClippedScaler):
                step = StandardScaler(with_mean=False)
            self.scale_.append(seeded(step, seed).fit(numbers, y))
            numbers = self._scale(self.scale_[-1], numbers)
            if sorts_once and not self.is_sparse_:
                self.medians_ = self.scale_[0].median_
        out_of_fold = self._fit_encoders(labelled, target, rows, seed)
        layout = self._lay_out(columns, derived, missing, constant, labelled, out_of_fold)
        self.layout_, self.places_ = bundled(layout, bundles or {})
        self.native_layout_, self.native_places_ = bundled(layout.as_native(), bundles or {})
        matrix = self._assemble(numbers, blanks, labelled)
        for at, values in out_of_fold.items():
            matrix[:, self._span(at)] = values
        return matrix

    def transform(self, columns: Columns, copy: bool = True) -> Any:
        """The matrix of new rows."""
        labelled, blanks = dict(self._labelled(columns)), self._blanks(columns)
        numbers = self._in_units(self._derive(self._impute(columns, copy)))
        for step in self.scale_:
            numbers = self._scale(step, numbers)
        return self._assemble(numbers, blanks, labelled)

    def observed(self, columns: Columns) -> Any:
        """The same matrix in the columns' own units, with missing cells left missing."""
        numbers = self._in_units(self._with_blanks(columns))
        return self._assemble(numbers, self._blanks(columns), dict(self._labelled(columns)))

    def native(self, columns: Columns) -> Any:
        """One column for each raw or derived one: own units, NaN for blanks, numbered levels."""
        numbers, places = self._with_blanks(columns), self.native_places_
        if not self.numbered_:
            return numbers if (np.diff(places) > 0).all() else numbers[:, np.argsort(places)]
        matrix = np.empty((len(columns), len(places)), order="F")
        matrix[:, places[self.numeric_]] = numbers
        for at, column in self._labelled(columns):
            number = self.numbered_[at].of(column)
            matrix[:, places[at]] = np.where(number < len(self.numbered_[at]), number, np.nan)
        return matrix

    @property
    def native_names_(self) -> np.ndarray:
        """The name of each column of the native matrix."""
        return self.names_[np.argsort(self.native_places_)]

    def native_levels(self) -> dict[str, list[str]]:
        """For each categorical column of the native matrix, its labels by level number."""
        return {self.names_[at]: list(levels.numbers) for at, levels in self.numbered_.items()}

    def encoded_names(self) -> np.ndarray:
        """The name of each column of the encoded matrix."""
        names = np.empty(len(self.layout_.owner), dtype=object)
        names[self.places_], flagged = self.names_, self.numeric_[self._flagged_numbers()]
        names[self.places_[flagged] + 1] = self.names_[flagged] + " (blank)"
        for at, encoder in self.encoders_.items():
            names[self._span(at)] = [self.names_[at] + each for each in encoder.suffixes()]
        return names

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pipelines of run format 1 hold `levels_`: indicators alone, and no bundles."""
        if "levels_" in state:
            layout, levels = state["layout_"], map(Levels, state.pop("levels_"))
            categorical, none = np.flatnonzero(layout.categorical).tolist(), np.empty(0, np.intp)
            widths = layout.widths[categorical].tolist()
            state |= {"flag_blanks": False, "find_codes": False, "is_sparse_": False}
            state |= {"coded_": none, "flagged_": none, "units_": None, "names_": layout.names}
            state |= {"places_": layout.starts, "numeric_": np.flatnonzero(~layout.categorical)}
            state["encoders_"] = dict(
                zip(categorical, map(Indicators, levels, widths), strict=True)
            )
        super().__setstate__(state)

    def _scalers(self) -> Sequence[Any]:
        return [ClippedScaler()] if self.scale == "standard" else self.scale

    def _check_sparse(self) -> None:
        for step in [*self.derive, *self._scalers()] if self.is_sparse_ else ():
            if self.derive or not (
                isinstance(step, ClippedScaler) or get_tags(step).input_tags.sparse
            ):
                raise InputError(
                    f"{type(step).__name__} in the transforms would make this large sparse matrix "
                    "dense. Use the standard transforms, with nothing in derive."
                )

    def _fit_medians(self, columns: Columns, skip: bool) -> np.ndarray:
        """Returns each numeric column's share of blanks."""
        zeros = np.zeros(columns.numbers.shape[1])
        self.medians_, missing = (zeros, zeros) if skip else medians_of(columns.numbers)
        return missing

    def _find_labels(
        self, columns: Columns, missing: np.ndarray, target: Target | None, rows: Rows
    ) -> None:
        """Which numeric columns are read as labels, and which have their blanks flagged."""
        numbers, is_coded = columns.numbers, np.zeros(len(missing), bool)
        is_flagged = (np.rint(missing * len(columns)) >= self.min_level_rows) & (missing < 1)
        is_flagged &= self.flag_blanks
        # A column of one value and blanks is a yes or no.
        for at in np.flatnonzero(is_flagged):
            is_coded[at] = np.nanmin(numbers[:, at]) == np.nanmax(numbers[:, at])
        if self.find_codes and target is not None and not columns.is_sparse:
            is_coded[find_codes(numbers, target, rows)] = True
        self.coded_, self.flagged_ = (
            np.flatnonzero(is_coded),
            np.flatnonzero(is_flagged & ~is_coded),
        )

    def _labelled(self, columns: Columns) -> Iterator[tuple[int, Labelled]]:
        """Each categorical or coded column, with its position in the table."""
        labelled = map(Labelled, columns.codes.T, columns.levels)
        yield from zip(np.flatnonzero(columns.categorical).tolist(), labelled, strict=True)
        positions = np.flatnonzero(~columns.categorical)
        for at in self.coded_:
            yield int(positions[at]), Labelled.of_numbers(columns.numbers[:, at])

    def _blanks(self, columns: Columns) -> np.ndarray:
        blanks = np.empty((len(columns), len(self.flagged_)), bool, order="F")
        for block in blocks(len(self.flagged_), len(columns)):
            blanks[:, block] = np.isnan(columns.numbers[:, self.flagged_[block]])
        return blanks

    def _flagged_numbers(self) -> np.ndarray:
        """The flagged columns, and those derived from one."""
        return np.flatnonzero(np.isin(self.sources_, self.flagged_))

    def _impute(self, columns: Columns, copy: bool) -> Any:
        if columns.is_sparse:
            return columns.numbers
        numbers = np.array(columns.numbers, order="F") if copy else columns.numbers
        for block in () if columns.is_complete else blocks(numbers.shape[1], len(numbers)):
            absent = np.isnan(numbers[:, block])
            if absent.any():
                np.copyto(numbers[:, block], self.medians_[block], where=absent)
        return numbers

    def _derive(self, numbers: Any) -> Any:
        if not self.derive_:
            return numbers
        parts = [numbers, *(as_dense(step.transform(numbers)) for step in self.derive_)]
        return np.asfortranarray(np.hstack(parts)[:, self.distinct_])

    def _with_blanks(self, columns: Columns) -> Any:
        if not self.derive_:
            return columns.numbers
        numbers = self._derive(self._impute(columns, copy=True))
        absent = np.column_stack([np.isnan(columns.numbers), np.zeros(len(columns), bool)])
        numbers[absent[:, self.sources_]] = np.nan
        return numbers

    def _in_units(self, numbers: Any) -> Any:
        if self.units_ is None:
            return numbers
        return sparse.csc_array(numbers / self.units_) if self.is_sparse_ else numbers / self.units_

    def _scale(self, step: Any, numbers: Any) -> Any:
        if isinstance(step, ClippedScaler):
            return step.transform(numbers, copy=False)
        scaled = step.transform(numbers)
        if scaled.shape != numbers.shape:
            raise InputError(
                f"transforms.scale={type(step).__name__} changes the number of columns. "
                "Move it to transforms.derive."
            )
        return sparse.csc_array(scaled) if self.is_sparse_ else np.asfortranarray(as_dense(scaled))

    def _fit_encoders(
        self, labelled: dict[int, Labelled], target: Target | None, rows: Rows, seed: int
    ) -> dict[int, np.ndarray]:
        """Returns the training rows' values of the columns that are encoded by the target."""
        self.encoders_: dict[int, Indicators | TargetEncoding] = {}
        self.numbered_, out_of_fold, splits = {}, {}, None
        for at, column in labelled.items():
            self.numbered_[at] = Levels.commonest(column, MAX_NATIVE_LEVELS)
            recurring = np.count_nonzero(column.counts() > 1)
            if target is None or recurring <= self.max_levels or rows.n_units < 2:
                self.encoders_[at] = Indicators.fit(column, self.max_levels, self.min_level_rows)
                continue
            splits = splits or rows.inner_folds(target, _ENCODING_FOLDS, seed)
            fitted = TargetEncoding.fit(column, target, splits, self.max_levels)
            self.encoders_[at], out_of_fold[at] = fitted
        return out_of_fold

    def _lay_out(
        self,
        columns: Columns,
        derived: list[str],
        missing: np.ndarray,
        constant: np.ndarray,
        labelled: dict[int, Labelled],
        out_of_fold: dict[int, np.ndarray],
    ) -> Layout:
        """A feature for each raw or derived column."""
        self.names_ = np.array([*columns.names, *derived], dtype=object)
        categorical = np.append(columns.categorical, np.zeros(len(derived), bool))
        self.numeric_ = np.flatnonzero(~categorical)
        widths, unusable = np.ones(len(categorical), np.intp), np.full(len(categorical), "", object)
        flagged = self.numeric_[self._flagged_numbers()]
        widths[flagged] = 2
        unusable[self.numeric_[constant]] = CONSTANT
        unusable[flagged] = ""
        is_scarce = np.append(missing, 0.0)[self.sources_] > self.max_missing
        unusable[self.numeric_[is_scarce]] = MOSTLY_MISSING
        for at, column in labelled.items():
            counts, categorical[at], widths[at] = column.counts(), True, self.encoders_[at].width
            unusable[at] = ""
            if counts[column.labels == ""].sum() > self.max_missing * len(columns):
                unusable[at] = MOSTLY_MISSING
            elif not out_of_fold[at].any() if at in out_of_fold else widths[at] == 1:
                unusable[at] = CONSTANT if counts.max() == len(columns) else "only rare levels"
        starts = np.cumsum(widths) - widths
        roles = np.repeat(np.where(categorical, Layout.LEVEL, Layout.NUMBER), widths)
        roles[starts[categorical]], roles[starts[flagged] + 1] = Layout.FIRST_LEVEL, Layout.BLANK
        for at in out_of_fold:
            roles[starts[at] : starts[at] + widths[at]] = Layout.ENCODING
        inputs = columns.numeric_names if derived else []
        sources = zip(derived, self.sources_[len(inputs) :], strict=False)
        reads = {name: inputs if source < 0 else [inputs[source]] for name, source in sources}
        return Layout(self.names_, categorical, widths, unusable, roles, reads)

    def _span(self, at: int) -> slice:
        return slice(self.places_[at], self.places_[at] + self.encoders_[at].width)

    def _assemble(self, numbers: Any, blanks: np.ndarray, labelled: dict[int, Labelled]) -> Any:
        places = self.places_[self.numeric_]
        if not labelled and not len(self.flagged_):
            return numbers if (np.diff(places) > 0).all() else numbers[:, np.argsort(places)]
        matrix = np.zeros((len(numbers), len(self.layout_.owner)), order="F")
        matrix[:, places] = numbers
        matrix[:, places[self.coded_]] = 0.0
        flagged = self._flagged_numbers()
        matrix[:, places[flagged] + 1] = blanks[
            :, self.flagged_.searchsorted(self.sources_[flagged])
        ]
        for at, column in labelled.items():
            self.encoders_[at].write(column, matrix[:, self._span(at)])
        return matrix


class TransformsForOneTable(Transforms):
    """For a selector fitted by itself. No new rows follow, so a complete table is never sorted."""

    imputes_later = False
