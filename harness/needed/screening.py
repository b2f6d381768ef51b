"""Narrows a wide table to the features that the working model can hold."""

from typing import Any

import numpy as np
from scipy.special import chdtrc

from harness.data.columns import blocks
from harness.data.layout import Layout
from harness.needed.sample import Sample
from harness.needed.similarity import Spans, cells, max_levels, unit_length
from harness.needed.terms import waves_for

_MAX_TERMS = 2000


def screened(
    X: Any, layout: Layout, features: np.ndarray, given: np.ndarray, sample: Sample
) -> np.ndarray:
    """All `features` if they fit; else those that follow the target best, beside the `given`."""
    if len(features) <= _MAX_TERMS and _sizes(X, layout, features, sample).sum() <= _MAX_TERMS:
        return features
    order = np.argsort(_p_values(X, layout, features, given, sample), kind="stable")
    best = features[order[:_MAX_TERMS]]
    count = np.searchsorted(np.cumsum(_sizes(X, layout, best, sample)), _MAX_TERMS, "right")
    return np.sort(best[: max(1, count)])


def _sizes(X: Any, layout: Layout, features: np.ndarray, sample: Sample) -> np.ndarray:
    """About how many terms each feature has."""
    part, rows = layout.take(features), len(sample.rows)
    ordered = np.sort(cells(X, sample.rows, layout.columns(features)), axis=1)
    steps = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)
    return part.total(
        steps.clip(1, np.where(part.is_indicator, max_levels(rows), waves_for(rows) + 2))
    )


def _p_values(
    X: Any, layout: Layout, features: np.ndarray, given: np.ndarray, sample: Sample
) -> np.ndarray:
    """Of each feature by itself: of its levels, or of a line or a bend in its ranks."""
    rows, responses = len(sample.rows), sample.standardised(sample.responses()[-1])
    if len(given) and len(known := Spans.of(X, layout, given, sample.rows).vectors) < rows / 2:
        known = sample.standardised(known)
        responses = unit_length(responses - np.linalg.lstsq(known.T, responses.T)[0].T @ known)
    p_values = np.empty(len(features))
    for block in blocks(len(features), rows):
        spans = Spans.of(X, layout, features[block], sample.rows)
        line, bend = (
            spans.total((sample.standardised(each) @ responses.T) ** 2).max(axis=1)
            for each in (spans.vectors, spans.vectors**2)
        )
        p_values[block] = chdtrc(spans.freedom, rows * np.maximum(line, bend))
    return p_values
