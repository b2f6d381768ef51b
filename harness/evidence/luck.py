"""Gains that luck can give although their bootstrap interval is above 0. See docs/method.md."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtri

from harness.data.columns import blocks
from harness.evidence.baselines import KEPT_ONLY, TRIVIAL
from harness.evidence.intervals import PAIRS_TWICE, standard_errors
from harness.evidence.resampling import RESAMPLES, Bootstrap, Draws

_Z = float(ndtri(0.99))  # stricter than 95%, since several candidates have their try
_STEP = 0.01
_RANKED_ROWS = 500_000


def lucky_gains(
    bootstrap: Bootstrap,
    candidates: Draws,
    references: Mapping[str, Draws],
    predictions: Sequence[np.ndarray],
    of_references: Mapping[str, Sequence[np.ndarray]],
) -> dict[str, np.ndarray]:
    """For some references, whether each candidate's gain over it could be luck."""
    metric, shared = bootstrap.metric, bootstrap.rows.train_each_other
    if metric.judges_ranks:
        # A few rare rows may all rank high, and then no resample shows any spread.
        random = random_rankings(bootstrap)
        limit = random.mean() + _Z * random.std() * (PAIRS_TWICE if shared else 1.0)
        return {"baseline": candidates.plain <= limit}
    if not (metric.is_loss and shared):
        return {}
    rival = max(
        references.keys() & set(TRIVIAL), key=lambda name: (references[name].plain[0], name)
    )
    lucky = {}
    for name in references.keys() & {rival, KEPT_ONLY}:
        better = int(references[name].plain.argmax())
        reference, start = references[name][[better]], of_references[name][better]
        lucky[name] = ~_is_clear(bootstrap, candidates - reference)
        # A model that is shrunk towards the reference pays little for fitting noise. Whether its
        # predictions lean the right way at all does not depend on how far it is shrunk.
        if len(close := np.flatnonzero(lucky[name] & (candidates.plain > reference.plain))):
            width = bootstrap.rows.target.n_classes or None
            steps = [
                (1 - _STEP) * start[..., :width] + _STEP * predictions[at][..., :width]
                for at in close.tolist()
            ]
            lucky[name][close] = ~_is_clear(bootstrap, bootstrap.draws(steps) - reference)
    return lucky


def random_rankings(bootstrap: Bootstrap) -> np.ndarray:
    """The signed scores of ranking the units at random."""
    rows, rng = bootstrap.rows, np.random.default_rng(0)
    classes, scores = rows.target.n_classes, []
    # The more rows, the less luck can give, and the fewer rankings are needed to tell.
    count = int(np.clip(_RANKED_ROWS // len(rows.unit), 5, RESAMPLES))
    for part in blocks(count, len(rows.unit) * max(1, classes), cells=1 << 16):
        size = part.stop - part.start, rows.unit.max() + 1
        guesses = rng.dirichlet(np.ones(classes), size) if classes else rng.random(size)
        scores.append(bootstrap.metric.signed_scores(rows.tally, guesses[:, rows.unit]))
    return np.concatenate(scores)


def _is_clear(bootstrap: Bootstrap, gains: Draws) -> np.ndarray:
    return gains.plain > _Z * PAIRS_TWICE * standard_errors(bootstrap, gains)
