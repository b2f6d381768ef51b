"""Narrows a wide table to the features that the working model can hold."""

from typing import Any

import numpy as np
from scipy.special import chdtrc

from harness.data.columns import blocks
from harness.data.layout import Layout
from harness.needed.sample import Sample
from harness.needed.similarity import Spans, cells, max_levels, unit_length
from harness.needed.terms import as_factors, product_scores, waves_for

_MAX_TERMS = 2000
_MAX_PAIRED_ROWS = 3000


def screened(
    X: Any, layout: Layout, features: np.ndarray, given: np.ndarray, sample: Sample, few: Sample
) -> np.ndarray:
    """All `features` if they fit; else those that follow the target best, beside the `given`.

    The model will use the rows of `sample`, and the ranking uses those of `few`.
    """
    if len(features) <= _MAX_TERMS and _sizes(X, layout, features, sample).sum() <= _MAX_TERMS:
        return features
    responses = _responses(X, layout, given, few)
    p_values = _alone(X, layout, features, responses, few)
    order = np.argsort(p_values, kind="stable")[:_MAX_TERMS]
    paired = _in_pairs(X, layout, features[order], responses, few)
    best = features[order[np.argsort(np.minimum(p_values[order], paired), kind="stable")]]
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


def _responses(X: Any, layout: Layout, given: np.ndarray, sample: Sample) -> np.ndarray:
    """The target, less what the `given` features' ranks and levels explain, if rows allow."""
    responses = sample.standardised(sample.responses()[-1])
    if (
        not len(given)
        or len(known := Spans.of(X, layout, given, sample.rows).vectors) > sample.size / 2
    ):
        return responses
    known = sample.standardised(known)
    return unit_length(responses - np.linalg.lstsq(known.T, responses.T)[0].T @ known)


def _in_pairs(
    X: Any, layout: Layout, features: np.ndarray, responses: np.ndarray, sample: Sample
) -> np.ndarray:
    """The p-value of each feature's best product with another, by Bonferroni's rule."""
    some = slice(None, None, -(-len(sample.rows) // _MAX_PAIRED_ROWS))
    spans = Spans.of(X, layout, features, sample.rows[some])
    factors = as_factors(spans.vectors[spans.starts])
    scores = product_scores(factors, factors, (responses * sample.root_weights)[:, some])
    np.fill_diagonal(scores, 0.0)
    return len(features) * chdtrc(1, scores.max(axis=1).astype(float))


def _alone(
    X: Any, layout: Layout, features: np.ndarray, responses: np.ndarray, sample: Sample
) -> np.ndarray:
    """The p-value of each feature by itself: of its levels, or of a line or a bend in its ranks."""
    rows = len(sample.rows)
    p_values = np.empty(len(features))
    for block in blocks(len(features), rows):
        spans = Spans.of(X, layout, features[block], sample.rows)
        line, bend = (
            spans.total((sample.standardised(each) @ responses.T) ** 2).max(axis=1)
            for each in (spans.vectors, spans.vectors**2)
        )
        p_values[block] = chdtrc(spans.freedom, rows * np.maximum(line, bend))
    return p_values
