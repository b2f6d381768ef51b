"""Kills, dead workers, full disks and clusters, with real processes."""

import json
import os
import resource
import shutil
import signal
import socket
import time
from functools import partial
from pathlib import Path
from unittest import mock

import numba
import pytest

TUNING = ["search=optuna", "search.trials=8", "validation.folds=3", "selector.k=[2,3]"]
CHECKOUT = Path(__file__).parents[2]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def fits(folder):
    log = folder / "fits.log"
    return log.read_text().split() if log.exists() else []


def answer(done):
    assert done.status == 0, done.err
    tables = [(done.run / name).read_text() for name in ("candidates.csv", "trials.csv")]
    return done.result["score"], done.result["references"], tables


@pytest.fixture
def cluster(spawn, tmp_path):
    """Starts a scheduler and workers on loopback, as the manual says to."""

    def start(workers, pythonpath=(CHECKOUT, tmp_path)):
        options = {"module": "dask", "pythonpath": pythonpath, "stdout": None, "stderr": None}
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        file = tmp_path / "scheduler.json"
        spawn("scheduler", *local, "--port", 0, "--scheduler-file", file, **options)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        started = [
            spawn("worker", address, *local, "--nthreads", 1, "--no-nanny", **options)
            for _ in range(workers)
        ]
        from distributed import Client

        with Client(address, set_as_default=False) as client:
            wait_for(lambda: len(client.nthreads()) == workers)
        return f"cluster={address}", started

    return start


def test_one_search_gives_one_result_however_it_is_run(
    shell, spawn, cluster, on_plant, slow_model, tmp_path
):
    keys = [*on_plant, slow_model, *TUNING]
    expected = answer(shell(*keys, "n_jobs=1", "cache=false"))
    total = len(fits(tmp_path))
    assert answer(shell(*keys, "n_jobs=2", "cache=false")) == expected

    (tmp_path / "fits.log").unlink()
    (tmp_path / "pause").write_text("0.01")
    killed = spawn(*keys, "n_jobs=1")
    wait_for(lambda: len(fits(tmp_path)) > total / 2)
    killed.kill()
    assert killed.wait() == -signal.SIGKILL
    (tmp_path / "pause").unlink()
    assert answer(shell(*keys)) == expected
    assert len(fits(tmp_path)) <= total + 1

    (tmp_path / "fits.log").unlink()
    address, workers = cluster(2)
    assert answer(shell(*keys, address, "cache=false")) == expected
    assert {str(worker.pid) for worker in workers} <= set(fits(tmp_path))

    (tmp_path / "fits.log").unlink()
    (tmp_path / "pause").write_text("0.01")
    running = spawn(*keys, address, "cache=false", "hydra.run.dir=survivor", "report=false")
    wait_for(lambda: len(fits(tmp_path)) > 10)
    workers[0].kill()
    assert running.wait(120) == 0
    assert json.loads((tmp_path / "survivor/result.json").read_text())["score"] == expected[0]

    (tmp_path / "fits.log").unlink()
    running = spawn(*keys, address, "cache=false")
    wait_for(lambda: len(fits(tmp_path)) > 10)
    workers[1].kill()
    error = running.communicate(timeout=120)[1]
    assert running.returncode == 1
    assert "lost its workers" in error
    assert "Traceback" not in error


def test_a_cluster_without_the_code_or_with_stale_code_is_refused(
    shell, cluster, on_plant, write, tmp_path
):
    model = "from sklearn.linear_model import Ridge\nclass Mine(Ridge): ..."
    write("own/absent.py", model)
    write("mine.py", model)
    keys = [*on_plant, cluster(1)[0], "selector.k=2", "validation.folds=2"]
    done = shell(*keys, "model._target_=absent.Mine", pythonpath=[CHECKOUT, tmp_path / "own"])
    assert (done.status, "lacks absent" in done.err) == (2, True), done.err
    assert shell(*keys, "model._target_=mine.Mine").status == 0
    write("mine.py", model + "\nMine.predict = lambda self, X: 0 * X[:, 0]")
    done = shell(*keys, "model._target_=mine.Mine")
    assert (done.status, "another version of mine" in done.err) == (2, True), done.err


def test_an_unreachable_scheduler_is_refused(shell):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        done = shell(f"cluster=127.0.0.1:{unused.getsockname()[1]}")
    assert (done.status, "cannot be reached" in done.err, "Traceback" in done.err) == (
        2,
        True,
        False,
    )


def test_an_interrupt_ends_the_run_at_once(spawn, on_plant, slow_model, tmp_path):
    (tmp_path / "pause").write_text("600")
    # A test suite that runs in the background would pass on its deafness to Ctrl-C.
    hearing = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    running = spawn(*on_plant, slow_model, "n_jobs=2", preexec_fn=hearing)
    wait_for(lambda: fits(tmp_path))
    running.send_signal(signal.SIGINT)
    error = running.communicate(timeout=60)[1]
    assert (running.returncode, "Interrupted" in error, "Traceback" in error) == (130, True, False)


