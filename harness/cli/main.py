"""The entry point: dispatch, and the exit status."""

import atexit
import gc
import io
import os
import sys
from pathlib import Path

from harness.errors import InputError, RunError, suggest

COMMANDS = ("inspect", "compare", "report", "predict", "export")
_INTERRUPTED = 130


def main() -> None:
    # Collecting garbage while the libraries load, and again at exit, costs a third of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # `python -m` finds a user's `_target_` in the working directory; the script must too.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        status = _dispatch(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("\nInterrupted. The same command resumes from what is finished.", file=sys.stderr)
        # Threads inside compiled code cannot be stopped, and worker processes follow this one.
        os._exit(_INTERRUPTED)
    except BrokenPipeError:
        os._exit(0)
    except (InputError, RunError, OSError, MemoryError) as error:
        from harness.cli.failures import explain
        from harness.cli.terminal import complain

        message, status = explain(error)
        complain(message)
    sys.exit(status)


def _dispatch(arguments: list[str]) -> int:
    first = arguments[0] if arguments else "="
    if first in COMMANDS:
        from harness.cli.commands import run_command

        return run_command(arguments)
    if first == "help" or {"-h", "--help"} & set(arguments):
        print(Path(__file__).with_name("help.txt").read_text("utf-8"), end="")
        return 0
    if "=" not in first and not first.startswith(("-", "~")):
        fix = suggest(first, COMMANDS)
        if Path(first).is_file():
            fix = f"To search a file, give dataset.path={first} dataset.target=COLUMN."
        raise InputError(f"{first} is neither a command nor key=value. {fix}")
    from harness.cli.launch import launch

    return launch(arguments)
