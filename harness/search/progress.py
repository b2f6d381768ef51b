"""How a search says where it is, and what it does about a selector that takes too long."""

import math
import time
import warnings

from harness.errors import InputError

_LONG_SECONDS, _HOPELESS_SECONDS = 600, 48 * 3600
_WARM_UP_SECONDS = 3


class Listener:
    """Hears how a search is going. This one passes on notices as warnings."""

    def progress(self, stage: str, done: float, total: int) -> None: ...

    def notice(self, message: str) -> None:
        warnings.warn(message, stacklevel=4)


class Pace:
    """Times one fit of a selector, from the shares of it that the selector reports as done."""

    def __init__(self, selector: str, fits: int) -> None:
        self._selector, self._fits = selector, fits
        self._first, self._last = (0.0, 0.0), math.inf

    def notice(self, share: float) -> str:
        """A warning if all the fits will take long; a refusal if they cannot finish."""
        # Timing from the first report leaves out compiling; the thread's own clock, other work.
        now = time.thread_time()
        if share < self._last:  # The first report, or the next stage of a chain.
            self._first = now, share
        (started, start), self._last = self._first, share
        if now - started < _WARM_UP_SECONDS or share <= start:
            return ""
        seconds = self._fits * (now - started) / (share - start)
        if seconds < _LONG_SECONDS:
            return ""
        length = f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.0f} hours"
        message = (
            f"{self._selector} needs roughly {length} of one core on this table. selector=f_test "
            "and selector=lasso finish quickly, and selector=chain can put one of them first."
        )
        if seconds > _HOPELESS_SECONDS:
            raise InputError(message)
        return message