@pytest.mark.parametrize("ending", ["killed", "blocked"])
@pytest.mark.parametrize("name", ["pipeline.joblib", "candidates.csv", "result.json"])
def test_a_rerun_that_stops_in_its_last_step_leaves_one_whole_run(
    cli, on_plant, tmp_path, monkeypatch, ending, name
):
    def predictions(folder):
        assert cli("predict", folder, "plant.csv").status == 0
        winner = json.loads(cli("compare", folder, "--json").out)["groups"][0]["winner"]
        return (tmp_path / "predictions.csv").read_text(), winner["selected"], winner["score"]

    def replace(path, target):
        if path.parent.name.startswith(".partial") and target == tmp_path / "run" / name:
            # A kill leaves the folder as it is at this moment.
            shutil.copytree(tmp_path / "run", tmp_path / "killed")
            raise PermissionError(13, "The file is open in another program", str(target))
        return os.replace(path, target)  # noqa: PTH105

    keys = [*on_plant, f"hydra.run.dir={tmp_path / 'run'}"]
    before = predictions(cli(*keys, "selector.k=1").run)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        assert cli(*keys, "selector.k=3").status == 1
    folder = "killed" if ending == "killed" else "run"
    shutil.rmtree(tmp_path / "run/failed")
    assert predictions(folder) == before
    assert len(cli(*on_plant, "selector.k=3", f"hydra.run.dir={folder}").result["selected"]) == 3


def test_a_read_only_install_with_no_writable_home_compiles_in_memory(monkeypatch):
    from harness.jit import njit

    monkeypatch.setattr("tempfile.TemporaryFile", mock.Mock(side_effect=PermissionError))
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(cache=True)(lambda x: x + 1)
    assert njit(lambda x: x + 1)(1) == 2


def test_two_runs_at_once_share_a_cache_but_not_a_folder(spawn, on_plant, tmp_path):
    assert [run.wait() for run in [spawn(*on_plant, "report=false") for _ in range(2)]] == [0, 0]
    first, second = (path.read_text() for path in tmp_path.rglob("candidates.csv"))
    assert first == second


def test_a_full_disk_is_explained_and_loses_no_finished_run(cli, shell, on_plant, tmp_path):
    def allow_small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    before = cli(*on_plant, "hydra.run.dir=run").result
    done = shell(*on_plant, "hydra.run.dir=run", "seed=1", preexec_fn=allow_small_files_only)
    assert (done.status, "too large" in done.err, "Traceback" in done.err) == (1, True, False), (
        done.err
    )
    assert json.loads((tmp_path / "run/result.json").read_text()) == before
    assert cli("predict", "run", "plant.csv").status == 0


def test_an_unwritable_folder_is_explained_and_an_unwritable_cache_is_passed_over(
    cli, on_plant, tmp_path
):
    (tmp_path / "outputs").write_text("a file where the folder should be")
    done = cli(*on_plant)
    assert (done.status, "hydra.run.dir" in done.err) == (1, True)
    assert cli(*on_plant, "hydra.run.dir=elsewhere").status == 0


@pytest.mark.parametrize("name", ["features.csv", "config.yaml", "result.json"])
def test_a_users_own_files_are_not_overwritten(cli, on_plant, tmp_path, name):
    (tmp_path / name).write_text("mine")
    done = cli(*on_plant, "hydra.run.dir=.")
    assert (done.status, name in done.err, (tmp_path / name).read_text()) == (2, True, "mine")


def test_running_out_of_memory_is_explained(cli, on_plant, monkeypatch):
    monkeypatch.setattr("harness.search.decisions.predict_all", lambda *a, **k: bytearray(1 << 60))
    done = cli(*on_plant)
    assert (done.status, "Out of memory" in done.err, done.result["status"]) == (1, True, "failed")


@pytest.mark.parametrize(
    "content", [b"", b"a,y\n1,2\n", b"y\n" + b"1\n2\n3\n" * 9, bytes(range(256)) * 40]
)
def test_files_that_hold_no_table_are_refused(cli, tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    done = cli("dataset.path=t.csv", "dataset.target=y")
    assert (done.status, "Traceback" in done.err) == (2, False)


def test_an_oversized_file_is_refused_under_a_cap_on_memory_and_time(shell, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    (tmp_path / "t.csv").write_text("a,y\n1,2\n")
    os.truncate(tmp_path / "t.csv", 200 << 30)
    done = shell("dataset.path=t.csv", "dataset.target=y", preexec_fn=cap)
    (tmp_path / "t.csv").unlink()
    assert (done.status, "limit" in done.err) == (2, True), done.err
