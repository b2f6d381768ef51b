"""The one way in which our kernels are compiled. Importing this loads Numba, so do it late."""

import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event


def njit(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit` without the GIL, and cached on disk wherever a folder can be written."""
    if function is None:
        return lambda function: njit(function, **options)
    options = {"nogil": True, "cache": True} | options
    try:
        return numba.njit(function, **options)
    except RuntimeError:  # A read-only install with no writable home: compile in each process.
        return numba.njit(function, **options | {"cache": False})


class _Announcer(event.Listener):
    """Explains the first wait. Numba sends this event only when its cache has no answer."""

    has_spoken = False

    def on_start(self, event: Any) -> None:
        is_ours = event.data["dispatcher"].py_func.__module__.startswith("harness.")
        if is_ours and not self.has_spoken and sys.stderr and sys.stderr.isatty():
            self.has_spoken = True
            print("Compiling for this machine. Later runs start sooner.", file=sys.stderr)

    def on_end(self, event: Any) -> None: ...


event.register("numba:compile", _Announcer())
