"""What to tell the user about an exception, and with which exit status."""

import contextlib
from collections.abc import Iterator

from harness.cli.terminal import complain
from harness.errors import InputError, RunError

EXPECTED = (InputError, RunError, OSError, MemoryError)


def explain(error: BaseException) -> tuple[str, int]:
    if isinstance(error, InputError):
        return str(error), 2
    if isinstance(error, RunError):
        return str(error), 1
    if isinstance(error, MemoryError):
        return "Out of memory. Try n_jobs=1, or fewer rows or columns; the same command resumes.", 1
    if isinstance(error, OSError):
        place = f" ({error.filename})" if error.filename else ""
        fix = "Free some space or mend the permissions, or write elsewhere with hydra.run.dir=DIR."
        return f"{error.strerror or error}{place}. {fix}", 1
    return f"{type(error).__name__}: {error}", 1


@contextlib.contextmanager
def drawing_may_fail() -> Iterator[None]:
    """A page that cannot be drawn must not cost a finished run."""
    try:
        yield
    except Exception as error:
        complain(f"All is saved, but the report could not be drawn. {explain(error)[0]}", "warning")
