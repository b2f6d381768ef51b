"""Lets `help()` on a selector list every parameter, while each is written once."""

import inspect
import re

_HEADING = "Parameters\n----------\n"
_SECTION = re.compile(rf"^{_HEADING}(.*?)(?=\n\n|\Z)", re.MULTILINE | re.DOTALL)
_ENTRY = re.compile(r"^((\w+) : .*(?:\n .*)*)", re.MULTILINE)


def with_inherited_parameters(cls: type) -> str | None:
    """The docstring of `cls`, with its bases' parameters after its own."""
    if cls.__doc__ is None:
        return None
    entries: dict[str, str] = {}
    for each in cls.__mro__:
        if section := _SECTION.search(inspect.cleandoc(each.__doc__ or "")):
            for entry, name in _ENTRY.findall(section[1]):
                entries.setdefault(name, entry)
    rest = _SECTION.sub("", inspect.cleandoc(cls.__doc__))
    summary, heading, examples = rest.partition("Examples\n--------\n")
    parameters = _HEADING + "\n".join(entries.values())
    return f"{summary.strip()}\n\n{parameters}\n\n{heading}{examples}".strip()
