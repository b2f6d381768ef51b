"""How much the folds agree on a subset."""

from collections.abc import Sequence

import numpy as np


def selection_shares(subsets: Sequence[np.ndarray], n_features: int) -> np.ndarray:
    return np.bincount(np.concatenate(subsets), minlength=n_features) / len(subsets)


def nogueira(shares: np.ndarray, n_subsets: int) -> float:
    """Nogueira, Sechidis and Brown's index (JMLR 2018): 1 if all agree, about 0 by chance."""
    disagreement = np.mean(shares * (1 - shares)) if len(shares) else 0.0
    if disagreement == 0:
        return 1.0
    by_chance = shares.mean() * (1 - shares.mean())
    return float(1 - n_subsets / (n_subsets - 1) * disagreement / by_chance)
