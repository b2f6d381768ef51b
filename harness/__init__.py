"""Feature selection with verdicts that can be trusted."""

import importlib
from typing import TYPE_CHECKING, Any

from harness.version import __version__

if TYPE_CHECKING:
    from harness.cli.select import select
    from harness.estimator import SubsetSearch

__all__ = ["SubsetSearch", "__version__", "select"]
_HOMES = {"SubsetSearch": "harness.estimator", "select": "harness.cli.select"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for scikit-learn.
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'harness' has no attribute {name!r}")
