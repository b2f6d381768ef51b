"""The training rows of one fold, as a selector sees them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from harness.data.columns import Columns, blocks, in_columns, take_columns, take_rows
from harness.data.folds import Rows, Split
from harness.data.prepare import CONSTANT, Layout, Transforms, is_constant
from harness.data.target import Target
from harness.evidence.metrics import Metric
from harness.fingerprint import digest

T = TypeVar("T")


@dataclass(frozen=True)
class Problem:
    """Matrices have a column for each numeric feature and for each level of a categorical one.

    They are built when first read, so remembered evidence costs no copying. Never write to them.
    """

    layout: Layout
    keep: np.ndarray
    target: Target
    rows: Rows
    metric: Metric
    seed: int
    load_scaled: Callable[[], Any]
    load_observed: Callable[[], Any]
    memo: dict[str, Any] = field(default_factory=dict)
    key: str = ""
    load_native: Callable[[], Any] = field(default=lambda: None)
    native_layout: Layout = None  # type: ignore[assignment]

    @classmethod
    def of(
        cls,
        transforms: Transforms,
        matrix: Any,
        load_columns: Callable[[], Columns],
        *,
        keep: np.ndarray,
        target: Target,
        rows: Rows,
        metric: Metric,
        seed: int,
        memo: dict[str, Any] | None = None,
    ) -> "Problem":
        """From fitted `transforms`, the `matrix` that fitting gave, and the same rows untouched."""
        return cls(
            layout=transforms.layout_,
            native_layout=transforms.native_layout_,
            keep=keep,
            target=target,
            rows=rows,
            metric=metric,
            seed=seed,
            load_scaled=lambda: matrix,
            load_observed=lambda: transforms.observed(load_columns()),
            load_native=lambda: transforms.native(load_columns()),
            memo={} if memo is None else memo,
        )

    @cached_property
    def native(self) -> Any:
        """A column for each raw or derived one: own units, NaN for blanks, numbered levels."""
        return self.load_native()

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
    def standardised(self) -> np.ndarray:
        """Free of units whatever the transforms: centred, and numeric columns of variance 1."""
        source = in_columns(self.scaled)
        X = np.empty_like(source) if source is self.scaled else source
        for block in blocks(X.shape[1], len(X), cells=1 << 16):
            part = np.subtract(source[:, block], source[:, block].mean(axis=0), out=X[:, block])
            spread = np.sqrt(np.einsum("ij,ij->j", part, part) / len(X))
            part /= np.where(self.layout.is_indicator[block] | (spread == 0), 1.0, spread)
        return X

    @cached_property
    def level_shares(self) -> np.ndarray:
        """The share of rows in each indicator's level; 0 for numeric columns."""
        shares, indicators = np.zeros(len(self.layout.owner)), self.layout.is_indicator
        if indicators.any():
            shares[indicators] = self.scaled.mean(axis=0)[indicators]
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
        """`learn()`, unless it has been learnt on these rows and features before."""
        key = digest(self.key, parts)
        if key not in self.memo or not suffices(self.memo[key]):
            self.memo[key] = learn()
        return self.memo[key]

    def inner_folds(self, count: int) -> list[Split]:
        return self.rows.inner_folds(self.target, count, self.seed)

    def take(self, features: np.ndarray) -> "Problem":
        if len(features) == len(self):
            return self
        key = digest(self.key, features)
        if self.scratch.get("taken", self).key != key:
            columns = self.layout.columns(features)
            self.scratch["taken"] = replace(
                self,
                layout=self.layout.take(features),
                keep=self.keep[features],
                load_scaled=lambda: take_columns(self.scaled, columns),
                load_observed=lambda: take_columns(self.observed, columns),
                native_layout=self.native_layout and self.native_layout.take(features),
                load_native=lambda: take_columns(self.native, self.native_layout.columns(features)),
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
            native_layout=self.native_layout and replace(self.native_layout, unusable=unusable),
            load_native=lambda: take_rows(self.native, rows),
            target=self.target.take(rows),
            rows=self.rows.take(rows),
            load_scaled=lambda: scaled,
            load_observed=lambda: take_rows(self.observed, rows),
            memo={},
        )
