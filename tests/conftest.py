import contextlib
import io
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest

from harness.cli.main import COMMANDS, main

CHECKOUT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("HARNESS_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("HARNESS_DATA does not name the folder of real data sets")
    return Path(folder).resolve()


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    runs: list[Path]  # the folders that the command wrote a result.json in

    @property
    def run(self):
        assert self.runs, self.err
        return self.runs[-1]

    @property
    def result(self):
        return json.loads((self.run / "result.json").read_text("utf-8"))


def _results(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("result.json")}


def _outcome(folder, arguments, call):
    arguments = [str(each) for each in arguments]
    is_run = not arguments or arguments[0] not in COMMANDS
    if is_run and not any(each.startswith("report=") for each in arguments):
        arguments.append("report=false")
    before = _results(folder)
    status, out, err = call(arguments)
    new = {path: stamp for path, stamp in _results(folder).items() if before.get(path) != stamp}
    return Outcome(status, out, err, [path.parent for path in sorted(new, key=new.get)])


@pytest.fixture
def cli(tmp_path):
    """The command line, in this process. It draws no report unless `report=true` is given."""

    def run(*arguments, cwd=None):
        def call(arguments):
            with (
                contextlib.chdir(cwd or tmp_path),
                mock.patch.object(sys, "argv", ["harness", *arguments]),
                mock.patch.object(sys, "path", list(sys.path)),
                contextlib.redirect_stdout(io.StringIO()) as out,
                contextlib.redirect_stderr(io.StringIO()) as err,
                pytest.raises(SystemExit) as stop,
            ):
                main()
            return stop.value.code, out.getvalue(), err.getvalue()

        return _outcome(Path(cwd or tmp_path), arguments, call)

    return run


@pytest.fixture
def spawn(tmp_path):
    """Starts `python -m <module>` as a user would, and ends whatever is left of it."""
    started = []

    def start(*arguments, module="harness", pythonpath=(CHECKOUT,), cwd=None, **options):
        paths = [*pythonpath, tmp_path / "site-packages"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        command = [sys.executable, "-m", module, *map(str, arguments)]
        started.append(
            subprocess.Popen(command, cwd=cwd or tmp_path, env=environment, **pipes | options)
        )
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def shell(spawn, tmp_path):
    """As `cli`, in a process of its own."""

    def run(*arguments, **options):
        def call(arguments):
            process = spawn(*arguments, **options)
            out, err = process.communicate(timeout=300)
            return process.returncode, out, err

        return _outcome(tmp_path, arguments, call)

    return run
