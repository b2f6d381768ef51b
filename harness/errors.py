"""The errors that reach users as plain messages, and the checks and hints that go with them."""

import difflib
import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real


class InputError(ValueError):
    """A mistake in the data or the config. The message names the key, the value and the fix."""


class RunError(RuntimeError):
    """A failure that is not the input's fault, whose message says all that a traceback would."""


def suggest(name: object, valid: Iterable[object], most: int = 25) -> str:
    """A sentence that offers the near matches of `name`, or else lists the valid names."""
    names = [str(each) for each in valid]
    by_folded = {each.casefold(): each for each in names}
    near = difflib.get_close_matches(str(name).casefold(), by_folded, n=3)
    if near:
        return f"Did you mean {' or '.join(repr(by_folded[each]) for each in near)}?"
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return f"Choose from: {', '.join(names[:most])}{rest}."


def require_one_of(key: str, value: object, valid: Collection[object]) -> None:
    if value not in list(valid):
        raise InputError(f"{key}={value} is unknown. {suggest(value, valid)}")


def require_number(
    key: str, value: object, low: float = -math.inf, high: float = math.inf, whole: bool = False
) -> None:
    """Refuse anything but a number from `low` to `high`, both included."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not is_number or not low <= float(value) <= high:  # type: ignore[arg-type]
        kind = "a whole number" if whole else "a number"
        if high < math.inf:
            kind += f" from {low:.10g} to {high:.10g}"
        elif low > -math.inf:
            kind += f" of at least {low:.10g}"
        raise InputError(f"{key}={value} is not valid. Give {kind}.")


def require_share(key: str, value: object) -> None:
    if not isinstance(value, Real) or isinstance(value, bool) or not 0 < float(value) <= 1:
        raise InputError(f"{key}={value} is not valid. Give a share above 0 and at most 1.")
