"""How the levels of one categorical column become numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

MAX_NATIVE_LEVELS = 1000


@dataclass(frozen=True)
class Levels:
    """Numbers a column's commonest labels from 0. Any other label gets `len(self)`."""

    numbers: dict[str, int]

    @classmethod
    def commonest(cls, labels: np.ndarray, counts: np.ndarray, limit: int, min_rows: int) -> Self:
        common = np.sort(np.argsort(-counts, kind="stable")[:limit])
        common = common[counts[common] >= min_rows]
        return cls({label: number for number, label in enumerate(labels[common])})

    def __len__(self) -> int:
        return len(self.numbers)

    def of(self, codes: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Each row's number, from its position among `labels`."""
        return np.array([self.numbers.get(label, len(self)) for label in labels], np.intp)[codes]
