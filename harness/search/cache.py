"""Finished pieces of work, by content key. A miss is `None`, and only ever costs time."""

import contextlib
import os
import threading
from collections import OrderedDict
from pathlib import Path
from typing import Any, Protocol

import xxhash

from harness.data.replacing import replacing
from harness.search.entries import decode, encode

_CHECKSUM_BYTES = 8


class Cache(Protocol):
    def get(self, key: str) -> Any: ...

    def put(self, key: str, value: Any) -> None: ...


class MemoryCache:
    """Forgets the least recently used values beyond `max_bytes` (by their `nbytes`)."""

    def __init__(self, max_bytes: float = 2**29) -> None:
        self._max_bytes, self._bytes, self._lock = max_bytes, 0, threading.Lock()
        self._values: OrderedDict[str, tuple[Any, int]] = OrderedDict()

    def get(self, key: str) -> Any:
        with self._lock:
            if key not in self._values:
                return None
            self._values.move_to_end(key)
            return self._values[key][0]

    def put(self, key: str, value: Any) -> None:
        size = getattr(value, "nbytes", 1000)
        if size > self._max_bytes:
            return
        with self._lock:
            self._bytes += size - self._values.pop(key, (None, 0))[1]
            self._values[key] = value, size
            while self._bytes > self._max_bytes:
                self._bytes -= self._values.popitem(last=False)[1][1]

    def __deepcopy__(self, memo: Any) -> "MemoryCache":
        """Clones of an estimator share its cache."""
        return self


class DiskCache:
    """One checksummed file for each key, renamed into place.

    With no index to share or to lose, runs at once and runs that are killed need no locks.
    """

    def __init__(self, folder: str | Path, max_bytes: float = 2e9) -> None:
        self.folder, self._max_bytes, self._written = Path(folder), max_bytes, 0

    def get(self, key: str) -> Any:
        path = self.folder / key
        try:
            stored = memoryview(path.read_bytes())
        except OSError:
            return None
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != xxhash.xxh3_64_digest(content):
            return None
        with contextlib.suppress(OSError):
            path.touch()
        return decode(bytes(content))

    def put(self, key: str, value: Any) -> None:
        try:
            content = encode(value)
        except TypeError:  # Not arrays and JSON, so it is computed again when next needed.
            return
        with contextlib.suppress(OSError), replacing(self.folder / key) as draft:
            draft.write_bytes(xxhash.xxh3_64_digest(content) + content)
        self._written += len(content)
        if self._written > self._max_bytes / 10:
            self.trim()

    def trim(self) -> None:
        """Delete the least recently used entries beyond the size bound."""
        self._written, entries = 0, []
        with contextlib.suppress(OSError), os.scandir(self.folder) as listing:
            for entry in listing:
                with contextlib.suppress(OSError):
                    entries.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
        total = 0
        for _, size, path in sorted(entries, reverse=True):
            # A file takes at least a block, which also bounds how many there are.
            total += max(size, 4096)
            if total > self._max_bytes:
                with contextlib.suppress(OSError):
                    Path(path).unlink()
