"""Feature selection with verdicts that can be trusted."""

from typing import Any

__all__ = ["SubsetSearch"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for scikit-learn.
    if name == "SubsetSearch":
        from harness.search.estimator import SubsetSearch

        return SubsetSearch
    raise AttributeError(f"module 'harness' has no attribute {name!r}")
