"""The subcommands, which need no Hydra config. Each imports only what it uses."""

import argparse
import dataclasses
from pathlib import Path
from typing import Any

from harness.cli.terminal import complain, say, say_json
from harness.errors import InputError, suggest
from harness.runs.plain_text import notes, show, table

_READING_KEYS = ("sheet", "header", "encoding", "separator", "decimal", "dayfirst", "na_values")
_MAX_COLUMNS = 200


def run_command(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog=f"harness {arguments[0]}")
    declare, command = _COMMANDS[arguments[0]]
    parser.description = command.__doc__
    declare(parser)
    command(parser.parse_intermixed_args(arguments[1:]))
    return 0


def _declare_inspect(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument(
        "keys", nargs="*", metavar="dataset.KEY=VALUE", help="such as dataset.target=y"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def _inspect(options: argparse.Namespace) -> None:
    """Show how a file is read and what the checks find, without fitting anything."""
    from harness.data.dataset import DatasetSpec, inspect_table
    from harness.runs.layout import to_json

    keys = _dataset_keys(options.keys, [each.name for each in dataclasses.fields(DatasetSpec)])
    found = inspect_table(DatasetSpec(**keys | {"path": options.file}))
    if options.json:
        say_json(to_json(found))
        return
    reading = [
        f"{key.replace('_', ' ')} {value!r}" for key, value in found["reading"].items() if value
    ]
    say(" · ".join([found["name"], *reading]), "dim")
    say()
    rows = [
        [
            c["name"],
            c["kind"],
            f"{c['missing']:.0%}",
            c["distinct"],
            c["role"],
            ", ".join(map(str, c["examples"]))[:40],
        ]
        for c in found["columns"][:_MAX_COLUMNS]
    ]
    show([table(["column", "kind", "missing", "distinct", "role", "examples"], rows, "wlrrww")])
    if len(found["columns"]) > len(rows):
        say(f"  and {len(found['columns']) - len(rows):,} more columns, with --json", "dim")
    say()
    show(notes(found["decisions"], found["warnings"]))
    task = found["task"] or "add dataset.target=COLUMN to see it, and to check for leaks"
    say(f"Folds: {found['scheme']}. Task: {task}.")


def _declare_compare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="*", metavar="DIR", help="runs or sweeps (default: outputs)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write the table too")
    parser.add_argument("--html", type=Path, metavar="FILE", help="write the comparison page too")


def _compare(options: argparse.Namespace) -> None:
    """Rank finished runs from their saved predictions."""
    from harness.cli.ranking import show_comparison
    from harness.data.writing import write_table
    from harness.runs.comparison import compare, comparison_table
    from harness.runs.layout import to_json
    from harness.runs.reading import find_runs

    folders = options.folders or ["outputs"]
    comparison = compare(find_runs(folders))
    if not comparison["groups"] and not comparison["failed"]:
        raise InputError(
            f"There are no runs in {', '.join(folders)}. Give a folder under outputs/."
        )
    if options.csv:
        write_table(comparison_table(comparison), options.csv)
    if options.html:
        from harness.report.comparison_page import write_comparison_page

        write_comparison_page(comparison, options.html)
    if options.json:
        say_json(to_json(comparison))
    else:
        show_comparison(comparison)


def _declare_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run's folder, or a sweep's")
    parser.add_argument("--figures", type=Path, metavar="DIR", help="save each figure there too")
    parser.add_argument("--format", choices=("svg", "png"), default="svg", help="of the figures")


def _report(options: argparse.Namespace) -> None:
    """Draw report.html from the folder alone."""
    from harness.report.comparison_page import write_comparison_page
    from harness.report.run_page import write_run_page
    from harness.runs.comparison import compare
    from harness.runs.layout import REPORT
    from harness.runs.reading import find_runs, read_run

    if (options.run / "multirun.yaml").exists():
        page = options.run / REPORT
        write_comparison_page(
            compare(find_runs([options.run])), page, options.figures, options.format
        )
    else:
        page = write_run_page(read_run(options.run), options.figures, options.format)
    say(page, wrap=False)


def _declare_predict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN")
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("keys", nargs="*", metavar="dataset.KEY=VALUE", help="how to read FILE")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("predictions.csv"),
        help="a .csv, .tsv, .xlsx or .parquet file (default: %(default)s)",
    )


def _predict(options: argparse.Namespace) -> None:
    """Predict each row of a new file. This loads the run's pickle: use runs that you trust."""
    from harness.data.writing import write_table
    from harness.runs.predict import predict_file
    from harness.runs.reading import read_run

    run = read_run(options.run)
    run.refuse_to_overwrite([options.output], options.file)
    found = predict_file(run, options.file, **_dataset_keys(options.keys, _READING_KEYS))
    write_table(found.table, options.output)
    for note in found.notes:
        complain(note.message, "warning")
    say(f"{options.output}: {len(found.table):,} rows", wrap=False)
    if found.score:
        say(found.score)


def _declare_export(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="default: RUN/export")
    parser.add_argument("--format", choices=("csv", "xlsx", "parquet"), default="csv")
    parser.add_argument(
        "--tables", action="store_true", help="also the tables of features and subsets"
    )
    parser.add_argument("--onnx", action="store_true", help="also the model, as model.onnx")
    parser.add_argument("--data", type=Path, metavar="FILE", help="the run's data, if it has moved")


def _export(options: argparse.Namespace) -> None:
    """Write the selected features and the labels: training, testing and unlabelled rows."""
    from harness.runs.export import export
    from harness.runs.reading import read_run

    run = read_run(options.run)
    folder = options.output or run.path / "export"
    paths, doubts = export(run, folder, options.format, options.data, options.tables, options.onnx)
    for note in doubts:
        complain(note.message, "warning")
    for path in paths:
        say(path, wrap=False)


def _dataset_keys(overrides: list[str], known: Any) -> dict[str, Any]:
    from harness.cli.overrides import parsed

    keys = parsed(
        [each if each.startswith("dataset.") else f"dataset.{each}" for each in overrides]
    )
    for key, value in keys.items():
        if key.removeprefix("dataset.") not in known:
            raise InputError(
                f"{key}={value} is an unknown key. {suggest(key.removeprefix('dataset.'), known)}"
            )
    return {key.removeprefix("dataset."): value for key, value in keys.items()}


_COMMANDS = {
    "inspect": (_declare_inspect, _inspect),
    "compare": (_declare_compare, _compare),
    "report": (_declare_report, _report),
    "predict": (_declare_predict, _predict),
    "export": (_declare_export, _export),
}
