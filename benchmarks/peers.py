"""Times each selector and model beside its peers, on one thread, and compares their answers."""

import argparse
import time
import warnings
from collections.abc import Iterator
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.contests import CONTESTS, Contest, Work
from benchmarks.measuring import print_header, print_row

_COLUMNS = ("work", "shape", "peer", "peer seconds", "our seconds", "ratio", "target", "agrees")
_MAX_RUNS, _ENOUGH_SECONDS = 5, 2.0


def timed(work: Work, runs: int) -> tuple[float, Any]:
    """The best time of a few runs (of one, if it is long), and the answer."""
    times: list[float] = []
    with threadpool_limits(1):
        while len(times) < runs and sum(times) < _ENOUGH_SECONDS:
            start = time.perf_counter()
            answer = work()
            times.append(time.perf_counter() - start)
    return min(times), answer


def rows(contest: Contest, runs: int) -> Iterator[list[str]]:
    ours, answer = timed(contest.ours, runs)
    for peer, work in contest.peers.items():
        target = contest.target[peer] if isinstance(contest.target, dict) else contest.target
        try:
            theirs, expected = timed(work, runs)
        except Exception as error:
            seconds, ratio, agrees = "", "", _excuse(error)
        else:
            seconds, ratio = f"{theirs:.3g}", f"{theirs / ours:,.1f}x"
            agrees = "yes" if contest.agree(answer, expected) else "NO"
        shape, goal = " x ".join(map(str, contest.shape)), f"{target:g}x" if target else ""
        yield [contest.work, shape, peer, seconds, f"{ours:.3g}", ratio, goal, agrees]


def _excuse(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError):
        return f"{error.name} is not installed"
    first_line = str(error).partition("\n")[0].replace("|", "/")
    return f"the peer failed: {type(error).__name__}: {first_line[:80]}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("--only", choices=CONTESTS, action="append", help="may be repeated")
    parser.add_argument("--quick", action="store_true", help="tiny tables: for agreement only")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print_header(*_COLUMNS)
    for name in options.only or CONTESTS:
        if not options.quick:
            # The tiny tables first, so that no time includes an import or a compilation.
            for contest in CONTESTS[name](True):
                list(rows(contest, 1))
        for contest in CONTESTS[name](options.quick):
            for row in rows(contest, 1 if options.quick else _MAX_RUNS):
                print_row(row)


if __name__ == "__main__":
    main()
