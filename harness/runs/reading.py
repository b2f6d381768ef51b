"""Reading a run folder. Only JSON, CSV and Parquet are opened here: nothing is ever unpickled."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.data.writing import undefused
from harness.errors import InputError
from harness.evidence.resampling import ScoredRows
from harness.runs import format_1, layout
from harness.runs.predictions import read_predictions
from harness.runs.verdict import verdict_sentence

_FIELDS = ("verdict", "metric", "selected", "score", "references", "beats_baseline", "stability")
_MORE_FIELDS = ("candidate", "validation", "dataset", "warnings", "config", "choices", "seconds")


class NoRun(InputError):
    """A folder that holds no usable run. `status` is failed, unfinished or damaged."""

    def __init__(self, path: Path, status: str, cause: str, result: Any = None) -> None:
        super().__init__(f"{path} is {status}: {cause}")
        self.path, self.status, self.cause, self.result = path, status, cause, result or {}


@dataclass(frozen=True)
class Run:
    path: Path
    result: dict[str, Any]

    @cached_property
    def candidates(self) -> pd.DataFrame:
        with self.reading(layout.CANDIDATES) as path:
            table = _read_csv(path, text=["model", "error", "features"])
            table["features"] = table["features"].map(json.loads)
            if self.result["n_candidates"] != len(table):
                raise ValueError("rows are missing")
            if self.result["format"] == 1:
                return format_1.candidates(table, self.result, *self.predictions())
        return table

    @property
    def swept_keys(self) -> list[str]:
        """The columns of `candidates` that the sweep varied."""
        table = self.candidates[~self.candidates["tuned"]]
        keys = table.columns[1 : table.columns.get_loc("n_features")]
        return [key for key in keys if table[key].nunique(dropna=False) > 1]

    @cached_property
    def features(self) -> pd.DataFrame:
        with self.reading(layout.FEATURES) as path:
            lists = ["in_folds", "replacements"]
            text = ["feature", "kind", "stage", "reason", "displaced_by", "stand_in", *lists]
            table = _read_csv(path, text)
            if self.result["format"] == 1:
                table = table.assign(**format_1.FEATURE_COLUMNS)
            table = table.assign(**{name: table[name].map(json.loads) for name in lists})
            if len(table) < self.result["n_features"]:
                raise ValueError("rows are missing")
        return table

    @cached_property
    def details(self) -> dict[str, Any]:
        with self.reading(layout.DETAILS) as path:
            return {"effects": []} | json.loads(path.read_bytes())

    @cached_property
    def trials(self) -> pd.DataFrame | None:
        if not (self.path / layout.TRIALS).exists():
            return None
        with self.reading(layout.TRIALS) as path:
            return _read_csv(path, text=["state", "error"])

    def predictions(self) -> tuple[ScoredRows, dict[str, np.ndarray]]:
        """The scored rows, and what each reference and each `candidate_<n>` said of them."""
        with self.reading(layout.PREDICTIONS) as path:
            return read_predictions(path, self.result)

    def refuse_to_overwrite(self, outputs: Iterable[Path], source: Path | None) -> None:
        """Guards `source`, the run's own files and the data that it was fitted on."""
        inputs = [source, self.result["config"]["dataset"].get("path")]
        inputs += [self.path / name for name in layout.FILES]
        existing = [Path(each) for each in inputs if each and Path(each).exists()]
        for output in outputs:
            if output.exists() and any(map(output.samefile, existing)):
                raise InputError(f"Writing {output} would overwrite an input. Give another -o.")

    @contextlib.contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        """Whatever goes wrong with the file inside this block means that the run is damaged."""
        try:
            yield self.path / name
        except NoRun:
            raise
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            cause = f"{name} cannot be read ({error}). Run its command again."
            raise NoRun(self.path, "damaged", cause) from None


def read_run(path: str | Path) -> Run:
    path = Path(path)
    if path.name in layout.FILES and path.is_file():
        path = path.parent
    if not (path / layout.RESULT).exists() and (path / layout.PREVIOUS).is_dir():
        path /= layout.PREVIOUS
    if not path.is_dir():
        raise InputError(f"{path} is no folder. Give a run's folder, such as one under outputs/.")
    if not (path / layout.RESULT).exists():
        if not _is_run(path):
            inside = next(find_runs([path]), None)
            raise InputError(
                f"{path} is not a run." + (f" Give one, such as {inside}." if inside else "")
            )
        raise NoRun(path, "unfinished", f"it has no {layout.RESULT}. The same command resumes it.")
    with Run(path, {}).reading(layout.RESULT) as file:
        result = json.loads(file.read_bytes())
        if result["format"] not in (1, layout.FORMAT):
            cause = f"it has format {result['format']}, from a later release. Upgrade harness."
            raise NoRun(path, "unreadable", cause)
        if result["status"] != "ok":
            raise NoRun(path, "failed", str(result["error"]), result)
        if absent := [name for name in (*_FIELDS, *_MORE_FIELDS) if name not in result]:
            raise ValueError(f"it lacks {', '.join(absent)}")
        if result["format"] == 1:
            run = Run(path, format_1.result(result))
            run.result["verdict"] = verdict_sentence(run.result, run.candidates)
            return run
    return Run(path, result)


def find_runs(paths: Iterable[str | Path]) -> Iterator[Path]:
    """Every folder at or below `paths` in which a run was begun, each once."""
    seen: set[Path] = set()
    for top in map(Path, paths):
        if not top.is_dir():
            raise InputError(f"{top} is no folder. Give runs, sweeps, or outputs/.")
        for folder, children, _ in os.walk(top):
            children[:] = sorted((c for c in children if c[0] != "."), key=lambda c: c.zfill(9))
            if _is_run(Path(folder)) and Path(folder).resolve() not in seen:
                seen.add(Path(folder).resolve())
                yield Path(folder)


def _is_run(folder: Path) -> bool:
    return any(
        (folder / name).exists() for name in (layout.RESULT, layout.CONFIG, layout.CANDIDATES)
    )


def _read_csv(path: Path, text: list[str]) -> pd.DataFrame:
    """The `text` columns stay text, without the apostrophe that guards against formulas."""
    table = pd.read_csv(
        path, dtype=dict.fromkeys(text, "str"), keep_default_na=False, na_values=[""]
    )
    present = table.columns.intersection(text)
    return table.assign(**{name: table[name].fillna("").map(undefused) for name in present})
