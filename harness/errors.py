"""The one error that means "your input", and the hint that goes with a mistyped name."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A mistake in the data or the config. The message names the key, the value and the fix."""


def suggest(name: object, valid: Iterable[object], most: int = 25) -> str:
    """A sentence that offers the near matches of `name`, or else lists the valid names."""
    names = [str(each) for each in valid]
    by_folded = {each.casefold(): each for each in names}
    near = difflib.get_close_matches(str(name).casefold(), by_folded, n=3)
    if near:
        return f"Did you mean {' or '.join(repr(by_folded[each]) for each in near)}?"
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return f"Choose from: {', '.join(names[:most])}{rest}."
