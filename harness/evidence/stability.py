"""How much the folds agree on a subset."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri, owens_t


def selection_shares(subsets: Sequence[np.ndarray], n_features: int) -> np.ndarray:
    return np.bincount(np.concatenate(subsets), minlength=n_features) / len(subsets)


def nogueira(shares: np.ndarray, n_subsets: int) -> float:
    """Nogueira, Sechidis and Brown's index (JMLR 2018): 1 if all agree, about 0 by chance."""
    disagreement = np.mean(shares * (1 - shares)) if len(shares) else 0.0
    if disagreement == 0:
        return 1.0
    by_chance = shares.mean() * (1 - shares.mean())
    return float(1 - n_subsets / (n_subsets - 1) * disagreement / by_chance)


def stability(
    subsets: Sequence[np.ndarray], keep: np.ndarray, training: Sequence[np.ndarray]
) -> float | None:
    """The folds' agreement beyond what their shared `training` rows give on noise: 0 to 1.

    None if every fold took all of the features that are not kept, or none of them.
    """
    shares = selection_shares(subsets, len(keep))[~keep]
    if len(subsets) < 2 or not len(shares) or not 0 < shares.mean() < 1:
        return None
    on_noise = np.mean(_agreement_on_noise(_overlaps(training), shares.mean()))
    if on_noise >= 1:
        return None
    return max(0.0, float((nogueira(shares, len(subsets)) - on_noise) / (1 - on_noise)))


def _overlaps(training: Sequence[np.ndarray]) -> np.ndarray:
    """For each two folds, the correlation of a sum of noise over their training rows."""
    member = np.zeros((len(training), 1 + max(rows.max() for rows in training)), np.float32)
    for own, rows in zip(member, training, strict=True):
        own[rows] = 1
    shared = (member @ member.T).astype(float)
    sizes = np.sqrt(shared.diagonal())
    return (shared / np.outer(sizes, sizes))[np.triu_indices(len(training), 1)].clip(max=1)


def _agreement_on_noise(rho: np.ndarray, share: float) -> np.ndarray:
    """The index if a `share` of features is taken by |Z|, and two folds' Z correlate at `rho`.

    P(Z1 > z, Z2 > z) = P(Z > z) - 2 T(z, a) with Owen's T and a² = (1 - rho) / (1 + rho).
    """
    z, a = ndtri(1 - share / 2), np.sqrt((1 - rho) / (1 + rho))
    with np.errstate(divide="ignore"):
        both = 2 * share - 4 * (owens_t(z, a) + owens_t(z, 1 / a))
    return (both - share**2) / (share * (1 - share))
