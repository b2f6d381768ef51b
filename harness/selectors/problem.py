"""The training rows of one fold, as a selector sees them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from harness.data.columns import (
    MAX_DENSIFIED_CELLS,
    Columns,
    blocks,
    in_columns,
    is_constant,
    mask_of,
    take_columns,
    take_rows,
)
from harness.data.folds import Rows, Split
from harness.data.layout import CONSTANT, Layout
from harness.data.prepare import Transforms
from harness.data.target import Target
from harness.evidence.metrics import Metric, metric_for
from harness.fingerprint import digest

T = TypeVar("T")


def _unheard(share: float) -> None:
    """Progress that nobody follows."""


@dataclass(frozen=True)
class Problem:
    """The features to choose among, with their target, in several forms of matrix.

    `layout` describes `scaled`, `standardised`, `observed` and `unscaled`, and `native_layout`
    describes `native`. Matrices are built when first read, so remembered work costs no copying.
    Never write to them. A slow method calls `progress` with the share of its work that is done.
    """

    layout: Layout
    native_layout: Layout
    keep: np.ndarray
    target: Target
    rows: Rows
    metric: Metric
    seed: int
    load_scaled: Callable[[], Any]
    load_observed: Callable[[], Any]
    load_native: Callable[[np.ndarray | None], Any]  # of these rows, or of all
    memo: dict[str, Any] = field(default_factory=dict)
    key: str = ""
    progress: Callable[[float], None] = _unheard
    is_sparse: bool = False
    known_names: Sequence[str] = ()  # the table's columns, then derived ones, then bundles

    @classmethod
    def of(
        cls,
        transforms: Transforms,
        matrix: Any,
        load_columns: Callable[[np.ndarray | None], Columns],
        *,
        keep: np.ndarray,
        target: Target,
        rows: Rows,
        metric: Metric,
        seed: int,
        memo: dict[str, Any] | None = None,
        progress: Callable[[float], None] = _unheard,
    ) -> "Problem":
        """From fitted `transforms`, the `matrix` that fitting gave, and the same rows untouched."""
        layout = transforms.layout_

        def observed() -> Any:
            values = transforms.observed(load_columns(None))
            if layout.is_encoding.any():
                # Only the fitted matrix has these rows' encodings out of fold.
                values[:, layout.is_encoding] = matrix[:, layout.is_encoding]
            return values

        return cls(
            layout=layout,
            native_layout=transforms.native_layout_,
            keep=keep,
            target=target,
            rows=rows,
            metric=metric,
            seed=seed,
            load_scaled=lambda: matrix,
            load_observed=observed,
            load_native=lambda rows: transforms.native(load_columns(rows)),
            memo={} if memo is None else memo,
            progress=progress,
            is_sparse=transforms.is_sparse_,
            known_names=[*transforms.names_.tolist(), *(layout.reads or ())],
        )

    @cached_property
    def native(self) -> Any:
        """A column for each raw or derived one: own units, NaN for blanks, numbered levels."""
        return self.load_native(None)

    def native_of(self, rows: np.ndarray | None) -> Any:
        """A sample of a large table's rows, without building the matrix of all."""
        return self.native if rows is None else self.load_native(rows)

    @cached_property
    def scaled(self) -> Any:
        """As the predicting model sees it: imputed, and scaled as the transforms say."""
        return self.load_scaled()

    @cached_property
    def observed(self) -> Any:
        """In the columns' own units, with NaN for missing cells."""
        return self.load_observed()

    @cached_property
    def unscaled(self) -> Any:
        """In the columns' own units, with the median for missing cells."""
        if sparse.issparse(self.observed) or self.observed is self.scaled:
            return self.observed
        holed = np.flatnonzero(np.isnan(self.observed.sum(axis=0)))
        filled = self.observed.copy("F") if len(holed) else self.observed
        for column in holed:
            absent = np.isnan(filled[:, column])
            filled[absent, column] = 0.0 if absent.all() else np.median(filled[~absent, column])
        return filled

    @cached_property
    def row_shares(self) -> np.ndarray:
        """Each row's share of the total weight."""
        return self.target.row_weights / self.target.row_weights.sum()

    @cached_property
    def standardised(self) -> np.ndarray:
        """Free of units whatever the transforms: centred, and numeric columns of variance 1."""
        source, weights = in_columns(self.scaled), self.target.weights
        X = np.empty_like(source) if source is self.scaled else source
        for block in blocks(X.shape[1], len(X), cells=1 << 16):
            mean = np.average(source[:, block], axis=0, weights=weights)
            part = np.subtract(source[:, block], mean, out=X[:, block])
            weighted = part if weights is None else part * (weights / weights.mean())[:, None]
            spread = np.sqrt(np.einsum("ij,ij->j", part, weighted) / len(X))
            part /= np.where(self.layout.is_indicator[block] | (spread == 0), 1.0, spread)
        return X

    @cached_property
    def level_shares(self) -> np.ndarray:
        """The share of the weight where each indicator is 1; 0 for other columns."""
        shares, indicators = np.zeros(len(self.layout.owner)), self.layout.is_indicator
        if indicators.any():
            shares[indicators] = (self.row_shares @ self.scaled)[indicators]
        return shares

    @cached_property
    def free(self) -> np.ndarray:
        """The features to choose among: all but `keep`."""
        return np.flatnonzero(~self.keep)

    @cached_property
    def scratch(self) -> dict[Any, Any]:
        """For what the cuts of one sweep share, but is too large or too cheap to remember."""
        return {}

    def __len__(self) -> int:
        return len(self.layout)

    def remember(
        self, parts: Any, learn: Callable[[], T], suffices: Callable[[T], bool] = lambda _: True
    ) -> T:
        """`learn()`, unless it has been learnt on these rows and features before.

        The result may go to disk: arrays, JSON values, or our own dataclasses of those.
        """
        key = digest(self.key, parts)
        if key not in self.memo or not suffices(self.memo[key]):
            self.memo[key] = learn()
        return self.memo[key]

    def inner_folds(self, count: int) -> list[Split]:
        return self.rows.inner_folds(self.target, count, self.seed)

    def take(self, features: np.ndarray, stay_sparse: bool = False) -> "Problem":
        """The problem of `features` alone. A sparse one turns dense once it is small enough."""
        cells = len(features) * len(self.target.values)
        is_sparse = self.is_sparse and (stay_sparse or cells > MAX_DENSIFIED_CELLS)
        if len(features) == len(self) and is_sparse == self.is_sparse:
            return self
        key = digest(self.key, features, is_sparse)
        if self.scratch.get("taken", self).key != key:

            def narrowed(matrix: Any, layout: Layout) -> Any:
                columns = layout.columns(features)
                return matrix[:, columns] if is_sparse else take_columns(matrix, columns)

            self.scratch["taken"] = replace(
                self,
                layout=self.layout.take(features),
                native_layout=self.native_layout.take(features),
                keep=self.keep[features],
                load_scaled=lambda: narrowed(self.scaled, self.layout),
                load_observed=lambda: narrowed(self.observed, self.layout),
                load_native=lambda rows: narrowed(self.native_of(rows), self.native_layout),
                is_sparse=is_sparse,
                key=key,
            )
        return self.scratch["taken"]

    def subsample(self, rows: np.ndarray) -> "Problem":
        scaled = take_rows(self.scaled, rows)
        constant = self.layout.total(~is_constant(scaled) * 1) == 0
        unusable = np.where(constant, CONSTANT, self.layout.unusable)
        return replace(
            self,
            layout=replace(self.layout, unusable=unusable),
            native_layout=replace(self.native_layout, unusable=unusable),
            target=self.target.take(rows),
            rows=self.rows.take(rows),
            load_scaled=lambda: scaled,
            load_observed=lambda: take_rows(self.observed, rows),
            load_native=lambda some: self.native_of(rows if some is None else rows[some]),
            memo={},
            progress=_unheard,
        )

    def keeping(self, wanted: Sequence[str | int] | str | None) -> "Problem":
        """With those of the table's `wanted` columns that are still here added to `keep`."""
        if wanted is None or not self.known_names:
            return self
        names = set(compress(self.known_names, mask_of(wanted, self.known_names)))
        keep = self.keep | self.layout.holding(names)
        if (keep == self.keep).all():
            return self
        return self._variant(keep=keep, key=digest(self.key, "keep", keep))

    def for_filters(self) -> "Problem":
        """With a survival target as its martingale residuals. Any other problem is as it was."""
        if self.target.kind != "survival":
            return self
        if "for filters" not in self.scratch:
            target, key = self.target.for_filters(), digest(self.key, "residuals")
            variant = self._variant(target=target, metric=metric_for("rmse", target), key=key)
            self.scratch["for filters"] = variant
        return self.scratch["for filters"]

    def unheard(self) -> "Problem":
        """For a method that runs as one step of another, which reports the progress itself."""
        return self._variant(progress=_unheard)

    def _variant(self, **changes: Any) -> "Problem":
        return replace(
            self,
            load_scaled=lambda: self.scaled,
            load_observed=lambda: self.observed,
            load_native=self.native_of,
            **changes,
        )
